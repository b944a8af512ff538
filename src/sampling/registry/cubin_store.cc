#include "sampling/registry/cubin_store.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/own_memory.h"
#include "cuda/errors.h"
#include "sampling/registry/cubin_search.h"
#include "symbolize/cubin_outline.h"

namespace warpline::sampling {
namespace {

size_t HashOf(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

}  // namespace

absl::StatusOr<recording::CubinId> CubinStore::Crc(std::string_view cubin) const {
  CUpti_GetCubinCrcParams crc{
      .size = CUpti_GetCubinCrcParamsSize, .cubinSize = cubin.size(), .cubin = cubin.data()};
  const absl::Status status = WARPLINE_CALL(api_, cuptiGetCubinCrc, &crc);
  if (status.ok()) return crc.cubinCrc;
  return status;
}

CubinStore::Place CubinStore::PlaceOf(std::string_view cubin) const {
  return {reinterpret_cast<uintptr_t>(cubin.data()), cubin.size(),
          indexes_kernels_ ? std::optional(HashOf(cubin)) : std::nullopt};
}

recording::CubinId CubinStore::Keep(cuda::Module module) {
  MutexLock lock(mutex_);
  if (const auto kept = kept_modules_.find(module.id); kept != kept_modules_.end()) {
    return kept->second;
  }
  lock.Unlock();
  const absl::StatusOr<recording::CubinId> crc = Crc(module.cubin);
  if (!crc.ok()) {
    recorder_.AddProblem(crc.status());
    return recording::kUnknownCubin;
  }
  const recording::CubinId id = *crc;
  const bool is_wanted = NoteLines(module.cubin) || keeps_all_;
  const Place place = PlaceOf(module.cubin);
  lock.Lock();
  const auto indexed = indexed_modules_.find(module.id);
  // `module` may be our own copy of a module that is in the index.
  const bool is_indexed =
      indexed != indexed_modules_.end() && indexed->second.place.hash == place.hash;
  places_[id] = is_indexed ? indexed->second.place : place;
  kept_modules_[module.id] = id;
  loaded_modules_.erase(module.id);
  if (kept_.insert(id).second && is_wanted) recorder_.AddCubin(id, std::string(module.cubin));
  return id;
}

void CubinStore::NoteNoneLoaded() {
  const MutexLock lock(mutex_);
  knows_all_modules_ = true;
  little_code_bytes_ = 0;
}

bool CubinStore::KnowsAllModules() {
  const MutexLock lock(mutex_);
  return knows_all_modules_;
}

bool CubinStore::LittleCodeIsLoaded() {
  const MutexLock lock(mutex_);
  return little_code_bytes_.has_value();
}

void CubinStore::NoteLoaded(cuda::Module module) {
  constexpr size_t kLittleBytes = size_t{1} << 20;
  if (notes_lines_) NoteLines(module.cubin);
  Indexed indexed{PlaceOf(module.cubin)};
  if (indexes_kernels_) {
    for (const std::string_view name : symbolize::KernelNames(module.cubin)) {
      indexed.kernels.push_back(HashOf(name));
    }
    std::sort(indexed.kernels.begin(), indexed.kernels.end());
  }
  const MutexLock lock(mutex_);
  if (little_code_bytes_ && ((*little_code_bytes_ += module.cubin.size()) > kLittleBytes ||
                             symbolize::FunctionsWithLines(module.cubin).empty())) {
    little_code_bytes_.reset();
  }
  loaded_modules_[module.id] = indexed.place;
  if (indexes_kernels_) indexed_modules_[module.id] = std::move(indexed);
}

void CubinStore::NoteHandle(uint32_t module_id, CUmodule handle) {
  const MutexLock lock(mutex_);
  if (const auto known = indexed_modules_.find(module_id); known != indexed_modules_.end()) {
    known->second.handle = handle;
  }
}

std::optional<CubinStore::Found> CubinStore::FindKernel(CUmodule module, std::string_view name) {
  const size_t wanted = HashOf(name);
  MutexLock lock(mutex_);
  std::optional<std::pair<uint32_t, Place>> best;
  bool sure = true;
  for (const auto& [id, each] : indexed_modules_) {
    if ((each.handle != nullptr && each.handle != module) ||
        !std::binary_search(each.kernels.begin(), each.kernels.end(), wanted)) {
      continue;
    }
    // One cubin can be loaded into several contexts.
    sure = each.handle != nullptr || (sure && (!best || best->second.hash == each.place.hash));
    best.emplace(id, each.place);
    if (each.handle != nullptr) break;
  }
  if (!best) return std::nullopt;
  if (const auto kept = kept_modules_.find(best->first); kept != kept_modules_.end()) {
    return Found{kept->second, sure};
  }
  lock.Unlock();
  const std::shared_ptr<const std::string> cubin = Read(best->second);
  const recording::CubinId id =
      cubin != nullptr ? Keep({best->first, *cubin}) : recording::kUnknownCubin;
  return id != recording::kUnknownCubin ? std::optional(Found{id, sure}) : std::nullopt;
}

std::shared_ptr<const std::string> CubinStore::Read(const Place& place) {
  {
    const MutexLock lock(mutex_);
    if (latest_ != nullptr && latest_hash_ == place.hash) return latest_;
  }
  std::optional<std::string> cubin = OwnMemory().Read(place.address, place.size);
  if (!cubin || HashOf(*cubin) != place.hash) return nullptr;
  const MutexLock lock(mutex_);
  latest_hash_ = *place.hash;
  return latest_ = std::make_shared<const std::string>(*std::move(cubin));
}

std::shared_ptr<const std::string> CubinStore::Read(recording::CubinId id) {
  MutexLock lock(mutex_);
  const auto known = places_.find(id);
  if (known == places_.end()) return nullptr;
  const Place place = known->second;
  lock.Unlock();
  return Read(place);
}

recording::CubinId CubinStore::NoteUnloading(cuda::Module module, bool keep) {
  if (keep) Keep(module);
  const MutexLock lock(mutex_);
  indexed_modules_.erase(module.id);
  loaded_modules_.erase(module.id);
  const auto kept = kept_modules_.extract(module.id);
  return kept.empty() ? recording::kUnknownCubin : kept.mapped();
}

bool CubinStore::NoteLines(std::string_view cubin) {
  const std::vector<std::string_view> functions = symbolize::FunctionsWithLines(cubin);
  const MutexLock lock(mutex_);
  for (const std::string_view function : functions) functions_with_lines_.emplace(function);
  return !functions.empty();
}

bool CubinStore::HasLines(const std::string& function) {
  const MutexLock lock(mutex_);
  return functions_with_lines_.contains(function);
}

void CubinStore::AddMissingCubins(recording::Recording& recording) {
  absl::flat_hash_set<recording::CubinId> missing;
  std::vector<Place> places;
  {
    const MutexLock lock(mutex_);
    latest_ = nullptr;
    for (const auto& [key, samples] : recording.samples) {
      const recording::FunctionKey& function = key.function;
      if (!kept_.contains(function.cubin) && sought_.insert(function.cubin).second) {
        missing.insert(function.cubin);
      }
    }
    if (missing.empty()) return;
    for (const auto& [id, place] : loaded_modules_) places.push_back(place);
  }
  const auto consider = [&](uintptr_t address, std::string cubin) {
    // What is found in memory may only look like a cubin.
    const recording::CubinId id = Crc(cubin).value_or(recording::kUnknownCubin);
    if (missing.erase(id) == 0) return true;
    const Place place{address, cubin.size(), HashOf(cubin)};
    if (keeps_all_ || !symbolize::FunctionsWithLines(cubin).empty())
      recording.cubins.emplace(id, std::move(cubin));
    const MutexLock lock(mutex_);
    places_[id] = place;
    return !missing.empty();
  };
  const OwnMemory memory;
  for (const Place& place : places) {
    std::optional<std::string> cubin = memory.Read(place.address, place.size);
    if (cubin && !consider(place.address, std::move(*cubin))) return;
  }
  SearchMemoryForCubins(consider, After(std::chrono::seconds(3)));
}

}  // namespace warpline::sampling
