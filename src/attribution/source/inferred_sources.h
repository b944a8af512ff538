#ifndef WARPLINE_ATTRIBUTION_SOURCE_INFERRED_SOURCES_H_
#define WARPLINE_ATTRIBUTION_SOURCE_INFERRED_SOURCES_H_

#include <map>

#include "recording/recording.h"

namespace warpline::attribution {

// How far a text can be trusted that was taken from the program's strings only because it fits.
enum class Inference : uint8_t {
  kUnique,
  // It was taken for several cubins. They may come from variants of it that fit equally well, of
  // which the program kept only one.
  kContested,
};

// Has an entry for each source of the recording that was inferred.
std::map<recording::SourceKey, Inference> InferredSources(const recording::Recording& recording);

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_INFERRED_SOURCES_H_
