#ifndef WARPLINE_SYMBOLIZE_DECODE_H_
#define WARPLINE_SYMBOLIZE_DECODE_H_

#include <cstdint>
#include <memory>

#include "symbolize/cubin.h"
#include "symbolize/functions.h"

namespace warpline::symbolize {

// See Cubin::Decode. The result refers to `function`'s code.
std::unique_ptr<Code> DecodeFunction(uint32_t sm_version, const Function& function,
                                     const FunctionDetail& detail);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_DECODE_H_
