#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

class SizesTest : public EachCubin {
 protected:
  DecodedInstruction First(const std::string& kernel, Operation operation) const {
    const auto code = cubin_->Decode(Named(kernel));
    const auto found =
        std::ranges::find(code->instructions(), operation, &DecodedInstruction::operation);
    return found == code->instructions().end() ? DecodedInstruction{} : *found;
  }
};

INSTANTIATE_TEST_SUITE_P(Builds, SizesTest, testing::Values("sizes_90a"), EachCubin::Name);

TEST_P(SizesTest, AnAccessHasTheBytesOfItsType) {
  for (const int bytes : {1, 2, 4, 8, 16}) {
    const std::string kernel = absl::StrCat("bytes_", bytes);
    EXPECT_EQ(First(kernel, Operation::kGlobalLoad).access_bytes, bytes);
    EXPECT_EQ(First(kernel, Operation::kGlobalStore).access_bytes, bytes);
  }
}

TEST_P(SizesTest, AProductsWorkFollowsItsShapeAndType) {
  const auto expect = [&](int m, int n, int k, const char* type, int bits) {
    const std::string kernel = absl::StrCat("m", m, "n", n, "k", k, "_", type);
    const DecodedInstruction product = First(kernel, Operation::kTensor);
    // Each warp of a group takes 16 of the rows. A unit of work is 16 x 8 x 4 in 16 bits.
    EXPECT_EQ(product.tensor_work, n * k * bits / (8 * 4 * 16)) << kernel;
    EXPECT_EQ(product.tensor_bits, bits) << kernel;
  };
  expect(16, 8, 8, "f16", 16);
  expect(16, 8, 16, "f16", 16);
  expect(16, 8, 16, "bf16", 16);
  expect(16, 8, 4, "tf32", 32);
  expect(16, 8, 8, "tf32", 32);
  expect(16, 8, 16, "s8", 8);
  expect(16, 8, 32, "s8", 8);
  expect(64, 8, 16, "f16", 16);
  expect(64, 16, 16, "f16", 16);
  expect(64, 8, 8, "tf32", 32);
  expect(64, 8, 32, "e4m3", 8);
}

}  // namespace
}  // namespace warpline::symbolize
