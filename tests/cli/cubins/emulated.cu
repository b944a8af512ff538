// Kernels for test_emulate.py, which finds a line by the word after its "@".

__global__ void Transpose(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const float value = in[y * n + x];  // @row_load
  out[x * n + y] = value;             // @column_store
}

__global__ void Tiled(const float* in, float* out, int n) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * n + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * n + threadIdx.x] = tile[threadIdx.x][threadIdx.y];  // @column_load
}

__global__ void Gather(const int* index, const float* in, float* out) {
  const int at = index[threadIdx.x];  // @index_load
  const float value = in[at];         // @gather
  out[threadIdx.x] = value;           // @gathered_store
}

// Threads below `limit` store.
template <typename T>
__global__ void Below(int* out, T limit) {
  if (static_cast<T>(threadIdx.x) < limit) out[threadIdx.x * 8] = 1;  // @below
}
template __global__ void Below(int*, float);
template __global__ void Below(int*, double);
template __global__ void Below(int*, short);

struct View {
  char flag;
  int* data;
  int stride;
};

extern "C" __global__ void Strided(View view) {
  view.data[threadIdx.x * view.stride] = view.flag;  // @strided
}

__global__ void Nothing() {}
