// The formats of output, and the file names that stand for them. Extensions match in any case.

#ifndef WARPLINE_CLI_FORMATS_H_
#define WARPLINE_CLI_FORMATS_H_

#include <string>
#include <vector>

namespace warpline::cli {

// Whether `path` ends in an extension that files of `format` are given.
bool HasExtensionOf(const std::string& format, const std::string& path);

// The format to write to `path`: `chosen` if it is not empty, else the first of `formats` that the
// extension stands for, else "text". It warns if text goes to a name that promises something else.
std::string OutputFormat(const std::string& chosen, const std::string& path,
                         const std::vector<std::string>& formats);

// For a command that writes a recording: warns if `path` has the extension of a report.
void WarnIfNamedAsReport(const std::string& path);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_FORMATS_H_
