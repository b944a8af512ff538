#ifndef WARPLINE_API_FINISH_H_
#define WARPLINE_API_FINISH_H_

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "recording/recording.h"
#include "warpline/warpline.h"

namespace warpline::api {

// What becomes of the user's files that the cubins name.
enum class Sources : uint8_t {
  kEmbed,
  kEmbedForStranger,  // The recording may come from elsewhere, so it takes more to believe it.
  kLeaveAsIs,
  kWithhold,  // Outputs that are made for sharing leave them out too.
};

// Marks a recording as Sources::kWithhold does.
void WithholdSources(recording::Recording& recording);

struct FinishOptions {
  Sources sources = Sources::kEmbed;
  std::vector<SourceText> texts;  // Embedded in any case.
  // When the program began. A file whose line table gives no time is edited if it is newer.
  std::optional<std::time_t> started;
};

// Readies a recording to leave the machine it was made on: embeds sources, drops the cubins that
// nothing refers to, and trims large ones that have no line table.
void Finish(recording::Recording& recording, const FinishOptions& options);

}  // namespace warpline::api

#endif  // WARPLINE_API_FINISH_H_
