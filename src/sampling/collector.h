// Collects raw facts from the GPU, for the whole process.
//
//   auto collector = Collector::Start({.sink = [&](Recording later) { Merge(all, std::move(later));
//   }});
//   ...
//   (*collector)->Finish();
//
// It listens to the program's driver calls on the program's own threads (CallHandler), and reads
// samples on one thread of its own. Other threads emulate kernels. docs/sampling.md explains the
// design.

#ifndef WARPLINE_SAMPLING_COLLECTOR_H_
#define WARPLINE_SAMPLING_COLLECTOR_H_

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "recording/recording.h"
#include "sampling/sources/shape_times.h"
#include "warpline/options.h"

namespace warpline::sampling {

// Who this process is, at this moment.
recording::ProcessInfo DescribeThisProcess();

class Collector {
 public:
  struct Config {
    CollectOptions options;
    // The second run of a pair: the hardware counts one launch of each kernel, and nothing else is
    // recorded.
    bool counts_only = false;
    // With `counts_only`, cubins that may have been loaded already. Read only during Start.
    std::vector<std::string_view> loaded_cubins;
    // With `counts_only`, a kernel's first launch with one of these shapes is counted, unless the
    // options name a launch. A kernel that is not listed has its first launch counted.
    ShapesByKernel counted_shapes;
    // Start is called from inside cuInit, so the driver must not be called yet.
    bool inside_driver_init = false;
    // Gets the facts that are new, about twice a second, from one thread at a time.
    std::function<void(recording::Recording)> sink;
    // Optional: told when a counting window opens and closes.
    std::function<void(bool open)> on_window;
  };

  // One collector runs at a time. Without permission for the counters, or while another warpline
  // process has them, it collects all but samples and says so in the recording. Any other failure
  // to sample the program's current context is the result, and later failures become problems in
  // the recording. See problem.h for the errors.
  static absl::StatusOr<std::unique_ptr<Collector>> Start(Config config);

  // Finishes, and gives CUPTI back.
  ~Collector();

  // Waits, for a bounded time, for the GPU's work so far, and gives the sink all facts about it.
  // Later counts are of later launches.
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
