#include "attribution/breakdown/late_warps.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "attribution/breakdown/blame.h"
#include "attribution/model/apportion.h"

namespace warpline::attribution {
namespace {

bool IsBarrier(const symbolize::DecodedInstruction& instruction) {
  return instruction.operation == Operation::kBarrier;
}

// Waiting that goes to the same code. The numbers are indices into Placement::instructions().
struct Lateness {
  std::vector<std::pair<uint32_t, uint64_t>> waiters;  // Each with its time.
  std::vector<uint32_t> code;
};

class LateWarps {
 public:
  LateWarps(Placement& placement, std::span<const model::Wait> followed)
      : placement_(placement), all_(placement.instructions()), followed_(followed) {}

  void Blame() {
    for (uint32_t waiter = 0; waiter < all_.size(); ++waiter) {
      AddBarrierWait(waiter);
      AddMbarrierWait(waiter);
    }
    if (at_barriers_.empty() && at_mbarriers_.empty()) return;
    FindWork();
    for (const auto& [barrier, lateness] : at_barriers_) Move(lateness);
    for (const auto& [warps, lateness] : at_mbarriers_) Move(lateness);
  }

 private:
  const Section& SectionOf(uint32_t index) { return placement_.sections()[all_[index].section]; }

  // A warp goes on past a barrier until an instruction needs it, and is sampled there.
  void AddBarrierWait(uint32_t waiter) {
    const uint64_t ns = UnmovedWaitNs(all_[waiter].cost, model::kBarrier);
    const Section& section = SectionOf(waiter);
    if (ns == 0 || section.code == nullptr) return;
    const std::optional<uint32_t> barrier = BarrierBefore(section, all_[waiter].pc);
    if (!barrier) return;
    const auto [entry, is_new] = at_barriers_.try_emplace({all_[waiter].context, *barrier});
    entry->second.waiters.emplace_back(waiter, ns);
    if (!is_new) return;
    for (const uint32_t pc :
         section.code->Before(*barrier, IsBarrier, symbolize::kMaxProducerDistance)) {
      if (const auto index = placement_.ListedBeside(waiter, pc))
        entry->second.code.push_back(*index);
    }
  }

  static std::optional<uint32_t> BarrierBefore(const Section& section, uint32_t pc) {
    constexpr size_t kFurthest = 128;
    for (const uint32_t before : section.code->Before(pc, IsBarrier, kFurthest)) {
      if (IsBarrier(*section.DecodedAt(before))) return before;
    }
    return std::nullopt;
  }

  void AddMbarrierWait(uint32_t waiter) {
    const Section::AsyncWait* wait = SectionOf(waiter).AsyncWaitAt(all_[waiter].pc);
    if (wait == nullptr || ClassOf(wait->reason) != model::StallClass::kPartner) return;
    const auto [entry, is_new] = at_mbarriers_.try_emplace(wait->awaited_warps);
    entry->second.waiters.emplace_back(waiter, UnmovedWaitNs(all_[waiter].cost, wait->reason));
    for (uint32_t i = 0; is_new && i < all_.size(); ++i) {
      const uint32_t warps = SectionOf(i).WarpsAt(all_[i].pc);
      if (warps != 0 && (warps & ~wait->awaited_warps) == 0) entry->second.code.push_back(i);
    }
  }

  // An instruction's work is the time that it caused, but for waiting on other warps.
  void FindWork() {
    for (PlacedInstruction& instruction : all_) work_.push_back(CausedNs(instruction));
    const auto leave_out = [&](const Lateness& lateness) {
      for (const auto& [waiter, ns] : lateness.waiters)
        work_[waiter] -= std::min(work_[waiter], ns);
    };
    for (const auto& [barrier, lateness] : at_barriers_) leave_out(lateness);
    for (const auto& [warps, lateness] : at_mbarriers_) leave_out(lateness);
  }

  // The late warps were at the code of `lateness`, or waiting there for a load that was issued
  // earlier or for a copy of their own.
  std::map<uint32_t, uint64_t> WeighCauses(const Lateness& lateness) const {
    std::map<uint32_t, uint64_t> weights;
    for (const uint32_t index : lateness.code) weights[index] = work_[index];
    const std::map<uint32_t, uint64_t> inside = weights;
    for (const model::Wait& wait : followed_) {
      const bool waits_inside = inside.contains(wait.waiter);
      if (waits_inside == inside.contains(wait.producer)) continue;
      uint64_t& weight = weights[wait.producer];
      weight = waits_inside ? weight + wait.time_ns : weight - std::min(weight, wait.time_ns);
    }
    return weights;
  }

  void Move(const Lateness& lateness) {
    std::vector<uint32_t> causes;
    std::vector<uint64_t> weights;
    for (const auto& [index, weight] : WeighCauses(lateness)) {
      if (weight == 0) continue;
      causes.push_back(index);
      weights.push_back(weight);
    }
    if (causes.empty()) return;
    uint64_t pool_ns = 0;
    for (const auto& [waiter, ns] : lateness.waiters) {
      const uint64_t moved = std::min(ns, CausedNs(all_[waiter]));
      CausedNs(all_[waiter]) -= moved;
      pool_ns += moved;
    }
    const std::vector<uint64_t> shares = model::Apportion(pool_ns, weights);
    for (size_t i = 0; i < causes.size(); ++i) CausedNs(all_[causes[i]]) += shares[i];
  }

  Placement& placement_;
  std::vector<PlacedInstruction>& all_;
  const std::span<const model::Wait> followed_;
  std::map<std::pair<uint32_t, uint32_t>, Lateness> at_barriers_;  // By context and pc.
  std::map<uint32_t, Lateness> at_mbarriers_;                      // By the warps that are awaited.
  std::vector<uint64_t> work_;
};

}  // namespace

void BlameLateWarps(Placement& placement, std::span<const model::Wait> followed) {
  LateWarps(placement, followed).Blame();
}

}  // namespace warpline::attribution
