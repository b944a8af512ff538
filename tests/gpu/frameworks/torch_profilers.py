"""PyTorch's own ways to profile.

Usage: torch_profilers.py SCENARIO [gpu_plugin.so]
"""

import ctypes
import sys

import torch
from torch.profiler import ProfilerActivity, profile


def work(launches=10):
    for _ in range(launches):
        values.sin_()
    torch.cuda.synchronize()


values = torch.ones(1 << 26, device="cuda")
work()
scenario = sys.argv[1]
if scenario == "start_and_stop":
    torch.cuda.profiler.start()
    work(7)
    torch.cuda.profiler.stop()
else:
    with profile(activities=[ProfilerActivity.CUDA]):
        work()
        if scenario == "warpline_inside":
            ctypes.CDLL(sys.argv[2]).ProfileInto(b"inside.wlp")
work()
print("finished=1")
