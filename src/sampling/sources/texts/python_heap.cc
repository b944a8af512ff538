#include "sampling/sources/texts/python_heap.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "re2/re2.h"
#include "symbolize/elf_file.h"

namespace warpline::sampling {
namespace {

// Offsets in CPython's structs on a 64-bit machine. The few that differ between versions stand
// where they are used.
constexpr size_t kWordBytes = 8;
constexpr size_t kTypeAt = 8, kSizeAt = 16, kObjectHeaderBytes = 16;
constexpr size_t kTypeNameAt = 24, kBasicSizeAt = 32, kTypeFlagsAt = 168, kDictOffsetAt = 288;
constexpr size_t kTextStateAt = 32, kBytesDataAt = 32, kDigitsAt = 24, kListItemsAt = 24;
constexpr size_t kDictKeysAt = 32, kDictValuesAt = 40;
constexpr size_t kGlobalsAt = 16, kCodeAt = 48, kClosureAt = 72;

constexpr uint64_t kInlineValuesFlag = 1 << 2, kManagedDictFlag = 1 << 4;
constexpr uint64_t kTypeSubclassFlag = uint64_t{1} << 31;
constexpr size_t kMaxStackWords = 4096;

// A freed block begins with a link to the next, or with 0. From 3.14, flags follow the count.
bool IsLiveCount(uint64_t word) {
  return static_cast<uint32_t>(word) != 0 && static_cast<uint16_t>(word >> 32) == 0;
}

PythonHeap::Kind KindByFlags(uint64_t flags) {
  using Kind = PythonHeap::Kind;
  static constexpr std::array<std::pair<int, Kind>, 7> kSubclassBits{{{24, Kind::kInteger},
                                                                      {25, Kind::kList},
                                                                      {26, Kind::kTuple},
                                                                      {27, Kind::kBytes},
                                                                      {28, Kind::kText},
                                                                      {29, Kind::kDict},
                                                                      {31, Kind::kType}}};
  for (const auto& [bit, kind] : kSubclassBits) {
    if ((flags >> bit & 1) != 0) return kind;
  }
  return Kind::kOther;
}

// `characters` holds code points of `width` bytes each.
std::string ToUtf8(std::string_view characters, size_t width) {
  std::string text;
  for (size_t at = 0; at + width <= characters.size(); at += width) {
    uint32_t point = 0;
    std::memcpy(&point, &characters[at], width);
    int following = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    const uint32_t lead = following == 0 ? 0 : 0xff80 >> following;
    text += static_cast<char>(lead | point >> (6 * following));
    while (following-- > 0) text += static_cast<char>(0x80 | (point >> (6 * following) & 0x3f));
  }
  return text;
}

}  // namespace

std::optional<PythonInterpreter> PythonInterpreter::Find() {
  const auto find = [](const char* name) { return dlsym(RTLD_DEFAULT, name); };
  const auto version = reinterpret_cast<const char* (*)()>(find("Py_GetVersion"));
  const auto* const type = static_cast<const uintptr_t*>(find("PyType_Type"));
  PythonInterpreter python;
  python.this_thread_ = reinterpret_cast<void* (*)()>(find("PyGILState_GetThisThreadState"));
  python.main_state_ = reinterpret_cast<void* (*)()>(find("PyInterpreterState_Main"));
  if (version == nullptr || type == nullptr || python.this_thread_ == nullptr ||
      python.main_state_ == nullptr) {
    return std::nullopt;
  }
  // `type` is its own type. A free-threaded build keeps that elsewhere in an object.
  if (type[kTypeAt / kWordBytes] != reinterpret_cast<uintptr_t>(type) ||
      !RE2::PartialMatch(version(), R"(^3\.(1[0-4])\.)", &python.minor_version_)) {
    return std::nullopt;
  }
  return python;
}

uintptr_t PythonHeap::Word(uintptr_t address) {
  constexpr uintptr_t kPageBytes = 4096;
  constexpr size_t kMaxPages = 8192;
  if (address % kWordBytes != 0 || address < kPageBytes) return 0;
  if (pages_.size() == kMaxPages) pages_.clear();
  const uintptr_t start = address - address % kPageBytes;
  const auto [page, is_new] = pages_.try_emplace(start);
  if (is_new) page->second = memory_.Read(start, kPageBytes).value_or("");
  return symbolize::ReadAt<uintptr_t>(page->second, address - start).value_or(0);
}

uint8_t PythonHeap::Byte(uintptr_t address) {
  return Word(address - address % kWordBytes) >> (8 * (address % kWordBytes));
}

std::vector<uintptr_t> PythonHeap::Words(uintptr_t address, size_t count) {
  std::vector<uintptr_t> words(count);
  for (size_t i = 0; i < count; ++i) words[i] = Word(address + i * kWordBytes);
  return words;
}

const PythonHeap::Type& PythonHeap::TypeOf(Object object) {
  constexpr size_t kMaxNameBytes = 100;
  const uintptr_t address = IsLiveCount(Word(object)) ? Word(object + kTypeAt) : 0;
  const auto [entry, is_new] = types_.try_emplace(address);
  Type& type = entry->second;
  if (!is_new || !IsLiveCount(Word(address)) ||
      (Word(Word(address + kTypeAt) + kTypeFlagsAt) & kTypeSubclassFlag) == 0) {
    return type;
  }
  type.address = address;
  type.flags = Word(address + kTypeFlagsAt);
  type.kind = KindByFlags(type.flags);
  for (uintptr_t at = Word(address + kTypeNameAt); Byte(at) != 0; ++at) {
    if (type.name.size() == kMaxNameBytes) break;
    type.name += static_cast<char>(Byte(at));
  }
  return type;
}

size_t PythonHeap::Length(Object string) {
  const Kind kind = KindOf(string);
  return kind == Kind::kText || kind == Kind::kBytes ? Word(string + kSizeAt) : 0;
}

std::optional<std::string> PythonHeap::Text(Object string) {
  constexpr uint64_t kCompact = 1 << 5, kAscii = 1 << 6;
  const Kind kind = KindOf(string);
  if (kind != Kind::kText && kind != Kind::kBytes) return std::nullopt;
  const size_t length = Length(string);
  const uint64_t state = Word(string + kTextStateAt);
  const bool is_wide = kind == Kind::kText && (state & kAscii) == 0;
  const size_t width = is_wide ? state >> 2 & 7 : 1;
  if (length > kMaxTextBytes || (kind == Kind::kText && (state & kCompact) == 0) ||
      !std::has_single_bit(width)) {
    return std::nullopt;
  }
  size_t data_at = kBytesDataAt;
  if (kind == Kind::kText) data_at = is_wide ? (Since(12) ? 56 : 72) : (Since(12) ? 40 : 48);
  // The header is read again with the characters, in case the string has died since.
  const std::string whole = memory_.Read(string, data_at + length * width).value_or("");
  if (!IsLiveCount(symbolize::ReadAt<uint64_t>(whole, 0).value_or(0)) ||
      symbolize::ReadAt<uintptr_t>(whole, kTypeAt) != TypeOf(string).address ||
      symbolize::ReadAt<size_t>(whole, kSizeAt) != length) {
    return std::nullopt;
  }
  return is_wide ? ToUtf8(std::string_view(whole).substr(data_at), width) : whole.substr(data_at);
}

bool PythonHeap::TextIs(Object string, std::string_view ascii) {
  return Length(string) == ascii.size() && Text(string) == ascii;
}

std::optional<int64_t> PythonHeap::Integer(Object number) {
  constexpr int kDigitBits = 30;
  if (KindOf(number) != Kind::kInteger) return std::nullopt;
  const uint64_t size = Word(number + kSizeAt);
  const bool negative = Since(12) ? (size & 3) == 2 : static_cast<int64_t>(size) < 0;
  const uint64_t digits = Since(12) ? size >> 3 : (negative ? -size : size);
  if (digits > 2) return std::nullopt;
  const uint64_t both = Word(number + kDigitsAt);
  const uint64_t low = digits > 0 ? static_cast<uint32_t>(both) : 0;
  const auto value = static_cast<int64_t>(low | (digits > 1 ? both >> 32 << kDigitBits : 0));
  return negative ? -value : value;
}

std::optional<double> PythonHeap::Float(Object number) {
  if (TypeName(number) != "float") return std::nullopt;
  return std::bit_cast<double>(Word(number + kObjectHeaderBytes));
}

std::vector<PythonHeap::Object> PythonHeap::Items(Object sequence, size_t most) {
  const Kind kind = KindOf(sequence);
  if (kind != Kind::kList && kind != Kind::kTuple) return {};
  const uintptr_t items =
      kind == Kind::kList ? Word(sequence + kListItemsAt) : sequence + (Since(14) ? 32 : 24);
  return Words(items, std::min(most, Word(sequence + kSizeAt)));
}

// The keys begin with a header and a hash table. Their entries follow, in the order of insertion.
PythonHeap::Entries PythonHeap::ReadEntries(uintptr_t keys, uintptr_t values, size_t most) {
  uintptr_t first = 0;
  size_t count = 0;
  bool has_hashes = true;
  if (Since(11)) {
    first = keys + 32 + (uintptr_t{1} << (Byte(keys + 9) % 64));
    has_hashes = Byte(keys + 10) == 0;
    count = Word(keys + 24);
  } else {
    const size_t slots = Word(keys + 8);
    first = keys + 40 + slots * (slots <= 0xff ? 1 : slots <= 0xffff ? 2 : 4);
    count = Word(keys + 32);
  }
  if (values != 0 && Since(13)) {
    count = std::min<size_t>(count, Byte(values));
    values += kWordBytes;
  }
  Entries entries;
  for (size_t i = 0; i < std::min(count, most); ++i) {
    const uintptr_t key = first + (has_hashes ? 3 * i + 1 : 2 * i) * kWordBytes;
    const Object value = Word(values != 0 ? values + i * kWordBytes : key + kWordBytes);
    if (value != kNoObject) entries.emplace_back(Word(key), value);
  }
  return entries;
}

PythonHeap::Entries PythonHeap::EntriesOf(Object dict, size_t most) {
  if (KindOf(dict) != Kind::kDict) return {};
  return ReadEntries(Word(dict + kDictKeysAt), Word(dict + kDictValuesAt), most);
}

PythonHeap::Object PythonHeap::Lookup(const Entries& entries, std::string_view key) {
  for (const auto& [name, value] : entries) {
    if (TextIs(name, key)) return value;
  }
  return kNoObject;
}

// From 3.11, an instance has no dict until one is asked for. It has only the values, and its class
// has the keys.
PythonHeap::Entries PythonHeap::Attributes(Object object, size_t most) {
  const Type& type = TypeOf(object);
  if (type.kind == Kind::kNone) return {};
  if (!Since(11) || (type.flags & kManagedDictFlag) == 0) {
    const auto offset = static_cast<int64_t>(Word(type.address + kDictOffsetAt));
    return offset > 0 ? EntriesOf(Word(object + offset), most) : Entries{};
  }
  const uintptr_t dict = Word(object - 3 * kWordBytes);
  if (KindOf(dict) == Kind::kDict) return EntriesOf(dict, most);
  uintptr_t values = 0;
  if (!Since(12)) {
    values = Word(object - 4 * kWordBytes);
  } else if (!Since(13)) {
    values = dict % 2 == 1 ? dict + 1 : 0;
  } else if ((type.flags & kInlineValuesFlag) != 0) {
    values = object + Word(type.address + kBasicSizeAt);
  }
  const uintptr_t shared_keys = Word(type.address + (Since(12) ? 880 : 872));
  return values != 0 ? ReadEntries(shared_keys, values, most) : Entries{};
}

std::vector<uintptr_t> PythonHeap::Fields(Object object) {
  constexpr size_t kMaxStructBytes = 512;
  const Type& type = TypeOf(object);
  if (type.kind == Kind::kNone) return {};
  const size_t size =
      std::clamp(Word(type.address + kBasicSizeAt), kObjectHeaderBytes, kMaxStructBytes);
  return Words(object + kObjectHeaderBytes, (size - kObjectHeaderBytes) / kWordBytes);
}

PythonHeap::Object PythonHeap::FieldOf(Object object, std::string_view type, size_t offset) {
  return TypeName(object) == type ? Word(object + offset) : kNoObject;
}

PythonHeap::Object PythonHeap::GlobalsOf(Object function) {
  return FieldOf(function, "function", kGlobalsAt);
}

PythonHeap::Object PythonHeap::CodeOf(Object function) {
  return FieldOf(function, "function", kCodeAt);
}

PythonHeap::Object PythonHeap::ClosureOf(Object function) {
  return FieldOf(function, "function", kClosureAt);
}

PythonHeap::Object PythonHeap::ConstantsOf(Object code) {
  return FieldOf(code, "code", Since(11) ? 24 : 56);
}

PythonHeap::Object PythonHeap::FileNameOf(Object code) {
  return FieldOf(code, "code", Since(11) ? 112 : 104);
}

// The place of sys's dict in the interpreter's state is private, and can move in a patch release.
// So it is known by its contents.
PythonHeap::Object PythonHeap::Module(std::string_view name) {
  constexpr size_t kStateWords = 2048;
  if (const uintptr_t state = python_.MainState(); !modules_ && state != 0) {
    modules_ = kNoObject;
    for (size_t i = 0; i < kStateWords && modules_ == kNoObject; ++i) {
      const Object dict = Word(state + i * kWordBytes);
      if (TextIs(Lookup(EntriesOf(dict, 1), "__name__"), "sys")) modules_ = Lookup(dict, "modules");
    }
  }
  return Lookup(modules_.value_or(kNoObject), name);
}

std::vector<uintptr_t> PythonHeap::WordsOfFrameObjects(uintptr_t thread) {
  constexpr size_t kFrameAt = 24, kBackAt = 24, kFrameGlobalsAt = 48, kLocalsAt = 352;
  std::vector<uintptr_t> words;
  for (Object frame = Word(thread + kFrameAt);
       TypeName(frame) == "frame" && words.size() < kMaxStackWords; frame = Word(frame + kBackAt)) {
    const std::vector<uintptr_t> locals =
        Words(frame + kLocalsAt, std::min(kMaxStackWords, Word(frame + kSizeAt)));
    words.insert(words.end(), locals.begin(), locals.end());
    words.push_back(Word(frame + kFrameGlobalsAt));
  }
  return words;
}

// From 3.11, frames lie one after another in a list of chunks. Only a generator's lies elsewhere.
std::vector<uintptr_t> PythonHeap::WordsOfDataStack(uintptr_t thread) {
  constexpr size_t kUsedWordsAt = 16, kDataAt = 24, kMaxChunks = 8;
  const uintptr_t chunk_at = thread + (Since(12) ? 232 : 296);
  uintptr_t chunk = Word(chunk_at);
  uintptr_t top = Word(chunk_at + kWordBytes);
  std::vector<uintptr_t> words;
  for (size_t chunks = 0; chunk != 0 && chunks < kMaxChunks; ++chunks) {
    for (; top > chunk + kDataAt && words.size() < kMaxStackWords; top -= kWordBytes) {
      // From 3.14, the lowest bit marks a borrowed reference.
      words.push_back(Word(top - kWordBytes) & ~uintptr_t{1});
    }
    chunk = Word(chunk);
    top = chunk + kDataAt + Word(chunk + kUsedWordsAt) * kWordBytes;
  }
  return words;
}

std::vector<PythonHeap::Object> PythonHeap::Stack(uintptr_t thread) {
  if (thread == 0) return {};
  std::vector<uintptr_t> words = Since(11) ? WordsOfDataStack(thread) : WordsOfFrameObjects(thread);
  std::erase_if(words, [&](uintptr_t word) { return KindOf(word) == Kind::kNone; });
  return words;
}

}  // namespace warpline::sampling
