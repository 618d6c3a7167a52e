#include "control/client.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/io.h"
#include "control/socket.h"

namespace cordon::control {
namespace {

using Replies = std::vector<Reply<boost::json::value>>;

constexpr size_t max_answer_bytes = 4 * mib;

/// False once the answer is whole, or no more of it will come.
bool receive_some(int socket, std::string& line) {
  std::array<char, 64 * kib> buffer{};
  const ssize_t count = ::recv(socket, buffer.data(), buffer.size(), 0);
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  line.append(buffer.data(), count);
  return !line.ends_with('\n') && line.size() < max_answer_bytes;
}

Result<boost::json::value> answer_from(const Connection& connection, const std::string& line, bool is_late) {
  // EAGAIN means that earlier questions fill its backlog.
  if (!connection.socket && connection.socket.error().system_error != EAGAIN)
    return std::unexpected(connection.socket.error());
  if (!connection.socket || is_late)
    return fail(Code::sandbox_unavailable,
                "It does not answer. It may be stopped, as by Ctrl-Z in its client.");
  if (line.empty()) return fail(Code::not_found, "It ended without an answer.");
  return decode_line(line);
}

Replies exchange_with(const std::vector<Connection>& connections, const Question& question,
                      std::chrono::milliseconds time_limit) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + time_limit;
  const std::string asked = encode_line(to_json(question));
  std::vector<pollfd> waiting;
  waiting.reserve(connections.size());
  for (const Connection& connection : connections) {
    const int socket = connection.socket ? connection.socket->get() : -1;
    const bool is_sent = socket >= 0 && ::send(socket, asked.data(), asked.size(), MSG_NOSIGNAL) > 0;
    waiting.push_back({.fd = is_sent ? socket : -1, .events = POLLIN});
  }
  std::vector<std::string> lines(connections.size());
  while (std::ranges::any_of(waiting, [](const pollfd& each) { return each.fd >= 0; })) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0 || (::poll(waiting.data(), waiting.size(), static_cast<int>(left)) < 0 && errno != EINTR))
      break;
    for (size_t i = 0; i < waiting.size(); ++i) {
      if (waiting[i].fd >= 0 && waiting[i].revents != 0 && !receive_some(waiting[i].fd, lines[i]))
        waiting[i].fd = -1;
    }
  }
  Replies replies;
  replies.reserve(connections.size());
  for (size_t i = 0; i < connections.size(); ++i)
    replies.push_back({connections[i].daemon, answer_from(connections[i], lines[i], waiting[i].fd >= 0)});
  return replies;
}

}  // namespace

Replies ask_all(const std::string& state_folder, const Question& question,
                std::chrono::milliseconds time_limit) {
  return exchange_with(connect_to_daemons(state_folder), question, time_limit);
}

Result<boost::json::value> ask(const std::string& state_folder, const std::string& daemon,
                               const Question& question) {
  Replies replies = daemon.empty()
                        ? Replies()
                        : exchange_with(connect_to_daemons(state_folder, daemon), question, usual_time_limit);
  if (replies.empty()) return fail(Code::not_found, "Its daemon has ended.");
  return std::move(replies.front().answer);
}

std::vector<Daemon> list_daemons(const std::string& state_folder) {
  std::vector<Daemon> daemons;
  for (const auto& [name, answer] : ask_all(state_folder, {.verb = "status"}))
    daemons.push_back({name, answer ? from_json<Status>(*answer) : std::unexpected(answer.error())});
  return daemons;
}

}  // namespace cordon::control
