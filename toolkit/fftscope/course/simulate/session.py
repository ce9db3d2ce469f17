"""One run of a program: carries out each of its calls, and says how it ended."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

from fftscope.core import status
from fftscope.core.amounts import format_bytes
from fftscope.core.callsite import UNKNOWN_SITE
from fftscope.core.errors import InputError, WorkerLostError
from fftscope.core.events import DEFAULT_STREAM
from fftscope.course.calls import Status
from fftscope.course.simulate.c_calls import FUNCTIONS, CFunction
from fftscope.course.simulate.memory import Memory, is_device_address
from fftscope.course.simulate.process import (
    MOST_OUTPUT_BYTES,
    LastWords,
    ProgramEndedError,
    ProgramProcess,
    Request,
)
from fftscope.course.simulate.program_scope import ProgramScope
from fftscope.course.simulate.result import Problem, not_supported
from fftscope.course.simulate.source import SourceSites
from fftscope.findings.finding import at_line
from fftscope.jobs.job import Job

_CALL_MODULES = (
    "allocation_calls",
    "copy_calls",
    "device_calls",
    "stream_calls",
    "cufft_calls",
    "course_calls",
)
_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2
_NULL_PAGE = 4096
_MOST_NOTES = 5
_PROGRESS_EVERY = 500  # calls
_CRASHES: dict[int, str] = {
    signal.SIGSEGV: "It used memory that is not its own: a stray pointer, an index past the end of "
    "an array, or a stack that overflowed, from a large local array or endless recursion.",
    signal.SIGFPE: "It divided an integer by zero.",
    signal.SIGABRT: "It aborted: an assertion failed, an exception was not caught, or the heap was "
    "damaged, perhaps by an earlier write past the end of an array.",
}


class UnsupportedError(Exception):
    """Its text names what the program asked for."""


@dataclass
class ThreadState:
    has_context: bool = False
    last_error: str = status.CUDA_SUCCESS
    own_stream: int | None = None


@cache
def all_functions() -> Sequence[CFunction]:
    for module in _CALL_MODULES:  # each registers its own
        import_module(f"{__package__}.{module}")
    return tuple(FUNCTIONS)


@dataclass
class Session:
    process: ProgramProcess
    gpu: ProgramScope
    sites: SourceSites
    job: Job
    given: Sequence[Any] = ()  # an exercise's arguments
    fault: str | None = None  # as on a GPU, every later call then fails
    has_returned: bool = False  # from an exercise's function
    calls: int = 0
    notes: dict[str, None] = field(default_factory=dict)
    exit_code: int | None = None
    request: Request = field(init=False)
    memory: Memory = field(init=False)
    _threads: dict[int, ThreadState] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.memory = Memory(self.process, self.gpu)

    @property
    def thread(self) -> ThreadState:
        return self._threads.setdefault(self.request.thread, ThreadState())

    def stream(self, given: int) -> int:
        """The scope's number for a cudaStream_t."""
        if given != _PER_THREAD_STREAM:
            return DEFAULT_STREAM if given == _LEGACY_STREAM else given
        if self.thread.own_stream is None:
            _, self.thread.own_stream = self.gpu.stream_create()
        return self.thread.own_stream

    def faulted(self, name: str) -> Status | None:
        """The failure of this call, if the device has faulted."""
        return self.gpu.failed(name, self.fault) if self.fault else None

    def refuse(self, name: str, why: str) -> str:
        """The runtime's own answer says only that some argument is invalid."""
        if len(self.notes) < _MOST_NOTES:
            self.notes[f"The {name}{at_line(self.gpu.site)} fails, since {why}."] = None
        return self.gpu.failed(name, status.CUDA_INVALID_VALUE)

    def run(self) -> Problem | None:
        """Until the program ends. Returns why, unless it exited by itself."""
        try:
            while True:
                self.request = self.process.next_request()
                self.process.answer(self._carry_out(self.request))
        except ProgramEndedError:
            code = self.process.wait()
            self.job.raise_if_cancelled()
            self.exit_code = None if self.process.limit else code
            return self._why_ended(code, self.process.last_words)
        except UnsupportedError as error:
            return not_supported(self.gpu.site, str(error))
        except (InputError, WorkerLostError) as error:
            return Problem.at(self.gpu.site, "stopped", str(error))
        finally:
            self.gpu.site = UNKNOWN_SITE

    def _carry_out(self, request: Request) -> int:
        functions = all_functions()
        if not 0 <= request.function < len(functions):
            raise ProgramEndedError
        function = functions[request.function]
        self.gpu.site = self.sites.at(request.line, request.file, request.caller, function.name)
        self.calls += 1
        if self.calls % _PROGRESS_EVERY == 0:
            self.job.report(f"running: {self.calls:,} calls")
        if function.waits:
            self.memory.deliver()
        arguments = dict(zip(function.parameters, request.arguments, strict=False))
        answer = function.carry_out(self, **arguments)
        if not isinstance(answer, str):
            return answer
        is_of_runtime = function.returns == "cudaError_t"
        if answer == status.REFUSED:
            answer = status.CUDA_OUT_OF_MEMORY if is_of_runtime else status.ALLOC_FAILED
        if is_of_runtime:
            self.thread.has_context = True
            if not status.succeeded(answer):
                self.thread.last_error = answer
        return int(Status(answer))

    def _why_ended(self, code: int, last: LastWords | None) -> Problem | None:
        site = self.sites.at(last.line if last else 0)
        after = self.gpu.site
        since = f" Its last CUDA call was at {after.where}." if after.line and not site.line else ""
        if self.process.limit == "timed_out":
            message = f"It was still running after {self.job.timeout:g} s. Is a loop endless?"
            return Problem.at(site, "timed_out", message + since)
        if self.process.limit == "too_much_output":
            message = f"It printed over {format_bytes(MOST_OUTPUT_BYTES)}. Is a loop endless?"
            return Problem.at(site, "too_much_output", message + since)
        if last is None and code >= 0:
            return None
        number = last.signal if last else -code
        if last and number == signal.SIGSEGV and is_device_address(last.address):
            message = (
                "The host used a device pointer as if it were its own. Memory from cudaMalloc can "
                "be reached only with cudaMemcpy, and released only with cudaFree."
            )
            return Problem.at(site, "device_pointer", message + since)
        if last and number == signal.SIGSEGV and 0 <= last.address < _NULL_PAGE:
            return Problem.at(site, "crash", f"It used a null pointer, or a stray one.{since}")
        usual = f"It was ended by signal {number}, {signal.strsignal(number)}."
        return Problem.at(site, "crash", _CRASHES.get(number, usual) + since)
