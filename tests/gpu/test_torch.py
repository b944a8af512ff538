"""Unmodified PyTorch programs, with Triton."""

import pytest
from profiles import (
    counted,
    counts,
    kernel,
    kernels,
    line_at,
    marked,
    sectors_a_load,
    share_with_lines,
    total,
)

STEP = "frameworks/torch_step.py"
SLOW_START = {"extra_seconds": 60}


def check_step(gpu, mode):
    process, profile = gpu.profile(gpu.python("torch", STEP, mode), **SLOW_START)
    softmax = kernel(profile, "softmax_rows")
    gpu.equal("Triton launches", softmax["launches"], process.said["steps"])
    share = share_with_lines(softmax)
    gpu.check(share > 0.9, f"{share:.0%} of {softmax['samples']} samples have lines")
    gpu.equal("counts", softmax["counts_source"], "emulated")
    # torch.compile copies the kernel into a file of its own, so this goes by the instruction.
    loaded = counts(softmax, "LDG")["global_sectors"]
    gpu.equal("sectors loaded", loaded, process.said["bytes"] // 32)
    listing = gpu.read("annotate", "run", "--kernel", "softmax_rows")
    gpu.check("tl.load(source" in listing, "the listing has the Python text")
    libraries = [each for each in profile["kernels"] if each["stalls"] and each["why_no_lines"]]
    gpu.check(len(libraries) >= 5, f"{len(libraries)} kernels without lines keep their stalls")
    gpu.note(f"{counted(profile)} counted, loss {process.said['loss']}")
    return process, softmax


def test_eager_step(gpu):
    process, softmax = check_step(gpu, "eager")
    native = gpu.run(gpu.python("torch", STEP, "eager"), **SLOW_START)
    gpu.equal("loss", process.said["loss"], native.said["loss"])
    cuptis = process.said["cuptis"]
    gpu.check(cuptis.count("libcupti") == 1, f"loaded {cuptis}")

    def share(marker, field):
        return total(softmax["lines"], marked(STEP, marker), field) / softmax["time_ns"]

    spent, caused = share("load", "time_ns"), share("load", "caused_ns")
    most = max(line["caused_ns"] for line in softmax["lines"]) / softmax["time_ns"]
    gpu.check(caused == most > 2 * spent, f"tl.load causes {caused:.0%} and spends {spent:.0%}")
    waits = (line_at(softmax, STEP, "max") or {}).get("waits_for", [])
    moved = total(waits, marked(STEP, "load")) / softmax["time_ns"]
    gpu.check(moved > 0.8 * caused, f"{moved:.0%} is waited for inside tl.max")


@pytest.mark.parametrize("mode", ["graph", "compile"])
def test_step(gpu, mode):
    check_step(gpu, mode)


def test_triton_kernel_that_runs_only_in_a_graph_is_counted(gpu):
    command = gpu.python("torch", STEP, "graph")
    process, profile = gpu.profile(command, "--start", "manual", **SLOW_START)
    softmax = kernel(profile, "softmax_rows")
    gpu.equal("launches", softmax["launches"], process.said["steps"] - 3)
    load = line_at(softmax, STEP, "load")["counts"] or {}
    gpu.equal("sectors loaded", load.get("global_sectors"), process.said["bytes"] // 32)


def test_kernels_beside_nccl_are_counted(gpu):
    process, profile = gpu.profile(gpu.python("torch", "frameworks/torch_nccl.py"), **SLOW_START)
    gpu.equal("sum", process.said["sum"], process.said["cells"])
    gpu.check(
        kernels(profile, "nccl") or kernels(profile, "oneRankReduce"), "NCCL launched a kernel"
    )
    gpu.equal("sectors a load", sectors_a_load(kernel(profile, "every_eighth")), 32)


def test_manual_start_follows_torch_cuda_profiler(gpu):
    command = gpu.python("torch", "frameworks/torch_profilers.py", "start_and_stop")
    _, profile = gpu.profile(command, "--start", "manual", **SLOW_START)
    gpu.equal("launches", profile["launches"], 7)


def test_torch_profiler_after_warpline(gpu):
    command = gpu.python("torch", "frameworks/torch_profilers.py", "torch_profiler")
    process, profile = gpu.profile(command, **SLOW_START)
    gpu.equal("finished", process.said.get("finished"), 1)
    gpu.equal("launches", kernel(profile, "sin_kernel")["launches"], 30)
    gpu.check(
        "MULTIPLE_SUBSCRIBERS" in process.err or "torch.profiler" in process.err, "it says so"
    )


def test_warpline_after_torch_profiler(gpu):
    script = ("frameworks/torch_profilers.py", "warpline_inside", *gpu.program("gpu_plugin.so"))
    process = gpu.run(gpu.python("torch", *script), **SLOW_START)
    gpu.equal("finished", process.said.get("finished"), 1)
    gpu.check("torch.profiler" in process.err, process.err[-300:].strip())
