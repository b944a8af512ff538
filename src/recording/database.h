// A small wrapper of SQLite. A Database remembers its first error and then does nothing, so a run
// of statements needs one check, at its end.
//
//   Statement select(db, "SELECT code, count FROM losses");
//   while (select.Next(code, count)) ...
//   return db.status();
//
// Values are integers, enums, doubles, strings, Blobs, and optionals and tuples of those. SQLite's
// integers are signed, so a uint64_t is stored as the int64_t with the same bits.

#ifndef WARPLINE_RECORDING_DATABASE_H_
#define WARPLINE_RECORDING_DATABASE_H_

#include <sqlite3.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace warpline::recording {

// Bytes that need not be text. Those that were read live until the statement's next row.
struct Blob {
  std::string_view bytes;
};

// Where SQLite keeps what it needs to undo an unfinished write.
inline std::filesystem::path JournalOf(std::filesystem::path path) { return path += "-journal"; }

class Database {
 public:
  // The file must exist. It is not locked, since many network file systems cannot do that.
  Database(const std::filesystem::path& path, bool writable);
  // An empty one in memory, and its bytes.
  Database();
  absl::StatusOr<std::string> Image();
  // Reads the bytes of a database in place. They must outlive it.
  explicit Database(std::span<char> image);

  sqlite3* handle() const { return handle_.get(); }
  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }

  void Execute(const std::string& sql);
  // Takes note of an SQLite result code. Returns ok().
  bool Check(int code);
  void Fail(const absl::Status& status) { status_.Update(status); }
  void Damaged(const std::string& how);
  // Ends the transaction, if one is open, and forgets the error.
  void RollBack();

  // Bounds the bytes that reading copies, whatever the file's pages say.
  void LimitReading(uint64_t bytes) { readable_bytes_ = bytes; }
  bool Charge(uint64_t bytes);

 private:
  struct Close {
    void operator()(sqlite3* handle) const { sqlite3_close_v2(handle); }
  };
  std::unique_ptr<sqlite3, Close> handle_;
  absl::Status status_;
  uint64_t readable_bytes_ = std::numeric_limits<uint64_t>::max();
};

class Statement {
 public:
  Statement(Database& db, const std::string& sql);

  // Runs the statement with these parameters. Returns whether it changed a row.
  template <typename... Values>
  bool Run(const Values&... values) {
    if (!db_.ok()) return false;
    column_ = 0;
    (Bind(values), ...);
    return Finish();
  }

  // Reads the next row. Returns false at the end, and at a value that does not fit its type.
  template <typename... Values>
  bool Next(Values&&... values) {
    if (!Step()) return false;
    column_ = 0;
    (Read(values), ...);
    return db_.ok();
  }

 private:
  template <typename T>
  static constexpr bool kIsInteger = std::is_integral_v<T> || std::is_enum_v<T>;

  void Bind(double value);
  void Bind(const std::string& text);
  void Bind(Blob blob);
  template <typename T>
  requires kIsInteger<T>
  void Bind(T value) { sqlite3_bind_int64(handle_.get(), ++column_, static_cast<int64_t>(value)); }
  template <typename T>
  void Bind(const std::optional<T>& value) {
    if (value) return Bind(*value);
    sqlite3_bind_null(handle_.get(), ++column_);
  }
  template <typename... T>
  void Bind(const std::tuple<T...>& values) {
    std::apply([this](const auto&... each) { (this->Bind(each), ...); }, values);
  }

  void Read(double& value);
  void Read(std::string& text);
  void Read(Blob& blob);
  template <typename T>
  requires kIsInteger<T>
  void Read(T& value) {
    const auto stored = static_cast<uint64_t>(sqlite3_value_int64(Take(SQLITE_INTEGER)));
    value = static_cast<T>(stored);
    if (static_cast<uint64_t>(value) != stored) BadValue();
  }
  template <typename T>
  void Read(std::optional<T>& value) {
    if (sqlite3_column_type(handle_.get(), column_) != SQLITE_NULL) return Read(value.emplace());
    value.reset();
    ++column_;
  }
  template <typename... T>
  void Read(std::tuple<T...>& values) {
    std::apply([this](auto&... each) { (this->Read(each), ...); }, values);
  }

  bool Finish();
  bool Step();
  sqlite3_value* Take(int type);
  std::string_view TakeBytes(int type);
  void BadValue();

  struct Finalize {
    void operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }
  };
  Database& db_;
  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
  int column_ = 0;
};

}  // namespace warpline::recording

#endif  // WARPLINE_RECORDING_DATABASE_H_
