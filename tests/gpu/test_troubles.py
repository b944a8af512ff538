"""When profiling cannot work in full, the program runs on and the user learns why."""

import pytest
from profiles import MILLISECOND, check_work_without_samples, kernel, warnings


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


# In a private mount namespace, the driver's settings seem to keep counters for administrators.
WITHOUT_PERMISSION = """
sed 's/^RmProfilingAdminOnly:.*/RmProfilingAdminOnly: 1/' "$0" >settings &&
mount --bind settings "$0" &&
exec setpriv --bounding-set=-sys_admin,-perfmon --inh-caps=-all "$@"
"""


def test_no_permission_for_counters_still_gives_times_and_counts(gpu):
    gpu.needs("setpriv")
    gpu.needs("unshare")
    restricted = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        WITHOUT_PERMISSION,
        "/proc/driver/nvidia/params",
    ]
    if gpu.run([*restricted, "true"], "probe", status=None).status != 0:
        pytest.skip("this user cannot make a mount namespace and give up capabilities")
    process = gpu.run(restricted + gpu.under_warpline("gpu_scenarios one_launch"), "run")
    profile = gpu.report("run", after=process)
    if profile["samples"] > 0:
        pytest.skip("this CUPTI does not go by the driver's settings file")
    gpu.equal("remedies", process.err.count("NVreg_RestrictProfilingToAdminUsers"), 1)
    check_work_without_samples(gpu, process, profile)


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
