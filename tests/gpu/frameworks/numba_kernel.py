"""A Numba kernel with line tables."""

import numpy
from numba_cuda_shim import cuda


@cuda.jit(lineinfo=True)
def settle(data, steps):
    i = cuda.grid(1)
    x = data[i]
    for _ in range(steps):
        x = 2.5 * x * (1 - x) + 0.01 * x * x * x  # line: loop
    data[i] = x


data = cuda.to_device(numpy.full(512 * 256, 0.5))
for _ in range(20):
    settle[512, 256](data, 5000)
cuda.synchronize()
