#include "attribution/timeline/gaps.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace warpline::attribution {
namespace {

// Idle time next to a copy is part of the copy's gap, unless it is at least this long.
constexpr uint64_t kOwnGapNs = 50'000;
// With no call to go by, a longer gap than this is not taken for launch latency.
constexpr uint64_t kLongestLaunchNs = 20'000;
// A longer stay on the host is the program's own work, which a graph would not remove.
constexpr uint64_t kLongestIssueNs = 100'000;

uint64_t Length(uint64_t begin, uint64_t end) { return end - std::min(begin, end); }
bool IsKernel(const TracedWork& traced) { return traced.work.kind == Work::Kind::kKernel; }

class GapFinder {
 public:
  GapFinder(std::span<const TracedWork> work, std::span<const HostSpan> host,
            const HostThreads& threads, std::span<const Pause> pauses, GpuTimeline& gpu)
      : work_(work), host_(host), threads_(threads), pauses_(pauses), gpu_(gpu) {}

  void Find() {
    WalkGpu();
    AddUpSavings();
    WalkStreams();
    std::sort(gpu_.gaps.begin(), gpu_.gaps.end(), [](const Gap& a, const Gap& b) {
      return std::tie(b.duration_ns, a.start_ns, a.after) <
             std::tie(a.duration_ns, b.start_ns, b.after);
    });
    Group();
  }

 private:
  struct Pieces {
    uint64_t total_ns = 0;
    Gap longest;
  };

  // Cuts the time without a kernel into idle and copying stretches.
  void WalkGpu() {
    std::optional<uint32_t> last;  // What has ended latest.
    std::optional<uint32_t> last_kernel;
    for (uint32_t i = 0; i <= work_.size(); ++i) {
      const bool more = i < work_.size();
      const uint64_t next_ns = more ? work_[i].work.start_ns : UINT64_MAX;
      if (last && !IsKernel(work_[*last])) {
        const Work& copy = work_[*last].work;
        const uint64_t begin =
            std::max(work_[i - 1].work.start_ns, last_kernel ? work_[*last_kernel].work.end_ns : 0);
        const bool follows_kernel = last_kernel && work_[*last_kernel].work.end_ns == begin;
        const bool ends_it = more && next_ns <= copy.end_ns;
        Append({.start_ns = begin,
                .duration_ns = Length(begin, std::min(next_ns, copy.end_ns)),
                .cause = GapCause::kCopy,
                .before = follows_kernel ? last_kernel : std::nullopt,
                .after = ends_it ? std::optional(i) : std::nullopt,
                .detail = copy.name});
      }
      if (!more) break;
      if (last && work_[*last].work.end_ns < next_ns) Append(Explain(*last, i));
      if (IsKernel(work_[i])) joinable_ = false;
      const auto ends_later = [&](std::optional<uint32_t> other) {
        return !other || work_[i].work.end_ns >= work_[*other].work.end_ns;
      };
      if (ends_later(last)) last = i;
      if (IsKernel(work_[i]) && ends_later(last_kernel)) last_kernel = i;
    }
  }

  // Joins copies and the short idle stretches around them into one gap.
  void Append(const Gap& piece) {
    if (piece.duration_ns == 0) return;
    // Nothing is known of what the GPU did in a pause.
    if (piece.cause != GapCause::kCopy &&
        PausedWithin(pauses_, piece.start_ns, piece.start_ns + piece.duration_ns) > 0) {
      joinable_ = false;
      return;
    }
    // A launch is slower on a GPU that has been idle for long.
    const bool slight_launch = joinable_ && piece.cause == GapCause::kLaunch &&
                               piece.duration_ns < gpu_.gaps.back().duration_ns / 10;
    const bool joins =
        piece.cause == GapCause::kCopy || piece.duration_ns < kOwnGapNs || slight_launch;
    if (joinable_ && joins) {
      gpu_.gaps.back().duration_ns += piece.duration_ns;
      gpu_.gaps.back().after = piece.after;
    } else {
      gpu_.gaps.push_back(piece);
      pieces_ = {};
    }
    joinable_ = joins;

    Pieces& like = pieces_[static_cast<size_t>(piece.cause)];
    like.total_ns += piece.duration_ns;
    if (piece.duration_ns > like.longest.duration_ns) like.longest = piece;
    const Gap& main =
        std::max_element(pieces_.begin(), pieces_.end(), [](const auto& a, const auto& b) {
          return a.total_ns < b.total_ns;
        })->longest;
    Gap& gap = gpu_.gaps.back();
    gap.cause = main.cause;
    gap.detail = main.detail;
    if (main.range != 0) gap.range = main.range;
  }

  // The idle time between two pieces of work. Its cause is that of its largest part.
  Gap Explain(uint32_t before, uint32_t after) const {
    const TracedWork& next = work_[after];
    const uint64_t begin = work_[before].work.end_ns;
    const uint64_t end = next.work.start_ns;
    Gap gap{.start_ns = begin, .duration_ns = end - begin, .before = before, .after = after};
    if (!next.work.call) {
      gap.cause = gap.duration_ns > kLongestLaunchNs ? GapCause::kHost : GapCause::kLaunch;
      return gap;
    }
    const HostSpan& call = host_[*next.work.call];
    const HostThread& thread = threads_.at(call.thread);
    const uint64_t issued = std::clamp(call.start_ns, begin, end);
    const uint64_t returned = std::clamp(call.end_ns, begin, end);
    const uint64_t awaited = next.awaited ? std::clamp(next.awaited->end_ns, issued, end) : issued;

    const uint64_t profiler_before = thread.profiler.Covered(begin, issued);
    const uint64_t profiler_in_call = thread.profiler.Covered(awaited, returned);
    const uint64_t in_copies =
        std::min(thread.copies.Covered(begin, issued), issued - begin - profiler_before);
    const uint64_t on_host = issued - begin - profiler_before - in_copies;
    const uint64_t on_its_way = end - awaited - profiler_in_call;
    const std::array<std::pair<uint64_t, GapCause>, 5> parts{{
        {on_host, GapCause::kHost},
        {in_copies + (IsKernel(next) ? 0 : on_its_way), GapCause::kCopy},
        {awaited - issued, GapCause::kDependency},
        {IsKernel(next) ? on_its_way : 0, GapCause::kLaunch},
        {profiler_before + profiler_in_call, GapCause::kProfiler},
    }};
    gap.cause = std::max_element(parts.begin(), parts.end())->second;

    // A call is named only if the host spent most of the gap in it.
    const auto main_call = [&](uint64_t until) {
      return 2 * thread.calls.Covered(begin, until) > gap.duration_ns
                 ? thread.calls.NameWithin(begin, until)
                 : 0;
    };
    switch (gap.cause) {
      case GapCause::kHost:
        gap.detail = main_call(issued);
        break;
      case GapCause::kCopy:
        gap.detail = !IsKernel(next)           ? next.work.name
                     : IsKernel(work_[before]) ? thread.copies.NameWithin(begin, issued)
                                               : work_[before].work.name;
        break;
      case GapCause::kDependency:
        gap.detail = next.awaited ? next.awaited->name : 0;
        break;
      case GapCause::kLaunch:
        gap.detail = 2 * (returned - issued) > gap.duration_ns ? call.name : 0;
        break;
      case GapCause::kProfiler:
        gap.detail = thread.profiler.NameWithin(begin, returned);
        break;
    }
    gap.range = thread.ranges.NameAt(gap.cause == GapCause::kHost ? begin + (issued - begin) / 2
                                                                  : call.start_ns);
    return gap;
  }

  // A graph removes the cost of issuing kernels, and fusing removes short kernels too. Neither can
  // reach across a point at which the host waits for the GPU.
  void AddUpSavings() {
    const auto is_short = [](const TracedWork& traced) {
      return IsKernel(traced) && traced.work.end_ns - traced.work.start_ns < kShortKernelNs;
    };
    for (const Gap& gap : gpu_.gaps) {
      if (!gap.before || !gap.after) continue;
      const TracedWork& before = work_[*gap.before];
      const TracedWork& after = work_[*gap.after];
      const bool issuing = gap.cause == GapCause::kLaunch || gap.cause == GapCause::kHost;
      if (!issuing || gap.duration_ns >= kLongestIssueNs) continue;
      if (before.syncs_before != after.syncs_before) continue;
      if (!after.work.in_graph || before.work.call != after.work.call) {
        gpu_.graph_saving_ns += gap.duration_ns;
      }
      if (is_short(before) || is_short(after)) gpu_.fusion_saving_ns += gap.duration_ns;
    }
    uint64_t covered_until = 0;
    for (size_t i = 0; i < work_.size(); ++i) {
      const Work& work = work_[i].work;
      const auto fuses_with = [&](size_t other) {
        return other < work_.size() && IsKernel(work_[other]) &&
               work_[other].syncs_before == work_[i].syncs_before;
      };
      if (is_short(work_[i]) && (fuses_with(i - 1) || fuses_with(i + 1))) {
        ++gpu_.short_kernels;
        gpu_.fusion_saving_ns += Length(std::max(covered_until, work.start_ns), work.end_ns);
      }
      covered_until = std::max(covered_until, work.end_ns);
    }
  }

  // Finds what shows only within a stream: its waits for other streams, and its usual gap.
  void WalkStreams() {
    absl::flat_hash_map<uint32_t, uint32_t> last_in_stream;
    std::vector<uint64_t> queued_gaps;
    for (uint32_t i = 0; i < work_.size(); ++i) {
      const TracedWork& next = work_[i];
      const auto [entry, is_first] = last_in_stream.try_emplace(next.work.stream, i);
      const std::optional<uint32_t> before = is_first ? std::nullopt : std::optional(entry->second);
      entry->second = i;
      if (!next.work.call) continue;
      const HostSpan& call = host_[*next.work.call];
      const uint64_t free_ns = before ? work_[*before].work.end_ns : 0;
      const uint64_t ready_ns = std::max(free_ns, call.start_ns);
      const uint64_t wait_ns = Length(ready_ns, next.work.start_ns);
      if (next.awaited && next.awaited->end_ns > ready_ns) {
        // A wait for another GPU leaves this one idle, which is a gap already.
        if (next.awaited->gpu != next.gpu || wait_ns == 0) continue;
        if (2 * (next.awaited->end_ns - ready_ns) < wait_ns) continue;
        gpu_.gaps.push_back({.start_ns = ready_ns,
                             .duration_ns = wait_ns,
                             .cause = GapCause::kDependency,
                             .stream = next.work.stream,
                             .before = before,
                             .after = i,
                             .detail = next.awaited->name,
                             .range = threads_.at(call.thread).ranges.NameAt(call.start_ns)});
      } else if (before && IsKernel(work_[*before]) && IsKernel(next) && call.end_ns <= free_ns) {
        queued_gaps.push_back(wait_ns);
      }
    }
    gpu_.streams = last_in_stream.size();
    if (queued_gaps.empty()) return;
    const auto median = queued_gaps.begin() + std::ssize(queued_gaps) / 2;
    std::nth_element(queued_gaps.begin(), median, queued_gaps.end());
    gpu_.usual_gap_ns = *median;
  }

  // Gaps come longest first, and one joins a group while it is over a quarter of the group's
  // longest.
  void Group() {
    const auto name_of = [&](std::optional<uint32_t> i) { return i ? work_[*i].work.name : 0; };
    absl::flat_hash_map<std::tuple<GapCause, bool, uint32_t, uint32_t, uint32_t, uint32_t>, size_t>
        open;
    for (uint32_t i = 0; i < gpu_.gaps.size(); ++i) {
      const Gap& gap = gpu_.gaps[i];
      const auto [entry, is_new] =
          open.try_emplace(std::tuple(gap.cause, gap.stream.has_value(), name_of(gap.before),
                                      name_of(gap.after), gap.detail, gap.range));
      if (is_new ||
          gap.duration_ns < gpu_.gaps[gpu_.groups[entry->second].longest].duration_ns / 4) {
        entry->second = gpu_.groups.size();
        gpu_.groups.push_back({.longest = i});
      }
      ++gpu_.groups[entry->second].count;
      gpu_.groups[entry->second].total_ns += gap.duration_ns;
    }
    std::stable_sort(gpu_.groups.begin(), gpu_.groups.end(),
                     [](const GapGroup& a, const GapGroup& b) { return a.total_ns > b.total_ns; });
  }

  std::span<const TracedWork> work_;
  std::span<const HostSpan> host_;
  const HostThreads& threads_;
  std::span<const Pause> pauses_;
  GpuTimeline& gpu_;
  bool joinable_ = false;         // The last gap may still grow.
  std::array<Pieces, 5> pieces_;  // Of the last gap, by cause.
};

}  // namespace

void FindGaps(std::span<const TracedWork> work, std::span<const HostSpan> host,
              const HostThreads& threads, std::span<const Pause> pauses, GpuTimeline& gpu) {
  GapFinder(work, host, threads, pauses, gpu).Find();
}

}  // namespace warpline::attribution
