#include "sampling/sources/emulation/input_copy.h"

#include <algorithm>
#include <bit>
#include <thread>

namespace warpline::sampling {
namespace {

constexpr size_t kStripeBytes = 128;
constexpr size_t kMaxStripes = 2048;  // Of one buffer. What lies beyond them is unknown.
constexpr size_t kLeastPageBytes = 16 << 10;
constexpr size_t kMaxPageBytes = 512 << 10;
// A pointer into one of a framework's large segments often needs only this much.
constexpr size_t kHeadBytes = 256 << 10;
// Look-ups in a table touch all of its pages, and soon use up the reads unless the table fits here.
constexpr size_t kMaxCachedBytes = 48 << 20;
constexpr size_t kMaxReadBytes = 512 << 20;

}  // namespace

InputCopy::InputCopy(DeviceMemory& memory, const Context& context,
                     const std::vector<InputBuffer>& buffers, size_t max_bytes)
    : memory_(memory), context_(context) {
  for (const InputBuffer& input : buffers) buffers_.push_back({input, input.range.size()});
  std::vector<Buffer*> by_size;
  for (Buffer& buffer : buffers_) by_size.push_back(&buffer);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [](const Buffer* a, const Buffer* b) { return a->head_bytes < b->head_bytes; });

  // A buffer is copied whole if that leaves the larger ones room for their fingerprints.
  constexpr size_t kFingerprintBytes = kHeadBytes + kMaxStripes * kStripeBytes;
  size_t larger = by_size.size();
  for (Buffer* buffer : by_size) {
    const size_t room = max_bytes - bytes_;
    const size_t share = room / larger--;
    if (buffer->head_bytes > share && buffer->head_bytes + larger * kFingerprintBytes > room) {
      Shorten(*buffer, share);
    }
    buffer->offset = bytes_;
    bytes_ += buffer->head_bytes + buffer->pages * kStripeBytes;
  }
}

void InputCopy::Shorten(Buffer& buffer, size_t max_bytes) {
  // Lengths stay multiples of the stripe's, so that no load of a kernel's lies across two pieces.
  const size_t stripes = max_bytes / kStripeBytes;
  if (buffer.input.written || stripes < 4) {
    buffer.head_bytes = stripes * kStripeBytes;
    return;
  }
  const size_t max_pages = std::min(kMaxStripes, stripes / 2);
  buffer.head_bytes = std::min(kHeadBytes, (stripes / 2 - 1) * kStripeBytes);
  const size_t rest = buffer.input.range.size() - buffer.head_bytes;
  buffer.page_bytes =
      std::clamp(std::bit_ceil(rest / max_pages + 1), kLeastPageBytes, kMaxPageBytes);
  // A last page that is too short for a stripe is avoided by a longer head.
  if (const size_t last = rest % buffer.page_bytes; last != 0 && last < kStripeBytes) {
    buffer.head_bytes += kStripeBytes;
  }
  const size_t paged = buffer.input.range.size() - buffer.head_bytes;
  buffer.pages = std::min(max_pages, (paged + buffer.page_bytes - 1) / buffer.page_bytes);
}

InputCopy::Outcome InputCopy::Take(const DeviceMemory::Access& access, Duration patience,
                                   bool recheck) {
  recheck_ = recheck;
  std::vector<AddressRange> read_later;
  for (const Buffer& buffer : buffers_) {
    if (recheck || buffer.pages != 0) read_later.push_back(buffer.input.allocation);
  }
  block_ = access.reader().Lend(bytes_ + (read_later.empty() ? 0 : kMaxPageBytes));
  if (block_ == nullptr) return Outcome::kNoRoom;

  std::vector<DeviceReader::Transfer> transfers;
  for (const Buffer& buffer : buffers_) {
    const uint64_t begin = buffer.input.range.begin;
    const AddressRange allocation = buffer.input.allocation;
    uint8_t* const head = block_.get() + buffer.offset;
    if (buffer.head_bytes != 0) transfers.push_back({allocation, begin, head, buffer.head_bytes});
    if (buffer.pages != 0) {
      transfers.push_back({allocation, begin + buffer.head_bytes, head + buffer.head_bytes,
                           kStripeBytes, buffer.pages, buffer.page_bytes});
    }
  }
  if (!access.reader().Copy(transfers, patience)) return Outcome::kFailed;
  if (!read_later.empty()) lease_ = access.TakeLease(std::move(read_later));
  return Outcome::kCopied;
}

bool InputCopy::AwaitLaunchEnd() {
  const Deadline deadline = After(std::chrono::seconds(2));
  while (launch_end_ != nullptr && Clock::now() < deadline) {
    {
      const DeviceMemory::Access access(memory_, context_, *lease_);
      if (!access) return false;
      if (access.reader().Reaches(launch_end_, {})) return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

std::span<const uint8_t> InputCopy::ReadIfUnchanged(const Buffer& buffer, AddressRange range,
                                                    std::span<const uint8_t> expected) {
  if (const auto known = pages_.find(range.begin); known != pages_.end()) return known->second;
  if (recheck_ && read_bytes_ == 0 && lease_ != nullptr && !AwaitLaunchEnd()) lease_ = nullptr;
  if (read_bytes_ > kMaxReadBytes) lease_ = nullptr;

  uint8_t* const page = block_.get() + bytes_;
  const DeviceReader::Transfer transfer{buffer.input.allocation, range.begin, page, range.size()};
  // Our copy can queue behind a large one of the program's.
  constexpr auto kPatience = std::chrono::milliseconds(20);
  bool copied = false;
  if (lease_ != nullptr) {
    const DeviceMemory::Access access(memory_, context_, *lease_);
    // Asking the driver again guards against a way to free memory that is newer than warpline.
    copied = access && access.allocations().IsPlainDeviceMemory(context_.gpu, range.begin) &&
             access.reader().Copy({&transfer, 1}, kPatience);
  }
  if (!copied) {
    lease_ = nullptr;
    ++late_reads_;
    return {};
  }
  read_bytes_ += std::max(range.size(), kLeastPageBytes);
  if ((cached_bytes_ += range.size()) > kMaxCachedBytes) {
    absl::erase_if(pages_, [](const auto& entry) { return !entry.second.empty(); });
    cached_bytes_ = range.size();
  }
  std::vector<uint8_t>& kept = pages_[range.begin];
  if (std::equal(expected.begin(), expected.end(), page)) kept.assign(page, page + range.size());
  return kept;
}

InputCopy::Stretch InputCopy::Find(const Buffer& buffer, uint64_t address) {
  const uint64_t begin = buffer.input.range.begin;
  const std::span<const uint8_t> head(block_.get() + buffer.offset, buffer.head_bytes);
  const size_t offset = address - begin;
  if (offset < head.size()) {
    if (!recheck_) return {begin, head};
    const size_t first = offset / kLeastPageBytes * kLeastPageBytes;
    const auto piece = head.subspan(first, std::min(kLeastPageBytes, head.size() - first));
    return {begin + first,
            ReadIfUnchanged(buffer, {begin + first, begin + first + piece.size()}, piece)};
  }
  if (offset - head.size() >= buffer.pages * buffer.page_bytes) return {};
  const size_t index = (offset - head.size()) / buffer.page_bytes;
  const uint64_t first = begin + head.size() + index * buffer.page_bytes;
  const AddressRange page{first, std::min(first + buffer.page_bytes, buffer.input.range.end)};
  return {first, ReadIfUnchanged(buffer, page,
                                 {head.data() + head.size() + index * kStripeBytes, kStripeBytes})};
}

std::span<const uint8_t> InputCopy::At(uint64_t address) {
  if (address - latest_.address >= latest_.bytes.size()) {
    const auto holder = std::find_if(buffers_.rbegin(), buffers_.rend(), [&](const Buffer& buffer) {
      return buffer.input.range.Contains(address);
    });
    latest_ = holder != buffers_.rend() ? Find(*holder, address) : Stretch{};
    if (latest_.bytes.empty()) return {};
  }
  return latest_.bytes.subspan(address - latest_.address);
}

}  // namespace warpline::sampling
