#include "recording/write_tables.h"

#include <zlib.h>

#include "recording/file_limits.h"

namespace warpline::recording {
namespace {

// Empty if the image is better stored as it is.
std::string Compressed(const std::string& image) {
  if (image.size() > kMaxValueBytes) return "";
  uLongf size = image.size();
  std::string packed(size, '\0');
  const int code =
      compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(image.data()), image.size(), Z_BEST_SPEED);
  const bool worthwhile =
      code == Z_OK && size < image.size() && size * kMaxCompression >= image.size();
  packed.resize(worthwhile ? size : 0);
  return packed;
}

}  // namespace

TableWriter::TableWriter(Database& db, bool compress_cubins)
    : db_(db), compress_cubins_(compress_cubins) {
  db_.Execute("BEGIN");
  CreateSchema(db_);
  db_.Execute("COMMIT");
}

absl::Status TableWriter::Append(const Recording& later) {
  const auto known_functions = static_cast<int64_t>(function_ids_.size());
  db_.Execute("BEGIN");
  for (const auto& [id, process] : later.processes) WriteProcess(id, process);
  for (const auto& [key, samples] : later.samples) WriteSamples(key, samples);
  for (const auto& [key, launch] : later.counts) WriteCounts(key, launch);
  for (const auto& [kernel, why] : later.uncounted) Into(Table::kUncounted).Run(IdOf(kernel), why);
  for (const auto& [kernel, counters] : later.counters) {
    Into(Table::kCounters).Run(IdOf(kernel), CounterColumns(counters));
  }
  for (const auto& [id, frame] : later.host_frames)
    Into(Table::kHostFrames).Run(id, FrameColumns(frame));
  for (const auto& [id, stack] : later.host_stacks)
    Into(Table::kHostStacks).Run(id, stack.outer, stack.frame);
  for (const auto& [id, image] : later.cubins) WriteCubin(id, image);
  for (const auto& [key, source] : later.sources) {
    Into(Table::kSources)
        .Run(key.path, key.size, key.mtime, key.cubin, source.edited, Blob{source.text});
  }
  for (const auto& [key, text] : later.cubin_notes) {
    Into(Table::kCubinNotes).Run(key.cubin, key.name, Blob{text});
  }
  for (const auto& [code, count] : later.losses) Into(Table::kLosses).Run(code, count);
  for (const auto& [code, message] : later.problems) Into(Table::kProblems).Run(code, message);
  db_.Execute("COMMIT");

  absl::Status status = db_.status();
  if (status.ok()) {
    for (const auto& [key, stored] : counted_now_) counted_[key] = stored;
  } else {
    for (auto& statement : statements_) statement.reset();  // Some were never prepared.
    db_.RollBack();
    std::erase_if(function_ids_, [&](const auto& entry) { return entry.second > known_functions; });
  }
  counted_now_.clear();
  return status;
}

Statement& TableWriter::Into(Table table) {
  auto& statement = statements_[static_cast<size_t>(table)];
  if (!statement) statement.emplace(db_, AppendSql(table));
  return *statement;
}

int64_t TableWriter::IdOf(const FunctionKey& function) {
  const auto [entry, is_new] = function_ids_.try_emplace(function, function_ids_.size() + 1);
  if (is_new) Into(Table::kFunctions).Run(entry->second, function.cubin, function.name);
  return entry->second;
}

void TableWriter::WriteProcess(uint64_t id, const Process& process) {
  Into(Table::kProcesses).Run(id, ProcessColumns(process));
  for (const auto& [ordinal, gpu] : process.gpus) {
    Into(Table::kGpus).Run(id, ordinal, GpuColumns(gpu));
    for (const auto& [function, busy] : gpu.busy) {
      Into(Table::kBusy).Run(id, ordinal, IdOf(function), busy.samples, busy.sm_cycles);
    }
    for (const auto& [kernel, by_shape] : gpu.launches) {
      const int64_t kernel_id = IdOf(kernel);
      for (const auto& [shape, launches] : by_shape) {
        Into(Table::kLaunches)
            .Run(id, ordinal, kernel_id, ShapeColumns(shape), LaunchColumns(launches));
      }
    }
    for (const auto& [site, launches] : gpu.sites) {
      Into(Table::kLaunchSites).Run(id, ordinal, IdOf(site.kernel), SiteColumns(site, launches));
    }
  }
  for (const auto& [key, name] : process.names) Into(Table::kNames).Run(id, key, name);
  for (const Activity& activity : process.activities) {
    Into(Table::kActivities).Run(id, ActivityColumns(activity));
  }
}

void TableWriter::WriteSamples(const SampleKey& key, const FunctionSamples& samples) {
  const int64_t id = IdOf(key.function);
  for (const auto& [reason, by_pc] : samples) {
    for (const auto& [pc, count] : by_pc) {
      Into(Table::kSamples)
          .Run(id, key.process, key.gpu, key.period, reason, pc, count.samples, count.not_issued);
    }
  }
}

void TableWriter::WriteCounts(const CountKey& key, const CountedLaunch& launch) {
  const int64_t kernel = IdOf(key.kernel);
  const int64_t id = ++last_launch_id_;
  if (const auto stored = counted_.find(key); stored != counted_.end()) {
    if (stored->second.launches > launch.launches) return;
    DeleteCounts(kernel, stored->second.id);
  }
  counted_now_[key] = {id, launch.launches};

  Into(Table::kCountedLaunches)
      .Run(kernel, id, ShapeColumns(key.shape), key.source, launch.launches,
           launch.used_device_data);
  for (const std::string& name : launch.metrics) Into(Table::kCountedMetrics).Run(kernel, id, name);
  for (const auto& [function, counts] : launch.functions) {
    const int64_t function_id = IdOf(function);
    for (const auto& [name, by_pc] : counts) {
      for (const auto& [pc, value] : by_pc) {
        Into(Table::kCounts).Run(kernel, id, function_id, name, pc, value);
      }
    }
  }
  for (const auto& [function, by_pc] : launch.unknown) {
    const int64_t function_id = IdOf(function);
    for (const auto& [pc, unknown] : by_pc) {
      Into(Table::kUnknownCounts).Run(kernel, id, function_id, pc, UnknownColumns(unknown));
    }
  }
  for (const auto& [function, by_pc] : launch.patterns) {
    const int64_t function_id = IdOf(function);
    for (const auto& [pc, pattern] : by_pc) {
      Into(Table::kPatterns).Run(kernel, id, function_id, pc, PatternColumns(pattern));
    }
  }
}

void TableWriter::DeleteCounts(int64_t kernel_id, int64_t launch_id) {
  for (const Table table : {Table::kCountedLaunches, Table::kCountedMetrics, Table::kCounts,
                            Table::kUnknownCounts, Table::kPatterns}) {
    Statement(db_, DeleteLaunchSql(table)).Run(kernel_id, launch_id);
  }
}

void TableWriter::WriteCubin(CubinId id, const std::string& image) {
  const std::string packed = compress_cubins_ && db_.ok() ? Compressed(image) : "";
  Into(Table::kCubins).Run(id, image.size(), Blob{packed.empty() ? image : packed});
}

}  // namespace warpline::recording
