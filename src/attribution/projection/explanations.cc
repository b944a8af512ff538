#include "attribution/projection/explanations.h"

#include <variant>

#include "absl/strings/str_cat.h"
#include "attribution/model/uncounted_reasons.h"

namespace warpline::attribution {
namespace {

// The text does not yet say where the value comes from.
Dependence DescribeUnknownValue(const model::UnknownValue& value) {
  using Cause = recording::UnknownCounts::Cause;
  const auto described = [&](const char* kind, std::string text) {
    return Dependence{kind, value.location, std::move(text)};
  };
  const Operation operation = value.operation;
  switch (value.cause) {
    case Cause::kDeviceData:
      return described("device_data", value.location ? "the data loaded" : "data in device memory");
    case Cause::kSharedData:
      return described("shared_data", operation == Operation::kLocalLoad
                                          ? "data read from local memory"
                                          : "data read from shared memory");
    case Cause::kOtherThreads:
      return described("other_threads", operation == Operation::kGlobalAtomic ||
                                                operation == Operation::kSharedAtomic
                                            ? "an atomic's result"
                                            : "a value from other threads or the host");
    case Cause::kWait:
      return described("wait", "how long threads wait");
    case Cause::kHardwareState:
      return described("hardware_state", "the clock or other hardware state");
    case Cause::kCall:
      return described("call", "a call that cannot be followed");
    case Cause::kLongLoop:
      return described("long_loop", "a loop that is too long to emulate");
    case Cause::kInstruction:
      break;
  }
  return described("instruction",
                   "the result of an unemulated " +
                       std::string(value.opcode.empty() ? "instruction" : value.opcode));
}

}  // namespace

std::string Explain(UncountedReason reason) {
  const model::UncountedRow& row = model::RowOf(reason);
  std::string text(row.explanation);
  // Older recordings have the hardware's reasons from the profiled run itself, and newer ones from
  // the second run of --rerun. This remedy suits both.
  if (row.emulation_may_help) {
    text += " Record again without --rerun, and warpline emulates it or says why it cannot.";
  }
  return text;
}

std::string Explain(model::WhyNoLines why, std::optional<uint32_t> better_period) {
  using enum model::WhyNoLines;
  switch (why) {
    case kDamagedCubin:
      return "Its cubin could not be read, and a warning says why.";
    case kNoLineTable:
      return absl::StrCat("It has no line table. ", kLineInfoRemedy);
    case kLibraryKernel:
      return "It is a library's kernel, without a line table. `warpline report --by caller` ranks "
             "the lines that launch such kernels.";
    case kUnnamedCallees:
      return absl::StrCat("Most of its time may be in the functions that it calls. ",
                          kUnnamedCalleesRemedy);
    case kSamplingFailed:
      return "It has no samples, because sampling failed or samples were lost. A warning says why.";
    case kSamplesUnattributed:
      return "CUPTI gave it no samples. Its samples may be among those that belong to no kernel.";
    case kTooShort:
    case kTooShortAndNoLineTable:
      break;
  }
  return absl::StrCat("It was too short to be sampled. ", model::HowToGetMoreSamples(better_period),
                      why == kTooShortAndNoLineTable ? " It also needs -lineinfo." : "");
}

std::optional<Dependence> ExplainDependence(const model::Line& line,
                                            std::span<const SourceFile> files) {
  if (!line.depends_on) return std::nullopt;
  const auto* value = std::get_if<model::UnknownValue>(&*line.depends_on);
  if (value == nullptr) {
    return Dependence{
        .kind = "other_blocks",
        .text =
            "data, blocks or launches that emulation did not see (the samples disagree with it)"};
  }
  Dependence dependence = DescribeUnknownValue(*value);
  if (const std::optional<Location> origin = value->location) {
    absl::StrAppend(&dependence.text, " on line ", origin->line);
    if (!line.location || line.location->file != origin->file) {
      const std::string& path = files[origin->file].path;
      absl::StrAppend(&dependence.text, " of ", path.substr(path.rfind('/') + 1));
    }
  }
  return dependence;
}

}  // namespace warpline::attribution
