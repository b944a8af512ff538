// What instructions ask of the GPU. Loads add up, so the effect of an edit is the load that it
// takes away and the load that it brings.

#ifndef WARPLINE_ADVICE_LOAD_H_
#define WARPLINE_ADVICE_LOAD_H_

#include <array>
#include <cstddef>

#include "attribution/model/analysis.h"
#include "warpline/results.h"

namespace warpline::advice {

inline constexpr double kSectorBytes = 32;

// A number for each value of an enum whose last is kCount.
template <typename Key>
class Amounts {
 public:
  static constexpr size_t kSize = static_cast<size_t>(Key::kCount);

  double& operator[](Key key) { return values_[static_cast<size_t>(key)]; }
  double operator[](Key key) const { return values_[static_cast<size_t>(key)]; }

  void Add(const Amounts& other, double times = 1) {
    for (size_t i = 0; i < kSize; ++i) values_[i] += other.values_[i] * times;
  }
  double Total() const {
    double total = 0;
    for (const double value : values_) total += value;
    return total;
  }
  // The key with the largest amount, or the first of several that are equal.
  Key Largest() const {
    size_t largest = 0;
    for (size_t i = 1; i < kSize; ++i) {
      if (values_[i] > values_[largest]) largest = i;
    }
    return static_cast<Key>(largest);
  }

 private:
  std::array<double, kSize> values_{};
};

// What a Load counts. All but the last are amounts in one launch.
enum class Use {
  kInstructions,  // Executed by warps; the next five are those among them for each pipe.
  kFloat32,
  kInteger,
  kIntegerMultiply,
  kFloat64,
  kSpecial,
  kTensor,  // The cycles for which products keep one of an SM's four tensor cores busy.
  kSharedWavefronts,
  kRequests,     // To global and local memory.
  kReadSectors,  // Of global memory: the fewest that could hold the data.
  kWriteSectors,
  kExcessReadSectors,  // Those past the fewest.
  kExcessWriteSectors,
  kLocalSectors,
  kL1Passes,       // That global and local accesses take through the L1 cache.
  kBulkSectors,    // That bulk copies read or write. They pass by the L1 cache.
  kL2ReadSectors,  // Those that loads and bulk copies ask of the L2 cache, as far as is known.
  // Round trips that a warp cannot overlap with one another. One that a cache serves counts less.
  kGlobalTrips,
  kLocalTrips,
  kOnChipTrips,  // To shared memory or the special function unit.
  kWorkSamples,  // Samples of StallClass::kWork, over all launches.
  kCount,
};
using Load = Amounts<Use>;

using model::StallClass;
// Samples, by the class of their stall reason.
using Waits = Amounts<StallClass>;

bool IsGlobal(Operation operation);
bool IsShared(Operation operation);
bool IsLocal(Operation operation);
bool IsBulkCopy(const model::Instruction& instruction);
// A warpgroup's product, or one of tensor memory. It runs beside the warps.
bool IsAsynchronousProduct(const model::Instruction& instruction);
// Whether the operation does nothing but compute or branch.
bool IsArithmetic(Operation operation);

// The load of `count` instructions. Those that reach memory are taken to do so in the cheapest way.
Load LoadOf(Operation operation, double count);

double Sectors(const Load& load);        // Of global and local memory.
double GlobalSectors(const Load& load);  // With those of bulk copies.
double ExcessSectors(const Load& load);

// `part / whole`, or 0 if there is no whole.
inline double Share(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_LOAD_H_
