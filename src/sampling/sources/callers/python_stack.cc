#include "sampling/sources/callers/python_stack.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/utf8.h"
#include "re2/re2.h"
#include "recording/host_stacks.h"
#include "sampling/sources/callers/python_exit.h"

namespace warpline::sampling {

// Offsets in bytes, as the headers of each version give them for a 64-bit build with the GIL.
struct PythonLayout {
  static constexpr int kNone = -1;

  int minor_version;
  int thread_frame;  // In PyThreadState: the innermost frame, or the _PyCFrame that has it.
  int cframe_frame;
  int frame_outer;
  int frame_code;
  int frame_instruction;  // A pointer, but in 3.10 an index.
  int frame_owner;
  int code_first_line;
  int code_file;
  int code_name;    // The table of lines follows.
  int code_bytes;   // From 3.11, the instructions follow.
  int ascii_bytes;  // The headers of a string, which its characters follow.
  int unicode_bytes;
};

namespace {

constexpr PythonLayout kPythonLayouts[] = {
    {10, 24, PythonLayout::kNone, 24, 32, 96, PythonLayout::kNone, 40, 104, 112, 176, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 72, 112, 128, 184, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 68, 112, 128, 192, 40, 56},
    {13, 72, PythonLayout::kNone, 8, 0, 56, 70, 68, 112, 128, 200, 40, 56},
    {14, 72, PythonLayout::kNone, 8, 0, 56, 74, 68, 112, 128, 208, 40, 56},
};
// These are the same in all of those versions.
constexpr int kObjectType = 8;
constexpr int kTypeBasicSize = 32;
constexpr int kStringLength = 16;
constexpr int kStringState = 32;
constexpr int kBytesContent = 32;
constexpr int kNameToLineTable = 8;
constexpr uint8_t kFirstInternalOwner = 3;  // Such a frame only marks an entry to the interpreter.
constexpr uintptr_t kReferenceTags = 3;

constexpr size_t kMaxPythonFrames = 256;

template <typename T = const char*>
T FieldAt(const char* object, int offset) {
  T value;
  std::memcpy(&value, object + offset, sizeof(value));
  return value;
}

uint64_t HashOfEnds(std::string_view bytes) {
  std::array<uint64_t, 3> ends{};
  const size_t first = std::min(bytes.size(), sizeof(uint64_t));
  const size_t last = std::min(bytes.size(), 2 * sizeof(uint64_t));
  bytes.copy(reinterpret_cast<char*>(ends.data()), first);
  bytes.copy(reinterpret_cast<char*>(&ends[1]), last, bytes.size() - last);
  uint64_t hash = recording::StableHash(0, bytes.size());
  for (const uint64_t word : ends) hash = recording::StableHash(hash, word);
  return hash;
}

struct PythonString {
  PythonString(const PythonLayout& layout, const char* object) {
    constexpr uint8_t kCompact = 0x20, kAscii = 0x40;
    const auto state = FieldAt<uint8_t>(object, kStringState);
    if ((state & kCompact) == 0) return;  // Only a subclass of str keeps its characters elsewhere.
    character_bytes = state >> 2 & 7;
    bytes = {object + ((state & kAscii) != 0 ? layout.ascii_bytes : layout.unicode_bytes),
             FieldAt<size_t>(object, kStringLength) * character_bytes};
  }

  std::string Text() const {
    std::string text;
    for (size_t i = 0; i < bytes.size(); i += character_bytes) {
      char32_t character = 0;
      std::memcpy(&character, bytes.data() + i, character_bytes);
      // Python keeps the bytes of a path that are not UTF-8 as these surrogates.
      const bool is_byte = character < 0x80 || (character >= 0xdc80 && character <= 0xdcff);
      is_byte ? text.push_back(static_cast<char>(character)) : AppendUtf8(character, text);
    }
    return text;
  }

  size_t character_bytes = 1;
  std::string_view bytes;
};

}  // namespace

// Test releases and other people's variants may differ. A build without the GIL, or one that traces
// references, has larger objects.
const PythonLayout* FindPythonLayout(std::string_view version, int64_t code_bytes) {
  int minor = 0;
  if (!RE2::PartialMatch(std::string(version), R"(^3\.(\d+)\.\d+(?:rc\d+)?\+? )", &minor))
    return nullptr;
  const auto* const layout = std::ranges::find(kPythonLayouts, minor, &PythonLayout::minor_version);
  return layout != std::end(kPythonLayouts) && layout->code_bytes == code_bytes ? layout : nullptr;
}

PythonStack::PythonStack() {
  void* const get_version = dlsym(RTLD_DEFAULT, "Py_GetVersion");
  if (get_version == nullptr) return;
  const std::string version = reinterpret_cast<const char* (*)()>(get_version)();
  interpreter_ = dlsym(RTLD_DEFAULT, "PyEval_EvalCode");
  code_type_ = dlsym(RTLD_DEFAULT, "PyCode_Type");
  thread_state_ = reinterpret_cast<decltype(thread_state_)>(
      dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  line_of_ = reinterpret_cast<decltype(line_of_)>(dlsym(RTLD_DEFAULT, "PyCode_Addr2Line"));
  if (code_type_ != nullptr && thread_state_ != nullptr && line_of_ != nullptr &&
      PythonExitGuard::Prepare()) {
    layout_ = FindPythonLayout(
        version, FieldAt<int64_t>(static_cast<const char*>(code_type_), kTypeBasicSize));
  }
  if (layout_ == nullptr) unknown_version_ = version.substr(0, version.find(" ("));
}

template <typename Visit>
void PythonStack::ForEachFrame(Visit visit) const {
  if (layout_ == nullptr) return;
  const PythonLayout& layout = *layout_;
  const PythonExitGuard guard;
  const char* const thread = guard.safe() ? thread_state_() : nullptr;
  const char* frame = thread != nullptr ? FieldAt(thread, layout.thread_frame) : nullptr;
  if (frame != nullptr && layout.cframe_frame != PythonLayout::kNone)
    frame = FieldAt(frame, layout.cframe_frame);
  const bool is_object = layout.frame_owner == PythonLayout::kNone;  // As frames are in 3.10.
  for (size_t depth = 0; frame != nullptr && depth < kMaxPythonFrames;
       frame = FieldAt(frame, layout.frame_outer), ++depth) {
    if (!is_object && FieldAt<uint8_t>(frame, layout.frame_owner) >= kFirstInternalOwner) continue;
    const char* code = FieldAt(frame, layout.frame_code);
    code -= reinterpret_cast<uintptr_t>(code) & kReferenceTags;
    if (code == nullptr || FieldAt(code, kObjectType) != code_type_) continue;
    visit(code, is_object ? 2 * FieldAt<int>(frame, layout.frame_instruction)
                          : static_cast<int>(FieldAt(frame, layout.frame_instruction) -
                                             (code + layout.code_bytes)));
  }
}

// Python may free code and give its address to other code, as it does for a notebook's cells. So
// the fingerprint also has a little of what the code holds.
uint64_t PythonStack::Fingerprint() const {
  uint64_t fingerprint = 0;
  ForEachFrame([&](const char* code, int offset) {
    const PythonLayout& layout = *layout_;
    const char* const table = FieldAt(code, layout.code_name + kNameToLineTable);
    const uint64_t place = uint64_t{FieldAt<uint32_t>(code, layout.code_first_line)} << 32 |
                           static_cast<uint32_t>(offset);
    const uint64_t file = HashOfEnds(PythonString(layout, FieldAt(code, layout.code_file)).bytes);
    const uint64_t lines =
        HashOfEnds({table + kBytesContent, FieldAt<size_t>(table, kStringLength)});
    const uint64_t frame = recording::StableHash(reinterpret_cast<uintptr_t>(code) + lines, place) +
                           recording::StableHash(file, FieldAt<uint64_t>(code, layout.code_name));
    fingerprint = recording::StableHash(fingerprint, frame);
  });
  return fingerprint;
}

std::vector<recording::HostFrame> PythonStack::Frames() const {
  std::vector<recording::HostFrame> frames;
  ForEachFrame([&](const char* code, int offset) {
    const int line = line_of_(code, offset);
    if (line <= 0) return;  // The interpreter has made this code for itself.
    std::string file = PythonString(*layout_, FieldAt(code, layout_->code_file)).Text();
    std::error_code ignored;
    if (!file.starts_with('/') && file.ends_with(".py"))
      file = std::filesystem::absolute(file, ignored);
    frames.push_back({.kind = recording::HostFrame::Kind::kPython,
                      .function = PythonString(*layout_, FieldAt(code, layout_->code_name)).Text(),
                      .file = std::move(file),
                      .line = static_cast<uint32_t>(line)});
  });
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace warpline::sampling
