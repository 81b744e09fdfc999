"""`infoflow report`."""

import glob
from pathlib import Path

import click

from infoflow._cli.options import OutputFile
from infoflow._errors import InputError
from infoflow._report import DEFAULT_TITLE, report
from infoflow._results import load


@click.command("report", short_help="One offline HTML page of saved results.")
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    "--path",
    "path",
    type=OutputFile(),
    default="report.html",
    show_default=True,
    help="The HTML file to write.",
)
@click.option("--title", default=DEFAULT_TITLE, show_default=True, help="The page's title.")
def command(files: tuple[Path, ...], path: Path, title: str) -> None:
    """Write saved results as one offline HTML page.

    FILES come from another command's --save or --json, or from a result's save method. Each
    file's name is its heading.
    """
    files = tuple(match for file in files for match in _matches(file))
    for file in files:
        if file.suffix.lower() in (".html", ".htm"):
            raise InputError(f"{file} is not a saved result; to write it, use --output {file}")
    results = {heading: load(file) for heading, file in _by_heading(files).items()}
    report(results, path, title=title)
    click.echo(f"Wrote {click.format_filename(path)}")


def _matches(file: Path) -> list[Path]:
    """Windows' shells leave patterns to the program."""
    found = [] if file.exists() else sorted(glob.glob(str(file)))  # noqa: PTH207
    return list(map(Path, found)) or [file]


def _by_heading(files: tuple[Path, ...]) -> dict[str, Path]:
    """Folders are shown only where names alone would clash, as a page is made to be shared."""
    stems = [file.stem for file in set(files)]
    return {file.stem if stems.count(file.stem) == 1 else str(file): file for file in files}
