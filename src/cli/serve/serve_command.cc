#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "cli/attach/job.h"
#include "cli/commands.h"
#include "cli/process/child.h"
#include "cli/serve/http_server.h"
#include "cli/serve/scrape.h"
#include "cli/serve/token.h"

namespace warpline::cli {
namespace {

constexpr char kProfilePath[] = "/debug/pprof/profile";
constexpr int kDefaultSeconds = 30;  // As Go's own handler has it.
constexpr int kMostSeconds = 600;

struct ServeArgs {
  uint64_t pid = 0;
  std::string listen = "127.0.0.1:6060";
  std::string token_file;
  std::optional<double> fraction;
  uint64_t most_recordings = 2000;
  bool no_callers = false;
};

class ProfileEndpoint {
 public:
  ProfileEndpoint(const Job& job, const Token& token, ScrapeOptions options)
      : token_(token), scraper_(job, std::move(options)) {}

  std::variant<HttpResponse, HttpServer::SlowWork> Answer(const HttpRequest& request) {
    if (!token_.IsIn(request.authorization)) {
      return HttpResponse{
          401, "Give the token of `warpline serve`, as a bearer token or as a password."};
    }
    if (request.path != kProfilePath)
      return HttpResponse{404, absl::StrCat("warpline answers only ", kProfilePath, "?seconds=N.")};
    int seconds = kDefaultSeconds;
    const auto given = request.query.find("seconds");
    if ((given != request.query.end() && !absl::SimpleAtoi(given->second, &seconds)) ||
        seconds < 1 || seconds > kMostSeconds) {
      return HttpResponse{
          400, absl::StrCat("seconds takes a whole number from 1 to ", kMostSeconds, ".")};
    }
    return [this, seconds](const std::atomic<bool>& cancelled) {
      return TakeProfile(std::chrono::seconds(seconds), cancelled);
    };
  }

  bool reached_cap() const { return reached_cap_; }

 private:
  HttpResponse TakeProfile(Duration interval, const std::atomic<bool>& cancelled) {
    absl::StatusOr<std::string> profile = scraper_.Scrape(interval, cancelled);
    if (profile.ok()) return {200, *std::move(profile)};
    std::string message(profile.status().message());
    if (absl::IsResourceExhausted(profile.status())) {
      message += " Restart the program, or serve it with a higher --max-recordings.";
      reached_cap_ = true;
    }
    if (!cancelled) Warn(message);
    return {503, message};
  }

  const Token& token_;
  Scraper scraper_;
  std::atomic<bool> reached_cap_ = false;
};

void Announce(const HttpServer& server, const Job& job, const Token& token) {
  Warn(absl::StrCat("Serving profiles of process ", job.pid(), " at http://", server.address(),
                    kProfilePath));
  if (token.is_made_up()) {
    Warn(absl::StrCat("The token is ", token.text(), ". Choose your own with --token-file or ",
                      kTokenVariable, "."));
  }
  if (!server.is_loopback()) {
    Warn("Other hosts can reach this address. The token and the profiles are not encrypted.");
  }
}

int ServeWith(const ServeArgs& args) {
  ScrapeOptions options{.fraction = args.fraction, .most_recordings = args.most_recordings};
  options.collect.callers = !args.no_callers;
  if (args.fraction && !(*args.fraction > 0 && *args.fraction <= 1))
    return FailUsage("--fraction takes more than 0, and at most 1");
  const absl::StatusOr<Token> token = Token::Find(args.token_file);
  if (!token.ok()) return ExitStatus(token.status());
  const absl::StatusOr<Job> job = Job::Of(args.pid);
  if (!job.ok()) return ExitStatus(job.status());
  // A server may take minutes to reach its first use of CUDA.
  if (const absl::Status status = job->Connect().status();
      !status.ok() && !absl::IsUnavailable(status))
    return ExitStatus(status);

  Supervisor signals;
  ProfileEndpoint endpoint(*job, *token, options);
  const auto server = HttpServer::Listen(
      args.listen, [&](const HttpRequest& request) { return endpoint.Answer(request); });
  if (absl::IsInvalidArgument(server.status()))
    return FailUsage(std::string(server.status().message()));
  if (!server.ok()) return ExitStatus(server.status());
  Announce(**server, *job, *token);
  (*server)->Run(
      [&] { return !signals.Interrupted() && !job->HasEnded() && !endpoint.reached_cap(); });
  if (job->HasEnded()) Warn(absl::StrCat("Process ", job->pid(), " has ended."));
  return endpoint.reached_cap() ? kExitFailure : kExitSuccess;
}

}  // namespace

Command ServeCommand() {
  auto args = std::make_shared<ServeArgs>();
  return {
      .name = "serve",
      .summary = "Give a running program's profiles to pprof, Parca or Grafana Alloy over HTTP",
      .examples = {"warpline serve 4711 --listen 127.0.0.1:6060 --token-file token.txt"},
      .flags = {{"PID", &args->pid, "The program, or any process of its job", {.required = true}},
                {"--listen", &args->listen, "The address (127.0.0.1:6060)", {.value = "HOST:PORT"}},
                {"--token-file",
                 &args->token_file,
                 "Holds the token that clients must give (or WARPLINE_TOKEN)",
                 {.value = "FILE"}},
                {"--fraction",
                 &args->fraction,
                 "How much of each interval is recorded (0.1 or less)",
                 {.value = "F"}},
                {"--max-recordings",
                 &args->most_recordings,
                 "Stop once a process has had N (2000); 0 is never",
                 {.value = "N"}},
                {"--no-callers", &args->no_callers, "Do not note which host lines launch kernels"}},
      .run = [args] { return ServeWith(*args); }};
}

}  // namespace warpline::cli
