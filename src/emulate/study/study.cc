#include "emulate/study/study.h"

#include "emulate/run/block_runner.h"

namespace warpline::emulate {
namespace {

using Index = std::array<uint32_t, 3>;

class Student {
 public:
  Student(const symbolize::KernelImage& image, const recording::Shape& shape, const Launch& launch,
          Plan& plan, uint64_t pass_work, const std::function<bool()>& should_stop)
      : plan_(plan),
        pass_work_(pass_work),
        runner_(plan, shape, should_stop),
        constants_(image, shape, launch, plan.slice.follows_data ? launch.memory : nullptr) {
    study_.grid = shape.grid;
  }

  std::optional<Study> Run() && {
    const Index& grid = study_.grid;
    // Unlike the middle, this place shows which of the axes an address follows.
    constexpr std::array kInnerPlace{0.3, 0.6, 0.45};
    Index inner{};
    Index last{};
    for (size_t axis = 0; axis < grid.size(); ++axis) {
      inner[axis] = static_cast<uint32_t>(kInnerPlace[axis] * grid[axis]);
      last[axis] = grid[axis] - 1;
      study_.inner_place = (study_.inner_place + inner[axis] + (axis == 0 ? 0.5 : 0)) / grid[axis];
    }
    if (!Observe(inner, study_.inner) || !Observe({}, study_.first)) return std::nullopt;
    for (size_t axis = 0; axis < grid.size(); ++axis) {
      Index end{};
      end[axis] = last[axis];
      if (grid[axis] > 1 && !Observe(end, study_.ends[axis])) return std::nullopt;
    }
    if (!Observe(last, study_.last)) return std::nullopt;
    return std::move(study_);
  }

 private:
  bool Observe(const Index& index, Study::Block& into) {
    if (const auto done = done_.find(index); done != done_.end()) {
      into = *done->second;
      return true;
    }
    while (true) {
      Observer observer(/*follows_reuse=*/done_.empty());
      Round round(plan_, runner_.Allowance(pass_work_), random_);
      round.observer = &observer;
      runner_.BeginRound();
      for (uint32_t first = 0; first < runner_.warps_in_block() && !round.spoilt;
           first += runner_.warps_at_once()) {
        if (!runner_.Run(round, constants_, {index}, first) || runner_.work() > 3 * pass_work_) {
          return false;
        }
      }
      if (round.spoilt) continue;  // Some loop is now trusted less.
      NoteUnknown(round.tally);
      into = observer.seen();
      done_[index] = &into;
      return true;
    }
  }

  void NoteUnknown(const Tally& tally) {
    for (size_t index = 0; index < tally.segments.size(); ++index) {
      const Segment& segment = plan_.program.segments[index];
      for (uint32_t i = segment.begin; i < segment.end; ++i) {
        if (plan_.program.instructions[i].accesses_memory() &&
            (tally.segments[index].unknown || tally.instructions[i].unknown_accesses > 0)) {
          study_.unknown.insert(i);
        }
      }
    }
  }

  Plan& plan_;
  const uint64_t pass_work_;
  BlockRunner runner_;
  Constants constants_;
  std::mt19937_64 random_;
  Study study_;
  std::map<Index, const Study::Block*> done_;
};

}  // namespace

std::optional<Study> RunStudy(const symbolize::KernelImage& image, const recording::Shape& shape,
                              const Launch& launch, Plan& plan, uint64_t pass_work,
                              const std::function<bool()>& should_stop) {
  return Student(image, shape, launch, plan, pass_work, should_stop).Run();
}

}  // namespace warpline::emulate
