// Kernels whose counts depend on which launch is taken, or on what is in device memory. A warp's
// load of 4 bytes with a stride of N elements takes 4 N sectors, and at most 32.

#include <random>
#include <vector>

#include "support.h"

constexpr int kGrid = 2048;
constexpr int kThreads = kGrid * kBlock;

// The tests tell the instances of a template apart by these names.
struct LaunchedOnce;
struct OnlyInGraph;
struct GrowingGrid;
struct ChangingStride;
struct Directly;
struct InGraph;

template <typename Name>
__global__ void Read(const uint32_t* in, uint32_t* out, int stride) {
  out[ThreadIndex()] = in[ThreadIndex() * stride];
}

__global__ void SparseProduct(const int* row_starts, const int* columns, const float* values,
                              const float* vector, float* product) {
  const int row = ThreadIndex();
  float sum = 0;
  for (int i = row_starts[row]; i < row_starts[row + 1]; ++i) {
    sum += values[i] * vector[columns[i]];
  }
  product[row] = sum;
}

__constant__ int table_of_strides[4];

__global__ void ThroughTable(const uint32_t* in, uint32_t* out) {
  out[ThreadIndex()] = in[ThreadIndex() * table_of_strides[blockIdx.x % 4]];
}

// Like a step of a breadth-first search, it clears the marks that say what to do.
template <typename Name>
__global__ void ClearsItsInput(uint8_t* marks, uint32_t* out) {
  const int i = ThreadIndex();
  if (marks[i] == 0) return;
  marks[i] = 0;
  out[8 * i] = i;  // line: marked_store
}

// Its index is overwritten by the next kernel, as when a framework reuses a buffer.
__global__ void InputIsReused(const uint32_t* index, const uint32_t* in, uint32_t* out) {
  const uint32_t place = index[ThreadIndex()];
  out[ThreadIndex()] = in[place];  // line: reused_gather
}

__global__ void Multiples(uint32_t* index, int factor) {
  index[ThreadIndex()] = ThreadIndex() * factor;
}

// Both secrets decide an address, so a profiler that counts must read them.
__global__ void UsesSecrets(const uint64_t* table, uint32_t* out, uint64_t secret) {
  out[(table[threadIdx.x % 32] ^ secret) % 7 * threadIdx.x] = 1;
}

namespace {

// Rows of 1 to 40 entries in random columns.
void MultiplySparsely(int launches) {
  constexpr int kRows = 128 * kBlock;
  std::minstd_rand random(1);
  std::vector<int> row_starts{0}, columns;
  for (int row = 0; row < kRows; ++row) {
    for (int left = 1 + random() % 40; left > 0; --left) columns.push_back(random() % kRows);
    row_starts.push_back(columns.size());
  }
  const int *starts = Upload(row_starts), *places = Upload(columns);
  const float *values = Allocate<float>(columns.size()), *vector = Allocate<float>(kRows);
  float* product = Allocate<float>(kRows);
  for (int i = 0; i < launches; ++i) {
    SparseProduct<<<kRows / kBlock, kBlock>>>(starts, places, values, vector, product);
  }
  Say("entries", columns.size());
}

void LaunchDirectly(const uint32_t* in, uint32_t* out) {
  Read<LaunchedOnce><<<kGrid, kBlock>>>(in, out, 4);
  MultiplySparsely(20);

  const int strides[] = {2, 2, 2, 2};
  CHECK(cudaMemcpyToSymbol(table_of_strides, strides, sizeof(strides)));
  for (int i = 0; i < 5; ++i) ThroughTable<<<kGrid, kBlock>>>(in, out);

  uint8_t* marks = Allocate<uint8_t>(kThreads);
  CHECK(cudaMemset(marks, 1, kThreads));
  ClearsItsInput<Directly><<<kGrid, kBlock>>>(marks, out);

  uint32_t* index = Allocate(kThreads);
  Multiples<<<kGrid, kBlock>>>(index, 8);
  InputIsReused<<<kGrid, kBlock>>>(index, in, out);
  Multiples<<<kGrid, kBlock>>>(index, 0);
  Finish();
}

}  // namespace

// Only launches that the hardware can count too.
SCENARIO(direct_launches) { LaunchDirectly(Allocate(8 * kThreads), Allocate(8 * kThreads)); }

SCENARIO(hard_to_count) {
  const uint32_t* in = Allocate(64 * kThreads);
  uint32_t* out = Allocate(64 * kThreads);
  LaunchDirectly(in, out);

  for (int i = 0; i < 12; ++i) Read<GrowingGrid><<<2, kBlock>>>(in, out, 1);
  for (int i = 0; i < 8; ++i) Read<GrowingGrid><<<32 * kGrid, kBlock>>>(in, out, 2);
  for (int i = 0; i < 8; ++i) Read<ChangingStride><<<kGrid, kBlock>>>(in, out, i % 2 == 0 ? 1 : 8);

  uint8_t* marks = Allocate<uint8_t>(kThreads);
  const cudaGraphExec_t graph = Capture([&](cudaStream_t stream) {
    Read<OnlyInGraph><<<kGrid, kBlock, 0, stream>>>(in, out, 8);
    CHECK(cudaMemsetAsync(marks, 1, kThreads, stream));
    ClearsItsInput<InGraph><<<kGrid, kBlock, 0, stream>>>(marks, out);
  });
  for (int i = 0; i < 20; ++i) CHECK(cudaGraphLaunch(graph, nullptr));

  constexpr uint64_t kInArgument = 0x5ec2e7a1b2c3d4e5, kInMemory = 0x7ab1e5f6e7d8c9ba;
  UsesSecrets<<<kGrid, kBlock>>>(Upload(std::vector(32, kInMemory)), out, kInArgument);
  Finish();
  Say("secret_argument", kInArgument);
  Say("secret_data", kInMemory);
  Say("warps", kThreads / 32);
  Say("large_grid", 32 * kGrid);
}
