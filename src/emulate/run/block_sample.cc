#include "emulate/run/block_sample.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace warpline::emulate {
namespace {

// One number in each of `count` equal parts of [0, 1), in random order.
std::vector<double> Spread(uint32_t count, std::mt19937_64& random) {
  std::vector<double> places(count);
  for (uint32_t i = 0; i < count; ++i)
    places[i] = (i + std::uniform_real_distribution()(random)) / count;
  std::ranges::shuffle(places, random);
  return places;
}

// Moves each index by less than 8, so that the remainders by 8 come in turn. The rows of
// neighbouring blocks often begin at different places in a sector, with that period.
void BalanceAlignments(std::span<uint32_t> indices, uint32_t size, std::mt19937_64& random) {
  constexpr uint32_t kPeriod = 8;
  if (size < kPeriod * indices.size()) return;
  uint32_t remainder = random() % kPeriod;
  for (uint32_t& index : indices) {
    if (index >= size / kPeriod * kPeriod) continue;
    remainder = (remainder + 3) % kPeriod;
    index = index / kPeriod * kPeriod + remainder;
  }
}

}  // namespace

BlockSample::BlockSample(const std::array<uint32_t, 3>& grid,
                         std::span<const double> launch_weights)
    : whole_{.size = grid}, strata_{whole_} {
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const uint32_t last = grid[axis] - 1;
    for (Stratum each : std::exchange(strata_, {})) {
      for (const auto& [first, end] :
           {std::pair(0U, std::min(1U, last)), std::pair(1U, last), std::pair(last, last + 1)}) {
        if (first >= end) continue;
        each.first[axis] = first;
        each.size[axis] = end - first;
        strata_.push_back(each);
      }
    }
  }
  const double total = std::accumulate(launch_weights.begin(), launch_weights.end(), 0.0);
  for (const double weight : launch_weights) launch_shares_.push_back(weight / total);
}

double BlockSample::population() const {
  return whole_.blocks() * static_cast<double>(launch_shares_.size());
}

std::vector<DrawnBlock> BlockSample::Draw(uint32_t count, std::mt19937_64& random) const {
  std::vector<DrawnBlock> drawn;
  if (count >= population()) {
    TakeAll(whole_, drawn);
  } else if (count < strata()) {
    DrawFrom(whole_, count, random, drawn);
  } else {
    for (const Stratum& stratum : strata_) {
      const double share = std::max(1.0, std::round(count * stratum.blocks() / whole_.blocks()));
      if (share >= stratum.blocks() * static_cast<double>(launch_shares_.size())) {
        TakeAll(stratum, drawn);
      } else {
        DrawFrom(stratum, static_cast<uint32_t>(share), random, drawn);
      }
    }
  }
  return drawn;
}

void BlockSample::TakeAll(const Stratum& stratum, std::vector<DrawnBlock>& drawn) const {
  const auto& [x, y, z] = stratum.first;
  const auto& size = stratum.size;
  for (uint32_t launch = 0; launch < launch_shares_.size(); ++launch) {
    for (uint32_t i = 0; i < recording::Volume(size); ++i) {
      drawn.push_back({{x + i % size[0], y + i / size[0] % size[1], z + i / size[0] / size[1]},
                       launch,
                       launch_shares_[launch]});
    }
  }
}

void BlockSample::DrawFrom(const Stratum& stratum, uint32_t count, std::mt19937_64& random,
                           std::vector<DrawnBlock>& drawn) const {
  const size_t first = drawn.size();
  for (double place : Spread(count, random)) {
    uint32_t launch = 0;
    while (launch + 1 < launch_shares_.size() && (place -= launch_shares_[launch]) >= 0) ++launch;
    drawn.push_back({.launch = launch, .weight = stratum.blocks() / count});
  }
  for (size_t axis = 0; axis < stratum.size.size(); ++axis) {
    const uint32_t size = stratum.size[axis];
    const std::vector<double> places =
        size > 1 ? Spread(count, random) : std::vector<double>(count);
    std::vector<uint32_t> indices;
    indices.reserve(count);
    for (const double place : places) {
      indices.push_back(std::min(size - 1, static_cast<uint32_t>(place * size)));
    }
    BalanceAlignments(indices, size, random);
    for (uint32_t i = 0; i < count; ++i)
      drawn[first + i].index[axis] = stratum.first[axis] + indices[i];
  }
}

}  // namespace warpline::emulate
