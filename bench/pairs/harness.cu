#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <vector>

#include "harness.h"

namespace pairs {
namespace {

constexpr double kNsForEachKernel = 40e6;  // Some 100,000 samples on 132 SMs.

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "pairs: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

__global__ void FillRandom(float* data, size_t size) {
  for (size_t i = GlobalThread(); i < size; i += GridThreads()) {
    unsigned bits = static_cast<unsigned>(i + 1) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca77u;
    bits = (bits ^ bits >> 13) * 0xc2b2ae3du;
    data[i] = (bits >> 8) * 0x1p-24f;
  }
}

double MeanNs(const Launch& launch, int launches) {
  cudaEvent_t start, end;
  Check(cudaEventCreate(&start));
  Check(cudaEventCreate(&end));
  Check(cudaEventRecord(start));
  for (int i = 0; i < launches; ++i) launch();
  Check(cudaGetLastError());
  Check(cudaEventRecord(end));
  Check(cudaEventSynchronize(end));
  float ms = 0;
  Check(cudaEventElapsedTime(&ms, start, end));
  Check(cudaEventDestroy(start));
  Check(cudaEventDestroy(end));
  return ms * 1e6 / launches;
}

// The median over batches of launches.
double MedianNs(const Launch& launch) {
  MeanNs(launch, 3);  // A warm-up.
  std::array<double, 5> batches;
  const int launches = 1 + static_cast<int>(kNsForEachKernel / batches.size() / MeanNs(launch, 1));
  for (double& ns : batches) ns = MeanNs(launch, launches);
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

double Checksum(const Floats& out, const Launch& launch) {
  Check(cudaMemset(out, 0, out.size() * sizeof(float)));
  launch();
  std::vector<float> head(std::min<size_t>(out.size(), 1 << 18));
  Check(cudaMemcpy(head.data(), out, head.size() * sizeof(float), cudaMemcpyDeviceToHost));
  return std::accumulate(head.begin(), head.end(), 0.0);
}

}  // namespace

Floats::Floats(size_t size) : size_(size) {
  Check(cudaMalloc(&data_, size * sizeof(float)));
  FillRandom<<<8 * SmCount(), 256>>>(data_, size);
}

Floats::~Floats() { Check(cudaFree(data_)); }

void Pair(const char* name, const char* kind, const Floats& out, const Launch& before,
          const Launch& after) {
  const double before_sum = Checksum(out, before);
  const double before_ns = MedianNs(before);
  const double after_sum = Checksum(out, after);
  const double after_ns = MedianNs(after);
  std::printf(R"({"name": "%s", "kind": "%s", "before_ns": %.0f, "after_ns": %.0f, )"
              R"("before_sum": "%g", "after_sum": "%g"})"
              "\n",
              name, kind, before_ns, after_ns, before_sum, after_sum);
}

void Tuned(const char* name, const char* verdict, const Launch& launch) {
  std::printf("{\"name\": \"%s\", \"verdict\": \"%s\", \"ns\": %.0f}\n", name, verdict,
              MedianNs(launch));
}

int SmCount() {
  static const int count = [] {
    int sms = 0;
    Check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return sms;
  }();
  return count;
}

}  // namespace pairs

int main(int argc, char** argv) {
  const std::string_view part = argc == 2 ? argv[1] : "";
  if (part == "tuning") {
    pairs::RunMemoryPairs();
    pairs::RunArithmeticPairs();
    pairs::RunLaunchPairs();
    pairs::RunTunedKernels();
  } else if (part == "held-out") {
    pairs::RunHeldOutPairs();
  } else if (part == "old-solver") {
    pairs::RunOldSolver();
  } else if (part == "new-solver") {
    pairs::RunNewSolver();
  } else {
    std::fprintf(stderr, "usage: pairs tuning|held-out|old-solver|new-solver\n");
    return 2;
  }
}
