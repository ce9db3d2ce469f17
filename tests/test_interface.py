"""The public names are a promise: a line of interface.txt is never changed or taken out."""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import typer

import fftscope
from fftscope.cli.app import COMMANDS, _app
from fftscope.course.exercises.exercise import Exercise
from fftscope.course.scope import Scope
from fftscope.findings.catalogue import catalogue, ids_of
from fftscope.loading import RecordTypes

PROMISED = Path(__file__).with_name("interface.txt")


def arguments(name, function):
    yield name
    listed = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for place, argument in enumerate(listed, 1):
        position = "" if argument.kind == argument.KEYWORD_ONLY else f" #{place}"
        default = "" if argument.default is argument.empty else f"={argument.default!r}"
        yield f"{name}({argument.name}{default}){position}"


def python_names():
    for name in fftscope.__all__:
        value = getattr(fftscope, name)
        is_called = inspect.isfunction(value) or name in ("Buffer", "Plan", "Transform", "WorkArea")
        yield from arguments(f"fftscope.{name}", value) if is_called else [f"fftscope.{name}"]
    for owner in (fftscope.Buffer, fftscope.Plan, fftscope.AcquireResult, Scope, Exercise):
        for name, method in inspect.getmembers(owner, inspect.isfunction):
            if name[0] != "_" and name not in ("execute", "use_current_stream") * (owner is Scope):
                yield from arguments(f"{owner.__name__}.{name}", method)


def values():
    yield from (f"finding {kind}" for kind in ids_of("finding"))
    yield from (f"cause {name}" for name in catalogue())


def flags():
    for name, command in typer.main.get_command(_app(COMMANDS)).commands.items():
        yield f"fftscope {name}"
        spellings = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts))
        yield from (f"fftscope {name} {flag}" for flag in spellings if flag.startswith("-"))


def keys(path, annotation):
    if dataclasses.is_dataclass(annotation):
        hints = typing.get_type_hints(annotation)
        for field in dataclasses.fields(annotation):
            yield f"{path}.{field.name}"
            if field.name != "calibration":  # the model's own
                yield from keys(f"{path}.{field.name}", hints[field.name])
    for argument in typing.get_args(annotation):
        yield from keys(path, argument)


def interface():
    stored = (
        key for kind in RecordTypes().values() for key in keys(f"record {kind.record_kind}", kind)
    )
    return {*python_names(), *flags(), *values(), *stored}


def test_every_promised_name_is_kept():
    # An argument that had to be given may gain a default.
    kept = interface() | {re.sub(r"=.*\)( #\d+)$", r")\1", line) for line in interface()}
    assert set(PROMISED.read_text(encoding="utf-8").splitlines()) - kept == set()


def test_every_public_name_is_listed():
    assert interface() - set(PROMISED.read_text(encoding="utf-8").splitlines()) == set()


def test_the_manual_names_every_command_and_export():
    manual = (PROMISED.parents[1] / "docs/commands.md").read_text(encoding="utf-8")
    assert [name for name in (*COMMANDS, *fftscope.__all__) if f"`{name}" not in manual] == []
