#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "recording/file.h"
#include "recording/merge.h"
#include "tests/recording/random_recording.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::recording {
namespace {

// Larger than SQLite's cache, so that pages reach the file before the transaction ends.
Recording LargeAppend() {
  Recording r = RandomRecording(2);
  r.samples[{{77, "new"}}]["wait"][0].samples = 1;
  r.cubins[77].assign(8 << 20, 'x');
  return r;
}

void LimitFileSize(rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  setrlimit(RLIMIT_FSIZE, &limit);
}

class Appending : public ::testing::Test {
 protected:
  // In a child process: SIGKILL arrives when the second append has written half of its pages.
  void DieHalfway() {
    auto writer = Writer::Create(path_).value();
    if (!writer->Append(RandomRecording(1)).ok()) return;
    std::signal(SIGXFSZ, [](int) { raise(SIGKILL); });
    LimitFileSize(4 << 20);
    writer->Append(LargeAppend()).IgnoreError();
  }

  ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / "a.wlp";
};

TEST_F(Appending, EqualsMerging) {
  for (uint64_t seed = 0; seed < 200; seed += 8) {
    std::filesystem::remove(path_);
    auto writer = Writer::Create(path_).value();
    Recording merged;
    for (uint64_t i = 0; i < 8; ++i) {
      ASSERT_EQ(writer->Append(RandomRecording(seed + i)), absl::OkStatus());
      Merge(merged, RandomRecording(seed + i));
    }
    ASSERT_TRUE(Load(path_).value() == merged) << "seed " << seed;
  }
}

TEST_F(Appending, NeverReplacesAFile) {
  folder_.Write("a.wlp", "precious");
  EXPECT_FALSE(Writer::Create(path_).ok());
  EXPECT_EQ(folder_.Read("a.wlp"), "precious");
}

TEST_F(Appending, AfterSigkillTheFileOpensUnchangedWithWhatWasAccepted) {
  EXPECT_EXIT(DieHalfway(), ::testing::KilledBySignal(SIGKILL), "");
  const std::string file = folder_.Read("a.wlp");
  const std::string journal = folder_.Read("a.wlp-journal");
  ASSERT_GT(file.size(), 1U << 20);
  ASSERT_FALSE(journal.empty());
  std::filesystem::permissions(folder_.path(), std::filesystem::perms(0555));

  const absl::StatusOr<Recording> loaded = Load(path_);

  std::filesystem::permissions(folder_.path(), std::filesystem::perms(0755));
  ASSERT_EQ(loaded.status(), absl::OkStatus());
  EXPECT_TRUE(*loaded == RandomRecording(1));
  EXPECT_TRUE(folder_.Read("a.wlp") == file && folder_.Read("a.wlp-journal") == journal);
}

TEST_F(Appending, ADeadWritersJournalDoesNotReachTheFileSavedInItsPlace) {
  EXPECT_EXIT(DieHalfway(), ::testing::KilledBySignal(SIGKILL), "");
  ASSERT_EQ(Save(RandomRecording(3), path_), absl::OkStatus());
  EXPECT_TRUE(Load(path_).value() == RandomRecording(3));
}

TEST_F(Appending, SurvivesFailedWritesAndGoesOnWhenThereIsRoom) {
  auto writer = Writer::Create(path_).value();
  Recording expected = RandomRecording(1);
  ASSERT_EQ(writer->Append(expected), absl::OkStatus());

  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t room : {0, 1 << 20, 7 << 20}) {
    LimitFileSize(room);
    const absl::Status status = writer->Append(LargeAppend());
    LimitFileSize(RLIM_INFINITY);
    EXPECT_THAT(status.ToString(), ::testing::HasSubstr("cannot write"));
    EXPECT_TRUE(Load(path_).value() == expected);
  }
  std::signal(SIGXFSZ, handler);

  ASSERT_EQ(writer->Append(LargeAppend()), absl::OkStatus());
  Merge(expected, LargeAppend());
  EXPECT_TRUE(Load(path_).value() == expected);
}

TEST_F(Appending, StopsShortOfTheFileSizeLimitWhoseSignalWouldEndTheProgram) {
  const auto append_past_limit = [&] {
    LimitFileSize(1 << 20);
    auto writer = Writer::Create(path_).value();
    const bool full = absl::IsResourceExhausted(writer->Append(LargeAppend()));
    _exit(full && writer->Append(RandomRecording(1)).ok() ? 0 : 1);
  };
  EXPECT_EXIT(append_past_limit(), ::testing::ExitedWithCode(0), "");
  EXPECT_TRUE(Load(path_).value() == RandomRecording(1));
}

TEST_F(Appending, AForkedChildLeavesTheFileAlone) {
  auto writer = Writer::Create(path_).value();
  const auto child = [&] {
    const bool refused = !writer->Append(RandomRecording(2)).ok();
    writer.reset();
    _exit(refused ? 0 : 1);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "");
  ASSERT_EQ(writer->Append(RandomRecording(1)), absl::OkStatus());
  EXPECT_TRUE(Load(path_).value() == RandomRecording(1));
}

TEST_F(Appending, AChildForkedMeanwhileCanUseSqliteItself) {
  Recording many;
  for (int i = 0; i < 500; ++i) many.losses[std::string(2000, 'x') + std::to_string(i)] = 1;
  std::atomic<bool> done = false;
  std::thread appender([&, writer = Writer::Create(path_).value()] {
    while (!done) EXPECT_EQ(writer->Append(many), absl::OkStatus());
  });
  int status = 0;
  for (int i = 0; i < 60 && status == 0; ++i) {
    usleep(1000);
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      sqlite3_memory_used();  // Takes the lock of SQLite's allocator.
      _exit(0);
    }
    waitpid(child, &status, 0);
  }
  done = true;
  appender.join();
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace warpline::recording
