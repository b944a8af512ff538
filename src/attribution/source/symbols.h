#ifndef WARPLINE_ATTRIBUTION_SOURCE_SYMBOLS_H_
#define WARPLINE_ATTRIBUTION_SOURCE_SYMBOLS_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "attribution/model/names.h"
#include "recording/recording.h"
#include "symbolize/cubin.h"

namespace warpline::attribution {

// A function and its cubin. Either is null if the recording lacks it.
struct Symbol {
  const symbolize::Cubin* cubin = nullptr;
  const symbolize::Function* function = nullptr;
};

// What a recording's cubins say. Each is opened, and each function decoded, once and on demand.
class Symbols {
 public:
  // Both arguments must outlive this. The names that it hands out are kept in `names`.
  Symbols(const recording::Recording& recording, model::NamePool& names)
      : recording_(recording), names_(names) {}

  // Null if it is absent or damaged.
  const symbolize::Cubin* Open(recording::CubinId id);
  // One of the cubin's notes (see recording::note), or an empty string.
  std::string_view Note(recording::CubinId id, const char* name) const;
  Symbol Find(const recording::FunctionKey& key);
  // Null if the instructions cannot be read.
  const symbolize::Code* Decode(const Symbol& symbol);
  // Frees what Decode gave for this function.
  void ForgetCode(const recording::FunctionKey& key);
  // A copy of `key` that lives as long as this.
  const recording::FunctionKey& Keep(const recording::FunctionKey& key) {
    return *keys_.insert(key).first;
  }
  // `mangled` must outlive this. Equal short names have the same address.
  const std::string& ShortName(std::string_view mangled);
  // A copy of `name` that lives as long as the NamePool.
  std::string_view KeepName(std::string_view name) { return names_.Intern(name); }

  const std::map<recording::CubinId, std::string>& errors() const { return errors_; }
  // The SM versions of code that is there but could not be decoded.
  const std::set<uint32_t>& unknown_architectures() const { return unknown_architectures_; }
  bool decoded_any() const { return decoded_any_; }

 private:
  const recording::Recording& recording_;
  model::NamePool& names_;
  std::map<recording::CubinId, std::unique_ptr<symbolize::Cubin>> cubins_;
  absl::flat_hash_map<const symbolize::Function*, std::unique_ptr<symbolize::Code>> code_;
  // The key is the mangled name's address and size. Hashing its text would be slow, since names run
  // to thousands of characters and every frame has one.
  absl::flat_hash_map<std::pair<const void*, size_t>, const std::string*> short_name_of_;
  // The same by text, since the cubins of one program inline the same functions.
  absl::flat_hash_map<absl::string_view, const std::string*> short_name_by_text_;
  std::set<recording::FunctionKey> keys_;
  std::map<recording::CubinId, std::string> errors_;
  std::set<uint32_t> unknown_architectures_;
  bool decoded_any_ = false;
};

}  // namespace warpline::attribution

#endif  // WARPLINE_ATTRIBUTION_SOURCE_SYMBOLS_H_
