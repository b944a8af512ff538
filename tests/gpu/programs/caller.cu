// With callee.cu, a program that is built with -rdc, and again with -G.

__device__ unsigned Callee(unsigned x, int steps);

__global__ void Caller(unsigned* data, int steps) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = Callee(i, steps);
}

int main() {
  constexpr int kGrid = 512, kBlock = 256;
  unsigned* data = nullptr;
  if (cudaMalloc(&data, kGrid * kBlock * sizeof(*data)) != cudaSuccess) return 1;
  for (int i = 0; i < 20; ++i) Caller<<<kGrid, kBlock>>>(data, 10000);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
