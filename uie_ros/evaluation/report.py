"""Tables of scores with the protocol that made them, as text, JSON or CSV."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Row = dict[str, str | int | float]

_DECIMALS = {"psnr": 2, "mse": 1, "orb_keypoints": 1, "orb_matches": 1, "orb_inliers": 1, "klt_length": 2}


def means(rows: Iterable[Row], *by: str) -> list[Row]:
    """Average the scores of the rows that agree in the columns `by`."""
    groups: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[column] for column in by), []).append(row)
    averaged = []
    for members in groups.values():
        scores = [column for column, value in members[0].items() if isinstance(value, float)]
        labels = {column: members[0][column] for column in by}
        averaged.append(labels | {score: fmean(float(row[score]) for row in members) for score in scores})
    return averaged


@dataclass(frozen=True)
class ScoreSheet:
    protocol: Row
    tables: dict[str, list[Row]]

    def as_json(self) -> str:
        return json.dumps({"protocol": self.protocol, **self.tables}, indent=1, allow_nan=False) + "\n"

    def as_csv(self) -> str:
        """One sheet. Each row names its table and carries the protocol, so it survives being pasted."""
        rows = [{"table": title, **row} for title, table in self.tables.items() for row in table]
        cells = {column: value for row in rows for column, value in row.items()}
        labels_first = sorted(cells, key=lambda column: not isinstance(cells[column], str))
        text = io.StringIO()
        writer = csv.DictWriter(text, [*labels_first, *self.protocol], lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({column: _inert(value) for column, value in (row | self.protocol).items()})
        return text.getvalue()

    def as_text(self, titles: Iterable[str]) -> str:
        """The protocol and the named tables."""
        text = io.StringIO()
        console = Console(file=text, width=10_000)  # never squeeze a figure to fit
        for name, value in self.protocol.items():
            console.print(Text(f"{name}: {value}"))
        for title in titles:
            rows = self.tables[title]
            table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for column, value in rows[0].items():
                table.add_column(column, justify="left" if isinstance(value, str) else "right")
            for row in rows:
                table.add_row(*(Text(_shown(column, value)) for column, value in row.items()))
            console.print()
            console.print(table)
        return "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())


def _shown(column: str, value: str | float) -> str:
    return f"{value:.{_DECIMALS.get(column, 4)}f}" if isinstance(value, float) else str(value)


def _inert(value: str | float) -> str | float:
    """Keep a spreadsheet from running a file's name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
