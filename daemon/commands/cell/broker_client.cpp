#include "commands/cell/broker_client.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <tuple>

#include "base/io.h"
#include "sandbox/channel.h"

namespace cordon::cell {
namespace {

Result<sandbox::Packet> ask_broker(int channel, const BrokerRequest& request, int fd = -1) {
  auto answer = sandbox::ask_at_door(channel, sandbox::encode(request), fd);
  pollfd closed{.fd = channel};
  if (answer || ::poll(&closed, 1, 0) <= 0) return answer;
  return fail(
      Code::sandbox_unavailable,
      "The cordon-broker process has ended, and a confined daemon cannot start another. Restart Cordon.");
}

}  // namespace

Result<std::shared_ptr<BrokerClient>> BrokerClient::start(const BrokerPolicy& policy) {
  auto channel = TRY(sandbox::make_channel());
  const pid_t pid = ::fork();
  if (pid < 0) return fail_errno("cannot start cordon-broker");
  if (pid == 0) run_broker(policy, std::move(channel.second));
  Fd process = open_process(pid);
  if (!process) return fail_errno("cannot watch cordon-broker");
  return std::make_shared<BrokerClient>(std::move(channel.first), std::move(process));
}

BrokerClient::~BrokerClient() {
  ::shutdown(channel_.get(), SHUT_RDWR);
  // The broker removes its run folders before it exits. The wait is bounded, in case the disk is slow.
  constexpr int reap_timeout_ms = 500;
  pollfd ended{.fd = process_.get(), .events = POLLIN};
  ::poll(&ended, 1, reap_timeout_ms);
  siginfo_t ignored{};
  ::waitid(P_PIDFD, process_.get(), &ignored, WEXITED | WNOHANG);
}

Result<ChosenTier> BrokerClient::choose_tier() const {
  const sandbox::Packet answer = TRY(ask_broker(channel_.get(), {.kind = BrokerRequest::Kind::choose_tier}));
  return sandbox::decode<ChosenTier>(answer.bytes);
}

Result<std::shared_ptr<const RunningCell>> BrokerClient::start_cell() const {
  sandbox::Packet answer = TRY(ask_broker(channel_.get(), {.kind = BrokerRequest::Kind::start_cell}));
  StartedCell started = TRY(sandbox::decode<StartedCell>(answer.bytes));
  if (answer.fds.size() != 2) return fail(Code::sandbox_unavailable, "cordon-broker sent no cell");
  const sandbox::CellPlan plan{.tier = started.layout.tier, .view = started.layout.view};
  auto cell = std::make_shared<sandbox::Cell>(std::move(answer.fds[0]), std::move(answer.fds[1]), plan,
                                              std::move(started.empty_caches));
  return std::make_shared<const RunningCell>(
      RunningCell{std::nullopt, std::move(started.layout), std::move(cell)});
}

void BrokerClient::tell_of_request() const {
  std::ignore = ask_broker(channel_.get(), {.kind = BrokerRequest::Kind::tell_of_request});
}

Result<> BrokerClient::keep_end_note(int note) const {
  TRY(ask_broker(channel_.get(), {.kind = BrokerRequest::Kind::keep_end_note}, note));
  return {};
}

Result<Fd> BrokerClient::fetch_descriptor(const BrokerRequest& request, int fd) const {
  sandbox::Packet answer = TRY(ask_broker(channel_.get(), request, fd));
  if (answer.fds.size() != 1) return fail(Code::internal_error, "cordon-broker sent no descriptor");
  return std::move(answer.fds[0]);
}

Result<Fd> BrokerClient::start_proxy() const {
  return fetch_descriptor({.kind = BrokerRequest::Kind::start_proxy});
}

Result<Fd> BrokerClient::open(const std::string& path, int flags) const {
  return fetch_descriptor({BrokerRequest::Kind::open, path, flags});
}

Result<Fd> BrokerClient::open_unnamed_file(const std::string& folder) const {
  return fetch_descriptor({BrokerRequest::Kind::open_unnamed_file, folder});
}

Result<Fd> BrokerClient::open_terminal_peer(int master) const {
  return fetch_descriptor({.kind = BrokerRequest::Kind::open_terminal_peer}, master);
}

}  // namespace cordon::cell
