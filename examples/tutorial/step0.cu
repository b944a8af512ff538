// The tutorial's slow kernel. Each thread scores one sensor by how near its readings are to zero.

#include "score.h"

__global__ void Score(const float* readings, float* scores, int sensors, int times) {
  const int sensor = blockIdx.x * blockDim.x + threadIdx.x;
  if (sensor >= sensors) return;
  float sum = 0;
  for (int t = 0; t < times; ++t) {
    const float x = readings[sensor * times + t];
    sum += exp(-0.5 * x * x);
  }
  scores[sensor] = sum;
}

int main() { return RunAndCheck(Score, Layout::kRowPerSensor); }
