// The edited copy: ten more lines, and a fifth more work in React.

#include "harness.h"

namespace pairs {
namespace {

// Advances the field by one step of three reactions:
//
//   1. logistic growth at `rate`,
//   2. a quadratic source,
//   3. a quadratic sink.
//
// Each is iterated to its fixed point, which does not depend on the start.
// The cells are independent of each other,
// so a thread takes one cell
// and the grid must cover the field.
__global__ void React(float* field, float rate) {
  float u = field[GlobalThread()];
  for (int k = 0; k < 400; ++k) u = rate * u * (1.0f - u);
  for (int k = 0; k < 680; ++k) u = (0.3f * u + 0.2f) * u + 0.1f;  // planted
  for (int k = 0; k < 400; ++k) u = (0.9f - u) * u + 0.2f;
  field[GlobalThread()] = u;
}

__global__ void Blend(const float4* in, float4* out) {
  const float4 v = in[GlobalThread()];
  out[GlobalThread()] = {v.x + v.y, v.y + v.z, v.z + v.w, v.w + v.x};
}

}  // namespace

void RunNewSolver() {
  constexpr int kSize = 1 << 25;
  const Floats field(kSize), blended(kSize);
  for (int step = 0; step < 200; ++step) {
    React<<<kSize / 2048, 256>>>(field, 2.8f);
    Blend<<<kSize / 1024, 256>>>(field.as<float4>(), blended.as<float4>());
  }
}

}  // namespace pairs
