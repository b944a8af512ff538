"""Launches a kernel on the fake driver. As PyTorch does, ctypes lets go of the GIL for that."""

import ctypes
import os
from pathlib import Path

BUILD = Path(os.environ["WARPLINE_TEST_BUILD"])
driver = ctypes.CDLL(str(BUILD / "tests/fake_cuda/libcuda.so.1"))
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
assert driver.cuInit(0) == 0
assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
assert driver.cuCtxSetCurrent(context) == 0
cubin = (BUILD / "tests/cubins/fake_lines.cubin").read_bytes()
assert driver.cuModuleLoadData(ctypes.byref(module), cubin) == 0
assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"scale") == 0


def launch(blocks=1):
    driver.cuCtxSetCurrent(context)
    driver.cuLaunchKernel(kernel, blocks, 1, 1, 128, 1, 1, 0, None, None, None)
