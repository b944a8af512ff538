#include "sampling/this_process.h"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/clock.h"
#include "sampling/launcher_protocol.h"

namespace warpline::sampling {

recording::ProcessInfo DescribeThisProcess() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const uint64_t now_ns = NowNs();
  return {.program = program_invocation_short_name,
          .host = host.data(),
          .pid = static_cast<uint32_t>(getpid()),
          .rank = RankFromEnvironment(),
          .start_ns = now_ns,
          .end_ns = now_ns};
}

}  // namespace warpline::sampling
