#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_IMAGE_ID_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_IMAGE_ID_H_

#include <compare>
#include <cstddef>
#include <functional>
#include <string_view>

namespace warpline::sampling {

// Recognises a cubin without keeping it. Unlike CUPTI's CRC, it can be had on any thread at any
// time.
struct ImageId {
  static ImageId Of(std::string_view image) {
    return {image.size(), std::hash<std::string_view>()(image)};
  }

  size_t size = 0;
  size_t hash = 0;
  auto operator<=>(const ImageId&) const = default;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_IMAGE_ID_H_
