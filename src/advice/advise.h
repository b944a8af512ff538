#ifndef WARPLINE_ADVICE_ADVISE_H_
#define WARPLINE_ADVICE_ADVISE_H_

#include "attribution/model/analysis.h"

namespace warpline::advice {

// Fills in each kernel's verdict and findings, and marks the lines whose work is hidden.
void Advise(model::Analysis& analysis);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_ADVISE_H_
