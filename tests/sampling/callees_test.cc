// Samples in functions that have a section of their own.

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

using fake_cuda::CubinWithCallees;

class CalleesTest : public SamplingTest, public testing::WithParamInterface<Collect> {
 protected:
  void SetUp() override {
    SamplingTest::SetUp();
    fake_cuda::Define("caller", {.callee = "square"});
  }

  // As the runtime has it: in no context until its first use.
  static CUkernel LazyCaller() {
    CUlibrary library = nullptr;
    Must(cuLibraryLoadData(&library, CubinWithCallees().data(), nullptr, nullptr, 0, nullptr,
                           nullptr, 0));
    CUkernel kernel = nullptr;
    Must(cuLibraryGetKernel(&kernel, library, "caller"));
    return kernel;
  }
};

INSTANTIATE_TEST_SUITE_P(Modes, CalleesTest,
                         testing::Values(Collect::kLines, Collect::kTimeline, Collect::kSamples),
                         ModeName);

TEST_P(CalleesTest, AreNamedFromTheFirstLaunch) {
  Start({.collect = GetParam()});
  const App app(0, CubinWithCallees());
  app.Launch("caller");
  EXPECT_EQ(Stop().SamplesOf("square"), kSamplesPerLaunch);
}

TEST_P(CalleesTest, AreNamedInAModuleThatComesLater) {
  Start({.collect = GetParam()});
  App app;
  app.Launch("scale");
  EXPECT_EQ(Calls("cuptiActivityEnableContext"), 0) << "It would slow every launch.";
  app.Load(CubinWithCallees());
  app.Launch("caller");
  EXPECT_EQ(Stop().SamplesOf("square"), kSamplesPerLaunch);
}

TEST_P(CalleesTest, KernelsThatRunOnlyInAGraphAreNamedByCupti12) {
  BeginAnew({.cupti_version = 26});
  Start({.collect = GetParam()});
  const App app;
  app.Launch(app.Instantiate(app.Capture({"scale", "shift"})));
  EXPECT_EQ(Stop().SamplesOf("shift"), kSamplesPerLaunch);
}

TEST_P(CalleesTest, AreNamedWhenAQueryLoadsThem) {
  Start({.collect = GetParam()});
  const App app;
  CUkernel kernel = LazyCaller();
  EXPECT_EQ(fake_cuda::CurrentFootprint().enabled_contexts, 0) << "It may never be launched.";
  CUfunction function = nullptr;
  Must(cuKernelGetFunction(&function, kernel));
  app.Launch(function);
  EXPECT_EQ(Stop().SamplesOf("square"), kSamplesPerLaunch);
}

TEST_P(CalleesTest, AreNamedAfterAnOverflow) {
  Start({.collect = GetParam()});
  App app;
  CUkernel kernel = LazyCaller();
  app.Launch("scale");
  fake_cuda::OverflowSampleBuffers();
  collector().Flush();
  app.Launch(reinterpret_cast<CUfunction>(kernel));
  EXPECT_EQ(Stop().SamplesOf("square"), kSamplesPerLaunch);
}

TEST_P(CalleesTest, CostAnotherGpuNoneOfItsSamples) {
  Start({.collect = GetParam(), .kernel = "caller|scale"});
  const App first;
  first.Launch(reinterpret_cast<CUfunction>(LazyCaller()));
  const App second(1);  // Its module is loaded before sampling is enabled there.
  second.Launch("scale");
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("square"), kSamplesPerLaunch);
  EXPECT_EQ(collected.SamplesOf("scale"), kSamplesPerLaunch);
}

TEST_P(CalleesTest, StartNothingAheadOfAFilter) {
  for (CollectOptions options :
       {CollectOptions{.kernel = "scale"}, {.skip = 1}, {.manual_start = true}}) {
    options.collect = GetParam();
    Start(options);
    const App app(0, CubinWithCallees());
    EXPECT_EQ(fake_cuda::CurrentFootprint().enabled_contexts, 0);
    Stop();
    BeginAnew();
  }
}

TEST_P(CalleesTest, ThatWereLoadedBeforeTheStartAreNotNamed) {
  const App app(0, CubinWithCallees());
  Start({.collect = GetParam()});
  app.Launch("caller", {.times = 5});
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("square"), 0);
  EXPECT_EQ(collected.Lost(recording::loss::kForeignSamples), 5 * kSamplesPerLaunch);
}

}  // namespace
}  // namespace warpline::sampling
