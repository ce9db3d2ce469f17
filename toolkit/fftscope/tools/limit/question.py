"""What `limit` is asked to vary."""

from typing import Any

from fftscope.core.amounts import parse_count
from fftscope.core.errors import InputError
from fftscope.core.layout import MAX_RANK
from fftscope.core.transform import Transform, TransformLike, as_transform, choose
from fftscope.tools.limit.family import TransformRange, family_varying

# Any edge would do to carry a stride. This one suits every precision, and fills no buffer.
_EXAMPLE_EDGE = 16


def pose_family(
    transform: TransformLike | None, rank: int | str | None, vary: str | None, **keywords: Any
) -> TransformRange:
    """`keywords` are `Transform`'s."""
    vary = None if vary is None else choose(vary, ("size", "batch"), "thing to vary")
    if transform is not None and rank is None and vary:
        example = as_transform(transform, **keywords)
    elif transform is None and rank is not None and vary != "batch":
        example = _example_of_rank(parse_count(rank, "rank"), keywords)
    else:
        raise InputError(
            "Give either a rank, for the largest edge (--rank 2), or a shape and what to "
            "vary (1024 --vary batch, or --vary size)."
        )
    refusal = "The size search is for equal edges. Give the rank instead."
    return family_varying(example, vary or "size", if_edges_differ=refusal)


def _example_of_rank(rank: int, keywords: dict[str, Any]) -> Transform:
    if not 1 <= rank <= MAX_RANK:
        raise InputError(f"cuFFT transforms 1, 2 or 3 axes, so the rank cannot be {rank}.")
    needs_a_size = [name for name in ("axes", "inembed", "onembed") if keywords[name] is not None]
    for stride, distance in (("istride", "idist"), ("ostride", "odist")):
        if keywords[distance] is None:
            continue
        step = 1 if keywords[stride] is None else parse_count(keywords[stride], stride)
        if parse_count(keywords[distance], distance) >= step:  # so not the next column
            needs_a_size.append(distance)
    if needs_a_size:
        raise InputError(
            f"{needs_a_size[0]} suits one size only. Give a shape that it suits and --vary size "
            "in place of the rank, and the search keeps its pattern."
        )
    has_layout = any(keywords[name] is not None for name in ("istride", "ostride"))
    return as_transform((_EXAMPLE_EDGE if has_layout else 1,) * rank, **keywords)
