"""A CUDA program in Python, for the fake driver of tests/sampling/fake."""

import ctypes
import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARPLINE_TEST_BUILD", CHECKOUT / "build")).resolve()
DRIVER = BUILD / "tests/fake_cuda/libcuda.so.1"
ENVIRONMENT = {"WARPLINE_CUPTI": str(DRIVER), "WARPLINE_PROCFS": "/nonexistent"}
SAMPLES_PER_LAUNCH = 10


class Gpu:
    """The first GPU's primary context, with the kernels of kernels.cu."""

    def __init__(self):
        self._driver = ctypes.CDLL(str(DRIVER))
        self._context, self._module = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), 0)
        self.call("cuCtxSetCurrent", self._context)
        self._cubin = (BUILD / "tests/cubins/fake_lines.cubin").read_bytes()
        self.call("cuModuleLoadData", ctypes.byref(self._module), self._cubin)

    def call(self, name, *arguments):
        result = getattr(self._driver, name)(*arguments)
        assert result == 0, f"{name} failed with {result}"

    def launch(self, kernel, times=1):
        """Launches two blocks of 128 threads `times` times, and waits for them."""
        function = ctypes.c_void_p()
        self.call("cuCtxSetCurrent", self._context)
        self.call("cuModuleGetFunction", ctypes.byref(function), self._module, kernel.encode())
        values = [ctypes.c_uint64(0x7E00_0000_0000), ctypes.c_uint64(0x7E10_0000_0000)]
        arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
        for _ in range(times):
            self.call("cuLaunchKernel", function, 2, 1, 1, 128, 1, 1, 0, None, arguments, None)
        self.call("cuCtxSynchronize")


def launches(profile):
    return {kernel.name: kernel.launches for kernel in profile.kernels}


def allocated_bytes():
    """What malloc has handed out and not been given back, in all threads."""

    class Info(ctypes.Structure):
        _fields_ = [("fields", ctypes.c_size_t * 10)]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Info
    fields = mallinfo().fields
    mapped, in_heaps = fields[4], fields[7]
    return mapped + in_heaps
