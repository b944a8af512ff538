#include "sampling/sources/emulation/kernel_codes.h"

#include <utility>

#include "symbolize/cubin_outline.h"

namespace warpline::sampling {

using recording::Uncounted;

std::optional<Uncounted> KernelCodes::Fill(KernelCode& code, std::string_view cubin) const {
  if (only_with_lines_ && symbolize::FunctionsWithLines(cubin).empty())
    return Uncounted::kNoLineTable;
  absl::StatusOr<symbolize::KernelImage> image = symbolize::ReadKernelImage(cubin, code.key.name);
  absl::StatusOr<emulate::DataNeeds> needs =
      image.ok() ? emulate::FindDataNeeds(*image) : image.status();
  if (absl::IsUnimplemented(needs.status())) return Uncounted::kUnknownArchitecture;
  if (!needs.ok()) return Uncounted::kNotEmulated;
  code.image = *std::move(image);
  code.needs = *std::move(needs);
  return std::nullopt;
}

const KernelCode& KernelCodes::Read(const recording::FunctionKey& key, std::string_view cubin) {
  if (const KernelCode* known = Find(key)) return *known;
  KernelCode code{.key = key};
  code.obstacle = Fill(code, cubin);
  uint64_t bytes = 0;
  for (const auto& function : code.image.functions) bytes += function.bytes.size();

  constexpr uint64_t kMaxBytes = 128 << 20;
  const MutexLock lock(mutex_);
  if (bytes_ + bytes > kMaxBytes) {
    code = {.key = key, .obstacle = Uncounted::kNotEmulated};
  } else {
    bytes_ += bytes;
  }
  return codes_.try_emplace(key, std::move(code)).first->second;
}

const KernelCode* KernelCodes::Find(const recording::FunctionKey& key) {
  const MutexLock lock(mutex_);
  const auto known = codes_.find(key);
  return known != codes_.end() ? &known->second : nullptr;
}

}  // namespace warpline::sampling
