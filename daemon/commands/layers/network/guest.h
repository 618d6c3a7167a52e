// One command as the proxy's guest: what it may reach, and the answers to the proxy's questions about it.

#pragma once

#include <future>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "commands/layers/network/notices.h"
#include "commands/layers/network/proxy_client.h"
#include "commands/layers/network/remote_writes.h"
#include "sandbox/cell.h"

namespace cordon::network {

/// Thread-safe.
class Guest : public std::enable_shared_from_this<Guest> {
 public:
  struct Terms {
    proxy::Admission admission;
    /// Every command of the cell can connect to its port. A private one serves only its own.
    bool is_private = false;
    /// Those that `package_registries` would open, if it lacks that.
    std::vector<policy::Destination> closed_registries;
    uint16_t cordon_port = 0;
    std::weak_ptr<const sandbox::Cell> cell;
    bool may_sign = false;
    Writer writer;
  };

  Guest(RemoteWrites& writes, Terms terms);

  void open(const std::shared_ptr<ProxyClient>& proxy);
  /// Null where the launch has failed. Its first connection can arrive before this.
  void name_command(const std::shared_ptr<const sandbox::Handle>& command);
  /// Ends its connections, and returns once no question about it is being answered.
  void close();

  const policy::EgressRules& rules() const { return terms_.admission.rules; }
  Notices& notices() { return notices_; }

  /// Whether a process of the command is at the other end. False if `stop` becomes readable first.
  bool holds(int client, int stop) const;
  /// For a client of its port.
  void attend(int client, int stop);
  /// For a client that is known to be its own, and that believes that it has reached `destination`.
  void attend_direct(int client, const policy::Destination& destination);

  /// For as long as the command runs. False if it has too many.
  bool keep(std::shared_ptr<void> thing);

 private:
  void hand_over(int client, proxy::Admission admission);
  Result<sandbox::Packet> answer(const proxy::Question& question, int client, int asker);
  Result<> check_ssh_server(policy::Destination server, const std::string& remote);
  void note_blocked(const policy::Destination& destination);

  RemoteWrites& writes_;
  Terms terms_;
  Notices notices_;
  std::promise<std::weak_ptr<const sandbox::Handle>> naming_;
  const std::shared_future<std::weak_ptr<const sandbox::Handle>> command_ = naming_.get_future().share();
  bool is_named_ = false;

  /// Shared by those who answer, so that close() can wait for them.
  std::shared_mutex answering_;
  bool is_closed_ = false;
  std::stop_source closing_;

  std::mutex mutex_;
  std::unique_ptr<Connections> connections_;
  std::set<std::shared_ptr<void>> kept_;
  /// What the person has allowed for the rest of this command.
  std::vector<policy::RemoteAction> allowed_;
};

}  // namespace cordon::network
