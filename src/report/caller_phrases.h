// What the text views and the page say of callers. The results are not yet Printable.

#ifndef WARPLINE_REPORT_CALLER_PHRASES_H_
#define WARPLINE_REPORT_CALLER_PHRASES_H_

#include <string>
#include <string_view>

#include "warpline/results.h"

namespace warpline::report {

inline constexpr std::string_view kApportionedMark = "≈";
inline constexpr std::string_view kApportionedMeaning =
    "a share of a kernel's time, which is split by launches because several callers launch it with "
    "the same shape";

// "model.py:41", or the function's name if it has no line.
std::string FramePlace(const HostFrame& frame);

// "model.py:41 in forward", or the function's name if it has no line.
std::string FrameName(const HostFrame& frame);

// Without its indentation.
std::string FrameText(const HostFrame& frame);

// Its frame's name, or else its operator.
std::string HostLineName(const Results& results, const HostLine& line);

// "Launched from model.py:41 (aten::copy_) 80%, model.py:50 20%." Empty if no caller is known.
std::string CallersSentence(const Results& results, const Kernel& kernel);

// The same in brief: "from model.py:41 and 1 more".
std::string MainCallerText(const Results& results, const Kernel& kernel);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_CALLER_PHRASES_H_
