#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "recording/database.h"
#include "recording/file.h"
#include "recording/file_limits.h"
#include "recording/merge.h"
#include "tests/recording/random_recording.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::recording {
namespace {

using ::testing::HasSubstr;

class BadFile : public ::testing::Test {
 protected:
  BadFile() {
    for (uint64_t seed = 0; seed < 10; ++seed) Merge(recording_, RandomRecording(seed));
    EXPECT_EQ(Save(recording_, path_), absl::OkStatus());
    good_ = folder_.Read("a.wlp");
  }

  std::string Error() const { return std::string(Load(path_).status().message()); }

  std::string ErrorFor(const std::string& bytes) const {
    folder_.Write("a.wlp", bytes);
    return Error();
  }

  std::string ErrorAfter(const std::string& sql) const {
    folder_.Write("a.wlp", good_);
    {
      Database db(path_, /*writable=*/true);
      db.Execute("PRAGMA synchronous = OFF; " + sql);
      EXPECT_EQ(db.status(), absl::OkStatus()) << sql;
    }
    return Error();
  }

  ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / "a.wlp";
  Recording recording_;
  std::string good_;
};

TEST_F(BadFile, EachKindIsNamed) {
  EXPECT_THAT(ErrorFor(""), HasSubstr("a.wlp: the file is empty"));
  EXPECT_THAT(ErrorFor("int main() {}"), HasSubstr("not a warpline recording"));
  EXPECT_THAT(ErrorAfter("PRAGMA application_id = 0"), HasSubstr("not a warpline recording"));
  EXPECT_THAT(ErrorAfter("PRAGMA user_version = 999"), HasSubstr("newer release"));
  for (const size_t size : {size_t{7}, size_t{100}, good_.size() / 2, good_.size() - 1}) {
    EXPECT_THAT(ErrorFor(good_.substr(0, size)), HasSubstr("cut short")) << size;
  }
  std::filesystem::resize_file(path_, kMaxFileBytes + 1);
  EXPECT_THAT(Error(), HasSubstr("limit of 64 GiB"));
  std::filesystem::remove(path_);
  EXPECT_THAT(Error(), HasSubstr("No such file"));
  std::filesystem::create_directory(path_);
  EXPECT_THAT(Error(), HasSubstr("not a regular file"));
}

TEST_F(BadFile, ValuesThatDoNotFitAreRefused) {
  for (const char* sql : {
           "UPDATE processes SET pid = -1",
           "UPDATE processes SET pid = 'one'",
           "UPDATE processes SET complete = 2",
           "UPDATE processes SET collect = 9",
           "UPDATE launches SET stand_in_ns = 1e999",
           "UPDATE activities SET kind = 200",
           "UPDATE uncounted SET reason = 200",
           "UPDATE counted_launches SET source = 2",
           "UPDATE unknown_counts SET cause = 8",
           "UPDATE cubins SET size = size + 1",
           "DELETE FROM functions",
           "DELETE FROM gpus",
       }) {
    EXPECT_THAT(ErrorAfter(sql), HasSubstr("damaged")) << sql;
  }
}

TEST_F(BadFile, ARangeThatNestsInItselfIsRefused) {
  EXPECT_THAT(
      ErrorAfter("INSERT INTO host_frames VALUES (7, 3, hex(zeroblob(4000000)), '', 0, 0, '');"
                 "INSERT INTO host_stacks VALUES (7, 7, 7);"
                 "UPDATE OR REPLACE launch_sites SET ranges = 7"),
      HasSubstr("unfolds"));
}

TEST_F(BadFile, AViewOrComputedColumnIsNeverEvaluated) {
  EXPECT_THAT(ErrorAfter("DROP TABLE losses; CREATE VIEW losses (code, count) AS WITH RECURSIVE "
                         "n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT 'x', i FROM n"),
              HasSubstr("table losses is missing or was altered"));
  EXPECT_THAT(ErrorAfter("DROP TABLE losses; CREATE TABLE losses (count, code AS (hex(count)))"),
              HasSubstr("table losses is missing or was altered"));
}

TEST_F(BadFile, AUsersOwnTablesViewsAndIndexesDoNoHarm) {
  EXPECT_EQ(ErrorAfter("CREATE TABLE notes (text); CREATE VIEW hot AS SELECT * FROM samples; "
                       "CREATE INDEX by_time ON activities (start_ns); ANALYZE; VACUUM"),
            "");
  EXPECT_TRUE(Load(path_).value() == recording_);
}

TEST_F(BadFile, ASmallFileCannotTakeMuchMemory) {
  EXPECT_THAT(ErrorAfter("UPDATE cubins SET size = 1 << 40"), HasSubstr("limit of 512 MiB"));
  EXPECT_THAT(ErrorAfter("UPDATE cubins SET size = 1 << 28"), HasSubstr("impossible size"));
  EXPECT_THAT(
      ErrorAfter("INSERT INTO functions VALUES (999, 1, hex(zeroblob(100000))); WITH RECURSIVE "
                 "n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) "
                 "INSERT INTO samples SELECT 999, 0, 0, 16, i, 0, 1, 1 FROM n"),
      HasSubstr("far more than a recording of its size"));
}

TEST_F(BadFile, NothingIsCreatedOrDeletedBesideIt) {
  folder_.Write("a.wlp-journal", "other file\xd9\xd5\x05\xf9\x20\xa1\x63\xd7");
  EXPECT_THAT(Error(), HasSubstr("-journal file beside it is not warpline's"));
  std::filesystem::remove(folder_ / "a.wlp-journal");

  good_[18] = good_[19] = 2;
  EXPECT_THAT(ErrorFor(good_), HasSubstr("write-ahead log"));
  EXPECT_THAT(folder_.Names(), ::testing::ElementsAre("a.wlp"));
}

TEST_F(BadFile, RandomDamageGivesAnErrorOrARecordingAndChangesNothing) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = good_;
    for (int i = 0; i < 20; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    refused += ErrorFor(bytes).empty() ? 0 : 1;
    ASSERT_TRUE(folder_.Read("a.wlp") == bytes);
  }
  EXPECT_GT(refused, 100);
}

TEST_F(BadFile, DeletingCountedLaunchesRemovesTheirCountsAndNothingElse) {
  EXPECT_EQ(ErrorAfter("DELETE FROM counted_launches WHERE source = 0"), "");
  const auto by_hardware = [](const auto& entry) {
    return entry.first.source == CountSource::kHardware;
  };
  EXPECT_GT(std::erase_if(recording_.counts, by_hardware), 0);
  EXPECT_FALSE(recording_.counts.empty());
  EXPECT_TRUE(Load(path_).value() == recording_);
}

}  // namespace
}  // namespace warpline::recording
