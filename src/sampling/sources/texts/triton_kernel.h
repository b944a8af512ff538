// What only Triton's Python objects know of a kernel, such as the values of its constexprs.

#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_TRITON_KERNEL_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_TRITON_KERNEL_H_

#include <optional>
#include <string>
#include <vector>

#include "sampling/sources/texts/image_id.h"
#include "sampling/sources/texts/python_heap.h"

namespace warpline::sampling {

// A triton.compiler.CompiledKernel.
class TritonKernel {
 public:
  // Finds the one on `stack` whose cubin is `id`. `heap` must outlive the result.
  static std::optional<TritonKernel> Find(PythonHeap& heap,
                                          const std::vector<PythonHeap::Object>& stack, ImageId id);

  // A line of "NAME=VALUE" for each argument that was compiled in, and of "NAME:TYPE" for each
  // other. The values of those others are never read.
  std::string Parameters() const;
  // The path of its cubin in Triton's cache, or an empty string.
  std::string CubinPath() const;
  // The cell or file in which the kernel is defined now. Triton's cache goes by a function's text
  // and line, so the line table may name another file that once had the same function.
  std::optional<std::string> SourceText() const;

 private:
  TritonKernel(PythonHeap& heap, PythonHeap::Object kernel)
      : heap_(&heap), kernel_(kernel), source_(heap.Attribute(kernel, "src")) {}

  PythonHeap* heap_;
  PythonHeap::Object kernel_;
  PythonHeap::Object source_;  // Its ASTSource.
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_TRITON_KERNEL_H_
