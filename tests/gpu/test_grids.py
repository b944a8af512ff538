"""Grids that wait for each other, run on a part of the GPU, or run where CUPTI hardly sees them."""

import re

import pytest
from profiles import MILLISECOND, kernel, warnings


@pytest.mark.parametrize("mode", ["lines", "timeline"])
@pytest.mark.parametrize("as_graph", [0, 1])
def test_waiting_for_another_grid_is_no_work(gpu, mode, as_graph):
    process, profile = gpu.profile(
        f"gpu_scenarios dependent_launches {as_graph}", "--collect", mode
    )
    early, late = kernel(profile, "Early"), kernel(profile, "Late")
    gpu.near("total", profile["time_ns"], process.said["all_ns"], 0.05)
    gpu.near("ratio", early["time_ns"] / late["time_ns"], 10, 0.1)
    gpu.equal("findings", early["findings"], [])


@pytest.mark.parametrize("as_graph", [0, 1])
def test_kernel_in_a_green_context_is_judged_against_its_sms(gpu, as_graph):
    process, profile = gpu.profile(f"gpu_scenarios green_context {as_graph}")
    found = kernel(profile, "Mix")
    gpu.equal("SMs", found["available_sms"], process.said["sms"])
    gpu.near("utilization", found["sm_utilization"], 1, 0.1)
    gpu.equal("findings", found["findings"], [])


def test_body_of_a_conditional_graph_has_its_time(gpu):
    process, profile = gpu.profile("gpu_scenarios conditional_graph")
    gpu.note(f"{profile['unattributed_samples']} unattributed")
    gpu.near("body", kernel(profile, "Mix")["time_ns"], process.said["all_ns"], 0.1)


def test_two_contexts_on_one_gpu_are_both_sampled(gpu):
    _, profile = gpu.profile("gpu_scenarios two_contexts")
    first, second = kernel(profile, "Mix<0>"), kernel(profile, "Mix<1>")
    gpu.near("time", second["time_ns"], first["time_ns"], 0.05)
    samples = first["samples"], second["samples"]
    gpu.check(min(samples) > 10_000, f"samples {samples}")


def test_set_up_is_not_in_the_first_launch(gpu):
    log = gpu.folder / "log"
    command = gpu.under_warpline("gpu_scenarios only_context", name="idle")
    gpu.run(["env", f"WARPLINE_LOG={log}", *command], "idle")
    gpu.check(re.search("stopped -> running", log.read_text()), "sampling starts with no launch")


@pytest.mark.parametrize("milliseconds", [20, 1500])
def test_quick_exit_keeps_all_launches_and_most_samples(gpu, milliseconds):
    _, profile = gpu.profile(f"gpu_scenarios quick_exit {milliseconds}")
    spin, device = kernel(profile, "Spin"), profile["devices"][0]
    gpu.equal("launches", spin["launches"], milliseconds)
    # A process that leaves at once has recorded its launches, but nothing about its GPU.
    cycles = spin["samples"] * 2**16
    sampled_ns = cycles and 1e9 * cycles / device["sm_count"] / device["clock_hz"]
    missing_ms = milliseconds - sampled_ns / MILLISECOND
    gpu.check(missing_ms <= 600, f"{missing_ms:.0f} ms of samples are missing")


def test_brief_kernel_is_told_a_period_that_gives_a_verdict(gpu):
    _, profile = gpu.profile("gpu_scenarios brief")
    (note,) = (each["message"] for each in profile["warnings"] if each["code"] == "few_samples")
    period = re.search(r"--period (\d+)", note)[1]
    _, again = gpu.profile("gpu_scenarios brief", "--period", period, name="again")
    found = kernel(again, "Mix")
    gpu.check(found["verdict"] != "unknown", f"period {period} gives {found['samples']} samples")
    gpu.check("buffer_overflow" not in warnings(again), "nothing overflows")
