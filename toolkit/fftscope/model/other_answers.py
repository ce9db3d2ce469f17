"""Says where a verdict would flip under a version or on a card that the user did not rule out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from fftscope.core.releases import name_cufft
from fftscope.model.generations import GENERATIONS, Generation
from fftscope.model.known_cards import architectures
from fftscope.model.model import Model, shipped_model
from fftscope.model.target import Target, cuda_releases


def flip_notes(model: Model, fits: Callable[[Model], bool], subject: str = "it") -> list[str]:
    """At most a line for the version, and one for the card."""
    target = model.target
    if model.surveyed or (target.cufft and target.capability):
        return []
    verdict, notes = fits(model), []
    otherwise = f"{subject} would {'not ' if verdict else ''}fit"
    if flipping := [each for each, other in _other_versions(target) if fits(other) != verdict]:
        notes.append(
            f"This is for {name_cufft(model.cufft_version)}. Under {_named(flipping)} "
            f"{otherwise}: give yours with --cuda."
        )
    if cards := [names for names, other in _other_cards(target) if fits(other) != verdict]:
        notes.append(
            f"This is for an H100's kernels. On {', '.join(cards)} {otherwise} (inferred): "
            "give yours with --card."
        )
    return notes


@lru_cache(maxsize=64)
def _other_versions(target: Target) -> list[tuple[Generation, Model]]:
    possible = filter(target.can_run, () if target.cufft else GENERATIONS.values())
    return [(each, shipped_model(replace(target, cufft=each.version))) for each in possible]


@lru_cache(maxsize=64)
def _other_cards(target: Target) -> list[tuple[str, Model]]:
    on_each = {
        each.cards: replace(target, capability=each.compute_capability)
        for each in architectures()
        if each.cards and target.capability is None
    }
    return [
        (names, shipped_model(other))
        for names, other in on_each.items()
        if other.can_run(target.generation)
    ]


def _named(generations: Sequence[Generation]) -> str:
    """Neighbours are joined, as in "CUDA 11.8 to 12.8 (cuFFT 10.9 to 11.3)"."""
    runs = groupby(GENERATIONS.values(), key=generations.__contains__)
    names = []
    for first, *rest in (list(run) for is_named, run in runs if is_named):
        last = rest[-1] if rest else first
        cuda = _span(cuda_releases(first)[0], cuda_releases(last)[-1])
        names.append(f"CUDA {cuda} (cuFFT {_span(first.name, last.name)})")
    return " and ".join(names)


def _span(first: object, last: object) -> str:
    return str(first) if first == last else f"{first} to {last}"
