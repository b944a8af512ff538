// Collection where the GPU's counters are for administrators alone.

#include "cuda/permission.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/recording/scratch_folder.h"
#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

class PermissionTest : public SamplingTest {
 protected:
  static constexpr char kContainersCapabilities[] = "00000000a80425fb";

  void TearDown() override {
    SamplingTest::TearDown();
    unsetenv(cuda::kProcfsVariable);
  }

  void SetHost(int admin_only, const std::string& capabilities) {
    std::filesystem::create_directories(proc_ / "proc/driver/nvidia/capabilities/mig");
    std::filesystem::create_directories(proc_ / "proc/self");
    std::ofstream(proc_ / "proc/driver/nvidia/params")
        << "EnableMSI: 1\nRmProfilingAdminOnly: " << admin_only << "\n";
    std::ofstream(proc_ / "proc/self/status")
        << "CapPrm:\t000001ffffffffff\nCapEff:\t" << capabilities << "\n";
    setenv(cuda::kProcfsVariable, (proc_ / "proc").c_str(), 1);
  }

  const recording::ScratchFolder proc_;
};

TEST_F(PermissionTest, CountersAreForbiddenOnlyWhereThatIsSure) {
  EXPECT_FALSE(cuda::CountersAreForbidden()) << "Nothing is known of the driver.";
  SetHost(0, kContainersCapabilities);
  EXPECT_FALSE(cuda::CountersAreForbidden());
  for (const char* either : {"0000000000200000", "0000004000000000"}) {
    SetHost(1, either);
    EXPECT_FALSE(cuda::CountersAreForbidden()) << either;
  }
  SetHost(1, kContainersCapabilities);
  EXPECT_TRUE(cuda::CountersAreForbidden());
  std::ofstream(proc_ / "proc/driver/nvidia/capabilities/profiler-device")
      << "DeviceFileMinor: 4\n";
  EXPECT_FALSE(cuda::CountersAreForbidden());
}

TEST_F(PermissionTest, KernelsAreTracedAndEmulatedWithoutAskingForTheCounters) {
  SetHost(1, kContainersCapabilities);
  Start();
  const App app;
  app.Launch("scale", {.times = 2});
  app.Launch(app.Instantiate(app.Capture({"shift", "shift"})));
  const Collected collected = Stop();
  EXPECT_THAT(collected.ProblemCodes(), ElementsAre("no_permission"));
  EXPECT_EQ(Calls("cuptiPCSamplingEnable") + Calls("cuptiProfilerInitialize"), 0);
  EXPECT_TRUE(collected.cubins.contains(KeyOf("scale").cubin));
  for (const char* kernel : {"scale", "shift"}) {
    EXPECT_EQ(collected.LaunchesOf(kernel).traced.count, 2) << kernel;
    EXPECT_TRUE(collected.Counted(kernel)) << kernel;
  }
}

TEST_F(PermissionTest, ARefusalThatWasNotForeseenCostsOnlyTheSamples) {
  fake_cuda::Fail("cuptiPCSamplingEnable", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
  // At first the refusal comes at a launch, and then, with a context, at the start.
  for (int recording = 0; recording < 2; ++recording) {
    Start();
    const App app;
    app.Launch("scale");
    app.Synchronize();
    const Collected collected = Stop();
    EXPECT_THAT(collected.ProblemCodes(), ElementsAre("no_permission"));
    EXPECT_EQ(collected.LaunchesOf("scale").count, 1);
    EXPECT_TRUE(collected.Counted("scale"));
  }
}

}  // namespace
}  // namespace warpline::sampling
