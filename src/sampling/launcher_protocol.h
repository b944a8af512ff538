// How `warpline run` speaks to the library that the driver loads into its program: through the
// environment, which the program's children inherit.
//
// Each process that uses CUDA writes one recording, HOST.PID.RANDOM.wlp, into the parts folder, and
// appends to it four times a second. The library prints a problem to standard error only if it
// cannot write its part; all others are in the part, for the command to print.

#ifndef WARPLINE_SAMPLING_LAUNCHER_PROTOCOL_H_
#define WARPLINE_SAMPLING_LAUNCHER_PROTOCOL_H_

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "sampling/shape_times.h"
#include "warpline/options.h"

namespace warpline::sampling {

inline constexpr char kInjectionVariable[] = "CUDA_INJECTION64_PATH";
inline constexpr char kNvtxVariable[] = "NVTX_INJECTION64_PATH";
inline constexpr char kInjectionLibraryName[] = "libwarpline_inject.so";

struct LauncherRequest {
  std::filesystem::path parts_folder;  // Absolute; it exists.
  CollectOptions options;
  // The second run of --rerun: the hardware counts, and nothing else is collected. While a
  // counted launch runs, the part has a sibling whose name ends in kCountingSuffix; one that grows
  // old tells the command's watchdog that the program is stuck.
  bool counts_only = false;
  std::string ledger;  // The address of the command's LaunchLedger, if it has one.
  // The further run of --counters: the GPU's performance counters are read, and nothing else.
  bool reads_counters = false;
  bool captures_sources = true;  // False with --no-sources.
  bool for_scraper = false;      // As in Config.
};

inline constexpr char kCountingSuffix[] = ".counting";

// An empty file that the command puts into the parts folder. A process that cannot write its part
// removes it, which unlike any writing works on a full disk.
inline constexpr char kAllWrittenFile[] = "all-written";

// What the library exports for Profiler::Start in the same process, which may be of another
// release: so a C interface, with a recording passed as a file. Each returns 0 on success.
inline constexpr char kJoinFunction[] = "warpline_join";    // int ()
inline constexpr char kLeaveFunction[] = "warpline_leave";  // int (const char* path or null)

using Variables = std::map<std::string, std::string>;

// What a request says to collect, without its folder and its ledger. `get` works as getenv does.
Variables ToVariables(const LauncherRequest& request);
LauncherRequest FromVariables(absl::FunctionRef<const char*(const char*)> get);

// The variables to add to the program's environment.
Variables ToEnvironment(const LauncherRequest& request,
                        const std::filesystem::path& injection_library);

// The request in this process's environment, if there is one.
std::optional<LauncherRequest> RequestFromEnvironment();

// The shapes that the second run is to count, as a file in its parts folder. If the file cannot be
// written or read, first launches are counted.
void WriteCountedShapes(const std::filesystem::path& parts_folder, const ShapesByKernel& shapes);
ShapesByKernel ReadCountedShapes(const std::filesystem::path& parts_folder);

// HOST.PID.RANDOM, new at each call.
std::string PartName();

// This process's rank under mpirun, srun or torchrun.
std::optional<uint32_t> RankFromEnvironment();

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_LAUNCHER_PROTOCOL_H_
