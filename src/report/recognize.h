#ifndef WARPLINE_REPORT_RECOGNIZE_H_
#define WARPLINE_REPORT_RECOGNIZE_H_

#include <string>
#include <string_view>

namespace warpline::report {

// How much of a file IsEarlierOutput needs.
inline constexpr size_t kRecognizedBytes = 16 << 10;

// The comment in the gzip header of a pprof file.
inline constexpr std::string_view kGzipComment = "warpline";

// Whether a file that begins with these bytes is a report or an export of warpline's, in any
// format. Such a file can be made again, so it may be replaced.
bool IsEarlierOutput(const std::string& start);

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_RECOGNIZE_H_
