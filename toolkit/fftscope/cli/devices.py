"""`fftscope devices`."""

from typing import Annotated

import typer

import fftscope
from fftscope.cli import options, terminal
from fftscope.core.amounts import format_bytes


def devices(
    backend: options.Backend = "auto",
    device: Annotated[str | None, typer.Option(metavar="N", help="Show only this one.")] = None,
    json: options.Json = False,
) -> None:
    """List the devices, and say why if no GPU can be used."""
    found = fftscope.list_devices(backend, device)
    if json:
        print(found.to_json())
        return
    table = terminal.new_table("#", "Name", ">Free", ">Total", "cuFFT", "Driver", "Figures")
    for info in found.devices:
        free = "–" if info.free_bytes is None else format_bytes(info.free_bytes)
        versions = info.cufft_version, info.driver_version or "–"
        total = format_bytes(info.total_bytes)
        table.add_row(str(info.index), info.name, free, total, *versions, info.source)
    terminal.console().print(table)
    terminal.say_notes(found.notes)
