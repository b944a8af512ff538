// Messages between two processes of one host, over a Unix socket with a name in Linux's abstract
// namespace. Such a name needs no file, and goes when its process does.

#ifndef WARPLINE_BASE_CHANNEL_H_
#define WARPLINE_BASE_CHANNEL_H_

#include <sys/socket.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace warpline {

// Owns a socket. It does not close the descriptor if that has come to mean something else, as it
// can in a program that closes descriptors which it does not know.
class Socket {
 public:
  explicit Socket(int descriptor = -1);
  Socket(Socket&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), inode_(other.inode_) {}
  Socket& operator=(Socket&&) = delete;
  ~Socket() { Close(); }

  // Returns -1 if it is closed, or is no longer ours.
  int descriptor() const;
  // Safe in a forked child.
  void Close();

 private:
  int descriptor_;
  ino_t inode_;
};

struct Message {
  char type = 0;
  std::string body;
};

// One thread may send while another receives.
class Channel {
 public:
  static std::optional<Channel> Connect(const std::string& name);
  explicit Channel(Socket socket) : socket_(std::move(socket)) {}

  Socket& socket() { return socket_; }
  // Who the other process is, as the kernel says.
  std::optional<ucred> Peer() const;

  // After a failure of either, the channel is of no more use in that direction.
  bool Send(char type, std::string_view body, Deadline deadline) const;
  std::optional<Message> Receive(size_t most_bytes, Deadline deadline) const;
  // The other process then receives nothing more, but can still send.
  void EndSending() const;

 private:
  bool Transfer(char* bytes, size_t size, short direction, Deadline deadline) const;

  Socket socket_;
};

// The result is closed on failure.
Socket Listen(const std::string& name);
// Does not wait.
std::optional<Channel> Accept(const Socket& listener);

// The names that are being listened on and begin with `prefix`.
std::vector<std::string> ListeningNames(std::string_view prefix);

}  // namespace warpline

#endif  // WARPLINE_BASE_CHANNEL_H_
