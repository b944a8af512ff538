#include "attribution/model/apportion.h"

#include <algorithm>
#include <cmath>

#include "absl/numeric/int128.h"

namespace warpline::model {

uint64_t Scale(uint64_t value, uint64_t part, uint64_t whole) {
  return absl::Uint128Low64(absl::uint128(value) * part / whole);
}

uint64_t Round(double value) {
  return value > 0 ? static_cast<uint64_t>(std::llround(std::min(value, 0x1p62))) : 0;
}

std::vector<uint64_t> Apportion(uint64_t total, std::span<const uint64_t> weights) {
  absl::uint128 sum = 0;
  for (const uint64_t weight : weights) sum += weight;
  const bool equal = sum == 0;
  if (equal) sum = weights.size();
  const int shift = absl::Uint128High64(sum) == 0 ? 0 : 32;  // Keeps the product within 128 bits.

  std::vector<uint64_t> shares;
  shares.reserve(weights.size());
  absl::uint128 so_far = 0;
  uint64_t given = 0;
  for (const uint64_t weight : weights) {
    so_far += equal ? 1 : weight;
    const uint64_t due =
        Scale(total, absl::Uint128Low64(so_far >> shift), absl::Uint128Low64(sum >> shift));
    shares.push_back(due - given);
    given = due;
  }
  return shares;
}

uint64_t Portion::Of(uint64_t value) {
  if (fraction_ >= 1) return value;
  owed_ += static_cast<double>(value) * fraction_;
  const uint64_t taken = std::min(value, Round(owed_));
  owed_ -= static_cast<double>(taken);
  return taken;
}

std::vector<Portion> PortionsInTurn(std::span<const double> weights) {
  std::vector<Portion> portions(weights.size(), Portion(1));
  double left = 0;
  for (size_t i = weights.size(); i-- > 0;) {
    left += weights[i];
    if (left > 0) portions[i] = Portion(weights[i] / left);
  }
  return portions;
}

}  // namespace warpline::model
