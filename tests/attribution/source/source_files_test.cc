#include "attribution/source/source_files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "attribution/projection/project.h"
#include "tests/attribution/scene.h"
#include "tests/recording/scratch_folder.h"

namespace warpline::attribution {
namespace {

constexpr char kSolverText[] = "__global__ void Solve() {}\n";

class Source : public testing::Test {
 protected:
  // As a cubin built from it now would name it.
  symbolize::File Built(const std::string& name) const {
    const std::string path = folder_.Write(name, kSolverText);
    struct stat status {};
    stat(path.c_str(), &status);
    return {path, static_cast<uint64_t>(status.st_size), static_cast<uint64_t>(status.st_mtime)};
  }

  void Load(const SourceFiles& files) {
    model::Analysis analysis;
    files.Load(recording_, options_, analysis);
    results_ = Summarize(analysis);
  }

  SourceFile Find(const symbolize::File& file) {
    SourceFiles files;
    files.AddFunction(files.Add(1, file), function_);
    Load(files);
    return results_.files.at(0);
  }

  void MapOldToFolder() { options_.source_map = {{"/old/", folder_.path()}}; }

  const std::string function_ = "ns::Solve<float>";
  const symbolize::File moved_{"/old/a.cu", sizeof(kSolverText) - 1, 1000};
  recording::ScratchFolder folder_;
  recording::Recording recording_;
  AnalysisOptions options_;
  Results results_;
};

TEST_F(Source, ComesFromTheRecordingFirst) {
  const symbolize::File file = Built("a.cu");
  recording_.sources[{file.path, file.size, file.mtime}] = {"embedded", true};
  EXPECT_EQ(Find(file).text, "embedded");
  EXPECT_EQ(Find(file).state, SourceFile::Text::kEdited);
  EXPECT_NE(WarningText(results_, "source_edited"), "");
}

TEST_F(Source, ComesFromDiskIfItIsTheFileThatWasBuilt) {
  const SourceFile found = Find(Built("a.cu"));
  EXPECT_EQ(found.text, kSolverText);
  EXPECT_EQ(found.state, SourceFile::Text::kAsBuilt);
  EXPECT_TRUE(results_.warnings.empty());
}

TEST_F(Source, IsNotReadMerelyBecauseARecordingNamesIt) {
  symbolize::File file = Built("a.cu");
  file.mtime -= 100;
  EXPECT_EQ(Find(file).text, "");
  EXPECT_NE(WarningText(results_, "source_differs").find("--source-map"), std::string::npos);
  file.mtime = 0;
  EXPECT_EQ(Find(file).text, "");
}

TEST_F(Source, IsFoundThroughAMapAndAnEditIsFlagged) {
  EXPECT_EQ(Find(moved_).state, SourceFile::Text::kMissing);
  EXPECT_NE(WarningText(results_, "source_missing").find("/old/a.cu"), std::string::npos);
  MapOldToFolder();
  folder_.Write("a.cu", kSolverText);
  EXPECT_EQ(Find(moved_).state, SourceFile::Text::kAsBuilt);
  folder_.Write("a.cu", std::string("// A new line.\n") + kSolverText);
  EXPECT_EQ(Find(moved_).state, SourceFile::Text::kEdited);
}

TEST_F(Source, IsNeverAnUnrelatedFileOfTheSameName) {
  MapOldToFolder();
  folder_.Write("a.cu", "__global__ void Solver(){}\n");
  EXPECT_EQ(Find(moved_).text, "");
}

TEST_F(Source, MapReachesOnlySourcesInsideItsFolder) {
  std::filesystem::create_directory(folder_ / "src");
  options_.source_map = {{"/old", folder_ / "src"}};
  folder_.Write("outside.cu", kSolverText);
  folder_.Write("src/.env", kSolverText);
  folder_.Write("src/a.cu", kSolverText);
  for (const char* path : {"/old/../outside.cu", "/old/.env", "/older/a.cu"}) {
    EXPECT_EQ(Find({path, moved_.size, moved_.mtime}).text, "") << path;
  }
}

TEST_F(Source, MustBeARegularFileOfSaneSize) {
  MapOldToFolder();
  ASSERT_EQ(mkfifo((folder_ / "a.cu").c_str(), 0600), 0);
  EXPECT_EQ(Find(moved_).text, "");
  std::filesystem::resize_file(folder_.Write("b.cu", kSolverText), kMaxSourceFileBytes + 1);
  EXPECT_EQ(Find({"/old/b.cu", kMaxSourceFileBytes + 1, 1000}).text, "");
}

TEST_F(Source, OfTwoProgramsCompiledAtRunTimeStaysApart) {
  const symbolize::File first{"/run/default_program"};
  const symbolize::File second{"/run/default_program"};
  recording_.sources[{first.path, 0, 0, 1}] = {"one"};
  recording_.sources[{first.path, 0, 0, 2}] = {"two"};
  SourceFiles files;
  files.Add(1, first);
  files.Add(2, second);
  Load(files);
  EXPECT_EQ(results_.files.at(0).text + results_.files.at(1).text, "onetwo");
}

}  // namespace
}  // namespace warpline::attribution
