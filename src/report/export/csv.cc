#include <ostream>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "report/fields.h"
#include "report/report.h"
#include "report/selection.h"
#include "report/sources.h"
#include "report/text.h"

namespace warpline::report {
namespace {

using CsvRow = std::vector<std::string>;

std::string CsvText(std::string_view bytes) {
  std::string text = Printable(bytes);
  // A spreadsheet would run such a cell as a formula, quoted or not.
  const size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && text.find_first_of("=+-@") == first) text.insert(0, "'");
  return text.empty() ? "" : '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

std::string CsvNumber(std::optional<uint64_t> number) {
  return number ? std::to_string(*number) : "";
}

// All known reasons, so that the columns are the same from one file to the next, and any others.
std::set<std::string> CsvStallReasons(const Results& results) {
  std::set<std::string> reasons;
  for (const StallDescription& info : KnownStalls()) reasons.emplace(info.reason);
  for (const Kernel& kernel : results.kernels) {
    for (const Stall& stall : kernel.cost.stalls) reasons.insert(stall.reason);
  }
  return reasons;
}

void AppendCsvCost(CsvRow& row, const Kernel& kernel, const Cost& cost,
                   const std::vector<std::string_view>& metrics,
                   const std::set<std::string>& reasons) {
  for (const uint64_t ns : {cost.time_ns, cost.caused_ns}) {
    row.push_back(IsKnownTime(kernel, ns) ? CsvNumber(ns) : "");
  }
  row.push_back(CsvNumber(cost.samples));
  for (const std::string_view metric : metrics) row.push_back(CsvNumber(CountOf(cost, metric)));
  for (const std::string& reason : reasons) {
    row.push_back(CsvNumber(StallSamples(cost, reason)));
  }
}

}  // namespace

void WriteCsv(std::ostream& out, const Results& results, const ReportOptions& options) {
  const std::set<std::string> reasons = CsvStallReasons(results);
  const std::vector<std::string_view> metrics = MetricColumns();
  out << "kernel,mangled_name,launches,time_source,file,line,function,source,time_ns,caused_ns,"
         "samples";
  for (const std::string_view metric : metrics) out << ',' << metric;
  for (const std::string& reason : reasons) out << ',' << CsvText("stall_" + reason);
  out << ",counts_source,depends_on\n";

  Sources sources(results.files);
  for (const Kernel& kernel : Top(results.kernels, options.top)) {
    const CsvRow first_cells = {CsvText(kernel.short_name), CsvText(kernel.mangled_name),
                                CsvNumber(kernel.launches), NameOf(kernel.time_source)};
    const auto write = [&](const Line& line) {
      const std::optional<Location>& at = line.location;
      CsvRow row = first_cells;
      row.insert(row.end(),
                 {at ? CsvText(results.files[at->file].path) : "", at ? CsvNumber(at->line) : "",
                  CsvText(line.function), at ? CsvText(sources.Unindented(*at)) : ""});
      AppendCsvCost(row, kernel, line.cost, metrics, reasons);
      row.emplace_back(NameOf(kernel.counts_source).value_or(""));
      row.push_back(line.depends_on ? CsvText(line.depends_on->text) : "");
      out << absl::StrJoin(row, ",") << '\n';
    };
    if (kernel.lines.empty()) write({.cost = kernel.cost});
    for (const uint32_t line : TopLines(kernel, options.top)) write(kernel.lines[line]);
  }
}

}  // namespace warpline::report
