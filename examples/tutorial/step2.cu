// After the second fix: the arithmetic stays in single precision.

#include "score.h"

__global__ void Score(const float* readings, float* scores, int sensors, int times) {
  const int sensor = blockIdx.x * blockDim.x + threadIdx.x;
  if (sensor >= sensors) return;
  float sum = 0;
  for (int t = 0; t < times; ++t) {
    const float x = readings[t * sensors + sensor];
    sum += expf(-0.5f * x * x);
  }
  scores[sensor] = sum;
}

int main() { return RunAndCheck(Score, Layout::kRowPerTime); }
