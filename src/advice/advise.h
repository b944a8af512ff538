#ifndef WARPLINE_ADVICE_ADVISE_H_
#define WARPLINE_ADVICE_ADVISE_H_

#include "warpline/results.h"

namespace warpline::advice {

// Fills in each kernel's verdict and findings, and marks the lines whose work is hidden.
void Advise(Results& results);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_ADVISE_H_
