// Programs that measure their own gaps and overlaps, on the GPU's clock.

#include <algorithm>
#include <vector>

#include "support.h"

struct Span {
  uint64_t start, end;
};

__device__ inline void Stamp(Span* span, uint64_t nanoseconds) {
  span->start = Now();
  Pass(nanoseconds);
  span->end = Now();
}

// A gap is known by the name of the kernel after it.
__global__ void Stamped(Span* span, uint64_t nanoseconds) { Stamp(span, nanoseconds); }
__global__ void AfterShortSleep(Span* span, uint64_t nanoseconds) { Stamp(span, nanoseconds); }
__global__ void AfterMediumSleep(Span* span, uint64_t nanoseconds) { Stamp(span, nanoseconds); }
__global__ void AfterLongSleep(Span* span, uint64_t nanoseconds) { Stamp(span, nanoseconds); }
__global__ void AfterCopy(Span* span, uint64_t nanoseconds) { Stamp(span, nanoseconds); }
__global__ void AfterWait(Span* span, uint64_t nanoseconds) { Stamp(span, nanoseconds); }

namespace {

constexpr uint64_t kLength = 200 * kMicrosecond;

std::vector<Span> Read(const Span* spans, int count) {
  Finish();
  std::vector<Span> values(count);
  CHECK(cudaMemcpy(values.data(), spans, count * sizeof(Span), cudaMemcpyDeviceToHost));
  return values;
}

cudaEvent_t NewEvent() {
  cudaEvent_t event;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

}  // namespace

SCENARIO(planted_gaps) {
  constexpr size_t kBytes = 64 << 20;
  Span* spans = Allocate<Span>(2);
  char *device = Allocate<char>(kBytes), *host = nullptr;
  CHECK(cudaMallocHost(&host, kBytes));
  const cudaStream_t stream = NewStream(), other = NewStream();
  const cudaEvent_t event = NewEvent();
  Preload(AfterShortSleep, AfterMediumSleep, AfterLongSleep, AfterCopy, AfterWait, Spin);
  for (int i = 0; i < 5; ++i) {
    Stamped<<<1, 1, 0, stream>>>(spans, kLength);
    Spin<<<1, 1, 0, other>>>(kLength);
  }
  // A kernel's first launch can take longer than the shortest sleep. These leave no gaps.
  Spin<<<1, 1, 0, stream>>>(20 * kMillisecond);
  for (const auto first : {AfterShortSleep, AfterMediumSleep, AfterLongSleep, AfterCopy, AfterWait})
    first<<<1, 1, 0, stream>>>(spans, kLength);
  Finish();

  const auto plant = [&](const char* name, auto after, const std::function<void()>& between) {
    Stamped<<<1, 1, 0, stream>>>(spans, kLength);
    between();
    after<<<1, 1, 0, stream>>>(spans + 1, kLength);
    const std::vector<Span> pair = Read(spans, 2);
    Say(name, pair[1].start - pair[0].end);
  };
  const auto sleep = [&](int microseconds) {
    CHECK(cudaStreamSynchronize(stream));
    BusyWait(std::chrono::microseconds(microseconds));
  };
  plant("AfterShortSleep", AfterShortSleep, [&] { sleep(100); });
  plant("AfterMediumSleep", AfterMediumSleep, [&] { sleep(5'000); });
  plant("AfterLongSleep", AfterLongSleep, [&] { sleep(100'000); });
  plant("AfterCopy", AfterCopy, [&] {
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemcpy(device, host, kBytes, cudaMemcpyHostToDevice));
  });
  plant("AfterWait", AfterWait, [&] {
    Spin<<<1, 1, 0, other>>>(3 * kMillisecond);
    CHECK(cudaEventRecord(event, other));
    CHECK(cudaStreamWaitEvent(stream, event));
  });
}

// Fifty kernels, all queued on two streams before the first can start.
SCENARIO(two_streams) {
  constexpr int kKernels = 50;
  Span* spans = Allocate<Span>(kKernels);
  const cudaStream_t streams[] = {NewStream(), NewStream()};
  const cudaEvent_t queued = NewEvent();
  Preload(Stamped);
  Spin<<<1, 1, 0, streams[0]>>>(20 * kMillisecond);
  CHECK(cudaEventRecord(queued, streams[0]));
  CHECK(cudaStreamWaitEvent(streams[1], queued));
  for (int i = 0; i < kKernels; ++i) {
    Stamped<<<1, 1, 0, streams[i % 2]>>>(spans + i, (i % 2 == 0 ? 300 : 200) * kMicrosecond);
  }

  const std::vector<Span> all = Read(spans, kKernels);
  uint64_t overlap = 0;
  for (int a = 0; a < kKernels; a += 2) {
    for (int b = 1; b < kKernels; b += 2) {
      const uint64_t start = std::max(all[a].start, all[b].start);
      overlap += std::max(start, std::min(all[a].end, all[b].end)) - start;
    }
  }
  std::vector<uint64_t> gaps;
  for (int i = 2; i < kKernels; ++i) gaps.push_back(all[i].start - all[i - 2].end);
  std::sort(gaps.begin(), gaps.end());
  Say("overlap_ns", overlap);
  Say("median_gap_ns", gaps[gaps.size() / 2]);
  Say("span_ns", std::max(all[kKernels - 2].end, all[kKernels - 1].end) -
                     std::min(all[0].start, all[1].start));
}

// `number` tiny launches. Says the most memory that it held in each half of them.
SCENARIO(many_launches) {
  uint32_t* counter = Allocate(1);
  for (const char* half : {"first_half_bytes", "second_half_bytes"}) {
    uint64_t most = 0;
    for (long i = 0; i < number / 2; ++i) {
      Increment<<<1, 1>>>(counter);
      if (i % 4096 == 0) most = std::max(most, ResidentBytes());
    }
    Say(half, most);
  }
  Finish();
}
