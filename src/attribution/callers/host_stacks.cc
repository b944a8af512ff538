#include "attribution/callers/host_stacks.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "attribution/callers/frame_roles.h"
#include "attribution/source/user_code.h"
#include "recording/host_stacks.h"
#include "symbolize/names.h"

namespace warpline::attribution {
namespace {

using FrameKind = recording::HostFrame::Kind;

std::string FullName(const std::string& mangled) {
  return symbolize::DemangleWithoutSignature(mangled).value_or(mangled);
}

std::string NameOfObject(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// The host has a function of the kernel's name that launches it. Debug information may give that
// name without its namespace and template arguments.
bool NamesKernel(std::string_view function, std::string_view kernel) {
  if (function == kernel) return true;
  function = function.substr(0, function.find('<'));
  kernel = kernel.substr(0, kernel.find('<'));
  return function.find("::") == std::string_view::npos && !function.empty() &&
         kernel.substr(kernel.rfind(':') + 1) == function;
}

}  // namespace

const HostStacks::Known& HostStacks::Know(const recording::HostFrame& frame) {
  const auto [entry, is_new] = known_.try_emplace(&frame);
  Known& known = entry->second;
  if (!is_new) return known;
  known.frame = {frame.function, frame.file, frame.line, frame.text};
  if (frame.kind == FrameKind::kOperator) {
    known.operator_name = frame.function;
  } else if (frame.kind == FrameKind::kAddress) {
    known.frame.function = absl::StrFormat("%s+%#x", NameOfObject(frame.file), frame.address);
  } else if (frame.kind == FrameKind::kNative) {
    known.name = FullName(frame.function);
    known.frame.function = symbolize::ShortName(frame.function);
    known.operator_name = OperatorOf(known.name);
    known.autograd_node = AutogradNodeOf(known.name);
    known.is_stub = IsLaunchStub(known.name) || frame.file.ends_with(".stub.c");
  }
  constexpr size_t kLongestOperator = 256;  // Each site has a copy.
  for (std::string* name : {&known.operator_name, &known.autograd_node})
    name->resize(std::min(name->size(), kLongestOperator));
  known.frame.is_framework =
      frame.kind == FrameKind::kOperator ||
      (frame.line != 0 ? IsFrameworkFile(frame.file, frame.function)
                       : IsFrameworkObject(frame.file) || !IsUserCode(frame.file) ||
                             IsFrameworkFunction(known.name));
  known.frame.is_user_code = !known.frame.is_framework && IsUserCode(frame.file);
  return known;
}

uint32_t HostStacks::IndexOf(const HostFrame& frame) {
  const auto [entry, is_new] =
      indices_.try_emplace({frame.line, frame.function, frame.file}, frames_.size());
  if (is_new) frames_.push_back(frame);
  return entry->second;
}

Caller HostStacks::Describe(recording::Caller recorded, const std::string& mangled_kernel) {
  Caller caller;
  const std::vector<const recording::HostFrame*> ranges = FramesOf(recording_, recorded.ranges);
  for (size_t i = ranges.size(); i-- > 0;) caller.ranges.push_back(ranges[i]->function);

  const std::vector<const recording::HostFrame*> stack = FramesOf(recording_, recorded.stack);
  const auto is_python = [](const auto* frame) { return frame->kind == FrameKind::kPython; };
  const bool in_python = std::ranges::any_of(stack, is_python);
  size_t first = 0;
  for (size_t i = 0; i < stack.size(); ++i) {
    if (Know(*stack[i]).is_stub) first = i + 1;
  }
  if (first < stack.size() && stack[first]->kind == FrameKind::kNative &&
      NamesKernel(Know(*stack[first]).name, FullName(mangled_kernel))) {
    ++first;
  }
  bool has_launcher = false;
  for (size_t i = first; i < stack.size(); ++i) {
    const Known& known = Know(*stack[i]);
    if (!known.frame.is_framework && !std::exchange(has_launcher, true) && !in_python &&
        stack[i]->kind == FrameKind::kAddress) {
      stripped_.insert(NameOfObject(stack[i]->file));
    }
    if (caller.operator_name.empty()) caller.operator_name = known.operator_name;
    if (caller.autograd_node.empty()) caller.autograd_node = known.autograd_node;
    // Code without lines says less than Python's lines do. Of a library, only the function that the
    // program has called says much.
    const bool is_entry = stack[i]->kind == FrameKind::kNative && i + 1 < stack.size() &&
                          !Know(*stack[i + 1]).frame.is_framework;
    if (known.frame.line != 0 || (!in_python && (!known.frame.is_framework || is_entry)))
      caller.frames.push_back(IndexOf(known.frame));
    if (known.name == "main") break;
  }
  return caller;
}

}  // namespace warpline::attribution
