#ifndef WARPLINE_SAMPLING_THIS_PROCESS_H_
#define WARPLINE_SAMPLING_THIS_PROCESS_H_

#include "recording/recording.h"

namespace warpline::sampling {

// This process's name, host and rank, with the present time as its start and its end.
recording::ProcessInfo DescribeThisProcess();

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_THIS_PROCESS_H_
