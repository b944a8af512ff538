// Collects raw facts from the GPU, for the whole process.
//
//   Recording all;
//   const auto sink = [&](Recording more) { Merge(all, std::move(more)); };
//   auto collector = Collector::Start({.sink = sink});
//   ...
//   (*collector)->Finish();
//
// docs/maintainers/architecture.md says which thread does what, and cupti.md beside it says why.

#ifndef WARPLINE_SAMPLING_COLLECTOR_H_
#define WARPLINE_SAMPLING_COLLECTOR_H_

#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "recording/recording.h"
#include "sampling/config.h"

struct CUctx_st;

namespace warpline::sampling {

class Collector {
 public:
  using Config = sampling::Config;

  // One collector runs at a time. Without permission for the counters, or while another warpline
  // process has them, it collects all but samples and says so in the recording. Any other failure
  // to sample the program's current context is the result, and later failures become problems in
  // the recording. See cuda/problem.h for the errors.
  static absl::StatusOr<std::unique_ptr<Collector>> Start(Config config);

  // Finishes, and gives CUPTI back.
  ~Collector();
  // The same. Returns false if it was not safe to take CUPTI's hooks out of the process.
  static bool Detach(std::unique_ptr<Collector> collector);

  // With Config::on_demand, a collection begins paused, and takes two more steps. Both need the
  // program held, and the first needs the same hold as Start. Contexts that are not named here take
  // the steps inside their next launch.
  void EnableIn(std::span<CUctx_st* const> contexts);
  void StartIn(std::span<CUctx_st* const> contexts);

  // With Config::on_demand, a collection ends in these steps, of which only the first and the last
  // need the program held: Pause, Finish, StopThreads, DetachFromHeldProgram. The last two return
  // false if they must be tried again. Once the last has succeeded, the collector can only be
  // destroyed.
  bool StopThreads();
  bool DetachFromHeldProgram(absl::FunctionRef<bool()> is_still_held);

  // Waits, for a bounded time, for the GPU's work so far, and gives the sink all facts about it.
  // Later counts are of later launches.
  void Flush();

  // Ends collection and gives the sink its last facts. The process's exit does the same.
  void Finish();

  // Nothing is recorded from Pause until Resume. With a manual start, collection begins paused, and
  // cudaProfilerStart and cudaProfilerStop do the same as these.
  void Resume();
  void Pause();

  // Whether CUPTI has left the process by itself during this collection.
  bool abandoned() const;

  // Whether this is a forked child's copy, with which nothing can be done.
  bool inherited() const;

 private:
  class Running;
  explicit Collector(std::unique_ptr<Running> running);
  std::unique_ptr<Running> running_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_COLLECTOR_H_
