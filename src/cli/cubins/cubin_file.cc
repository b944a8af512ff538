#include "cli/cubins/cubin_file.h"

#include <cerrno>
#include <fstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/read_up_to.h"

namespace warpline::cli {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

absl::StatusOr<CubinFile> ReadCubinFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string image;
  ReadUpTo(file, symbolize::kMaxCubinBytes + 1, image);
  if (!file.is_open() || file.bad()) {
    return absl::UnavailableError(std::generic_category().message(errno));
  }
  if (image.size() > symbolize::kMaxCubinBytes) {
    return absl::OutOfRangeError(
        absl::StrFormat("a cubin may have %d MiB at most", symbolize::kMaxCubinBytes >> 20));
  }
  if (image.starts_with(kFatbinMagic)) {
    return absl::InvalidArgumentError(
        "not a cubin: it is a fatbin (cuobjdump -xelf all extracts its cubins)");
  }
  auto cubin = symbolize::Cubin::Open(image);
  if (!cubin.ok()) return cubin.status();
  return CubinFile{std::move(image), *std::move(cubin)};
}

}  // namespace

absl::StatusOr<CubinFile> OpenCubinFile(const std::string& path) {
  absl::StatusOr<CubinFile> file = ReadCubinFile(path);
  if (file.ok()) return file;
  return absl::Status(file.status().code(), path + ": " + std::string(file.status().message()));
}

}  // namespace warpline::cli
