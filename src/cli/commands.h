// The commands, each in a file of its own. main.cc lists them.

#ifndef WARPLINE_CLI_COMMANDS_H_
#define WARPLINE_CLI_COMMANDS_H_

#include <vector>

#include "cli/command.h"

namespace warpline::cli {

Command RunCommand();
Command AttachCommand();
Command ServeCommand();
Command EnvCommand();
Command ReportCommand();
Command AnnotateCommand();
Command TimelineCommand();
Command DiffCommand();
Command MergeCommand();
Command EmulateCommand();
Command SymbolizeCommand();
Command DoctorCommand();

// `commands` must outlive the result.
Command CompletionCommand(const std::vector<Command>& commands);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_COMMANDS_H_
