#include "attribution/timeline/order.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace warpline::attribution {
namespace {

uint64_t RecordedEnd(const TracedWork& traced) { return traced.work.end_ns - traced.work.moved_ns; }

// Either may be null.
TracedWork* Later(TracedWork* a, TracedWork* b) {
  return a == nullptr || (b != nullptr && b->work.end_ns > a->work.end_ns) ? b : a;
}

void NoteError(TracedWork& traced, ClockError::Kind kind, uint64_t should_be_first,
               uint64_t should_be_second) {
  const uint64_t slack =
      kind == ClockError::Kind::kStreamOrder ? kGpuClockSlackNs : kHostClockSlackNs;
  if (should_be_first <= should_be_second + slack) return;
  uint64_t& error = traced.clock_error_ns[static_cast<size_t>(kind)];
  error = std::max(error, should_be_first - should_be_second);
}

// Two calls are ordered only if one returned before the other began. So a call reads the state when
// it begins and changes it when it returns, and threads that race prove nothing about each other.
class Replay {
 public:
  explicit Replay(Trace& trace)
      : trace_(trace), seen_(trace.orderings.size()), moved_by_call_(trace.timeline.host.size()) {}

  void Run() {
    for (const Step& step : Steps()) {
      switch (step.kind) {
        case Step::kWorkIssued:
          Commit(trace_.work[step.index]);
          break;
        case Step::kOrderingReturns:
          Apply(trace_.orderings[step.index], seen_[step.index]);
          break;
        case Step::kSyncReturns:
          ++syncs_;
          break;
        case Step::kOrderingBegins:
          seen_[step.index] = Covered(trace_.orderings[step.index]);
          break;
        case Step::kWorkBegins:
          Place(trace_.work[step.index]);
          break;
      }
    }
  }

 private:
  using Kind = recording::Activity::Kind;

  struct Step {
    // At the same moment, returns come first.
    enum Kind : uint8_t {
      kWorkIssued,
      kOrderingReturns,
      kSyncReturns,
      kOrderingBegins,
      kWorkBegins
    };
    uint64_t ns = 0;
    Kind kind = kWorkIssued;
    uint32_t index = 0;
  };
  struct Stream {
    TracedWork* last = nullptr;       // Of its direct work.
    TracedWork* last_node = nullptr;  // A graph's branches may overlap under one stream's number.
    TracedWork* awaited = nullptr;
  };
  struct Device {
    TracedWork* last = nullptr;
    TracedWork* finished = nullptr;  // The host has waited for it.
  };

  std::vector<Step> Steps() const {
    const std::vector<HostSpan>& host = trace_.timeline.host;
    const auto returns = [](const HostSpan& call) {
      return std::max(call.end_ns, call.start_ns + 1);
    };
    std::vector<Step> steps;
    for (uint32_t i = 0; i < trace_.work.size(); ++i) {
      const Work& work = trace_.work[i].work;
      const HostSpan call = work.call ? host[*work.call] : HostSpan{.start_ns = work.start_ns};
      steps.push_back({call.start_ns, Step::kWorkBegins, i});
      steps.push_back({returns(call), Step::kWorkIssued, i});
    }
    for (uint32_t i = 0; i < trace_.orderings.size(); ++i) {
      const HostSpan& call = host[trace_.orderings[i].call];
      steps.push_back({call.start_ns, Step::kOrderingBegins, i});
      steps.push_back({returns(call), Step::kOrderingReturns, i});
    }
    for (const HostSpan& call : host) {
      if (call.kind == HostSpan::Kind::kSync) steps.push_back({returns(call), Step::kSyncReturns});
    }
    std::sort(steps.begin(), steps.end(), [](const Step& a, const Step& b) {
      return std::tie(a.ns, a.kind, a.index) < std::tie(b.ns, b.kind, b.index);
    });
    return steps;
  }

  void Place(TracedWork& traced) {
    Work& work = traced.work;
    Stream& stream = streams_[{traced.gpu, work.stream}];
    traced.syncs_before = syncs_;
    uint64_t earliest = work.start_ns;
    const auto follow = [&](const TracedWork* other, bool must) {
      if (other == nullptr) return;
      // Without its call, nothing says that this was not issued first.
      if (!work.call && work.end_ns + other->work.moved_ns <= other->work.start_ns) return;
      if (must)
        NoteError(traced, ClockError::Kind::kStreamOrder, RecordedEnd(*other), work.start_ns);
      if (must || RecordedEnd(*other) <= work.start_ns) {
        earliest = std::max(earliest, other->work.end_ns);
      }
    };
    const bool in_order = !work.in_graph && !traced.may_overlap_previous;
    follow(stream.last, in_order);
    follow(stream.last_node, false);
    follow(stream.awaited, in_order && work.call);
    if (const TracedWork* other = stream.awaited; other != nullptr && work.call) {
      traced.awaited = {other->work.end_ns, other->work.name, other->gpu};
    }
    if (work.call) {
      const uint64_t issued = trace_.timeline.host[*work.call].start_ns;
      NoteError(traced, ClockError::Kind::kBeforeIssue, issued, work.start_ns);
      if (issued > work.start_ns + kHostClockSlackNs) earliest = std::max(earliest, issued);
      if (const TracedWork* finished = devices_[traced.gpu].finished) {
        earliest = std::max(earliest, finished->work.end_ns);
      }
      // The nodes of a graph move together, or they would pile up.
      uint64_t& moved = moved_by_call_[*work.call];
      moved = std::max(moved, earliest - work.start_ns);
      earliest = work.start_ns + moved;
    }
    work.moved_ns = earliest - work.start_ns;
    work.start_ns += work.moved_ns;
    work.end_ns += work.moved_ns;
  }

  void Commit(TracedWork& traced) {
    const Work& work = traced.work;
    Stream& stream = streams_[{traced.gpu, work.stream}];
    TracedWork*& last = work.in_graph ? stream.last_node : stream.last;
    last = Later(last, &traced);
    if (stream.awaited != nullptr && Later(&traced, stream.awaited) == &traced) {
      stream.awaited = nullptr;
    }
    Device& device = devices_[traced.gpu];
    device.last = Later(device.last, &traced);
    if (work.call && trace_.timeline.host[*work.call].kind == HostSpan::Kind::kSync) {
      Finish(traced, *work.call);
    }
  }

  // The last work that an event, or a wait, stands for.
  TracedWork* Covered(const Ordering& ordering) {
    if (ordering.kind == Kind::kSyncDevice) return devices_[ordering.gpu].last;
    if (ordering.kind == Kind::kStreamWaitEvent || ordering.kind == Kind::kSyncEvent) {
      return events_[ordering.event];
    }
    const Stream& stream = streams_[{ordering.gpu, ordering.stream}];
    return Later(stream.last, stream.awaited);
  }

  void Apply(const Ordering& ordering, TracedWork* covered) {
    if (ordering.kind == Kind::kEventRecord) {
      events_[ordering.event] = covered;
    } else if (covered == nullptr) {
      return;
    } else if (ordering.kind != Kind::kStreamWaitEvent) {
      Finish(*covered, ordering.call);
    } else if (covered->gpu != ordering.gpu || covered->work.stream != ordering.stream) {
      Stream& stream = streams_[{ordering.gpu, ordering.stream}];
      stream.awaited = Later(stream.awaited, covered);
    }
  }

  void Finish(TracedWork& traced, uint32_t call) {
    NoteError(traced, ClockError::Kind::kAfterSync, RecordedEnd(traced),
              trace_.timeline.host[call].end_ns);
    Device& device = devices_[traced.gpu];
    device.finished = Later(device.finished, &traced);
  }

  Trace& trace_;
  std::vector<TracedWork*> seen_;  // By ordering: what it covered when its call began.
  std::vector<uint64_t> moved_by_call_;
  absl::flat_hash_map<std::pair<uint16_t, uint32_t>, Stream> streams_;
  absl::flat_hash_map<uint16_t, Device> devices_;
  absl::flat_hash_map<uint32_t, TracedWork*> events_;
  uint32_t syncs_ = 0;
};

}  // namespace

void EnforceOrder(Trace& trace) { Replay(trace).Run(); }

}  // namespace warpline::attribution
