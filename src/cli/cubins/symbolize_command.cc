#include <algorithm>
#include <memory>

#include "absl/strings/str_format.h"
#include "cli/commands.h"
#include "cli/cubins/cubin_file.h"
#include "cli/formats.h"
#include "cli/output.h"
#include "report/json_writer.h"
#include "report/text.h"
#include "symbolize/cubin.h"
#include "symbolize/names.h"

namespace warpline::cli {
namespace {

using symbolize::Cubin;
using symbolize::kInstructionBytes;

struct SymbolizeArgs {
  std::string cubin;
  std::string format;
  std::string output;
};

void WriteFramesJson(std::ostream& out, const Cubin& cubin) {
  report::JsonWriter json(out);
  json.Array(cubin.functions(), [&](const symbolize::Function& function) {
    for (uint32_t pc = 0; pc < function.code.size(); pc += kInstructionBytes) {
      json.Object([&] {
        json.Field("function", function.name);
        json.Field("pc", pc);
        json.Key("frames").Objects(cubin.Frames(function, pc), [&](const symbolize::Frame& frame) {
          json.Field("file", cubin.files()[frame.file].path);
          json.Field("line", frame.line);
          frame.function.empty() ? json.Key("function").Null()
                                 : json.Field("function", frame.function);
        });
      });
    }
  });
}

// Instructions in a row that share an inline chain share an entry.
void WriteFramesText(std::ostream& out, const Cubin& cubin) {
  const auto same = [](const symbolize::Frame& a, const symbolize::Frame& b) {
    return a.file == b.file && a.line == b.line && a.function == b.function;
  };
  for (const symbolize::Function& function : cubin.functions()) {
    out << report::Printable(symbolize::Demangle(function.name)) << '\n';
    for (uint32_t first = 0, end = 0; first < function.code.size(); first = end) {
      const std::vector<symbolize::Frame> frames = cubin.Frames(function, first);
      do {
        end += kInstructionBytes;
      } while (end < function.code.size() &&
               std::ranges::equal(frames, cubin.Frames(function, end), same));
      std::string lead = absl::StrFormat("  %04x-%04x  ", first, end - kInstructionBytes);
      if (frames.empty()) out << lead << "no line\n";
      for (const symbolize::Frame& frame : frames) {
        out << lead << report::Printable(cubin.files()[frame.file].path) << ':' << frame.line
            << (frame.function.empty() ? "" : "  ")
            << report::Printable(symbolize::ShortName(frame.function)) << '\n';
        lead = "               inlined at ";
      }
    }
  }
}

int RunSymbolize(const SymbolizeArgs& args) {
  const absl::StatusOr<CubinFile> file = OpenCubinFile(args.cubin);
  if (!file.ok()) return ExitStatus(file.status());
  if (!file->cubin->has_lines()) Warn(args.cubin + " has no line table. Build it with -lineinfo.");
  const std::string format = OutputFormat(args.format, args.output, {"json"});
  return ExitStatus(
      WriteOutput(args.output, format, {args.cubin}, [&](std::ostream& out, bool /*color*/) {
        (format == "json" ? WriteFramesJson : WriteFramesText)(out, *file->cubin);
      }));
}

}  // namespace

Command SymbolizeCommand() {
  auto args = std::make_shared<SymbolizeArgs>();
  return {.name = "symbolize",
          .summary = "List the source line and inline chain of each instruction of a cubin",
          .examples = {"warpline symbolize solve.cubin",
                       "warpline symbolize solve.cubin --format json"},
          .flags = {{"CUBIN",
                     &args->cubin,
                     "As from `nvcc -cubin -lineinfo`",
                     {.required = true, .is_input = true}},
                    {"--format",
                     &args->format,
                     "Default: the extension of OUT, else text",
                     {.choices = {"text", "json"}}},
                    {"-o,--output",
                     &args->output,
                     "Write to this file, not to standard output",
                     {.value = "OUT"}}},
          .run = [args] { return RunSymbolize(*args); }};
}

}  // namespace warpline::cli
