#include "api/callers/finish_callers.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "api/callers/inductor.h"
#include "api/callers/text_files.h"
#include "attribution/callers/frame_roles.h"
#include "recording/host_stacks.h"
#include "recording/merge.h"
#include "symbolize/host_symbols.h"

namespace warpline::api {
namespace {

// A line that is longer is more likely to be data than a call.
constexpr size_t kLongestCallingLine = 500;

// A profile of this process cannot be of code that is older than the process. A forked child goes
// by its parent's value. Field 22 of /proc/self/stat has the start, in clock ticks since the boot.
const std::time_t process_started = []() noexcept -> std::time_t {
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  for (int field = 3; field < 22; ++field) fields >> status;
  double ticks = 0;
  timespec since_boot{};
  timespec now{};
  if (!(fields >> ticks) || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0 ||
      clock_gettime(CLOCK_REALTIME, &now) != 0) {
    return 0;
  }
  const double boot = static_cast<double>(now.tv_sec - since_boot.tv_sec) +
                      static_cast<double>(now.tv_nsec - since_boot.tv_nsec) / 1e9;
  return static_cast<std::time_t>(boot + (ticks + 1) / static_cast<double>(sysconf(_SC_CLK_TCK)));
}();

class CallerFinisher {
 public:
  CallerFinisher(const FinishOptions& options, const recording::Recording& recording)
      : options_(options),
        // A recording from elsewhere could name any file of this machine.
        is_own_(options.sources == Sources::kEmbed || options.sources == Sources::kWithhold),
        old_(recording) {
    std::map<Object, std::set<uint64_t>> addresses;
    for (const auto& [id, frame] : old_.host_frames) {
      if (frame.kind == Kind::kAddress && (is_own_ || !frame.function.empty()))
        addresses[{frame.file, frame.function}].insert(frame.address);
    }
    for (const auto& [object, wanted] : addresses) {
      // The paths of a framework's sources, on the machine that built it, could pass for the
      // user's.
      const auto& [path, build_id] = object;
      places_[object] =
          symbolize::LookUpCalls(path, build_id, wanted, !attribution::IsFrameworkObject(path));
    }
  }

  recording::StackId Finish(recording::StackId stack) {
    const auto [entry, is_new] = finished_stacks_.try_emplace(stack);
    if (!is_new) return entry->second;
    const std::vector<const Frame*> frames = recording::FramesOf(old_, stack);
    for (size_t i = frames.size(); i-- > 0;) {
      for (const Frame& each : Expanded(*frames[i]))
        entry->second = recording::PushFrame(finished_, entry->second, each);
    }
    return entry->second;
  }

  recording::Recording& finished() { return finished_; }

 private:
  using Frame = recording::HostFrame;
  using Kind = Frame::Kind;
  using Object = std::pair<std::string, std::string>;  // A path and a build id.

  // What takes the place of `frame`, outermost first.
  const std::vector<Frame>& Expanded(const Frame& frame) {
    const auto [entry, is_new] = expanded_.try_emplace(&frame);
    std::vector<Frame>& frames = entry->second;
    if (!is_new) return frames;
    if (frame.kind == Kind::kAddress) {
      for (const symbolize::HostPlace& place :
           places_[{frame.file, frame.function}][frame.address]) {
        frames.push_back({.kind = Kind::kNative,
                          .function = place.function,
                          .file = place.line != 0 ? place.file : frame.file,
                          .line = place.line});
      }
    }
    std::ranges::reverse(frames);
    if (frames.empty()) frames.push_back(frame);
    if (is_own_) std::ranges::move(inductor_.Of(frame), std::back_inserter(frames));
    for (Frame& each : frames) SetText(frame, each);
    return frames;
  }

  // A file that is newer than the code that ran may have other lines by now.
  void SetText(const Frame& origin, Frame& frame) {
    if (options_.sources == Sources::kWithhold) frame.text.clear();
    if (options_.sources != Sources::kEmbed || frame.line == 0 || !frame.text.empty() ||
        attribution::IsFrameworkFile(frame.file, frame.function)) {
      return;
    }
    std::time_t built = options_.started.value_or(process_started);
    struct stat object {};
    if (origin.kind == Kind::kAddress && stat(origin.file.c_str(), &object) == 0)
      built = object.st_mtime;
    const TextFiles::File& file = files_.Get(frame.file);
    const std::string_view text = file.Line(frame.line);
    if (file.modified <= built && text.size() <= kLongestCallingLine) frame.text = text;
  }

  const FinishOptions& options_;
  const bool is_own_;
  const recording::Recording& old_;
  TextFiles files_;
  InductorOrigins inductor_{files_};
  std::map<Object, std::map<uint64_t, std::vector<symbolize::HostPlace>>> places_;
  std::map<const Frame*, std::vector<Frame>> expanded_;
  std::map<recording::StackId, recording::StackId> finished_stacks_;
  recording::Recording finished_;
};

}  // namespace

void FinishCallers(const FinishOptions& options, recording::Recording& recording) {
  CallerFinisher finisher(options, recording);
  for (auto& [id, process] : recording.processes) {
    for (auto& [ordinal, gpu] : process.gpus) {
      for (const auto& [site, launches] : std::exchange(gpu.sites, {})) {
        const recording::Caller caller{finisher.Finish(site.caller.stack),
                                       finisher.Finish(site.caller.ranges)};
        recording::MergeSiteLaunches(gpu.sites[{site.kernel, site.shape, caller}], launches);
      }
    }
  }
  recording.host_frames = std::move(finisher.finished().host_frames);
  recording.host_stacks = std::move(finisher.finished().host_stacks);
}

}  // namespace warpline::api
