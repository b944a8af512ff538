// Strings that many instructions share are stored once, and referred to.

#ifndef WARPLINE_ATTRIBUTION_MODEL_NAMES_H_
#define WARPLINE_ATTRIBUTION_MODEL_NAMES_H_

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "attribution/model/stall_reasons.h"

namespace warpline::model {

// Owns the names of functions. References to them stay valid when the pool is moved.
class NamePool {
 public:
  NamePool() = default;
  NamePool(NamePool&&) = default;
  NamePool& operator=(NamePool&&) = default;

  // Equal names have the same address.
  const std::string& Intern(std::string_view name);

 private:
  std::set<std::string, std::less<>> names_;
};

// Stands for the name of a stall reason, and for what that means at the instruction that has it.
// Keys are ordered as their names are.
struct StallKey {
  uint32_t name = 0;  // An index within StallNames.
  StallReason reason = StallReason::kNotInTable;
  auto operator<=>(const StallKey&) const = default;
};

// The names of the stall reasons of one recording. A newer GPU may have some that kStalls lacks.
class StallNames {
 public:
  StallNames() = default;
  explicit StallNames(const std::set<std::string>& names) : names_(names.begin(), names.end()) {}

  // `name` must be one of those given to the constructor.
  StallKey KeyOf(std::string_view name) const;
  const std::string& NameOf(StallKey key) const { return names_[key.name]; }

 private:
  std::vector<std::string> names_;  // Sorted.
};

}  // namespace warpline::model

#endif  // WARPLINE_ATTRIBUTION_MODEL_NAMES_H_
