// The way out for programs that know of no proxy.
//
// A name that some running command may reach gets an address on the cell's loopback, where the daemon listens
// and hands each client to the proxy. No query leaves the machine, so DNS carries nothing out.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "commands/layers/network/guest.h"
#include "sandbox/proxy/acceptor.h"

namespace cordon::network {

/// What commands with a way out get in place of /etc/resolv.conf.
inline constexpr std::string_view resolver_settings = "nameserver 127.0.0.1\n";

/// For one cell. Thread-safe.
class DirectConnections {
 public:
  DirectConnections(std::weak_ptr<const sandbox::Cell> cell, proxy::Acceptor& acceptor)
      : cell_(std::move(cell)), acceptor_(acceptor) {}
  DirectConnections(const DirectConnections&) = delete;
  DirectConnections& operator=(const DirectConnections&) = delete;
  ~DirectConnections();

  /// Serves the guest for as long as it runs. Clients never use a proxy for the loopback, so this also takes
  /// over the ports there that have a credential or a mirror.
  Result<> add(const std::shared_ptr<Guest>& guest);

 private:
  struct Guests {
    std::mutex mutex;
    std::vector<std::weak_ptr<Guest>> all;

    std::vector<std::shared_ptr<Guest>> newest_first();
  };
  struct Door;

  Result<> start();
  void answer_queries();
  std::optional<policy::Address> address_of(const std::string& name);
  /// Whether it is open, which it stays while the guest runs.
  bool open_door(Guest& guest, const policy::Address& address, const policy::Destination& destination);

  const std::weak_ptr<const sandbox::Cell> cell_;
  proxy::Acceptor& acceptor_;
  /// The doors' handlers may outlive this object.
  const std::shared_ptr<Guests> guests_ = std::make_shared<Guests>();

  std::mutex mutex_;
  std::map<std::string, policy::Address> addresses_;
  std::map<std::pair<policy::Address, uint16_t>, std::weak_ptr<Door>> doors_;
  Fd queries_;
  Fd quit_;
  std::thread thread_;
};

}  // namespace cordon::network
