#include "sandbox/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <tuple>

#include "base/io.h"

namespace cordon::sandbox {
namespace {

// A datagram must fit the socket's buffer, so a packet goes in pieces. Each starts with a byte that says
// whether more follow.
constexpr size_t piece_size = 32 * kib;
constexpr size_t max_packet_size = 16 * mib;
constexpr size_t max_descriptors = 8;
/// Longer than the broker itself waits for a helper.
constexpr int door_timeout_ms = 90'000;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> bytes{};
};

}  // namespace

void take_descriptors(msghdr& message, std::vector<Fd>& fds) {
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;
    for (size_t offset = 0; CMSG_LEN(offset + sizeof(int)) <= header->cmsg_len; offset += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(header) + offset, sizeof fd);
      fds.emplace_back(fd);
    }
  }
}

Result<std::pair<Fd, Fd>> make_channel() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("cannot create a socket pair");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

std::unexpected<Error> fail_peer_ended() {
  return std::unexpected(Error{Code::sandbox_unavailable, "the sandbox helper ended", EPIPE});
}

Result<> send_packet(int channel, std::string_view bytes, std::span<const int> fds, int flags) {
  if (bytes.size() > max_packet_size || fds.size() > max_descriptors) {
    return std::unexpected(system_error(E2BIG, "cannot send to the sandbox"));
  }
  for (char more = 1; more != 0; fds = {}) {
    const std::string_view piece = bytes.substr(0, piece_size);
    bytes.remove_prefix(piece.size());
    more = bytes.empty() ? 0 : 1;
    std::array<iovec, 2> parts{{{&more, 1}, {const_cast<char*>(piece.data()), piece.size()}}};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    ControlBuffer control;
    if (!fds.empty()) {
      message.msg_control = control.bytes.data();
      message.msg_controllen = CMSG_SPACE(fds.size_bytes());
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      *header = {.cmsg_len = CMSG_LEN(fds.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(CMSG_DATA(header), fds.data(), fds.size_bytes());
    }
    if (retry_interrupted([&] { return ::sendmsg(channel, &message, flags | MSG_NOSIGNAL); }) < 0) {
      // ECONNRESET means that the peer closed with messages unread.
      if (errno == EPIPE || errno == ECONNRESET) return fail_peer_ended();
      return fail_errno("cannot send to the sandbox");
    }
  }
  return {};
}

Result<Packet> receive_packet(int channel, int flags) {
  Packet packet;
  std::array<char, 1 + piece_size> piece;
  for (;;) {
    iovec part{piece.data(), piece.size()};
    ControlBuffer control;
    msghdr message{.msg_iov = &part,
                   .msg_iovlen = 1,
                   .msg_control = control.bytes.data(),
                   .msg_controllen = control.bytes.size()};
    const ssize_t count =
        retry_interrupted([&] { return ::recvmsg(channel, &message, flags | MSG_CMSG_CLOEXEC); });
    // A peer that closed with messages unread is reported once, ahead of what it sent before it closed.
    if (count < 0 && errno == ECONNRESET) continue;
    if (count < 0) return fail_errno("cannot receive from the sandbox");
    take_descriptors(message, packet.fds);
    if (count == 0) return fail_peer_ended();
    if ((message.msg_flags & MSG_CTRUNC) != 0) {
      return std::unexpected(system_error(EMFILE, "cannot receive a command's descriptors"));
    }
    packet.bytes.append(piece.data() + 1, count - 1);
    if ((message.msg_flags & MSG_TRUNC) != 0 || packet.bytes.size() > max_packet_size) {
      return std::unexpected(system_error(EMSGSIZE, "cannot receive from the sandbox"));
    }
    if (piece[0] == 0) return packet;
  }
}

Result<Fd> send_question(int channel, std::string_view question, int fd) {
  auto ends = TRY(make_channel());
  const std::array fds{ends.second.get(), fd};
  TRY(send_packet(channel, question, std::span(fds).first(fd < 0 ? 1 : 2)));
  return std::move(ends.first);
}

// The first byte says whether an answer or an error follows.
void send_reply(int channel, const Result<Packet>& reply) {
  std::vector<int> fds;
  if (reply) {
    for (const Fd& fd : reply->fds) fds.push_back(fd.get());
  }
  std::ignore = send_packet(channel, reply ? "+" + reply->bytes : "-" + encode(reply.error()), fds);
}

Result<Packet> receive_reply(int channel) {
  Packet answer = TRY(receive_packet(channel));
  const bool is_error = !answer.bytes.starts_with('+');
  answer.bytes.erase(0, 1);
  if (!is_error) return answer;
  Error error = TRY(decode<Error>(answer.bytes));
  return std::unexpected(std::move(error));
}

Result<Packet> ask_at_door(int door, std::string_view question, int fd) {
  if (question.size() > piece_size)
    return std::unexpected(system_error(ENAMETOOLONG, "cannot ask the broker"));
  auto channel = TRY(make_channel());
  TRY(send_packet(channel.first.get(), question, std::span(&fd, fd < 0 ? 0 : 1)));
  const int others_end = channel.second.get();
  TRY(send_packet(door, "", std::span(&others_end, 1)));
  channel.second.reset();
  pollfd answered{.fd = channel.first.get(), .events = POLLIN};
  if (retry_interrupted([&] { return ::poll(&answered, 1, door_timeout_ms); }) == 0)
    return fail(Code::sandbox_unavailable,
                "cordon-broker does not answer. Continue that process if it is stopped, or restart Cordon");
  return receive_reply(channel.first.get());
}

void answer_door(int door, const std::function<Result<Packet>(const Packet&)>& answer) {
  const auto knock = receive_packet(door, MSG_DONTWAIT);
  if (!knock || knock->fds.size() != 1) return;
  const int channel = knock->fds[0].get();
  const auto question = receive_packet(channel, MSG_DONTWAIT);
  if (question) send_reply(channel, answer(*question));
}

}  // namespace cordon::sandbox
