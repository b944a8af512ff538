#include "tests/symbolize/every_opcode.h"

#include <re2/re2.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "symbolize/cubin.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::symbolize {
namespace {

constexpr __uint128_t At(uint32_t first, __uint128_t value) { return value << first; }

// Some opcodes are valid only with certain modifiers, and some change their name with them.
constexpr std::array kModifiers{
    At(0, 0),
    At(63, 1),
    At(72, 1),
    At(72, 3),
    At(72, 15),
    At(76, 1),
    At(81, 63) | At(87, 7),
    At(73, 1) | At(77, 1) | At(84, 1),
    At(75, 2) | At(84, 2),
    At(75, 2) | At(84, 3),
};

// Each has a guard that is always true, and holds no scoreboard.
std::string Candidates() {
  constexpr __uint128_t kCommon = At(12, 7) | At(105, 1) | At(109, 1) | At(110, 7) | At(113, 7);
  std::string code;
  for (uint32_t opcode = 0; opcode < 1 << 12; ++opcode) {
    for (const __uint128_t modifiers : kModifiers) {
      for (const __uint128_t uniform_operand : {At(91, 0), At(91, 1)}) {
        const __uint128_t bits = opcode | modifiers | uniform_operand | kCommon;
        code.append(reinterpret_cast<const char*>(&bits), sizeof(bits));
      }
    }
  }
  return code;
}

// Leaves out the instructions whose addresses are in nvdisasm's `errors`.
std::string WithoutRefused(const std::string& code, const std::string& errors) {
  const RE2 address("at address 0x([0-9a-f]+)");
  std::vector<bool> refused(code.size() / kInstructionBytes);
  re2::StringPiece rest(errors);
  for (size_t at = 0; RE2::FindAndConsume(&rest, address, RE2::Hex(&at));) {
    refused.at(at / kInstructionBytes) = true;
  }
  std::string kept;
  for (size_t i = 0; i < refused.size(); ++i) {
    if (!refused[i]) kept.append(code, i * kInstructionBytes, kInstructionBytes);
  }
  return kept;
}

}  // namespace

void EveryOpcode::SetUp() {
  const std::string target = "SM" + std::to_string(GetParam()) + (GetParam() >= 90 ? "a" : "");
  if (std::system(("nvdisasm --help 2>/dev/null | grep -q " + target).c_str()) != 0) {
    GTEST_SKIP() << "No nvdisasm for " << target << " on PATH";
  }
  const recording::ScratchFolder scratch;
  const std::string command = "cd '" + scratch.path().string() +
                              "' && nvdisasm --no-dataflow --binary " + target +
                              " code >text 2>errors";
  // nvdisasm prints no instruction until it accepts them all.
  std::string code = Candidates();
  for (scratch.Write("code", code); std::system(command.c_str()) != 0;
       scratch.Write("code", code)) {
    const size_t before = code.size();
    code = WithoutRefused(code, scratch.Read("errors"));
    ASSERT_LT(code.size(), before) << scratch.Read("errors");
  }
  // The guards change only now, since with them nvdisasm refuses some candidates without an
  // address.
  for (size_t at = 0; at < code.size(); at += kInstructionBytes) code[at + 1] &= 0x0f;
  scratch.Write("code", code);
  ASSERT_EQ(std::system(command.c_str()), 0) << scratch.Read("errors");
  const RE2 instruction(R"(\s*/\*([0-9a-f]+)\*/\s+((?:@(\S+)\s+)?(\w+).*?)\s*;.*)");
  std::istringstream lines(scratch.Read("text"));
  for (std::string line; std::getline(lines, line);) {
    size_t at = 0;
    Specimen found;
    if (RE2::FullMatch(line, instruction, RE2::Hex(&at), &found.text, &found.guard,
                       &found.mnemonic)) {
      found.code = code.substr(at, kInstructionBytes);
      specimens_.push_back(found);
    }
  }
  ASSERT_GT(specimens_.size(), 1000);
}

}  // namespace warpline::symbolize
