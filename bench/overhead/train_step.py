"""Times the training step of a transformer, natively or under Proton's PC sampling.

Usage: train_step.py [proton]
"""

# PyTorch and Triton are on machines with a GPU, not on those that lint.
# mypy: disable-error-code="import-not-found"

import statistics
import sys
import time

import torch

torch.manual_seed(0)
options = {"device": "cuda", "dtype": torch.bfloat16}
model = torch.nn.Sequential(
    *(
        torch.nn.TransformerEncoderLayer(1024, 16, 4096, dropout=0, batch_first=True, **options)
        for _ in range(4)
    )
)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
batch, target = torch.randn(2, 16, 512, 1024, **options)


def time_steps(steps: int) -> tuple[float, float]:
    """Nanoseconds a step: until the host has issued all of them, and until the GPU has ended."""
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(steps):
        optimizer.zero_grad(set_to_none=True)
        torch.nn.functional.mse_loss(model(batch), target).backward()
        optimizer.step()
    issued = time.perf_counter_ns()
    torch.cuda.synchronize()
    return (issued - start) / steps, (time.perf_counter_ns() - start) / steps


time_steps(8)
steps = 20
if sys.argv[1:] == ["proton"]:
    from triton import profiler

    profiler.start("proton", backend="cupti", mode="pcsampling")
    time_steps(1)
    steps = 1  # Each takes a large part of a second.

print(f"step_ns={statistics.median(time_steps(steps)[1] for _ in range(5))}")
# One step at a time, since a full queue would hold the host back.
print(f"host_ns={statistics.median(time_steps(1)[0] for _ in range(steps))}", flush=True)
if sys.argv[1:] == ["proton"]:
    profiler.finalize()
