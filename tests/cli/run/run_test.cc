#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cli/run_fixture.h"

namespace warpline::cli {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

size_t TimesIn(const std::string& text, const std::string& word) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++count;
  return count;
}

using Running = InShell;

TEST_F(Running, LeavesTheProgramItsStreamsAndStatusAndSavesOneFile) {
  EXPECT_EQ(Sh("echo in | warpline run -o 'é b.wlp' -- sh -c 'cat; part_writer work=50 exit=3'"),
            3);
  EXPECT_EQ(out_, "in\n");
  EXPECT_THAT(err_, HasSubstr("scale"));
  EXPECT_THAT(err_, Not(HasSubstr("\033")));
  EXPECT_THAT(folder_.Names(), ElementsAre("é b.wlp"));
  EXPECT_EQ(SamplesIn("é b.wlp"), 50U);
  EXPECT_THAT(Open("é b.wlp").problems, IsEmpty());
}

TEST_F(Running, TheProgramGetsItsOwnFlagsAndInheritsWhatItWouldNatively) {
  ASSERT_EQ(Sh(R"(trap '' HUP CHLD
                  for runner in env 'warpline run'; do
                    $runner grep -h -E '^Sig(Blk|Ign)' /proc/self/status > "${runner% *}"
                    $runner ls /proc/self/fd >> "${runner% *}"
                  done)"),
            0);
  EXPECT_THAT(folder_.Read("env"), HasSubstr("SigIgn"));
  EXPECT_EQ(folder_.Read("warpline"), folder_.Read("env"));
}

TEST_F(Running, FlagsReachTheLibrary) {
  EXPECT_EQ(Sh("warpline run --collect samples --kernel 'a|b' --skip 4 --launches 5 --start manual "
               "--period 12 --count all --count-launch 6 --count-budget 1.5 part_writer options"),
            0);
  EXPECT_EQ(out_, "2 a|b 4 5 1 12 1 6 1500\n");
  EXPECT_THAT(err_, HasSubstr("Saw no CUDA work that passes --kernel 'a|b' --skip 4"));
}

TEST_F(Running, WrongUsageIsRefusedBeforeTheProgramRuns) {
  for (const std::string flags :
       {"--period 4", "--period 32", "--kernel '('", "--count-launch 5000000000",
        "--rerun --count none", "-o %x.wlp", "-o %r/a.wlp", "-o folder/", "--overhead-pairs 1"}) {
    EXPECT_EQ(Sh("warpline run " + flags + " -- touch ran"), 2) << flags;
  }
  EXPECT_EQ(Sh("warpline run -o no/such/a.wlp -- touch ran"), 1);
  EXPECT_THAT(err_, HasSubstr("cannot write no/such/a.wlp"));
  EXPECT_THAT(folder_.Names(), IsEmpty());
}

TEST_F(Running, AnOldRecordingOutlivesRunsThatRecordNothing) {
  Sh("warpline run -o a.wlp part_writer work=9; echo > data");
  EXPECT_EQ(Sh("warpline run -o a.wlp ./missing"), 127);
  EXPECT_THAT(err_, HasSubstr("cannot run ./missing"));
  EXPECT_EQ(Sh("warpline run -o a.wlp ./data"), 126);
  EXPECT_EQ(Sh("warpline run -o a.wlp true"), 0);
  EXPECT_THAT(err_, ContainsRegex("no CUDA work.*a.wlp is left as it was"));
  EXPECT_EQ(Sh(R"(warpline run -o a.wlp sh -c 'echo junk > "$WARPLINE_RUN_PARTS/x.wlp"')"), 0);
  EXPECT_THAT(err_, HasSubstr("not a warpline recording"));
  EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp", "data"));
  EXPECT_EQ(SamplesIn("a.wlp"), 9U);
}

TEST_F(Running, WithNoCudaWorkOnlyANamedFileIsWritten) {
  EXPECT_EQ(Sh("warpline run true && warpline run -o a.wlp true"), 0);
  EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp"));
  EXPECT_EQ(Open("a.wlp").problems.size(), 1U);
}

TEST_F(Running, ChildrenAreMergedAndEachProblemIsToldOnce) {
  for (const std::string flag : {"", "--quiet"}) {
    EXPECT_EQ(Sh("warpline run " + flag + R"( sh -c 'cd /; part_writer work=1 problem=Busy. &
                                                     part_writer work=2 problem=Busy.; wait')"),
              0);
    EXPECT_EQ(SamplesIn("warpline.wlp"), 3U);
    EXPECT_EQ(TimesIn(err_, "Busy."), 1U) << err_;
    EXPECT_EQ(TimesIn(err_, "scale") > 0, flag.empty());
  }
}

TEST_F(Running, ItDiesByTheProgramsSignalAfterSaving) {
  EXPECT_EQ(Sh("exec warpline run -q -o a.wlp part_writer work=5 raise=9"), -SIGKILL);
  EXPECT_THAT(err_, HasSubstr("partial"));
  EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp"));
  EXPECT_EQ(SamplesIn("a.wlp"), 5U);
}

TEST_F(Running, AProgramThatIsCutOffIsNotSaidToHaveDoneNoWork) {
  EXPECT_EQ(Sh("exec warpline run --kernel a part_writer raise=9"), -SIGKILL);
  EXPECT_THAT(err_, HasSubstr("cut off before any CUDA work had been recorded"));
  EXPECT_EQ(TimesIn(err_, "Saw no CUDA work"), 0U);
}

TEST_F(Running, ASignalReachesTheProgramOnceWhetherSentToTheCommandOrItsGroup) {
  for (const std::string kill : {"-TERM $!", "-USR1 $!", "-TERM -- -$!", "-INT -- -$!"}) {
    EXPECT_EQ(Sh("rm -f ready; set -m; warpline run part_writer work=1 signals &\n"
                 "await test -e ready; kill " +
                 kill + "; wait $!"),
              0);
    EXPECT_EQ(out_, "signals: 1\n") << kill;
  }
}

TEST_F(Running, CtrlCArrivesOnceAndCancelsTheSecondRun) {
  EXPECT_EQ(OnTerminal("exec warpline run --rerun part_writer work=1 signals", "\x03"), 0);
  EXPECT_EQ(TimesIn(out_, "signals: "), 1U);
  EXPECT_THAT(out_, HasSubstr("signals: 1"));
  EXPECT_THAT(out_, HasSubstr("no counting run"));
  EXPECT_THAT(out_, HasSubstr("saving recording 1 of 1"));  // Progress shows on a terminal.
}

TEST_F(Running, CtrlCInTheSecondRunEndsTheCommandByThatSignalAfterSaving) {
  EXPECT_EQ(OnTerminal("exec warpline run --rerun sh -c 'mkdir once && exec part_writer work=2; "
                       "exec part_writer touch=ready await=never'",
                       "\x03"),
            -SIGINT);
  EXPECT_EQ(SamplesIn("warpline.wlp"), 2U);
}

TEST_F(Running, AfterSigkillOfEverythingTheFileShowsWhatWasCollected) {
  for (const std::string name : {"a.wlp", "a.%r.wlp"}) {
    const std::string file = name == "a.wlp" ? name : "a.0.wlp";
    ASSERT_EQ(Sh("name=" + name + " file=" + file + R"(
                 warpline run -o $name part_writer work=1
                 set -m
                 warpline run -o $name part_writer work=30 work=12 touch=$file.ready await=never &
                 await test -e $file.ready
                 await grep -q run_unfinished $file
                 kill -KILL -- -$!; wait
                 warpline report $file && warpline merge $file -o whole.wlp)"),
              0)
        << err_;
    EXPECT_THAT(out_, ContainsRegex("scale.*partial"));
    EXPECT_EQ(SamplesIn(file), 42U);
    Sh("rm -r *.parts-*; mv whole.wlp moved.wlp");
    EXPECT_EQ(SamplesIn("moved.wlp"), 42U);
  }
}

TEST_F(Running, WhenTheLastSaveFailsThePartsStayReadable) {
  // The program has the usual limit, and only the command lacks room.
  EXPECT_EQ(Sh(R"(head -c 900000 /dev/urandom > noise; ulimit -S -f 500
                  warpline run -o a.wlp bash -c 'ulimit -f hard; part_writer work=8 cubin=noise')"),
            1);
  EXPECT_THAT(err_, ContainsRegex("cannot write a.wlp: the disk is full.*is kept in"));
  EXPECT_EQ(SamplesIn("a.wlp"), 8U);
}

TEST_F(Running, APartThatCannotBeReadJustNowIsKept) {
  // With a journal beside it, a part is read from a copy in TMPDIR.
  Sh(R"(TMPDIR=/no/such warpline run -o a.wlp sh -c '
          part_writer work=8; touch "$(ls "$WARPLINE_RUN_PARTS"/*.wlp)-journal"')");
  EXPECT_THAT(err_, ContainsRegex("TMPDIR.*is kept in"));
  ASSERT_EQ(Sh("warpline merge a.wlp.parts-*/*.wlp -o b.wlp"), 0);
  EXPECT_EQ(SamplesIn("b.wlp"), 8U);
}

TEST_F(Running, AProcessThatOutlivesTheProgramIsNamed) {
  EXPECT_EQ(Sh(R"(warpline run -q sh -c 'part_writer work=4 touch=ready await=never &
                                         until [ -e ready ]; do sleep 0.01; done'
                  pid=$(sed -n 's/.*running (pid \([0-9]*\).*/\1/p' "$LOGS/err"); kill "$pid")"),
            0);
  EXPECT_EQ(SamplesIn("warpline.wlp"), 4U);
}

TEST_F(Running, SourcesAreEmbeddedUnlessSwitchedOff) {
  const std::string program = " part_writer work=1 cubin=\"$BUILD/tests/cubins/scale.cubin\"";
  ASSERT_EQ(
      Sh("warpline run -o a.wlp" + program + "; warpline run --no-sources -o b.wlp" + program +
         "; warpline merge b.wlp -o c.wlp; warpline merge b.wlp --embed-sources -o d.wlp"),
      0);
  EXPECT_EQ(Open("a.wlp").sources.size(), 1U);
  EXPECT_THAT(Open("b.wlp").sources, IsEmpty());
  EXPECT_THAT(Open("c.wlp").sources, IsEmpty());
  EXPECT_EQ(Open("d.wlp").sources.size(), 1U);
}

TEST_F(Running, RerunJoinsATracedRunAndACountingOneWithTheSameInput) {
  EXPECT_EQ(Sh("echo in > input; warpline run --rerun -o %p.wlp sh -c 'cat; part_writer work=6' "
               "< input; rm input; mv [0-9]*.wlp a.wlp"),
            0);
  EXPECT_EQ(out_, "in\nin\n");
  const recording::Recording joined = Open("a.wlp");
  std::set<recording::Collect> modes;
  for (const auto& [id, process] : joined.processes) modes.insert(process.info.collect);
  EXPECT_THAT(modes, ElementsAre(recording::Collect::kTimeline, recording::Collect::kCounts));
  EXPECT_EQ(joined.counts.size(), 1U);
  EXPECT_EQ(SamplesIn("a.wlp"), 6U);
}

TEST_F(Running, TheWatchdogEndsAStuckCountingRunWithAllItsProcesses) {
  // `cat` ends only when no process has the pipe open.
  EXPECT_EQ(Sh("set -o pipefail; warpline run -q --rerun --count-budget 0 "
               "sh -c 'part_writer work=6 stuck; exit 4' | cat"),
            4);
  EXPECT_THAT(err_, HasSubstr("outlasted the time budget"));
  EXPECT_EQ(SamplesIn("warpline.wlp"), 6U);
  EXPECT_EQ(Open("warpline.wlp").counts.size(), 1U);
}

TEST_F(Running, ACountingRunThatEndsOtherwiseIsFlagged) {
  EXPECT_EQ(Sh("warpline run -q --rerun sh -c 'part_writer work=1; mkdir once'"), 0);
  EXPECT_THAT(err_, HasSubstr("counting run exited with status 1"));
}

TEST_F(Running, CheckOverheadInterleavesNativeAndProfiledRuns) {
  EXPECT_EQ(Sh(R"(warpline run -q --check-overhead --overhead-pairs 2 sh -c '
                    echo hello; part_writer work=3
                    if [ "$CUDA_INJECTION64_PATH" ]; then printf P; else printf n; fi >> order')"),
            0);
  EXPECT_EQ(folder_.Read("order"), "PnPPn");
  EXPECT_EQ(out_, "hello\n");
  EXPECT_THAT(err_, ContainsRegex("takes [0-9.]+x its native wall time .*2 pairs.*from [0-9.]+x"));
  EXPECT_EQ(SamplesIn("warpline.wlp"), 3U);

  Sh("warpline run -q --check-overhead sh -c 'part_writer work=1; mkdir once'");
  EXPECT_THAT(err_, HasSubstr("overhead is unknown: a native run exited with status 1"));
}

TEST_F(Running, TwoCommandsWithOneOutputBothKeepTheirRecording) {
  EXPECT_EQ(Sh(R"(warpline run -o a.wlp part_writer work=1 await=go &
                  await test -e a.wlp
                  warpline run -o a.wlp part_writer work=2
                  touch go; wait; mv a.*.wlp first.wlp)"),
            0);
  EXPECT_EQ(SamplesIn("first.wlp"), 1U);
  EXPECT_EQ(SamplesIn("a.wlp"), 2U);
}

TEST_F(Running, RanksOfSlurmAndTorchrunGetFilesOfTheirOwnButABatchScriptDoesNot) {
  EXPECT_EQ(Sh(R"(SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 warpline run -o s.wlp part_writer work=1
                  SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 warpline run -o s.wlp part_writer work=1
                  SLURM_PROCID=0 SLURM_NTASKS=2 warpline run -o 'batch%%.wlp' part_writer work=1
                  warpline run -o t%r.%h.wlp sh -c 'RANK=0 part_writer; RANK=1 part_writer'
                  rm t{0,1}."$HOSTNAME".wlp)"),
            0);
  EXPECT_THAT(folder_.Names(), ElementsAre("batch%.wlp", "s.0.wlp", "s.1.wlp"));
}

class UnderMpi : public InShell {
 protected:
  void SetUp() override {
    if (Sh("mpirun --version | grep 'Open MPI'") != 0) GTEST_SKIP() << "Open MPI is not installed";
  }

  // On this machine alone.
  const std::string mpirun_ =
      " mpirun --allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader "
      "--mca oob_tcp_if_include lo -n 3 ";
  const std::string program_ = " sh -c 'exec part_writer work=$((OMPI_COMM_WORLD_RANK + 1))'";
};

TEST_F(UnderMpi, RanksNeverShareAFileWhenMpirunIsOutside) {
  ASSERT_EQ(Sh(mpirun_ + "warpline run -o r.wlp" + program_), 0) << err_;
  EXPECT_THAT(folder_.Names(), ElementsAre("r.0.wlp", "r.1.wlp", "r.2.wlp"));
  EXPECT_EQ(SamplesIn("r.2.wlp"), 3U);
  EXPECT_EQ(TimesIn(err_, "Test GPU"), 1U);

  ASSERT_EQ(Sh("warpline merge r.*.wlp -o job.wlp"), 0);
  EXPECT_EQ(err_, "");
  EXPECT_EQ(SamplesIn("job.wlp"), 6U);
  EXPECT_EQ(Sh("warpline merge job.wlp r.1.wlp -o job.wlp"), 1);
  EXPECT_THAT(err_, HasSubstr("job.wlp and r.1.wlp hold the same process"));
  EXPECT_EQ(SamplesIn("job.wlp"), 6U);
}

TEST_F(UnderMpi, ThePatternDecidesTheFilesWhenMpirunIsInside) {
  ASSERT_EQ(Sh("warpline run -o r.%r.wlp" + mpirun_ + program_), 0) << err_;
  ASSERT_EQ(Sh("warpline run -o all.wlp" + mpirun_ + program_), 0) << err_;
  EXPECT_THAT(folder_.Names(), ElementsAre("all.wlp", "r.0.wlp", "r.1.wlp", "r.2.wlp"));
  EXPECT_EQ(SamplesIn("r.1.wlp"), 2U);
  EXPECT_EQ(SamplesIn("all.wlp"), 6U);
}

}  // namespace
}  // namespace warpline::cli
