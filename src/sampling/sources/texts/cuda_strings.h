// Finds the CUDA C++ of a kernel among a Python program's strings.
//
// NVRTC leaves no text in a cubin, and is not even called if a cache has the cubin. But the program
// nearly always still holds the string that it compiled.

#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_CUDA_STRINGS_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_CUDA_STRINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sampling/sources/texts/python_heap.h"
#include "symbolize/source_outline.h"

namespace warpline::sampling {

// The code of the cupy.RawKernel on `stack` that holds the driver's handle `function`.
std::optional<std::string> CodeOfRawKernel(PythonHeap& heap,
                                           const std::vector<PythonHeap::Object>& stack,
                                           uintptr_t function,
                                           const symbolize::SourceOutline& outline);

// The string that fits `outline`, if exactly one does among those that are a few references away
// from `stack` or from the module __main__. The search ends after 10,000 objects, nearest first.
std::optional<std::string> OnlyStringThatFits(PythonHeap& heap,
                                              const std::vector<PythonHeap::Object>& stack,
                                              const symbolize::SourceOutline& outline);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_CUDA_STRINGS_H_
