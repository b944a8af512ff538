#ifndef WARPLINE_SAMPLING_CUBIN_STORE_H_
#define WARPLINE_SAMPLING_CUBIN_STORE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "recording/recording.h"
#include "sampling/cuda_api.h"
#include "sampling/facts.h"
#include "sampling/subscription.h"

namespace warpline::sampling {

// Gets each cubin that is needed into the recording, once, and copies no other. Safe for any
// thread.
//
// CUPTI hands over a cubin when a kernel of it is launched directly, but not when a graph is. For
// kernels that run only in graphs, the store goes back to where the module was when it was loaded.
// Of a module loaded before we subscribed CUPTI tells nothing, so as a last resort the store looks
// through the process's memory for the driver's copy. The samples' CRC proves each find.
class CubinStore {
 public:
  // With `indexes_kernels`, it notes the names of each loaded module's kernels, for FindKernel.
  CubinStore(const CudaApi& api, Facts& facts, bool indexes_kernels)
      : api_(api), facts_(facts), indexes_kernels_(indexes_kernels) {}

  recording::CubinId Keep(Module module);
  // No module is loaded yet, and NoteLoaded will hear of each.
  void NoteNoneLoaded();
  void NoteLoaded(Module module);
  // CUPTI gives modules numbers of its own. Only the call that loads one can tell its handle.
  void NoteHandle(uint32_t module_id, CUmodule handle);
  // Keeps it if `wanted`, since its last samples are yet to come.
  void NoteUnloading(Module module, bool wanted);

  // Finds and keeps the cubin of a kernel that has not been launched, among the modules whose
  // loading we saw. If several could be `module` and have such a kernel, it is the latest, and not
  // sure.
  struct Found {
    recording::CubinId cubin = recording::kUnknownCubin;
    bool sure = false;
  };
  std::optional<Found> FindKernel(CUmodule module, std::string_view name);

  // Reads a cubin of the recording again, from the driver's copy. Null if that is gone.
  std::shared_ptr<const std::string> Read(recording::CubinId id);

  // Learns which functions have line tables, without keeping the cubin.
  void NoteLines(std::string_view cubin);
  // By name, since a launch's cubin is not known until it is under way.
  bool HasLines(const std::string& function);

  // Whether all modules are known to be the program's own, with line tables, and small.
  bool LittleCodeIsLoaded();

  // Adds the cubins that the samples of `recording` are in and that were never kept.
  void Complete(recording::Recording& recording);

 private:
  struct Place {
    uintptr_t address = 0;
    size_t size = 0;
    std::optional<size_t> hash;  // Of the bytes, to tell that they are still there.
  };
  struct Indexed {
    Place place;
    CUmodule handle = nullptr;    // Null if it is unknown.
    std::vector<size_t> kernels;  // Hashes of their names, sorted.
  };

  Place PlaceOf(std::string_view cubin) const;
  std::shared_ptr<const std::string> Read(const Place& place);

  absl::StatusOr<recording::CubinId> Crc(std::string_view cubin) const;

  const CudaApi& api_;
  Facts& facts_;
  const bool indexes_kernels_;
  std::mutex mutex_;
  std::optional<size_t> little_code_bytes_;  // Empty unless LittleCodeIsLoaded.
  absl::flat_hash_map<uint32_t, recording::CubinId> kept_modules_;
  absl::flat_hash_map<uint32_t, Place> loaded_modules_;  // Those not kept.
  std::map<uint32_t, Indexed> indexed_modules_;
  absl::flat_hash_map<recording::CubinId, Place> places_;  // Of the cubins in the recording.
  // The cubin that was read last. Its other kernels often follow. Complete drops it.
  std::shared_ptr<const std::string> latest_;
  size_t latest_hash_ = 0;
  absl::flat_hash_set<recording::CubinId> kept_;
  absl::flat_hash_set<recording::CubinId> sought_;
  absl::flat_hash_set<std::string> functions_with_lines_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_CUBIN_STORE_H_
