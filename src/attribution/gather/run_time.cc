#include "attribution/gather/run_time.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "attribution/gather/readings.h"
#include "attribution/gather/sample_weights.h"
#include "warpline/results.h"

namespace warpline::attribution {
namespace {

// The least that the bias of a pair of events can be, and the error of its typical value.
constexpr double kLeastEventBiasNs = 3'000;
constexpr double kEventBiasErrorNs = 400;
// If the kernel is tiny, the pair reads up to this much more.
constexpr double kEventFloorNs = 10'000;
// On an idle GPU the reading includes the launch, which takes up to this long.
constexpr double kIdleBiasNs = 20'000;
constexpr double kShortestTimedNs = 30'000;
// From this length on, the bias of an idle GPU is a small part of a reading.
constexpr double kShortestSureNs = 400'000;
// A rough reading is typically off by this much, and at worst by about the second.
constexpr double kRoughErrorNs = 30'000;
constexpr double kWorstRoughErrorNs = 1'000'000;
constexpr double kShortestRoughNs = 100'000;
// Readings of kernels from this length on help their samples. Their bias varies with the host.
constexpr double kShortestReadNs = 5'000;
constexpr double kShortBiasNs = 2'700;
constexpr double kShortBiasErrorNs = 1'000;
// A launch that is timed long after the last one finds the driver's code cold. It reads longer by
// about this much for each untimed launch, up to the second, and at worst by twice that.
constexpr double kColdNsPerLaunch = 3;
constexpr double kColdNs = 3'000;
// SMs yield samples only while they hold a warp. The rest of a launch, as the trace times it, is
// its start and its end, the handing out of its first blocks, and the time by which its last SM
// ends after the average one. bench/times/ measures how well these fit.
constexpr double kStartAndEndNs = 720;
constexpr double kHandOutNsPerBlock = 0.2;
constexpr double kFirstBlocksPerSm = 8;
constexpr double kTailShare = 0.05;
constexpr double kLongestTailNs = 1'500;
// A single wave of blocks with much shared memory, as in a matrix product, takes longer still.
constexpr uint32_t kTiledSharedBytes = 64 << 10;
constexpr double kTiledShare = 0.11;
constexpr double kLongestTiledNs = 5'000;
// An SM runs this many threads in about the time of one, since each mostly waits.
constexpr double kThreadsAtOnce = 1024;
// What is left of the error after that: a share of the time, and an amount for each launch. Most of
// it is from SMs that end before others, which a single SM or many waves of blocks do not have.
constexpr double kEstimateError = 0.04;
constexpr double kUnevenError = 0.06;
constexpr double kEstimateErrorNs = 150;
constexpr double kUnevenErrorNs = 400;
// With this many samples, an estimate is good to a tenth.
constexpr double kEnoughSamples = 100;
// The relative error of taking one launch for another: of the same shape, and of a different one.
constexpr double kSameShapeError = 0.05;
constexpr double kOtherShapeError = 0.25;
// Two times agree if the shorter is this share of the longer.
constexpr double kAgreement = 0.8;
// For a recording that does not describe its GPU.
constexpr double kTypicalCyclesPerNs = 1.5;

// The time of a launch, by readings that are too short or too rough to be used alone.
struct ShortReading {
  double ns = 0;
  double error_ns = 0;
  double excess_ns = 0;  // Noise mostly adds to readings, and may have added this much to them all.

  double variance() const { return Squared(error_ns) + Squared(excess_ns); }
};

// The launches of one shape.
struct TimedShape {
  const ShapeLaunches* facts = nullptr;
  double count = 0;
  double sampled = 0;
  double blocks = 1;
  double available_sms = 1;
  double sms = 1;   // The SMs that a launch fills.
  double work = 1;  // The threads for each of those SMs, which its time should grow with.
  // Readings that are too short or too rough to use still bound the time of one launch.
  std::optional<double> at_most_ns;
  double at_least_ns = kShortestKernelNs;
  // Empty if there are only readings of a warm-up, or only one or two rough ones.
  std::optional<ShortReading> read;
  // The shape runs mostly in graphs. Its readings are of a warm-up, which often finds the GPU idle.
  bool warm_up_read = false;

  std::optional<TimeSource> source;  // Empty until there is a time.
  double each_ns = 0;
  std::optional<double> variance;
};

double FixedNs(const TimedShape& shape) {
  return kStartAndEndNs +
         kHandOutNsPerBlock * std::min(shape.blocks, kFirstBlocksPerSm * shape.sms);
}

bool MayBeUneven(const TimedShape& shape) {
  return shape.blocks > 1 && shape.blocks <= kFirstBlocksPerSm * shape.sms;
}

bool IsTiled(const TimedShape& shape) {
  return shape.blocks > 1 && shape.blocks <= shape.available_sms &&
         shape.facts->shape.dynamic_shared_bytes >= kTiledSharedBytes;
}

// The time of a launch in which the average SM holds a warp for `busy_ns`, and the reverse.
double LaunchNs(const TimedShape& shape, double busy_ns) {
  const double ns = FixedNs(shape) + busy_ns + std::min(kTailShare * busy_ns, kLongestTailNs);
  return IsTiled(shape) ? ns + std::min(kTiledShare * ns, kLongestTiledNs) : ns;
}
double BusyNs(const TimedShape& shape, double launch_ns) {
  if (IsTiled(shape))
    launch_ns = std::max(launch_ns / (1 + kTiledShare), launch_ns - kLongestTiledNs);
  const double ns = std::max(0.0, launch_ns - FixedNs(shape));
  return std::max(ns / (1 + kTailShare), ns - kLongestTailNs);
}

class TimeModel {
 public:
  explicit TimeModel(const Run& run)
      : run_(run),
        sm_count_(std::max(1U, run.gpu->device.sm_count)),
        cycles_per_ns_(ClockHz(*run.gpu) > 0 ? ClockHz(*run.gpu) / 1e9 : kTypicalCyclesPerNs),
        cycles_per_sample_(run.CyclesPerSample()) {
    for (const ShapeLaunches& facts : run.shapes) {
      if (facts.launches.Total() > 0) {
        shapes_.push_back(Describe(facts));
      }
    }
  }

  RunTime Solve() {
    if (shapes_.empty()) return WithoutLaunches();
    for (TimedShape& shape : shapes_) Measure(shape);
    BorrowFromLikeLaunches();
    EstimateTheRest();
    RunTime time = Total();
    if (time.traced_ns == 0 && SamplesRefute(time)) {
      // The launches that were timed were not typical, or a graph ran others unseen.
      const double factor = run_.sm_cycles / time.grid_cycles;
      return Scaled(factor, std::min(factor - 1, kOtherShapeError));
    }
    if (!run_.several_streams || time.events_ns + time.traced_ns == 0) return time;
    return WithoutWaiting(time);
  }

 private:
  RunTime Scaled(double factor, double error) {
    for (TimedShape& shape : shapes_) SetEstimate(shape, shape.each_ns * factor, error);
    return Total();
  }

  // Takes out of `time` what launches spent waiting for SMs that other streams held, which events
  // include. Two kinds of readings show the kernel's own time: launches that ran alone, and the
  // part of a launch after those ahead of it had ended. The samples show it too. Either can
  // mislead, since those launches may have been light ones and a straggler has few samples, so the
  // time is changed only if readings and samples agree.
  RunTime WithoutWaiting(RunTime time) {
    time.sharing = Sharing::kPossible;
    const auto shape = std::find_if(shapes_.begin(), shapes_.end(), [&](const TimedShape& each) {
      return each.count * each.each_ns > time.total_ns() / 2;
    });
    if (shape == shapes_.end() || time.grid_cycles == 0) return time;
    const Readings alone(shape->facts->launches.timed_alone);
    const Readings in_front(shape->facts->launches.timed_in_front);
    if (alone.count > 0 && alone.mean - kEventBiasNs >= kAgreement * shape->each_ns) {
      time.sharing = Sharing::kNone;
      return time;
    }
    std::optional<double> share = OwnShare(alone, *shape, time);
    if (!share) {
      share = OwnShare(in_front, *shape, time);
      if (!share || IdleNsInFront() > (1 - *share) * time.total_ns() / 2) return time;
    }
    time = Scaled(*share, kSameShapeError);
    time.sharing = Sharing::kTakenOut;
    return time;
  }

  // The share of `time` that is the kernel's own, if `own` are clearly shorter than the usual
  // readings of `shape`, and the samples give the same.
  std::optional<double> OwnShare(const Readings& own, const TimedShape& shape,
                                 const RunTime& time) const {
    const double most = (own.mean - kEventBiasNs) / shape.each_ns;
    // A launch that was behind an untimed one reads long, and widens the spread.
    const double spread_ns = 2 * std::sqrt(own.variance.value_or(0) / std::max(1.0, own.count));
    const double least = (own.mean - kIdleBiasNs - spread_ns) / shape.each_ns;
    const double by_samples = run_.sm_cycles / time.grid_cycles;
    if (own.count == 0 || most >= kAgreement || !HasEnoughSamples() ||
        by_samples < kAgreement * least || kAgreement * by_samples > most) {
      return std::nullopt;
    }
    return std::max(least, by_samples);
  }

  // How long the GPU's SMs had no work while some kernel was in front of others. A launch that is
  // behind a straggler or a small grid does not wait for it, but runs beside it.
  double IdleNsInFront() const {
    double idle_ns = 0;
    for (const auto& [kernel, by_shape] : run_.gpu->launches) {
      double ns = 0;
      for (const auto& [shape, launches] : by_shape) {
        ns += static_cast<double>(launches.count) * Readings(launches.timed_in_front).mean;
      }
      if (const auto busy = run_.gpu->busy.find(kernel); busy != run_.gpu->busy.end()) {
        ns -= static_cast<double>(busy->second.sm_cycles) / sm_count_ / cycles_per_ns_;
      }
      idle_ns += std::max(0.0, ns);
    }
    return idle_ns;
  }

  TimedShape Describe(const ShapeLaunches& facts) const {
    const recording::Launches& launches = facts.launches;
    const uint64_t count = launches.Total();
    double blocks = Blocks(facts.shape);
    if (blocks == 0 && launches.count > 0) {
      blocks = static_cast<double>(launches.blocks) / static_cast<double>(launches.count);
    }
    const double available = AvailableSms(launches, *run_.gpu);
    if (blocks < 1) blocks = available;
    TimedShape shape{.facts = &facts, .blocks = blocks, .available_sms = available};
    shape.count = static_cast<double>(count) * facts.share;
    shape.sampled = static_cast<double>(count - std::min(count, launches.unsampled)) * facts.share;
    shape.sms = std::min(blocks, available);
    // The shape that stands for all others has no block size.
    const auto threads = static_cast<double>(recording::Volume(facts.shape.block));
    shape.work = blocks / shape.sms * (threads > 0 ? threads : 256);
    return shape;
  }

  void Measure(TimedShape& shape) const {
    const recording::Launches& launches = shape.facts->launches;
    const Readings traced(launches.traced);
    if (traced.count > 0) {
      shape.source = TimeSource::kTrace;
      shape.each_ns = traced.mean * run_.own_traced_share;
      if (traced.variance) shape.variance = Squared(shape.count) * *traced.variance / traced.count;
      return;
    }
    const Readings timed(launches.timed);
    const Readings rough(launches.timed_roughly);
    const double count = std::max(static_cast<double>(launches.count), timed.count);
    if (run_.has_children) {
      if (timed.count > 0)
        shape.at_most_ns = std::max(kShortestKernelNs, timed.mean - kLeastEventBiasNs);
    } else if (timed.count > 0) {
      const ReadingsByCaller by_caller(launches.timed, CallersThatWereTimedAlike(shape));
      const double typical = TypicalReading(launches, by_caller);
      double untimed = count - timed.count;
      double total = timed.count * timed.mean;
      // No delay explains so large a difference: those launches really did other work.
      if (rough.count <= untimed && std::abs(rough.mean - typical) > kWorstRoughErrorNs &&
          SamplesAllow(rough, shape)) {
        total += rough.count * rough.mean;
        untimed -= rough.count;
      }
      const double mean = (total + untimed * typical) / count;
      shape.warm_up_read = 2 * launches.in_graphs > launches.count && HasEnoughSamples();
      TakeReading(shape, mean, shape.warm_up_read ? kShortestSureNs : kShortestTimedNs);
      if (!shape.warm_up_read) {
        const double noise_ns = std::sqrt(by_caller.within_a_caller);
        const double cold_ns = std::min(kColdNs, kColdNsPerLaunch * count / timed.count);
        shape.read = {mean - kShortBiasNs,
                      std::hypot(kShortBiasErrorNs, noise_ns / std::sqrt(timed.count)),
                      noise_ns / 2 + cold_ns};
      }
      const double most_bias_ns = shape.warm_up_read ? kIdleBiasNs : kEventFloorNs;
      if (mean > 2 * most_bias_ns) shape.at_least_ns = mean - most_bias_ns;
      const double variance = timed.variance ? *timed.variance - by_caller.between_callers
                                             : Squared(kSameShapeError * mean);
      shape.variance = Squared(shape.count) * (variance / timed.count + Squared(kEventBiasErrorNs));
    } else if (rough.count > 0) {
      // One cold launch says less of many later ones than their samples do.
      const bool outweighed = rough.count == 1 && count > 3 && run_.samples >= kEnoughSamples;
      if (outweighed) return;
      TakeReading(
          shape, rough.mean,
          SamplesAllow(rough, shape) ? kShortestRoughNs : std::numeric_limits<double>::infinity());
      if (rough.count > 2)
        shape.read = {rough.mean - kShortBiasNs, 2 * kShortBiasErrorNs, std::sqrt(*rough.variance)};
      shape.variance = Squared(shape.count) *
                       (rough.variance.value_or(0) / rough.count + Squared(kRoughErrorNs));
    }
  }

  // Beside other streams, a caller's readings leave out the waiting that the shape's include.
  std::span<const recording::SiteLaunches> CallersThatWereTimedAlike(
      const TimedShape& shape) const {
    if (run_.several_streams) return {};
    return shape.facts->callers;
  }

  // What an untimed launch would have read. Most readings are of early launches. Those that were
  // chosen at random are fewer and noisier, so they prevail only if they show that the work
  // changed.
  static double TypicalReading(const recording::Launches& launches, const ReadingsByCaller& all) {
    if (launches.stand_in_weight <= 0 || launches.stand_in_ns <= 0) return all.mean;
    const double random = launches.stand_in_ns / launches.stand_in_weight;
    const double by_chance_ns = 2 * kColdNs + 2 * std::sqrt(all.between_callers);
    return std::abs(random - all.mean) > by_chance_ns ? random : all.mean;
  }

  bool HasEnoughSamples() const { return run_.samples >= kEnoughSamples && run_.samples_complete; }

  static void TakeReading(TimedShape& shape, double reading_ns, double shortest_ns) {
    const double ns = std::max(kShortestKernelNs, reading_ns - kEventBiasNs);
    shape.at_most_ns = std::max(kShortestKernelNs, reading_ns - kLeastEventBiasNs);
    if (ns < shortest_ns) return;
    shape.source = TimeSource::kEvents;
    shape.each_ns = ns;
  }

  // Whether there are enough samples for the rough readings to be true, given that at least one SM
  // yields samples while a kernel runs. The factor of two allows for a low clock.
  bool SamplesAllow(const Readings& rough, const TimedShape& shape) const {
    if (!run_.samples_complete || shape.sampled == 0) return true;
    const double launches = std::min(rough.count, shape.sampled);
    const double most_ns = (run_.sm_cycles + launches * cycles_per_sample_) / cycles_per_ns_;
    return launches * rough.mean <= 2 * most_ns;
  }

  // Whether there are more samples than the time could yield even at the highest clock.
  bool SamplesRefute(const RunTime& time) const {
    const double headroom = std::max(1.0, run_.gpu->device.clock_khz / 1e6 / cycles_per_ns_);
    const double noise = 2 * sm_count_ * cycles_per_sample_;
    if (run_.samples < kEnoughSamples || time.grid_cycles <= 0) return false;
    const double margin = kEstimateError + 3 / std::sqrt(run_.samples);
    return run_.sm_cycles > (1 + margin) * headroom * time.grid_cycles + noise;
  }

  static void SetEstimate(TimedShape& shape, double each_ns, double error) {
    shape.source = TimeSource::kEstimate;
    shape.each_ns = each_ns;
    shape.variance = Squared(shape.count * each_ns * error);
  }

  // A shape with no reading is scaled from the measured one that is nearest in size.
  void BorrowFromLikeLaunches() {
    std::map<double, double> ns_by_work;
    for (const TimedShape& shape : shapes_) {
      if (shape.source) ns_by_work[shape.work] = shape.each_ns;
    }
    if (ns_by_work.empty()) return;
    for (TimedShape& shape : shapes_) {
      if (shape.source || shape.at_most_ns) continue;
      auto like = ns_by_work.lower_bound(shape.work);
      if (like == ns_by_work.end() ||
          (like != ns_by_work.begin() &&
           Squared(shape.work) < like->first * std::prev(like)->first)) {
        --like;
      }
      SetEstimate(shape, std::max(kShortestKernelNs, like->second * shape.work / like->first),
                  kOtherShapeError);
    }
  }

  // Shares the cycles that the other shapes do not explain among those that still have no time.
  void EstimateTheRest() {
    // A run without samples still took some time, so it is given half a sample.
    double cycles = run_.samples > 0 ? run_.sm_cycles : cycles_per_sample_ / 2;
    // Readings that are too short to use still rank shapes better than their threads do.
    const bool all_read = std::ranges::all_of(shapes_, [](const TimedShape& shape) {
      return shape.source || (shape.at_most_ns && !shape.warm_up_read);
    });
    const auto work_of = [&](const TimedShape& shape) {
      return all_read ? 1 + BusyNs(shape, shape.at_most_ns.value_or(0))
                      : std::max(shape.work, kThreadsAtOnce);
    };
    double sampled_work = 0;
    bool alone = true;
    for (const TimedShape& shape : shapes_) {
      if (shape.source) {
        cycles -= shape.sampled * BusyNs(shape, shape.each_ns) * shape.sms * cycles_per_ns_;
        alone = false;
      } else {
        sampled_work += shape.sampled * shape.sms * work_of(shape);
      }
    }
    const bool blind = sampled_work == 0 || (run_.samples == 0 && !run_.samples_complete);
    const bool trusted = alone && HasEnoughSamples();
    for (TimedShape& shape : shapes_) {
      if (shape.source) continue;
      if (blind) {
        // If it was not timed either, it adds nothing.
        SetEstimate(shape, shape.at_most_ns.value_or(0), 1);
        continue;
      }
      const double busy_ns = std::max(0.0, cycles) / sampled_work * work_of(shape) / cycles_per_ns_;
      double each_ns = std::max(LaunchNs(shape, busy_ns),
                                trusted && !shape.warm_up_read ? 0 : shape.at_least_ns);
      const bool both_tell = shape.read && HasEnoughSamples();
      const double leeway_ns = both_tell ? 2 * std::sqrt(shape.read->variance()) : 0;
      each_ns = std::min(each_ns, shape.at_most_ns.value_or(each_ns) + leeway_ns);
      SetEstimate(shape, each_ns, EstimateError(shape, busy_ns, each_ns));
      if (both_tell && each_ns >= kShortestReadNs) WeighInReading(shape);
    }
  }

  // Moves an estimate from samples towards the readings, as far as their errors call for.
  void WeighInReading(TimedShape& shape) const {
    const ShortReading& read = *shape.read;
    const double more_ns = read.ns - shape.each_ns;
    double variance = *shape.variance / Squared(shape.count);
    // Samples miss any amount of time if SMs end unevenly. Readings may include other streams'.
    if (MayBeUneven(shape) && !run_.several_streams)
      variance += Squared(std::max(0.0, more_ns - read.excess_ns));
    if (Squared(more_ns) > Squared(3) * (variance + read.variance())) return;
    const double weight = variance / (variance + read.variance());
    const double ns = shape.each_ns + weight * more_ns;
    SetEstimate(shape, ns, std::sqrt(weight * read.variance()) / ns);
  }

  // As a share of `each_ns`. SMs may tick together, so many samples from few launches are worth
  // only a few readings.
  double EstimateError(const TimedShape& shape, double busy_ns, double each_ns) const {
    if (run_.samples <= 1) return 1;
    const double tick_ns = cycles_per_sample_ / cycles_per_ns_;
    const double rounding_ns =
        std::sqrt(tick_ns * std::min(busy_ns, tick_ns / 4) / std::max(1.0, shape.sampled));
    const double sampling_ns = std::max(rounding_ns, busy_ns / std::sqrt(run_.samples));
    const double inferred_ns = busy_ns * run_.inferred_cycles_error / std::max(1.0, run_.sm_cycles);
    const double uneven_ns =
        MayBeUneven(shape) ? std::hypot(kUnevenError * each_ns, kUnevenErrorNs) : 0;
    const double model_ns = std::hypot(kEstimateError * each_ns, kEstimateErrorNs, uneven_ns);
    return std::min(1.0, std::hypot(sampling_ns, inferred_ns, model_ns) / each_ns);
  }

  // With no grid to go by, the kernel is taken to fill the GPU, which gives its least time.
  RunTime WithoutLaunches() const {
    RunTime time;
    time.estimated_ns = run_.sm_cycles / sm_count_ / cycles_per_ns_;
    time.variance = Squared(time.estimated_ns) / std::max(1.0, run_.samples);
    return time;
  }

  RunTime Total() const {
    RunTime time;
    for (const TimedShape& shape : shapes_) {
      const recording::Launches& launches = shape.facts->launches;
      const double ns = shape.count * shape.each_ns;
      if (shape.source == TimeSource::kEstimate || shape.facts->share < 1) {
        time.estimated_ns += ns;
      } else if (shape.source == TimeSource::kTrace) {
        time.traced_ns += ns;
      } else {
        const double in_graphs =
            std::min(ns, static_cast<double>(launches.in_graphs) * shape.each_ns);
        time.estimated_ns += in_graphs;
        time.events_ns += ns - in_graphs;
      }
      if (shape.variance) time.variance = time.variance.value_or(0) + *shape.variance;
      time.ns_by_shape[shape.facts->shape] += ns;
      const double cycles = shape.sampled * shape.each_ns * cycles_per_ns_;
      time.gpu_cycles += cycles * shape.available_sms;
      time.grid_cycles += cycles * shape.sms;
    }
    return time;
  }

  const Run& run_;
  double sm_count_;
  double cycles_per_ns_;
  double cycles_per_sample_;
  std::vector<TimedShape> shapes_;
};

}  // namespace

RunTime TimeOf(const Run& run) { return TimeModel(run).Solve(); }

double ClockHz(const recording::Gpu& gpu) {
  if (gpu.clock_readings == 0 || gpu.clock_total_khz == 0) return 1e3 * gpu.device.clock_khz;
  return 1e3 * static_cast<double>(gpu.clock_total_khz) / static_cast<double>(gpu.clock_readings);
}

double Run::CyclesPerSample() const {
  return samples > 0 && sm_cycles > 0 ? sm_cycles / samples : CyclesIn(gpu->period);
}

uint32_t AvailableSms(const recording::Launches& launches, const recording::Gpu& gpu) {
  const uint32_t all = std::max(1U, gpu.device.sm_count);
  return launches.sms == 0 ? all : std::min(launches.sms, all);
}

double Blocks(const recording::Shape& shape) {
  return static_cast<double>(recording::Volume(shape.grid));
}

}  // namespace warpline::attribution
