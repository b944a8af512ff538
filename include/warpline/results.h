// The results of profiling, as plain data. An empty optional is unknown, which is not zero.
// figures.h works out the ratios and shares that reports show.

#ifndef WARPLINE_RESULTS_H_
#define WARPLINE_RESULTS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpline/callers.h"

namespace warpline {

struct Stall {
  std::string reason;  // NVIDIA's short name, such as "long_scoreboard". "selected" is no stall.
  uint64_t samples = 0;
  uint64_t not_issued = 0;  // Those of `samples` at which no other warp issued either.
};

// The part of a time that warps spent waiting on one thing.
struct StallShare {
  std::string reason;  // As in Stall.
  // What was waited for, such as "global memory". It is `reason` if this release does not know that
  // reason. KnownStalls explains each.
  std::string words;
  double share = 0;  // From 0 to 1.
};

// Counts for one launch of Kernel::counted_shape. Kernel::counts_source says where they are from.
struct Counts {
  uint64_t instructions = 0;           // Executed by warps.
  uint64_t threads = 0;                // Summed over those instructions.
  uint64_t threads_predicated_on = 0;  // Those of `threads` whose predicate was true.
  // A chip may lack these, and emulation may be unable to tell them.
  std::optional<uint64_t> global_requests;
  std::optional<uint64_t> global_sectors;  // Of 32 bytes.
  std::optional<uint64_t> global_sectors_ideal;
  std::optional<uint64_t> shared_wavefronts;
  std::optional<uint64_t> shared_wavefronts_ideal;
  std::optional<uint64_t> local_sectors;
  std::optional<uint64_t> divergent_branches;
  // If false, emulation could not tell `threads_predicated_on`, which then holds 0.
  bool predication_known = true;
  // Moved by bulk and tensor copies, which have no sectors here. Only emulation counts these.
  std::optional<uint64_t> bulk_copy_bytes;
};

enum class CountsSource {
  kHardware,  // The GPU counted one launch exactly.
  kEmulated,  // Some of the blocks were run on the CPU, and their counts scaled to the grid.
};

// What a piece of code cost, over all launches. Parts add up to their whole exactly.
struct Cost {
  // Both times hold 0 where they are unknown, which IsKnownTime tells apart from no time.
  uint64_t time_ns = 0;    // Spent here.
  uint64_t caused_ns = 0;  // With each wait moved to the instruction that was waited for.
  uint64_t samples = 0;
  std::vector<Stall> stalls;     // By falling samples.
  std::optional<Counts> counts;  // Unknown for a whole if they are unknown for any part of it.
};

struct SourceFile {
  enum class Text {
    kMissing,  // `text` is empty.
    kAsBuilt,
    kEdited,  // It has changed since the build, so lines may be off.
  };
  std::string path;
  bool is_user_code = false;  // Not the toolkit's, the system's or an installed package's.
  Text state = Text::kMissing;
  std::string text;  // The file's bytes.
};

struct Location {
  uint32_t file = 0;  // Index into Results::files.
  uint32_t line = 0;  // From 1.
};

// Waiting that one line or instruction did for another.
struct Wait {
  uint32_t producer = 0;  // Index into the list that holds the waiter.
  uint64_t time_ns = 0;
};

// What an instruction does, as far as it matters for speed.
enum class Operation : uint8_t {
  kOther,
  kGlobalLoad,  // Generic loads and asynchronous copies to shared memory too.
  kGlobalStore,
  kGlobalAtomic,
  kSharedLoad,
  kSharedStore,
  kSharedAtomic,
  kLocalLoad,
  kLocalStore,
  kConstantLoad,
  kTexture,
  kInteger,  // On the integer and logic pipe, as are moves and comparisons.
  kIntegerMultiply,
  kFloat16,
  kFloat32,
  kFloat64,
  kSpecialFunction,  // Reciprocal, root, sine, exponential and their kin.
  kConversion,
  kTensor,
  kShuffle,
  kBarrier,
  kBranch,
  kCall,
  kExit,
};

// How a warp's threads usually spread their addresses, in an access that costs more than the ideal.
struct AccessPattern {
  Operation operation = Operation::kOther;
  uint32_t access_bytes = 0;  // Per thread.
  // From one thread's address to the next thread's, if most have the same distance.
  std::optional<int64_t> stride_bytes;
  // For bank conflicts: the threads walk down a column of rows of `row_bytes`, and rows of
  // `padded_row_bytes` would have no conflict. Both are 0 if no such padding was found.
  uint32_t row_bytes = 0;
  uint32_t padded_row_bytes = 0;
  std::string text;  // Such as "neighbouring threads are 16,384 bytes apart".
};

// What emulation would have to know to tell all of a line's counts.
struct Dependence {
  std::string kind;                  // Stable, such as "device_data".
  std::optional<Location> location;  // Where the unknown value comes from.
  std::string text;                  // Such as "the data loaded on line 12".
};

struct Line {
  std::optional<Location> location;  // Empty for code without a line.
  std::string function;  // Short name of the function that the line (or such code) is in.
  Cost cost;
  std::vector<Wait> waits_for;  // Other lines, by falling time.
  bool hidden = false;          // Its work is hidden behind other waits: removing it gains nothing.
  std::optional<Dependence> depends_on;  // Set if emulation left some of its counts unknown.
  // For each kind of access, the pattern of the instruction that wastes most. The worst is first.
  std::vector<AccessPattern> patterns;
  // The parts of `cost.time_ns` and of `cost.caused_ns`, each with the largest first.
  std::vector<StallShare> waiting;
  std::vector<StallShare> caused_waiting;
};

// A node of a kernel's tree of calls, inlined or not: a line of a function, reached through
// `parent`.
struct CallSite {
  std::optional<uint32_t> parent;  // Index into Kernel::call_sites; parents come first.
  std::string function;            // Short name.
  std::optional<Location> location;
  Cost cost;  // With its children's.
};

// An instruction that was sampled, counted or waited for. One in a routine that is called from
// several places is listed once for each, with that caller's share. A kernel with no sample has
// time in none of its instructions.
struct Instruction {
  uint32_t function = 0;   // Index into Kernel::functions.
  uint32_t pc = 0;         // Offset in that function.
  uint32_t line = 0;       // Index into Kernel::lines.
  uint32_t call_site = 0;  // Index into Kernel::call_sites: the innermost.
  Operation operation = Operation::kOther;
  std::string opcode;  // Such as "LDG"; empty if unknown.
  std::string helper;  // The compiler's helper routine that it is part of, such as a division.
  bool spill = false;  // It saves or restores a spilled register.
  Cost cost;
  std::vector<Wait> waits_for;  // Other instructions, by falling time.
};

// A kernel's own code, or that of a function in a section of its own that it called.
struct Function {
  std::string mangled_name;
  uint64_t cubin = 0;
};

struct LaunchShape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t dynamic_shared_bytes = 0;
};

// A kernel's launches of one shape.
struct ShapeTime {
  LaunchShape shape;
  uint64_t launches = 0;
  uint64_t time_ns = 0;
};

struct Resources {
  uint32_t registers = 0;  // Per thread.
  uint32_t static_shared_bytes = 0;
  uint32_t local_bytes = 0;  // The stack frame of one thread.
};

enum class TimeSource {
  kTrace,     // Every launch was traced.
  kEvents,    // Events around a subset of launches.
  kEstimate,  // From samples, the clock and the SMs that the grid fills.
};

// What limits a kernel.
struct Verdict {
  std::string kind = "unknown";  // Stable, such as "memory_bandwidth".
  std::string summary;           // Such as "bound by memory bandwidth". Empty if unknown.
  std::vector<std::string> evidence;
};

struct Finding {
  std::string kind;                    // Stable, such as "uncoalesced_store".
  std::optional<uint32_t> line;        // Index into Kernel::lines; empty if it is about the launch.
  double estimated_speedup = 1;        // Of the kernel.
  double estimated_total_speedup = 1;  // Of all kernel time.
  std::string message;                 // What is wrong.
  std::string fix;                     // What usually mends it.
  // If false, the finding rests on counts alone. Its worth is unknown, and both speed-ups hold 1.
  bool has_estimate = true;
  // The least and the most that the fix is expected to gain. Both hold 1 if there is no estimate.
  std::array<double, 2> estimated_speedup_range{1, 1};
  std::vector<uint32_t> other_lines;  // That have the same fault, and that the estimate includes.
};

enum class TrafficSource {
  kModel,     // Worked out from emulated addresses.
  kHardware,  // Measured by the GPU's counters, in the further run of `--counters`.
};

// How much of an SM's peak rate for one kind of instruction a kernel uses, over the whole GPU.
struct PipeUse {
  std::string name;  // Stable: "issue", "fp32", "integer", "fp64" or "special".
  double utilization = 0;
};

// What a kernel asks of the memory system and the pipes while it runs. Shares are from 0 to 1.
struct Traffic {
  std::optional<TrafficSource> source;  // Of the figures up to `tensor_utilization`.
  std::optional<double> dram_bytes_per_second;
  std::optional<double> dram_utilization;     // Against the theoretical peak.
  std::optional<double> l2_bytes_per_second;  // That SMs ask of the L2 cache.
  std::optional<double> l1_bytes_per_second;  // That instructions ask for, with bulk copies.
  // The shares of its traffic that each cache spares the level behind it.
  std::optional<double> l1_reuse;
  std::optional<double> l2_reuse;
  std::optional<double> tensor_utilization;

  // The rest follows from counts.
  std::optional<uint64_t> footprint_bytes;  // The different bytes that one launch reads and writes.
  std::vector<PipeUse> pipes;               // The busiest first. It leaves out the tensor cores.
  // Its place on the roofline. Below the ridge device memory bounds its FLOPs, and above it the
  // pipe that does most of them.
  std::optional<double> flops_per_second;
  std::optional<double> flops_per_byte;
  std::optional<double> ridge_flops_per_byte;
};

// Warps of a block that run code of their own, as the producers and consumers of a pipeline do.
struct WarpRole {
  struct Waiting {
    std::string words;             // As in StallShare.
    std::optional<uint32_t> role;  // Index into Kernel::roles: the one that ends the wait.
    double share = 0;              // Of the role's time.
  };
  std::string name;              // "producer", "consumer" or "worker".
  std::vector<uint32_t> warps;   // Their numbers in the block.
  std::vector<uint32_t> lines;   // Indices into Kernel::lines, by falling time.
  double working_share = 0;      // Of its time, that in which it waits for no other role.
  std::vector<Waiting> waiting;  // The rest, by falling share.
};

// Why a kernel has no counts. A later release may add reasons.
enum class UncountedReason {
  kUnknown,  // The recording gives a reason that this release does not know.
  kSwitchedOff,
  kModeCollectsNoCounts,
  kNoLineTable,     // Only kernels with a line table were to be counted.
  kTooFewLaunches,  // The launch that was to be counted never came.
  kBudgetSpent,
  kRecordingEndedFirst,

  // These keep a kernel from being emulated.
  kArgumentsUnseen,  // It ran in a graph that was built before profiling, or the GPU launched it.
  kNoCubin,
  kUnknownArchitecture,
  kNotEmulated,  // Its code could not be read, or is past a limit of emulation.

  // These keep the hardware from counting it.
  kOnlyInGraphs,
  kDeviceBusy,
  kTooLong,
  kStreamCapture,
  kPeerAccess,
  kCuptiRefused,
  kGpuLacksBasicMetrics,
};

struct Kernel {
  std::string name;  // Demangled.
  std::string mangled_name;
  std::string short_name;  // For display; no two kernels share one.
  uint32_t device = 0;     // Index into Results::devices: where it spent the most time.

  std::optional<uint64_t> launches;
  std::optional<LaunchShape> shape;  // The one that took the most time.
  std::optional<Resources> resources;
  Cost cost;
  TimeSource time_source = TimeSource::kEstimate;
  std::optional<double> time_error;  // The standard error of its time, as a fraction of it.
  // The mean share of the GPU's SMs that were busy with it, from 0 to 1.
  std::optional<double> sm_utilization;
  // Whether SMs sat idle although the grid could fill the GPU. Its lines then show where the work
  // is, and not the critical path.
  bool unbalanced = false;
  // Whether kernels of other streams delayed it, or may have. An estimated time leaves that delay
  // out, and a measured one includes it.
  bool shared_gpu = false;
  std::vector<uint64_t> time_ns_by_process;  // In the order of Results::processes.

  std::optional<LaunchShape> counted_shape;
  // Each explains the lack and gives the remedy, or is empty if there is no such lack.
  std::string why_uncounted;  // `uncounted_reason` in words.
  std::string why_no_lines;   // Why none of its time is on a source line.

  // By falling time. In a kernel without samples, by falling memory traffic and instructions.
  std::vector<Line> lines;
  std::vector<CallSite> call_sites;
  std::vector<Function> functions;        // The kernel's own first.
  std::vector<Instruction> instructions;  // By function and pc.

  Verdict verdict;
  std::vector<Finding> findings;  // By falling speed-up.

  // Set whenever `counted_shape` is, even if some lines, and so `cost`, have no counts.
  std::optional<CountsSource> counts_source;
  uint64_t counted_launches = 0;         // How many launches the counts are the mean of.
  bool counts_used_device_data = false;  // Emulation read values that other launches may not share.
  std::optional<UncountedReason> uncounted_reason;  // Empty if it was counted.

  std::vector<StallShare> waiting;  // The parts of `cost.time_ns`, the largest first.
  // Below 1 if it was sampled at several periods, which makes its shares less certain than the
  // number of its samples suggests. EffectiveSamples applies it.
  double effective_sample_fraction = 1;

  std::vector<ShapeTime> shapes;  // By falling time. It leaves out launches of unknown shape.
  std::optional<uint32_t> available_sms;  // Set if a green context kept it to some of the SMs.
  // The share of its stay on the GPU that it spent waiting for the grid ahead of it, after a
  // programmatic dependent launch. Its time and its samples leave that out.
  double grid_wait_share = 0;

  Traffic traffic;
  std::vector<WarpRole> roles;  // Empty unless its warps are specialised.

  // By falling time. They leave out the time of launches whose caller was not seen.
  std::vector<Caller> callers;
};

// A model of GPU. Zero is unknown.
struct Device {
  std::string name;
  uint32_t sm_version = 0;  // 90 for sm_90.
  uint32_t sm_count = 0;
  double clock_hz = 0;                 // As read during the run, else the highest.
  double memory_bytes_per_second = 0;  // The theoretical peak.
  uint32_t l2_bytes = 0;
  uint32_t max_threads_per_sm = 0;
  uint32_t max_blocks_per_sm = 0;
  uint32_t registers_per_sm = 0;
  uint32_t shared_bytes_per_sm = 0;
  uint32_t reserved_shared_bytes_per_block = 0;
  uint32_t fp32_to_fp64_ratio = 0;
};

struct Process {
  std::string program;
  std::string host;
  uint32_t pid = 0;
  std::optional<uint32_t> rank;
  uint64_t wall_ns = 0;    // From the start of collection to its end.
  uint64_t kernel_ns = 0;  // Summed over kernels; overlapping streams push it past `wall_ns`.
  // What warpline took from the program's threads. The program's own timers include it.
  uint64_t setup_ns = 0;
  uint64_t counting_ns = 0;
  uint64_t counting_windows = 0;
};

struct Warning {
  std::string code;      // Stable.
  std::string message;   // The cause and the remedy.
  bool is_note = false;  // It only explains something, and no figure is affected.
};

struct Results {
  std::vector<Kernel> kernels;  // By falling time.
  std::vector<SourceFile> files;
  std::vector<Device> devices;
  std::vector<Process> processes;  // By rank, then host and pid.
  std::vector<Warning> warnings;
  uint64_t time_ns = 0;          // Of `kernels`.
  uint64_t filtered_out_ns = 0;  // Of those that AnalysisOptions::kernel leaves out.
  uint64_t launches = 0;         // Of the kernels whose launches are known.
  uint64_t samples = 0;
  std::optional<uint64_t> lost_samples;
  bool partial = false;  // A process ended before collection did, or `run` has not finished.
  bool blame = false;    // Whether `caused_ns` follows waits. If not, it equals `time_ns`.
  // The samples that belong to no kernel, and their share of all that were drawn.
  uint64_t unattributed_samples = 0;
  double unattributed_share = 0;

  std::vector<HostFrame> host_frames;
  std::vector<HostLine> host_lines;  // By falling `time_ns`.
  std::vector<RangeTime> ranges;     // By falling `total_ns`.
};

}  // namespace warpline

#endif  // WARPLINE_RESULTS_H_
