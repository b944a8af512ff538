// Reads the objects of the CPython interpreter that runs in this process, without the GIL.
//
//   PythonHeap heap(*PythonInterpreter::Find());
//   heap.Text(heap.Attribute(heap.Module("sys"), "version"));
//
// No code of Python's runs, and nothing is written. Every read goes through the kernel, so an
// object that changes or dies meanwhile gives an empty or odd result, and never a fault. A caller
// must therefore check what it gets.

#ifndef WARPLINE_SAMPLING_SOURCES_TEXTS_PYTHON_HEAP_H_
#define WARPLINE_SAMPLING_SOURCES_TEXTS_PYTHON_HEAP_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "base/own_memory.h"

namespace warpline::sampling {

class PythonInterpreter {
 public:
  // Finds CPython 3.10 to 3.14, unless it is a free-threaded build. This takes the loader's lock,
  // so it must not be called inside a launch.
  static std::optional<PythonInterpreter> Find();

  int minor_version() const { return minor_version_; }
  // The addresses of the calling thread's state and of the main interpreter's, or 0.
  uintptr_t ThisThread() const { return reinterpret_cast<uintptr_t>(this_thread_()); }
  uintptr_t MainState() const { return reinterpret_cast<uintptr_t>(main_state_()); }

 private:
  PythonInterpreter() = default;

  int minor_version_ = 0;
  void* (*this_thread_)() = nullptr;
  void* (*main_state_)() = nullptr;
};

// It keeps the pages that it has read, so make a new one for each search. Any number may be given
// as an Object, and one that is not a live object of the expected type has no contents.
class PythonHeap {
 public:
  using Object = uintptr_t;
  using Entries = std::vector<std::pair<Object, Object>>;
  static constexpr Object kNoObject = 0;

  // A container's items past the first limit are not read, nor is any string past the second.
  static constexpr size_t kMaxItems = size_t{1} << 17;
  static constexpr size_t kMaxTextBytes = size_t{16} << 20;

  enum class Kind : uint8_t { kNone, kText, kBytes, kInteger, kList, kTuple, kDict, kType, kOther };

  explicit PythonHeap(const PythonInterpreter& python) : python_(python) {}

  Kind KindOf(Object object) { return TypeOf(object).kind; }
  // Such as "function". Only a class that is written in C has its module in front.
  const std::string& TypeName(Object object) { return TypeOf(object).name; }

  // The characters of a str, or the bytes of a bytes.
  size_t Length(Object string);
  // The contents of a bytes, or of a str in UTF-8.
  std::optional<std::string> Text(Object string);
  bool TextIs(Object string, std::string_view ascii);
  // Of an int or a bool that fits in 60 bits.
  std::optional<int64_t> Integer(Object number);
  std::optional<double> Float(Object number);

  // Of a list or a tuple.
  std::vector<Object> Items(Object sequence, size_t most = kMaxItems);
  Entries EntriesOf(Object dict, size_t most = kMaxItems);
  Object Lookup(Object dict, std::string_view key) { return Lookup(EntriesOf(dict), key); }
  // Those that an instance, a class or a module holds itself. No descriptor is run.
  Entries Attributes(Object object, size_t most = kMaxItems);
  Object Attribute(Object object, std::string_view name) {
    return Lookup(Attributes(object), name);
  }
  // The words of an object's C struct, after its header. Some of them may be objects.
  std::vector<uintptr_t> Fields(Object object);

  Object GlobalsOf(Object function);
  Object CodeOf(Object function);
  Object ClosureOf(Object function);
  Object ConstantsOf(Object code);
  Object FileNameOf(Object code);

  // From sys.modules.
  Object Module(std::string_view name);
  // What the frames of a thread hold, innermost first: variables, operands and globals. Some may be
  // left over from calls that have returned.
  std::vector<Object> Stack(uintptr_t thread);

 private:
  struct Type {
    Kind kind = Kind::kNone;
    std::string name;
    uintptr_t address = 0;
    uint64_t flags = 0;
  };

  bool Since(int minor_version) const { return python_.minor_version() >= minor_version; }
  // An aligned word, or 0 if it cannot be read.
  uintptr_t Word(uintptr_t address);
  uint8_t Byte(uintptr_t address);
  std::vector<uintptr_t> Words(uintptr_t address, size_t count);
  const Type& TypeOf(Object object);
  Object FieldOf(Object object, std::string_view type, size_t offset);
  // `values` is 0 unless they are kept apart from the keys.
  Entries ReadEntries(uintptr_t keys, uintptr_t values, size_t most);
  Object Lookup(const Entries& entries, std::string_view key);
  std::vector<uintptr_t> WordsOfFrameObjects(uintptr_t thread);
  std::vector<uintptr_t> WordsOfDataStack(uintptr_t thread);

  const PythonInterpreter python_;
  const OwnMemory memory_;
  absl::flat_hash_map<uintptr_t, std::string> pages_;  // Empty for one that cannot be read.
  absl::node_hash_map<uintptr_t, Type> types_;
  std::optional<Object> modules_;
};

}  // namespace warpline::sampling

#endif  // WARPLINE_SAMPLING_SOURCES_TEXTS_PYTHON_HEAP_H_
