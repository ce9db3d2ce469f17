"""The numbers that the code takes from NVIDIA's headers."""

import re

import pynvml
import pytest

from fftscope.core import status
from fftscope.core.transform import DATA_TYPE_CODES, FORWARD, INVERSE, TYPE_CODES, TYPES
from fftscope.devices import cuda_stack, cufft, driver, emulated
from tests.support.headers import constants, real_header


def test_statuses():
    enumeration = real_header("cufft.h").split("cufftResult_t")[1].split("}")[0]
    declared = {name: code for name, code in constants("cufft.h").items() if name in enumeration}
    assert len(declared) > 14
    assert {name: status.cufft_status(code) for name, code in declared.items()} == {
        name: name for name in declared
    }
    assert set(status.CUFFT_STATUSES[:17]) - set(declared) <= status.RETIRED_STATUSES


def test_directions_and_types():
    declared = constants("cufft.h")
    assert (declared["CUFFT_FORWARD"], declared["CUFFT_INVERSE"]) == (FORWARD, INVERSE)
    assert declared.get("CUFFT_PLAN_NULL", -1) == emulated._NULL_PLAN
    assert {declared[f"CUFFT_{name}"]: name for name in TYPES} == TYPE_CODES
    assert cufft._UNKNOWN_TYPE not in declared.values()


@pytest.mark.parametrize(("precision", "bits"), [("half", 16), ("single", 32), ("double", 64)])
def test_data_types(precision, bits):
    declared = constants("library_types.h")
    assert DATA_TYPE_CODES[precision] == (
        declared[f"CUDA_R_{bits}F"],
        declared[f"CUDA_C_{bits}F"],
    )


def test_runtime_errors():
    declared = constants("driver_types.h")
    assert declared["cudaErrorInsufficientDriver"] == cuda_stack._INSUFFICIENT_DRIVER
    newer = {"cudaErrorContained", "cudaErrorTensorMemoryLeak"}  # than the first CUDA 12
    assert status.CUDA_CODES.keys() - declared.keys() <= newer
    assert all(declared.get(name, code) == code for name, code in status.CUDA_CODES.items())
    assert declared["cudaErrorNoDevice"] == cuda_stack._NO_DEVICE
    assert {status.CUDA_SUCCESS, status.CUDA_INVALID_VALUE, status.CUDA_OUT_OF_MEMORY} < {*declared}


def test_the_faults_are_the_errors_that_need_a_new_process():
    described = re.findall(
        r"(?s)/\*\*((?:(?!\*/).)*)\*/\s*(cudaError\w+)\s*=", real_header("driver_types.h")
    )
    assert {name for text, name in described if "relaunched" in text} <= status.FAULTS.keys()
    declared = constants("cuda.h")
    for fault in status.FAULTS.values():
        assert declared.get(f"CUDA_ERROR_{fault.driver_name}", fault.code) == fault.code


def test_device_attributes_and_modes():
    declared = constants("cuda.h")
    for name, number in driver._ATTRIBUTES.items():
        assert declared[f"CU_DEVICE_ATTRIBUTE_{name}"] == number
    assert declared["CU_COMPUTEMODE_PROHIBITED"] == driver._PROHIBITED
    assert declared["CU_COMPUTEMODE_EXCLUSIVE_PROCESS"] == driver._EXCLUSIVE_PROCESS
    assert declared["CU_MODULE_EAGER_LOADING"] == driver._EAGER_LOADING


def test_nvml_counts_the_drivers_reserve_apart_from_used_memory():
    structure = real_header("nvml.h").split("struct nvmlMemory_v2_st")[1].split("}")[0]
    names = [name for name, _ in pynvml.c_nvmlMemory_v2_t._fields_]
    assert names == ["version", "total", "reserved", "free", "used"]
    assert sorted(names, key=lambda name: structure.index(f" {name};")) == names
