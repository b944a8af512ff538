#include "api/finish.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <utime.h>

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::api {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

// The least that has a line. The assembler notes the size and time of FILE, if it exists.
constexpr char kOneLinePtx[] = R"(.version 8.0
.target sm_90
.address_size 64
.file 1 "FILE"
.visible .entry KERNEL() {
  .loc 1 1 0
  ret;
}
)";

class Finishing : public ::testing::Test {
 protected:
  // Adds a sampled kernel from the file `name`, in a cubin of its own.
  void Compile(const std::string& kernel, const std::string& name) {
    folder_.Write("k.ptx", absl::StrReplaceAll(kOneLinePtx,
                                               {{"FILE", absl::CEscape((folder_ / name).string())},
                                                {"KERNEL", kernel}}));
    const std::string command = "cd '" + folder_.path().string() +
                                "' && '" WARPLINE_NVCC "' -cubin -arch=sm_90 -lineinfo k.ptx";
    ASSERT_EQ(std::system(command.c_str()), 0);
    const recording::CubinId id = recording_.cubins.size() + 1;
    recording_.cubins[id] = folder_.Read("k.cubin");
    recording_.samples[{{id, kernel}}]["wait"][0].samples = 1;
  }

  void Write(const std::string& name, const std::string& text, std::time_t time = 1000) {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << text;
    const utimbuf times{time, time};
    ASSERT_EQ(utime((folder_ / name).c_str(), &times), 0);
  }

  // The texts that Finish embeds, in the order of their keys, with a mark on those edited.
  std::vector<std::string> Embedded(const FinishOptions& options = {}) const {
    recording::Recording finished = recording_;
    Finish(finished, options);
    std::vector<std::string> texts;
    for (const auto& [key, source] : finished.sources) {
      texts.push_back(source.text + (source.edited ? " (edited)" : ""));
    }
    return texts;
  }

  recording::ScratchFolder folder_;
  recording::Recording recording_;
};

TEST_F(Finishing, EmbedsASourceByteForByteUnlessSwitchedOff) {
  const std::string text = "\xef\xbb\xbfvoid scan() {}\r\n\t\xe9";
  Write("a b.cu", text);
  Compile("scan", "a b.cu");
  EXPECT_THAT(Embedded(), ElementsAre(text));
  EXPECT_THAT(Embedded({.sources = Sources::kWithhold}), IsEmpty());
}

TEST_F(Finishing, FlagsAnEditAndLeavesOutWhatIsAnotherFile) {
  Write("a.cu", "scan(1)");
  Compile("scan", "a.cu");
  Write("a.cu", "scan(2)", 2000);
  EXPECT_THAT(Embedded(), ElementsAre("scan(2) (edited)"));
  Write("a.cu", "\nscan(1)");
  EXPECT_THAT(Embedded(), ElementsAre("\nscan(1) (edited)"));
  Write("a.cu", "rescanned()", 2000);
  EXPECT_THAT(Embedded(), IsEmpty());
  std::filesystem::remove(folder_ / "a.cu");
  EXPECT_THAT(Embedded(), IsEmpty());
  ASSERT_EQ(mkfifo((folder_ / "a.cu").c_str(), 0600), 0);
  EXPECT_THAT(Embedded(), IsEmpty());
}

TEST_F(Finishing, EmbedsASourceWhosePathHasAccents) {
  Write("données/a.cu", "void scan()");
  Compile("scan", "données/a.cu");
  EXPECT_THAT(Embedded(), ElementsAre("void scan()"));
}

TEST_F(Finishing, EmbedsGeneratedPythonButNoInstalledPackage) {
  Write("torchinductor_me/ab/cab.py", "def fused():");
  Compile("fused", "torchinductor_me/ab/cab.py");
  Write("site-packages/triton/standard.py", "def largest():");
  Compile("largest", "site-packages/triton/standard.py");
  EXPECT_THAT(Embedded(), ElementsAre("def fused():"));
}

TEST_F(Finishing, WithNoTimeInTheLineTableOnlyPythonIsTakenFromDisk) {
  Compile("scan", "made_up.cu");
  Compile("softmax", "model.py");
  Write("made_up.cu", "void scan()");
  Write("model.py", "def softmax():", 1000);
  EXPECT_THAT(Embedded({.started = 1500}), ElementsAre("def softmax():"));
  EXPECT_THAT(Embedded({.started = 500}), ElementsAre("def softmax(): (edited)"));
}

TEST_F(Finishing, AFileThatALineDirectiveNamesIsNoSourceForThat) {
  for (const char* name : {"passwords", "notes.txt", "keys.h", "settings.py"}) {
    Write(name, "token = 'hunter2'");
    Compile("scan", name);
  }
  Write("shadow", "root:x");
  Compile("root", "shadow");
  EXPECT_THAT(Embedded(), IsEmpty());
}

TEST_F(Finishing, ASourceNeedNotNameItsKernel) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"body.def", "x += 1;"},
      {"helpers.py", "@triton.jit\r\ndef helper():"},
      {"kernel.jinja", "__global__ void {{name}}()"},
      {"macro.cu", "#include \"./body.def\"\nDEFINE(add)"}};
  for (const auto& [name, text] : files) {
    Write(name, text);
    Compile("add_kernel", name);
  }
  EXPECT_EQ(Embedded().size(), files.size());
}

TEST_F(Finishing, ARecordingFromElsewhereGetsOnlyGpuCodeByGuessingNames) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"données/shadow", "root:x"},
      {"données/login.cc", "void root();"},
      {"settings.py", "root = 'hunter2'"},
      {"model.py", "@triton.jit\ndef root():"}};
  for (const auto& [name, text] : files) {
    Compile("root", name);
    Write(name, text);
  }
  EXPECT_THAT(Embedded({.sources = Sources::kEmbedForStranger}), ElementsAre(files.back().second));
}

TEST_F(Finishing, ProgramsOfOneNameStayApart) {
  Compile("first", "default_program");
  Compile("second", "default_program");
  const auto given = [&](std::vector<SourceText> texts) {
    return Embedded({.sources = Sources::kWithhold, .texts = std::move(texts)});
  };
  EXPECT_THAT(given({{"default_program", "B", "second"}, {"default_program", "A", "first"}}),
              ElementsAre("A", "B"));
  EXPECT_THAT(given({{"", "second()"}, {"", "first()"}}), ElementsAre("first()", "second()"));
  EXPECT_THAT(given({{"default_program", "second()"}}), ElementsAre("second()"));
  EXPECT_THAT(given({{"", "first(1)"}, {"", "first(2)"}, {"program", "second()"}}), IsEmpty());
}

TEST_F(Finishing, DropsOnlyTheCubinsThatNothingRefersTo) {
  for (recording::CubinId id = 1; id <= 5; ++id) recording_.cubins[id] = "not ELF";
  recording_.samples[{{1, "k"}}]["wait"][0].samples = 1;
  recording_.processes[1].gpus[0].launches[{2, "k"}][{}].count = 1;
  recording_.counts[{{1, "k"}}].functions[{4, "callee"}];
  Finish(recording_, {});
  EXPECT_THAT(recording_.cubins, ElementsAre(Key(1), Key(2), Key(4)));
  EXPECT_EQ(recording_.cubins[1], "not ELF");
}

}  // namespace
}  // namespace warpline::api
