import sys
from types import SimpleNamespace

import pytest

import fftscope
from fftscope.core.amounts import GIB, MIB

CUBE = "256x256x256"  # 128 MiB


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes these the only packages that can be found. They cannot be imported."""

    def put(cupy=None, has_nvmath=True):
        for name in ["cupy"] * bool(cupy) + ["nvmath"] * has_nvmath:
            (tmp_path / name).mkdir()
            (tmp_path / name / "__init__.py").write_text("raise ImportError")
            (tmp_path / name / "_version.py").write_text(f"__version__ = '{cupy}'")
        monkeypatch.setattr(sys, "path", [str(tmp_path)])

    fit("cupy")  # so that all of fftscope is loaded
    monkeypatch.delenv("CUPY_ACCELERATORS", raising=False)
    for name in ("cupy", "cupy.fft._fft", "nvmath"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    return put


def fit(via, shape=CUBE, budget=8 * GIB, **options):
    return fftscope.fit(shape, budget, via=via, backend="emulated", **{"axes": (0, 2)} | options)


@pytest.mark.parametrize(
    ("version", "has_nvmath", "described", "note"),
    [
        (None, True, "14.2", "No CuPy was found, so this describes 14.2"),
        ("13.6.0", False, "14.2", "13.6 is installed, and may make other copies"),
        ("14.2.0", True, "14.2", "CuPy 14.2, which is installed"),
        ("14.3.1", True, "14.3", "CuPy 14.3, which is installed"),
        ("14.3.0", False, "14.2", "nvmath-python is not"),
        ("15.0.0a1", True, "14.3", "15.0 is installed, and may make other copies"),
    ],
)
def test_the_installed_cupy_is_described(install, version, has_nvmath, described, note):
    install(version, has_nvmath)
    result = fit("cupy")
    assert (result.via, result.framework_version) == ("cupy", described)
    assert result.copy_bytes == (0 if described == "14.3" else 256 * MIB)
    assert any(note in each for each in result.notes)


def test_nvmath_can_be_switched_off(install, monkeypatch):
    install("14.3.0")
    monkeypatch.setenv("CUPY_ACCELERATORS", "cub")
    assert fit("cupy").framework_version == "14.2"


def test_a_cupy_that_is_loaded_is_asked(install, monkeypatch):
    install("14.3.0")
    monkeypatch.setitem(sys.modules, "cupy.fft._fft", SimpleNamespace(_use_nvmath=lambda: False))
    assert fit("cupy").framework_version == "14.2"


def test_a_named_release_overrides_the_installed_one(install):
    install("14.3.0")
    assert [fit(via).framework_version for via in ("cupy-14.2", "torch")] == ["14.2", None]


def test_only_14_3_takes_a_length_of_64_bits():
    assert fit("cupy-14.3", 2**31, 64 * GIB, axes=0).fits
    with pytest.raises(fftscope.InputError, match="32-bit"):
        fit("cupy-14.2", 2**31, 64 * GIB, axes=0)


def test_remedies_are_priced_for_the_same_release():
    result = fit("cupy-14.3", budget=200 * MIB)
    halved = next(remedy for remedy in result.remedies if remedy.id == "r2c")
    assert halved.peak_bytes == fit("cupy-14.3", kind="r2c").peak_bytes


def test_a_verdict_that_a_callback_could_reverse_is_close():
    options = {"shape": "4096x32768", "axes": 1, "kind": "c2r"}  # measured to need 512 MiB more
    needed = fit("cupy-14.3", **options).needed_bytes
    tight = fit("cupy-14.3", budget=needed + 256 * MIB, **options)
    assert (tight.close, tight.upper_bytes > needed + 512 * MIB) == (True, True)
