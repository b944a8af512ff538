// Divergence: a population settles in each inhabited cell of a map, and one cell in eight is
// inhabited.

#include <cmath>
#include <vector>

#include "example.h"

constexpr int kCells = 1 << 22;
constexpr int kGenerations = 1024;
constexpr int kBlock = 256;

// A thread for each cell. Every warp runs the whole loop for the 4 of its 32 threads that need it.
__global__ void SettleEveryCell(const float* growth, float* population) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  const float rate = growth[cell];
  if (rate > 0) {
    float size = 0.5f;
    for (int i = 0; i < kGenerations; ++i) {
      size = rate * size * (1 - size);
    }
    population[cell] = size;
  }
}

// The fix: list the cells that have work, and start a thread for each of those.
__global__ void SettleListedCells(const int* cells, const float* growth, float* population) {
  const int cell = cells[blockIdx.x * blockDim.x + threadIdx.x];
  const float rate = growth[cell];
  float size = 0.5f;
  for (int i = 0; i < kGenerations; ++i) {
    size = rate * size * (1 - size);
  }
  population[cell] = size;
}

bool IsSettled(const std::vector<float>& rates, const std::vector<float>& population) {
  for (int cell = 0; cell < kCells; ++cell) {
    const float expected = rates[cell] > 0 ? 1 - 1 / rates[cell] : 0;
    if (!(std::abs(population[cell] - expected) < 1e-4f)) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  const example::Example example(argc, argv);
  std::vector<float> rates(kCells);
  std::vector<int> inhabited;
  for (int cell = 0; cell < kCells; cell += 8) {
    rates[cell] = 1.5f + static_cast<float>(cell) / kCells;
    inhabited.push_back(cell);
  }
  const example::GpuArray<int> cells(inhabited);
  const example::GpuArray<float> growth(rates), slow(kCells), fast(kCells);

  example.Run([&] {
    for (int i = 0; i < 50; ++i) {
      SettleEveryCell<<<kCells / kBlock, kBlock>>>(growth, slow);
      SettleListedCells<<<inhabited.size() / kBlock, kBlock>>>(cells, growth, fast);
    }
  });

  if (!IsSettled(rates, slow.ToHost()) || !IsSettled(rates, fast.ToHost())) {
    example::Fail("A population is wrong.");
  }
}
