#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_SOURCE_TEXTS_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_SOURCE_TEXTS_H_

#include <atomic>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "base/workers.h"
#include "sampling/source.h"
#include "sampling/sources/texts/cubin_origin.h"

namespace warpline::sampling {

// Saves the source text that may be gone when the recording is finished, such as a notebook's cell,
// a string that NVRTC compiled or a temporary file, and what Triton knows of its kernels.
//
// A thread of this source's own searches when a cubin with a line table is loaded, again after its
// first launch, and once more for a cubin that reaches the recording without a launch. The
// program's thread waits briefly for the first two, so that what it holds stays in place. Nothing
// is recorded of a cubin that never reaches the recording.
class SourceTexts final : public Source {
 public:
  static constexpr uint32_t kKind = kSourceTexts;
  static constexpr uint32_t kConflicts = 0;

  explicit SourceTexts(const SourceEnvironment& environment);

  void BeforeCall(ProgramCall& call) override;
  void OnCubin(const ProgramCall& call, std::string_view cubin) override;
  void AfterLaunch(ProgramCall& call) override;
  void Publish(Publication& publication) override;
  bool StopThreads(Deadline deadline) override { return worker_.Stop(deadline); }

 private:
  // These run on a thread of the program's.
  void QueueSearch(std::string cubin, CUfunction function);
  void AwaitSearches();

  // These run on the worker.
  CubinOrigin& OriginOf(const std::string& cubin);
  void Conclude(recording::CubinId id, const std::string& cubin, bool was_searched);

  const SourceEnvironment environment_;
  const std::optional<PythonInterpreter> python_ = PythonInterpreter::Find();
  std::atomic<uint64_t> waited_ns_ = 0;

  Mutex mutex_;
  // Copies of the cubins whose first launch is under way, and the cubins that are past it.
  std::map<recording::CubinId, std::string> launching_ ABSL_GUARDED_BY(mutex_);
  std::set<recording::CubinId> launched_ ABSL_GUARDED_BY(mutex_);
  recording::Recording concluded_ ABSL_GUARDED_BY(mutex_);  // Until the next publication.

  // Only Publish uses this. A cubin is recorded just before its first launch, so one that has not
  // had that launch yet waits here for one more publication.
  std::map<recording::CubinId, std::string> deferred_;

  // Only the worker uses these.
  std::map<ImageId, CubinOrigin> origins_;
  TritonCaches triton_caches_;

  Workers worker_{1};
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_SOURCE_TEXTS_H_
