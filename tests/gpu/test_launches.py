"""Every launch is seen, and the flags that choose launches choose the right ones."""

import pytest
from profiles import MILLISECOND, counts, kernel, kernels, share_with_lines


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_every_way_to_launch_adds_up(gpu, mode):
    _, profile = gpu.profile("gpu_scenarios every_way_to_launch", "--collect", mode)
    spin = kernel(profile, "Spin")
    gpu.equal("launches", spin["launches"], 63)
    gpu.near(f"time ({spin['time_source']})", spin["time_ns"], 63 * MILLISECOND / 2, 0.05)


@pytest.mark.parametrize(
    ("flags", "mode", "spins", "others"),
    [
        ("--kernel ^Spi", "lines", range(1, 11), 0),
        ("--kernel Spin --skip 2 --launches 5", "lines", range(3, 8), 0),
        ("--kernel Spin --skip 2 --launches 5", "timeline", range(3, 8), 0),
        ("--skip 5000 --launches 6", "timeline", range(1, 4), 3),
        ("--start manual", "lines", range(4, 8), 4),
        ("--start manual", "timeline", range(4, 8), 4),
    ],
    ids=["kernel", "window", "window_traced", "skip_traced", "manual", "manual_traced"],
)
def test_only_the_chosen_launches_are_profiled(gpu, flags, mode, spins, others):
    """`spins` are the lengths, in milliseconds, of the launches of Spin that the flags choose."""
    process, profile = gpu.profile("gpu_scenarios phases", "--collect", mode, *flags.split())
    gpu.equal("finished", process.said.get("finished"), 1)
    spin = kernel(profile, "Spin")
    gpu.equal("Spin launches", spin["launches"], len(spins))
    gpu.equal("other launches", profile["launches"] - spin["launches"], others)
    gpu.equal("kernels", len(profile["kernels"]), 2 if others else 1)
    gpu.near("time", spin["time_ns"], sum(spins) * MILLISECOND, 0.05 if mode == "lines" else 0.02)
    gpu.check(spin["samples"] > 1000, f"{spin['samples']} samples")


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_work_from_before_a_manual_start_is_left_out(gpu, mode):
    flags = ("--collect", mode, "--start", "manual")
    _, profile = gpu.profile("gpu_scenarios start_over_running_work", *flags)
    spin = kernel(profile, "Spin")
    gpu.equal("launches", spin["launches"], 3)
    gpu.near("time", spin["time_ns"], 3 * 2 * MILLISECOND, 0.05)


def test_rerun_traces_and_has_the_hardware_count(gpu):
    _, once = gpu.profile("gpu_scenarios one_launch", name="once")
    process, twice = gpu.profile("gpu_scenarios one_launch", "--rerun")
    for profile, source in (once, "emulated"), (twice, "hardware"):
        work = kernel(profile, "Work")
        gpu.equal("counts", work["counts_source"], source)
        gpu.equal("stores", counts(work, "STG")["instructions"], process.said["warps"])
    gpu.equal("launches and time", (work["launches"], work["time_source"]), (1, "trace"))
    gpu.near("time", work["time_ns"], kernel(once, "Work")["time_ns"], 0.10)


def test_one_tiny_launch_is_listed(gpu):
    _, profile = gpu.profile("gpu_scenarios one_tiny_launch")
    tiny = kernel(profile, "Increment")
    gpu.equal("launches", tiny["launches"], 1)
    explained = tiny["why_no_lines"] or share_with_lines(tiny) > 0  # It may draw a sample.
    gpu.check(explained, f"{tiny['samples']} samples: {tiny['why_no_lines']}")


def test_hard_names_are_short_and_apart(gpu):
    _, profile = gpu.profile("gpu_scenarios hard_names")
    long = kernel(profile, "LongName")
    gpu.check(len(long["name"]) > 2000, f"a name of {len(long['name'])} characters")
    gpu.check(len(long["short_name"]) <= 100, long["short_name"][:120])
    twins = kernels(profile, "Twin")
    gpu.equal("twins' ms", [round(each["time_ns"] / MILLISECOND) for each in twins], [10, 5])
    gpu.equal("their names", len({each["short_name"] for each in twins}), 2)
