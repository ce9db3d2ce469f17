"""The CUDA runtime's functions that copy and fill memory."""

import math

from fftscope.core import status
from fftscope.core.events import DEFAULT_STREAM, Copy
from fftscope.core.status import CUDA_SUCCESS
from fftscope.course.simulate.c_calls import c_function
from fftscope.course.simulate.memory import Memory, Rows, are_dense, is_device_address
from fftscope.course.simulate.session import Session

_MOST_ROWS_FOLLOWED = 16  # of a pitched copy, by the rules on races
# For each cudaMemcpyKind, whether it says that the source is the device's, and the target.
_DIRECTIONS = {0: (False, False), 1: (False, True), 2: (True, False), 3: (True, True)}
_INFERRED = 4

_COPY = "void *target, const void *source, size_t nbytes, cudaMemcpyKind kind"
_COPY_ROWS = (
    "void *target, size_t target_pitch, const void *source, size_t source_pitch, size_t width, "
    "size_t height, cudaMemcpyKind kind"
)


@c_function(
    f"cudaError_t cudaMemcpy({_COPY})",
    f"cudaError_t cudaMemcpyAsync({_COPY}, cudaStream_t stream = 0)",
)
def memcpy(
    session: Session, target: int, source: int, nbytes: int, kind: int, stream: int | None = None
) -> str:
    return _copy(session, Rows(target, nbytes), Rows(source, nbytes), nbytes, 1, kind, stream)


@c_function(
    f"cudaError_t cudaMemcpy2D({_COPY_ROWS})",
    f"cudaError_t cudaMemcpy2DAsync({_COPY_ROWS}, cudaStream_t stream = 0)",
)
def memcpy_rows(
    session: Session,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    kind: int,
    stream: int | None = None,
) -> str:
    if min(target_pitch, source_pitch) < width and height > 1:
        return session.gpu.failed("copy", status.CUDA_INVALID_PITCH)
    sides = Rows(target, max(target_pitch, width)), Rows(source, max(source_pitch, width))
    return _copy(session, *sides, width, height, kind, stream)


def _copy(
    session: Session,
    target: Rows,
    source: Rows,
    width: int,
    height: int,
    kind: int,
    given_stream: int | None,
) -> str:
    memory, gpu = session.memory, session.gpu
    stream = session.stream(given_stream or DEFAULT_STREAM)
    if failure := session.faulted("copy"):
        return failure
    if 0 in (width, height):
        return CUDA_SUCCESS
    if kind != _INFERRED and kind not in _DIRECTIONS:
        return gpu.failed("copy", status.CUDA_INVALID_DIRECTION)
    claims = _DIRECTIONS.get(kind, (False, False))
    for name, side, is_claimed in zip(("source", "target"), (source, target), claims, strict=True):
        if why := _why_unusable(memory, side, width, height, is_claimed):
            return session.refuse("copy", f"its {name} {why}")
    if not gpu.has_stream(stream):
        return gpu.failed("copy", status.CUDA_INVALID_HANDLE)
    from_device, to_device = is_device_address(source.address), is_device_address(target.address)
    if given_stream is None:
        host_waits = not (from_device and to_device)
    else:  # even an asynchronous copy to pageable memory is complete when it returns
        host_waits = not (to_device or memory.pinned.at(target.address))
    is_dense = are_dense(target, source, width)
    if host_waits or any(memory.is_awaited(side, width, height) for side in (source, target)):
        memory.deliver()
    if not status.succeeded(answer := memory.copy(target, source, width, height)):
        return gpu.failed("copy", answer)
    if from_device and is_dense and not (to_device or host_waits):
        memory.defer(target.address, width * height)
    spread = range(0, height, math.ceil(height / _MOST_ROWS_FOLLOWED))
    rows = [0] if is_dense else sorted({*spread, height - 1})
    for row in rows:
        event = Copy(
            source=memory.on_device(source.address + row * source.pitch) if from_device else 0,
            target=memory.on_device(target.address + row * target.pitch) if to_device else 0,
            nbytes=width * height if is_dense else width,
            stream=stream,
            host_waits=host_waits and row == rows[-1],
            is_asynchronous=given_stream is not None,
            writes_more=not is_dense,
        )
        gpu.copied("copy", answer, event, is_upload=to_device and not from_device)
    return answer


def _why_unusable(
    memory: Memory, side: Rows, width: int, height: int, must_be_on_device: bool
) -> str | None:
    """Only the device's side of a copy has a size that can be checked."""
    if not side.address:
        return "is a null pointer"
    if min(width, height) < 0:
        return "is given a negative size"
    if not is_device_address(side.address):
        is_wrong = must_be_on_device and not memory.pinned.at(side.address)
        return "is host memory, where the call needs the device's" if is_wrong else None
    if (found := memory.buffers.at(side.address)) is None:
        return "is in no live buffer"
    room, needed = found[1] - side.address, side.span(width, height)
    return f"has {room:,} bytes left, and needs {needed:,}" if room < needed else None


@c_function(
    "cudaError_t cudaMemset(void *target, int value, size_t nbytes)",
    "cudaError_t cudaMemsetAsync(void *target, int value, size_t nbytes, cudaStream_t stream = 0)",
)
def memset(
    session: Session, target: int, value: int, nbytes: int, stream: int | None = None
) -> str:
    memory, number = session.memory, session.stream(stream or DEFAULT_STREAM)
    if failure := session.faulted("memset"):
        return failure
    if not nbytes:
        return CUDA_SUCCESS
    if why := _why_unusable(memory, Rows(target, nbytes), nbytes, 1, must_be_on_device=True):
        return session.refuse("memset", f"its target {why}")
    if not session.gpu.has_stream(number):
        return session.gpu.failed("memset", status.CUDA_INVALID_HANDLE)
    event = Copy(
        source=0,
        target=memory.on_device(target) if is_device_address(target) else 0,
        nbytes=nbytes,
        stream=number,
        host_waits=False,
        is_asynchronous=stream is not None,
    )
    return session.gpu.copied("memset", memory.fill(target, value, nbytes), event)
