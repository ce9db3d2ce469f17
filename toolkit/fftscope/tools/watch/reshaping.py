"""Remedies that change the transforms, so that the memory is never taken."""

from collections.abc import Iterator, Mapping, Sequence

from fftscope.core.amounts import format_bytes, format_shape
from fftscope.findings.catalogue import cause_of
from fftscope.findings.finding import Finding
from fftscope.model.remedies import RESIZING_CAVEAT
from fftscope.tools.watch.log import FRAMEWORK_IDS, WatchLog
from fftscope.tools.watch.result import FRAMEWORK_NAMES, MemoryRelease
from fftscope.tools.watch.work_areas import RefusedWorkArea


def for_growing_cache(log: WatchLog, findings: Sequence[Finding]) -> Iterator[MemoryRelease]:
    """Only where the lengths vary. What sets a batch, such as a clip's frames, is not seen."""
    for finding in findings:
        if finding.kind != "cache_growth" or not finding.framework:
            continue
        paddings = log.paddings(finding.where, FRAMEWORK_NAMES[finding.framework])
        if sizes := {
            each.axis - each.rank: each.sizes for each in paddings if each.axis is not None
        }:
            advice = (
                f"Pad the signals that reach {finding.where}, or pass these sizes as n or s. "
                f"A few plans then serve them all, which saves the planning too. {RESIZING_CAVEAT}"
            )
            yield MemoryRelease("padding", advice, _code(finding.framework, sizes), None, None)


def for_work_area(refused: RefusedWorkArea | None) -> Iterator[MemoryRelease]:
    if refused is None:
        return
    framework, before = FRAMEWORK_IDS.get(refused.request.library), refused.request.shape
    if refused.padded and (after := refused.padded_shape):
        work_bytes = refused.padded.footprint.work_bytes
        needs = f"a work area of {format_bytes(work_bytes)}" if work_bytes else "no work area"
        advice = (
            f"Pad the signal to {format_shape(after)} before its forward transform. That size "
            f"needs {needs} (modelled). {RESIZING_CAVEAT}"
        )
        sizes = {
            axis: (after[axis],) for axis in range(-len(after), 0) if after[axis] > before[axis]
        }
        yield MemoryRelease("padding", advice, framework and _code(framework, sizes), None, None)
    elif refused.is_certain:
        advice = cause_of("watch", "work_area").fix_for(framework)
        yield MemoryRelease("work_area", advice, None, None, None)


def _code(framework: str, sizes: Mapping[int, tuple[int, ...]]) -> str:
    """Defines `padded`. The keys of `sizes` are axes, counted back from -1."""
    axes = range(min(sizes), 0)
    gaps = [f"gap(x.shape[{axis}], {list(sizes[axis])})" if axis in sizes else "0" for axis in axes]
    if framework == "torch":
        widths = ", ".join(f"0, {gap}" for gap in reversed(gaps))
        call = f"torch.nn.functional.pad(x, ({widths}))"
    else:
        widths = ", ".join(f"(0, {gap})" for gap in gaps)
        call = f"cupy.pad(x, [(0, 0)] * (x.ndim - {len(axes)}) + [{widths}])"
    return (
        "def gap(n, sizes):\n"
        "    return next((size - n for size in sizes if size >= n), 0)\n"
        f"def padded(x):  # use in place of x, if the FFT is over its last "
        f"{'axis' if len(axes) == 1 else 'axes'}\n"
        f"    return {call}"
    )
