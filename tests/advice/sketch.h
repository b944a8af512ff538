// Makes up the profile of one kernel, a line at a time, on a GPU with round numbers: 100 SMs at
// 1 GHz, and 1,600 GB/s, which is 50 sectors a cycle. The kernel takes 1 ms, a million cycles, so
// it has 400 million issue slots and device memory can move 50 million sectors.

#ifndef WARPLINE_TESTS_ADVICE_SKETCH_H_
#define WARPLINE_TESTS_ADVICE_SKETCH_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "advice/advise.h"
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
};

class Sketch {
 public:
  Sketch(std::initializer_list<Op> list) : ops(list) {}

  std::vector<Op> ops;
  LaunchShape shape{.grid = {8000, 1, 1}, .block = {256, 1, 1}};
  std::optional<LaunchShape> counted_shape;  // If it is another.
  Resources resources{.registers = 32};
  double busy_sms = 100;
  double warps = 64;  // On a busy SM.
  double samples = 1e6;
  double issue_bias = 1;  // By how much the samples overstate the instructions issued.
  uint64_t launches = 1;
  bool counted = true;
  bool unbalanced = false;
  uint64_t other_kernels_ns = 0;

  Kernel Advised() const {
    Kernel kernel{.launches = launches, .shape = shape, .resources = resources};
    kernel.cost.time_ns = 1'000'000;
    kernel.sm_utilization = busy_sms / 100;
    kernel.unbalanced = unbalanced;
    double executed = 0;
    for (const Op& op : ops) executed += op.executed;
    for (const Op& op : ops) {
      kernel.lines.resize(std::max<size_t>(kernel.lines.size(), op.line + 1));
      kernel.instructions.push_back(InstructionOf(op));
      if (!op.pattern.empty()) {
        kernel.lines[op.line].patterns.push_back({.operation = op.operation, .text = op.pattern});
      }
      kernel.cost.samples += kernel.instructions.back().cost.samples;
    }
    if (samples > 0) SumStalls(issue_bias * executed / (4 * busy_sms), kernel);
    if (counted) {
      kernel.cost.counts = {.instructions = Millions(executed), .global_sectors = 0};
      kernel.counted_shape = counted_shape.value_or(shape);
    }
    Results results{.kernels = {kernel},
                    .devices = {RoundDevice()},
                    .time_ns = kernel.cost.time_ns + other_kernels_ns};
    Advise(results);
    return results.kernels[0];
  }

 private:
  static uint64_t Millions(double count) { return static_cast<uint64_t>(count * 1e6); }

  Instruction InstructionOf(const Op& op) const {
    Instruction instruction{.line = op.line,
                            .operation = op.operation,
                            .opcode = op.opcode,
                            .helper = op.helper,
                            .spill = op.spill};
    std::map<std::string, double> stalls = op.stalls;
    stalls["selected"] = 100 * op.executed / (busy_sms * warps);  // A cycle for each execution.
    for (const auto& [reason, percent] : stalls) {
      instruction.cost.stalls.push_back({reason, static_cast<uint64_t>(percent / 100 * samples)});
      instruction.cost.samples += instruction.cost.stalls.back().samples;
    }
    if (!counted || !op.executions_known) return instruction;
    const bool local =
        op.operation == Operation::kLocalLoad || op.operation == Operation::kLocalStore;
    const uint64_t sectors = Millions(op.executed * op.sectors);
    instruction.cost.counts = {
        .instructions = Millions(op.executed),
        .threads = Millions(op.executed * op.lanes),
        .threads_predicated_on = Millions(op.executed * op.lanes),
        .global_sectors = local ? 0 : sectors,
        .global_sectors_ideal = Millions(op.executed * op.ideal_sectors),
        .shared_wavefronts = Millions(op.executed * op.wavefronts),
        .shared_wavefronts_ideal = Millions(op.executed * op.ideal_wavefronts),
        .local_sectors = local ? sectors : 0,
        .divergent_branches = op.diverges ? Millions(op.executed) : 0};
    if (!op.addresses_known) instruction.cost.counts->global_sectors.reset();
    return instruction;
  }

  // Every stall is hidden in the same share of its samples.
  static void SumStalls(double issue_share, Kernel& kernel) {
    std::map<std::string, uint64_t> totals;
    for (const Instruction& instruction : kernel.instructions) {
      for (const Stall& stall : instruction.cost.stalls) totals[stall.reason] += stall.samples;
    }
    const auto all = static_cast<double>(kernel.cost.samples);
    const double unhidden =
        (1 - issue_share) * all / (all - static_cast<double>(totals["selected"]));
    for (const auto& [reason, count] : totals) {
      const double not_issued = reason == "selected" ? 0 : unhidden * static_cast<double>(count);
      kernel.cost.stalls.push_back({reason, count, static_cast<uint64_t>(not_issued)});
    }
  }
};

}  // namespace warpline::advice

#endif  // WARPLINE_TESTS_ADVICE_SKETCH_H_
