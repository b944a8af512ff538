#include "sampling/sources/emulation/device_memory.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace warpline::sampling {
namespace {

using std::chrono::milliseconds;

// How long a free waits for emulations that need its memory, and all frees together.
constexpr auto kLeaseWait = milliseconds(80);
constexpr auto kAllLeaseWaits = milliseconds(400);
// How long a free waits for a read that is under way. A read takes microseconds unless the driver
// holds it up, and going ahead may kill the context, so this is generous.
constexpr auto kReadWait = std::chrono::seconds(2);
// How long a launch waits for its turn, and how long a thread of ours does.
constexpr auto kLaunchWait = milliseconds(1);
constexpr auto kOwnWait = milliseconds(500);

bool AnyOverlaps(const std::vector<AddressRange>& ranges, AddressRange other) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](const AddressRange& range) { return range.Overlaps(other); });
}

}  // namespace

DeviceMemory::Access::Access(DeviceMemory& memory, const Context& context,
                             const InsideGate& /*proof*/)
    : memory_(memory), context_(context) {
  {
    MutexLock lock(memory.mutex_);
    ++memory.waiting_launches_;
    has_turn_ = memory.AwaitTurn(lock, After(kLaunchWait)) && memory.frees_in_progress_ == 0 &&
                !memory.closed_;
    memory.turn_taken_ |= has_turn_;
    --memory.waiting_launches_;
    if (!has_turn_) memory.changed_.NotifyAll();
  }
  Begin(true);
}

DeviceMemory::Access::Access(DeviceMemory& memory, const Context& context, const Lease& lease)
    : memory_(memory), context_(context), locks_(memory.environment_.locks) {
  const Deadline deadline = After(kOwnWait);
  const auto refused = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(memory.mutex_) {
    return lease.revoked || memory.closed_;
  };
  const auto available = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(memory.mutex_) {
    return !memory.turn_taken_ && memory.frees_in_progress_ == 0 && memory.waiting_launches_ == 0;
  };
  while (true) {
    // A copy must not meet a start or a stop of sampling. This thread waits outside the gate, so
    // that it never keeps the gate from closing.
    locks_.EnterGate();
    MutexLock lock(memory.mutex_);
    if (!refused() && available()) {
      has_turn_ = memory.turn_taken_ = true;
      break;
    }
    locks_.ReleaseAll();
    if (!memory.changed_.WaitUntil(lock, deadline,
                                   [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(memory.mutex_) {
                                     return refused() || available();
                                   }) ||
        refused()) {
      break;
    }
  }
  Begin(false);
}

void DeviceMemory::Access::Begin(bool in_callback) {
  if (!has_turn_) return;
  const SourceEnvironment& environment = memory_.environment_;
  try {
    own_work_.emplace(environment.registry.own_work);
    // CUPTI can detach without a word, and the program's frees would then no longer reach us.
    if (context_.gone() || !(in_callback || environment.supervisor.HearsCalls())) return;
    own_.emplace(environment.api, context_.handle);
    const MutexLock lock(memory_.mutex_);
    reader_ = &memory_.readers_.try_emplace(context_.handle, environment.api, context_.handle)
                   .first->second;
  } catch (const std::bad_alloc&) {
    // The access fails, and its destructor gives back the turn.
  }
}

DeviceMemory::Access::~Access() {
  own_.reset();
  own_work_.reset();
  if (has_turn_) memory_.EndTurn();
  locks_.ReleaseAll();
}

std::shared_ptr<const DeviceMemory::Lease> DeviceMemory::Access::TakeLease(
    std::vector<AddressRange> allocations) const {
  MutexLock lock(memory_.mutex_);
  // A free that is waiting for this access has already looked at the leases.
  const auto lease = memory_.leases_.insert(
      memory_.leases_.end(),
      {std::move(allocations), memory_.frees_in_progress_ != 0 || memory_.closed_});
  lock.Unlock();
  return {&*lease, [&memory = memory_, lease](const Lease* /*ended*/) {
            const MutexLock erasing(memory.mutex_);
            memory.leases_.erase(lease);
            memory.changed_.NotifyAll();
          }};
}

bool DeviceMemory::IsLeased(AddressRange range) const {
  return std::any_of(leases_.begin(), leases_.end(), [&](const Lease& lease) {
    return !lease.revoked && AnyOverlaps(lease.allocations, range);
  });
}

bool DeviceMemory::AwaitTurn(MutexLock& lock, Deadline deadline) {
  return changed_.WaitUntil(
      lock, deadline, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !turn_taken_; });
}

void DeviceMemory::EndTurn() {
  const MutexLock lock(mutex_);
  turn_taken_ = false;
  changed_.NotifyAll();
}

// Waits until no read of `range` is under way. No other can begin.
void DeviceMemory::AwaitLateCopies(AddressRange range) {
  std::vector<DeviceReader*> late;
  {
    MutexLock lock(mutex_);
    if (!AwaitTurn(lock, After(kReadWait))) return;
    for (auto& [context, reader] : readers_) {
      if (reader.has_late_copy()) late.push_back(&reader);
    }
    if (late.empty()) return;
    turn_taken_ = true;
  }
  const absl::Cleanup end_turn = [this] { EndTurn(); };
  for (DeviceReader* reader : late) {
    const cuda::OwnCalls own(environment_.api);
    reader->AwaitLateCopy(range, kReadWait);
  }
}

void DeviceMemory::BeginFree(AddressRange range) {
  std::optional<Recorder::SetupStart> waited;
  {
    MutexLock lock(mutex_);
    if (IsLeased(range) && frees_waited_ < kAllLeaseWaits) {
      waited = Recorder::BeginSetup();
      const auto begin = Clock::now();
      changed_.WaitUntil(lock, After(kLeaseWait),
                         [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !IsLeased(range); });
      frees_waited_ += Clock::now() - begin;
    }
    ++frees_in_progress_;
    for (Lease& lease : leases_) lease.revoked |= AnyOverlaps(lease.allocations, range);
    if (!leases_.empty()) changed_.NotifyAll();
  }
  AwaitLateCopies(range);
  if (waited) environment_.recorder.AddSetupTime(*waited, "reading memory before it is freed");
}

void DeviceMemory::EndFree() {
  const MutexLock lock(mutex_);
  --frees_in_progress_;
  changed_.NotifyAll();
}

void DeviceMemory::OnContextDestroyed(CUcontext context) {
  allocations_.ForgetContext(context);
  MutexLock lock(mutex_);
  // The context's streams and events go with it. Another thread's free may be using the reader.
  if (AwaitTurn(lock, After(kReadWait))) {
    readers_.erase(context);
  } else {
    closed_ = true;
  }
}

void DeviceMemory::Close(Duration patience) {
  {
    MutexLock lock(mutex_);
    changed_.WaitUntil(lock, After(patience), [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return closed_ || !IsLeased(kAllAddresses);
    });
    if (std::exchange(closed_, true)) return;
    changed_.NotifyAll();
  }
  AwaitLateCopies(kAllAddresses);
}

void DeviceMemory::Release(const Exclusive& /*proof*/, const Context& context,
                           absl::FunctionRef<bool()> is_idle) {
  MutexLock lock(mutex_);
  if (turn_taken_) return;
  auto entry = readers_.extract(context.handle);
  lock.Unlock();
  if (entry.empty()) return;
  const bool idle = entry.mapped().is_open() && is_idle();
  const cuda::OwnCalls own(environment_.api, context.handle);
  entry.mapped().Release(idle);
}

}  // namespace warpline::sampling
