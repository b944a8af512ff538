// Skips most iterations of a long loop, in one warp.
//
// It watches a few iterations. If the registers that the loop carries and the operands of its
// comparisons change by the same amount each time, or with a short period, then it can tell when
// the first comparison will turn, and what the registers hold at any iteration before that. So it
// runs only some of those iterations, chosen at random, each weighted by the number that it stands
// for. Each of them must go as foreseen. If one does not, the counts so far are spoilt, and the
// caller begins again with less trust in the loop. Where the code shows that a branch may turn
// without warning, as one on a remainder of the counter does, it runs as many as it can afford.

#ifndef WARPLINE_EMULATE_RUN_LOOP_WATCH_H_
#define WARPLINE_EMULATE_RUN_LOOP_WATCH_H_

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "emulate/execute/block_memory.h"
#include "emulate/execute/operands.h"
#include "emulate/run/plan.h"

namespace warpline::emulate {

// Running totals of one warp, weighted as its counts are.
struct Progress {
  uint64_t work = 0;  // Not weighted: about the instructions that were computed.
  double threads = 0;
  double traffic = 0;  // Sectors and wavefronts.
};

class LoopWatch {
 public:
  // A warp's fragment at the loop's header.
  struct Arrival {
    Mask lanes;
    double& weight;
    Registers& registers;
    BlockMemory& memory;
    const Progress& progress;
    uint64_t allowance;  // The work that the warp may take in all.
    Origin origin;       // For values that are lost by skipping.
    std::mt19937_64& random;
    uint64_t unwatched;  // The first iterations, which are run before any is watched.
  };

  LoopWatch(Plan& whole, uint32_t loop) : whole_(whole), loop_(loop), plan_(whole.LoopAt(loop)) {}

  // The loop begins anew, or the warp has ended. False if that was not foreseen.
  bool Restart();
  // The rest of the loop is passed over. Gives the fragment back the weight that it came with.
  void Abandon(double& weight);
  // At the start of each iteration. False if the last did not go as foreseen.
  bool OnIteration(const Arrival& arrival);
  // For each comparison of integers that runs while recording() is true.
  void OnComparison(uint32_t index, Operands io);
  bool recording() const { return used_ > 0; }

 private:
  struct Comparison {
    Mask lanes = 0;  // In which it ran with known operands. Only its first run counts.
    bool ran = false;
    uint8_t bits = 32;
    bool is_signed = false;
    std::array<Lanes<uint64_t>, 2> operands;
  };
  // The state at the start of an iteration, and the comparisons in it.
  struct Iteration {
    std::vector<Word> carried;
    std::vector<Comparison> comparisons;
    Progress progress;
  };
  // The iterations that are run in place of a stretch, in periods from its start.
  struct Window {
    uint64_t position = 0;
    uint64_t stands_for = 0;
  };
  struct Skip {
    size_t base = 0;  // The iteration in `history_` that the stretch begins with.
    size_t period = 1;
    uint64_t periods = 0;
    std::vector<bool> steady;  // By carried slot.
    bool erratic = false;
    std::vector<Window> windows;
    size_t window = 0;
    size_t iterations_in_window = 0;
    double weight = 1;              // Of the fragment before.
    std::optional<double> threads;  // That each period must have, if all are to be alike.
  };

  void Record(const Arrival& arrival, Iteration& into) const;
  void ConsiderSkipping(const Arrival& arrival);
  size_t Differences(size_t period) const;
  bool IsSteady(size_t carried, size_t period, size_t differences) const;
  // Takes back the steadiness of values that the code may bend. False if it may hide an exit.
  bool ConsultCode(Skip& skip) const;
  // For how many more periods nothing will change its course. Empty if that cannot be told.
  std::optional<uint64_t> Foresee(const Skip& skip) const;
  std::optional<uint64_t> ForeseeComparison(size_t test, size_t iteration, size_t period) const;
  bool IsRegular(size_t period) const;
  // To the start of the current window.
  void Jump(const Arrival& arrival, const Skip& skip);
  bool Continue(const Arrival& arrival, Skip& skip);
  bool WentAsForeseen(const Arrival& arrival, const Skip& skip) const;
  bool Fail();

  Plan& whole_;
  uint32_t loop_;
  LoopPlan& plan_;
  Mask lanes_ = 0;
  uint64_t iterations_ = 0;
  uint64_t watch_from_ = 0;
  std::vector<Iteration> history_;  // Its first `used_` are valid. The rest keep their memory.
  size_t used_ = 0;
  std::optional<Skip> skip_;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_RUN_LOOP_WATCH_H_
