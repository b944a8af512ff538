// The driver's calls for device memory. Only tools copy from it, so each such copy is held to the
// rules that keep it from harming the program.

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/sampling/fake/queue.h"

namespace fake_cuda {
namespace {

using Kind = Allocation::Kind;

// The allocation that holds `address`, or the end of the table.
auto FindAllocation(CUdeviceptr address) {
  auto& all = TheWorld().allocations;
  auto next = all.upper_bound(address);
  if (next == all.begin()) return all.end();
  --next;
  return address - next->first < next->second.bytes.size() ? next : all.end();
}

CUdeviceptr Reserve(size_t bytes) {
  constexpr size_t kGap = 2 << 20;
  return std::exchange(TheWorld().next_address,
                       TheWorld().next_address + (bytes / kGap + 2) * kGap);
}

CUresult AllocateCall(const char* name, CUdeviceptr* address, size_t bytes, Kind kind,
                      CUstream stream = nullptr) {
  const cuMemAllocAsync_params arguments{address, bytes, stream};
  return DriverCall(name, Needs::kContext, &arguments, [&](const Call& call) {
    const bool captured = kind == Kind::kPool && StreamOf(call, stream)->capture != nullptr;
    *address = Allocate(call.context, bytes, captured ? Kind::kGraph : kind);
    return CUDA_SUCCESS;
  });
}

// Reads the bytes at `from`, which may lie in several mappings. With no `to`, it only checks them.
void Read(CUcontext context, CUdeviceptr from, uint8_t* to, size_t bytes) {
  while (bytes != 0) {
    const auto entry = FindAllocation(from);
    if (entry == TheWorld().allocations.end()) {
      return Violate(Rule::kHarmfulRead, "a read of memory that is not allocated");
    }
    const Allocation& allocation = entry->second;
    if (allocation.kind > Kind::kMapping || !allocation.accessible ||
        allocation.gpu != context->gpu) {
      return Violate(Rule::kHarmfulRead, "a read of memory that is not the program's own to read");
    }
    const size_t offset = from - entry->first;
    const size_t here = std::min(bytes, allocation.bytes.size() - offset);
    if (to != nullptr) to = std::copy_n(allocation.bytes.data() + offset, here, to);
    from += here;
    bytes -= here;
  }
}

CUresult ReadCall(const char* name, const CUDA_MEMCPY2D& copy, CUstream handle) {
  return DriverCall(name, Needs::kSubmission, {}, [&](const Call& call) {
    World& world = TheWorld();
    CUstream stream = StreamOf(call, handle);
    if (!stream->is_tools) Violate(Rule::kInsertion, "a tool's copy in a stream of the program's");
    if (world.freeing > 0) Violate(Rule::kHarmfulRead, "a read while memory is being freed");
    auto* const to = static_cast<uint8_t*>(copy.dstHost);
    const size_t bytes = copy.WidthInBytes * copy.Height;
    const auto pinned = world.pinned.upper_bound(to);
    if (pinned == world.pinned.begin() ||
        to + bytes > std::prev(pinned)->first + std::prev(pinned)->second.first) {
      Violate(Rule::kWaitsForDevice, "a copy into memory that is not pinned");
    }
    const auto read = [copy, context = call.context](uint8_t* into) {
      for (size_t row = 0; row < copy.Height; ++row) {
        Read(context, copy.srcDevice + row * copy.srcPitch,
             into != nullptr ? into + row * copy.dstPitch : nullptr, copy.WidthInBytes);
      }
    };
    read(nullptr);
    world.bytes_read += bytes;
    constexpr size_t kBytesPerNs = 50;
    Submit(stream, {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                    .duration_ns = bytes / kBytesPerNs,
                    .released_ns = world.held.contains(kReads) ? kNever : 0,
                    .correlation = call.correlation,
                    .bytes = bytes,
                    .symbol = {.name = kReads},
                    .effect = [read, to] { read(to); }});
    return CUDA_SUCCESS;
  });
}

void AnswerAbout(CUdeviceptr address, CUpointer_attribute which, void* answer) {
  const auto entry = FindAllocation(address);
  if (entry == TheWorld().allocations.end()) return;
  const Allocation& allocation = entry->second;
  const auto give = [answer](auto value) { std::memcpy(answer, &value, sizeof(value)); };
  switch (which) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(unsigned{CU_MEMORYTYPE_DEVICE});
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give(allocation.kind == Kind::kManaged ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give(allocation.gpu);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
      return give(allocation.kind == Kind::kPlain || allocation.kind == Kind::kImported ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return give(reinterpret_cast<uintptr_t>(allocation.context));
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give(entry->first);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return give(allocation.bytes.size());
    default:
      return;
  }
}

}  // namespace

CUdeviceptr Allocate(CUcontext context, size_t bytes, Kind kind) {
  const CUdeviceptr address = Reserve(bytes);
  TheWorld().allocations[address] = {kind, context, context->gpu, std::vector<uint8_t>(bytes)};
  return address;
}

void WriteMemory(CUdeviceptr address, std::string_view bytes) {
  for (size_t done = 0; done < bytes.size();) {
    auto& [begin, allocation] = *FindAllocation(address + done);
    const size_t offset = address + done - begin;
    const size_t here = std::min(bytes.size() - done, allocation.bytes.size() - offset);
    std::memcpy(allocation.bytes.data() + offset, bytes.data() + done, here);
    done += here;
  }
}

void Write(uint64_t address, const std::vector<int32_t>& values) {
  const Access access;
  WriteMemory(address,
              {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int32_t)});
}

uint64_t BytesRead() {
  const Access access;
  return TheWorld().bytes_read;
}

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return AllocateCall(__func__, address, bytes, Kind::kPlain);
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned /*flags*/) {
  return AllocateCall(__func__, address, bytes, Kind::kManaged);
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return AllocateCall(__func__, address, bytes, Kind::kPool, stream);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle /*handle*/, unsigned /*flags*/) {
  return AllocateCall(__func__, address, 1 << 20, Kind::kImported);
}

CUresult cuMemFree(CUdeviceptr address) {
  return DriverCall(__func__, Needs::kFree, &address, [&](const Call& call) {
    // The wait is for the program's work. The fake does not count on it for a tool's.
    WaitUntil(call, [&] {
      return std::all_of(
          call.context->streams.begin(), call.context->streams.end(),
          [](const CUstream_st& each) { return each.is_tools || each.queue.empty(); });
    });
    return TheWorld().allocations.erase(address) != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

// The driver goes on calling the block valid, though the pool may unmap it at any time.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream /*stream*/) {
  return DriverCall(__func__, Needs::kFree, &address, [&](const Call&) {
    TheWorld().allocations.at(address).accessible = false;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t /*alignment*/,
                             CUdeviceptr /*hint*/, unsigned long long /*flags*/) {
  return DriverCall(__func__, Needs::kNothing, {address}, [&](const Call&) {
    *address = Reserve(bytes);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  const cuMemCreate_params arguments{handle, bytes, properties, flags};
  return DriverCall(__func__, Needs::kNothing, &arguments, [&](const Call&) {
    *handle = ++TheWorld().last_id;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  const cuMemMap_params arguments{address, bytes, offset, handle, flags};
  return DriverCall(__func__, Needs::kContext, &arguments, [&](const Call& call) {
    TheWorld().allocations[address] = {Kind::kMapping, nullptr, call.context->gpu,
                                       std::vector<uint8_t>(bytes), false};
    return CUDA_SUCCESS;
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
  const cuMemSetAccess_params arguments{address, bytes, access, count};
  return DriverCall(__func__, Needs::kFree, &arguments, [&](const Call&) {
    for (auto& [begin, allocation] : TheWorld().allocations) {
      if (begin - address < bytes) allocation.accessible = access->flags != 0;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  const cuMemUnmap_params arguments{address, bytes};
  return DriverCall(__func__, Needs::kFree, &arguments, [&](const Call&) {
    std::erase_if(TheWorld().allocations,
                  [&](const auto& each) { return each.first - address < bytes; });
    return CUDA_SUCCESS;
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* which, void** answers,
                                CUdeviceptr address) {
  return DriverCall(__func__, Needs::kNothing, {}, [&](const Call&) {
    for (unsigned i = 0; i < count; ++i) AnswerAbout(address, which[i], answers[i]);
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostRegister(void* memory, size_t bytes, unsigned /*flags*/) {
  return DriverCall(__func__, Needs::kContext, {memory}, [&](const Call& call) {
    RequireIdle("pinning memory", call.context);
    TheWorld().pinned[static_cast<uint8_t*>(memory)] = {bytes, call.context->id};
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void* memory) {
  return DriverCall(__func__, Needs::kNothing, {memory}, [&](const Call& call) {
    RequireIdle("unpinning memory", call.context);
    TheWorld().pinned.erase(static_cast<uint8_t*>(memory));
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return ReadCall(__func__, {.srcDevice = from, .dstHost = to, .WidthInBytes = bytes, .Height = 1},
                  stream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return ReadCall(__func__, *copy, stream);
}

}  // extern "C"
}  // namespace fake_cuda
