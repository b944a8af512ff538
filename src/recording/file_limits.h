// The most that a .wlp file may hold. docs/file-format.md states the same figures.

#ifndef WARPLINE_RECORDING_FILE_LIMITS_H_
#define WARPLINE_RECORDING_FILE_LIMITS_H_

#include <cstdint>

namespace warpline::recording {

inline constexpr uint64_t kMaxFileBytes = uint64_t{64} << 30;
// A recording that comes through a pipe is held in memory while it is read.
inline constexpr uint64_t kMaxPipedBytes = uint64_t{1} << 30;
inline constexpr uint64_t kMaxValueBytes = uint64_t{512} << 20;  // One cubin, source or name.
// A cubin that would shrink more than this is stored as it is, so a reader can refuse a bomb.
inline constexpr uint64_t kMaxCompression = 64;
// Reading may copy this many bytes for each byte of the file: a name is stored once and used often.
inline constexpr uint64_t kMaxGrowth = 256;

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_FILE_LIMITS_H_
