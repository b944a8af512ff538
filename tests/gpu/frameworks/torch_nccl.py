"""A Triton kernel between the collectives of a NCCL group that has this process alone."""

import os

import torch
import torch.distributed as distributed
import triton
import triton.language as tl

CELLS, BLOCK, STEPS = 1 << 22, 1024, 10


@triton.jit
def every_eighth(source, target, BLOCK: tl.constexpr):
    cells = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + cells, tl.load(source + 8 * cells))


os.environ["NCCL_SOCKET_IFNAME"] = "lo"
os.environ["NCCL_IB_DISABLE"] = "1"
store = distributed.FileStore("store", 1)
distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
source = torch.ones(8 * CELLS, device="cuda")
target = torch.empty(CELLS, device="cuda")
received = torch.empty_like(target)
for _ in range(STEPS):
    # With one rank most collectives are plain copies, but this one launches a kernel of NCCL's.
    distributed.all_to_all_single(received, target)
    every_eighth[(CELLS // BLOCK,)](source, target, BLOCK=BLOCK)
    distributed.all_reduce(target, distributed.ReduceOp.AVG)
print(f"sum={int(received.sum().item())}")
print(f"cells={CELLS}")
distributed.destroy_process_group()
