"""Taking turns with torch.profiler, of which this has a stand-in that uses CUPTI as it does."""

import sys

import pytest

PROGRAM = """
import ctypes, sys, threading, time, types, fake_gpu, warpline
gpu = fake_gpu.Gpu()
torch = sys.modules["torch.autograd.profiler"] = types.SimpleNamespace(
    _is_profiler_enabled=False, KinetoStepTracker=types.SimpleNamespace(_step_dict={{}}))
callback = ctypes.CFUNCTYPE(None)(lambda: None)
subscribe = lambda: gpu.call("cuptiSubscribe", ctypes.byref(ctypes.c_void_p()), callback, None)
subscribe()
steps = torch.KinetoStepTracker._step_dict
steps["ProfilerStep"] = 0
steps.pop("ProfilerStep")
{change}
try:
    with warpline.profile() as profile:
        gpu.launch("scale", 2)
    print(profile.launches, profile.samples)
    subscribe()
except warpline.Error as error:
    print(error.code)
"""


def test_a_profile_can_follow_one_that_has_ended_and_leaves_cupti_free(run):
    assert run(sys.executable, "-c", PROGRAM.format(change="")).stdout == "2 20\n"


@pytest.mark.parametrize(
    "change",
    [
        "torch._is_profiler_enabled = True",
        "torch.KinetoStepTracker._step_dict['ProfilerStep'] = 0",
        "torch.KinetoStepTracker._step_dict = {}",
        "threading.Thread(target=lambda: time.sleep(9), daemon=True).start(); time.sleep(0.1)",
        "sys.modules['torch.distributed'] = types.SimpleNamespace(is_initialized=lambda: True)",
        "del torch.KinetoStepTracker",
        "del sys.modules['torch.autograd.profiler']",
        "sys.modules['triton.profiler'] = None",
    ],
)
def test_cupti_is_not_taken_from_a_tool_that_may_be_using_it(run, change):
    assert run(sys.executable, "-c", PROGRAM.format(change=change)).stdout == "another_subscriber\n"
