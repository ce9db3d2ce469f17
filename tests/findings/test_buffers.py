"""A scope has the rules for buffers and layouts that a trace has."""

import numpy as np
import pytest

import fftscope

N = 64


def kinds(*steps):
    with fftscope.scope(backend="emulated") as gpu:
        for step in steps:
            step(gpu)
    findings = gpu.report().findings
    return [each.kind for each in findings if not each.kind.startswith("leaked")]


def transforms(type_, source_bytes, target_bytes=None, *, shape=N, batch=3, times=1, between=None):
    def step(gpu):
        _, plan = gpu.plan(shape, type_, batch)
        _, source = gpu.malloc(source_bytes)
        target = gpu.malloc(target_bytes)[1] if target_bytes else source
        for turn in range(times):
            if between and turn:
                between(gpu, source)
            gpu.execute(plan, source, target, gpu.INVERSE if type_ == "C2R" else gpu.FORWARD)

    return step


@pytest.mark.parametrize(
    ("type_", "sizes"),
    [
        ("C2C", [3 * N * 8]),
        ("Z2Z", [3 * N * 16, 3 * N * 16]),
        ("R2C", [3 * (N + 2) * 4]),
        ("R2C", [3 * N * 4, 3 * 33 * 8]),
        ("C2R", [3 * 33 * 8, 3 * N * 4]),
        ("D2Z", [3 * N * 8, 3 * 33 * 16]),
    ],
)
def test_the_last_byte_of_each_buffer_counts(type_, sizes):
    assert kinds(transforms(type_, *sizes)) == []
    for short in range(len(sizes)):
        smaller = [size - (index == short) for index, size in enumerate(sizes)]
        assert kinds(transforms(type_, *smaller)) == ["buffer_too_small"]


def test_a_freed_buffer():
    step = transforms("C2C", 3 * N * 8, times=2, between=lambda gpu, data: gpu.free(data))
    assert kinds(step) == ["use_after_free"]


def test_an_array_on_the_host():
    def step(gpu):
        address = np.zeros(N, np.complex64).ctypes.data
        gpu.exec_c2c(gpu.plan(N)[1], address, address, gpu.FORWARD)

    assert kinds(step) == ["host_pointer"]


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (None, ["destroyed_input"]),
        (lambda gpu, data: gpu.upload(data, np.ones(N * 33, np.complex64)), []),
        (lambda gpu, data: gpu.multiply_conjugate(data, data, N * 33), ["destroyed_input"]),
    ],
    ids=["as it is", "uploaded again", "multiplied by itself"],
)
def test_a_spectrum_that_is_inverted_twice(between, expected):
    sizes = N * 33 * 8, N * N * 4
    step = transforms("C2R", *sizes, shape=(N, N), batch=1, times=2, between=between)
    assert kinds(step) == expected


@pytest.mark.parametrize(
    ("reads", "writes", "expected"),
    [
        ((None, 1, 0), (None, 1, 0), []),
        ((None, 1, N), (None, 1, N), []),
        ((None, 3, 1), (None, 3, 1), ["ignored_layout"]),
        (([N], 1, N // 2), ([N], 1, N), []),
        (([N], 1, N), ([N], 1, N // 2), ["overlapping_output"]),
    ],
)
def test_layouts(reads, writes, expected):
    assert kinds(lambda gpu: gpu.plan_many(1, [N], *reads, *writes, "C2C", 3)) == expected


def test_copies_are_no_steps_of_the_record():
    with fftscope.scope(backend="emulated") as gpu:
        _, data = gpu.malloc(8)
        gpu.upload(data, np.ones(1, np.complex64))
        gpu.download(data, 1)
        gpu.free(data)
    report = gpu.report()
    assert ([step.name for step in report.events], report.timeline.length) == (
        ["allocate", "free"],
        2,
    )
