// Words for a kernel's traffic and for the roles of its warps.

#ifndef WARPLINE_REPORT_RESOURCE_PHRASES_H_
#define WARPLINE_REPORT_RESOURCE_PHRASES_H_

#include <string>
#include <vector>

#include "warpline/results.h"

namespace warpline::report {

// The use of device memory and the tensor cores, in one line. Empty if neither is known.
std::string TrafficSummary(const Kernel& kernel);

// All that is known of the caches, the pipes and the roofline, with a sentence for each.
std::vector<std::string> TrafficSentences(const Results& results, const Kernel& kernel);

// A sentence for each of Kernel::roles.
std::vector<std::string> RoleSentences(const Results& results, const Kernel& kernel);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_RESOURCE_PHRASES_H_
