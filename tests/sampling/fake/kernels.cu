// The cubin that programs load into the fake driver. Only emulation runs its code.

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

extern "C" __global__ void strided(float* x, int stride) { x[threadIdx.x * stride] = 1; }

extern "C" __global__ void scatter(const int* index, float* x) {
  x[index[blockIdx.x * blockDim.x + threadIdx.x]] = 1;
}

// It overwrites the indices that it uses.
extern "C" __global__ void consume(int* index, float* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[index[i]] = 1;
  index[i] = 0;
}

__device__ int table[128];
extern "C" __global__ void lookup(float* x) { x[table[threadIdx.x]] = 1; }

#ifdef WITH_CALLEE
extern "C" __device__ __noinline__ float square(float x) { return x * x; }

extern "C" __global__ void caller(float* x) { x[threadIdx.x] = square(x[threadIdx.x]); }
#endif
