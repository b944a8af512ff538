// A command of `warpline`, as plain data: help, parsing and shell completion all come from it.
//
//   Command MergeCommand() {
//     auto args = std::make_shared<MergeArgs>();
//     return {.name = "merge",
//             .summary = "Combine recordings into one",
//             .examples = {"warpline merge rank*.wlp -o job.wlp"},
//             .flags = {{"FILE", &args->files, "Recordings", {.required = true}},
//                       {"-o,--output", &args->output, "Where to write", {.value = "OUT"}}},
//             .run = [args] { return Merge(*args); }};
//   }

#ifndef WARPLINE_CLI_COMMAND_H_
#define WARPLINE_CLI_COMMAND_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "warpline/results.h"

namespace warpline::cli {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

struct Flag {
  struct Rules {
    std::string value;  // What help calls the value. FILE, OUT and DIR complete as paths.
    std::vector<std::string> choices;
    bool required = false;
    bool is_input = false;  // The value names a file to read, and "-" is standard input.
  };

  std::string names;  // "-o,--output", or with no dash a positional argument.
  // Holds the default, and receives the value. A bool is a switch. A vector takes all remaining
  // positional arguments, or one value each time that its flag is given. Numbers are not negative.
  std::variant<bool*, std::string*, std::vector<std::string>*, uint64_t*, std::optional<double>*>
      target;
  std::string help;
  Rules rules;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Flag> flags;
  // From the first positional argument on, nothing is a flag: those belong to another program.
  bool ends_with_program = false;
  std::function<int()> run;  // Keeps the flags' targets alive. Returns the exit status.
};

// Writes "warpline: MESSAGE" to standard error, made safe for a terminal.
void Warn(const std::string& message);
// Warns of all but the notes, for a format that has no place for them.
void WarnOfLosses(const std::vector<Warning>& warnings);

// Each warns, and returns the exit status that goes with it.
int Fail(const std::string& message);
int FailUsage(const std::string& message);
int ExitStatus(const absl::Status& status);  // Silent on success.

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_COMMAND_H_
