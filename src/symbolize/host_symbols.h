// What a program or library of the host says about addresses in its code.

#ifndef WARPLINE_SYMBOLIZE_HOST_SYMBOLS_H_
#define WARPLINE_SYMBOLIZE_HOST_SYMBOLS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace warpline::symbolize {

struct HostPlace {
  std::string function;  // Mangled. Empty if it is unknown.
  std::string file;      // Empty without debug information.
  uint32_t line = 0;
};

// Looks up the calls that return to `addresses`. Each has its inline chain, innermost first, or no
// entry if nothing is known of it. Nothing is known if the file at `path` does not have `build_id`,
// which is in hexadecimal, and empty for a file without one.
std::map<uint64_t, std::vector<HostPlace>> LookUpCalls(const std::string& path,
                                                       const std::string& build_id,
                                                       const std::set<uint64_t>& addresses,
                                                       bool with_lines);

}  // namespace warpline::symbolize

#endif  // WARPLINE_SYMBOLIZE_HOST_SYMBOLS_H_
