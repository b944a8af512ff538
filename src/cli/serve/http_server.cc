#include "cli/serve/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <exception>
#include <utility>

#include "absl/strings/str_cat.h"
#include "re2/re2.h"

namespace warpline::cli {
namespace {

std::string TextOrEmpty(const char* text) { return text != nullptr ? text : ""; }

HttpRequest ParseRequest(evhttp_request* request) {
  const evhttp_uri* const uri = evhttp_request_get_evhttp_uri(request);
  HttpRequest parsed{.path = TextOrEmpty(evhttp_uri_get_path(uri)),
                     .authorization = TextOrEmpty(evhttp_find_header(
                         evhttp_request_get_input_headers(request), "Authorization"))};
  evkeyvalq query{};
  evhttp_parse_query_str(TextOrEmpty(evhttp_uri_get_query(uri)).c_str(), &query);
  for (const evkeyval* pair = query.tqh_first; pair != nullptr; pair = pair->next.tqe_next)
    parsed.query[pair->key] = pair->value;
  evhttp_clear_headers(&query);
  return parsed;
}

void Reply(evhttp_request* request, const HttpResponse& response) {
  const bool ok = response.status == HTTP_OK;
  evkeyvalq* const headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type",
                    ok ? "application/octet-stream" : "text/plain; charset=utf-8");
  evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  evhttp_add_header(headers, "Cache-Control", "no-store");
  // With this, `go tool pprof` shows the text of an error.
  if (!ok) evhttp_add_header(headers, "X-Go-Pprof", "1");
  if (response.status == 401)
    evhttp_add_header(headers, "WWW-Authenticate", "Basic realm=\"warpline\"");
  const std::string body = ok ? response.body : response.body + "\n";
  evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, response.status, nullptr, nullptr);
}

// libevent does not read from a connection whose request is being worked on.
bool HasHungUp(evhttp_request* request) {
  evhttp_connection* const connection = evhttp_request_get_connection(request);
  if (connection == nullptr) return true;
  pollfd state{.fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection)),
               .events = POLLRDHUP};
  return poll(&state, 1, 0) > 0;
}

std::string AddressOf(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof(address);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return address.ss_family == AF_INET6 ? absl::StrCat("[", host.data(), "]:", port.data())
                                       : absl::StrCat(host.data(), ":", port.data());
}

}  // namespace

HttpServer::HttpServer(Handler handler)
    : handler_(std::move(handler)), events_(event_base_new()), http_(evhttp_new(events_)) {
  constexpr int kIdleSeconds = 10;
  constexpr ev_ssize_t kMostHeaderBytes = 16 << 10;
  evhttp_set_timeout(http_, kIdleSeconds);
  evhttp_set_max_headers_size(http_, kMostHeaderBytes);
  evhttp_set_max_body_size(http_, 0);
  evhttp_set_allowed_methods(http_, EVHTTP_REQ_GET);
  evhttp_set_gencb(
      http_,
      [](evhttp_request* request, void* self) {
        static_cast<HttpServer*>(self)->OnRequest(request);
      },
      this);
}

HttpServer::~HttpServer() {
  evhttp_free(http_);
  event_base_free(events_);
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Listen(const std::string& address,
                                                               Handler handler) {
  std::string host;
  uint16_t port = 0;
  if (!RE2::FullMatch(address, R"(([^:\[\]]+):(\d+))", &host, &port) &&
      !RE2::FullMatch(address, R"(\[(.+)\]:(\d+))", &host, &port)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--listen takes HOST:PORT, such as 127.0.0.1:6060 or [::1]:6060, not '", address, "'"));
  }
  event_set_log_callback([](int /*severity*/, const char* /*message*/) {});
  std::unique_ptr<HttpServer> server(new HttpServer(std::move(handler)));
  errno = 0;
  evhttp_bound_socket* const bound =
      evhttp_bind_socket_with_handle(server->http_, host.c_str(), port);
  if (bound == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ",
                                               errno != 0 ? std::strerror(errno) : "no such host"));
  }
  server->address_ = AddressOf(evhttp_bound_socket_get_fd(bound));
  return server;
}

void HttpServer::OnRequest(evhttp_request* request) {
  std::variant<HttpResponse, SlowWork> answer = handler_(ParseRequest(request));
  if (const auto* const response = std::get_if<HttpResponse>(&answer))
    return Reply(request, *response);
  CheckSlowRequest();
  if (stopping_) return Reply(request, {HTTP_SERVUNAVAIL, "warpline is stopping."});
  if (slow_request_ != nullptr)
    return Reply(request, {429, "Another profile is being taken. warpline takes one at a time."});
  slow_request_ = request;
  cancelled_ = false;
  slow_response_ = std::async(std::launch::async, [this, work = std::get<SlowWork>(answer)] {
    try {
      return work(cancelled_);
    } catch (const std::exception& error) {
      return HttpResponse{HTTP_INTERNAL, error.what()};
    }
  });
}

void HttpServer::CheckSlowRequest() {
  if (slow_request_ == nullptr) return;
  if (stopping_ || HasHungUp(slow_request_)) cancelled_ = true;
  if (slow_response_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    Reply(std::exchange(slow_request_, nullptr), slow_response_.get());
}

void HttpServer::Run(const std::function<bool()>& goes_on) {
  const auto serve_briefly = [this] {
    constexpr timeval kTick{.tv_usec = 50'000};
    event_base_loopexit(events_, &kTick);
    event_base_dispatch(events_);
  };
  while (!stopping_ || slow_request_ != nullptr) {
    serve_briefly();
    stopping_ = stopping_ || !goes_on();
    CheckSlowRequest();
  }
  serve_briefly();  // This sends the last answer.
}

}  // namespace warpline::cli
