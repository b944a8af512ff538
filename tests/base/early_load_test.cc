#include "base/early_load.h"

#include <dlfcn.h>

#include <atomic>
#include <thread>

#include "tests/recording/scratch_folder.h"
#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

std::function<void()> in_constructor;

extern "C" __attribute__((visibility("default"))) void OnFakeNvperfLoading() {
  if (in_constructor) in_constructor();
}

class EarlyLoadTest : public testing::Test {
 protected:
  static constexpr auto kForEver = std::chrono::hours(1);

  void TearDown() override { in_constructor = nullptr; }

  // A library that nothing has loaded.
  std::filesystem::path NewLibrary(const std::string& name) const {
    std::filesystem::path path = folder_.path() / name;
    std::filesystem::copy_file(WARPLINE_FAKE_NVPERF, path);
    return path;
  }

  recording::ScratchFolder folder_;
  EarlyLoad load_;
  std::atomic<int> begun_ = 0;
};

TEST_F(EarlyLoadTest, WaitsForConstructorsThatHaveBegun) {
  bool ended = false;
  in_constructor = [&] {
    ++begun_;
    std::this_thread::sleep_for(milliseconds(100));
    ended = true;
  };
  load_.Begin(NewLibrary("slow.so"));
  WaitUntil([&] { return begun_ > 0; });
  load_.End(After(kForEver));
  EXPECT_TRUE(ended);
}

TEST_F(EarlyLoadTest, IsCalledOffByAThreadThatIsInsideTheLoader) {
  const std::filesystem::path inner = NewLibrary("inner.so");
  in_constructor = [&] {
    if (++begun_ > 1) return;
    load_.Begin(inner);
    std::this_thread::sleep_for(milliseconds(100));
    load_.End(After(kForEver));
  };
  ASSERT_NE(dlopen(NewLibrary("outer.so").c_str(), RTLD_NOW), nullptr);
  std::this_thread::sleep_for(milliseconds(100));
  EXPECT_EQ(begun_, 1);
}

TEST_F(EarlyLoadTest, LoadsNoSecondCopyOfALibrary) {
  ASSERT_NE(dlopen(WARPLINE_FAKE_NVPERF, RTLD_NOW), nullptr);
  in_constructor = [&] { ++begun_; };
  load_.Begin(NewLibrary("libnvperf_host.so"));
  std::this_thread::sleep_for(milliseconds(100));
  load_.End(After(kForEver));
  EXPECT_EQ(begun_, 0);
}

}  // namespace
}  // namespace warpline::sampling
