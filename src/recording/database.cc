#include "recording/database.h"

#include <cerrno>
#include <cmath>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "recording/file_limits.h"

namespace warpline::recording {

Database::Database(const std::filesystem::path& path, bool writable) {
  // SQLite gives names such as ":memory:" and "file:x" meanings of their own.
  const std::filesystem::path name = std::filesystem::path(".") / path;
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(
      name.c_str(), &handle,
      SQLITE_OPEN_NOMUTEX | (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY), "unix-none");
  handle_.reset(handle);
  Check(code);
}

Database::Database() {
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(":memory:", &handle, SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE, nullptr);
  handle_.reset(handle);
  Check(code);
}

Database::Database(std::span<char> image) : Database() {
  if (!ok()) return;
  Check(sqlite3_deserialize(handle(), "main", reinterpret_cast<unsigned char*>(image.data()),
                            std::ssize(image), std::ssize(image), SQLITE_DESERIALIZE_READONLY));
}

absl::StatusOr<std::string> Database::Image() {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes(
      sqlite3_serialize(handle(), "main", &size, 0), &sqlite3_free);
  if (bytes == nullptr && !Check(SQLITE_NOMEM)) return status();
  return std::string(reinterpret_cast<const char*>(bytes.get()), size);
}

void Database::Execute(const std::string& sql) {
  if (ok()) Check(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr));
}

bool Database::Check(int code) {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      break;
    case SQLITE_FULL:
      Fail(absl::ResourceExhaustedError("the disk is full, or the file is as large as it may be"));
      break;
    case SQLITE_NOMEM:
      Fail(absl::ResourceExhaustedError("there is not enough memory"));
      break;
    case SQLITE_TOOBIG:
      Fail(absl::OutOfRangeError(
          absl::StrCat("it holds a value past the limit of ", kMaxValueBytes >> 20, " MiB")));
      break;
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY: {
      const int error = sqlite3_system_errno(handle());
      Fail(absl::UnavailableError(error != 0 ? std::generic_category().message(error)
                                             : sqlite3_errmsg(handle())));
      break;
    }
    default:
      // Not sqlite3_errmsg, which quotes the file.
      Damaged(sqlite3_errstr(code));
  }
  return ok();
}

void Database::Damaged(const std::string& how) {
  Fail(absl::DataLossError(absl::StrCat("the file is damaged (", how, ")")));
}

void Database::RollBack() {
  // If this fails, the journal stays, and the next use of the file rolls back.
  sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  status_ = absl::OkStatus();
}

bool Database::Charge(uint64_t bytes) {
  if (bytes > readable_bytes_) {
    Damaged("it unfolds to far more than a recording of its size can");
  } else {
    readable_bytes_ -= bytes;
  }
  return ok();
}

Statement::Statement(Database& db, const std::string& sql) : db_(db) {
  if (!db.ok()) return;
  sqlite3_stmt* handle = nullptr;
  db.Check(sqlite3_prepare_v2(db.handle(), sql.c_str(), -1, &handle, nullptr));
  handle_.reset(handle);
}

void Statement::Bind(double value) { sqlite3_bind_double(handle_.get(), ++column_, value); }

void Statement::Bind(const std::string& text) {
  db_.Check(text.size() > kMaxValueBytes
                ? SQLITE_TOOBIG
                : sqlite3_bind_text64(handle_.get(), ++column_, text.data(), text.size(),
                                      SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::Bind(Blob blob) {
  db_.Check(blob.bytes.size() > kMaxValueBytes
                ? SQLITE_TOOBIG
                : sqlite3_bind_blob64(handle_.get(), ++column_, blob.bytes.data(),
                                      blob.bytes.size(), SQLITE_STATIC));
}

bool Statement::Finish() {
  if (db_.ok()) db_.Check(sqlite3_step(handle_.get()));
  sqlite3_reset(handle_.get());
  return db_.ok() && sqlite3_changes(db_.handle()) > 0;
}

bool Statement::Step() {
  if (!db_.ok()) return false;
  const int code = sqlite3_step(handle_.get());
  // No row takes under 4 bytes of the file, so this stops pages that are reached more than once.
  return db_.Check(code) && code == SQLITE_ROW && db_.Charge(2 * kMaxGrowth);
}

sqlite3_value* Statement::Take(int type) {
  sqlite3_value* value = sqlite3_column_value(handle_.get(), column_++);
  if (sqlite3_value_type(value) != type) BadValue();
  return value;
}

std::string_view Statement::TakeBytes(int type) {
  sqlite3_value* value = Take(type);
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  const auto size = static_cast<size_t>(sqlite3_value_bytes(value));
  if (size > kMaxValueBytes) db_.Check(SQLITE_TOOBIG);
  return bytes != nullptr && db_.Charge(size) ? std::string_view(bytes, size) : std::string_view();
}

void Statement::Read(double& value) {
  value = sqlite3_value_double(Take(SQLITE_FLOAT));
  if (!std::isfinite(value)) BadValue();
}

void Statement::Read(std::string& text) { text = TakeBytes(SQLITE_TEXT); }

void Statement::Read(Blob& blob) { blob.bytes = TakeBytes(SQLITE_BLOB); }

void Statement::BadValue() {
  if (!db_.ok()) return;
  db_.Damaged(
      absl::StrCat("a bad value in the column ", sqlite3_column_name(handle_.get(), column_ - 1)));
}

}  // namespace warpline::recording
