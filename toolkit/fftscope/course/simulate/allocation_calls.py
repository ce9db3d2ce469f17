"""The CUDA runtime's functions that allocate, pin, free and describe memory."""

from fftscope.core import status
from fftscope.core.status import CUDA_INVALID_VALUE, CUDA_SUCCESS
from fftscope.course.simulate.c_calls import c_function
from fftscope.course.simulate.memory import is_device_address
from fftscope.course.simulate.session import Session
from fftscope.model.pages import round_up

_PITCH_BYTES = 512
_UNREGISTERED, _HOST, _DEVICE = range(3)


@c_function(
    "cudaError_t cudaMalloc(FFTSCOPE_OUT pointer, size_t nbytes)",
    "cudaError_t cudaMallocAsync(FFTSCOPE_OUT pointer, size_t nbytes, cudaStream_t stream)",
)
def malloc(session: Session, pointer: int, nbytes: int, stream: int = 0) -> str:
    if not pointer:
        return session.gpu.failed("allocate", CUDA_INVALID_VALUE)
    if failure := session.faulted("allocate"):
        return failure
    answer, given = session.gpu.malloc(nbytes)
    session.memory.store(pointer, "q", given and session.memory.adopt(given, nbytes))
    return answer


@c_function(
    "cudaError_t cudaMallocPitch(FFTSCOPE_OUT pointer, size_t *pitch, size_t width, size_t height)"
)
def malloc_pitch(session: Session, pointer: int, pitch: int, width: int, height: int) -> str | int:
    padded = round_up(width, _PITCH_BYTES) % 2**63
    session.memory.store(pitch, "q", padded)
    return malloc(session, pointer, min(padded * height, 2**62))


@c_function("cudaError_t cudaFree(void *pointer)", waits=True)
def free(session: Session, pointer: int) -> str:
    """After a fault it fails but still releases, or a tidy program would be said to leak."""
    if pointer and not session.memory.buffers.pop(pointer):
        is_pinned = session.memory.pinned.at(pointer)
        why = "pinned memory takes cudaFreeHost" if is_pinned else "no live buffer starts there"
        return session.refuse("free", why)
    answer = session.gpu.free(session.memory.on_device(pointer))
    return session.fault or answer


@c_function("cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)")
def free_on_stream(session: Session, pointer: int, stream: int) -> str:
    if not session.gpu.has_stream(session.stream(stream)):
        return session.gpu.failed("free", status.CUDA_INVALID_HANDLE)
    session.memory.buffers.pop(pointer)
    answer = session.gpu.free_without_waiting(session.memory.on_device(pointer))
    return session.fault or answer


@c_function("cudaError_t cudaHostRegister(void *pointer, size_t nbytes, unsigned flags)")
def host_register(session: Session, pointer: int, nbytes: int, flags: int) -> str:
    if not pointer or nbytes <= 0 or is_device_address(pointer):
        return session.gpu.failed("host_register", CUDA_INVALID_VALUE)
    session.memory.pinned.put(pointer, pointer + nbytes, None)
    return CUDA_SUCCESS


@c_function("cudaError_t cudaHostUnregister(void *pointer)", waits=True)
def host_unregister(session: Session, pointer: int) -> str:
    if session.memory.pinned.pop(pointer):
        return CUDA_SUCCESS
    return session.gpu.failed("free_host", CUDA_INVALID_VALUE)


@c_function("cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)")
def memory_info(session: Session, free_bytes: int, total_bytes: int) -> str:
    session.memory.store(free_bytes, "q", session.gpu.free_bytes())
    session.memory.store(total_bytes, "q", session.gpu.info.total_bytes)
    return session.fault or CUDA_SUCCESS


@c_function(
    "cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *about, const void *pointer)"
)
def pointer_attributes(session: Session, about: int, pointer: int) -> str:
    memory = session.memory
    on_host = _HOST if memory.pinned.at(pointer) else _UNREGISTERED
    memory.store(about, "ii", _DEVICE if memory.buffers.at(pointer) else on_host, 0)
    return CUDA_SUCCESS
