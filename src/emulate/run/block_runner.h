#ifndef WARPLINE_EMULATE_RUN_BLOCK_RUNNER_H_
#define WARPLINE_EMULATE_RUN_BLOCK_RUNNER_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "emulate/run/block_sample.h"
#include "emulate/run/warp.h"

namespace warpline::emulate {

// Runs the warps of blocks, keeps account of the work, and asks now and then whether to stop.
class BlockRunner {
 public:
  // `should_stop` may be empty, and must outlive this.
  BlockRunner(const Plan& plan, const recording::Shape& shape,
              const std::function<bool()>& should_stop);

  uint32_t warps_in_block() const { return warps_in_block_; }
  // All of a block's, if they see each other's values, and otherwise one.
  uint32_t warps_at_once() const { return warps_at_once_; }
  uint64_t work() const { return work_; }
  bool stopped() const { return stopped_; }

  // The work that one warp may take, in a pass that may take `work`.
  uint64_t Allowance(uint64_t work) const { return 3 * work / std::max(4U, warps_in_block_); }

  // Must be called before the warps of each new Round are run.
  void BeginRound() { warps_ = std::vector<Warp>(warps_at_once_); }
  // Runs warps_at_once() warps of `block`, from number `first`. False if it was stopped.
  bool Run(Round& round, const Constants& constants, const DrawnBlock& block, uint32_t first);

 private:
  void AddWork(uint64_t work);

  const std::function<bool()>& should_stop_;
  const uint32_t warps_in_block_;
  const uint32_t warps_at_once_;
  std::vector<Warp> warps_;
  uint64_t work_ = 0;
  bool stopped_ = false;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_RUN_BLOCK_RUNNER_H_
