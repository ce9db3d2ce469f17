"""Lets a result draw itself without importing the views, which the top of the package registers."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

_module_name = ""


class Renderer(Protocol):
    """The types that it takes are defined above this layer."""

    def result_text(self, result: Any) -> str: ...

    def result_html(self, result: Any) -> str: ...

    def findings_text(self, findings: Sequence[Any]) -> str: ...

    def release_text(self, release: Any) -> str: ...

    def acquisition_png(self, result: Any, prn: int | None) -> bytes: ...

    def sweep_png(self, result: Any) -> bytes: ...


def register_renderer(module_name: str) -> None:
    """By name, so that nothing is imported until something is drawn."""
    global _module_name
    _module_name = module_name


def renderer() -> Renderer:
    return cast(Renderer, import_module(_module_name))
