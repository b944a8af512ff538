#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

#include "symbolize/elf_file.h"
#include "tests/symbolize/cubins.h"
#include "tests/symbolize/exercise.h"

namespace warpline::symbolize {
namespace {

using ::testing::HasSubstr;

std::string Refusal(std::string_view image) {
  return std::string(Cubin::Open(image).status().message());
}

std::string WithSection(const std::string& image, std::string_view name, std::string_view data) {
  ElfFile elf = *ElfFile::Parse(image);
  elf.sections[elf.Find(name) - elf.sections.data()].data = data;
  return WriteElf(elf.header, elf.sections);
}

// The Triton cubin, with its first instruction inlined `depth` deep.
std::string InlinedDeep(uint32_t depth) {
  const std::string image = CubinImage("triton");
  const ElfFile elf = *ElfFile::Parse(image);
  const uint64_t address = elf.Relocations(*elf.Find(".rela.debug_line")).at(0).offset;
  std::string table(elf.Find(".debug_line")->data.substr(0, address + sizeof(uint64_t)));
  for (uint32_t row = 0; row < depth; ++row) {
    // The row before is the context, as a LEB128 of two bytes; then DW_LNS_copy.
    table += {0, 4, '\x90', static_cast<char>(row | 0x80), static_cast<char>(row >> 7), 0, 1};
  }
  table += {2, kInstructionBytes, 0, 1, 1};  // Advance, and end the sequence.
  const uint32_t length = table.size() - sizeof(uint32_t);
  std::memcpy(table.data(), &length, sizeof(length));
  return WithSection(image, ".debug_line", table);
}

TEST(DamagedTest, WhatIsNoCubinIsCalledSo) {
  EXPECT_THAT(Refusal(""), HasSubstr("empty"));
  EXPECT_THAT(Refusal(KernelSource("calls.cu")), HasSubstr("no ELF file"));
  std::string host = CubinImage("triton");
  host[offsetof(Elf64_Ehdr, e_machine)] = EM_X86_64;
  EXPECT_THAT(Refusal(host), HasSubstr("cuobjdump"));
}

TEST(DamagedTest, ACutCubinIsRefused) {
  const std::string image = CubinImage("triton");
  const ElfFile elf = *ElfFile::Parse(image);
  const size_t needed = elf.header.e_shoff + elf.sections.size() * sizeof(Elf64_Shdr);
  for (size_t size = SELFMAG; size < needed; size += 7) {
    ASSERT_THAT(Refusal(image.substr(0, size)), HasSubstr("cut short")) << size;
  }
}

TEST(DamagedTest, ABrokenLineTableLosesOnlyTheLines) {
  const auto cubin = OpenImage(WithSection(CubinImage("all_90"), ".debug_line", "nonsense"));
  EXPECT_FALSE(cubin->has_lines());
  EXPECT_EQ(FunctionNamed(*cubin, "spill").resources.value().registers, 24);
}

TEST(DamagedTest, RandomDamageGivesAnErrorOrSoundAnswers) {
  std::mt19937 random(1);
  for (const char* name : {"linked_80", "linked_90", "dopt", "debug_90"}) {
    const std::string image = CubinImage(name);
    const ElfFile elf = *ElfFile::Parse(image);
    // Most of a cubin is never read, so aim at what is.
    std::vector<std::string_view> targets = {std::string_view(image).substr(elf.header.e_shoff)};
    for (const Section& section : elf.sections) {
      if (section.name.ends_with("debug_line") || section.name.ends_with("debug_info") ||
          section.name == ".symtab" || section.name == ".nv.info" ||
          section.name == ".nv.callgraph" || section.name.ends_with(".pick")) {
        if (!section.data.empty()) targets.push_back(section.data);
      }
    }
    int opened = 0;
    const int rounds = image.size() > 100'000 ? 12 : 150;
    for (int round = 0; round < rounds; ++round) {
      std::string damaged = image;
      const std::string_view target = targets[random() % targets.size()];
      for (int i = 0; i < 4; ++i) {
        damaged[target.data() - image.data() + random() % target.size()] =
            static_cast<char>(random());
      }
      const auto cubin = Cubin::Open(damaged);
      opened += cubin.ok();
      if (cubin.ok()) {
        ASSERT_TRUE(IsSound(**cubin)) << name << " round " << round;
      }
    }
    EXPECT_GT(opened, rounds / 3);
  }
}

TEST(LimitsTest, AHugeCubinIsRefusedWithoutBeingRead) {
  const size_t size = kMaxCubinBytes + 1;
  void* unreadable = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(unreadable, MAP_FAILED);
  EXPECT_THAT(Refusal({static_cast<char*>(unreadable), size}), HasSubstr("limit of 1024 MiB"));
  munmap(unreadable, size);
}

TEST(LimitsTest, AHugeLineTableIsRefused) {
  const std::string table(kMaxLineTableBytes + 1, '\0');
  EXPECT_THAT(Refusal(WithSection(CubinImage("triton"), ".debug_line", table)),
              HasSubstr("line table is larger"));
}

TEST(LimitsTest, ALineTableWhosePathsWouldFillMemoryIsNotRead) {
  const std::string image = CubinImage("triton");
  constexpr size_t kFoldersAt = 24;
  std::string table(ElfFile::Parse(image)->Find(".debug_line")->data.substr(0, kFoldersAt));
  table += std::string(1 << 20, 'd') + '\0' + '\0';
  for (int i = 0; i < 100'000; ++i) table += {'f', 0, 1, 0, 0};  // 100 GB of paths.
  table += '\0';
  const uint32_t length = table.size() - 4, header_length = table.size() - 10;
  std::memcpy(&table[0], &length, sizeof(length));
  std::memcpy(&table[6], &header_length, sizeof(header_length));
  EXPECT_TRUE(OpenImage(WithSection(image, ".debug_line", table))->files().empty());
}

TEST(LimitsTest, CodeInlinedTooDeepHasNoLines) {
  const auto depth_seen = [](uint32_t depth) {
    const auto cubin = OpenImage(InlinedDeep(depth));
    return cubin->Frames(cubin->functions()[0], 0).size();
  };
  EXPECT_EQ(depth_seen(kMaxInlineDepth), kMaxInlineDepth);
  EXPECT_EQ(depth_seen(kMaxInlineDepth + 1), 0);
}

}  // namespace
}  // namespace warpline::symbolize
