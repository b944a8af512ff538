#include "cli/cubins/cubin_file.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"

namespace warpline::cli {
namespace {

constexpr std::string_view kFatbinMagic = "\x50\xed\x55\xba";

absl::StatusOr<CubinFile> ReadCubinFile(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::NotFoundError(error.message());
  if (size > symbolize::kMaxCubinBytes) {
    return absl::OutOfRangeError(
        absl::StrFormat("a cubin may have %d MiB at most", symbolize::kMaxCubinBytes >> 20));
  }
  std::string image(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(image.data(), std::ssize(image))) return absl::ErrnoToStatus(errno, "cannot read");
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
