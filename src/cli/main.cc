#include <exception>
#include <vector>

#include "cli/commands.h"
#include "cli/dispatch.h"

int main(int argc, char** argv) {
  namespace cli = warpline::cli;
  try {
    // In the order of --help.
    std::vector<cli::Command> commands;
    commands.push_back(cli::RunCommand());
    commands.push_back(cli::ReportCommand());
    commands.push_back(cli::AnnotateCommand());
    commands.push_back(cli::TimelineCommand());
    commands.push_back(cli::DiffCommand());
    commands.push_back(cli::MergeCommand());
    commands.push_back(cli::AttachCommand());
    commands.push_back(cli::ServeCommand());
    commands.push_back(cli::EnvCommand());
    commands.push_back(cli::EmulateCommand());
    commands.push_back(cli::SymbolizeCommand());
    commands.push_back(cli::DoctorCommand());
    commands.push_back(cli::CompletionCommand(commands));
    return cli::Dispatch(commands, argc, argv);
  } catch (const std::exception& error) {
    return cli::Fail(error.what());
  }
}
