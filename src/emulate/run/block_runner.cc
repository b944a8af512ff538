#include "emulate/run/block_runner.h"

namespace warpline::emulate {

BlockRunner::BlockRunner(const Plan& plan, const recording::Shape& shape,
                         const std::function<bool()>& should_stop)
    : should_stop_(should_stop),
      warps_in_block_((recording::Volume(shape.block) + kLanes - 1) / kLanes),
      warps_at_once_(plan.runs_blocks_whole() ? warps_in_block_ : 1) {}

bool BlockRunner::Run(Round& round, const Constants& constants, const DrawnBlock& block,
                      uint32_t first) {
  round.memory.Reset(constants);
  std::vector<Warp*> running;
  for (Warp& warp : warps_) {
    warp.Begin(round, constants, {block.index, kLanes * first++}, block.weight);
    running.push_back(&warp);
  }
  while (!running.empty() && !stopped_) {
    std::erase_if(running, [&](Warp* warp) {
      const uint64_t before = warp->work();
      const bool ended = stopped_ || warp->Run();
      AddWork(warp->work() - before + 1);
      return ended;
    });
  }
  return !stopped_;
}

void BlockRunner::AddWork(uint64_t work) {
  constexpr uint64_t kWorkBetweenStops = 20'000;
  const bool asks = (work_ + work) / kWorkBetweenStops != work_ / kWorkBetweenStops;
  work_ += work;
  stopped_ |= asks && should_stop_ && should_stop_();
}

}  // namespace warpline::emulate
