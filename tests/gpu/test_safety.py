"""A profiled program ends, and with exactly the results of a native run."""

import os

import pytest
from profiles import counted, kernel, sectors_a_load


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
def test_launches_on_many_threads(gpu, scenario, launches):
    profile = same_as_native(gpu, scenario)
    variants = [each for each in profile["kernels"] if "Variant" in each["name"]]
    gpu.equal("launches", sum(each["launches"] for each in variants), launches)
    gpu.equal("variants counted", sum(each["counts"] is not None for each in variants), 8)
    threads = {each["counts"]["threads"] for each in variants if each["counts"]}
    gpu.check(threads and max(threads) < 1.01 * min(threads), f"threads {sorted(threads)}")


def test_launches_beside_a_persistent_kernel(gpu):
    profile = same_as_native(gpu, "beside_persistent_kernel")
    gpu.equal("launches", profile["launches"], 21)
    gpu.equal("counts", kernel(profile, "Variant<0>")["counts_source"], "emulated")


def test_kernel_with_a_very_long_loop(gpu):
    work = kernel(same_as_native(gpu, "long_kernel"), "Work")
    gpu.equal("sectors a load", sectors_a_load(work), 4)
    gpu.check(work["samples"] > 0, f"{work['samples']} samples")


def test_stream_capture_in_another_thread(gpu):
    profile = same_as_native(gpu, "capture_in_other_thread")
    gpu.equal("direct launches", kernel(profile, "Variant<0>")["launches"], 1 + 12 + 5)
    gpu.equal("graph nodes", kernel(profile, "Variant<1>")["launches"], 5 * 6)


def test_stress(gpu):
    runs = int(os.environ.get("WARPLINE_TEST_STRESS_RUNS", "2"))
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
