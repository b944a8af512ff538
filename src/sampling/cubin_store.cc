#include "sampling/cubin_store.h"

#include <utility>
#include <vector>

#include "sampling/cubin_image.h"
#include "sampling/errors.h"

namespace warpline::sampling {

absl::StatusOr<recording::CubinId> CubinStore::Crc(std::string_view cubin) const {
  CUpti_GetCubinCrcParams crc{
      .size = CUpti_GetCubinCrcParamsSize, .cubinSize = cubin.size(), .cubin = cubin.data()};
  const absl::Status status = WARPLINE_CALL(api_, cuptiGetCubinCrc, &crc);
  if (status.ok()) return crc.cubinCrc;
  return status;
}

recording::CubinId CubinStore::Keep(Module module) {
  std::unique_lock lock(mutex_);
  if (const auto kept = kept_modules_.find(module.id); kept != kept_modules_.end()) {
    return kept->second;
  }
  lock.unlock();
  const absl::StatusOr<recording::CubinId> crc = Crc(module.cubin);
  if (!crc.ok()) {
    facts_.AddProblem(crc.status());
    return recording::kUnknownCubin;
  }
  const recording::CubinId id = *crc;
  NoteLines(module.cubin);
  lock.lock();
  kept_modules_[module.id] = id;
  loaded_modules_.erase(module.id);
  if (kept_.insert(id).second) facts_.AddCubin(id, std::string(module.cubin));
  return id;
}

void CubinStore::NoteNoneLoaded() {
  const std::lock_guard lock(mutex_);
  little_code_bytes_ = 0;
}

bool CubinStore::LittleCodeIsLoaded() {
  const std::lock_guard lock(mutex_);
  return little_code_bytes_.has_value();
}

void CubinStore::NoteLoaded(Module module) {
  constexpr size_t kLittleBytes = size_t{1} << 20;
  const std::lock_guard lock(mutex_);
  if (little_code_bytes_ && ((*little_code_bytes_ += module.cubin.size()) > kLittleBytes ||
                             FunctionsWithLines(module.cubin).empty())) {
    little_code_bytes_.reset();
  }
  loaded_modules_[module.id] = {reinterpret_cast<uintptr_t>(module.cubin.data()),
                                module.cubin.size()};
}

void CubinStore::NoteUnloading(Module module, bool wanted) {
  if (wanted) Keep(module);
  const std::lock_guard lock(mutex_);
  kept_modules_.erase(module.id);
  loaded_modules_.erase(module.id);
}

void CubinStore::NoteLines(std::string_view cubin) {
  const std::vector<std::string_view> functions = FunctionsWithLines(cubin);
  const std::lock_guard lock(mutex_);
  for (const std::string_view function : functions) functions_with_lines_.emplace(function);
}

bool CubinStore::HasLines(const std::string& function) {
  const std::lock_guard lock(mutex_);
  return functions_with_lines_.contains(function);
}

void CubinStore::Complete(recording::Recording& recording) {
  absl::flat_hash_set<recording::CubinId> missing;
  std::vector<Place> places;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [function, samples] : recording.samples) {
      if (!kept_.contains(function.cubin) && sought_.insert(function.cubin).second) {
        missing.insert(function.cubin);
      }
    }
    if (missing.empty()) return;
    for (const auto& [id, place] : loaded_modules_) places.push_back(place);
  }
  const auto consider = [&](std::string cubin) {
    // What is found in memory may only look like a cubin.
    const recording::CubinId id = Crc(cubin).value_or(recording::kUnknownCubin);
    if (missing.erase(id) != 0) recording.cubins.emplace(id, std::move(cubin));
    return !missing.empty();
  };
  const OwnMemory memory;
  for (const Place& place : places) {
    std::optional<std::string> cubin = memory.Read(place.address, place.size);
    if (cubin && !consider(std::move(*cubin))) return;
  }
  memory.FindCubins(consider, After(std::chrono::seconds(3)));
}

}  // namespace warpline::sampling
