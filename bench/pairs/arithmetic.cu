// Pairs whose fault is in what they compute, or in which threads compute it.

#include <cstdint>

#include "harness.h"

namespace pairs {

// Two species lie interleaved and follow different rules. The fix gives each warp one species.
__global__ void SpeciesBefore(const float* in, float* out, int steps) {
  const int i = GlobalThread();  // fix: Species
  float x = in[i];
  if (i % 2 == 0) {  // fix: Species
    for (int step = 0; step < steps; ++step) x = 2.8f * x * (1.0f - x);
  } else {
    for (int step = 0; step < steps; ++step) x = (0.3f * x + 0.2f) * x + 0.1f;
  }
  out[i] = x;
}

__global__ void SpeciesAfter(const float* in, float* out, int steps) {
  const int warp = GlobalThread() / 32;
  const int i = warp / 2 * 64 + threadIdx.x % 32 * 2 + warp % 2;
  float x = in[i];
  if (warp % 2 == 0) {
    for (int step = 0; step < steps; ++step) x = 2.8f * x * (1.0f - x);
  } else {
    for (int step = 0; step < steps; ++step) x = (0.3f * x + 0.2f) * x + 0.1f;
  }
  out[i] = x;
}

// Scales each row to a sum of one.
constexpr int kRowLength = 512;

__global__ void NormalizeBefore(const float* in, float* out) {
  __shared__ float row[kRowLength];
  __shared__ float scale;
  const float value = in[GlobalThread()];
  row[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x == 0) {
    float sum = 0;
    for (int k = 0; k < kRowLength; ++k) sum += row[k];  // fix: Normalize
    scale = __frcp_rn(sum);
  }
  __syncthreads();
  out[GlobalThread()] = value * scale;
}

__global__ void NormalizeAfter(const float* in, float* out) {
  const float value = in[GlobalThread()];
  out[GlobalThread()] = value * __frcp_rn(BlockSum(value));
}

__global__ void SpringBefore(const float* in, float* out, float dt, int steps) {
  float x = in[GlobalThread()], v = 0;
  for (int step = 0; step < steps; ++step) {
    v = 0.99 * v - 0.5 * dt * x;  // fix: Spring
    x += dt * v;
  }
  out[GlobalThread()] = x;
}

__global__ void SpringAfter(const float* in, float* out, float dt, int steps) {
  float x = in[GlobalThread()], v = 0;
  for (int step = 0; step < steps; ++step) {
    v = 0.99f * v - 0.5f * dt * x;
    x += dt * v;
  }
  out[GlobalThread()] = x;
}

// The sum of Lorentzian peaks at each point.
__global__ void SpectrumBefore(const float2* peaks, float* out, int count) {
  const float x = GlobalThread() * 1e-6f;
  float sum = 0;
  for (int k = 0; k < count; ++k) {
    const float2 peak = peaks[k];
    const float distance = x - peak.x;
    sum += peak.y / (distance * distance + 0.01f);  // fix: Spectrum
  }
  out[GlobalThread()] = sum;
}

__global__ void SpectrumAfter(const float2* peaks, float* out, int count) {
  const float x = GlobalThread() * 1e-6f;
  float sum = 0;
  for (int k = 0; k < count; ++k) {
    const float2 peak = peaks[k];
    const float distance = x - peak.x;
    sum += __fdividef(peak.y, distance * distance + 0.01f);
  }
  out[GlobalThread()] = sum;
}

// A Monte Carlo integral, with a random number generator whose modulus is an argument.
constexpr uint64_t kModulus = (uint64_t{1} << 31) - 1;

__global__ void LehmerBefore(float* out, uint64_t modulus, int draws) {
  uint64_t state = GlobalThread() + 1;
  float sum = 0;
  for (int k = 0; k < draws; ++k) {
    state = state * 48271 % modulus;  // fix: Lehmer
    const float x = static_cast<uint32_t>(state) * 0x1p-31f;
    sum += x * x * (3.0f - 2.0f * x);
  }
  out[GlobalThread()] = sum;
}

__global__ void LehmerAfter(float* out, int draws) {
  uint64_t state = GlobalThread() + 1;
  float sum = 0;
  for (int k = 0; k < draws; ++k) {
    state = state * 48271 % kModulus;
    const float x = static_cast<uint32_t>(state) * 0x1p-31f;
    sum += x * x * (3.0f - 2.0f * x);
  }
  out[GlobalThread()] = sum;
}

// No fault: the kernel is bound by bandwidth, so halving its series gains nothing.
template <int kTerms>
__device__ float4 Series(float4 x) {
  float4 y = {};
#pragma unroll
  for (int k = kTerms; k > 0; --k) {
    const float c = 1.0f / (1 << k);
    y = {y.x * x.x + c, y.y * x.y + c, y.z * x.z + c, y.w * x.w + c};  // fix: Halved
  }
  return y;
}

__global__ void HalvedBefore(const float4* in, float4* out) {
  const float4 x = in[GlobalThread()];
  out[GlobalThread()] = Series<24>(x);
}

__global__ void HalvedAfter(const float4* in, float4* out) {
  const float4 x = in[GlobalThread()];
  out[GlobalThread()] = Series<12>(x);
}

void RunArithmeticPairs() {
  constexpr int kSize = 1 << 26;
  const Floats in(kSize), out(kSize);
  const int grid = 32 * SmCount();
  Pair(
      "Species", "divergence", out, [&] { SpeciesBefore<<<grid, 256>>>(in, out, 2000); },
      [&] { SpeciesAfter<<<grid, 256>>>(in, out, 2000); });
  constexpr int kRows = kSize / kRowLength / 2;
  Pair(
      "Normalize", "barrier_imbalance", out,
      [&] { NormalizeBefore<<<kRows, kRowLength>>>(in, out); },
      [&] { NormalizeAfter<<<kRows, kRowLength>>>(in, out); });
  Pair(
      "Spring", "double_precision", out, [&] { SpringBefore<<<grid, 256>>>(in, out, 1e-3f, 1000); },
      [&] { SpringAfter<<<grid, 256>>>(in, out, 1e-3f, 1000); });
  Pair(
      "Spectrum", "slow_division", out,
      [&] { SpectrumBefore<<<grid, 256>>>(in.as<float2>(), out, 512); },
      [&] { SpectrumAfter<<<grid, 256>>>(in.as<float2>(), out, 512); });
  Pair(
      "Lehmer", "slow_division", out, [&] { LehmerBefore<<<grid, 256>>>(out, kModulus, 128); },
      [&] { LehmerAfter<<<grid, 256>>>(out, 128); });
  Pair(
      "Halved", "hidden", out,
      [&] { HalvedBefore<<<kSize / 1024, 256>>>(in.as<float4>(), out.as<float4>()); },
      [&] { HalvedAfter<<<kSize / 1024, 256>>>(in.as<float4>(), out.as<float4>()); });
}

}  // namespace pairs
