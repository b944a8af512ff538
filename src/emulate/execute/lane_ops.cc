// The operations in which lanes see each other's values.

#include <algorithm>

#include "emulate/execute/operands.h"

namespace warpline::emulate {
namespace {

// A result that all lanes have a part in is known only if all their sources are.
void NeedEveryLane(Operands& io) {
  io.Limit((io.lanes() & ~io.known()) == 0 ? kAllLanes : 0, io.origin());
}

void WriteToAll(Operands& io, uint32_t value) {
  io.Write(Map([=](uint32_t) { return value; }));
}

void Shuffle(Operands& io) {
  const Instruction& in = io.instruction();
  const Word source = io.Peek(in.sources[0]);
  const Lanes<uint32_t> amounts = io.ReadNarrow(in.sources[1], 0, 1);
  const Lanes<uint32_t> limits = io.ReadNarrow(in.sources[2], 0, 2);
  Word result{.values = {}, .known = {}};
  Mask in_range = 0;
  Mask from_running = 0;
  ForEachLane(io.lanes(), [&](uint32_t lane) {
    const auto self = static_cast<int>(lane);
    const auto amount = static_cast<int>(amounts[lane] % kLanes);
    const auto group_bits = static_cast<int>((limits[lane] >> 8) % kLanes);
    const int bound = (self & group_bits) | (static_cast<int>(limits[lane] % kLanes) & ~group_bits);
    const std::array choices{(self & group_bits) | (amount & ~group_bits), self - amount,
                             self + amount, self ^ amount};
    const bool valid =
        in.mode == kShuffleUp ? choices[in.mode] >= bound : choices[in.mode] <= bound;
    const uint32_t from = valid ? choices[in.mode] : self;
    if (valid) in_range |= kLaneBits[lane];
    if (!Has(io.lanes(), from)) return;
    from_running |= kLaneBits[lane];
    result.values[lane] = source.values[from];
    for (size_t byte = 0; byte < result.known.size(); ++byte) {
      if (Has(source.known[byte], from)) result.known[byte] |= kLaneBits[lane];
    }
  });
  io.NoteUnknown(from_running, io.Here(Cause::kHardwareState));
  io.WritePredicate(0, in_range);
  io.Write(result);
}

void Vote(Operands& io) {
  const Truth votes = io.Peek(io.instruction().predicates[0]);
  const Mask lanes = io.lanes();
  const Mask all_known = (lanes & ~votes.known) == 0 ? kAllLanes : 0;
  // One known vote can settle the outcome.
  const auto some = [&](Mask of) {
    return (of & lanes) != 0 ? Truth{kAllLanes} : Truth{0, all_known};
  };
  const Truth any = some(votes.holds());
  const Truth all = ~some(votes.fails());
  const uint8_t mode = io.instruction().mode;
  io.WritePredicate(0, mode == kVoteAll ? all : mode == kVoteAny ? any : all | ~any);
  io.Limit(all_known, io.origin());
  WriteToAll(io, votes.value & lanes);
}

void Match(Operands& io) {
  const Lanes<uint64_t> values = io.ReadLong(io.instruction().sources[0]);
  NeedEveryLane(io);
  const Lanes<uint32_t> alike = Map([&](uint32_t lane) {
    return io.lanes() & Where([&](uint32_t other) { return values[other] == values[lane]; });
  });
  if (io.instruction().mode == kVoteAny) return io.Write(alike);
  const bool all = alike[FirstLane(io.lanes())] == io.lanes();
  WriteToAll(io, all ? io.lanes() : 0);
  io.WritePredicate(0, all ? kAllLanes : 0);
}

void Reduce(Operands& io) {
  const Instruction& in = io.instruction();
  const Lanes<uint32_t> values = io.Read(in.sources[0]);
  NeedEveryLane(io);
  const uint32_t bias = IsSigned(in.type) ? 1U << 31 : 0;
  uint32_t total = values[FirstLane(io.lanes())];
  ForEachLane(io.lanes() & (io.lanes() - 1), [&](uint32_t lane) {
    const uint32_t value = values[lane];
    const std::array results{total & value,
                             total | value,
                             total ^ value,
                             total + value,
                             std::min(total ^ bias, value ^ bias) ^ bias,
                             std::max(total ^ bias, value ^ bias) ^ bias};
    total = results[in.mode];
  });
  WriteToAll(io, total);
}

void Elect(Operands& io) {
  const Mask candidates = io.Read(io.instruction().predicates[0]) & io.lanes();
  NeedEveryLane(io);
  WriteToAll(io, FirstLane(candidates));
  io.WritePredicate(0, candidates & -candidates);
}

// The predicate is set in the lanes whose value is not the one that was taken.
void ToUniform(Operands& io) {
  const Word word = io.Peek(io.instruction().sources[0]);
  const uint32_t first = FirstLane(io.lanes());
  const Mask known = Whole(word.known);
  io.Write(word);
  io.WritePredicate(
      0, Truth{Where([&](uint32_t lane) { return word.values[lane] != word.values[first]; }),
               Has(known, first) ? known : 0});
}

}  // namespace

void ComputeAcrossLanes(Operands& io) {
  switch (io.instruction().op) {
    case Op::kShuffle:
      return Shuffle(io);
    case Op::kVote:
      return Vote(io);
    case Op::kMatch:
      return Match(io);
    case Op::kReduce:
      return Reduce(io);
    case Op::kElect:
      return Elect(io);
    default:
      return ToUniform(io);
  }
}

}  // namespace warpline::emulate
