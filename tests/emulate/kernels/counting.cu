// Kernels whose counts follow from their arguments. Tests find a line by the word after "// @".

#include <cuda_pipeline.h>

#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void

__device__ int Thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL Strided(float* out, const float* in, int stride, int n) {
  if (Thread() >= n) return;
  const float value = in[Thread() * stride];  // @load
  out[Thread()] = value;                      // @store
}

KERNEL Widths(char* bytes, double* doubles, float4* vectors, int offset) {
  bytes[Thread()] = 1;                          // @byte
  doubles[Thread() + offset] = 1;               // @double
  vectors[Thread()] = make_float4(1, 2, 3, 4);  // @vector
}

KERNEL Column(float* out, int row_floats) {
  extern __shared__ float tile[];
  tile[threadIdx.x * row_floats] = out[threadIdx.x];  // @column
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x / 2];  // @row
}

KERNEL WideShared(float4* out, int stride, int lanes_alike) {
  extern __shared__ float4 vectors[];
  out[threadIdx.x] = vectors[threadIdx.x / lanes_alike * stride];  // @load
}

KERNEL Generic(int* global, int which) {
  __shared__ int shared[64];
  int local[64];
  for (int i = 0; i < 64; ++i) local[i] = i;
  int* const pointer = which == 0 ? global : which == 1 ? shared : local;
  global[threadIdx.x] = pointer[threadIdx.x * 2];  // @load
}

KERNEL AsyncCopy(float4* out, const float4* in, int stride) {
  __shared__ float4 tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x * stride], sizeof(float4));  // @copy
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x];
}

KERNEL Matrices(uint4* out, int row_bytes) {
  extern __shared__ char rows[];
  const unsigned address = __cvta_generic_to_shared(rows + threadIdx.x * row_bytes);
  uint4 v;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "r"(address));
  out[threadIdx.x] = v;
}

#if __CUDA_ARCH__ >= 900
KERNEL BulkCopy(const char* in, int bytes, int* out) {
  extern __shared__ char rows[];
  __shared__ unsigned long long arrived;
  const unsigned barrier = __cvta_generic_to_shared(&arrived);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes));
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(unsigned(__cvta_generic_to_shared(rows))),
        "l"(in + blockIdx.x * bytes), "r"(bytes), "r"(barrier));
  }
  __syncthreads();
  for (unsigned done = 0; done == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(barrier));
  }
  out[Thread()] = rows[threadIdx.x];  // @after
}

struct alignas(64) TensorMap {
  unsigned words[32];
};

KERNEL CopyByMapInMemory(const TensorMap* map, int x) {
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.tile.bulk_group"
      " [%0, {%1, %1, %1}], [%1];" ::"l"(map),
      "r"(x));
}

KERNEL TensorCopy(const __grid_constant__ TensorMap map, int x) {
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.tile.bulk_group"
      " [%0, {%1, %1, %1}], [%1];" ::"l"(&map),
      "r"(x));  // @box
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.im2col_no_offs.bulk_group"
      " [%0, {%1, %1, %1}], [%1];" ::"l"(&map),
      "r"(x));  // @columns
}
#endif

// These are for the study of whole blocks.
KERNEL Smooth(const float* in, float* out, int width) {
  const int at =
      (blockIdx.y * blockDim.y + threadIdx.y + 1) * width + blockIdx.x * blockDim.x + threadIdx.x;
  out[at] = in[at - width] + in[at] + in[at + width];  // @smooth
}

KERNEL Product(const float* a, const float* b, float* c, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    const float left = a[y * n + k];  // @left
    sum += left * b[k * n + x];       // @right
  }
  c[y * n + x] = sum;
}

KERNEL TwoPasses(const float* in, float* out, int columns) {
  const float* const row = in + size_t{blockIdx.x} * columns;
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += row[i];  // @first_pass
  float spread = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x)
    spread += fabsf(row[i] - sum);  // @second_pass
  out[Thread()] = spread;
}

#if __CUDA_ARCH__ >= 900
__device__ __forceinline__ void Await(unsigned barrier, int parity) {
  for (unsigned done = 0; done == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(barrier), "r"(parity));
  }
}

// The last warp fills three stages, and the others empty them.
KERNEL Stages(const char* in, int tiles) {
  extern __shared__ char stages[];
  const unsigned full = __cvta_generic_to_shared(stages);
  const unsigned empty = full + 64;
  if (threadIdx.x == blockDim.x - 32) {
#pragma unroll 1
    for (int i = 0; i < tiles; ++i) {
      Await(empty + i % 3 * 8, i / 3 % 2);  // @await_empty
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 1024, "
          "[%2];" ::"r"(full + 1024),
          "l"(in + (blockIdx.x * tiles + i) * 1024), "r"(full + i % 3 * 8));
    }
  } else if (threadIdx.x < blockDim.x - 32) {
#pragma unroll 1
    for (int i = 0; i < tiles; ++i) {
      Await(full + i % 3 * 8, i / 3 % 2);  // @await_full
      const unsigned done = empty + i % 3 * 8;
      asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(done));  // @release
    }
  }
}
#endif

KERNEL SeldomEnabled(int* out) {
  int* const anywhere = out + clock();
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; @p st.global.u32 [%0], 1; }" ::"l"(anywhere),
               "r"(threadIdx.x));  // @store
  out[threadIdx.x] = 2;
}

KERNEL Diverge(volatile int* out, int first) {
  if (threadIdx.x < first) {
#pragma unroll 1
    for (int i = 0; i < threadIdx.x; ++i) out[i] = 1;  // @loop
  }
  __syncwarp();
  out[threadIdx.x] = 2;  // @after
}

KERNEL Switch(volatile int* out, int modulus) {
  switch (threadIdx.x % modulus) {
    case 0:
      out[1] = out[11];  // @zero
      break;
    case 1:
      out[2] = out[12] + out[22];
      break;
    case 2:
      out[3] = out[13] * out[23];
      break;
    case 3:
      out[4] = out[14] - out[24];  // @three
      break;
    case 4:
      out[5] = out[15] ^ out[25];
      break;
    case 5:
      out[6] = out[16] | out[26];
      break;
  }
}

__device__ __noinline__ int Visit(volatile int* out, int depth) {
  out[depth] = 1;  // @visit
  return depth == 0 ? 1 : Visit(out, depth - 1) + Visit(out, depth - 1);
}

KERNEL Recurse(int* out, int depth) {
  const int leaves = Visit(out, depth);
  out[threadIdx.x * leaves] = 2;  // @after
}

KERNEL AcrossLanes(volatile int* out, int limit) {
  int sum = threadIdx.x < limit;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x < sum) out[0] = 1;  // @sum
  const unsigned votes = __ballot_sync(~0U, threadIdx.x % 4 == 0);
  if (threadIdx.x < __popc(votes)) out[1] = 1;                                    // @ballot
  if (threadIdx.x < __popc(__match_any_sync(~0U, threadIdx.x / 16))) out[2] = 1;  // @match
  if (__shfl_up_sync(~0U, threadIdx.x, 3, 8) == threadIdx.x) out[3] = 1;          // @up
}

KERNEL LocalTable(float* out, int step) {
  int table[16];
  for (int i = 0; i < 16; ++i) table[i * 5 % 16] = i * step;
  out[table[threadIdx.x % 16]] = 1;  // @store
}

KERNEL SharedTable(float* out, int step) {
  __shared__ int table[64];
  table[threadIdx.x] = threadIdx.x * step;
  __syncthreads();
  out[table[63 - threadIdx.x]] = 1;  // @store
}

KERNEL Mathematics(float* data, double* doubles, int n) {
  assert(data[Thread()] < 1e9F);
  const float x = data[Thread()];
  data[Thread() + n] = expf(x) / sqrtf(x) + rsqrtf(x) + 1 / x + __expf(x) + logf(x);
  doubles[Thread()] = sqrt(doubles[Thread()]) / x;  // @last
}

KERNEL Print(int* out, int stride) {
  if (threadIdx.x == 0) printf("%d\n", stride);
  out[threadIdx.x * stride] = 1;  // @after
}

KERNEL LongLoop(float* out, const float* in, long long n) {
  float sum = 0;
  for (long long i = threadIdx.x; i < n; i += blockDim.x) sum += in[i];  // @loop
  out[threadIdx.x] = sum;                                                // @after
}

KERNEL Triangle(volatile int* out, int n) {
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
#pragma unroll 1
    for (int j = 0; j < i; ++j) out[threadIdx.x] = j;  // @inner
  }
}

// Its stage and its alignment come round again, and its last iterations load nothing.
KERNEL Pipeline(volatile int* out, int n, int stages) {
  int stage = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i) {
    if (i + 10 < n) out[i + threadIdx.x] = 1;  // @ahead
    if (++stage == stages) {
      stage = 0;
      out[threadIdx.x] = 2;  // @wrap
    }
  }
}

// The test for its end stands still for a while, and then moves.
KERNEL Deceptive(volatile int* out, int n) {
#pragma unroll 1
  for (int i = 0; i < 1000 * n && i / 100 != n; ++i) out[0] = i;  // @loop
}

KERNEL Endless(volatile unsigned* out, unsigned end) {
  for (unsigned x = 1; x != end; x = x * 1664525 + 1013904223) out[0] = x;  // @loop
  out[threadIdx.x] = 1;                                                     // @after
}

KERNEL Edges(volatile int* out) {
  if (blockIdx.x == 0 && blockIdx.y == gridDim.y - 1) out[0] = 1;  // @corner
  if (blockIdx.x == gridDim.x - 1) out[1] = 1;                     // @side
#pragma unroll 1
  for (int i = 0; i <= blockIdx.y; ++i) out[2] = i;  // @causal
}

KERNEL Gather(float* out, const float* in, const int* indices) {
  const int index = indices[Thread()];  // @index
  const float value = in[index];        // @gather
  out[Thread()] = value;                // @store
}

KERNEL SparseProduct(float* y, const int* rows, const int* columns, const float* values,
                     const float* x) {
  float sum = 0;
  const int end = rows[Thread() + 1];  // @rows
#pragma unroll 1
  for (int i = rows[Thread()]; i < end; ++i) {  // @rows
    const float factor = x[columns[i]];         // @gather
    sum += values[i] * factor;                  // @values
  }
  y[Thread()] = sum;  // @store
}

__constant__ int strides[4];
__device__ int table[32];

KERNEL Variables(float* out) {
  out[threadIdx.x * strides[1]] = 1;  // @constant
  out[table[threadIdx.x]] = 2;        // @device
}

KERNEL InPlace(int* written, const volatile int* flag, int* read, float* out) {
  written[threadIdx.x] = threadIdx.x * 8;
  __syncthreads();
  out[read[63 - threadIdx.x]] = *flag;  // @store
}

KERNEL Spin(volatile int* flag, float* out, int stride) {
  while (*flag == 0) {  // @spin
  }
  out[threadIdx.x * stride] = 1;  // @after
}

KERNEL Append(int* count, float* out) {
  const int at = atomicAdd(count + threadIdx.x, 1);  // @atomic
  out[at] = 1;                                       // @store
}

// Only the lower half of `packed` is known.
KERNEL HalfKnown(float* out, const unsigned* in, int stride) {
  unsigned packed;
  asm volatile("prmt.b32 %0, %1, %2, 0x7610;" : "=r"(packed) : "r"(threadIdx.x), "r"(in[0]));
  out[0] = packed;
  out[(packed & 0xffff) * stride] = 1;  // @store
}
