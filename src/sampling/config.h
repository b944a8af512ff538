#ifndef WARPLINE_SAMPLING_CONFIG_H_
#define WARPLINE_SAMPLING_CONFIG_H_

#include <functional>
#include <string_view>
#include <vector>

#include "recording/recording.h"
#include "sampling/launch_ledger.h"
#include "sampling/shape_times.h"
#include "warpline/options.h"

namespace warpline::sampling {

// What one collection is to do.
struct Config {
  CollectOptions options;
  // Whether this is the second run of a pair, in which the hardware counts one launch of each
  // kernel and nothing else is recorded.
  bool counts_only = false;
  // With `counts_only`, the cubins that may have been loaded already. They are read only during
  // Collector::Start.
  std::vector<std::string_view> loaded_cubins;
  // With `counts_only`, a kernel's first launch with one of these shapes is counted, unless the
  // options name a launch. A kernel that is not listed has its first launch counted.
  ShapesByKernel counted_shapes;
  // Whether this is the further run of --counters, in which the GPU's performance counters are read
  // and nothing else is recorded.
  bool reads_counters = false;
  // Whether the recording is one of many that are added up as pprof profiles. Fewer call stacks are
  // then read, and code without line tables is left out, since it would change nothing there.
  bool for_scraper = false;
  // Whether the text of cells, strings and temporary files that kernels come from is recorded.
  bool captures_sources = true;
  // Whether Collector::Start is called from inside cuInit, where the driver must not be called.
  bool inside_driver_init = false;
  // Whether collection begins and ends in a live server, which the caller holds for that with
  // cuda::ProgramHold. Nothing then waits for the GPU or for another process at length.
  bool on_demand = false;
  // Whether `lines` mode takes kernel times from a trace of kernels, in place of events. Nothing
  // else can time the kernels of a graph that was instantiated before collection began.
  bool traces_kernels = false;
  // Receives the facts that are new, four times a second, from one thread at a time.
  std::function<void(recording::Recording)> sink;
  // If set, launches are also counted here. It must outlive the collector.
  LaunchLedger* ledger = nullptr;
  // If set, it is told when the hardware begins and ends counting a launch.
  std::function<void(bool open)> on_window;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CONFIG_H_
