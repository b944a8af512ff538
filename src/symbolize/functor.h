#ifndef WARPLINE_SYMBOLIZE_FUNCTOR_H_
#define WARPLINE_SYMBOLIZE_FUNCTOR_H_

#include <string_view>

namespace warpline::symbolize {

// The word among a generic kernel's demangled template arguments that says what it computes: the
// name of a functor, or of the function that a lambda was written in. The adapters that a library
// puts around those are passed over. The result is empty if there is no such word.
std::string_view FindFunctor(std::string_view arguments);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_FUNCTOR_H_
