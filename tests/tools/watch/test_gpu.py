"""The real frameworks, on a real card."""

import subprocess
import sys
import threading

import pytest

import fftscope
from fftscope.core.amounts import MIB
from fftscope.devices.passive_reader import PassiveGpuReader

pytestmark = pytest.mark.gpu


def process_bytes():
    card = PassiveGpuReader().read(0)
    return card.used_bytes if card.process_bytes is None else card.process_bytes


@pytest.fixture
def cupy():
    module = pytest.importorskip("cupy")
    module.fft.fft(module.ones(64, "F"))
    module.fft.config.get_plan_cache().clear()
    module.get_default_memory_pool().free_all_blocks()
    yield module
    module.fft.config.get_plan_cache().clear()
    module.get_default_memory_pool().free_all_blocks()


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("needs a CUDA build of PyTorch")
    module.fft.fft(module.ones(64, device="cuda"))
    cache = module.backends.cuda.cufft_plan_cache[0]
    limit = cache.max_size
    cache.clear()
    yield module
    cache.clear()
    cache.max_size = limit
    module.cuda.empty_cache()


def checked(seen):
    assert not [note for note in seen.notes if "could not" in note or "cannot be" in note]
    assert seen.breakdown["unexplained"].bytes >= 0
    return seen


def given_back(seen, **modules):
    before = process_bytes()
    exec(next(remedy.code for remedy in seen.remedies if remedy.id == "cache"), modules)
    return before - process_bytes()


def test_pytorchs_cache_of_200_lengths(torch):
    with fftscope.watch() as seen:
        for length in range(1_000_003, 1_000_403, 2):
            torch.fft.fft(torch.zeros(length, dtype=torch.complex64, device="cuda"))
        torch.cuda.empty_cache()
    assert (checked(seen).cause, [f.kind for f in seen.findings]) == ("cache", ["cache_growth"])
    assert seen.lines[0].plans == 200
    assert seen.cache_bytes == pytest.approx(given_back(seen, torch=torch), rel=0.05)


def test_cupys_cache_of_16_lengths(cupy):
    with fftscope.watch() as seen:
        for length in range(4_000_037, 4_000_069, 2):
            cupy.fft.fft(cupy.zeros(length, "F"))
        cupy.get_default_memory_pool().free_all_blocks()
    assert (checked(seen).cause, [f.kind for f in seen.findings]) == ("cache", ["cache_growth"])
    assert seen.cache_bytes == pytest.approx(given_back(seen, cupy=cupy), rel=0.05)


def test_plans_from_before_the_watch_are_modelled_closely(cupy, torch):
    def work():
        for length in range(1_000_003, 1_000_023, 2):
            torch.fft.fft(torch.zeros(length, dtype=torch.complex64, device="cuda"))

    work()
    for shape in ((2_000_003,), (1009, 4001)):
        cupy.fft.fftn(cupy.zeros(shape, "F"))
    with fftscope.watch() as seen:
        work()
    cupy.get_default_memory_pool().free_all_blocks()
    before = process_bytes()
    for remedy in checked(seen).remedies:
        exec(remedy.code if remedy.id == "cache" else "", {"cupy": cupy, "torch": torch})
    assert seen.breakdown["plan_tables"].source == "modelled"
    assert seen.cache_bytes == pytest.approx(before - process_bytes(), rel=0.1)


def test_a_bounded_pytorch_cache_is_followed_through_its_evictions(torch):
    torch.backends.cuda.cufft_plan_cache[0].max_size = 4
    with fftscope.watch() as seen:
        for step in range(1, 13):
            torch.fft.fft(torch.zeros(300_007 * step, dtype=torch.complex64, device="cuda"))
    assert (checked(seen).lines[0].plans, seen.lines[0].live_plans) == (12, 4)
    assert seen.cache_bytes == pytest.approx(given_back(seen, torch=torch), rel=0.05)


def test_correct_cupy_code_gives_no_finding_and_the_same_numbers(cupy):
    from cupyx.scipy import fft, signal

    def work():
        with fft.get_fft_plan(image):
            planned = [fft.fft2(image) for _ in range(20)][-1]
        for _ in range(100):
            back = cupy.fft.irfft2(cupy.fft.rfft2(image.real))
            smooth = signal.fftconvolve(image.real, image.real[:9, :9])
            rows = fft.ifft(fft.fft(image, plan=earlier))
        return planned, back, smooth, rows

    image = cupy.random.default_rng(0).random((500, 512)).astype("F")
    earlier = fft.get_fft_plan(image, axes=1)
    with fftscope.watch() as seen:
        watched = work()
        repr(cupy.fft.config.get_plan_cache())
    assert (checked(seen).findings, seen.executions >= 720) == ((), True)
    assert seen.summary.startswith("No leak and no growing cache")
    assert all(map(cupy.array_equal, watched, work()))


def test_pytorchs_indirect_ffts_are_seen_at_the_users_lines(torch):
    wave = torch.randn(4, 16000, device="cuda", requires_grad=True)
    window, out = torch.hann_window(400, device="cuda"), torch.fft.fft(wave.detach())
    with fftscope.watch() as seen:
        for _ in range(50):
            loss = torch.stft(wave, 400, window=window, return_complex=True).abs().sum()
            loss.backward()
            with torch.inference_mode():
                torch.fft.irfft2(torch.fft.rfft2(wave))
            torch.fft.ifft(out, out=torch.empty_like(out))
            torch.fft.fft(torch.ones(8))
    calls = {line.code.partition("(")[0]: line.executions for line in checked(seen).lines}
    assert calls == {
        "loss = torch.stft": 50,
        "loss.backward": 50,
        "torch.fft.irfft2": 100,
        "torch.fft.ifft": 50,
    }
    assert seen.summary.startswith("No leak and no growing cache")


def test_kept_plans_are_a_leak_and_dropping_them_gives_it_back(cupy):
    from cupyx.scipy.fft import get_fft_plan

    signal = cupy.zeros(1_000_003, "F")
    with fftscope.watch() as seen:
        kept = [get_fft_plan(signal) for _ in range(12)]
    assert [(f.kind, f.count) for f in checked(seen).findings] == [("leaked_plan", 12)]
    before = process_bytes()
    kept.clear()
    cupy.get_default_memory_pool().free_all_blocks()
    assert seen.findings[0].bytes == pytest.approx(before - process_bytes(), rel=0.05)


def test_every_class_of_plan_is_followed(cupy):
    cufft = cupy.cuda.cufft
    with fftscope.watch() as seen:
        layout = (None, 1, 64, "E", None, 1, 64, "E", 2, "E")
        half = cufft.XtPlanNd((64,), *layout, order="C", last_axis=-1, last_size=None)
        half.fft(cupy.zeros(256, "e"), cupy.zeros(256, "e"), cufft.CUFFT_FORWARD)
        with fftscope.Plan(1_000_003) as plan, fftscope.Buffer(1_000_003) as data:
            plan.execute(data)
    assert (checked(seen).executions, sum(line.plans for line in seen.lines)) == (2, 2)
    assert (seen.findings, seen.peak_bytes > 48 * MIB) == ((), True)


def test_threads_and_both_frameworks_at_once(cupy, torch):
    def work(length):
        for _ in range(100):
            cupy.fft.fft(cupy.zeros(length, "F"))
            torch.fft.fft(torch.zeros(length, dtype=torch.complex64, device="cuda"))
        cupy.fft.config.get_plan_cache().clear()

    threads = [threading.Thread(target=work, args=(100_003 + 2 * k,)) for k in range(4)]
    with fftscope.watch() as seen:
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert (checked(seen).executions, seen.findings) == (800, ())
    assert sum(line.live_plans for line in seen.lines) == 4


def test_running_out_of_memory_is_explained_and_passed_on(cupy, torch):
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError) as raised, fftscope.watch() as seen:
        cupy.fft.fft(cupy.ones(8, "F"), n=2**40)
    assert "did not fit in device memory" in raised.value.__notes__[0]
    huge = torch.zeros(1, dtype=torch.complex64, device="cuda").expand(2**20, 2**20)
    with pytest.raises(torch.OutOfMemoryError) as raised, fftscope.watch() as seen:
        torch.fft.fft(huge)
    assert (checked(seen).failure.status, seen.findings) == ("cudaErrorMemoryAllocation", ())


def test_a_watch_makes_no_context_and_follows_late_imports():
    program = """
import fftscope
from fftscope.devices.passive_reader import PassiveGpuReader
with fftscope.watch() as seen:
    import cupy, cupyx.scipy.fft
    cupy.cuda.runtime.getDeviceCount()
with fftscope.watch() as again:
    pass
assert PassiveGpuReader().in_use() == [] and seen.breakdown["context"].bytes == 0, seen
assert not again.notes[0].startswith("The watch could not"), again
with fftscope.watch() as seen:
    plan = cupy.cuda.cufft.Plan1d(1_000_003, cupy.cuda.cufft.CUFFT_C2C, 1)
    cupy.fft.fft(cupy.ones(64, "F"))
assert seen.executions == 1 and seen.breakdown["own_plans"].bytes < 100 * 2**20, str(seen)
assert seen.peak_bytes < 150 * 2**20 and seen.provenance.device.cufft_version[0] == "1", seen
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_plan_that_goes_round_the_hooks_forbids_an_all_clear(cupy):
    from cupy.cuda import cufft

    unhooked = cufft.Plan1d
    with fftscope.watch() as seen:
        cupy.fft.fft(cupy.ones(512, "F"))
        assert unhooked is not cufft.Plan1d
        key = 1000, cufft.CUFFT_C2C, 1, None
        cupy.fft.config.get_plan_cache()[key] = unhooked(*key[:3])
    assert (seen.ok, seen.summary.startswith("The watch was incomplete")) == (False, True)
    assert "whose making the watch did not see" in seen.notes[0]
