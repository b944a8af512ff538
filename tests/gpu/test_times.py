"""A kernel's time is the time that it takes in a native run."""

import pytest
from profiles import kernel

LAUNCHES = {"EverySm": 100, "OneBlock": 40, "Straggler": 40, "LongOnce": 1, "Stream": 100}


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_times_are_native_times(gpu, mode):
    native = gpu.run("gpu_scenarios known_times 1").said
    _, profile = gpu.profile("gpu_scenarios known_times", "--collect", mode)
    for name, launches in LAUNCHES.items():
        found = kernel(profile, name)
        # The trace slows kernels of many tiny blocks, as the docs say.
        allowed = 0.10 if (mode, name) == ("timeline", "Stream") else 0.05
        gpu.near(f"{name} ({found['time_source']})", found["time_ns"], native[name], allowed)
        gpu.equal("launches", found["launches"], launches)


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_kernels_that_queue_for_the_sms_are_no_stragglers(gpu, mode):
    native = gpu.run("gpu_scenarios competing_streams 1").said
    _, profile = gpu.profile("gpu_scenarios competing_streams", "--collect", mode)
    for name in ("Competitor<0>", "Competitor<1>", "Competitor<2>"):
        found = kernel(profile, name)
        gpu.equal(f"{name} unbalanced", found["unbalanced"], False)
        if mode == "lines":
            gpu.near(f"{name} ({found['time_source']})", found["time_ns"], native["alone_ns"], 0.05)


def test_launches_that_find_the_gpu_idle_take_their_traced_time(gpu):
    _, traced = gpu.profile("gpu_scenarios paced_launches", "--collect", "timeline")
    _, profile = gpu.profile("gpu_scenarios paced_launches")
    found = kernel(profile, "EverySm")
    gpu.near(found["time_source"], found["time_ns"], kernel(traced, "EverySm")["time_ns"], 0.05)


def test_stragglers_in_two_streams_keep_their_time(gpu):
    native = gpu.run("gpu_scenarios straggling_streams 1").said
    _, profile = gpu.profile("gpu_scenarios straggling_streams")
    for name in ("LateBlock<0>", "LateBlock<1>"):
        found = kernel(profile, name)
        gpu.equal(f"{name} from", found["time_source"], "events")
        gpu.near(name, found["time_ns"], native["alone_ns"], 0.25)


def test_warps_that_queue_in_the_traces_code_make_no_straggler(gpu):
    _, profile = gpu.profile("gpu_scenarios competing_streams 1", "--collect", "timeline")
    gpu.equal("unbalanced", kernel(profile, "Competitor<0>")["unbalanced"], False)


def test_estimates_allow_for_the_sms_in_use(gpu):
    process, profile = gpu.profile("gpu_scenarios known_times 1", "--collect", "samples")
    for name in ("EverySm", "OneBlock", "LongOnce"):
        found = kernel(profile, name)
        gpu.near(name, found["time_ns"], process.said[name], 0.10)
        gpu.equal("from", found["time_source"], "estimate")


def test_time_of_a_product_that_lowers_the_clock(gpu):
    launches = 600
    native = gpu.run(f"gpu_cublas products {launches}", extra_seconds=15).said
    process, profile = gpu.profile(f"gpu_cublas products {launches}")
    product = profile["kernels"][0]
    gpu.equal(f"launches of {product['short_name'][:30]}", product["launches"], launches)
    gpu.near("product", product["time_ns"] / launches, native["product_ns"], 0.05)
    gpu.note(f"the profiled run itself measured {process.said['product_ns']}")
    gpu.note(f"clock {profile['devices'][0]['clock_hz']}")
