// The host code of the tutorial's three steps: it makes the readings, launches the kernel and
// checks the scores. It knows nothing of warpline.

#ifndef WARPLINE_EXAMPLES_TUTORIAL_SCORE_H_
#define WARPLINE_EXAMPLES_TUTORIAL_SCORE_H_

#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kSensors = 1 << 20;
constexpr int kTimes = 128;
constexpr int kThreadsPerBlock = 256;
constexpr int kLaunches = 100;

enum class Layout {
  kRowPerSensor,  // readings[sensor][time]
  kRowPerTime,    // readings[time][sensor]
};

using ScoreKernel = void (*)(const float* readings, float* scores, int sensors, int times);

inline void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(error));
  std::exit(EXIT_FAILURE);
}

// A made-up reading between -2 and 2.
inline float Reading(int sensor, int time) { return (sensor * 7 + time * 13) % 257 / 64.0f - 2; }

inline std::vector<float> MakeReadings(Layout layout) {
  std::vector<float> readings(kSensors * kTimes);
  for (int i = 0; i < kSensors * kTimes; ++i) {
    readings[i] = layout == Layout::kRowPerSensor ? Reading(i / kTimes, i % kTimes)
                                                  : Reading(i % kSensors, i / kSensors);
  }
  return readings;
}

// Compares one score in 1,023 with the CPU's, from the first to nearly the last.
inline bool AreRight(const std::vector<float>& scores) {
  for (int sensor = 0; sensor < kSensors; sensor += 1023) {
    double expected = 0;
    for (int t = 0; t < kTimes; ++t) expected += std::exp(-0.5 * std::pow(Reading(sensor, t), 2));
    if (!(std::abs(scores[sensor] - expected) <= 1e-5 * expected)) return false;
  }
  return true;
}

// Returns the program's exit status.
inline int RunAndCheck(ScoreKernel kernel, Layout layout) {
  float* gpu_readings = nullptr;
  float* gpu_scores = nullptr;
  constexpr size_t kReadingBytes = sizeof(float) * kSensors * kTimes;
  constexpr size_t kScoreBytes = sizeof(float) * kSensors;
  Check(cudaMalloc(&gpu_readings, kReadingBytes));
  Check(cudaMalloc(&gpu_scores, kScoreBytes));
  const std::vector<float> readings = MakeReadings(layout);
  Check(cudaMemcpy(gpu_readings, readings.data(), kReadingBytes, cudaMemcpyHostToDevice));

  constexpr int kBlocks = kSensors / kThreadsPerBlock;
  for (int i = 0; i < kLaunches; ++i) {
    kernel<<<kBlocks, kThreadsPerBlock>>>(gpu_readings, gpu_scores, kSensors, kTimes);
  }
  Check(cudaGetLastError());

  std::vector<float> scores(kSensors);
  Check(cudaMemcpy(scores.data(), gpu_scores, kScoreBytes, cudaMemcpyDeviceToHost));
  Check(cudaFree(gpu_readings));
  Check(cudaFree(gpu_scores));
  const bool right = AreRight(scores);
  std::puts(right ? "The scores are right." : "The scores are wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif  // WARPLINE_EXAMPLES_TUTORIAL_SCORE_H_
