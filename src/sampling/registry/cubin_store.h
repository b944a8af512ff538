#ifndef WARPLINE_SAMPLING_REGISTRY_CUBIN_STORE_H_
#define WARPLINE_SAMPLING_REGISTRY_CUBIN_STORE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/mutex.h"
#include "cuda/api.h"
#include "cuda/subscription.h"
#include "recording/recording.h"
#include "sampling/recorder.h"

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
  CubinStore(const cuda::Api& api, Recorder& recorder) : api_(api), recorder_(recorder) {}

  // Sources ask for these in their constructors, since each slows the loading of modules. The first
  // makes FindKernel work, and the second makes HasLines know kernels that have not been launched.
  void IndexKernelsAtLoad() { indexes_kernels_ = true; }
  void NoteLinesAtLoad() { notes_lines_ = true; }
  // From now on, cubins without line tables stay out of the recording.
  void KeepOnlyWithLines() { keeps_all_ = false; }

  // Puts the module's cubin into the recording, unless it is there.
  recording::CubinId Keep(cuda::Module module);

  // Says that no module is loaded yet, so that NoteLoaded will hear of every one.
  void NoteNoneLoaded();
  bool KnowsAllModules();
  void NoteLoaded(cuda::Module module);
  // CUPTI gives modules numbers of its own. Only the call that loads one can tell its handle.
  void NoteHandle(uint32_t module_id, CUmodule handle);
  // With `keep`, the cubin is kept first, because samples in it may be yet to come. Returns its id
  // if it is in the recording.
  recording::CubinId NoteUnloading(cuda::Module module, bool keep);

  // Finds and keeps the cubin of a kernel that has not been launched, among the modules whose
  // loading we saw. If several modules could be `module` and have such a kernel, the result is
  // the one that was loaded last, and `sure` is false.
  struct Found {
    recording::CubinId cubin = recording::kUnknownCubin;
    bool sure = false;
  };
  std::optional<Found> FindKernel(CUmodule module, std::string_view name);

  // Reads a cubin of the recording again, from the driver's copy. Null if that is gone.
  std::shared_ptr<const std::string> Read(recording::CubinId id);

  // Learns which functions have line tables, without keeping the cubin. Returns whether any has.
  bool NoteLines(std::string_view cubin);
  // Goes by the function's name, since a launch's cubin is not known until it is under way.
  bool HasLines(const std::string& function);

  // Whether all modules are known to be the program's own, with line tables, and small.
  bool LittleCodeIsLoaded();

  // Adds the cubins that the samples of `recording` are in and that were never kept. This can
  // search memory for up to 3 s.
  void AddMissingCubins(recording::Recording& recording);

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

  const cuda::Api& api_;
  Recorder& recorder_;
  bool indexes_kernels_ = false;
  bool notes_lines_ = false;
  bool keeps_all_ = true;
  Mutex mutex_;
  bool knows_all_modules_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<size_t> little_code_bytes_
      ABSL_GUARDED_BY(mutex_);  // Empty unless LittleCodeIsLoaded.
  absl::flat_hash_map<uint32_t, recording::CubinId> kept_modules_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint32_t, Place> loaded_modules_ ABSL_GUARDED_BY(mutex_);  // Those not kept.
  std::map<uint32_t, Indexed> indexed_modules_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<recording::CubinId, Place> places_
      ABSL_GUARDED_BY(mutex_);  // Of the cubins in the recording.
  // The cubin that was read last. Its other kernels often follow. AddMissingCubins drops it.
  std::shared_ptr<const std::string> latest_ ABSL_GUARDED_BY(mutex_);
  size_t latest_hash_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_set<recording::CubinId> kept_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<recording::CubinId> sought_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<std::string> functions_with_lines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_REGISTRY_CUBIN_STORE_H_
