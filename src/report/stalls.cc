#include "report/stalls.h"

#include <algorithm>
#include <map>
#include <utility>

#include "report/numbers.h"

namespace warpline::report {
namespace {

constexpr std::string_view kLongScoreboard = "long_scoreboard";
constexpr std::string_view kShortScoreboard = "short_scoreboard";

constexpr StallInfo kStalls[] = {
    {kLongScoreboard, "global memory", "memory",
     "Data from global memory, or its caches, has not arrived."},
    {kLongScoreboard, "local memory", "memory",
     "Data from local memory (a spilled register or an indexed array) has not arrived."},
    {kLongScoreboard, "texture", "memory", "A texture or surface read has not finished."},
    {"lg_throttle", "memory queue", "queue",
     "The queue of global and local accesses is full: too many requests, or scattered ones."},
    {"tex_throttle", "texture queue", "queue", "The queue of the texture unit is full."},
    {"drain", "store drain", "queue", "The warp has exited, but its stores are still under way."},
    {kShortScoreboard, "on-chip data", "shared",
     "A result from shared memory, a special function, a shuffle or a special register is due."},
    {kShortScoreboard, "shared memory", "shared",
     "An access to shared memory has not finished. Bank conflicts lengthen it."},
    {kShortScoreboard, "shuffle", "shared", "An exchange between threads has not finished."},
    {kShortScoreboard, "constant load", "shared", "A read of constant memory has not finished."},
    {kShortScoreboard, "special math", "math",
     "A reciprocal, root, sine, exponential or conversion has not finished."},
    {"mio_throttle", "on-chip queue", "shared",
     "The queue for shared memory, special functions and shuffles is full."},
    {"math_pipe_throttle", "busy math unit", "math",
     "Other warps keep the arithmetic unit that it needs busy."},
    {"wait", "math latency", "math",
     "The fixed delay after an earlier instruction has not passed."},
    {"gmma", "tensor core", "math", "A warpgroup's matrix product has not finished."},
    {"barrier", "barrier", "sync", "Other warps of the block have not reached the barrier."},
    {"warpgroup_arrive", "warpgroup", "sync", "Other warps of the warpgroup have not arrived."},
    {"membar", "memory fence", "sync", "Earlier writes are not yet visible, as a fence demands."},
    {"sleeping", "sleep", "sync", "All its threads are asleep, blocked or have yielded."},
    {"branch_resolving", "branch", "other", "The target of a branch is being worked out."},
    {"no_instructions", "code fetch", "other", "Its next instruction is not in the cache."},
    {"imc_miss", "constant cache", "other", "A constant operand is not in the cache."},
    {"dispatch_stall", "dispatch", "other", "The dispatcher holds it back, to avoid a conflict."},
    {"misc", "other", "other", "The hardware gives no more exact reason."},
    {"not_selected", "its turn", "running", "It was ready, but the scheduler chose another warp."},
    {"selected", "nothing", "running", "No stall: it was issuing an instruction."},
};

using StallName = std::pair<std::string_view, std::string_view>;  // Reason and words.
using StallTimes = std::map<StallName, double>;

StallName GeneralName(std::string_view reason) {
  for (const StallInfo& info : kStalls) {
    if (info.reason == reason) return {reason, info.words};
  }
  return {reason, reason};
}

StallName NameOfWaitFor(Operation producer) {
  switch (producer) {
    case Operation::kGlobalLoad:
    case Operation::kGlobalStore:
    case Operation::kGlobalAtomic:
      return GeneralName(kLongScoreboard);
    case Operation::kLocalLoad:
    case Operation::kLocalStore:
      return {kLongScoreboard, "local memory"};
    case Operation::kTexture:
      return {kLongScoreboard, "texture"};
    case Operation::kSharedLoad:
    case Operation::kSharedStore:
    case Operation::kSharedAtomic:
      return {kShortScoreboard, "shared memory"};
    case Operation::kShuffle:
      return {kShortScoreboard, "shuffle"};
    case Operation::kConstantLoad:
      return {kShortScoreboard, "constant load"};
    case Operation::kSpecialFunction:
    case Operation::kConversion:
      return {kShortScoreboard, "special math"};
    default:
      return GeneralName(kShortScoreboard);
  }
}

// The reason is always one that the hardware reported for the waiter.
StallName NameOfWait(const Instruction& waiter, const Instruction& producer) {
  const StallName expected = NameOfWaitFor(producer.operation);
  const auto reported = [&](std::string_view reason) {
    return std::any_of(waiter.cost.stalls.begin(), waiter.cost.stalls.end(),
                       [&](const Stall& stall) { return stall.reason == reason; });
  };
  if (reported(expected.first)) return expected;
  return GeneralName(reported(kLongScoreboard) ? kLongScoreboard : kShortScoreboard);
}

StallTimes TimesOf(const Cost& cost) {
  StallTimes times;
  for (const Stall& stall : cost.stalls) {
    times[GeneralName(stall.reason)] += cost.time_ns * Fraction(stall.samples, cost.samples);
  }
  return times;
}

std::vector<Waiting> AsShares(const StallTimes& times) {
  std::vector<Waiting> shares;
  double total = 0;
  for (const auto& [name, ns] : times) {
    if (ns < 1) continue;  // What rounding leaves of a wait that has moved.
    shares.push_back({name.first, name.second, ns});
    total += ns;
  }
  for (Waiting& waiting : shares) waiting.share /= total;
  std::stable_sort(shares.begin(), shares.end(),
                   [](const Waiting& a, const Waiting& b) { return a.share > b.share; });
  return shares;
}

}  // namespace

std::span<const StallInfo> KnownStalls() { return kStalls; }

std::vector<Waiting> WaitingOf(const Cost& cost) { return AsShares(TimesOf(cost)); }

std::vector<LineWaiting> WaitingByLine(const Kernel& kernel) {
  std::vector<StallTimes> spent;
  spent.reserve(kernel.lines.size());
  for (const Line& line : kernel.lines) spent.push_back(TimesOf(line.cost));
  std::vector<StallTimes> caused = spent;
  for (const Instruction& waiter : kernel.instructions) {
    for (const Wait& wait : waiter.waits_for) {
      const Instruction& producer = kernel.instructions[wait.producer];
      const StallName name = NameOfWait(waiter, producer);
      const StallName general = GeneralName(name.first);
      spent[waiter.line][general] -= wait.time_ns;
      spent[waiter.line][name] += wait.time_ns;
      caused[waiter.line][general] -= wait.time_ns;
      caused[producer.line][name] += wait.time_ns;
    }
  }
  std::vector<LineWaiting> lines;
  lines.reserve(spent.size());
  for (size_t i = 0; i < spent.size(); ++i) {
    lines.push_back({AsShares(spent[i]), AsShares(caused[i])});
  }
  return lines;
}

std::vector<Waiting> WaitingOfKernel(const Kernel& kernel, std::span<const LineWaiting> lines) {
  StallTimes times;
  for (size_t i = 0; i < lines.size(); ++i) {
    for (const Waiting& waiting : lines[i].spent) {
      times[{waiting.reason, waiting.words}] += waiting.share * kernel.lines[i].cost.time_ns;
    }
  }
  return AsShares(times);
}

}  // namespace warpline::report
