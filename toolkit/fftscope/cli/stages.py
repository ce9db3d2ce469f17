"""Reads `--then`: a shape and a transform's flags, in one quoted argument."""

import inspect
import shlex
from typing import Any

import typer

from fftscope.cli.options import LAYOUT, TRANSFORM, Shape, shape_text
from fftscope.core.errors import InputError
from fftscope.core.transform import Transform, as_transform


def parse_stage(text: str) -> Transform:
    def build(shape: list[str], inplace: bool, **keywords: Any) -> Transform:
        return as_transform(shape_text(shape), inplace=not inplace, **keywords)  # --out-of-place

    shape = inspect.Parameter("shape", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Shape)
    flags = [flag.parameter(name, None) for name, flag in (TRANSFORM | LAYOUT).items()]
    vars(build)["__signature__"], build.__annotations__ = inspect.Signature([shape, *flags]), {}
    app = typer.Typer(add_completion=False)
    app.command(add_help_option=False)(build)
    try:
        stage: Transform = app(shlex.split(text), standalone_mode=False)
    except ValueError as error:
        raise InputError(f"In --then {text!r}: {error}") from None
    except typer.TyperException as error:
        raise InputError(f"In --then {text!r}: {error.format_message()}") from None
    return stage
