#include <memory>
#include <ostream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace warpline::cli {
namespace {

// Empty for a positional argument.
std::vector<std::string> Spellings(const Flag& flag) {
  if (!flag.names.starts_with('-')) return {};
  return absl::StrSplit(flag.names, ',');
}

bool TakesValue(const Flag& flag) { return !std::holds_alternative<bool*>(flag.target); }

bool TakesPath(const Flag& flag) {
  return flag.rules.value == "FILE" || flag.rules.value == "OUT" || flag.rules.value == "DIR";
}

void WriteBashCase(std::ostream& out, const Command& command) {
  std::vector<std::string> all = {"--help"};
  std::string operands;
  out << "    " << command.name << ")\n      case $previous in\n";
  for (const Flag& flag : command.flags) {
    const std::vector<std::string> spellings = Spellings(flag);
    const std::string choices = absl::StrJoin(flag.rules.choices, " ");
    all.insert(all.end(), spellings.begin(), spellings.end());
    if (spellings.empty()) {
      operands = choices;
    } else if (TakesValue(flag) && !TakesPath(flag)) {
      out << "        " << absl::StrJoin(spellings, "|") << ") words='" << choices << "' ;;\n";
    }
  }
  out << "        *) if [[ $word == -* ]]; then words='" << absl::StrJoin(all, " ") << "'; else "
      << (operands.empty() ? "return" : "words='" + operands + "'") << "; fi ;;\n"
      << "      esac ;;\n";
}

// With no words to offer, the shell completes file names.
void WriteBashCompletion(std::ostream& out, const std::vector<Command>& commands) {
  out << "_warpline() {\n"
         "  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words\n"
         "  COMPREPLY=()\n"
         "  [[ \" ${COMP_WORDS[*]:0:$COMP_CWORD} \" == *' -- '* ]] && return\n"
         "  if ((COMP_CWORD == 1)); then\n"
         "    words='--help --version";
  for (const Command& command : commands) out << ' ' << command.name;
  out << "'\n  else case ${COMP_WORDS[1]} in\n";
  for (const Command& command : commands) WriteBashCase(out, command);
  out << "  esac; fi\n"
         "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _warpline warpline\n";
}

std::string FishQuoted(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}) + "'";
}

void WriteFishCompletion(std::ostream& out, const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    out << "complete -c warpline -f -n __fish_use_subcommand -a " << command.name << " -d "
        << FishQuoted(command.summary) << '\n';
    for (const Flag& flag : command.flags) {
      const std::vector<std::string> spellings = Spellings(flag);
      if (spellings.empty() && flag.rules.choices.empty()) continue;
      out << "complete -c warpline -n '__fish_seen_subcommand_from " << command.name << "'";
      for (const std::string& spelling : spellings) {
        out << (spelling.starts_with("--") ? " -l " + spelling.substr(2)
                                           : " -s " + spelling.substr(1));
      }
      if (TakesValue(flag)) out << (TakesPath(flag) ? " -r" : " -x");
      out << " -a '" << absl::StrJoin(flag.rules.choices, " ") << "' -d " << FishQuoted(flag.help)
          << '\n';
    }
  }
}

}  // namespace

Command CompletionCommand(const std::vector<Command>& commands) {
  auto shell = std::make_shared<std::string>();
  const auto write = [shell, &commands](std::ostream& out, bool /*color*/) {
    if (*shell == "fish") return WriteFishCompletion(out, commands);
    if (*shell == "zsh") out << "autoload -U +X bashcompinit && bashcompinit\n";
    WriteBashCompletion(out, commands);
  };
  return {.name = "completion",
          .summary = "Print a script that completes warpline's commands in a shell",
          .examples = {"source <(warpline completion bash)", "warpline completion fish | source"},
          .flags = {{"SHELL",
                     shell.get(),
                     "bash, zsh or fish",
                     {.choices = {"bash", "zsh", "fish"}, .required = true}}},
          .run = [write] { return ExitStatus(WriteStandardOutput(write)); }};
}

}  // namespace warpline::cli
