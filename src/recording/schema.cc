#include "recording/schema.h"

#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace warpline::recording {
namespace {

// What becomes of a column when a row with the same key is appended. As in merge.cc.
enum Rule : uint8_t { kKey, kFirst, kLast, kLastNamed, kLarger, kSum, kRealSum };

constexpr char kInteger[] = "INTEGER NOT NULL";
constexpr char kReal[] = "REAL NOT NULL";
constexpr char kText[] = "TEXT NOT NULL";
constexpr char kBlob[] = "BLOB NOT NULL";

struct Column {
  const char* name;
  Rule rule;
  const char* type = kInteger;
  uint32_t since = 1;
  const char* absent = "0";
};

// Tells a kernel's counted launches apart. Before version 3 a kernel had only one.
constexpr Column kLaunch = {"launch", kKey, kInteger, 3};

struct Layout {
  const char* name;
  std::vector<Column> columns;
  bool small_rows = true;  // Such rows are stored in the index of their keys.
  uint32_t since = 1;
};

// clang-format off
Layout LayoutOf(Table table) {
  switch (table) {
    case Table::kProcesses:
      return {"processes", {
          {"id", kKey}, {"program", kLast, kText}, {"host", kLast, kText}, {"pid", kLast},
          {"rank", kLast, "INTEGER"}, {"collect", kLast}, {"cupti_version", kLast},
          {"driver_version", kLast}, {"start_ns", kLast}, {"end_ns", kLast}, {"complete", kLast},
          {"setup_ns", kSum}, {"counting_ns", kSum}, {"counting_windows", kSum}}};
    case Table::kGpus:
      return {"gpus", {
          {"process", kKey}, {"gpu", kKey}, {"name", kLastNamed, kText},
          {"sm_version", kLastNamed}, {"sm_count", kLastNamed}, {"clock_khz", kLastNamed},
          {"memory_clock_khz", kLastNamed}, {"memory_bus_bits", kLastNamed},
          {"l2_bytes", kLastNamed}, {"max_threads_per_sm", kLastNamed},
          {"max_blocks_per_sm", kLastNamed}, {"registers_per_sm", kLastNamed},
          {"shared_bytes_per_sm", kLastNamed}, {"reserved_shared_bytes_per_block", kLastNamed},
          {"fp32_to_fp64_ratio", kLastNamed}, {"period", kLarger}, {"clock_readings", kSum},
          {"clock_total_khz", kSum}, {"several_streams", kLarger, kInteger, 2}}};
    case Table::kFunctions:
      return {"functions", {{"id", kKey}, {"cubin", kFirst}, {"name", kFirst, kText}}, false};
    case Table::kBusy:
      return {"busy", {
          {"process", kKey}, {"gpu", kKey}, {"function", kKey}, {"samples", kSum},
          {"sm_cycles", kSum}}};
    case Table::kLaunches:
      return {"launches", {
          {"process", kKey}, {"gpu", kKey}, {"kernel", kKey},
          {"grid_x", kKey}, {"grid_y", kKey}, {"grid_z", kKey},
          {"block_x", kKey}, {"block_y", kKey}, {"block_z", kKey}, {"dynamic_shared_bytes", kKey},
          {"count", kSum}, {"in_graphs", kSum}, {"unsampled", kSum}, {"blocks", kSum},
          {"traced", kSum}, {"traced_ns", kSum}, {"traced_squared_ns", kRealSum, kReal},
          {"timed", kSum}, {"timed_ns", kSum}, {"timed_squared_ns", kRealSum, kReal},
          {"stand_in_weight", kRealSum, kReal}, {"stand_in_ns", kRealSum, kReal},
          {"rough", kSum}, {"rough_ns", kSum}, {"rough_squared_ns", kRealSum, kReal},
          {"alone", kSum, kInteger, 2}, {"alone_ns", kSum, kInteger, 2},
          {"alone_squared_ns", kRealSum, kReal, 2, "0.0"},
          {"in_front", kSum, kInteger, 3}, {"in_front_ns", kSum, kInteger, 3},
          {"in_front_squared_ns", kRealSum, kReal, 3, "0.0"}, {"sms", kLarger, kInteger, 3}}};
    case Table::kSamples:
      return {"samples", {
          {"function", kKey}, {"process", kKey, kInteger, 3}, {"gpu", kKey, kInteger, 3},
          {"period", kKey, kInteger, 3}, {"reason", kKey, kText}, {"pc", kKey}, {"samples", kSum},
          {"not_issued", kSum}}};
    case Table::kCountedLaunches:
      return {"counted_launches", {
          {"kernel", kKey}, kLaunch, {"grid_x", kFirst}, {"grid_y", kFirst}, {"grid_z", kFirst},
          {"block_x", kFirst}, {"block_y", kFirst}, {"block_z", kFirst},
          {"dynamic_shared_bytes", kFirst}, {"source", kFirst, kInteger, 3},
          {"launches", kFirst, kInteger, 3, "1"}, {"used_device_data", kFirst, kInteger, 3}}};
    case Table::kCountedMetrics:
      return {"counted_metrics", {{"kernel", kKey}, kLaunch, {"metric", kKey, kText}}};
    case Table::kCounts:
      return {"counts", {
          {"kernel", kKey}, kLaunch, {"function", kKey}, {"metric", kKey, kText}, {"pc", kKey},
          {"value", kFirst}}};
    case Table::kUnknownCounts:
      return {"unknown_counts", {
          {"kernel", kKey}, kLaunch, {"function", kKey}, {"pc", kKey}, {"parts", kFirst},
          {"cause", kFirst}, {"origin_function", kFirst, kText}, {"origin_pc", kFirst}}, true, 3};
    case Table::kPatterns:
      return {"patterns", {
          {"kernel", kKey}, kLaunch, {"function", kKey}, {"pc", kKey}, {"access_bytes", kFirst},
          {"stride", kFirst, "INTEGER"}, {"row_bytes", kFirst}, {"padded_row_bytes", kFirst}},
          true, 3};
    case Table::kUncounted:
      return {"uncounted", {{"kernel", kKey}, {"reason", kLast}}};
    case Table::kCounters:
      return {"counters", {
          {"kernel", kKey}, {"ns", kSum}, {"samples", kSum}, {"launch_millionths", kSum},
          {"dram_read_bytes", kSum, "INTEGER"},
          {"dram_written_bytes", kSum, "INTEGER"}, {"l2_sectors", kSum, "INTEGER"},
          {"l1_sectors", kSum, "INTEGER"}, {"tensor_busy_ns", kSum, "INTEGER"}}, true, 3};
    case Table::kHostFrames:
      return {"host_frames", {
          {"id", kKey}, {"kind", kFirst}, {"function", kFirst, kText}, {"file", kFirst, kText},
          {"line", kFirst}, {"address", kFirst}, {"text", kLarger, kText}}, false, 3};
    case Table::kHostStacks:
      return {"host_stacks", {{"id", kKey}, {"outer_stack", kFirst}, {"frame", kFirst}}, true, 3};
    case Table::kLaunchSites:
      return {"launch_sites", {
          {"process", kKey}, {"gpu", kKey}, {"kernel", kKey},
          {"grid_x", kKey}, {"grid_y", kKey}, {"grid_z", kKey},
          {"block_x", kKey}, {"block_y", kKey}, {"block_z", kKey}, {"dynamic_shared_bytes", kKey},
          {"stack", kKey}, {"ranges", kKey}, {"count", kSum}, {"seen", kSum}, {"timed", kSum},
          {"timed_ns", kSum}}, true, 3};
    case Table::kNames:
      return {"names", {{"process", kKey}, {"id", kKey}, {"name", kFirst, kText}}};
    case Table::kActivities:
      return {"activities", {
          {"process", kFirst}, {"kind", kFirst}, {"flags", kFirst}, {"gpu", kFirst},
          {"name", kFirst}, {"start_ns", kFirst}, {"end_ns", kFirst}, {"stream", kFirst},
          {"thread", kFirst}, {"correlation", kFirst}, {"event", kFirst}, {"bytes", kFirst}}};
    case Table::kCubins:
      return {"cubins", {{"id", kKey}, {"size", kFirst}, {"data", kFirst, kBlob}}, false};
    case Table::kSources:
      return {"sources", {
          {"path", kKey, kText}, {"size", kKey}, {"mtime", kKey}, {"cubin", kKey},
          {"edited", kFirst}, {"text", kFirst, kBlob}}, false};
    case Table::kCubinNotes:
      return {"cubin_notes", {{"cubin", kKey}, {"name", kKey, kText}, {"text", kFirst, kBlob}},
              false, 3};
    case Table::kLosses:
      return {"losses", {{"code", kKey, kText}, {"count", kSum}}};
    case Table::kProblems:
      return {"problems", {{"code", kKey, kText}, {"message", kKey, kText}}};
    case Table::kParts:
      break;
  }
  return {"parts", {{"path", kKey, kText}}};
}
// clang-format on

// Files hold this text and CheckSchema compares it, so it never changes for a released version.
std::string CreateSql(const Layout& layout, uint32_t version) {
  std::vector<std::string> items;
  std::vector<std::string> keys;
  for (const Column& column : layout.columns) {
    if (column.since > version) continue;
    items.push_back(absl::StrCat(column.name, " ", column.type));
    if (column.rule == kKey) keys.emplace_back(column.name);
  }
  if (!keys.empty()) items.push_back(absl::StrCat("PRIMARY KEY (", absl::StrJoin(keys, ", "), ")"));
  return absl::StrCat("CREATE TABLE ", layout.name, " (\n  ", absl::StrJoin(items, ",\n  "), ")",
                      !keys.empty() && layout.small_rows ? " WITHOUT ROWID" : "");
}

// The column's new value, or nothing if it stays.
std::string Joined(const Column& column) {
  const char* name = column.name;
  switch (column.rule) {
    case kKey:
    case kFirst:
      break;
    case kLast:
      return absl::StrCat("excluded.", name);
    case kLastNamed:
      return absl::StrCat("iif(excluded.name = '', ", name, ", excluded.", name, ")");
    case kLarger:
      return absl::StrCat("max(", name, ", excluded.", name, ")");
    case kSum:
      return absl::StrCat("unsigned_sum(", name, ", excluded.", name, ")");
    case kRealSum:
      return absl::StrCat(name, " + excluded.", name);
  }
  return "";
}

// SQL's own sum turns into a float past 2^63. Like that one, this is NULL if either part is.
void UnsignedSum(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  if (sqlite3_value_type(values[0]) == SQLITE_NULL ||
      sqlite3_value_type(values[1]) == SQLITE_NULL) {
    return sqlite3_result_null(context);
  }
  const uint64_t sum = static_cast<uint64_t>(sqlite3_value_int64(values[0])) +
                       static_cast<uint64_t>(sqlite3_value_int64(values[1]));
  sqlite3_result_int64(context, static_cast<int64_t>(sum));
}

}  // namespace

void CreateSchema(Database& db) {
  if (!db.ok()) return;
  db.Check(sqlite3_create_function(db.handle(), "unsigned_sum", 2, SQLITE_UTF8, nullptr,
                                   UnsignedSum, nullptr, nullptr));
  db.Execute(absl::StrCat("PRAGMA application_id = ", kApplicationId,
                          "; PRAGMA user_version = ", kFormatVersion));
  for (size_t table = 0; table < kTableCount; ++table) {
    db.Execute(CreateSql(LayoutOf(static_cast<Table>(table)), kFormatVersion));
  }
}

void CheckSchema(Database& db, uint32_t version) {
  std::map<std::string, std::string> found;
  Statement select(db, "SELECT name, sql FROM sqlite_master WHERE type = 'table'");
  std::string name;
  for (std::string sql; select.Next(name, sql);) found.emplace(name, sql);
  for (size_t table = 0; table < kTableCount; ++table) {
    const Layout layout = LayoutOf(static_cast<Table>(table));
    if (layout.since <= version && found[layout.name] != CreateSql(layout, version)) {
      db.Damaged(absl::StrCat("its table ", layout.name, " is missing or was altered"));
    }
  }
}

std::string AppendSql(Table table) {
  const Layout layout = LayoutOf(table);
  std::vector<std::string> updates;
  for (const Column& column : layout.columns) {
    const std::string value = Joined(column);
    if (!value.empty()) updates.push_back(absl::StrCat(column.name, " = ", value));
  }
  const std::vector<std::string> parameters(layout.columns.size(), "?");
  return absl::StrCat("INSERT INTO ", layout.name, " VALUES (", absl::StrJoin(parameters, ", "),
                      ") ON CONFLICT DO ", updates.empty() ? "NOTHING" : "UPDATE SET ",
                      absl::StrJoin(updates, ", "));
}

std::string SelectSql(Table table, uint32_t version) {
  const Layout layout = LayoutOf(table);
  if (layout.since > version) return "SELECT 0 WHERE 0";
  std::vector<std::string> values;
  values.reserve(layout.columns.size());
  for (const Column& column : layout.columns) {
    values.emplace_back(column.since <= version ? column.name : column.absent);
  }
  return absl::StrCat("SELECT ", absl::StrJoin(values, ", "), " FROM ", layout.name,
                      " NOT INDEXED");
}

std::string DeleteLaunchSql(Table table) {
  return absl::StrCat("DELETE FROM ", LayoutOf(table).name, " WHERE kernel = ? AND launch = ?");
}

}  // namespace warpline::recording
