// Builds recordings by hand, around the cubins of kernels/callers.cu.

#ifndef WARPLINE_TESTS_ATTRIBUTION_SCENE_H_
#define WARPLINE_TESTS_ATTRIBUTION_SCENE_H_

#include <memory>
#include <string>
#include <vector>

#include "recording/recording.h"
#include "symbolize/cubin.h"
#include "warpline/options.h"
#include "warpline/results.h"

namespace warpline::attribution {

inline constexpr recording::Shape kFullGrid{{1000, 1, 1}, {256, 1, 1}};
inline constexpr recording::Shape kOneBlock{{1, 1, 1}, {256, 1, 1}};

// One process on a GPU of 100 SMs at 1 GHz, so that a sample is 1,024 ns of one SM. Methods throw
// if what they look for is not there.
struct Scene {
  // `build` names a cubin: "lines", "bare" (no line table) or "debug" (-G). "dependent" has the
  // kernels of dependent.cu instead, and "hopper" and "blackwell" those of asynchronous.cu.
  explicit Scene(const std::string& build = "lines");

  recording::FunctionKey Key(const std::string& function) const { return {cubin_id, function}; }
  recording::Process& process() { return recording.processes[process_id]; }
  recording::Gpu& gpu() { return process().gpus[0]; }
  // Later facts are those of this new process.
  void AddProcess(uint32_t rank, recording::Collect collect = recording::Collect::kLines);

  // The instructions of a function that do `operation`; with `mark`, the one inside that line.
  std::vector<uint32_t> Pcs(const std::string& function, Operation operation) const;
  uint32_t Pc(const std::string& function, Operation operation, const std::string& mark) const;

  void Sample(const std::string& function, uint32_t pc, uint64_t samples,
              const std::string& reason = "selected");
  void Count(const std::string& kernel, const std::string& function, uint32_t pc,
             uint64_t executions);
  // Emulates a launch in which every instruction of the kernel ran `executions` times.
  recording::CountedLaunch& Emulate(const std::string& kernel, uint64_t executions,
                                    const recording::Shape& shape = kFullGrid);
  recording::Launches& Launch(const std::string& kernel, uint64_t count,
                              const recording::Shape& shape = kFullGrid);
  void Trace(const std::string& kernel, uint64_t count, uint64_t each_ns,
             const recording::Shape& shape = kFullGrid);

  // Also checks that everything adds up.
  Results Analyze(const AnalysisOptions& options = {}) const;

  recording::Recording recording;
  recording::CubinId cubin_id = 1;
  uint64_t process_id = 0;
  std::shared_ptr<symbolize::Cubin> cubin;
};

recording::Durations DurationsOf(const std::vector<uint64_t>& each_ns);

std::string CallersSource();
const Kernel& KernelNamed(const Results& results, const std::string& mangled_name);
// Null if the kernel has no such line.
const Line* MarkedLine(const Results& results, const Kernel& kernel, const std::string& mark);
// Of a line of the first kernel; 0 if it has none.
Cost CostOf(const Results& results, const std::string& mark);
// Empty if there is none.
std::string WarningText(const Results& results, const std::string& code);

void ExpectToAddUp(const Results& results);

}  // namespace warpline::attribution

#endif  // WARPLINE_TESTS_ATTRIBUTION_SCENE_H_
