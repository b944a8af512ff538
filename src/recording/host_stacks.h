// Builds and reads the host stacks of a recording.

#ifndef WARPLINE_RECORDING_HOST_STACKS_H_
#define WARPLINE_RECORDING_HOST_STACKS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "recording/recording.h"

namespace warpline::recording {

// No stack that warpline records is deeper, and reading stops there.
inline constexpr size_t kMaxStackDepth = 512;

// A hash that is the same in every process and release. `seed` may be the hash of what came before.
constexpr uint64_t StableHash(uint64_t seed, uint64_t value) {
  const uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15 + 0x632be59bd9b4e019;
  return product ^ (product >> 29);
}
uint64_t StableHash(uint64_t seed, std::string_view text);

// A frame's text is no part of its id.
FrameId IdOf(const HostFrame& frame);
StackId IdOf(const HostStack& stack);

// Adds `frame`, and the stack that has it on top of `outer`.
StackId PushFrame(Recording& recording, StackId outer, HostFrame frame);

// Innermost first. It ends early where a damaged recording lacks a part.
std::vector<const HostFrame*> FramesOf(const Recording& recording, StackId stack);

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_HOST_STACKS_H_
