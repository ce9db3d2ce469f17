"""The inventory, the passive reader and the trace's monitor, on a fake driver and NVML."""

import os
import pickle

import pytest

from fftscope.core.amounts import GIB, MIB
from fftscope.devices import inventory
from fftscope.devices.cards import NvmlCard
from fftscope.devices.inventory import CardInfo, ContextAttempt, MemoryHolder
from fftscope.devices.passive_reader import CardMemory, PassiveGpuReader
from fftscope.tools.trace.neighbours import OtherProcessMonitor
from tests.devices.fake_machine import EAGER_LOADING, MPS_ENABLED, NO_DEVICE, FakeMachine

ME, STRANGER = os.getpid(), 2**30


@pytest.fixture
def machine(monkeypatch):
    return FakeMachine(monkeypatch)


def test_the_inventory_joins_cudas_order_to_nvmls_readings(machine):
    first, second = machine.cards
    second.compute, second.graphics = [(7, MIB), (8, GIB)], [(7, None), (9, None)]
    found = inventory.take_inventory()
    holders = (
        MemoryHolder(8, "job8", GIB),
        MemoryHolder(7, "job7", MIB),
        MemoryHolder(9, "job9", None),
    )
    assert found.visible == (
        CardInfo("Card 2", second.uuid, (9, 0), 16 * GIB, 12 * GIB, holders),
        CardInfo("Card 1", first.uuid, (9, 0), 16 * GIB, 15 * GIB, ()),
    )
    assert (found.driver_version, found.cuda_version, found.start_error) == ("580.1", 13000, None)
    assert found.cards == found.visible[::-1]
    assert pickle.loads(pickle.dumps(found)) == found
    assert not machine.contexts


@pytest.mark.parametrize(("code", "name"), [(NO_DEVICE, inventory.NO_DEVICE), (9, "CUDA error 9")])
@pytest.mark.parametrize("function", ["cuInit", "cuDeviceGetCount"])
def test_cards_are_listed_when_cuda_cannot_start(machine, function, code, name):
    machine.refused[function] = code
    found = inventory.take_inventory()
    assert (found.start_error, found.visible, len(found.cards)) == (name, (), 2)


@pytest.mark.parametrize(
    ("function", "listed"), [("nvmlDeviceGetUUID", 2), ("nvmlDeviceGetHandleByIndex", 0)]
)
def test_a_card_that_nvml_cannot_match_takes_cudas_name(machine, function, listed):
    machine.refused[function] = None
    found = inventory.take_inventory()
    assert found.visible[0] == CardInfo("Slice", machine.cards[1].uuid, None, None, None, ())
    assert len(found.cards) == listed


def test_a_context_reads_its_own_card(machine):
    inventory.take_inventory()
    assert inventory.open_context(1) == ContextAttempt(None, 15 * GIB, 16 * GIB)


@pytest.mark.parametrize(
    "function", ["cuDevicePrimaryCtxRetain", "cuCtxSetCurrent", "cuMemGetInfo_v2"]
)
def test_a_context_that_has_no_room(machine, function):
    machine.started, machine.refused[function] = True, 2
    assert inventory.open_context(0) == ContextAttempt(inventory.OUT_OF_MEMORY)


def test_the_passive_reader_follows_cuda_and_never_starts_it(machine):
    first, second = machine.cards
    reader = PassiveGpuReader()
    assert (reader.in_use(), reader.uuid(0), reader.read(2)) == ([], first.uuid, None)
    assert reader.read(0) == CardMemory(GIB, 15 * GIB, 0, (), has_context=False)
    assert reader.used_by_card() == {first.uuid: GIB, second.uuid: 4 * GIB}
    machine.started, machine.contexts, second.compute = True, {0}, [(ME, GIB), (STRANGER, MIB)]
    assert (reader.in_use(), reader.uuid(0), reader.read(2)) == ([0], second.uuid, None)
    assert reader.read(0) == CardMemory(4 * GIB, 12 * GIB, GIB, ((STRANGER, MIB),))
    described = reader.describe(0, reader.read(0))
    assert (described.name, described.driver_version) == ("Card 2", "580.1")
    assert not {"cuInit", "cuDevicePrimaryCtxRetain", "cuCtxSetCurrent"} & set(machine.calls)


def test_a_card_is_found_by_its_address_where_its_uuid_is_unknown(machine):
    machine.started, machine.refused["nvmlDeviceGetHandleByUUID"] = True, None
    assert PassiveGpuReader().read(0).used_bytes == 4 * GIB


def test_without_nvml_only_the_current_context_is_read(machine):
    machine.started, machine.refused["nvmlDeviceGetMemoryInfo"] = True, None
    reader = PassiveGpuReader()
    assert reader.read(0) is None
    machine.current = 0
    assert reader.read(0) == CardMemory(4 * GIB, 12 * GIB, None, by_nvml=False)
    assert reader.read(1) is None


def test_any_one_nvml_call_may_be_missing(machine):
    def read_everything():
        machine.started = False
        reader, memory = PassiveGpuReader(), CardMemory(0, 0, None)
        reader.used_by_card(), reader.read(0), reader.describe(0, memory)
        OtherProcessMonitor().poll()
        assert len(inventory.take_inventory().visible) == 2
        reader.read(0), reader.describe(0, memory)

    machine.cards[0].compute = [(7, MIB)]
    read_everything()
    for function in {name for name in machine.calls if name.startswith("nvml")}:
        machine.refused = {function: None}
        read_everything()


def test_a_reading_asks_nvml_once_for_each_figure(machine):
    machine.started = True
    for card in machine.cards:
        card.compute = [(ME, GIB)]
    reader, card = PassiveGpuReader(), NvmlCard(machine.cards[0].uuid, "")
    reader.read(0)
    for read, count in ((card.used_bytes, 1), (card.process_bytes, 1), (lambda: reader.read(0), 2)):
        machine.calls.clear()
        read()
        assert sum(name.startswith("nvml") for name in machine.calls) == count


@pytest.mark.parametrize(
    ("listed", "nbytes"),
    [([(STRANGER, GIB), (ME, MIB)], MIB), ([(STRANGER, GIB)], None), ([(ME, 1), (ME, 2)], None)],
)
def test_process_bytes_are_read_only_under_this_processs_own_id(machine, listed, nbytes):
    machine.cards[0].compute = listed
    assert NvmlCard(machine.cards[0].uuid, "").process_bytes() == nbytes


@pytest.mark.parametrize(("pid", "moved"), [(7, 900 * MIB), (9, 0), (STRANGER, 100 * MIB)])
def test_the_monitor_counts_others_on_the_same_card(machine, pid, moved):
    first, second = machine.cards
    monitor = OtherProcessMonitor()
    for grown in (0, 100 * MIB):
        first.compute, second.compute = [(7, grown), (8, 9 * grown)], [(9, 2 * grown)]
        monitor.poll()
    assert (monitor.moved_bytes(pid), monitor.driver_version) == (moved, "580.1")


def polled(machine, readings):
    """Each reading is what process 7 holds, and what NVML lists under no process."""
    monitor, card = OtherProcessMonitor(), machine.cards[0]
    for own, unlisted in readings:
        card.compute, card.used = [(7, own)] if own else [], (own or 0) + unlisted
        monitor.poll()
    return monitor


@pytest.mark.parametrize(
    ("unlisted", "moved"),
    [
        ([9, 9, 9, 9, 9], 0),
        ([30_000] * 5, 0),
        ([9, 9, 909, 909, 909], 900),
        ([9, 9, 909, 9, 9], 0),  # the program allocated between NVML's two answers
        ([909, 909, 9, 909, 909], 0),  # or freed
    ],
)
def test_the_monitor_counts_a_neighbour_that_nvml_leaves_out(machine, unlisted, moved):
    monitor = polled(machine, [(n * GIB, mib * MIB) for n, mib in enumerate(unlisted, 1)])
    assert monitor.moved_bytes(7) == moved * MIB


def test_memory_that_outlasts_the_programs_listing_is_no_neighbour(machine):
    monitor, card = polled(machine, [(GIB, 0)] * 3), machine.cards[0]
    card.compute, card.used = [(8, MIB)], GIB
    for _ in range(3):
        monitor.poll()
    assert monitor.moved_bytes(7) == 0


def test_the_monitor_blames_no_neighbour_when_nvml_told_it_nothing(machine):
    assert polled(machine, [(None, GIB), (None, 2 * GIB)]).moved_bytes(7) == 0


def test_a_slice_is_read_and_not_its_card(machine):
    part = machine.cards[0].slice(5, used=5 * GIB, free=100 * MIB)
    machine.visible = [part]
    (found,) = inventory.take_inventory().visible
    assert (found.free_bytes, found.total_bytes) == (100 * MIB, 5 * GIB + 100 * MIB)
    assert PassiveGpuReader().read(0).free_bytes == 100 * MIB


@pytest.mark.parametrize("function", ["nvmlDeviceGetHandleByUUID", "cuDeviceGetUuid_v2"])
def test_a_slice_that_nvml_cannot_find_has_no_figures(machine, function):
    machine.visible = [machine.cards[0].slice(5, used=5 * GIB, free=100 * MIB)]
    machine.refused[function] = 500
    (found,) = inventory.take_inventory().visible
    assert (found.free_bytes, found.total_bytes) == (None, None)


@pytest.mark.parametrize(("clients", "own"), [([], None), ([(ME, GIB)], GIB)])
def test_the_mps_servers_memory_is_not_this_processs(machine, clients, own):
    machine.started, machine.contexts, card = True, {0}, machine.visible[0]
    card.attributes[MPS_ENABLED], card.compute, card.mps_clients = 1, [(7, 30 * MIB)], clients
    assert PassiveGpuReader().read(0).process_bytes == own


def test_the_passive_reader_tells_eager_loading(machine):
    machine.started, machine.loading = True, EAGER_LOADING
    assert PassiveGpuReader().read(0).platform.loads_eagerly
