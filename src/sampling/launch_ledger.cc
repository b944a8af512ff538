#include "sampling/launch_ledger.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace warpline::sampling {
namespace {

using Counter = std::atomic<uint64_t>;
static_assert(Counter::is_always_lock_free, "Processes share these, so they cannot have a lock.");

// Only the pages that are used take memory. This has room for about 100,000 kernels and shapes.
constexpr size_t kLedgerBytes = size_t{32} << 20;
// A ledger is a count of its used bytes, and then entries. Each is aligned to a cache line, so that
// threads which launch different kernels do not slow each other.
constexpr size_t kAlignment = 64;

// It is followed by its rows. A process can die while it writes one, so `rows` is set last.
struct EntryHeader {
  Counter count;
  Counter bytes;
  Counter rows;
  uint64_t process;
};

// It is followed by the kernel's name.
struct RowHeader {
  recording::CubinId cubin = 0;
  uint64_t launches = 0;
  uint64_t name_bytes = 0;
  uint32_t gpu = 0;
  recording::Shape shape;
};

// The profiled program could have overwritten anything here, so every size is checked.
void ReadRows(std::span<const std::byte> bytes, uint64_t rows, uint64_t count,
              std::vector<LaunchLedger::Row>& all) {
  for (RowHeader row; rows > 0 && bytes.size() >= sizeof(row); --rows) {
    std::memcpy(&row, bytes.data(), sizeof(row));
    bytes = bytes.subspan(sizeof(row));
    if (row.name_bytes > bytes.size()) return;
    const std::string name(reinterpret_cast<const char*>(bytes.data()), row.name_bytes);
    all.push_back({row.gpu, {row.cubin, name}, row.shape, row.launches * count});
    bytes = bytes.subspan(row.name_bytes);
  }
}

// The trace may know a launch by name alone, and a kernel with very many shapes has them pooled. So
// launches are compared without their cubin, and a kernel never gets more than it lacks in all.
void AddMissing(const std::vector<LaunchLedger::Row>& rows, recording::Process& process) {
  std::map<std::tuple<uint32_t, std::string, recording::Shape>, int64_t> missing_of_shape;
  std::map<std::pair<uint32_t, std::string>, int64_t> missing_of_kernel;
  const auto add = [&](uint32_t gpu, const std::string& name, const recording::Shape& shape,
                       int64_t launches) {
    missing_of_shape[{gpu, name, shape}] += launches;
    missing_of_kernel[{gpu, name}] += launches;
  };
  for (const LaunchLedger::Row& row : rows)
    add(row.gpu, row.kernel.name, row.shape, static_cast<int64_t>(row.launches));
  for (const auto& [ordinal, gpu] : process.gpus) {
    for (const auto& [kernel, by_shape] : gpu.launches) {
      for (const auto& [shape, launches] : by_shape)
        add(ordinal, kernel.name, shape, -static_cast<int64_t>(launches.count));
    }
  }
  for (const LaunchLedger::Row& row : rows) {
    const int64_t missing = std::min({static_cast<int64_t>(row.launches),
                                      missing_of_shape[{row.gpu, row.kernel.name, row.shape}],
                                      missing_of_kernel[{row.gpu, row.kernel.name}]});
    if (missing <= 0) continue;
    add(row.gpu, row.kernel.name, row.shape, -missing);
    recording::Launches& launches = process.gpus[row.gpu].launches[row.kernel][row.shape];
    launches.count += missing;
    launches.blocks += missing * recording::Volume(row.shape.grid);
    if (!process.info.complete) launches.unsampled += missing;
  }
}

}  // namespace

std::unique_ptr<LaunchLedger> LaunchLedger::Map(int descriptor, std::string address,
                                                bool keeps_open) {
  struct stat status {};
  const bool fits = fstat(descriptor, &status) == 0 && status.st_size == kLedgerBytes;
  void* const memory =
      fits ? mmap(nullptr, kLedgerBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
           : MAP_FAILED;
  if (memory == MAP_FAILED || !keeps_open) close(std::exchange(descriptor, -1));
  if (memory == MAP_FAILED) return nullptr;
  return std::unique_ptr<LaunchLedger>(
      new LaunchLedger(static_cast<std::byte*>(memory), descriptor, std::move(address)));
}

// An address is the path of the command's descriptor, a space, and the name of the memory.
std::unique_ptr<LaunchLedger> LaunchLedger::Create() {
  std::random_device random;
  const std::string name = absl::StrCat("warpline-", absl::Hex(random()), absl::Hex(random()));
  rlimit limit{};  // Growing past `ulimit -f` would end the command.
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < kLedgerBytes) return nullptr;
  const int descriptor = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (descriptor < 0) return nullptr;
  std::ignore = ftruncate(descriptor, kLedgerBytes);  // Map checks the size.
  return Map(descriptor, absl::StrCat("/proc/", getpid(), "/fd/", descriptor, " ", name),
             /*keeps_open=*/true);
}

std::unique_ptr<LaunchLedger> LaunchLedger::Open(const std::string& address) {
  const size_t space = address.find(' ');
  if (space == std::string::npos) return nullptr;
  const std::string path = address.substr(0, space);
  // On another host, or in a container, the path may be that of an unrelated file.
  std::error_code error;
  if (!std::filesystem::read_symlink(path, error)
           .string()
           .starts_with("/memfd:" + address.substr(space + 1)))
    return nullptr;
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  return descriptor < 0 ? nullptr : Map(descriptor, address, /*keeps_open=*/false);
}

LaunchLedger::~LaunchLedger() {
  munmap(memory_, kLedgerBytes);
  if (descriptor_ >= 0) close(descriptor_);
}

std::atomic<uint64_t>* LaunchLedger::AddCounter(uint64_t process, std::span<const Row> rows) {
  size_t bytes = sizeof(EntryHeader);
  for (const Row& row : rows) bytes += sizeof(RowHeader) + row.kernel.name.size();
  bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  const uint64_t offset = kAlignment + reinterpret_cast<Counter*>(memory_)->fetch_add(bytes);
  if (offset > kLedgerBytes || bytes > kLedgerBytes - offset) return nullptr;
  auto* const entry = reinterpret_cast<EntryHeader*>(memory_ + offset);
  entry->bytes = bytes;
  entry->process = process;
  std::byte* at = memory_ + offset + sizeof(EntryHeader);
  for (const Row& row : rows) {
    const RowHeader header{row.kernel.cubin, row.launches, row.kernel.name.size(), row.gpu,
                           row.shape};
    std::memcpy(at, &header, sizeof(header));
    std::memcpy(at + sizeof(header), row.kernel.name.data(), header.name_bytes);
    at += sizeof(header) + header.name_bytes;
  }
  entry->rows = rows.size();
  return &entry->count;
}

void LaunchLedger::AddMissingLaunches(recording::Recording& recording) const {
  const bool lost_trace =
      std::ranges::count(recording.problems, recording::kTraceTaken, &recording::Problem::code) > 0;
  const size_t end = kAlignment + std::min<uint64_t>(*reinterpret_cast<const Counter*>(memory_),
                                                     kLedgerBytes - kAlignment) /
                                      kAlignment * kAlignment;
  std::map<uint64_t, std::vector<Row>> by_process;
  for (size_t offset = kAlignment; offset < end;) {
    const auto& entry = *reinterpret_cast<const EntryHeader*>(memory_ + offset);
    // An entry that was never begun holds only zeros.
    const size_t bytes =
        std::clamp<uint64_t>(entry.bytes / kAlignment * kAlignment, kAlignment, end - offset);
    const auto process = recording.processes.find(entry.process);
    if (process != recording.processes.end() && (lost_trace || !process->second.info.complete)) {
      ReadRows({memory_ + offset + sizeof(entry), bytes - sizeof(entry)}, entry.rows, entry.count,
               by_process[process->first]);
    }
    offset += bytes;
  }
  for (const auto& [id, rows] : by_process) AddMissing(rows, recording.processes[id]);
}

}  // namespace warpline::sampling
