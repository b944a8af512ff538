#ifndef WARPLINE_SAMPLING_REGISTRY_SITE_H_
#define WARPLINE_SAMPLING_REGISTRY_SITE_H_

#include <atomic>
#include <bit>
#include <cstdint>

#include "recording/recording.h"

namespace warpline::sampling {

// The launches of one kernel with one shape from one caller. It lives as long as its SiteTable, is
// safe for any thread, and takes no lock.
class Site {
 public:
  // `sites_of_shape` counts this site and the others of its kernel and shape.
  explicit Site(const std::atomic<uint32_t>& sites_of_shape) : sites_of_shape_(sites_of_shape) {}

  // `seen` launches, which stand for `count`.
  void AddLaunches(uint64_t count, uint64_t seen) {
    count_.fetch_add(count, std::memory_order_relaxed);
    seen_.fetch_add(seen, std::memory_order_relaxed);
  }

  void AddTime(uint64_t ns) {
    timed_ns_.fetch_add(ns, std::memory_order_relaxed);
    timed_.fetch_add(1, std::memory_order_relaxed);
  }

  // Callers that launch a kernel with the same shape may still give it different work. To tell,
  // each has a few of its launches timed, at growing distances.
  bool WantsTime() const {
    return std::has_single_bit(seen_.load(std::memory_order_relaxed)) && shares_its_shape();
  }
  bool shares_its_shape() const { return sites_of_shape_.load(std::memory_order_relaxed) > 1; }

  // What has been added since the last call. For one thread at a time.
  recording::SiteLaunches Take() {
    const recording::SiteLaunches before = taken_;
    taken_ = {count_, seen_, timed_, timed_ns_};
    return {taken_.count - before.count, taken_.seen - before.seen, taken_.timed - before.timed,
            taken_.timed_ns - before.timed_ns};
  }

 private:
  const std::atomic<uint32_t>& sites_of_shape_;
  std::atomic<uint64_t> count_ = 0;
  std::atomic<uint64_t> seen_ = 0;
  std::atomic<uint64_t> timed_ = 0;
  std::atomic<uint64_t> timed_ns_ = 0;
  recording::SiteLaunches taken_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_SITE_H_
