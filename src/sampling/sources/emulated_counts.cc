#include "sampling/sources/emulated_counts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "sampling/own_calls.h"

namespace warpline::sampling {
namespace {

using std::chrono::microseconds;

// How long a launch waits for the work ahead of it in its stream, at the first try and at later
// ones. The GPU is busy meanwhile, so this takes nothing from the stream.
constexpr auto kFirstStreamWait = microseconds(500);
constexpr auto kLaterStreamWait = microseconds(30);
constexpr uint32_t kMaxTries = 32;

// Copies are planned for this speed, which is that of PCIe 3, and for this cost of starting one.
constexpr uint64_t kBytesPerMicrosecond = 12'000;
constexpr auto kCopyStart = microseconds(50);
constexpr size_t kMaxCopyBytes = 8 << 20;

// A kernel's input is copied again only for a launch with this many times the threads.
constexpr uint64_t kLargerLaunch = 4;

}  // namespace

EmulatedCounts::EmulatedCounts(Parts parts)
    : parts_(std::move(parts)),
      packer_(parts_.api),
      codes_(parts_.options.count == Count::kWithLines),
      emulator_(codes_, parts_.cubins, parts_.options.count_budget) {}

const KernelCode* EmulatedCounts::FindLoadedCode(CUfunction handle, const std::string& name,
                                                 bool must_be_sure) {
  CUmodule module = nullptr;
  {
    const OwnCalls own(parts_.api);
    if (parts_.api.cuFuncGetModule(&module, FunctionOf(parts_.api, handle)) != CUDA_SUCCESS) {
      return nullptr;
    }
  }
  const std::optional<CubinStore::Found> found = parts_.cubins.FindKernel(module, name);
  if (!found || (must_be_sure && !found->sure)) return nullptr;
  if (const KernelCode* known = codes_.Find({found->cubin, name})) return known;
  const std::shared_ptr<const std::string> cubin = parts_.cubins.Read(found->cubin);
  return cubin != nullptr ? &codes_.Read({found->cubin, name}, *cubin) : nullptr;
}

EmulatedCounts::Copies EmulatedCounts::CopiesOf(uint32_t gpu, const KernelCode& code) {
  const std::lock_guard lock(mutex_);
  const auto known = copies_.find({gpu, &code});
  return known != copies_.end() ? known->second : Copies{};
}

bool EmulatedCounts::WantsMore(const Copies& copies, const KernelCode& code) const {
  return code.needs.any() && emulator_.has_budget() && copies.remaining >= 2 * kCopyStart &&
         copies.tries < kMaxTries;
}

bool EmulatedCounts::Wants(const Copies& copies, const KernelCode& code,
                           const recording::Shape& shape) const {
  return WantsMore(copies, code) && Threads(shape) >= copies.least_threads;
}

void EmulatedCounts::NoteTry(uint32_t gpu, const KernelCode& code) {
  const std::lock_guard lock(mutex_);
  ++copies_[{gpu, &code}].tries;
}

bool EmulatedCounts::OpenReader(Hold& hold, Context& context) {
  if (NowNs() < context.next_pin_ns) return false;
  const Facts::SetupStart setup = Facts::BeginSetup();
  constexpr auto kLockWait = std::chrono::milliseconds(100);
  bool open = false;
  if (hold.TakeExclusive(After(kLockWait))) {
    if (context.state != Context::State::kGone && !parts_.captures.any() &&
        parts_.contexts.WaitForIdle(context, After(kFirstStreamWait)) == Idleness::kIdle) {
      if (const DeviceMemory::Access access(parts_.memory, context); access) {
        DeviceReader& reader = access.reader();
        if (!reader.is_open() && !reader.failed_to_open()) {
          if (const std::optional<uint32_t> stream = reader.Open()) parts_.on_own_stream(*stream);
        }
        open = reader.is_open();
      }
    }
    hold.ReleaseExclusive();
  }
  // Waits in vain stay a small share of the time.
  if (!open) context.next_pin_ns = NowNs() + 20 * (NowNs() - setup.ns);
  parts_.facts.AddSetupTime(setup, "preparing to copy kernels' input");
  return open;
}

// Whether all that a launch in `stream` would wait for has ended, and a copy can be made.
bool EmulatedCounts::ReadyToCopy(Hold& hold, Context& context, CUstream stream, Duration patience) {
  {
    const DeviceMemory::Access access(parts_.memory, context);
    if (!access || access.reader().failed_to_open()) return false;
    DeviceReader& reader = access.reader();
    // Unlike a query of the stream, an event is sure to follow the legacy stream's implicit order.
    if (!reader.Reaches(reader.MarkStream(stream), patience)) return false;
    if (reader.is_open()) return true;
  }
  return OpenReader(hold, context);
}

std::optional<EmulatedCounts::Pending::Input> EmulatedCounts::CopyInput(const Context& context,
                                                                        Node node,
                                                                        const Writes& meanwhile,
                                                                        bool recheck) {
  const Facts::SetupStart setup = Facts::BeginSetup();
  const DeviceMemory::Access access(parts_.memory, context);
  // Only the thread that has the access copies, so the kernel's time cannot be spent twice.
  Copies copies = CopiesOf(context.gpu, *node.code);
  if (!access || !Wants(copies, *node.code, node.shape)) return std::nullopt;
  Inputs inputs =
      FindInputs(parts_.api, access, node.handle, *node.code, node.arguments, meanwhile);
  if (inputs.buffers.empty()) return std::nullopt;

  const size_t affordable =
      (copies.remaining - kCopyStart) / microseconds(1) * kBytesPerMicrosecond;
  auto copy = std::make_shared<InputCopy>(parts_.memory, context, inputs.buffers,
                                          std::min(kMaxCopyBytes, affordable));
  const InputCopy::Outcome outcome = copy->Take(access, copies.remaining, recheck);
  if (outcome == InputCopy::Outcome::kNoRoom) return std::nullopt;
  const bool copied = outcome == InputCopy::Outcome::kCopied;
  const Duration cost = kCopyStart + microseconds(copy->bytes() / kBytesPerMicrosecond);
  {
    const std::lock_guard lock(mutex_);
    copies_[{context.gpu, node.code}] = {
        .remaining = copied ? copies.remaining - cost : Duration{},
        .least_threads = kLargerLaunch * std::min(Threads(node.shape), UINT64_MAX / kLargerLaunch)};
  }
  parts_.facts.AddSetupTime(setup, "copying a kernel's input");
  if (!copied) return std::nullopt;
  return Pending::Input{std::move(node), std::move(inputs.variable_addresses), std::move(copy)};
}

void EmulatedCounts::Submit(Pending::Input input) {
  emulator_.AddLaunchWithInput(*input.node.subject, input.node.shape,
                               {.arguments = std::move(input.node.arguments),
                                .variable_addresses = std::move(input.variable_addresses)},
                               std::move(input.copy));
}

std::unique_ptr<EmulatedCounts::Pending> EmulatedCounts::BeforeLaunch(Hold& hold, Context& context,
                                                                      const std::string& name,
                                                                      Kernel* kernel,
                                                                      const Launch& launch) {
  if (const uint64_t only = parts_.options.count_launch; only != 0) {
    if ((kernel != nullptr ? kernel->direct_launches.load() : 0) + 1 != only) return nullptr;
  } else if (kernel != nullptr && Threads(launch.shape) < kernel->least_threads_to_copy) {
    return nullptr;
  }
  const KernelCode* const code =
      kernel != nullptr ? codes_.Find(kernel->key) : FindLoadedCode(launch.function, name, false);
  // Even an event ahead of a dependent launch would undo its overlap.
  const bool may_copy = !launch.programmatic && emulator_.has_budget();
  if (code == nullptr) {
    if (kernel != nullptr || !may_copy) return nullptr;
    return std::make_unique<Pending>(
        Pending{.may_copy_after = ReadyToCopy(hold, context, launch.stream, kLaterStreamWait)});
  }
  const Copies copies = CopiesOf(context.gpu, *code);
  if (!Wants(copies, *code, launch.shape)) return nullptr;
  NoteTry(context.gpu, *code);
  if (!may_copy || !ReadyToCopy(hold, context, launch.stream,
                                copies.tries == 0 ? kFirstStreamWait : kLaterStreamWait)) {
    return nullptr;
  }
  std::optional<std::string> arguments = packer_.Pack(context.handle, launch);
  if (!arguments) return nullptr;
  auto input = CopyInput(
      context, {nullptr, code, launch.function, launch.shape, *std::move(arguments)}, {}, false);
  if (!input) return nullptr;
  auto pending = std::make_unique<Pending>();
  pending->inputs.push_back(*std::move(input));
  return pending;
}

void EmulatedCounts::AfterLaunch(std::unique_ptr<Pending> pending, Context& context, Kernel& kernel,
                                 const Launch& launch, uint64_t ordinal) {
  const uint64_t only = parts_.options.count_launch;
  if (pending == nullptr && ordinal != 1) {
    if (only != 0 && ordinal != only) return;
    if (only == 0 && Threads(launch.shape) < kernel.least_threads_to_copy) {
      kernel.settled = true;
      return;
    }
  }
  Emulator::Subject& subject = emulator_.SubjectOf(context.gpu, kernel.key, launch.function);
  const KernelCode* const code = codes_.Find(kernel.key);
  if (only != 0 && ordinal != only) return;
  const bool copies_after = pending != nullptr && pending->may_copy_after && code != nullptr;
  std::optional<std::string> arguments =
      only != 0 || copies_after ? packer_.Pack(context.handle, launch) : std::nullopt;
  if (only != 0 && arguments) emulator_.AddOnlyLaunch(subject, launch.shape, *arguments);

  std::optional<Pending::Input> input;
  if (copies_after && arguments) {
    // Only this kernel has been submitted since the stream was idle.
    Writes writes;
    writes.Add(*code, *arguments);
    input = CopyInput(context, {nullptr, code, launch.function, launch.shape, *arguments}, writes,
                      false);
  } else if (pending != nullptr && !pending->inputs.empty()) {
    input = std::move(pending->inputs.front());
  }
  // The copy may have been planned for a namesake in another module.
  if (input && input->node.code == code) {
    input->node.subject = &subject;
    Submit(*std::move(input));
  }

  const Copies copies = code != nullptr ? CopiesOf(context.gpu, *code) : Copies{};
  const bool wants_more = only == 0 && code != nullptr && WantsMore(copies, *code);
  kernel.least_threads_to_copy = wants_more ? copies.least_threads : UINT64_MAX;
  kernel.settled = Threads(launch.shape) < kernel.least_threads_to_copy;
}

void EmulatedCounts::KeepArguments(const Context& context, const Kernel& kernel,
                                   const Launch& launch, Tally& tally, uint64_t number) {
  if (parts_.options.count_launch != 0) return tally.WantFrom(UINT64_MAX);
  emulator_.AddLaunch(emulator_.SubjectOf(context.gpu, kernel.key, launch.function), launch.shape,
                      tally, number, packer_.Pack(context.handle, launch));
}

EmulatedCounts::Node EmulatedCounts::DescribeNode(const Context& context,
                                                  const recording::FunctionKey& key,
                                                  const Launch& launch) {
  const KernelCode* const code = key.cubin != recording::kUnknownCubin
                                     ? codes_.Find(key)
                                     : FindLoadedCode(launch.function, key.name, true);
  std::optional<std::string> arguments = packer_.Pack(context.handle, launch);
  if (!arguments) return {};
  return {&emulator_.SubjectOf(context.gpu, code != nullptr ? code->key : key, launch.function),
          code, launch.function, launch.shape, *std::move(arguments)};
}

void EmulatedCounts::AddNodeLaunches(const Node& node, uint64_t count) {
  if (node.subject == nullptr) return;
  emulator_.AddNodeLaunches(*node.subject, node.shape, node.arguments, count);
}

bool EmulatedCounts::WantsInput(const Node& node, uint32_t gpu) {
  return node.code != nullptr && node.code->needs.any() && parts_.options.count_launch == 0 &&
         Wants(CopiesOf(gpu, *node.code), *node.code, node.shape);
}

std::unique_ptr<EmulatedCounts::Pending> EmulatedCounts::BeforeGraphLaunch(
    Hold& hold, Context& context, CUstream stream, std::vector<Node> nodes, const Writes& writes) {
  if (nodes.empty() || writes.anywhere) return nullptr;
  const bool first = CopiesOf(context.gpu, *nodes.front().code).tries == 0;
  // The largest launch of each kernel gets the copy.
  std::stable_sort(nodes.begin(), nodes.end(), [](const Node& a, const Node& b) {
    return Threads(a.shape) > Threads(b.shape);
  });
  std::set<const KernelCode*> tried;
  std::erase_if(nodes, [&](const Node& node) { return !tried.insert(node.code).second; });
  for (const Node& node : nodes) NoteTry(context.gpu, *node.code);
  if (!ReadyToCopy(hold, context, stream, first ? kFirstStreamWait : kLaterStreamWait)) {
    return nullptr;
  }
  auto pending = std::make_unique<Pending>();
  for (Node& node : nodes) {
    if (auto input = CopyInput(context, std::move(node), writes, true)) {
      pending->inputs.push_back(*std::move(input));
    }
  }
  return pending->inputs.empty() ? nullptr : std::move(pending);
}

void EmulatedCounts::AfterGraphLaunch(std::unique_ptr<Pending> pending, const Context& context,
                                      CUstream stream) {
  DeviceReader::Mark end;
  if (const DeviceMemory::Access access(parts_.memory, context); access) {
    end = access.reader().MarkStream(stream);
  }
  if (end == nullptr) return;
  for (Pending::Input& input : pending->inputs) {
    input.copy->SetLaunchEnd(end);
    Submit(std::move(input));
  }
}

}  // namespace warpline::sampling
