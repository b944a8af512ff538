// The cubin that programs load into the fake driver. None of it ever runs.

extern "C" __global__ void scale(float* x, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] *= factor;
}

extern "C" __global__ void shift(float* x, float offset) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] += offset;
}

extern "C" __global__ void waiter(const volatile int* flag, int* out) {
  while (flag[blockIdx.x] == 0) {
  }
  out[threadIdx.x] = 1;
}

#ifdef WITH_CALLEE
extern "C" __device__ __noinline__ float square(float x) { return x * x; }

extern "C" __global__ void caller(float* x) { x[threadIdx.x] = square(x[threadIdx.x]); }
#endif
