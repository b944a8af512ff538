// Calls of every kind: to a function that is not inlined, through a pointer, and to the
// compiler's own helpers. Tests find lines by the words after "@".

__device__ __forceinline__ float Wave(float x) {
  return __sinf(x);  // @wave
}

__device__ __noinline__ float Outlined(float x) {
  return Wave(x) * x;  // @outlined
}

__device__ __noinline__ float Doubled(float x) { return x * 2; }
__device__ __noinline__ float Squared(float x) { return x * x; }
__device__ float (*table[])(float) = {Doubled, Squared};

extern "C" __global__ void direct(float* data) {
  data[threadIdx.x] = Outlined(data[threadIdx.x]);  // @direct
}

extern "C" __global__ void indirect(float* data, int which) {
  data[threadIdx.x] = table[which](data[threadIdx.x]);
}

extern "C" __global__ void divide(float* data, float by) {
  data[threadIdx.x] /= by;  // @divide
}

extern "C" __global__ void tile(float* data) {
  __shared__ float shared[256];
  shared[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = shared[255 - threadIdx.x];
}

extern "C" __global__ void __maxnreg__(24) spill(float* data) {
  volatile float* slots = data;
  float live[40];
#pragma unroll
  for (int i = 0; i < 40; ++i) live[i] = slots[i];
#pragma unroll
  for (int i = 0; i < 40; ++i) slots[i] = live[39 - i];
}

extern "C" __global__ void pick(float* data, int which) {
  float x = data[0];
  switch (which) {
    case 0:
      x = __sinf(x);
      break;
    case 1:
      x = __cosf(x);
      data[9] = 1;
      break;
    case 2:
      x = data[4];
      break;
    case 3:
      x = __expf(x);
      data[7] = 2;
      break;
    case 4:
      x = __logf(x);
      data[17] = 2;
      break;
    case 5:
      x = data[12] * x;
      break;
    case 6:
      x = data[14] + x;
      break;
    case 7:
      x = data[15] - x;
      break;
  }
  data[1] = x;
}
