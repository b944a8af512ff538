#include "report/fields.h"

#include "warpline/figures.h"

namespace warpline::report {

std::vector<std::string_view> MetricColumns() {
  std::vector<std::string_view> names;
  for (const MetricDescription& metric : KnownMetrics()) {
    if (metric.has_column) names.push_back(metric.name);
  }
  return names;
}

const char* NameOf(TimeSource source) {
  if (source == TimeSource::kEstimate) return "estimate";
  return source == TimeSource::kTrace ? "trace" : "events";
}

std::optional<const char*> NameOf(std::optional<CountsSource> source) {
  if (!source) return std::nullopt;
  return source == CountsSource::kEmulated ? "emulated" : "hardware";
}

std::optional<const char*> NameOf(std::optional<TrafficSource> source) {
  if (!source) return std::nullopt;
  return source == TrafficSource::kModel ? "model" : "hardware";
}

const char* NameOf(SourceFile::Text state) {
  if (state == SourceFile::Text::kMissing) return "missing";
  return state == SourceFile::Text::kEdited ? "edited" : "as_built";
}

const char* NameOf(Operation operation) {
  switch (operation) {
    case Operation::kGlobalLoad:
      return "global_load";
    case Operation::kGlobalStore:
      return "global_store";
    case Operation::kGlobalAtomic:
      return "global_atomic";
    case Operation::kSharedLoad:
      return "shared_load";
    case Operation::kSharedStore:
      return "shared_store";
    case Operation::kSharedAtomic:
      return "shared_atomic";
    case Operation::kLocalLoad:
      return "local_load";
    case Operation::kLocalStore:
      return "local_store";
    case Operation::kConstantLoad:
      return "constant_load";
    case Operation::kTexture:
      return "texture";
    case Operation::kInteger:
      return "integer";
    case Operation::kIntegerMultiply:
      return "integer_multiply";
    case Operation::kFloat16:
      return "float16";
    case Operation::kFloat32:
      return "float32";
    case Operation::kFloat64:
      return "float64";
    case Operation::kSpecialFunction:
      return "special_function";
    case Operation::kConversion:
      return "conversion";
    case Operation::kTensor:
      return "tensor";
    case Operation::kShuffle:
      return "shuffle";
    case Operation::kBarrier:
      return "barrier";
    case Operation::kBranch:
      return "branch";
    case Operation::kCall:
      return "call";
    case Operation::kExit:
      return "exit";
    case Operation::kOther:
      break;
  }
  return "other";
}

}  // namespace warpline::report
