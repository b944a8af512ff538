#ifndef WARPLINE_TESTS_GPU_PROGRAMS_WAITS_H_
#define WARPLINE_TESTS_GPU_PROGRAMS_WAITS_H_

// Runs kernels that wait for later work, and says `timeouts_CASE` for each of six cases.
void WaitInEveryWay();

#endif  // WARPLINE_TESTS_GPU_PROGRAMS_WAITS_H_
