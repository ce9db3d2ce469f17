"""`limit` keeps a layout's pattern as it searches."""

import pytest

import fftscope
from fftscope import InputError, Transform
from fftscope.core.amounts import MIB
from tests.support.model import MODEL

COLUMNS = {"istride": 64, "idist": 1, "ostride": 64, "odist": 1}


def expect(result, member, most):
    fits = [MODEL.footprint(member(n)).fits(result.budget_bytes) for n in range(1, most)]
    assert result.largest == len(fits) - fits[::-1].index(True)
    assert result.all_fit_up_to == fits.index(False)
    assert result.transform == member(result.largest)


@pytest.mark.parametrize("batch", [None, 64])
def test_the_most_columns(batch):
    result = fftscope.limit(
        10000, 60 * MIB, vary="batch", batch=batch, backend="emulated", **COLUMNS
    )
    expect(result, lambda n: Transform((10000, n), axes=0), 900)


@pytest.mark.parametrize("kind", ["c2c", "r2c"])
def test_the_longest_columns(kind):
    given = {"batch": 64, "kind": kind, "inplace": False}
    result = fftscope.limit(None, 14 * MIB, rank=1, backend="emulated", **given, **COLUMNS)
    expect(result, lambda n: Transform(n, **given, **COLUMNS), 25000)


def test_the_most_windows_need_no_batch_to_be_given():
    given = {"kind": "r2c", "inplace": False, "idist": 256}
    result = fftscope.limit(1024, 20 * MIB, vary="batch", backend="emulated", **given)
    expect(result, lambda n: Transform(1024, n, **given), 4000)


def test_the_largest_pitched_square():
    given = {"inembed": "100x108", "onembed": "100x108", "backend": "emulated"}
    result = fftscope.limit("100x100", 40 * MIB, vary="size", **given)
    expect(result, lambda n: Transform((n, n), inembed=(n, n + 8), onembed=(n, n + 8)), 2400)


@pytest.mark.gpu
def test_the_most_columns_are_confirmed():
    result = fftscope.limit("10000x64", "600MiB", vary="batch", axes=0, backend="cufft")
    assert result.confirmed
    assert result.largest == pytest.approx(3880, rel=0.01)


@pytest.mark.parametrize("given", [{"inembed": 108}, {"odist": 108}, {"axes": 0}])
def test_a_rank_cannot_carry_what_suits_one_size(given):
    with pytest.raises(InputError, match=f"{next(iter(given))} suits one size only"):
        fftscope.limit(rank=1, **given)
