#include "recording/open.h"

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/read_up_to.h"
#include "recording/file.h"
#include "recording/file_limits.h"
#include "recording/schema.h"

namespace warpline::recording {
namespace {

namespace fs = std::filesystem;
using Reader = absl::FunctionRef<void(Database&, uint32_t)>;

// Offsets in the header that every SQLite database begins with.
constexpr std::string_view kMagic{"SQLite format 3\0", 16};
constexpr size_t kPageSizeAt = 16;
constexpr size_t kReadVersionAt = 19;  // 2 with a write-ahead log.
constexpr size_t kPageCountAt = 28;
constexpr size_t kUserVersionAt = 60;
constexpr size_t kApplicationIdAt = 68;
constexpr size_t kHeaderBytes = 100;

constexpr std::string_view kJournalMagic = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";

std::string BytesAt(const fs::path& path, uint64_t offset, size_t count) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(count, '\0');
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(static_cast<size_t>(file.gcount()));
  return bytes;
}

uint32_t BigEndian(std::string_view header, size_t offset, size_t bytes = 4) {
  uint32_t value = 0;
  for (const char byte : header.substr(offset, bytes)) {
    value = value << 8 | static_cast<uint8_t>(byte);
  }
  return value;
}

uint64_t StatedBytes(std::string_view header) {
  return uint64_t{BigEndian(header, kPageSizeAt, 2)} * BigEndian(header, kPageCountAt);
}

absl::Status CheckHeader(std::string_view header, uint64_t file_bytes) {
  absl::Status foreign = absl::InvalidArgumentError("it is not a warpline recording");
  absl::Status cut = absl::DataLossError("the file was cut short; copy it again");
  if (header.empty()) return absl::DataLossError("the file is empty");
  if (!kMagic.starts_with(header.substr(0, kMagic.size()))) return foreign;
  if (header.size() < kHeaderBytes) return cut;
  if (BigEndian(header, kApplicationIdAt) != kApplicationId) return foreign;

  const uint32_t version = BigEndian(header, kUserVersionAt);
  if (version == 0) return foreign;
  if (version > kFormatVersion) {
    return absl::UnimplementedError(absl::StrCat(
        "it is from a newer release of warpline (its format is version ", version,
        ", and this release reads up to ", kFormatVersion, "); upgrade warpline to read it"));
  }
  // To read such a file, SQLite would create others beside it.
  if (header[kReadVersionAt] == 2) {
    return absl::InvalidArgumentError(
        "it was switched to a write-ahead log; undo that with `PRAGMA journal_mode = DELETE`");
  }
  return StatedBytes(header) > file_bytes ? cut : absl::OkStatus();
}

// Lets nothing that the file defines run.
void Distrust(Database& db) {
  sqlite3* handle = db.handle();
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
    sqlite3_db_config(handle, feature, 0, nullptr);
  }
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_limit(handle, SQLITE_LIMIT_SQL_LENGTH, 1 << 16);
  sqlite3_limit(handle, SQLITE_LIMIT_EXPR_DEPTH, 100);
  db.Execute("PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0");
}

absl::Status ReadChecked(Database& db, std::string_view header, uint64_t size, Reader read) {
  if (absl::Status status = CheckHeader(header, size); !status.ok()) return status;

  // Reading the list of tables takes few steps, unless its pages form a maze.
  sqlite3_progress_handler(
      db.handle(), 100'000, [](void*) { return 1; }, nullptr);
  Distrust(db);
  db.LimitReading(size * kMaxGrowth);
  db.Execute("BEGIN");
  const uint32_t version = BigEndian(header, kUserVersionAt);
  CheckSchema(db, version);
  sqlite3_progress_handler(db.handle(), 0, nullptr, nullptr);
  if (db.ok()) read(db, version);
  return db.status();
}

absl::Status ReadSettled(const fs::path& path, bool is_copy, Reader read) {
  std::error_code error;
  Database db(path, /*writable=*/is_copy);
  if (!db.ok()) return db.status();
  // This rolls a copy's journal back. If the file is no database, the header says so better.
  if (is_copy) sqlite3_exec(db.handle(), "PRAGMA user_version", nullptr, nullptr, nullptr);
  return ReadChecked(db, BytesAt(path, 0, kHeaderBytes), fs::file_size(path, error), read);
}

// A writer died halfway through. Undoing its work changes the file, so that is done to a copy.
absl::Status ReadRolledBack(const fs::path& path, Reader read) {
  std::error_code error;
  std::string folder = fs::temp_directory_path(error) / "warpline-XXXXXX";
  const auto failed = [](const std::error_code& why) {
    return absl::UnavailableError(
        absl::StrCat("its last write was cut off, and a copy to mend could not be made in TMPDIR: ",
                     why.message()));
  };
  if (error) return failed(error);
  if (mkdtemp(folder.data()) == nullptr) return failed({errno, std::generic_category()});
  const absl::Cleanup remove_copy = [&] { fs::remove_all(folder, error); };

  const fs::path copy = fs::path(folder) / "copy.wlp";
  for (const auto& [from, to] : {std::pair(path, copy), {JournalOf(path), JournalOf(copy)}}) {
    if (fs::copy_file(from, to, error)) {
      fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write, error);
    }
    if (error) return failed(error);
  }
  // A journal that ends in its magic number names another file, which SQLite would delete.
  const uint64_t end = fs::file_size(JournalOf(copy), error);
  if (end >= kJournalMagic.size() &&
      BytesAt(JournalOf(copy), end - kJournalMagic.size(), kJournalMagic.size()) == kJournalMagic) {
    return absl::DataLossError("the -journal file beside it is not warpline's; remove that");
  }
  return ReadSettled(copy, /*is_copy=*/true, read);
}

absl::Status ReadOnce(const fs::path& path, Reader read) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return absl::InvalidArgumentError("it is not a regular file");
  }
  if (fs::file_size(path, error) > kMaxFileBytes) {
    return absl::OutOfRangeError(
        absl::StrCat("it is larger than the limit of ", kMaxFileBytes >> 30, " GiB"));
  }
  // SQLite opens these unasked, and would wait for ever on a pipe.
  if (fs::exists(fs::path(path) += "-wal", error)) {
    return absl::InvalidArgumentError("another program has a write-ahead log (-wal) open on it");
  }
  return fs::exists(JournalOf(path), error) ? ReadRolledBack(path, read)
                                            : ReadSettled(path, /*is_copy=*/false, read);
}

// Differs after any write. The header holds a count of the transactions.
auto Fingerprint(const fs::path& path) {
  std::error_code error;
  return std::tuple(fs::last_write_time(path, error), fs::file_size(path, error),
                    fs::file_size(JournalOf(path), error),
                    fs::is_regular_file(path, error) ? BytesAt(path, 0, kHeaderBytes) : "");
}

}  // namespace

bool IsRecording(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  const std::string header = BytesAt(path, 0, kHeaderBytes);
  return header.size() == kHeaderBytes && header.starts_with(kMagic) &&
         BigEndian(header, kApplicationIdAt) == kApplicationId;
}

absl::Status WithRecordingFile(const fs::path& path, Reader read) {
  std::error_code error;
  const fs::path file = fs::canonical(path, error);  // The journal is beside the real file.
  if (error) return absl::NotFoundError(error.message());

  // Writers take no lock, so that no reader can ever hold up a profiled program.
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto before = Fingerprint(file);
    absl::Status status = ReadOnce(file, read);
    if (Fingerprint(file) == before) return status;
    std::this_thread::sleep_for(std::chrono::milliseconds(10 * attempt));
  }
  return absl::UnavailableError("it keeps changing; try again when its program has ended");
}

absl::Status WithRecordingPipe(const fs::path& path, Reader read) {
  std::ifstream pipe(path, std::ios::binary);
  if (!pipe) return absl::UnavailableError(std::generic_category().message(errno));
  std::string image;
  ReadUpTo(pipe, kHeaderBytes, image);
  // What is no recording is refused at once, since it may never end.
  if (absl::Status status = CheckHeader(image, /*file_bytes=*/UINT64_MAX); !status.ok())
    return status;
  const uint64_t size = StatedBytes(image);
  if (size > kMaxPipedBytes) {
    return absl::OutOfRangeError(absl::StrCat("it is larger than the limit of ",
                                              kMaxPipedBytes >> 30,
                                              " GiB for a pipe; save it to a file, and name that"));
  }
  ReadUpTo(pipe, size + 1, image);
  if (image.size() > size) {
    return absl::InvalidArgumentError("more data follows the recording; give each its own pipe");
  }
  return WithRecordingImage(image, read);
}

absl::Status WithRecordingImage(std::string& image, Reader read) {
  Database db(image);
  return ReadChecked(db, image, image.size(), read);
}

}  // namespace warpline::recording
