#include "sampling/sources/emulation/device_reader.h"

#include <algorithm>
#include <thread>

namespace warpline::sampling {

DeviceReader::Mark DeviceReader::MarkStream(CUstream stream) {
  auto unused = std::find_if(marks_.begin(), marks_.end(),
                             [](const Mark& mark) { return mark.use_count() == 1; });
  if (unused == marks_.end()) {
    CUevent event = nullptr;
    if (api_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return nullptr;
    unused = marks_.insert(unused, std::make_shared<const CUevent>(event));
  }
  return api_.cuEventRecord(**unused, stream) == CUDA_SUCCESS ? *unused : nullptr;
}

CUresult DeviceReader::Poll(CUevent event, Duration patience) const {
  constexpr auto kSpin = std::chrono::milliseconds(2);
  const auto begin = Clock::now();
  while (true) {
    // The clock is read first, so that a pause of this thread cannot make the GPU seem late.
    const Duration waited = Clock::now() - begin;
    const CUresult result = api_.cuEventQuery(event);
    if (result != CUDA_ERROR_NOT_READY || waited >= patience) return result;
    if (waited > kSpin) std::this_thread::sleep_for(waited / 16);
  }
}

bool DeviceReader::Reaches(const Mark& mark, Duration patience) const {
  return mark != nullptr && Poll(*mark, patience) == CUDA_SUCCESS;
}

std::optional<uint32_t> DeviceReader::Open() {
  constexpr size_t kPinnedBytes = size_t{32} << 20;
  tried_to_open_ = true;
  uint32_t id = 0;
  if (api_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS ||
      api_.cuEventCreate(&copied_, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS ||
      api_.cuptiGetStreamIdEx(context_, stream_, 0, &id) != CUPTI_SUCCESS) {
    return std::nullopt;
  }
  buffer_ = PinnedBuffer::Create(api_, kPinnedBytes);
  return id;
}

CUresult DeviceReader::Enqueue(const Transfer& transfer) const {
  if (transfer.rows == 1) {
    return api_.cuMemcpyDtoHAsync(transfer.to, transfer.from, transfer.bytes, stream_);
  }
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = transfer.from;
  copy.srcPitch = transfer.pitch;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST;
  copy.dstHost = transfer.to;
  copy.dstPitch = copy.WidthInBytes = transfer.bytes;
  copy.Height = transfer.rows;
  return api_.cuMemcpy2DAsync(&copy, stream_);
}

bool DeviceReader::Copy(std::span<const Transfer> transfers, Duration patience) {
  AwaitLateCopy(kAllAddresses, {});
  if (!is_open() || has_late_copy()) return false;
  late_.reserve(transfers.size());
  bool enqueued = true;
  for (const Transfer& each : transfers) {
    late_.push_back(each.allocation);
    enqueued = enqueued && Enqueue(each) == CUDA_SUCCESS;
  }
  const bool recorded = api_.cuEventRecord(copied_, stream_) == CUDA_SUCCESS;
  const CUresult result = Poll(copied_, patience);
  if (result != CUDA_ERROR_NOT_READY) late_.clear();
  return enqueued && recorded && result == CUDA_SUCCESS;
}

void DeviceReader::AwaitLateCopy(AddressRange range, Duration patience) {
  const bool affected = std::any_of(late_.begin(), late_.end(),
                                    [&](const AddressRange& read) { return read.Overlaps(range); });
  if (affected && Poll(copied_, patience) != CUDA_ERROR_NOT_READY) late_.clear();
}

void DeviceReader::Release(bool idle) {
  if (is_open() && idle) buffer_->Unregister(api_);
  buffer_ = nullptr;
  for (const Mark& mark : marks_) api_.cuEventDestroy(*mark);
  marks_.clear();
  if (copied_ != nullptr) api_.cuEventDestroy(copied_);
  if (stream_ != nullptr) api_.cuStreamDestroy(stream_);
  copied_ = nullptr;
  stream_ = nullptr;
  late_.clear();
}

}  // namespace warpline::sampling
