"""Judges what the probe saw: the machine's state, each check's verdict, and the evidence."""

import os

from fftscope.core.amounts import GIB, format_bytes
from fftscope.core.provenance import format_cuda_version
from fftscope.core.releases import driver_needed_by
from fftscope.devices.cards import listed_pid, unlisted_bytes
from fftscope.devices.cuda_install import OLDEST_FOR_CUDA_13
from fftscope.devices.inventory import (
    NO_DEVICE,
    OUT_OF_MEMORY,
    CardInfo,
    Inventory,
    MemoryHolder,
)
from fftscope.devices.libraries import Library
from fftscope.devices.protocol import DRIVER_BYTES
from fftscope.jobs.worker import worker_pids
from fftscope.tools.explain.machine_checks import MachineChecks
from fftscope.tools.explain.ranking import Evidence
from fftscope.tools.explain.result import Probe, ProbeCheck
from fftscope.tools.run.result import RunResult

_FULL_SHARE, _BUSY_SHARE = 0.1, 0.7  # of the card, free
_CONTEXT_BYTES = GIB  # generous: with less than this free, a context may not start
_MOST_LISTED = 5
_CUFFT_OF_CUDA_13 = 12
_STATES = {
    "no_driver": "This machine has no NVIDIA driver",
    "no_device": "This machine has a driver, and no card that it can use",
    "hidden": "This machine has a GPU, and CUDA cannot see it",
    "broken": "CUDA or cuFFT does not work on this machine",
    "full": "This machine's card is full",
    "locked": "This machine's card admits no further process",
    "busy": "This machine's card works, and much of its memory is taken",
    "healthy": "This machine's card is healthy",
    "untested": "CUDA starts on this machine, and cuFFT could not be tried",
}


class ProbeAssessment:
    def __init__(self, seen: MachineChecks, has_log: bool) -> None:
        self.evidence: list[Evidence] = []
        self.idle_bytes: int | None = None  # what would be free without the other holders
        self.free_bytes: int | None = None
        self._seen, self._has_log = seen, has_log
        self._checks: list[ProbeCheck] = []
        state = self._examine()
        self.probe = Probe(state, _STATES[state], tuple(self._checks))

    @property
    def reached_gpu(self) -> bool:
        return self.probe.state != "no_driver"

    def _check(self, name: str, ok: bool | None, detail: str) -> None:
        self._checks.append(ProbeCheck(name, ok, "".join(filter(str.isprintable, detail))))

    def _found(self, name: str, reads: str) -> None:
        self.evidence.append(Evidence("probe", name, f"{reads} (probed)"))

    def _examine(self) -> str:
        inventory = self._seen.inventory
        if inventory is None:
            self._check("driver", False, f"The driver did not answer. {self._seen.obstacle}")
            return "broken"
        if not inventory.has_driver:
            self._check("driver", False, "No NVIDIA driver was found.")
            if not self._has_log:  # a log was most likely brought here from a machine with one
                self._found("no_driver", "no NVIDIA driver")
            return "no_driver"
        cuda = format_cuda_version(inventory.cuda_version or 0)
        self._check(
            "driver", True, f"{inventory.driver_version or 'Loaded'}, for CUDA up to {cuda}."
        )
        card = inventory.visible[self._seen.index] if inventory.visible else None
        self._libraries(inventory, card)
        if card is None:
            return self._nothing_visible(inventory)
        capability = (
            ", compute capability {}.{}".format(*card.capability) if card.capability else ""
        )
        self._check("device", True, f"{card.name} (device {self._seen.index}){capability}.")
        return self._transforms(card, self._memory(card))

    def _libraries(self, inventory: Inventory, card: CardInfo | None) -> None:
        libraries = self._seen.libraries
        listed = "; ".join(library.path for library in libraries[:_MOST_LISTED])
        needs = min((driver_needed_by(_major(library)) for library in libraries), default=0)
        if not libraries:
            self._check("libraries", None, "No libcufft in the usual places.")
            self._found("no_library", "no libcufft in the usual places")
        elif inventory.cuda_version and needs > inventory.cuda_version:
            self._check("libraries", False, f"Too new for the driver: {listed}")
            self._found("driver_too_old", "a driver too old for this libcufft")
        elif too_new := _too_new(libraries, card):
            is_all = len(too_new) == len(libraries)
            paths = "; ".join(library.path for library in too_new[:_MOST_LISTED])
            detail = f"Too new for the card, since CUDA 13 needs compute capability 7.5: {paths}"
            self._check("libraries", False if is_all else None, detail)
            if is_all:
                self._found("card_too_old", "a libcufft too new for the card")
            else:
                self._found("one_too_new", "one libcufft of several that is too new for the card")
        elif len(libraries) > 1:
            self._check("libraries", None, f"{len(libraries)} copies of libcufft: {listed}")
            if _differ([library.version for library in libraries]):
                self._found("several_libraries", "more than one version of libcufft")
        else:
            self._check("libraries", True, f"One libcufft: {listed}")

    def _nothing_visible(self, inventory: Inventory) -> str:
        setting, error = inventory.visible_devices, inventory.start_error
        is_masked = setting is not None and error in (NO_DEVICE, "CUDA_ERROR_INVALID_DEVICE")
        if not is_masked and error != NO_DEVICE:
            self._check("device", False, f"CUDA cannot start: {error}.")
            if error == OUT_OF_MEMORY:
                self._found("card_full", "no room even to start CUDA")
                return "full"
            self._found("tiny_failed", f"CUDA cannot start: {error}")
            return "broken"
        names = ", ".join(card.name for card in inventory.cards[:_MOST_LISTED]) or "no card"
        why = f" CUDA_VISIBLE_DEVICES is {setting!r}." if is_masked else ""
        self._check("device", False, f"NVML lists {names}, and CUDA sees none.{why}")
        self._found("hidden", "CUDA sees no device")
        return "hidden" if inventory.cards or is_masked else "no_device"

    def _memory(self, card: CardInfo) -> str | None:
        """Checks the card's memory. Returns "full", "busy", or None if neither is known."""
        context = self._seen.context
        free, total = card.free_bytes, card.total_bytes
        if (free is None or total is None) and context:
            free, total = context.free_bytes, context.total_bytes
        no_room = context is not None and context.error == OUT_OF_MEMORY
        if free is None or total is None:
            self._check("memory", False if no_room else None, "The free memory cannot be read.")
            if no_room:
                self._found("card_full", "no room even for a CUDA context")
            return "full" if no_room else None
        reads = f"{format_bytes(free)} free of {format_bytes(total)}"
        if card.platform.is_integrated and not no_room and free < _BUSY_SHARE * total:
            reclaims = "This GPU's memory is the host's, and the system may free more on demand."
            self._check("memory", None, f"{reads}. {reclaims}")
            return None
        self.free_bytes = 0 if no_room else context.free_bytes if context else free
        is_full = no_room or free < _FULL_SHARE * total
        state = "full" if is_full else "busy" if free < _BUSY_SHARE * total else None
        own_pid = listed_pid([holder.pid for holder in card.holders], os.getpid())
        holders = "; ".join(_holder(holder, own_pid) for holder in card.holders[:_MOST_LISTED])
        held = f" Held by {holders}." if holders else ""
        unlisted = unlisted_bytes(total - free, [holder.nbytes for holder in card.holders])
        if state and unlisted and unlisted > DRIVER_BYTES:
            whose = "the rest" if holders else "the memory"
            held += f" NVML does not say who holds {whose}: it may be another container."
        self._check("memory", not is_full, f"{reads}.{held}")
        if state is None:
            self._found("card_free", reads)
        else:
            self._blame(card, own_pid, total - free, state, reads)
        return state

    def _blame(
        self, card: CardInfo, own_pid: int | None, used: int, state: str, reads: str
    ) -> None:
        own = next((holder.nbytes for holder in card.holders if holder.pid == own_pid), None)
        if own is not None and 2 * own > used:
            self._found("held_by_caller", f"{reads}, with {format_bytes(own)} held by this process")
        elif own is None and self._seen.caller_uses_cuda:
            self._found("held_by_unknown", f"{reads}, held by this process or another")
        else:
            self._found(f"card_{state}", f"{reads}, with the rest held by other processes")
            self.idle_bytes = (card.total_bytes or 0) - _CONTEXT_BYTES

    def _locked(self, card: CardInfo) -> str:
        """The card's compute mode refused a context."""
        if card.platform.is_prohibited:
            self._check("context", False, "The card's compute mode is Prohibited.")
            self._found("hidden", "a card that admits no process")
            return "locked"
        if {os.getpid(), *worker_pids()} & {holder.pid for holder in card.holders}:
            ok, who = None, "this process has it, so the probe cannot try it. That is no fault"
        elif self._seen.caller_uses_cuda:
            ok, who = None, "this process or another has it"
        else:
            ok, who = False, "another process has it"
            self._found("card_locked", "a card that another process has to itself")
        self._check("context", ok, f"The card is in exclusive-process mode, and {who}.")
        return "locked"

    def _transforms(self, card: CardInfo, memory: str | None) -> str:
        seen = self._seen
        # Drivers differ in the error that they give for a mode, so the mode decides.
        is_refused = seen.context and seen.context.error not in (None, OUT_OF_MEMORY)
        if is_refused and (card.platform.is_exclusive or card.platform.is_prohibited):
            return self._locked(card)
        if seen.context is None or seen.context.error:
            error = seen.context.error if seen.context else seen.obstacle
            self._check("context", False, f"CUDA cannot start on this card: {error}")
            return memory if memory == "full" else "broken"
        if seen.tiny is None:
            self._check("tiny transform", None, f"Not run. {seen.obstacle}")
            if seen.libraries and _too_new(seen.libraries, card) == seen.libraries:
                return "broken"
            return "full" if memory == "full" else "untested"
        version = seen.tiny.provenance.device.cufft_version
        self._check("tiny transform", seen.tiny.ok, f"cuFFT {version}: {_outcome(seen.tiny)}")
        if not seen.tiny.ok and memory != "full":
            self._found("tiny_failed", "a tiny transform fails with memory free")
            return "broken"
        if seen.tiny.ok:
            self._found("tiny_ran", "a tiny transform runs")
        if ran := seen.transform_run:
            self._check("your transform", ran.ok, _outcome(ran))
            if ran.ok and not ran.spilled_bytes:
                self._found("transform_ran", "the transform runs by itself")
        elif seen.fit:
            self._check("your transform", False, "Not run, since it does not fit.")
        elif seen.obstacle:
            self._check("your transform", None, f"Not run. {seen.obstacle}")
        return memory or "healthy"


def _too_new(libraries: list[Library], card: CardInfo | None) -> list[Library]:
    if not (card and card.capability and card.capability < OLDEST_FOR_CUDA_13):
        return []
    return [library for library in libraries if _major(library) >= _CUFFT_OF_CUDA_13]


def _major(library: Library) -> int:
    return int(library.version.partition(".")[0] or 0)


def _differ(versions: list[str]) -> bool:
    """A name may give only the major version, so 12 agrees with 12.0.0.61."""
    fullest = max(versions, key=len)
    return not all(f"{fullest}.".startswith(f"{version}.") for version in versions)


def _holder(holder: MemoryHolder, own_pid: int | None) -> str:
    who = "this process" if holder.pid == own_pid else f"process {holder.pid}"
    name = f" ({holder.name[-60:]})" if holder.name else ""
    return f"{who}{name}" + (f", {format_bytes(holder.nbytes)}" if holder.nbytes else "")


def _outcome(result: RunResult) -> str:
    if result.failure:
        return f"{result.transform} failed. {result.failure.message}"
    if result.spilled_bytes:
        return f"{result.transform} ran, but only by spilling to host memory."
    return f"{result.transform} ran and was checked; peak {format_bytes(result.peak_bytes)}."
