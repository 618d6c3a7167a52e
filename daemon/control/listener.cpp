#include "control/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <mutex>
#include <shared_mutex>

#include "base/crypto.h"
#include "base/io.h"
#include "control/socket.h"
#include "sandbox/proxy/sockets.h"

namespace cordon::control {

/// What a connection's thread uses. Such a thread can outlive the Listener.
struct Listener::Shared {
  std::shared_mutex mutex;
  /// Empty once the Listener has gone.
  Answer answer;

  Result<> attend(int client, int stop) {
    constexpr std::chrono::seconds time_limit{10};
    constexpr size_t max_question_bytes = 4 * kib;
    TRY(check_peer(client));
    const proxy::Deadline deadline(stop, time_limit);
    std::string line;
    while (!line.contains('\n') && line.size() < max_question_bytes)
      TRY(proxy::receive_more(client, line, deadline));
    // The asker gave up, as while this daemon was stopped, and told the person that nothing was done.
    if (pollfd hung_up{.fd = client}; ::poll(&hung_up, 1, 0) != 0) return {};
    const std::string reply = encode_line(reply_to(line));
    return proxy::send_all(client, reply, {stop, time_limit});
  }

  Result<boost::json::value> reply_to(std::string_view line) {
    const boost::json::value content = TRY(decode_line(line));
    const Question question = TRY(from_json<Question>(content));
    const std::shared_lock lock(mutex);
    if (!answer) return fail(Code::not_found, "The daemon is ending.");
    return answer(question);
  }
};

Listener::Listener(std::string state_folder)
    : state_folder_(std::move(state_folder)),
      name_(fmt::format("{}-{}", ::getpid(), random_hex(3))),
      socket_(open_unix_socket()),
      shared_(std::make_shared<Shared>()) {
  connect_to_daemons(state_folder_);
}

Listener::~Listener() {
  if (folder_) ::unlinkat(folder_.get(), name_.c_str(), 0);
  service_.reset();
  const std::scoped_lock lock(shared_->mutex);
  shared_->answer = nullptr;
}

Result<> Listener::start(Answer answer) {
  if (!socket_) return std::unexpected(socket_.error());
  const std::string path = sockets_folder(state_folder_);
  TRY(make_private_folders(path));
  folder_.reset(::open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder_) return fail_errno("cannot open {}", path);

  // A socket that does not listen yet would be taken for a dead daemon's, so it gets its name last.
  const std::string hidden = "." + name_;
  auto address = unix_address(path + "/" + hidden);
  if (!address) address = unix_address(fmt::format("/proc/self/fd/{}/{}", folder_.get(), hidden));
  // Questions pile up while the daemon is stopped.
  constexpr int backlog = 64;
  const int socket = socket_->get();
  if (::bind(socket, reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0 ||
      ::listen(socket, backlog) != 0 ||
      ::renameat(folder_.get(), hidden.c_str(), folder_.get(), name_.c_str()) != 0) {
    return fail_errno("cannot listen in {}", path);
  }
  shared_->answer = std::move(answer);
  service_ = TRY(acceptor_.serve(
      socket, [shared = shared_](int client, int stop) { std::ignore = shared->attend(client, stop); }));
  return {};
}

}  // namespace cordon::control
