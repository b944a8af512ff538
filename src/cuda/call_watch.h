// A watch on the program's driver calls that needs no CUPTI, for a process that waits to be
// attached to. It knows which stream captures are open and which contexts exist, and it has gates
// at which the program's threads can be held back.
//
// It works by putting functions of its own into the driver's dispatch table. Calls that warpline's
// threads make, and calls within calls, pass unwatched.

#ifndef WARPLINE_CUDA_CALL_WATCH_H_
#define WARPLINE_CUDA_CALL_WATCH_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "base/gate.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/calls.h"
#include "cuda/dispatch_table.h"

namespace warpline::cuda {

class CallWatch {
 public:
  // A thread passes these in this order, and so they are closed in this order.
  struct Gates {
    Gate captures;     // Each open stream capture is inside.
    Gate teardowns;    // Calls that may destroy a context.
    Gate submissions;  // All calls that can give the GPU work, load code or change memory.
    Gate queries;      // All other calls, while WatchAll is on.
  };

  // Call it once, from inside cuInit. The watch lasts as long as the process. If the driver is not
  // built as expected, this fails and leaves the driver as it was.
  static absl::StatusOr<CallWatch*> Install();

  const Api& api() const { return api_; }
  Gates& gates() { return gates_; }

  // Whether the driver still has our functions in its table.
  bool IsIntact() const;

  // While this is off, queries are not watched at all, and plain submissions such as launches do
  // not use their gate, whose atomic operations would cost a launch 2%. They only raise a flag of
  // their thread's. So switch it on some milliseconds before closing a gate, for those flags to be
  // seen, and then also wait for the calls that had begun before.
  void WatchAll(bool on);
  static bool AwaitUngatedCalls(Deadline deadline);

  // A thread that waits at a gate may hold a lock that the closer turns out to need, such as the
  // loader's. So once it has waited for 3 s past `deadline`, it goes on, which is a *breach*.
  void ExpectOpeningAt(Deadline deadline) { opening_at_ = deadline; }
  uint64_t breaches() const { return breaches_; }

  // The contexts that exist. Call it with `teardowns` closed.
  std::vector<CUcontext> Contexts();
  uint64_t destroyed_contexts() const { return destroyed_contexts_; }

  bool has_instantiated_graphs() const { return has_instantiated_graphs_; }

  // The second returns the contexts in which kernels were launched since the first.
  void BeginNotingLaunches();
  std::set<CUcontext> EndNotingLaunches();

 private:
  // A call's arguments, whatever its signature, as x86-64 passes them: six integers and two floats
  // in registers, and the rest on the stack, where no function of the driver has over nine words.
  using Word = uintptr_t;
  struct StackWords {
    std::array<Word, 12> words;
  };
  using AnyFunction = CUresult (*)(Word, Word, Word, Word, Word, Word, double, double, StackWords);
  struct Arguments {
    std::array<Word, 6> integers;
    std::array<double, 2> floats;
    const StackWords* stack;
  };

  struct Hook {
    DriverEntry entry;
    CallType type;
    AnyFunction original = nullptr;
    AnyFunction ours = nullptr;
    bool is_plain = false;  // Nothing about it needs to be noted.

    bool is_query() const { return type.kind == CallKind::kIgnored; }
    bool changes_capture() const {
      return type.kind == CallKind::kBeginCapture || type.kind == CallKind::kEndCapture ||
             type.kind == CallKind::kStreamDestroy;
    }
    void Point(AnyFunction target) const;
    CUresult CallOriginal(const Arguments& arguments) const;
  };

  struct Capture {
    CUcontext context = nullptr;
    CUdevice gpu = 0;
  };

  // A thread finds its flag by a hash of its thread pointer, which is quicker than thread-local
  // storage in a loaded library. One whose flag belongs to another thread always uses the gate.
  struct alignas(64) ThreadFlag {
    std::atomic<const void*> owner = nullptr;
    std::atomic<bool> inside_call = false;
  };

  // Launches have stubs of their own, which need one frame and copy only a launch's arguments.
  using LaunchFunction = CUresult (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                                      Word);
  static constexpr size_t kMaxLaunchHooks = 6;
  static constexpr size_t kMaxHooks = 1024;  // Driver 595 has 702 functions.

  explicit CallWatch(Api api) : api_(std::move(api)) {}
  absl::Status ListHooks();
  absl::Status CheckHooks() const;

  template <size_t Index>
  static CUresult Stub(Word a, Word b, Word c, Word d, Word e, Word f, double x, double y,
                       StackWords stack);
  template <size_t Index>
  static CUresult LaunchStub(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,
                             Word j, Word k);
  static ThreadFlag& FlagOfThisThread();
  template <typename Call>
  static bool CallUngated(const Call& call, CUresult& result);
  static CUresult OnCall(size_t index, const Arguments& arguments);
  CUresult Pass(const Hook& hook, const Arguments& arguments);
  void Enter(Gate& gate);
  void NoteLaunch();
  void NoteCapture(CallType type, CUstream given, bool succeeded);
  void NoteTeardown(CallKind kind, const void* arguments);

  const Api api_;
  std::vector<Hook> hooks_;  // Those of launches come first.
  Gates gates_;
  // Static, so that a launch follows no pointer to them.
  static constinit std::atomic<bool> watches_all_;
  static constinit std::array<LaunchFunction, kMaxLaunchHooks> original_launches_;
  static constinit std::array<ThreadFlag, 1024> flags_;
  std::atomic<Deadline> opening_at_{};
  std::atomic<uint64_t> breaches_ = 0;
  std::atomic<bool> notes_launches_ = false;
  std::atomic<bool> has_instantiated_graphs_ = false;
  std::atomic<uint64_t> destroyed_contexts_ = 0;

  Mutex mutex_;
  std::map<const void*, Capture> captures_ ABSL_GUARDED_BY(mutex_);  // By StreamId.
  std::set<CUcontext> created_ ABSL_GUARDED_BY(mutex_);              // All but the primary ones.
  std::set<CUcontext> launched_in_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::cuda

#endif  // WARPLINE_CUDA_CALL_WATCH_H_
