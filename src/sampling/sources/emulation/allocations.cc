#include "sampling/sources/emulation/allocations.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace warpline::sampling {
namespace {

template <typename Parameters>
const Parameters& ParametersOf(const CUpti_CallbackData& call) {
  return *static_cast<const Parameters*>(call.functionParams);
}

}  // namespace

AddressRange FreedBy(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  if (name.starts_with("cuMemUnmap") || name.starts_with("cuMemSetAccess")) {
    // The arguments of the second begin as those of the first.
    const auto& unmap = ParametersOf<cuMemUnmap_params>(call);
    return {unmap.ptr, unmap.ptr + unmap.size};
  }
  if (name.starts_with("cuMemFree") || name.starts_with("cuIpcCloseMemHandle")) {
    const auto address = cuda::Argument<CUdeviceptr>(call.functionParams);
    return {address, address + 1};
  }
  return {};
}

void Allocations::Add(uint64_t address, const Allocation& allocation) {
  const MutexLock lock(mutex_);
  allocations_[address] = allocation;
}

void Allocations::OnCall(cuda::CallType type, const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  const void* const arguments = call.functionParams;
  const auto add = [&](uint64_t bytes, bool readable) {
    Add(*cuda::Argument<CUdeviceptr*>(arguments),
        {.bytes = bytes, .context = call.context, .readable = readable});
  };
  const auto add_from_pool = [&](int stream_index) {
    // What is allocated in a capture belongs to the graph.
    if (!captures_.Includes(
            cuda::ExplicitStream(type, cuda::Argument<CUstream>(arguments, stream_index)))) {
      add(cuda::Argument<size_t>(arguments, 1), true);
    }
  };
  if (name.starts_with("cuMemAllocAsync")) {
    add_from_pool(2);
  } else if (name.starts_with("cuMemAllocFromPoolAsync")) {
    add_from_pool(3);
  } else if (name.starts_with("cuMemAlloc")) {
    add(cuda::Argument<size_t>(arguments, 1), true);
  } else if (name.starts_with("cuIpcOpenMemHandle")) {
    add(1, false);
  } else {
    OnMappingCall(call);
  }
}

void Allocations::OnMappingCall(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  const MutexLock lock(mutex_);
  if (name == "cuMemCreate") {
    const auto& create = ParametersOf<cuMemCreate_params>(call);
    if (create.prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE) return;
    created_[*create.handle] = create.prop->location.id;
  } else if (name == "cuMemMap") {
    const auto& map = ParametersOf<cuMemMap_params>(call);
    if (const auto own = created_.find(map.handle); own != created_.end()) {
      allocations_[map.ptr] = {.bytes = map.size, .mapped_gpu = own->second, .readable = false};
    }
  } else if (name == "cuMemSetAccess") {
    const auto& set = ParametersOf<cuMemSetAccess_params>(call);
    for (auto entry = allocations_.lower_bound(set.ptr);
         entry != allocations_.end() && entry->first < set.ptr + set.size; ++entry) {
      for (const CUmemAccessDesc& access : std::span(set.desc, set.count)) {
        if (access.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
            entry->second.mapped_gpu == static_cast<uint32_t>(access.location.id)) {
          entry->second.readable = access.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
        }
      }
    }
  }
}

void Allocations::OnFreeing(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  if (name.starts_with("cuMemSetAccess")) return;
  const AddressRange range = FreedBy(call);
  const MutexLock lock(mutex_);
  if (name == "cuMemRelease") created_.erase(ParametersOf<cuMemRelease_params>(call).handle);
  allocations_.erase(allocations_.lower_bound(range.begin),
                     allocations_.lower_bound(std::max(range.begin, range.end)));
}

void Allocations::ForgetContext(CUcontext context) {
  const MutexLock lock(mutex_);
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second.context == context; });
}

bool Allocations::IsPlainDeviceMemory(uint32_t gpu, uint64_t address) const {
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = -1;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, asked.size()> answers{&type, &managed, &ordinal};
  return api_.cuPointerGetAttributes(asked.size(), asked.data(), answers.data(), address) ==
             CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE && managed == 0 && ordinal == static_cast<int>(gpu);
}

// An allocation that we did not see being made. Only memory from cuMemAlloc and its like can be
// shared through cuIpcGetMemHandle, which tells it from that of pools, graphs and mappings.
std::optional<AddressRange> Allocations::FindEarlier(CUcontext context, uint64_t address) const {
  unsigned shareable = 0;
  CUcontext owner = nullptr;
  CUdeviceptr begin = 0;
  size_t bytes = 0;
  std::array asked{CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, CU_POINTER_ATTRIBUTE_CONTEXT,
                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, asked.size()> answers{&shareable, &owner, &begin, &bytes};
  if (api_.cuPointerGetAttributes(asked.size(), asked.data(), answers.data(), address) !=
          CUDA_SUCCESS ||
      shareable == 0 || owner != context) {
    return std::nullopt;
  }
  const AddressRange range{begin, begin + bytes};
  return range.Contains(address) ? std::optional(range) : std::nullopt;
}

std::optional<AddressRange> Allocations::Find(CUcontext context, uint32_t gpu, uint64_t address) {
  if (!IsPlainDeviceMemory(gpu, address)) return std::nullopt;
  const std::optional<AddressRange> earlier = FindEarlier(context, address);

  const MutexLock lock(mutex_);
  auto next = allocations_.upper_bound(address);
  if (next == allocations_.begin()) return earlier;
  const auto& [begin, allocation] = *std::prev(next);
  AddressRange range{begin, begin + allocation.bytes};
  if (!range.Contains(address)) {
    // Of imported memory the table knows only the first byte.
    return earlier && earlier->Contains(begin) ? std::nullopt : earlier;
  }
  if (!allocation.readable) return std::nullopt;
  if (!allocation.mapped_gpu) {
    return allocation.context == context ? std::optional(range) : std::nullopt;
  }
  for (; next != allocations_.end() && next->first == range.end && next->second.readable &&
         next->second.mapped_gpu == gpu;
       ++next) {
    range.end += next->second.bytes;
  }
  return range;
}

}  // namespace warpline::sampling
