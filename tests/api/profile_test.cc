#include "warpline/profile.h"

#include <gtest/gtest.h>

#include <future>
#include <sstream>

#include "recording/file.h"
#include "tests/attribution/timeline/script.h"
#include "tests/recording/scratch_folder.h"

namespace warpline {
namespace {

class SavedProfile : public testing::Test {
 protected:
  SavedProfile() {
    script_.Launch("solve", 0, 5, 100);
    for (const char* name : {"solve", "check"}) {
      script_.process().gpus[0].launches[{1, name}][{}] = {.count = 1, .traced = {1, 95'000}};
    }
    EXPECT_TRUE(recording::Save(script_.recording, path_).ok());
  }

  attribution::Script script_;
  recording::ScratchFolder folder_;
  const std::string path_ = folder_ / "a.wlp";
};

TEST_F(SavedProfile, KeepsAllOfItsRecordingWhateverTheAnalysisShows) {
  const Result<Profile> some = Profile::Load(path_, {.kernel = "solve"});
  EXPECT_EQ(some->kernels().size(), 1);
  EXPECT_EQ(some->Reanalyze({})->kernels().size(), 2);
  ASSERT_TRUE(some->Save(folder_ / "b.wlp"));
  EXPECT_EQ(Profile::Load(folder_ / "b.wlp")->results().time_ns, 190'000);
}

TEST_F(SavedProfile, HasATimelineThatPointsAtItsKernels) {
  const Result<Profile> profile = Profile::Load(path_);
  const Result<Timeline> timeline = profile->AnalyzeTimeline();
  const Work& work = timeline->processes.at(0).gpus.at(0).work.at(0);
  EXPECT_EQ(profile->kernels().at(work.kernel.value()).name, "solve");
}

TEST_F(SavedProfile, GivesEveryThreadTheSameDetail) {
  const Result<Profile> profile = Profile::Load(path_);
  const auto call_sites = [&] { return &profile->kernels().at(0).call_sites; };
  auto other = std::async(std::launch::async, call_sites);
  const std::vector<CallSite>* sites = call_sites();
  EXPECT_EQ(other.get(), sites);
  ASSERT_EQ(sites->size(), 1);
  EXPECT_EQ(sites->front().cost.time_ns, 95'000);
}

TEST_F(SavedProfile, ReportsEachFailureByItsCode) {
  EXPECT_EQ(Profile::Load(path_, {.kernel = "("}).status().code, "bad_option");
  EXPECT_EQ(Profile::LoadAll({}).status().code, "bad_option");
  EXPECT_EQ(Profile::Load(path_)->Save(folder_ / "no/such/folder.wlp").code, "save_failed");
  script_.process().activities.clear();
  ASSERT_TRUE(recording::Save(script_.recording, path_).ok());
  EXPECT_EQ(Profile::Load(path_)->AnalyzeTimeline().status().code, "no_timeline");
}

TEST_F(SavedProfile, ThatFailedToLoadIsInertAndSaysWhy) {
  const Result<Profile> failed = Profile::Load(folder_ / "absent.wlp");
  EXPECT_EQ(failed.status().code, "load_failed");
  std::ostringstream out;
  failed->WriteHotspots(out);
  EXPECT_NE(out.str().find("absent.wlp"), std::string::npos);
  EXPECT_EQ(failed->Reanalyze({}).status().code, "load_failed");
  EXPECT_EQ(failed->AnalyzeTimeline().status().code, "load_failed");
  EXPECT_EQ(failed->Save(path_).code, "load_failed");
  EXPECT_TRUE(Profile::Load(path_)) << "What was there is still there.";
}

TEST_F(SavedProfile, LetsNoExceptionOutOfAStreamThatThrows) {
  std::ofstream unopened;
  unopened.exceptions(std::ios::badbit | std::ios::failbit);
  EXPECT_NO_THROW(Profile::Load(path_)->WriteJson(unopened));
  EXPECT_TRUE(unopened.bad());
}

}  // namespace
}  // namespace warpline
