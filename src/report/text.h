// Text for terminals. Whatever came from a recording (source, names, paths, messages) passes
// through Printable before it is written; the other functions here expect such text.

#ifndef WARPLINE_REPORT_TEXT_H_
#define WARPLINE_REPORT_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace warpline::report {

inline constexpr size_t kPageWidth = 100;

// One line of valid UTF-8 that cannot steer a terminal. Tabs become spaces. Control characters,
// those that reorder text, and bytes that are not UTF-8 each become U+FFFD.
std::string Printable(std::string_view bytes);

// The columns that `text` takes on a terminal.
size_t Width(std::string_view text);

// Pad with spaces to `width` columns. Longer text is left as it is.
std::string AlignLeft(std::string_view text, size_t width);
std::string AlignRight(std::string_view text, size_t width);

// Cut to at most `width` columns, with an ellipsis in place of the end, or of the start.
std::string Clip(std::string_view text, size_t width);
std::string ClipStart(std::string_view text, size_t width);
// The same with the ellipsis in the middle, for names whose ends tell them apart.
std::string ClipMiddle(std::string_view text, size_t width);

// The same for a kernel's short name. A remark in brackets gives way first, and a lone template
// argument last, since that is the functor that tells what a generic kernel does.
std::string ClipKernelName(std::string_view name, size_t width);

// `text` broken at spaces into lines of at most `width` columns, each ended by a newline. The
// first starts with `lead`, and the others with as many spaces.
std::string Wrap(std::string_view lead, std::string_view text, size_t width = kPageWidth);

// A line of code in at least one and at most `rows` pieces of `width` columns. The later ones are
// indented, and the last is cut if need be.
std::vector<std::string> BreakSource(std::string_view text, size_t width, size_t rows);

// The lines of a source file as a compiler numbers them, without their ends or a byte order mark.
// They are raw bytes still.
std::vector<std::string_view> SourceLines(std::string_view bytes);

// What follows the last slash.
std::string_view BaseName(std::string_view path);
// The same with a hash cut short, as in "bb08ba72…cubin.cu". CuPy and torch.compile name files so.
std::string FileLabel(std::string_view path);

enum class Style { kPlain, kBold, kDim, kHot, kWarm, kGood, kAccent };

// `text` in `style` if `color` is set. Align first: the result's Width is not that of `text`.
std::string Paint(std::string_view text, Style style, bool color);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_TEXT_H_
