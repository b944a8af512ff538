#include "cli/attach/record_job.h"

#include <poll.h>

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "recording/file.h"

namespace warpline::cli {
namespace {

// A process that records speaks four times a second. It is silent while it tries to hold its
// program, which it does twice to detach.
constexpr auto kLongestSilence = 4 * sampling::kHoldPatience;
constexpr size_t kLongestMessage = size_t{2} << 30;

// The command's side of the protocol, with one process.
class Conversation {
 public:
  Conversation(JobMember member, const sampling::AttachRequest& request)
      : channel_(std::move(member.channel)), result_{.pid = member.pid} {
    // If the process has refused us already, this fails, and its reason is still there to read.
    channel_.Send(sampling::kRequestMessage, sampling::Encode(request), silent_at_);
  }

  int descriptor() { return channel_.socket().descriptor(); }
  const MemberResult& result() const { return result_; }

  void Receive(absl::FunctionRef<void(pid_t, recording::Recording)> on_facts) {
    std::optional<Message> message = channel_.Receive(kLongestMessage, After(kLongestSilence));
    silent_at_ = After(kLongestSilence);
    if (!message) {
      if (result_.begun || result_.problems.empty()) {
        AddProblem({"attach_cut_short",
                    "The recording was cut short. Either the process has ended, or this command "
                    "was suspended for too long."});
      }
      channel_.socket().Close();
    } else if (message->type == sampling::kBegunMessage) {
      result_.begun = true;
    } else if (message->type == sampling::kRefusedMessage) {
      AddProblem(sampling::DecodeProblem(message->body));
    } else if (message->type == sampling::kEndedMessage) {
      End(sampling::DecodeSummary(message->body));
    } else if (auto facts = recording::FromBytes(std::move(message->body)); facts.ok()) {
      on_facts(result_.pid, *std::move(facts));
    } else {
      AddProblem({recording::kUnreadablePart,
                  absl::StrCat("Its facts could not be read: ", facts.status().message())});
    }
  }

  void GiveUpIfSilent() {
    if (descriptor() < 0 || Clock::now() < silent_at_) return;
    AddProblem(
        {"attach_cut_short",
         "It does not answer, as when it is suspended. It detaches by itself once it runs."});
    channel_.socket().Close();
  }

  void EndEarly() {
    channel_.EndSending();
    if (!result_.begun) channel_.socket().Close();
  }

 private:
  void AddProblem(const recording::Problem& problem) {
    result_.problems.push_back(
        {problem.code, absl::StrCat("Process ", result_.pid, ": ", problem.message)});
  }

  void End(const sampling::AttachSummary& summary) {
    result_.summary = summary;
    channel_.socket().Close();
    if (summary.why_attached.empty()) return;
    AddProblem(
        {"still_attached",
         absl::StrCat("It was not safe to detach, because ", summary.why_attached,
                      ". Launches stay slower, and the GPU's counters may stay in use, until "
                      "that has passed. The process then detaches by itself.")});
  }

  Channel channel_;
  MemberResult result_;
  Deadline silent_at_ = After(kLongestSilence);
};

}  // namespace

std::vector<MemberResult> RecordJob(std::vector<JobMember> members,
                                    const sampling::AttachRequest& request,
                                    absl::FunctionRef<void(pid_t, recording::Recording)> on_facts,
                                    absl::FunctionRef<bool(std::optional<Duration>)> goes_on) {
  constexpr int kTickMs = 100;
  std::vector<Conversation> conversations;
  conversations.reserve(members.size());
  for (JobMember& member : members) conversations.emplace_back(std::move(member), request);
  std::vector<pollfd> ready(conversations.size());
  std::optional<Deadline> begun;
  while (std::ranges::any_of(conversations, [](auto& each) { return each.descriptor() >= 0; })) {
    for (size_t i = 0; i < ready.size(); ++i) ready[i] = {conversations[i].descriptor(), POLLIN, 0};
    poll(ready.data(), ready.size(), kTickMs);
    for (size_t i = 0; i < ready.size(); ++i) {
      ready[i].revents != 0 ? conversations[i].Receive(on_facts)
                            : conversations[i].GiveUpIfSilent();
      if (!begun && conversations[i].result().begun) begun = Clock::now();
    }
    if (goes_on(begun ? std::optional(Clock::now() - *begun) : std::nullopt)) continue;
    for (Conversation& conversation : conversations) conversation.EndEarly();
  }
  std::vector<MemberResult> results;
  results.reserve(conversations.size());
  for (const Conversation& conversation : conversations) results.push_back(conversation.result());
  return results;
}

}  // namespace warpline::cli
