"""Reads the store that the interposer writes for a process. interposer/records.h has its layout."""

import os
import struct
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO, NamedTuple

from fftscope.core.provenance import MEASURED, DeviceInfo, format_cuda_version, format_cufft_version

STORE_VERSION = 1
CHUNK_BYTES = 2**20
UNFINISHED = UNKNOWN = -1


class Action:
    """Plain integers, as flags are, since an enumeration is too slow for a million calls."""

    CREATE = 0
    PLAN = 1
    MAKE_PLAN = 2
    SET_AUTO_ALLOCATION = 3
    SET_STREAM = 4
    SET_WORK_AREA = 5
    SET_INDIRECT = 6
    RESIZE_WORK_AREA = 7
    ON_PLAN = 8
    QUERY = 9
    EXECUTE = 10
    EXECUTE_DESCRIPTOR = 11
    ALLOCATE_DESCRIPTOR = 12
    FREE_DESCRIPTOR = 13
    DESTROY = 14
    ALLOCATE = 15
    FREE = 16
    COPY = 17
    FILL = 18
    LAUNCH = 19
    RECORD_EVENT = 20
    WAIT_EVENT = 21
    FINISH_EVENT = 22
    FINISH_STREAM = 23
    FINISH_DEVICE = 24
    BARRIER = 25
    GATE = 26
    RESET = 27
    EXIT_READING = 28
    HELD_BY_GLOBAL = 29


class Flag:
    PYTHON_IS_ENDING = 1
    OVERLAPPED = 2
    NOT_QUEUED = 4
    SOURCE_UNMAPPED = 8
    TARGET_UNMAPPED = 16
    SOURCE_SHARED = 32
    NO_CONTEXT = 64
    HOST_WAITS = 128
    ASYNCHRONOUS = 256
    FIRST_ROW_ONLY = 512


_HEADER_BYTES = 8192
_HEADER = struct.Struct("=8s6iQ")
_INSIDE = struct.Struct("=128Q")
_NAME_BYTES = 40
_LONGEST_PERIOD = 256
_MOST_TIMES = 2**48
_MOST_DIGITS = 18
_PREFIX = struct.Struct("=II")
_CALL = struct.Struct("=4BI2i5Q")
_CHANGE = struct.Struct(f"{_CALL.format}Q5q")
_REPEAT = struct.Struct("=2Q")
_STACK_ID = struct.Struct("=Q")
_DEVICE = struct.Struct("=q6i96s")
PLAN = struct.Struct("=22q")  # work bytes, three lengths, the arguments, and the embeddings
_PADDING_TYPE, _CALL_TYPE, _STACK_TYPE, _DEVICE_TYPE, _CHANGE_TYPE, _REPEAT_TYPE = range(6)
_LEAST_BYTES = (0, _CALL.size, _STACK_ID.size, _DEVICE.size, _CHANGE.size, _REPEAT.size)


class Call(NamedTuple):
    entry: int
    action: int
    library: int
    device: int
    flags: int
    status: int
    handle: int
    stack: int
    stream: int
    source: int
    target: int
    nbytes: int
    # The rest are stored for a change only.
    nanoseconds: int = 0
    free_before: int = UNKNOWN
    free_after: int = UNKNOWN
    held_bytes: int = 0
    refused_bytes: int = 0
    driver_status: int = 0


_NO_CHANGE = tuple(Call._field_defaults.values())
CHANGE_BYTES = _CHANGE.size


def read_call(record: bytes) -> Call:
    if len(record) >= CHANGE_BYTES:
        return tuple.__new__(Call, _CHANGE.unpack_from(record))
    return tuple.__new__(Call, _CALL.unpack_from(record) + _NO_CHANGE)


def plan_part(record: bytes) -> bytes:
    """Empty if it has none."""
    part = record[_CHANGE.size : _CHANGE.size + PLAN.size]
    return part if len(part) == PLAN.size else b""


class StackFrame(NamedTuple):
    is_python: bool
    path: str
    place: int  # a line, or an offset in the module
    function: str


class Stack(NamedTuple):
    frames: tuple[StackFrame, ...]
    calls_driver: bool


class TracedDevice(NamedTuple):
    info: DeviceInfo
    host_access: int


@dataclass
class TraceFile:
    open: Callable[[], BinaryIO]
    pid: int
    exit_status: int | None  # None if it did not reach an exit
    is_python: bool
    misses_driver_calls: bool
    lost: int
    names: list[str]
    inside: list[tuple[int, int]]  # the entry and stack of each call that never returned
    is_torn: bool = False

    def _records(self, *wanted: int) -> Iterator[tuple[int, bytes]]:
        read_prefix, kinds = _PREFIX.unpack_from, len(_LEAST_BYTES)
        with self.open() as file:
            offset = _HEADER_BYTES
            while chunk := file.read(CHUNK_BYTES):
                self.is_torn |= (end := len(chunk)) < CHUNK_BYTES
                while (start := offset + _PREFIX.size) <= end:
                    size, kind = read_prefix(chunk, offset)
                    offset += size
                    if offset > end or kind >= kinds or offset - start < _LEAST_BYTES[kind]:
                        self.is_torn |= not size == kind == 0
                        return
                    if kind in wanted:
                        yield kind, chunk[start:offset]
                offset = 0

    def preamble(self) -> tuple[dict[int, Stack], list[TracedDevice]]:
        stacks, devices = {}, []
        for kind, record in self._records(_STACK_TYPE, _DEVICE_TYPE):
            if kind == _DEVICE_TYPE:
                devices.append(_device(*_DEVICE.unpack_from(record)))
            elif (number := _STACK_ID.unpack_from(record)[0]) not in stacks:
                stacks[number] = _stack(record[_STACK_ID.size :])
        return stacks, devices

    def calls(self) -> Iterator[tuple[bytes, int]]:
        """Each call's record, and the turns of a loop that it stands for."""
        recent: deque[bytes] = deque(maxlen=_LONGEST_PERIOD)
        for kind, record in self._records(_CALL_TYPE, _CHANGE_TYPE, _REPEAT_TYPE):
            if kind == _CHANGE_TYPE:
                yield record, 1
            elif kind == _CALL_TYPE:
                recent.append(record := record[: _CALL.size])
                yield record, 1
            else:
                period, length = _REPEAT.unpack_from(record)
                if not (0 < period <= len(recent) and length < _MOST_TIMES):
                    self.is_torn = True
                    return
                turn = [*islice(recent, len(recent) - period, None)]
                turns, rest = divmod(length, period)
                yield from ((each, turns) for each in turn if turns)
                yield from ((each, 1) for each in turn[:rest])
                recent.extend(turn * min(turns, _LONGEST_PERIOD // period + 1) + turn[:rest])


def open_trace_file(open_: Callable[[], BinaryIO]) -> TraceFile | None:
    """None if the process could not write even its header."""
    with open_() as file:
        page = file.read(_HEADER_BYTES)
    if len(page) < _HEADER_BYTES or not page.startswith(b"fftscope"):
        return None
    _, version, pid, exited, exit_status, is_python, misses, lost = _HEADER.unpack_from(page)
    if version != STORE_VERSION:
        return None
    slots = _INSIDE.unpack_from(page, _HEADER.size)
    starts = range(_HEADER.size + _INSIDE.size, _HEADER_BYTES, _NAME_BYTES)
    names = [name for at in starts if (name := _text(page[at : at + _NAME_BYTES]))]
    pairs = zip(slots[::2], slots[1::2], strict=True)
    return TraceFile(
        open=open_,
        pid=pid,
        exit_status=exit_status if exited else None,
        is_python=bool(is_python),
        misses_driver_calls=bool(misses),
        lost=lost,
        names=names,
        inside=[(entry - 1, stack) for entry, stack in pairs if 0 < entry <= len(names)],
    )


def _text(raw: bytes) -> str:
    return raw.partition(b"\0")[0].decode(errors="replace")


def _stack(text: bytes) -> Stack:
    fields = iter(text.split(b"\0"))
    rows = [*zip(fields, fields, fields, fields, strict=False)]
    frames = tuple(
        StackFrame(kind == b"P", os.fsdecode(path), int(place), _text(function))
        for kind, path, place, function in rows
        if place.isdigit() and len(place) <= _MOST_DIGITS
    )
    return Stack(frames, calls_driver=any(kind == b"D" for kind, *_ in rows))


def _device(
    total_bytes: int,
    index: int,
    cufft: int,
    cuda: int,
    major: int,
    minor: int,
    host_access: int,
    name: bytes,
) -> TracedDevice:
    info = DeviceInfo(
        backend="cufft",
        index=index,
        name=_text(name) or "an unnamed GPU",
        source=MEASURED,
        total_bytes=total_bytes,
        free_bytes=None,
        cufft_version=format_cufft_version(cufft) if cufft else "unknown",
        compute_capability=f"{major}.{minor}" if major else None,
        cuda_version=format_cuda_version(cuda) if cuda else None,
    )
    return TracedDevice(info, host_access)
