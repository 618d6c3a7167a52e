#include "control/socket.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/io.h"

namespace cordon::control {
namespace {

Result<Fd> connect_at(int folder, const std::string& name) {
  // Going through a descriptor allows a path of any length, and follows no symlink to some other service.
  const Fd file(::openat(folder, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return fail_errno("cannot open its socket");
  const sockaddr_un address = *unix_address(fmt::format("/proc/self/fd/{}", file.get()));
  Fd socket = TRY(open_unix_socket());
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return fail_errno("cannot connect to it");
  TRY(check_peer(socket.get()));
  return socket;
}

}  // namespace

std::string sockets_folder(const std::string& state_folder) {
  return state_folder + "/daemons";
}

std::optional<sockaddr_un> unix_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return std::nullopt;
  path.copy(address.sun_path, path.size());
  return address;
}

Result<Fd> open_unix_socket() {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return fail_errno("cannot open a socket");
  return socket;
}

Result<> check_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return fail_errno("cannot tell who is at the other end");
  if (peer.uid == ::geteuid()) return {};
  return fail(Code::permission_denied, "the other end runs as another user (uid {})", peer.uid);
}

std::vector<Connection> connect_to_daemons(const std::string& state_folder, const std::string& only) {
  const Fd folder(
      ::open(sockets_folder(state_folder).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder) return {};
  std::vector<std::string> names = list_names(folder.get()).value_or(std::vector<std::string>());
  std::ranges::sort(names);
  std::vector<Connection> connections;
  for (const std::string& name : names) {
    // A socket has a hidden name until it listens.
    if (name.starts_with('.') || (!only.empty() && name != only)) continue;
    Result<Fd> socket = connect_at(folder.get(), name);
    const int cause = socket ? 0 : socket.error().system_error;
    if (cause == ECONNREFUSED) ::unlinkat(folder.get(), name.c_str(), 0);
    if (cause != ECONNREFUSED && cause != ENOENT) connections.push_back({name, std::move(socket)});
  }
  return connections;
}

}  // namespace cordon::control
