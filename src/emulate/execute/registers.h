// The registers of one warp, and what is known of them.

#ifndef WARPLINE_EMULATE_EXECUTE_REGISTERS_H_
#define WARPLINE_EMULATE_EXECUTE_REGISTERS_H_

#include <array>
#include <bit>
#include <cstdint>

#include "emulate/decode/instruction.h"
#include "recording/recording.h"

namespace warpline::emulate {

inline constexpr uint32_t kLanes = 32;
using Mask = uint32_t;  // Of lanes.
inline constexpr Mask kAllLanes = ~Mask{0};
template <typename T>
using Lanes = std::array<T, kLanes>;

constexpr bool Has(Mask mask, uint32_t lane) { return (mask >> lane & 1) != 0; }
constexpr uint32_t FirstLane(Mask mask) { return std::countr_zero(mask); }

template <typename Visit>
void ForEachLane(Mask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) visit(FirstLane(mask));
}

// The value of `function` for each lane.
template <typename Function>
auto Map(const Function& function) {
  Lanes<decltype(function(0U))> values;
  for (uint32_t lane = 0; lane < kLanes; ++lane) values[lane] = function(lane);
  return values;
}

// Each lane's bit. With a table, compilers turn the loops over lanes into vector instructions.
inline constexpr Lanes<Mask> kLaneBits = [] {
  Lanes<Mask> bits{};
  for (uint32_t lane = 0; lane < kLanes; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

// The lanes for which `test` holds.
template <typename Test>
Mask Where(const Test& test) {
  Mask mask = 0;
  for (uint32_t lane = 0; lane < kLanes; ++lane) mask |= kLaneBits[lane] & -Mask{test(lane)};
  return mask;
}

using Cause = recording::UnknownCounts::Cause;

// Why a value is unknown, and the instruction that first gave it.
struct Origin {
  uint32_t instruction : 24 = 0;
  Cause cause : 8 = Cause::kInstruction;
};

// For each byte of a register, the lanes in which it is known. Compilers leave junk in the bytes of
// a register that they do not use, so a mask for the whole register would lose good values.
using KnownBytes = std::array<Mask, 4>;
constexpr KnownBytes KnownIn(Mask lanes) { return {lanes, lanes, lanes, lanes}; }
constexpr Mask Whole(const KnownBytes& known) { return known[0] & known[1] & known[2] & known[3]; }

// A predicate in all lanes.
struct Truth {
  Mask holds() const { return value & known; }
  Mask fails() const { return ~value & known; }

  Truth operator~() const { return {~value, known}; }
  Truth operator&(Truth other) const {
    return {value & other.value, (known & other.known) | fails() | other.fails()};
  }
  Truth operator|(Truth other) const { return ~(~*this & ~other); }
  Truth operator^(Truth other) const { return {value ^ other.value, known & other.known}; }

  Mask value = 0;
  Mask known = kAllLanes;
};

// A uniform register is kept as a vector with the same value in every lane.
class Registers {
 public:
  // Nothing is known afterwards but the constants RZ and PT.
  void Reset() {
    known_.fill({});
    origins_.fill({});
    values_[kZero] = {};
    known_[kZero] = KnownIn(kAllLanes);
    truths_.fill({.known = 0});
    truths_[kTrue - kFirstPredicate] = {kAllLanes};
  }

  const Lanes<uint32_t>& values(Slot slot) const { return values_[slot]; }
  Lanes<uint32_t>& values(Slot slot) { return values_[slot]; }
  const KnownBytes& known(Slot slot) const { return known_[slot]; }
  Truth truth(Slot slot) const { return truths_[slot - kFirstPredicate]; }
  Origin origin(Slot slot) const { return origins_[slot]; }

  // These write `lanes`. `origin` is kept if some of them are unknown.
  void Write(Slot slot, Mask lanes, const Lanes<uint32_t>& values, KnownBytes known,
             Origin origin) {
    if (slot == kZero || lanes == 0) return;
    Lanes<uint32_t>& into = values_[slot];
    if (IsUniform(slot)) {
      const uint32_t first = FirstLane(lanes);
      into.fill(values[first]);
      for (Mask& mask : known) mask = Has(mask, first) ? kAllLanes : 0;
      lanes = kAllLanes;
    } else if (lanes == kAllLanes) {
      into = values;
    } else {
      for (uint32_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t taken = -uint32_t{(lanes & kLaneBits[lane]) != 0};
        into[lane] = (values[lane] & taken) | (into[lane] & ~taken);
      }
    }
    for (size_t byte = 0; byte < known.size(); ++byte) {
      known_[slot][byte] = Blend(lanes, known[byte], known_[slot][byte]);
    }
    if ((lanes & ~Whole(known)) != 0) origins_[slot] = origin;
  }

  void Write(Slot slot, Mask lanes, Truth truth, Origin origin) {
    if (slot == kTrue || lanes == 0) return;
    if (IsUniform(slot)) {
      const uint32_t first = FirstLane(lanes);
      truth = {Has(truth.value, first) ? kAllLanes : 0, Has(truth.known, first) ? kAllLanes : 0};
      lanes = kAllLanes;
    }
    Truth& into = truths_[slot - kFirstPredicate];
    into = {Blend(lanes, truth.value, into.value), Blend(lanes, truth.known, into.known)};
    if ((lanes & ~truth.known) != 0) origins_[slot] = origin;
  }

  void Forget(Slot slot, Mask lanes, Origin origin) {
    if (slot == kZero || slot == kTrue || lanes == 0) return;
    if (IsUniform(slot)) lanes = kAllLanes;
    if (slot >= kFirstPredicate) {
      truths_[slot - kFirstPredicate].known &= ~lanes;
    } else {
      for (Mask& mask : known_[slot]) mask &= ~lanes;
    }
    origins_[slot] = origin;
  }

 private:
  static Mask Blend(Mask lanes, Mask inside, Mask outside) {
    return (inside & lanes) | (outside & ~lanes);
  }

  std::array<Lanes<uint32_t>, kFirstPredicate> values_{};
  std::array<KnownBytes, kFirstPredicate> known_{};
  std::array<Truth, kSlots - kFirstPredicate> truths_{};
  std::array<Origin, kSlots> origins_{};
};

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_EXECUTE_REGISTERS_H_
