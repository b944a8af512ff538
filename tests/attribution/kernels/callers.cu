// Tests find a line by the word after its "@".

__device__ __forceinline__ float Fetch(const float* from, int i) {
  return __ldcg(from + i);  // @fetch
}

extern "C" __global__ void Inlined(float* out, const float* a, const float* b) {
  const float x = Fetch(a, threadIdx.x);       // @first_fetch
  const float y = Fetch(b, threadIdx.x * 32);  // @second_fetch
  out[threadIdx.x] = x * y;                    // @product
}

extern "C" __global__ void Mixed(float* out, const float* in) {
  extern __shared__ float tile[];
  const float far = in[threadIdx.x];     // @global_load
  const float near = tile[threadIdx.x];  // @shared_load
  out[threadIdx.x] = far * near;         // @mix
}

extern "C" __global__ void Divides(float* out, const float* in) {
  out[0] = in[0] / in[1];  // @first_division
  out[1] = in[2] / in[3];  // @second_division
}

extern "C" __device__ __noinline__ float Shared(float x) {
  return __sinf(x);  // @shared_body
}

extern "C" __global__ void Left(float* out) {
  out[0] = Shared(out[0]);  // @left_call
}

extern "C" __global__ void Right(float* out) {
  out[1] = Shared(out[1]);  // @right_call
}

extern "C" __device__ __noinline__ int Recurse(const int* next, int i) {
  return i <= 0 ? 0 : Recurse(next, next[i]) * Recurse(next, i - 1) + i;
}

extern "C" __global__ void Recursive(int* out) { out[0] = Recurse(out, out[0]); }
