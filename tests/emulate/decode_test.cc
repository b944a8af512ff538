// Decodes every kind of instruction in real cubins, and compares it with what nvdisasm says.

#include "emulate/decode/decode.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "symbolize/cubin.h"
#include "symbolize/elf_file.h"
#include "tests/emulate/disassembly.h"
#include "tests/recording/scratch_folder.h"
#include "tests/symbolize/every_opcode.h"

namespace warpline::emulate {
namespace {

namespace fs = std::filesystem;
using symbolize::kInstructionBytes;

// One instruction of each kind. Instructions are of a kind if they differ only in registers,
// immediates, offsets and scheduling, so a few thousand stand for millions.
class Kinds {
 public:
  void AddCubin(const fs::path& path) {
    std::ostringstream image;
    image << std::ifstream(path, std::ios::binary).rdbuf();
    const auto elf = symbolize::ElfFile::Parse(image.view());
    ASSERT_TRUE(elf.ok()) << path;
    for (const symbolize::Section& section : elf->sections) {
      for (size_t at = 0; section.is_code() && at < section.data.size(); at += kInstructionBytes) {
        Add(section.data.substr(at, kInstructionBytes));
      }
    }
  }

  const std::string& code() const { return code_; }
  size_t instructions() const { return instructions_; }

 private:
  void Add(std::string_view bytes) {
    const auto [low, high] = *symbolize::ReadAt<std::array<uint64_t, 2>>(bytes, 0);
    const uint64_t form = low >> 9 & 7;
    const bool has_immediate = form == 2 || form == 4;
    const bool guarded = (low >> 12 & 7) != 7;
    const uint64_t low_kind =
        (low & 0xfff) | (guarded ? 0x1000 : 0) | (low >> (has_immediate ? 63 : 59) << 16);
    ++instructions_;
    if (seen_.emplace(low_kind, high >> 8 & 0xfffff).second) code_ += bytes;
  }

  absl::flat_hash_set<std::pair<uint64_t, uint64_t>> seen_;
  std::string code_;
  size_t instructions_ = 0;
};

class DecodeTest : public testing::TestWithParam<uint32_t> {
 protected:
  void SetUp() override {
    if (std::system("command -v nvdisasm >/dev/null") != 0) GTEST_SKIP() << "No nvdisasm on PATH";
  }

  // Those of this architecture in `folder`, by their names.
  void AddCubins(const fs::path& folder) {
    const RE2 name(absl::StrCat(R"(.*[_.](sm_)?)", GetParam(), R"([af]?\.cubin)"));
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (RE2::FullMatch(entry.path().filename().string(), name)) kinds_.AddCubin(entry.path());
    }
  }

  // Runs `command` in the scratch folder. Empty if it fails.
  std::string Output(const std::string& command) const {
    const std::string line =
        absl::StrCat("cd '", scratch_.path().string(), "' && ", command, " >output");
    return std::system(line.c_str()) == 0 ? scratch_.Read("output") : "";
  }

  void ExpectAgreement() {
    scratch_.Write("kinds", kinds_.code());
    std::istringstream lines(Output(
        absl::StrCat("nvdisasm --binary SM", GetParam(), GetParam() >= 90 ? "a" : "", " kinds")));
    const RE2 instruction(R"(\s*/\*([0-9a-f]+)\*/\s+(.*?)\s*;.*)");
    // These are known, and deliberately not emulated.
    const RE2 left_out(
        R"(\b(UTC\w+|LDTM|STTM|UVIRTCOUNT|UMEMSETS|REDAS|TXQ|SURED|PMTRIG|LDGMC|USTGR|UREDGR)\b)");
    size_t compared = 0;
    size_t unknown = 0;
    std::set<int> reported;
    for (std::string line; std::getline(lines, line);) {
      size_t offset = 0;
      std::string text;
      if (!RE2::FullMatch(line, instruction, RE2::Hex(&offset), &text)) continue;
      const Instruction decoded = Decode(GetParam(), kinds_.code(), offset / kInstructionBytes);
      ++compared;
      if (decoded.op == Op::kUnknown || decoded.op == Op::kUnknownControl) {
        if (!RE2::PartialMatch(text, left_out)) ++unknown;
        std::cout << "Not emulated: " << text << "\n";
        continue;
      }
      const std::string difference = DifferenceFrom(text, decoded);
      const int opcode = *symbolize::ReadAt<uint16_t>(kinds_.code(), offset) & 0xfff;
      if (!difference.empty() && reported.insert(opcode).second)
        ADD_FAILURE() << text << ": " << difference;
    }
    EXPECT_EQ(compared, kinds_.code().size() / kInstructionBytes);
    EXPECT_LE(unknown, compared / 100);  // A later compiler may bring a few.
    std::cout << compared << " kinds stand for " << kinds_.instructions() << " instructions.\n";
  }

  recording::ScratchFolder scratch_;
  Kinds kinds_;
};
INSTANTIATE_TEST_SUITE_P(Architectures, DecodeTest,
                         testing::Values(75, 80, 86, 89, 90, 100, 103, 110, 120, 121),
                         testing::PrintToStringParamName());

// With the cubins of the toolkit's libraries, or those in WARPLINE_TEST_CUBINS if that is set.
TEST_P(DecodeTest, AgreesWithNvdisasmOnRealCubins) {
  AddCubins(fs::path(WARPLINE_BINARY_DIR) / "tests/cubins");
  if (const char* folder = std::getenv("WARPLINE_TEST_CUBINS")) {
    AddCubins(folder);
  } else if (std::system("command -v cuobjdump >/dev/null") == 0) {
    for (const char* library : {"libcublas.so", "libcurand.so"}) {
      // It fails if the library is missing, or has no cubin for the architecture.
      Output(absl::StrCat("cuobjdump -xelf .sm_", GetParam(), ". '", WARPLINE_CUDA_LIBRARY_DIR, "/",
                          library, "'"));
    }
    AddCubins(scratch_.path());
  }
  if (kinds_.instructions() == 0)
    GTEST_SKIP() << "No cubin for it; cuobjdump on PATH would give some";
  ExpectAgreement();
}

using DecodeEveryOpcodeTest = symbolize::EveryOpcode;
INSTANTIATE_TEST_SUITE_P(Architectures, DecodeEveryOpcodeTest,
                         testing::Values(75, 90, 100, 110, 120), testing::PrintToStringParamName());

TEST_P(DecodeEveryOpcodeTest, ReadsTheGuardFromTheRightDatapath) {
  std::set<std::string> wrong;
  for (const symbolize::Specimen& specimen : specimens_) {
    if (specimen.guard.empty()) continue;
    const Slot expected = specimen.guard == "UP0" ? kFirstUniformPredicate : kFirstPredicate;
    if (Decode(GetParam(), specimen.code, 0).guard.slot != expected)
      wrong.insert(specimen.mnemonic);
  }
  EXPECT_THAT(wrong, testing::IsEmpty());
}

// Most of these share their number with an instruction that is emulated.
TEST_P(DecodeEveryOpcodeTest, DoesNotComputeOneInstructionAsAnother) {
  const std::map<std::string, uint32_t> result_words{
      {"FADD2", 2},  {"FMUL2", 2},  {"FFMA2", 2},  {"FHADD", 1}, {"FHFMA", 1},
      {"UFHADD", 1}, {"UFHFMA", 1}, {"VHMNMX", 1}, {"OMMA", 4},  {"HSET2", 1}};
  std::set<std::string> wrong;
  for (const symbolize::Specimen& specimen : specimens_) {
    const Instruction decoded = Decode(GetParam(), specimen.code, 0);
    const auto words = result_words.find(specimen.mnemonic);
    const bool has_xor = (specimen.mnemonic == "IADD" || specimen.mnemonic == "IMUL") &&
                         specimen.text.find(".XOR") != std::string::npos;
    if (words == result_words.end() && !has_xor) continue;
    if (decoded.op != Op::kOpaque || (!has_xor && decoded.result.words != words->second)) {
      wrong.insert(specimen.mnemonic);
    }
  }
  EXPECT_THAT(wrong, testing::IsEmpty());
}

// The real cubins have neither of these.
TEST_P(DecodeEveryOpcodeTest, ReadsRareUniformInstructionsAsTheirTwins) {
  const std::map<std::string, Op> twins{{"UVIADD", Op::kAdd}, {"UIABS", Op::kAbsolute}};
  std::set<std::string> present;
  std::set<std::string> emulated;
  for (const symbolize::Specimen& specimen : specimens_) {
    const auto twin = twins.find(specimen.mnemonic);
    if (twin == twins.end()) continue;
    present.insert(specimen.mnemonic);
    const Instruction decoded = Decode(GetParam(), specimen.code, 0);
    if (decoded.op != twin->second) continue;
    emulated.insert(specimen.mnemonic);
    EXPECT_EQ(DifferenceFrom(specimen.text, decoded), "") << specimen.text;
  }
  EXPECT_EQ(emulated, present);
}

TEST(DecodeAnythingTest, NamesOnlySlotsThatExist) {
  std::mt19937_64 random(1);
  size_t known = 0;
  for (uint32_t i = 0; i < 200'000; ++i) {
    const std::array<uint64_t, 2> bits{random(), random()};
    const Instruction in = Decode(i % 2 == 0 ? 80 : 120,
                                  {reinterpret_cast<const char*>(bits.data()), sizeof(bits)}, 0);
    Slot highest = 0;
    const auto note = [&](Slot slot) { highest = std::max(highest, slot); };
    for (const Operand& source : in.sources) ForEachSlot(source, note);
    ForEachSlot(in.address, note);
    ForEachSlot(in.result, note);
    ASSERT_LT(highest, kFirstPredicate) << i;
    ForEachResult(in, note);
    ASSERT_LT(highest, kSlots) << i;
    known += in.op > Op::kUnknown ? 1 : 0;
  }
  EXPECT_GT(known, 20'000);
}

}  // namespace
}  // namespace warpline::emulate
