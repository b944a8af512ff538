#include "recording/read_tables.h"

#include <zlib.h>

#include <cmath>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "recording/file_limits.h"
#include "recording/host_stacks.h"
#include "recording/schema.h"

namespace warpline::recording {
namespace {

class TableReader {
 public:
  TableReader(Database& db, uint32_t version) : db_(db), version_(version) {}

  Recording Read() && {
    recording_.processes = ReadProcesses(db_, version_);
    ReadFunctions();
    ReadGpus();
    ReadLaunches();
    ReadLaunchSites();
    ReadTimeline();
    ReadSamples();
    ReadCountedLaunches();
    ReadCounts();
    ReadUnknownCountsAndPatterns();
    ReadCounters();
    ReadCubins();
    ReadSources();
    ReadCubinNotes();
    ReadTroubles();
    return std::move(recording_);
  }

 private:
  using LaunchId = std::tuple<int64_t, int64_t>;  // The columns `kernel` and `launch`.

  Statement Select(Table table) { return {db_, SelectSql(table, version_)}; }

  // The entry that a row refers to. If there is none the file is damaged, and reading soon stops.
  template <typename Map>
  typename Map::mapped_type& Referred(Map& map, const typename Map::key_type& key) {
    const auto [entry, is_new] = map.try_emplace(key);
    if (is_new) db_.Damaged("a row refers to another that is missing");
    return entry->second;
  }

  const FunctionKey& FunctionOf(int64_t id) {
    const FunctionKey& function = Referred(functions_, id);
    db_.Charge(function.name.size());
    return function;
  }

  // Users may delete a row of counted_launches. The rows that refer to it are then ignored.
  CountedLaunch& LaunchOf(const LaunchId& id) {
    const auto found = counted_.find(id);
    return found == counted_.end() ? ignored_ : *found->second;
  }

  Gpu& GpuOf(uint64_t process, uint32_t ordinal) {
    return Referred(Referred(recording_.processes, process).gpus, ordinal);
  }

  void ReadFunctions() {
    Statement rows = Select(Table::kFunctions);
    int64_t id = 0;
    for (FunctionKey key; rows.Next(id, key.cubin, key.name);) functions_.emplace(id, key);
  }

  void ReadGpus() {
    uint64_t process = 0;
    uint32_t ordinal = 0;
    Statement gpus = Select(Table::kGpus);
    for (Gpu gpu; gpus.Next(process, ordinal, GpuColumns(gpu));) {
      Referred(recording_.processes, process).gpus[ordinal] = gpu;
    }
    Statement rows = Select(Table::kBusy);
    int64_t function = 0;
    for (BusyTime busy; rows.Next(process, ordinal, function, busy.samples, busy.sm_cycles);) {
      GpuOf(process, ordinal).busy[FunctionOf(function)] = busy;
    }
  }

  void ReadLaunches() {
    Statement rows = Select(Table::kLaunches);
    uint64_t process = 0;
    uint32_t ordinal = 0;
    int64_t kernel = 0;
    Shape shape;
    Launches launches;
    while (rows.Next(process, ordinal, kernel, ShapeColumns(shape), LaunchColumns(launches))) {
      GpuOf(process, ordinal).launches[FunctionOf(kernel)][shape] = launches;
    }
  }

  void ReadLaunchSites() {
    uint64_t id = 0;
    Statement frames = Select(Table::kHostFrames);
    for (HostFrame frame; frames.Next(id, FrameColumns(frame));) {
      if (frame.kind > HostFrame::Kind::kOperator) db_.Damaged("an unknown kind of host frame");
      recording_.host_frames[id] = frame;
    }
    Statement stacks = Select(Table::kHostStacks);
    for (HostStack stack; stacks.Next(id, stack.outer, stack.frame);) {
      recording_.host_stacks[id] = stack;
    }
    Statement rows = Select(Table::kLaunchSites);
    uint32_t ordinal = 0;
    int64_t kernel = 0;
    LaunchSite site;
    for (SiteLaunches launches; rows.Next(id, ordinal, kernel, SiteColumns(site, launches));) {
      site.kernel = FunctionOf(kernel);
      // A reader copies the names of the ranges for each site.
      for (const HostFrame* range : FramesOf(recording_, site.caller.ranges))
        db_.Charge(range->function.size());
      GpuOf(id, ordinal).sites[site] = launches;
    }
  }

  void ReadTimeline() {
    uint64_t process = 0;
    Statement names = Select(Table::kNames);
    uint32_t key = 0;
    for (std::string name; names.Next(process, key, name);) {
      Referred(recording_.processes, process).names[key] = name;
    }
    Statement rows = Select(Table::kActivities);
    for (Activity activity; rows.Next(process, ActivityColumns(activity));) {
      if (activity.kind > Activity::Kind::kPause) db_.Damaged("an unknown kind of activity");
      Referred(recording_.processes, process).activities.push_back(activity);
    }
  }

  // Files before version 3 do not give the period of their samples. The cycles that a function's
  // samples stand for tell it, or the nearest to their mean if they had several.
  uint32_t InferPeriod(const FunctionKey& function) const {
    double samples = 0;
    double cycles = 0;
    for (const auto& [id, process] : recording_.processes) {
      for (const auto& [ordinal, gpu] : process.gpus) {
        const auto busy = gpu.busy.find(function);
        if (busy == gpu.busy.end()) continue;
        samples += static_cast<double>(busy->second.samples);
        cycles += static_cast<double>(busy->second.sm_cycles);
      }
    }
    return samples > 0 && cycles > samples ? std::lround(std::log2(cycles / samples)) : 0;
  }

  // Rows come sorted, so the maps are searched once for each run of them, and grow at their ends.
  void ReadSamples() {
    Statement rows = Select(Table::kSamples);
    std::tuple<int64_t, uint64_t, uint32_t, uint32_t, std::string> run;
    std::tuple<int64_t, uint64_t, uint32_t, uint32_t, std::string> key;
    std::map<uint32_t, SampleCount>* by_pc = nullptr;
    absl::flat_hash_map<int64_t, uint32_t> inferred_periods;  // By function.
    uint32_t pc = 0;
    for (SampleCount count; rows.Next(key, pc, count.samples, count.not_issued);) {
      if (by_pc == nullptr || key != run) {
        run = key;
        const auto& [function, process, gpu, period, reason] = key;
        SampleKey owner{FunctionOf(function), process, gpu, period};
        if (version_ < 3) {
          const auto [inferred, is_new] = inferred_periods.try_emplace(function);
          if (is_new) inferred->second = InferPeriod(owner.function);
          owner.period = inferred->second;
        }
        by_pc = &recording_.samples[std::move(owner)][reason];
      }
      by_pc->emplace_hint(by_pc->end(), pc, count);
    }
  }

  void ReadCountedLaunches() {
    LaunchId id;
    Statement launches = Select(Table::kCountedLaunches);
    for (CountedLaunch launch; launches.Next(id, ShapeColumns(launch.shape), launch.source,
                                             launch.launches, launch.used_device_data);) {
      if (launch.source > CountSource::kEmulated) db_.Damaged("an unknown source of counts");
      const auto [entry, is_new] = recording_.counts.emplace(
          CountKey{FunctionOf(std::get<0>(id)), launch.source, launch.shape}, launch);
      if (!is_new) db_.Damaged("a launch is counted twice");
      counted_[id] = &entry->second;
    }
    Statement metrics = Select(Table::kCountedMetrics);
    for (std::string name; metrics.Next(id, name);) LaunchOf(id).metrics.insert(name);

    Statement uncounted = Select(Table::kUncounted);
    int64_t kernel = 0;
    for (Uncounted why{}; uncounted.Next(kernel, why);) {
      if (why > Uncounted::kNotEmulated) db_.Damaged("an unknown reason for missing counts");
      recording_.uncounted[FunctionOf(kernel)] = why;
    }
  }

  void ReadCounts() {
    Statement rows = Select(Table::kCounts);
    std::tuple<LaunchId, int64_t, std::string> run;
    std::tuple<LaunchId, int64_t, std::string> key;
    std::map<uint32_t, uint64_t>* by_pc = nullptr;
    uint32_t pc = 0;
    for (uint64_t value = 0; rows.Next(key, pc, value);) {
      if (by_pc == nullptr || key != run) {
        run = key;
        const auto& [launch, function, name] = key;
        by_pc = &LaunchOf(launch).functions[FunctionOf(function)][name];
      }
      by_pc->emplace_hint(by_pc->end(), pc, value);
    }
  }

  void ReadUnknownCountsAndPatterns() {
    LaunchId launch;
    int64_t function = 0;
    uint32_t pc = 0;
    Statement unknowns = Select(Table::kUnknownCounts);
    for (UnknownCounts unknown; unknowns.Next(launch, function, pc, UnknownColumns(unknown));) {
      if (unknown.cause > UnknownCounts::Cause::kLongLoop) {
        db_.Damaged("an unknown reason for missing counts");
      }
      LaunchOf(launch).unknown[FunctionOf(function)][pc] = unknown;
    }
    Statement patterns = Select(Table::kPatterns);
    for (AccessPattern pattern; patterns.Next(launch, function, pc, PatternColumns(pattern));) {
      LaunchOf(launch).patterns[FunctionOf(function)][pc] = pattern;
    }
  }

  void ReadCounters() {
    Statement rows = Select(Table::kCounters);
    int64_t kernel = 0;
    for (KernelCounters counters; rows.Next(kernel, CounterColumns(counters));) {
      recording_.counters[FunctionOf(kernel)] = counters;
    }
  }

  void ReadCubins() {
    Statement rows = Select(Table::kCubins);
    CubinId id = 0;
    uint64_t size = 0;
    for (Blob data; rows.Next(id, size, data);) {
      recording_.cubins[id] = size == data.bytes.size() ? std::string(data.bytes)  //
                                                        : Inflate(data.bytes, size);
    }
  }

  std::string Inflate(std::string_view packed, uint64_t size) {
    if (size > kMaxValueBytes) db_.Check(SQLITE_TOOBIG);
    if (size > packed.size() * kMaxCompression) db_.Damaged("a cubin claims an impossible size");
    if (!db_.Charge(size)) return "";
    std::string image(size, '\0');
    uLongf written = size;
    const int code = uncompress(reinterpret_cast<Bytef*>(image.data()), &written,
                                reinterpret_cast<const Bytef*>(packed.data()), packed.size());
    if (code != Z_OK || written != size) db_.Damaged("a cubin does not decompress");
    return image;
  }

  void ReadSources() {
    Statement rows = Select(Table::kSources);
    SourceKey key;
    bool edited = false;
    for (Blob text; rows.Next(key.path, key.size, key.mtime, key.cubin, edited, text);) {
      recording_.sources[key] = {std::string(text.bytes), edited};
    }
  }

  void ReadCubinNotes() {
    Statement rows = Select(Table::kCubinNotes);
    NoteKey key;
    for (Blob text; rows.Next(key.cubin, key.name, text);) recording_.cubin_notes[key] = text.bytes;
  }

  void ReadTroubles() {
    Statement losses = Select(Table::kLosses);
    std::string code;
    for (uint64_t count = 0; losses.Next(code, count);) recording_.losses[code] = count;
    Statement problems = Select(Table::kProblems);
    for (Problem problem; problems.Next(problem.code, problem.message);) {
      recording_.problems.insert(problem);
    }
  }

  Database& db_;
  uint32_t version_;
  Recording recording_;
  absl::flat_hash_map<int64_t, FunctionKey> functions_;
  absl::flat_hash_map<LaunchId, CountedLaunch*> counted_;
  CountedLaunch ignored_;
};

}  // namespace

Recording ReadRecording(Database& db, uint32_t version) { return TableReader(db, version).Read(); }

std::map<uint64_t, Process> ReadProcesses(Database& db, uint32_t version) {
  std::map<uint64_t, Process> processes;
  Statement rows(db, SelectSql(Table::kProcesses, version));
  uint64_t id = 0;
  for (Process process; rows.Next(id, ProcessColumns(process));) {
    if (process.info.collect > Collect::kCounters) db.Damaged("an unknown mode of collection");
    processes.emplace(id, process);
  }
  return processes;
}

std::vector<std::string> ReadParts(Database& db, uint32_t version) {
  std::vector<std::string> parts;
  Statement rows(db, SelectSql(Table::kParts, version));
  for (std::string part; rows.Next(part);) parts.push_back(part);
  return parts;
}

}  // namespace warpline::recording
