// A trace of what the collector does, for bug reports. It goes to the file that WARPLINE_LOG names.

#ifndef WARPLINE_BASE_LOG_H_
#define WARPLINE_BASE_LOG_H_

#include <string_view>

namespace warpline {

inline constexpr char kLogVariable[] = "WARPLINE_LOG";

// Reads the variable. Until the first call, nothing is logged.
void ConfigureLog();

bool LogIsOn();

// Appends a line with the time, the process and the thread. It takes no lock, and keeps no file
// open, since the program may close descriptors that it does not know and use their numbers again.
void Log(std::string_view what, std::string_view detail) noexcept;

}  // namespace warpline

#endif  // WARPLINE_BASE_LOG_H_
