#include "report/timeline.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/attribution/timeline/script.h"

namespace warpline::report {
namespace {

class TimelineReport : public testing::Test, public attribution::Script {
 protected:
  TimelineReport() {
    process().info.end_ns += 10'000'000;
    process().setup_ns = 120'000'000;
    process().gpus[0].launches[{1, "solve"}][{}] = {.count = 1, .traced = {1, 2'000'000}};
    for (uint64_t i = 0; i < 20; ++i) Launch("scale", 900 + 4 * i, 1000 + 12 * i, 1010 + 12 * i);
    Add(Kind::kCall, "cudaMemcpy", 1000, 2238);
    Add(Kind::kCopy, "device to host", 1240, 2235).bytes = 4096;
    Launch("scale", 2239, 2244, 2254);
    Add(Kind::kRange, "read \x1b[2Jinput", 2260, 7000);
    Launch("solve", 7249, 7254, 9254);
  }

  std::string Written(decltype(&WriteTimelineText) write, size_t top = 0) {
    if (timeline.processes.empty()) Analyze();
    std::ostringstream out;
    write(out, results, timeline, {.top = top});
    return out.str();
  }

  // The events of that name.
  static nlohmann::json Events(const nlohmann::json& trace, const char* name) {
    nlohmann::json found = nlohmann::json::array();
    for (const nlohmann::json& event : trace.at("traceEvents")) {
      if (event.at("name") == name) found.push_back(event);
    }
    return found;
  }
};

TEST_F(TimelineReport, TextLeadsWithWhereTheTimeWent) {
  EXPECT_EQ(Written(WriteTimelineText),
            R"(script · 10.0 ms of wall time · warpline's set-up took 120 ms

GPU 0 · Test GPU
  kernels                2.21 ms   22%  ███████                         22 launches
  copies and memsets      995 µs   10%  ███                             1 in all
  idle                   6.79 ms   68%  ████████████████████
    before the first     1.00 ms   10%  ███
    between work         5.05 ms   50%  ███████████████
    after the last        746 µs    7%  ██

  On 1 stream, nothing overlapped a kernel. The usual gap between queued kernels is 2.00 µs.

     total      gaps   longest  cause       before → after
   5.00 ms         1   5.00 ms  host        scale → solve
                                            the host was in its own code, in range "read �[2Jinput"
   1.01 ms         1   1.01 ms  copy        scale → scale
                                            waiting for copy device to host
   38.0 µs        19   2.00 µs  launch      scale → scale
                                            issued, and on its way to the GPU

  ▸ Fusing the 21 launches of under 20 µs could save at most 248 µs, 3% of the time from the first
    work to the last.
)");
}

TEST_F(TimelineReport, TextStatesAClockErrorAndItsSize) {
  Launch("early", 9000, 8700, 8800);
  const std::string text = Written(WriteTimelineText);
  EXPECT_NE(text.find("began before it was issued, 1 time, by up to 300 µs (early)"), text.npos)
      << text;
  EXPECT_NE(text.find("nothing overlapped"), text.npos);
}

TEST_F(TimelineReport, JsonListsTheLongestGapsFirst) {
  const nlohmann::json json = nlohmann::json::parse(Written(WriteTimelineJson, 2));
  EXPECT_EQ(json.at("schema"), 1);
  EXPECT_EQ(json.at("gaps").size(), 2);
  EXPECT_EQ(json.at("gaps").at(1), nlohmann::json::parse(R"({
    "start_ns": 1238000, "duration_ns": 1006000, "cause": "copy", "before": "scale",
    "after": "scale", "detail": "copy device to host", "range": null, "stream": null,
    "process": 0, "gpu": 0})"));
  EXPECT_EQ(json.at("processes").at(0).at("gpus").at(0).at("gap_count"), 21);
}

TEST_F(TimelineReport, PerfettoJoinsALaunchToItsKernelAndItsLines) {
  Analyze();
  results.files = {{.path = "/src/solve.cu"}};
  results.kernels.at(0).lines.at(0).location = Location{0, 41};
  const nlohmann::json trace = nlohmann::json::parse(Written(WriteTimelinePerfetto));
  const nlohmann::json kernel = Events(trace, "solve").at(0);
  const nlohmann::json call = Events(trace, "cudaLaunchKernel").back();
  EXPECT_EQ(kernel.at("ts"), 7254);
  EXPECT_EQ(kernel.at("dur"), 2000);
  EXPECT_EQ(kernel.at("args").at("hottest lines"), "solve.cu:41 100%");
  EXPECT_EQ(kernel.at("bind_id"), call.at("bind_id"));
  EXPECT_TRUE(call.at("flow_out") == true && kernel.at("flow_in") == true);
}

TEST_F(TimelineReport, PerfettoGivesTrueOverlapInAStreamALaneOfItsOwn) {
  Launch("dependent", 7260, 9000, 9500).flags = Activity::kMayOverlapPrevious;
  const nlohmann::json trace = nlohmann::json::parse(Written(WriteTimelinePerfetto));
  EXPECT_NE(Events(trace, "dependent").at(0).at("tid"), Events(trace, "solve").at(0).at("tid"));
  EXPECT_EQ(Events(trace, "scale").at(0).at("tid"), Events(trace, "solve").at(0).at("tid"));
}

}  // namespace
}  // namespace warpline::report
