"""A compiled program in its own process. runtime/runtime.c is the other side."""

import math
import os
import struct
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from fftscope.core.amounts import KIB, MIB, format_bytes
from fftscope.core.processes import ends_within, kill_with_children
from fftscope.jobs.job import Job

MOST_OUTPUT_BYTES = 16 * MIB
_KEPT_AT_EACH_END = 128 * KIB
_RETURN, _READ, _WRITE = range(3)
_HEAD, _ORDER, _LAST_WORDS = struct.Struct("=7q"), struct.Struct("=3q"), struct.Struct("=3q")
_MOST_ARGUMENTS, _LONGEST_PATH = 16, 32 * KIB
_POLL_SECONDS, _GRACE_SECONDS = 0.02, 0.5
_ORPHAN_SECONDS = 10  # after its time limit, at which the program ends itself

Limit = Literal["timed_out", "too_much_output", "cancelled"]


class ProgramEndedError(Exception):
    """The program is gone, or no longer speaks the protocol."""


class Request(NamedTuple):
    function: int
    line: int
    caller: int  # the line that called the function in which it stands, or 0
    thread: int
    is_concurrent: bool
    arguments: tuple[int, ...]
    file: str


class LastWords(NamedTuple):
    signal: int
    address: int
    line: int


class ProgramProcess:
    def __init__(self, program: Path, arguments: Sequence[str], job: Job) -> None:
        self.limit: Limit | None = None  # for which it was stopped
        self._last_words = program.with_name("last-words")
        self._start, self._end, self._printed = bytearray(), bytearray(), 0
        seconds = math.ceil(min(job.timeout, 2**30)) + _ORPHAN_SECONDS
        told = {"FFTSCOPE_LAST_WORDS": str(self._last_words), "FFTSCOPE_MOST_SECONDS": str(seconds)}
        self._popen: Any = subprocess.Popen(
            [program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | told,
            start_new_session=True,  # so that whatever it starts can be ended with it
        )
        self._threads = [
            threading.Thread(target=self._collect_output, daemon=True),
            threading.Thread(target=self._enforce_limits, args=(job,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        kill_with_children(self._popen)
        for thread in self._threads:
            thread.join(_GRACE_SECONDS)
        for pipe in (self._popen.stdin, self._popen.stdout):
            with suppress(OSError):
                pipe.close()

    def next_request(self) -> Request:
        *head, is_concurrent, count, length = _HEAD.unpack(self._receive(_HEAD.size))
        if not (0 <= count <= _MOST_ARGUMENTS and 0 <= length <= _LONGEST_PATH):
            raise ProgramEndedError
        arguments = struct.unpack(f"={count}q", self._receive(8 * count))
        function, line, caller, thread = head
        file = os.fsdecode(self._receive(length))
        return Request(function, line, caller, thread, bool(is_concurrent), arguments, file)

    def read(self, address: int, nbytes: int) -> bytes:
        self._send(_ORDER.pack(_READ, address, nbytes))
        return self._receive(nbytes)

    def write(self, address: int, content: bytes | memoryview) -> None:
        self._send(_ORDER.pack(_WRITE, address, len(content)), content)

    def answer(self, value: int) -> None:
        self._send(_ORDER.pack(_RETURN, value, 0))

    def wait(self) -> int:
        """Its exit code, or less than zero the signal that ended it. The time limit still holds."""
        return int(self._popen.wait())

    @property
    def last_words(self) -> LastWords | None:
        with suppress(OSError, struct.error):
            return LastWords(*_LAST_WORDS.unpack_from(self._last_words.read_bytes()))
        return None

    @property
    def output(self) -> str:
        """What it printed, to standard output and standard error alike."""
        missing = self._printed - len(self._start) - len(self._end)
        gap = f"\n[… {format_bytes(missing)} left out …]\n".encode() if missing else b""
        return (self._start + gap + self._end).decode(errors="replace").replace("\r\n", "\n")

    def _receive(self, nbytes: int) -> bytes:
        if len(content := self._popen.stdout.read(nbytes)) < nbytes:
            raise ProgramEndedError
        return bytes(content)

    def _send(self, *parts: bytes | memoryview) -> None:
        try:
            for part in parts:
                self._popen.stdin.write(part)
            self._popen.stdin.flush()
        except OSError as error:
            raise ProgramEndedError from error

    def _collect_output(self) -> None:
        with self._popen.stderr as pipe:
            while piece := pipe.read1():
                room = _KEPT_AT_EACH_END - len(self._start)
                self._start += piece[:room]
                self._end += piece[room:]
                del self._end[:-_KEPT_AT_EACH_END]
                self._printed += len(piece)

    def _enforce_limits(self, job: Job) -> None:
        deadline = time.monotonic() + job.timeout
        while not ends_within(self._popen, _POLL_SECONDS):
            if job.cancel is not None and job.cancel.is_set():
                self.limit = "cancelled"
            elif self._printed > MOST_OUTPUT_BYTES:
                self.limit = "too_much_output"
            elif time.monotonic() > deadline:
                self.limit = "timed_out"
            if self.limit:
                self._popen.terminate()  # which lets it say where it was
                ends_within(self._popen, _GRACE_SECONDS)
                break
        kill_with_children(self._popen)
