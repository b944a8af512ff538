"""Kernels whose text is in no file, run in cells as ipykernel runs them.

Usage: notebook.py cuda_strings|numba|triton [PLUGIN]

With PLUGIN, each kernel runs once before warpline::Profiler begins, which then writes api.wlp.
Compilers keep their caches in the working folder.
"""

import ctypes
import linecache
import os
import sys
import traceback

os.environ["CUPY_CACHE_DIR"] = os.path.abspath("cupy-cache")
os.environ["TRITON_CACHE_DIR"] = os.path.abspath("triton-cache")

CUPY = '''
import cupy

template = r"""
extern "C" __global__ void scramble(unsigned* data, int steps) {
  unsigned x = data[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < steps; ++i) x = (x ^ (x >> 15)) * FACTOR;
  data[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
"""
data = cupy.zeros(512 * 256, dtype=cupy.uint32)
before_edit, after_edit = (
    cupy.RawKernel(template.replace("FACTOR", factor), "scramble", options=("-lineinfo",))
    for factor in ("77777", "55555")
)


def run_cupy():
    for scramble in [before_edit] * 3 + [after_edit] * 7:
        scramble((512,), (256,), (data, cupy.int32(20000)))
    cupy.cuda.runtime.deviceSynchronize()


steps.append(run_cupy)
'''

CUDA_CORE = '''
try:
    from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch
except ImportError:
    from cuda.core.experimental import Device, LaunchConfig, Program, ProgramOptions, launch

code = r"""
extern "C" __global__ void stir(unsigned* data, int steps) {
  unsigned x = data[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < steps; ++i) x = (x ^ (x >> 13)) * 33333;
  data[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
"""
device = Device()
device.set_current()
stream = device.create_stream()
options = ProgramOptions(arch="sm_%d%d" % tuple(device.compute_capability), lineinfo=True)
compiled = Program(code, "c++", options=options).compile("cubin")
stir = compiled.get_kernel("stir")


def run_cuda_core():
    for _ in range(10):
        launch(stream, LaunchConfig(grid=512, block=256), stir, data.data.ptr, cupy.int32(20000))
    stream.sync()


steps.append(run_cuda_core)
'''

NUMBA = """
import numpy
from numba_cuda_shim import cuda


@cuda.jit(lineinfo=True)
def settle(data, rounds):
    i = cuda.grid(1)
    x = data[i]
    for _ in range(rounds):
        x = 2.5 * x * (1 - x) + 0.01 * x * x * x
    data[i] = x


def run_numba():
    data = cuda.to_device(numpy.full(512 * 256, 0.5))
    for _ in range(10):
        settle[512, 256](data, 5000)
    cuda.synchronize()


steps.append(run_numba)
"""

TRITON = """
import torch
import triton
import triton.language as tl

configs = [triton.Config({"BLOCK": 512}, num_warps=4), triton.Config({"BLOCK": 1024}, num_warps=8)]


@triton.autotune(configs, key=["rounds"])
@triton.jit
def recentre(data, rounds, BLOCK: tl.constexpr):
    cells = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(data + cells)
    for _ in range(rounds):
        total = tl.sum(x, axis=0)
        x -= total / BLOCK
    tl.store(data + cells, x)


values = torch.ones(1 << 20, device="cuda")


def run_triton():
    recentre[lambda config: (values.numel() // config["BLOCK"],)](values, 500)
    torch.cuda.synchronize()


steps.append(run_triton)
"""

DELETED_MODULE = '''
import importlib.util
import tempfile

generated = """import triton
import triton.language as tl

@triton.jit
def halve(data, rounds, BLOCK: tl.constexpr):
    cells = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(data + cells)
    for _ in range(rounds):
        x = x * 0.5 + 0.125
    tl.store(data + cells, x)
"""
with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
    file.write(generated)
    file.flush()
    spec = importlib.util.spec_from_file_location("generated", file.name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.halve[(1024,)](values, 50000, BLOCK=1024)
    torch.cuda.synchronize()
'''

LIBRARY_KERNELS = """
values.view(1024, 1024).t().contiguous()
values.mul(values)
torch.cuda.synchronize()
"""

CELLS = {
    "cuda_strings": [CUPY, CUDA_CORE],
    "numba": [NUMBA],
    "triton": [TRITON, DELETED_MODULE, LIBRARY_KERNELS],
}
steps = []


def attempt(function, *arguments):
    """A failure is printed, so that the other cells still show what they can."""
    try:
        function(*arguments)
    except Exception as error:
        traceback.print_exc()
        print(f"failed={error!r:.200}")


def run_cell(number, text):
    name = f"/tmp/ipykernel_{os.getpid()}/{number}.py"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec"), globals())


def run_steps():
    for step in steps:
        attempt(step)


for number, text in enumerate(CELLS[sys.argv[1]], 1001):
    attempt(run_cell, number, text)
run_steps()
if len(sys.argv) > 2:
    save_profile_of = ctypes.CDLL(sys.argv[2]).SaveProfileOf
    save_profile_of(ctypes.CFUNCTYPE(None)(run_steps), b"api.wlp")
