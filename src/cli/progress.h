#ifndef WARPLINE_CLI_PROGRESS_H_
#define WARPLINE_CLI_PROGRESS_H_

#include <cstddef>
#include <string>

namespace warpline::cli {

// One line on standard error that says what long work is at, if that is a terminal. It is gone when
// the object is, so nothing else should be written meanwhile.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // `what` is short, and the command's own words.
  void Show(const std::string& what) const;
  void Show(const std::string& what, size_t done, size_t total) const;

 private:
  bool visible_;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_PROGRESS_H_
