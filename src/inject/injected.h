#ifndef WARPLINE_INJECT_INJECTED_H_
#define WARPLINE_INJECT_INJECTED_H_

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "base/mutex.h"
#include "recording/file.h"
#include "recording/recording.h"
#include "sampling/collector.h"
#include "sampling/launcher_protocol.h"

namespace warpline::inject {

// The collection in a process that `warpline run` started, and the part that it writes.
// It is never destroyed: the collector finishes as the process exits.
class Injected {
 public:
  explicit Injected(const sampling::LauncherRequest& request);

  // For Profiler::Start and Stop in the same process. Leave saves the facts since Join to `path`,
  // unless that is null.
  bool Join();
  bool Leave(const char* path);

 private:
  void Write(recording::Recording later);
  void MarkWindow(bool open) const;

  const pid_t pid_;
  const bool manual_start_;  // If so, a Profiler also resumes and pauses the whole collection.
  const std::filesystem::path path_;
  const std::unique_ptr<sampling::LaunchLedger> ledger_;  // May be null.
  std::unique_ptr<sampling::Collector> collector_;        // Null if it could not start.

  Mutex mutex_;
  std::unique_ptr<recording::Writer> writer_ ABSL_GUARDED_BY(mutex_);
  // Kept for the next try while writing fails.
  recording::Recording unwritten_ ABSL_GUARDED_BY(mutex_);
  bool complained_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<recording::Recording> joined_ ABSL_GUARDED_BY(mutex_);
  uint64_t joined_ns_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpline::inject

#endif  // WARPLINE_INJECT_INJECTED_H_
