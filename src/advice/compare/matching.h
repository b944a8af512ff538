// Which kernel or line of one profile is which in another, after edits and a rebuild.

#ifndef WARPLINE_ADVICE_COMPARE_MATCHING_H_
#define WARPLINE_ADVICE_COMPARE_MATCHING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "warpline/results.h"

namespace warpline::advice {

// Indices into an old and a new list. Every entry of both lists is in exactly one Match.
struct Match {
  std::optional<uint32_t> old_index;
  std::optional<uint32_t> new_index;
};

// A profile, with its sources split into lines as they are needed.
class Side {
 public:
  // `results` must outlive it.
  explicit Side(const Results& results) : results_(results) {}

  const Results& results() const { return results_; }
  std::string_view Path(const Line& line) const;
  // Without the white space around it. Empty unless it is known to be what was compiled.
  std::string_view Text(const Line& line);

 private:
  const Results& results_;
  std::map<uint32_t, std::vector<std::string_view>> lines_by_file_;
};

// By mangled name, then by name, then by name less the parameters.
std::vector<Match> MatchKernels(const Results& old_results, const Results& new_results);

// Lines whose text is the same and unique match wherever they have moved. The rest are aligned in
// the order of the source by how alike they are: in text, or where that is unknown, in opcodes.
std::vector<Match> MatchLines(Side& old_side, const Kernel& old_kernel, Side& new_side,
                              const Kernel& new_kernel);

}  // namespace warpline::advice

#endif  // WARPLINE_ADVICE_COMPARE_MATCHING_H_
