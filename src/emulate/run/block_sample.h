// Chooses the blocks to run.
//
// The first and last blocks along each axis often do other work than the rest, so they are strata
// of their own, with their true weights. Within a stratum, each axis is cut into as many parts as
// there are draws, and each part is drawn from once, at a random place. Evenly spaced blocks would
// fall into step with patterns in the grid.

#ifndef WARPLINE_EMULATE_RUN_BLOCK_SAMPLE_H_
#define WARPLINE_EMULATE_RUN_BLOCK_SAMPLE_H_

#include <array>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "recording/recording.h"

namespace warpline::emulate {

struct DrawnBlock {
  std::array<uint32_t, 3> index{};
  uint32_t launch = 0;
  double weight = 1;  // The blocks of the mean launch that it stands for.
};

class BlockSample {
 public:
  // `launch_weights` are positive.
  BlockSample(const std::array<uint32_t, 3>& grid, std::span<const double> launch_weights);

  // The blocks of all launches.
  double population() const;
  // With fewer draws than this, edges get no strata.
  uint32_t strata() const { return strata_.size(); }

  // About `count` blocks, or each of the population once if that is no more.
  std::vector<DrawnBlock> Draw(uint32_t count, std::mt19937_64& random) const;

 private:
  struct Stratum {
    std::array<uint32_t, 3> first{};
    std::array<uint32_t, 3> size{};
    double blocks() const { return static_cast<double>(recording::Volume(size)); }
  };

  void TakeAll(const Stratum& stratum, std::vector<DrawnBlock>& drawn) const;
  void DrawFrom(const Stratum& stratum, uint32_t count, std::mt19937_64& random,
                std::vector<DrawnBlock>& drawn) const;

  Stratum whole_;
  std::vector<Stratum> strata_;
  std::vector<double> launch_shares_;
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_RUN_BLOCK_SAMPLE_H_
