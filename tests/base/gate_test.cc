#include "base/gate.h"

#include <atomic>
#include <thread>

#include "tests/sampling/fixture.h"

namespace warpline::sampling {
namespace {

constexpr std::chrono::minutes kLongWait(1);

TEST(GateTest, StaysOpenIfAThreadDoesNotLeaveInTime) {
  Gate gate;
  gate.Enter();
  EXPECT_FALSE(gate.Close(After(milliseconds(5))));
  gate.Enter();
  gate.Leave();
  gate.Leave();
  EXPECT_TRUE(gate.Close(Clock::now()));
}

TEST(GateTest, IsClosedByOneThreadAtATime) {
  Gate gate;
  ASSERT_TRUE(gate.Close(Clock::now()));
  EXPECT_FALSE(gate.Close(After(milliseconds(5))));
  EXPECT_FALSE(gate.Close(Clock::now())) << "giving up opened the other's gate";
  gate.Open();
  EXPECT_TRUE(gate.Close(Clock::now()));
}

TEST(GateTest, HoldsAThreadBackUntilItOpens) {
  Gate gate;
  ASSERT_TRUE(gate.Close(Clock::now()));
  std::atomic<bool> entered = false;
  std::thread thread([&] {
    gate.Enter();
    entered = true;
  });
  std::this_thread::sleep_for(milliseconds(20));
  EXPECT_FALSE(entered);
  gate.Open();
  thread.join();
}

TEST(GateTest, ClosesOnAStreamOfThreadsAndThenHasNoneInside) {
  Gate gate;
  std::atomic<int> inside = 0;
  std::atomic<int> passed = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        gate.Enter();
        ++inside;
        std::this_thread::sleep_for(std::chrono::microseconds(50));
        --inside;
        ++passed;
        gate.Leave();
      }
    });
  }
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(gate.Close(After(kLongWait)));
    EXPECT_EQ(inside, 0);
    const int before = passed;
    gate.Open();
    WaitUntil([&] { return passed > before; });
  }
}

}  // namespace
}  // namespace warpline::sampling
