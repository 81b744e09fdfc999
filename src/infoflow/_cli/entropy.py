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
from infoflow._cli.rows import read_variables, row_options
from infoflow._cli.table import Table, table_file
from infoflow._errors import InputError, require_positive
from infoflow._measures.chain_rule import entropy
from infoflow._results import Estimate, Unit
from infoflow._results.wording import format_amount
from infoflow._smoothed_entropy import smoothed_entropy

# The flags that a smoothed entropy does not take, with their defaults.
_NOT_SMOOTHED: dict[str, object] = {"estimator": "auto", "nan_policy": "raise", "serial": "auto"}
_NOT_SMOOTHED |= {flag: [] for flag in ("given", "groups", "weights", "discrete")}


@click.command("entropy", short_help="How uncertain X is, given Z or with added noise.")
@click.option("--x", type=ColumnList(), default="", help="Columns of X.  [default: all]")
@given_option
@row_options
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
    sigma: float | None,
    n_draws: int | None,
    unit: Unit,
    as_json: bool,
    save: Path | None,
    **options: Any,
) -> None:
    """Estimate the entropy H(X|Z) from the table in FILE.

    Categories have Shannon's entropy, and measurements the differential entropy in their own
    units. With --sigma, it is the entropy of a random row of FILE plus Gaussian noise.
    """
    if sigma is not None:
        require_positive("sigma", sigma)
        if clashing := [
            name for name, unset in _NOT_SMOOTHED.items() if options.pop(name) != unset
        ]:
            raise InputError(f"--sigma cannot go with --{clashing[0].replace('_', '-')}")
        points = table.numbers(options.pop("x"))
        estimate = smoothed_entropy(
            points, sigma=sigma, n_draws=n_draws, missing=table.missing, **options
        )
        deliver(estimate, _describe_smoothed, unit, as_json, save)
        return
    if n_draws is not None:
        raise InputError("--n-draws needs --sigma")
    keywords = read_variables(table, options, "x", "given")
    estimate = entropy(**keywords)
    symbol = "h" if estimate.settings["differential"] else "H"
    quantity = formula(symbol, [keywords["x"]], keywords["given"])
    deliver(estimate, partial(describe_estimate, quantity), unit, as_json, save)


def _describe_smoothed(estimate: Estimate) -> str:
    quantity = f"h(X + noise of sigma {estimate.settings['sigma']:g})"
    *head, tail = describe_estimate(quantity, estimate).splitlines()
    bounds = "Analytic bounds: {} to {}".format(*map(format_amount, estimate.bounds or ()))
    return "\n".join([*head, bounds, tail])
