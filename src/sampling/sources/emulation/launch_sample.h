#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_LAUNCH_SAMPLE_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_LAUNCH_SAMPLE_H_

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "emulate/emulate.h"

namespace warpline::sampling {

// The arguments of a fair sample of one kernel's launches with one shape. For one thread at a time.
//
// Direct launches are divided into runs of equal length, and one launch is chosen at random in each
// run, so that arguments that repeat with a period do not alias. When the sample is full, the runs
// are joined in pairs. The choice is made in advance, so the launches between cost nothing.
class LaunchSample {
 public:
  // `capacity` is even. It bounds the direct launches that are kept, and apart from them the nodes.
  explicit LaunchSample(size_t capacity) : capacity_(capacity) {}

  // The direct launch that is wanted next, counted from 0.
  uint64_t next_wanted() const { return next_wanted_; }
  void AddWantedLaunch(std::string arguments);

  // Adds `count` launches of a graph's node.
  void AddNodeLaunches(const std::string& arguments, uint64_t count);
  uint64_t node_launches() const { return node_launches_; }

  // The distinct arguments, each weighted by the launches that it stands for.
  std::vector<emulate::Launch> Launches() const;

 private:
  struct Node {
    std::string arguments;
    uint64_t count = 0;
  };

  uint64_t RandomBelow(uint64_t limit);

  size_t capacity_;
  std::minstd_rand random_;
  std::vector<std::string> chosen_;  // One from each run.
  uint64_t run_length_ = 1;
  uint64_t next_wanted_ = 0;
  std::vector<Node> nodes_;
  uint64_t node_launches_ = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_LAUNCH_SAMPLE_H_
