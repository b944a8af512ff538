#ifndef WARPLINE_ATTRIBUTION_MODEL_APPORTION_H_
#define WARPLINE_ATTRIBUTION_MODEL_APPORTION_H_

#include <cstdint>
#include <span>
#include <vector>

namespace warpline::model {

// `value * part / whole`, rounded down. `whole` must not be 0.
uint64_t Scale(uint64_t value, uint64_t part, uint64_t whole);

// The nearest integer, within 0 and 2^62. Recordings are untrusted, so `value` may be anything.
uint64_t Round(double value);

// Shares of `total` in proportion to `weights`, or equal ones if all weights are 0. They add up to
// `total`, and any run of neighbours is within 1 of its exact share.
std::vector<uint64_t> Apportion(uint64_t total, std::span<const uint64_t> weights);

// Takes a fraction of each of a series of numbers. It carries the rounding error on, so a tenth of
// many ones is a tenth of their sum and not nothing.
class Portion {
 public:
  explicit Portion(double fraction) : fraction_(fraction) {}

  // At most `value`; all of it if the fraction is 1.
  uint64_t Of(uint64_t value);
  double fraction() const { return fraction_; }

 private:
  double fraction_;
  double owed_ = 0;
};

// Returns one Portion for each weight. If each is taken from what the earlier ones left, they
// divide a number in proportion to the weights and leave nothing over.
std::vector<Portion> PortionsInTurn(std::span<const double> weights);

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_APPORTION_H_
