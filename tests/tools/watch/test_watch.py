"""A watch's manners: exceptions, hooks, memory, and machines with nothing to watch."""

import gc
import importlib.util
import sys
import traceback
import tracemalloc
import weakref
from dataclasses import dataclass, fields
from importlib import import_module
from types import SimpleNamespace

import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB
from fftscope.devices.passive_reader import likely_uuid, split_processes
from fftscope.tools.watch.failures import describe, status_of
from fftscope.tools.watch.hooks import own_plans
from tests.support.model import open_device
from tests.tools.watch.machine import table_bytes

PRIME = 1_000_003


def hooks(cupy, cufft, torch):
    inner = sys.modules["cupy.fft._fft"]
    return [
        *(inner._exec_fft, inner._exec_fftn, cufft.Plan1d, list(cupy.cuda.state.hooks)),
        *(dict(torch.kernels), torch._C._cuda_emptyCache, list(sys.meta_path)),
        *(fftscope.Plan.execute, fftscope.Buffer._allocate),
    ]


@pytest.mark.parametrize("error", [ValueError("mine"), KeyboardInterrupt(), SystemExit(3)])
def test_an_exception_passes_unchanged_and_the_hooks_come_out(cupy, cufft, torch, error):
    def block():
        assert hooks(cupy, cufft, torch) != before
        cupy.fft.fft(cupy.ndarray(64))
        raise error

    before = hooks(cupy, cufft, torch)
    with pytest.raises(type(error)) as raised, fftscope.watch() as seen:
        block()
    assert (raised.value, hooks(cupy, cufft, torch)) == (error, before)
    assert {frame.filename for frame in traceback.extract_tb(error.__traceback__)} == {__file__}
    assert (seen.executions, seen.failure.type, seen.failure.status) == (
        1,
        type(error).__name__,
        None,
    )
    assert not hasattr(error, "__notes__")


def test_a_plan_that_fails_in_a_full_cache_is_explained_on_the_exception(machine, torch):
    def fill():
        for length in range(PRIME, PRIME + 400, 2):
            torch.fft.fft(torch.Tensor(length))

    machine.cards[0].total = 2 * GIB
    torch.Tensor(2**24)  # a pool with room for every array
    with pytest.raises(RuntimeError) as raised, fftscope.watch() as seen, fftscope.watch():
        fill()
    (note,) = raised.value.__notes__
    assert "CUFFT_INTERNAL_ERROR is a shortage of memory" in note
    assert "A plan cache" in note
    assert "cufft_plan_cache[0].clear()" in note
    (finding,) = seen.findings
    assert (finding.kind, finding.consequences[0].status) == ("cache_growth", seen.failure.status)
    assert seen.failure.where == finding.where


def test_a_small_cache_is_not_blamed_for_another_processs_memory(machine, cupy):
    machine.cards[0].others[99] = 15 * GIB
    with pytest.raises(MemoryError), fftscope.watch() as seen:
        [cupy.fft.fft(cupy.ndarray(length)) for length in (*range(101, 125, 2), 2**27)]
    assert (seen.cause, seen.findings) == ("other_process", ())
    assert "did not fit" in seen.failure.message


def test_a_failed_plan_that_the_block_catches_is_still_a_finding(cupy):
    with fftscope.watch() as seen, pytest.raises(RuntimeError, match="ALLOC_FAILED"):
        cupy.fft.fft(cupy.ndarray(600_000_001))
    assert [(f.kind, f.count) for f in seen.findings] == [("failed_plan", 1)]
    assert (seen.failure, "Check the status" in seen.findings[0].fix) == (None, False)


def test_a_plan_too_large_for_the_whole_card_is_said_to_be(cupy):
    with pytest.raises(RuntimeError), fftscope.watch() as seen:
        cupy.fft.fft(cupy.ndarray(600_000_001))
    assert "Even an empty card is too small" in seen.failure.message


def test_an_exception_that_takes_no_note_still_passes(machine):
    @dataclass(frozen=True)
    class JobError(Exception):
        text: str

    with pytest.raises(JobError), fftscope.watch() as seen:
        raise JobError("CUFFT_EXEC_FAILED")
    assert seen.failure.status == "CUFFT_EXEC_FAILED"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("cuFFT error: CUFFT_INVALID_SIZE", "CUFFT_INVALID_SIZE"),
        ("CUDA error: out of memory\nCUDA kernel errors might", "cudaErrorMemoryAllocation"),
        ("CUDA error: device-side assert triggered", "cudaErrorAssert"),
        ("cudaErrorIllegalAddress: an illegal memory access", "cudaErrorIllegalAddress"),
        ("CUFFT_FORWARD is not a direction", None),
        ("out of memory", None),
    ],
)
def test_statuses_are_read_from_an_exception_and_from_its_cause(text, status):
    wrapper = ValueError("step 3 failed")
    wrapper.__cause__ = RuntimeError(text)
    assert status_of(wrapper.__cause__) == status_of(wrapper) == status


def test_no_array_is_kept_even_without_the_collector(cupy, torch):
    def block():
        arrays = [cupy.ndarray(PRIME), torch.Tensor(PRIME)]
        arrays += [cupy.fft.fft(arrays[0]), torch.fft.fft(arrays[1])]
        references.extend(map(weakref.ref, arrays))
        cupy.fft.fft(cupy.ndarray(2**30))

    references = []
    gc.disable()
    try:
        try:
            with fftscope.watch() as seen:
                block()
        except MemoryError:
            pass
        assert (seen.executions, [reference() for reference in references]) == (2, [None] * 4)
    finally:
        gc.enable()


def test_frameworks_imported_inside_the_block_are_watched(machine):
    finders = list(sys.meta_path)
    with fftscope.watch() as seen:
        cupy, torch = import_module("cupy"), import_module("torch")
        cupy.fft.fft(cupy.ndarray(PRIME)), torch.fft.fft(torch.Tensor(PRIME))
    assert (seen.executions, seen.cache_bytes) == (2, 3 * table_bytes(PRIME))
    assert (torch.kernels, sys.meta_path) == ({}, finders)
    assert type(torch.__loader__) is type(torch.__spec__.loader) is type(fftscope.__loader__)


def test_an_import_hook_that_asks_the_others_does_not_double_the_hooks(machine, monkeypatch):
    def find_spec(name, *_):  # as wrapt's does, for monitoring tools
        return importlib.util.find_spec(waiting.pop()) if name in waiting else None

    waiting = ["cupy"]
    monkeypatch.setattr(sys, "meta_path", [SimpleNamespace(find_spec=find_spec), *sys.meta_path])
    with fftscope.watch() as seen:
        cupy = import_module("cupy")
        cupy.fft.fft(cupy.ndarray(64))
    assert seen.executions == 1


@pytest.mark.parametrize("is_early", [True, False])
def test_torch_compile_is_kept_off_the_hooks_whenever_it_is_imported(torch, tmp_path, is_early):
    (tmp_path / "_dynamo.py").write_text(
        "calls = []\ndef disable(function):\n"
        "    return lambda *given: calls.append(1) or function(*given)\n"
    )
    torch.__path__ = [str(tmp_path)]
    if is_early:
        import_module("torch._dynamo")
    with fftscope.watch() as seen:
        dynamo = import_module("torch._dynamo")
        torch.fft.fft(torch.Tensor(64))
    assert (dynamo.calls, seen.executions) == ([1], 1)


def test_a_plan_class_imported_earlier_is_followed_and_put_back(cupy, cufft, monkeypatch):
    user = type(sys)("user")
    monkeypatch.setitem(sys.modules, "user", user)
    original = user.Plan1d = cufft.Plan1d
    earlier = original(64, cufft.CUFFT_C2C, 1)
    with fftscope.watch() as seen:
        plans = [user.Plan1d(PRIME, cufft.CUFFT_C2C, batch=1) for _ in range(3)]
        cupy.fft.fft(cupy.ndarray(64), earlier)
    assert (user.Plan1d, [f.kind for f in seen.findings]) == (original, ["leaked_plan"])
    assert cupy.fft.fft(cupy.ndarray(PRIME), plans[0]).size == PRIME


def test_nested_watches_each_count_their_own(torch):
    with fftscope.watch() as outer:
        torch.fft.fft(torch.Tensor(PRIME))
        with fftscope.watch() as inner:
            torch.fft.fft(torch.Tensor(PRIME + 2))
        torch.fft.fft(torch.Tensor(PRIME))
    assert (outer.executions, inner.executions, torch.kernels) == (3, 1, {})
    assert inner.breakdown["plan_tables"].change_bytes == table_bytes(PRIME + 2)
    assert inner.cache_bytes == outer.cache_bytes


def test_memory_is_bounded_however_many_calls_and_plans(cupy):
    def work(calls):
        for call in range(calls):
            cupy.fft.fft(arrays[call % 20 if call % 4 else 0])
        return tracemalloc.get_traced_memory()[0]

    arrays = [cupy.ndarray(101 + 2 * k) for k in range(20)]
    cupy.fft.config.get_plan_cache().size = 4
    with fftscope.watch() as seen:
        tracemalloc.start()
        early, late = work(300), work(1200)
        tracemalloc.stop()
    assert (seen.executions, seen.lines[0].plans > 1000) == (1500, True)
    assert late - early < 100_000
    assert len(seen.history.executions) <= 130


def test_a_watch_makes_no_context(machine, cupy, cufft, torch):
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(64, device=None))
    assert (machine.in_use(), seen.executions, seen.cause) == ([], 0, None)
    assert seen.summary == "No FFT call was seen."
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(64, device=1))
    assert (machine.in_use(), seen.executions) == ([1], 1)


def test_without_a_gpu_it_says_so_and_runs_the_block(machine, tmp_path):
    machine.cards.clear()
    with fftscope.watch() as seen:
        (tmp_path / "ran").touch()
    assert (seen.nvml_used_bytes, seen.findings, (tmp_path / "ran").exists()) == (None, (), True)
    assert "no NVIDIA GPU" in seen.summary
    assert "measured" not in seen._repr_html_().partition("</style>")[2]
    assert fftscope.load(seen.save(tmp_path / "seen.json")) == seen


def test_a_framework_that_cannot_be_hooked_is_said_to_be_and_still_runs(torch):
    del torch._C._dispatch_keyset_full_after
    with fftscope.watch() as seen:
        torch.fft.fft(torch.Tensor(64))
    assert "This version of torch cannot be watched" in seen.notes[0]


def test_a_watch_that_sees_calls_but_no_plans_rules_nothing_out(cupy, cufft, monkeypatch):
    monkeypatch.setattr(cufft, "PlanNd", bool, raising=False)  # a class that takes no subclass
    with fftscope.watch() as seen:
        cupy.fft.fft(cupy.ndarray(PRIME))
    assert (seen.executions, seen.summary.startswith("The watch was incomplete")) == (1, True)


def test_a_failing_reading_never_reaches_the_program(machine, cupy, monkeypatch):
    with fftscope.watch() as seen, monkeypatch.context() as patch:
        patch.setattr(machine, "read", lambda _: 1 / 0)
        assert cupy.fft.fft(cupy.ndarray(64)).size == 64
    assert "ZeroDivisionError" in seen.notes[0]


def test_fftscopes_own_plans_and_buffers_are_followed(machine, monkeypatch):
    from fftscope.devices import owned

    device = open_device("emulated", GIB)
    monkeypatch.setattr(owned, "current_card", lambda: device)
    machine.cards[0].take(0)
    with fftscope.watch() as seen:
        with fftscope.Plan(64) as plan, fftscope.Buffer(64) as data:
            plan.execute(data)
        kept = [(fftscope.Plan(128), fftscope.Buffer(MIB // 8)) for _ in range(10)]
    assert {f.kind: f.count for f in seen.findings} == {"leaked_plan": 10, "leaked_buffer": 10}
    assert (seen.breakdown["arrays"].bytes, seen.executions) == (10 * MIB, 1)
    assert {line.framework for line in seen.lines} == {own_plans.NAME}
    kept.clear()
    with fftscope.watch() as seen:
        pass
    assert seen.breakdown["arrays"].bytes == 0


def test_the_result_is_ready_only_after_the_block_and_is_shown_if_nobody_took_it(cupy, capsys):
    with fftscope.watch() as seen, pytest.raises(fftscope.InputError, match="still running"):
        print(seen.findings)
    assert (type(seen), capsys.readouterr().err) == (fftscope.WatchResult, "")
    assert list(seen.to_dict()) == ["format", "version", "record", *(f.name for f in fields(seen))]
    with fftscope.watch():
        cupy.fft.fft(cupy.ndarray(64))
    shown = capsys.readouterr().err
    assert "No leak and no growing cache in 1 FFT call." in shown
    assert ["64", "C2C", "–", "0", "B", "1"] in [row.split()[1:7] for row in shown.splitlines()]


def test_the_users_text_stays_text(cupy, tmp_path):
    code = compile("cupy.fft.fft(x); raise ValueError(t)", "<img src=x>\x1b[2J\udcff.py", "exec")
    with pytest.raises(ValueError, match="script"), fftscope.watch() as seen:
        exec(code, {"cupy": cupy, "x": cupy.ndarray(64), "t": "<script>\udc80"})
    assert "\x1b" not in str(seen)
    assert not any(tag in seen._repr_html_() for tag in ("<script", "<img src=x"))
    assert fftscope.load(seen.save(tmp_path / "seen.json")) == seen


@pytest.mark.parametrize("device", [-1, "first", 1.5, 2**40])
def test_a_bad_device_is_refused(device):
    with pytest.raises(fftscope.InputError, match="device"):
        fftscope.watch(device=device)


def test_this_process_is_found_in_nvmls_list(monkeypatch):
    monkeypatch.setattr("os.getpid", lambda: 7)
    assert split_processes([(7, 10), (8, 20)], True) == (10, ((8, 20),))
    assert split_processes([(8, 20)], False) == (0, ((8, 20),))
    assert split_processes([(900, 10)], True) == (10, ())  # a container, under the host's id
    assert split_processes([(900, 10), (901, 20)], True) == (None, ())
    assert split_processes([], True) == (None, ())


@pytest.mark.parametrize(
    ("visible", "found"),
    [
        (None, "GPU-a1"),
        ("1,0", "GPU-b2"),
        ("GPU-b", "GPU-b2"),
        ("", None),
        ("-1", None),
        ("5", None),
    ],
)
def test_before_cuda_starts_the_card_is_the_first_visible_one(visible, found):
    assert likely_uuid(0, ["GPU-a1", "GPU-b2"], visible) == found


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("CUDA error: misaligned address", "cudaErrorMisalignedAddress"),
        ("CUDA error: unspecified launch failure", "cudaErrorLaunchFailure"),
        ("CUDA_ERROR_ILLEGAL_ADDRESS: an illegal access", "cudaErrorIllegalAddress"),
    ],
)
def test_each_kind_of_fault_is_explained(text, name):
    raised = describe(RuntimeError(text), None, None)
    assert (raised.status, raised.message.startswith("A kernel faulted")) == (name, True)


@pytest.mark.parametrize("has_context", [False, True])
@pytest.mark.parametrize("is_call_seen", [False, True])
def test_plans_that_go_round_the_hooks_forbid_an_all_clear(cupy, cufft, has_context, is_call_seen):
    unhooked = vars(cufft).copy()  # a dict, which a watch does not rebind
    if has_context:
        cupy.fft.fft(cupy.ndarray(64))
    with fftscope.watch() as seen:
        array, key = cupy.ndarray(PRIME), (PRIME, cufft.CUFFT_C2C, 1, None)
        cupy.fft.config.get_plan_cache().keep(key, unhooked["Plan1d"](*key[:3]))
        if is_call_seen:
            cupy.fft.fft(array)
    assert (seen.ok, seen.summary.startswith("The watch was incomplete")) == (False, True)
    assert "whose making the watch did not see" in seen.notes[0]
