#include "emulate/emulate.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "emulate/count/result.h"
#include "emulate/run/survey.h"
#include "emulate/study/conclusions.h"
#include "symbolize/elf_file.h"
#include "symbolize/opcodes.h"

namespace warpline::emulate {
namespace {

using symbolize::KernelImage;

// The work for each pass over one kernel, at an effort of 1.
constexpr double kWork = 600'000;
constexpr double kControlWork = 1'200'000;
// Each warp needs other pages of device memory.
constexpr uint32_t kMostWarpsWithData = 1024;
constexpr uint32_t kMostWarpsForControl = 32768;

absl::Status CheckImage(const KernelImage& image) {
  if (!symbolize::IsKnownEncoding(image.sm_version)) {
    return absl::UnimplementedError(
        absl::StrCat("the instructions of sm_", image.sm_version, " are not known"));
  }
  if (image.functions.empty() || image.functions[0].bytes.size() < symbolize::kInstructionBytes) {
    return absl::InvalidArgumentError("the kernel has no code");
  }
  return absl::OkStatus();
}

absl::Status CheckShape(const recording::Shape& shape) {
  constexpr uint32_t kMostThreads = 1024;
  constexpr uint32_t kLongestSide = 65535;
  const uint64_t threads = recording::Volume(shape.block);
  if (threads < 1 || threads > kMostThreads) {
    return absl::InvalidArgumentError("a block has from 1 to 1024 threads");
  }
  if (std::ranges::min(shape.grid) == 0 || shape.grid[0] > INT32_MAX ||
      std::max(shape.grid[1], shape.grid[2]) > kLongestSide) {
    return absl::InvalidArgumentError(
        "a grid has from 1 to 2147483647 blocks along x, and up to 65535 along y and z");
  }
  return absl::OkStatus();
}

// The sets of arguments that are the same pointer in some launch, as when a kernel works in place.
std::vector<Pointers::Set> FindAliases(const Pointers& pointers,
                                       std::span<const Launch* const> launches) {
  std::vector<Pointers::Set> aliases;
  for (const Launch* launch : launches) {
    std::map<uint64_t, Pointers::Set> by_value;
    for (size_t bit = 0; bit < pointers.sources.size(); ++bit) {
      for (const Pointers::Source& source : pointers.sources[bit]) {
        const auto value = symbolize::ReadAt<uint64_t>(launch->arguments, source.index);
        if (!source.is_variable && value > UINT32_MAX) by_value[*value] |= Pointers::Set{1} << bit;
      }
    }
    for (const auto& [value, set] : by_value) {
      if (!std::has_single_bit(set)) aliases.push_back(set);
    }
  }
  return aliases;
}

bool HasUnknownControl(const Tally& tally) {
  return std::ranges::any_of(tally.segments,
                             [](const auto& each) { return each.unknown.has_value(); }) ||
         std::ranges::any_of(tally.instructions,
                             [](const auto& each) { return each.unknown_guards > 0; });
}

void ListSources(const Pointers& pointers, Pointers::Set set, std::vector<uint32_t>& offsets,
                 std::vector<uint32_t>& variables) {
  for (const Pointers::Source& source : pointers.SourcesIn(set)) {
    (source.is_variable ? variables : offsets).push_back(source.index);
  }
}

}  // namespace

absl::StatusOr<DataNeeds> FindDataNeeds(const KernelImage& image) {
  if (absl::Status status = CheckImage(image); !status.ok()) return status;
  const Program program = BuildProgram(image);
  const Pointers pointers = FindPointers(image, program);
  const Slice slice = FindSlice(image, program, pointers, {.follows_data = true});
  DataNeeds needs;
  Pointers::Set written = 0;
  for (const Segment& segment : program.segments) {
    needs.writes_elsewhere |= segment.reachable && segment.calls_unknown_code;
    for (uint32_t i = segment.begin; segment.reachable && i < segment.end; ++i) {
      const Instruction& each = program.instructions[i];
      const bool writes = Writes(each) && each.op != Op::kAsyncCopy &&
                          MayAccess(Space::kGlobal, each, pointers.accessed[i]);
      if (writes) written |= pointers.accessed[i];
      needs.writes_elsewhere |= each.op == Op::kUnknown || (writes && pointers.accessed[i] == 0);
    }
  }
  ListSources(pointers, slice.read_pointers, needs.read_pointers, needs.read_variables);
  ListSources(pointers, written, needs.written_pointers, needs.written_variables);
  needs.read_variables.insert(needs.read_variables.end(), slice.read_constants.begin(),
                              slice.read_constants.end());
  std::ranges::sort(needs.read_variables);
  return needs;
}

absl::StatusOr<recording::CountedLaunch> Emulate(const KernelImage& image, recording::CubinId cubin,
                                                 const recording::Shape& shape,
                                                 std::span<const Launch> launches,
                                                 const Limits& limits) {
  if (absl::Status status = CheckImage(image); !status.ok()) return status;
  if (absl::Status status = CheckShape(shape); !status.ok()) return status;
  std::vector<const Launch*> all;
  std::vector<const Launch*> with_memory;
  for (const Launch& launch : launches) {
    if (launch.weight > 0) all.push_back(&launch);
    if (launch.weight > 0 && launch.memory != nullptr) with_memory.push_back(&launch);
  }
  if (all.empty()) return absl::InvalidArgumentError("there is no launch to emulate");

  const Program program = BuildProgram(image);
  const Structure structure = FindStructure(program);
  const Pointers pointers = FindPointers(image, program);
  const auto survey = [&](std::span<const Launch* const> of, const SliceOptions& options,
                          double work, uint32_t warps) {
    Plan plan(program, structure, pointers, FindSlice(image, program, pointers, options));
    return RunSurvey(image, shape, of, plan,
                     {static_cast<uint64_t>(limits.effort * work) + 1, warps, limits.should_stop});
  };
  // Most counts follow from the arguments alone, which is far quicker and so covers more blocks.
  const std::optional<Survey> plain = survey(all, {}, kWork, UINT32_MAX);
  if (!plain) return absl::DeadlineExceededError("emulation was stopped");
  const std::set<Cause> causes = CausesOfUnknowns(program, plain->tally);
  const bool has_memory = !with_memory.empty();
  std::optional<Survey> with_data;
  if (causes.contains(Cause::kSharedData) || (has_memory && causes.contains(Cause::kDeviceData))) {
    const std::vector<const Launch*>& of = has_memory ? with_memory : all;
    SliceOptions options{.follows_data = true, .aliases = FindAliases(pointers, of)};
    with_data = survey(of, options, kWork, has_memory ? kMostWarpsWithData : UINT32_MAX);
    // Where the data makes warps uneven, as rows of a sparse matrix do, it takes many more to tell
    // how often each instruction runs than what each access costs.
    if (with_data && !with_data->settled && HasUnknownControl(plain->tally)) {
      options.counts_accesses = false;
      const std::optional<Survey> control = survey(of, options, kControlWork, kMostWarpsForControl);
      if (control && control->blocks > 2 * with_data->blocks)
        with_data->tally.Refine(program, control->tally);
    }
  }
  recording::CountedLaunch counts =
      ToCountedLaunch(image, cubin, program, plain->tally, with_data ? &with_data->tally : nullptr);
  counts.shape = shape;
  counts.used_device_data &= with_data && with_data->read_device_data;

  const std::vector<const Launch*>& studied = with_data && has_memory ? with_memory : all;
  Plan plan(program, structure, pointers,
            FindSlice(image, program, pointers,
                      {.follows_data = with_data.has_value(),
                       .for_study = true,
                       .aliases = FindAliases(pointers, studied)}));
  if (const std::optional<Study> study =
          RunStudy(image, shape, *std::ranges::max(studied, {}, &Launch::weight), plan,
                   static_cast<uint64_t>(limits.effort * kWork) + 1, limits.should_stop)) {
    AddConclusions(*study, image, cubin, program, counts);
  }
  return counts;
}

}  // namespace warpline::emulate
