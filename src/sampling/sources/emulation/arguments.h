#ifndef WARPLINE_SAMPLING_SOURCES_EMULATION_ARGUMENTS_H_
#define WARPLINE_SAMPLING_SOURCES_EMULATION_ARGUMENTS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/calls.h"
#include "symbolize/nv_info.h"

namespace warpline::sampling {

// Copies the arguments of launches into the layout that kernels see. The layout comes from the
// driver and not from the cubin, so that we read exactly the program's memory that the driver
// reads. Safe for any thread.
class ArgumentPacker {
 public:
  explicit ArgumentPacker(const cuda::Api& api) : api_(api) {}

  // Empty if the launch gives no arguments for a kernel that has parameters. `context` is current.
  std::optional<std::string> Pack(CUcontext context, const cuda::Launch& launch);

  // After an unload, the driver may give the same handle to another function.
  void ForgetHandles();

 private:
  using Layout = std::vector<symbolize::Parameter>;
  std::shared_ptr<const Layout> LayoutOf(CUcontext context, CUfunction handle);

  const cuda::Api& api_;
  Mutex mutex_;
  absl::flat_hash_map<std::pair<CUcontext, CUfunction>, std::shared_ptr<const Layout>> layouts_
      ABSL_GUARDED_BY(mutex_);
};

// The size of all of a kernel's arguments together.
size_t ArgumentBytes(const std::vector<symbolize::Parameter>& parameters);

// The 8-byte words of `arguments` at `offsets`, but for those that lie outside it.
std::vector<uint64_t> WordsAt(std::string_view arguments, const std::vector<uint32_t>& offsets);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_EMULATION_ARGUMENTS_H_
