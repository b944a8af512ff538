// The cubins that the build compiles from kernels/, and ways to ask about them.

#ifndef WARPLINE_TESTS_SYMBOLIZE_CUBINS_H_
#define WARPLINE_TESTS_SYMBOLIZE_CUBINS_H_

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "symbolize/cubin.h"

namespace warpline::symbolize {

std::string CubinPath(const std::string& name);
std::string CubinImage(const std::string& name);
std::string KernelSource(const std::string& file);

// These throw on failure, which fails the test.
std::unique_ptr<Cubin> OpenImage(std::string_view image);
const Function& FunctionNamed(const Cubin& cubin, std::string_view name);

// The pcs of the instructions with this mnemonic.
std::vector<uint32_t> PcsOf(const Cubin& cubin, const Function& function, std::string_view opcode);

// What `program` prints when given `argument`.
std::string OutputOf(const std::string& program, const std::string& argument);

// "path:line", or nothing.
std::string InnermostLine(const Cubin& cubin, const Function& function, uint32_t pc);

// Frames as "function@mark", where the mark is the word after "// @" on the frame's line.
std::vector<std::string> MarkedChain(const Cubin& cubin, const Function& function, uint32_t pc);

// A test that runs for each of several cubins, by name.
class EachCubin : public testing::TestWithParam<std::string> {
 public:
  static std::string Name(const testing::TestParamInfo<std::string>& info) { return info.param; }

 protected:
  const Function& Named(std::string_view name) const { return FunctionNamed(*cubin_, name); }

  const std::string image_ = CubinImage(GetParam());
  const std::unique_ptr<Cubin> cubin_ = OpenImage(image_);
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_TESTS_SYMBOLIZE_CUBINS_H_
