#ifndef WARPLINE_INJECT_ATTACHMENT_H_
#define WARPLINE_INJECT_ATTACHMENT_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "cuda/call_watch.h"
#include "cuda/program_hold.h"
#include "sampling/attach_protocol.h"
#include "sampling/collector.h"

namespace warpline::inject {

// One recording of a dormant process: CUPTI comes, samples and goes. Each of the four steps holds
// the program briefly. They are for one of warpline's own threads.
class Attachment {
 public:
  explicit Attachment(cuda::CallWatch& watch);
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  // Only after Attach has failed or Detach has succeeded.
  ~Attachment();

  // If this fails, nothing is attached. It gives up early once `is_unwanted` is true.
  absl::Status Attach(const sampling::LauncherRequest& request,
                      std::function<void(recording::Recording)> sink,
                      const std::function<bool()>& is_unwanted);
  // Begins to record, once the program has run for a moment. End and Detach must follow even if
  // this fails.
  absl::Status Start(const std::function<bool()>& is_unwanted);
  // Whether collection has ended by itself, as after the last launch that was asked for.
  bool is_complete() const { return complete_; }
  // Ends collection. The sink has then had its last facts. Returns false if the program could not
  // be held for that.
  bool End();
  // If this fails, CUPTI is still in the process, and it may be called again.
  absl::Status Detach(Duration patience);

  const sampling::AttachSummary& summary() const { return summary_; }

 private:
  std::vector<CUcontext> BusyContexts(const cuda::ProgramHold& hold) const;
  void Release(cuda::ProgramHold& hold);

  cuda::CallWatch& watch_;
  std::unique_ptr<sampling::Collector> collector_;
  std::atomic<bool> complete_ = false;
  std::set<CUcontext> launched_in_;
  std::optional<Deadline> started_;
  sampling::AttachSummary summary_;
};

}  // namespace warpline::inject

#endif  // WARPLINE_INJECT_ATTACHMENT_H_
