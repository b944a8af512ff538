// Kernels whose time is hard to tell from samples.

#include <array>

#include "support.h"

__global__ void EverySm(uint32_t* data, int steps) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()], steps);
}

__global__ void OneBlock(uint32_t* data, int steps) {
  data[threadIdx.x] = Scramble(data[threadIdx.x], steps);
}

__global__ void Straggler(uint32_t* data, int steps) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()], blockIdx.x == 7 ? steps : steps / 50);
}

__global__ void LongOnce(uint32_t* data, int steps) {
  data[ThreadIndex()] = ~Scramble(data[ThreadIndex()], steps);
}

__global__ void Stream(const uint4* in, uint4* out) { out[ThreadIndex()] = in[ThreadIndex()]; }

template <int kId>
__global__ void Competitor(uint32_t* data) {
  data[ThreadIndex()] = Scramble(data[ThreadIndex()] + kId, kStepsPerMillisecond / 32);
}

template <int kId>
__global__ void LateBlock() {
  Pass(blockIdx.x == kId ? kMillisecond : kMillisecond / 10);
}

// Each launch of 40 microseconds finds the GPU idle.
SCENARIO(paced_launches) {
  uint32_t* data = Allocate();
  SpinMilliseconds(50);
  for (int i = 0; i < 2000; ++i) {
    EverySm<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond / 25);
    Finish();
  }
}

// With a number of 1 it loads the kernels first, so that the times it says are the kernels' alone.
SCENARIO(known_times) {
  constexpr int kVectors = 1 << 25;
  uint32_t* data = Allocate();
  uint4* vectors = Allocate<uint4>(2 * kVectors);
  if (number == 1) Preload(EverySm, OneBlock, Straggler, LongOnce, Stream);
  SpinMilliseconds(50);  // Brings the clock up.

  const auto time = [](const char* name, int launches, const std::function<void()>& launch) {
    Say(name, GpuNanoseconds([&] {
          for (int i = 0; i < launches; ++i) launch();
        }));
  };
  time("EverySm", 100, [&] { EverySm<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond / 3); });
  time("OneBlock", 40, [&] { OneBlock<<<1, kBlock>>>(data, kStepsPerMillisecond); });
  time("Straggler", 40, [&] { Straggler<<<FullGrid(), kBlock>>>(data, kStepsPerMillisecond); });
  time("LongOnce", 1, [&] { LongOnce<<<FullGrid(), kBlock>>>(data, 10 * kStepsPerMillisecond); });
  time("Stream", 100, [&] { Stream<<<kVectors / kBlock, kBlock>>>(vectors, vectors + kVectors); });
}

// Each launch fills the GPU several times over, so that launches of other streams have to queue.
SCENARIO(competing_streams) {
  constexpr int kLaunches = 30;
  const std::array kernels{Competitor<0>, Competitor<1>, Competitor<2>};
  const std::array streams{NewStream(), NewStream(), NewStream()};
  const int blocks = 16 * FullGrid();
  uint32_t* data = Allocate(size_t{3} * blocks * kBlock);
  const auto launch = [&](int which, cudaStream_t stream) {
    kernels[which]<<<blocks, kBlock, 0, stream>>>(data + which * blocks * kBlock);
  };
  Preload(kernels[0], kernels[1], kernels[2]);
  SpinMilliseconds(50);  // Brings the clock up.
  // With a number of 1 the launches take turns in one stream, and it says the time of each kernel.
  const uint64_t ns = GpuNanoseconds([&] {
    for (int i = 0; i < 3 * kLaunches; ++i) launch(i % 3, number == 1 ? nullptr : streams[i % 3]);
  });
  Finish();
  if (number == 1) Say("alone_ns", ns / 3);
}

// Two stragglers run side by side. One ends a tenth of its time after the other, which is also the
// time that its samples give, as if it had queued. A number of 1 does as in competing_streams.
SCENARIO(straggling_streams) {
  constexpr int kLaunches = 20;
  const std::array kernels{LateBlock<0>, LateBlock<1>};
  const std::array streams{NewStream(), NewStream()};
  Preload(kernels[0], kernels[1]);
  const uint64_t ns = GpuNanoseconds([&] {
    for (int i = 0; i < 2 * kLaunches; ++i) {
      kernels[i % 2]<<<2 * FullGrid(), kBlock, 0, number == 1 ? nullptr : streams[i % 2]>>>();
    }
  });
  if (number == 1) Say("alone_ns", ns / 2);
}
