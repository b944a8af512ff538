#ifndef WARPLINE_API_FINISH_H_
#define WARPLINE_API_FINISH_H_

#include <ctime>
#include <optional>
#include <vector>

#include "recording/recording.h"
#include "warpline/warpline.h"

namespace warpline::api {

struct FinishOptions {
  bool embed_sources = true;      // The user's files that the cubins name.
  std::vector<SourceText> texts;  // Embedded in any case.
  // When the program began. A file whose line table gives no time is edited if it is newer.
  std::optional<std::time_t> started;
};

// Readies a recording to leave the machine it was made on: embeds sources, drops the cubins that
// nothing refers to, and trims large ones that have no line table.
void Finish(recording::Recording& recording, const FinishOptions& options);

}  // namespace warpline::api

#endif  // WARPLINE_API_FINISH_H_
