#include <algorithm>

#include "emulate/decode/fields.h"

namespace warpline::emulate {
namespace {

constexpr uint32_t kHasUniformBit = 91;

uint32_t WordsAccessed(const Instruction& out) { return std::max(1, out.bytes / 4); }

void DecodeSize(const Fields& f, Instruction& out) {
  constexpr std::array<uint8_t, 8> kBytes{1, 1, 2, 2, 4, 8, 16, 16};
  const uint32_t code = f.At(73, 3);
  out.bytes = kBytes[code];
  if (code < 4) out.type = static_cast<Type>(code);
}

// In shared or local memory.
Address ShortAddress(const Fields& f, uint32_t uniform_at, bool shifts) {
  constexpr std::array<uint8_t, 4> kShifts{0, 2, 3, 4};
  return {.base = f.VectorSlot(24),
          .uniform = f.Bit(kHasUniformBit) ? f.UniformSlot(uniform_at) : kZero,
          .shift = shifts ? kShifts[f.At(78, 2)] : uint8_t{0},
          .offset = static_cast<int32_t>(f.SignedAt(40, 24))};
}

// A uniform register beside a global address is a part of it, or else a descriptor for the caches.
Address LongAddress(const Fields& f, uint32_t uniform_at, uint32_t long_base_bit,
                    uint32_t descriptor_bit) {
  Address address{.base = f.VectorSlot(24),
                  .base_words = 2,
                  .uniform_words = 2,
                  .offset = static_cast<int32_t>(f.SignedAt(40, 24))};
  if (!f.Bit(kHasUniformBit)) return address;
  if (!f.Bit(long_base_bit)) address.base_words = 1;
  if (f.sm_version() < 80 || !f.Bit(descriptor_bit)) address.uniform = f.UniformSlot(uniform_at);
  return address;
}

void DecodeOrdering(const Fields& f, Instruction& out) {
  if (f.sm_version() < 80) {
    out.read_only = f.At(79, 2) == 0;
    out.is_volatile = f.At(79, 2) >= 2 && f.At(77, 2) >= 2;
    return;
  }
  const uint32_t order = f.At(77, 4);
  out.is_volatile = order == 6 || order == 7 || order == 8 || order == 10 || order == 12;
  out.read_only = !out.is_volatile && order != 0 && order != 5;
}

void DecodeLoadOrStore(const Fields& f, Op op, Space space, Instruction& out) {
  const bool loads = op == Op::kLoad;
  out.op = op;
  out.space = space;
  DecodeSize(f, out);
  const uint32_t uniform_at = loads ? 32 : 64;
  uint32_t data_at = loads ? 16 : 32;
  if (space == Space::kShared || space == Space::kLocal) {
    out.address = ShortAddress(f, uniform_at, space == Space::kShared);
  } else {
    out.address = LongAddress(f, uniform_at, 90, 76);
    if (loads) DecodeOrdering(f, out);
  }
  if (space == Space::kGeneric && !f.Bit(kHasUniformBit)) {
    out.address.offset = static_cast<int32_t>(f.SignedAt(32, 32));
    if (!loads) data_at = 64;
  }
  (loads ? out.result : out.sources[0]) = f.Register(data_at, WordsAccessed(out));
  if (space == Space::kGlobal && loads) {
    // This predicate is numbered backwards, so that zeros mean true.
    const Slot number = 7 - f.At(64, 3);
    out.predicates[0] = {static_cast<Slot>(kFirstPredicate + number), f.Bit(67)};
    out.predicate_results[0] = f.PredicateSlot(81);
  }
}

uint8_t AtomicBytes(const Fields& f, bool of_floats) {
  constexpr std::array<uint8_t, 16> kFloats{4, 8, 16, 4, 8, 16, 4, 4, 4, 4, 8, 16, 4, 8, 16, 8};
  constexpr std::array<uint8_t, 8> kBeforeHopper{4, 4, 8, 4, 4, 8, 8, 4};
  constexpr std::array<uint8_t, 8> kIntegers{4, 4, 8, 8, 16, 4, 4, 4};
  if (of_floats) return kFloats[f.At(73, 4)];
  return (f.sm_version() < 90 ? kBeforeHopper : kIntegers)[f.At(73, 3)];
}

void DecodeAtomic(const Fields& f, uint32_t opcode, Instruction& out) {
  const bool reduces = opcode == 0x18e || opcode == 0x1a6;
  const bool is_new = f.sm_version() >= 100;
  out.op = Op::kAtomic;
  out.bytes = AtomicBytes(f, opcode == 0x1a2 || opcode == 0x1a3 || opcode == 0x1a6);
  if (opcode == 0x18c || opcode == 0x18d) {
    out.space = Space::kShared;
    out.address = ShortAddress(f, 64, true);
    if (opcode == 0x18c && f.At(87, 4) == 11) out.mode = kCountingAtomic;
  } else {
    const bool generic = opcode == 0x18a || opcode == 0x18b || opcode == 0x1a2;
    out.space = generic ? Space::kGeneric : Space::kGlobal;
    out.address = reduces ? LongAddress(f, 64, 90, is_new ? 81 : 71)
                          : LongAddress(f, 64, is_new ? 63 : 70, is_new ? 76 : 71);
    if (is_new && !reduces && f.Bit(kHasUniformBit)) {
      out.address.offset = static_cast<int32_t>(f.SignedAt(40, 23));
    }
  }
  if (opcode == 0x18b || opcode == 0x18d) out.mode = kCompareAndSwap;
  if (reduces) return;
  // One form of compare-and-swap in shared memory gives a predicate in place of a value.
  const bool gives_predicate = out.space == Space::kShared && f.form() == 2;
  if (!gives_predicate) out.result = f.Result(WordsAccessed(out));
  if (gives_predicate || out.space != Space::kShared)
    out.predicate_results[0] = f.PredicateSlot(81);
}

void DecodeAsyncCopy(const Fields& f, Instruction& out) {
  const bool is_new = f.sm_version() >= 100;
  out.op = Op::kAsyncCopy;
  out.space = Space::kGlobal;
  out.bytes = 4 << std::min<uint32_t>(2, f.At(is_new ? 74 : 73, 2));
  out.bypasses_cache = !f.Bit(81);
  out.predicates[0] = f.PredicateAt(87);
  out.shared_address = {.base = f.VectorSlot(16),
                        .offset = static_cast<int32_t>(f.SignedAt(44, 20))};
  out.address = {.base = f.VectorSlot(24),
                 .base_words = static_cast<uint8_t>(is_new || f.Bit(70) ? 2 : 1),
                 .uniform_words = 2,
                 .offset = static_cast<int32_t>(f.SignedAt(32, 12))};
  if (f.form() == 6) {
    out.shared_address.uniform = f.UniformSlot(64);
  } else if (!f.Bit(76)) {
    out.address.uniform = f.UniformSlot(64);
  }
}

void DecodeMatrix(const Fields& f, Op op, Instruction& out) {
  out.op = op;
  out.space = Space::kShared;
  out.bytes = 16;
  out.mode = 1 << std::min<uint32_t>(2, f.At(72, 2));
  out.address = ShortAddress(f, op == Op::kMatrixLoad ? 32 : 64, false);
  if (op == Op::kMatrixLoad) out.result = f.Result(out.mode);
}

void DecodeConstantLoad(const Fields& f, uint32_t opcode, Instruction& out) {
  DecodeSize(f, out);
  out.op = Op::kMove;
  out.result = f.Result(WordsAccessed(out));
  Operand& source = out.sources[0] = f.Constant(WordsAccessed(out));
  if (opcode != 0x0b9) source.slot = f.Register(24).slot;
  if (opcode == 0x1ac) source.value = f.SignedAt(37, 17);
  const bool plain = opcode == 0x1ac ? f.form() == 3 && f.At(80, 2) == 0
                                     : f.At(78, 2) == 0 && (opcode == 0x0bb || !f.Bit(91));
  if (!plain) out.op = Op::kOpaque;
}

}  // namespace

void DecodeMbarrier(const Fields& f, Instruction& out) {
  const auto set = [&](MbarrierUse use, Address address) {
    out.mbarrier_use = use;
    out.mbarrier = address;
  };
  switch (f.opcode()) {
    case 0x1a7:  // SYNCS
      return set(f.form() == 2 ? MbarrierUse::kAwaits : MbarrierUse::kSignals,
                 ShortAddress(f, 64, false));
    case 0x1b0:  // ARRIVES, which signals when the thread's `cp.async` copies have ended
      return set(MbarrierUse::kSignals, ShortAddress(f, 64, false));
    case 0x1b4:  // UTMALDG and UBLKCP name it in the register after their destination
    case 0x1ba:
      if (out.read_only && f.UniformSlot(32) != kZero) {
        set(MbarrierUse::kSignals, {.uniform = static_cast<Slot>(f.UniformSlot(32) + 1)});
      }
      return;
    default:
      return;
  }
}

bool DecodeMemory(const Fields& f, uint32_t opcode, Instruction& out) {
  switch (opcode) {
    case 0x180:  // LD
      DecodeLoadOrStore(f, Op::kLoad, Space::kGeneric, out);
      break;
    case 0x181:  // LDG
      DecodeLoadOrStore(f, Op::kLoad, Space::kGlobal, out);
      break;
    case 0x183:  // LDL
      DecodeLoadOrStore(f, Op::kLoad, Space::kLocal, out);
      break;
    case 0x184:  // LDS
      DecodeLoadOrStore(f, Op::kLoad, Space::kShared, out);
      break;
    case 0x185:  // ST
      DecodeLoadOrStore(f, Op::kStore, Space::kGeneric, out);
      break;
    case 0x186:  // STG
      DecodeLoadOrStore(f, Op::kStore, Space::kGlobal, out);
      break;
    case 0x187:  // STL
      DecodeLoadOrStore(f, Op::kStore, Space::kLocal, out);
      break;
    case 0x188:  // STS
      DecodeLoadOrStore(f, Op::kStore, Space::kShared, out);
      break;
    case 0x18a:  // ATOM, ATOMS, RED and ATOMG
    case 0x18b:
    case 0x18c:
    case 0x18d:
    case 0x18e:
    case 0x1a2:
    case 0x1a3:
    case 0x1a6:
    case 0x1a8:
    case 0x1a9:
      DecodeAtomic(f, opcode, out);
      break;
    case 0x03b:  // LDSM
    case 0x044:  // STSM
      DecodeMatrix(f, opcode == 0x03b ? Op::kMatrixLoad : Op::kMatrixStore, out);
      break;
    case 0x1ae:  // LDGSTS
      DecodeAsyncCopy(f, out);
      break;
    case 0x1ba:  // UBLKCP
    case 0x1bb:  // UBLKRED
      out.op = Op::kBulkCopy;
      out.sources[0] = f.Register(64);
      out.read_only = opcode == 0x1ba && f.Bit(73);  // It copies to shared memory.
      if (!f.Bit(73) || !f.Bit(74)) {
        out.space = Space::kGlobal;
        out.address = {.uniform = f.UniformSlot(f.Bit(73) ? 24 : 32), .uniform_words = 2};
      }
      break;
    case 0x1b4:  // UTMALDG, UTMASTG and UTMAREDG
    case 0x1b5:
    case 0x1b6:
      out.op = Op::kTensorCopy;
      out.address = {.uniform = f.UniformSlot(24), .uniform_words = 2};
      out.read_only = opcode == 0x1b4;
      out.mode = f.Bit(82) || f.Bit(83) || f.Bit(84);  // An im2col, scatter or gather: no one box.
      break;
    case 0x0b9:  // ULDC, LDC and LDCU
    case 0x0bb:
    case 0x182:
    case 0x1ac:
      DecodeConstantLoad(f, opcode, out);
      break;
    case 0x1aa: {  // QSPC
      constexpr std::array kSpaces{Space::kGlobal, Space::kLocal, Space::kShared, Space::kShared};
      out.op = f.VectorSlot(16) == kZero ? Op::kQuerySpace : Op::kOpaque;
      out.space = kSpaces[f.At(73, 2)];
      out.result = f.Result();
      out.predicate_results[0] = f.PredicateSlot(81);
      out.address = LongAddress(f, 32, 90, 76);
      break;
    }
    case 0x18f:  // CCTL
    case 0x192:  // MEMBAR
      out.op = Op::kFence;
      break;
    default:
      return false;
  }
  return true;
}

}  // namespace warpline::emulate
