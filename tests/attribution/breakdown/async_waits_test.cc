// The kernels of asynchronous.cu are emulated for real, and given samples by hand.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>

#include "emulate/emulate.h"
#include "symbolize/kernel_image.h"
#include "tests/attribution/scene.h"

namespace warpline::attribution {
namespace {

using symbolize::Awaits;
using symbolize::kInstructionBytes;
using testing::ElementsAre;

// One launch of a kernel, which takes 1,000 ns.
class EmulatedScene : public Scene {
 public:
  EmulatedScene(const std::string& build, std::string kernel, uint32_t threads,
                const std::array<uint64_t, 4>& arguments)
      : Scene(build),
        kernel_(std::move(kernel)),
        code_(cubin->Decode(*cubin->FindFunction(kernel_))) {
    const recording::Shape shape{{100, 1, 1}, {threads, 1, 1}};
    const emulate::Launch launch{
        .arguments = {reinterpret_cast<const char*>(arguments.data()), sizeof(arguments)}};
    recording.counts[{Key(kernel_), recording::CountSource::kEmulated, shape}] =
        emulate::Emulate(symbolize::ReadKernelImage(recording.cubins[cubin_id], kernel_).value(),
                         cubin_id, shape, {&launch, 1})
            .value();
    Trace(kernel_, 1, 1000, shape);
  }

  template <typename Wanted>
  std::vector<uint32_t> Find(Wanted wanted) const {
    std::vector<uint32_t> pcs;
    for (uint32_t i = 0; i < code_->instructions().size(); ++i) {
      if (wanted(code_->instructions()[i])) pcs.push_back(i * kInstructionBytes);
    }
    return pcs;
  }
  uint32_t Only(std::string_view opcode) const {
    return Find([&](const auto& each) { return each.opcode == opcode; }).at(0);
  }
  std::vector<uint32_t> Awaiting(Awaits what) const {
    return Find([&](const auto& each) { return each.awaits == what; });
  }
  void Stall(uint32_t pc, uint64_t samples, const std::string& reason) {
    Sample(kernel_, pc, samples, reason);
  }
  Kernel Analyzed() const { return Analyze({.inline_view = InlineView::kOuter}).kernels.at(0); }

 private:
  const std::string kernel_;
  const std::unique_ptr<symbolize::Code> code_;
};

const Instruction& At(const Kernel& kernel, uint32_t pc) {
  return kernel.instructions.at(std::ranges::find(kernel.instructions, pc, &Instruction::pc) -
                                kernel.instructions.begin());
}

std::string WaitingAt(const Kernel& kernel, uint32_t pc) {
  return kernel.lines.at(At(kernel, pc).line).waiting.at(0).words;
}

constexpr uint64_t kIn = uint64_t{1} << 40;
constexpr uint64_t kOut = uint64_t{2} << 40;

TEST(AWaitWithATimeLimit, IsAWaitAtAnMbarrierAlsoWhileItSleeps) {
  EmulatedScene scene("hopper", "TimedWait", 32, {kOut});
  const uint32_t sleep = scene.Only("NANOSLEEP");
  scene.Stall(sleep, 500, "long_scoreboard");
  scene.Stall(sleep + 2 * kInstructionBytes, 500, "long_scoreboard");
  const Kernel kernel = scene.Analyzed();
  ASSERT_EQ(kernel.waiting.size(), 1);
  EXPECT_EQ(kernel.waiting[0].words, "mbarrier");
}

class APipeline : public testing::Test, public EmulatedScene {
 protected:
  static constexpr uint64_t kTiles = 8;
  static constexpr uint64_t kSteps = 16;

  APipeline() : EmulatedScene("hopper", "Pipeline", 160, {kIn, kOut, kTiles | kSteps << 32}) {}

  // The compiler puts the loops that try again at the end, in the order of their first tests. The
  // consumers have two of each, of which the first is for no steps at all.
  const std::vector<uint32_t> tests_ = Awaiting(Awaits::kMbarrier);
  const uint32_t consumers_test_ = tests_.at(tests_.size() / 2 - 2);
  const uint32_t consumers_spin_ = tests_.at(tests_.size() - 2) + kInstructionBytes;
  const uint32_t producers_spin_ = tests_.back() + kInstructionBytes;
  const uint32_t copy_ = Only("UBLKCP");
  const uint32_t work_ = Only("FADD");
};

TEST_F(APipeline, BlamesAWaitForATileOnItsCopy) {
  Stall(consumers_spin_, 700, "long_scoreboard");
  Stall(consumers_spin_, 100, "branch_resolving");
  Stall(work_, 200, "wait");
  const Kernel kernel = Analyzed();
  EXPECT_EQ(At(kernel, copy_).cost.caused_ns, 800);
  EXPECT_EQ(At(kernel, consumers_spin_).cost.caused_ns, 0);
  EXPECT_EQ(WaitingAt(kernel, consumers_spin_), "bulk copy");
  EXPECT_EQ(At(kernel, consumers_spin_).line, At(kernel, consumers_test_).line);
  EXPECT_EQ(kernel.cost.stalls.at(0).reason, "long_scoreboard") << "The hardware's word is kept.";
}

TEST_F(APipeline, BlamesAWaitForAFreeStageOnTheConsumersWork) {
  Stall(producers_spin_, 200, "long_scoreboard");
  Stall(work_, 800, "wait");
  const Kernel kernel = Analyzed();
  EXPECT_EQ(At(kernel, work_).cost.caused_ns, 1000);
  EXPECT_EQ(At(kernel, copy_).cost.caused_ns, 0);
}

TEST_F(APipeline, HasRolesThatWaitForEachOther) {
  Stall(consumers_spin_, 200, "long_scoreboard");
  Stall(work_, 600, "wait");
  Stall(producers_spin_, 180, "long_scoreboard");
  Stall(copy_, 20, "wait");
  const Kernel kernel = Analyzed();
  ASSERT_EQ(kernel.roles.size(), 2);
  const WarpRole& consumers = kernel.roles[0];
  EXPECT_EQ(consumers.name, "consumer");
  EXPECT_THAT(consumers.warps, ElementsAre(0, 1, 2, 3));
  EXPECT_DOUBLE_EQ(consumers.working_share, 0.75);
  EXPECT_EQ(consumers.waiting.at(0).words, "bulk copy");
  EXPECT_EQ(consumers.waiting.at(0).role, 1);
  const WarpRole& producer = kernel.roles[1];
  EXPECT_EQ(producer.name, "producer");
  EXPECT_THAT(producer.warps, ElementsAre(4));
  EXPECT_NEAR(producer.working_share, 0.1, 1e-9);
  EXPECT_EQ(producer.waiting.at(0).words, "consumers");
  EXPECT_EQ(producer.waiting.at(0).role, 0);
}

TEST_F(APipeline, WithoutCountsNamesTheWaitAndBlamesNoCopy) {
  recording.counts.clear();
  Stall(consumers_spin_, 1000, "long_scoreboard");
  const Kernel kernel = Analyzed();
  EXPECT_EQ(WaitingAt(kernel, consumers_spin_), "mbarrier");
  EXPECT_EQ(At(kernel, consumers_spin_).cost.caused_ns, 1000);
  EXPECT_THAT(kernel.roles, testing::IsEmpty());
}

TEST(AWaitForTensorCores, GoesToTheProductOnHopper) {
  EmulatedScene scene("hopper", "Product", 128, {kOut});
  const uint32_t wait = scene.Awaiting(Awaits::kTensorCores).at(0);
  scene.Stall(wait, 1000, "barrier");
  const Kernel kernel = scene.Analyzed();
  EXPECT_EQ(At(kernel, scene.Only("HGMMA")).cost.caused_ns, 1000);
  EXPECT_EQ(WaitingAt(kernel, wait), "tensor core");
  EXPECT_THAT(kernel.roles, testing::IsEmpty());
}

TEST(AWaitForTensorCores, GoesThroughItsMbarrierOnBlackwell) {
  EmulatedScene scene("blackwell", "Product", 32, {});
  const uint32_t spin = scene.Awaiting(Awaits::kMbarrier).back() + kInstructionBytes;
  scene.Stall(spin, 1000, "long_scoreboard");
  const Kernel kernel = scene.Analyzed();
  EXPECT_EQ(At(kernel, scene.Only("UTCHMMA")).cost.caused_ns, 1000);
  EXPECT_EQ(WaitingAt(kernel, spin), "tensor core");
}

TEST(AWaitAtABarrier, GoesToWhatTheLateWarpsDo) {
  EmulatedScene scene("hopper", "LateWarp", 256, {kIn, kOut});
  scene.Stall(scene.Only("LDG"), 75, "lg_throttle");
  scene.Stall(scene.Only("MUFU"), 25, "wait");
  scene.Stall(scene.Only("BAR") + kInstructionBytes, 800, "barrier");
  scene.Stall(scene.Only("STG"), 100, "wait");
  const Kernel kernel = scene.Analyzed();
  EXPECT_EQ(At(kernel, scene.Only("LDG")).cost.caused_ns, 675);
  EXPECT_EQ(At(kernel, scene.Only("MUFU")).cost.caused_ns, 225);
  EXPECT_EQ(At(kernel, scene.Only("STG")).cost.caused_ns, 100);
}

}  // namespace
}  // namespace warpline::attribution
