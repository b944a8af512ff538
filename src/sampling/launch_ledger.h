// Counts of launches, in memory that `warpline run` shares with the processes that it profiles.
//
// A process that leaves by `_exit`, `exec` or a signal has no chance to write its last facts. Its
// counters here outlive it, so the command can still give all of its launches. The memory belongs
// to no file system, so a full disk cannot fault the program, and nothing is left to remove.

#ifndef WARPLINE_SAMPLING_LAUNCH_LEDGER_H_
#define WARPLINE_SAMPLING_LAUNCH_LEDGER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "recording/recording.h"

namespace warpline::sampling {

class LaunchLedger {
 public:
  // So many launches of a kernel with one shape.
  struct Row {
    uint32_t gpu = 0;
    recording::FunctionKey kernel;
    recording::Shape shape;
    uint64_t launches = 1;
  };

  // For the command. Null if the system refuses.
  static std::unique_ptr<LaunchLedger> Create();
  // For a profiled process, with the command's address(). Null if that cannot be reached, as from
  // another host.
  static std::unique_ptr<LaunchLedger> Open(const std::string& address);

  LaunchLedger(const LaunchLedger&) = delete;
  LaunchLedger& operator=(const LaunchLedger&) = delete;
  ~LaunchLedger();

  const std::string& address() const { return address_; }

  // Returns a counter, each unit of which stands for the launches in `rows`. It lives as long as
  // this, and is null if the ledger is full. Safe for any thread and any process.
  std::atomic<uint64_t>* AddCounter(uint64_t process, std::span<const Row> rows);

  // Adds the launches that the recording lacks to each process that ended early, and to all if a
  // trace was lost.
  void AddMissingLaunches(recording::Recording& recording) const;

 private:
  LaunchLedger(std::byte* memory, int descriptor, std::string address)
      : memory_(memory), descriptor_(descriptor), address_(std::move(address)) {}
  static std::unique_ptr<LaunchLedger> Map(int descriptor, std::string address, bool keeps_open);

  std::byte* const memory_;
  const int descriptor_;  // -1 in a profiled process.
  const std::string address_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_LAUNCH_LEDGER_H_
