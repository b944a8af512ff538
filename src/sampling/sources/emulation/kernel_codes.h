#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_KERNEL_CODES_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_KERNEL_CODES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "base/mutex.h"
#include "emulate/emulate.h"
#include "recording/recording.h"
#include "symbolize/kernel_image.h"

namespace warpline::sampling {

// What emulation needs of one kernel of one cubin.
struct KernelCode {
  recording::FunctionKey key;
  // Set if the kernel is not emulated. The rest is then empty.
  std::optional<recording::Uncounted> obstacle;
  symbolize::KernelImage image;
  emulate::DataNeeds needs;
};

// The code of the kernels that have been launched, which is far smaller than their cubins. Entries
// live as long as the table and never change. Safe for any thread.
class KernelCodes {
 public:
  explicit KernelCodes(bool only_with_lines) : only_with_lines_(only_with_lines) {}

  // Reads `cubin` only if the kernel is new. That takes a millisecond for most kernels.
  const KernelCode& Read(const recording::FunctionKey& key, std::string_view cubin);
  // Null if the kernel has not been read.
  const KernelCode* Find(const recording::FunctionKey& key);

 private:
  std::optional<recording::Uncounted> Fill(KernelCode& code, std::string_view cubin) const;

  const bool only_with_lines_;
  Mutex mutex_;
  std::map<recording::FunctionKey, KernelCode> codes_ ABSL_GUARDED_BY(mutex_);
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_KERNEL_CODES_H_
