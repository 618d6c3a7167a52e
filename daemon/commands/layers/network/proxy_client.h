// The daemon's side of its channel to the proxy.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "activity/log.h"
#include "base/thread_pool.h"
#include "commands/cell/confinement.h"
#include "sandbox/channel.h"
#include "sandbox/proxy/messages.h"

namespace cordon::network {

/// Answers the proxy's questions about one owner's connections, each on a thread of its own. `client` is -1
/// unless the question carries one, and `asker` becomes readable when the connection has gone.
using Answerer =
    std::function<Result<sandbox::Packet>(const proxy::Question& question, int client, int asker)>;

/// Has the broker start the proxy on first need, and again if it has died. Thread-safe.
class ProxyClient {
 public:
  /// `confinement` must live for as long as connections come.
  ProxyClient(const cell::Confinement& confinement, const std::string& state_folder)
      : confinement_(confinement), log_(state_folder, "", {}) {}
  ProxyClient(const ProxyClient&) = delete;
  ProxyClient& operator=(const ProxyClient&) = delete;
  ~ProxyClient();

  /// Changes when a new proxy is needed, which has none of the old one's certificates.
  uint64_t generation() const { return generation_; }
  Result<proxy::Trust> certify(std::vector<std::string> hosts);

 private:
  friend class Connections;

  /// With `mutex_` held.
  Result<> start();
  Result<> send(const proxy::Order& order, std::span<const int> fds);
  void listen();
  void answer(sandbox::Packet packet);

  const cell::Confinement& confinement_;
  activity::Log log_;
  std::atomic<uint64_t> generation_ = 0;

  std::mutex mutex_;
  Fd channel_;
  uint64_t started_generation_ = 0;
  std::thread listener_;

  /// Apart from `mutex_`, since a sender may wait for the proxy while that waits for the listener.
  std::mutex owners_mutex_;
  uint64_t last_owner_ = 0;
  std::map<uint64_t, Answerer> owners_;

  /// One that waits for the person must not hold up the rest.
  ThreadPool quick_answers_{{.max_threads = 8}};
  ThreadPool slow_answers_{{.max_threads = 64}};
};

/// The connections of one command or one bridge. Destroying it ends them. Thread-safe.
class Connections {
 public:
  explicit Connections(std::shared_ptr<ProxyClient> proxy, Answerer answerer = nullptr);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  /// The caller keeps its sockets.
  Result<> serve(int client, proxy::Admission admission);
  void relay(int one, int other);

 private:
  const std::shared_ptr<ProxyClient> proxy_;
  uint64_t owner_ = 0;
  std::atomic<bool> has_any_ = false;
};

}  // namespace cordon::network
