"""The calls that give memory back, and what a reader must know of the figures."""

from collections.abc import Iterator

from fftscope.core.amounts import format_bytes
from fftscope.core.provenance import MEASURED, MODELLED, DeviceInfo
from fftscope.core.text import counted
from fftscope.findings.catalogue import cause_of
from fftscope.jobs.worker import worker_pids
from fftscope.model.known_cards import MEASURED_CAPABILITY
from fftscope.tools.watch.breakdown import DeviceReading, LiveAllocations
from fftscope.tools.watch.result import FRAMEWORK_NAMES, MemoryRelease, PartName, WatchCause
from fftscope.tools.watch.summary import KERNELS_BYTES, WORTH_NAMING_BYTES

_MOST_NAMED = 5


def _code(library: str, device: int, clears_cache: bool) -> str:
    if library == FRAMEWORK_NAMES["torch"]:
        clear = f"torch.backends.cuda.cufft_plan_cache[{device}].clear()"
        return clear if clears_cache else "torch.cuda.empty_cache()"
    # A cleared plan's work area only goes back to the pool.
    lines = ["cupy.fft.config.get_plan_cache().clear()"] if clears_cache else []
    lines.append("cupy.get_default_memory_pool().free_all_blocks()")
    if device:
        lines = [f"with cupy.cuda.Device({device}):", *(f"    {line}" for line in lines)]
    return "\n".join(lines)


def remedies(
    device: int,
    reading: DeviceReading,
    holdings: LiveAllocations,
    parts: dict[PartName, int],
    cause: WatchCause | None,
) -> tuple[MemoryRelease, ...]:
    """The one for the cause first, and then the largest."""
    found = list(_clearings(device, holdings, cause))
    for library, pool in reading.pools.items():
        if (idle := pool.reserved_bytes - pool.used_bytes) >= WORTH_NAMING_BYTES:
            advice = f"Empty {library}'s pool, if a plan or another program needs the room."
            found.append(
                MemoryRelease("pool", advice, _code(library, device, False), idle, MEASURED)
            )
    if cause in ("leak", "plans") and parts["own_plans"]:
        advice = cause_of("watch", "plans").fix
        cupy = FRAMEWORK_NAMES["cupy"]
        code = _code(cupy, device, False) if cupy in reading.pools else None
        source = MODELLED if holdings.modelled_bytes("own") else MEASURED
        found.append(MemoryRelease(cause, advice, code, parts["own_plans"], source))
    if cause == "arrays":
        advice = cause_of("watch", "arrays").fix
        code = "\n".join(
            _code(name, device, False) for name, p in reading.pools.items() if p.used_bytes
        )
        found.append(MemoryRelease(cause, advice, code or None, parts["arrays"], MEASURED))
    if (others := parts.get("other_processes", 0)) >= WORTH_NAMING_BYTES:
        found.append(MemoryRelease("other_process", _who(reading), None, others, MEASURED))
    first = "cache" if cause == "unexplained" else cause
    return tuple(sorted(found, key=lambda each: (each.id != first, -(each.bytes or 0))))


def _clearings(
    device: int, holdings: LiveAllocations, cause: WatchCause | None
) -> Iterator[MemoryRelease]:
    cached_bytes = sum(item.held_bytes for item in holdings.items if item.role == "cache")
    for library in FRAMEWORK_NAMES.values():
        plans = [item for item in holdings.items if (item.role, item.library) == ("cache", library)]
        nbytes, unknown = sum(plan.held_bytes for plan in plans), holdings.unknown_plans[library]
        is_blamed = cause == "cache" and plans and 2 * nbytes >= cached_bytes
        if nbytes < WORTH_NAMING_BYTES and not is_blamed and not unknown:
            continue
        advice, code = f"Clear {library}'s plan cache.", _code(library, device, True)
        if threads := sorted({plan.thread for plan in plans if plan.thread}):
            named = ", ".join(
                threads if len(threads) <= _MOST_NAMED else [*threads[:_MOST_NAMED], "…"]
            )
            advice += f" Each thread has its own, so run this in each, before it ends: {named}."
        if unknown:
            advice += " Watch this call to see what its earlier plans held."
            yield MemoryRelease("cache", advice, code, None, None)
        else:
            source = MODELLED if any(plan.source == MODELLED for plan in plans) else MEASURED
            yield MemoryRelease("cache", advice, code, nbytes, source)


def _who(reading: DeviceReading) -> str:
    others = sorted(reading.card.others, key=lambda process: -(process[1] or 0))[:_MOST_NAMED]
    if not others:
        return "Use another card, or end the other processes. nvidia-smi on the host lists them."
    named = ", ".join(f"pid {pid}{f' ({format_bytes(n)})' if n else ''}" for pid, n in others)
    return f"Use another card, or end the other processes: {named}."


def caveats(
    reading: DeviceReading,
    holdings: LiveAllocations,
    start: dict[PartName, int],
    parts: dict[PartName, int],
) -> Iterator[str]:
    if not reading.card.by_nvml:
        yield "NVML has no figure for this card, so the total is cudaMemGetInfo's."
    if reading.card.process_bytes is None:
        yield (
            "NVML cannot tell this process from others here, so theirs is in the unexplained rest, "
            "and moves the peak."
        )
    if not reading.card.has_context:
        yield "This process has no CUDA context on this device, so it holds nothing there."
    workers = worker_pids()
    if nbytes := sum(held or 0 for pid, held in reading.card.others if pid in workers):
        yield (
            f"Of the other processes' memory, {format_bytes(nbytes)} is fftscope's own worker's. "
            "It ends after two idle minutes."
        )
    if unknown := holdings.unknown_plans.total():
        yield (
            f"PyTorch cached {counted(unknown, 'plan')} before the watch. It does not tell their "
            "sizes, so their tables are in the unexplained rest."
        )
    if modelled := holdings.modelled_bytes("cache") + holdings.modelled_bytes("own"):
        yield (
            f"Of the plans' tables, {format_bytes(modelled)} is modelled: those plans were made "
            "before the watch, or while something else moved the readings."
        )
    if holdings.kernel_bytes and (parts["plan_tables"] or parts["own_plans"]):
        yield (
            f"Planning has taken {format_bytes(holdings.kernel_bytes)} more than the model's "
            "tables. That is put down to loaded kernels, and is in the unexplained rest."
        )
    rest, earlier = parts["unexplained"], start.get("unexplained", 0)
    if rest > KERNELS_BYTES and earlier > KERNELS_BYTES:
        yield f"Of the unexplained rest, {format_bytes(min(rest, earlier))} predates the watch."
    if rest < 0:
        yield (
            "The named parts exceed the card's figure: a pool may hold managed memory, or memory "
            "moved between two readings."
        )


def platform_caveats(
    reading: DeviceReading, parts: dict[PartName, int], device: DeviceInfo, most_bytes: int
) -> Iterator[str]:
    """`most_bytes` is the highest reading of the watch."""
    platform = reading.card.platform
    was_full = device.total_bytes - most_bytes < KERNELS_BYTES
    if platform.can_spill and (was_full or parts["unexplained"] < 0):
        yield (
            "The card seems to have filled up, and Windows lets what does not fit spill to host "
            "memory. The total and the peak leave that out, so this code may need more."
        )
    if platform.is_integrated:
        yield "This GPU's memory is the host's, so the total includes all that the system uses."
    if parts["context"] and device.compute_capability != MEASURED_CAPABILITY:
        yield (
            "The context's size is known only for an H100. This card's may be far smaller, so its "
            f"{format_bytes(parts['context'])} may include other memory, such as earlier plans."
        )
    if platform.loads_eagerly and reading.card.has_context:
        yield (
            "CUDA loads all of a library's kernels at once here, and they show as unexplained. "
            "Set CUDA_MODULE_LOADING=LAZY before it starts, to load only those that are used."
        )
