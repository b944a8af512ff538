#ifndef WARPLINE_API_CALLERS_FINISH_CALLERS_H_
#define WARPLINE_API_CALLERS_FINISH_CALLERS_H_

#include "api/finish.h"
#include "recording/recording.h"

namespace warpline::api {

// Adds to the host stacks what only this machine knows: the functions and lines at their addresses,
// the model's lines behind code that torch.compile has generated, and the text of the calling
// lines. It drops the stacks that no launch refers to.
void FinishCallers(const FinishOptions& options, recording::Recording& recording);

}  // namespace warpline::api

#endif  // WARPLINE_API_CALLERS_FINISH_CALLERS_H_
