#include <cupti_pcsampling.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

// "path:line", or nothing.
std::string CuptiLine(const std::string& image, const Function& function, uint32_t pc) {
  CUpti_GetSassToSourceCorrelationParams params{.size = CUpti_GetSassToSourceCorrelationParamsSize,
                                                .cubin = image.data(),
                                                .functionName = function.name.c_str(),
                                                .cubinSize = image.size(),
                                                .pcOffset = pc};
  if (cuptiGetSassToSourceCorrelation(&params) != CUPTI_SUCCESS) return "";
  const std::unique_ptr<char, void (*)(void*)> file(params.fileName, std::free),
      folder(params.dirName, std::free);
  if (!file || !folder || params.lineNumber == 0) return "";
  return (std::filesystem::path(folder.get()) / file.get()).lexically_normal().string() + ":" +
         std::to_string(params.lineNumber);
}

bool AgreesWithCupti(const std::string& image, const Cubin& cubin) {
  size_t agreed = 0;
  for (const Function& function : cubin.functions()) {
    for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
      // CUPTI gives a helper the line of whatever precedes it.
      const Subroutine* subroutine = FindSubroutine(function, pc);
      if (subroutine && subroutine->is_helper) continue;
      const std::string ours = InnermostLine(cubin, function, pc);
      const std::string theirs = CuptiLine(image, function, pc);
      if (ours != theirs) {
        std::cerr << function.name << "+" << pc << ": " << ours << " but CUPTI has " << theirs;
        return false;
      }
      agreed += !ours.empty();
    }
  }
  return agreed > 0;
}

using CuptiOracleTest = EachCubin;
INSTANTIATE_TEST_SUITE_P(Builds, CuptiOracleTest,
                         testing::Values("all_75", "all_80", "all_90", "all_100", "all_120",
                                         "debug_75", "debug_90", "dopt", "linked_80", "linked_90",
                                         "linked_debug", "triton", "cub"),
                         EachCubin::Name);

// CUPTI confuses similar cubins within a process, so each gets a child of its own.
TEST_P(CuptiOracleTest, InnermostLinesAreThoseOfCupti) {
  EXPECT_EXIT(std::_Exit(AgreesWithCupti(image_, *cubin_) ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace warpline::symbolize
