"""The kinds of result: each is a module of views/results, named as its records are."""

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic

from fftscope.core.reading_notes import readings_apart
from fftscope.core.records import Stored
from fftscope.views import results
from fftscope.views.blocks import Block, Box, Notes
from fftscope.views.next_steps import next_step


@dataclass(frozen=True)
class ResultView(Generic[Stored]):
    """What each such module defines as `VIEW`."""

    result_type: type[Stored]
    title: str  # of its page
    describe: Callable[[Stored], Iterable[Block]]
    is_bad_news: Callable[[Stored], bool] = lambda _: False  # its command then exits with 1

    def with_next_step(self, result: Stored) -> list[Block]:
        """For a result that stands alone. A panel has its own controls to lead on."""
        readings, rest = readings_apart(result)
        first, *others = self.describe(rest)
        # A value that was misread changes the verdict, so its note stands with the headline.
        if isinstance(first, Box):
            opening: list[Block] = [first._replace(blocks=[*first.blocks, Notes(readings)])]
        else:
            opening = [Notes(readings), first]
        return [*opening, *others, next_step(result)]


KINDS = tuple(module.name for module in pkgutil.iter_modules(results.__path__))


def view_of(kind: str) -> ResultView[Any]:
    if kind not in KINDS:  # the name may come from a file
        raise KeyError(kind)
    view: ResultView[Any] = import_module(f"{results.__name__}.{kind}").VIEW
    return view
