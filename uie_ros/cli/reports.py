"""Progress and printing for the commands that score images."""

import sys
from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from uie_ros.evaluation.report import ScoreSheet

Item = TypeVar("Item")


class Format(str, Enum):
    table = "table"
    json = "json"
    csv = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="JSON and CSV always hold every table.")]
PerImage = Annotated[bool, typer.Option("--per-image", help="Also print each image's scores.")]


def with_progress(items: Iterable[Item], doing: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on a terminal, and keep it out of the standard output."""
    from rich.console import Console
    from rich.progress import track

    return track(items, doing, total, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def print_report(report: "ScoreSheet", form: Format, titles: Iterable[str]) -> None:
    if form is Format.table:
        sys.stdout.write(report.as_text(titles))
    else:
        sys.stdout.write(report.as_json() if form is Format.json else report.as_csv())
