// The fuzz targets. Each aborts if what it is given breaks a promise of the code under test.

#ifndef WARPLINE_FUZZ_TARGETS_H_
#define WARPLINE_FUZZ_TARGETS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpline::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  std::vector<std::string> (*seeds)();
};

std::span<const Target> Targets();

}  // namespace warpline::fuzz

#endif  // WARPLINE_FUZZ_TARGETS_H_
