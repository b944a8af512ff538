#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/file_draft.h"
#include "recording/database.h"
#include "recording/file.h"
#include "recording/file_limits.h"
#include "recording/fork_guard.h"
#include "recording/write_tables.h"

namespace warpline::recording {
namespace {

constexpr uint64_t kPageBytes = 4096;

absl::Status LastError() { return absl::UnavailableError(std::generic_category().message(errno)); }

absl::Status CannotWrite(const std::filesystem::path& path, const absl::Status& why) {
  if (why.ok()) return why;
  return {why.code(), absl::StrCat("cannot write ", path.string(), ": ", why.message())};
}

absl::Status CreateEmpty(const std::filesystem::path& path) {
  const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return fd >= 0 && close(fd) == 0 ? absl::OkStatus() : LastError();
}

// A write past `ulimit -f` would end the process with SIGXFSZ, so stop short of that. In a journal,
// each page takes a little more room.
void LimitSize(Database& db) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const uint64_t pages = std::min<uint64_t>(limit.rlim_cur / (kPageBytes + 256),  //
                                            kMaxFileBytes / kPageBytes);
  if (pages < kTableCount) db.Check(SQLITE_FULL);
  db.Execute(absl::StrCat("PRAGMA page_size = ", kPageBytes, "; PRAGMA max_page_count = ", pages));
}

class FileWriter final : public Writer {
 public:
  explicit FileWriter(const std::filesystem::path& path) : path_(path) {
    const ForkGuard guard;
    file_ = std::make_unique<File>(path);
  }

  ~FileWriter() override {
    // In a forked child, closing would roll back the transaction that the parent is in.
    if (getpid() != owner_) std::ignore = file_.release();
    const ForkGuard guard;
    file_.reset();
  }

  absl::Status status() const { return CannotWrite(path_, file_->db.status()); }

  absl::Status Append(const Recording& later) override {
    if (getpid() != owner_) {
      return CannotWrite(path_, absl::FailedPreconditionError("it belongs to the parent process"));
    }
    const ForkGuard guard;
    return CannotWrite(path_, file_->tables->Append(later));
  }

 private:
  struct File {
    explicit File(const std::filesystem::path& path) : db(path, /*writable=*/true) {
      LimitSize(db);
      // A rollback journal, since a write-ahead log needs shared memory, which network file systems
      // lack. The death of a process loses nothing that it wrote, so there is no wait for the disk.
      db.Execute("PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF");
      // Compressing is left to Save, which runs outside the profiled program's time.
      tables.emplace(db, /*compress_cubins=*/false);
    }
    Database db;
    std::optional<TableWriter> tables;
  };

  const pid_t owner_ = getpid();
  std::filesystem::path path_;
  std::unique_ptr<File> file_;
};

absl::Status WriteWhole(const Recording& recording, std::span<const std::string> parts,
                        const std::filesystem::path& path) {
  Database db(path, /*writable=*/true);
  LimitSize(db);
  db.Execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  TableWriter tables(db, /*compress_cubins=*/true);
  Statement add_part(db, AppendSql(Table::kParts));
  for (const std::string& part : parts) add_part.Run(part);
  return db.ok() ? tables.Append(recording) : db.status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Writer>> Writer::Create(const std::filesystem::path& path) {
  if (absl::Status status = CreateEmpty(path); !status.ok()) return CannotWrite(path, status);
  std::error_code error;
  auto writer = std::make_unique<FileWriter>(path);
  if (absl::Status status = writer->status(); !status.ok()) {
    writer.reset();
    std::filesystem::remove(path, error);
    return status;
  }
  return writer;
}

absl::Status CheckOutput(const std::filesystem::path& path) {
  if (absl::Status status = CheckReplaceable(path); !status.ok()) return CannotWrite(path, status);
  std::error_code absent;
  const bool holds_data = std::filesystem::file_size(path, absent) > 0 && !absent;
  const bool is_named_so = absl::EqualsIgnoreCase(path.extension().string(), ".wlp");
  if (!holds_data || is_named_so || IsRecording(path)) return absl::OkStatus();
  return CannotWrite(path, absl::AlreadyExistsError("it exists and is not a recording. Choose "
                                                    "another name, or remove it first."));
}

absl::StatusOr<std::string> ToBytes(const Recording& recording) {
  const ForkGuard guard;
  Database db;
  TableWriter tables(db, /*compress_cubins=*/false);
  if (absl::Status status = db.ok() ? tables.Append(recording) : db.status(); !status.ok())
    return status;
  return db.Image();
}

absl::Status Save(const Recording& recording, const std::filesystem::path& path,
                  std::span<const std::string> parts) {
  if (absl::Status status = CheckOutput(path); !status.ok()) return status;
  absl::StatusOr<FileDraft> draft = FileDraft::Create(path);
  if (!draft.ok()) return CannotWrite(path, draft.status());
  absl::Status status = WriteWhole(recording, parts, draft->path());
  if (status.ok()) status = draft->Commit();
  // A journal of the file that was replaced would be played back into the new one.
  if (status.ok()) unlink(JournalOf(draft->target()).c_str());
  return CannotWrite(path, status);
}

}  // namespace warpline::recording
