// Makes up the profile of one kernel, a line at a time, on a GPU with round numbers: 100 SMs at
// 1 GHz, and 1,600 GB/s, which is 50 sectors a cycle. The kernel takes 1 ms, a million cycles, so
// it has 400 million issue slots and device memory can move 50 million sectors.

#ifndef WARPLINE_TESTS_ADVICE_SKETCH_H_
#define WARPLINE_TESTS_ADVICE_SKETCH_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "advice/advise.h"
#include "attribution/model/analysis.h"
#include "attribution/projection/project.h"
#include "warpline/results.h"

namespace warpline::advice {

inline Device RoundDevice() {
  return {.name = "Round",
          .sm_version = 90,
          .sm_count = 100,
          .clock_hz = 1e9,
          .memory_bytes_per_second = 1.6e12,
          .max_threads_per_sm = 2048,
          .max_blocks_per_sm = 32,
          .registers_per_sm = 65536,
          .shared_bytes_per_sm = 228 << 10,
          .reserved_shared_bytes_per_block = 1024,
          .fp32_to_fp64_ratio = 2};
}

// An instruction. Its counts are in millions.
struct Op {
  uint32_t line = 0;  // Index into Kernel::lines.
  Operation operation = Operation::kFloat32;
  double executed = 0;
  std::map<std::string, double> stalls;  // In percent of the warps' time.
  double sectors = 0;                    // For each execution, as are the next four.
  double ideal_sectors = 0;
  double wavefronts = 0;
  double ideal_wavefronts = 0;
  double lanes = 32;
  bool diverges = false;
  bool spill = false;
  std::string opcode = "OP";
  std::string helper;
  bool executions_known = true;
  bool addresses_known = true;
  std::string pattern;  // The text of its access pattern.
  double share_on = 1;  // Of the active threads, those whose predicate is true.
  uint8_t access_bytes = 0;
  uint8_t tensor_work = 0;  // In 16 bits.
};

class Sketch {
 public:
  Sketch(std::initializer_list<Op> list) : ops(list) {}

  std::vector<Op> ops;
  Device device = RoundDevice();
  LaunchShape shape{.grid = {8000, 1, 1}, .block = {256, 1, 1}};
  std::optional<LaunchShape> counted_shape;  // If it is another.
  std::vector<ShapeTime> shapes;             // If there are several.
  std::optional<uint32_t> available_sms;
  Resources resources{.registers = 32};
  double busy_sms = 100;
  double warps = 64;  // On a busy SM.
  double samples = 1e6;
  double issue_bias = 1;  // By how much the samples overstate the instructions issued.
  uint64_t launches = 1;
  bool counted = true;
  bool unbalanced = false;
  uint64_t other_kernels_ns = 0;
  std::string name;
  uint32_t pipeline_stages = 0;
  bool used_device_data = false;
  std::map<uint32_t, model::Reuse> reuse;  // By index into `ops`.
  std::optional<recording::KernelCounters> counters;

  // Gives an access of 4 bytes what emulation would find of its reuse.
  void Study(uint32_t op, const model::Reuse& found) {
    (reuse[op] = found).instruction = op;
    ops[op].access_bytes = 4;
    device.l2_bytes = 64'000'000;
  }

  Kernel Advised() const {
    constexpr uint64_t kTimeNs = 1'000'000;
    model::Analysis analysis{
        .devices = {device}, .time_ns = kTimeNs + other_kernels_ns, .stall_names = Names()};
    model::Kernel kernel{.launches = launches,
                         .shape = shape,
                         .shapes = shapes,
                         .available_sms = available_sms,
                         .resources = resources,
                         .time_ns = kTimeNs,
                         .sm_utilization = busy_sms / 100,
                         .unbalanced = unbalanced,
                         .better_period = 12};
    if (counted) kernel.counted = {.shape = counted_shape.value_or(shape)};
    if (counted) kernel.counted->used_device_data = used_device_data;
    kernel.name = name;
    kernel.pipeline_stages = pipeline_stages;
    kernel.counters = counters;
    for (const auto& [op, found] : reuse) kernel.reuse.push_back(found);
    kernel.cost.counts = ZeroCounts();
    double executed = 0;
    for (const Op& op : ops) {
      executed += op.executed;
      kernel.lines.resize(std::max<size_t>(kernel.lines.size(), op.line + 1));
      kernel.instructions.push_back(InstructionOf(op, analysis.stall_names));
      if (!op.pattern.empty()) {
        kernel.lines[op.line].patterns.push_back({.operation = op.operation, .text = op.pattern});
      }
      kernel.cost.Add(kernel.instructions.back().cost);
    }
    kernel.cost.time = model::Time{kTimeNs, kTimeNs};
    HideStalls(issue_bias * executed / (4 * busy_sms), kernel.cost);
    analysis.kernels.push_back(std::move(kernel));
    Advise(analysis);
    return attribution::Summarize(analysis).kernels[0];
  }

 private:
  static uint64_t Millions(double count) { return static_cast<uint64_t>(count * 1e6); }

  static model::StallNames Names() {
    std::set<std::string> names;
    for (const model::StallRow& row : model::kStalls) names.emplace(row.reason);
    return model::StallNames(names);
  }

  static model::Counts ZeroCounts() {
    std::set<std::string> all;
    for (const model::MetricRow& row : model::kMetrics) all.insert(row.recorded_as);
    return model::Counts::Zero(all);
  }

  model::Instruction InstructionOf(const Op& op, const model::StallNames& names) const {
    model::Instruction instruction{.line = op.line,
                                   .operation = op.operation,
                                   .spill = op.spill,
                                   .opcode = op.opcode,
                                   .helper = op.helper};
    instruction.access_bytes = op.access_bytes;
    instruction.tensor_work = op.tensor_work;
    instruction.tensor_bits = op.tensor_work > 0 ? 16 : 0;
    std::map<std::string, double> stalls = op.stalls;
    stalls["selected"] = 100 * op.executed / (busy_sms * warps);  // A cycle for each execution.
    for (const auto& [reason, percent] : stalls) {
      instruction.cost.AddStall(
          {names.KeyOf(reason), static_cast<uint64_t>(percent / 100 * samples)});
    }
    if (counted && op.executions_known) instruction.cost.counts = CountsOf(op);
    return instruction;
  }

  static model::Counts CountsOf(const Op& op) {
    model::Counts counts = ZeroCounts();
    const auto set = [&](model::Metric metric, double per_execution) {
      counts.Set(metric, Millions(op.executed * per_execution));
    };
    const bool local =
        op.operation == Operation::kLocalLoad || op.operation == Operation::kLocalStore;
    set(model::kInstructions, 1);
    set(model::kThreads, op.lanes);
    set(model::kThreadsPredicatedOn, op.lanes * op.share_on);
    set(local ? model::kLocalSectors : model::kGlobalSectors, op.sectors);
    set(model::kGlobalSectorsIdeal, op.ideal_sectors);
    set(model::kSharedWavefronts, op.wavefronts);
    set(model::kSharedWavefrontsIdeal, op.ideal_wavefronts);
    set(model::kDivergentBranches, op.diverges ? 1 : 0);
    if (!op.addresses_known) counts.Forget(model::Needs::kGlobalAddresses);
    return counts;
  }

  // Every stall is hidden in the same share of its samples.
  static void HideStalls(double issue_share, model::Cost& cost) {
    const auto all = static_cast<double>(cost.samples);
    const double stalled = all - static_cast<double>(cost.SamplesOf(model::kSelected));
    for (model::Stall& stall : cost.stalls) {
      if (stall.key.reason == model::kSelected) continue;
      stall.not_issued =
          model::Round((1 - issue_share) * all / stalled * static_cast<double>(stall.samples));
    }
  }
};

}  // namespace warpline::advice

#endif  // WARPLINE_TESTS_ADVICE_SKETCH_H_
