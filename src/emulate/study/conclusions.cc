#include "emulate/study/conclusions.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "emulate/analyze/slice.h"

namespace warpline::emulate {
namespace {

namespace studied = recording::studied;

// Where the counts of an instruction are kept.
struct Entry {
  uint64_t Get(const char* metric) const {
    const auto by_pc = counts->find(metric);
    if (by_pc == counts->end()) return 0;
    const auto value = by_pc->second.find(pc);
    return value == by_pc->second.end() ? 0 : value->second;
  }
  void SetSectors(const std::string& metric, double sectors) const {
    if (sectors >= 0.5) (*counts)[metric][pc] = std::llround(sectors);
  }

  recording::FunctionCounts* counts = nullptr;
  uint32_t pc = 0;
};

// An instruction that accesses global memory, over the whole launch.
struct GlobalAccess {
  Entry entry;
  bool writes = false;
  SectorRange range;
  SectorRange inner_range;  // In the study's inner block.
  SectorKinds kinds;
  double most_distinct = 0;
};

const Observer::Seen& SeenIn(const Study::Block& block, uint32_t index) {
  static const Observer::Seen nothing;
  const auto found = block.find(index);
  return found == block.end() ? nothing : found->second;
}

std::vector<const Study::Block*> BlocksOf(const Study& study) {
  return {&study.inner, &study.first, &study.last, &study.ends[0], &study.ends[1], &study.ends[2]};
}

// The number of blocks that the access takes to the very same sectors, because it ignores an axis
// of the grid.
double BlocksAlike(const Study& study, uint32_t index) {
  const Observer::Seen& first = SeenIn(study.first, index);
  if (first.range.empty() || first.range_is_whole_tensor) return 1;
  const auto same = [&](const Study::Block& block) {
    const SectorRange& other = SeenIn(block, index).range;
    return other.first == first.range.first && other.last == first.range.last;
  };
  double alike = 1;
  for (size_t axis = 0; axis < study.grid.size(); ++axis) {
    if (same(study.ends[axis])) alike *= study.grid[axis];
  }
  // The two ends may also agree by chance, as the clamped indices of edge blocks do.
  const bool all = alike == static_cast<double>(recording::Volume(study.grid));
  return all && !same(study.inner) ? 1 : alike;
}

GlobalAccess Describe(const Study& study, uint32_t index, double sectors) {
  GlobalAccess access;
  for (const Study::Block* block : BlocksOf(study))
    access.range.Include(SeenIn(*block, index).range);
  const Observer::Seen& inner = SeenIn(study.inner, index);
  access.inner_range = inner.range;
  if (inner.kinds.Total() > 0) {
    access.kinds.Add(inner.kinds, sectors / inner.kinds.Total());
  } else {
    access.kinds.fresh = sectors;
  }
  access.most_distinct = access.kinds.fresh / BlocksAlike(study, index);
  return access;
}

// The sectors that a cache must hold so that blocks share a buffer. If blocks move through it in
// the order of their launching, that is what one block spans, and otherwise it is all of them.
double SharedSpan(const Study& study, const SectorRange& buffer, const SectorRange& inner) {
  constexpr double kTolerance = 0.1;
  if (inner.empty()) return buffer.size();
  const double begin = static_cast<double>(inner.first - buffer.first) / buffer.size();
  const double end = begin + inner.size() / buffer.size();
  const bool in_order =
      study.inner_place > begin - kTolerance && study.inner_place < end + kTolerance;
  return in_order ? inner.size() : buffer.size();
}

// `accesses` all read, or all write, one run of addresses. It is taken to have no gaps, unless the
// accesses are too few to fill it.
void ConcludeBuffer(const Study& study, std::span<const GlobalAccess> accesses) {
  SectorRange buffer;
  SectorRange inner;
  double fresh = 0;
  double most_distinct = 0;
  for (const GlobalAccess& access : accesses) {
    buffer.Include(access.range);
    inner.Include(access.inner_range);
    fresh += access.kinds.fresh;
    most_distinct += access.most_distinct;
  }
  const double distinct = buffer.empty() ? most_distinct : std::min(most_distinct, buffer.size());
  constexpr double kLeastSharing = 1.1;
  const double span =
      fresh > kLeastSharing * distinct ? std::min(distinct, SharedSpan(study, buffer, inner)) : 0;
  for (const GlobalAccess& access : accesses) {
    const double share = most_distinct > 0 ? access.most_distinct / most_distinct : 0;
    access.entry.SetSectors(studied::kDistinctSectors, share * distinct);
    access.entry.SetSectors(studied::kSharedSpanSectors, share * span);
    access.entry.SetSectors(studied::kFreshSectors, access.kinds.fresh);
    for (size_t i = 0; i < studied::kDistanceClasses; ++i) {
      access.entry.SetSectors(studied::RepeatedSectors(i), access.kinds.repeated[i]);
    }
  }
}

// Accesses whose ranges overlap are of one buffer.
void ConcludeBuffers(const Study& study, std::vector<GlobalAccess> accesses) {
  std::ranges::stable_sort(accesses, {}, [](const GlobalAccess& access) {
    return std::pair(access.writes, access.range.first);
  });
  for (auto begin = accesses.begin(); begin != accesses.end();) {
    SectorRange buffer = begin->range;
    auto end = begin + 1;
    for (; end != accesses.end() && end->writes == begin->writes && end->range.first <= buffer.last;
         ++end) {
      buffer.Include(end->range);
    }
    ConcludeBuffer(study, {begin, end});
    begin = end;
  }
}

}  // namespace

void AddConclusions(const Study& study, const symbolize::KernelImage& image,
                    recording::CubinId cubin, const Program& program,
                    recording::CountedLaunch& launch) {
  const auto entry_of = [&](uint32_t index) {
    const auto [function, pc] = program.Locate(index);
    const auto counts = launch.functions.find({cubin, image.functions[function].name});
    return Entry{counts == launch.functions.end() ? nullptr : &counts->second, pc};
  };
  std::vector<GlobalAccess> accesses;
  for (uint32_t index = 0; index < program.instructions.size(); ++index) {
    const Instruction& in = program.instructions[index];
    const bool on_chip = in.op == Op::kBulkCopy && in.space != Space::kGlobal;
    if (!in.accesses_memory() || on_chip || study.unknown.contains(index)) continue;
    const Entry entry = entry_of(index);
    if (entry.counts == nullptr) continue;
    const uint64_t sectors = entry.Get(recording::metric::kGlobalSectors) +
                             entry.Get(recording::metric::kBulkCopyBytes) / kSectorBytes;
    if (sectors == 0) continue;
    GlobalAccess& access =
        accesses.emplace_back(Describe(study, index, static_cast<double>(sectors)));
    access.entry = entry;
    access.writes = WritesGlobal(in);
  }
  ConcludeBuffers(study, std::move(accesses));

  std::map<uint32_t, size_t> bit_of_barrier;
  for (const Study::Block* block : BlocksOf(study)) {
    for (const auto& [index, seen] : *block) {
      const Entry entry = entry_of(index);
      if (entry.counts == nullptr) continue;
      const bool awaits = program.instructions[index].mbarrier_use == MbarrierUse::kAwaits;
      for (const uint32_t address : seen.barriers) {
        const size_t bit = bit_of_barrier.try_emplace(address, bit_of_barrier.size()).first->second;
        if (bit >= 64) continue;
        (*entry.counts)[awaits ? studied::kAwaitedBarriers : studied::kSignalledBarriers]
                       [entry.pc] |= uint64_t{1} << bit;
      }
    }
  }
}

}  // namespace warpline::emulate
