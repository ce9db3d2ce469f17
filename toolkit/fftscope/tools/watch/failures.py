"""Reads a CUDA or cuFFT status from an exception, and says what the memory readings make of it."""

import re
import traceback
from collections.abc import Iterator
from itertools import islice

from fftscope.core import status
from fftscope.core.amounts import format_bytes
from fftscope.core.callsite import CallSite, CallSites
from fftscope.core.errors import chain_of
from fftscope.core.text import printable
from fftscope.devices.passive_reader import CardMemory
from fftscope.findings.catalogue import catalogue
from fftscope.findings.shortage import was_it_memory
from fftscope.model.footprint import Footprint
from fftscope.tools.watch.result import RaisedError
from fftscope.tools.watch.work_areas import RefusedWorkArea

_MOST_MESSAGE = 1000
_MOST_CAUSES = 10
_NAMED = re.compile(rf"\b(?:{'|'.join(status.CUFFT_STATUSES[1:])}|cudaError[A-Z]\w+)\b")
# As the runtime describes them, and as the driver names them.
_PHRASES = {
    "cuda(?: error:)? out of memory|cuda_error_out_of_memory": status.CUDA_OUT_OF_MEMORY,
    **{
        f"{fault.printed}|cuda_error_{fault.driver_name}": name
        for name, fault in status.FAULTS.items()
    },
}


def message_of(error: BaseException) -> str:
    try:
        return printable(str(error)[:_MOST_MESSAGE])
    except Exception:
        return ""


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    return islice(chain_of(error, causes_only=True), _MOST_CAUSES)


def messages_of(error: BaseException) -> Iterator[str]:
    return map(message_of, _with_causes(error))


def status_of(error: BaseException | None) -> str | None:
    """The status that this exception reports, or else the one that it was raised from."""
    for each in _with_causes(error):
        if any(kind.__name__ == "OutOfMemoryError" for kind in type(each).__mro__):
            return status.CUDA_OUT_OF_MEMORY
        text = message_of(each)
        if named := _NAMED.search(text):
            return named[0]
        for phrase, name in _PHRASES.items():
            if re.search(phrase, text, re.IGNORECASE):
                return name
    return None


def site_of(error: BaseException) -> CallSite | None:
    return CallSites().first(reversed(list(traceback.walk_tb(error.__traceback__))))


def describe(
    error: BaseException,
    card: CardMemory | None,
    needs: Footprint | None,
    work_area: RefusedWorkArea | None = None,
) -> RaisedError:
    """`needs` is of the plan that failed. Only text is kept: frames hold the user's arrays."""
    answer, site = status_of(error), site_of(error)
    if isinstance(error, KeyboardInterrupt):
        explanation = "The block was interrupted. This is what it had done by then."
    elif answer is None:
        explanation = "It carries no CUDA or cuFFT status, so nothing points to device memory."
    elif answer in status.MEMORY_STATUSES:
        explanation = _explain_shortage(answer, card, needs)
        if work_area and not work_area.is_certain:  # or else the summary says so
            explanation += f" {work_area.sentence}"
    elif answer in status.FAULTS:
        explanation = _explain_fault(answer)
    else:
        explanation = f"{status.meaning_of(answer) or ''} It is no shortage of memory.".strip()
    where = site.where if site else None
    return RaisedError(type(error).__name__, message_of(error), where, answer, explanation)


def may_be_memory(failure: RaisedError | None, needs: Footprint | None, free_bytes: int) -> bool:
    if failure is None or failure.status is None:
        return False
    most = needs.needed_to_plan() + needs.doubt_bytes if needs else None
    return was_it_memory(failure.status, most, free_bytes) is not False


def _explain_fault(answer: str) -> str:
    reason = status.reason_for_fault(answer)
    sentences = [
        f"{reason[0].upper()}{reason[1:]}, perhaps at an earlier line, and every CUDA call will "
        "fail until you restart the process, or the notebook's kernel."
    ]
    if answer == status.LAUNCH_TIMEOUT:
        sentences.append(catalogue()["watchdog"].fix_for("run"))
    elif reason == status.KERNEL_FAULT:
        sentences.append("CUDA_LAUNCH_BLOCKING=1 makes the faulty line raise.")
    return " ".join(sentences)


def _explain_shortage(answer: str, card: CardMemory | None, needs: Footprint | None) -> str:
    if card is None:
        return f"{answer} usually means that device memory ran out, but the card cannot be read."
    free = f"{format_bytes(card.free_bytes)} was free afterwards"
    if answer == status.CUDA_OUT_OF_MEMORY:
        return f"The request did not fit in device memory: {free}."
    if needs is None:
        return f"cuFFT gives {answer} when memory runs out, and also after a faulty kernel; {free}."
    wanted = needs.wanted_to_plan(True, card.free_bytes)
    evidence = f"The plan wants {format_bytes(wanted)} (modelled), and {free}"
    if needs.needed_to_plan() > card.used_bytes + card.free_bytes:
        return f"{evidence}. Even an empty card is too small, so shrink the transform."
    if was_it_memory(answer, wanted, card.free_bytes):
        return f"{evidence}, so this {answer} is a shortage of memory."
    if was_it_memory(answer, wanted + needs.doubt_bytes, card.free_bytes):
        return f"{evidence}. The model is unsure of this plan, so it may still be memory."
    return f"{evidence}, so look elsewhere: a faulty kernel or a fork also makes planning fail."
