"""The calls that a saved trace keeps, so that later rules can judge it again."""

import gzip
import io
import zlib
from collections.abc import Sequence
from functools import partial

import msgspec

from fftscope.core.amounts import MIB
from fftscope.core.errors import RecordError
from fftscope.tools.trace.call_sites import TracedSite
from fftscope.tools.trace.trace_file import CHUNK_BYTES, TraceFile, open_trace_file

MOST_KEPT_BYTES = 2 * MIB  # compressed
MOST_CALLS_BYTES = 64 * MIB  # as the interposer stored them
_GZIP = 31  # zlib's name for that format


class Circumstances(msgspec.Struct):
    """What the machine said about a process when the command ended."""

    moved_bytes: int = 0  # by other processes on its card
    is_running: bool = False
    is_wsl: bool = False


class KeptProcess(msgspec.Struct):
    calls: bytes  # its store, in gzip
    is_whole: bool
    sites: dict[int, TracedSite]
    circumstances: Circumstances

    def store(self) -> TraceFile | None:
        calls = _unzipped(self.calls, MOST_CALLS_BYTES)
        if store := open_trace_file(partial(io.BytesIO, calls)):
            store.lost += not self.is_whole
        return store


class Recording(msgspec.Struct):
    processes: list[KeptProcess]
    is_whole: bool  # no process was left out
    timed_out: bool


class RecordingWriter:
    """Keeps each store from its start, in whole chunks, until the room is used up."""

    def __init__(self) -> None:
        self.processes: list[KeptProcess] = []
        self.is_whole = self.has_every_process = True
        self._room, self._calls_room = MOST_KEPT_BYTES, MOST_CALLS_BYTES

    def add(self, store: TraceFile, sites: dict[int, TracedSite], found: Circumstances) -> None:
        room = self._room - len(_zipped(msgspec.msgpack.encode(sites)))
        zipper, parts, is_whole = zlib.compressobj(wbits=_GZIP), [], True
        with store.open() as file:
            while is_whole and (chunk := file.read(CHUNK_BYTES)):
                longer = zipper.copy()
                part = longer.compress(chunk) + longer.flush(zlib.Z_SYNC_FLUSH)
                if is_whole := len(part) < room and len(chunk) <= self._calls_room:
                    zipper, room = longer, room - len(part)
                    self._calls_room -= len(chunk)
                    parts.append(part)
        self.is_whole &= is_whole
        self.has_every_process &= bool(parts)
        if parts:
            self._room = room
            calls = b"".join([*parts, zipper.flush()])
            self.processes.append(KeptProcess(calls, is_whole, sites, found))


def encode(processes: Sequence[KeptProcess], is_whole: bool, timed_out: bool) -> bytes:
    return _zipped(msgspec.msgpack.encode(Recording([*processes], is_whole, timed_out)))


def decode(content: bytes) -> Recording:
    try:
        return msgspec.msgpack.decode(_unzipped(content, MOST_CALLS_BYTES), type=Recording)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise _damaged(error) from error


def _zipped(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=6, mtime=0)


def _unzipped(content: bytes, most_bytes: int) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            return file.read(most_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> RecordError:
    return RecordError(f"The calls in this saved trace are damaged: {error!s:.200}.")
