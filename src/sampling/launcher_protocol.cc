#include "sampling/launcher_protocol.h"

#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "sampling/collector.h"
#include "sampling/this_process.h"

namespace warpline::sampling {
namespace {

constexpr char kPartsVariable[] = "WARPLINE_RUN_PARTS";
constexpr char kKernelVariable[] = "WARPLINE_RUN_KERNEL";
constexpr char kBudgetVariable[] = "WARPLINE_RUN_COUNT_BUDGET_MS";
constexpr char kLedgerVariable[] = "WARPLINE_RUN_LEDGER";
constexpr char kShapesFile[] = "shapes";

// Calls `visit` with each number of the request and the variable that carries it.
template <typename Request, typename Visitor>
void VisitNumbers(Request& request, const Visitor& visit) {
  visit("WARPLINE_RUN_COLLECT", request.options.collect);
  visit("WARPLINE_RUN_SKIP", request.options.skip);
  visit("WARPLINE_RUN_LAUNCHES", request.options.launches);
  visit("WARPLINE_RUN_MANUAL_START", request.options.manual_start);
  visit("WARPLINE_RUN_PERIOD", request.options.period);
  visit("WARPLINE_RUN_COUNT", request.options.count);
  visit("WARPLINE_RUN_COUNT_LAUNCH", request.options.count_launch);
  visit("WARPLINE_RUN_CALLERS", request.options.callers);
  visit("WARPLINE_RUN_COUNTS_ONLY", request.counts_only);
  visit("WARPLINE_RUN_READS_COUNTERS", request.reads_counters);
  visit("WARPLINE_RUN_CAPTURES_SOURCES", request.captures_sources);
  visit("WARPLINE_RUN_FOR_SCRAPER", request.for_scraper);
}

template <typename T>
std::optional<T> NumberIn(const char* text) {
  T value = 0;
  if (text == nullptr || !absl::SimpleAtoi(text, &value)) return std::nullopt;
  return value;
}

}  // namespace

Variables ToVariables(const LauncherRequest& request) {
  Variables variables{
      {kKernelVariable, request.options.kernel},
      {kBudgetVariable, std::to_string(request.options.count_budget.count())},
  };
  VisitNumbers(request, [&](const char* name, auto value) {
    variables[name] = std::to_string(static_cast<uint64_t>(value));
  });
  return variables;
}

LauncherRequest FromVariables(absl::FunctionRef<const char*(const char*)> get) {
  LauncherRequest request;
  if (const char* kernel = get(kKernelVariable)) request.options.kernel = kernel;
  if (const auto budget = NumberIn<int64_t>(get(kBudgetVariable))) {
    request.options.count_budget = std::chrono::milliseconds(*budget);
  }
  VisitNumbers(request, [&]<typename T>(const char* name, T& field) {
    if (const auto value = NumberIn<uint64_t>(get(name))) field = static_cast<T>(*value);
  });
  return request;
}

Variables ToEnvironment(const LauncherRequest& request,
                        const std::filesystem::path& injection_library) {
  Variables variables = ToVariables(request);
  variables[kInjectionVariable] = injection_library;
  variables[kPartsVariable] = request.parts_folder;
  variables[kLedgerVariable] = request.ledger;
  // NVTX takes one tool. Only the timeline is reason enough to displace another.
  const bool wants_ranges = request.options.collect == Collect::kTimeline ||
                            (request.options.callers && std::getenv(kNvtxVariable) == nullptr);
  if (wants_ranges && !request.counts_only && !request.reads_counters) {
    variables[kNvtxVariable] = injection_library;
  }
  return variables;
}

std::optional<LauncherRequest> RequestFromEnvironment() {
  const char* parts = std::getenv(kPartsVariable);
  if (parts == nullptr) return std::nullopt;
  LauncherRequest request = FromVariables([](const char* name) { return std::getenv(name); });
  request.parts_folder = parts;
  if (const char* ledger = std::getenv(kLedgerVariable)) request.ledger = ledger;
  return request;
}

void WriteCountedShapes(const std::filesystem::path& parts_folder, const ShapesByKernel& shapes) {
  std::ofstream file(parts_folder / kShapesFile);
  for (const auto& [kernel, wanted] : shapes) {
    for (const recording::Shape& shape : wanted) {
      for (const uint32_t size : shape.grid) file << size << ' ';
      for (const uint32_t size : shape.block) file << size << ' ';
      file << shape.dynamic_shared_bytes << ' ' << std::quoted(kernel) << '\n';
    }
  }
}

ShapesByKernel ReadCountedShapes(const std::filesystem::path& parts_folder) {
  std::ifstream file(parts_folder / kShapesFile);
  ShapesByKernel shapes;
  while (true) {
    recording::Shape shape;
    std::string kernel;
    for (uint32_t& size : shape.grid) file >> size;
    for (uint32_t& size : shape.block) file >> size;
    if (!(file >> shape.dynamic_shared_bytes >> std::quoted(kernel))) return shapes;
    shapes[kernel].insert(shape);
  }
}

std::string PartName() {
  const recording::ProcessInfo process = DescribeThisProcess();
  return absl::StrCat(process.host, ".", process.pid, ".", absl::Hex(std::random_device()()));
}

std::optional<uint32_t> RankFromEnvironment() {
  // Innermost launcher first: torchrun is often started by srun or mpirun, and mpirun under Slurm.
  for (const char* name :
       {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto rank = NumberIn<uint32_t>(std::getenv(name))) return rank;
  }
  return std::nullopt;
}

}  // namespace warpline::sampling
