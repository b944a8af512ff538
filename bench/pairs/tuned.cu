// Kernels in which there is nothing to mend.

#include "harness.h"

namespace pairs {

__global__ void TunedCopy(const float4* in, float4* out) {
  out[GlobalThread()] = in[GlobalThread()];
}

__global__ void TunedSum(const float4* in, float* total, int n) {
  float sum = 0;
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float4 v = in[i];
    sum += v.x + v.y + v.z + v.w;
  }
  sum = BlockSum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The pull of all bodies on each.
__global__ void TunedBodies(const float4* bodies, float4* pulls, int n) {
  __shared__ float4 tile[256];
  const float4 self = bodies[GlobalThread()];
  float4 pull = {};
  for (int base = 0; base < n; base += 256) {
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int k = 0; k < 256; ++k) {
      const float4 other = tile[k];
      const float x = other.x - self.x, y = other.y - self.y, z = other.z - self.z;
      const float inverse = rsqrtf(x * x + y * y + z * z + 0.01f);
      const float force = other.w * inverse * inverse * inverse;
      pull = {pull.x + force * x, pull.y + force * y, pull.z + force * z, 0};
    }
    __syncthreads();
  }
  pulls[GlobalThread()] = pull;
}

// Each load takes four wavefronts, which is the least that 512 bytes can.
__global__ void TunedWideShared(const float4* in, float4* out, int taps) {
  __shared__ float4 window[512];
  window[threadIdx.x] = in[GlobalThread()];
  window[threadIdx.x + 256] = in[GlobalThread() + 256];
  __syncthreads();
  float4 sum = {};
  for (int k = 0; k < taps; ++k) {
    const float4 v = window[threadIdx.x + k];
    sum = {sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w};
  }
  out[GlobalThread()] = sum;
}

// Warps wait long for their loads, but others always have arithmetic to issue.
__global__ void TunedHiddenLoads(const float* in, float* out, int n) {
  for (int i = GlobalThread(); i < n; i += GridThreads()) {
    const float x = in[i];
    float even = 0, odd = 1;
#pragma unroll
    for (int k = 1; k <= 64; ++k) {
      even = even * x + 1.0f / k;
      odd = odd * x - 0.5f / k;
    }
    out[i] = even * odd;
  }
}

// Double precision that is meant.
__global__ void TunedDoubles(double* out, int steps) {
  double x = GlobalThread() * 1e-7, v = 0;
  for (int step = 0; step < steps; ++step) {
    v = 0.99 * v - 5e-4 * x;
    x += 1e-3 * v;
  }
  out[GlobalThread()] = x;
}

void RunTunedKernels() {
  constexpr int kSize = 1 << 26;
  const Floats in(kSize), out(kSize);
  const int full = 8 * SmCount();
  float4* const in4 = in.as<float4>();
  float4* const out4 = out.as<float4>();
  Tuned("TunedCopy", "memory_bandwidth", [&] { TunedCopy<<<kSize / 1024, 256>>>(in4, out4); });
  Tuned("TunedSum", "memory_bandwidth", [&] { TunedSum<<<full, 256>>>(in4, out, kSize / 4); });
  Tuned("TunedBodies", "arithmetic", [&] { TunedBodies<<<full, 256>>>(in4, out4, 2048); });
  Tuned("TunedWideShared", "shared_memory",
        [&] { TunedWideShared<<<4 * full, 256>>>(in4, out4, 256); });
  Tuned("TunedHiddenLoads", "arithmetic", [&] { TunedHiddenLoads<<<full, 256>>>(in, out, kSize); });
  Tuned("TunedDoubles", "arithmetic",
        [&] { TunedDoubles<<<4 * full, 256>>>(out.as<double>(), 1000); });
}

}  // namespace pairs
