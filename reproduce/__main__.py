"""python -m reproduce NAME --size quick|paper --out DIR"""

import logging
import warnings
from pathlib import Path

import click
import torch

import infoflow as fl
from reproduce.experiments import EXPERIMENTS, run_experiment
from reproduce.job import Job
from reproduce.store import Refusal, Store

_LISTING = "\b\n" + "\n".join(f"{name:20}{run.__doc__}" for name, run in EXPERIMENTS.items())


@click.command(epilog=_LISTING)
@click.argument("names", nargs=-1, required=True, type=click.Choice(EXPERIMENTS), metavar="NAME...")
@click.option("--size", type=click.Choice(["quick", "paper"]), default="quick", show_default=True)
@click.option("--out", type=click.Path(path_type=Path), help="Default: build/reproduce/SIZE.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option(
    "--trials",
    type=click.IntRange(min=0),
    help="Stop at this many trials of the published classifiers. 0 runs the default alone.",
)
@click.option("--sparse", is_flag=True, help="Fewer draws and grid points in figures 6 to 9.")
@click.option(
    "--n-jobs", type=click.IntRange(min=1), default=1, help="Trials of figures 2 to 9 at a time."
)
@click.option("--data", type=click.Path(path_type=Path), help="For traffic: a CSV file.")
@click.option("--columns", default="", help="For traffic: the detectors, separated by commas.")
@click.option("--groups", help="For traffic: a column, such as the day, that no lag may cross.")
def main(
    names: tuple[str, ...],
    size: str,
    out: Path | None,
    seed: int,
    trials: int | None,
    sparse: bool,
    n_jobs: int,
    data: Path | None,
    columns: str,
    groups: str | None,
) -> None:
    """Run experiments of the two papers. The same command carries on after a stop."""
    settings = {"size": size, "seed": seed, "infoflow": fl.__version__}
    try:
        store = Store(out or Path("build", "reproduce", size), settings)
        job = Job(store, size, seed, trials, n_jobs, data, columns.split(","), groups, sparse)
        for name in names:
            # Each point records its warnings; hundreds of them would bury the progress.
            with warnings.catch_warnings(action="ignore", category=fl.EstimationWarning):
                click.echo("\n".join(map(str, run_experiment(name, job))))
    except (Refusal, fl.InputError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("reproduce").setLevel(logging.INFO)
    torch.set_num_threads(1)
    main()
