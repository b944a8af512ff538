#ifndef WARPLINE_SAMPLING_SELECTOR_H_
#define WARPLINE_SAMPLING_SELECTOR_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "warpline/options.h"

namespace re2 {
class RE2;
}

namespace warpline::sampling {

absl::Status ValidateOptions(const CollectOptions& options);

// Decides which launches are profiled. Safe for any thread.
class Selector {
 public:
  enum class Admission { kNo, kYes, kLast };

  // `options` must have passed ValidateOptions.
  explicit Selector(const CollectOptions& options);
  ~Selector();

  // Slow: call it once for each function and keep the result.
  bool Matches(const std::string& mangled_name) const;

  // Decides on `count` matching launches that come as one, as those of a graph do.
  Admission Admit(uint64_t count) {
    if (paused_.load(std::memory_order_relaxed)) return Admission::kNo;
    if (skip_ == 0 && limit_ == 0) return Admission::kYes;
    const uint64_t before = seen_.fetch_add(count);
    if (before + count <= skip_) return Admission::kNo;
    if (limit_ == 0) return Admission::kYes;
    if (before >= skip_ && before - skip_ >= limit_) return Admission::kNo;
    return before + count - skip_ >= limit_ ? Admission::kLast : Admission::kYes;
  }

  // Whether Admit would accept any launch without counting it, so that it need not be called.
  bool admits_all() const { return skip_ == 0 && limit_ == 0 && !paused(); }

  void SetPaused(bool paused) { paused_ = paused; }
  bool paused() const { return paused_; }
  // Whether collection begins only when a certain launch comes.
  bool waits_for_launch() const { return pattern_ != nullptr || skip_ > 0; }

 private:
  std::unique_ptr<re2::RE2> pattern_;
  const uint64_t skip_;
  const uint64_t limit_;
  std::atomic<bool> paused_;
  std::atomic<uint64_t> seen_ = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SELECTOR_H_
