"""What fftscope raises. Where a function returns a result, a refusal by cuFFT is part of it."""

from collections.abc import Iterator
from typing import Any


class FftscopeError(Exception):
    """Base of every error that fftscope raises. The message names the cause and the remedy."""


class InputError(FftscopeError, ValueError):
    """An argument that cannot be used."""


class UnavailableError(FftscopeError):
    """Something that the request needs is missing from this machine."""


class DeviceError(FftscopeError):
    """CUDA or cuFFT refused a call by `Plan`, `Buffer` or `WorkArea`. `status` is its answer."""

    def __init__(self, message: str, status: str | None = None) -> None:
        super().__init__(message)
        self.status = status


class RecordError(FftscopeError):
    """A stored file that cannot be read or written."""


class UnsavedError(RecordError):
    """The work was done, and then a file could not be written. `result` is what it found."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class CancelledError(FftscopeError):
    """The caller cancelled a job. Everything that the job held has been released."""


class WorkerLostError(FftscopeError):
    """The worker process crashed or hung. The next job starts a new one."""


def chain_of(error: BaseException | None, *, causes_only: bool = False) -> Iterator[BaseException]:
    """The error, and then each one that led to it. A chain can be a loop."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if causes_only else error.__context__)
