// A machine instruction with its operands, in one form for all architectures.

#ifndef WARPLINE_EMULATE_DECODE_INSTRUCTION_H_
#define WARPLINE_EMULATE_DECODE_INSTRUCTION_H_

#include <array>
#include <cstdint>

namespace warpline::emulate {

// Registers of every kind are numbered in one series. A number in it is a slot.
using Slot = uint16_t;
inline constexpr Slot kZero = 255;  // RZ and URZ. The slots below are R0 to R254.
inline constexpr Slot kFirstUniform = 256;
inline constexpr Slot kFirstBarrier = 512;  // The 16 convergence barriers, which hold lane masks.
inline constexpr Slot kFirstPredicate = 528;
inline constexpr Slot kTrue = 535;  // PT and UPT.
inline constexpr Slot kFirstUniformPredicate = 536;
inline constexpr Slot kSlots = 544;
inline constexpr Slot kStackPointer = 1;

constexpr bool IsUniform(Slot slot) {
  return (slot >= kFirstUniform && slot < kFirstBarrier) || slot >= kFirstUniformPredicate;
}

struct Predicate {
  Slot slot = kTrue;
  bool negated = false;
  bool always() const { return slot == kTrue && !negated; }
};

struct Operand {
  enum class Kind : uint8_t { kNone, kRegister, kImmediate, kConstant };
  // The halves that a packed 16-bit operation reads.
  enum Halves : uint8_t { kBoth = 0, kLowTwice = 2, kHighTwice = 3 };

  Kind kind = Kind::kNone;
  uint8_t words = 1;     // Of 32 bits.
  bool negated = false;  // Inverted, in a bit operation or the upper part of a long addition.
  bool absolute = false;
  uint8_t part = 0;    // Halves, or the byte that a narrow operand begins at.
  uint8_t bank = 0;    // Of a constant.
  Slot slot = kZero;   // The first register; for a constant, the one that is added to its offset.
  uint64_t value = 0;  // An immediate, or a constant's offset.
};

// The sum of a shifted register, a uniform register and an offset.
struct Address {
  Slot base = kZero;
  Slot uniform = kZero;
  uint8_t base_words = 1;
  uint8_t uniform_words = 1;
  uint8_t shift = 0;
  bool is_relocated = false;  // The offset is not the one that it will run with.
  int32_t offset = 0;
};

// The sources of an operation are a, b and c, and its predicate sources p, q and r.
enum class Op : uint8_t {
  kNop,
  kOpaque,  // Its destinations are known, but not what it writes to them.
  // It may access memory, and its results are those that it might write.
  kUnknown,

  kMove,
  kAdd,          // a + b + c, with the carries p and q if `extended`.
  kMultiplyAdd,  // a * b + c, with the carry p if `extended`.
  kShiftAdd,     // (c:a << mode) + b, with the carry p if `extended`.
  kFunnelShift,  // c:a by b.
  kLogic,        // `mode` is the truth table of a, b and c.
  kPermute,      // The bytes of c:a that b selects.
  kSelect,       // p ? a : b.
  kCompare,      // Combines a Comparison with p. If `extended`, q decides a tie.
  kMinMax,       // Of a, b and perhaps c: the least if p.
  kAddMinMax,    // Of a + b and c.
  kAbsolute,
  kExtend,   // The low b bits of a.
  kBitMask,  // b ones from bit a.
  kFindLeadingOne,
  kReverseBits,
  kCountBits,
  kDotProduct,        // Of the bytes of a and b, plus c.
  kPredicateLogic,    // `mode` and `mode2` are truth tables of p, q and r.
  kPackPredicates,    // Into a byte of a, under the mask b.
  kUnpackPredicates,  // From a byte of a, under the mask b.
  kSpecialRegister,   // Number `mode`.

  kFloatAdd,
  kFloatMultiply,  // Scaled by 2 to the power of `mode` - 4.
  kFloatFma,
  kFloatMinMax,
  kFloatSelect,
  kFloatCompare,
  kDivisionCheck,    // Whether a / b needs the slow path.
  kSpecialFunction,  // `mode` is a SpecialFunction.
  kConvert,          // From `from` to `type`.
  kRound,            // To a whole number.
  kPackFloats,       // a and b, as two halves of `type`.
  kHalfAdd,
  kHalfMultiply,
  kHalfFma,
  kHalfCompare,

  kShuffle,  // `mode` is a ShuffleMode.
  kVote,     // `mode` is a VoteMode.
  kMatch,
  kReduce,  // `mode` is a Reduction.
  kElect,
  kToUniform,

  kLoad,
  kStore,       // Of a.
  kAtomic,      // `mode` is an AtomicKind.
  kMatrixLoad,  // `mode` matrices of 8 rows, from shared memory.
  kMatrixStore,
  kAsyncCopy,   // From `address` to `shared_address`. Zeros are stored unless p.
  kBulkCopy,    // Of 16 * a bytes, from or to `address` if `space` is global.
  kTensorCopy,  // With the tensor map at `address`.
  kQuerySpace,  // Whether `address` lies in `space`.
  kFence,

  kBranch,  // If p, and as `mode` says: a BranchMode.
  kIndirectBranch,
  kCall,  // `mode` is a CallMode. With a source a, it calls through that pointer.
  kReturn,
  kExit,
  kTrap,
  kUnknownControl,
  kBeginDivergence,  // BSSY: notes the active lanes in a convergence barrier.
  kConverge,         // BSYNC: waits for the lanes in a.
  kBreak,            // Takes lanes out of the convergence barrier a.
  kWarpSync,         // Waits for the lanes in a. `mode` is a SyncMode.
  kBarrier,
  // Any synchronisation but a barrier of the whole block: an mbarrier, or a barrier of some warps
  // or of a cluster. `mode` is a BarrierKind.
  kPartialBarrier,
};

enum class Type : uint8_t {
  kU8,
  kS8,
  kU16,
  kS16,
  kU32,
  kS32,
  kU64,
  kS64,
  kF16,
  kBF16,
  kF32,
  kF64,
};
constexpr bool IsFloat(Type type) { return type >= Type::kF16; }
constexpr bool IsSigned(Type type) { return !IsFloat(type) && (static_cast<int>(type) & 1) != 0; }
constexpr uint32_t BytesOf(Type type) {
  constexpr std::array<uint8_t, 12> kBytes{1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return kBytes[static_cast<int>(type)];
}

enum class Space : uint8_t { kNone, kGlobal, kShared, kLocal, kGeneric };
enum class Rounding : uint8_t { kNearest, kDown, kUp, kTowardZero };

// A comparison is the set of outcomes for which it holds.
enum Comparison : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
enum Combination : uint8_t { kAnd, kOr, kXor };
enum SpecialFunction : uint8_t {
  kCosine,
  kSine,
  kExp2,
  kLog2,
  kReciprocal,
  kReciprocalRoot,
  kReciprocalOfDouble,  // These two take and give the upper word of a double.
  kReciprocalRootOfDouble,
  kRoot,
  kTanh,
};
enum ShuffleMode : uint8_t { kShuffleIndex, kShuffleUp, kShuffleDown, kShuffleButterfly };
enum VoteMode : uint8_t { kVoteAll, kVoteAny, kVoteEqual };
enum Reduction : uint8_t { kReduceAnd, kReduceOr, kReduceXor, kReduceSum, kReduceMin, kReduceMax };
enum BarrierKind : uint8_t { kMemoryBarrier, kClusterBarrier, kNamedBarrier };
// Where the lanes of a fragment name different masks, they stay together or part into those groups.
enum SyncMode : uint8_t { kStayTogether, kPartByMask };
enum CallMode : uint8_t { kAbsoluteCall, kRelativeCall };
enum BranchMode : uint8_t {
  kEachLane,
  kIfAnyLane,
  kIfDiverged,  // These two ask whether some lane in the mask a is elsewhere.
  kIfConverged,
};

// How an atomic in shared memory uses the banks.
enum AtomicKind : uint8_t {
  kPlainAtomic,     // Lanes with the same address take turns.
  kCountingAtomic,  // It adds 1, once for all the lanes that have the same address.
  kCompareAndSwap,  // Each turn takes two passes.
};

enum class MbarrierUse : uint8_t { kNone, kAwaits, kSignals };

inline constexpr uint16_t kUnknownRows = UINT16_MAX;

struct Instruction {
  Op op = Op::kUnknown;
  Type type = Type::kU32;
  Type from = Type::kU32;
  Rounding rounding = Rounding::kNearest;
  Space space = Space::kNone;
  uint8_t mode = 0;
  uint8_t mode2 = 0;  // For a comparison, its Combination.
  uint8_t bytes = 0;  // That each thread accesses.
  // For a warpgroup's matrix product, the rows of 32 bytes that its four warps together read from
  // shared memory, or kUnknownRows.
  uint16_t shared_rows = 0;

  bool extended = false;     // It is the upper part of a longer operation.
  bool high = false;         // It gives the upper word of its result.
  bool right = false;        // A shift's direction.
  bool wraps = false;        // Shift counts are taken modulo the width, and not clamped to it.
  bool flushes = false;      // Subnormal numbers count as zero.
  bool saturates = false;    // Results are clamped to [0, 1], or for integers to 0 and above.
  bool is_volatile = false;  // It may load what another block or the host is writing.
  bool read_only = false;    // It loads data that the kernel never writes.
  bool bypasses_cache = false;

  Predicate guard;
  Operand result;
  Operand other_result;
  std::array<Slot, 2> predicate_results{kTrue, kTrue};
  std::array<Operand, 3> sources;
  std::array<Predicate, 3> predicates;
  Address address;
  Address shared_address;
  MbarrierUse mbarrier_use = MbarrierUse::kNone;
  Address mbarrier;
  int64_t target = 0;  // In bytes, from the next instruction.

  bool is_control() const { return op >= Op::kBranch; }
  bool accesses_memory() const { return op >= Op::kLoad && op <= Op::kTensorCopy; }
};

// These call `visit` with each register that a part of an instruction names.
template <typename Visit>
void ForEachSlot(Slot first, uint32_t words, const Visit& visit) {
  if (first == kZero) return;
  for (uint32_t word = 0; word < words; ++word) visit(static_cast<Slot>(first + word));
}

template <typename Visit>
void ForEachSlot(const Operand& operand, const Visit& visit) {
  ForEachSlot(operand.slot, operand.kind == Operand::Kind::kRegister ? operand.words : 1, visit);
}

template <typename Visit>
void ForEachSlot(const Address& address, const Visit& visit) {
  ForEachSlot(address.base, address.base_words, visit);
  ForEachSlot(address.uniform, address.uniform_words, visit);
}

// Calls `visit` with each slot that `instruction` may write.
template <typename Visit>
void ForEachResult(const Instruction& instruction, const Visit& visit) {
  ForEachSlot(instruction.result, visit);
  ForEachSlot(instruction.other_result, visit);
  const bool unknown = instruction.op == Op::kUnknown;
  for (const Slot slot : instruction.predicate_results) {
    if (slot == kTrue) continue;
    visit(slot);
    if (unknown) visit(static_cast<Slot>(slot - kFirstPredicate + kFirstUniformPredicate));
  }
  if (instruction.op != Op::kUnpackPredicates) return;
  for (Slot bit = 0; bit < 7; ++bit) {
    if ((instruction.sources[1].value >> bit & 1) != 0) {
      visit(static_cast<Slot>(kFirstPredicate + bit));
    }
  }
}

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_DECODE_INSTRUCTION_H_
