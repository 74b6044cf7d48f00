"""Tables, progress bars and plurals. Names and paths are shown as they are, never read as markup.

The base install has no rich, so it is imported where it is used.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from doorsight.base.names import legible

T = TypeVar("T")


def with_progress(items: Iterator[T], total: int, description: str = "Reading faces") -> Iterable[T]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, description, total, console=console, transient=True, disable=not console.is_terminal)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    table = Table(box=None, pad_edge=False)
    for heading in header:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(legible(str(cell)) for cell in row))
    console.print(title, style="bold")
    console.print(table)
    console.print()


def counted(count: int, noun: str) -> str:
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{count} {noun if count == 1 else plural}"
