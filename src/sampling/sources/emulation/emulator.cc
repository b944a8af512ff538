#include "sampling/sources/emulation/emulator.h"

#include <algorithm>
#include <ctime>
#include <thread>

#include "recording/merge.h"
#include "sampling/sources/emulation/arguments.h"

namespace warpline::sampling {

using recording::Shape;
using recording::Uncounted;

struct Emulator::ShapeState {
  explicit ShapeState(size_t capacity) : capacity(capacity), sample(capacity) {}

  uint64_t launches() const {
    if (only_launch) return 1;
    return sample.node_launches() + (tally != nullptr ? tally->launches() - earlier_launches : 0);
  }

  size_t capacity;
  LaunchSample sample;
  Tally* tally = nullptr;         // Of the direct launches, once one is in the sample.
  uint64_t earlier_launches = 0;  // Those of the tally that came before the sample began.
  bool only_launch = false;
  uint64_t emulated_launches = 0;  // The value of launches() at the last emulation.
  // Set if that was of one set of arguments.
  std::optional<size_t> emulated_hash;
  bool awaits_input = false;  // A launch with its input is being emulated.
  // That launch used its input. The others' are unknown, so its counts stand for the shape.
  bool counted_with_input = false;
};

struct Emulator::Subject {
  recording::FunctionKey key;
  Named* named = nullptr;
  const KernelCode* code = nullptr;
  const void* handle = nullptr;
  bool several_handles = false;
  bool has_only_launch = false;
  std::map<Shape, ShapeState> shapes;
  Uncounted why = Uncounted::kTooFewLaunches;  // It has no counts, if it has none.
  bool why_is_new = true;

  void Explain(Uncounted reason) { why_is_new |= std::exchange(why, reason) != reason; }
};

// The trace names a graph's kernels without their cubins, so times are kept by name.
struct Emulator::Named {
  std::map<std::pair<uint32_t, recording::CubinId>, Subject> subjects;
  ShapeTimes times;
  std::set<recording::CubinId> sampled_cubins;
  double sampled_cycles = 0;
};

namespace {

uint64_t ThreadCpuNs() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return uint64_t{1'000'000'000} * time.tv_sec + time.tv_nsec;
}

std::optional<size_t> HashIfAlike(const std::vector<emulate::Launch>& launches) {
  if (launches.size() != 1) return std::nullopt;
  return std::hash<std::string>()(launches.front().arguments);
}

}  // namespace

Emulator::Emulator(KernelCodes& codes, CubinStore& cubins, std::chrono::milliseconds budget)
    : codes_(codes), cubins_(cubins), budget_ns_(BudgetNs(budget)) {}

Emulator::~Emulator() = default;

Emulator::Subject& Emulator::SubjectOf(uint32_t gpu, const recording::FunctionKey& key,
                                       const void* handle) {
  const KernelCode* const code = codes_.Find(key);
  const MutexLock lock(mutex_);
  std::unique_ptr<Named>& named = names_[key.name];
  if (named == nullptr) named = std::make_unique<Named>();
  const auto [entry, added] = named->subjects.try_emplace({gpu, key.cubin});
  Subject& subject = entry->second;
  if (added) subject = {.key = key, .named = named.get(), .handle = handle};
  if (code != nullptr) subject.code = code;
  if (code != nullptr && code->obstacle) subject.Explain(*code->obstacle);
  if (key.cubin == recording::kUnknownCubin && subject.handle != handle) {
    subject.several_handles = true;
    subject.code = nullptr;
    subject.Explain(Uncounted::kNoCubin);
  }
  return subject;
}

// Null if the kernel cannot be emulated, or if there is no room for another shape.
Emulator::ShapeState* Emulator::StateOf(Subject& subject, const Shape& shape,
                                        size_t argument_bytes) {
  if (subject.several_handles || (subject.code != nullptr && subject.code->obstacle))
    return nullptr;
  if (const auto known = subject.shapes.find(shape); known != subject.shapes.end()) {
    return &known->second;
  }
  constexpr size_t kMaxShapes = 1024;
  constexpr size_t kAmpleBytes = 16 << 20;
  constexpr size_t kMaxBytes = 2 * kAmpleBytes;
  constexpr size_t kBytesOfShape = 16 << 10;
  if (subject.why == Uncounted::kTooFewLaunches) subject.Explain(Uncounted::kBudgetSpent);
  if (subject.shapes.size() == kMaxShapes ||
      (argument_bytes_ > kMaxBytes && !subject.shapes.empty())) {
    return nullptr;
  }
  const size_t bytes = argument_bytes + sizeof(std::string);
  const size_t capacity =
      argument_bytes_ > kAmpleBytes ? 2 : 2 * std::clamp<size_t>(kBytesOfShape / bytes / 2, 4, 16);
  argument_bytes_ += capacity * bytes + sizeof(ShapeState);
  return &subject.shapes.try_emplace(shape, capacity).first->second;
}

void Emulator::AddLaunch(Subject& subject, const Shape& shape, Tally& tally, uint64_t number,
                         std::optional<std::string> arguments) {
  const MutexLock lock(mutex_);
  if (!tally.Wants(number)) return;  // Another thread has added a launch meanwhile.
  if (!arguments && subject.shapes.empty() && subject.why == Uncounted::kTooFewLaunches) {
    subject.Explain(Uncounted::kArgumentsUnseen);
  }
  ShapeState* const state = arguments ? StateOf(subject, shape, arguments->size()) : nullptr;
  if (state == nullptr) return tally.WantFrom(UINT64_MAX);
  if (std::exchange(state->tally, &tally) == nullptr) state->earlier_launches = number;
  state->sample.AddWantedLaunch(*std::move(arguments));
  tally.WantFrom(state->earlier_launches + state->sample.next_wanted());
}

void Emulator::AddNodeLaunches(Subject& subject, const Shape& shape, const std::string& arguments,
                               uint64_t count) {
  const MutexLock lock(mutex_);
  if (subject.has_only_launch) return;
  if (ShapeState* state = StateOf(subject, shape, arguments.size())) {
    state->sample.AddNodeLaunches(arguments, count);
  }
}

void Emulator::AddOnlyLaunch(Subject& subject, const Shape& shape, std::string arguments) {
  const MutexLock lock(mutex_);
  subject.has_only_launch = true;
  subject.shapes.clear();
  if (ShapeState* state = StateOf(subject, shape, arguments.size())) {
    state->only_launch = true;
    state->sample.AddWantedLaunch(std::move(arguments));
  }
}

void Emulator::AddLaunchWithInput(Subject& subject, const Shape& shape, emulate::Launch launch,
                                  std::shared_ptr<emulate::Memory> input) {
  const KernelCode* code = nullptr;
  {
    const MutexLock lock(mutex_);
    ShapeState* const state = StateOf(subject, shape, launch.arguments.size());
    code = subject.code;
    if (state == nullptr || code == nullptr) return;
    state->awaits_input = true;
  }
  launch.memory = input.get();
  input_workers_.Add([this, &subject, code, shape, launch = std::move(launch),
                      input = std::move(input)]() mutable {
    std::optional<recording::CountedLaunch> counts =
        Emulate(subject, *code, shape, {&launch, 1}, 1);
    input = nullptr;
    const MutexLock lock(mutex_);
    const auto state = subject.shapes.find(shape);
    if (state == subject.shapes.end()) return;
    state->second.awaits_input = false;
    if (!counts) return;
    state->second.counted_with_input |= counts->used_device_data;
    state->second.emulated_launches = 1;
    state->second.emulated_hash = HashIfAlike({launch});
    counts->launches = 1;
    results_.emplace_back(code->key, *std::move(counts));
  });
}

std::optional<recording::CountedLaunch> Emulator::Emulate(Subject& subject, const KernelCode& code,
                                                          const Shape& shape,
                                                          std::span<const emulate::Launch> launches,
                                                          double effort) {
  const uint64_t begin_ns = ThreadCpuNs();
  const auto should_stop = [&] {
    return NowNs() >= stop_ns_ || spent_ns_ + (ThreadCpuNs() - begin_ns) >= budget_ns_;
  };
  if (should_stop()) return std::nullopt;
  const size_t argument_bytes = ArgumentBytes(code.image.parameters);
  const bool whole = std::all_of(launches.begin(), launches.end(), [&](const auto& launch) {
    return launch.arguments.size() >= argument_bytes;
  });
  absl::StatusOr<recording::CountedLaunch> counts =
      whole ? emulate::Emulate(code.image, code.key.cubin, shape, launches, {effort, should_stop})
            : absl::InvalidArgumentError("the driver and the cubin differ on the parameters");
  spent_ns_ += ThreadCpuNs() - begin_ns;
  if (counts.ok()) return *std::move(counts);
  if (!absl::IsDeadlineExceeded(counts.status())) {
    const MutexLock lock(mutex_);
    subject.Explain(absl::IsUnimplemented(counts.status()) ? Uncounted::kUnknownArchitecture
                                                           : Uncounted::kNotEmulated);
  }
  return std::nullopt;
}

// Null if the kernel cannot be emulated, or not yet.
const KernelCode* Emulator::CodeOf(Subject& subject) {
  MutexLock lock(mutex_);
  if (subject.code == nullptr) {
    subject.Explain(Uncounted::kNoCubin);
    const std::set<recording::CubinId>& sampled = subject.named->sampled_cubins;
    if (subject.several_handles || sampled.size() != 1) return nullptr;
    const recording::FunctionKey key{*sampled.begin(), subject.key.name};
    lock.Unlock();
    const KernelCode* code = codes_.Find(key);
    if (const auto cubin = code == nullptr ? cubins_.Read(key.cubin) : nullptr) {
      code = &codes_.Read(key, *cubin);
    }
    lock.Lock();
    if (code == nullptr || subject.several_handles) return nullptr;
    subject.code = code;
    subject.Explain(code->obstacle.value_or(Uncounted::kBudgetSpent));
  }
  return subject.code->obstacle ? nullptr : subject.code;
}

bool Emulator::IsDue(const ShapeState& state, bool last) const {
  if (state.counted_with_input || state.awaits_input || state.launches() == 0) return false;
  if (state.emulated_launches == 0) return true;
  // Repeats take at most a twentieth of the time of a long run.
  if (!last && spent_ns_ > (NowNs() - start_ns_) / 20) return false;
  const uint64_t emulated = state.emulated_launches;
  return state.launches() > (last ? emulated + emulated / 20 : 4 * emulated) &&
         (!state.emulated_hash || state.emulated_hash != HashIfAlike(state.sample.Launches()));
}

void Emulator::Run(const Job& job) {
  // Half of the budget is kept for the end.
  if (!job.last && spent_ns_ > budget_ns_ / 2) return;
  Subject& subject = *job.subject;
  const KernelCode* const code = CodeOf(subject);
  if (code == nullptr) return;

  MutexLock lock(mutex_);
  auto state = subject.shapes.find(job.shape);
  if (state == subject.shapes.end() || !IsDue(state->second, job.last)) return;
  const std::vector<emulate::Launch> launches = state->second.sample.Launches();
  if (launches.empty()) return;
  const uint64_t count = state->second.emulated_launches = state->second.launches();
  state->second.emulated_hash = HashIfAlike(launches);
  const bool only_launch = subject.has_only_launch;
  lock.Unlock();
  std::optional<recording::CountedLaunch> counts =
      Emulate(subject, *code, job.shape, launches, job.effort);
  lock.Lock();

  state = subject.shapes.find(job.shape);
  if (state == subject.shapes.end() || only_launch != subject.has_only_launch) return;
  if (!counts) {
    if (subject.why == Uncounted::kBudgetSpent) state->second.emulated_launches = 0;
  } else if (!state->second.counted_with_input) {
    // Merging keeps the counts of more launches. These must give way to a later launch's, if its
    // input can be copied.
    counts->launches = code->needs.any() && !job.last ? 1 : count;
    results_.emplace_back(code->key, *std::move(counts));
  }
}

// A cubin that was found by searching memory may be gone by the time that a job wants it.
void Emulator::ReadSampledCode(const recording::Recording& taken) {
  for (const auto& [sample_key, samples] : taken.samples) {
    const recording::FunctionKey& key = sample_key.function;
    const auto cubin = taken.cubins.find(key.cubin);
    if (cubin == taken.cubins.end()) continue;
    MutexLock lock(mutex_);
    const auto named = names_.find(key.name);
    const bool lacks_code =
        named != names_.end() &&
        std::any_of(named->second->subjects.begin(), named->second->subjects.end(),
                    [](const auto& entry) { return entry.second.code == nullptr; });
    lock.Unlock();
    if (lacks_code) codes_.Read(key, cubin->second);
  }
}

void Emulator::Learn(const recording::Recording& taken) {
  for (const auto& [ordinal, gpu] : taken.processes.begin()->second.gpus) {
    for (const auto& [key, launches] : gpu.launches) {
      if (const auto named = names_.find(key.name); named != names_.end()) {
        named->second->times.Add(launches);
      }
    }
    for (const auto& [key, busy] : gpu.busy) {
      if (const auto named = names_.find(key.name); named != names_.end()) {
        named->second->sampled_cubins.insert(key.cubin);
        named->second->sampled_cycles += static_cast<double>(busy.sm_cycles);
      }
    }
  }
}

// Each kernel's leading shape, the hottest kernel's first, and in the last plan then the
// runners-up.
std::vector<Emulator::Job> Emulator::Plan(bool last) {
  double all_ns = 1;
  double all_cycles = 1;
  for (const auto& [name, named] : names_) {
    all_ns += named->times.TotalNs();
    all_cycles += named->sampled_cycles;
  }
  struct Planned {
    Job job;
    double priority = 0;
  };
  std::vector<Planned> planned;
  for (auto& [name, named] : names_) {
    // Samples miss a kernel that keeps few SMs busy, and events miss a graph's nodes.
    const double share =
        std::max(named->times.TotalNs() / all_ns, named->sampled_cycles / all_cycles);
    for (auto& [where, subject] : named->subjects) {
      std::vector<Shape> shapes;
      for (const auto& [shape, state] : subject.shapes) {
        if (state.launches() != 0) shapes.push_back(shape);
      }
      std::vector<Shape> leaders = named->times.Leaders(shapes);
      if (!last && leaders.size() > 1) leaders.resize(1);
      for (const Shape& shape : leaders) {
        if (!IsDue(subject.shapes.at(shape), last)) continue;
        constexpr double kRunnerUp = 1.0 / 16;
        planned.push_back(
            {{&subject, shape, last}, shape == leaders.front() ? share : share * kRunnerUp});
      }
    }
  }
  std::stable_sort(planned.begin(), planned.end(),
                   [](const Planned& a, const Planned& b) { return a.priority > b.priority; });
  // So many jobs at full effort fit the deadline. The others are for kernels that matter little.
  constexpr size_t kThoroughJobs = 24;
  std::vector<Job> jobs;
  for (Planned& each : planned) {
    if (jobs.size() >= kThoroughJobs) each.job.effort = 0.25;
    jobs.push_back(each.job);
  }
  return jobs;
}

void Emulator::Finish() {
  constexpr uint64_t kLeastNs = 1'000'000'000;
  const std::chrono::nanoseconds patience(std::max(kLeastNs, budget_ns_ / 10));
  const Deadline deadline = After(patience);
  stop_ns_ = NowNs() + patience.count();
  workers_.Clear();
  workers_.SetWidth(std::clamp(std::thread::hardware_concurrency(), 1U, 4U));
  // The second round is for the shapes whose launch with input was still being emulated.
  for (int round = 0; round < 2; ++round) {
    MutexLock lock(mutex_);
    const std::vector<Job> jobs = Plan(true);
    lock.Unlock();
    for (const Job& job : jobs) workers_.Add([this, job] { Run(job); });
    input_workers_.WaitUntilIdle(deadline);
    workers_.WaitUntilIdle(deadline);
  }
  // Jobs that are told to stop return what they have.
  const Deadline stopped = After(std::chrono::milliseconds(50));
  workers_.Clear();
  workers_.WaitUntilIdle(stopped);
  input_workers_.WaitUntilIdle(stopped);
  workers_.SetWidth(1);
}

void Emulator::Deliver(recording::Recording& taken) {
  for (auto& [key, counts] : std::exchange(results_, {})) {
    recording::MergeCounts(taken, key, std::move(counts));
  }
  const auto explain = [&](const recording::FunctionKey& key)
                           ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
                             const auto named = names_.find(key.name);
                             if (named == names_.end()) {
                               taken.uncounted[key] = Uncounted::kArgumentsUnseen;
                               return;
                             }
                             for (const auto& [where, subject] : named->second->subjects) {
                               if (where.second == key.cubin || !taken.uncounted.contains(key)) {
                                 taken.uncounted[key] = subject.why;
                               }
                             }
                           };
  for (const auto& [ordinal, gpu] : taken.processes.begin()->second.gpus) {
    for (const auto& [key, launches] : gpu.launches) explain(key);
    for (const auto& [key, busy] : gpu.busy) explain(key);
  }
  for (auto& [name, named] : names_) {
    for (auto& [where, subject] : named->subjects) {
      if (subject.shapes.empty() || !std::exchange(subject.why_is_new, false)) continue;
      taken.uncounted[subject.key] = subject.why;
      for (const recording::CubinId cubin : named->sampled_cubins) explain({cubin, name});
    }
  }
}

void Emulator::Update(recording::Recording& taken, bool finish) {
  ReadSampledCode(taken);
  const bool plans = !finish && workers_.WaitUntilIdle(Clock::now());
  MutexLock lock(mutex_);
  Learn(taken);
  const std::vector<Job> jobs = plans ? Plan(false) : std::vector<Job>();
  lock.Unlock();
  for (const Job& job : jobs) workers_.Add([this, job] { Run(job); });
  if (finish) Finish();
  lock.Lock();
  Deliver(taken);
}

void Emulator::Restart() {
  stop_ns_ = UINT64_MAX;
  const MutexLock lock(mutex_);
  for (auto& [name, named] : names_) {
    named->times = {};
    named->sampled_cycles = 0;
    for (auto& [where, subject] : named->subjects) {
      if (subject.has_only_launch) continue;
      for (auto& [shape, state] : subject.shapes) {
        if (state.counted_with_input || state.awaits_input) continue;
        if (state.tally != nullptr) state.tally->WantFrom(0);
        state = ShapeState(state.capacity);
      }
    }
  }
}

bool Emulator::Stop(Deadline deadline) {
  stop_ns_ = 0;
  const bool stopped = workers_.Stop(deadline);
  return input_workers_.Stop(deadline) && stopped;
}

}  // namespace warpline::sampling
