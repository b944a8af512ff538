// Asks nvdisasm about every opcode of an architecture, including those that no compiler emits yet.

#ifndef WARPLINE_TESTS_SYMBOLIZE_EVERY_OPCODE_H_
#define WARPLINE_TESTS_SYMBOLIZE_EVERY_OPCODE_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

namespace warpline::symbolize {

struct Specimen {
  std::string code;   // One instruction.
  std::string guard;  // "P0" or "UP0", or empty if the instruction cannot have one.
  std::string mnemonic;
  std::string text;  // The whole instruction.
};

// A test that runs for each SM version. It is skipped if nvdisasm is missing or too old for that.
class EveryOpcode : public testing::TestWithParam<uint32_t> {
 public:
  static auto Architectures() {
    return testing::Values(75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121);
  }

 protected:
  void SetUp() override;

  // Those that nvdisasm accepts, of all values of the low 12 bits with several of the upper bits.
  std::vector<Specimen> specimens_;
};

}  // namespace warpline::symbolize

#endif  // WARPLINE_TESTS_SYMBOLIZE_EVERY_OPCODE_H_
