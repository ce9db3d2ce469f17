"""Makes a command of a Python function: its keywords become flags, and its result is shown."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import typer

from fftscope.cli import options, terminal
from fftscope.core.errors import RecordError, UnsavedError
from fftscope.core.records import (
    Record,
    check_writable,
    refuse_own_input,
    require_distinct,
    user_path,
)
from fftscope.views.kinds import view_of

_OTHER_OUTPUTS = ("csv", "plot", "sarif")


@dataclass(frozen=True)
class Invocation:
    """The function, ready to be called with what the flags gave."""

    function: Callable[..., Any]
    keywords: dict[str, Any]
    json: bool
    output: Path | None
    overwrite: bool

    @property
    def destinations(self) -> list[Path]:
        named = (self.output, *map(self.keywords.get, _OTHER_OUTPUTS))
        return [user_path(path) for path in named if path]

    def will_read(self, *inputs: object) -> None:
        """Refuse to write over any of these paths or open files."""
        for destination in self.destinations:
            refuse_own_input(destination, inputs)

    def __call__(self, *arguments: object, **more: object) -> Any:
        keywords = self.keywords | more
        if "progress" not in inspect.signature(self.function).parameters:
            return self.function(*arguments, **keywords)
        with terminal.spinner() as progress:
            return self.function(*arguments, progress=progress, **keywords)


def command(
    function: Callable[..., Any], output: options.Flag | None = options.OUTPUT, **own: options.Flag
) -> Callable[[Callable[..., object]], Callable[..., None]]:
    """The command has the `own` flags, and the shared ones that `function` has keywords for.

    Their defaults are the function's. What is decorated takes an `Invocation`, and then any
    arguments of its own in Typer's way. If it returns a result, that is saved and shown.
    """
    defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    flags = own | {n: f for n, f in options.SHARED.items() if n in defaults and n not in own}
    delivery = {"output": output, "overwrite": options.OVERWRITE} if output else {}
    delivery["json"] = options.JSON

    def decorate(body: Callable[..., object]) -> Callable[..., None]:
        def invoke(
            json: bool, output: Path | None = None, overwrite: bool = False, **given: Any
        ) -> None:
            keywords = {name: given.pop(name) for name in flags}
            if "inplace" in keywords:  # its switch is --out-of-place
                keywords["inplace"] = not keywords["inplace"]
            call = Invocation(function, keywords, json, output, overwrite)
            # Before the work, so that a bad name wastes none of it.
            require_distinct(*call.destinations)
            call.will_read(keywords.get("profile"))
            if output:
                check_writable(output, overwrite=overwrite)
            try:
                result = body(call, **given)
            except UnsavedError as error:
                if not isinstance(error.result, Record):  # the command has shown it
                    raise
                _deliver(call, error.result, [str(error)])
            if isinstance(result, Record):
                _deliver(call, result, [])

        _, *parameters = inspect.signature(body).parameters.values()
        parameters += [flag.parameter(name, defaults.get(name)) for name, flag in flags.items()]
        parameters += [flag.parameter(name, None) for name, flag in delivery.items()]
        vars(invoke)["__signature__"] = inspect.Signature(parameters)
        invoke.__doc__, invoke.__annotations__ = body.__doc__, {}
        return invoke

    return decorate


def _deliver(call: Invocation, result: Record, failed_saves: list[str]) -> NoReturn:
    """A result is shown whichever of its files could not be written, and those are named after."""
    if call.output:
        try:
            result.save(call.output, overwrite=call.overwrite)
        except RecordError as error:
            failed_saves = [*failed_saves, str(error)]
    view = view_of(result.record_kind)
    if call.json:
        print(result.to_json())
    else:
        terminal.show(*view.with_next_step(result))
    if failed_saves:
        raise UnsavedError(" ".join(failed_saves), result)
    raise typer.Exit(1 if view.is_bad_news(result) else 0)
