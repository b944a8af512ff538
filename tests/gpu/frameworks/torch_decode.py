"""Decoding steps of a small Llama, of which a few lines in `transformers` take most of the time.

torch_decode.py eager|graph|compiled   takes the steps between cudaProfilerStart and Stop
torch_decode.py eager|graph serve      takes steps until a file named "stop" appears
torch_decode.py eager|graph turns      takes as many steps as each line of its input says
torch_decode.py reference              prints what torch.profiler measures for each line
"""

import collections
import itertools
import json
import os
import sys
import time
import timeit

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

BATCH, CONTEXT, STEPS = 8, 2048, 40
mode = sys.argv[1]
torch.set_default_device("cuda")
torch.set_grad_enabled(False)
config = LlamaConfig(
    hidden_size=2048,
    intermediate_size=5632,
    num_hidden_layers=2,
    num_attention_heads=16,
    num_key_value_heads=4,
)
model = LlamaForCausalLM(config).to(torch.bfloat16).eval()
torch.set_default_device(None)
cache = StaticCache(config=config, max_cache_len=CONTEXT)
tokens = torch.ones(BATCH, 1, dtype=torch.long, device="cuda")
positions = torch.ones_like(tokens)


def decode():
    out = model(input_ids=tokens, position_ids=positions, past_key_values=cache)  # line: model
    return out.logits[:, -1].argmax(-1)


class NameEachLine(TorchDispatchMode):
    """torch.profiler's own stacks name functions, and not their lines."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        frame = sys._getframe(1)
        while frame.f_code.co_filename.startswith(os.path.dirname(torch.__file__) + "/"):
            frame = frame.f_back
        name = f"at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        with torch.profiler.record_function(name):
            return operator(*args, **(kwargs or {}))


def print_reference():
    with torch.profiler.profile() as profile, NameEachLine():
        for _ in range(10):
            decode()
        torch.cuda.synchronize()
    times = collections.Counter()
    for event in profile.events():
        if event.name.startswith("at ") and event.device_type == torch.autograd.DeviceType.CPU:
            times[event.name[3:]] += event.device_time_total * 1000 * STEPS / 10
    print(json.dumps(times))


def served(step):
    cache.reset()
    return step().tolist()


def serve(step):
    """Says what the programs of servers.cu say."""
    expected, wrong, ends = served(step), 0, [time.monotonic()]
    print(f"ready={os.getpid()}", flush=True)
    while not os.path.exists("stop"):
        wrong += served(step) != expected
        ends.append(time.monotonic())
    longest = max(end - begin for begin, end in itertools.pairwise(ends))
    print(f"rounds={len(ends)}\nwrong={wrong}\nlongest_round_ms={longest * 1000:.0f}")


def take_turns(step):
    """Answers each line with how many seconds each of its steps took."""
    for count in sys.stdin:
        print(*timeit.repeat(lambda: served(step), "gc.enable()", number=1, repeat=int(count)))
        sys.stdout.flush()


side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    for _ in range(3):
        decode()
torch.cuda.synchronize()
step = decode
if mode == "reference":
    print_reference()
    sys.exit()
if mode == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        chosen = decode()  # line: capture

    def step():
        graph.replay()
        return chosen


if mode == "compiled":
    step = torch.compile(decode, mode="reduce-overhead")
for _ in range(4):
    step()
torch.cuda.synchronize()
if sys.argv[2:]:
    {"serve": serve, "turns": take_turns}[sys.argv[2]](step)
    sys.exit()
torch.cuda.profiler.start()
for _ in range(STEPS):
    with torch.cuda.nvtx.range("step"):
        step()
torch.cuda.synchronize()
torch.cuda.profiler.stop()
