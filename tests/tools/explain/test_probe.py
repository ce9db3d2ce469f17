"""How the probe's observations are judged, on machines described here."""

import os
from dataclasses import replace

import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB
from fftscope.devices import libraries
from fftscope.devices.cuda_stack import has_driver
from fftscope.devices.inventory import (
    NO_DEVICE,
    OUT_OF_MEMORY,
    CardInfo,
    ContextAttempt,
    Inventory,
    MemoryHolder,
)
from fftscope.devices.libraries import Library
from fftscope.devices.platform import Platform
from fftscope.tools.explain.machine_checks import MachineChecks
from tests.tools.explain import logs

TOTAL = 24 * GIB


@pytest.fixture(scope="module")
def tiny():
    return fftscope.run(1024, backend="emulated")


@pytest.fixture
def machine(monkeypatch, tiny):
    """A healthy machine, for each test to spoil."""
    seen = MachineChecks(0, libraries=[Library("/cuda/libcufft.so.12", "12")], tiny=tiny)
    hold(seen, TOTAL)
    monkeypatch.setattr("fftscope.tools.explain.explain.check_machine", lambda *_: seen)
    return seen


def hold(seen, free, *holders):
    card = CardInfo("Card", "GPU-0", (8, 9), TOTAL, free, holders)
    seen.inventory = Inventory(True, "580.1", 13000, (card,), None, (card,))
    seen.context = (
        ContextAttempt(None, free - GIB // 2, TOTAL)
        if free > GIB
        else ContextAttempt(OUT_OF_MEMORY)
    )


def outcome(log=logs.TORCH, **options):
    result = fftscope.explain(log, probe=True, **options)
    return result.probe.state, result.causes[0].id if result.causes else None


def test_a_healthy_card_clears_the_machine(machine):
    assert outcome() == ("healthy", "too_big")
    assert outcome(None) == ("healthy", None)


@pytest.mark.parametrize("log", [logs.TORCH, None])
@pytest.mark.parametrize("holders", [(), (MemoryHolder(1, "job\x1b[2J", 23 * GIB),)])
def test_a_card_that_others_have_filled(machine, log, holders):
    hold(machine, 30 * MIB, *holders)
    assert outcome(log) == ("full", "other_process")
    assert "\\u001b" not in fftscope.explain(log, probe=True).to_json()


def test_a_card_that_the_caller_has_filled(machine):
    hold(machine, 30 * MIB, MemoryHolder(os.getpid(), "python", 23 * GIB))
    assert outcome() == ("full", "pool_hoarding")


def test_holders_that_cannot_be_named_leave_it_open(machine):
    hold(machine, 30 * MIB)
    machine.caller_uses_cuda = True
    assert not fftscope.explain(logs.TORCH, probe=True).decided


def test_a_full_card_does_not_explain_a_bad_size(machine):
    hold(machine, 30 * MIB)
    assert outcome("cuFFT error: CUFFT_INVALID_SIZE") == ("full", "empty_input")
    assert outcome("all is well") == ("full", None)


def test_a_transform_that_would_fit_on_the_idle_card(machine):
    hold(machine, 4 * GIB, MemoryHolder(1, None, 20 * GIB))
    assert outcome(transform="16384x32768") == ("busy", "other_process")
    assert outcome(transform="65536x65536") == ("busy", "too_big")


def test_a_hidden_device(machine):
    machine.inventory = replace(
        machine.inventory, visible=(), start_error=NO_DEVICE, visible_devices=""
    )
    assert outcome() == ("hidden", "no_device")


def test_a_tiny_transform_that_fails_with_memory_free(machine, tiny):
    failure = fftscope.run(2**30, "1MiB", backend="emulated").failure
    machine.tiny = replace(tiny, ok=False, failure=failure)
    assert outcome() == ("broken", "version_mismatch")


def test_a_library_too_new_for_the_driver(machine):
    machine.inventory, machine.tiny = replace(machine.inventory, cuda_version=12020), None
    assert outcome() == ("untested", "version_mismatch")


@pytest.mark.parametrize(("other", "counts"), [("12.0.0.61", False), ("11", True)])
def test_only_copies_that_differ_count(machine, other, counts):
    machine.libraries.append(Library("/opt/libcufft", other))
    causes = fftscope.explain(logs.TORCH, when="first-call", probe=True).causes
    evidence = next(cause.evidence for cause in causes if cause.id == "version_mismatch")
    assert ("more than one version of libcufft (probed)" in evidence) == counts


def alter_card(seen, **changes):
    card = replace(seen.inventory.visible[0], **changes)
    seen.inventory = replace(seen.inventory, cards=(card,), visible=(card,))


def verdicts():
    return {check.name: check.ok for check in fftscope.explain(None, probe=True).probe.checks}


@pytest.mark.parametrize(
    ("capability", "versions", "state", "verdict"),
    [
        ((7, 0), ["12"], "broken", False),
        ((6, 1), ["12.0.0.61", "12"], "broken", False),
        ((7, 0), ["11", "12"], "untested", None),
        ((7, 0), ["11"], "untested", True),
        ((7, 5), ["12"], "untested", True),
    ],
)
def test_cuda_13_on_a_card_that_it_dropped(machine, capability, versions, state, verdict):
    alter_card(machine, capability=capability)
    machine.libraries, machine.tiny = [Library(f"/{each}", each) for each in versions], None
    assert (outcome()[0], verdicts()["libraries"]) == (state, verdict)
    assert (outcome(None)[1] == "version_mismatch") == (verdict is not True)


@pytest.mark.parametrize(
    ("is_ours", "uses_cuda", "verdict"),
    [(True, False, None), (False, True, None), (False, False, False)],
)
def test_an_exclusive_card_is_locked_and_not_full(machine, is_ours, uses_cuda, verdict):
    hold(machine, TOTAL - GIB, MemoryHolder(os.getpid() if is_ours else 1, "python", GIB))
    alter_card(machine, platform=Platform(is_exclusive=True))
    machine.context = ContextAttempt("CUDA_ERROR_DEVICE_UNAVAILABLE")
    machine.caller_uses_cuda, machine.tiny = uses_cuda, None
    state, cause = outcome()
    assert (state, verdicts()["memory"], verdicts()["context"]) == ("locked", True, verdict)
    assert (cause == "other_process") == (verdict is False)


@pytest.mark.parametrize(
    ("platform", "error", "state"),
    [
        (Platform(is_prohibited=True), "CUDA_ERROR_UNKNOWN", "locked"),
        (Platform(), "CUDA_ERROR_DEVICE_UNAVAILABLE", "broken"),
    ],
)
def test_a_refused_context_blames_no_process_unless_the_mode_does(machine, platform, error, state):
    alter_card(machine, platform=platform)
    machine.context, machine.tiny = ContextAttempt(error), None
    assert outcome()[0] == state
    assert outcome()[1] != "other_process"


def test_an_integrated_gpu_with_little_free_is_not_called_full(machine):
    hold(machine, 2 * GIB)
    assert outcome() == ("full", "other_process")
    alter_card(machine, platform=Platform(is_integrated=True))
    assert (*outcome(), verdicts()["memory"]) == ("healthy", "too_big", None)


def test_a_transform_that_spilled_does_not_clear_its_size(machine, tiny):
    def against_size(spilled):
        machine.transform_run = replace(tiny, spilled_bytes=spilled)
        causes = fftscope.explain(logs.TORCH, when="some-sizes", probe=True).causes
        return next(len(cause.against) for cause in causes if cause.id == "too_big")

    assert against_size(GIB) == against_size(0) - 1


def test_a_driver_that_hangs_still_gives_an_answer(machine):
    machine.inventory, machine.obstacle = None, "The worker process gave no sign."
    (check,) = fftscope.explain(logs.TORCH, probe=True).probe.checks
    assert (check.ok, check.detail) == (False, f"The driver did not answer. {machine.obstacle}")


@pytest.mark.skipif(has_driver(), reason="needs a machine with no NVIDIA driver")
def test_a_laptop_is_not_blamed_for_a_log_from_elsewhere():
    result = fftscope.explain(logs.TORCH, probe=True)
    assert (result.probe.state, result.source) == ("no_driver", "modelled")
    assert result.causes == fftscope.explain(logs.TORCH).causes
    assert "says nothing about a failure elsewhere" in result.notes[0]
    assert outcome(None) == ("no_driver", "no_device")


def test_each_library_is_listed_once(tmp_path, monkeypatch):
    (tmp_path / "libcufft.so.11.2.1").touch()
    (tmp_path / "libcufft.so.11").symlink_to("libcufft.so.11.2.1")
    (tmp_path / "libcufft.so.10").symlink_to("gone")
    (tmp_path / "libcufftw.so.11").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}::{tmp_path}:{tmp_path / 'absent'}")
    found = [library for library in libraries.find_cufft() if str(tmp_path) in library.path]
    assert found == [Library(str(tmp_path / "libcufft.so.11.2.1"), "11.2.1")]
