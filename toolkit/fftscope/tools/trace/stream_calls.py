"""The events for the driver's calls that queue work, or order it."""

from fftscope.core import status
from fftscope.core.callsite import CallSite
from fftscope.core.events import (
    AwaitMark,
    Barrier,
    Copy,
    DeviceFinished,
    Event,
    Launch,
    MarkFinished,
    OtherCall,
    RecordMark,
    StreamFinished,
)
from fftscope.tools.trace.trace_file import Action, Call, Flag

_FAILURE_NAMES: dict[int, str] = {
    Action.COPY: "copy",
    Action.FILL: "memset",
    Action.LAUNCH: "launch",
    Action.BARRIER: "launch",
}


def stream_events(call: Call, site: CallSite) -> tuple[Event, ...]:
    stream = call.stream
    if call.status:
        answer = status.cuda_status(call.status)
        if answer not in (status.CUDA_INVALID_VALUE, *status.FAULTS):
            return ()  # such as a call that a capture refuses, which a framework may try
        name = _FAILURE_NAMES.get(call.action, "synchronize")
        return (OtherCall(call=name, status=answer, site=site, used_bytes=0, free_bytes=0),)
    match call.action:
        case Action.COPY | Action.FILL:
            copy = Copy(
                site=site,
                stream=stream,
                source=call.source,
                target=call.target,
                nbytes=call.nbytes,
                host_waits=bool(call.flags & Flag.HOST_WAITS),
                is_asynchronous=bool(call.flags & Flag.ASYNCHRONOUS),
                writes_more=bool(call.flags & Flag.FIRST_ROW_ONLY),
            )
            return (copy,)
        case Action.LAUNCH:
            return (Launch(stream=stream),)
        case Action.RECORD_EVENT:
            return (RecordMark(stream=stream, mark=call.source),)
        case Action.WAIT_EVENT:
            return (AwaitMark(stream=stream, mark=call.source),)
        case Action.FINISH_EVENT:
            return tuple(MarkFinished(mark=mark) for mark in (call.source, call.target) if mark)
        case Action.FINISH_STREAM:
            return (StreamFinished(stream=stream),)
        case Action.FINISH_DEVICE:
            return (DeviceFinished(),)
    return (Barrier(),)
