"""Results on standard output, progress on standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def console(stderr: bool = False) -> Console:
    """With no markup, so that a user's text stays text."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str | None = None) -> None:
    console().print(text, style=style, soft_wrap=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}", "dim")


def say_facts(facts: Iterable[tuple[str, str]]) -> None:
    grid = Table.grid(Column(style="dim"), Column(overflow="fold"), padding=(0, 2))
    for fact in facts:
        grid.add_row(*fact)
    console().print(grid)


def new_table(*headers: str) -> Table:
    """A plain table. A header that starts with ">" is right-aligned."""
    columns = (
        Column(h.lstrip(">"), justify="right" if h[0] == ">" else "left", overflow="fold")
        for h in headers
    )
    return Table(*columns, box=None, pad_edge=False)


@contextmanager
def spinner() -> Iterator[Callable[[str], None]]:
    with console(stderr=True).status("starting") as status:
        yield lambda activity: status.update(Text(activity))
