#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_CUBIN_ORIGIN_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_CUBIN_ORIGIN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recording/recording.h"
#include "sampling/sources/texts/image_id.h"
#include "sampling/sources/texts/python_heap.h"
#include "sampling/sources/texts/triton_cache.h"
#include "sampling/sources/texts/triton_kernel.h"
#include "symbolize/source_outline.h"

namespace warpline::sampling {

// What the program is doing with a cubin.
struct CubinUse {
  std::optional<PythonInterpreter> python;
  uintptr_t python_thread = 0;  // The one that is loading or launching it, if any.
  uintptr_t function = 0;       // The driver's handle of the kernel that is being launched, if any.
};

// What has been found out of where one cubin came from: the text of its sources, and how Triton
// compiled it. Searches read files and Python's objects, so they belong on a thread of our own.
class CubinOrigin {
 public:
  // Without `wants_text`, no source text is read.
  CubinOrigin(std::string_view cubin, bool wants_text);

  // Looks for what is still missing.
  void Search(const CubinUse& use);
  // The same in Triton's caches, which is slow.
  void SearchCaches(TritonCaches& caches, Deadline deadline);

  void AddTo(recording::Recording& recording, recording::CubinId id) const;

 private:
  struct Text {
    symbolize::SourceOutline outline;
    std::optional<std::string> found;
    bool is_inferred = false;  // Nothing ties it to the cubin except that it fits.
  };

  static void SearchDisk(Text& text);
  static void SearchPython(PythonHeap& heap, const std::optional<TritonKernel>& triton, Text& text);
  static void SearchStrings(PythonHeap& heap, const std::vector<PythonHeap::Object>& stack,
                            uintptr_t function, Text& text);

  const ImageId id_;
  std::vector<Text> texts_;
  // The kernel's name and file, if the cubin may be Triton's.
  std::string triton_name_;
  std::string triton_file_;
  std::string triton_parameters_;
  std::optional<TritonBuild> triton_build_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_CUBIN_ORIGIN_H_
