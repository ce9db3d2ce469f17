"""One failure has one cause and one set of figures, whichever tool is asked."""

import pytest

import fftscope
from fftscope.core import status
from fftscope.core.amounts import GIB, MIB
from fftscope.core.events import MakePlan
from fftscope.core.transform import Transform
from fftscope.findings.catalogue import cause_of
from fftscope.findings.ledger import Ledger
from fftscope.findings.shortage import was_it_memory


@pytest.mark.parametrize(
    ("answer", "wanted", "free", "verdict"),
    [
        (None, None, None, True),
        (status.CUDA_OUT_OF_MEMORY, MIB, GIB, True),
        (status.INVALID_SIZE, GIB, MIB, False),
        (status.INTERNAL_ERROR, None, GIB, None),
        (status.ALLOC_FAILED, GIB, None, None),
        (status.INTERNAL_ERROR, 98 * MIB, 100 * MIB, True),
        (status.INTERNAL_ERROR, 90 * MIB, 100 * MIB, False),
        (status.ALLOC_FAILED, 90 * MIB, 100 * MIB, True),
        (status.ALLOC_FAILED, 90 * MIB, GIB, False),
    ],
)
def test_the_verdict(answer, wanted, free, verdict):
    assert was_it_memory(answer, wanted, free) is verdict


@pytest.mark.parametrize("enforce", [None, "account"])
def test_a_run_a_scope_and_the_doctor_agree(enforce):
    transform, options = fftscope.Transform((7001, 7001)), {"backend": "emulated"}
    failure = fftscope.run(transform, GIB, enforce=enforce, **options).failure
    with fftscope.scope(GIB, enforce=enforce, **options) as gpu:
        _, data = gpu.malloc(transform.data_bytes)
        gpu.plan(transform)
        gpu.free(data)
    (finding,) = gpu.report().findings
    explained = fftscope.explain(status.INTERNAL_ERROR, transform=transform, budget=GIB)
    assert (finding.wanted_bytes, finding.free_bytes) == (failure.wanted_bytes, failure.free_bytes)
    assert failure.free_bytes == 650 * MIB
    assert cause_of("run", failure.cause).id == finding.cause == explained.causes[0].id == "too_big"


def test_a_plan_that_fails_with_room_is_not_put_down_to_memory():
    figures = {"used_bytes": 0, "free_bytes": GIB, "wanted_bytes": 2 * MIB, "available_bytes": GIB}
    event = MakePlan(status=status.INTERNAL_ERROR, handle=0, transform=Transform(64), **figures)
    (finding,) = Ledger.of([event]).findings()
    assert (finding.kind, finding.cause) == ("failed_plan", "failed_call")


@pytest.mark.parametrize(("shape", "cause"), [((509, 2**23), "unsupported"), (0, "empty_input")])
def test_a_size_that_cufft_refuses_has_its_cause(shape, cause):
    with fftscope.scope(backend="emulated") as gpu:
        assert gpu.plan(shape)[0] == status.INVALID_SIZE
    assert [finding.cause for finding in gpu.report().findings] == [cause]


def test_a_run_that_no_remedy_saves_still_names_the_best():
    advice = fftscope.run(2**31 - 1, GIB, backend="emulated").failure.advice
    assert str(2**31) in advice[1]
