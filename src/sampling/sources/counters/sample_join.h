#ifndef WARPLINE_SAMPLING_SOURCES_COUNTERS_SAMPLE_JOIN_H_
#define WARPLINE_SAMPLING_SOURCES_COUNTERS_SAMPLE_JOIN_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cuda/pm_sampler.h"
#include "recording/recording.h"
#include "sampling/sources/counters/work_history.h"

namespace warpline::sampling {

// Gives samples of a whole GPU's counters to kernels, by their times.
//
// A sample is a kernel's if all the work in and near it is launches of that kernel which ran alone.
// A sample that a launch shares with other work is lost to it. Those are at the launch's edges,
// where it is least busy, so a kernel that loses many of them would read high and gets no figures.
//
// For one thread at a time.
class SampleJoin {
 public:
  // `samples` are those of one window, in their order, and `history` has all work of their time.
  // Launches that the samples contradict lose their kernel in it.
  void AddWindow(std::span<const cuda::PmSample> samples, WorkHistory& history);

  // Returns the figures that are new, of the kernels that have enough. Until the last call, that
  // takes more, so that a kernel is not judged by its first launch alone.
  std::map<recording::FunctionKey, recording::KernelCounters> Take(bool is_last);

  bool gave_figures() const { return gave_figures_; }
  // For the log: a line on the samples, and one for each kernel.
  std::vector<std::string> Describe() const;

 private:
  struct Sums {
    uint64_t ns = 0;
    uint64_t samples = 0;
    double launches = 0;
    cuda::PmValues values;  // With the tensor pipe's in nanoseconds.
  };
  struct KernelSums {
    Sums all;
    Sums untaken;
    uint64_t edges = 0;  // The starts and ends of launches in the samples of `all`.
    uint64_t lost_ns = 0;
    uint64_t lost_edges = 0;
  };

  static void Add(Sums& sums, const cuda::PmSample& sample, uint64_t kernel_ns, double launches);
  static bool IsEnough(const KernelSums& sums, bool is_last);
  void DisownContradicted(std::span<const cuda::PmSample> samples, WorkHistory& history);
  void AddSample(const cuda::PmSample& sample, std::span<const FinishedWork> near);

  std::map<const recording::FunctionKey*, KernelSums> kernels_;
  uint64_t samples_ = 0;
  uint64_t unexplained_samples_ = 0;  // SMs were active, and no work is known.
  uint64_t disowned_launches_ = 0;
  bool gave_figures_ = false;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_COUNTERS_SAMPLE_JOIN_H_
