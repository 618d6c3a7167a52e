#include "commands/layers/git/door.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/channel.h"

namespace cordon::git_layers {
namespace {

/// The kernel's usual limit on the arguments and the environment of a program.
constexpr size_t max_call_bytes = 2 * mib;
constexpr int call_timeout_ms = 10'000;

bool await_bytes(int client, int stop) {
  std::array<pollfd, 2> watched{{{.fd = client, .events = POLLIN}, {.fd = stop, .events = POLLIN}}};
  return ::poll(watched.data(), watched.size(), call_timeout_ms) > 0 && watched[1].revents == 0;
}

}  // namespace

std::optional<ReceivedCall> receive_call(int client, int stop) {
  ReceivedCall received;
  permissions::GitCall& call = received.call;
  git_shim::Call header;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof call.streams)> control{};
  iovec part{&header, sizeof header};
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t count = await_bytes(client, stop) ? ::recvmsg(client, &message, MSG_CMSG_CLOEXEC) : -1;
  if (count > 0) sandbox::take_descriptors(message, received.streams);
  if (count != sizeof header || received.streams.size() != call.streams.size() ||
      header.size > max_call_bytes)
    return std::nullopt;

  std::string bytes(header.size, '\0');
  for (size_t filled = 0; filled < bytes.size();) {
    const ssize_t more =
        await_bytes(client, stop) ? ::read(client, bytes.data() + filled, bytes.size() - filled) : -1;
    if (more <= 0) return std::nullopt;
    filled += more;
  }
  const std::vector<std::string_view> strings = split(bytes, '\0');
  if (strings.size() < size_t{header.arguments} + 2 || !strings[0].starts_with('/')) return std::nullopt;
  call.folder = normalize_path(strings[0]);
  call.arguments.assign(strings.begin() + 1, strings.begin() + 1 + header.arguments);
  for (const std::string_view variable : std::span(strings).subspan(1 + header.arguments)) {
    if (const size_t equals = variable.find('='); equals != std::string_view::npos && equals > 0)
      call.env.emplace(variable.substr(0, equals), variable.substr(equals + 1));
  }
  call.umask = static_cast<int>(header.umask & ACCESSPERMS);
  call.wants_other_git = header.wants_other_git != 0;
  for (size_t i = 0; i < call.streams.size(); ++i) call.streams.at(i) = received.streams[i].get();
  return received;
}

void send_answer(int client, git_shim::Answer::Kind kind, int value, std::string_view bytes) {
  const git_shim::Answer answer{kind, value, static_cast<uint32_t>(bytes.size())};
  std::string whole(sizeof answer, '\0');
  std::memcpy(whole.data(), &answer, sizeof answer);
  whole += bytes;
  ::send(client, whole.data(), whole.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace cordon::git_layers
