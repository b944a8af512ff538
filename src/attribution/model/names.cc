#include "attribution/model/names.h"

#include <algorithm>

namespace warpline::model {

const std::string& NamePool::Intern(std::string_view name) {
  const auto found = names_.find(name);
  return found != names_.end() ? *found : *names_.emplace(name).first;
}

StallKey StallNames::KeyOf(std::string_view name) const {
  const auto found = std::lower_bound(names_.begin(), names_.end(), name);
  return {static_cast<uint32_t>(found - names_.begin()), FindStallReason(name)};
}

}  // namespace warpline::model
