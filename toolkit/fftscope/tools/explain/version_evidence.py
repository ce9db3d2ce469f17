"""What the version of CUDA, and the card, say about the causes."""

import re
from collections.abc import Container, Iterator

from fftscope.core.releases import Version, release_of_cufft
from fftscope.model.choose import ModelOptions
from fftscope.model.model import Model
from fftscope.model.target import read_version
from fftscope.tools.explain.evidence import CollectedEvidence
from fftscope.tools.explain.ranking import Evidence
from fftscope.tools.explain.wording import is_said_to_work

_Series = tuple[int, int]

# The first and the last release of each. The catalogue's library_bug says what the faults are.
_FAULTY: dict[str, tuple[_Series, _Series]] = {
    "plan_limit": ((0, 0), (9, 2)),
    "reuse_fault": ((11, 1), (11, 1)),
    "growth_fault": ((11, 8), (12, 1)),
    "half_fault": ((13, 0), (13, 0)),
    "callback_fault": ((13, 3), (13, 3)),
}
# Nobody meets these faults without the circumstance.
_NEEDS = {"growth_fault": "memory-climbs", "half_fault": "half", "callback_fault": "callbacks"}
_ANY_FAULT_MAY_BE_NEW = ("upgraded", "one-card")
_FIRST_FOR_ADA = (11, 8)
_FIRST_WITHOUT_VOLTA = (13, 0)
_OLD_CUFFT = {(10, 3): Version(11, 1)}  # before the releases that fftscope models
_IN_WORDS = re.compile(r"\bcuda(?: toolkit)?[ -]?v?(\d{1,2}\.\d)(?!\d)")

_VERSION_SIGNS = {"old_cuda", "cuda_11_1", "cuda_13", "card_dropped"}


def take_version(case: CollectedEvidence, stated: ModelOptions, model: Model) -> None:
    """A version that is known replaces the log's hints of one."""
    if cuda := _cuda_version(stated, case.prose):
        others = [piece for piece in case.evidence if piece.name not in _VERSION_SIGNS]
        case.evidence = [*others, *_version_evidence(cuda, case.told)]
    case.evidence += _target_evidence(model, bool(case.statuses))


def _cuda_version(stated: ModelOptions, prose: str) -> Version | None:
    """The one that was given or that the log states, or else the only one said to fail."""
    if stated.cuda is not None:
        return read_version("CUDA", stated.cuda)[0]
    if stated.cufft is not None:
        return _cuda_of(read_version("cuFFT", stated.cufft)[0])
    found = _IN_WORDS.finditer(prose)
    named = {match[1] for match in found if not is_said_to_work(prose, *match.span())}
    return Version.parse(named.pop()) if len(named) == 1 else None


def _cuda_of(cufft: Version) -> Version | None:
    if cufft.major < 10:  # until then the two had one number
        return cufft
    latest = cufft._replace(patch=99) if cufft.patch is None else cufft
    release = release_of_cufft(latest)
    return release.cuda if release else _OLD_CUFFT.get(cufft.series)


def _version_evidence(cuda: Version, told: Container[str]) -> Iterator[Evidence]:
    reads = f"CUDA {cuda}"
    faults = [
        name
        for name, (first, last) in _FAULTY.items()
        if first <= cuda.series <= last and (name not in _NEEDS or _NEEDS[name] in told)
    ]
    yield from (Evidence("version", name, reads) for name in faults)
    if not faults and not any(name in told for name in _ANY_FAULT_MAY_BE_NEW):
        yield Evidence("version", "no_known_fault", f"no such fault is listed for {reads}")
    if cuda.series < _FIRST_FOR_ADA and (cuda.major == _FIRST_FOR_ADA[0] or "ada" in told):
        yield Evidence("log", "old_cuda", reads)
    elif "ada" in told:
        yield Evidence("version", "suits_ada", f"{reads}, which is not too old for Ada or Hopper")
    if cuda.series >= _FIRST_WITHOUT_VOLTA and "old_card" in told:
        yield Evidence("log", "card_dropped", f"{reads} on a card older than Turing")


def _target_evidence(model: Model, has_status: bool) -> Iterator[Evidence]:
    target = model.target
    if target.card:
        yield Evidence("version", "nvidia_card", f"the {target.card.name}")
    is_measured = target.cufft is not None and target.cufft == target.modelled_cufft
    if has_status and is_measured and target.generation.executing_as_another_type is None:
        yield Evidence("version", "runs_any_type", "a cuFFT that gives no status for a wrong type")
