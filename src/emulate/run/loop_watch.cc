#include "emulate/run/loop_watch.h"

#include <algorithm>
#include <cmath>

namespace warpline::emulate {
namespace {

// Three periods show a steady change. These are the lengths of history at which that is looked for.
constexpr size_t kLongestPeriod = 12;
constexpr size_t kLongestHistory = 3 * kLongestPeriod + 1;
constexpr std::array<size_t, 5> kCheckpoints{4, 7, 13, 25, kLongestHistory};
constexpr uint64_t kLeastPeriods = 8;  // That are worth skipping.
constexpr uint64_t kShortLoop = 12;
constexpr uint64_t kNever = uint64_t{1} << 62;

using Wide = __int128_t;

// The number of steps from `value` that stay within [least, most].
uint64_t StepsWithin(Wide value, Wide step, Wide least, Wide most) {
  if (step == 0) return kNever;
  const Wide room = std::min<Wide>(step > 0 ? most - value : value - least, UINT64_MAX);
  const Wide size = std::min<Wide>(step > 0 ? step : -step, UINT64_MAX);
  return std::min(kNever, static_cast<uint64_t>(room) / static_cast<uint64_t>(size));
}

Wide Signed(uint64_t value, uint32_t bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

bool Alike(double a, double b) { return std::abs(a - b) <= 1e-6 * std::max(a, b); }

}  // namespace

bool LoopWatch::Restart() {
  if (skip_) return Fail();
  if (iterations_ > 0) plan_.often_short = iterations_ < kShortLoop;
  iterations_ = used_ = 0;
  watch_from_ = plan_.often_short ? kShortLoop : 0;
  return true;
}

void LoopWatch::Abandon(double& weight) {
  if (skip_) weight = skip_->weight;
  skip_.reset();
  used_ = 0;
}

bool LoopWatch::Fail() {
  plan_.trust =
      plan_.trust == LoopPlan::Trust::kFull ? LoopPlan::Trust::kWary : LoopPlan::Trust::kNone;
  skip_.reset();
  iterations_ = used_ = 0;
  return false;
}

void LoopWatch::Record(const Arrival& arrival, Iteration& into) const {
  into.progress = arrival.progress;
  into.carried.resize(plan_.carried.size());
  for (size_t i = 0; i < plan_.carried.size(); ++i) {
    const Slot slot = plan_.carried[i];
    Word& word = into.carried[i];
    if (slot < kFirstPredicate) {
      word = {arrival.registers.values(slot), arrival.registers.known(slot)};
    } else {
      const Truth truth = arrival.registers.truth(slot);
      word = {Map([&](uint32_t lane) -> uint32_t { return Has(truth.value, lane); }),
              KnownIn(truth.known)};
    }
    for (Mask& known : word.known) known &= arrival.lanes;
  }
  into.comparisons.resize(plan_.tests.size());
  for (Comparison& each : into.comparisons) each.ran = false;
}

void LoopWatch::OnComparison(uint32_t index, Operands io) {
  const auto found = plan_.test_at.find(index);
  if (found == plan_.test_at.end()) return;
  Comparison& comparison = history_[used_ - 1].comparisons[found->second];
  if (comparison.ran) return;
  const Instruction& in = io.instruction();
  comparison.ran = true;
  comparison.bits = 8 * BytesOf(in.type);
  comparison.is_signed = IsSigned(in.type);
  comparison.operands = {io.ReadLong(in.sources[0]), io.ReadLong(in.sources[1])};
  comparison.lanes = io.lanes() & io.known();
}

bool LoopWatch::OnIteration(const Arrival& arrival) {
  if (skip_) return Continue(arrival, *skip_);
  if (iterations_++ < std::max(watch_from_, arrival.unwatched) ||
      plan_.trust == LoopPlan::Trust::kNone)
    return true;
  if (std::exchange(lanes_, arrival.lanes) != arrival.lanes) used_ = 0;
  if (history_.size() < used_ + 2) history_.resize(used_ + 2);
  Record(arrival, history_[used_++]);
  const bool wary = plan_.trust == LoopPlan::Trust::kWary;
  if (wary ? used_ == kLongestHistory : std::ranges::binary_search(kCheckpoints, used_)) {
    ConsiderSkipping(arrival);
  }
  if (!skip_ && used_ == kLongestHistory) {
    used_ = 0;
    watch_from_ = iterations_ + iterations_ / 4;
  }
  return true;
}

size_t LoopWatch::Differences(size_t period) const {
  return plan_.trust == LoopPlan::Trust::kWary ? (used_ - 1) / period : 3;
}

bool LoopWatch::IsSteady(size_t carried, size_t period, size_t differences) const {
  const auto at = [&](size_t back) -> const Word& {
    return history_[used_ - 1 - back * period].carried[carried];
  };
  const KnownBytes& known = at(0).known;
  const Mask whole = Whole(known);
  const Mask partly = (known[0] | known[1] | known[2] | known[3]) & ~whole;
  for (size_t back = 0; back < differences; ++back) {
    if (at(back + 1).known != known) return false;
    const auto step = [&](size_t from, uint32_t lane) {
      return at(from).values[lane] - at(from + 1).values[lane];
    };
    const Mask differs = Where([&](uint32_t lane) { return step(back, lane) != step(0, lane); });
    const Mask moves = Where([&](uint32_t lane) { return step(back, lane) != 0; });
    if ((differs & whole) != 0 || (moves & partly) != 0) return false;
  }
  return true;
}

bool LoopWatch::ConsultCode(Skip& skip) const {
  const std::vector<Word>& now = history_[skip.base].carried;
  const std::vector<Word>& before = history_[skip.base - skip.period].carried;
  std::vector<Slot> moving;
  for (size_t i = 0; i < now.size(); ++i) {
    const Mask moves =
        Where([&](uint32_t lane) { return now[i].values[lane] != before[i].values[lane]; });
    if (!skip.steady[i] || (moves & Whole(now[i].known)) != 0) moving.push_back(plan_.carried[i]);
  }
  const Outlook& outlook = whole_.OutlookOf(loop_, moving);
  for (size_t i = 0; i < now.size(); ++i) {
    // Such a value is trusted only once it has shown the cycle that it follows.
    if (outlook.uneven[plan_.carried[i]] && now[i].known != KnownIn(0) &&
        IsSteady(i, 1, skip.period * Differences(skip.period))) {
      skip.steady[i] = false;
    }
  }
  skip.erratic = outlook.erratic;
  return !outlook.hides_exit;
}

std::optional<uint64_t> LoopWatch::ForeseeComparison(size_t test, size_t iteration,
                                                     size_t period) const {
  const auto at = [&](size_t back) -> const Comparison& {
    return history_[iteration - back * period].comparisons[test];
  };
  const Comparison& last = at(0);
  for (size_t back = 1; back < Differences(period); ++back) {
    if (at(back).ran != last.ran || (last.ran && at(back).lanes != last.lanes)) return std::nullopt;
  }
  if (!last.ran) return kNever;
  const uint32_t bits = last.bits;
  const Wide least = last.is_signed ? -(Wide{1} << (bits - 1)) : 0;
  const Wide most = least + (Wide{1} << bits) - 1;
  // In most loops all lanes count alike, and then one stands for the rest.
  Mask distinct = last.lanes & -last.lanes;
  for (size_t back = 0; back < Differences(period) && last.lanes != 0; ++back) {
    for (const Lanes<uint64_t>& side : at(back).operands) {
      const uint64_t first = side[FirstLane(last.lanes)];
      distinct |= Where([&](uint32_t lane) { return side[lane] != first; });
    }
  }
  uint64_t steps = kNever;
  for (Mask left = last.lanes & distinct; left != 0 && steps >= kLeastPeriods; left &= left - 1) {
    const uint32_t lane = FirstLane(left);
    std::array<Wide, 2> values;
    std::array<Wide, 2> slopes;
    for (size_t side = 0; side < 2; ++side) {
      const auto slope = [&](size_t back) {
        return Signed(at(back).operands[side][lane] - at(back + 1).operands[side][lane], bits);
      };
      slopes[side] = slope(0);
      for (size_t back = 1; back + 1 < Differences(period); ++back) {
        if (slope(back) != slopes[side]) return std::nullopt;
      }
      const uint64_t value = last.operands[side][lane];
      values[side] = last.is_signed ? Signed(value, bits) : Wide{value};
      steps = std::min(steps, StepsWithin(values[side], slopes[side], least, most));
    }
    // The outcome stays while the difference keeps its sign.
    const Wide gap = values[0] - values[1];
    const Wide far = Wide{1} << 100;
    steps = std::min(steps, StepsWithin(gap, slopes[0] - slopes[1],
                                        gap > 0    ? 1
                                        : gap == 0 ? 0
                                                   : -far,
                                        gap < 0    ? -1
                                        : gap == 0 ? 0
                                                   : far));
  }
  return steps;
}

std::optional<uint64_t> LoopWatch::Foresee(const Skip& skip) const {
  uint64_t periods = kNever;
  bool ends = false;
  for (size_t test = 0; test < plan_.tests.size(); ++test) {
    const bool decides_exit = plan_.tests[test].decides_exit;
    for (size_t phase = 1; phase <= skip.period; ++phase) {
      const std::optional<uint64_t> steps = ForeseeComparison(test, skip.base - phase, skip.period);
      if (!steps && decides_exit) return std::nullopt;
      periods = std::min(periods, steps.value_or(kNever));
      if (periods < kLeastPeriods) return std::nullopt;
      ends |= decides_exit && steps < kNever;
    }
  }
  // A register that overflows may be the lower word of a pointer, whose upper word then changes.
  constexpr int32_t kLargestStride = 1 << 28;
  for (size_t i = 0; i < plan_.carried.size(); ++i) {
    if (!skip.steady[i]) continue;
    const Word& now = history_[skip.base].carried[i];
    const Word& before = history_[skip.base - skip.period].carried[i];
    ForEachLane(Whole(now.known), [&](uint32_t lane) {
      const auto step = static_cast<int32_t>(now.values[lane] - before.values[lane]);
      if (step == 0 || step < -kLargestStride || step > kLargestStride) return;
      periods = std::min(periods, StepsWithin(now.values[lane], step, 0, UINT32_MAX));
    });
  }
  return ends ? std::optional(periods) : std::nullopt;
}

// Whether the periods so far have all had the same counts, and nothing says that later ones differ.
bool LoopWatch::IsRegular(size_t period) const {
  if (plan_.trust != LoopPlan::Trust::kFull || plan_.effects.loads_data) return false;
  const auto in_period = [&](size_t back, double Progress::*total) {
    const size_t end = used_ - 1 - back * period;
    return history_[end].progress.*total - history_[end - period].progress.*total;
  };
  return std::ranges::all_of(std::array{&Progress::threads, &Progress::traffic}, [&](auto total) {
    return Alike(in_period(0, total), in_period(1, total)) &&
           Alike(in_period(0, total), in_period(2, total));
  });
}

void LoopWatch::ConsiderSkipping(const Arrival& arrival) {
  std::optional<Skip> best;
  size_t fewest_lost = SIZE_MAX;
  for (size_t period = 1; 3 * period < used_ && fewest_lost > 0; ++period) {
    Skip skip{.base = used_ - 1, .period = period, .weight = arrival.weight};
    for (size_t i = 0; i < plan_.carried.size(); ++i) {
      skip.steady.push_back(IsSteady(i, period, Differences(period)));
    }
    const auto lost = [&]() -> size_t { return std::ranges::count(skip.steady, false); };
    const std::optional<uint64_t> periods = lost() < fewest_lost ? Foresee(skip) : std::nullopt;
    if (!periods || *periods < kLeastPeriods || !ConsultCode(skip) || lost() >= fewest_lost)
      continue;
    skip.periods = *periods;
    fewest_lost = lost();
    best = std::move(skip);
  }
  if (!best) return;
  Skip& skip = *best;
  const Progress& before = history_[skip.base - skip.period].progress;
  const uint64_t period_work = std::max<uint64_t>(1, arrival.progress.work - before.work);
  const uint64_t left = arrival.allowance - std::min(arrival.allowance, arrival.progress.work);
  // Values are given up only where running the whole loop is out of reach.
  if (fewest_lost > 0 || plan_.effects.writes_memory()) {
    const bool seen_enough =
        used_ == kLongestHistory || arrival.progress.work > arrival.allowance / 4;
    if (!seen_enough || skip.periods < left / period_work / 2) return;
  }
  const bool regular = !skip.erratic && IsRegular(skip.period);
  uint64_t pairs = regular ? 1 : std::clamp<uint64_t>(arrival.allowance / 32 / period_work, 2, 32);
  if (skip.erratic) {
    // Too few draws would be far off, so a loop with costly iterations gets a larger share.
    const uint64_t affordable = left / period_work;
    pairs = std::max({pairs, affordable / 32, std::min<uint64_t>(affordable / 8, 32)});
  }
  if (skip.periods < 4 * pairs) return;
  if (regular) skip.threads = arrival.progress.threads - before.threads;

  // The second window of a pair mirrors the first, so counts that grow steadily come out exact.
  double place = 0;
  for (uint64_t i = 0; i < 2 * pairs; ++i) {
    const auto bound = [&](uint64_t n) {
      return static_cast<uint64_t>(Wide{skip.periods - 1} * n / (2 * pairs));
    };
    const uint64_t length = bound(i + 1) - bound(i);
    place = i % 2 == 0 ? std::uniform_real_distribution()(arrival.random) : 1 - place;
    const auto offset = static_cast<uint64_t>(place * static_cast<double>(length));
    skip.windows.push_back({bound(i) + std::min(offset, length - 1), length});
  }
  // The last period shows any value that left its course late in the stretch.
  skip.windows.push_back({skip.periods - 1, 1});
  ++used_;  // Each window is recorded here.
  Jump(arrival, skip_.emplace(std::move(skip)));
}

void LoopWatch::Jump(const Arrival& arrival, const Skip& skip) {
  const uint64_t position = skip.windows[skip.window].position;
  arrival.memory.Forget({.writes_local = plan_.effects.writes_local,
                         .writes_shared = plan_.effects.writes_shared,
                         .writes_global = plan_.effects.writes_global},
                        arrival.origin);
  for (size_t i = 0; i < plan_.carried.size(); ++i) {
    const Slot slot = plan_.carried[i];
    const Word& now = history_[skip.base].carried[i];
    const Word& before = history_[skip.base - skip.period].carried[i];
    const Origin origin = arrival.registers.origin(slot);
    if (!skip.steady[i]) {
      arrival.registers.Forget(slot, arrival.lanes, arrival.origin);
    } else if (slot >= kFirstPredicate) {
      const Truth truth{Where([&](uint32_t lane) { return now.values[lane] != 0; }),
                        Whole(now.known)};
      arrival.registers.Write(slot, arrival.lanes, truth, origin);
    } else {
      arrival.registers.Write(slot, arrival.lanes, Map([&](uint32_t lane) -> uint32_t {
                                return now.values[lane] +
                                       position * (now.values[lane] - before.values[lane]);
                              }),
                              now.known, origin);
    }
  }
  arrival.weight = skip.weight * static_cast<double>(skip.windows[skip.window].stands_for);
  Record(arrival, history_[used_ - 1]);
}

bool LoopWatch::WentAsForeseen(const Arrival& arrival, const Skip& skip) const {
  const Window& window = skip.windows[skip.window];
  const Iteration& ran = history_[used_ - 1];
  for (size_t test = 0; test < plan_.tests.size(); ++test) {
    const Comparison& seen = ran.comparisons[test];
    const Comparison& last = history_[skip.base - skip.period].comparisons[test];
    const Comparison& before = history_[skip.base - 2 * skip.period].comparisons[test];
    if (!plan_.tests[test].decides_exit || !last.ran) continue;
    if (!seen.ran || seen.lanes != last.lanes) return false;
    for (size_t side = 0; side < 2; ++side) {
      const Mask wrong = Where([&](uint32_t lane) {
        const uint64_t slope = last.operands[side][lane] - before.operands[side][lane];
        const uint64_t foreseen = last.operands[side][lane] + (window.position + 1) * slope;
        return (seen.operands[side][lane] - foreseen) << (64 - last.bits) != 0;
      });
      if ((wrong & seen.lanes) != 0) return false;
    }
  }
  for (size_t i = 0; i < plan_.carried.size(); ++i) {
    const Slot slot = plan_.carried[i];
    if (!skip.steady[i] || slot >= kFirstPredicate) continue;
    const Word& now = history_[skip.base].carried[i];
    const Word& before = history_[skip.base - skip.period].carried[i];
    const Mask wrong = Where([&](uint32_t lane) {
      const uint32_t step = now.values[lane] - before.values[lane];
      return arrival.registers.values(slot)[lane] - ran.carried[i].values[lane] != step;
    });
    if (((wrong | ~Whole(arrival.registers.known(slot))) & Whole(now.known)) != 0) return false;
  }
  const double threads = arrival.progress.threads - ran.progress.threads;
  return !skip.threads || Alike(threads, *skip.threads * static_cast<double>(window.stands_for));
}

bool LoopWatch::Continue(const Arrival& arrival, Skip& skip) {
  if (arrival.lanes != lanes_) return Fail();
  if (++skip.iterations_in_window < skip.period) return true;
  if (!WentAsForeseen(arrival, skip)) return Fail();
  skip.iterations_in_window = 0;
  if (++skip.window < skip.windows.size()) {
    Jump(arrival, skip);
    return true;
  }
  arrival.weight = skip.weight;
  skip_.reset();
  used_ = 0;
  iterations_ += kShortLoop;
  watch_from_ = 0;
  return true;
}

}  // namespace warpline::emulate
