// The signs that a file is a kernel's source. That a line table names it is not enough: `#line` can
// name any file, and a recording from elsewhere can too.

#ifndef WARPLINE_ATTRIBUTION_SOURCE_EVIDENCE_H_
#define WARPLINE_ATTRIBUTION_SOURCE_EVIDENCE_H_

#include <string>
#include <string_view>

namespace warpline::attribution {

// Whether source text has a function's own name, without scope or template arguments, as a word.
// For a lambda, that is the name of the function around it.
bool NamesFunction(const std::string& text, std::string_view short_name);

// Whether the name ends as those of C, C++, Fortran, Python, Julia or Rust sources do.
bool HasSourceExtension(const std::string& path);

// Whether the file is plainly written for a GPU: it is a .cu or .cuh file, or it has a word such as
// `__device__` or a decorator such as `@triton.jit`.
bool IsGpuCode(const std::string& path, const std::string& text);

// Whether `text` has an #include of a file that may be the one at `path`.
bool Includes(const std::string& text, const std::string& path);

// Whether a file that has the size and time that the line table gives shows by itself that it is
// source. `names_function` says that it names a function which the line table places in it.
bool ShowsItselfAsSource(const std::string& path, const std::string& text, bool names_function);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_EVIDENCE_H_
