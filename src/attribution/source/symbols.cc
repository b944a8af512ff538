#include "attribution/source/symbols.h"

#include "symbolize/names.h"

namespace warpline::attribution {

const symbolize::Cubin* Symbols::Open(recording::CubinId id) {
  const auto [entry, is_new] = cubins_.try_emplace(id);
  if (!is_new) return entry->second.get();
  const auto image = recording_.cubins.find(id);
  if (image == recording_.cubins.end() || image->second.empty()) return nullptr;
  auto cubin = symbolize::Cubin::Open(image->second, Note(id, recording::note::kInlining));
  if (cubin.ok()) {
    entry->second = *std::move(cubin);
  } else {
    errors_[id] = std::string(cubin.status().message());
  }
  return entry->second.get();
}

std::string_view Symbols::Note(recording::CubinId id, const char* name) const {
  const auto found = recording_.cubin_notes.find({id, name});
  return found == recording_.cubin_notes.end() ? std::string_view() : found->second;
}

Symbol Symbols::Find(const recording::FunctionKey& key) {
  const symbolize::Cubin* cubin = Open(key.cubin);
  return {cubin, cubin == nullptr ? nullptr : cubin->FindFunction(key.name)};
}

const symbolize::Code* Symbols::Decode(const Symbol& symbol) {
  if (symbol.function == nullptr || symbol.function->code.empty()) return nullptr;
  const auto [entry, is_new] = code_.try_emplace(symbol.function);
  if (is_new) {
    entry->second = symbol.cubin->Decode(*symbol.function);
    if (entry->second) {
      decoded_any_ = true;
    } else {
      unknown_architectures_.insert(symbol.cubin->sm_version());
    }
  }
  return entry->second.get();
}

void Symbols::ForgetCode(const recording::FunctionKey& key) { code_.erase(Find(key).function); }

const std::string& Symbols::ShortName(std::string_view mangled) {
  const std::string*& name = short_name_of_[{mangled.data(), mangled.size()}];
  if (name != nullptr) return *name;
  const std::string*& by_text =
      short_name_by_text_[absl::string_view(mangled.data(), mangled.size())];
  if (by_text == nullptr) by_text = &names_.Intern(symbolize::ShortName(mangled));
  name = by_text;
  return *name;
}

}  // namespace warpline::attribution
