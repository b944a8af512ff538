// Whether a text can be the one that a line table describes. A line table holds no hash of its
// files, so two texts that differ only within their lines fit equally well.

#ifndef WARPLINE_SYMBOLIZE_SOURCE_FIT_H_
#define WARPLINE_SYMBOLIZE_SOURCE_FIT_H_

#include <string_view>

#include "symbolize/source_outline.h"

namespace warpline::symbolize {

// Whether each line that has code is there, and is neither blank nor a comment.
bool HasLinesOf(const SourceOutline& outline, std::string_view text);

// Whether the text is CUDA C++ that has those lines, and in which each kernel of the outline is
// named and ends where the outline says. An outline without a kernel fits no text.
bool FitsAsCuda(const SourceOutline& outline, std::string_view text);

// Whether the text is Python for a GPU that is long enough for each kernel of the outline. This is
// a weak test, for a text whose name is already known to be right.
bool FitsAsPython(const SourceOutline& outline, std::string_view text);

// Whether Python text hands a function to a compiler, as `@triton.jit` and `@wp.kernel` do.
bool CompilesPython(std::string_view text);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_SOURCE_FIT_H_
