// Writes the activities of a program by hand. Times are microseconds from its start.

#ifndef WARPLINE_TESTS_ATTRIBUTION_TIMELINE_SCRIPT_H_
#define WARPLINE_TESTS_ATTRIBUTION_TIMELINE_SCRIPT_H_

#include <string>

#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "attribution/timeline/analyze.h"
#include "recording/recording.h"

namespace warpline::attribution {

struct Script {
  using Activity = recording::Activity;
  using Kind = Activity::Kind;
  static constexpr uint64_t kOriginNs = 1'000'000'000;

  Script() {
    process().info = {.program = "script",
                      .pid = 41,
                      .collect = recording::Collect::kTimeline,
                      .start_ns = kOriginNs,
                      .end_ns = kOriginNs,
                      .complete = true};
    process().gpus[0].device.name = "Test GPU";
  }

  recording::Process& process() { return recording.processes[1]; }

  // GPU work and details belong to the latest call.
  Activity& Add(Kind kind, const std::string& name, uint64_t start_us, uint64_t end_us) {
    if (kind == Kind::kCall) ++correlation;
    const auto id = static_cast<uint32_t>(process().names.size() + 1);
    process().names[id] = name;
    return process().activities.emplace_back(Activity{.kind = kind,
                                                      .gpu = gpu,
                                                      .name = id,
                                                      .start_ns = kOriginNs + 1000 * start_us,
                                                      .end_ns = kOriginNs + 1000 * end_us,
                                                      .stream = stream,
                                                      .thread = thread,
                                                      .correlation = correlation});
  }

  // Its call takes 3 us.
  Activity& Launch(const std::string& name, uint64_t issued_us, uint64_t start_us,
                   uint64_t end_us) {
    Add(Kind::kCall, "cudaLaunchKernel", issued_us, issued_us + 3);
    return Add(Kind::kKernel, name, start_us, end_us);
  }

  void Order(Kind kind, const std::string& call, uint64_t start_us, uint64_t end_us,
             uint32_t event = 0) {
    Add(Kind::kCall, call, start_us, end_us);
    Add(kind, "", 0, 0).event = event;
  }

  void Synchronize(uint64_t start_us, uint64_t end_us) {
    Order(Kind::kSyncDevice, "cudaDeviceSynchronize", start_us, end_us);
  }

  void Analyze() {
    results = Summarize(Attribute(recording, {}).value());
    timeline = AnalyzeTimeline(recording, results).value();
  }

  recording::Recording recording;
  uint16_t gpu = 0;
  uint32_t stream = 7;
  uint32_t thread = 1;
  uint32_t correlation = 0;
  Results results;
  Timeline timeline;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_TESTS_ATTRIBUTION_TIMELINE_SCRIPT_H_
