#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "advice/advise.h"
#include "attribution/attribute.h"
#include "attribution/projection/project.h"
#include "cli/commands.h"
#include "cli/cubins/cubin_file.h"
#include "cli/cubins/kernel_arguments.h"
#include "cli/formats.h"
#include "cli/output.h"
#include "cli/recordings/profile_flags.h"
#include "emulate/emulate.h"
#include "re2/re2.h"
#include "recording/merge.h"
#include "symbolize/cubin_outline.h"
#include "symbolize/kernel_image.h"
#include "symbolize/names.h"

namespace warpline::cli {
namespace {

// Any id but kUnknownCubin will do for the one cubin.
constexpr recording::CubinId kTheCubin = 1;
// No program is kept waiting, so a kernel gets up to about a second.
constexpr double kEmulationEffort = 10;
constexpr size_t kMostKernelsListed = 20;

struct EmulateArgs {
  std::string cubin;
  std::string grid;
  std::string block;
  uint64_t shared = 0;
  std::string arguments;
  std::string format;
  ProfileArgs view;  // Of these, only the flags that EmulateCommand lists.
};

absl::Status ParseDimensions(const char* flag, const std::string& text,
                             std::array<uint32_t, 3>& size) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  size = {1, 1, 1};
  bool valid = parts.size() <= size.size();
  for (size_t i = 0; valid && i < parts.size(); ++i) {
    valid = absl::SimpleAtoi(parts[i], &size[i]) && size[i] > 0;
  }
  if (valid) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(flag, " takes X, X,Y or X,Y,Z, each a whole number from 1, not '", text, "'"));
}

absl::StatusOr<recording::Shape> ShapeOf(const EmulateArgs& args) {
  recording::Shape shape;
  absl::Status status = ParseDimensions("--grid", args.grid, shape.grid);
  status.Update(ParseDimensions("--block", args.block, shape.block));
  if (!status.ok()) return status;
  if (args.shared > std::numeric_limits<uint32_t>::max()) {
    return absl::InvalidArgumentError("--shared is more than any GPU has");
  }
  shape.dynamic_shared_bytes = args.shared;
  return shape;
}

// A row for each kernel.
std::string ListKernels(const std::vector<std::string_view>& mangled_names) {
  std::string list;
  for (size_t i = 0; i < std::min(mangled_names.size(), kMostKernelsListed); ++i) {
    absl::StrAppend(&list, "\n  ", symbolize::Demangle(mangled_names[i]));
  }
  if (mangled_names.size() <= kMostKernelsListed) return list;
  return absl::StrCat(list, "\n  and ", mangled_names.size() - kMostKernelsListed, " more");
}

// The kernels whose demangled name contains a match, or whose mangled name is the pattern. The same
// arguments must suit them all.
absl::StatusOr<std::vector<symbolize::KernelImage>> ChooseKernels(const EmulateArgs& args,
                                                                  const std::string& cubin) {
  const std::string& pattern = args.view.kernel;
  const RE2 filter(pattern, RE2::Quiet);
  const std::vector<std::string_view> all = symbolize::KernelNames(cubin);
  if (all.empty()) return absl::NotFoundError(args.cubin + " has no kernel.");
  std::vector<std::string_view> names;
  std::ranges::copy_if(all, std::back_inserter(names), [&](std::string_view name) {
    return name == pattern || RE2::PartialMatch(symbolize::Demangle(name), filter);
  });
  if (names.empty()) {
    return absl::NotFoundError(absl::StrCat("No kernel's name matches `", pattern, "`. ",
                                            args.cubin, " has:", ListKernels(all)));
  }
  std::vector<symbolize::KernelImage> images;
  for (const std::string_view name : names) {
    absl::StatusOr<symbolize::KernelImage> image = symbolize::ReadKernelImage(cubin, name);
    if (!image.ok()) {
      return absl::DataLossError(
          absl::StrCat(symbolize::Demangle(name), " cannot be read: ", image.status().message()));
    }
    if (!images.empty() && image->parameters != images.front().parameters) {
      return absl::InvalidArgumentError(absl::StrCat(
          "`", pattern, "` matches kernels whose parameters differ. Narrow --kernel to one of:",
          ListKernels(names)));
    }
    images.push_back(*std::move(image));
  }
  return images;
}

// A recording that has nothing but the cubin and the counts. kInvalidArgument is wrong usage.
absl::StatusOr<recording::Recording> EmulateKernels(const EmulateArgs& args, std::string cubin,
                                                    const recording::Shape& shape) {
  const auto images = ChooseKernels(args, cubin);
  if (!images.ok()) return images.status();
  recording::Recording facts;
  for (const symbolize::KernelImage& image : *images) {
    const std::string& mangled_name = image.functions.front().name;
    const std::string name = symbolize::Demangle(mangled_name);
    absl::StatusOr<std::string> arguments = PackArguments(args.arguments, name, image.parameters);
    if (!arguments.ok()) return arguments.status();
    const emulate::Launch launch{.arguments = *std::move(arguments)};
    absl::StatusOr<recording::CountedLaunch> counts =
        emulate::Emulate(image, kTheCubin, shape, {&launch, 1}, {.effort = kEmulationEffort});
    if (!counts.ok()) {
      return absl::Status(counts.status().code(),
                          absl::StrCat(name, " cannot be emulated: ", counts.status().message()));
    }
    recording::MergeCounts(facts, {kTheCubin, mangled_name}, *std::move(counts));
  }
  facts.cubins[kTheCubin] = std::move(cubin);
  return facts;
}

int RunEmulate(const EmulateArgs& args) {
  const std::string format = OutputFormat(args.format, args.view.output, {"json"});
  const absl::StatusOr<AnalysisOptions> analysis = AnalysisOf(args.view, format);
  if (!analysis.ok()) return FailUsage(std::string(analysis.status().message()));
  const absl::StatusOr<recording::Shape> shape = ShapeOf(args);
  if (!shape.ok()) return FailUsage(std::string(shape.status().message()));
  absl::StatusOr<CubinFile> file = OpenCubinFile(args.cubin);
  if (!file.ok()) return ExitStatus(file.status());
  const auto facts = EmulateKernels(args, std::move(file->image), *shape);
  if (absl::IsInvalidArgument(facts.status())) {
    return FailUsage(std::string(facts.status().message()));
  }
  if (!facts.ok()) return ExitStatus(facts.status());

  model::Analysis costs = attribution::AttributeCounts(*facts, *analysis);
  advice::Advise(costs);
  const Results results = attribution::Project(std::move(costs));
  return ExitStatus(
      WriteOutput(args.view.output, format, {args.cubin}, [&](std::ostream& out, bool color) {
        (format == "json" ? report::WriteJson : report::WriteEmulated)(
            out, results, {.width = TextWidth(args.view), .color = color});
      }));
}

}  // namespace

Command EmulateCommand() {
  auto args = std::make_shared<EmulateArgs>();
  std::vector<Flag> flags = {
      {"CUBIN",
       &args->cubin,
       "As from `nvcc -cubin -lineinfo`",
       {.required = true, .is_input = true}},
      {"--kernel",
       &args->view.kernel,
       "The kernels whose name contains a match",
       {.value = "REGEX", .required = true}},
      {"--grid", &args->grid, "The blocks of the grid", {.value = "X[,Y,Z]", .required = true}},
      {"--block", &args->block, "The threads of a block", {.value = "X[,Y,Z]", .required = true}},
      {"--shared", &args->shared, "Dynamic shared memory (default: 0)", {.value = "BYTES"}},
      {"--args",
       &args->arguments,
       "For each parameter a number, `ptr` for a buffer with unknown contents, or the fields of a "
       "struct joined by colons",
       {.value = "A,B,..."}},
      {"--format",
       &args->format,
       "Default: the extension of OUT, else text",
       {.choices = {"text", "json"}}}};
  for (const Flag& flag : ProfileFlags(args->view, {})) {
    if (flag.names != "FILE" && flag.names != "--kernel" && flag.names != "--top") {
      flags.push_back(flag);
    }
  }
  return {.name = "emulate",
          .summary = "Count a kernel's threads, sectors and bank conflicts by line, with no GPU",
          .examples = {"warpline emulate solve.cubin --kernel Scale --grid 4096 --block 256 --args "
                       "ptr,0.5,1000000",
                       "warpline emulate tile.cubin --kernel Transpose --grid 128,128 --block 32,8 "
                       "--args ptr,ptr,4096"},
          .flags = flags,
          .run = [args] { return RunEmulate(*args); }};
}

}  // namespace warpline::cli
