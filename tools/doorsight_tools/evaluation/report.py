"""One evaluation's results: as tables, as JSON and as a page that needs no other file."""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import jinja2
import msgspec
from matplotlib.figure import Figure

from doorsight.base.files import Output, marked
from doorsight.base.names import legible
from doorsight_tools.evaluation.plots import as_svg
from doorsight_tools.terminal import print_table

REPORT = Output("a report", "--report", marked(b"<footer>Doorsight "))


@dataclass(frozen=True)
class Section:
    title: str
    explanation: str
    header: list[str]
    rows: list[list[object]]
    plots: dict[str, Figure] = field(default_factory=dict)
    """By caption."""


@dataclass(frozen=True)
class Report:
    title: str
    summary: str
    facts: dict[str, Any]
    sections: list[Section]
    notes: list[str]
    tone: str = ""
    """good, fair or poor colours the summary."""

    def print_tables(self) -> None:
        click.echo(f"{legible(self.summary)}\n")
        for section in self.sections:
            print_table(section.title, section.header, section.rows)
        for note in self.notes:
            click.echo(legible(note))

    def print_json(self) -> None:
        click.echo(msgspec.json.encode(self.facts | {"notes": [legible(note) for note in self.notes]}))

    def write_page(self, path: Path) -> None:
        pages = jinja2.Environment(loader=jinja2.PackageLoader("doorsight_tools.evaluation", "."), autoescape=True)
        page = pages.get_template("report.html").render(report=self, as_svg=as_svg, version=version("doorsight"))
        REPORT.write(path, page.encode(errors="replace"))  # a file's name need not be UTF-8


def shown(percentage: float | None) -> str:
    return "–" if percentage is None else f"{percentage:.1f}"
