"""Where the cure is another size: a cache of many lengths, and a work area that does not fit."""

from contextlib import suppress
from types import SimpleNamespace

import numpy
import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB
from fftscope.tools.watch.work_areas import requested_bytes
from tests.tools.watch.tensors import transform

PRIME = 1_000_003


def torch_pad(array, widths):
    pairs = list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    return numpy.pad(array, [(0, 0)] * (array.ndim - len(pairs)) + pairs)


def padded_shape(remedy, shape):
    names = {
        "cupy": numpy,
        "torch": SimpleNamespace(nn=SimpleNamespace(functional=SimpleNamespace(pad=torch_pad))),
    }
    exec(remedy.code, names)
    return names["padded"](numpy.zeros(shape, bool)).shape


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_padding_leads_and_its_code_leaves_few_lengths(cupy, torch, library):
    fft, make = {"cupy": (cupy.fft.fft, cupy.ndarray), "torch": (torch.fft.fft, torch.Tensor)}[
        library
    ]
    lengths = range(2_000_001, 600_000, -30_000)
    with fftscope.watch() as seen:
        for length in lengths:
            fft(make(length))
    padding = seen.remedies[0]
    assert [remedy.id for remedy in seen.remedies[:2]] == ["padding", "cache"]
    assert f"{library}." in padding.code
    assert {padded_shape(padding, (2, n)) for n in lengths} == {(2, 2**20), (2, 2**21)}
    assert "up to 1,048,576 or 2,097,152" in seen.findings[0].message
    assert seen.findings[0].seconds == pytest.approx(sum(r.plan_seconds for r in seen.inventory))


def test_only_the_axis_that_varies_is_padded(torch):
    with fftscope.watch() as seen:
        for height in range(200, 250):
            transform(torch, "c2c", (3, height, 30), [1, 2])
    assert padded_shape(seen.remedies[0], (3, 201, 30)) == (3, 256, 30)


def test_no_padding_code_is_given_for_a_batch_that_varies(torch):
    with fftscope.watch() as seen:
        for frames in range(200, 250):
            transform(torch, "r2c", (frames, 400), [1])
    assert "the batch ran from 200 to 249: pad it up to 256" in seen.findings[0].message
    assert "padding" not in [remedy.id for remedy in seen.remedies]


@pytest.fixture
def refuse(torch, monkeypatch):
    """Makes PyTorch's operators run out of memory, in its own words, after so many calls."""

    def install(amount, after=0):
        answers = iter(range(after))

        def redispatch(*arguments):
            if next(answers, None) is None:
                raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {amount}. GPU")
            return working(*arguments)

        working = torch._Operator.redispatch
        monkeypatch.setattr(torch._Operator, "redispatch", redispatch)

    return install


@pytest.mark.parametrize("earlier_calls", [0, 1])
def test_pytorchs_work_area_is_named_with_its_prime_and_a_size(torch, refuse, earlier_calls):
    refuse("694.00 MiB", earlier_calls)
    model = torch.Tensor(GIB)
    with pytest.raises(torch.OutOfMemoryError) as raised, fftscope.watch() as seen:
        [transform(torch, "c2r", (512, 421, 421), [1, 2]) for _ in range(2)]
    del model
    (note,) = raised.value.__notes__
    assert seen.cause == "work_area"
    assert "The 694 MiB that was refused is the FFT's work area (421×421 C2R, batch 512)" in note
    assert "421 is prime" in note
    assert "432×432" in note
    assert "live arrays" not in note.lower()
    assert padded_shape(seen.remedies[0], (2, 421, 421)) == (2, 432, 432)


def test_a_refused_output_is_not_called_a_work_area(torch, refuse):
    refuse("348.00 MiB")
    model = torch.Tensor(GIB)
    with pytest.raises(torch.OutOfMemoryError) as raised, fftscope.watch() as seen:
        transform(torch, "c2r", (512, 421, 421), [1, 2])
    del model
    assert (seen.cause, "work area" in raised.value.__notes__[0]) == ("arrays", False)


def test_a_request_that_may_be_either_is_said_to_be(torch, refuse):
    refuse("512.00 MiB")
    with pytest.raises(torch.OutOfMemoryError), fftscope.watch() as seen:
        transform(torch, "c2c", (2**26,), [0])
    assert seen.cause != "work_area"
    assert "both the FFT's data and its work area" in seen.failure.message


def test_a_later_shortage_elsewhere_is_not_put_down_to_a_caught_one(torch, refuse):
    def block():
        with suppress(torch.OutOfMemoryError):
            transform(torch, "c2r", (512, 421, 421), [1, 2])
        torch.Tensor(4 * GIB)

    refuse("694.00 MiB")
    with pytest.raises(torch.OutOfMemoryError), fftscope.watch() as seen:
        block()
    assert "work area" not in seen.summary


@pytest.mark.parametrize(("others", "cause"), [(0, "work_area"), (8 * GIB, "other_process")])
def test_cupys_work_area_is_named(machine, cupy, cufft, others, cause):
    machine.cards[0].others[7] = others
    signals = cupy.ndarray((13 * GIB - others) // 8)
    with pytest.raises(MemoryError), fftscope.watch() as seen:
        cufft.Plan1d(PRIME, cufft.CUFFT_C2C, 128)
    del signals
    assert (seen.cause, "is the FFT's work area" in seen.summary) == (cause, True)
    assert "1,000,003 is prime" in seen.summary
    assert "padding" in [remedy.id for remedy in seen.remedies]


@pytest.mark.parametrize(
    ("message", "nbytes"),
    [
        ("CUDA out of memory. Tried to allocate 1.50 GiB. GPU 0 has 2.00 MiB", 1536 * MIB),
        ("Out of memory allocating 727,711,744 bytes (allocated so far: 1 bytes).", 727_711_744),
        ("CUDA error: out of memory", None),
    ],
)
def test_the_size_of_a_request_is_read(message, nbytes):
    assert requested_bytes(message) == nbytes
