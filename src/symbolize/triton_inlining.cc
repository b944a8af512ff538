#include "symbolize/triton_inlining.h"

#include <cstdint>
#include <filesystem>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "symbolize/line_program.h"

namespace warpline::symbolize {
namespace {

auto SplitLines(std::string_view text) {
  return absl::StrSplit(absl::string_view(text.data(), text.size()), '\n');
}

re2::StringPiece Piece(absl::string_view text) { return {text.data(), text.size()}; }

// MLIR writes a byte past ASCII as a backslash and two hexadecimal digits.
std::string PathInIr(const std::string& written) {
  static const LazyRE2 kEscape{R"(\\([0-9A-F])([0-9A-F]))", RE2::Latin1};
  std::string path;
  for (size_t at = 0; at < written.size(); ++at) {
    const absl::string_view next = absl::string_view(written).substr(at, 3);
    if (next[0] != '\\' || !RE2::FullMatch(Piece(next), *kEscape)) {
      path += next[0];
      continue;
    }
    path += absl::HexStringToBytes(next.substr(1));
    at += 2;
  }
  return std::filesystem::path(path).lexically_normal();
}

// Names the function that a line is in.
class FunctionStarts {
 public:
  explicit FunctionStarts(std::string_view source_ir) {
    static const LazyRE2 kPlace{R"re((#loc\d*) = loc\("([^"]*)":(\d+):\d+\))re", RE2::Latin1};
    // A kernel has its own name. Others have their module before it, and "__" and types after it.
    static const LazyRE2 kBegin{
        R"re(  tt\.func (?:public @"?(\w+)|private @"?(?:[\w<>]+\.)*(_*[a-zA-Z0-9]\w*?)__))re",
        RE2::Latin1};
    static const LazyRE2 kEnd{R"(  \} loc\((#loc\d*)\))", RE2::Latin1};
    std::map<std::string, Place> place_by_label;
    std::map<std::string, std::string> name_by_label;
    std::string name;
    for (const absl::string_view text : SplitLines(source_ir)) {
      re2::StringPiece line = Piece(text);
      std::string label, path, helper;
      uint32_t number = 0;
      if (absl::StartsWith(text, "#loc") && RE2::Consume(&line, *kPlace, &label, &path, &number)) {
        place_by_label[label] = {PathInIr(path), number};
      } else if (absl::StartsWith(text, "  tt.func ")) {
        name = RE2::Consume(&line, *kBegin, &name, &helper) ? name + helper : "";
      } else if (absl::StartsWith(text, "  }") && RE2::Consume(&line, *kEnd, &label)) {
        name_by_label[label] = std::exchange(name, "");
      }
    }
    for (const auto& [label, function] : name_by_label) {
      if (const auto found = place_by_label.find(label); found != place_by_label.end()) {
        names_[found->second] = function.substr(0, kMaxNameBytes);
      }
    }
  }

  // Empty if it is unknown.
  std::string NameAt(const std::string& path, uint32_t line) const {
    const auto after = names_.upper_bound({path, line});
    if (after == names_.begin() || std::prev(after)->first.first != path) return "";
    return std::prev(after)->second;
  }

 private:
  static constexpr size_t kMaxNameBytes = 200;
  using Place = std::pair<std::string, uint32_t>;

  std::map<Place, std::string> names_;
};

class PtxFiles {
 public:
  explicit PtxFiles(std::string_view ptx) {
    static const LazyRE2 kFile{R"re(\.file\s+(\d+)\s+"([^"]*)")re", RE2::Latin1};
    re2::StringPiece rest(ptx.data(), ptx.size());
    uint32_t number = 0;
    for (std::string written; RE2::FindAndConsume(&rest, *kFile, &number, &written);) {
      const std::string& path = paths_[number] = NormalPath(written);
      const auto [entry, is_new] = by_name_.try_emplace(FileName(path), number);
      if (!is_new) entry->second.reset();
    }
  }

  const std::map<uint32_t, std::string>& paths() const { return paths_; }

  // Comments leave out the folder, so this finds nothing if two files have the same name.
  std::optional<uint32_t> Find(absl::string_view name) const {
    const auto found = by_name_.find(FileName(std::string(name)));
    return found != by_name_.end() ? found->second : std::nullopt;
  }

 private:
  static std::string FileName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

  std::map<uint32_t, std::string> paths_;
  std::map<std::string, std::optional<uint32_t>> by_name_;
};

class InliningWriter {
 public:
  InliningWriter(std::string_view ptx, std::string_view source_ir)
      : ptx_(ptx), files_(ptx), functions_(source_ir) {}

  std::string Write() && {
    for (const auto& [number, path] : files_.paths()) {
      absl::StrAppend(&out_, "file ", number, " ", absl::CEscape(path), "\n");
    }
    size_t ptx_line = 0;
    for (const absl::string_view line : SplitLines(ptx_)) {
      ++ptx_line;
      const absl::string_view statement = absl::StripAsciiWhitespace(line);
      if (absl::StartsWith(statement, ".loc")) WriteChain(ptx_line, statement);
    }
    return any_inlined_ ? std::move(out_) : "";
  }

 private:
  void WriteChain(size_t ptx_line, absl::string_view statement) {
    static const LazyRE2 kLoc{R"(\.loc\s+(\d+)\s+(\d+))", RE2::Latin1};
    static const LazyRE2 kCaller{R"((.*?):(\d+)(?::\d+)?[ \]]*)", RE2::Latin1};
    re2::StringPiece rest = Piece(statement);
    uint32_t file = 0, line = 0;
    if (!RE2::Consume(&rest, *kLoc, &file, &line)) return;
    const std::vector<absl::string_view> frames = absl::StrSplit(statement, " @[ ");
    if (frames.size() == 1) function_file_ = file;

    absl::StrAppend(&out_, "at ", ptx_line);
    WriteFrame(file, line);
    for (size_t i = 1; i < frames.size(); ++i) {
      std::string name;
      if (!RE2::FullMatch(Piece(frames[i]), *kCaller, &name, &line) || line == 0) continue;
      std::optional<uint32_t> caller = files_.Find(name);
      if (!caller && i + 1 == frames.size()) caller = function_file_;
      if (!caller) continue;
      WriteFrame(*caller, line);
      any_inlined_ = true;
    }
    out_ += '\n';
  }

  void WriteFrame(uint32_t file, uint32_t line) {
    const auto path = files_.paths().find(file);
    absl::StrAppend(&out_, " ", file, ":", line, ":",
                    path != files_.paths().end() ? functions_.NameAt(path->second, line) : "");
  }

  const std::string_view ptx_;
  const PtxFiles files_;
  const FunctionStarts functions_;
  std::optional<uint32_t> function_file_;  // That of the last line that was not inlined.
  bool any_inlined_ = false;
  std::string out_;
};

}  // namespace

std::string DescribeInlining(std::string_view ptx, std::string_view source_ir) {
  return InliningWriter(ptx, source_ir).Write();
}

}  // namespace warpline::symbolize
