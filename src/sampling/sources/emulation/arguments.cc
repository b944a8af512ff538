#include "sampling/sources/emulation/arguments.h"

#include <algorithm>
#include <cstring>

#include "cuda/own_calls.h"
#include "symbolize/elf_file.h"

namespace warpline::sampling {
namespace {

// The driver's limit on the arguments of a kernel.
constexpr size_t kMaxArgumentBytes = 32764;

// The buffer in the `extra` list of a launch.
std::optional<std::string_view> BufferIn(void** extra) {
  const char* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = static_cast<const char*>(extra[1]);
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      size = static_cast<const size_t*>(extra[1]);
    } else {
      return std::nullopt;
    }
  }
  if (buffer == nullptr || size == nullptr) return std::nullopt;
  return std::string_view(buffer, *size);
}

}  // namespace

size_t ArgumentBytes(const std::vector<symbolize::Parameter>& parameters) {
  size_t bytes = 0;
  for (const auto& each : parameters) bytes = std::max(bytes, size_t{each.offset} + each.bytes);
  return bytes;
}

std::vector<uint64_t> WordsAt(std::string_view arguments, const std::vector<uint32_t>& offsets) {
  std::vector<uint64_t> words;
  for (const uint32_t offset : offsets) {
    if (const auto word = symbolize::ReadAt<uint64_t>(arguments, offset)) words.push_back(*word);
  }
  return words;
}

std::shared_ptr<const ArgumentPacker::Layout> ArgumentPacker::LayoutOf(CUcontext context,
                                                                       CUfunction handle) {
  {
    const MutexLock lock(mutex_);
    const auto known = layouts_.find({context, handle});
    if (known != layouts_.end()) return known->second;
  }
  const cuda::OwnCalls own(api_);
  CUfunction function = cuda::FunctionOf(api_, handle);
  auto layout = std::make_shared<Layout>();
  size_t offset = 0;
  size_t bytes = 0;
  // The driver tells the number of parameters only by refusing the one past the last.
  while (layout->size() < kMaxArgumentBytes &&
         api_.cuFuncGetParamInfo(function, layout->size(), &offset, &bytes) == CUDA_SUCCESS &&
         offset + bytes <= kMaxArgumentBytes) {
    layout->push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes)});
  }
  const MutexLock lock(mutex_);
  return layouts_[{context, handle}] = std::move(layout);
}

std::optional<std::string> ArgumentPacker::Pack(CUcontext context, const cuda::Launch& launch) {
  const std::shared_ptr<const Layout> layout = LayoutOf(context, launch.function);
  std::string packed(ArgumentBytes(*layout), '\0');
  const std::optional<std::string_view> buffer =
      launch.arguments == nullptr ? BufferIn(launch.extra) : std::nullopt;
  // Padding stays zero, so that equal arguments give equal bytes.
  for (size_t i = 0; i < layout->size(); ++i) {
    const auto [offset, bytes] = (*layout)[i];
    const void* value = launch.arguments != nullptr ? launch.arguments[i] : nullptr;
    if (buffer && size_t{offset} + bytes <= buffer->size()) value = buffer->data() + offset;
    if (value == nullptr) return std::nullopt;
    std::memcpy(packed.data() + offset, value, bytes);
  }
  return packed;
}

void ArgumentPacker::ForgetHandles() {
  const MutexLock lock(mutex_);
  layouts_.clear();
}

}  // namespace warpline::sampling
