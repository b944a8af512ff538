#include "sampling/attach_protocol.h"

#include <algorithm>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace warpline::sampling {
namespace {

constexpr char kProtocolVersion[] = "1";

// A body is a list of NAME=VALUE, separated by null characters.
std::string JoinFields(const Variables& fields) {
  return absl::StrJoin(fields, absl::string_view("\0", 1), absl::PairFormatter("="));
}

Variables SplitFields(std::string_view body) {
  Variables fields;
  for (const absl::string_view field :
       absl::StrSplit(absl::string_view(body.data(), body.size()), '\0')) {
    fields.insert(
        std::pair<std::string, std::string>(absl::StrSplit(field, absl::MaxSplits('=', 1))));
  }
  return fields;
}

uint64_t CountField(const std::string& text) {
  uint64_t count = 0;
  return absl::SimpleAtoi(text, &count) ? count : 0;
}

Duration DurationField(const std::string& text) {
  return std::chrono::nanoseconds(std::min(CountField(text), Nanoseconds(2 * kLongestAttachment)));
}

}  // namespace

std::string NewListenerName(std::string_view job) {
  constexpr size_t kLongestJob = 64;  // A whole name has room for 107 bytes.
  std::random_device random;
  return absl::StrCat(kListenerPrefix, absl::Hex(random()), absl::Hex(random()), "/",
                      std::string(job.substr(0, kLongestJob)));
}

std::string JobOfListener(const std::string& name) { return name.substr(name.rfind('/') + 1); }

std::string Encode(const AttachRequest& request) {
  Variables fields = ToVariables(request.collection);
  fields["version"] = kProtocolVersion;
  fields["duration_ns"] = absl::StrCat(Nanoseconds(request.duration));
  fields["most_attachments"] = absl::StrCat(request.most_attachments);
  return JoinFields(fields);
}

std::optional<AttachRequest> DecodeRequest(std::string_view body) {
  Variables fields = SplitFields(body);
  if (fields["version"] != kProtocolVersion) return std::nullopt;
  return AttachRequest{FromVariables([&](const char* name) { return fields[name].c_str(); }),
                       DurationField(fields["duration_ns"]),
                       CountField(fields["most_attachments"])};
}

std::string Encode(const AttachSummary& summary) {
  return JoinFields({{"recorded_ns", absl::StrCat(Nanoseconds(summary.recorded))},
                     {"longest_pause_ns", absl::StrCat(Nanoseconds(summary.longest_pause))},
                     {"why_attached", summary.why_attached}});
}

AttachSummary DecodeSummary(std::string_view body) {
  Variables fields = SplitFields(body);
  return {DurationField(fields["recorded_ns"]), DurationField(fields["longest_pause_ns"]),
          fields["why_attached"]};
}

std::string Encode(const recording::Problem& problem) {
  return JoinFields({{"code", problem.code}, {"message", problem.message}});
}

recording::Problem DecodeProblem(std::string_view body) {
  Variables fields = SplitFields(body);
  return {fields["code"], fields["message"]};
}

}  // namespace warpline::sampling
