#ifndef WARPLINE_CLI_SERVE_HTTP_SERVER_H_
#define WARPLINE_CLI_SERVE_HTTP_SERVER_H_

#include <atomic>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "absl/status/statusor.h"

struct event_base;
struct evhttp;
struct evhttp_request;

namespace warpline::cli {

struct HttpRequest {
  std::string path;
  std::map<std::string, std::string> query;
  std::string authorization;  // The header's value.
};

struct HttpResponse {
  int status = 200;
  std::string body;  // A sentence, unless the status is 200.
};

// Answers GET requests, with libevent. One slow request at a time is worked on, by a thread of its
// own; a second gets 429.
class HttpServer {
 public:
  // Its argument becomes true if the client hangs up or the server stops.
  using SlowWork = std::function<HttpResponse(const std::atomic<bool>& cancelled)>;
  using Handler = std::function<std::variant<HttpResponse, SlowWork>(const HttpRequest&)>;

  // `address` is HOST:PORT, and port 0 is any that is free.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Listen(const std::string& address,
                                                            Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  const std::string& address() const { return address_; }  // In numbers, with the real port.
  bool is_loopback() const { return address_.starts_with("127.") || address_.starts_with("[::1]"); }

  // Serves until `goes_on`, which is asked several times a second, returns false, and the slow
  // request has been answered.
  void Run(const std::function<bool()>& goes_on);

 private:
  explicit HttpServer(Handler handler);
  void OnRequest(evhttp_request* request);
  void CheckSlowRequest();

  const Handler handler_;
  event_base* const events_;
  evhttp* const http_;
  std::string address_;
  bool stopping_ = false;
  evhttp_request* slow_request_ = nullptr;
  std::atomic<bool> cancelled_ = false;
  std::future<HttpResponse> slow_response_;
};

}  // namespace warpline::cli

#endif  // WARPLINE_CLI_SERVE_HTTP_SERVER_H_
