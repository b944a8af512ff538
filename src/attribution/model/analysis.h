// The model that attribution builds and advice adds to. projection/project.h turns it into the
// public Results at the end.
//
// The model is free to change, and is compact: names are shared, and counts take no room unless
// there are some. What is unknown is an empty optional, never 0, and a reason why something is
// missing is an enum, never prose. Public structs are used where they already meet these rules.

#ifndef WARPLINE_ATTRIBUTION_MODEL_ANALYSIS_H_
#define WARPLINE_ATTRIBUTION_MODEL_ANALYSIS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "attribution/model/cost.h"
#include "attribution/model/names.h"
#include "recording/recording.h"
#include "recording/studied.h"
#include "warpline/results.h"

namespace warpline::model {

// An instruction that was sampled, counted or waited for. One in a routine that is called from
// several places is listed once for each, with that caller's share of its cost.
struct Instruction {
  uint32_t function = 0;   // Index into Kernel::functions.
  uint32_t pc = 0;         // Offset in that function.
  uint32_t line = 0;       // Index into Kernel::lines.
  uint32_t call_site = 0;  // Index into Kernel::call_sites: the innermost.
  Operation operation = Operation::kOther;
  bool spill = false;        // It saves or restores a spilled register.
  uint8_t access_bytes = 0;  // These three are as in symbolize::DecodedInstruction.
  uint8_t tensor_work = 0;
  uint8_t tensor_bits = 0;
  uint32_t warps = 0;       // A bit for each warp of a block that runs it. It is 0 if unknown.
  std::string_view opcode;  // In static storage. Empty if it is unknown.
  std::string_view helper;  // The compiler's helper routine that it is part of, if any.
  Cost cost;
};

// Time that one instruction spent waiting for another, or one line for another.
struct Wait {
  uint32_t waiter = 0;  // Both are indices into Kernel::instructions, or both into Kernel::lines.
  uint32_t producer = 0;
  uint64_t time_ns = 0;
  StallReason reason = StallReason::kNotInTable;  // Set only between instructions.
};

// What an emulated access does with the caches. The terms are those of recording/studied.h, and
// each number is a share of the access's sectors.
struct Reuse {
  uint32_t instruction = 0;  // Index into Kernel::instructions.
  double fresh = 0;
  std::array<double, recording::studied::kDistanceClasses> repeated{};
  double distinct = 0;
  double shared_span = 0;
};

// Emulation needed a value that it could not know.
struct UnknownValue {
  recording::UnknownCounts::Cause cause = recording::UnknownCounts::Cause::kDeviceData;
  // These describe the instruction that gave the value, as far as it is known.
  Operation operation = Operation::kOther;
  std::string_view opcode;
  std::optional<Location> location;
};

// Samples show that the line ran differently than in the emulated blocks.
struct ContradictedBySamples {};

// Why a line of a counted kernel lacks some or all of its counts.
using Dependence = std::variant<UnknownValue, ContradictedBySamples>;

struct Line {
  std::optional<Location> location;  // Empty for code without a line.
  std::string_view function;         // Its short name.
  Cost cost;
  std::optional<Dependence> depends_on;
  std::vector<AccessPattern> patterns;  // As in the public Line.
  bool hidden = false;                  // Advice sets this if other waits hide the line's work.
};

// A node of a kernel's tree of calls. Its cost is not stored, since few reports need it:
// CallSiteCosts sums it from the instructions.
struct CallSite {
  std::optional<uint32_t> parent;  // Index into Kernel::call_sites; parents come first.
  std::string_view function;       // Its short name.
  std::optional<Location> location;
};

// The launch whose counts a kernel has.
struct CountedLaunch {
  LaunchShape shape;
  CountsSource source = CountsSource::kHardware;
  uint64_t launches = 1;  // How many launches it is the mean of.
  bool used_device_data = false;
};

// Why none of a kernel's time is on a source line.
enum class WhyNoLines : uint8_t {
  kDamagedCubin,
  kNoLineTable,
  kLibraryKernel,  // It has no line table, and its user cannot give it one.
  kUnnamedCallees,
  kSamplingFailed,
  kSamplesUnattributed,
  kTooShort,
  kTooShortAndNoLineTable,
};

struct Finding {
  std::string kind;
  std::optional<uint32_t> line;  // Index into Kernel::lines; empty if it is about the launch.
  // Of the kernel, and of all kernel time. Both are empty if the finding rests on counts alone.
  std::optional<double> estimated_speedup;
  std::optional<double> estimated_total_speedup;
  std::string message;
  std::string fix;
  std::array<double, 2> estimated_speedup_range{1, 1};
  std::vector<uint32_t> other_lines;
};

// A field without a comment means what it does in the public Kernel.
struct Kernel {
  std::string name;
  std::string mangled_name;
  std::string short_name;
  std::string settings;  // What it was compiled with, as in recording::note::kSettings.
  uint32_t device = 0;
  std::optional<uint64_t> launches;
  std::optional<LaunchShape> shape;
  std::vector<ShapeTime> shapes;
  std::optional<uint32_t> available_sms;
  std::optional<Resources> resources;

  std::optional<uint64_t> time_ns;  // Empty if it was neither sampled nor timed.
  TimeSource time_source = TimeSource::kEstimate;
  std::optional<double> time_error;
  std::optional<double> sm_utilization;
  bool unbalanced = false;
  bool shared_gpu = false;
  double grid_wait_share = 0;
  double share_in_graphs = 0;  // Of its launches.
  std::vector<uint64_t> time_ns_by_process;
  // A shorter period that would give it enough samples, if it has few and there is a safe one.
  std::optional<uint32_t> better_period;

  std::optional<CountedLaunch> counted;
  std::optional<UncountedReason> why_uncounted;
  std::optional<WhyNoLines> why_no_lines;

  Cost cost;
  // The cost of code that never ran: zero for all that is known of this kernel's instructions.
  Cost zero_cost;
  double effective_sample_fraction = 1;

  std::vector<Function> functions;
  std::vector<Instruction> instructions;  // By function and pc.
  std::vector<Line> lines;                // By falling time, or by falling work without samples.
  std::vector<CallSite> call_sites;
  // Without samples, nothing says where the time went. This root call site then holds all of it, as
  // does the line that has only the kernel's name.
  std::optional<uint32_t> call_site_with_all_time;
  // Both are ordered by waiter, and then by falling time.
  std::vector<Wait> instruction_waits;
  std::vector<Wait> line_waits;

  std::vector<Reuse> reuse;  // By instruction, for the accesses that emulation could study.
  std::vector<WarpRole> roles;
  // The most mbarriers that one of its waits for a bulk copy takes in turn. It is 0 if there is
  // none.
  uint32_t pipeline_stages = 0;
  std::optional<recording::KernelCounters> counters;
  std::vector<Caller> callers;

  // Advice fills these in.
  Traffic traffic;
  Verdict verdict;
  std::vector<Finding> findings;
};

// A field without a comment means what it does in the public Results.
struct Analysis {
  std::vector<Kernel> kernels;
  std::vector<SourceFile> files;
  std::vector<Device> devices;
  std::vector<Process> processes;
  std::vector<Warning> warnings;
  std::vector<HostFrame> host_frames;
  uint64_t time_ns = 0;  // Of the kernels whose time is known.
  uint64_t filtered_out_ns = 0;
  std::optional<uint64_t> lost_samples;
  uint64_t unattributed_samples = 0;
  double unattributed_share = 0;
  bool partial = false;
  bool blame = false;

  // The kernels refer to these, so an Analysis can be moved but not copied.
  NamePool function_names;
  StallNames stall_names;
};

// The cost of each of Kernel::call_sites, with that of its children.
std::vector<Cost> CallSiteCosts(const Kernel& kernel);

// A sentence of advice for a kernel with too few samples, given Kernel::better_period.
std::string HowToGetMoreSamples(std::optional<uint32_t> better_period);

// How many samples of one period would be as certain as `samples` that were weighted. It is at
// least 1 if there is any sample.
uint64_t EffectiveSamples(uint64_t samples, double effective_sample_fraction);
inline uint64_t EffectiveSamples(const Kernel& kernel) {
  return EffectiveSamples(kernel.cost.samples, kernel.effective_sample_fraction);
}

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_ANALYSIS_H_
