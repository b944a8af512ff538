"""A function that XLA compiles."""

import jax
import jax.numpy as jnp
import numpy


@jax.jit
def step(x):
    return jnp.tanh(x) * 0.5 + jnp.sin(x)


x = jax.device_put(numpy.ones(1 << 25, dtype=numpy.float32))
for _ in range(30):
    x = step(x)
print(f"value={numpy.asarray(x)[0]}")
print(f"platform={jax.default_backend()}")
