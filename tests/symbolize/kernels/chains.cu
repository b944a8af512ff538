// Inline chains that are known by construction: each kind of marked instruction comes from one line
// only. Tests find lines by the words after "@".

#include "../kernels/leaves.cuh"

__device__ __forceinline__ int Middle(int x) {
  return CountBits(x);  // @middle
}

__device__ __forceinline__ int Outer(int x) {
  return Middle(x);  // @outer
}

extern "C" __global__ void deep(int* data) {
  data[threadIdx.x] = Outer(data[threadIdx.x]);  // @deep
}

extern "C" __global__ void twice(int* data) {
  const int first = Middle(data[threadIdx.x]);  // @first
  data[threadIdx.x] = CountBits(first + 1);     // @second
}

extern "C" __global__ void other(int* data) {
  data[threadIdx.x] = ReverseBits(data[threadIdx.x]);  // @other
}
