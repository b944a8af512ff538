#include "cuda/gpu_claim.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <thread>

namespace warpline::cuda {
namespace {

// Each holds a descriptor plus 1, or 0. A forked child closes them all, and can take no lock.
constinit std::array<std::atomic<int>, 64> claim_sockets{};

void CloseClaim(std::atomic<int>& slot) {
  if (const int socket = slot.exchange(0) - 1; socket >= 0) close(socket);
}

}  // namespace

std::shared_ptr<GpuClaim> GpuClaim::Take(const Api& api, uint32_t gpu, Deadline deadline) {
  static std::once_flag fork_handler;
  std::call_once(fork_handler, [] {
    pthread_atfork(nullptr, nullptr, [] {
      for (auto& slot : claim_sockets) CloseClaim(slot);
    });
  });
  // Processes number GPUs differently.
  std::array<char, 32> bus{};
  if (api.cuDeviceGetPCIBusId(bus.data(), bus.size(), static_cast<CUdevice>(gpu)) != CUDA_SUCCESS) {
    return std::make_shared<GpuClaim>(-1);
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "warpline-%s", bus.data());
  const int named = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  auto claim = std::make_shared<GpuClaim>(named);
  const auto* const name = reinterpret_cast<const sockaddr*>(&address);
  for (bool asked = false; bind(named, name, sizeof(address)) != 0;) {
    if (errno != EADDRINUSE) return std::make_shared<GpuClaim>(-1);
    if (Clock::now() >= deadline) return nullptr;
    if (!asked) {
      const int asking = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
      asked = connect(asking, name, sizeof(address)) == 0;
      close(asking);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  listen(named, 1);
  return claim;
}

bool GpuClaim::IsWanted() const {
  pollfd request{.fd = slot_ < claim_sockets.size() ? claim_sockets[slot_] - 1 : -1,
                 .events = POLLIN};
  return poll(&request, 1, 0) > 0 && (request.revents & POLLIN) != 0;
}

GpuClaim::GpuClaim(int socket) : slot_(claim_sockets.size()) {
  if (socket < 0) return;
  for (slot_ = 0; slot_ < claim_sockets.size(); ++slot_) {
    if (int none = 0; claim_sockets[slot_].compare_exchange_strong(none, socket + 1)) return;
  }
  close(socket);
}

GpuClaim::~GpuClaim() {
  if (slot_ < claim_sockets.size()) CloseClaim(claim_sockets[slot_]);
}

}  // namespace warpline::cuda
