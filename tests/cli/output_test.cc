// What the commands may replace, and what they leave of it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/cli/run_fixture.h"

namespace warpline::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Outputs : public InShell {
 protected:
  void SetUp() override {
    ASSERT_EQ(Sh("cp '" WARPLINE_SOURCE_DIR "/examples/recorded/solver_timeline.wlp' a.wlp"), 0);
  }
};

TEST_F(Outputs, NoCommandReplacesAFileOfAnotherKind) {
  for (const std::string name : {"in.dat", "k.cu", "notes", "a.out", "data.tar.gz"}) {
    for (const std::string command :
         {"run -o $F touch ran", "annotate a.wlp -o $F", "report a.wlp --format pprof -o $F",
          "diff a.wlp a.wlp -o $F", "timeline a.wlp -o $F", "merge a.wlp -o $F"}) {
      folder_.Write(name, "weights 10\nbiases 20\n");
      EXPECT_EQ(Sh("F=" + name + "; warpline " + command), 1) << command;
      EXPECT_THAT(err_, HasSubstr(name));
      EXPECT_EQ(folder_.Read(name), "weights 10\nbiases 20\n") << command;
    }
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "ran"));
}

TEST_F(Outputs, EveryOutputCanBeWrittenAgainUnderAnyName) {
  for (const std::string command : {"report a.wlp",
                                    "report a.wlp --kernel none",
                                    "report a.wlp --format json",
                                    "report a.wlp --format csv",
                                    "report a.wlp --format html",
                                    "report a.wlp --format pprof",
                                    "report a.wlp --format folded",
                                    "report a.wlp --format markdown",
                                    "report a.wlp --format sarif",
                                    "diff a.wlp a.wlp --format markdown",
                                    "annotate a.wlp --width 80",
                                    "diff a.wlp a.wlp",
                                    "diff a.wlp a.wlp --format json",
                                    "diff a.wlp a.wlp --format html",
                                    "timeline a.wlp",
                                    "timeline a.wlp --format json",
                                    "timeline a.wlp --format perfetto",
                                    "merge a.wlp",
                                    "symbolize $C",
                                    "symbolize $C --format json",
                                    "emulate $C --kernel scale --grid 1 --block 32 --args ptr"}) {
    const std::string once = "warpline " + command + " -o out";
    EXPECT_EQ(Sh("C=$BUILD/tests/cubins/scale.cubin; : > out; " + once + " && " + once), 0)
        << command << ": " << err_;
  }
}

TEST_F(Outputs, AFileWithTheFormatsExtensionIsReplaced) {
  EXPECT_EQ(Sh(R"(for f in x.txt x.json x.HTML x.WLP; do echo old > $f; done
                  warpline report a.wlp -o x.txt && warpline report a.wlp -o x.json &&
                  warpline report a.wlp --format html -o x.HTML && warpline merge a.wlp -o x.WLP)"),
            0);
  EXPECT_THAT(folder_.Read("x.txt"), HasSubstr("on the GPU"));
}

TEST_F(Outputs, AMergeReplacesOnlyARecordingThatItContains) {
  ASSERT_EQ(
      Sh("warpline run -o b.wlp part_writer work=2; warpline run -o c.wlp part_writer work=3"), 0);
  EXPECT_EQ(Sh("warpline merge -o [bc].wlp"), 1);
  EXPECT_EQ(SamplesIn("b.wlp"), 2U);
  EXPECT_EQ(Sh("warpline merge -o b.wlp [bc].wlp"), 0);
  EXPECT_EQ(SamplesIn("b.wlp"), 5U);
}

TEST_F(Outputs, AFileThatTheProgramWritesUnderTheSameNameIsKept) {
  EXPECT_EQ(Sh("warpline run -o out.dat sh -c 'exec 3> out.dat; part_writer work=2; echo 42 >&3'"),
            0);
  EXPECT_EQ(folder_.Read("out.dat"), "42\n");
  EXPECT_EQ(Sh("warpline merge out.?*.dat -o b.wlp"), 0) << err_;
  EXPECT_EQ(SamplesIn("b.wlp"), 2U);
}

TEST_F(Outputs, RedirectionsAndDevicesWork) {
  EXPECT_EQ(Sh(R"(echo first > log
                  { warpline report a.wlp -o /dev/stdout; echo last; } >> log &&
                  warpline timeline a.wlp -o /dev/fd/3 3>> log && warpline report a.wlp -o /dev/null &&
                  warpline report a.wlp -o >(cat > /dev/null))"),
            0);
  EXPECT_THAT(folder_.Read("log"), ::testing::ContainsRegex("^first\n.*GPU.*last\n.*wall time"));
}

TEST_F(Outputs, AFailedWriteLeavesTheOlderFile) {
  folder_.Write("a.html", "older");
  EXPECT_EQ(Sh("ulimit -f 8; warpline report a.wlp -o a.html"), 1);
  EXPECT_THAT(err_, HasSubstr("cannot write a.html"));
  EXPECT_EQ(folder_.Read("a.html"), "older");
  EXPECT_THAT(folder_.Names(), ElementsAre("a.html", "a.wlp"));
}

TEST_F(Outputs, PermissionsAndSymbolicLinksStay) {
  EXPECT_EQ(Sh(R"(umask 022; touch b.wlp page; chmod 600 b.wlp; chmod 664 page; ln -s page a.html
                  warpline run -o b.wlp part_writer work=1 && warpline report a.wlp -o a.html &&
                  warpline report a.wlp -o new.txt && stat -c '%a %F' b.wlp page new.txt)"),
            0);
  EXPECT_EQ(out_, "600 regular file\n664 regular file\n644 regular file\n");
}

TEST_F(Outputs, ARunThatLostWritesFailsAndLeavesTheOlderRecording) {
  ASSERT_EQ(Sh("warpline run -o b.wlp part_writer work=9"), 0);
  for (const std::string program : {"part_writer full", "part_writer work=1 full",
                                    "sh -c 'rm \"$WARPLINE_RUN_PARTS\"/all-written'"}) {
    EXPECT_EQ(Sh("warpline run -o b.wlp " + program), 1) << program;
    EXPECT_THAT(err_, HasSubstr("Make room"));
    EXPECT_THAT(err_, Not(HasSubstr("no CUDA work")));
    EXPECT_EQ(SamplesIn("b.wlp"), 9U);
  }
}

TEST_F(Outputs, TheOlderRecordingReturnsIfTheNewOneCannotBeSaved) {
  EXPECT_EQ(Sh(R"(warpline run -o b.wlp part_writer work=9
                  head -c 900000 /dev/urandom > noise; ulimit -S -f 500
                  warpline run -o b.wlp bash -c 'ulimit -f hard; part_writer work=8 cubin=noise')"),
            1);
  EXPECT_EQ(SamplesIn("b.wlp"), 9U);
  EXPECT_THAT(err_, HasSubstr("is kept in"));
}

TEST_F(Outputs, SourceThatWasKeptOutOfARecordingIsInNoOutputForSharing) {
  ASSERT_EQ(Sh(R"(warpline run --no-sources -o b.wlp part_writer work=9 \
                    cubin="$BUILD/tests/cubins/scale.cubin" && warpline merge b.wlp -o c.wlp)"),
            0);
  const auto shows_source = [&](const std::string& command) {
    EXPECT_EQ(Sh("warpline " + command), 0) << err_;
    return out_.find("__global__ void scale") != std::string::npos;
  };
  EXPECT_TRUE(shows_source("annotate c.wlp"));
  EXPECT_TRUE(shows_source("report c.wlp --format html --source-map /=/"));
  EXPECT_FALSE(shows_source("report c.wlp --format html"));
  EXPECT_FALSE(shows_source("report c.wlp --format csv"));
  EXPECT_FALSE(shows_source("diff b.wlp c.wlp --format html"));
  EXPECT_FALSE(shows_source("annotate c.wlp -o c.txt && cat c.txt"));
}

}  // namespace
}  // namespace warpline::cli
