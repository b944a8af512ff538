"""Training steps whose input goes through a Triton kernel.

Usage: torch_step.py eager|compile|graph
"""

import sys
from pathlib import Path

import torch
import triton
import triton.language as tl

ROWS, COLUMNS, STEPS = 16384, 2048, 30


@triton.jit
def softmax_rows(source, target, COLUMNS: tl.constexpr):
    cells = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    x = tl.load(source + cells)  # line: load
    top = tl.max(x, axis=0)  # line: max
    weights = tl.exp(x - top)
    tl.store(target + cells, weights / tl.sum(weights, axis=0))


torch.manual_seed(0)
batch = torch.randn(ROWS, COLUMNS, device="cuda")
labels = torch.randn(ROWS, 64, device="cuda")
model = torch.nn.Sequential(
    torch.nn.Linear(COLUMNS, 256), torch.nn.GELU(), torch.nn.Linear(256, 64)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def loss_of(batch, labels):
    features = torch.empty_like(batch)
    softmax_rows[(ROWS,)](batch, features, COLUMNS=COLUMNS)
    return (model(features) - labels).square().mean()


mode = sys.argv[1]
forward = torch.compile(loss_of, fullgraph=True) if mode == "compile" else loss_of


def step():
    optimizer.zero_grad(set_to_none=True)
    loss = forward(batch, labels)
    loss.backward()
    optimizer.step()
    return loss.detach()


if mode == "graph":
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()
    torch.cuda.profiler.start()  # With --start manual, only the graph is profiled.
    for _ in range(STEPS - 3):
        graph.replay()
else:
    for _ in range(STEPS):
        loss = step()

print(f"steps={STEPS}")
print(f"bytes={batch.nbytes}")
print(f"loss={loss.item().hex()}")
maps = Path("/proc/self/maps").read_text().splitlines()
print(f"cuptis={sorted({line.split()[-1] for line in maps if 'libcupti' in line})}")
