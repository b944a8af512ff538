#include "symbolize/trim.h"

#include "symbolize/elf_file.h"
#include "tests/symbolize/cubins.h"

namespace warpline::symbolize {
namespace {

// Only large cubins are trimmed.
std::string Padded(const std::string& image) { return image + std::string(1 << 20, '\0'); }

std::string WithoutLineTable(const std::string& image) {
  ElfFile elf = *ElfFile::Parse(image);
  elf.sections[elf.Find(".debug_line") - elf.sections.data()].data = {};
  return WriteElf(elf.header, elf.sections);
}

TEST(TrimTest, KeepsTheCodeAskedForAndEveryFunctionsResources) {
  for (const std::string& image :
       {CubinImage("no_lines"), WithoutLineTable(CubinImage("all_120"))}) {
    const std::string trimmed = Trim(Padded(image), {"divide", "spill", "absent"});
    EXPECT_LT(trimmed.size(), image.size() * 2 / 3);
    const auto before = OpenImage(image), after = OpenImage(trimmed);
    ASSERT_EQ(after->functions().size(), before->functions().size());
    for (const Function& old : before->functions()) {
      const Function& now = FunctionNamed(*after, old.name);
      const bool kept = old.name == "divide" || old.name == "spill";
      EXPECT_EQ(now.code, kept ? old.code : "");
      EXPECT_EQ(after->Decode(now) != nullptr, kept);
      EXPECT_EQ(now.is_kernel, old.is_kernel);
      EXPECT_EQ(now.resources.value().registers, old.resources.value().registers);
      EXPECT_EQ(now.resources.value().static_shared_bytes,
                old.resources.value().static_shared_bytes);
      if (!kept) continue;
      EXPECT_EQ(now.spill_pcs, old.spill_pcs);
      EXPECT_EQ(now.subroutines.size(), old.subroutines.size());
    }
  }
}

TEST(TrimTest, KeepsWhatTheKeptFunctionsMayCall) {
  const auto cubin =
      OpenImage(Trim(Padded(WithoutLineTable(CubinImage("linked_90"))), {"indirect"}));
  EXPECT_FALSE(FunctionNamed(*cubin, "_Z7Doubledf").code.empty());
  EXPECT_TRUE(FunctionNamed(*cubin, "_Z8Outlinedf").code.empty());
}

TEST(TrimTest, KeepsASymbolTableWhoseTypeIsDamaged) {
  const std::string image = CubinImage("no_lines");
  ElfFile elf = *ElfFile::Parse(image);
  elf.sections[elf.Find(".symtab") - elf.sections.data()].header.sh_type = SHT_PROGBITS;
  const auto cubin = OpenImage(Trim(Padded(WriteElf(elf.header, elf.sections)), {"divide"}));
  EXPECT_EQ(cubin->functions().size(), OpenImage(image)->functions().size());
}

TEST(TrimTest, LeavesAloneWhatHasLinesOrIsSmallOrUnreadable) {
  for (const std::string& image : {Padded(CubinImage("all_90")), Padded("not a cubin"),
                                   WithoutLineTable(CubinImage("triton"))}) {
    EXPECT_TRUE(Trim(image, {}) == image);
  }
}

}  // namespace
}  // namespace warpline::symbolize
