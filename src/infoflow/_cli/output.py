"""The answer goes to stdout; warnings go to stderr."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

import click

from infoflow._results import Estimate, Result, Unit

AnyResult = TypeVar("AnyResult", bound=Result)


def deliver(
    result: AnyResult,
    describe: Callable[[AnyResult], str],
    unit: Unit,
    as_json: bool,
    save: Path | None,
    already_said: Collection[str] = (),
) -> None:
    result = result.to(unit)
    for message in result.warnings:
        if message not in already_said:
            click.echo(f"Warning: {message}", err=True)
    click.echo(json.dumps(result.to_dict()) if as_json else describe(result))
    if save is not None:
        result.save(save)


def describe_estimate(quantity: str, estimate: Estimate) -> str:
    lines = [f"{quantity} = {estimate.value:z.4f} {estimate.unit}"]
    if estimate.interval is not None:
        lines.append("95% interval: {:z.4f} to {:z.4f}".format(*estimate.interval))
    elif estimate.stderr is not None:
        lines.append(f"Standard error: {estimate.stderr:.4f} (sampling noise only)")
    if estimate.alternatives:
        figures = (f"{name} {value:z.4f}" for name, value in estimate.alternatives.items())
        lines.append(f"From the same fit: {', '.join(figures)}")
    lines.append(
        f"Estimator: {estimate.estimator}; rows: {estimate.n_samples:,}; seed: {estimate.seed}"
    )
    if "reason" in estimate.settings:
        lines.append(f"Chosen because {estimate.settings['reason']}")
    return "\n".join(lines)
