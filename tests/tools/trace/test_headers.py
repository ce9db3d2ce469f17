"""The interposer's table and the meaning of its arguments, against NVIDIA's own headers."""

import re
from pathlib import Path

import pytest

from fftscope.core.layout import Layout
from fftscope.core.transform import Transform, unchecked
from fftscope.tools.trace import entries
from tests.support.headers import constants, real_header

TABLE = Path(entries.__file__).parent / "interposer" / "tracer.h"
LIFECYCLE = r"cufft(Xt)?(Create|(Make)?Plan|SetWorkArea|SetAutoAlloc|Exec|Malloc|Free|Destroy)"
LENGTH_BYTES = {"int *": 4, "long long int *": 8}
MOST_ARGUMENTS = 14


@pytest.fixture(scope="module")
def declared():
    """Each lifecycle function's parameters: the type of each, by name, in order."""
    text = real_header("cufft.h") + real_header("cufftXt.h")
    code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", text)
    return {
        name: {
            parameter: " ".join(type_.replace("*", " *").split())
            for type_, parameter in re.findall(r"([^,]*?)(\w+)\s*(?:,|$)", parameters)
        }
        for name, parameters in re.findall(r"CUFFTAPI\s+(cufft\w+)\s*\(([^)]*)\)", code)
        if re.match(LIFECYCLE, name)
    }


@pytest.fixture(scope="module")
def interposed():
    rows = re.findall(r"X\((cufft\w+), (\w+), (\d)\)", TABLE.read_text())
    return {name: (action, int(width)) for name, action, width in rows}


def test_every_lifecycle_function_is_interposed(declared, interposed):
    assert set(declared) == set(interposed)


def test_arguments_are_where_the_interposer_reads_them(declared, interposed):
    for name, parameters in declared.items():
        names, types, (action, width) = [*parameters], [*parameters.values()], interposed[name]
        assert len(types) <= MOST_ARGUMENTS
        assert not {"float", "double"} & set(types), name  # those travel in other registers
        first = {"CREATE": "cufftHandle *", "PLAN": "cufftHandle *", "FREE": "cudaLibXtDesc *"}
        assert types[0] == first.get(action, "cufftHandle"), name
        assert width == LENGTH_BYTES.get(parameters.get("n"), 0), name
        if width:
            assert names[1:4] == ["rank", "n", "inembed"]
            assert names.index("onembed") == (7 if name == "cufftXtMakePlanMany" else 6)
        second = {
            "execute": ("idata", "input"),
            "allocate": ("descriptor",),
            "auto_allocation": ("autoAllocate",),
        }
        if expected := second.get(entries.event_name(name)):
            assert names[1] in expected, name


@pytest.mark.parametrize(
    ("type_", "data_types", "kind", "precision"),
    [
        ("C2C", (4, 4), "c2c", "single"),
        ("R2C", (0, 4), "r2c", "single"),
        ("C2R", (4, 0), "c2r", "single"),
        ("Z2Z", (5, 5), "c2c", "double"),
        ("D2Z", (1, 5), "r2c", "double"),
        ("Z2D", (5, 1), "c2r", "double"),
    ],
)
def test_each_planners_arguments_are_read_by_their_names(
    declared, type_, data_types, kind, precision
):
    values = {"nx": 11, "ny": 12, "nz": 13, "rank": 2, "batch": 7}
    values |= {"istride": 2, "idist": 3, "ostride": 4, "odist": 5}
    values["type"] = constants("cufft.h")[f"CUFFT_{type_}"]
    values["inputtype"], values["outputtype"] = data_types
    planners = [name for name in declared if entries.event_name(name) == "plan"]
    assert len(planners) == 10
    for name in planners:
        names = [*declared[name], *[""] * MOST_ARGUMENTS][:MOST_ARGUMENTS]
        stored = (512, 21, 22, 0, *(values.get(each, 999) for each in names), 31, 0, 32, 0)
        shape = tuple(values[each] for each in names if each in ("nx", "ny", "nz")) or (21, 22)
        batch = 7 if "batch" in names else 1
        layout = Layout((21, 31), 2, 3, (21, 32), 4, 5) if "inembed" in names else None
        expected = unchecked(Transform(shape, batch, kind, precision, False), layout=layout)
        assert entries.transform_of(name, stored) == expected, name
