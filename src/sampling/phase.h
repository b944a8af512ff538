#ifndef WARPLINE_SAMPLING_PHASE_H_
#define WARPLINE_SAMPLING_PHASE_H_

#include <array>
#include <cstdint>
#include <utility>

#include "base/state_machine.h"

namespace warpline::sampling {

// What the collector is doing in this process. docs/maintainers/architecture.md draws the changes.
enum class Phase : uint8_t {
  kDetached,    // No session is listening to the program's calls.
  kListening,   // One is, and costs the program nothing but its callbacks.
  kPrepared,    // Its sources have switched on what must precede sampling. Nothing is recorded.
  kCollecting,  // Facts are recorded. Each context starts sampling at its next wanted launch.
  kEnding,      // One thread is stopping the sources for good.
  kEnded,       // The program's calls pass untouched, but the session still holds parts of CUPTI.
  kAbandoned,   // CUPTI has left the process by itself, and must not be called.
};

struct PhaseRules {
  using State = Phase;
  using enum Phase;
  static constexpr std::array kNames{"detached", "listening", "prepared", "collecting",
                                     "ending",   "ended",     "abandoned"};
  static constexpr std::pair<Phase, Phase> kTransitions[]{
      {kDetached, kListening},   {kListening, kPrepared},  {kPrepared, kCollecting},
      {kCollecting, kPrepared},  // A pause.
      {kListening, kEnding},     {kPrepared, kEnding},     {kCollecting, kEnding},
      {kEnding, kEnded},         {kListening, kAbandoned}, {kPrepared, kAbandoned},
      {kCollecting, kAbandoned}, {kEnding, kAbandoned},    {kEnded, kAbandoned},
      {kEnded, kDetached},       {kAbandoned, kDetached},
  };
};

using PhaseMachine = StateMachine<PhaseRules>;

// Whether a session in this phase takes part in the program's calls.
constexpr bool IsLive(Phase phase) {
  return phase == Phase::kListening || phase == Phase::kPrepared || phase == Phase::kCollecting;
}

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_PHASE_H_
