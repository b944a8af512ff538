#ifndef WARPLINE_SAMPLING_REGISTRY_CONTEXT_H_
#define WARPLINE_SAMPLING_REGISTRY_CONTEXT_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/state_machine.h"
#include "cuda/api.h"
#include "cuda/idle_probe.h"
#include "sampling/locks.h"

namespace warpline::sampling {

// What CUPTI's sampling is doing in one context. docs/maintainers/architecture.md draws it.
enum class Sampling : uint8_t {
  kDisabled,
  kStopped,  // It is enabled, and takes no samples.
  kRunning,
  kDiscarding,  // It could not be stopped on a busy device, so its samples are thrown away.
  kCounting,    // It is stopped while the hardware counts a launch.
  kOverflowed,  // It yields nothing until it has been disabled and enabled again.
  kFailed,      // It is not tried again.
  kExcluded,    // The mode uses the GPU's counters for something else.
  kGone,        // The context has been destroyed, or the session has let go of it.
};

struct SamplingRules {
  using State = Sampling;
  using enum Sampling;
  static constexpr std::array kNames{"disabled",   "stopped", "running",  "discarding", "counting",
                                     "overflowed", "failed",  "excluded", "gone"};
  // clang-format off
  static constexpr std::pair<Sampling, Sampling> kTransitions[]{
      {kDisabled, kStopped}, {kDisabled, kExcluded},
      {kStopped, kRunning}, {kStopped, kCounting}, {kStopped, kDisabled},
      {kRunning, kStopped}, {kRunning, kDiscarding}, {kRunning, kOverflowed},
      {kDiscarding, kStopped}, {kDiscarding, kRunning}, {kDiscarding, kOverflowed},
      {kCounting, kStopped},
      {kOverflowed, kDisabled},
      {kDisabled, kFailed}, {kStopped, kFailed}, {kRunning, kFailed}, {kDiscarding, kFailed},
      {kCounting, kFailed}, {kOverflowed, kFailed},
      {kDisabled, kGone}, {kStopped, kGone}, {kRunning, kGone}, {kDiscarding, kGone},
      {kCounting, kGone}, {kOverflowed, kGone}, {kFailed, kGone}, {kExcluded, kGone},
  };
  // clang-format on
};

// One CUDA context. The object lives as long as the session, even once the context is gone.
class Context {
 public:
  Context(const cuda::Api& api, CUcontext handle, uint32_t gpu, uint32_t default_period)
      : handle(handle),
        gpu(gpu),
        default_period(default_period),
        idle(api, handle),
        sampling_(absl::StrCat("context ", absl::Hex(handle), " on GPU ", gpu)) {}

  Sampling sampling() const { return sampling_.get(); }
  bool gone() const { return sampling() == Sampling::kGone; }

  // Changes the state of sampling, if it is `kFrom`. What starts or stops CUPTI's sampling needs
  // the gate to be closed, so a thread inside the gate sees only the changes that need no such
  // call.
  template <Sampling kFrom, Sampling kTo>
  bool Move(const Exclusive& /*proof*/) {
    return sampling_.Move<kFrom, kTo>();
  }
  // These return the state that was left, or nothing if the table has no such transition from it.
  std::optional<Sampling> MarkDiscarding(const Control& /*proof*/) {
    return sampling_.MoveTo(Sampling::kDiscarding);
  }
  std::optional<Sampling> MarkOverflowed(const Control& /*proof*/) {
    return sampling_.MoveTo(Sampling::kOverflowed);
  }
  std::optional<Sampling> MarkFailed(const Control& /*proof*/) {
    return sampling_.MoveTo(Sampling::kFailed);
  }
  // The driver can destroy a context at any time, so this needs no lock.
  std::optional<Sampling> MarkGone() { return sampling_.MoveTo(Sampling::kGone); }

  const CUcontext handle;
  const uint32_t gpu;
  const uint32_t default_period;
  // False only from a creation that we saw until the first launch. The device is then known to be
  // idle without asking it.
  std::atomic<bool> may_have_work = true;
  Guarded<cuda::IdleProbe, Control> idle;

 private:
  friend class Contexts;
  template <typename T>
  friend class ContextSlot;

  StateMachine<SamplingRules> sampling_;
  std::atomic<const void*> first_stream_ = nullptr;  // The first that got a kernel or a graph.
  std::atomic<bool> several_streams_ = false;
  std::vector<std::shared_ptr<void>> slots_;  // Filled before any other thread sees the context.
};

// Finds the object that one source keeps in each context. Contexts::AddSlot makes it.
template <typename T>
class ContextSlot {
 public:
  explicit ContextSlot(size_t index) : index_(index) {}
  T& Of(const Context& context) const { return *static_cast<T*>(context.slots_[index_].get()); }

 private:
  size_t index_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_CONTEXT_H_
