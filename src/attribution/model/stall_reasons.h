// The one table of the reasons for which a warp stalls.
//
// To add a reason, add a row. One that the table lacks is still counted, and is shown under
// NVIDIA's name.

#ifndef WARPLINE_ATTRIBUTION_MODEL_STALL_REASONS_H_
#define WARPLINE_ATTRIBUTION_MODEL_STALL_REASONS_H_

#include <cstdint>
#include <iterator>
#include <string_view>

#include "warpline/results.h"

namespace warpline::model {

// Groups stall reasons by what would shorten them. Advice reasons in these terms.
enum class StallClass : uint8_t {
  kWork,     // The warp issues, or sits out the fixed delay before its next instruction.
  kIssue,    // It is ready, while another warp issues.
  kPipe,     // It waits for an arithmetic pipe.
  kMemory,   // It waits for global or local memory.
  kOnChip,   // It waits for shared memory or the special function unit, which share a queue.
  kBarrier,  // It waits for the block's other warps.
  kTensor,   // It waits for asynchronous products.
  kCopy,     // It waits for a bulk copy.
  kPartner,  // It waits at an mbarrier for other warps.
  kOther,    // Advice knows of nothing that would shorten it.
  kCount,
};

// A set of operations, as a bit mask.
template <typename... Operations>
constexpr uint32_t AnyOf(Operations... operations) {
  return ((uint32_t{1} << static_cast<uint32_t>(operations)) | ...);
}

// The strings are those of the public StallDescription.
struct StallRow {
  std::string_view reason;
  StallClass stall_class;
  std::string_view words;
  std::string_view family;
  std::string_view meaning;
  // The row describes a wait that was followed to an instruction with one of these operations.
  uint32_t producers = 0;
  // The hardware has no reason for this wait, which is known by the instruction that waits.
  bool by_instruction = false;
};

// A reason's first row is its general one. Further rows name more exactly what was waited for.
// clang-format off
inline constexpr StallRow kStalls[] = {
    {"long_scoreboard", StallClass::kMemory, "global memory", "memory",
     "Data from global memory, or its caches, has not arrived.",
     AnyOf(Operation::kGlobalLoad, Operation::kGlobalStore, Operation::kGlobalAtomic)},
    {"long_scoreboard", StallClass::kMemory, "local memory", "memory",
     "Data from local memory (a spilled register or an indexed array) has not arrived.",
     AnyOf(Operation::kLocalLoad, Operation::kLocalStore)},
    {"long_scoreboard", StallClass::kMemory, "texture", "memory",
     "A texture or surface read has not finished.",
     AnyOf(Operation::kTexture)},
    {"lg_throttle", StallClass::kMemory, "memory queue", "queue",
     "The queue of global and local accesses is full: too many requests, or scattered ones."},
    {"tex_throttle", StallClass::kMemory, "texture queue", "queue",
     "The queue of the texture unit is full."},
    {"drain", StallClass::kMemory, "store drain", "queue",
     "The warp has exited, but its stores are still under way."},
    {"short_scoreboard", StallClass::kOnChip, "on-chip data", "shared",
     "It waits for shared memory, a special function, a shuffle or a special register."},
    {"short_scoreboard", StallClass::kOnChip, "shared memory", "shared",
     "An access to shared memory has not finished. Bank conflicts lengthen it.",
     AnyOf(Operation::kSharedLoad, Operation::kSharedStore, Operation::kSharedAtomic)},
    {"short_scoreboard", StallClass::kOnChip, "shuffle", "shared",
     "An exchange between threads has not finished.",
     AnyOf(Operation::kShuffle)},
    {"short_scoreboard", StallClass::kOnChip, "constant load", "shared",
     "A read of constant memory has not finished.",
     AnyOf(Operation::kConstantLoad)},
    {"short_scoreboard", StallClass::kOnChip, "special math", "math",
     "A reciprocal, root, sine, exponential or conversion has not finished.",
     AnyOf(Operation::kSpecialFunction, Operation::kConversion)},
    {"mio_throttle", StallClass::kOnChip, "on-chip queue", "shared",
     "The queue for shared memory, special functions and shuffles is full."},
    {"math_pipe_throttle", StallClass::kPipe, "busy math unit", "math",
     "Other warps keep the arithmetic unit that it needs busy."},
    {"wait", StallClass::kWork, "math latency", "math",
     "The fixed delay after an earlier instruction has not passed."},
    {"gmma", StallClass::kTensor, "matrix product", "math",
     "A warpgroup's matrix product has not finished."},
    {"barrier", StallClass::kBarrier, "barrier", "sync",
     "Other warps of the block have not reached the barrier."},
    {"barrier", StallClass::kTensor, "tensor core", "math",
     "Asynchronous matrix products have not finished.", 0, true},
    {"long_scoreboard", StallClass::kCopy, "bulk copy", "memory",
     "An asynchronous copy has not completed the mbarrier that it waits at.", 0, true},
    {"long_scoreboard", StallClass::kPartner, "consumers", "sync",
     "The warps that use a stage of the pipeline have not released it.", 0, true},
    {"long_scoreboard", StallClass::kPartner, "other warps", "sync",
     "Other warps have not arrived at the mbarrier that it waits at.", 0, true},
    {"long_scoreboard", StallClass::kOther, "mbarrier", "sync",
     "It waits at an mbarrier, and what completes that is not known.", 0, true},
    {"warpgroup_arrive", StallClass::kOther, "warpgroup", "sync",
     "Other warps of the warpgroup have not arrived."},
    {"membar", StallClass::kMemory, "memory fence", "sync",
     "Earlier writes are not yet visible, as a fence demands."},
    {"sleeping", StallClass::kOther, "sleep", "sync",
     "All its threads are asleep, blocked or have yielded."},
    {"branch_resolving", StallClass::kWork, "branch", "other",
     "The target of a branch is being worked out."},
    {"no_instructions", StallClass::kWork, "code fetch", "other",
     "Its next instruction is not in the cache."},
    {"imc_miss", StallClass::kOther, "constant cache", "other",
     "A constant operand is not in the cache."},
    {"dispatch_stall", StallClass::kWork, "dispatch", "other",
     "The dispatcher holds it back, to avoid a conflict."},
    {"misc", StallClass::kOther, "other", "other",
     "The hardware gives no more exact reason."},
    {"not_selected", StallClass::kIssue, "its turn", "running",
     "It was ready, but the scheduler chose another warp."},
    {"selected", StallClass::kWork, "issuing", "running",
     "The warp was not waiting: it was issuing an instruction."},
};
// clang-format on

// An index into kStalls: a reason's first row, or one that is known by the instruction.
enum class StallReason : uint8_t { kNotInTable = std::size(kStalls) };

constexpr StallReason FindStallReason(std::string_view name) {
  uint8_t row = 0;
  while (row < std::size(kStalls) && kStalls[row].reason != name) ++row;
  return StallReason{row};
}

// `reason` must be in the table.
constexpr const StallRow& RowOf(StallReason reason) {
  return kStalls[static_cast<uint8_t>(reason)];
}

constexpr StallClass ClassOf(StallReason reason) {
  return reason == StallReason::kNotInTable ? StallClass::kOther : RowOf(reason).stall_class;
}

// A name that the table lacks does not compile.
consteval StallReason StallReasonNamed(std::string_view name) {
  return FindStallReason(RowOf(FindStallReason(name)).reason);
}

consteval StallReason WaitNamed(std::string_view words) {
  uint8_t row = 0;
  while (kStalls[row].words != words) ++row;
  return StallReason{row};
}

constexpr bool IsAsynchronous(StallReason reason) {
  return reason != StallReason::kNotInTable && RowOf(reason).by_instruction;
}

// The reasons that the analysis treats specially. The others need no constant.
inline constexpr StallReason kSelected = StallReasonNamed("selected");
inline constexpr StallReason kNotSelected = StallReasonNamed("not_selected");
inline constexpr StallReason kLongScoreboard = StallReasonNamed("long_scoreboard");
inline constexpr StallReason kShortScoreboard = StallReasonNamed("short_scoreboard");
inline constexpr StallReason kDrain = StallReasonNamed("drain");
inline constexpr StallReason kMathPipeThrottle = StallReasonNamed("math_pipe_throttle");
inline constexpr StallReason kMioThrottle = StallReasonNamed("mio_throttle");
inline constexpr StallReason kBarrier = StallReasonNamed("barrier");
inline constexpr StallReason kSleeping = StallReasonNamed("sleeping");
inline constexpr StallReason kForTensorCores = WaitNamed("tensor core");
inline constexpr StallReason kForBulkCopy = WaitNamed("bulk copy");
inline constexpr StallReason kForConsumers = WaitNamed("consumers");
inline constexpr StallReason kForOtherWarps = WaitNamed("other warps");
inline constexpr StallReason kAtMbarrier = WaitNamed("mbarrier");

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_STALL_REASONS_H_
