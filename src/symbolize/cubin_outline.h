// Quick questions about a cubin, which the collector asks while the program runs. A damaged cubin
// has no kernels and no functions. The names that are returned point into the cubin.

#ifndef WARPLINE_SYMBOLIZE_CUBIN_OUTLINE_H_
#define WARPLINE_SYMBOLIZE_CUBIN_OUTLINE_H_

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace warpline::symbolize {

// The size of the cubin whose ELF header is at the start of `bytes`. The rest need not be there.
std::optional<size_t> CubinSize(std::string_view bytes);

// The mangled names of its kernels.
std::vector<std::string_view> KernelNames(std::string_view cubin);

// The functions of a cubin that has a line table, and none for one that has not.
std::vector<std::string_view> FunctionsWithLines(std::string_view cubin);

// Whether a function that is not a kernel has a section of its own, as under -rdc and -G.
bool HasCalleeSections(std::string_view cubin);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_CUBIN_OUTLINE_H_
