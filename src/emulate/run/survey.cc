#include "emulate/run/survey.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "emulate/run/block_runner.h"
#include "emulate/run/block_sample.h"

namespace warpline::emulate {
namespace {

// Two estimates agree if no figure differs by more than this.
constexpr double kAgreement = 0.004;
constexpr uint32_t kGrowth = 4;
constexpr uint32_t kLeastBlocks = 8;

class Surveyor {
 public:
  Surveyor(const symbolize::KernelImage& image, const recording::Shape& shape,
           std::span<const Launch* const> launches, Plan& plan, const SurveyLimits& limits)
      : plan_(plan),
        limits_(limits),
        sample_(shape.grid, WeightsOf(launches)),
        runner_(plan, shape, limits.should_stop) {
    for (const Launch* launch : launches) {
      constants_.emplace_back(image, shape, *launch,
                              plan.slice.follows_data ? launch->memory : nullptr);
    }
  }

  std::optional<Survey> Run() && {
    // One block tells what more would cost.
    if (!RunRound(1, UINT64_MAX)) return std::nullopt;
    const uint32_t fair = std::max(kLeastBlocks, sample_.strata());
    for (uint32_t count = fair; !exact_; count = blocks_ == fair ? fair : kGrowth * blocks_) {
      const bool has_fair = blocks_ > 1;
      const uint64_t budget = (has_fair ? 1 : 2) * limits_.work;
      const double affordable =
          static_cast<double>(budget - std::min(budget, runner_.work())) / block_work_;
      // Running all blocks is exact, and so worth a little more.
      if (sample_.population() <= std::min(1.25 * affordable, 1.0 * kGrowth * count)) {
        count = static_cast<uint32_t>(sample_.population());
      } else {
        count = static_cast<uint32_t>(std::min<double>(count, affordable));
      }
      if (has_fair)
        count = std::min(
            count, limits_.warps / (plan_.runs_blocks_whole() ? 1 : runner_.warps_in_block()));
      if (count < std::max(1U, blocks_ / 2) ||
          (has_fair && count < sample_.strata() && with_edges_))
        break;
      if (!RunRound(count, (has_fair ? 2 : 8) * limits_.work)) {
        if (!has_fair && runner_.stopped()) return std::nullopt;
        break;
      }
      // A little more work than agreement needs finds more of the code that few blocks run.
      if (agreed_ && runner_.work() > limits_.work / 64) break;
      if (blocks_ * uint64_t{runner_.warps_in_block()} >= limits_.warps) break;
    }
    survey_->read_device_data = std::ranges::any_of(constants_, &Constants::read_device_data);
    survey_->blocks = blocks_;
    survey_->settled = exact_ || agreed_;
    return std::move(survey_);
  }

 private:
  static std::vector<double> WeightsOf(std::span<const Launch* const> launches) {
    std::vector<double> weights;
    for (const Launch* launch : launches) weights.push_back(launch->weight);
    return weights;
  }

  // False if it was cut short, and so left out.
  bool RunRound(uint32_t count, uint64_t most_work) {
    while (true) {
      const uint64_t work_before = runner_.work();
      Round round(plan_, runner_.Allowance(limits_.work), random_);
      round.endless_loops = endless_loops_;
      runner_.BeginRound();
      const size_t drawn = RunBlocks(round, count, most_work);
      if (drawn == 0) return false;
      endless_loops_ = round.endless_loops;
      if (round.spoilt) continue;  // Some loop is now trusted less.
      block_work_ = static_cast<double>(runner_.work() - work_before) / static_cast<double>(drawn);
      Accept(round, count);
      return true;
    }
  }

  // Gives the number of blocks that were drawn, or 0 if it was cut short.
  size_t RunBlocks(Round& round, uint32_t count, uint64_t most_work) {
    std::vector<DrawnBlock> blocks;
    // Warps that need not run together are each drawn from other blocks, which shows more of the
    // grid for the same work.
    for (uint32_t first = 0; first < runner_.warps_in_block() && !round.spoilt;
         first += runner_.warps_at_once()) {
      blocks = sample_.Draw(count, random_);
      for (const DrawnBlock& block : blocks) {
        const uint64_t late_reads = constants_[block.launch].late_reads();
        if (!runner_.Run(round, constants_[block.launch], block, first) ||
            runner_.work() > most_work)
          return 0;
        // What this round no longer can read would be unknown, though earlier rounds knew it.
        if (blocks_ > 1 && constants_[block.launch].late_reads() > late_reads) return 0;
        if (round.spoilt) break;
      }
    }
    return blocks.size();
  }

  void Accept(Round& round, uint32_t count) {
    const bool edges = count >= sample_.strata();
    // A round without strata for the edges would only add noise to one that has them.
    if (!survey_ || count >= sample_.population() || (edges && (!with_edges_ || blocks_ == 1))) {
      survey_ = {std::move(round.tally)};
      blocks_ = count;
      exact_ = count >= sample_.population();
    } else {
      agreed_ = survey_->tally.Distance(plan_.program, round.tally) < kAgreement;
      // With strata, the error falls faster than the root of the number of draws.
      constexpr double kPrecisionPower = 1.25;
      const double precision = std::pow(count, kPrecisionPower);
      survey_->tally.Mix(round.tally, precision / (precision + std::pow(blocks_, kPrecisionPower)));
      blocks_ += count;
    }
    with_edges_ |= edges;
  }

  Plan& plan_;
  const SurveyLimits& limits_;
  BlockSample sample_;
  BlockRunner runner_;
  std::vector<Constants> constants_;  // By launch.
  std::mt19937_64 random_;  // With the default seed, so that the same launch gives the same counts.
  std::set<uint32_t> endless_loops_;

  std::optional<Survey> survey_;
  uint32_t blocks_ = 0;  // That it is made of.
  bool exact_ = false;
  bool with_edges_ = false;
  bool agreed_ = false;
  double block_work_ = 1;
};

}  // namespace

std::optional<Survey> RunSurvey(const symbolize::KernelImage& image, const recording::Shape& shape,
                                std::span<const Launch* const> launches, Plan& plan,
                                const SurveyLimits& limits) {
  return Surveyor(image, shape, launches, plan, limits).Run();
}

}  // namespace warpline::emulate
