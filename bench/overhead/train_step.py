"""Times the training step of a transformer, natively or under another profiler.

Usage: train_step.py [proton | stacks]

`proton` is Proton's PC sampling, and `stacks` is torch.profiler with stacks.
"""

# PyTorch and Triton are on machines with a GPU, not on those that lint.
# mypy: disable-error-code="import-not-found"

import multiprocessing
import os
import statistics
import sys
import time

import torch

# The host's speed wanders, so a step that it paces takes turns with a twin that no tool sees.
to_twin, to_parent = multiprocessing.Pipe()
is_twin = os.fork() == 0
if is_twin:
    os.environ.pop("CUDA_INJECTION64_PATH", None)
(to_twin if is_twin else to_parent).close()

torch.manual_seed(0)
options = {"device": "cuda", "dtype": torch.bfloat16}
model = torch.nn.Sequential(
    *(
        torch.nn.TransformerEncoderLayer(1024, 16, 4096, dropout=0, batch_first=True, **options)
        for _ in range(4)
    )
)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)


def time_steps(steps: int, sequences: int) -> tuple[float, float]:
    """Nanoseconds a step: until the host has issued all of them, and until the GPU has ended."""
    batch, target = torch.randn(2, sequences, 512, 1024, **options)
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(steps):
        optimizer.zero_grad(set_to_none=True)
        torch.nn.functional.mse_loss(model(batch), target).backward()
        optimizer.step()
    issued = time.perf_counter_ns()
    torch.cuda.synchronize()
    return (issued - start) / steps, (time.perf_counter_ns() - start) / steps


# With the large batch the GPU sets the pace, and with the small one the host does.
LARGE, SMALL = 96, 4
TURNS = 40


def turn() -> float:
    time_steps(1, SMALL)  # The GPU changes over from the other process.
    return time_steps(8, SMALL)[1]


time_steps(8, SMALL)
if is_twin:
    to_parent.send(0)
    while to_parent.recv():
        to_parent.send(turn())
    os._exit(0)
to_twin.recv()
time_steps(4, LARGE)
proton = sys.argv[1:] == ["proton"]
if proton:
    from triton import profiler

    profiler.start("proton", backend="cupti", mode="pcsampling")
    time_steps(1, SMALL)
if sys.argv[1:] == ["stacks"]:
    torch.profiler.profile(with_stack=True).start()


def median_ns(steps: int, sequences: int, which: int) -> float:
    # Under Proton each step takes about a second.
    rounds = [time_steps(1 if proton else steps, sequences) for _ in range(1 if proton else 5)]
    return statistics.median(each[which] for each in rounds)


print(f"step_ns={median_ns(4, LARGE, 1)}")
# One step at a time, since a full queue would hold the host back.
print(f"host_ns={median_ns(1, LARGE, 0)}")
if proton:
    profiler.finalize()
else:
    own_ns = twin_ns = 0.0
    for _ in range(TURNS):
        own_ns += turn()
        to_twin.send(True)
        twin_ns += to_twin.recv()
    print(f"small_step_ns={own_ns / TURNS}")
    print(f"small_against_twin={own_ns / twin_ns}")
to_twin.send(False)
os.wait()
if sys.argv[1:] == ["stacks"]:
    sys.stdout.flush()
    os._exit(0)  # Only the cost of recording is wanted, and not that of its analysis.
