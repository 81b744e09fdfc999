"""`infoflow entropy`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from infoflow._cli.options import (
    ColumnList,
    estimator_options,
    given_option,
    output_options,
    run_options,
)
from infoflow._cli.output import deliver, describe_estimate, formula
from infoflow._cli.table import Table, table_file
from infoflow._errors import InputError, require_positive
from infoflow._inputs import NanPolicy
from infoflow._measures.chain_rule import entropy
from infoflow._results import Estimate, Unit
from infoflow._results.wording import format_amount
from infoflow._smoothed_entropy import smoothed_entropy


@click.command("entropy", short_help="How uncertain X is, given Z or with added noise.")
@click.option("--x", type=ColumnList(), default="", help="Columns of X.  [default: all]")
@given_option
@estimator_options("its row")
@click.option("--sigma", type=float, help="Add Gaussian noise with this standard deviation.")
@click.option(
    "--n-draws", type=int, help="Noise draws per row.  [default: enough for an error under 0.01]"
)
@table_file
@run_options
@output_options
def command(
    table: Table,
    x: list[str],
    given: list[str],
    estimator: str,
    discrete: list[str],
    nan_policy: NanPolicy,
    sigma: float | None,
    n_draws: int | None,
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **run: Any,
) -> None:
    """Estimate the entropy H(X|Z) from the table in FILE.

    Categories have Shannon's entropy, and measurements the differential entropy in their own
    units. With --sigma, it is the entropy of a random row of FILE plus Gaussian noise.
    """
    if sigma is not None:
        require_positive("sigma", sigma)
        if given or discrete or (estimator, nan_policy) != ("auto", "raise"):
            raise InputError(
                "--sigma cannot go with --given, --estimator, --discrete or --nan-policy"
            )
        estimate = smoothed_entropy(table.numbers(x), sigma=sigma, n_draws=n_draws, **run)
        deliver(estimate, _describe_smoothed, unit, as_json, save)
        return
    if n_draws is not None:
        raise InputError("--n-draws needs --sigma")
    x, given = table.assign(x=x, given=given)
    x = x or [name for name in table.names if name not in given]
    estimate = entropy(
        x,
        given=given,
        data=table.read(x + given, discrete),
        estimator=estimator,
        discrete=table.select(discrete),
        nan_policy=nan_policy,
        **run,
    )
    symbol = "h" if estimate.settings["differential"] else "H"
    deliver(estimate, partial(describe_estimate, formula(symbol, [x], given)), unit, as_json, save)


def _describe_smoothed(estimate: Estimate) -> str:
    quantity = f"h(X + noise of sigma {estimate.settings['sigma']:g})"
    *head, tail = describe_estimate(quantity, estimate).splitlines()
    bounds = "Analytic bounds: {} to {}".format(*map(format_amount, estimate.bounds or ()))
    return "\n".join([*head, bounds, tail])
