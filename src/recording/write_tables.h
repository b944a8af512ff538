#ifndef WARPLINE_RECORDING_WRITE_TABLES_H_
#define WARPLINE_RECORDING_WRITE_TABLES_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "recording/database.h"
#include "recording/recording.h"
#include "recording/schema.h"

namespace warpline::recording {

// Turns Recordings into rows of a new, empty database.
class TableWriter {
 public:
  // Creates the tables; `db` holds the outcome.
  TableWriter(Database& db, bool compress_cubins);

  // One transaction.
  absl::Status Append(const Recording& later);

 private:
  struct StoredLaunch {
    int64_t id = 0;
    uint64_t launches = 0;
  };

  Statement& Into(Table table);
  int64_t IdOf(const FunctionKey& function);
  void WriteProcess(uint64_t id, const Process& process);
  void WriteSamples(const SampleKey& key, const FunctionSamples& samples);
  void WriteCounts(const CountKey& key, const CountedLaunch& launch);
  void DeleteCounts(int64_t kernel_id, int64_t launch_id);
  void WriteCubin(CubinId id, const std::string& image);

  Database& db_;
  bool compress_cubins_;
  std::array<std::optional<Statement>, kTableCount> statements_;
  std::map<FunctionKey, int64_t> function_ids_;   // From 1, without gaps.
  std::map<CountKey, StoredLaunch> counted_;      // What the committed transactions hold.
  std::map<CountKey, StoredLaunch> counted_now_;  // What the open one has written.
  int64_t last_launch_id_ = 0;
};

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_WRITE_TABLES_H_
