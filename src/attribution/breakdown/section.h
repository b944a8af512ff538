// The samples and counts of a kernel's code, as the recording has them: by function and pc.

#ifndef WARPLINE_ATTRIBUTION_BREAKDOWN_SECTION_H_
#define WARPLINE_ATTRIBUTION_BREAKDOWN_SECTION_H_

#include <cstdint>
#include <map>
#include <vector>

#include "attribution/gather/kernel_facts.h"
#include "attribution/gather/sample_weights.h"
#include "attribution/model/cost.h"
#include "attribution/source/symbols.h"
#include "recording/recording.h"

namespace warpline::attribution {

// A function with a section of its own, as one kernel used it.
struct Section {
  // An instruction that the recording mentions. Its cost has no time.
  struct Row {
    uint32_t pc = 0;
    model::Cost cost;
  };

  // A wait that is known by its instruction.
  struct AsyncWait {
    model::StallReason reason = model::kAtMbarrier;
    std::vector<uint32_t> causes;  // The pcs of the copies or products that it waits for.
    uint32_t awaited_warps = 0;    // Those that end it, as in model::Instruction::warps.
    uint32_t warps = 0;            // Those that wait.
    uint32_t line_pc = 0;          // The instruction whose line is that of the whole wait.
  };

  // Makes the counts that `why` names unknown. An instruction without a row is left alone.
  void MarkUnknown(uint32_t pc, const recording::UnknownCounts& why);
  // Null if the instruction has no row.
  const model::Cost* CostAt(uint64_t pc) const;
  // Whether it is unknown how often the instruction took effect, although the kernel was counted.
  bool HasUnknownEffect(uint32_t pc) const;
  // Null if the instruction could not be decoded.
  const symbolize::DecodedInstruction* DecodedAt(uint32_t pc) const;
  // Null for the function's own body.
  const symbolize::Subroutine* SubroutineAt(uint32_t pc) const;
  // Null unless the instruction is a part of such a wait.
  const AsyncWait* AsyncWaitAt(uint32_t pc) const;
  // The values of a key of recording/studied.h, by pc.
  const std::map<uint32_t, uint64_t>& Studied(const std::string& metric) const;
  // As in model::Instruction::warps.
  uint32_t WarpsAt(uint32_t pc) const;

  const recording::FunctionKey* key = nullptr;  // Lives as long as the Symbols.
  Symbol symbol;
  const symbolize::Code* code = nullptr;  // Null if the instructions could not be decoded.
  std::vector<Row> rows;                  // By pc.
  // Why some of the rows lack counts, by pc. Each of these has a row.
  std::map<uint32_t, recording::UnknownCounts> unknown;
  const recording::FunctionCounts* emulated = nullptr;  // Null if there are no emulated counts.
  std::vector<AsyncWait> async_waits;
  std::map<uint32_t, uint32_t> async_wait_by_pc;  // Indices into `async_waits`.
};

// The kernel's own section, followed by those of the functions in which it has samples or counts.
// `zero` says which metrics were counted, and `weights` must be those of the kernel's samples.
std::vector<Section> ReadSections(const recording::FunctionKey& kernel, const KernelFacts& facts,
                                  const model::Counts& zero, const model::StallNames& stall_names,
                                  SampleWeights& weights, Symbols& symbols);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_BREAKDOWN_SECTION_H_
