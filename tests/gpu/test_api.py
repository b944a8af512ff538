"""Programs that call Profiler::Start and Stop."""

import os
import sys

import pytest
from profiles import check_spins, counts, kernel, marked, place, share_with_lines, warnings


@pytest.mark.parametrize("scenario", ["before_cuda", "middle"])
def test_profile_holds_the_work_between_start_and_stop(gpu, scenario):
    spin = check_spins(gpu, gpu.report("api", after=gpu.run(f"gpu_api {scenario}")))
    gpu.equal("counts", spin["counts_source"], "emulated")


def test_gather_that_is_launched_once_is_counted(gpu):
    process = gpu.run("gpu_api gather_once")
    for mode in ("lines", "timeline"):
        stores = counts(kernel(gpu.report(mode, after=process), "Gather"), "STG")
        sectors = stores["global_sectors"] / max(stores["global_requests"], 1)
        gpu.equal(f"{mode}: sectors a store", sectors, 32)


def test_start_joins_warpline_run(gpu):
    process, whole = gpu.profile("gpu_api middle")
    check_spins(gpu, whole, 5 + 20 + 7)
    check_spins(gpu, gpu.report("api", after=process))


def test_lines_resolve_after_a_graph_has_run(gpu):
    process = gpu.run("gpu_api after_graph_has_run")
    for name in ("replays", "launches"):
        work = kernel(gpu.report(name, after=process), "Work")
        gpu.check(work["samples"] > 1000, f"{name}: {work['samples']} samples")
        gpu.equal("top line", place(work["lines"][0]), marked("programs/support.h", "scramble"))


def test_many_recordings_are_right_in_flat_memory(gpu):
    recordings = int(os.environ.get("WARPLINE_TEST_RECORDINGS", "10"))
    process = gpu.run(f"gpu_api many_recordings {recordings}", extra_seconds=recordings)
    gpu.equal("kernels of the empty one", gpu.report("empty", after=process)["kernels"], [])
    gpu.equal("right recordings", process.said["right"], recordings)
    growth = (process.said["late_bytes"] - process.said["early_bytes"]) / 1e6
    gpu.check(growth < 20, f"memory grew by {growth:.1f} MB")


def test_modes_can_follow_each_other(gpu):
    process = gpu.run("gpu_api changing_modes")
    for index, source in enumerate(("trace", "events", "trace", "estimate")):
        spin = check_spins(gpu, gpu.report(f"mode{index}", after=process))
        found = spin["time_source"], spin["counts_source"] is not None
        gpu.equal("source, counted", found, (source, source != "estimate"))


def test_options_choose_launches(gpu):
    profile = gpu.report("api", after=gpu.run("gpu_api selection"))
    check_spins(gpu, profile, 5)
    gpu.equal("kernels", len(profile["kernels"]), 1)


def test_run_twice_traces_and_counts(gpu):
    process = gpu.run("gpu_api run_twice")
    work = kernel(gpu.report("api", after=process), "Work")
    gpu.equal("counts", work["counts_source"], "hardware")
    gpu.equal("calls", process.said["calls"], 2)
    gpu.equal("launches and time", (work["launches"], work["time_source"]), (1, "trace"))
    gpu.equal("stores", counts(work, "STG")["instructions"], process.said["warps"])


def test_stop_beside_an_endless_kernel(gpu):
    process = gpu.run("gpu_api stop_beside_endless_kernel", extra_seconds=10)
    profile = gpu.report("api", after=process)
    check_spins(gpu, profile)
    gpu.check("tail_lost" in warnings(profile), f"tail lost, after {process.seconds:.1f} s")


def test_device_can_be_reset_after_stop(gpu):
    process = gpu.run("gpu_api reset_after_stop")
    for name in ("first", "second"):
        spin = kernel(gpu.report(name, after=process), "Spin")
        gpu.equal(name, (spin["launches"], spin["counts_source"]), (20, "emulated"))


def test_hardware_counts_end_with_a_reset(gpu):
    process = gpu.run("gpu_api reset_after_run_twice")
    first, second = (gpu.report(name, after=process) for name in ("first", "second"))
    sources = [kernel(each, "Spin")["counts_source"] for each in (first, second)]
    gpu.equal("counts", sources, ["hardware", "emulated"])
    gpu.check("counting_after_reset" in warnings(second), "the second says why")


def test_graph_that_first_ran_between_recordings_has_lines(gpu):
    work = kernel(gpu.report("second", after=gpu.run("gpu_api graph_between_recordings")), "Work")
    gpu.check(share_with_lines(work) > 0.9, f"{work['samples']} samples with lines")


def test_programs_compiled_at_run_time_stay_apart(gpu):
    profile = gpu.report("api", after=gpu.run("gpu_api compiled_at_run_time", extra_seconds=10))
    for name, line, other in (("First", 3, "Second"), ("Second", 6, "First")):
        gpu.equal(name, place(kernel(profile, name)["lines"][0]), ("default_program", line))
        listing = gpu.read("annotate", "api", "--kernel", name)
        gpu.check(f"Text of {name}" in listing and other not in listing, "with its own text")
    lineless = kernel(profile, "Lineless")
    gpu.near("time without lines", lineless["time_ns"], kernel(profile, "First")["time_ns"], 0.10)
    gpu.check("-lineinfo" in (lineless["why_no_lines"] or ""), "the remedy is named")


HOST = """
import _ctypes, ctypes, sys
for name in b"first.wlp", b"second.wlp":
    plugin = ctypes.CDLL(sys.argv[1])
    plugin.ProfileInto(name)
    _ctypes.dlclose(plugin._handle)
"""


def test_library_can_be_loaded_used_and_closed(gpu):
    process = gpu.run([sys.executable, "-c", HOST, *gpu.program("gpu_plugin.so")])
    for name in ("first", "second"):
        found = kernel(gpu.report(name, after=process), "PluginKernel")
        gpu.equal(f"{name} launches", found["launches"], 10)
        gpu.check(share_with_lines(found) > 0.9, f"{found['samples']} samples with lines")
