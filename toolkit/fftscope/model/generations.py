"""How the measured versions of cuFFT differ. Each is written as its change from a neighbour."""

from dataclasses import dataclass, replace

from fftscope.core import status
from fftscope.core.releases import Version


@dataclass(frozen=True, eq=False)
class Generation:
    """The defaults are those of cuFFT 12.0."""

    version: Version
    tables: str = "12.0"  # the generation whose shipped calibration it shares

    # Work areas.
    # A real transform goes through a copy of its spectrum even where it has a kernel, and a
    # complex one asks for a point for each transform of the batch.
    always_has_work_area: bool = False
    # An even real length gets a second buffer if it, or the batch, would be padded in memory.
    doubles_awkward_real: bool = True
    # C2R holds its packing buffer while an outer axis is padded.
    packs_beside_outer_padding: bool = True
    # cuFFT keeps a page open, in which a plan's code and small tables find room.
    keeps_page_open: bool = False

    # Refusals, from 2^31 complex points.
    refuses_huge_fused: bool = True
    pads_huge_fused_in_memory: bool = False  # in place of refusing
    refuses_huge_half: bool = True

    # Answers to a shortage or a mistake.
    no_room_to_compute_tables: str = status.ALLOC_FAILED
    length_below_one: str = status.INVALID_SIZE
    destroying_null_plan: str = status.SUCCESS
    executing_as_another_type: str | None = None  # None: the plan runs as it is
    executing_unplanned: str | None = status.INVALID_PLAN  # None: it crashes
    checks_null_data: bool = True  # else the kernel is launched, and faults

    @property
    def name(self) -> str:
        return str(self.version)


_12_0 = Generation(Version(12, 0, 0))
_12_5 = replace(
    _12_0,
    version=Version(12, 5, 0),
    doubles_awkward_real=False,
    refuses_huge_fused=False,
    pads_huge_fused_in_memory=True,
    refuses_huge_half=False,
)
_11_4 = replace(
    _12_0,
    version=Version(11, 4, 0),
    no_room_to_compute_tables=status.INTERNAL_ERROR,
    destroying_null_plan=status.INVALID_PLAN,
    executing_unplanned=status.INCOMPLETE_PARAMETER_LIST,
)
_11_3 = replace(_11_4, version=Version(11, 3, 0), always_has_work_area=True, checks_null_data=False)
_11_2 = replace(_11_3, version=Version(11, 2, 0), packs_beside_outer_padding=False)
_11_0 = replace(
    _11_2,
    version=Version(11, 0, 0),
    tables="11.0",
    keeps_page_open=True,
    refuses_huge_fused=False,
    length_below_one=status.INVALID_VALUE,
    executing_as_another_type=status.INVALID_PLAN,
    executing_unplanned=None,
)
_10_9 = replace(_11_0, version=Version(10, 9, 0), tables="10.9", refuses_huge_fused=True)

GENERATIONS = {each.name: each for each in (_10_9, _11_0, _11_2, _11_3, _11_4, _12_0, _12_5)}
DEFAULT_GENERATION = _12_0


def nearest_generation(cufft: Version) -> Generation:
    """Of two as near, the older."""
    return min(GENERATIONS.values(), key=lambda generation: generation.version.distance(cufft))
