#ifndef WARPLINE_CUDA_PC_SAMPLER_H_
#define WARPLINE_CUDA_PC_SAMPLER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cuda/api.h"
#include "recording/recording.h"

namespace warpline::cuda {

struct SampleBatch {
  struct Function {
    recording::FunctionSamples samples;
    uint64_t total = 0;
  };
  std::map<recording::FunctionKey, Function> functions;
  uint64_t dropped = 0;
  uint64_t foreign = 0;     // In code that CUPTI does not name.
  bool overflowed = false;  // All since the last read is lost, and so is all until the next Enable.
  bool failed = false;
  absl::Status refusal;  // Why it failed, if that has a remedy.
};

// Fails if another process has the GPU's counters, and does not keep them.
absl::Status CheckCountersAreFree(const Api& api, CUcontext context);

// CUPTI's continuous PC sampling of one context. For one thread at a time.
//
// Stop waits for the device, and Start makes all later work wait for what is running. Either would
// hang a program with a persistent kernel, so both are for an idle device, with the gate closed.
class PcSampler {
 public:
  // Enables sampling every 2^period cycles, with all stall reasons, and leaves it stopped.
  static absl::StatusOr<std::unique_ptr<PcSampler>> Enable(const Api& api, CUcontext context,
                                                           uint32_t period);
  absl::Status Start();
  // If CUPTI's thread is decoding samples when Stop is called, they are counted twice. So where
  // samples matter, call this first, with the device idle. It waits until none are left to decode.
  static void AwaitDecoding();
  absl::Status Stop();
  absl::Status Disable();
  ~PcSampler();

  // What has been decoded since the last read. That lags the GPU by up to 0.3 s, except after Stop.
  SampleBatch Read();

 private:
  // CUpti_PCSamplingData with the memory that it points to.
  struct Buffer {
    void Allocate(size_t pcs, size_t reasons);
    CUpti_PCSamplingData data{};
    std::vector<CUpti_PCSamplingPCData> records;
    std::vector<CUpti_PCSamplingStallReason> stalls;
    Buffer* kept_before = nullptr;  // Chains those that are never freed.
  };
  // What a stall reason's index stands for.
  struct Reason {
    std::string name;  // Empty for the totals that CUPTI lists among the reasons.
    bool not_issued = false;
  };

  PcSampler(const Api& api, CUcontext context) : api_(api), context_(context) {}
  absl::Status Configure(uint32_t period);
  absl::StatusOr<std::vector<uint32_t>> ListReasons();
  void Ingest(SampleBatch& batch) const;

  const Api& api_;
  CUcontext context_;
  std::vector<Reason> reasons_;
  size_t reason_count_ = 0;
  bool disabled_ = false;
  std::unique_ptr<Buffer> configured_;  // CUPTI's own; reads must go to another.
  Buffer read_;
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_PC_SAMPLER_H_
