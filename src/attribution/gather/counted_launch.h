// Which of a kernel's counted launches stands for it, and how far that launch can be relied on.

#ifndef WARPLINE_ATTRIBUTION_GATHER_COUNTED_LAUNCH_H_
#define WARPLINE_ATTRIBUTION_GATHER_COUNTED_LAUNCH_H_

#include <map>

#include "attribution/gather/kernel_facts.h"
#include "recording/recording.h"

namespace warpline::attribution {

// The kernel's time for each shape, over all its runs.
std::map<recording::Shape, double> TimeByShape(const KernelFacts& facts);

// Sets `counted` to the candidate whose shape took the most time, the hardware's before an emulated
// one, and `emulated` to the emulated candidate of that shape.
void ChooseCountedLaunch(KernelFacts& facts);

// Whether the launch may have run code that its counts do not show.
bool HasUnknownPaths(const recording::CountedLaunch& launch);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_GATHER_COUNTED_LAUNCH_H_
