#include "inject/dormant.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/channel.h"
#include "base/log.h"
#include "base/own_thread.h"
#include "cuda/call_watch.h"
#include "cuda/problem.h"
#include "inject/attachment.h"
#include "inject/exit_guard.h"
#include "recording/file.h"
#include "sampling/attach_protocol.h"

namespace warpline::inject {
namespace {

// A command that takes longer than this to speak or to listen is taken to be gone.
constexpr auto kCommandWait = std::chrono::seconds(5);

// For a hold that has failed a moment ago, while a command is waiting.
constexpr auto kBriefPatience = std::chrono::seconds(1);

// The command that a recording is for. The collector's threads send to it too.
class Client {
 public:
  explicit Client(Channel channel) : channel_(std::move(channel)) {}

  void Send(char type, std::string_view body) {
    const MutexLock lock(sending_);
    if (!gone_ && !channel_.Send(type, body, After(kCommandWait))) gone_ = true;
  }

  void SendFacts(const recording::Recording& facts) {
    if (gone_) return;
    absl::StatusOr<std::string> bytes = recording::ToBytes(facts);
    if (bytes.ok()) return Send(sampling::kFactsMessage, *bytes);
    Refuse({"part_unwritten", absl::StrCat("Some facts were lost: ", bytes.status().message())});
  }

  void Refuse(const recording::Problem& why) {
    Log("refusing to attach", why.message);
    Send(sampling::kRefusedMessage, sampling::Encode(why));
  }

  // A command says nothing after its request, so anything to read is the end of its stream.
  bool WantsEnd() {
    pollfd ended{.fd = channel_.socket().descriptor(), .events = POLLIN};
    return gone_ || ended.fd < 0 || poll(&ended, 1, 0) > 0;
  }

  Channel& channel() { return channel_; }

 private:
  Channel channel_;
  Mutex sending_;
  std::atomic<bool> gone_ = false;
};

// Answers commands, one at a time, on a thread of its own. It is never destroyed.
class DormantProcess {
 public:
  explicit DormantProcess(std::string_view job)
      : watch_(cuda::CallWatch::Install()), listener_(Listen(sampling::NewListenerName(job))) {}

  void Run();

  // Otherwise a child would keep the name taken, and the command waiting, after its parent's end.
  void CloseInForkedChild() {
    listener_.Close();
    if (Client* client = client_in_use_) client->channel().socket().Close();
  }

 private:
  std::shared_ptr<Client> AwaitClient(std::optional<std::chrono::milliseconds> patience);
  std::optional<recording::Problem> WhyNot(const std::optional<sampling::AttachRequest>& request);
  void Serve(const std::shared_ptr<Client>& client);
  void Record(Client& client, Duration duration);
  void TryToDetach(Duration patience);

  const absl::StatusOr<cuda::CallWatch*> watch_;
  Socket listener_;
  std::atomic<Client*> client_in_use_ = nullptr;
  uint64_t attachments_ = 0;
  // Between recordings, this is set only if CUPTI could not be taken out, for the reason below.
  std::unique_ptr<Attachment> attachment_;
  std::string why_attached_;
};

// Returns null if nobody comes who may attach.
std::shared_ptr<Client> DormantProcess::AwaitClient(
    std::optional<std::chrono::milliseconds> patience) {
  pollfd waiting{.fd = listener_.descriptor(), .events = POLLIN};
  if (poll(&waiting, 1, patience ? static_cast<int>(patience->count()) : -1) <= 0) return nullptr;
  std::optional<Channel> channel = Accept(listener_);
  if (!channel) {
    // The process may have run out of descriptors, and the connection then stays waiting.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return nullptr;
  }
  const std::optional<ucred> peer = channel->Peer();
  auto client = std::make_shared<Client>(*std::move(channel));
  if (peer && (peer->uid == 0 || (peer->uid == getuid() && peer->uid == geteuid()))) return client;
  client->Refuse({"not_allowed", "Only the program's own user, or root, can attach to it."});
  return nullptr;
}

std::optional<recording::Problem> DormantProcess::WhyNot(
    const std::optional<sampling::AttachRequest>& request) {
  if (!request) {
    return {{"other_release",
             "It was started with another release of warpline. Attach with that release."}};
  }
  if (!watch_.ok()) return cuda::ToProblem(watch_.status());
  if (request->most_attachments != 0 && attachments_ >= request->most_attachments) {
    return {{sampling::kAttachedTooOften,
             absl::StrCat("It has been recorded ", attachments_,
                          " times, and CUPTI keeps some memory each time.")}};
  }
  if (attachment_ != nullptr) TryToDetach(kBriefPatience);
  if (attachment_ == nullptr) return std::nullopt;
  return {{"gpu_busy", absl::StrCat("The last recording could not be detached yet, because ",
                                    why_attached_, ".")}};
}

void DormantProcess::Record(Client& client, Duration duration) {
  constexpr auto kGlanceInterval = std::chrono::milliseconds(10);
  const Deadline end = After(duration);
  while (Clock::now() < end && !client.WantsEnd() && !attachment_->is_complete()) {
    if (const std::shared_ptr<Client> other = AwaitClient(kGlanceInterval)) {
      other->Refuse(
          {"already_profiling",
           "Another `warpline attach` or `serve` is recording it. Try again afterwards."});
    }
  }
}

void DormantProcess::TryToDetach(Duration patience) {
  why_attached_ = std::string(attachment_->Detach(patience).message());
  if (why_attached_.empty()) attachment_.reset();
}

void DormantProcess::Serve(const std::shared_ptr<Client>& client) {
  constexpr size_t kLongestRequest = 1 << 20;
  const std::optional<Message> message =
      client->channel().Receive(kLongestRequest, After(kCommandWait));
  if (!message || message->type != sampling::kRequestMessage) return;
  const std::optional<sampling::AttachRequest> request = sampling::DecodeRequest(message->body);
  if (const auto problem = WhyNot(request)) return client->Refuse(*problem);

  attachment_ = std::make_unique<Attachment>(**watch_);
  const auto is_unwanted = [&] { return client->WantsEnd(); };
  const absl::Status attached = attachment_->Attach(
      request->collection,
      [weak = std::weak_ptr(client)](const recording::Recording& facts) {
        if (const std::shared_ptr<Client> receiver = weak.lock()) receiver->SendFacts(facts);
      },
      is_unwanted);
  if (!attached.ok()) {
    attachment_.reset();
    return client->Refuse(cuda::ToProblem(attached));
  }
  ++attachments_;
  if (const absl::Status started = attachment_->Start(is_unwanted); started.ok()) {
    client->Send(sampling::kBegunMessage, "");
    Record(*client, request->duration);
  } else {
    client->Refuse(cuda::ToProblem(started));
  }
  const Duration patience = attachment_->End() ? sampling::kHoldPatience : kBriefPatience;
  why_attached_ = std::string(attachment_->Detach(patience).message());
  sampling::AttachSummary summary = attachment_->summary();
  summary.why_attached = why_attached_;
  if (why_attached_.empty()) attachment_.reset();
  // The handler for exit has yet to send the last facts, and the process's end then says the rest.
  while (ExitGuard::ProcessExits()) pause();
  client->Send(sampling::kEndedMessage, sampling::Encode(summary));
}

void DormantProcess::Run() {
  // A try to detach can hold the program back, so tries become rarer.
  constexpr std::chrono::milliseconds kFirstInterval(1000), kLongestInterval(60'000);
  std::chrono::milliseconds interval = kFirstInterval;
  // The program may close descriptors that it does not know.
  while (listener_.descriptor() >= 0 && !ExitGuard::ProcessExits()) {
    const std::shared_ptr<Client> client =
        AwaitClient(attachment_ != nullptr ? std::optional(interval) : std::nullopt);
    client_in_use_ = client.get();
    const absl::Cleanup forget = [this] { client_in_use_ = nullptr; };
    if (client != nullptr) {
      Serve(client);
    } else if (attachment_ != nullptr) {
      TryToDetach(sampling::kHoldPatience);
      interval = std::min(2 * interval, kLongestInterval);
    }
    if (attachment_ == nullptr) interval = kFirstInterval;
  }
}

constinit std::atomic<DormantProcess*> the_dormant_process = nullptr;

}  // namespace

void BecomeDormant(std::string_view job) {
  if (the_dormant_process != nullptr) return;
  the_dormant_process = new DormantProcess(job);
  pthread_atfork(nullptr, nullptr, [] { the_dormant_process.load()->CloseInForkedChild(); });
  ExitGuard::ComeFirstAtExit();
  StartOwnThread([] {
    try {
      the_dormant_process.load()->Run();
    } catch (const std::exception& error) {
      Log("the dormant thread has ended", error.what());  // Memory has run out.
    }
  }).detach();
}

}  // namespace warpline::inject
