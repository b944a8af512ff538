#include "attribution/callers/share_time.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>

#include "attribution/gather/readings.h"
#include "attribution/gather/run_time.h"
#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

// Callers that give a kernel the same work still read this far apart: a time, and a share of it.
constexpr double kCallerErrorNs = 300;
constexpr double kCallerError = 0.03;
// Below this length, one delayed reading looks like other work, so a caller needs several.
constexpr double kShortLaunchNs = 8'000;
constexpr double kFewestShortReadings = 3;

struct SitePart {
  Caller caller;
  recording::SiteLaunches launches;
};

struct MeanReading {
  void Add(const recording::SiteLaunches& launches) {
    count += static_cast<double>(launches.timed);
    total_ns += static_cast<double>(launches.timed_ns);
  }

  double ns() const { return total_ns / count; }

  double count = 0;
  double total_ns = 0;
};

class TimeSharer {
 public:
  TimeSharer(const recording::FunctionKey& key, HostStacks& stacks,
             const std::vector<HostFrame>& frames)
      : key_(key), stacks_(stacks), frames_(frames) {}

  void AddRun(const Run& run) {
    const RunTime time = TimeOf(run);
    all_ns_ += time.total_ns();
    std::map<recording::Shape, ShapeLaunches> shapes;
    for (const ShapeLaunches& each : run.shapes) {
      recording::Launches& sum = shapes[each.shape].launches;
      sum.count += model::Round(each.share * static_cast<double>(each.launches.Total()));
      shapes[each.shape].by_name |= each.by_name || each.launches.in_graphs > 0;
      sum.traced.count += each.launches.traced.count;
      if (each.launches.timed.count > sum.timed.count) sum.timed = each.launches.timed;
    }
    std::map<recording::Shape, std::vector<SitePart>> parts;
    AddSites(*run.gpu, key_, shapes, parts);
    if (key_.cubin != recording::kUnknownCubin)
      AddSites(*run.gpu, {recording::kUnknownCubin, key_.name}, shapes, parts);
    for (auto& [shape, of_shape] : parts) {
      const auto ns = time.ns_by_shape.find(shape);
      ShareShape(ns != time.ns_by_shape.end() ? ns->second : 0, shapes[shape].launches, of_shape);
    }
  }

  std::vector<Caller> Finish(uint64_t time_ns) && {
    std::vector<uint64_t> weights;
    double known_ns = 0;
    for (const auto& [key, total] : totals_) {
      weights.push_back(model::Round(total.ns));
      known_ns += total.ns;
    }
    weights.push_back(model::Round(all_ns_ - known_ns));
    const std::vector<uint64_t> shares = model::Apportion(time_ns, weights);
    std::vector<Caller> callers;
    for (auto& [key, total] : totals_) {
      total.caller.time_ns = shares[callers.size()];
      total.caller.launches = std::max(model::Round(total.launches), uint64_t{1});
      total.caller.launches_seen = std::min(total.caller.launches_seen, total.caller.launches);
      callers.push_back(std::move(total.caller));
    }
    std::ranges::stable_sort(callers, std::greater(), &Caller::time_ns);
    return callers;
  }

 private:
  using CallerKey =
      std::tuple<std::vector<uint32_t>, std::string, std::string, std::vector<std::string>>;
  struct Total {
    Caller caller;
    double launches = 0;
    double ns = 0;
  };

  static CallerKey KeyOf(const Caller& caller) {
    return {caller.frames, caller.operator_name, caller.autograd_node, caller.ranges};
  }

  // Sites that name no cubin are those of graphs, or of launches that came before the cubin was
  // read. They may be another kernel's of the same name.
  void AddSites(const recording::Gpu& gpu, const recording::FunctionKey& key,
                const std::map<recording::Shape, ShapeLaunches>& shapes,
                std::map<recording::Shape, std::vector<SitePart>>& parts) {
    std::map<recording::Shape, uint64_t> covered;
    for (const auto& [shape, of_shape] : parts) {
      for (const SitePart& part : of_shape) covered[shape] += part.launches.count;
    }
    for (auto site = gpu.sites.lower_bound({key});
         site != gpu.sites.end() && site->first.kernel == key; ++site) {
      auto shape = shapes.find(site->first.shape);
      if (shape == shapes.end()) shape = shapes.find({});  // Those past the limit share this one.
      if (shape == shapes.end() || site->second.count == 0) continue;
      const uint64_t before = covered[shape->first];
      if (before >= shape->second.launches.count || (before > 0 && !shape->second.by_name))
        continue;
      parts[shape->first].push_back(
          {stacks_.Describe(site->first.caller, key_.name), site->second});
    }
  }

  std::pair<std::optional<uint32_t>, std::string> LineOf(const Caller& caller) const {
    const auto line = std::ranges::find_if(
        caller.frames, [&](uint32_t each) { return !frames_[each].is_framework; });
    return {line != caller.frames.end() ? std::optional(*line) : std::nullopt,
            caller.operator_name + caller.autograd_node};
  }

  // The readings of each part. One that was never timed, as a graph's node, is taken to be like the
  // others from its line.
  std::vector<MeanReading> ReadingsOf(const std::vector<SitePart>& parts) const {
    std::map<std::pair<std::optional<uint32_t>, std::string>, MeanReading> by_line;
    for (const SitePart& part : parts) by_line[LineOf(part.caller)].Add(part.launches);
    std::vector<MeanReading> readings(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      readings[i].Add(parts[i].launches);
      if (readings[i].count == 0) readings[i] = by_line[LineOf(parts[i].caller)];
    }
    return readings;
  }

  // The time of one launch of each part. It is `mean_ns` unless readings say otherwise.
  std::vector<double> TimesOfALaunch(double mean_ns, const recording::Launches& launches,
                                     const std::vector<SitePart>& parts) const {
    std::vector<MeanReading> readings = ReadingsOf(parts);
    std::vector<double> times(parts.size(), mean_ns);
    if (launches.traced.count > 0) {
      for (size_t i = 0; i < parts.size(); ++i) {
        if (readings[i].count > 0) times[i] = readings[i].ns();
      }
      return times;
    }
    MeanReading all;  // With each part weighted by its launches, as in `mean_ns`.
    std::vector<recording::SiteLaunches> callers;
    for (size_t i = 0; i < parts.size(); ++i) {
      callers.push_back(parts[i].launches);
      if (mean_ns < kShortLaunchNs && readings[i].count < kFewestShortReadings) readings[i] = {};
      if (readings[i].count == 0) continue;
      const auto count = static_cast<double>(parts[i].launches.count);
      all.count += count;
      all.total_ns += count * readings[i].ns();
    }
    if (all.count == 0) return times;
    const double usual_ns = std::max(mean_ns, all.ns() - kEventBiasNs);
    const double noise = ReadingsByCaller(launches.timed, callers).within_a_caller;
    const auto variance_of = [&](const MeanReading& reading) {
      return noise / reading.count + Squared(kCallerErrorNs) + Squared(kCallerError * usual_ns);
    };
    // In standard errors. The more callers there are, the further one strays by chance.
    const double by_chance = 1.5 + std::sqrt(2 * std::log(static_cast<double>(parts.size())));
    const auto stands_out = [&](const MeanReading& reading) {
      return reading.count > 0 &&
             Squared(reading.ns() - all.ns()) > Squared(by_chance) * variance_of(reading);
    };
    if (std::ranges::none_of(readings, stands_out)) return times;
    for (size_t i = 0; i < parts.size(); ++i) {
      const double more_ns = readings[i].count > 0 ? readings[i].ns() - all.ns() : 0;
      times[i] = std::max(kShortestKernelNs, usual_ns + more_ns);
    }
    return times;
  }

  void ShareShape(double shape_ns, const recording::Launches& launches,
                  std::vector<SitePart>& parts) {
    const auto all = static_cast<double>(launches.count);
    const std::vector<double> each_ns = TimesOfALaunch(shape_ns / all, launches, parts);
    double count = 0;
    double weight = 0;
    bool sampled = false;
    bool all_traced = launches.traced.count > 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const recording::SiteLaunches& part = parts[i].launches;
      count += static_cast<double>(part.count);
      weight += static_cast<double>(part.count) * each_ns[i];
      sampled |= part.seen < part.count;
      all_traced &= part.timed > 0 && part.timed + 1 >= part.count;  // A first launch has no site.
    }
    // Where stacks were sampled, a small gap is the sample's. Any other is of unseen callers.
    constexpr double kLeastSampledShare = 0.95;
    const double covered =
        count >= all || (sampled && count >= kLeastSampledShare * all) ? all : count;
    const bool shared = covered < all || std::ranges::any_of(parts, [&](const SitePart& part) {
                          return KeyOf(part.caller) != KeyOf(parts[0].caller);
                        });
    for (size_t i = 0; i < parts.size(); ++i) {
      const auto own = static_cast<double>(parts[i].launches.count);
      Total& total =
          totals_.try_emplace(KeyOf(parts[i].caller), Total{parts[i].caller}).first->second;
      total.launches += own * covered / count;
      if (weight > 0) total.ns += shape_ns * covered / all * own * each_ns[i] / weight;
      total.caller.launches_seen += parts[i].launches.seen;
      total.caller.apportioned |= shared && !(all_traced && covered == all);
    }
  }

  const recording::FunctionKey& key_;
  HostStacks& stacks_;
  const std::vector<HostFrame>& frames_;
  double all_ns_ = 0;
  std::map<CallerKey, Total> totals_;
};

}  // namespace

std::vector<Caller> ShareAmongCallers(const recording::FunctionKey& key, const KernelFacts& facts,
                                      uint64_t time_ns, HostStacks& stacks,
                                      const std::vector<HostFrame>& frames) {
  TimeSharer sharer(key, stacks, frames);
  for (const auto& [place, run] : facts.runs) sharer.AddRun(run);
  return std::move(sharer).Finish(time_ns);
}

}  // namespace warpline::attribution
