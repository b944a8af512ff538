// The kinds of memory access that rules.cu tries. Each is made from a kernel's arguments and called
// with the element that a lane accesses; every call compiles to one instruction of that kind. An
// access that the GPU lacks does nothing.

#ifndef WARPLINE_BENCH_COUNTS_ACCESSES_CUH_
#define WARPLINE_BENCH_COUNTS_ACCESSES_CUH_

#include <cstdint>
#include <type_traits>

inline constexpr int kSharedBytes = 16384;
inline constexpr int kLocalBytes = 8192;

// A generic access goes through a pointer whose kind the compiler does not know.
enum class Space { kGlobal, kShared, kLocal, kGenericGlobal, kGenericShared, kGenericLocal };

__device__ inline char* SharedBuffer() {
  extern __shared__ __align__(1024) char shared_buffer[];
  return shared_buffer;
}

__device__ inline uint32_t SharedAddress(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

__device__ inline uint32_t Hash(uint32_t a, uint32_t b) {
  const uint32_t x = (a * 64 + b + 1) * 0x9e3779b1;
  return (x ^ (x >> 15)) * 0x85ebca6b >> 16;
}

// Returns `pointer`, of which the compiler then knows nothing.
template <typename T>
__device__ T* Opaque(T* pointer, int zero) {
  asm volatile("xor.b64 %0, %0, %1;" : "+l"(pointer) : "l"(int64_t{zero}));
  return pointer;
}

// What all accesses share: a buffer of elements of `kSize` bytes, and a sum that uses the results.
template <Space kSpace, int kSize>
class Elements {
 public:
  static constexpr int kBytes = kSize;

  // `local` is an array of the kernel's, for accesses to local memory.
  __device__ Elements(char* buffer, int zero, char* local = nullptr)
      : buffer_(buffer), zero_(zero), local_(local) {}

  // Keeps the loads and the stores alive.
  __device__ void Finish() {
    if (zero_ != 0) buffer_[threadIdx.x] = sum_ + *At(threadIdx.x);
  }

 protected:
  __device__ char* At(int element) {
    offset_ += zero_;
    char* const address = Base() + (offset_ + element) * kBytes;
    return kSpace >= Space::kGenericGlobal ? Opaque(address, zero_) : address;
  }

  char* const buffer_;
  uint32_t sum_ = threadIdx.x;

 private:
  __device__ char* Base() {
    if constexpr (kSpace == Space::kGlobal || kSpace == Space::kGenericGlobal) return buffer_;
    if constexpr (kSpace == Space::kShared || kSpace == Space::kGenericShared) {
      return SharedBuffer();
    }
    return local_;
  }

  const int zero_;
  int offset_ = 0;
  char* const local_;
};

// The type that is accessed with one instruction of `kBytes`.
template <int kBytes>
using Word = std::conditional_t<
    kBytes == 1, uint8_t,
    std::conditional_t<
        kBytes == 2, uint16_t,
        std::conditional_t<kBytes == 4, uint32_t, std::conditional_t<kBytes == 8, uint2, uint4>>>>;

__device__ inline uint32_t Fold(uint32_t word) { return word; }
__device__ inline uint32_t Fold(uint2 word) { return word.x ^ word.y; }
__device__ inline uint32_t Fold(uint4 word) { return word.x ^ word.y ^ word.z ^ word.w; }

template <Space kSpace, int kBytes>
struct Load : Elements<kSpace, kBytes> {
  using Elements<kSpace, kBytes>::Elements;
  __device__ void operator()(int element, bool on = true) {
    const auto* const word = reinterpret_cast<Word<kBytes>*>(this->At(element));
    if (on) this->sum_ += Fold(*word);
  }
};

template <Space kSpace, int kBytes>
struct Store : Elements<kSpace, kBytes> {
  using Elements<kSpace, kBytes>::Elements;
  __device__ void operator()(int element, bool on = true) {
    auto* const word = reinterpret_cast<Word<kBytes>*>(this->At(element));
    if (on) *word = {};
  }
};

enum class Update { kAdd, kAddAndUse, kIncrement, kCompareAndSwap };

template <Space kSpace, Update kUpdate, typename T>
struct Atomic : Elements<kSpace, sizeof(T)> {
  using Elements<kSpace, sizeof(T)>::Elements;
  __device__ void operator()(int element, bool on = true) {
    T* const word = reinterpret_cast<T*>(this->At(element));
    const T value = threadIdx.x;
    if (!on) return;
    if constexpr (kUpdate == Update::kAdd) atomicAdd(word, value);
    if constexpr (kUpdate == Update::kAddAndUse) this->sum_ += atomicAdd(word, value);
    if constexpr (kUpdate == Update::kIncrement) atomicAdd(word, 1);
    if constexpr (kUpdate == Update::kCompareAndSwap) this->sum_ += atomicCAS(word, value, 7);
  }
};

// From global to shared memory. With `kBypass` the copy does not pass through the L1 cache.
template <int kBytes, bool kBypass>
struct AsyncCopy : Elements<Space::kShared, kBytes> {
  using Elements<Space::kShared, kBytes>::Elements;
  __device__ void operator()(int element, bool on = true) {
    const uint32_t to = SharedAddress(this->At(element));
    if (on) Copy(this->buffer_ + element * kBytes, to, kBytes);
  }

  // Reads only the first `bytes_read` of the element, and writes zeros for the rest.
  __device__ void FromTo(int from, int to, int bytes_read) {
    Copy(this->buffer_ + from * kBytes, SharedAddress(this->At(to)), bytes_read);
  }

  __device__ void Finish() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    Elements<Space::kShared, kBytes>::Finish();
  }

 private:
  __device__ static void Copy(const char* from, uint32_t to, int bytes_read) {
#if __CUDA_ARCH__ >= 800
    if constexpr (kBypass) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                   "r"(bytes_read));
    } else {
      asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from),
                   "n"(kBytes), "r"(bytes_read));
    }
#endif
  }
};

template <int kMatrices, bool kTransposed = false>
struct LoadMatrices : Elements<Space::kShared, 16> {
  static_assert(kMatrices == 4 || !kTransposed);
  using Elements::Elements;
  __device__ void operator()(int row) {
    const uint32_t address = SharedAddress(At(row));
    uint4 got = {};
    if constexpr (kMatrices == 1) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                   : "=r"(got.x)
                   : "r"(address));
    } else if constexpr (kMatrices == 2) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                   : "=r"(got.x), "=r"(got.y)
                   : "r"(address));
    } else if constexpr (kTransposed) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
                   : "r"(address));
    } else {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(got.x), "=r"(got.y), "=r"(got.z), "=r"(got.w)
                   : "r"(address));
    }
    sum_ += Fold(got);
  }
};

template <int kMatrices>
struct StoreMatrices : Elements<Space::kShared, 16> {
  using Elements::Elements;
  __device__ void operator()(int row) {
#if __CUDA_ARCH__ >= 900
    const uint32_t address = SharedAddress(At(row));
    if constexpr (kMatrices == 1) {
      asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(address),
                   "r"(sum_));
    } else if constexpr (kMatrices == 2) {
      asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %1};" ::"r"(address),
                   "r"(sum_));
    } else {
      asm volatile(
          "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %1, %1, %1};" ::"r"(address),
          "r"(sum_));
    }
#endif
  }
};

#if __CUDA_ARCH__ >= 900

__device__ inline void BulkLoad(uint32_t to, const char* from, int bytes, uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(to),
      "l"(from), "r"(bytes), "r"(barrier)
      : "memory");
}

__device__ inline void BulkStore(char* to, uint32_t from, int bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(from),
               "r"(bytes)
               : "memory");
}

// Whether the first phase of the mbarrier is over.
__device__ inline bool HasArrived(uint32_t barrier) {
  uint32_t arrived;
  asm volatile(
      "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
      : "=r"(arrived)
      : "r"(barrier)
      : "memory");
  return arrived != 0;
}

#endif

#endif  // WARPLINE_BENCH_COUNTS_ACCESSES_CUH_
