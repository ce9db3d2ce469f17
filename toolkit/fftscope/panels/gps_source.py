"""The controls that say what to search: a synthetic sky, or a file."""

import os
import re
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from fftscope.core.errors import InputError
from fftscope.core.pasted_text import unquoted
from fftscope.gps.recordings.encodings import RAW_FORMATS, parse_format
from fftscope.gps.synthesis import DEFAULT_SKY, synthesise
from fftscope.gps.units import parse_prn
from fftscope.panels.widgets import group, row, show, styled, toggles

_SYNTHETIC, _FILE = "Synthesise", "File"
_DEFAULT_RATE = "4 MHz"
_MOST_LISTED = 200


def field(description: str, value: object = "", placeholder: str = "") -> Any:
    return widgets.Text(
        "" if value is None else str(value),
        description=description,
        placeholder=placeholder,
        continuous_update=False,
        layout={"width": "auto", "flex": "1 1 170px"},
    )


def typed(text: Any) -> str | None:
    return text.value.strip() or None


class SourceControls:
    def __init__(
        self, path: str | None, options: dict[str, Any], changed: Callable[[], None]
    ) -> None:
        self.kind = toggles("Samples", (_SYNTHETIC, _FILE), _FILE if path else _SYNTHETIC)
        sky = ", ".join(f"{prn}:{cn0}" for prn, cn0 in DEFAULT_SKY.items())
        self.sky = styled(field("PRN:C/N0", sky, "empty for noise alone"), "fs-sky")
        self.bits = _checkbox("Data bits", True)
        self.path = widgets.Combobox(
            value=path or "",
            description="Path",
            placeholder="raw samples, WAV, SigMF or .npy",
            layout={"width": "auto", "flex": "1 1 auto"},
        )
        self.format = widgets.Dropdown(
            description="Format",
            options=[("as the file says", ""), *((name, name) for name in RAW_FORMATS)],
            value=parse_format(options["format"]).name if options["format"] else "",
            layout={"width": "auto", "flex": "1 1 170px"},
        )
        self.conjugate = _checkbox("I − jQ", bool(options["conjugate"]))
        self.rate = styled(field("Rate", options["rate"]), "fs-rate")
        self.if_hz, self.start = field("IF", options["if_hz"]), field("Start (ms)", 0)
        self._synthetic_row = row(self.sky, self.bits)
        self._file_rows = (
            row(styled(self.path, "fs-path")),
            row(self.format, self.start, self.conjugate),
        )
        rows = self.kind, self._synthetic_row, *self._file_rows, row(self.rate, self.if_hz)
        self.box = group("Signal", rows, "1 1 480px")
        self.path.observe(lambda _: self._list_files(), "value")
        self.kind.observe(lambda _: self._switch(), "value")
        for control in (self.kind, self.rate):
            control.observe(lambda _: changed(), "value")
        self._switch()

    @property
    def rate_text(self) -> str:
        return typed(self.rate) or _DEFAULT_RATE

    def read(self, duration_ms: int) -> tuple[object, dict[str, Any]]:
        """The recording, and the options that describe it to `acquire`."""
        if self.kind.value == _SYNTHETIC:
            synthetic = synthesise(
                _parse_sky(self.sky.value),
                rate=self.rate_text,
                if_hz=typed(self.if_hz) or 0,
                duration_ms=duration_ms,
                data_bits=self.bits.value,
            )
            return synthetic, {}
        if not (path := unquoted(self.path.value)):
            raise InputError("Give the path of a recording, on the machine that runs this kernel.")
        return path, {
            "format": self.format.value or None,
            "rate": typed(self.rate),
            "if_hz": typed(self.if_hz),
            "conjugate": self.conjugate.value,
            "start_ms": typed(self.start) or 0,
        }

    def _switch(self) -> None:
        is_file = self.kind.value == _FILE
        show(self._synthetic_row, not is_file)
        for file_row in self._file_rows:
            show(file_row, is_file)
        self.rate.placeholder = "as the file says" if is_file else _DEFAULT_RATE
        self.if_hz.placeholder = "as the file says, or 0" if is_file else "0"
        self._list_files()

    def _list_files(self) -> None:
        """Offer what is in the folder typed so far."""
        folder, start = os.path.split(self.path.value)
        try:
            with os.scandir(os.path.expanduser(folder) or ".") as entries:  # noqa: PTH111
                names = [
                    os.path.join(folder, entry.name + (os.sep if entry.is_dir() else ""))  # noqa: PTH118
                    for entry in entries
                    if entry.name.startswith(start) and not entry.name.startswith(".")
                ]
        except (OSError, ValueError):
            names = []
        self.path.options = sorted(filter(str.isprintable, names))[:_MOST_LISTED]


def _checkbox(description: str, value: bool) -> Any:
    return widgets.Checkbox(value, description=description, indent=False, layout={"width": "auto"})


def _parse_sky(text: str) -> dict[int, Any]:
    pairs = [pair.split(":") for pair in re.findall(r"[^\s,;]+", re.sub(r"\s?[:=]\s?", ":", text))]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("Write each satellite as PRN:C/N0, such as 3:45, 17:40.")
    return {parse_prn(prn): cn0 for prn, cn0 in pairs}
