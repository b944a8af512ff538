#include "cuda/code_image.h"

#include <elf.h>
#include <fatbinary_section.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "tests/sampling/fake/app.h"

namespace warpline::sampling {
namespace {

using fake_cuda::ReadImage;

bool WrappedHasCallees(const std::string& fatbin, int version) {
  const __fatBinC_Wrapper_t wrapper{
      .magic = FATBINC_MAGIC,
      .version = version,
      .data = reinterpret_cast<decltype(wrapper.data)>(fatbin.data())};
  return cuda::ImageHasCallees(&wrapper);
}

TEST(CodeImage, ACubinNeedsLinesAndAFunctionInItsOwnSection) {
  EXPECT_TRUE(cuda::ImageHasCallees(fake_cuda::CubinWithCallees().data()));
  EXPECT_FALSE(cuda::ImageHasCallees(fake_cuda::CubinWithLines().data()));
  EXPECT_FALSE(cuda::ImageHasCallees(ReadImage("image_cloned.cubin").data()));
  EXPECT_FALSE(cuda::ImageHasCallees(ReadImage("image_rdc_plain.cubin").data()));
}

TEST(CodeImage, AFatBinaryNeedsADebugBuildOrLinesAndADeviceLink) {
  EXPECT_TRUE(cuda::ImageHasCallees(ReadImage("image_debug.fatbin").data()));
  EXPECT_FALSE(cuda::ImageHasCallees(ReadImage("image_lines.fatbin").data()));
  EXPECT_TRUE(WrappedHasCallees(ReadImage("image_debug.fatbin"), FATBINC_VERSION));
  EXPECT_FALSE(WrappedHasCallees(ReadImage("image_lines.fatbin"), FATBINC_VERSION));
  EXPECT_TRUE(WrappedHasCallees(ReadImage("image_lines.fatbin"), FATBINC_LINK_VERSION));
  EXPECT_FALSE(WrappedHasCallees(ReadImage("image_plain.fatbin"), FATBINC_LINK_VERSION));
}

TEST(CodeImage, NothingIsReadPastTheEndOfMemory) {
  const size_t page = getpagesize();
  void* const pages =
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  char* const end = static_cast<char*>(pages) + page;
  munmap(end, page);
  for (const std::string& whole :
       {fake_cuda::CubinWithCallees(), ReadImage("image_debug.fatbin")}) {
    for (const size_t size : {0, 4, 20, 63}) {
      whole.copy(end - size, size);
      EXPECT_FALSE(cuda::ImageHasCallees(end - size)) << size;
    }
  }
  EXPECT_FALSE(cuda::ImageHasCallees(nullptr));

  // A whole header, whose table of sections is cut off.
  Elf64_Ehdr header{.e_machine = EM_CUDA, .e_shoff = sizeof(header), .e_shnum = 1};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  EXPECT_FALSE(cuda::ImageHasCallees(std::memcpy(end - sizeof(header), &header, sizeof(header))));
  munmap(pages, page);
}

}  // namespace
}  // namespace warpline::sampling
