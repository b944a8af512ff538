// Threads that allocate, free and capture beside kernels whose counts depend on device memory. A
// profiler that reads memory while it is being freed kills the context.

#include <array>
#include <atomic>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "support.h"

constexpr int kGrid = 64;
constexpr uint32_t kEntries = kGrid * kBlock;

__global__ void Permute(uint32_t* index, uint32_t odd_factor) {
  index[ThreadIndex()] = ThreadIndex() * odd_factor % kEntries;
}

// Adds to `right` the number of threads that find what two steps through the permutation give.
template <int kId>
__global__ void Follow(const uint32_t* index, uint32_t odd_factor, unsigned long long* right) {
  const uint32_t expected = ThreadIndex() * odd_factor * odd_factor % kEntries;
  const int count = __syncthreads_count(index[index[ThreadIndex()]] == expected);
  if (threadIdx.x == kId) atomicAdd(right, count);
}

namespace {

constexpr int kThreads = 4;
constexpr int kKernels = 48;
constexpr size_t kBytes = 2 << 20;  // A page of virtual memory.

template <int... kIds>
constexpr auto Followers(std::integer_sequence<int, kIds...>) {
  return std::array{Follow<kIds>...};
}

using Use = std::function<void(uint32_t*)>;

// The free waits for the kernels.
void WithPlainMemory(cudaStream_t /*stream*/, const Use& use) {
  uint32_t* data = nullptr;
  CHECK(cudaMalloc(&data, kBytes));
  use(data);
  CHECK(cudaFree(data));
}

// The pool gives its memory back at the wait.
void WithPoolMemory(cudaStream_t stream, const Use& use) {
  uint32_t* data = nullptr;
  CHECK(cudaMallocAsync(&data, kBytes, stream));
  use(data);
  CHECK(cudaFreeAsync(data, stream));
  CHECK(cudaStreamSynchronize(stream));
}

void WithMappedMemory(cudaStream_t stream, const Use& use) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle memory;
  CUdeviceptr address;
  CHECK(DRIVER(cuMemCreate)(&memory, kBytes, &properties, 0));
  CHECK(DRIVER(cuMemAddressReserve)(&address, kBytes, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(address, kBytes, 0, memory, 0));
  CHECK(DRIVER(cuMemSetAccess)(address, kBytes, &access, 1));
  use(reinterpret_cast<uint32_t*>(address));
  CHECK(cudaStreamSynchronize(stream));
  CHECK(DRIVER(cuMemUnmap)(address, kBytes));
  CHECK(DRIVER(cuMemRelease)(memory));
  CHECK(DRIVER(cuMemAddressFree)(address, kBytes));
}

// One allocation and its use, directly or in a graph. Returns how many times Follow was launched.
int Round(std::minstd_rand& random, cudaStream_t stream, unsigned long long* right) {
  constexpr std::array kMemories{WithPlainMemory, WithPoolMemory, WithMappedMemory};
  constexpr auto kFollowers = Followers(std::make_integer_sequence<int, kKernels>());
  const int which = random() % kKernels;
  const uint32_t factor = random() | 1;
  const int launches = 1 + random() % 4;
  kMemories[random() % kMemories.size()](stream, [&](uint32_t* index) {
    const auto launch = [&](cudaStream_t into) {
      for (int i = 0; i < launches; ++i) {
        kFollowers[which]<<<kGrid, kBlock, 0, into>>>(index, factor, right);
      }
      CHECK(cudaGetLastError());
    };
    Permute<<<kGrid, kBlock, 0, stream>>>(index, factor);
    // Some kernels run only in graphs, so their input can be read only from outside the stream.
    if (which % 3 == 0) {
      const cudaGraphExec_t graph = Capture(launch);
      CHECK(cudaGraphLaunch(graph, stream));
      CHECK(cudaGraphExecDestroy(graph));
    } else {
      launch(stream);
    }
    BusyWait(std::chrono::microseconds(random() % 300));
  });
  return launches;
}

}  // namespace

// `number` is the seed. After each thread's first round it goes on for long enough that a
// profiler's own thread wakes meanwhile.
SCENARIO(frees) {
  auto* right = Allocate<unsigned long long>(1);
  std::atomic<uint64_t> rounds = 0, launches = 0;
  std::vector<std::thread> threads;
  for (int id = 0; id < kThreads; ++id) {
    threads.emplace_back([&, id] {
      std::seed_seq seed{number, long{id}};
      std::minstd_rand random(seed);
      const cudaStream_t stream = NewStream();
      launches += Round(random, stream, right);
      const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
      do {
        launches += Round(random, stream, right);
        ++rounds;
      } while (std::chrono::steady_clock::now() < end);
    });
  }
  for (std::thread& thread : threads) thread.join();
  Finish();
  uint64_t right_threads = 0;
  CHECK(cudaMemcpy(&right_threads, right, sizeof(right_threads), cudaMemcpyDeviceToHost));
  Say("rounds", rounds);
  Say("wrong", static_cast<int64_t>(launches * kEntries - right_threads));
}
