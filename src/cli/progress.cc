#include "cli/progress.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "cli/output.h"

namespace warpline::cli {

Progress::Progress() : visible_(TakesEscapes(STDERR_FILENO)) {
  // Remembers the cursor: a program's last line may lack its newline, and must not be erased.
  if (visible_) std::cerr << "\0337";
}

Progress::~Progress() {
  if (visible_) std::cerr << "\0338\033[K";
}

void Progress::Show(const std::string& what) const {
  if (visible_) std::cerr << absl::StrCat("\0338\033[Kwarpline: ", what, "…");
}

void Progress::Show(const std::string& what, size_t done, size_t total) const {
  Show(absl::StrCat(what, " ", done, " of ", total));
}

}  // namespace warpline::cli
