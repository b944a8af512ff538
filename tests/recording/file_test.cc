#include "recording/file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "recording/merge.h"
#include "tests/recording/random_recording.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::recording {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Recording OfProcess(uint64_t id) {
  Recording r;
  r.processes[id].info.pid = id;
  r.samples[{{1, "k"}}]["wait"][0].samples = id;
  return r;
}

class File : public ::testing::Test {
 protected:
  ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / "a.wlp";
};

TEST_F(File, SaveThenLoadIsTheIdentity) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const Recording saved = RandomRecording(seed);
    ASSERT_EQ(Save(saved, path_), absl::OkStatus());
    const absl::StatusOr<Recording> loaded = Load(path_);
    ASSERT_EQ(loaded.status(), absl::OkStatus()) << "seed " << seed;
    ASSERT_TRUE(*loaded == saved) << "seed " << seed;
  }
  EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp"));
}

TEST_F(File, CubinsAreCompressed) {
  Recording r;
  for (int i = 0; i < 100'000; ++i) r.cubins[1] += "MOV R" + std::to_string(i % 9973) + ", RZ;";
  ASSERT_EQ(Save(r, path_), absl::OkStatus());
  EXPECT_LT(std::filesystem::file_size(path_), r.cubins[1].size() / 2);
}

TEST_F(File, AFailedSaveLeavesTheOldFile) {
  ASSERT_EQ(Save(OfProcess(1), path_), absl::OkStatus());
  Recording large;
  large.sources[{"big.cu"}].text.assign(1 << 20, 'x');
  const auto save_in_little_room = [&] {
    const rlimit limit{200'000, 200'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    _exit(absl::IsResourceExhausted(Save(large, path_)) ? 0 : 1);
  };
  EXPECT_EXIT(save_in_little_room(), ::testing::ExitedWithCode(0), "");
  EXPECT_TRUE(Load(path_).value() == OfProcess(1));
  EXPECT_THAT(folder_.Names(), ElementsAre("a.wlp"));
}

TEST_F(File, SaveWritesThroughALinkAndSparesAPipe) {
  ASSERT_EQ(Save({}, path_), absl::OkStatus());
  std::filesystem::create_symlink("a.wlp", folder_ / "link");
  ASSERT_EQ(Save(OfProcess(1), folder_ / "link"), absl::OkStatus());
  EXPECT_TRUE(Load(path_).value() == OfProcess(1));

  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(Save({}, folder_ / "pipe").ToString(), HasSubstr("not a regular file"));
  EXPECT_THAT(Save({}, folder_ / "no/a.wlp").ToString(), HasSubstr("No such file or directory"));
}

TEST_F(File, LoadAllMergesFilesButRefusesAProcessTwice) {
  const std::string other = folder_ / "b.wlp";
  ASSERT_EQ(Save(OfProcess(1), path_), absl::OkStatus());
  ASSERT_EQ(Save(OfProcess(2), other), absl::OkStatus());
  Recording both = OfProcess(1);
  Merge(both, OfProcess(2));

  EXPECT_TRUE(LoadAll({path_, other}).value() == both);
  EXPECT_THAT(LoadAll({path_, other, path_}).status().ToString(), HasSubstr("the same process"));
}

TEST_F(File, PartsAreAddedOnceAndOnlyFromBelowTheFile) {
  std::filesystem::create_directories(folder_ / "job/parts");
  ASSERT_EQ(Save(OfProcess(1), folder_ / "job/parts/1.wlp"), absl::OkStatus());
  ASSERT_EQ(Save(OfProcess(2), folder_ / "outside.wlp"), absl::OkStatus());
  folder_.Write("job/parts/empty.wlp", "");
  const std::vector<std::string> parts{"parts", "parts/1.wlp", "../outside.wlp", "gone", "."};
  ASSERT_EQ(Save({}, folder_ / "job/a.wlp", parts), absl::OkStatus());

  Recording loaded = Load(folder_ / "job/a.wlp").value();

  ASSERT_EQ(loaded.problems.size(), 1U);
  EXPECT_THAT(loaded.problems.begin()->message, HasSubstr("empty.wlp: the file is empty"));
  loaded.problems.clear();
  EXPECT_TRUE(loaded == OfProcess(1));
}

}  // namespace
}  // namespace warpline::recording
