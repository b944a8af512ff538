#ifndef WARPLINE_API_EMBED_SOURCES_H_
#define WARPLINE_API_EMBED_SOURCES_H_

#include <map>
#include <memory>

#include "api/finish.h"
#include "recording/recording.h"
#include "symbolize/cubin.h"

namespace warpline::api {

using CubinsWithLines = std::map<recording::CubinId, std::unique_ptr<symbolize::Cubin>>;

// Adds the text of the files that the cubins name, where the recording lacks it. No text is better
// than the wrong text, so a file that cannot be tied to its cubin is left out.
void EmbedSources(const CubinsWithLines& cubins, const FinishOptions& options,
                  recording::Recording& recording);

}  // namespace warpline::api

#endif  // WARPLINE_API_EMBED_SOURCES_H_
