"""Every experiment by name, and the writing of what it finds."""

import csv
import io
from collections.abc import Callable
from pathlib import Path

from reproduce.classifier import figures
from reproduce.classifier.traffic import traffic
from reproduce.job import Job, Outcome, Row
from reproduce.networks import twelve_bit
from reproduce.networks.convergence import convergence
from reproduce.networks.neuron import neuron
from reproduce.networks.wasserstein import wasserstein
from reproduce.store import write_atomically, write_json

EXPERIMENTS: dict[str, Callable[[Job], Outcome]] = {
    experiment.__name__.replace("_", "-"): experiment
    for experiment in (
        figures.training,
        figures.rows,
        figures.neighbours,
        figures.neighbours_by_rows,
        figures.fixed_ratio,
        figures.zero,
        figures.dimension,
        figures.tanh,
        figures.additivity,
        traffic,
        twelve_bit.bin_width,
        neuron,
        twelve_bit.twelve_bit,
        twelve_bit.orthonormal,
        twelve_bit.correlation,
        convergence,
        wasserstein,
    )
}


def run_experiment(name: str, job: Job) -> list[Path]:
    """Compute the points that are missing, and write the figures and the numbers."""
    job.store.cpu_seconds.clear()
    outcome, folder = EXPERIMENTS[name](job), job.store.folder
    table, summary = folder / f"{name}.csv", folder / f"{name}.json"
    write_atomically(table, _as_csv(outcome.rows).encode())
    write_json(
        summary,
        {"experiment": name, "size": job.size, "seed": job.seed, "most_trials": job.most_trials}
        | {"sparse": job.sparse, "cpu_seconds": sum(job.store.cpu_seconds.values())}
        | {"summary": outcome.summary, "rows": outcome.rows},
    )
    pictures = {folder / f"{stem}.png": figure for stem, figure in outcome.figures.items()}
    for path, figure in pictures.items():
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=100)
        write_atomically(path, content.getvalue())
    return [*pictures, table, summary]


def _as_csv(rows: list[Row]) -> str:
    """Lists, such as a row's trials, are left to the JSON file."""
    columns = {key: None for row in rows for key, it in row.items() if not isinstance(it, list)}
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
