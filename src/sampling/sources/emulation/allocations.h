#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_ALLOCATIONS_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_ALLOCATIONS_H_

#include <cstdint>
#include <map>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/calls.h"
#include "sampling/registry/captures.h"

namespace warpline::sampling {

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool Contains(uint64_t address) const { return begin <= address && address < end; }
  bool Overlaps(const AddressRange& other) const { return begin < other.end && other.begin < end; }
};

inline constexpr AddressRange kAllAddresses{0, UINT64_MAX};

// What a call of kind kFree takes away, as far as Allocations could have vouched for it. For an
// allocation that is named by its address, this is its first byte.
AddressRange FreedBy(const CUpti_CallbackData& call);

// Says which device memory may be read: this process's own, unmanaged, on the GPU in question.
// Safe for any thread.
//
// The driver's word is not enough. It may still call a block of a pool valid when its free is
// queued, and the pool can then unmap it in any wait of the program's. A graph's memory comes and
// goes with launches. So memory of pools and mappings counts only if we saw it allocated, outside a
// capture, and have not seen it freed.
class Allocations {
 public:
  Allocations(const cuda::Api& api, const Captures& captures) : api_(api), captures_(captures) {}

  // Follows a call of kind kAllocate, kFree or kPeerAccess that has succeeded.
  void OnCall(cuda::CallType type, const CUpti_CallbackData& call);
  // Precedes a call of kind kFree.
  void OnFreeing(const CUpti_CallbackData& call);
  void ForgetContext(CUcontext context);

  // The readable allocation that holds `address`. Adjacent mappings count as one. Used within
  // OwnCalls for `context`, while no free is in progress.
  std::optional<AddressRange> Find(CUcontext context, uint32_t gpu, uint64_t address);
  // Whether `address` is unmanaged memory of `gpu`.
  bool IsPlainDeviceMemory(uint32_t gpu, uint64_t address) const;

 private:
  struct Allocation {
    uint64_t bytes = 0;
    CUcontext context = nullptr;         // Null for a mapping, which outlives contexts.
    std::optional<uint32_t> mapped_gpu;  // Where the memory of a mapping is.
    bool readable = true;
  };

  void Add(uint64_t address, const Allocation& allocation);
  void OnMappingCall(const CUpti_CallbackData& call);
  std::optional<AddressRange> FindEarlier(CUcontext context, uint64_t address) const;

  const cuda::Api& api_;
  const Captures& captures_;
  Mutex mutex_;
  std::map<uint64_t, Allocation> allocations_ ABSL_GUARDED_BY(mutex_);
  // The GPUs of the handles that this process has created with cuMemCreate.
  absl::flat_hash_map<CUmemGenericAllocationHandle, uint32_t> created_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_ALLOCATIONS_H_
