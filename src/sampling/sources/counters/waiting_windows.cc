#include "sampling/sources/counters/waiting_windows.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpline::sampling {

void WaitingWindows::Add(uint32_t gpu, std::vector<cuda::PmSample> samples) {
  ++added_;
  if (samples.empty()) return;
  if (windows_.size() == kMostWindows) windows_.pop_front();
  windows_.push_back({gpu, std::move(samples)});
}

void WaitingWindows::Settle(const WorkTrace::News& news, SampleJoin& join) {
  records_ += news.work.size();
  for (const auto& [gpu, work] : news.work) histories_[gpu].Add(work);
  if (news.has_holes) windows_.clear();
  for (Window& window : windows_) {
    if (!window.awaited_buffers) window.awaited_buffers = news.buffers_out;
  }
  while (!windows_.empty() && windows_.front().awaited_buffers <= news.buffers_back) {
    join.AddWindow(windows_.front().samples, histories_[windows_.front().gpu]);
    windows_.pop_front();
    ++joined_;
  }
  while (ForgetOldWork() > kMostStretches) windows_.pop_front();
}

size_t WaitingWindows::ForgetOldWork() {
  // The join also looks at work that lies a little before a sample.
  constexpr uint64_t kLookBackNs = 1'000'000;
  size_t stretches = 0;
  for (auto& [gpu, history] : histories_) {
    const auto oldest = std::ranges::find(windows_, gpu, &Window::gpu);
    const uint64_t start_ns =
        oldest == windows_.end() ? UINT64_MAX : oldest->samples.front().start_ns;
    history.ForgetBefore(start_ns - std::min(start_ns, kLookBackNs));
    stretches += history.size();
  }
  return stretches;
}

std::string WaitingWindows::Describe() const {
  return absl::StrCat(joined_, " of ", added_, " windows were joined with ", records_,
                      " records of work, and ", windows_.size(), " still wait");
}

}  // namespace warpline::sampling
