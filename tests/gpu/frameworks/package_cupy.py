"""The Python package around a CuPy kernel, whose time is on line 3."""

import warpline
from cupy_kernel import cupy, data, scramble


@warpline.profile(output="own.wlp")
def step():
    for _ in range(7):
        scramble((512,), (256,), (data, cupy.int32(20000)))


step()
(kernel,) = step.profile.kernels
print(f"launches={kernel.launches}")
print(f"line={kernel.lines[0].line}")
print(f"counts={kernel.counts_source}")
