"""The Python package, installed from the wheel that WARPLINE_TEST_WHEEL names."""

import importlib.util
import sys
from pathlib import Path

import pytest
from process import using
from profiles import kernel

SLOW_START = {"extra_seconds": 45}


def test_pytorch_is_profiled_in_turns_with_torch_profiler(gpu, site):
    command = using(site, gpu.python("torch", "frameworks/package_torch.py"))
    process = gpu.run(command, status=None, **SLOW_START)
    said = process.said
    for name in ("first", "second", "third"):
        gpu.equal(f"{name} launches", said.get(f"{name}_launches"), 10)
        samples, warnings = said.get(f"{name}_samples", 0), said.get(f"{name}_warnings", "")
        gpu.check(samples > 0, f"{samples} samples")
        gpu.check("still_attached" not in warnings, f"warns [{warnings}]")
    gpu.equal("range", said.get("first_range"), "work")
    gpu.equal("top host line", said.get("first_line", "").strip(), "values.sin_()")
    gpu.equal("times of the timeline", said.get("third_source"), "trace")
    gpu.equal("launches around a pause", said.get("paused_launches"), 7)
    for name in ("torch_after", "torch_again"):
        gpu.equal(f"kernels of {name}", said.get(name), 10)
    growth = said.get("growth_bytes", float("inf")) / 1e6
    gpu.check(growth < 20, f"memory grew by {growth:.1f} MB")
    gpu.check(process.status == 0, f"status {process.status} {process.err[-300:].strip()}")


def test_a_decorated_function_has_its_own_lines_under_the_wheels_command(gpu, site):
    program = gpu.python("cupy", "frameworks/package_cupy.py")
    command = [site / "bin/warpline", "run", "-o", "run.wlp", "--", *program]
    process = gpu.run(using(site, command), "run", **SLOW_START)
    gpu.equal("the function's", process.said, {"launches": 7, "line": 3, "counts": "emulated"})
    whole = kernel(gpu.report("run", after=process), "scramble")
    gpu.equal("the command's launches", whole["launches"], 27)


def test_cupti_is_taken_from_nvidias_wheel(gpu, site):
    nvidia = importlib.util.find_spec("nvidia")
    folders = map(Path, nvidia.submodule_search_locations if nvidia else [])
    folder = next((each for each in folders if any(each.glob("*/lib/libcupti.so*"))), None)
    if folder is None:
        pytest.skip("nvidia-cuda-cupti is not installed")
    (site / "nvidia").symlink_to(folder)
    program = "import warpline\nwith warpline.profile(): print(open('/proc/self/maps').read())"
    maps = gpu.run(using(site, [sys.executable, "-c", program])).out
    (path,) = {line.split(maxsplit=5)[-1] for line in maps.splitlines() if "libcupti" in line}
    gpu.check(Path(path).is_relative_to(folder.resolve()), f"CUPTI is {path}")
