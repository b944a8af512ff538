#ifndef WARPLINE_EMULATE_COUNT_RESULT_H_
#define WARPLINE_EMULATE_COUNT_RESULT_H_

#include <set>
#include <span>

#include "emulate/analyze/program.h"
#include "emulate/count/tally.h"
#include "recording/recording.h"
#include "symbolize/kernel_image.h"

namespace warpline::emulate {

// Why the tally leaves some of its figures unknown.
std::set<Cause> CausesOfUnknowns(const Program& program, const Tally& tally);

// Takes each instruction from `plain`, which followed no data, unless `with_data` is there and
// knows more of it. `used_device_data` is set if it does.
recording::CountedLaunch ToCountedLaunch(const symbolize::KernelImage& image,
                                         recording::CubinId cubin, const Program& program,
                                         const Tally& plain, const Tally* with_data);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_COUNT_RESULT_H_
