"""A CuPy RawKernel with line tables, whose time is on line 3."""

import cupy

SOURCE = """extern "C" __global__ void scramble(unsigned* data, int steps) {
  unsigned x = data[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < steps; ++i) x = (x ^ (x >> 15)) * 77777;
  data[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
"""

scramble = cupy.RawKernel(SOURCE, "scramble", options=("-lineinfo",))
data = cupy.zeros(512 * 256, dtype=cupy.uint32)
for _ in range(20):
    scramble((512,), (256,), (data, cupy.int32(20000)))
cupy.cuda.runtime.deviceSynchronize()
