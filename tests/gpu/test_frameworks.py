"""Unmodified programs of CuPy, Numba and JAX."""

import math

import pytest
from profiles import kernel, marked, place

SLOW_START = {"extra_seconds": 45}


def test_cupy_raw_kernel_shows_its_lines(gpu):
    _, profile = gpu.profile(gpu.python("cupy", "frameworks/cupy_kernel.py"), **SLOW_START)
    scramble = kernel(profile, "scramble")
    top = scramble["lines"][0]
    gpu.equal(f"top line of {top['file']}", top["line"], 3)
    gpu.equal("launches", scramble["launches"], 20)
    gpu.equal("counts", scramble["counts_source"], "emulated")


def test_numba_kernel_shows_its_lines(gpu):
    script = "frameworks/numba_kernel.py"
    command = gpu.python("numba", script)
    process = gpu.run(gpu.under_warpline(command), "run", status=None, **SLOW_START)
    if process.status != 0 and gpu.run(command, status=None, **SLOW_START).status != 0:
        pytest.skip(f"Numba fails here without warpline too: {process.err[-300:]}")
    gpu.equal("status", process.status, 0)
    settle = kernel(gpu.report("run", after=process), "settle")
    gpu.equal("top line", place(settle["lines"][0]), marked(script, "loop"))
    gpu.equal("launches", settle["launches"], 20)


def test_jax_kernels_keep_their_time_and_stalls(gpu):
    process, profile = gpu.profile(gpu.python("jax", "frameworks/jax_step.py"), **SLOW_START)
    gpu.equal("platform", process.said["platform"], "gpu")
    expected = 1.0
    for _ in range(30):
        expected = math.tanh(expected) * 0.5 + math.sin(expected)
    gpu.near("value", float(process.said["value"]), expected, 1e-4)
    fusion = profile["kernels"][0]
    gpu.equal(f"launches of {fusion['short_name']}", fusion["launches"], 30)
    gpu.check(fusion["samples"] > 1000, f"{fusion['samples']} samples in {fusion['time_ns']} ns")
