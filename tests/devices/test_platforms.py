"""Budgets and readings on cards that are shared, divided, integrated or able to spill."""

import os
import sys
from contextlib import nullcontext

import pytest

from fftscope import Transform
from fftscope.core import status
from fftscope.core.amounts import GIB, MIB
from fftscope.devices.budget import BALLAST, Budget, enforced
from fftscope.devices.driver import CudaDriver
from fftscope.devices.platform import Platform
from fftscope.devices.spill import spill_notes
from fftscope.jobs.choice import _in_worker, describe_device
from fftscope.jobs.job import Job
from fftscope.model.remedy import Remedy
from fftscope.tools.fit import confirm
from tests.devices import fake_machine as fake
from tests.devices.card_device import CONTEXT_BYTES, H200_BYTES, USED_WITH_CONTEXT, CardDevice
from tests.support.model import choice_on, local_scope
from tests.tools.run.cycles import cycle

ME, STRANGER = os.getpid(), 2**30
AWKWARD = Transform((7001, 7001))  # 374 MiB of data, and a work area of 1.5 GiB
LARGE = Transform(2**20, 768)  # 6 GiB of data, and as much work area


@pytest.fixture
def machine(monkeypatch):
    return fake.FakeMachine(monkeypatch)


def assert_accounted(device):
    result = cycle(device, AWKWARD, GIB, enforce="ballast")
    assert (result.enforcement, result.failed_step) == ("account", "plan")
    assert device.why_shared() in result.notes[0]
    assert device.most_taken < GIB
    assert 374 * MIB <= result.peak_bytes <= 378 * MIB


@pytest.mark.parametrize("has_parent", [False, True])
def test_a_card_of_our_own_gets_the_ballast(machine, has_parent):
    # With a second process the driver has 14.4 MiB of its own, and not 8.8.
    others = CONTEXT_BYTES + int(5.6 * MIB) if has_parent else 0
    device = CardDevice(machine, H200_BYTES - USED_WITH_CONTEXT, others_bytes=others)
    if has_parent:
        device.listed = lambda own: [(ME, own), (os.getppid(), CONTEXT_BYTES)]
    result = cycle(device, AWKWARD, GIB)
    assert (result.enforcement, result.failure.status) == ("ballast", status.INTERNAL_ERROR)
    assert result.failure.free_bytes == pytest.approx(648 * MIB, abs=8 * MIB)
    assert (result.spilled_bytes, result.leaked_bytes, device.taken) == (0, 0, 0)
    assert device.mallocs < 20


@pytest.mark.parametrize(
    "function",
    [
        "nvmlDeviceGetMigMode",
        "nvmlDeviceGetMPSComputeRunningProcesses",
        "cuDeviceGetAttribute",
        "cuModuleGetLoadingMode",
    ],
)
def test_a_question_that_a_driver_refuses_does_not_cost_the_ballast(machine, function):
    machine.refused[function] = 1
    assert cycle(CardDevice(machine, 8 * GIB), AWKWARD, GIB).enforcement == "ballast"


@pytest.mark.parametrize("has_figures", [False, True])
def test_no_ballast_of_the_hosts_memory(machine, has_figures):
    machine.visible[0].attributes[fake.INTEGRATED] = 1
    if not has_figures:
        machine.refused["nvmlDeviceGetMemoryInfo"] = None
    assert_accounted(CardDevice(machine, 115 * GIB))


@pytest.mark.parametrize("budget", [None, 10 * GIB, 64 * GIB])
def test_an_integrated_gpu_leaves_the_host_some_memory(machine, budget):
    machine.visible[0].attributes[fake.INTEGRATED] = 1
    device = CardDevice(machine, 10 * GIB)
    result = cycle(device, Transform(2**20, 1152), budget)
    assert (result.enforcement, result.budget_bytes) == ("account", 8 * GIB)
    assert (result.failed_step, device.most_taken) == ("allocate", 0)


def test_no_ballast_beside_a_neighbour_that_nvml_leaves_out(machine):
    assert_accounted(CardDevice(machine, 79 * GIB, others_bytes=30 * GIB))


@pytest.mark.parametrize("listed", [[(ME, None)], [(ME, 0)], []])
def test_no_ballast_where_our_own_bytes_are_unknown(machine, listed):
    device = CardDevice(machine, 8 * GIB)
    device.listed = lambda _: listed
    assert_accounted(device)


@pytest.mark.parametrize("told_by", ["driver", "nvml", "nothing"])
def test_no_ballast_under_mps(machine, told_by):
    machine.visible[0].attributes[fake.MPS_ENABLED] = told_by == "driver"
    machine.visible[0].mps_clients = [(STRANGER + 1, MIB)] if told_by == "nvml" else []
    device = CardDevice(machine, 8 * GIB)
    device.listed = lambda _: [(STRANGER, 30 * MIB)]  # the server
    assert_accounted(device)


def test_no_ballast_on_a_slice(machine):
    machine.visible = [machine.cards[0].slice(5, 0, 0)]
    assert_accounted(CardDevice(machine, 5 * GIB))


@pytest.fixture
def spilling(machine):
    machine.is_wsl = True
    device = CardDevice(machine, 7 * GIB, spill_bytes=16 * GIB)
    device.listed = lambda _: [(ME, None)]
    return device


def test_no_ballast_where_memory_spills(spilling):
    spilling.listed = lambda own: [(ME, own)]
    assert_accounted(spilling)


@pytest.mark.parametrize(("tcc", "can_spill"), [(0, True), (1, False)])
def test_on_windows_only_the_tcc_driver_does_not_spill(machine, monkeypatch, tcc, can_spill):
    machine.started, machine.visible[0].attributes[fake.TCC_DRIVER] = True, tcc
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        platform = CudaDriver().platform(0)
    assert platform == Platform(can_spill=can_spill)


def test_a_ballast_ends_with_the_free_memory_though_nothing_is_refused(machine):
    device = CardDevice(machine, 7 * GIB, spill_bytes=16 * GIB)
    with enforced(device, Budget(GIB, BALLAST)) as budget:
        assert budget.enforcement == "ballast"
    assert 7 * GIB - 2 * MIB <= device.most_taken <= 7 * GIB
    assert device.taken == 0


def test_a_ballast_that_does_not_lower_the_free_memory_is_given_back(machine):
    device = CardDevice(machine, 7 * GIB, spill_bytes=16 * GIB)
    reading = device.memory()
    device.memory = lambda: reading
    with enforced(device, Budget(GIB, BALLAST)) as budget:
        assert (budget.enforcement, device.taken, device.mallocs) == ("account", 0, 2)


@pytest.mark.parametrize("work_area", ["auto", "manual"])
def test_a_run_says_that_it_spilled(spilling, work_area):
    result = cycle(spilling, LARGE, work_area=work_area)
    assert (result.ok, result.leaked_bytes, result.steps[-1].used_bytes) == (True, 0, 0)
    assert result.spilled_bytes == pytest.approx(5 * GIB, abs=8 * MIB)
    assert result.peak_bytes == pytest.approx(12 * GIB, abs=8 * MIB)
    assert result.notes[:1] == spill_notes(result.spilled_bytes)
    assert str(result).startswith("!")


def test_a_run_that_fits_has_not_spilled(spilling):
    result = cycle(spilling, AWKWARD)
    assert (result.ok, result.spilled_bytes, str(result)[0]) == (True, 0, "✓")


@pytest.mark.parametrize("budget", [7 * GIB, 20 * GIB])
def test_a_budget_binds_where_the_card_would_spill(spilling, budget):
    result = cycle(spilling, LARGE, budget)
    assert (result.budget_bytes, result.failed_step, result.spilled_bytes) == (7 * GIB, "plan", 0)


def test_a_scope_counts_what_spilled_until_it_is_freed(spilling):
    with local_scope(spilling) as gpu:
        pointers = [gpu.malloc(4 * GIB)[1] for _ in range(3)]
        for pointer in reversed(pointers):
            gpu.free(pointer)
    report = gpu.report()
    assert [event.used_bytes // GIB for event in report.events] == [4, 8, 12, 8, 4, 0]
    assert (report.spilled_bytes, report.notes) == (5 * GIB, spill_notes(5 * GIB))


def test_a_run_that_spilled_confirms_no_remedy(spilling, monkeypatch):
    monkeypatch.setattr(confirm, "confirm_run", lambda *_: cycle(spilling, LARGE))
    remedy = Remedy("split", "Split it.", False, fits=True, parts=(LARGE,))
    assert confirm.confirm_remedy(choice_on(spilling), Job(), remedy, 20 * GIB).confirmed is None


@pytest.mark.parametrize("at_start", [0, 30 * GIB])
def test_a_hidden_neighbours_memory_is_not_the_runs(machine, at_start):
    device = CardDevice(machine, 79 * GIB, others_bytes=at_start)
    alone = cycle(device, AWKWARD)

    def neighbour_grows(step):
        device.others_bytes += 5 * GIB * (step == "plan")

    result = cycle(device, AWKWARD, progress=neighbour_grows)
    assert (result.peak_bytes, result.leaked_bytes) == (alone.peak_bytes, 0)


@pytest.mark.parametrize(
    ("attributes", "has_scope", "retires"),
    [
        ({}, False, False),
        ({fake.COMPUTE_MODE: fake.EXCLUSIVE_PROCESS}, False, True),
        ({fake.COMPUTE_MODE: fake.EXCLUSIVE_PROCESS}, True, False),
        ({fake.COMPUTE_MODE: fake.EXCLUSIVE_PROCESS, fake.MPS_ENABLED: 1}, False, False),
    ],
)
def test_no_idle_worker_keeps_a_card_that_admits_one(machine, attributes, has_scope, retires):
    machine.visible[0].attributes = attributes
    device, job = CardDevice(machine, 8 * GIB), Job()
    with local_scope(device) if has_scope else nullcontext():
        _in_worker(job, choice_on(device), describe_device)
    assert job.retires_worker == retires
