#include "commands/layers/network/layer.h"

#include <sys/utsname.h>

#include <future>

#include "base/log.h"
#include "base/text.h"
#include "commands/cell/variables.h"
#include "commands/layers/network/dialer.h"
#include "commands/layers/network/ports.h"

namespace cordon::network {
namespace {

using policy::Permission;

/// The command that a port belongs to. Its first connection can arrive before its launch has returned.
using Owner = std::shared_future<std::weak_ptr<const sandbox::Handle>>;

Dialer::Dialed dial_for_owner(Dialer& dialer, const Owner& owner, int client, const proxy::Request& request,
                              const proxy::Deadline& deadline) {
  const auto command = owner.get().lock();
  if (command && command->is_peer_of(client, deadline.stop)) return dialer.dial(request, deadline);
  return std::unexpected(proxy::Refusal{
      .message =
          "this port is only for the processes of the command that was granted the network. If a server "
          "from an earlier command made this request, stop it, so that this command starts its own."});
}

/// One command's port of the proxy.
class ProxyPort final : public commands::Attachment {
 public:
  ProxyPort(std::shared_ptr<SocketPool> pool, std::shared_ptr<Dialer> dialer, const Bridges& bridges)
      : pool_(std::move(pool)), dialer_(std::move(dialer)), bridges_(bridges) {}
  ~ProxyPort() override { close(); }

  /// Every command of the cell can connect to the port. One that `is_private` serves only its own.
  Result<uint16_t> open(proxy::Acceptor& acceptor, bool is_private) {
    listener_ = TRY(pool_->take());
    const uint16_t port = TRY(proxy::listen_on_loopback(listener_.get(), 0));
    const Owner owner = is_private ? owner_.emplace().get_future().share() : Owner();
    const auto attend = [dialer = dialer_, owner](int client, int stop) {
      proxy::serve_client(client, stop, [&](const proxy::Request& request, const proxy::Deadline& deadline) {
        return owner.valid() ? dial_for_owner(*dialer, owner, client, request, deadline)
                             : dialer->dial(request, deadline);
      });
    };
    service_ = TRY(acceptor.serve(listener_.get(), attend));
    return port;
  }

  void started(sandbox::Process& process) override { name_owner(process.handle()); }
  void release() override { close(); }
  std::vector<commands::Diagnostic> take_diagnostics() override { return dialer_->blocked().take(); }
  std::string how_to_reach(uint16_t port) const override { return bridges_.how_to_reach(port); }

 private:
  void name_owner(const std::shared_ptr<const sandbox::Handle>& command) {
    if (owner_) owner_->set_value(command);
    owner_.reset();
  }

  void close() {
    name_owner(nullptr);
    service_.reset();
    if (listener_) pool_->give_back(std::move(listener_));
  }

  const std::shared_ptr<SocketPool> pool_;
  const std::shared_ptr<Dialer> dialer_;
  const Bridges& bridges_;
  Fd listener_;
  std::optional<std::promise<std::weak_ptr<const sandbox::Handle>>> owner_;
  std::unique_ptr<proxy::Acceptor::Service> service_;
};

std::string machine_name() {
  utsname names{};
  ::uname(&names);
  return to_lower(names.nodename);
}

class NetworkLayer final : public commands::Layer {
 public:
  NetworkLayer(Options options, std::shared_ptr<Bridges> bridges, bool always_has_network,
               bool always_in_host_network)
      : options_(std::move(options)),
        bridges_(std::move(bridges)),
        always_has_network_(always_has_network),
        always_in_host_network_(always_in_host_network),
        machine_(
            std::make_shared<Machine>(Machine{cell::host_variables(), machine_name(), options_.cordon_port})),
        shareable_variables_(shareable_proxy_variables(machine_->variables)) {}

  Result<> on_new_cell(const std::shared_ptr<const sandbox::Cell>& cell) override {
    const std::scoped_lock lock(mutex_);
    if (cell->tier() != sandbox::Tier::full) return {};
    pool_ = std::make_shared<SocketPool>(cell);
    bridges_->move_to(cell);
    for (const std::string& problem : bridges_->problems()) log::warning("{}", problem);
    return {};
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    const bool has_network = command.allowance.permissions.contains(Permission::network);
    const bool in_host_network = command.allowance.permissions.contains(Permission::host_network);
    if (in_host_network || command.cell->tier() != sandbox::Tier::full) {
      if (in_host_network || has_network)
        command.variables.insert(shareable_variables_.begin(), shareable_variables_.end());
      return nullptr;
    }
    // A command without `network` gets a port too, which reaches nothing but learns what it wanted.
    auto dialer = std::make_shared<Dialer>(
        machine_, command.cell, policy::EgressRules{has_network, command.allowance.hosts, options_.hosts});
    auto attachment = std::make_unique<ProxyPort>(pool_for(command.cell), std::move(dialer), *bridges_);
    const auto port = attachment->open(acceptor_, has_network && !always_has_network_);
    if (!port) {
      const bool helper_died = port.error().system_error == EPIPE;
      return std::unexpected(
          Error{Code::sandbox_unavailable,
                fmt::format("The command's proxy did not start: {}.{}", port.error().message,
                            helper_died ? " The next call starts a new sandbox." : ""),
                port.error().system_error});
    }
    point_at_proxy(command.variables, *port, has_network);
    return attachment;
  }

  void assess(commands::Assessment& assessment) override {
    if (assessment.tier != sandbox::Tier::full) {
      if (!options_.hosts.empty())
        assessment.not_enforced.emplace_back("--allow-host: this tier has no proxy");
      if (!options_.publish.empty() || !options_.forward.empty())
        assessment.problems.emplace_back("--publish and --forward have no effect outside the full tier.");
      return;
    }
    assessment.layers.emplace_back("egress_proxy");
    if (always_in_host_network_ &&
        !(options_.hosts.empty() && options_.publish.empty() && options_.forward.empty())) {
      assessment.not_enforced.emplace_back(
          "--allow-host, --publish and --forward: in this mode every command has host_network");
    }
    for (const std::string& problem : bridges_->problems()) assessment.problems.push_back(problem);
  }

 private:
  /// A command may still be on its way to a cell that has just been replaced.
  std::shared_ptr<SocketPool> pool_for(const std::shared_ptr<const sandbox::Cell>& cell) {
    const std::scoped_lock lock(mutex_);
    return pool_ && pool_->belongs_to(cell) ? pool_ : std::make_shared<SocketPool>(cell);
  }

  const Options options_;
  const std::shared_ptr<Bridges> bridges_;
  const bool always_has_network_;
  const bool always_in_host_network_;
  const std::shared_ptr<const Machine> machine_;
  const Variables shareable_variables_;
  proxy::Acceptor acceptor_;

  std::mutex mutex_;
  std::shared_ptr<SocketPool> pool_;
};

}  // namespace

std::unique_ptr<commands::Layer> make_layer(const settings::Settings& settings, Options options,
                                            std::shared_ptr<Bridges> bridges) {
  const policy::Permissions standing = policy::permissions_of(settings.mode);
  return std::make_unique<NetworkLayer>(std::move(options), std::move(bridges),
                                        settings.allow_network || standing.contains(Permission::network),
                                        standing.contains(Permission::host_network));
}

}  // namespace cordon::network
