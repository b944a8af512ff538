// Triton's line tables give only the innermost line. Its PTX has the whole chain, in a comment that
// the assembler drops:
//
//   .loc 2 170 27  // standard.py:170:27 @[ standard.py:191:40 @[ model.py:58:15 ] ]

#ifndef WARPLINE_SYMBOLIZE_TRITON_INLINING_H_
#define WARPLINE_SYMBOLIZE_TRITON_INLINING_H_

#include <string>
#include <string_view>

namespace warpline::symbolize {

// The chains in `ptx`, as the text that recordings store and Cubin::Open takes. It is empty if
// nothing was inlined. `source_ir` is the first stage of Triton's IR, which names the functions; it
// may be empty. The result has paths, numbers and names, and no source text:
//
//   file 2 /venv/triton/language/standard.py
//   at 529 2:170:_elementwise_max 2:191:max 1:58:softmax
//
// From line 529 of the PTX until the next `at`, code has these frames, innermost first.
std::string DescribeInlining(std::string_view ptx, std::string_view source_ir);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_TRITON_INLINING_H_
