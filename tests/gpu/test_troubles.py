"""When profiling cannot work in full, the program runs on and the user learns why."""

import os
from pathlib import Path

import pytest
from profiles import MILLISECOND, kernel, warnings


def test_doctor_finds_nothing_wrong(gpu):
    process = gpu.run([gpu.warpline, "doctor", *gpu.program("gpu_scenarios")], "doctor")
    gpu.check("libcupti" in process.out, "it names CUPTI's library")


def test_overflow_is_recovered_from_and_reported(gpu):
    process, profile = gpu.profile("gpu_scenarios spin 2000", "--period", "7", extra_seconds=10)
    losses = {"buffer_overflow", "samples_dropped"} & set(warnings(profile))
    gpu.check(losses, f"losses {losses}, after {process.seconds:.1f} s")
    spin = kernel(profile, "Spin")
    gpu.check(spin["samples"] > 0, f"{spin['samples']} samples")
    gpu.near("time", spin["time_ns"], 2000 * MILLISECOND, 0.05)


def test_no_permission_for_counters(gpu):
    gpu.needs("setpriv")
    settings = Path("/proc/driver/nvidia/params")
    if not settings.exists() or "RmProfilingAdminOnly: 1" not in settings.read_text():
        pytest.skip("this driver lets anyone profile")
    if os.geteuid() != 0:
        pytest.skip("only root can give up its capabilities")
    as_in_a_container = ["setpriv", "--bounding-set=-sys_admin,-perfmon", "--inh-caps=-all"]
    process = gpu.run(as_in_a_container + gpu.under_warpline("gpu_scenarios spin 20"), "run")
    gpu.equal("finished", process.said.get("finished"), 1)
    gpu.equal("remedies", process.err.count("NVreg_RestrictProfilingToAdminUsers"), 1)


def test_api_under_nsight_compute(gpu):
    gpu.needs("ncu")
    ncu = ["ncu", "--clock-control", "none", "--kernel-name", "NoSuchKernel"]
    process = gpu.run(ncu + gpu.program("gpu_api middle"), "ncu", extra_seconds=15)
    gpu.equal("finished", process.said.get("finished"), 1)
    message = process.out + process.err
    gpu.check("Nsight" in message, message[-300:].strip())


def test_nsight_compute_under_warpline_says_that_it_cannot_run(gpu):
    gpu.needs("ncu")
    ncu = ["ncu", "--clock-control", "none", "--kernel-name", "NoSuchKernel"]
    command = gpu.under_warpline(ncu + gpu.program("gpu_scenarios spin 20"))
    process = gpu.run(command, "run", status=1, extra_seconds=15)
    message = process.out + process.err
    gpu.check("libwarpline_inject" in message, message[:300].strip())
