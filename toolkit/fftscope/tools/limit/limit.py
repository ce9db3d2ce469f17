"""`fftscope.limit`: the largest edge or batch that fits."""

import threading
from collections.abc import Callable
from dataclasses import replace

from fftscope.core.amounts import format_bytes
from fftscope.core.array_layout import AxesLike
from fftscope.core.provenance import MEASURED, MODELLED, Provenance
from fftscope.core.reading_notes import says_how_it_read
from fftscope.core.status import succeeded
from fftscope.core.transform import MAX_POINTS, ShapeLike, TransformLike
from fftscope.jobs.choice import DeviceChoice, choose_device
from fftscope.jobs.job import DEFAULT_TIMEOUT_SECONDS, Job
from fftscope.model.choose import choose_model
from fftscope.model.other_answers import flip_notes
from fftscope.model.profile import ProfileLike
from fftscope.model.target import VersionLike
from fftscope.tools.fit.confirm import confirm_run, had_too_little, make_room
from fftscope.tools.fit.estimator import Estimator, estimate
from fftscope.tools.limit.family import TransformRange
from fftscope.tools.limit.question import pose_family
from fftscope.tools.limit.result import LimitResult
from fftscope.tools.limit.search import find_all_fit, find_largest

_MOST_CONFIRMATIONS = 8


@says_how_it_read
def limit(
    transform: TransformLike | None = None,
    budget: int | str | None = None,
    *,
    rank: int | str | None = None,
    vary: str | None = None,
    batch: int | str | None = None,
    kind: str | None = None,
    precision: str | None = None,
    inplace: bool | None = None,
    axes: AxesLike | None = None,
    inembed: ShapeLike | None = None,
    istride: int | str | None = None,
    idist: int | str | None = None,
    onembed: ShapeLike | None = None,
    ostride: int | str | None = None,
    odist: int | str | None = None,
    backend: str = "auto",
    device: int | str = 0,
    profile: ProfileLike = None,
    cuda: VersionLike = None,
    cufft: VersionLike = None,
    card: str | None = None,
    enforce: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> LimitResult:
    """The largest equal edge of `rank` axes, or with `vary="batch"` the largest batch of a shape.

    It also gives the size up to which every size fits. On a GPU the largest is confirmed by
    running it. `batch` to `odist` are `Transform`'s, and override those of `transform`. A layout
    keeps its pattern as the size or the batch grows.
    """
    family = pose_family(
        transform,
        rank,
        vary,
        batch=batch,
        kind=kind,
        precision=precision,
        inplace=inplace,
        axes=axes,
        inembed=inembed,
        istride=istride,
        idist=idist,
        onembed=onembed,
        ostride=ostride,
        odist=odist,
    )
    job = Job(progress, cancel, timeout)
    model = choose_model(profile, cuda, cufft, card)
    return search(choose_device(job, backend, device, model, budget, enforce), job, family)


def search(choice: DeviceChoice, job: Job, family: TransformRange) -> LimitResult:
    result = estimate(choice, job, answer_limit, family)
    if choice.has_gpu:
        result = _confirmed(replace(choice, budget=result.budget_bytes), job, result, family)
    return replace(result, notes=tuple(dict.fromkeys((*choice.notes, *result.notes))))


def answer_limit(
    estimator: Estimator, family: TransformRange, failed: tuple[int, int] | None = None
) -> LimitResult:
    """`failed` is a number whose run ran out of memory, and what it was expected to need."""
    below, budget = (failed[0], failed[1] - 1) if failed else (None, estimator.budget)
    found = find_largest(estimator, family, budget, below)
    all_fit = find_all_fit(estimator, family)
    footprint = found.footprint or estimator.price(family.smallest)
    noun = "size" if family.axes else "batch"
    asker = "cuFFT's planner" if estimator.device.source == MEASURED else "the model"
    some_modelled = estimator.device.source == MEASURED and found.modelled
    fallback = f", of which the model answered {found.modelled:,}" if some_modelled else ""
    method = [
        f"No {noun} above {found.ruled_out_above:,} was tried: lower bounds on memory, checked on "
        "the model's own card, exclude them.",
        f"From there down, {asker} was asked about each {noun} that the bounds allow "
        f"({found.tried:,} in all{fallback}).",
    ]
    notes = list(estimator.model.notes(estimator.device, is_decisive=True))
    edge = family.member(found.number or 1)
    subject = f"that {noun}" if found.number else "the smallest"
    notes += flip_notes(estimator.model, lambda each: each.footprint(edge).fits(budget), subject)
    if found.number is None:
        method = [
            f"Even {family.smallest} needs {format_bytes(footprint.needed_bytes)} free."
            if succeeded(footprint.status)
            else f"cuFFT refuses even {family.smallest}, with {footprint.status}."
        ]
    elif found.number == family.most_within(MAX_POINTS):
        notes.append("The search stops at 2^40 points, so larger ones may fit too.")
    if family.example:
        notes.append(
            f"The layout keeps its pattern as the {noun} changes: padding keeps its length, and "
            "the stride between columns follows the batch."
        )
    if family.powers_of_two_only:
        notes.append("In half precision only powers of two count as sizes.")
    return LimitResult(
        largest=found.number,
        all_fit_up_to=min(all_fit, found.number) if all_fit and found.number else None,
        source=footprint.source,
        all_fit_source=MODELLED,
        confirmed=False,
        vary=noun,
        smallest=family.smallest,
        transform=None if found.number is None else family.member(found.number),
        budget_bytes=estimator.budget,
        needed_bytes=footprint.needed_bytes,
        method=tuple(method),
        provenance=Provenance(estimator.device),
        notes=tuple(notes),
    )


def _confirmed(
    choice: DeviceChoice, job: Job, result: LimitResult, family: TransformRange
) -> LimitResult:
    """Run the largest. If it runs out of memory after all, go on down."""
    free = result.provenance.device.free_bytes or 0
    doubt = "several sizes in a row ran out of memory, so the card's free memory may be changing"
    for _ in range(_MOST_CONFIRMATIONS):
        if result.transform is None or result.largest is None:
            return result
        if result.needed_bytes > free:
            doubt = f"this card has only {format_bytes(free)} free"
            break
        make_room(choice, result.budget_bytes, result.provenance.device)
        run = confirm_run(choice, job, result.transform, result.budget_bytes)
        if run.spilled_bytes:
            doubt = f"about {format_bytes(run.spilled_bytes)} of it spilled to host memory"
            break
        if run.failure is None:
            how = "by accounting" if run.enforcement == "account" else "for real"
            proof = f"{result.transform} ran within the budget, enforced {how}, and was checked."
            return replace(result, confirmed=True, source=MEASURED, method=(*result.method, proof))
        if run.failure.cause != "memory":
            doubt = run.failure.message.removesuffix(".")
            break
        if had_too_little(run, result.budget_bytes):
            doubt = f"this card could spare only {format_bytes(run.budget_bytes)}"
            break
        failure = (
            f"{result.transform} ran out of memory, though it was expected to fit. The search "
            f"went on below it, for less than its {format_bytes(result.needed_bytes)}."
        )
        further = estimate(choice, job, answer_limit, family, (result.largest, result.needed_bytes))
        result = replace(further, method=(*result.method, failure, further.method[-1]))
    return replace(
        result, notes=(f"The largest was not confirmed by a run: {doubt}.", *result.notes)
    )
