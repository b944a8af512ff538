// Which code on the host launched the kernels, as plain data. It is part of results.h.

#ifndef WARPLINE_CALLERS_H_
#define WARPLINE_CALLERS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpline {

// A line of Python or C++ that was on the stack at a launch.
struct HostFrame {
  std::string function;
  std::string file;   // Without a `line`, it is the program or library.
  uint32_t line = 0;  // 0 if the code has no debug information.
  std::string text;   // Of that line. Empty if it is not in the recording.
  // A framework is what launches kernels for others, such as PyTorch, Thrust or cuBLAS. Other
  // installed packages are neither that nor the user's code.
  bool is_framework = false;
  bool is_user_code = false;
};

// The launches of one kernel from one stack, inside the same ranges. For a graph's node, the stack
// is that of its capture.
struct Caller {
  std::vector<uint32_t> frames;  // Indices into Results::host_frames, innermost first.
  // PyTorch's innermost operator, such as "aten::copy_", or the list of those that torch.compile
  // has fused. Empty if there is none.
  std::string operator_name;
  std::string autograd_node;        // In a backward pass, such as "MmBackward0".
  std::vector<std::string> ranges;  // Outermost first.
  uint64_t launches = 0;
  // How many of them had their stack read. If that is fewer, `launches` is an estimate.
  uint64_t launches_seen = 0;
  uint64_t time_ns = 0;
  // Other callers launch the kernel with the same shape, and `time_ns` is this one's share of their
  // time: by its launches and, where they differ clearly, by the times of some of those.
  bool apportioned = false;
};

// The time of one kernel that goes to a host line or a range.
struct KernelShare {
  uint32_t kernel = 0;  // Index into Results::kernels.
  uint64_t time_ns = 0;
};

// A host line outside the frameworks. Each launch is charged to the innermost such line.
struct HostLine {
  // Index into Results::host_frames. It is empty for the launches of an operator or autograd node
  // that had no such line, as in a backward pass.
  std::optional<uint32_t> frame;
  // The innermost frame in the user's own code, and the operator, of the launches that took the
  // most time. The operator is the autograd node if there is no `frame`.
  std::optional<uint32_t> user_frame;
  std::string operator_name;
  uint64_t launches = 0;
  uint64_t time_ns = 0;
  uint64_t total_ns = 0;             // With that of the lines that it calls.
  std::vector<KernelShare> kernels;  // They add up to `total_ns`, the largest first.
  // Whether a hundredth or more of `total_ns` is a share of time that other lines have part of.
  bool apportioned = false;
  bool launches_estimated = false;  // Only a sample of the launches had their stacks taken.
};

// All ranges of one name.
struct RangeTime {
  std::string name;
  uint64_t launches = 0;
  uint64_t time_ns = 0;   // Of the launches whose innermost range it is.
  uint64_t total_ns = 0;  // Of all launches inside it, as are `launches` and `kernels`.
  std::vector<KernelShare> kernels;
  bool apportioned = false;
  bool launches_estimated = false;  // Only a sample of the launches had their stacks taken.
};

}  // namespace warpline

#endif  // WARPLINE_CALLERS_H_
