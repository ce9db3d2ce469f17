"""The CUDA runtime's streams and events."""

from fftscope.course.simulate.c_calls import c_function
from fftscope.course.simulate.session import Session

_NON_BLOCKING = 1
_NO_TIMES = "Nothing is timed, so cudaEventElapsedTime gives 0. fftscope sweep measures transforms."


@c_function(
    "cudaError_t cudaStreamCreate(cudaStream_t *stream)",
    "cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)",
    "cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)",
)
def stream_create(session: Session, stream: int, flags: int = 0, priority: int = 0) -> str:
    answer, number = session.gpu.stream_create(bool(flags & _NON_BLOCKING))
    session.memory.store(stream, "q", number)
    return answer


@c_function(
    "cudaError_t cudaStreamSynchronize(cudaStream_t stream)",
    "cudaError_t cudaStreamQuery(cudaStream_t stream)",  # which always finds its work done
    waits=True,
)
def stream_synchronize(session: Session, stream: int) -> str:
    return session.faulted("synchronize") or session.gpu.stream_synchronize(session.stream(stream))


@c_function("cudaError_t cudaStreamDestroy(cudaStream_t stream)")
def stream_destroy(session: Session, stream: int) -> str:
    return session.gpu.stream_destroy(stream)


@c_function(
    "cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0)"
)
def stream_wait_event(session: Session, stream: int, event: int, flags: int) -> str:
    return session.gpu.stream_wait_event(session.stream(stream), event)


@c_function(
    "cudaError_t cudaEventCreate(cudaEvent_t *event)",
    "cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)",
)
def event_create(session: Session, event: int, flags: int = 0) -> str:
    answer, number = session.gpu.event_create()
    session.memory.store(event, "q", number)
    return answer


@c_function("cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = 0)")
def event_record(session: Session, event: int, stream: int) -> str:
    return session.gpu.event_record(event, session.stream(stream))


@c_function(
    "cudaError_t cudaEventSynchronize(cudaEvent_t event)",
    "cudaError_t cudaEventQuery(cudaEvent_t event)",
    waits=True,
)
def event_synchronize(session: Session, event: int) -> str:
    return session.faulted("synchronize") or session.gpu.event_synchronize(event)


@c_function("cudaError_t cudaEventDestroy(cudaEvent_t event)")
def event_destroy(session: Session, event: int) -> str:
    return session.gpu.event_destroy(event)


@c_function(
    "cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)", waits=True
)
def elapsed_time(session: Session, ms: int, start: int, end: int) -> str:
    session.notes[_NO_TIMES] = None
    session.memory.store(ms, "f", 0.0)
    return session.gpu.event_synchronize(start) or session.gpu.event_synchronize(end)
