// The one file that includes CLI11, which is slow to compile.

#include "cli/dispatch.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/mistyped.h"

namespace warpline::cli {
namespace {

// Each stores one value, or says what was expected in its place.
const char* StoreValue(const std::string& /*text*/, bool* target) {
  *target = true;
  return nullptr;
}
const char* StoreValue(const std::string& text, std::string* target) {
  *target = text;
  return nullptr;
}
const char* StoreValue(const std::string& text, std::vector<std::string>* target) {
  target->push_back(text);
  return nullptr;
}
const char* StoreValue(const std::string& text, uint64_t* target) {
  return absl::SimpleAtoi(text, target) ? nullptr : "a whole number, 0 or more";
}
const char* StoreValue(const std::string& text, std::optional<double>* target) {
  double& value = target->emplace();
  const bool valid = absl::SimpleAtod(text, &value) && std::isfinite(value) && value >= 0;
  return valid ? nullptr : "a number, 0 or more";
}

void StoreFlag(const Flag& flag, const std::string& text) {
  const auto refuse = [&](const std::string& expected) {
    throw CLI::ValidationError(absl::StrCat(flag.names.substr(flag.names.rfind(',') + 1), " takes ",
                                            expected, ", not '", text, "'.",
                                            DidYouMean(text, flag.rules.choices)));
  };
  const std::vector<std::string>& choices = flag.rules.choices;
  if (!choices.empty() && std::find(choices.begin(), choices.end(), text) == choices.end()) {
    refuse("one of " + absl::StrJoin(choices, ", "));
  }
  const std::string value = flag.rules.is_input && text == "-" ? "/dev/stdin" : text;
  const char* expected =
      std::visit([&](auto* target) { return StoreValue(value, target); }, flag.target);
  if (expected != nullptr) refuse(expected);
}

void DeclareFlag(CLI::App& app, const Flag& flag) {
  if (std::holds_alternative<bool*>(flag.target)) {
    app.add_flag_callback(
        flag.names, [&flag] { StoreFlag(flag, ""); }, flag.help);
    return;
  }
  const CLI::callback_t store = [&flag](const CLI::results_t& values) {
    for (const std::string& value : values) StoreFlag(flag, value);
    return true;
  };
  CLI::Option* option = app.add_option(flag.names, store, flag.help)->required(flag.rules.required);
  if (std::holds_alternative<std::vector<std::string>*>(flag.target)) {
    option->take_all();
    if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
  }
  if (option->get_positional()) return;
  const Flag::Rules& rules = flag.rules;
  option->type_name(rules.choices.empty() ? rules.value : absl::StrJoin(rules.choices, "|"));
}

std::string ExamplesFooter(const std::vector<std::string>& examples) {
  return examples.empty() ? "" : "Examples:\n  " + absl::StrJoin(examples, "\n  ");
}

// A word that was not understood comes first, since it is the likely cause of any other error.
std::string Explain(const CLI::ParseError& error, const CLI::App& app,
                    const std::string& first_word, const std::vector<Command>& commands) {
  const std::vector<std::string> unused = app.remaining(/*recurse=*/true);
  const auto command = std::ranges::find(commands, first_word, &Command::name);
  if (command == commands.end()) {
    return UnknownCommand(first_word, commands) + "\nSee `warpline --help`.";
  }
  return absl::StrCat(
      app.remaining_size(/*recurse=*/true) > 0 ? UnusedArguments(unused, *command) : error.what(),
      "\nSee `warpline ", command->name, " --help`.");
}

}  // namespace

int Dispatch(const std::vector<Command>& commands, int argc, char** argv) {
  CLI::App app("warpline shows where CUDA kernels spend their time, and why, line by line.",
               "warpline");
  app.set_version_flag("--version", "warpline " WARPLINE_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("REQUIRED", "");
  std::vector<std::string> first_examples;
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary)->group("Commands");
    parser->footer(ExamplesFooter(command.examples))->positionals_at_end(command.ends_with_program);
    for (const Flag& flag : command.flags) DeclareFlag(*parser, flag);
    if (!command.examples.empty()) first_examples.push_back(command.examples.front());
  }
  app.footer(ExamplesFooter(first_examples) + "\n\n`warpline COMMAND --help` says more.");

  const auto chosen = [&app] {
    return app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name();
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return FailUsage(Explain(error, app, argc > 1 ? argv[1] : "", commands));
  }
  for (const Command& command : commands) {
    if (command.name == chosen()) return command.run();
  }
  std::cerr << app.help();
  return kExitUsage;
}

}  // namespace warpline::cli
