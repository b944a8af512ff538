// Stands in for a profiled program and its injected library, so that tests of `warpline run` choose
// exactly what is in a part, and when. It does what its arguments say, in order.

#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <sstream>
#include <string>

#include "recording/file.h"
#include "sampling/launcher_protocol.h"

namespace warpline {
namespace {

volatile std::sig_atomic_t signals_received = 0;

class Part {
 public:
  explicit Part(sampling::LauncherRequest request) : request_(std::move(request)) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    info_ = {.program = "part_writer",
             .host = host.data(),
             .pid = static_cast<uint32_t>(getpid()),
             .rank = sampling::RankFromEnvironment(),
             .collect = request_.counts_only
                            ? recording::Collect::kCounts
                            : static_cast<recording::Collect>(request_.options.collect)};
    path_ = request_.parts_folder / (info_.host + "." + std::to_string(getpid()) + ".wlp");
    writer_ = recording::Writer::Create(path_).value();
    Append({});
  }

  void Do(const std::string& verb, const std::string& value) {
    recording::Recording facts;
    if (verb == "work" && request_.counts_only) {
      facts.counts[{kernel_}].functions[kernel_][recording::metric::kInstructions][0] = 7;
    } else if (verb == "work") {
      const uint64_t samples = std::stoull(value);
      facts.samples[{kernel_}]["wait"][0].samples = samples;
      recording::Gpu& gpu = facts.processes[id_].gpus[0];
      gpu.device = {.name = "Test GPU", .sm_version = 90, .sm_count = 1, .clock_khz = 1000000};
      gpu.busy[kernel_] = {samples, samples << 16};
      gpu.launches[kernel_][{{1, 1, 1}, {32, 1, 1}}] = {.count = 1, .blocks = 1};
    } else if (verb == "cubin") {
      facts.cubins[kernel_.cubin] = (std::ostringstream() << std::ifstream(value).rdbuf()).str();
    } else if (verb == "problem") {
      facts.problems.insert({"test", value});
    } else if (verb == "stuck" && request_.counts_only) {
      std::ofstream(path_.string() + sampling::kCountingSuffix).put('\n');
      pause();
    } else if (verb == "full") {
      std::filesystem::remove(request_.parts_folder / sampling::kAllWrittenFile);
    } else if (verb == "options") {
      const CollectOptions& o = request_.options;
      std::cout << static_cast<int>(o.collect) << " " << o.kernel << " " << o.skip << " "
                << o.launches << " " << o.manual_start << " " << o.period << " "
                << static_cast<int>(o.count) << " " << o.count_launch << " "
                << o.count_budget.count() << "\n";
    }
    Append(std::move(facts));
  }

  void Finish() {
    info_.complete = true;
    Append({});
  }

 private:
  void Append(recording::Recording facts) {
    facts.processes[id_].info = info_;
    if (!writer_->Append(facts).ok()) std::abort();
  }

  const recording::FunctionKey kernel_{1, "scale"};
  const uint64_t id_ = std::random_device()();
  sampling::LauncherRequest request_;
  recording::ProcessInfo info_;
  std::filesystem::path path_;
  std::unique_ptr<recording::Writer> writer_;
};

// Prints how many signals arrive, from the first until a while after.
void CountSignals() {
  struct sigaction action {};
  action.sa_handler = [](int) { signals_received = signals_received + 1; };
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaction(number, &action, nullptr);
  usleep(100'000);  // The command has settled by then.
  std::ofstream("ready").put('\n');
  while (signals_received == 0) usleep(1000);
  for (int i = 0; i < 30; ++i) usleep(10'000);
  std::cout << "signals: " << signals_received << "\n";
}

}  // namespace
}  // namespace warpline

int main(int argc, char** argv) {
  const auto request = warpline::sampling::RequestFromEnvironment();
  if (!request) return 0;
  warpline::Part part(*request);
  int status = 0;
  for (int i = 1; i < argc; ++i) {
    std::istringstream word(argv[i]);  // VERB or VERB=VALUE
    std::string verb;
    std::string value;
    std::getline(std::getline(word, verb, '='), value);
    if (verb == "exit") status = std::stoi(value);
    if (verb == "raise") raise(std::stoi(value));
    if (verb == "signals") warpline::CountSignals();
    if (verb == "touch") std::ofstream(value).put('\n');
    while (verb == "await" && !std::filesystem::exists(value)) usleep(5000);
    part.Do(verb, value);
  }
  part.Finish();
  return status;
}
