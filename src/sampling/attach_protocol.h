// How `warpline attach` and `serve` speak to a dormant process, which is one that has the injection
// library but collects nothing yet.
//
// Each dormant process that has initialised CUDA listens on a Channel. The command connects and
// sends a request. The process answers with a refusal or with kBegun. If CUPTI was attached, it
// also sends any number of kFacts, and at last kEnded. It ends early once the command stops sending
// or is gone.

#ifndef WARPLINE_SAMPLING_ATTACH_PROTOCOL_H_
#define WARPLINE_SAMPLING_ATTACH_PROTOCOL_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "recording/recording.h"
#include "sampling/launcher_protocol.h"

namespace warpline::sampling {

// If this is set, the process is dormant. Processes with the same value form one job, unless the
// value is kNoJob.
inline constexpr char kDormantVariable[] = "WARPLINE_ATTACH";
inline constexpr char kNoJob[] = "1";

// The longest that a process tries to find a safe moment, to attach and again to detach.
inline constexpr auto kHoldPatience = std::chrono::seconds(5);
inline constexpr auto kLongestAttachment = std::chrono::hours(24);

// The name of a dormant process's socket has this prefix, a part that nobody can guess and so take
// beforehand, and its job. Who listens there is for the kernel to say.
inline constexpr char kListenerPrefix[] = "warpline-attach/";
std::string NewListenerName(std::string_view job);
std::string JobOfListener(const std::string& name);

// The types of messages. They never change, so that releases can refuse each other clearly.
inline constexpr char kRequestMessage = 'R';  // An AttachRequest.
inline constexpr char kRefusedMessage = 'N';  // A recording::Problem.
inline constexpr char kBegunMessage = 'B';    // It has no body.
inline constexpr char kFactsMessage = 'F';    // The bytes of a recording, to merge with the others.
inline constexpr char kEndedMessage = 'E';    // An AttachSummary.

// The code of the refusal that AttachRequest::most_attachments brings about.
inline constexpr char kAttachedTooOften[] = "attached_too_often";

struct AttachRequest {
  LauncherRequest collection;  // Its folder and its ledger are unused.
  Duration duration{};
  // The process refuses if it has been attached to this often already. 0 is no limit.
  uint64_t most_attachments = 0;
};

struct AttachSummary {
  Duration recorded{};
  Duration longest_pause{};  // Beyond the work that the program had queued.
  std::string why_attached;  // Empty unless CUPTI is still in the process.
};

std::string Encode(const AttachRequest& request);
std::string Encode(const AttachSummary& summary);
std::string Encode(const recording::Problem& problem);
// Returns nothing for the request of a release that speaks differently.
std::optional<AttachRequest> DecodeRequest(std::string_view body);
AttachSummary DecodeSummary(std::string_view body);
recording::Problem DecodeProblem(std::string_view body);

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_ATTACH_PROTOCOL_H_
