"""The program's one address space: its own memory, and the device's moved to where none is."""

import struct
from typing import NamedTuple

import numpy as np

from fftscope.core import status
from fftscope.core.amounts import MIB, format_bytes
from fftscope.core.errors import InputError
from fftscope.core.provenance import MEASURED
from fftscope.course.simulate.process import ProgramProcess
from fftscope.course.simulate.program_scope import Bytes, ProgramScope
from fftscope.devices.host_memory import HOST_BYTES_LIMIT
from fftscope.findings.ranges import Ranges

# No 64-bit system puts a program's own memory here, so reading a device pointer faults at once.
# With an unlimited stack, Linux starts it at 0x14... or 0x2a...
_DEVICE_ADDRESSES = range(0x3000_0000_0000, 0x5400_0000_0000)
_FIRST_BUFFER = 0x3800_0000_0000
_NOWHERE = 2**32  # on the device: where host pointers are sent, with their low bits
_PIECE = 16 * MIB
_NAN_BYTE = 0xFF


class Rows(NamedTuple):
    """One side of a copy."""

    address: int
    pitch: int

    def span(self, width: int, height: int) -> int:
        return (height - 1) * self.pitch + width


def are_dense(target: Rows, source: Rows, width: int) -> bool:
    """Whether a copy's rows leave no gap on either side."""
    return target.pitch == source.pitch == width


def is_device_address(address: int) -> bool:
    return address in _DEVICE_ADDRESSES


class Memory:
    def __init__(self, process: ProgramProcess, gpu: ProgramScope) -> None:
        self._process, self._gpu = process, gpu
        self._shift: int | None = None
        self.buffers: Ranges[None] = Ranges()  # by the program's addresses
        self.pinned: Ranges[None] = Ranges()
        self._on_the_way: list[tuple[int, Bytes]] = []  # to pinned memory, by their addresses
        self.has_deferred = False
        self.why_not_real: str | None = None  # why some values were only accounted for

    def adopt(self, pointer: int, nbytes: int) -> int:
        """The address by which the program knows a new buffer."""
        if self._shift is None:
            self._shift = _FIRST_BUFFER - pointer // MIB * MIB
        address = pointer + self._shift
        if not (is_device_address(address) and is_device_address(address + nbytes)):
            raise InputError("The program has allocated tens of TiB in all. Is a loop endless?")
        self.buffers.put(address, address + nbytes, None)
        return address

    def on_device(self, address: int) -> int:
        if is_device_address(address):
            return address - (self._shift or 0)
        return address and _NOWHERE + address % _NOWHERE

    def numbers(self, address: int, code: str, count: int) -> tuple[int, ...]:
        """`code` is the struct module's, for their type."""
        layout = struct.Struct(f"={count}{code}")
        return layout.unpack(self._process.read(address, layout.size))

    def store(self, address: int, code: str, *values: object) -> None:
        """Nothing for a null pointer."""
        if address:
            self._process.write(address, struct.pack(f"={code}", *values))

    def copy(self, target: Rows, source: Rows, width: int, height: int) -> str:
        if are_dense(target, source, width):
            return self._copy_run(target.address, source.address, width * height)
        rows = max(1, _PIECE // max(target.pitch, source.pitch))
        for first in range(0, height, rows):
            count = min(rows, height - first)
            to, of = (
                Rows(side.address + first * side.pitch, side.pitch) for side in (target, source)
            )
            answer, given = self.read(of.address, of.span(width, count))
            self._note_crossing(given, of.address, to.address)
            held = self.read(to.address, to.span(width, count))[1].copy()  # for its padding
            if status.succeeded(answer):
                _as_rows(held, to, width, count)[...] = _as_rows(given, of, width, count)
                answer = self.write(to.address, held)
            if not status.succeeded(answer):
                return answer
        return status.CUDA_SUCCESS

    def defer(self, target: int, nbytes: int) -> None:
        """What was just copied there is NaN until `deliver`, so that reading it too soon shows."""
        self._on_the_way.append((target, self.read(target, nbytes)[1]))
        self.write(target, np.full(nbytes, _NAN_BYTE, np.uint8))
        self.has_deferred = True

    def deliver(self) -> None:
        while self._on_the_way:
            self.write(*self._on_the_way.pop(0))

    def is_awaited(self, side: Rows, width: int, height: int) -> bool:
        """Whether a deferred copy has yet to arrive in these rows."""
        end = side.address + side.span(width, height)
        return any(at < end and side.address < at + part.size for at, part in self._on_the_way)

    def fill(self, address: int, value: int, nbytes: int) -> str:
        piece = np.full(min(nbytes, _PIECE), value % 256, np.uint8)
        for start in range(0, nbytes if self._is_kept(address) else 0, _PIECE):
            if not status.succeeded(answer := self.write(address + start, piece[: nbytes - start])):
                return answer
        return status.CUDA_SUCCESS

    def read(self, address: int, nbytes: int) -> tuple[str, Bytes]:
        if not is_device_address(address):
            return status.CUDA_SUCCESS, np.frombuffer(self._process.read(address, nbytes), np.uint8)
        if not self._is_kept(address):  # NaN, so that it cannot pass for a result
            return status.CUDA_SUCCESS, np.full(nbytes, _NAN_BYTE, np.uint8)
        return self._gpu.read(self.on_device(address), nbytes)

    def write(self, address: int, content: Bytes) -> str:
        if not is_device_address(address):
            self._process.write(address, content.data)
        elif self._is_kept(address):
            return self._gpu.write(self.on_device(address), content)
        return status.CUDA_SUCCESS

    def _copy_run(self, target: int, source: int, nbytes: int) -> str:
        for start in range(0, nbytes if self._is_kept(target) else 0, _PIECE):
            answer, content = self.read(source + start, min(_PIECE, nbytes - start))
            self._note_crossing(content, source, target)
            if status.succeeded(answer):
                answer = self.write(target + start, content)
            if not status.succeeded(answer):
                return answer
        return status.CUDA_SUCCESS

    def _note_crossing(self, content: Bytes, source: int, target: int) -> None:
        if is_device_address(source) != is_device_address(target):
            self._gpu.crossed(content, is_upload=is_device_address(target))

    def _is_kept(self, address: int) -> bool:
        found = self.buffers.at(address)
        if (
            self._gpu.info.source == MEASURED
            or not found
            or found[1] - found[0] <= HOST_BYTES_LIMIT
        ):
            return True
        limit = format_bytes(HOST_BYTES_LIMIT)
        self.why_not_real = f"the emulated device keeps no content for a buffer of over {limit}"
        return False


def _as_rows(content: Bytes, side: Rows, width: int, height: int) -> Bytes:
    return np.ndarray((height, width), np.uint8, content, strides=(side.pitch, 1))
