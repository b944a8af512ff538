// Emulates kernels whose counts on an H100 were recorded, and compares every instruction.

#include <gtest/gtest.h>

#include <cstring>

#include "emulate/emulate.h"
#include "recording/file.h"

namespace warpline::emulate {
namespace {

// Each argument of 8 bytes is a buffer of its own, and each other is `number`.
Launch LaunchOf(const symbolize::KernelImage& image, uint32_t number) {
  Launch launch;
  uint64_t pointer = uint64_t{0x7f} << 40;
  for (const symbolize::Parameter& parameter : image.parameters) {
    const uint64_t value =
        parameter.bytes == sizeof(pointer) ? pointer += uint64_t{1} << 34 : number;
    launch.arguments.resize(parameter.offset + parameter.bytes);
    std::memcpy(&launch.arguments[parameter.offset], &value,
                std::min<size_t>(parameter.bytes, sizeof(value)));
  }
  return launch;
}

// Gives the number of counts that were compared.
size_t ExpectHardwareCounts(const std::string& path, uint32_t number) {
  const absl::StatusOr<recording::Recording> recording =
      recording::Load(WARPLINE_SOURCE_DIR "/" + path);
  EXPECT_TRUE(recording.ok()) << recording.status();
  size_t compared = 0;
  for (const auto& [key, hardware] : recording->counts) {
    if (key.source != recording::CountSource::kHardware) continue;
    const auto image =
        symbolize::ReadKernelImage(recording->cubins.at(key.kernel.cubin), key.kernel.name);
    const Launch launch = LaunchOf(*image, number);
    recording::CountedLaunch emulated = *Emulate(*image, key.kernel.cubin, key.shape, {&launch, 1});
    EXPECT_TRUE(emulated.unknown.empty()) << key.kernel.name;
    recording::FunctionCounts theirs = hardware.functions.at(key.kernel);
    recording::FunctionCounts& ours = emulated.functions.at(key.kernel);
    for (const std::string& metric : hardware.metrics) {
      for (const auto& [pc, value] : ours[metric]) theirs[metric].try_emplace(pc, 0);
      for (const auto& [pc, value] : theirs[metric]) {
        EXPECT_NEAR(ours[metric][pc], value, 0.01 * value)
            << key.kernel.name << " " << metric << " at " << pc;
        ++compared;
      }
    }
  }
  return compared;
}

TEST(HardwareTest, TheSolversKernelsHaveTheCountsThatTheGpuGave) {
  EXPECT_GT(ExpectHardwareCounts("tests/recording/versions/2-lines.wlp", 1024), 500);
}

}  // namespace
}  // namespace warpline::emulate
