"""The real frameworks, on a real card."""

import json
import random
import re
import shlex
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name

import pytest

import fftscope
from fftscope.core.amounts import MIB
from fftscope.devices.budget import BALLAST, Budget, enforced
from fftscope.devices.passive_reader import PassiveGpuReader
from fftscope.jobs.worker import stop_workers
from tests.support.cli import fftscope_command
from tests.support.model import open_device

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
    troubles = "could not", "cannot be", "incomplete", "not hooked"
    assert not [note for note in seen.notes if any(each in note for each in troubles)]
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


@pytest.mark.filterwarnings("ignore:nvmath-python rejected")
@pytest.mark.parametrize("name", ["cupy.fft.fft", "cupy.fft.ifft", "cupyx.scipy.fft.fft"])
def test_cupys_cache_of_16_lengths(cupy, name):
    """In 14.3 these are planned by nvmath, by CuPy once nvmath has failed, and by CuPy."""
    with fftscope.watch() as seen:
        for length in range(4_000_037, 4_000_069, 2):
            resolve_name(name)(cupy.zeros(length, "F"))
        cupy.get_default_memory_pool().free_all_blocks()
    assert (checked(seen).cause, [f.kind for f in seen.findings]) == ("cache", ["cache_growth"])
    assert (seen.lines[0].plans, seen.lines[0].executions) == (16, 16)
    assert seen.cache_bytes == pytest.approx(given_back(seen, cupy=cupy), rel=0.05)


def test_cupys_inverse_plans_are_followed_through_their_evictions(cupy):
    """In 14.3 each has a callback, and there is one for each scale."""
    with warnings.catch_warnings(action="error"), fftscope.watch() as seen:
        for norm in ("backward", "ortho"):
            for power in range(14, 24):
                cupy.fft.ifft(cupy.zeros(2**power, "F"), norm=norm)
    (line,) = checked(seen).lines
    assert (line.executions, line.live_plans) == (20, min(line.plans, 16))
    assert line.live_plans == cupy.fft.config.get_plan_cache().get_curr_size()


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
    from cupyx.scipy import fft

    def work():
        with fft.get_fft_plan(image):
            planned = [fft.fft2(image) for _ in range(20)][-1]
        for _ in range(100):
            back = cupy.fft.irfft2(cupy.fft.rfft2(image.real))
            smooth = cupy.convolve(image.real[0], image.real[1])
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


def fitted(row):
    return json.loads(fftscope_command(*shlex.split(row.fit_command)[1:], "--json").out)


def test_cupys_inventory_agrees_with_fit(cupy):
    with fftscope.watch() as seen:
        for _ in range(3):
            cupy.fft.fft(cupy.zeros(1_000_003, "F"))
            cupy.fft.rfft2(cupy.zeros((16, 421, 421), "f"))
            cupy.fft.fftn(cupy.zeros((300, 200, 8), "F"), axes=(0, 1))
    assert [(row.plans, row.executions) for row in checked(seen).inventory] == [(1, 3)] * 3
    for row in seen.inventory:
        work_bytes = fitted(row)["work_bytes"]
        assert row.work_bytes is None or row.work_bytes == pytest.approx(work_bytes, abs=1024)
    assert "Not checked: " in str(seen)


def test_pytorchs_inventory_has_each_plan_of_its_cache(torch):
    with fftscope.watch() as seen:
        torch.fft.fft(torch.zeros(10000, 4096, dtype=torch.complex64, device="cuda"), dim=0)
        torch.fft.rfft2(torch.zeros(300, 200, device="cuda"))
        torch.fft.fftn(torch.zeros(4, 6, 8, 10, dtype=torch.complex64, device="cuda"))
        torch.fft.rfft(torch.zeros(16000, device="cuda").unfold(0, 400, 160))
    assert len(checked(seen).inventory) == torch.backends.cuda.cufft_plan_cache[0].size == 6
    work = {row.shape: fitted(row)["work_bytes"] for row in seen.inventory}
    assert work[10000,] == pytest.approx(312.5 * MIB, rel=0.01)


def test_convolving_many_lengths_is_cured_by_the_padding_that_is_offered(cupy):
    from cupyx.scipy.signal import fftconvolve

    def work(padded):
        for length in range(16_000_000, 40_000_000, 500_000):
            fftconvolve(padded(cupy.zeros(length, "f")), cupy.ones(255, "f"))

    with fftscope.watch() as seen:
        work(lambda signal: signal)
    (finding,) = checked(seen).findings
    assert ("the length ran from" in finding.message, finding.seconds > 0) == (True, True)
    assert seen.remedies[0].id == "padding"
    exec(seen.remedies[0].code, names := {"cupy": cupy})
    cupy.fft.config.get_plan_cache().clear()
    with fftscope.watch() as cured:
        work(names["padded"])
    assert (cured.findings, len(cured.inventory) <= 8) == ((), True)


def test_pytorchs_convolution_of_many_lengths_gets_sizes_to_pad_to(torch):
    def convolve(signal):
        n = signal.shape[-1] + 254
        return torch.fft.irfft(torch.fft.rfft(signal, n) * torch.fft.rfft(taps, n), n)

    taps, lengths = torch.ones(255, device="cuda"), range(20_000, 100_000, 2001)
    with fftscope.watch() as seen:
        for length in lengths:
            convolve(torch.zeros(length, device="cuda"))
    assert "the length ran from 20,254 to 98,293" in checked(seen).findings[0].message
    assert (seen.remedies[0].id, seen.findings[0].seconds > 0) == ("padding", True)
    exec(seen.remedies[0].code, names := {"torch": torch})
    with fftscope.watch() as cured:
        for length in lengths:
            convolve(names["padded"](torch.zeros(length, device="cuda")))
    assert (cured.findings, len(cured.inventory) <= 8) == ((), True)


def names_the_work_area(seen):
    assert (checked(seen).cause, seen.remedies[0].id) == ("work_area", "padding"), str(seen)
    assert "the FFT's work area" in seen.summary
    assert "421 is prime" in seen.summary


def test_pytorch_runs_out_of_memory_for_a_work_area(torch):
    spectrum = torch.zeros(512, 421, 211, dtype=torch.complex64, device="cuda")
    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved() + 1100 * MIB  # the output and a copy fit
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(torch.OutOfMemoryError), fftscope.watch() as seen:
            torch.fft.irfft2(spectrum, s=(421, 421))
        names_the_work_area(seen)
        exec(seen.remedies[0].code, names := {"torch": torch})
        del spectrum
        torch.fft.irfft2(torch.fft.rfft2(names["padded"](torch.zeros(512, 421, 421).cuda())))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_cupy_runs_out_of_memory_for_a_work_area(cupy):
    spectrum, pool = cupy.zeros((1024, 421, 211), "F"), cupy.get_default_memory_pool()
    pool.set_limit(size=pool.total_bytes() + 1500 * MIB)  # the output and a copy fit
    try:
        with pytest.raises(cupy.cuda.memory.OutOfMemoryError), fftscope.watch() as seen:
            cupy.fft.irfft2(spectrum, s=(421, 421))
    finally:
        pool.set_limit(size=0)
    names_the_work_area(seen)


def test_a_cache_that_is_cleared_before_more_work_is_judged_at_its_peak(cupy):
    with fftscope.watch() as seen:
        for length in range(4_000_037, 4_000_069, 2):
            cupy.fft.fft(cupy.zeros(length, "F"))
        cupy.fft.config.get_plan_cache().clear()
        for _ in range(300):
            cupy.fft.fft(cupy.zeros(4096, "F"))
    assert [(f.kind, f.count) for f in checked(seen).findings] == [("cache_growth", 16)]
    assert (seen.findings[0].bytes > 1024 * MIB, seen.cache_bytes < 16 * MIB) == (True, True)


def test_a_spectrograms_lines_each_get_their_own_count(torch):
    window = torch.hann_window(400, device="cuda")
    with fftscope.watch() as seen:
        for frames in range(100, 160):
            clip = torch.zeros(160 * frames, device="cuda")
            spectra = torch.stft(clip, 400, 160, window=window, return_complex=True)
            if frames % 2:
                torch.istft(spectra, 400, 160, window=window)
    (finding,) = checked(seen).findings
    plans = {line.where: line.plans for line in seen.lines}
    assert (finding.count, sorted(plans.values())) == (90, [30, 60])
    assert f"this line made {plans[finding.where]}" in finding.message
    assert ("the batch ran from" in finding.message, "90 times" in str(seen)) == (True, False)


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


@pytest.mark.parametrize("is_warm", [False, True])
def test_no_way_of_calling_cupy_is_taken_for_a_bypass(cupy, is_warm):
    from cupyx.scipy import fft, fftpack

    real = cupy.arange(4 * 6 * 8 * 10, dtype="f").reshape(4, 6, 8, 10)
    array, stream = real.astype("F"), cupy.cuda.Stream()

    def on_a_stream():
        with stream:
            return cupy.fft.fft(array)

    def planned():
        with fft.get_fft_plan(array, axes=(2, 3)):
            return cupy.fft.fft2(array)

    calls = [
        *(
            lambda module=module, name=name: getattr(module, name)(real)
            for module in (cupy.fft, fft, fftpack)
            for name in dir(module)
            if re.fullmatch("i?[rh]?fft[2n]?", name)
        ),
        lambda: cupy.fft.fft(array, n=13),
        lambda: cupy.fft.irfft(array, n=19),
        lambda: cupy.fft.fftn(array, axes=()),
        lambda: cupy.fft.fftn(array[::-1, :, ::2], axes=(0, 2), norm="ortho"),
        lambda: cupy.fft.fft(array[:0]),
        lambda: cupy.fft.fft(array[..., :1]),
        lambda: fft.fft(array.copy(), overwrite_x=True),
        lambda: fft.fftn(array.copy(), axes=(), overwrite_x=True),
        lambda: fft.fft(array, plan=fft.get_fft_plan(array, axes=3)),
        on_a_stream,
        planned,
    ]
    for call in calls:
        cupy.fft.config.get_plan_cache().clear()
        if is_warm:
            call()
        with warnings.catch_warnings(action="error"), fftscope.watch() as seen:
            watched = call()
        unwatched = call()
        cupy.cuda.runtime.deviceSynchronize()
        assert (checked(seen).findings, (watched.get() == unwatched.get()).all()) == ((), True)


def test_no_way_of_calling_pytorch_is_taken_for_a_bypass(torch):
    rng = random.Random(0)
    with fftscope.watch() as seen:
        for step in range(400):
            shape = rng.choices((1, 2, 4, 6), k=rng.randint(1, 5))
            axes = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
            order = rng.sample(range(len(shape)), len(shape))
            signal = torch.ones(shape, device="cuda").permute(order)
            lengths = [signal.shape[axis] for axis in axes]
            torch.fft.irfftn(torch.fft.rfftn(signal, dim=axes), lengths, axes)
            torch.fft.fftn(signal, dim=axes)
            if step % 100 == 99:
                torch.backends.cuda.cufft_plan_cache[0].max_size = (8, 0, 4096, 4096)[step // 100]
    assert checked(seen).executions >= 1000


def test_cupy_with_its_cache_off_plans_again_and_again(cupy):
    cache, signal = cupy.fft.config.get_plan_cache(), cupy.zeros(1_000_003, "F")
    try:
        cache.set_size(0)
        with fftscope.watch() as seen:
            for _ in range(30):
                cupy.fft.ifft(signal)
    finally:
        cache.set_size(16)
    assert [(f.kind, f.count) for f in checked(seen).findings] == [("replanned", 30)]
    assert seen.cache_bytes == 0


def test_the_plans_of_a_thread_that_has_ended_are_not_counted(cupy):
    signal = cupy.zeros(4_000_037, "F")
    with fftscope.watch() as seen, ThreadPoolExecutor(1) as pool:
        pool.submit(cupy.fft.fft, signal).result()
    rest = checked(seen).breakdown["unexplained"]
    assert (seen.lines[0].plans, rest.change_bytes < 32 * MIB) == (1, True)


def test_a_cupy_plan_that_has_no_room_fails_once(cupy):
    stop_workers()
    device, signal = open_device("cufft"), cupy.zeros(30_000_001, "F")
    if reason := device.why_shared():
        pytest.skip(f"needs a card of its own: {reason}")
    with (
        enforced(device, Budget(128 * MIB, BALLAST)),
        warnings.catch_warnings(action="ignore"),  # 14.3 says that it will try its own plans
        pytest.raises(RuntimeError, match="CUFFT_"),
        fftscope.watch() as seen,
    ):
        cupy.fft.fft(signal)
    assert [(f.kind, f.count) for f in checked(seen).findings] == [("failed_plan", 1)]
    assert "is a shortage of memory" in seen.failure.message


@pytest.mark.parametrize("cache_size", [16, 0])
def test_a_new_route_on_another_thread_forbids_an_all_clear(cupy, monkeypatch, cache_size):
    def work():
        cupy.fft.config.get_plan_cache().set_size(cache_size)
        cupy.fft.fft(cupy.ones(64, "F"))
        with monkeypatch.context() as patch:
            patch.setattr(cupy.fft._fft, "_exec_fft", unhooked["call"])
            patch.setattr(cupy.cuda.cufft, "Plan1d", unhooked["plan"])
            cupy.fft.fft(cupy.ones(100, "F"), n=128)

    unhooked = {"call": cupy.fft._fft._exec_fft, "plan": cupy.cuda.cufft.Plan1d}
    with fftscope.watch() as seen, ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
    assert seen.executions == 1
    assert (seen.ok, seen.summary.startswith("The watch was incomplete")) == (False, True)


@pytest.mark.parametrize("shape", [(1024,), (64, 64)])
@pytest.mark.parametrize("name", ["twice", "twice_the_value_that_is_stored"])
def test_a_plan_with_a_jit_callback_works_and_is_followed(cupy, shape, name):
    if cupy.cuda.cufft.getVersion() < 11303:
        pytest.skip("needs the cuFFT of CUDA 12.8 or later")
    source = f"""
    __device__ float2 {name}(void* data, unsigned long long at, void* info, void* shared) {{
        return make_float2(2 * ((float2*)data)[at].x, 0);
    }}"""
    signal = cupy.ones(shape, "F")
    callbacks = cupy.fft.config.set_cufft_callbacks(source, cb_load_name=name, cb_ver="jit")
    with fftscope.watch() as seen, callbacks:
        spectra = [cupy.fft.fftn(signal) for _ in range(2)]
    assert [each.ravel()[0].item() for each in spectra] == [2 * signal.size] * 2
    assert (checked(seen).ok, seen.executions, seen.lines[0].plans) == (True, 2, 1)
