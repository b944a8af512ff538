// report_write_page gather|markup|large|emulated|unsampled: writes a page of made-up results, for
// the browser tests.

#include <iostream>
#include <string>

#include "report/page/html.h"
#include "tests/report/made_up.h"

int main(int argc, char** argv) {
  namespace report = warpline::report;
  const std::string kind = argc > 1 ? argv[1] : "";
  const warpline::Results results =
      kind == "large"       ? report::LargeResults(1000, 20'000)
      : kind == "emulated"  ? report::EmulatedResults()
      : kind == "unsampled" ? report::UnsampledResults()
      : kind == "markup" ? report::ResultsFullOf(R"(</script><!--"'><img src=x onerror=alert(1)>)")
                         : report::GatherResults();
  report::WriteHtml(std::cout, results, {}, nullptr, nullptr);
}
