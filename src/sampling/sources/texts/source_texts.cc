#include "sampling/sources/texts/source_texts.h"

#include <elf.h>

#include <chrono>
#include <utility>

#include "base/own_memory.h"
#include "recording/merge.h"
#include "symbolize/cubin_outline.h"

namespace warpline::sampling {
namespace {

// What is compiled at run time is far smaller.
constexpr size_t kLargestSearchedCubin = size_t{8} << 20;
// Of the cubins that have been loaded and not recorded, only so many are remembered.
constexpr size_t kMostOrigins = 4096;

constexpr auto kWaitForOneSearch = std::chrono::milliseconds(50);
constexpr auto kWaitForAllSearches = std::chrono::seconds(1);
constexpr auto kWaitToPublish = std::chrono::seconds(1);
constexpr auto kCacheSearchTime = std::chrono::milliseconds(500);

bool IsWorthSearching(std::string_view cubin) {
  return cubin.size() <= kLargestSearchedCubin && !symbolize::FunctionsWithLines(cubin).empty();
}

// The cubin that the program is handing to the driver. It is empty for PTX or a fat binary.
std::string_view BareCubinAt(const void* image) {
  const OwnMemory memory;
  const auto address = reinterpret_cast<uintptr_t>(image);
  const std::string header = memory.Read(address, sizeof(Elf64_Ehdr)).value_or("");
  const size_t size = header.starts_with(ELFMAG) ? symbolize::CubinSize(header).value_or(0) : 0;
  if (size == 0 || !memory.Read(address + size - 1, 1)) return {};
  return {static_cast<const char*>(image), size};
}

// A cubin is cut to the size that its header gives, so that every copy of it has the same ImageId.
std::string_view WithoutPadding(std::string_view cubin) {
  return cubin.substr(0, symbolize::CubinSize(cubin).value_or(cubin.size()));
}

}  // namespace

SourceTexts::SourceTexts(const SourceEnvironment& environment) : environment_(environment) {
  triton_caches_.Add(TritonCacheFolder());
}

void SourceTexts::BeforeCall(ProgramCall& call) {
  const cuda::CallKind kind = call.type.kind;
  if (kind != cuda::CallKind::kModuleLoad && kind != cuda::CallKind::kLibraryLoad) return;
  if (!environment_.supervisor.IsLive()) return;
  const std::string_view cubin = BareCubinAt(call.Argument<const void*>(1));
  if (!IsWorthSearching(cubin)) return;
  QueueSearch(std::string(cubin), nullptr);
  AwaitSearches();
}

// The search comes after the launch, so that it is no part of the launch's time.
void SourceTexts::OnCubin(const ProgramCall& call, std::string_view cubin) {
  const recording::FunctionKey& kernel = call.launch.kernel->key;
  if (!python_ || cubin.size() > kLargestSearchedCubin ||
      !environment_.registry.cubins.HasLines(kernel.name)) {
    return;
  }
  const MutexLock lock(mutex_);
  if (!launched_.contains(kernel.cubin))
    launching_.try_emplace(kernel.cubin, WithoutPadding(cubin));
}

void SourceTexts::AfterLaunch(ProgramCall& call) {
  if (!python_ || call.launch.kernel == nullptr) return;
  MutexLock lock(mutex_);
  auto first = launching_.extract(call.launch.kernel->key.cubin);
  if (first.empty()) return;
  QueueSearch(std::move(first.mapped()), call.launch.details.function);
  launched_.insert(first.key());
  lock.Unlock();
  AwaitSearches();
}

void SourceTexts::QueueSearch(std::string cubin, CUfunction function) {
  const CubinUse use{python_, python_ ? python_->ThisThread() : 0,
                     reinterpret_cast<uintptr_t>(function)};
  worker_.Add([this, cubin = std::move(cubin), use, cache = TritonCacheFolder()] {
    triton_caches_.Add(cache);
    if (origins_.size() == kMostOrigins) origins_.erase(origins_.begin());
    OriginOf(cubin).Search(use);
  });
}

void SourceTexts::AwaitSearches() {
  if (waited_ns_ >= Nanoseconds(kWaitForAllSearches)) return;
  const Recorder::SetupStart setup = Recorder::BeginSetup();
  worker_.WaitUntilIdle(After(kWaitForOneSearch));
  waited_ns_ += NowNs() - setup.ns;
  environment_.recorder.AddSetupTime(setup, "finding source text");
}

CubinOrigin& SourceTexts::OriginOf(const std::string& cubin) {
  const bool wants_text = environment_.config.captures_sources;
  return origins_.try_emplace(ImageId::Of(cubin), cubin, wants_text).first->second;
}

void SourceTexts::Conclude(recording::CubinId id, const std::string& cubin, bool was_searched) {
  CubinOrigin& origin = OriginOf(cubin);
  if (!was_searched) origin.Search({python_});
  origin.SearchCaches(triton_caches_, After(kCacheSearchTime));
  recording::Recording facts;
  origin.AddTo(facts, id);
  origins_.erase(ImageId::Of(cubin));
  const MutexLock lock(mutex_);
  recording::Merge(concluded_, std::move(facts));
}

void SourceTexts::Publish(Publication& publication) {
  const bool may_defer = publication.occasion == Publication::Occasion::kPeriodic;
  std::map<recording::CubinId, std::string> due = std::exchange(deferred_, {});
  for (const auto& [id, cubin] : publication.recording.cubins) {
    if (!IsWorthSearching(cubin)) continue;
    const MutexLock lock(mutex_);
    const bool awaits_launch = may_defer && python_ && !launched_.contains(id);
    (awaits_launch ? deferred_ : due).try_emplace(id, WithoutPadding(cubin));
  }
  for (auto& [id, cubin] : due) {
    const MutexLock lock(mutex_);
    worker_.Add([this, id = id, cubin = std::move(cubin), searched = launched_.contains(id)] {
      Conclude(id, cubin, searched);
    });
    launched_.insert(id);
  }
  if (!due.empty() || !may_defer) worker_.WaitUntilIdle(After(kWaitToPublish));
  const MutexLock lock(mutex_);
  recording::Merge(publication.recording, std::exchange(concluded_, {}));
}

}  // namespace warpline::sampling
