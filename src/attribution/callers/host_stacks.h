#ifndef WARPLINE_ATTRIBUTION_CALLERS_HOST_STACKS_H_
#define WARPLINE_ATTRIBUTION_CALLERS_HOST_STACKS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "recording/recording.h"
#include "warpline/callers.h"

namespace warpline::attribution {

// Turns a recording's stacks into what a reader wants of them. It leaves out the stubs of a launch
// and the insides of libraries, and keeps of those the operator and the autograd node.
class HostStacks {
 public:
  // Both must outlive this. The frames that are kept are added to `frames`.
  HostStacks(const recording::Recording& recording, std::vector<HostFrame>& frames)
      : recording_(recording), frames_(frames) {}

  // It has no launches or time yet.
  Caller Describe(recording::Caller caller, const std::string& mangled_kernel);

  // The programs and libraries in which a described launch has only an address.
  const std::set<std::string>& stripped() const { return stripped_; }

 private:
  struct Known {
    HostFrame frame;
    std::string name;  // In full, where `frame.function` may be shortened.
    std::string operator_name;
    std::string autograd_node;
    bool is_stub = false;
  };

  const Known& Know(const recording::HostFrame& frame);
  uint32_t IndexOf(const HostFrame& frame);

  const recording::Recording& recording_;
  std::vector<HostFrame>& frames_;
  std::map<const recording::HostFrame*, Known> known_;
  std::map<std::tuple<uint32_t, std::string, std::string>, uint32_t> indices_;
  std::set<std::string> stripped_;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_CALLERS_HOST_STACKS_H_
