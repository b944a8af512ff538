#include "emulate/decode/decode.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "emulate/decode/fields.h"

namespace warpline::emulate {
namespace {

// The opcode that does for vectors what `opcode` does on the uniform datapath. Those that have no
// such twin, or are not emulated, are their own.
std::optional<uint32_t> VectorTwin(const Fields& f) {
  const uint32_t opcode = f.opcode();
  switch (opcode) {
    case 0x049:  // UVIADD, which is FFMA2 before sm_120
      return f.sm_version() >= 120 ? std::optional(0x036) : std::nullopt;
    case 0x04a:  // UVIMNMX, which is FMUL2 before sm_120
      return f.sm_version() >= 120 ? std::optional(0x048) : std::nullopt;
    case 0x04d:  // UIABS
      return 0x013;
    case 0x050:  // UFMNMX
      return 0x009;
    case 0x051:  // UFSEL
      return 0x008;
    case 0x053:  // UFSETP
      return 0x00b;
    case 0x054:  // UFADD
      return 0x021;
    case 0x055:  // UFFMA
      return 0x023;
    case 0x056:  // UFMUL
      return 0x020;
    case 0x05a:  // UI2F
      return 0x106;
    case 0x05c:  // UF2I
      return 0x105;
    case 0x05e:  // UI2FP
      return 0x045;
    case 0x085:  // UIMNMX
      return 0x017;
    case 0x0a6:  // UIMAD.HI
      return 0x027;
    case 0x0ba:  // UF2FP
      return 0x03e;
    case 0x0bd:  // UFLO
      return 0x100;
    case 0x0be:  // UBREV
      return 0x101;
    case 0x0bf:  // UPOPC
      return 0x109;
    case 0x0cb:  // CS2UR
      return 0x005;
    case 0x1c3:  // S2UR
      return 0x119;
    case 0x082:  // UMOV
    case 0x083:  // UP2UR
    case 0x087:  // USEL
    case 0x08c:  // UISETP
    case 0x090:  // UIADD3
    case 0x091:  // ULEA
    case 0x092:  // ULOP3
    case 0x096:  // UPRMT
    case 0x099:  // USHF
    case 0x09a:  // USGXT
    case 0x09b:  // UBMSK
    case 0x09c:  // UPLOP3
    case 0x0a4:  // UIMAD
    case 0x0a5:  // UIMAD.WIDE
      return opcode - 0x80;
    case 0x04c:  // UVIRTCOUNT
    case 0x04e:  // UI2I
    case 0x04f:  // UI2IP
    case 0x052:  // UFSET
    case 0x059:  // UF2IP
    case 0x05b:  // UF2F
    case 0x05d:  // UFRND
    case 0x084:  // UR2UP
    case 0x097:  // UIADD3.64
    case 0x09d:  // UPLOP3 of registers
    case 0x09e:
    case 0x09f:
    case 0x0b8:  // ULDC
    case 0x0b9:
    case 0x0bb:
    case 0x0bc:  // UCLEA
    case 0x177:  // USTGR
    case 0x178:  // UREDGR
    case 0x1ac:  // LDCU
    case 0x1b2:  // SYNCS.EXCH
    case 0x1b4:  // UTMALDG and its kin
    case 0x1b5:
    case 0x1b6:
    case 0x1b7:
    case 0x1b8:
    case 0x1b9:
    case 0x1ba:  // UBLKCP and its kin
    case 0x1bb:
    case 0x1bc:
    case 0x1c7:  // UCGABAR
    case 0x1c8:  // USETMAXREG
    case 0x1c9:  // USETSHMSZ
    case 0x1ca:  // UGETNEXTWORKID
    case 0x1cb:  // UMEMSETS
    case 0x1ce:  // ULEPC
    case 0x1e3:  // UTCATOMSWS and the others of tensor memory
    case 0x1e6:
    case 0x1e7:
    case 0x1e9:
    case 0x1ea:
    case 0x1ed:
    case 0x1ee:
      return opcode;
    default:
      return std::nullopt;
  }
}

// IGMMA or BGMMA.
bool IsIntegerProduct(uint32_t opcode) { return opcode == 0x1f1 || opcode == 0x1f2; }

// A warpgroup's product reads its second matrix from shared memory, and the first as well unless
// that is in registers. The sizes of integer and sparse products are not decoded.
uint16_t SharedRowsOfProduct(const Fields& f, uint32_t opcode) {
  if (IsIntegerProduct(opcode) || f.Bit(73)) return kUnknownRows;
  constexpr uint32_t kRowsOfFirst = 64;
  return 8 * (f.At(53, 5) + 1) + (f.form() == 4 ? kRowsOfFirst : 0);
}

// The instructions that have the number of one that is emulated, but compute something else.
bool DecodeVariant(const Fields& f, uint32_t opcode, Instruction& out) {
  switch (opcode) {
    case 0x010:  // IADD.XOR, IMUL.XOR and IMUL.WIDE.XOR
    case 0x024:
    case 0x025:
      if ((f.sm_version() != 100 && f.sm_version() != 103) || f.uniform() || !f.Bit(76)) {
        return false;
      }
      if (opcode != 0x024) out.predicate_results[0] = f.PredicateSlot(81);
      break;
    case 0x021:  // FHADD and FHFMA, which read halves
    case 0x023:
      if (f.sm_version() < 100 || !f.Bit(81) || (f.form() != 1 && f.form() < 6)) return false;
      break;
    default:
      return false;
  }
  out.op = Op::kOpaque;
  out.result = f.Result(opcode == 0x025 ? 2 : 1);
  return true;
}

// The instructions that have no address to follow, and whose results are not computed.
bool DecodeOpaque(const Fields& f, uint32_t opcode, Instruction& out) {
  const auto writes = [&](uint32_t words) {
    out.op = Op::kOpaque;
    out.result = f.Result(words);
    return true;
  };
  switch (opcode) {
    case 0x02d:  // PREEXIT
    case 0x118:  // NOP
    case 0x11a:  // DEPBAR
    case 0x11b:  // ENDCOLLECTIVE
    case 0x146:  // YIELD
    case 0x15d:  // NANOSLEEP
    case 0x19d:  // SUST
    case 0x19e:
    case 0x1ab:  // ERRBAR
    case 0x1af:  // LDGDEPBAR
    case 0x1b0:  // ARRIVES
    case 0x1b7:  // UTMACMDFLUSH
    case 0x1b8:  // UTMAPF
    case 0x1b9:  // UTMACCTL
    case 0x1bc:  // UBLKPF
    case 0x1c5:  // WARPGROUP
    case 0x1c6:  // FENCE
    case 0x1c9:  // USETSHMSZ
    case 0x02e:  // ACQBULK
      out.op = Op::kNop;
      return true;
    case 0x014:  // VABSDIFF
    case 0x015:
    case 0x033:  // HSET2
    case 0x038:  // I2I
    case 0x039:  // I2IP
    case 0x03a:  // MOVM
    case 0x040:  // HMNMX2
    case 0x043:  // F2IP
    case 0x047:  // VHMNMX
    case 0x076:  // FMNMX3
      return writes(1);
    case 0x160:  // TEX, TLD4, TLD and TXD, which put up to four channels in two pairs
    case 0x161:
    case 0x163:
    case 0x164:
    case 0x166:
    case 0x167:
    case 0x16c:
    case 0x16d: {
      const int channels = std::popcount(f.At(72, 4));
      out.other_result = f.Register(64, std::max(0, channels - 2));
      out.predicate_results[0] = f.PredicateSlot(81);
      return writes(std::min(2, channels));
    }
    case 0x199:  // SULD
    case 0x19a:
      out.predicate_results[0] = f.PredicateSlot(81);
      return writes(4);
    case 0x049:  // FFMA2
    case 0x04a:  // FMUL2
    case 0x04b:  // FADD2
    case 0x14e:  // LEPC
      return writes(2);
    case 0x036:  // HMMA before sm_90, which runs in steps of two registers
      return writes(2);
    case 0x03c:  // HMMA
      return writes(f.Bit(76) ? 4 : 2);
    case 0x037:  // IMMA
    case 0x03d:  // BMMA
    case 0x07a:  // QMMA
    case 0x07f:  // OMMA
      return writes(4);
    case 0x03f:  // DMMA
      return writes(f.At(76, 2) != 0 ? 8 : 4);
    case 0x1f0:  // HGMMA, IGMMA, BGMMA and QGMMA, which write up to 128 registers
    case 0x1f1:
    case 0x1f2:
    case 0x1f3:
      out.shared_rows = SharedRowsOfProduct(f, opcode);
      return writes(IsIntegerProduct(opcode) ? 128 : (f.At(53, 5) + 1) * (f.Bit(75) ? 4 : 2));
    default:
      return false;
  }
}

bool Fits(Slot first, uint32_t words) {
  if (first == kZero || first >= kFirstBarrier) return true;
  return first + words <= (first < kZero ? kZero : kFirstBarrier);
}

bool Fits(const Address& address) {
  return Fits(address.base, address.base_words) && Fits(address.uniform, address.uniform_words);
}

bool SlotsAreValid(const Instruction& instruction) {
  return Fits(instruction.result.slot, instruction.result.words) &&
         Fits(instruction.other_result.slot, instruction.other_result.words) &&
         Fits(instruction.address) && Fits(instruction.shared_address) &&
         std::ranges::all_of(instruction.sources, [](const Operand& source) {
           return source.kind != Operand::Kind::kRegister || Fits(source.slot, source.words);
         });
}

// It may write the registers and predicates that its bits would name in any other instruction.
Instruction Unknown(const Fields& f) {
  constexpr uint32_t kFirstControl = 0x140;
  constexpr uint32_t kLastControl = 0x15f;
  if (f.opcode() >= kFirstControl && f.opcode() <= kLastControl) return {.op = Op::kUnknownControl};
  constexpr uint32_t kLoadFromTensorMemory = 0x1ee;
  const auto from = [&](Slot first, Slot end, uint32_t words) {
    return Fields::InRegister(first, first == kZero ? 0 : std::min<uint32_t>(words, end - first));
  };
  return {.op = Op::kUnknown,
          .result = from(f.VectorSlot(16), kZero, f.opcode() == kLoadFromTensorMemory ? 128 : 8),
          .other_result = from(f.UniformSlot(16), kFirstBarrier, 4),
          .predicate_results = {f.PredicateSlot(81, false), f.PredicateSlot(84, false)}};
}

}  // namespace

Instruction Decode(uint32_t sm_version, std::string_view code, size_t index) {
  __uint128_t bits = 0;
  std::memcpy(&bits, code.data() + index * sizeof(bits), sizeof(bits));
  Fields f(sm_version, bits);
  const std::optional<uint32_t> twin = VectorTwin(f);
  if (twin) f.UseUniformDatapath();
  const uint32_t opcode = twin.value_or(f.opcode());

  Instruction out;
  const bool known = DecodeVariant(f, opcode, out) || DecodeInteger(f, opcode, out) ||
                     DecodeFloat(f, opcode, out) || DecodeMemory(f, opcode, out) ||
                     DecodeControl(f, opcode, out) || DecodeAcrossLanes(f, opcode, out) ||
                     DecodeOpaque(f, opcode, out);
  if (out.op == Op::kOpaque && out.result.slot < kZero) {
    out.result.words = std::min<uint32_t>(out.result.words, kZero - out.result.slot);
  }
  if (!known || !SlotsAreValid(out)) out = Unknown(f);
  DecodeMbarrier(f, out);
  out.guard = f.PredicateAt(12);
  return out;
}

}  // namespace warpline::emulate
