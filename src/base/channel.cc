#include "base/channel.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <fstream>
#include <set>

namespace warpline {
namespace {

struct MessageHeader {
  uint64_t type = 0;
  uint64_t size = 0;
};

ino_t InodeOf(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// `use` is bind or connect.
Socket OpenSocket(const std::string& name, int (*use)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = 1 + name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  Socket opened(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (use(opened.descriptor(), reinterpret_cast<const sockaddr*>(&address),
          offsetof(sockaddr_un, sun_path) + size) != 0) {
    opened.Close();
  }
  return opened;
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor), inode_(InodeOf(descriptor)) {}

int Socket::descriptor() const {
  return descriptor_ >= 0 && InodeOf(descriptor_) == inode_ ? descriptor_ : -1;
}

void Socket::Close() {
  const int ours = descriptor();
  descriptor_ = -1;
  if (ours >= 0) close(ours);
}

std::optional<Channel> Channel::Connect(const std::string& name) {
  Socket socket = OpenSocket(name, &connect);
  if (socket.descriptor() < 0) return std::nullopt;
  return Channel(std::move(socket));
}

std::optional<ucred> Channel::Peer() const {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket_.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return std::nullopt;
  return peer;
}

bool Channel::Transfer(char* bytes, size_t size, short direction, Deadline deadline) const {
  while (size > 0) {
    pollfd ready{.fd = socket_.descriptor(), .events = direction};
    const ssize_t moved = direction == POLLOUT ? send(ready.fd, bytes, size, MSG_NOSIGNAL)
                                               : recv(ready.fd, bytes, size, 0);
    if (moved > 0) {
      bytes += moved;
      size -= moved;
      continue;
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (moved == 0 || (errno != EAGAIN && errno != EINTR) || left.count() <= 0) return false;
    poll(&ready, 1, static_cast<int>(left.count()));
  }
  return true;
}

bool Channel::Send(char type, std::string_view body, Deadline deadline) const {
  MessageHeader header{static_cast<unsigned char>(type), body.size()};
  return Transfer(reinterpret_cast<char*>(&header), sizeof(header), POLLOUT, deadline) &&
         Transfer(const_cast<char*>(body.data()), body.size(), POLLOUT, deadline);
}

std::optional<Message> Channel::Receive(size_t most_bytes, Deadline deadline) const {
  MessageHeader header;
  if (!Transfer(reinterpret_cast<char*>(&header), sizeof(header), POLLIN, deadline) ||
      header.size > most_bytes) {
    return std::nullopt;
  }
  Message message{static_cast<char>(header.type), std::string(header.size, '\0')};
  if (!Transfer(message.body.data(), header.size, POLLIN, deadline)) return std::nullopt;
  return message;
}

void Channel::EndSending() const { shutdown(socket_.descriptor(), SHUT_WR); }

Socket Listen(const std::string& name) {
  constexpr int kBacklog = 16;
  Socket listener = OpenSocket(name, &bind);
  if (listen(listener.descriptor(), kBacklog) != 0) listener.Close();
  return listener;
}

std::optional<Channel> Accept(const Socket& listener) {
  const int accepted =
      accept4(listener.descriptor(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (accepted < 0) return std::nullopt;
  return Channel(Socket(accepted));
}

std::vector<std::string> ListeningNames(std::string_view prefix) {
  // A line ends in " @NAME". Accepted connections repeat their listener's name.
  const std::string mark = " @" + std::string(prefix);
  std::set<std::string> names;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    if (const size_t at = line.find(mark); at != std::string::npos)
      names.insert(line.substr(at + 2));
  }
  return {names.begin(), names.end()};
}

}  // namespace warpline
