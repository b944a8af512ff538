"""The Python package beside PyTorch: many profiles, and turns with torch.profiler."""

import os
import resource
from pathlib import Path

import torch
import warpline
from torch.profiler import ProfilerActivity

values = torch.ones(1 << 26, device="cuda")
weights = torch.ones(1 << 20, device="cuda", requires_grad=True)


def say(name, value):
    print(f"{name}={value}", flush=True)


@warpline.range("work")
def work(launches=10):
    for _ in range(launches):
        values.sin_()


def step():
    work()
    weights.square().sum().backward()
    torch.cuda.synchronize()


def sines(profile):
    return next(kernel for kernel in profile.kernels if "sin_kernel" in kernel.name)


def with_warpline(name, **options):
    with warpline.profile(output=f"{name}.wlp", **options) as profile:
        step()
    say(f"{name}_launches", sines(profile).launches)
    say(f"{name}_samples", sines(profile).samples)
    say(f"{name}_range", next((each.range for each in sines(profile).callers), None))
    say(f"{name}_line", next((each.frame.text for each in profile.callers if each.frame), None))
    say(f"{name}_source", sines(profile).time_source)
    say(f"{name}_warnings", ",".join(warning.code for warning in profile.warnings))


def with_torch_profiler(name):
    with torch.profiler.profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]
    ) as profiler:
        step()
    say(name, sum("sin_kernel" in event.name for event in profiler.events()))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


step()
with_warpline("first")

with warpline.profile(output="paused.wlp") as profile:
    work(3)
    profile.pause()
    work(5)
    profile.resume()
    work(4)
say("paused_launches", sines(profile).launches)

for index in range(int(os.environ.get("WARPLINE_TEST_RECORDINGS", "10"))):
    if index == 3:
        early_bytes = resident_bytes()
    with warpline.profile() as profile:
        work(2)
    profile.html()
say("growth_bytes", resident_bytes() - early_bytes)

with_torch_profiler("torch_after")
with_warpline("second")
with_torch_profiler("torch_again")
with_warpline("third", collect="timeline")
