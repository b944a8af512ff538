// Turns the internal model into the public Results.
//
// Public instructions and call sites take several times the memory of all the rest, and most
// reports show neither. So projection has two steps, and a caller that needs only lines leaves out
// the second.

#ifndef WARPLINE_ATTRIBUTION_PROJECTION_PROJECT_H_
#define WARPLINE_ATTRIBUTION_PROJECTION_PROJECT_H_

#include "attribution/model/analysis.h"
#include "warpline/results.h"

namespace warpline::attribution {

// All of the results, except that each kernel's `instructions` and `call_sites` are empty.
Results Summarize(const model::Analysis& analysis);

// Fills in the instructions and call sites of `summary`, which must be that of `analysis`. It frees
// each kernel of the model as it goes, so that the two are never in memory in full at once.
Results AddDetail(Results summary, model::Analysis analysis);

// Both steps.
Results Project(model::Analysis analysis);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_PROJECTION_PROJECT_H_
