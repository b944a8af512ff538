#ifndef WARPLINE_SAMPLING_REGISTRY_CUBIN_SEARCH_H_
#define WARPLINE_SAMPLING_REGISTRY_CUBIN_SEARCH_H_

#include <cstdint>
#include <functional>
#include <string>

#include "base/clock.h"

namespace warpline::sampling {

// Returns false to end the search.
using OnCubinFound = std::function<bool(uintptr_t address, std::string cubin)>;

// Looks through this process's memory for all that looks like a cubin, until the deadline.
void SearchMemoryForCubins(const OnCubinFound& found, Deadline deadline);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_CUBIN_SEARCH_H_
