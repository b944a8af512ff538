#include "recording/host_stacks.h"

#include <algorithm>
#include <utility>

namespace warpline::recording {

uint64_t StableHash(uint64_t seed, std::string_view text) {
  for (const char byte : text) seed = StableHash(seed, static_cast<uint8_t>(byte));
  return StableHash(seed, text.size());
}

FrameId IdOf(const HostFrame& frame) {
  const uint64_t numbers =
      StableHash(StableHash(static_cast<uint64_t>(frame.kind), frame.line), frame.address);
  return StableHash(StableHash(numbers, frame.function), frame.file);
}

StackId IdOf(const HostStack& stack) {
  return std::max(StableHash(StableHash(0, stack.outer), stack.frame), kEmptyStack + 1);
}

StackId PushFrame(Recording& recording, StackId outer, HostFrame frame) {
  const HostStack stack{outer, IdOf(frame)};
  recording.host_frames.insert({stack.frame, std::move(frame)});
  return recording.host_stacks.try_emplace(IdOf(stack), stack).first->first;
}

std::vector<const HostFrame*> FramesOf(const Recording& recording, StackId stack) {
  std::vector<const HostFrame*> frames;
  while (stack != kEmptyStack && frames.size() < kMaxStackDepth) {
    const auto top = recording.host_stacks.find(stack);
    if (top == recording.host_stacks.end()) break;
    const auto frame = recording.host_frames.find(top->second.frame);
    if (frame == recording.host_frames.end()) break;
    frames.push_back(&frame->second);
    stack = top->second.outer;
  }
  return frames;
}

}  // namespace warpline::recording
