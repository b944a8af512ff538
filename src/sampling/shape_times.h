// Which shapes of a kernel took the most time, as far as the collector can tell.

#ifndef WARPLINE_SAMPLING_SHAPE_TIMES_H_
#define WARPLINE_SAMPLING_SHAPE_TIMES_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "recording/recording.h"

namespace warpline::sampling {

// The launches of one kernel, by shape.
class ShapeTimes {
 public:
  void Add(const std::map<recording::Shape, recording::Launches>& launches);

  // An estimate of the time of all launches.
  double TotalNs() const;

  // Of `shapes`, the one that took the most time, and then those that a report may put first
  // instead: it also has the samples to go by. There are at most five.
  std::vector<recording::Shape> Leaders(const std::vector<recording::Shape>& shapes) const;

 private:
  struct Totals {
    double launches = 0;
    double measured = 0;
    double measured_ns = 0;
  };

  // What a thread takes, by the launches that were measured.
  double NsPerThread() const;
  static double TimeNs(const recording::Shape& shape, const Totals& totals, double ns_per_thread);

  std::map<recording::Shape, Totals> totals_;
};

// By mangled name. A name has several shapes if it has several cubins, or runs on several GPUs.
using ShapesByKernel = std::map<std::string, std::set<recording::Shape>>;

// The shape that took the most time, among those with which each kernel was launched directly.
ShapesByKernel LeadingDirectShapes(const recording::Recording& recording);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SHAPE_TIMES_H_
