#ifndef WARPLINE_EMULATE_STUDY_CONCLUSIONS_H_
#define WARPLINE_EMULATE_STUDY_CONCLUSIONS_H_

#include "emulate/analyze/program.h"
#include "emulate/study/study.h"
#include "recording/recording.h"
#include "symbolize/kernel_image.h"

namespace warpline::emulate {

// Adds what recording/studied.h lists, but for the warps, to the counts of the same launch.
void AddConclusions(const Study& study, const symbolize::KernelImage& image,
                    recording::CubinId cubin, const Program& program,
                    recording::CountedLaunch& launch);

}  // namespace warpline::emulate

#endif  // WARPLINE_EMULATE_STUDY_CONCLUSIONS_H_
