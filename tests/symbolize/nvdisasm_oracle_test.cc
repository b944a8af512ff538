#include <re2/re2.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "symbolize/flow_graph.h"
#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

struct Disassembled {
  std::string opcode;
  std::string label;  // That it branches to.
};
struct Disassembly {
  std::map<std::string, std::vector<Disassembled>> functions;
  std::map<std::string, uint32_t> labels;
};

Disassembly Disassemble(const std::string& path) {
  const RE2 section(R"(\s*\.section\s+\.text\.([^,]+),)");
  const RE2 label(R"((\S+):$)");
  const RE2 instruction(R"(\s*/\*[0-9a-f]+\*/\s+(?:@\S+\s+)?(\w+)[^`]*(?:`\((\S+)\))?)");
  std::istringstream output(OutputOf("nvdisasm", path));
  Disassembly result;
  std::string function;
  for (std::string line; std::getline(output, line);) {
    re2::StringPiece text(line);
    std::string name;
    Disassembled found;
    if (RE2::Consume(&text, section, &function)) continue;
    if (RE2::Consume(&text, label, &name)) {
      result.labels[name] = result.functions[function].size() * kInstructionBytes;
    } else if (RE2::Consume(&text, instruction, &found.opcode, &found.label)) {
      result.functions[function].push_back(found);
    }
  }
  return result;
}

class NvdisasmOracleTest : public EachCubin {
  void SetUp() override {
    if (std::system("command -v nvdisasm >/dev/null") != 0) GTEST_SKIP() << "No nvdisasm on PATH";
  }
};
INSTANTIATE_TEST_SUITE_P(Builds, NvdisasmOracleTest,
                         testing::Values("all_75", "all_80", "all_90", "all_100", "all_120",
                                         "recent_90a", "recent_100a", "recent_120a", "debug_90",
                                         "cub"),
                         EachCubin::Name);

TEST_P(NvdisasmOracleTest, OpcodesAndBranchTargetsAreThoseOfNvdisasm) {
  const Disassembly theirs = Disassemble(CubinPath(GetParam()));
  size_t total = 0, unknown = 0, branches = 0;
  for (const Function& function : cubin_->functions()) {
    const auto code = cubin_->Decode(function);
    const std::vector<Disassembled>& expected = theirs.functions.at(function.name);
    ASSERT_EQ(code->instructions().size(), expected.size()) << function.name;
    for (uint32_t i = 0; i < expected.size(); ++i, ++total) {
      const std::string_view opcode = code->instructions()[i].opcode;
      // A later compiler may use instructions that we do not know. None may be misnamed.
      unknown += opcode.empty();
      if (opcode.empty()) continue;
      ASSERT_EQ(opcode, expected[i].opcode) << function.name << " #" << i;
      const auto target = DirectTarget(cubin_->sm_version(), function, i * kInstructionBytes);
      if (opcode != "BRA" && !target) continue;
      ASSERT_EQ(target, theirs.labels.at(expected[i].label)) << function.name << " #" << i;
      ++branches;
    }
  }
  EXPECT_LE(unknown, total / 500);
  EXPECT_GT(branches, 0);
}

}  // namespace
}  // namespace warpline::symbolize
