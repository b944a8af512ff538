#include <algorithm>
#include <bit>
#include <type_traits>

#include "emulate/address_map.h"
#include "emulate/execute/operands.h"

namespace warpline::emulate {
namespace {

using Words = Lanes<uint32_t>;

template <typename T>
Lanes<T> ReadAs(Operands& io, const Operand& operand) {
  if constexpr (sizeof(T) == 8) {
    return io.ReadLong(operand);
  } else {
    return io.Read(operand);
  }
}

// Adds as the hardware does, so that carries come out right: a negated term is inverted, and 1 is
// added for it unless a carry from a lower word stands for that.
template <typename T>
class Sum {
 public:
  explicit Sum(Operands& io) : io_(io), counts_carries_(io.WantsPredicate(0)) {}

  void Add(const Lanes<T>& term, bool negated = false) {
    const T flip = negated ? ~T{0} : 0;
    AddEach([&](uint32_t lane) -> T { return term[lane] ^ flip; });
    if (negated && !io_.instruction().extended) AddEach([](uint32_t) { return T{1}; });
  }
  void Add(const Operand& operand) {
    const bool is_zero = operand.kind == Operand::Kind::kNone ||
                         (operand.kind == Operand::Kind::kRegister && operand.slot == kZero);
    if (!is_zero || operand.negated) Add(ReadAs<T>(io_, operand), operand.negated);
  }
  void AddCarry(size_t predicate) {
    if (!io_.instruction().extended) return;
    const Mask carry = io_.Read(io_.instruction().predicates[predicate]);
    AddEach([&](uint32_t lane) -> T { return (carry & kLaneBits[lane]) != 0; });
  }

  const Lanes<T>& total() const { return total_; }
  void WriteCarries() const {
    io_.WritePredicate(0, carried_once_);
    io_.WritePredicate(1, carried_twice_);
  }

 private:
  template <typename Term>
  void AddEach(const Term& term) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) total_[lane] += term(lane);
    if (!counts_carries_) return;
    const Mask carried = Where([&](uint32_t lane) { return total_[lane] < term(lane); });
    carried_twice_ |= carried_once_ & carried;
    carried_once_ |= carried;
  }

  Operands& io_;
  bool counts_carries_;
  Lanes<T> total_{};
  Mask carried_once_ = 0;
  Mask carried_twice_ = 0;
};

template <typename T>
void Add(Operands& io) {
  Sum<T> sum(io);
  for (const Operand& source : io.instruction().sources) sum.Add(source);
  sum.AddCarry(0);
  sum.AddCarry(1);
  io.Write(sum.total());
  sum.WriteCarries();
}

template <typename T>
void MultiplyAdd(Operands& io) {
  const Instruction& in = io.instruction();
  const Words a = io.Read(in.sources[0]);
  const Words b = io.Read(in.sources[1]);
  Sum<T> sum(io);
  if (sizeof(T) == 8 && IsSigned(in.type)) {
    sum.Add(Map([&](uint32_t lane) -> T {
      return int64_t{static_cast<int32_t>(a[lane])} * static_cast<int32_t>(b[lane]);
    }));
  } else {
    sum.Add(Map([&](uint32_t lane) -> T { return T{a[lane]} * b[lane]; }));
  }
  sum.Add(in.sources[2]);
  sum.AddCarry(0);
  if (in.high) {
    io.Write(Map([&](uint32_t lane) -> uint32_t { return uint64_t{sum.total()[lane]} >> 32; }));
  } else {
    io.Write(sum.total());
  }
  sum.WriteCarries();
}

void ShiftAdd(Operands& io) {
  const Instruction& in = io.instruction();
  const Words a = io.Read(in.sources[0]);
  Words shifted = Map([&](uint32_t lane) { return a[lane] << in.mode; });
  if (in.high) {
    const Words upper = IsSigned(in.type) ? Map([&](uint32_t lane) { return -(a[lane] >> 31); })
                                          : io.Read(in.sources[2]);
    shifted = Map([&](uint32_t lane) -> uint32_t {
      return (uint64_t{upper[lane]} << 32 | a[lane]) << in.mode >> 32;
    });
  }
  Sum<uint32_t> sum(io);
  sum.Add(shifted, in.sources[0].negated);
  sum.Add(in.sources[1]);
  sum.AddCarry(0);
  io.Write(sum.total());
  sum.WriteCarries();
}

void FunnelShift(Operands& io) {
  const Instruction& in = io.instruction();
  const Words low = io.Read(in.sources[0]);
  const Words counts = io.Read(in.sources[1]);
  const Words high = io.Read(in.sources[2]);
  const uint32_t width = 8 * BytesOf(in.type);
  const auto count_of = [&](uint32_t lane) {
    return in.wraps ? counts[lane] & (width - 1) : std::min(counts[lane], width);
  };
  const auto both = [&](uint32_t lane) { return uint64_t{high[lane]} << 32 | low[lane]; };
  const auto write = [&](const auto& shifted) {
    const uint32_t down = in.high ? 32 : 0;
    io.Write(Map(
        [&](uint32_t lane) -> uint32_t { return shifted(both(lane), count_of(lane)) >> down; }));
  };
  if (!in.right)
    return write([](uint64_t bits, uint32_t count) { return count == 64 ? 0 : bits << count; });
  if (!IsSigned(in.type))
    return write([](uint64_t bits, uint32_t count) { return count == 64 ? 0 : bits >> count; });
  write([](int64_t bits, uint32_t count) -> uint64_t { return bits >> std::min(count, 63U); });
}

// A truth table of three inputs, applied to each bit of a word.
class Table {
 public:
  explicit Table(uint8_t table) {
    for (uint32_t row = 0; row < rows_.size(); ++row) rows_[row] = -(table >> row & 1U);
  }

  uint32_t operator()(uint32_t a, uint32_t b, uint32_t c) const {
    return Pick(a, Pick(b, Pick(c, rows_[7], rows_[6]), Pick(c, rows_[5], rows_[4])),
                Pick(b, Pick(c, rows_[3], rows_[2]), Pick(c, rows_[1], rows_[0])));
  }

 private:
  static uint32_t Pick(uint32_t bits, uint32_t ones, uint32_t zeros) {
    return zeros ^ (bits & (ones ^ zeros));
  }

  std::array<uint32_t, 8> rows_;
};

// The bits in which a table gives the same whatever the unknown bits of its inputs are.
uint32_t SettledBits(uint8_t table, const std::array<Truth, 3>& inputs) {
  uint32_t can_be_one = 0;
  uint32_t can_be_zero = 0;
  for (uint32_t row = 0; row < 8; ++row) {
    uint32_t possible = UINT32_MAX;
    for (uint32_t i = 0; i < inputs.size(); ++i) {
      possible &= ~((row >> (2 - i) & 1) != 0 ? inputs[i].fails() : inputs[i].holds());
    }
    ((table >> row & 1) != 0 ? can_be_one : can_be_zero) |= possible;
  }
  return can_be_one ^ can_be_zero;
}

void Logic(Operands& io) {
  const Instruction& in = io.instruction();
  const std::array words{io.Peek(in.sources[0]), io.Peek(in.sources[1]), io.Peek(in.sources[2])};
  const Table table(in.mode);
  Word result{Map([&](uint32_t lane) {
    return table(words[0].values[lane], words[1].values[lane], words[2].values[lane]);
  })};
  for (size_t byte = 0; byte < 4; ++byte) {
    for (const Word& word : words) result.known[byte] &= word.known[byte];
  }
  // A mask can clear the unknown bytes of a register that has known ones.
  const Mask partly = result.known[0] | result.known[1] | result.known[2] | result.known[3];
  ForEachLane(io.lanes() & partly & ~Whole(result.known), [&](uint32_t lane) {
    std::array<Truth, 3> bits;
    for (size_t i = 0; i < words.size(); ++i) {
      bits[i] = {words[i].values[lane], 0};
      for (size_t byte = 0; byte < 4; ++byte) {
        if (Has(words[i].known[byte], lane)) bits[i].known |= 0xffU << 8 * byte;
      }
    }
    const uint32_t settled = SettledBits(in.mode, bits);
    for (size_t byte = 0; byte < 4; ++byte) {
      if ((settled >> 8 * byte & 0xff) == 0xff) result.known[byte] |= kLaneBits[lane];
    }
  });
  if (io.WantsPredicate(0)) {
    const Truth any{Where([&](uint32_t lane) { return result.values[lane] != 0; }),
                    Whole(result.known)};
    io.WritePredicate(0, Combine(in.mode2, any, io.Peek(in.predicates[0])));
  }
  io.Write(result);
}

void Permute(Operands& io) {
  const Instruction& in = io.instruction();
  const std::array halves{io.Peek(in.sources[0]), io.Peek(in.sources[2])};
  const Words selectors = io.ReadNarrow(in.sources[1], 0, 2);
  Word result{.values = {}, .known = {}};
  ForEachLane(io.lanes(), [&](uint32_t lane) {
    for (uint32_t byte = 0; byte < 4; ++byte) {
      const uint32_t selector = selectors[lane] >> 4 * byte;
      const Word& from = halves[selector >> 2 & 1];
      uint32_t value = from.values[lane] >> 8 * (selector & 3) & 0xff;
      if ((selector & 8) != 0) value = (value >> 7) * 0xff;  // It repeats the byte's sign.
      result.values[lane] |= value << 8 * byte;
      result.known[byte] |= from.known[selector & 3] & kLaneBits[lane];
    }
  });
  io.Write(result);
}

void Move(Operands& io) {
  const Instruction& in = io.instruction();
  if (in.bytes == 1 || in.bytes == 2) {
    Word word = io.PeekConstant(in.sources[0], 0, in.bytes);
    for (uint32_t& value : word.values) value = Extend(value, in.type);
    return io.Write(word);
  }
  std::array<Word, 4> words;
  for (uint32_t i = 0; i < in.result.words; ++i) words[i] = io.Peek(in.sources[0], i);
  for (uint32_t i = 0; i < in.result.words; ++i) io.Write(words[i], i);
}

void Select(Operands& io) {
  const Instruction& in = io.instruction();
  const Mask first = io.Read(in.predicates[0]);
  std::array<Word, 2> results;
  for (uint32_t i = 0; i < in.result.words; ++i) {
    results[i] = Choose(first, io.Peek(in.sources[0], i), io.Peek(in.sources[1], i));
  }
  for (uint32_t i = 0; i < in.result.words; ++i) io.Write(results[i], i);
}

// With this bit flipped, signed numbers are in the order of unsigned ones.
template <typename T>
T OrderBias(Type type) {
  return IsSigned(type) ? T{1} << (8 * sizeof(T) - 1) : 0;
}

template <typename T>
void Compare(Operands& io) {
  const Instruction& in = io.instruction();
  const Lanes<T> a = ReadAs<T>(io, in.sources[0]);
  const Lanes<T> b = ReadAs<T>(io, in.sources[1]);
  const T bias = OrderBias<T>(in.type);
  const Mask less = Where([&](uint32_t lane) { return (a[lane] ^ bias) < (b[lane] ^ bias); });
  const Mask equal = Where([&](uint32_t lane) { return a[lane] == b[lane]; });
  Truth holds{Outcomes(in.mode, less, equal, 0), io.known()};
  if (in.extended) {
    const Truth lower = io.Peek(in.predicates[1]);
    holds = {(holds.value & ~equal) | (lower.value & equal), holds.known & (~equal | lower.known)};
  }
  WriteComparison(io, holds);
}

template <typename T>
void MinMax(Operands& io) {
  const Instruction& in = io.instruction();
  const Mask least = io.Read(in.predicates[0]);
  const T bias = OrderBias<T>(in.type);
  Lanes<T> result = ReadAs<T>(io, in.sources[0]);
  for (size_t i = 1; i < in.sources.size() && in.sources[i].kind != Operand::Kind::kNone; ++i) {
    const Lanes<T> other = ReadAs<T>(io, in.sources[i]);
    const bool adds = in.op == Op::kAddMinMax && i == 1;
    result = Map([&](uint32_t lane) -> T {
      if (adds) return result[lane] + (in.sources[i].negated ? -other[lane] : other[lane]);
      const bool less = (result[lane] ^ bias) < (other[lane] ^ bias);
      return less == Has(least, lane) ? result[lane] : other[lane];
    });
  }
  if (in.saturates) {
    for (T& value : result) value = (value & bias) != 0 ? 0 : value;
  }
  io.Write(result);
}

uint32_t LowBits(uint32_t count) { return count >= 32 ? UINT32_MAX : (1U << count) - 1; }

// The operations that are a plain function of their sources.
uint32_t OfWords(const Instruction& in, uint32_t a, uint32_t b, uint32_t c) {
  const auto count = [&](uint32_t bits) { return in.wraps ? bits % 32 : std::min(bits, 32U); };
  if (in.sources[0].negated) a = ~a;
  switch (in.op) {
    case Op::kAbsolute:
      return a >> 31 != 0 ? -a : a;
    case Op::kExtend: {
      const uint32_t kept = LowBits(count(b));
      const bool negative = IsSigned(in.type) && (a & (kept ^ kept >> 1)) != 0;
      return negative ? a | ~kept : a & kept;
    }
    case Op::kBitMask:
      return uint64_t{LowBits(count(b))} << count(a);
    case Op::kFindLeadingOne:
      if (IsSigned(in.type) && a >> 31 != 0) a = ~a;
      return a == 0 ? UINT32_MAX : in.high ? std::countl_zero(a) : 31 - std::countl_zero(a);
    case Op::kReverseBits: {
      uint32_t reversed = 0;
      for (uint32_t bit = 0; bit < 32; ++bit) reversed |= (a >> bit & 1) << (31 - bit);
      return reversed;
    }
    case Op::kCountBits:
      return std::popcount(a);
    default:  // kDotProduct
      for (uint32_t bit = 0; bit < 32; bit += 8) {
        c += Extend(a >> bit & 0xff, in.from) * Extend(b >> bit & 0xff, in.type);
      }
      return c;
  }
}

void PredicateLogic(Operands& io) {
  const Instruction& in = io.instruction();
  const std::array inputs{io.Peek(in.predicates[0]), io.Peek(in.predicates[1]),
                          io.Peek(in.predicates[2])};
  const std::array tables{in.mode, in.mode2};
  for (size_t i = 0; i < tables.size(); ++i) {
    if (!io.WantsPredicate(i)) continue;
    io.WritePredicate(i, Truth{Table(tables[i])(inputs[0].value, inputs[1].value, inputs[2].value),
                               SettledBits(tables[i], inputs)});
  }
}

void PackPredicates(Operands& io) {
  const Instruction& in = io.instruction();
  const Slot first = IsUniform(in.result.slot) ? kFirstUniformPredicate : kFirstPredicate;
  Word word = io.Peek(in.sources[0]);
  if ((in.sources[1].value & 0x7f) == 0x7f) word.known[in.mode] = kAllLanes;  // All are replaced.
  for (uint32_t bit = 0; bit < 7; ++bit) {
    if ((in.sources[1].value >> bit & 1) == 0) continue;
    const Truth truth = io.Peek(Predicate{static_cast<Slot>(first + bit)});
    const uint32_t place = 1U << (8 * in.mode + bit);
    word.values = Map([&](uint32_t lane) {
      return (word.values[lane] & ~place) | (Has(truth.value, lane) ? place : 0);
    });
    word.known[in.mode] &= truth.known;
  }
  io.Write(word);
}

void UnpackPredicates(Operands& io) {
  const Instruction& in = io.instruction();
  const Words bits = io.ReadNarrow(in.sources[0], in.mode, 1);
  ForEachResult(in, [&](Slot slot) {
    const uint32_t bit = slot - kFirstPredicate;
    io.WriteSlot(slot, {Where([&](uint32_t lane) { return Has(bits[lane], bit); }), io.known()});
  });
}

}  // namespace

void ComputeInteger(Operands& io) {
  const Instruction& in = io.instruction();
  switch (in.op) {
    case Op::kMove:
      return Move(io);
    case Op::kAdd:
      return in.result.words == 2 ? Add<uint64_t>(io) : Add<uint32_t>(io);
    case Op::kMultiplyAdd:
      return in.sources[2].words == 2 ? MultiplyAdd<uint64_t>(io) : MultiplyAdd<uint32_t>(io);
    case Op::kShiftAdd:
      return ShiftAdd(io);
    case Op::kFunnelShift:
      return FunnelShift(io);
    case Op::kLogic:
      return Logic(io);
    case Op::kPermute:
      return Permute(io);
    case Op::kSelect:
      return Select(io);
    case Op::kCompare:
      return BytesOf(in.type) == 8 ? Compare<uint64_t>(io) : Compare<uint32_t>(io);
    case Op::kMinMax:
    case Op::kAddMinMax:
      return BytesOf(in.type) == 8 ? MinMax<uint64_t>(io) : MinMax<uint32_t>(io);
    case Op::kPredicateLogic:
      return PredicateLogic(io);
    case Op::kPackPredicates:
      return PackPredicates(io);
    case Op::kUnpackPredicates:
      return UnpackPredicates(io);
    default: {
      const std::array words{io.Read(in.sources[0]), io.Read(in.sources[1]),
                             io.Read(in.sources[2])};
      io.Write(Map([&](uint32_t lane) {
        return OfWords(in, words[0][lane], words[1][lane], words[2][lane]);
      }));
    }
  }
}

void ComputeSpecialRegister(const recording::Shape& shape, const WarpPlace& place, Operands& io) {
  const auto write = [&](const auto& of_lane) {
    io.Write(Map([&](uint32_t lane) -> uint64_t { return of_lane(lane); }));
  };
  const auto write_all = [&](uint32_t value) { write([=](uint32_t) { return value; }); };
  const uint32_t first = place.first_thread;
  const auto& block = shape.block;
  switch (const uint8_t number = io.instruction().mode) {
    case 0:  // SR_LANEID
      return write([](uint32_t lane) { return lane; });
    case 33:  // SR_TID.X, Y and Z
      return write([&](uint32_t lane) { return (first + lane) % block[0]; });
    case 34:
      return write([&](uint32_t lane) { return (first + lane) / block[0] % block[1]; });
    case 35:
      return write([&](uint32_t lane) { return (first + lane) / (block[0] * block[1]); });
    case 37:  // SR_CTAID.X, Y and Z
    case 38:
    case 39:
      return write_all(place.block_index[number - 37]);
    case 46:  // SR_LWINHI
      return write_all(kLocalWindow);
    case 47:  // SR_SWINHI
      return write_all(kSharedWindow);
    case 56:  // SR_EQMASK, LTMASK, LEMASK, GTMASK and GEMASK
      return write([](uint32_t lane) { return 1U << lane; });
    case 57:
      return write([](uint32_t lane) { return LowBits(lane); });
    case 58:
      return write([](uint32_t lane) { return LowBits(lane + 1); });
    case 59:
      return write([](uint32_t lane) { return ~LowBits(lane + 1); });
    case 60:
      return write([](uint32_t lane) { return ~LowBits(lane); });
    case 138:  // SR_CgaSize, which selects among the driver's constants
    case 255:  // SRZ
      return write_all(0);
    default:
      return io.ForgetResults(io.Here(Cause::kHardwareState));
  }
}

}  // namespace warpline::emulate
