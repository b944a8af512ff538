// The tables of a .wlp file. Each column says how a later value joins an earlier one, so that the
// SQL to create, append to and read a table comes from one description.
//
// Files of every version must stay readable. To change a table, raise kFormatVersion and give each
// new table or column that version as its `since`: older files then read as if it held no rows, or
// its `absent` value. A file is never upgraded in place.

#ifndef WARPLINE_RECORDING_SCHEMA_H_
#define WARPLINE_RECORDING_SCHEMA_H_

#include <cstdint>
#include <string>
#include <tuple>

#include "recording/database.h"
#include "recording/recording.h"

namespace warpline::recording {

inline constexpr uint32_t kApplicationId = 0x574c5046;  // "WLPF"
inline constexpr uint32_t kFormatVersion = 3;

enum class Table : uint8_t {
  kProcesses,
  kGpus,
  kFunctions,
  kBusy,
  kLaunches,
  kSamples,
  kCountedLaunches,
  kCountedMetrics,
  kCounts,
  kUnknownCounts,
  kPatterns,
  kUncounted,
  kCounters,
  kHostFrames,
  kHostStacks,
  kLaunchSites,
  kNames,
  kActivities,
  kCubins,
  kSources,
  kCubinNotes,
  kLosses,
  kProblems,
  kParts,
};
inline constexpr size_t kTableCount = static_cast<size_t>(Table::kParts) + 1;

// Makes an empty database a recording of the current version.
void CreateSchema(Database& db);
// Fails unless each table is exactly that of `version`, and so no view or computed column.
void CheckSchema(Database& db, uint32_t version);

// Adds a row, or joins it to the one with the same key. Needs CreateSchema on the connection.
std::string AppendSql(Table table);
// All rows, in the order in which they are stored.
std::string SelectSql(Table table, uint32_t version);
// Removes the rows of one counted launch from a table that has them. The parameters are the kernel
// and the launch.
std::string DeleteLaunchSql(Table table);

// The fields of a struct, const or not, in the order of their columns.

auto InfoColumns(auto& info) {
  return std::tie(info.program, info.host, info.pid, info.rank, info.collect, info.cupti_version,
                  info.driver_version, info.start_ns, info.end_ns, info.complete);
}

auto ProcessColumns(auto& process) {
  return std::tuple_cat(InfoColumns(process.info),
                        std::tie(process.setup_ns, process.counting_ns, process.counting_windows));
}

auto GpuColumns(auto& gpu) {
  auto& d = gpu.device;
  return std::tie(d.name, d.sm_version, d.sm_count, d.clock_khz, d.memory_clock_khz,
                  d.memory_bus_bits, d.l2_bytes, d.max_threads_per_sm, d.max_blocks_per_sm,
                  d.registers_per_sm, d.shared_bytes_per_sm, d.reserved_shared_bytes_per_block,
                  d.fp32_to_fp64_ratio, gpu.period, gpu.clock_readings, gpu.clock_total_khz,
                  gpu.several_streams);
}

auto ShapeColumns(auto& shape) {
  return std::tie(shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0], shape.block[1],
                  shape.block[2], shape.dynamic_shared_bytes);
}

auto UnknownColumns(auto& unknown) {
  return std::tie(unknown.parts, unknown.cause, unknown.origin_function, unknown.origin_pc);
}

auto PatternColumns(auto& pattern) {
  return std::tie(pattern.access_bytes, pattern.stride, pattern.row_bytes,
                  pattern.padded_row_bytes);
}

auto CounterColumns(auto& c) {
  return std::tie(c.ns, c.samples, c.launch_millionths, c.dram_read_bytes, c.dram_written_bytes,
                  c.l2_sectors, c.l1_sectors, c.tensor_busy_ns);
}

auto LaunchColumns(auto& l) {
  return std::tie(l.count, l.in_graphs, l.unsampled, l.blocks, l.traced.count, l.traced.total_ns,
                  l.traced.total_squared_ns, l.timed.count, l.timed.total_ns,
                  l.timed.total_squared_ns, l.stand_in_weight, l.stand_in_ns, l.timed_roughly.count,
                  l.timed_roughly.total_ns, l.timed_roughly.total_squared_ns, l.timed_alone.count,
                  l.timed_alone.total_ns, l.timed_alone.total_squared_ns, l.timed_in_front.count,
                  l.timed_in_front.total_ns, l.timed_in_front.total_squared_ns, l.sms);
}

auto FrameColumns(auto& f) {
  return std::tie(f.kind, f.function, f.file, f.line, f.address, f.text);
}

auto SiteColumns(auto& site, auto& launches) {
  return std::tuple_cat(ShapeColumns(site.shape),
                        std::tie(site.caller.stack, site.caller.ranges, launches.count,
                                 launches.seen, launches.timed, launches.timed_ns));
}

auto ActivityColumns(auto& a) {
  return std::tie(a.kind, a.flags, a.gpu, a.name, a.start_ns, a.end_ns, a.stream, a.thread,
                  a.correlation, a.event, a.bytes);
}

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_SCHEMA_H_
