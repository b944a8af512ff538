#ifndef WARPLINE_BASE_READ_UP_TO_H_
#define WARPLINE_BASE_READ_UP_TO_H_

#include <algorithm>
#include <cstddef>
#include <istream>
#include <string>

namespace warpline {

// Appends to `bytes` until it holds `size` of them, or `in` ends or fails. Memory grows with what
// arrives, so `size` may be a generous limit for a pipe, whose length is not known beforehand.
inline void ReadUpTo(std::istream& in, size_t size, std::string& bytes) {
  constexpr size_t kStep = 1 << 20;
  while (in && bytes.size() < size) {
    const size_t before = bytes.size();
    bytes.resize(std::min(size, before + kStep));
    in.read(bytes.data() + before, static_cast<std::streamsize>(bytes.size() - before));
    bytes.resize(before + static_cast<size_t>(in.gcount()));
  }
}

}  // namespace warpline

#endif  // WARPLINE_BASE_READ_UP_TO_H_
