#include "emulate/execute/memory_ops.h"

#include <bit>
#include <optional>

#include "emulate/execute/tensor_map.h"

namespace warpline::emulate {
namespace {

class AccessCounter {
 public:
  AccessCounter(const MemoryStep& step, CostCache& costs, Tally& tally)
      : step_(step), costs_(costs), tally_(tally), own_(tally.instructions[step.index]) {}

  void Count(const Targets& targets, const Instruction& in) {
    const auto to = [&](Mask lanes) {
      Access access{targets.addresses, lanes, in.bytes, in.op == Op::kLoad};
      if (in.op == Op::kAtomic) access.atomic = static_cast<AtomicKind>(in.mode);
      return access;
    };
    if (targets.global != 0) {
      Add(kRequests, 1);
      const Access access = to(targets.global);
      AddCost(access, costs_.Of(access, false), kSectors, kIdealSectors);
      Observe(access, in.op != Op::kLoad);
    }
    if (targets.shared != 0) {
      const Access access = to(targets.shared);
      AddCost(access, costs_.Of(access, true), kWavefronts, kIdealWavefronts);
    }
    if (targets.local != 0) Add(kLocalSectors, LocalSectors(to(targets.local)));
  }

  void CountCopy(const Targets& from, const Targets& to, const Instruction& in) {
    if (to.shared == 0) return;
    const Access source{from.addresses, from.global, in.bytes};
    const Access destination{to.addresses, to.shared, in.bytes};
    const CopyCost cost = costs_.OfCopy(source, destination, in.bypasses_cache);
    Add(kRequests, 1);
    AddCost(source, cost.global, kSectors, kIdealSectors);
    if (source.lanes != 0) Observe(source, false);
    // The source can be what makes the conflict, so the destination's pattern would explain none.
    Add(kWavefronts, cost.shared.actual);
    Add(kIdealWavefronts, cost.shared.ideal);
  }

  void Add(Metric metric, uint32_t amount) {
    own_.metrics[metric] += step_.weight * amount;
    total_ += amount;
  }

  void AddUnknown(Origin why) {
    own_.unknown_accesses += step_.weight;
    own_.origin = why;
  }

  uint32_t total() const { return total_; }

 private:
  void Observe(const Access& access, bool writes) const {
    if (step_.observer == nullptr) return;
    step_.observer->OnAccess({step_.index, step_.first_thread / kLanes, step_.weight}, access,
                             writes);
  }

  void AddCost(const Access& access, AccessCost cost, Metric actual, Metric ideal) {
    Add(actual, cost.actual);
    Add(ideal, cost.ideal);
    // Looking at ever fewer accesses spreads a few patterns over the whole run.
    if (cost.actual > cost.ideal && std::has_single_bit(++own_.patterns_seen)) {
      tally_.patterns[step_.index].push_back(PatternOf(access, actual == kWavefronts));
    }
  }

  const MemoryStep& step_;
  CostCache& costs_;
  Tally& tally_;
  Tally::OfInstruction& own_;
  uint32_t total_ = 0;
};

void RunBulkCopy(Operands& io, const MemoryStep& step, const Constants& constants,
                 AccessCounter& counter) {
  const Instruction& in = io.instruction();
  io.Limit(~step.unknown_guards, io.origin());
  constexpr uint32_t kUnitBytes = 16;
  const uint32_t bytes =
      in.op == Op::kBulkCopy ? kUnitBytes * io.ReadNarrow(in.sources[0], 0, 2)[0] : 0;
  const bool needs_address = in.op == Op::kTensorCopy || step.observer != nullptr;
  const uint64_t address = needs_address ? io.Read(in.address)[0] : 0;
  if ((io.lanes() & ~io.known()) != 0) return counter.AddUnknown(io.origin());
  if (in.op == Op::kBulkCopy) {
    if (step.observer != nullptr && in.space == Space::kGlobal) {
      step.observer->OnBulkCopy(step.index, address, bytes);
    }
    return counter.Add(kBulkBytes, bytes);
  }
  const std::optional<TensorMap> map =
      in.mode == 0 ? ReadTensorMap(constants, address) : std::nullopt;
  if (!map) return counter.AddUnknown(io.Here(Cause::kDeviceData));
  if (step.observer != nullptr) step.observer->OnTensorCopy(step.index, map->address, map->bytes);
  counter.Add(kBulkBytes, map->box_bytes);
}

}  // namespace

uint32_t RunAccess(Operands& io, const MemoryStep& step, const Constants& constants,
                   BlockMemory& memory, CostCache& costs, Tally& tally) {
  const Instruction& in = io.instruction();
  AccessCounter counter(step, costs, tally);
  if (in.op == Op::kBulkCopy || in.op == Op::kTensorCopy) {
    RunBulkCopy(io, step, constants, counter);
    if (step.computes)
      memory.Forget(in.read_only ? Space::kShared : Space::kGlobal, io.Here(Cause::kDeviceData));
    return counter.total();
  }
  Mask lanes = io.lanes();
  // The first lanes give the addresses of the matrices' rows.
  if (in.op == Op::kMatrixLoad || in.op == Op::kMatrixStore)
    lanes &= kAllLanes >> (kLanes - 8 * in.mode);
  const Truth accesses = io.Peek(in.predicates[0]);
  Targets targets =
      FindTargets(io, in.address, in.space, lanes & ~step.unknown_guards & accesses.holds());
  targets.unknown |= lanes & (step.unknown_guards | ~accesses.known);

  if (in.op == Op::kAsyncCopy) {
    Targets to = FindTargets(io, in.shared_address, Space::kShared, lanes & ~step.unknown_guards);
    to.unknown |= step.unknown_guards;
    if ((targets.unknown | to.unknown) != 0) {
      counter.AddUnknown(io.origin());
    } else {
      counter.CountCopy(targets, to, in);
    }
    if (step.computes) memory.Copy(io, targets, to);
    return counter.total();
  }
  targets.unknown != 0 ? counter.AddUnknown(io.origin()) : counter.Count(targets, in);
  if (!step.computes) return counter.total();
  if (in.op == Op::kLoad) {
    memory.Load(io, targets, step.first_thread);
  } else if (in.op == Op::kMatrixLoad) {
    io.ForgetResults(io.Here(Cause::kInstruction));  // Its values only go to tensor cores.
  } else {
    memory.Store(io, targets, step.first_thread);
    io.ForgetResults(io.Here(Cause::kOtherThreads));
  }
  return counter.total();
}

void ComputeQuerySpace(Operands& io) {
  const Instruction& in = io.instruction();
  const Targets targets = FindTargets(io, in.address, Space::kGeneric, io.lanes());
  io.WritePredicate(0, Truth{targets.In(in.space), ~targets.unknown});
}

}  // namespace warpline::emulate
