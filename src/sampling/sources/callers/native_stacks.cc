#include "sampling/sources/callers/native_stacks.h"

#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "absl/base/attributes.h"
#include "recording/host_stacks.h"
#include "sampling/launcher_protocol.h"

namespace warpline::sampling {
namespace {

constexpr size_t kMaxNativeFrames = 128;
constexpr size_t kMaxStackNodes = 250'000;  // Of 32 bytes each.

// Unlike its id, a thread's number is never used again.
uint64_t ThreadNumber() {
  static constinit std::atomic<uint64_t> last = 0;
  static constinit thread_local uint64_t number = 0;
  return number != 0 ? number : number = ++last;
}

// Slots lie in other functions' frames, between variables that the sanitizers guard.
ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS ABSL_ATTRIBUTE_NO_SANITIZE_THREAD bool SlotHolds(
    const uintptr_t* slot, uintptr_t address) {
  return *slot == address;
}

// Searches the frame from `begin` to `end`. On x86-64 the return address is its last word.
const uintptr_t* FindSlot(const uintptr_t* begin, const uintptr_t* end, uintptr_t address) {
  constexpr ptrdiff_t kMostWords = 1024;  // Beyond that, the two may be on different stacks.
  if (begin == nullptr || end <= begin) return nullptr;
  const uintptr_t* const lowest = end - begin <= kMostWords ? begin : end - 1;
  while (end != lowest) {
    if (SlotHolds(--end, address)) return end;
  }
  return nullptr;
}

// The driver may jump to the injection library's watch on its calls, and so leave no frame before
// it.
bool IsDriver(const LoadedObject& object) {
  const std::string_view name = std::string_view(object.path).substr(object.path.rfind('/') + 1);
  return name.starts_with("libcuda.so") || name == kInjectionLibraryName;
}

}  // namespace

NativeStacks::NativeStacks(const void* interpreter) {
  const auto address = reinterpret_cast<uintptr_t>(interpreter);
  for (LoadedObject& object : ObjectsAt({&address, 1})) interpreter_ = std::move(object);
}

std::vector<NativeStacks::Return> NativeStacks::Unwind(const void* depth) const {
  struct Walk {
    const LoadedObject& interpreter;
    const void* depth;
    const uintptr_t* frame_begin = nullptr;
    std::vector<Return> frames;
  } walk{interpreter_, depth};
  walk.frames.reserve(kMaxNativeFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        Walk& walk = *static_cast<Walk*>(data);
        const uintptr_t address = _Unwind_GetIP(context);
        // This is the end of the frame that returns to `address`.
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto* const end = reinterpret_cast<const uintptr_t*>(_Unwind_GetCFA(context));
        const uintptr_t* const begin = std::exchange(walk.frame_begin, end);
        if (address == 0 || (walk.frames.empty() && end <= walk.depth)) return _URC_NO_REASON;
        walk.frames.push_back({FindSlot(begin, end, address), address});
        const bool done =
            walk.frames.size() == kMaxNativeFrames || walk.interpreter.Contains(address);
        return done ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &walk);
  return std::move(walk.frames);
}

uint64_t NativeStacks::Recognize(const Root& root) {
  const auto found = roots_.find(root);
  for (uint32_t index = found != roots_.end() ? nodes_[found->second].outer : 0; index != 0;) {
    const Node& node = nodes_[index];
    const bool matches = SlotHolds(node.frame.slot, node.frame.address);
    if (matches && node.fingerprint != 0) return node.fingerprint;
    index = matches ? node.outer : node.alternative;
  }
  return 0;
}

void NativeStacks::Remember(const Root& root, const std::vector<Return>& frames,
                            uint64_t fingerprint) {
  if (nodes_.size() > kMaxStackNodes) {
    roots_.clear();
    nodes_.resize(1);
  }
  const auto [entry, is_new] = roots_.try_emplace(root, nodes_.size());
  if (is_new) nodes_.emplace_back();
  uint32_t inner = entry->second;
  for (const Return& frame : frames) {
    uint32_t index = nodes_[inner].outer;
    while (index != 0 && (nodes_[index].frame.slot != frame.slot ||
                          nodes_[index].frame.address != frame.address)) {
      index = nodes_[index].alternative;
    }
    if (index == 0) {
      index = nodes_.size();
      nodes_.push_back({.frame = frame, .alternative = nodes_[inner].outer});
      nodes_[inner].outer = index;
    }
    inner = index;
  }
  nodes_[inner].fingerprint = fingerprint;
}

uint64_t NativeStacks::Fingerprint() {
  const Root root{ThreadNumber(), __builtin_frame_address(0)};
  MutexLock lock(mutex_);
  if (const uint64_t known = Recognize(root)) return known;
  lock.Unlock();

  const std::vector<Return> frames = Unwind(root.second);
  uint64_t fingerprint = 0;
  for (const Return& frame : frames)
    fingerprint = recording::StableHash(fingerprint, frame.address);
  fingerprint |= 1;
  if (std::ranges::none_of(frames, [](const Return& frame) { return frame.slot == nullptr; })) {
    lock.Lock();
    Remember(root, frames, fingerprint);
  }
  return fingerprint;
}

std::vector<recording::HostFrame> NativeStacks::Frames() const {
  std::vector<uintptr_t> addresses;
  for (const Return& frame : Unwind(nullptr)) {
    if (!interpreter_.Contains(frame.address)) addresses.push_back(frame.address);
  }
  const std::vector<LoadedObject> objects = ObjectsAt(addresses);
  std::vector<recording::HostFrame> frames;
  for (auto address = addresses.rbegin(); address != addresses.rend(); ++address) {
    const auto object =
        std::ranges::find_if(objects, [&](const auto& each) { return each.Contains(*address); });
    if (object == objects.end()) continue;  // The code was made at run time.
    if (IsDriver(*object)) return frames;
    frames.push_back(
        {.function = object->build_id, .file = object->path, .address = *address - object->bias});
  }
  return {};  // Unwinding did not get beyond the driver, so all of these are the profiler's.
}

}  // namespace warpline::sampling
