// Collects raw facts from the GPU, for the whole process.
//
//   auto collector = Collector::Start({.sink = [&](Recording later) { Merge(all, std::move(later));
//   }});
//   ...
//   (*collector)->Finish();
//
// It listens to the program's driver calls on the program's own threads (CallHandler), and reads
// samples on one thread of its own. docs/sampling.md explains the design.

#ifndef WARPLINE_SAMPLING_COLLECTOR_H_
#define WARPLINE_SAMPLING_COLLECTOR_H_

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "recording/recording.h"
#include "warpline/options.h"

namespace warpline::sampling {

// Who this process is, at this moment.
recording::ProcessInfo DescribeThisProcess();

class Collector {
 public:
  struct Config {
    CollectOptions options;
    // The second run of a pair: count each kernel's first launch, and record nothing else.
    bool counts_only = false;
    // With `counts_only`, cubins that may have been loaded already. Read only during Start.
    std::vector<std::string_view> loaded_cubins;
    // Start is called from inside cuInit, so the driver must not be called yet.
    bool inside_driver_init = false;
    // Gets the facts that are new, about twice a second, from one thread at a time.
    std::function<void(recording::Recording)> sink;
    // Optional: told when a counting window opens and closes.
    std::function<void(bool open)> on_window;
  };

  // One collector runs at a time. If the program has a current context, a failure to sample it is
  // the result; later failures become problems in the recording. See problem.h for the errors.
  static absl::StatusOr<std::unique_ptr<Collector>> Start(Config config);

  // Finishes, and gives CUPTI back.
  ~Collector();

  // Waits, for a bounded time, for the GPU's work so far, and gives the sink all facts about it.
  void Flush();

  // Ends collection and gives the sink its last facts. The process's exit does the same.
  void Finish();

  // What cudaProfilerStart and cudaProfilerStop do. Nothing, unless the start is manual.
  void Resume();
  void Pause();

  // Whether this is a forked child's copy, with which nothing can be done.
  bool inherited() const;

 private:
  class Running;
  explicit Collector(std::unique_ptr<Running> running);
  std::unique_ptr<Running> running_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_COLLECTOR_H_
