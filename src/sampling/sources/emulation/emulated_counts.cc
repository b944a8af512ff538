#include "sampling/sources/emulation/emulated_counts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "cuda/own_calls.h"

namespace warpline::sampling {
namespace {

using cuda::CallKind;
using cuda::Threads;

// What this thread has begun in the call that it is making. If memory runs out in between, a free
// is never ended, and so no more device memory is read.
constinit thread_local bool has_pending = false;
constinit thread_local bool is_freeing = false;

}  // namespace

EmulatedCounts::EmulatedCounts(const SourceEnvironment& environment)
    : api_(environment.api),
      registry_(environment.registry),
      recorder_(environment.recorder),
      only_launch_(environment.config.options.count_launch),
      memory_(environment),
      packer_(api_),
      codes_(environment.config.options.count == Count::kWithLines),
      emulator_(codes_, registry_.cubins, environment.config.options.count_budget),
      copier_(environment, memory_, emulator_) {
  registry_.cubins.IndexKernelsAtLoad();
  registry_.graphs.SetListener(*this);
}

void EmulatedCounts::AfterEnd() {
  // Emulations that are still reading device memory get a moment to finish.
  memory_.Close(std::chrono::milliseconds(500));
}

void EmulatedCounts::ReleaseContext(const Exclusive& exclusive, Context& context,
                                    Deadline deadline) {
  memory_.Release(exclusive, context, [&] {
    return registry_.contexts.WaitForIdle(exclusive, context, deadline) != cuda::Idleness::kBusy;
  });
}

void EmulatedCounts::Publish(Publication& publication) {
  emulator_.Update(publication.recording, publication.occasion != Publication::Occasion::kPeriodic);
  if (publication.occasion == Publication::Occasion::kFlush) emulator_.Restart();
}

void EmulatedCounts::SetPending(const ProgramCall& call, Pending pending) {
  const MutexLock lock(mutex_);
  pending_.insert_or_assign(&call, std::move(pending));
  has_pending = true;
}

std::optional<EmulatedCounts::Pending> EmulatedCounts::TakePending(const ProgramCall& call) {
  if (!std::exchange(has_pending, false)) return std::nullopt;
  const MutexLock lock(mutex_);
  auto entry = pending_.extract(&call);
  return entry.empty() ? std::nullopt : std::optional(std::move(entry.mapped()));
}

const KernelCode* EmulatedCounts::FindLoadedCode(CUfunction handle, const std::string& name,
                                                 bool must_be_sure) {
  CUmodule module = nullptr;
  {
    const cuda::OwnCalls own(api_);
    if (api_.cuFuncGetModule(&module, cuda::FunctionOf(api_, handle)) != CUDA_SUCCESS)
      return nullptr;
  }
  const std::optional<CubinStore::Found> found = registry_.cubins.FindKernel(module, name);
  if (!found || (must_be_sure && !found->sure)) return nullptr;
  if (const KernelCode* known = codes_.Find({found->cubin, name})) return known;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  const std::shared_ptr<const std::string> cubin = registry_.cubins.Read(found->cubin);
  if (cubin == nullptr) return nullptr;
  const KernelCode& code = codes_.Read({found->cubin, name}, *cubin);
  recorder_.AddSetupTime(setup, "reading a kernel's code");
  return &code;
}

void EmulatedCounts::Submit(Emulator::Subject& subject, InputCopier::Input input) {
  emulator_.AddLaunchWithInput(subject, input.launch.shape,
                               {.arguments = std::move(input.launch.arguments),
                                .variable_addresses = std::move(input.variable_addresses)},
                               std::move(input.copy));
}

bool EmulatedCounts::WantsLaunch(const DirectLaunch& launch, const Tally& tally) {
  return Threads(launch.details.shape) >= launch.kernel->least_threads_to_copy ||
         tally.Wants(tally.launches());
}

// Whether the launch is sure to get no copy of its input. `ordinal` counts the kernel's launches
// from 1.
bool EmulatedCounts::IsPassedOver(const DirectLaunch& launch, uint64_t ordinal) const {
  if (only_launch_ != 0) return ordinal != only_launch_;
  return launch.kernel != nullptr &&
         Threads(launch.details.shape) < launch.kernel->least_threads_to_copy;
}

void EmulatedCounts::BeforeLaunch(ProgramCall& call) {
  TakePending(call);
  DirectLaunch& launch = call.launch;
  if (!launch.wanted || !LoadAheadOfLaunch(api_, launch)) return;
  const Kernel* const kernel = launch.kernel;
  if (IsPassedOver(launch, kernel != nullptr ? kernel->direct_launches + 1 : 1)) return;
  const cuda::Launch& details = launch.details;
  Context& context = *launch.context;
  const KernelCode* const code =
      kernel != nullptr ? codes_.Find(kernel->key)
                        : FindLoadedCode(details.function, launch.name->mangled, false);
  // Even an event ahead of a dependent launch would undo its overlap.
  const bool may_copy = !details.programmatic && emulator_.has_budget();
  if (code == nullptr) {
    if (kernel == nullptr && may_copy &&
        copier_.AwaitStream(call, context, details.stream, false)) {
      SetPending(call, {.may_copy_after = true});
    }
    return;
  }
  if (!copier_.Wants(context.gpu, *code, details.shape)) return;
  const bool first_try = copier_.NoteTry(context.gpu, *code);
  if (!may_copy || !copier_.AwaitStream(call, context, details.stream, first_try)) return;
  std::optional<std::string> arguments = packer_.Pack(context.handle, details);
  if (!arguments) return;
  if (auto input =
          copier_.Copy(call.inside_gate(), context,
                       {code, details.function, details.shape, *std::move(arguments)}, {}, false)) {
    SetPending(call, {.inputs = {{nullptr, *std::move(input)}}});
  }
}

void EmulatedCounts::OnCubin(const ProgramCall& call, std::string_view cubin) {
  codes_.Read(call.launch.kernel->key, cubin);
}

void EmulatedCounts::AfterLaunch(ProgramCall& call) {
  std::optional<Pending> pending = TakePending(call);
  const DirectLaunch& launch = call.launch;
  if (launch.kernel == nullptr) return;
  // The emulator learns of a kernel at its first launch, so that it can say why there are no
  // counts.
  if (launch.ordinal == 1)
    emulator_.SubjectOf(launch.context->gpu, launch.kernel->key, launch.details.function);
  if ((pending && only_launch_ == 0) || !IsPassedOver(launch, launch.ordinal)) {
    SubmitInput(call, std::move(pending));
  }
  KeepArguments(launch);
}

void EmulatedCounts::SubmitInput(ProgramCall& call, std::optional<Pending> pending) {
  const cuda::Launch& details = call.launch.details;
  const Context& context = *call.launch.context;
  Kernel& kernel = *call.launch.kernel;
  Emulator::Subject& subject = emulator_.SubjectOf(context.gpu, kernel.key, details.function);
  const KernelCode* const code = codes_.Find(kernel.key);
  const bool copies_after = pending && pending->may_copy_after && code != nullptr;
  const std::optional<std::string> arguments =
      only_launch_ != 0 || copies_after ? packer_.Pack(context.handle, details) : std::nullopt;
  if (only_launch_ != 0 && arguments) emulator_.AddOnlyLaunch(subject, details.shape, *arguments);

  std::optional<InputCopier::Input> input;
  if (copies_after && arguments) {
    // Only this kernel has been submitted since the stream was idle.
    Writes writes;
    writes.Add(*code, *arguments);
    input = copier_.Copy(call.inside_gate(), context,
                         {code, details.function, details.shape, *arguments}, writes, false);
  } else if (pending && !pending->inputs.empty()) {
    input = std::move(pending->inputs.front().second);
  }
  // The copy may have been planned for a kernel of the same name in another module.
  if (input && input->launch.code == code) Submit(subject, *std::move(input));
  kernel.least_threads_to_copy =
      only_launch_ == 0 && code != nullptr ? copier_.LeastThreads(context.gpu, *code) : UINT64_MAX;
}

void EmulatedCounts::KeepArguments(const DirectLaunch& launch) {
  const auto [tally, number] = launch.tallied;
  if (tally == nullptr || !tally->Wants(number)) return;
  if (only_launch_ != 0) return tally->WantFrom(UINT64_MAX);
  const Context& context = *launch.context;
  emulator_.AddLaunch(emulator_.SubjectOf(context.gpu, launch.kernel->key, launch.details.function),
                      launch.details.shape, *tally, number,
                      packer_.Pack(context.handle, launch.details));
}

std::shared_ptr<const GraphListener::Note> EmulatedCounts::DescribeNode(
    const Context& context, const recording::FunctionKey& key, const cuda::Launch& launch) {
  const KernelCode* const code = key.cubin != recording::kUnknownCubin
                                     ? codes_.Find(key)
                                     : FindLoadedCode(launch.function, key.name, true);
  std::optional<std::string> arguments = packer_.Pack(context.handle, launch);
  if (!arguments) return nullptr;
  auto node = std::make_shared<Node>();
  node->subject =
      &emulator_.SubjectOf(context.gpu, code != nullptr ? code->key : key, launch.function);
  node->launch = {code, launch.function, launch.shape, *std::move(arguments)};
  return node;
}

void EmulatedCounts::AddNodeLaunches(const Note& note, uint64_t count) {
  const auto& node = static_cast<const Node&>(note);
  emulator_.AddNodeLaunches(*node.subject, node.launch.shape, node.launch.arguments, count);
}

std::vector<EmulatedCounts::Node> EmulatedCounts::NodesToCopy(const GraphLaunch& launch,
                                                              Writes& writes) {
  std::vector<Node> nodes;
  registry_.graphs.Inspect(launch.graph, [&](const Graph& graph) {
    writes = {.pointers = graph.other_destinations,
              .anywhere = graph.may_write_anywhere || !graph.complete};
    for (const Graph::KernelNode& each : graph.nodes) {
      if (writes.anywhere) break;
      if (!each.enabled) continue;
      const auto* const node = static_cast<const Node*>(each.note.get());
      if (node == nullptr || node->launch.code == nullptr) {
        writes.anywhere = true;
        break;
      }
      writes.Add(*node->launch.code, node->launch.arguments);
      if (copier_.Wants(launch.context->gpu, *node->launch.code, node->launch.shape))
        nodes.push_back(*node);
    }
    if (writes.anywhere) nodes.clear();
    return !nodes.empty();
  });
  // The largest launch of each kernel gets the copy.
  std::ranges::stable_sort(nodes, std::greater(),
                           [](const Node& node) { return Threads(node.launch.shape); });
  std::set<const KernelCode*> seen;
  std::erase_if(nodes, [&](const Node& node) { return !seen.insert(node.launch.code).second; });
  return nodes;
}

void EmulatedCounts::BeforeGraphLaunch(ProgramCall& call) {
  Context& context = *call.graph_launch.context;
  Writes writes;
  std::vector<Node> nodes = NodesToCopy(call.graph_launch, writes);
  bool first_try = false;
  for (const Node& node : nodes) first_try |= copier_.NoteTry(context.gpu, *node.launch.code);
  if (nodes.empty() || !copier_.AwaitStream(call, context, call.graph_launch.stream, first_try))
    return;
  Pending pending;
  for (Node& node : nodes) {
    if (auto input =
            copier_.Copy(call.inside_gate(), context, std::move(node.launch), writes, true)) {
      pending.inputs.emplace_back(node.subject, *std::move(input));
    }
  }
  if (!pending.inputs.empty()) SetPending(call, std::move(pending));
}

void EmulatedCounts::AfterGraphLaunch(const ProgramCall& call, Pending pending) {
  DeviceReader::Mark end;
  if (const DeviceMemory::Access access(memory_, *call.graph_launch.context, call.inside_gate());
      access) {
    end = access.reader().MarkStream(call.graph_launch.stream);
  }
  if (end == nullptr) return;
  auto inputs = std::move(pending.inputs);
  for (auto& [subject, input] : inputs) {
    input.copy->SetLaunchEnd(end);
    Submit(*subject, std::move(input));
  }
}

void EmulatedCounts::BeforeCall(ProgramCall& call) {
  TakePending(call);
  is_freeing = call.type.kind == CallKind::kFree || call.type.tears_down();
  if (is_freeing) memory_.BeginFree(call.type.tears_down() ? kAllAddresses : FreedBy(*call.data));
  if (call.type.kind == CallKind::kFree) memory_.allocations().OnFreeing(*call.data);
  if (call.graph_launch.wanted && only_launch_ == 0) BeforeGraphLaunch(call);
}

void EmulatedCounts::AfterCall(ProgramCall& call) {
  const CallKind kind = call.type.kind;
  std::optional<Pending> pending = TakePending(call);
  if (call.succeeded && pending) AfterGraphLaunch(call, *std::move(pending));
  if (call.succeeded &&
      (kind == CallKind::kAllocate || kind == CallKind::kFree || kind == CallKind::kPeerAccess)) {
    memory_.allocations().OnCall(call.type, *call.data);
  }
  if (call.type.tears_down()) packer_.ForgetHandles();
  if (std::exchange(is_freeing, false)) memory_.EndFree();
}

void EmulatedCounts::OnContextDestroyed(CUcontext context) {
  memory_.OnContextDestroyed(context);
  packer_.ForgetHandles();
}

}  // namespace warpline::sampling
