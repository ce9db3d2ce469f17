"""Whether a plan's arguments, and the buffers that it is executed on, suit each other."""

from collections.abc import Iterator
from dataclasses import asdict

from fftscope.core.layout import Layout, layout_as_given
from fftscope.core.transform import TYPES, Transform, unchecked, with_layout
from fftscope.findings.layout_mistakes import describe_ignored, ignored_arguments
from fftscope.findings.slips import likely_slip
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.made import Execution, Made, Operand, PlanArguments
from fftscope.tools.lint.source_file import ELEMENTS
from fftscope.tools.lint.values import SAMPLE_COUNT, Value

_EXECUTE = "cufftExec"


def check_size(findings: FileFindings, value: Value, user: str, line: int) -> None:
    if overflow := value.overflow:
        at = overflow.line or line
        used = "" if at == line else f" It reaches {user} at line {line}."
        message = f"{overflow.text} comes to {overflow.value:,}, more than its 32-bit type holds."
        findings.add("int32_overflow", at, message + used)


def check_plan(findings: FileFindings, plan: Made) -> None:
    if not (arguments := plan.arguments):
        return
    for name, value in (*(("length", n) for n in arguments.shape), ("batch", arguments.batch)):
        if value.constant == 0:
            message = f"The {name} is 0 here, so planning fails with CUFFT_INVALID_SIZE."
            findings.add("failed_plan", plan.line, message, cause="empty_input")
    _check_ignored_layout(findings, plan, None)


def check_execution(findings: FileFindings, execution: Execution, plan: Made | None) -> None:
    called = execution.function.removeprefix(_EXECUTE)
    if plan and plan.has_callback:
        return
    if plan and plan.type and called in TYPES and called != plan.type:
        message = f"{plan.name} is planned as {plan.type} at line {plan.line}, and run as {called}."
        findings.add("wrong_type", execution.line, message)
        return
    type_ = called if called in TYPES else plan.type if plan else None
    sides = ("input", execution.source), ("output", execution.target)
    for name, operand in sides:
        held = operand.value.filled_with if name == "input" else None
        how, held = ("is filled with", held) if held else ("points to", operand.value.element)
        element = ELEMENTS.get(held or "")
        if operand.value.is_host:
            message = (
                f"The {name}, {operand.text}, is host memory, which cuFFT's kernels cannot reach."
            )
            findings.add("host_pointer", execution.line, message)
        elif type_ and element and element.precision not in (None, TYPES[type_][1]):
            message = (
                f"The {name}, {operand.text}, {how} {held}, and the {type_} "
                f"plan works in {TYPES[type_][1]} precision. A cast does not convert the values."
            )
            findings.add("wrong_type", execution.line, message, situation="cast")
            return
    if plan and plan.arguments and plan.type:
        if plan.inplace is None:
            plan.inplace = execution.is_inplace
        _check_ignored_layout(findings, plan, execution)
        for side, (name, operand) in enumerate(sides[: 1 if execution.is_inplace else 2]):
            _check_room(findings, execution, plan, side, name, operand)


def transforms_of(plan: Made, inplace: bool) -> Iterator[Transform]:
    """One for each choice of the unknowns."""
    if not (plan.arguments and plan.type):
        return
    (shape, batch, _), (kind, precision) = plan.arguments, TYPES[plan.type]
    for sample in range(SAMPLE_COUNT):
        transform = unchecked(
            shape=tuple(length.samples[sample] for length in shape),
            batch=batch.samples[sample],
            kind=kind,
            precision=precision,
            inplace=inplace,
        )
        layout = _layout_of(plan.arguments, sample)
        if layout and not layout.is_ignored:
            is_whole = layout.is_accepted and min(transform.shape) > 0
            transform = (
                with_layout(transform, **asdict(layout))
                if is_whole
                else unchecked(transform, layout=layout)
            )
        yield transform


def _layout_of(arguments: PlanArguments, sample: int) -> Layout | None:
    if not arguments.sides:
        return None
    source, target = (
        (
            tuple(each.samples[sample] for each in side.embedding or ()) or None,
            side.stride.samples[sample],
            side.distance.samples[sample],
        )
        for side in arguments.sides
    )
    return layout_as_given(source, target)


def _is_sound(transform: Transform) -> bool:
    """Unlike `is_valid` it has no upper limit, since an unknown is tried at any size."""
    return min(*transform.shape, transform.batch) > 0 and (
        transform.layout is None or transform.layout.is_accepted
    )


def _unknowns_of(values: list[Value]) -> frozenset[int]:
    return frozenset().union(*(value.unknowns for value in values))


def _room_of(operand: Operand) -> tuple[tuple[int, ...], frozenset[int]] | None:
    """The bytes from it to its buffer's end, and the unknowns in that."""
    nbytes, offset = operand.made and operand.made.nbytes, operand.value.offset
    if not (nbytes and offset) or nbytes.overflow:
        return None
    room = tuple(whole - used for whole, used in zip(nbytes.samples, offset.samples, strict=True))
    return room, nbytes.unknowns | offset.unknowns


def _check_room(
    findings: FileFindings, execution: Execution, plan: Made, side: int, name: str, operand: Operand
) -> None:
    if not ((found := _room_of(operand)) and plan.arguments and operand.made):
        return
    (room, known), batch = found, plan.arguments.batch
    sizes = _unknowns_of([value for value in plan.arguments.values if value is not batch])
    # An unknown size is not a small one, so only the batch may be missing from the allocation.
    if not sizes <= known <= sizes | batch.unknowns:
        return
    transforms = [*transforms_of(plan, execution.is_inplace)]
    if not all(map(_is_sound, transforms)):
        return
    needed = [transform.buffer_bytes[side] for transform in transforms]
    if not all(has < needs for has, needs in zip(room, needed, strict=True)):
        return
    name = "buffer" if execution.is_inplace else name
    allocated = f"{operand.made.nbytes_text} bytes at line {operand.made.line}"
    if known or batch.unknowns:
        # The last choice is the one least likely to fit a slip by chance.
        is_one = room[-1] >= unchecked(transforms[-1], batch=1).buffer_bytes[side]
        when = "unless its batch is 1" if is_one else "whatever the sizes are"
        message = (
            f"The {name}, {operand.text}, is given {allocated}. That is less than the plan from "
            f"line {plan.line} needs, {when}."
        )
        may_be_one = is_one and bool(batch.unknowns - known)
        findings.add("buffer_too_small", execution.line, message, is_warning=may_be_one)
        return
    message = (
        f"The {name} of {transforms[0]} needs {needed[0]:,} bytes, and {operand.text} has "
        f"{max(0, room[0]):,}, from {allocated}."
    )
    if operand.value.offset and operand.value.offset.constant == 0:
        message = f"{message} {likely_slip(transforms[0], side, room[0])}".strip()
    findings.add("buffer_too_small", execution.line, message, nbytes=needed[0] - room[0])


def _check_ignored_layout(findings: FileFindings, plan: Made, execution: Execution | None) -> None:
    """A distance alone is often given carelessly, so is an error only if a buffer has room."""
    arguments = plan.arguments
    if not (arguments and arguments.sides and plan.type) or any(
        s.embedding for s in arguments.sides
    ):
        return
    strides = [side.stride for side in arguments.sides]
    steps = [*strides, *(side.distance for side in arguments.sides)]
    if not _unknowns_of(steps) <= _unknowns_of([*arguments.shape, arguments.batch]):
        return
    differences = ""
    for inplace in (execution.is_inplace,) if execution else (True, False):
        for sample, transform in enumerate(transforms_of(plan, inplace)):
            layout = _layout_of(arguments, sample)
            if not (layout and _is_sound(transform)):
                return
            # The first choice is so small that unlike distances can agree.
            differences = ignored_arguments(transform, layout, inplace)
            if not differences and (sample or not _unknowns_of(steps)):
                return
    if _unknowns_of([*steps, *arguments.shape]):
        differences = "those of contiguous data, which are not the ones given here"
    is_meant = any(stride.constant not in (0, 1) for stride in strides)
    if execution and not is_meant:
        is_meant = _has_room_to_spare(plan, execution)
    findings.add(
        "ignored_layout", plan.line, describe_ignored(differences), is_warning=not is_meant
    )


def _has_room_to_spare(plan: Made, execution: Execution) -> bool:
    *_, transform = transforms_of(plan, execution.is_inplace)
    operands = execution.source, execution.target
    for operand, nbytes in zip(operands, transform.buffer_bytes, strict=False):
        if (found := _room_of(operand)) and plan.arguments:
            room, known = found
            if known <= _unknowns_of(plan.arguments.values) and room[-1] > nbytes:
                return True
    return False
