// A function that is in another translation unit than its kernel, so that it has its own section.

__device__ unsigned Callee(unsigned x, int steps) {
  for (int i = 0; i < steps; ++i) x = (x ^ (x >> 15)) * 0x2c1b3c6d + 1;  // line: callee_loop
  return x;
}
