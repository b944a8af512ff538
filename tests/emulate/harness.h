// Emulates the kernels that the build compiles from kernels/, and sums their counts by source line.

#ifndef WARPLINE_TESTS_EMULATE_HARNESS_H_
#define WARPLINE_TESTS_EMULATE_HARNESS_H_

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "emulate/emulate.h"
#include "symbolize/cubin.h"

namespace warpline::emulate {

class FakeDevice : public Memory {
 public:
  // The address of a buffer whose contents are unknown.
  uint64_t Allocate() { return next_ += uint64_t{1} << 36; }

  template <typename T>
  uint64_t Upload(const std::vector<T>& values) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
    buffers_[Allocate()] = {bytes, bytes + values.size() * sizeof(T)};
    return next_;
  }

  std::span<const uint8_t> At(uint64_t address) override;

 private:
  uint64_t next_ = uint64_t{0x70} << 40;
  std::map<uint64_t, std::vector<uint8_t>> buffers_;
};

// The counts of some instructions, summed.
struct Sums {
  double threads() const { return of.at("thread_inst_executed_pred_on") / executions(); }
  double executions() const { return of.at("inst_executed"); }
  double requests() const { return of.at("inst_executed_op_global"); }
  double sectors() const { return of.at("sectors_mem_global"); }
  double ideal_sectors() const { return of.at("sectors_mem_global_ideal"); }
  double wavefronts() const { return of.at("l1tex_pipe_lsu_wavefronts_mem_shared"); }
  double ideal_wavefronts() const { return of.at("l1tex_pipe_lsu_wavefronts_mem_shared_ideal"); }

  std::map<std::string, double> of;                 // By metric.
  std::optional<recording::UnknownCounts> unknown;  // Of the first that has any.
  std::optional<recording::AccessPattern> pattern;
};

// A test that runs for each of several builds of one source file, such as "counting_90".
class EmulationTest : public testing::TestWithParam<std::string> {
 protected:
  EmulationTest();

  void Load(const std::string& kernel);

  template <typename... Arguments>
  Launch MakeLaunch(const Arguments&... arguments) {
    Launch launch{.memory = &device_};
    size_t index = 0;
    (Append(launch.arguments, index++, &arguments, sizeof(arguments)), ...);
    EXPECT_EQ(index, image_.parameters.size());
    return launch;
  }

  void RunLaunches(const recording::Shape& shape, const std::vector<Launch>& launches);

  template <typename... Arguments>
  void Run(const std::string& kernel, const recording::Shape& shape,
           const Arguments&... arguments) {
    Load(kernel);
    RunLaunches(shape, {MakeLaunch(arguments...)});
  }

  // Of the instructions whose mnemonic begins with `opcode`, and whose inline chain has a line that
  // ends in "// @mark". An empty mark or opcode matches any.
  Sums At(const std::string& mark, const std::string& opcode = "") const;
  // The mark of the line that gave an unknown value.
  std::string MarkOf(const recording::UnknownCounts& unknown) const;

  std::string bytes_;
  std::unique_ptr<symbolize::Cubin> cubin_;
  symbolize::KernelImage image_;
  FakeDevice device_;
  recording::CountedLaunch counts_;

 private:
  void Append(std::string& arguments, size_t index, const void* value, size_t bytes) const;
  std::vector<std::string> MarksAt(const std::string& function, uint32_t pc) const;
};

inline const std::vector<std::string> kCountingBuilds{"counting_75", "counting_80", "counting_90",
                                                      "counting_100", "counting_120"};

inline recording::Shape Linear(uint32_t blocks, uint32_t threads) {
  return {{blocks, 1, 1}, {threads, 1, 1}};
}

}  // namespace warpline::emulate

#endif  // WARPLINE_TESTS_EMULATE_HARNESS_H_
