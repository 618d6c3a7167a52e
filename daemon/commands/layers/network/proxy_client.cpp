#include "commands/layers/network/proxy_client.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <system_error>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

namespace cordon::network {

ProxyClient::~ProxyClient() {
  ::shutdown(channel_.get(), SHUT_RDWR);
  if (listener_.joinable()) listener_.join();
}

Result<> ProxyClient::start() {
  if (listener_.joinable() && started_generation_ == generation_) return {};
  if (listener_.joinable()) listener_.join();
  channel_ = TRY(confinement_.broker().start_proxy());
  started_generation_ = generation_;
  try {
    listener_ = std::thread(&ProxyClient::listen, this);
  } catch (const std::system_error& error) {
    channel_.reset();
    return std::unexpected(system_error(error.code().value(), "cannot start a thread for the proxy"));
  }
  return {};
}

Result<> ProxyClient::send(const proxy::Order& order, std::span<const int> fds) {
  const std::scoped_lock lock(mutex_);
  if (order.kind != proxy::Order::Kind::close) TRY(start());
  Result<> sent = sandbox::send_packet(channel_.get(), sandbox::encode(order), fds);
  if (!sent && sent.error().system_error == EPIPE) sent.error().message = "cordon-proxy has ended";
  return sent;
}

Result<proxy::Trust> ProxyClient::certify(std::vector<std::string> hosts) {
  auto reply = TRY(sandbox::make_channel());
  const int others_end = reply.second.get();
  TRY(send({.kind = proxy::Order::Kind::certify, .admission = {.certified = std::move(hosts)}},
           std::span(&others_end, 1)));
  reply.second.reset();
  constexpr int patience_ms = 30'000;
  pollfd answered{.fd = reply.first.get(), .events = POLLIN};
  if (retry_interrupted([&] { return ::poll(&answered, 1, patience_ms); }) != 1)
    return fail(Code::sandbox_unavailable, "cordon-proxy does not answer");
  const auto packet = sandbox::receive_reply(reply.first.get());
  if (!packet && packet.error().system_error == EPIPE)
    return fail(Code::sandbox_unavailable, "cordon-proxy has ended");
  if (!packet) return std::unexpected(packet.error());
  return sandbox::decode<proxy::Trust>(packet->bytes);
}

void ProxyClient::listen() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (;;) {
    auto packet = sandbox::receive_packet(channel_.get());
    if (packet) answer(std::move(*packet));
    if (!packet && packet.error().system_error != EMFILE) break;
  }
  ::shutdown(channel_.get(), SHUT_RDWR);
  ++generation_;
}

void ProxyClient::answer(sandbox::Packet packet) {
  using Kind = proxy::Question::Kind;
  auto question = sandbox::decode<proxy::Question>(packet.bytes);
  if (question && question->kind == Kind::use) {
    const proxy::Use& use = question->use;
    log_.add({.time_ms = activity::unix_milliseconds_now(),
              .caller = use.caller,
              .tool = "credential",
              .subject = fmt::format("{}: {}", use.credential, use.subject),
              .outcome = use.outcome,
              .reasons = use.reason.empty() ? std::vector<std::string>() : std::vector{use.reason}});
  }
  if (!question || packet.fds.empty()) return;
  std::unique_lock lock(owners_mutex_);
  const auto owner = owners_.find(question->owner);
  if (owner == owners_.end()) return;
  Answerer answerer = owner->second;
  lock.unlock();
  ThreadPool& pool = question->kind == Kind::may_act ? slow_answers_ : quick_answers_;
  pool.post([answerer = std::move(answerer), asked = std::move(*question), fds = std::move(packet.fds)] {
    try {
      sandbox::send_reply(fds[0].get(), answerer(asked, fds.size() > 1 ? fds[1].get() : -1, fds[0].get()));
    } catch (const std::exception& error) {
      log::error("while answering the proxy: {}", error.what());
    }
  });
}

Connections::Connections(std::shared_ptr<ProxyClient> proxy, Answerer answerer) : proxy_(std::move(proxy)) {
  const std::scoped_lock lock(proxy_->owners_mutex_);
  owner_ = ++proxy_->last_owner_;
  if (answerer) proxy_->owners_[owner_] = std::move(answerer);
}

Connections::~Connections() {
  if (has_any_) std::ignore = proxy_->send({.kind = proxy::Order::Kind::close, .owner = owner_}, {});
  const std::scoped_lock lock(proxy_->owners_mutex_);
  proxy_->owners_.erase(owner_);
}

Result<> Connections::serve(int client, proxy::Admission admission) {
  has_any_ = true;
  return proxy_->send({proxy::Order::Kind::serve, owner_, std::move(admission)}, std::span(&client, 1));
}

void Connections::relay(int one, int other) {
  has_any_ = true;
  const Result<> sent =
      proxy_->send({.kind = proxy::Order::Kind::relay, .owner = owner_}, std::array{one, other});
  if (!sent) log::warning("cannot relay a connection: {}", sent.error().message);
}

}  // namespace cordon::network
