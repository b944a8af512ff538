// Messages for words on the command line that mean nothing, with what was probably meant.

#ifndef WARPLINE_CLI_MISTYPED_H_
#define WARPLINE_CLI_MISTYPED_H_

#include <string>
#include <vector>

#include "cli/command.h"

namespace warpline::cli {

// " Did you mean NAME?" for the one of `names` that is nearest to `typed`. Empty if none is near.
std::string DidYouMean(const std::string& typed, const std::vector<std::string>& names);

// For a `word` that stands where the name of one of `commands` belongs.
std::string UnknownCommand(const std::string& word, const std::vector<Command>& commands);

// For the `words` that `command` has no use for, in the order in which they were typed.
std::string UnusedArguments(const std::vector<std::string>& words, const Command& command);

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_MISTYPED_H_
