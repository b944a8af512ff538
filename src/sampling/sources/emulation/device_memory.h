#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_DEVICE_MEMORY_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_DEVICE_MEMORY_H_

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "cuda/own_calls.h"
#include "sampling/source.h"
#include "sampling/sources/emulation/allocations.h"
#include "sampling/sources/emulation/device_reader.h"

namespace warpline::sampling {

// Keeps our reads of device memory apart from the program's frees. A read that meets a free of its
// memory kills the context. Safe for any thread.
//
// A read needs an Access, and there is none while any free is in progress. To read the same memory
// again later, a thread takes a Lease. A free of leased memory waits briefly for the lease to end,
// and then revokes it.
class DeviceMemory {
 public:
  struct Lease {
    std::vector<AddressRange> allocations;
    bool revoked = false;  // Guarded by DeviceMemory's mutex.
  };

  // A scope in which one thread may read one context's memory. It lasts about a millisecond at
  // most.
  class Access {
   public:
    // For a thread of the program's.
    Access(DeviceMemory& memory, const Context& context, const InsideGate& proof);
    // For a thread of ours, which it takes into the gate. It fails once `lease` is revoked.
    Access(DeviceMemory& memory, const Context& context, const Lease& lease);
    ~Access();
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;

    // If false, nothing else may be called.
    explicit operator bool() const { return reader_ != nullptr; }

    DeviceReader& reader() const { return *reader_; }
    Allocations& allocations() const { return memory_.allocations_; }
    const Context& context() const { return context_; }
    // The lease ends with the last pointer to it.
    std::shared_ptr<const Lease> TakeLease(std::vector<AddressRange> allocations) const;

   private:
    void Begin(bool in_callback);

    DeviceMemory& memory_;
    const Context& context_;
    ThreadLocks locks_;
    bool has_turn_ = false;
    std::optional<OwnWork::Calls> own_work_;
    std::optional<cuda::OwnCalls> own_;
    DeviceReader* reader_ = nullptr;
  };

  explicit DeviceMemory(const SourceEnvironment& environment)
      : environment_(environment), allocations_(environment.api, environment.registry.captures) {}

  Allocations& allocations() { return allocations_; }

  // Around each call of the program's that may free or unmap memory. `range` is as FreedBy gives
  // it.
  void BeginFree(AddressRange range);
  void EndFree();
  // From the driver's callback, between BeginFree and EndFree.
  void OnContextDestroyed(CUcontext context);

  // Ends all reading, after waiting up to `patience` for the leases. It must precede the end of our
  // callbacks.
  void Close(Duration patience);
  // Gives back what it holds of the context, after Close. `is_idle` is asked only if memory is
  // pinned there.
  void Release(const Exclusive& proof, const Context& context, absl::FunctionRef<bool()> is_idle);

 private:
  bool IsLeased(AddressRange range) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether the turn is free by the deadline.
  bool AwaitTurn(MutexLock& lock, Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EndTurn();
  void AwaitLateCopies(AddressRange range);

  const SourceEnvironment environment_;
  Allocations allocations_;

  Mutex mutex_;
  Condition changed_;
  int frees_in_progress_ ABSL_GUARDED_BY(mutex_) = 0;
  // The program's threads get their turn ahead of ours.
  int waiting_launches_ ABSL_GUARDED_BY(mutex_) = 0;
  // One thread at a time has the turn, and may then use the readers without the mutex.
  bool turn_taken_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  Duration frees_waited_ ABSL_GUARDED_BY(mutex_){};
  std::list<Lease> leases_ ABSL_GUARDED_BY(mutex_);
  std::map<CUcontext, DeviceReader> readers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_DEVICE_MEMORY_H_
