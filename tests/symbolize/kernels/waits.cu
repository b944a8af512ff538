// Waits whose producers are known by construction. Tests find lines by the words after "@".

#include <cuda_pipeline_primitives.h>

extern "C" __global__ void straight(float* data) {
  const float x = data[threadIdx.x];  // @load
  data[0] = x * x;                    // @use
}

extern "C" __global__ void either(volatile float* data, int n) {
  float x = data[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    data[i] = x * x;
    x = data[n + i];
  }
}

extern "C" __global__ void staged(float* data) {
  __shared__ float tiles[2][32];
  __pipeline_memcpy_async(&tiles[0][threadIdx.x], data + threadIdx.x, 4);  // @older
  __pipeline_commit();
  __pipeline_memcpy_async(&tiles[1][threadIdx.x], data + 32 + threadIdx.x, 4);  // @newer
  __pipeline_commit();
  __pipeline_wait_prior(1);  // @wait_older
  data[64] = tiles[0][0];
  __pipeline_wait_prior(0);  // @wait_all
  data[65] = tiles[1][0];
}
