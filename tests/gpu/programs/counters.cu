// Kernels whose traffic is known.

#include <mma.h>

#include "support.h"

template <int kId>
__global__ void CopyVectors(const uint4* in, uint4* out) {
  out[ThreadIndex()] = in[ThreadIndex()];
}

// The vectors are all zeros, so it writes nothing.
__global__ void ReadVectors(const uint4* in, uint4* out) {
  const uint4 value = in[ThreadIndex()];
  if ((value.x | value.y | value.z | value.w) != 0) *out = value;
}

__global__ void MultiplyTiles(float* out, int steps) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(left, __float2half(out[0]));
  wmma::fill_fragment(right, __float2half(out[1]));
  wmma::fill_fragment(sum, 0.0F);
  for (int i = 0; i < steps; ++i) wmma::mma_sync(sum, left, right, sum);
  if (sum.x[0] != 0) wmma::store_matrix_sync(out, sum, 16, wmma::mem_row_major);
}

// Says how many bytes each launch reads. Each reads memory that the L2 cache cannot still hold.
SCENARIO(known_traffic) {
  constexpr int kVectors = 1 << 26;
  constexpr int kParts = 32;
  constexpr int kPart = kVectors / kParts;
  const uint4* in = Allocate<uint4>(kVectors);
  uint4* out = Allocate<uint4>(kVectors);
  float* tile = Allocate<float>();
  Say("whole_bytes", kVectors * sizeof(uint4));
  Say("part_bytes", kPart * sizeof(uint4));

  CopyVectors<0><<<kVectors / kBlock, kBlock>>>(in, out);
  Finish();
  for (int i = 0; i < 3000; ++i) {
    const int first = i % kParts * kPart;
    CopyVectors<1><<<kPart / kBlock, kBlock>>>(in + first, out + first);
  }
  Finish();
  const cudaGraphExec_t graph = Capture([&](cudaStream_t stream) {
    CopyVectors<2><<<kVectors / kBlock, kBlock, 0, stream>>>(in, out);
    ReadVectors<<<kVectors / kBlock, kBlock, 0, stream>>>(in, out);
    MultiplyTiles<<<FullGrid(), kBlock, 0, stream>>>(tile, 2000);
  });
  // Counters are read in windows, which may be 50 ms apart.
  for (int i = 0; i < 600; ++i) CHECK(cudaGraphLaunch(graph, nullptr));
  Finish();
}
