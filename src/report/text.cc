#include "report/text.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "absl/strings/str_cat.h"

namespace warpline::report {
namespace {

constexpr size_t kTabWidth = 4;
constexpr char kEllipsis[] = "…";
constexpr char kReplacement[] = "\uFFFD";

// Makes this thread read UTF-8, whatever locale the host program chose.
class Utf8Scope {
 public:
  Utf8Scope() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Scope() { uselocale(previous_); }
  Utf8Scope(const Utf8Scope&) = delete;
  Utf8Scope& operator=(const Utf8Scope&) = delete;

 private:
  locale_t previous_;
};

struct Glyph {
  size_t bytes = 1;
  size_t width = 1;
  bool printable = false;
};

// wcwidth takes these for harmless marks of no width.
bool ReordersText(wchar_t c) {
  return c == 0x061c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

Glyph FirstGlyph(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return {.printable = true};
  const Utf8Scope utf8;
  wchar_t c = 0;
  std::mbstate_t state{};
  const size_t bytes = std::mbrtowc(&c, text.data(), text.size(), &state);
  if (bytes == 0 || bytes > text.size()) return {};
  const int width = wcwidth(c);
  if (width < 0 || ReordersText(c)) return {.bytes = bytes};
  return {.bytes = bytes, .width = static_cast<size_t>(width), .printable = true};
}

// The longest start of `text` that fits `width` columns.
std::string_view Head(std::string_view text, size_t width) {
  size_t end = 0;
  while (end < text.size()) {
    const Glyph glyph = FirstGlyph(text.substr(end));
    if (glyph.width > width) break;
    width -= glyph.width;
    end += glyph.bytes;
  }
  return text.substr(0, end);
}

// Removes one row from the start of `text`, and returns it. Rows end at a space if they can.
std::string_view TakeRow(std::string_view& text, size_t width) {
  std::string_view row = Head(text, std::max<size_t>(width, 2));
  if (row.size() < text.size()) {
    const size_t space = text.rfind(' ', row.size());
    if (space != std::string_view::npos && space > 0) row = row.substr(0, space);
  }
  text.remove_prefix(std::min(text.find_first_not_of(' ', row.size()), text.size()));
  return row.substr(0, row.find_last_not_of(' ') + 1);
}

std::string Padding(std::string_view text, size_t width) {
  return std::string(width - std::min(width, Width(text)), ' ');
}

}  // namespace

std::string Printable(std::string_view bytes) {
  std::string text;
  size_t column = 0;
  while (!bytes.empty()) {
    Glyph glyph = FirstGlyph(bytes);
    if (bytes[0] == '\t') {
      glyph.width = kTabWidth - column % kTabWidth;
      text.append(glyph.width, ' ');
    } else {
      text += glyph.printable ? bytes.substr(0, glyph.bytes) : kReplacement;
    }
    column += glyph.width;
    bytes.remove_prefix(glyph.bytes);
  }
  return text;
}

size_t Width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = FirstGlyph(text);
    width += glyph.width;
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string AlignLeft(std::string_view text, size_t width) {
  return std::string(text) + Padding(text, width);
}

std::string AlignRight(std::string_view text, size_t width) {
  return Padding(text, width).append(text);
}

std::string Clip(std::string_view text, size_t width) {
  if (Head(text, width).size() == text.size()) return std::string(text);
  return width == 0 ? "" : std::string(Head(text, width - 1)) + kEllipsis;
}

std::string ClipStart(std::string_view text, size_t width) {
  size_t left = Width(text);
  if (left <= width) return std::string(text);
  if (width == 0) return "";
  while (left >= width) {
    const Glyph glyph = FirstGlyph(text);
    left -= glyph.width;
    text.remove_prefix(glyph.bytes);
  }
  return kEllipsis + std::string(text);
}

std::string ClipMiddle(std::string_view text, size_t width) {
  if (Width(text) <= width) return std::string(text);
  const std::string_view head = Head(text, width / 2);
  return std::string(head) + ClipStart(text.substr(head.size()), width - Width(head));
}

std::string ClipKernelName(std::string_view name, size_t width) {
  constexpr size_t kLeastOfAPart = 7;
  if (Width(name) <= width) return std::string(name);
  const size_t bracket = name.ends_with(']') ? name.rfind(" [") : name.npos;
  std::string remark;
  if (bracket != name.npos) {
    const std::string_view inside = name.substr(bracket + 2, name.size() - bracket - 3);
    name = name.substr(0, bracket);
    const size_t spare = width - std::min(width, Width(name) + 3);
    remark = " [" + ClipStart(inside, std::max(spare, kLeastOfAPart)) + "]";
  }
  std::string_view argument = name.substr(std::min(name.find('<'), name.size()));
  const size_t least = Width(argument) + kLeastOfAPart;
  if (argument.find_first_of(",.") != argument.npos || least > width) argument = {};
  if (Width(argument) + kLeastOfAPart + Width(remark) > width) remark.clear();
  width -= Width(remark);
  if (argument.empty()) return ClipMiddle(name, width) + remark;
  name.remove_suffix(argument.size());
  return Clip(name, width - Width(argument)).append(argument) + remark;
}

std::string Wrap(std::string_view lead, std::string_view text, size_t width) {
  const size_t indent = std::min(Width(lead), width / 2);
  std::string out(lead);
  while (true) {
    out.append(TakeRow(text, width - indent)).push_back('\n');
    if (text.empty()) return out;
    out.append(indent, ' ');
  }
}

std::vector<std::string> BreakSource(std::string_view text, size_t width, size_t rows) {
  const size_t depth = std::min(text.find_first_not_of(' '), text.size());
  text.remove_prefix(depth);
  std::string indent(std::min(depth, width / 2), ' ');
  std::vector<std::string> pieces;
  do {
    const size_t room = width - indent.size();
    if (pieces.size() + 1 >= rows) {
      pieces.push_back(indent + Clip(text, room));
      break;
    }
    pieces.push_back(indent + std::string(TakeRow(text, room)));
    indent.resize(std::min(depth + 4, width / 2), ' ');
  } while (!text.empty());
  return pieces;
}

std::vector<std::string_view> SourceLines(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    lines.push_back(bytes.substr(0, end));
    bytes.remove_prefix(std::min(bytes.size(), end + (bytes.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return lines;
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string FileLabel(std::string_view path) {
  constexpr size_t kLeastOfAHash = 32;
  constexpr size_t kKept = 8;
  const std::string_view name = BaseName(path);
  const size_t end = name.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz");
  if (end == name.npos || end < kLeastOfAHash || name[end] != '.') return std::string(name);
  return std::string(name.substr(0, kKept)).append(kEllipsis).append(name.substr(end + 1));
}

std::string Paint(std::string_view text, Style style, bool color) {
  if (!color || style == Style::kPlain || text.empty()) return std::string(text);
  // In the order of Style. Good is blue, not green, so that it differs from hot for all readers.
  constexpr const char* kCodes[] = {"0", "1", "2", "1;31", "33", "1;34", "36"};
  return absl::StrCat("\x1b[", kCodes[static_cast<size_t>(style)], "m", std::string(text),
                      "\x1b[0m");
}

}  // namespace warpline::report
