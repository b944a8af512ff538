#include "report/finding_titles.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace warpline::report {
namespace {

struct KindTitle {
  std::string_view kind;
  const char* title;
};

constexpr auto kKindTitles = std::to_array<KindTitle>({
    {"bank_conflict", "Accesses to shared memory have bank conflicts."},
    {"barrier_imbalance", "Most warps wait at a barrier while a few work."},
    {"contended_atomic", "Many threads update the same addresses atomically."},
    {"divergence", "Only some of a warp's threads run this code."},
    {"double_precision", "Code computes in double precision where single may do."},
    {"few_stages", "A loop has too few stages to hide its loads."},
    {"local_array", "An array is kept in local memory instead of registers."},
    {"low_occupancy", "Registers or shared memory leave room for too few warps."},
    {"narrow_loads", "Each thread loads too few bytes at a time."},
    {"partial_wave", "The last wave of blocks leaves SMs idle."},
    {"register_spill", "Registers are spilled to local memory."},
    {"reread", "The same data is fetched many times."},
    {"scattered_gather", "Loads follow indices that scatter them."},
    {"slow_division", "A division takes many instructions."},
    {"small_block", "Blocks have too few threads."},
    {"small_grid", "The grid is too small to fill the GPU."},
    {"starved_tensor", "Other arithmetic keeps the tensor cores idle."},
    {"straggler", "A few blocks run much longer than the others."},
    {"uncoalesced_load", "Loads from global memory are not coalesced."},
    {"uncoalesced_store", "Stores to global memory are not coalesced."},
});

}  // namespace

std::string FindingTitle(const std::string& kind) {
  const auto* const known = std::ranges::find(kKindTitles, kind, &KindTitle::kind);
  return known == kKindTitles.end() ? kind : known->title;
}

}  // namespace warpline::report
