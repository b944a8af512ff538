// The rates of an SM's floating-point pipes, which differ between architectures.

#ifndef WARPLINE_ADVICE_RATES_H_
#define WARPLINE_ADVICE_RATES_H_

#include "advice/load.h"
#include "attribution/model/analysis.h"

namespace warpline::advice {

// A Load has one amount for all instructions of single and half precision, though they differ in
// cost. They are taken to be mixed as in the samples that caught the kernel issuing them, also
// after an edit.
class FloatRates {
 public:
  FloatRates(const model::Kernel& kernel, const Device& device);

  // The cycles that one SM needs for the load's single and half precision and integer products.
  double Cycles(const Load& load) const;
  double Float64Cycles(const Load& load) const;

 private:
  // The threads that an SM serves in a cycle.
  struct Lanes {
    double float32 = 0;
    double float16 = 0;  // Each computes a pair of halves.
    bool float16_has_own_pipe = false;
  };
  static Lanes LanesOf(const Device& device);

  Lanes lanes_;
  double float64_cost_;  // In instructions of single precision.
  double share_of_halves_ = 0;
  double share_of_pairs_ = 0;  // Of floats. They hold their lanes for two cycles.
};

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_RATES_H_
