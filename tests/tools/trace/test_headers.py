"""The interposer's tables and the meaning of its arguments, against NVIDIA's own headers."""

import re
from pathlib import Path

import pytest

from fftscope.core.layout import Layout
from fftscope.core.transform import Transform, unchecked
from fftscope.tools.trace import entries
from fftscope.tools.trace.trace_file import PLAN, Action, Flag
from tests.support.headers import constants, real_header

INTERPOSER = Path(entries.__file__).parent / "interposer"
TABLE = (INTERPOSER / "entry_points.h").read_text()
ABOUT_THE_LIBRARY = {"cufftGetVersion", "cufftGetProperty"}
IN_NO_HEADER = {"cufftMakePlanGuru64", "cufftXtMakePlanGuru64", "__cufftXtSetJITCallback_12_7"}
LENGTH_BYTES = {"int *": 4, "long long int *": 8}
MOST_ARGUMENTS = 14


def declarations(text, prefix):
    """Each function's parameters: the type of each, by name, in order."""
    code = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", text)
    found = re.findall(rf"API\s+({prefix}\w+)\s*\(([^)]*)\)", code)
    return {
        name: {
            parameter: " ".join(type_.replace("*", " *").split())
            for type_, parameter in re.findall(r"([^,]*?)(\w+)\s*(?:,|$)", parameters)
        }
        for name, parameters in reversed(found)  # the first is today's
    }


@pytest.fixture(scope="module")
def declared():
    found = declarations(real_header("cufft.h") + real_header("cufftXt.h"), "cufft")
    return {name: each for name, each in found.items() if name not in ABOUT_THE_LIBRARY}


@pytest.fixture(scope="module")
def interposed():
    rows = re.findall(r"X\((_*cufft\w+), (\w+), (\d)\)", TABLE)
    return {name: (action, int(width)) for name, action, width in rows}


def test_the_reader_numbers_actions_and_flags_as_the_interposer_does():
    code = re.sub(r"//[^\n]*", "", (INTERPOSER / "records.h").read_text())
    actions, flags = (re.search(rf"enum {name} {{([^}}]*)", code)[1] for name in ("action", "flag"))
    numbered = [(value, name) for name, value in vars(Action).items() if name.isupper()]
    assert [*enumerate(re.findall(r"\w+", actions))] == numbered
    in_python = {name: str(value) for name, value in vars(Flag).items() if name.isupper()}
    assert dict(re.findall(r"(\w+) = (\d+)", flags)) == in_python


def test_every_function_that_can_fail_is_interposed(declared, interposed):
    assert set(declared) - IN_NO_HEADER <= set(interposed)
    # Older headers lack plan properties and LTO callbacks.
    assert all(re.search("Property|JIT|Guru", name) for name in set(interposed) - set(declared))


def test_arguments_are_where_the_interposer_reads_them(declared, interposed):
    for name, parameters in declared.items():
        names, types, (action, width) = [*parameters], [*parameters.values()], interposed[name]
        assert len(types) <= MOST_ARGUMENTS
        assert not {"float", "double"} & set(types), name  # those travel in other registers
        first = {
            "CREATE": "cufftHandle *",
            "PLAN": "cufftHandle *",
            "QUERY": "int",
            "FREE_DESCRIPTOR": "cudaLibXtDesc *",
        }
        assert types[0] == first.get(action, "cufftHandle"), name
        if action in ("PLAN", "MAKE_PLAN"):
            assert width == LENGTH_BYTES.get(parameters.get("n"), 0), name
        if width:
            assert names[1:4] == ["rank", "n", "inembed"]
            assert names.index("onembed") == (7 if name == "cufftXtMakePlanMany" else 6)
        following = {
            "EXECUTE": (["idata", "odata"], ["input", "output"]),
            "ALLOCATE_DESCRIPTOR": (["descriptor", "format"],),
            "SET_AUTO_ALLOCATION": (["autoAllocate"],),
            "SET_STREAM": (["stream"],),
            "SET_WORK_AREA": (["workArea"],),
        }
        assert names[1:3] in following.get(action, [names[1:3]]), name


def test_the_drivers_streams_are_where_the_interposer_reads_them():
    header = real_header("cuda.h")
    declared = declarations(header, "cu")
    rows = re.findall(r"X\((cu[A-Z]\w+), (\w+), \d, (\w+), (\w+), (\w+)\)", TABLE)
    assert len(rows) > 70
    for name, action, stream_at, versions, twins in rows:
        if name not in declared:  # newer than this toolkit
            continue
        types = [*declared[name].values()]
        assert len(types) <= MOST_ARGUMENTS
        assert not {"float", "double"} & set(types), name
        if action not in ("BARRIER", "GATE") and stream_at != "IN_CONFIG":
            assert stream_at == (
                str(types.index("CUstream")) if "CUstream" in types else "NO_STREAM"
            )
        symbol = re.search(rf"#define {name} +(?:__CUDA_API_(PT..)\()?(\w+)", header)
        assert twins == ((symbol and symbol[1]) or "NONE"), name
        is_v2 = bool(symbol and symbol[2].endswith("_v2"))
        assert versions in ("BOTH", "V2" if is_v2 else "V1"), name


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
    declared, interposed, type_, data_types, kind, precision
):
    values = {"nx": 11, "ny": 12, "nz": 13, "rank": 2, "batch": 7}
    values |= {"istride": 2, "idist": 3, "ostride": 4, "odist": 5}
    values["type"] = constants("cufft.h")[f"CUFFT_{type_}"]
    values["inputtype"], values["outputtype"] = data_types
    planners = [name for name in declared if interposed[name][0] in ("PLAN", "MAKE_PLAN")]
    assert len(planners) == 10
    for name in planners:
        names = [*declared[name], *[""] * MOST_ARGUMENTS][:MOST_ARGUMENTS]
        stored = (512, 21, 22, 0, *(values.get(each, 999) for each in names), 31, 0, 32, 0)
        shape = tuple(values[each] for each in names if each in ("nx", "ny", "nz")) or (21, 22)
        batch = 7 if "batch" in names else 1
        layout = Layout((21, 31), 2, 3, (21, 32), 4, 5) if "inembed" in names else None
        expected = unchecked(Transform(shape, batch, kind, precision, False), layout=layout)
        assert entries.read_plan(name, PLAN.pack(*stored)).transform == expected, name
