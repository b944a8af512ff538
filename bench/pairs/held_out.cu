// Pairs that the model was not tuned on, one for each kind of finding. A pair that leads to a
// change of the model belongs with the tuning pairs from then on.

#include "harness.h"

namespace pairs {

constexpr int kThreads = 256;

// A banded sparse matrix times a vector. Its entries lie row by row, then slot by slot.
constexpr int kBandSlots = 27;

__global__ void FillBand(const float* random, float* values, int* columns, int row_stride,
                         int slot_stride) {
  const int row = GlobalThread(), rows = GridThreads();
  for (int slot = 0; slot < kBandSlots; ++slot) {
    values[row * row_stride + slot * slot_stride] = random[slot * rows + row];
    columns[row * row_stride + slot * slot_stride] = (row + 128 * slot) % rows;
  }
}

__global__ void BandBefore(const float* values, const int* columns, const float* x, float* y,
                           int slots) {
  const int row = GlobalThread();
  float sum = 0;
  for (int slot = 0; slot < slots; ++slot) {
    sum += values[row * slots + slot] * x[columns[row * slots + slot]];  // fix: Band
  }
  y[row] = sum;
}

__global__ void BandAfter(const float* values, const int* columns, const float* x, float* y,
                          int slots) {
  const int row = GlobalThread(), rows = GridThreads();
  float sum = 0;
  for (int slot = 0; slot < slots; ++slot) {
    sum += values[slot * rows + row] * x[columns[slot * rows + row]];
  }
  y[row] = sum;
}

// A row of powers for each point, as a polynomial fit needs.
constexpr int kPowers = 15;

__global__ void PowersBefore(const float* points, float* rows) {
  const float x = points[GlobalThread()];
  float power = 1;
  for (int k = 0; k < kPowers; ++k) {
    rows[GlobalThread() * kPowers + k] = power;  // fix: Powers
    power *= x;
  }
}

__global__ void PowersAfter(const float* points, float* rows) {
  __shared__ float staged[kThreads * kPowers];
  const float x = points[GlobalThread()];
  float power = 1;
  for (int k = 0; k < kPowers; ++k) {
    staged[threadIdx.x * kPowers + k] = power;
    power *= x;
  }
  __syncthreads();
  for (int k = 0; k < kPowers; ++k) {
    rows[(blockIdx.x * kPowers + k) * kThreads + threadIdx.x] = staged[k * kThreads + threadIdx.x];
  }
}

// The distance of each series from a pattern, by dynamic time warping. Each thread keeps a row of
// its table in shared memory.
constexpr int kLongestPattern = 24;

template <typename Cell>
__device__ void WarpInTime(const float* series, const float* pattern, float* out, int times,
                           int length, Cell cell) {
  constexpr float kFar = 1e9f;
  for (int k = 0; k < length; ++k) cell(k) = kFar;
  for (int t = 0; t < times; ++t) {
    const float value = series[t * GridThreads() + GlobalThread()];
    float diagonal = t == 0 ? 0 : kFar, left = kFar;
#pragma unroll 1
    for (int k = 0; k < length; ++k) {
      const float above = cell(k);  // fix: Warping
      left = fabsf(value - pattern[k]) + fminf(diagonal, fminf(above, left));
      cell(k) = left;  // fix: Warping
      diagonal = above;
    }
  }
  out[GlobalThread()] = cell(length - 1);
}

__global__ void WarpingBefore(const float* series, const float* pattern, float* out, int times,
                              int length) {
  __shared__ float table[kThreads][kLongestPattern];
  WarpInTime(series, pattern, out, times, length,
             [](int k) -> float& { return table[threadIdx.x][k]; });
}

__global__ void WarpingAfter(const float* series, const float* pattern, float* out, int times,
                             int length) {
  __shared__ float table[kLongestPattern][kThreads];
  WarpInTime(series, pattern, out, times, length,
             [](int k) -> float& { return table[k][threadIdx.x]; });
}

// The energy of each channel after a filter, whose history is a ring, then a shift register.
constexpr int kTaps = 16;

__global__ void FilterBefore(const float* signal, float* energies, int times) {
  float history[kTaps] = {};
  float energy = 0;
  for (int t = 0; t < times; ++t) {
    history[t & (kTaps - 1)] = signal[t * GridThreads() + GlobalThread()];  // fix: Filter
    float y = 0;
    for (int k = 0; k < kTaps; ++k) {
      y += history[(t - k) & (kTaps - 1)] * (1.0f / (k + 2));  // fix: Filter
    }
    energy += y * y;
  }
  energies[GlobalThread()] = energy;
}

__global__ void FilterAfter(const float* signal, float* energies, int times) {
  float history[kTaps] = {};
  float energy = 0;
  for (int t = 0; t < times; ++t) {
    for (int k = kTaps - 1; k > 0; --k) history[k] = history[k - 1];
    history[0] = signal[t * GridThreads() + GlobalThread()];
    float y = 0;
    for (int k = 0; k < kTaps; ++k) y += history[k] * (1.0f / (k + 2));
    energy += y * y;
  }
  energies[GlobalThread()] = energy;
}

// The transpose of `a` times `b`, both `depth` by `n`. A thread keeps 8 by 8 sums.
constexpr int kPanel = 128;

__device__ __forceinline__ void MultiplyPanels(const float* a, const float* b, float* c, int n,
                                               int depth) {
  constexpr int kSlice = 8, kOwn = 8, kSide = kPanel / kOwn;
  __shared__ float left[kSlice][kPanel], right[kSlice][kPanel];
  const int x = threadIdx.x % kSide, y = threadIdx.x / kSide;
  float sums[kOwn][kOwn] = {};
  for (int base = 0; base < depth; base += kSlice) {
    for (int part = 0; part < kSlice; part += kThreads / kPanel) {
      const int k = part + threadIdx.x / kPanel, column = threadIdx.x % kPanel;
      left[k][column] = a[(base + k) * n + blockIdx.y * kPanel + column];
      right[k][column] = b[(base + k) * n + blockIdx.x * kPanel + column];
    }
    __syncthreads();
#pragma unroll 2
    for (int k = 0; k < kSlice; ++k) {
      for (int i = 0; i < kOwn; ++i) {
        for (int j = 0; j < kOwn; ++j) {
          sums[i][j] += left[k][i * kSide + y] * right[k][j * kSide + x];
        }
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * kPanel + y) * n + blockIdx.x * kPanel + x;
#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
    for (int j = 0; j < kOwn; ++j) c[(i * n + j) * kSide] = sums[i][j];
  }
}

__global__ void __launch_bounds__(kThreads, 4)  // fix: Product launch
    ProductBefore(const float* a, const float* b, float* c, int n, int depth) {
  MultiplyPanels(a, b, c, n, depth);
}

__global__ void __launch_bounds__(kThreads, 2)
    ProductAfter(const float* a, const float* b, float* c, int n, int depth) {
  MultiplyPanels(a, b, c, n, depth);
}

// The update step of k-means: each point is added to its cluster's sum.
constexpr int kAxes = 4;
constexpr int kClusters = kThreads / kAxes;

__global__ void FillClusters(const float* random, int* clusters) {
  clusters[GlobalThread()] = static_cast<int>(random[GlobalThread()] * kClusters);
}

__global__ void CentroidsBefore(const float* points, const int* clusters, float* sums, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const int cluster = clusters[i];
    for (int axis = 0; axis < kAxes; ++axis) {
      const float coordinate = points[axis * n + i];
      atomicAdd(&sums[axis * kClusters + cluster], coordinate);  // fix: Centroids
    }
  }
}

__global__ void CentroidsAfter(const float* points, const int* clusters, float* sums, int n) {
  __shared__ float own[kAxes * kClusters];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const int cluster = clusters[i];
    for (int axis = 0; axis < kAxes; ++axis) {
      const float coordinate = points[axis * n + i];
      atomicAdd(&own[axis * kClusters + cluster], coordinate);
    }
  }
  __syncthreads();
  atomicAdd(&sums[threadIdx.x], own[threadIdx.x]);
}

// What is owed on loans of very different terms. The fix takes them in an order that puts equal
// terms side by side. Their number is a multiple of 1,024.
__global__ void FillLoans(int* terms, int* order) {
  const int i = GlobalThread();
  const int grade = i * 13 % 32;
  terms[i] = 8 + 2 * grade * grade;
  order[i] = i / 1024 * 1024 + i % 32 * 32 + i / 32 % 32;
}

__global__ void LoansBefore(const float* rates, const int* terms, float* owed) {
  const int loan = GlobalThread();  // fix: Loans
  float rate = 1e-3f * rates[loan], debt = 1;
  for (int day = terms[loan]; day > 0; --day) {  // fix: Loans
    rate += 0.01f * (5e-4f - rate);
    debt += rate * debt - 2e-4f;
  }
  owed[loan] = debt;
}

__global__ void LoansAfter(const float* rates, const int* terms, const int* order, float* owed) {
  const int loan = order[GlobalThread()];
  float rate = 1e-3f * rates[loan], debt = 1;
  for (int day = terms[loan]; day > 0; --day) {
    rate += 0.01f * (5e-4f - rate);
    debt += rate * debt - 2e-4f;
  }
  owed[loan] = debt;
}

// The angles between neighbours on an orbit. One warp solves Kepler's equation for its block.
constexpr float kEccentricity = 0.6f;

__global__ void OrbitBefore(const float* means, float* gaps, int steps) {
  __shared__ float angles[kThreads];
  angles[threadIdx.x] = means[GlobalThread()];
  __syncthreads();
  if (threadIdx.x < 32) {                               // fix: Orbit
    for (int k = threadIdx.x; k < kThreads; k += 32) {  // fix: Orbit
      const float mean = angles[k];
      float angle = mean;
      for (int i = 0; i < steps; ++i) angle = mean + kEccentricity * __sinf(angle);  // fix: Orbit
      angles[k] = angle;
    }
  }
  __syncthreads();
  gaps[GlobalThread()] = fabsf(angles[(threadIdx.x + 1) % kThreads] - angles[threadIdx.x]);
}

__global__ void OrbitAfter(const float* means, float* gaps, int steps) {
  __shared__ float angles[kThreads];
  const float mean = means[GlobalThread()];
  float angle = mean;
  for (int i = 0; i < steps; ++i) angle = mean + kEccentricity * __sinf(angle);
  angles[threadIdx.x] = angle;
  __syncthreads();
  gaps[GlobalThread()] = fabsf(angles[(threadIdx.x + 1) % kThreads] - angle);
}

// An activation function, copied from its formula.
__global__ void GeluBefore(const float* in, float* out, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float x = in[i];
    out[i] = 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)));  // fix: Gelu
  }
}

__global__ void GeluAfter(const float* in, float* out, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float x = in[i];
    out[i] = 0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));
  }
}

// Doubles each side of some volumes, whose sizes are arguments, then constants.
constexpr int kVolumeX = 96, kVolumeY = 80, kVolumeZ = 56;

__device__ inline int TakeCoordinate(int& index, int size) {
  const int rest = index / size, coordinate = index % size;  // fix: Upsample
  index = rest;
  return coordinate;
}

__device__ inline void DoubleSides(const float* in, float* out, int nx, int ny, int nz) {
  int index = GlobalThread();
  const int x = TakeCoordinate(index, nx);
  const int y = TakeCoordinate(index, ny);
  const int z = TakeCoordinate(index, nz);
  out[GlobalThread()] =
      in[((index * (nz >> 1) + (z >> 1)) * (ny >> 1) + (y >> 1)) * (nx >> 1) + (x >> 1)];
}

__global__ void UpsampleBefore(const float* in, float* out, int nx, int ny, int nz) {
  DoubleSides(in, out, nx, ny, nz);
}
__global__ void UpsampleAfter(const float* in, float* out) {
  DoubleSides(in, out, kVolumeX, kVolumeY, kVolumeZ);
}

// The gradient of a bias: a thread for each column, then for each piece of a column.
__global__ void BiasBefore(const float* matrix, float* sums, int rows) {
  float sum = 0;
  for (int row = 0; row < rows; ++row) sum += matrix[row * GridThreads() + GlobalThread()];
  sums[GlobalThread()] = sum;
}

__global__ void BiasAfter(const float* matrix, float* sums, int rows) {
  const int piece = rows / gridDim.y;
  matrix += blockIdx.y * piece * GridThreads();
  float sum = 0;
  for (int row = 0; row < piece; ++row) sum += matrix[row * GridThreads() + GlobalThread()];
  atomicAdd(&sums[GlobalThread()], sum);
}

// Sobel's edge detector, on an image that is two pixels wider and higher than its result.
__device__ inline void FindEdges(const float* image, float* edges, int side) {
  const int x = GlobalThread(), y = blockIdx.y * blockDim.y + threadIdx.y;
  const float* top = image + y * (side + 2) + x;
  const float* middle = top + side + 2;
  const float* bottom = middle + side + 2;
  const float across = top[2] - top[0] + 2 * (middle[2] - middle[0]) + bottom[2] - bottom[0];
  const float down = bottom[0] - top[0] + 2 * (bottom[1] - top[1]) + bottom[2] - top[2];
  edges[y * side + x] = fabsf(across) + fabsf(down);
}

__global__ void EdgesBefore(const float* image, float* edges, int side) {
  FindEdges(image, edges, side);
}
__global__ void EdgesAfter(const float* image, float* edges, int side) {
  FindEdges(image, edges, side);
}

// A tone curve in shared memory, which serves two warps, then sixteen.
constexpr int kCurvePoints = 11264;

__device__ inline void ApplyCurve(const float* curve, const float* in, float* out, int n) {
  __shared__ float table[kCurvePoints];
  for (int k = threadIdx.x; k < kCurvePoints; k += blockDim.x) table[k] = curve[k];
  __syncthreads();
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    out[i] = table[static_cast<int>(in[i] * (kCurvePoints - 1))];
  }
}

__global__ void CurveBefore(const float* curve, const float* in, float* out, int n) {
  ApplyCurve(curve, in, out, n);
}
__global__ void CurveAfter(const float* curve, const float* in, float* out, int n) {
  ApplyCurve(curve, in, out, n);
}

// The Mandelbrot set. Each block takes a band of rows, then rows from all over the picture.
constexpr int kPictureWidth = 4096;
constexpr int kRowsForBlock = 16;

__device__ inline void DrawRow(float* picture, int row, int most) {
  const float ci = -2 + row * __fdividef(4, gridDim.x * kRowsForBlock);
  for (int column = threadIdx.x; column < kPictureWidth; column += blockDim.x) {
    const float cr = -2.5f + column * (4.0f / kPictureWidth);
    float r = 0, i = 0;
    int steps = 0;
    for (; steps < most && r * r + i * i < 16; ++steps) {
      const float next = r * r - i * i + cr;
      i = 2 * r * i + ci;
      r = next;
    }
    picture[row * kPictureWidth + column] = steps;
  }
}

__global__ void FractalBefore(float* picture, int most) {
  for (int k = 0; k < kRowsForBlock; ++k) {
    DrawRow(picture, blockIdx.x * kRowsForBlock + k, most);  // fix: Fractal launch
  }
}

__global__ void FractalAfter(float* picture, int most) {
  for (int k = 0; k < kRowsForBlock; ++k) DrawRow(picture, k * gridDim.x + blockIdx.x, most);
}

namespace {

void RunBand(const Floats& in, const Floats& out) {
  constexpr int kRows = 1 << 22, kGrid = kRows / kThreads, kEntries = kRows * kBandSlots;
  const Floats values(2 * kEntries), indices(2 * kEntries);
  int* const columns = indices.as<int>();
  FillBand<<<kGrid, kThreads>>>(in, values, columns, kBandSlots, 1);
  FillBand<<<kGrid, kThreads>>>(in, values + kEntries, columns + kEntries, 1, kRows);
  Pair(
      "Band", "uncoalesced_load", out,
      [&] { BandBefore<<<kGrid, kThreads>>>(values, columns, in, out, kBandSlots); },
      [&] {
        BandAfter<<<kGrid, kThreads>>>(values + kEntries, columns + kEntries, in, out, kBandSlots);
      });
}

void RunDataPairs(const Floats& in, const Floats& out) {
  constexpr int kPoints = 1 << 23;
  Pair(
      "Powers", "uncoalesced_store", out,
      [&] { PowersBefore<<<kPoints / kThreads, kThreads>>>(in, out); },
      [&] { PowersAfter<<<kPoints / kThreads, kThreads>>>(in, out); });

  constexpr int kGrid = 4096;  // A million series.
  Pair(
      "Warping", "bank_conflict", out,
      [&] { WarpingBefore<<<kGrid, kThreads>>>(in, in, out, 32, kLongestPattern); },
      [&] { WarpingAfter<<<kGrid, kThreads>>>(in, in, out, 32, kLongestPattern); });
  Pair(
      "Filter", "local_array", out, [&] { FilterBefore<<<kGrid, kThreads>>>(in, out, 128); },
      [&] { FilterAfter<<<kGrid, kThreads>>>(in, out, 128); });

  constexpr int kSide = 4096, kDepth = 256;
  const dim3 panels(kSide / kPanel, kSide / kPanel);
  const float* const second = in + kSide * kDepth;
  Pair(
      "Product", "register_spill", out,
      [&] { ProductBefore<<<panels, kThreads>>>(in, second, out, kSide, kDepth); },
      [&] { ProductAfter<<<panels, kThreads>>>(in, second, out, kSide, kDepth); });

  constexpr int kMembers = 1 << 21;
  const Floats indices(kMembers);
  int* const clusters = indices.as<int>();
  const int grid = 8 * SmCount();
  FillClusters<<<kMembers / kThreads, kThreads>>>(in + kAxes * kMembers, clusters);
  Pair(
      "Centroids", "contended_atomic", out,
      [&] { CentroidsBefore<<<grid, kThreads>>>(in, clusters, out, kMembers); },
      [&] { CentroidsAfter<<<grid, kThreads>>>(in, clusters, out, kMembers); });
}

void RunWorkPairs(const Floats& in, const Floats& out) {
  constexpr int kLoans = 1 << 22;
  const Floats indices(2 * kLoans);
  int* const terms = indices.as<int>();
  int* const order = terms + kLoans;
  FillLoans<<<kLoans / kThreads, kThreads>>>(terms, order);
  Pair(
      "Loans", "divergence", out,
      [&] { LoansBefore<<<kLoans / kThreads, kThreads>>>(in, terms, out); },
      [&] { LoansAfter<<<kLoans / kThreads, kThreads>>>(in, terms, order, out); });

  constexpr int kOrbits = 1 << 17;
  Pair(
      "Orbit", "barrier_imbalance", out, [&] { OrbitBefore<<<kOrbits, kThreads>>>(in, out, 24); },
      [&] { OrbitAfter<<<kOrbits, kThreads>>>(in, out, 24); });

  const int size = static_cast<int>(in.size()), grid = 32 * SmCount();
  Pair(
      "Gelu", "double_precision", out, [&] { GeluBefore<<<grid, kThreads>>>(in, out, size); },
      [&] { GeluAfter<<<grid, kThreads>>>(in, out, size); });

  constexpr int kVoxels = 256 * kVolumeX * kVolumeY * kVolumeZ;
  Pair(
      "Upsample", "slow_division", out,
      [&] {
        UpsampleBefore<<<kVoxels / kThreads, kThreads>>>(in, out, kVolumeX, kVolumeY, kVolumeZ);
      },
      [&] { UpsampleAfter<<<kVoxels / kThreads, kThreads>>>(in, out); });
}

void RunShapePairs(const Floats& in, const Floats& out) {
  const int size = static_cast<int>(in.size());
  constexpr int kBlocks = 32;
  const int rows = size / (kBlocks * kThreads);
  Pair(
      "Bias", "small_grid", out,
      [&] { BiasBefore<<<kBlocks, kThreads>>>(in, out, rows); },  // fix: Bias launch
      [&] { BiasAfter<<<dim3(kBlocks, 128), kThreads>>>(in, out, rows); });

  constexpr int kSide = 6144;
  const dim3 many(kSide / 4, kSide / 4), fewer(kSide / 32, kSide / 8);
  Pair(
      "Edges", "small_block", out,
      [&] { EdgesBefore<<<many, dim3(4, 4)>>>(in, out, kSide); },  // fix: Edges launch
      [&] { EdgesAfter<<<fewer, dim3(32, 8)>>>(in, out, kSide); });

  const int grid = 20 * SmCount();
  Pair(
      "Curve", "low_occupancy", out,
      [&] { CurveBefore<<<grid, 64>>>(in, in, out, size); },  // fix: Curve launch
      [&] { CurveAfter<<<grid, 512>>>(in, in, out, size); });

  const int bands = 2 * SmCount();
  Pair(
      "Fractal", "straggler", out, [&] { FractalBefore<<<bands, 1024>>>(out, 512); },
      [&] { FractalAfter<<<bands, 1024>>>(out, 512); });
}

}  // namespace

void RunHeldOutPairs() {
  constexpr int kSize = 1 << 27;
  const Floats in(kSize), out(kSize);
  RunBand(in, out);
  RunDataPairs(in, out);
  RunWorkPairs(in, out);
  RunShapePairs(in, out);
}

}  // namespace pairs
