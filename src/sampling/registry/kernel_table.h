#ifndef WARPLINE_SAMPLING_REGISTRY_KERNEL_TABLE_H_
#define WARPLINE_SAMPLING_REGISTRY_KERNEL_TABLE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "recording/recording.h"
#include "sampling/registry/site.h"
#include "sampling/selector.h"

namespace warpline::sampling {

// The direct launches of one kernel with one shape. Safe for any thread, and takes no lock.
class Tally {
 public:
  // Chooses the launches to time: the first few, and then at random, so that events cost long
  // kernels and short ones the same small share. Gives the probability of the choice, or 0.
  double ChooseToTime() const;
  // Whether events have read less than 50 µs for a launch, on average.
  bool IsKnownToBeShort() const;
  // Gives the launch's number, counted from 0.
  uint64_t AddSampledLaunch() {
    const uint64_t number = launches_.fetch_add(1, std::memory_order_relaxed);
    if (auto* lasting = lasting_.load(std::memory_order_acquire))
      lasting->fetch_add(1, std::memory_order_relaxed);
    return number;
  }
  // For the thread that made the first launch. `counter` may be null.
  void AlsoCountIn(std::atomic<uint64_t>* counter) {
    if (counter != nullptr) *counter = launches();
    lasting_.store(counter, std::memory_order_release);
  }
  uint64_t launches() const { return launches_.load(std::memory_order_relaxed); }
  // Whether the trace totals these launches, so that the tally must not.
  bool traced() const { return traced_.load(std::memory_order_relaxed); }

  bool has_several_callers() const { return several_callers_.load(std::memory_order_relaxed); }
  void NoteSeveralCallers() { several_callers_.store(true, std::memory_order_relaxed); }

  // Whether emulation wants the arguments of the launch with this number.
  bool Wants(uint64_t number) const {
    return number >= wanted_from_.load(std::memory_order_relaxed);
  }
  void WantFrom(uint64_t number) { wanted_from_.store(number, std::memory_order_relaxed); }

 private:
  friend class KernelTable;
  std::atomic<uint64_t> launches_ = 0;
  std::atomic<std::atomic<uint64_t>*> lasting_ = nullptr;
  std::atomic<uint64_t> wanted_from_ = 0;
  std::atomic<bool> traced_ = false;
  std::atomic<bool> several_callers_ = false;
  uint64_t totalled_ = 0;  // How many of `launches_` are in the table's totals, under its mutex.
  std::atomic<double> timing_probability_ = 0;  // 0 until there is a reading.
};

// One function of one cubin on one GPU. Lives as long as the table.
class Kernel {
 public:
  Kernel(uint32_t gpu, recording::FunctionKey key) : gpu(gpu), key(std::move(key)) {}

  const uint32_t gpu;
  const recording::FunctionKey key;

  // Whether it is past its first launches, which are all timed.
  bool familiar() const {
    return direct_launches.load(std::memory_order_relaxed) >= kFirstLaunches;
  }

  // Returns null unless `shape` is among the last few that the table looked up. It takes no lock.
  Tally* RecentTally(const recording::Shape& shape) const {
    // Unlike ==, memcmp compiles to a few instructions and no call.
    static_assert(std::has_unique_object_representations_v<recording::Shape>);
    for (const auto& slot : recent_) {
      Shapes::value_type* const entry = slot.load(std::memory_order_acquire);
      if (entry == nullptr) break;
      if (std::memcmp(&entry->first, &shape, sizeof(shape)) == 0) return &entry->second.tally;
    }
    return nullptr;
  }

  // Routine launches (see LaunchHandler) are left out of this count.
  std::atomic<uint64_t> direct_launches = 0;

  // The rest belongs to the source of counts, of which a mode has at most one.
  // Whether the hardware needs to count no more launches.
  std::atomic<bool> counting_done = false;
  // Emulation does not copy the input of a launch with fewer threads than this.
  std::atomic<uint64_t> least_threads_to_copy = 0;
  // Why the hardware has not counted the kernel, and how often it found the device busy.
  std::atomic<recording::Uncounted> why_uncounted = recording::Uncounted::kTooFewLaunches;
  std::atomic<uint32_t> misses = 0;

 private:
  friend class KernelTable;
  struct ShapeTotals {
    Tally tally;
    recording::Launches pending;
    uint64_t readings = 0;
    uint64_t readings_ns = 0;
    bool ran_on_some_sms = false;
    bool ran_on_all_sms = false;
  };
  using Shapes = std::map<recording::Shape, ShapeTotals>;

  static constexpr uint64_t kFirstLaunches = 9;
  // Shapes past this many share one entry.
  static constexpr size_t kMaxShapes = 256;
  ShapeTotals& TotalsOf(const recording::Shape& shape);
  void AddToPending(const recording::Shape& shape, ShapeTotals& totals, uint64_t count,
                    bool in_graph);

  Shapes shapes_;
  // A framework launches one kernel with several shapes in each step. These are filled in turn.
  std::array<std::atomic<Shapes::value_type*>, 8> recent_{};
  size_t next_recent_ = 0;
  bool changed_ = false;
};

// The kernels that the program launches, and totals of their launches. Safe for any thread. Once a
// kernel and a shape have been seen, a launch allocates nothing and hashes no string, and one with
// one of the kernel's recent shapes seldom takes the lock.
class KernelTable {
 public:
  // What all kernels of one name have in common. Lives as long as the table.
  struct Name {
    std::string mangled;
    bool matches = false;  // Whether the selector's pattern matches it.
  };

  // What the table knows of a CUfunction or CUkernel in a context.
  struct Handle {
    const Name* name = nullptr;
    Kernel* kernel = nullptr;  // Null until a launch has told its cubin.
  };

  // The time between two events around a launch.
  struct Reading {
    Kernel* kernel = nullptr;
    recording::Shape shape;
    double probability = 1;  // With which the launch was chosen.
    bool alone = false;      // It had the GPU to itself.
    uint64_t ns = 0;
    bool rough = false;
    std::optional<uint64_t> in_front_ns;  // As in recording::Launches::timed_in_front.
    Site* site = nullptr;                 // Null if the launch's caller was not looked at.
  };

  explicit KernelTable(const Selector& selector);

  // Adds a new handle under the name `mangled`. If that is null, a new handle is not added, and the
  // result is empty.
  Handle Find(CUcontext context, const void* handle, const char* mangled);
  // The handle's kernel, if this thread has lately found it. Takes no lock.
  Kernel* FindRecent(CUcontext context, const void* handle) const;
  void Bind(CUcontext context, const void* handle, Kernel& kernel);
  // Once a function is unloaded, the driver may give its handle to another. The first of these
  // forgets the handles of one cubin's kernels, and all whose cubin is not known.
  void ForgetHandlesOf(recording::CubinId cubin);
  void ForgetHandlesIn(CUcontext context);
  void ForgetAllHandles();

  const Name& NameOf(std::string_view mangled);
  Kernel& Get(uint32_t gpu, recording::CubinId cubin, const Name& name);
  // Whether this names a kernel that was launched and that the selector's pattern does not match.
  bool IsUnwanted(const std::string& mangled);
  // Whether a kernel of NCCL's has been seen.
  bool saw_collective() const { return saw_collective_; }

  // Null for a shape past the limit, which has no tally of its own.
  Tally* FindTally(Kernel& kernel, const recording::Shape& shape);
  // As Tally::ChooseToTime.
  double ChooseToTime(Kernel& kernel, const recording::Shape& shape);

  struct Batch {
    uint64_t count = 1;
    uint64_t unsampled = 0;
    bool in_graph = false;
    std::optional<uint64_t> traced_ns;  // Only with a count of 1.
  };
  void AddLaunches(Kernel& kernel, const recording::Shape& shape, const Batch& batch);
  // A direct launch, and its number in the tally of its shape. Shapes past the limit have no tally.
  struct Tallied {
    Tally* tally = nullptr;
    uint64_t number = 0;
  };
  // A `traced` launch is left out of the totals, to which the trace adds it later.
  Tallied AddLaunch(Kernel& kernel, const recording::Shape& shape, bool sampled, bool traced);
  // The direct launches so far that were left to the trace.
  uint64_t TracedLaunches();
  // A launch of this shape was kept to `limit` SMs, or could use all.
  void NoteAvailableSms(Kernel& kernel, const recording::Shape& shape,
                        std::optional<uint32_t> limit);
  // A graph's node does not tell its green context, so it is taken to have the limit with which its
  // kernel was captured.
  void NoteCapture(const Name& name, std::optional<uint32_t> limit);
  void NoteNode(Kernel& kernel, const recording::Shape& shape);
  void AddReading(const Reading& reading);

  // Moves the totals since the last call into `process`, and returns the kernels that had any.
  std::vector<const Kernel*> Take(recording::Process& process);

 private:
  const Name& NameOfLocked(std::string_view mangled) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Selector& selector_;
  std::atomic<bool> saw_collective_ = false;
  // Each thread keeps copies of the handles that it uses, which are valid while this is unchanged.
  // No two tables ever have the same version.
  std::atomic<uint64_t> version_;
  Mutex mutex_;
  absl::node_hash_map<std::string, Name> names_ ABSL_GUARDED_BY(mutex_);
  // The widest limit, by mangled name. It is UINT32_MAX for none.
  absl::flat_hash_map<std::string_view, uint32_t> captured_sms_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::pair<CUcontext, const void*>, Handle> handles_ ABSL_GUARDED_BY(mutex_);
  std::map<std::pair<uint32_t, recording::FunctionKey>, Kernel> kernels_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_KERNEL_TABLE_H_
