// warpline: which line of a CUDA kernel takes the time, and why.
//
//   auto profiler = warpline::Profiler::Start({});
//   Solve();
//   auto profile = profiler->Stop();
//   profile->WriteHotspots(std::cout);
//
// Checking the results is optional: if profiling cannot work, the program runs on and WriteHotspots
// gives the cause and the remedy.

#ifndef WARPLINE_WARPLINE_H_
#define WARPLINE_WARPLINE_H_

#include <functional>
#include <iostream>  // So that the lines above need no other header.
#include <memory>
#include <string>
#include <vector>

#include "warpline/figures.h"
#include "warpline/options.h"
#include "warpline/profile.h"
#include "warpline/range.h"
#include "warpline/result.h"

namespace warpline {

// The text of a program that was compiled at run time, under the name that the compiler was given.
struct SourceText {
  std::string name;
  std::string text;
  // The mangled name of a kernel in it. Needed only if several programs share `name`.
  std::string kernel;
};

struct Options : CollectOptions {
  AnalysisOptions analysis;
  bool embed_sources = true;  // Whether a saved profile holds the text of the user's sources.
};

// Profiles all CUDA work of the process, on every thread and GPU. One runs at a time.
class WARPLINE_EXPORT Profiler {
 public:
  // May be called before or after CUDA is first used. Under `warpline run` it joins the collection
  // that is already there, whose CollectOptions then apply. Without permission for the GPU's
  // counters it succeeds, and the profile has times, counts and a warning, but no samples.
  static Result<Profiler> Start(const Options& options = {});

  // Calls `work` twice: to trace it, and then for the hardware to count one launch of each kernel.
  // A counted launch runs alone, so no kernel of `work` may wait for a later one. `work` is called
  // twice even if profiling fails.
  static Result<Profile> RunTwice(const std::function<void()>& work, const Options& options = {});

  Profiler(Profiler&& other) noexcept;
  Profiler& operator=(Profiler&& other) noexcept;
  // Stops, if Stop was not called, and discards what was collected.
  ~Profiler();

  void AddSource(SourceText source);

  // Work that is launched between these two is left out of the profile. Pause waits for queued work
  // as Stop does. They do not nest: a call that would change nothing succeeds and does nothing.
  Status Pause();
  Status Resume();

  // Waits for the work that is queued on the GPU, but not for a kernel that never ends, and then
  // for emulation.
  Result<Profile> Stop();

 private:
  struct State;
  explicit Profiler(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace warpline

#endif  // WARPLINE_WARPLINE_H_
