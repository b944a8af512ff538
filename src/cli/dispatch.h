#ifndef WARPLINE_CLI_DISPATCH_H_
#define WARPLINE_CLI_DISPATCH_H_

#include <vector>

#include "cli/command.h"

namespace warpline::cli {

// Parses the command line and runs the command that it names. Returns the exit status.
int Dispatch(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_DISPATCH_H_
