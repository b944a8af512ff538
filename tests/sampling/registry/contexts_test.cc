#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

class ContextsTest : public SamplingTest {
 protected:
  // Retains and releases the primary context beside a kernel that does not end, as libraries do.
  static void ExpectBorrowingNotToWait(const App& app) {
    fake_cuda::Hold("waiter");
    app.Launch("waiter");
    const uint64_t waits = Calls("cuCtxRecordEvent");
    CUcontext borrowed = nullptr;
    Must(cuDevicePrimaryCtxRetain(&borrowed, 0));
    Must(cuDevicePrimaryCtxRelease(0));
    EXPECT_EQ(Calls("cuCtxRecordEvent"), waits);
    EXPECT_EQ(fake_cuda::CurrentFootprint().sampling_contexts, 1);
    fake_cuda::Release("waiter");
  }
};

TEST_F(ContextsTest, AReleaseThatIsNotTheLastDoesNotWaitForTheGpu) {
  Start();
  ExpectBorrowingNotToWait(App());
}

TEST_F(ContextsTest, NorDoesItInAContextFromBeforeTheStart) {
  const App app;
  Start();
  ExpectBorrowingNotToWait(app);
}

TEST_F(ContextsTest, TheLastReleaseLosesNoSamples) {
  Start();
  ExpectBorrowingNotToWait(App());
  Must(cuDevicePrimaryCtxRelease(0));
  const Collected collected = Stop();
  EXPECT_EQ(collected.SamplesOf("waiter"), kSamplesPerLaunch);
  EXPECT_THAT(collected.losses, IsEmpty());
}

}  // namespace
}  // namespace warpline::sampling
