#include "sampling/sources/emulation/launch_sample.h"

#include <algorithm>
#include <utility>

namespace warpline::sampling {

uint64_t LaunchSample::RandomBelow(uint64_t limit) {
  return std::uniform_int_distribution<uint64_t>(0, limit - 1)(random_);
}

void LaunchSample::AddWantedLaunch(std::string arguments) {
  chosen_.push_back(std::move(arguments));
  if (chosen_.size() == capacity_) {
    for (size_t i = 0; i < capacity_ / 2; ++i) chosen_[i].swap(chosen_[2 * i + RandomBelow(2)]);
    chosen_.resize(capacity_ / 2);
    run_length_ *= 2;
  }
  next_wanted_ = chosen_.size() * run_length_ + RandomBelow(run_length_);
}

void LaunchSample::AddNodeLaunches(const std::string& arguments, uint64_t count) {
  node_launches_ += count;
  for (Node& node : nodes_) {
    if (node.arguments != arguments) continue;
    node.count += count;
    return;
  }
  nodes_.push_back({arguments, count});
  if (nodes_.size() <= capacity_) return;

  // One of the two lightest stands for both. Choosing it by weight keeps the mean unbiased.
  std::sort(nodes_.begin(), nodes_.end(),
            [](const Node& a, const Node& b) { return a.count > b.count; });
  Node lightest = std::move(nodes_.back());
  nodes_.pop_back();
  Node& joined = nodes_.back();
  joined.count += lightest.count;
  if (RandomBelow(joined.count) < lightest.count) joined.arguments = std::move(lightest.arguments);
}

std::vector<emulate::Launch> LaunchSample::Launches() const {
  std::vector<emulate::Launch> launches;
  const auto add = [&](const std::string& arguments, uint64_t count) {
    auto same = std::find_if(launches.begin(), launches.end(),
                             [&](const auto& launch) { return launch.arguments == arguments; });
    if (same == launches.end()) same = launches.insert(same, {.arguments = arguments, .weight = 0});
    same->weight += static_cast<double>(count);
  };
  for (const std::string& arguments : chosen_) add(arguments, run_length_);
  for (const Node& node : nodes_) add(node.arguments, node.count);
  return launches;
}

}  // namespace warpline::sampling
