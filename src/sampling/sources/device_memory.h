#ifndef WARPLINE_SAMPLING_SOURCES_DEVICE_MEMORY_H_
#define WARPLINE_SAMPLING_SOURCES_DEVICE_MEMORY_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "sampling/captures.h"
#include "sampling/clock.h"
#include "sampling/contexts.h"
#include "sampling/cuda_api.h"
#include "sampling/facts.h"
#include "sampling/locks.h"
#include "sampling/own_calls.h"
#include "sampling/sources/allocations.h"
#include "sampling/sources/device_reader.h"

namespace warpline::sampling {

// Keeps our reads of device memory apart from the program's frees. A read that meets a free of its
// memory kills the context. Safe for any thread.
//
// A read needs an Access, and there is none while any free is in progress. To read the same memory
// again later, a thread takes a Lease. A free of leased memory waits briefly for the lease to end,
// and then revokes it.
class DeviceMemory {
 public:
  struct Parts {
    const CudaApi& api;
    const Captures& captures;
    Locks& locks;
    Facts& facts;
    // Whether the program's frees still reach us. CUPTI can detach without a word.
    std::function<bool()> hears_calls;
    // Called before and after each stretch of our own calls, on the thread that makes them.
    std::function<void(bool begins)> on_own_calls;
  };

  struct Lease {
    std::vector<AddressRange> allocations;
    bool revoked = false;  // Guarded by DeviceMemory's mutex.
  };

  // A scope in which one thread may read one context's memory. It lasts about a millisecond at
  // most.
  class Access {
   public:
    // For a thread of the program, which is inside the gate.
    Access(DeviceMemory& memory, const Context& context);
    // For a thread of ours. It fails once `lease` is revoked.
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
    Hold hold_;
    bool has_turn_ = false;
    std::optional<OwnCalls> own_;
    DeviceReader* reader_ = nullptr;
  };

  explicit DeviceMemory(Parts parts)
      : parts_(std::move(parts)), allocations_(parts_.api, parts_.captures) {}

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
  // After Close, with the gate closed. `is_idle` is asked only if memory is pinned in the context.
  void Release(const Context& context, const std::function<bool()>& is_idle);

 private:
  bool IsLeased(AddressRange range) const;
  bool TakeTurn(std::unique_lock<std::mutex>& lock, Deadline deadline);
  void EndTurn();
  void AwaitLateCopies(AddressRange range);

  Parts parts_;
  Allocations allocations_;

  std::mutex mutex_;
  std::condition_variable changed_;
  int frees_ = 0;             // In progress.
  int waiting_launches_ = 0;  // They go ahead of our own threads.
  bool turn_taken_ = false;   // The thread that has the turn may use the readers.
  bool closed_ = false;
  Duration frees_waited_{};
  std::list<Lease> leases_;
  std::map<CUcontext, DeviceReader> readers_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_DEVICE_MEMORY_H_
