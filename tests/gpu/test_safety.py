"""A profiled program ends, and with exactly the results of a native run."""

import os

import pytest
from profiles import counted, kernel


def same_as_native(gpu, scenario, **options):
    native = gpu.run(f"gpu_scenarios {scenario}")
    process, profile = gpu.profile(f"gpu_scenarios {scenario}", **options)
    changed = sorted(process.said.items() - native.said.items())
    gpu.check(process.out == native.out, f"changed results: {changed or 'none'}")
    gpu.note(f"{native.seconds:.1f} s natively, {process.seconds:.1f} s profiled")
    return profile


@pytest.mark.parametrize(
    ("scenario", "launches"), [("eight_threads", 8 * 80), ("threads_beside_graph", 4 * 80)]
)
def test_counting_beside_other_threads(gpu, scenario, launches):
    profile = same_as_native(gpu, scenario)
    variants = [each for each in profile["kernels"] if "Variant" in each["name"]]
    gpu.equal("launches", sum(each["launches"] for each in variants), launches)
    gpu.check(counted(profile) >= 4, f"{counted(profile)} kernels counted")
    # The kernels do the same work, so other counts would mean that a window held two launches.
    threads = {each["counts"]["threads"] for each in variants if each["counts"]}
    gpu.check(threads and max(threads) < 1.01 * min(threads), f"threads {sorted(threads)}")


@pytest.mark.parametrize("scenario", ["waits_for_launch", "waits_for_host"])
def test_kernel_that_waits_is_not_counted(gpu, scenario):
    waiter = kernel(same_as_native(gpu, scenario), "WaitFor")
    gpu.equal("launches", waiter["launches"], 5)
    gpu.check(waiter["why_uncounted"], f"{waiter['why_uncounted']}"[:80])


def test_kernel_that_waits_only_when_counted(gpu):
    profile = same_as_native(gpu, "waits_for_launch_after_rehearsal", extra_seconds=10)
    gpu.equal("launches", kernel(profile, "WaitFor")["launches"], 5)


def test_launches_behind_a_slow_counted_one_run_at_full_speed(gpu):
    profile = same_as_native(gpu, "grows_after_rehearsal")
    work = kernel(profile, "Work")
    gpu.equal("launches", work["launches"], 42)
    # A window that held a second launch gives no counts.
    gpu.check(work["counts"], f"counted ({work['why_uncounted']})")


def test_launches_beside_a_persistent_kernel(gpu):
    profile = same_as_native(gpu, "beside_persistent_kernel")
    gpu.equal("launches", profile["launches"], 21)
    gpu.equal("counted", counted(profile), 0)


def test_kernel_too_long_to_count(gpu):
    work = kernel(same_as_native(gpu, "too_long_to_count"), "Work")
    gpu.check(work["why_uncounted"], f"{work['why_uncounted']}"[:80])
    gpu.check(work["samples"] > 0, f"{work['samples']} samples")


def test_stream_capture_in_another_thread(gpu):
    profile = same_as_native(gpu, "capture_in_other_thread")
    gpu.equal("direct launches", kernel(profile, "Variant<0>")["launches"], 1 + 12 + 5)
    gpu.equal("graph nodes", kernel(profile, "Variant<1>")["launches"], 5 * 6)


def test_stress(gpu):
    runs = int(os.environ.get("WARPLINE_TEST_STRESS_RUNS", "3"))
    native = gpu.run("gpu_scenarios stress")
    seconds, kernels_counted = [], 0
    try:
        for seed in range(1, runs + 1):
            process, profile = gpu.profile(f"gpu_scenarios stress {seed}")
            assert process.out == native.out, f"seed {seed} changed the results"
            seconds.append(process.seconds)
            kernels_counted += counted(profile)
    finally:
        gpu.note(
            f"{len(seconds)} of {runs} runs right, the longest {max(seconds, default=0):.1f} s"
        )
    gpu.check(kernels_counted > 0, f"{kernels_counted} kernels counted in all")
