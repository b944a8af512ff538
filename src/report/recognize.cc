#include "report/recognize.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace warpline::report {
namespace {

// A pattern for how each output begins. The first paragraph of a text may wrap at any space.
constexpr std::array kBeginnings{
    // `report` and `annotate`
    R"((.+\n){0,2}.* on\sthe\sGPU.*(\n.*)?\s·\s)",
    R"((.+\n){0,2}(.*\s)?no\skernels\sto\sshow\s)",
    // `diff`, `timeline`, `emulate` and `symbolize`
    R"(GPU time .* → .* · |Nothing to compare: a profile)",
    R"((.+\n){0,2}.*·\s\S+\s\S+\sof\swall\stime)",
    R"((.+\n){0,2}.*·\semulated\n)",
    R"(.+\n  0000-[0-9a-f]{4,}  )",
    // Markdown and SARIF
    R"(## warpline (profile|comparison)\n)",
    R"(\{"version":"2.1.0",[^\[]*\[\s*\{"tool":\{"driver":\{"name":"warpline")",
    // JSON
    R"re(\{"schema":\d+,\s*"(time_ns|old_ns|processes)":)re",
    R"(\{"displayTimeUnit":"ns","traceEvents":\[\s*\{"ph":"M")",
    R"(\[\s*\{"function":".*","pc":0,"frames":)",
    // The page, CSV, folded stacks and pprof
    R"(<!doctype html>\n(.*\n){1,8}<title>warpline)",
    R"(kernel,mangled_name,launches,)",
    R"(([^ ;\n][^\n]* \d+\n)*[^\n]*;[^;\n]+:\d+ \d+\n)",
    R"(\x1f\x8b\x08\x10\C{6}warpline\x00)",
};

}  // namespace

bool IsEarlierOutput(const std::string& start) {
  // Latin-1 compares byte by byte, which suits both the binary format and UTF-8.
  return std::ranges::any_of(kBeginnings, [&](const char* beginning) {
    re2::StringPiece rest(start);
    return RE2::Consume(&rest, RE2(beginning, RE2::Latin1));
  });
}

}  // namespace warpline::report
