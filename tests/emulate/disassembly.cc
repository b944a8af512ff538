#include "tests/emulate/disassembly.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "emulate/execute/float_format.h"

namespace warpline::emulate {
namespace {

using Names = std::vector<std::string>;

struct Text {
  std::string guard;
  std::string mnemonic;
  Names modifiers;
  Names values;      // Registers, numbers, constants and addresses.
  Names predicates;  // Those that are not simply true.

  bool Has(const std::string& modifier) const {
    return std::ranges::count(modifiers, modifier) > 0;
  }
};

std::string Name(Slot slot) {
  if (slot == kZero) return "RZ";
  if (slot == kTrue) return "PT";
  if (slot >= kFirstUniformPredicate) return absl::StrCat("UP", slot - kFirstUniformPredicate);
  if (slot >= kFirstPredicate) return absl::StrCat("P", slot - kFirstPredicate);
  if (slot >= kFirstBarrier) return absl::StrCat("B", slot - kFirstBarrier);
  return slot >= kFirstUniform ? absl::StrCat("UR", slot - kFirstUniform) : absl::StrCat("R", slot);
}

std::string Name(Predicate predicate) {
  return (predicate.negated ? "!" : "") + Name(predicate.slot);
}

std::string Hex(int64_t value) {
  return absl::StrCat(value < 0 ? "-0x" : "0x",
                      absl::Hex(value < 0 ? -static_cast<uint64_t>(value) : value));
}

std::string Number(double value) {
  return std::isnan(value) ? "nan" : absl::StrFormat("%a", value);
}

std::string Bracketed(const Names& terms) {
  return absl::StrCat("[", absl::StrJoin(terms, "+"), "]");
}

std::string Name(const Address& address) {
  Names terms;
  if (address.base != kZero) {
    terms.push_back(absl::StrCat(Name(address.base), address.base_words == 2 ? ".64" : "",
                                 address.shift > 0 ? absl::StrCat(".X", 1 << address.shift) : ""));
  }
  if (address.uniform != kZero) terms.push_back(Name(address.uniform));
  if (address.offset != 0) terms.push_back(Hex(address.offset));
  return Bracketed(terms);
}

bool ReadsFloats(const Instruction& in) {
  return in.op >= Op::kFloatAdd && in.op <= Op::kHalfCompare &&
         (in.op != Op::kConvert || IsFloat(in.from));
}

void AddImmediate(const Instruction& in, const Operand& operand, Names& names) {
  if (!ReadsFloats(in)) {
    return names.push_back(Hex(operand.words == 2 ? operand.value : operand.value & UINT32_MAX));
  }
  if (in.op >= Op::kHalfAdd) {
    names.push_back(Number(FloatValue(operand.value >> 16, in.from)));
    return names.push_back(Number(FloatValue(operand.value & 0xffff, in.from)));
  }
  const bool upper = in.op == Op::kSpecialFunction &&
                     (in.mode == kReciprocalOfDouble || in.mode == kReciprocalRootOfDouble);
  names.push_back(Number(FloatValue(operand.value << (upper ? 32 : 0),
                                    upper || operand.words == 2 ? Type::kF64 : Type::kF32)));
}

void AddOperand(const Instruction& in, const Operand& operand, Names& names) {
  if (operand.kind == Operand::Kind::kNone) return;
  if (operand.kind == Operand::Kind::kImmediate) return AddImmediate(in, operand, names);
  std::string name = Name(operand.slot);
  if (operand.kind == Operand::Kind::kConstant) {
    name = absl::StrCat(
        "c[", Hex(operand.bank), "]",
        Name(Address{.base = operand.slot, .offset = static_cast<int32_t>(operand.value)}));
  }
  if (operand.absolute) name = "|" + name + "|";
  if (operand.part != 0 && in.op >= Op::kHalfAdd)
    name += operand.part == Operand::kLowTwice ? ".H0_H0" : ".H1_H1";
  if (operand.part != 0 && in.op < Op::kHalfAdd) {
    name += BytesOf(in.from) == 1 ? absl::StrCat(".B", operand.part) : ".H1";
  }
  names.push_back((operand.negated ? "-" : "") + name);
}

Text Describe(const Instruction& in) {
  Text text{.guard = Name(in.guard)};
  AddOperand(in, in.result, text.values);
  if (in.op == Op::kAsyncCopy) text.values.push_back(Name(in.shared_address));
  if ((in.accesses_memory() && in.op != Op::kBulkCopy) || in.op == Op::kQuerySpace) {
    text.values.push_back(Name(in.address));
  }
  for (const Operand& source : in.sources) AddOperand(in, source, text.values);
  const bool has_table = in.op == Op::kLogic || in.op == Op::kPredicateLogic;
  if (has_table || in.op == Op::kShiftAdd) text.values.push_back(Hex(in.mode));
  if (in.op == Op::kPredicateLogic) text.values.push_back(Hex(in.mode2));
  for (const Slot slot : in.predicate_results) {
    if (slot != kTrue) text.predicates.push_back(Name(slot));
  }
  for (const Predicate predicate : in.predicates) {
    if (!predicate.always()) text.predicates.push_back(Name(predicate));
  }
  return text;
}

// nvdisasm marks a long register only where a uniform one could stand beside it.
std::string TidyAddress(const std::string& inside, bool is_long) {
  Names terms;
  for (std::string term : Names(absl::StrSplit(inside, '+'))) {
    if (term.starts_with("RZ") || term == "0x0") continue;
    if (is_long && term[0] == 'R' && term.find('.') == std::string::npos) term += ".64";
    terms.push_back(absl::StrReplaceAll(term, {{".U32", ""}}));
  }
  return Bracketed(terms);
}

Text Parse(std::string line, const Instruction& in) {
  static const RE2 unused(R"(\.reuse|\bg?desc\[UR\w+\]|\s*`\(.*\)|\.ROW|\.COL|\.H0\b|\.B0\b)");
  static const RE2 whole(R"((?:@(\S+) +)?(\S+) *(.*?) *)");
  static const RE2 predicate(R"(!?U?P[0-6T])");
  static const RE2 address(R"((.*)\[([^\]]*)\](.*))");
  static const RE2 number(R"([-+]?(?:[0-9.]+(?:e[-+]\d+)?|INF|[QS]NAN))");
  RE2::GlobalReplace(&line, unused, "");
  absl::StrReplaceAll({{"URZ", "RZ"}, {"UPT", "PT"}, {"~", "-"}, {"] [", "]["}}, &line);
  Text text;
  std::string name;
  std::string operands;
  RE2::FullMatch(line, whole, &text.guard, &name, &operands);
  if (text.guard.empty()) text.guard = "PT";
  text.modifiers = absl::StrSplit(name, '.');
  text.mnemonic = text.modifiers.front();
  const bool is_long = std::ranges::any_of(in.sources, [](const Operand& each) {
    return each.kind == Operand::Kind::kImmediate && each.words == 2;
  });
  for (std::string each :
       Names(absl::StrSplit(operands, absl::ByAnyChar(", "), absl::SkipEmpty()))) {
    std::array<std::string, 3> parts;
    if (RE2::FullMatch(each, predicate)) {
      if (each != "PT") text.predicates.push_back(each);
      continue;
    }
    if (RE2::FullMatch(each, address, &parts[0], &parts[1], &parts[2])) {
      const bool is_shared = in.op == Op::kAsyncCopy && text.values.empty();
      each = parts[0] + TidyAddress(parts[1], text.Has("E") && !is_shared) + parts[2];
    } else if (each.starts_with("-0x") && !is_long) {
      each = Hex(static_cast<uint32_t>(std::strtoll(each.c_str(), nullptr, 16)));
    } else if (each.starts_with("0x")) {
      each = Hex(std::strtoull(each.c_str(), nullptr, 16));
    } else if (RE2::FullMatch(each, number)) {
      each = Number(each.ends_with("NAN") ? std::nan("") : std::strtod(each.c_str(), nullptr));
    }
    text.values.push_back(each);
  }
  return text;
}

// The first of `names` that the text has, as its index; else `otherwise`.
size_t Choice(const Text& text, const Names& names, size_t otherwise) {
  for (const std::string& modifier : text.modifiers) {
    const auto found = std::ranges::find(names, modifier);
    if (found != names.end()) return found - names.begin();
  }
  return otherwise;
}

const Names& TypeNames() {
  static const Names names{"U8",  "S8",  "U16", "S16",  "U32", "S32",
                           "U64", "S64", "F16", "BF16", "F32", "F64"};
  return names;
}

// The type that a conversion names among the integers, or among the floats.
Type NamedType(const Text& text, bool of_floats, size_t which = 0) {
  for (const std::string& modifier : text.modifiers) {
    const auto type =
        static_cast<Type>(std::ranges::find(TypeNames(), modifier) - TypeNames().begin());
    if (type <= Type::kF64 && IsFloat(type) == of_floats && which-- == 0) return type;
  }
  return of_floats ? Type::kF32 : Type::kS32;
}

uint32_t NamedBytes(const Text& text) {
  const Names sizes{"U8",    "S8",    "U16",    "S16", "64",    "S64",   "F64",
                    "F32x2", "F16x4", "BF16x4", "128", "F32x4", "F16x8", "BF16x8"};
  const size_t choice = Choice(text, sizes, sizes.size());
  return choice < 2 ? 1 : choice < 4 ? 2 : choice < 10 ? 8 : choice < sizes.size() ? 16 : 4;
}

bool ComparisonsAgree(const Text& text, const Instruction& in) {
  const Names names{"F",   "LT",  "EQ",  "LE",  "GT",  "NE",  "GE",  "NUM",
                    "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "MAX"};
  return in.mode == Choice(text, names, 0) && in.mode2 == Choice(text, {"AND", "OR", "XOR"}, 3);
}

bool ConversionsAgree(const Text& text, const Instruction& in) {
  const bool from_float = text.mnemonic.find("I2F") == std::string::npos;
  const bool to_float = text.mnemonic.find("F2I") == std::string::npos;
  return in.type == NamedType(text, to_float) &&
         in.from == NamedType(text, from_float, text.mnemonic == "F2F" ? 1 : 0);
}

bool ModifiersAgree(const Text& text, const Instruction& in) {
  const bool is_unsigned = text.Has("U32") || text.Has("U64");
  const bool is_long = text.Has("64") || text.Has("U64") || text.Has("S64");
  const size_t rounding =
      Choice(text, {"", "RM", "RP", "RZ"}, Choice(text, {"", "FLOOR", "CEIL", "TRUNC"}, 0));
  if (in.extended != (text.Has("X") || text.Has("EX")) ||
      static_cast<size_t>(in.rounding) != rounding ||
      in.saturates != (text.Has("SAT") || text.Has("RELU")) ||
      (ReadsFloats(in) && in.flushes != text.Has("FTZ"))) {
    return false;
  }
  switch (in.op) {
    case Op::kMove:
      if (in.bytes != 0) return in.bytes == NamedBytes(text);
      [[fallthrough]];
    case Op::kAdd:
    case Op::kSelect:
      return is_long == (in.result.words == 2);
    case Op::kMultiplyAdd:
      return is_unsigned != IsSigned(in.type) && in.high == text.Has("HI") &&
             text.Has("WIDE") == (in.result.words == 2);
    case Op::kShiftAdd:
      return in.high == text.Has("HI") && IsSigned(in.type) == text.Has("SX32");
    case Op::kFunnelShift:
      return in.type == NamedType(text, false) && in.high == text.Has("HI") &&
             in.right == text.Has("R") && in.wraps == text.Has("W");
    case Op::kCompare:
      return ComparisonsAgree(text, in) && in.type == NamedType(text, false);
    case Op::kFloatCompare:
    case Op::kHalfCompare:
      return ComparisonsAgree(text, in) && (in.from == Type::kBF16) == text.Has("BF16_V2");
    case Op::kMinMax:
    case Op::kAddMinMax:
    case Op::kExtend:
      return in.type == NamedType(text, false) && in.wraps == text.Has("W");
    case Op::kFindLeadingOne:
      return in.type == NamedType(text, false) && in.high == text.Has("SH");
    case Op::kFloatMultiply:
      return in.mode == Choice(text, {"", "D8", "D4", "D2", "", "M2", "M4", "M8"}, 4);
    case Op::kSpecialFunction:
      return in.mode ==
             Choice(text,
                    {"COS", "SIN", "EX2", "LG2", "RCP", "RSQ", "RCP64H", "RSQ64H", "SQRT", "TANH"},
                    99);
    case Op::kConvert:
    case Op::kRound:
      return ConversionsAgree(text, in);
    case Op::kPackFloats:
      return (in.type == Type::kBF16) == text.Has("BF16") && text.Has("PACK_AB");
    case Op::kHalfAdd:
    case Op::kHalfMultiply:
    case Op::kHalfFma:
      return (in.from == Type::kBF16) == text.Has("BF16_V2") &&
             (in.type == Type::kF32) == text.Has("F32");
    case Op::kShuffle:
      return in.mode == Choice(text, {"IDX", "UP", "DOWN", "BFLY"}, 99);
    case Op::kVote:
    case Op::kMatch:
      return in.mode == Choice(text, {"ALL", "ANY", "EQ"}, 99);
    case Op::kReduce:
      return in.mode == Choice(text, {"AND", "OR", "XOR", "SUM", "MIN", "MAX"}, 0) &&
             IsSigned(in.type) == text.Has("S32");
    case Op::kLoad:
      return in.bytes == NamedBytes(text) &&
             IsSigned(in.type) == (text.Has("S8") || text.Has("S16")) &&
             in.read_only == text.Has("CONSTANT") &&
             in.is_volatile ==
                 ((text.Has("STRONG") || text.Has("MMIO")) && (text.Has("GPU") || text.Has("SYS")));
    case Op::kStore:
      return in.bytes == NamedBytes(text);
    case Op::kAtomic:
      return in.bytes == NamedBytes(text) && (in.mode == kCountingAtomic) == text.Has("POPC") &&
             (in.space == Space::kGlobal ||
              (in.mode == kCompareAndSwap) == (text.Has("CAS") || text.Has("CAST")));
    case Op::kAsyncCopy:
      return in.bytes == NamedBytes(text) && in.bypasses_cache == text.Has("BYPASS");
    case Op::kMatrixLoad:
    case Op::kMatrixStore:
      return in.mode == Choice(text, {"", "", "2", "", "4"}, 1);
    case Op::kBranch:
      return in.mode == Choice(text, {"", "ANY", "DIV", "CONV"}, 0);
    default:
      return true;
  }
}

// The operands that are not emulated are left out of ours, so for these they need only be among
// nvdisasm's.
bool ReadsOnlySome(const Text& text, const Instruction& in) {
  return in.is_control() || in.op <= Op::kUnknown || in.op == Op::kAtomic ||
         in.op == Op::kMatrixStore || in.op == Op::kBulkCopy || in.op == Op::kTensorCopy ||
         in.op == Op::kSpecialRegister || in.op == Op::kFence || in.op == Op::kVote ||
         in.op == Op::kPackPredicates || in.op == Op::kUnpackPredicates ||
         text.mnemonic == "USETMAXREG";
}

bool AreAmong(const Names& ours, const Names& theirs) {
  static const std::set<std::string> implied{"RZ", "!PT", "0xffffffff"};
  return std::ranges::all_of(ours, [&](const std::string& each) {
    return implied.contains(each) || std::ranges::any_of(theirs, [&](const std::string& other) {
             return other == each || other.starts_with(each + ".B");
           });
  });
}

}  // namespace

std::string DifferenceFrom(const std::string& text, const Instruction& instruction) {
  const Text theirs = Parse(text, instruction);
  Text ours = Describe(instruction);
  if (instruction.op == Op::kUnknown || theirs.mnemonic == "USETMAXREG") ours.values.clear();
  if (instruction.op == Op::kOpaque) {
    ours.values.clear();
    AddOperand(instruction, instruction.result, ours.values);
  }
  // The long minimum and maximum have a further predicate, which is false wherever they are
  // emulated.
  if (theirs.mnemonic.ends_with("IMNMX") &&
      theirs.predicates.size() == ours.predicates.size() + 1) {
    ours.predicates.emplace_back("!PT");
  }
  if (theirs.mnemonic == "IADD" && instruction.extended) ours.predicates.pop_back();
  const bool same =
      ReadsOnlySome(theirs, instruction)
          ? AreAmong(ours.values, theirs.values) && AreAmong(ours.predicates, theirs.predicates)
          : ours.values == theirs.values && ours.predicates == theirs.predicates;
  if (!same || ours.guard != theirs.guard) {
    return absl::StrCat("we read @", ours.guard, " ", absl::StrJoin(ours.values, ", "), "; ",
                        absl::StrJoin(ours.predicates, ", "));
  }
  const bool emulated = instruction.op > Op::kUnknown;
  return !emulated || ModifiersAgree(theirs, instruction) ? "" : "we read other modifiers";
}

}  // namespace warpline::emulate
