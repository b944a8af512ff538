#include "sampling/sources/callers/callers.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "cuda/device.h"
#include "cuda/problem.h"
#include "recording/host_stacks.h"
#include "sampling/open_ranges.h"

namespace warpline::sampling {
namespace {

constexpr size_t kMaxFingerprints = 200'000;

constexpr StackSchedule kUsualSchedule{.exact_bits = 11, .most_bits = 7};
constexpr StackSchedule kScheduleForScraper{.exact_bits = 6, .most_bits = 7};
// Most kernels and shapes have a single caller, and their stacks only tell when a second appears.
constexpr StackSchedule kScheduleForOneCaller{.exact_bits = 6, .most_bits = 4};
// A stack takes about 4 µs to read, which counts most beside a short kernel.
constexpr StackSchedule kScheduleForShortKernels{.exact_bits = 8, .most_bits = 4};
// Until this many have been read, the last two schedules do not apply.
constexpr uint64_t kManyStacks = 4096;

// That of the launch which this thread is making.
constinit thread_local uint32_t caller_weight = 0;

}  // namespace

// Multiples of the golden ratio spread evenly, so each place in a loop of any length gets its
// share.
uint32_t CallerWeight(uint64_t launch_number, uint32_t one_in) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return launch_number * kGoldenRatio <= UINT64_MAX >> std::countr_zero(one_in) ? one_in : 0;
}

uint32_t OneInFor(const Tally& tally, StackSchedule usual, uint64_t stacks_read) {
  const uint64_t number = tally.launches();
  const uint32_t one_in = usual.OneIn(number);
  if (stacks_read < kManyStacks) return one_in;
  if (!tally.has_several_callers()) return std::max(one_in, kScheduleForOneCaller.OneIn(number));
  if (tally.IsKnownToBeShort()) return std::max(one_in, kScheduleForShortKernels.OneIn(number));
  return one_in;
}

uint32_t Callers::WeightOfNext(const Tally& tally) const {
  return CallerWeight(tally.launches(),
                      OneInFor(tally, schedule_, stacks_read_.load(std::memory_order_relaxed)));
}

Callers::Callers(const SourceEnvironment& environment)
    : api_(environment.api),
      registry_(environment.registry),
      recorder_(environment.recorder),
      enabled_(environment.config.options.callers),
      schedule_(environment.config.for_scraper ? kScheduleForScraper : kUsualSchedule),
      native_(python_.interpreter()) {
  if (!enabled_ || python_.unknown_version().empty()) return;
  recorder_.AddProblem(cuda::Error(
      recording::kPythonFramesMissing,
      absl::StrCat("Callers lack their Python frames, because those of Python ",
                   python_.unknown_version(),
                   " cannot be read. warpline knows CPython 3.10 to 3.14, built with the GIL.")));
}

recording::StackId Callers::Recall(uint64_t fingerprint,
                                   absl::FunctionRef<recording::StackId()> add) {
  MutexLock lock(mutex_);
  if (const auto known = by_fingerprint_.find(fingerprint); known != by_fingerprint_.end())
    return known->second;
  lock.Unlock();
  const recording::StackId stack = add();
  lock.Lock();
  if (by_fingerprint_.size() == kMaxFingerprints) by_fingerprint_.clear();
  return by_fingerprint_[fingerprint] = stack;
}

recording::StackId Callers::RangesOfThisThread() {
  const std::span<const OpenRange> ranges = OpenRanges();
  if (ranges.empty()) return recording::kEmptyStack;
  return Recall(ranges.back().fingerprint, [&] {
    std::vector<std::string> names;
    for (const OpenRange& range : ranges) names.emplace_back(range.name());
    return registry_.sites.AddRanges(names);
  });
}

recording::Caller Callers::CallerOfThisThread() {
  const Recorder::SetupStart start = Recorder::BeginSetup();
  const uint64_t fingerprint = recording::StableHash(python_.Fingerprint(), native_.Fingerprint());
  const recording::StackId stack = Recall(fingerprint, [&] {
    std::vector<recording::HostFrame> frames = python_.Frames();
    std::ranges::move(native_.Frames(), std::back_inserter(frames));
    const recording::StackId added = registry_.sites.AddStack(frames);
    recorder_.AddSetupTime(start, "reading a new call stack");
    return added;
  });
  return {stack, RangesOfThisThread()};
}

void Callers::BeforeLaunch(ProgramCall& call) {
  DirectLaunch& launch = call.launch;
  caller_weight = 0;
  if (!enabled_ || !launch.wanted) return;
  const recording::Shape& shape = launch.details.shape;
  Tally* const tally =
      launch.kernel != nullptr ? registry_.kernels.FindTally(*launch.kernel, shape) : nullptr;
  caller_weight = tally != nullptr ? WeightOfNext(*tally) : 1;
  if (caller_weight == 0) return;
  call.caller = CallerOfThisThread();
  stacks_read_.fetch_add(1, std::memory_order_relaxed);
  if (launch.kernel != nullptr) {
    launch.site = registry_.sites.Get(*launch.kernel, tally != nullptr ? shape : recording::Shape{},
                                      call.caller);
  }
  if (tally != nullptr && launch.site != nullptr && launch.site->shares_its_shape())
    tally->NoteSeveralCallers();
}

void Callers::AfterLaunch(ProgramCall& call) {
  const DirectLaunch& launch = call.launch;
  if (caller_weight == 0 || launch.kernel == nullptr) return;
  Site* const site = launch.site != nullptr
                         ? launch.site
                         : registry_.sites.Get(*launch.kernel, launch.details.shape, call.caller);
  if (site != nullptr) site->AddLaunches(caller_weight, 1);
}

void Callers::AfterCapturedLaunch(ProgramCall& call) {
  const DirectLaunch& launch = call.launch;
  if (!enabled_ || !launch.name->matches) return;
  if (CUgraphNode node = cuda::LastCapturedNode(api_, launch.details.stream))
    registry_.sites.NoteNode(node, launch.name, CallerOfThisThread());
}

void Callers::AfterCall(ProgramCall& call) {
  if (!enabled_ || !call.succeeded) return;
  const cuda::CallKind kind = call.type.kind;
  if (kind == cuda::CallKind::kGraphLaunch) {
    call.caller.ranges = RangesOfThisThread();
  } else if (kind == cuda::CallKind::kGraphAddNode) {
    registry_.sites.NoteNode(*call.Argument<CUgraphNode*>(), nullptr, CallerOfThisThread());
  } else if (kind == cuda::CallKind::kGraphInstantiate ||
             (kind == cuda::CallKind::kGraphEdit &&
              std::string_view(call.data->functionName).starts_with("cuGraphExecUpdate"))) {
    call.caller = CallerOfThisThread();
  }
}

}  // namespace warpline::sampling
