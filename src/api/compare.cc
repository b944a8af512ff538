#include "advice/compare/compare.h"

#include "warpline/comparison.h"

namespace warpline {

Comparison Compare(const Profile& old_profile, const Profile& new_profile) {
  return advice::Compare(old_profile.results(), new_profile.results());
}

}  // namespace warpline
