#include "sampling/sources/emulation/input_copier.h"

#include <algorithm>

namespace warpline::sampling {
namespace {

using std::chrono::microseconds;

// How long a launch waits for the work ahead of it in its stream. The GPU is busy meanwhile, so the
// wait takes nothing from the stream.
constexpr auto kPatientWait = microseconds(500);
constexpr auto kBriefWait = microseconds(30);
constexpr uint32_t kMaxTries = 32;

// Copies are planned for this speed, which is that of PCIe 3, and for this cost of starting one.
constexpr uint64_t kBytesPerMicrosecond = 12'000;
constexpr auto kCopyStart = microseconds(50);
constexpr size_t kMaxCopyBytes = 8 << 20;

// A kernel's input is copied again only for a launch with this many times the threads.
constexpr uint64_t kLargerLaunch = 4;

}  // namespace

InputCopier::InputCopier(const SourceEnvironment& environment, DeviceMemory& memory,
                         const Emulator& emulator)
    : api_(environment.api),
      registry_(environment.registry),
      recorder_(environment.recorder),
      memory_(memory),
      emulator_(emulator),
      slot_(registry_.contexts.AddSlot<InContext>()) {}

InputCopier::Allowance InputCopier::AllowanceOf(uint32_t gpu, const KernelCode& code) {
  const MutexLock lock(mutex_);
  const auto known = allowances_.find({gpu, &code});
  return known != allowances_.end() ? known->second : Allowance{};
}

uint64_t InputCopier::LeastThreads(uint32_t gpu, const KernelCode& code) {
  if (!code.needs.any() || !emulator_.has_budget()) return UINT64_MAX;
  const Allowance allowance = AllowanceOf(gpu, code);
  return allowance.remaining >= 2 * kCopyStart && allowance.tries < kMaxTries
             ? allowance.least_threads
             : UINT64_MAX;
}

bool InputCopier::NoteTry(uint32_t gpu, const KernelCode& code) {
  const MutexLock lock(mutex_);
  return allowances_[{gpu, &code}].tries++ == 0;
}

bool InputCopier::OpenReader(ThreadLocks& locks, Context& context) {
  std::atomic<uint64_t>& next_open_ns = slot_.Of(context).next_open_ns;
  if (NowNs() < next_open_ns) return false;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  constexpr auto kLockWait = std::chrono::milliseconds(100);
  bool open = false;
  if (const auto exclusive = locks.TryExclusive(After(kLockWait));
      exclusive && !context.gone() && !registry_.captures.any() &&
      registry_.contexts.WaitForIdle(*exclusive, context, After(kPatientWait)) ==
          cuda::Idleness::kIdle) {
    if (const DeviceMemory::Access access(memory_, context, *exclusive); access) {
      DeviceReader& reader = access.reader();
      if (!reader.is_open() && !reader.failed_to_open()) {
        if (const std::optional<uint32_t> stream = reader.Open())
          registry_.own_work.AddStream(*stream);
      }
      open = reader.is_open();
    }
  }
  // This keeps the waits that are in vain to a small share of the run.
  if (!open) next_open_ns = NowNs() + 20 * (NowNs() - setup.ns);
  recorder_.AddSetupTime(setup, "preparing to copy kernels' input");
  return open;
}

bool InputCopier::AwaitStream(ProgramCall& call, Context& context, CUstream stream, bool patient) {
  {
    const DeviceMemory::Access access(memory_, context, call.inside_gate());
    if (!access || access.reader().failed_to_open()) return false;
    DeviceReader& reader = access.reader();
    // Unlike a query of the stream, an event is sure to follow the legacy stream's implicit order.
    const Recorder::SetupStart setup = Recorder::BeginSetup();
    const bool idle =
        reader.Reaches(reader.MarkStream(stream), patient ? kPatientWait : kBriefWait);
    recorder_.AddSetupTime(setup, "waiting to copy a kernel's input");
    if (!idle) return false;
    if (reader.is_open()) return true;
  }
  return OpenReader(call.locks, context);
}

std::optional<InputCopier::Input> InputCopier::Copy(const InsideGate& inside_gate,
                                                    const Context& context, PackedLaunch launch,
                                                    const Writes& meanwhile, bool recheck) {
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  const DeviceMemory::Access access(memory_, context, inside_gate);
  // Only the thread that has the access copies, so an allowance cannot be spent twice.
  if (!access || !Wants(context.gpu, *launch.code, launch.shape)) return std::nullopt;
  Inputs inputs =
      FindInputs(api_, access, launch.handle, *launch.code, launch.arguments, meanwhile);
  if (inputs.buffers.empty()) return std::nullopt;

  const Duration remaining = AllowanceOf(context.gpu, *launch.code).remaining;
  const size_t affordable = (remaining - kCopyStart) / microseconds(1) * kBytesPerMicrosecond;
  auto copy = std::make_shared<InputCopy>(memory_, context, inputs.buffers,
                                          std::min(kMaxCopyBytes, affordable));
  const InputCopy::Outcome outcome = copy->Take(access, remaining, recheck);
  if (outcome == InputCopy::Outcome::kNoRoom) return std::nullopt;
  const bool copied = outcome == InputCopy::Outcome::kCopied;
  const Duration cost = kCopyStart + microseconds(copy->bytes() / kBytesPerMicrosecond);
  {
    const MutexLock lock(mutex_);
    allowances_[{context.gpu, launch.code}] = {
        .remaining = copied ? remaining - cost : Duration{},
        .least_threads =
            kLargerLaunch * std::min(cuda::Threads(launch.shape), UINT64_MAX / kLargerLaunch)};
  }
  recorder_.AddSetupTime(setup, "copying a kernel's input");
  if (!copied) return std::nullopt;
  return Input{std::move(launch), std::move(inputs.variable_addresses), std::move(copy)};
}

}  // namespace warpline::sampling
