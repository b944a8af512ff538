#include "cuda/call_watch.h"

#include <pthread.h>

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/own_thread.h"
#include "cuda/own_calls.h"
#include "cuda/problem.h"

namespace warpline::cuda {
namespace {

constinit CallWatch* the_watch = nullptr;
// A child inherits the gates as they were, without the threads that would open them.
constinit std::atomic<bool> is_forked_child = false;

struct WatchedThread {
  bool inside_call = false;
  // While CheckHooks runs, a call goes no further than to leave its hook's index here.
  size_t* checked_index = nullptr;
};
constinit thread_local WatchedThread watched_thread;

absl::Status UnknownDriver(const std::string& why) {
  return Error("cannot_watch",
               absl::StrCat("Attaching would not be safe, because warpline cannot watch this "
                            "driver's calls for stream captures: ",
                            why, ". Profile the program from its start, with `warpline run`."));
}

bool IsLaunch(CallType type) { return type.is_launch() || type.kind == CallKind::kGraphLaunch; }

// These take eleven integers at most. A later version, with a suffix, might take more.
bool HasLaunchStub(std::string_view name) {
  if (name.ends_with("_ptsz")) name.remove_suffix(std::string_view("_ptsz").size());
  return name == "cuLaunchKernel" || name == "cuLaunchKernelEx" || name == "cuGraphLaunch";
}

}  // namespace

constinit std::atomic<bool> CallWatch::watches_all_ = false;
constinit decltype(CallWatch::original_launches_) CallWatch::original_launches_{};
constinit decltype(CallWatch::flags_) CallWatch::flags_{};

void CallWatch::Hook::Point(AnyFunction target) const {
  std::atomic_ref(*entry.slot).store(reinterpret_cast<void*>(target));
}

// Words beyond the call's own arguments belong to its callers' frames. They are copied, and unused.
ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS ABSL_ATTRIBUTE_NO_SANITIZE_THREAD CUresult
CallWatch::Hook::CallOriginal(const Arguments& arguments) const {
  const auto& [a, b, c, d, e, f] = arguments.integers;
  return original(a, b, c, d, e, f, arguments.floats[0], arguments.floats[1], *arguments.stack);
}

template <size_t Index>
ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS CUresult CallWatch::Stub(Word a, Word b, Word c, Word d, Word e,
                                                            Word f, double x, double y,
                                                            StackWords stack) {
  return OnCall(Index, {{a, b, c, d, e, f}, {x, y}, &stack});
}

CallWatch::ThreadFlag& CallWatch::FlagOfThisThread() {
  constexpr Word kSpread = 0x9e3779b97f4a7c15;
  return flags_[(reinterpret_cast<Word>(__builtin_thread_pointer()) * kSpread >> 32) %
                flags_.size()];
}

// Returns false, without making the call, if it must pass its gate.
template <typename Call>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline bool CallWatch::CallUngated(const Call& call,
                                                                CUresult& result) {
  ThreadFlag& flag = FlagOfThisThread();
  if (flag.owner.load(std::memory_order_relaxed) != __builtin_thread_pointer() ||
      flag.inside_call.load(std::memory_order_relaxed)) {
    return false;
  }
  flag.inside_call.store(true, std::memory_order_relaxed);
  const absl::Cleanup lower = [&flag] { flag.inside_call.store(false, std::memory_order_release); };
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (watches_all_.load(std::memory_order_acquire)) return false;
  result = call();
  return true;
}

template <size_t Index>
ABSL_ATTRIBUTE_NO_SANITIZE_ADDRESS CUresult CallWatch::LaunchStub(Word a, Word b, Word c, Word d,
                                                                  Word e, Word f, Word g, Word h,
                                                                  Word i, Word j, Word k) {
  CUresult result = CUDA_SUCCESS;
  if (CallUngated([=] { return original_launches_[Index](a, b, c, d, e, f, g, h, i, j, k); },
                  result))
    return result;
  const StackWords stack{{g, h, i, j, k}};
  return OnCall(Index, {{a, b, c, d, e, f}, {}, &stack});
}

ABSL_ATTRIBUTE_NOINLINE CUresult CallWatch::OnCall(size_t index, const Arguments& arguments) {
  WatchedThread& thread = watched_thread;
  const Hook& hook = the_watch->hooks_[index];
  if (thread.checked_index != nullptr) {
    *thread.checked_index = index;
    return CUDA_SUCCESS;
  }
  const auto call = [&] { return hook.CallOriginal(arguments); };
  if (thread.inside_call || IsOwnThread() || is_forked_child) return call();
  ThreadFlag& flag = FlagOfThisThread();
  const void* owner = flag.owner;
  if (owner == nullptr) flag.owner.compare_exchange_strong(owner, __builtin_thread_pointer());
  if (owner == __builtin_thread_pointer() && flag.inside_call) return call();
  thread.inside_call = true;
  const absl::Cleanup leave = [&thread] { thread.inside_call = false; };
  CUresult result = CUDA_SUCCESS;
  return hook.is_plain && CallUngated(call, result) ? result : the_watch->Pass(hook, arguments);
}

bool CallWatch::AwaitUngatedCalls(Deadline deadline) {
  for (const ThreadFlag& flag : flags_) {
    while (flag.inside_call) {
      if (Clock::now() >= deadline) return false;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
  return true;
}

void CallWatch::Enter(Gate& gate) {
  // Waits are counted, because the clock runs on while the whole process is suspended.
  constexpr auto kOneWait = std::chrono::milliseconds(50);
  constexpr int kMostLateWaits = 60;
  for (int late_waits = 0; !gate.TryEnter(); gate.WaitUntilOpen(After(kOneWait))) {
    late_waits = Clock::now() > opening_at_.load() ? late_waits + 1 : 0;
    if (late_waits <= kMostLateWaits) continue;
    ++breaches_;
    return gate.EnterEvenIfClosed();
  }
}

CUresult CallWatch::Pass(const Hook& hook, const Arguments& arguments) {
  const CallType type = hook.type;
  if (type.kind == CallKind::kBeginCapture) Enter(gates_.captures);
  if (type.may_destroy_context()) Enter(gates_.teardowns);
  if (notes_launches_.load(std::memory_order_relaxed) && IsLaunch(type)) NoteLaunch();
  Gate& gate = hook.is_query() ? gates_.queries : gates_.submissions;
  Enter(gate);
  // A thread that is cancelled inside the call must still leave.
  const absl::Cleanup leave = [&] {
    gate.Leave();
    if (type.may_destroy_context()) gates_.teardowns.Leave();
  };

  const CUresult result = hook.CallOriginal(arguments);
  const void* const words = arguments.integers.data();
  if (hook.changes_capture()) {
    NoteCapture(type, Argument<CUstream>(words), result == CUDA_SUCCESS);
  } else if (result == CUDA_SUCCESS && type.may_destroy_context()) {
    NoteTeardown(type.kind, words);
  } else if (result == CUDA_SUCCESS && type.kind == CallKind::kContextCreate) {
    const MutexLock lock(mutex_);
    created_.insert(*Argument<CUcontext*>(words));
  } else if (type.kind == CallKind::kGraphInstantiate) {
    has_instantiated_graphs_ = true;
  }
  return result;
}

void CallWatch::NoteLaunch() {
  CUcontext context = nullptr;
  api_.cuCtxGetCurrent(&context);
  const MutexLock lock(mutex_);
  launched_in_.insert(context);
}

void CallWatch::NoteCapture(CallType type, CUstream given, bool succeeded) {
  CUstream stream = ExplicitStream(type, given);
  if (type.kind == CallKind::kBeginCapture) {
    Capture capture;
    api_.cuCtxGetCurrent(&capture.context);
    api_.cuCtxGetDevice(&capture.gpu);
    const MutexLock lock(mutex_);
    if (!succeeded || !captures_.emplace(StreamId(stream), capture).second) gates_.captures.Leave();
    return;
  }
  const MutexLock lock(mutex_);
  const auto capture = captures_.find(StreamId(stream));
  if (capture == captures_.end()) return;
  // Some failures to end a capture end it all the same.
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (!succeeded) api_.cuStreamIsCapturing(stream, &status);
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) return;
  captures_.erase(capture);
  gates_.captures.Leave();
}

void CallWatch::NoteTeardown(CallKind kind, const void* arguments) {
  const bool is_primary = kind != CallKind::kContextDestroy;
  const auto gpu = static_cast<CUdevice>(Argument<Word>(arguments));
  if (kind == CallKind::kPrimaryContextRelease) {
    unsigned flags = 0;
    int active = 0;
    api_.cuDevicePrimaryCtxGetState(gpu, &flags, &active);
    if (active != 0) return;
  }
  ++destroyed_contexts_;
  const MutexLock lock(mutex_);
  for (auto entry = captures_.begin(); entry != captures_.end();) {
    const Capture& capture = entry->second;
    const bool ended = is_primary ? capture.gpu == gpu && !created_.contains(capture.context)
                                  : capture.context == Argument<CUcontext>(arguments);
    if (ended) gates_.captures.Leave();
    entry = ended ? captures_.erase(entry) : std::next(entry);
  }
  if (!is_primary) created_.erase(Argument<CUcontext>(arguments));
}

absl::Status CallWatch::ListHooks() {
#ifndef __x86_64__
  return UnknownDriver("it can do so only on x86-64");
#endif
  static constexpr auto kStubs = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array<AnyFunction, kMaxHooks>{&Stub<Index>...};
  }
  (std::make_index_sequence<kMaxHooks>());
  static constexpr auto kLaunchStubs = []<size_t... Index>(std::index_sequence<Index...>) {
    return std::array<LaunchFunction, kMaxLaunchHooks>{&LaunchStub<Index>...};
  }
  (std::make_index_sequence<kMaxLaunchHooks>());
  std::vector<DriverEntry> entries =
      ListDriverEntries(reinterpret_cast<void*>(api_.cuInit.pointer));
  std::stable_partition(entries.begin(), entries.end(),
                        [](const DriverEntry& entry) { return HasLaunchStub(entry.name); });
  for (const DriverEntry& entry : entries) {
    const CallType type = ClassifyCall(entry.name);
    if (entry.slot == nullptr && type.kind == CallKind::kIgnored) continue;
    if (entry.slot == nullptr)
      return UnknownDriver(std::string(entry.name) + " is not built as in the drivers it knows");
    if (hooks_.size() == kMaxHooks) return UnknownDriver("it has too many functions");
    Hook hook{entry, type, reinterpret_cast<AnyFunction>(*entry.slot), kStubs[hooks_.size()]};
    hook.is_plain = !hook.changes_capture() && !type.may_destroy_context() &&
                    type.kind != CallKind::kContextCreate &&
                    type.kind != CallKind::kGraphInstantiate;
    if (HasLaunchStub(entry.name) && hooks_.size() < kMaxLaunchHooks) {
      original_launches_[hooks_.size()] = reinterpret_cast<LaunchFunction>(*entry.slot);
      hook.ours =
          reinterpret_cast<AnyFunction>(reinterpret_cast<void*>(kLaunchStubs[hooks_.size()]));
    }
    hooks_.push_back(hook);
  }
  const bool sees_captures = std::ranges::any_of(
      hooks_, [](const Hook& hook) { return hook.type.kind == CallKind::kBeginCapture; });
  return sees_captures ? absl::OkStatus() : UnknownDriver("its functions were not found");
}

// Slots were found by reading code, so the calls that matter most are tried. If one missed its
// hook, it would only fail over its null arguments.
absl::Status CallWatch::CheckHooks() const {
  for (size_t index = 0; index < hooks_.size(); ++index) {
    const Hook& hook = hooks_[index];
    const CallKind kind = hook.type.kind;
    if (!IsLaunch(hook.type) && kind != CallKind::kBeginCapture && kind != CallKind::kEndCapture)
      continue;
    size_t reached = kMaxHooks;
    watched_thread.checked_index = &reached;
    reinterpret_cast<AnyFunction>(hook.entry.function)(0, 0, 0, 0, 0, 0, 0, 0, {});
    watched_thread.checked_index = nullptr;
    if (reached != index)
      return UnknownDriver(std::string(hook.entry.name) + " does not use the driver's table");
  }
  return absl::OkStatus();
}

absl::StatusOr<CallWatch*> CallWatch::Install() {
  absl::StatusOr<Api> api = LoadDriver();
  if (!api.ok()) return api.status();
  std::unique_ptr<CallWatch> listed(new CallWatch(*std::move(api)));
  if (absl::Status status = listed->ListHooks(); !status.ok()) return status;
  // From here on it is never destroyed, since any thread may be in one of its functions.
  CallWatch* const watch = the_watch = listed.release();
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
  for (const Hook& hook : watch->hooks_) {
    if (!hook.is_query()) hook.Point(hook.ours);
  }
  absl::Status checked = watch->CheckHooks();
  if (checked.ok()) return watch;
  for (const Hook& hook : watch->hooks_) hook.Point(hook.original);
  return checked;
}

bool CallWatch::IsIntact() const {
  return std::ranges::all_of(hooks_, [](const Hook& hook) {
    const auto now = reinterpret_cast<AnyFunction>(std::atomic_ref(*hook.entry.slot).load());
    return now == hook.ours || (hook.is_query() && now == hook.original);
  });
}

void CallWatch::WatchAll(bool on) {
  watches_all_ = on;
  for (const Hook& hook : hooks_) {
    // A slot that someone else has changed is theirs.
    auto* expected = reinterpret_cast<void*>(on ? hook.original : hook.ours);
    if (!hook.is_query()) continue;
    std::atomic_ref(*hook.entry.slot)
        .compare_exchange_strong(expected, reinterpret_cast<void*>(on ? hook.ours : hook.original));
  }
}

std::vector<CUcontext> CallWatch::Contexts() {
  MutexLock lock(mutex_);
  std::vector<CUcontext> contexts(created_.begin(), created_.end());
  lock.Unlock();
  int gpus = 0;
  api_.cuDeviceGetCount(&gpus);
  for (CUdevice gpu = 0; gpu < gpus; ++gpu) {
    if (CUcontext primary = RetainIfActive(api_, gpu)) {
      contexts.push_back(primary);
      api_.cuDevicePrimaryCtxRelease(gpu);
    }
  }
  return contexts;
}

void CallWatch::BeginNotingLaunches() {
  const MutexLock lock(mutex_);
  launched_in_.clear();
  notes_launches_ = true;
}

std::set<CUcontext> CallWatch::EndNotingLaunches() {
  notes_launches_ = false;
  const MutexLock lock(mutex_);
  return std::exchange(launched_in_, {});
}

}  // namespace warpline::cuda
