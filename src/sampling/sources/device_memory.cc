#include "sampling/sources/device_memory.h"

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

DeviceMemory::Access::Access(DeviceMemory& memory, const Context& context)
    : memory_(memory), context_(context) {
  {
    std::unique_lock lock(memory.mutex_);
    ++memory.waiting_launches_;
    has_turn_ = memory.changed_.wait_for(lock, kLaunchWait, [&] { return !memory.turn_taken_; }) &&
                memory.frees_ == 0 && !memory.closed_;
    memory.turn_taken_ |= has_turn_;
    --memory.waiting_launches_;
    if (!has_turn_) memory.changed_.notify_all();
  }
  Begin(true);
}

DeviceMemory::Access::Access(DeviceMemory& memory, const Context& context, const Lease& lease)
    : memory_(memory), context_(context), hold_(memory.parts_.locks) {
  const Deadline deadline = After(kOwnWait);
  const auto refused = [&] { return lease.revoked || memory.closed_; };
  const auto available = [&] {
    return !memory.turn_taken_ && memory.frees_ == 0 && memory.waiting_launches_ == 0;
  };
  while (true) {
    // A copy must not meet a start or a stop of sampling. This thread waits outside the gate, so
    // that it never keeps the gate from closing.
    hold_.EnterGate();
    std::unique_lock lock(memory.mutex_);
    if (!refused() && available()) {
      has_turn_ = memory.turn_taken_ = true;
      break;
    }
    hold_.ReleaseAll();
    if (!memory.changed_.wait_until(lock, deadline, [&] { return refused() || available(); }) ||
        refused()) {
      break;
    }
  }
  Begin(false);
}

void DeviceMemory::Access::Begin(bool in_callback) {
  if (!has_turn_) return;
  const Parts& parts = memory_.parts_;
  try {
    parts.on_own_calls(true);
    if (context_.state == Context::State::kGone || !(in_callback || parts.hears_calls())) return;
    own_.emplace(parts.api, context_.handle);
    const std::lock_guard lock(memory_.mutex_);
    reader_ =
        &memory_.readers_.try_emplace(context_.handle, parts.api, context_.handle).first->second;
  } catch (const std::bad_alloc&) {
    // The access fails, and its destructor gives back the turn.
  }
}

DeviceMemory::Access::~Access() {
  own_.reset();
  if (has_turn_) {
    memory_.parts_.on_own_calls(false);
    memory_.EndTurn();
  }
  hold_.ReleaseAll();
}

std::shared_ptr<const DeviceMemory::Lease> DeviceMemory::Access::TakeLease(
    std::vector<AddressRange> allocations) const {
  std::unique_lock lock(memory_.mutex_);
  // A free that is waiting for this access has already looked at the leases.
  const auto lease = memory_.leases_.insert(
      memory_.leases_.end(), {std::move(allocations), memory_.frees_ != 0 || memory_.closed_});
  lock.unlock();
  return {&*lease, [&memory = memory_, lease](const Lease* /*ended*/) {
            const std::lock_guard erasing(memory.mutex_);
            memory.leases_.erase(lease);
            memory.changed_.notify_all();
          }};
}

bool DeviceMemory::IsLeased(AddressRange range) const {
  return std::any_of(leases_.begin(), leases_.end(), [&](const Lease& lease) {
    return !lease.revoked && AnyOverlaps(lease.allocations, range);
  });
}

bool DeviceMemory::TakeTurn(std::unique_lock<std::mutex>& lock, Deadline deadline) {
  if (!changed_.wait_until(lock, deadline, [this] { return !turn_taken_; })) return false;
  return turn_taken_ = true;
}

void DeviceMemory::EndTurn() {
  const std::lock_guard lock(mutex_);
  turn_taken_ = false;
  changed_.notify_all();
}

// Waits until no read of `range` is under way. No other can begin.
void DeviceMemory::AwaitLateCopies(AddressRange range) {
  std::unique_lock lock(mutex_);
  if (readers_.empty() && !turn_taken_) return;
  if (!TakeTurn(lock, After(kReadWait))) return;
  std::vector<DeviceReader*> late;
  const absl::Cleanup end_turn = [&] {
    if (lock) lock.unlock();
    EndTurn();
  };
  for (auto& [context, reader] : readers_) {
    if (reader.has_late_copy()) late.push_back(&reader);
  }
  lock.unlock();
  for (DeviceReader* reader : late) {
    const OwnCalls own(parts_.api);
    reader->AwaitLateCopy(range, kReadWait);
  }
}

void DeviceMemory::BeginFree(AddressRange range) {
  std::optional<Facts::SetupStart> waited;
  {
    std::unique_lock lock(mutex_);
    if (IsLeased(range) && frees_waited_ < kAllLeaseWaits) {
      waited = Facts::BeginSetup();
      const auto begin = Clock::now();
      changed_.wait_for(lock, kLeaseWait, [&] { return !IsLeased(range); });
      frees_waited_ += Clock::now() - begin;
    }
    ++frees_;
    for (Lease& lease : leases_) lease.revoked |= AnyOverlaps(lease.allocations, range);
    if (!leases_.empty()) changed_.notify_all();
  }
  AwaitLateCopies(range);
  if (waited) parts_.facts.AddSetupTime(*waited, "reading memory before it is freed");
}

void DeviceMemory::EndFree() {
  const std::lock_guard lock(mutex_);
  --frees_;
  changed_.notify_all();
}

void DeviceMemory::OnContextDestroyed(CUcontext context) {
  allocations_.ForgetContext(context);
  std::unique_lock lock(mutex_);
  // The context's streams and events go with it. Another thread's free may be using the reader.
  changed_.wait_for(lock, kReadWait, [this] { return !turn_taken_; });
  if (turn_taken_) {
    closed_ = true;
  } else {
    readers_.erase(context);
  }
}

void DeviceMemory::Close(Duration patience) {
  {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [this] { return closed_ || !IsLeased(kAllAddresses); });
    if (std::exchange(closed_, true)) return;
    changed_.notify_all();
  }
  AwaitLateCopies(kAllAddresses);
}

void DeviceMemory::Release(const Context& context, const std::function<bool()>& is_idle) {
  std::unique_lock lock(mutex_);
  if (turn_taken_) return;
  auto entry = readers_.extract(context.handle);
  lock.unlock();
  if (entry.empty()) return;
  const bool idle = entry.mapped().is_open() && is_idle();
  const OwnCalls own(parts_.api, context.handle);
  entry.mapped().Release(idle);
}

}  // namespace warpline::sampling
