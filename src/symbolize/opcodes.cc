#include "symbolize/opcodes.h"

#include <array>
#include <optional>

namespace warpline::symbolize {
namespace {

using enum Operation;

// Bits 0 to 8 select the instruction; bits 9 to 11, the form, mostly just say what its operands
// are.
constexpr uint32_t kInstructionMask = 0x1ff;

struct OpcodeRow {
  uint32_t bits;
  Opcode opcode;
};

// What nvdisasm calls each on sm_75 to sm_121. Those that only graphics shaders use are left out.
// Where several instructions share a number, this has one, and Variant tells the others from it.
// Instructions of the uniform datapath run once a warp and load no pipe, so they are kOther.
constexpr OpcodeRow kOpcodeRows[] = {
    {0x001, {"PMTRIG"}},
    {0x002, {"MOV", kInteger}},
    {0x003, {"P2R", kInteger}},
    {0x004, {"R2P", kInteger}},
    {0x005, {"CS2R"}},
    {0x006, {"VOTE"}},
    {0x007, {"SEL", kInteger}},
    {0x008, {"FSEL", kInteger}},
    {0x009, {"FMNMX", kInteger}},
    {0x00a, {"FSET", kInteger}},
    {0x00b, {"FSETP", kInteger}},
    {0x00c, {"ISETP", kInteger}},
    {0x00f, {"VIMNMX3", kInteger}},
    {0x010, {"IADD3", kInteger}},
    {0x011, {"LEA", kInteger}},
    {0x012, {"LOP3", kInteger}},
    {0x013, {"IABS", kInteger}},
    {0x014, {"VABSDIFF", kInteger}},
    {0x015, {"VABSDIFF4", kInteger}},
    {0x016, {"PRMT", kInteger}},
    {0x017, {"IMNMX", kInteger}},
    {0x019, {"SHF", kInteger}},
    {0x01a, {"SGXT", kInteger}},
    {0x01b, {"BMSK", kInteger}},
    {0x01c, {"PLOP3", kInteger}},
    {0x01d, {"PLOP3", kInteger}},
    {0x01e, {"PLOP3", kInteger}},
    {0x01f, {"PLOP3", kInteger}},
    {0x020, {"FMUL", kFloat32}},
    {0x021, {"FADD", kFloat32}},
    {0x022, {"FSWZADD", kFloat32}},
    {0x023, {"FFMA", kFloat32}},
    {0x024, {"IMAD", kIntegerMultiply}},
    {0x025, {"IMAD", kIntegerMultiply}},
    {0x026, {"IDP", kIntegerMultiply}},
    {0x027, {"IMAD", kIntegerMultiply}},
    {0x028, {"DMUL", kFloat64}},
    {0x029, {"DADD", kFloat64}},
    {0x02a, {"DSETP", kFloat64}},
    {0x02b, {"DFMA", kFloat64}},
    {0x02d, {"PREEXIT"}},
    {0x02e, {"ACQBULK"}},
    {0x02f, {"ELECT"}},
    {0x030, {"HADD2", kFloat16}},
    {0x031, {"HFMA2", kFloat16}},
    {0x032, {"HMUL2", kFloat16}},
    {0x033, {"HSET2", kFloat16}},
    {0x034, {"HSETP2", kFloat16}},
    {0x035, {"HFMA2", kFloat16}},
    {0x036, {"HMMA", kTensor}},
    {0x037, {"IMMA", kTensor}},
    {0x038, {"I2I", kConversion}},
    {0x039, {"I2IP", kConversion}},
    {0x03a, {"MOVM", kShuffle}},
    {0x03b, {"LDSM", kSharedLoad}},
    {0x03c, {"HMMA", kTensor}},
    {0x03d, {"BMMA", kTensor}},
    {0x03e, {"F2FP", kConversion}},
    {0x03f, {"DMMA", kTensor}},
    {0x040, {"HMNMX2", kFloat16}},
    {0x043, {"F2IP", kConversion}},
    {0x044, {"STSM", kSharedStore}},
    {0x045, {"I2FP", kConversion}},
    {0x046, {"VIADDMNMX", kInteger}},
    {0x047, {"VHMNMX", kFloat16}},
    {0x048, {"VIMNMX", kInteger}},
    {0x049, {"FFMA2", kFloat32}},
    {0x04a, {"FMUL2", kFloat32}},
    {0x04b, {"FADD2", kFloat32}},
    {0x04c, {"UVIRTCOUNT"}},
    {0x04d, {"UIABS"}},
    {0x04e, {"UI2I"}},
    {0x04f, {"UI2IP"}},
    {0x050, {"UFMNMX"}},
    {0x051, {"UFSEL"}},
    {0x052, {"UFSET"}},
    {0x053, {"UFSETP"}},
    {0x054, {"UFADD"}},
    {0x055, {"UFFMA"}},
    {0x056, {"UFMUL"}},
    {0x059, {"UF2IP"}},
    {0x05a, {"UI2F"}},
    {0x05b, {"UF2F"}},
    {0x05c, {"UF2I"}},
    {0x05d, {"UFRND"}},
    {0x05e, {"UI2FP"}},
    {0x076, {"FMNMX3", kInteger}},
    {0x077, {"ACQSHMINIT"}},
    {0x07a, {"QMMA", kTensor}},
    {0x07b, {"QFMA4"}},
    {0x07c, {"QMUL4"}},
    {0x07d, {"QADD4"}},
    {0x07f, {"OMMA", kTensor}},
    {0x082, {"UMOV"}},
    {0x083, {"UP2UR"}},
    {0x084, {"UR2UP"}},
    {0x085, {"UIMNMX"}},
    {0x086, {"VOTEU"}},
    {0x087, {"USEL"}},
    {0x08c, {"UISETP"}},
    {0x090, {"UIADD3"}},
    {0x091, {"ULEA"}},
    {0x092, {"ULOP3"}},
    {0x096, {"UPRMT"}},
    {0x097, {"UIADD3"}},
    {0x099, {"USHF"}},
    {0x09a, {"USGXT"}},
    {0x09b, {"UBMSK"}},
    {0x09c, {"UPLOP3"}},
    {0x09d, {"UPLOP3"}},
    {0x09e, {"UPLOP3"}},
    {0x09f, {"UPLOP3"}},
    {0x0a4, {"UIMAD"}},
    {0x0a5, {"UIMAD"}},
    {0x0a6, {"UIMAD"}},
    {0x0b8, {"ULDC", kConstantLoad}},
    {0x0b9, {"ULDC", kConstantLoad}},
    {0x0ba, {"UF2FP"}},
    {0x0bb, {"ULDC", kConstantLoad}},
    {0x0bc, {"UCLEA"}},
    {0x0bd, {"UFLO"}},
    {0x0be, {"UBREV"}},
    {0x0bf, {"UPOPC"}},
    {0x0ca, {"R2UR"}},
    {0x0cb, {"CS2UR"}},
    {0x0cc, {"CREDUX", kShuffle}},
    {0x100, {"FLO", kSpecialFunction}},
    {0x101, {"BREV", kSpecialFunction}},
    {0x102, {"FCHK", kSpecialFunction}},
    {0x104, {"F2F", kConversion}},
    {0x105, {"F2I", kConversion}},
    {0x106, {"I2F", kConversion}},
    {0x107, {"FRND", kConversion}},
    {0x108, {"MUFU", kSpecialFunction}},
    {0x109, {"POPC", kSpecialFunction}},
    {0x110, {"F2F", kConversion}},
    {0x111, {"F2I", kConversion}},
    {0x112, {"I2F", kConversion}},
    {0x113, {"FRND", kConversion}},
    {0x118, {"NOP"}},
    {0x119, {"S2R"}},
    {0x11a, {"DEPBAR"}},
    {0x11b, {"ENDCOLLECTIVE"}},
    {0x11c, {"B2R"}},
    {0x11d, {"BAR", kBarrier}},
    {0x11f, {"SETCTAID"}},
    {0x13f, {"CCTL"}},
    {0x140, {"CCTL"}},
    {0x141, {"BSYNC"}},
    {0x142, {"BREAK"}},
    {0x143, {"CALL", kCall}},
    {0x144, {"CALL", kCall}},
    {0x145, {"BSSY"}},
    {0x146, {"YIELD"}},
    {0x147, {"BRA", kBranch}},
    {0x148, {"WARPSYNC"}},
    {0x149, {"BRX", kBranch}},
    {0x14a, {"JMP", kBranch}},
    {0x14c, {"JMX", kBranch}},
    {0x14d, {"EXIT", kExit}},
    {0x14e, {"LEPC"}},
    {0x150, {"RET", kBranch}},
    {0x152, {"RPCMOV"}},
    {0x153, {"RPCMOV"}},
    {0x154, {"RPCMOV"}},
    {0x155, {"BMOV"}},
    {0x156, {"BMOV"}},
    {0x157, {"BMOV"}},
    {0x158, {"BRXU", kBranch}},
    {0x159, {"JMXU", kBranch}},
    {0x15c, {"BPT"}},
    {0x15d, {"NANOSLEEP"}},
    {0x15e, {"WARPGROUPSET"}},
    {0x160, {"TEX", kTexture}},
    {0x161, {"TEX", kTexture}},
    {0x162, {"TEX", kTexture}},
    {0x163, {"TLD4", kTexture}},
    {0x164, {"TLD4", kTexture}},
    {0x165, {"TLD4", kTexture}},
    {0x166, {"TLD", kTexture}},
    {0x167, {"TLD", kTexture}},
    {0x168, {"TLD", kTexture}},
    {0x169, {"TMML", kTexture}},
    {0x16a, {"TMML", kTexture}},
    {0x16b, {"TMML", kTexture}},
    {0x16c, {"TXD", kTexture}},
    {0x16d, {"TXD", kTexture}},
    {0x16e, {"TXD", kTexture}},
    {0x16f, {"TXQ", kTexture}},
    {0x170, {"TXQ", kTexture}},
    {0x171, {"TXQ", kTexture}},
    {0x172, {"FOOTPRINT", kTexture}},
    {0x173, {"FOOTPRINT", kTexture}},
    {0x174, {"FOOTPRINT", kTexture}},
    {0x177, {"USTGR", kGlobalStore}},
    {0x178, {"UREDGR", kGlobalAtomic}},
    {0x17e, {"LDG", kGlobalLoad}},
    {0x17f, {"STG", kGlobalStore}},
    {0x180, {"LD", kGlobalLoad}},
    {0x181, {"LDG", kGlobalLoad}},
    {0x182, {"LDC", kConstantLoad}},
    {0x183, {"LDL", kLocalLoad}},
    {0x184, {"LDS", kSharedLoad}},
    {0x185, {"ST", kGlobalStore}},
    {0x186, {"STG", kGlobalStore}},
    {0x187, {"STL", kLocalStore}},
    {0x188, {"STS", kSharedStore}},
    {0x189, {"SHFL", kShuffle}},
    {0x18a, {"ATOM", kGlobalAtomic}},
    {0x18b, {"ATOM", kGlobalAtomic}},
    {0x18c, {"ATOMS", kSharedAtomic}},
    {0x18d, {"ATOMS", kSharedAtomic}},
    {0x18e, {"RED", kGlobalAtomic}},
    {0x18f, {"CCTL"}},
    {0x190, {"CCTLL"}},
    {0x191, {"CCTLT"}},
    {0x192, {"MEMBAR"}},
    {0x193, {"SUATOM", kTexture}},
    {0x194, {"SUATOM", kTexture}},
    {0x195, {"SUATOM", kTexture}},
    {0x196, {"SUATOM", kTexture}},
    {0x197, {"SULD", kTexture}},
    {0x198, {"SULD", kTexture}},
    {0x199, {"SULD", kTexture}},
    {0x19a, {"SULD", kTexture}},
    {0x19b, {"SUST", kTexture}},
    {0x19c, {"SUST", kTexture}},
    {0x19d, {"SUST", kTexture}},
    {0x19e, {"SUST", kTexture}},
    {0x19f, {"SURED", kTexture}},
    {0x1a0, {"SURED", kTexture}},
    {0x1a1, {"MATCH", kShuffle}},
    {0x1a2, {"ATOM", kGlobalAtomic}},
    {0x1a3, {"ATOMG", kGlobalAtomic}},
    {0x1a4, {"LDGMC", kGlobalLoad}},
    {0x1a5, {"LDGMC", kGlobalLoad}},
    {0x1a6, {"REDG", kGlobalAtomic}},
    {0x1a7, {"SYNCS"}},
    {0x1a8, {"ATOMG", kGlobalAtomic}},
    {0x1a9, {"ATOMG", kGlobalAtomic}},
    {0x1aa, {"QSPC"}},
    {0x1ab, {"ERRBAR"}},
    {0x1ac, {"LDCU", kConstantLoad}},
    {0x1ae, {"LDGSTS", kGlobalLoad}},
    {0x1af, {"LDGDEPBAR"}},
    {0x1b0, {"ARRIVES"}},
    {0x1b1, {"SYNCS"}},
    {0x1b2, {"SYNCS"}},
    {0x1b3, {"SUQUERY", kTexture}},
    {0x1b4, {"UTMALDG", kGlobalLoad}},
    {0x1b5, {"UTMASTG", kGlobalStore}},
    {0x1b6, {"UTMAREDG", kGlobalAtomic}},
    {0x1b7, {"UTMACMDFLUSH"}},
    {0x1b8, {"UTMAPF"}},
    {0x1b9, {"UTMACCTL"}},
    {0x1ba, {"UBLKCP", kGlobalLoad}},
    {0x1bb, {"UBLKRED", kGlobalAtomic}},
    {0x1bc, {"UBLKPF"}},
    {0x1bd, {"STAS", kSharedStore}},
    {0x1be, {"REDAS", kSharedAtomic}},
    {0x1c0, {"GETLMEMBASE"}},
    {0x1c1, {"SETLMEMBASE"}},
    {0x1c2, {"R2UR"}},
    {0x1c3, {"S2UR"}},
    {0x1c4, {"REDUX", kShuffle}},
    {0x1c5, {"WARPGROUP"}},
    {0x1c6, {"FENCE"}},
    {0x1c7, {"UCGABAR_ARV", kBarrier}},
    {0x1c8, {"USETMAXREG"}},
    {0x1c9, {"USETSHMSZ"}},
    {0x1ca, {"UGETNEXTWORKID"}},
    {0x1cb, {"UMEMSETS", kSharedStore}},
    {0x1ce, {"ULEPC"}},
    {0x1e3, {"UTCATOMSWS"}},
    {0x1e6, {"UTCSHIFT", kTensor}},
    {0x1e7, {"UTCCP", kTensor}},
    {0x1e9, {"UTCBAR"}},
    {0x1ea, {"UTCHMMA", kTensor}},
    {0x1ed, {"STTM"}},
    {0x1ee, {"LDTM"}},
    {0x1f0, {"HGMMA", kTensor}},
    {0x1f1, {"IGMMA", kTensor}},
    {0x1f2, {"BGMMA", kTensor}},
    {0x1f3, {"QGMMA", kTensor}},
};

constexpr auto kOpcodes = [] {
  std::array<Opcode, kInstructionMask + 1> table;
  table.fill({"", kOther});
  for (const OpcodeRow& row : kOpcodeRows) table[row.bits] = row.opcode;
  return table;
}();

// The products in tensor memory have one number, and are named for the type of their inputs.
std::optional<Opcode> TensorMemoryProduct(const RawInstruction& instruction) {
  const bool has_scaled_bytes = instruction.Field(9, 3) >= 6;
  if (has_scaled_bytes || instruction.Field(72, 2) == 3) return Opcode{"UTCQMMA", kTensor};
  if (instruction.Field(72, 2) == 1) return Opcode{"UTCIMMA", kTensor};
  if (instruction.Field(63, 1) != 0) return Opcode{"UTCOMMA", kTensor};
  return std::nullopt;
}

// The instruction, if its architecture or its other bits make it another than the table's.
std::optional<Opcode> Variant(uint32_t sm_version, const RawInstruction& instruction) {
  const auto when = [](bool applies, Opcode opcode) {
    return applies ? std::optional(opcode) : std::nullopt;
  };
  const uint64_t form = instruction.Field(9, 3);
  const bool has_only_registers = form == 1 || form >= 6;
  const bool reads_halves =
      sm_version >= 100 && has_only_registers && instruction.Field(81, 1) != 0;
  const bool has_xor = (sm_version == 100 || sm_version == 103) && instruction.Field(76, 1) != 0;
  switch (instruction.opcode() & kInstructionMask) {
    case 0x010:
      return when(has_xor, {"IADD", kInteger});
    case 0x021:
      return when(reads_halves, {"FHADD", kFloat32});
    case 0x023:
      return when(reads_halves, {"FHFMA", kFloat32});
    case 0x024:
    case 0x025:
      return when(has_xor, {"IMUL", kIntegerMultiply});
    case 0x035:
      return when(sm_version >= 100, {"IADD", kInteger});
    case 0x036:
      return when(sm_version >= 90, {"VIADD", kInteger});
    case 0x049:
      return when(sm_version >= 120, {"UVIADD"});
    case 0x04a:
      return when(sm_version >= 120, {"UVIMNMX"});
    case 0x054:
      return when(reads_halves, {"UFHADD"});
    case 0x055:
      return when(reads_halves, {"UFHFMA"});
    case 0x154:
      return when(sm_version >= 120 && (form == 2 || form == 7), {"MOV64IUR", kInteger});
    case 0x18e:
      return when(sm_version >= 90, {"REDG", kGlobalAtomic});
    case 0x1ab:
      return when(form == 2, {"CGAERRBAR"});
    case 0x1c7:
      return when(form == 6, {"UCGABAR_WAIT", kBarrier});
    case 0x1ea:
      return TensorMemoryProduct(instruction);
    default:
      return std::nullopt;
  }
}

}  // namespace

Opcode LookUpOpcode(uint32_t sm_version, const RawInstruction& instruction) {
  return Variant(sm_version, instruction)
      .value_or(kOpcodes[instruction.opcode() & kInstructionMask]);
}

}  // namespace warpline::symbolize
