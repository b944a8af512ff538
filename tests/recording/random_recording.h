#ifndef WARPLINE_TESTS_RECORDING_RANDOM_RECORDING_H_
#define WARPLINE_TESTS_RECORDING_RANDOM_RECORDING_H_

#include <cstdint>

#include "recording/recording.h"

namespace warpline::recording {

// A small recording with arbitrary values in every field. Keys come from so few that two recordings
// share many.
Recording RandomRecording(uint64_t seed);

}  // namespace warpline::recording

#endif  // WARPLINE_TESTS_RECORDING_RANDOM_RECORDING_H_
