// How the API reports failure. It throws nothing and never ends the program.

#ifndef WARPLINE_RESULT_H_
#define WARPLINE_RESULT_H_

#include <string>
#include <utility>

#define WARPLINE_EXPORT __attribute__((visibility("default")))

namespace warpline {

struct Status {
  std::string code;     // Stable, such as "no_permission". Empty on success.
  std::string message;  // The cause and the remedy.

  bool ok() const { return code.empty(); }
  explicit operator bool() const { return ok(); }
};

// A value, or why there is none. After a failure `->` gives an inert T that carries the reason on,
// so a program that does not check runs as it would without warpline.
template <typename T>
class Result {
 public:
  explicit Result(T value, Status status = {})
      : value_(std::move(value)), status_(std::move(status)) {}

  bool ok() const { return status_.ok(); }
  explicit operator bool() const { return ok(); }
  const Status& status() const { return status_; }

  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }
  T& operator*() { return value_; }
  const T& operator*() const { return value_; }

 private:
  T value_;
  Status status_;
};

}  // namespace warpline

#endif  // WARPLINE_RESULT_H_
