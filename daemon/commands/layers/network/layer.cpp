#include "commands/layers/network/layer.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/io.h"
#include "base/log.h"
#include "commands/cell/variables.h"
#include "commands/layers/network/direct.h"
#include "commands/layers/network/guest.h"
#include "commands/layers/network/logins.h"
#include "commands/layers/network/ports.h"
#include "commands/layers/network/presets.h"
#include "sandbox/proxy/shim_format.h"
#include "sandbox/proxy/sockets.h"

namespace cordon::network {
namespace {

using policy::Permission;

/// What the commands of one cell of the full tier share.
struct CellNetwork {
  CellNetwork(const std::shared_ptr<const sandbox::Cell>& cell, proxy::Acceptor& acceptor)
      : sockets(cell), direct(cell, acceptor) {}

  SocketPool sockets;
  DirectConnections direct;
};

/// One command's port of the proxy.
class ProxyPort final : public commands::Attachment {
 public:
  /// `network` is null for a command in the machine's own.
  ProxyPort(std::shared_ptr<CellNetwork> network, std::shared_ptr<Guest> guest, const Bridges& bridges)
      : network_(std::move(network)), guest_(std::move(guest)), bridges_(bridges) {}
  ~ProxyPort() override { close(); }

  Result<uint16_t> open(proxy::Acceptor& acceptor) {
    listener_ = TRY(network_ ? network_->sockets.take() : proxy::open_host_socket(AF_INET));
    const uint16_t port = TRY(proxy::listen_on_loopback(listener_.get(), 0));
    service_ = TRY(acceptor.serve(listener_.get(), std::bind_front(&Guest::attend, guest_)));
    return port;
  }

  void started(sandbox::Process& process) override { guest_->name_command(process.handle()); }
  void release() override { close(); }
  std::vector<commands::Diagnostic> take_diagnostics() override { return guest_->notices().take(); }
  std::string how_to_reach(uint16_t port) const override {
    return network_ ? bridges_.how_to_reach(port) : "";
  }

 private:
  void close() {
    service_.reset();
    guest_->close();
    if (listener_ && network_) network_->sockets.give_back(std::move(listener_));
    listener_.reset();
  }

  const std::shared_ptr<CellNetwork> network_;
  const std::shared_ptr<Guest> guest_;
  const Bridges& bridges_;
  Fd listener_;
  std::unique_ptr<proxy::Acceptor::Service> service_;
};

/// The hosts whose TLS the proxy ends for a command with these rules.
std::vector<std::string> hosts_to_certify(const policy::EgressRules& rules, const Logins::Known& known) {
  std::set<std::string> hosts;
  for (const proxy::Credential& credential : known.credentials) {
    for (const policy::Destination& host : credential.hosts) {
      if (!credential.is_plain && policy::is_open(policy::judge_host(rules, host))) hosts.insert(host.host);
    }
  }
  for (const policy::Destination& registry : rules.registries) {
    if (policy::judge_host(rules, registry) == policy::HostVerdict::downloads_only)
      hosts.insert(registry.host);
  }
  return {hosts.begin(), hosts.end()};
}

class NetworkLayer final : public commands::Layer {
 public:
  NetworkLayer(Engines engines, Options options, std::shared_ptr<Bridges> bridges,
               std::vector<proxy::Credential> credentials)
      : engines_(std::move(engines)),
        options_(std::move(options)),
        bridges_(std::move(bridges)),
        always_has_network_(engines_.gate.standing_permissions().contains(Permission::network)),
        shareable_variables_(shareable_proxy_variables(cell::host_variables())),
        logins_(engines_.workspace, engines_.confinement, *engines_.proxy, std::move(credentials)),
        writes_(engines_.workspace, engines_.gate, engines_.confinement,
                std::chrono::seconds(engines_.settings.ask_timeout_seconds)) {}

  Result<> on_new_cell(const std::shared_ptr<const sandbox::Cell>& cell) override {
    const std::scoped_lock lock(mutex_);
    if (cell->tier() != sandbox::Tier::full) return {};
    network_ = std::make_shared<CellNetwork>(cell, acceptor_);
    bridges_->move_to(cell);
    for (const std::string& problem : bridges_->problems()) log::warning("{}", problem);
    return {};
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    writes_.note_users_remotes();
    const bool is_unfiltered = command.launch.network == sandbox::Network::host;
    if (is_unfiltered) command.variables.insert(shareable_variables_.begin(), shareable_variables_.end());
    const sandbox::Tier tier = command.cell->tier();
    if (tier == sandbox::Tier::off || (tier == sandbox::Tier::landlock && !is_unfiltered)) return nullptr;

    auto port = open_port(command, is_unfiltered);
    if (port || port.error().system_error == ESTALE) return port;
    const bool helper_died = port.error().system_error == EPIPE;
    return std::unexpected(Error{Code::sandbox_unavailable,
                                 fmt::format("The command's proxy did not start: {}.{}", port.error().message,
                                             helper_died ? " The next call starts a new sandbox." : ""),
                                 port.error().system_error});
  }

  void assess(commands::Assessment& assessment) override {
    if (const auto known = logins_.known(); !known->problem.empty())
      assessment.problems.push_back("No credential works: " + known->problem + ".");
    if (assessment.tier != sandbox::Tier::full) {
      if (!options_.hosts.empty())
        assessment.not_enforced.emplace_back("--allow-host: this tier has no proxy");
      if (!options_.publish.empty() || !options_.forward.empty())
        assessment.problems.emplace_back("--publish and --forward have no effect outside the full tier.");
      return;
    }
    assessment.layers.emplace_back("egress_proxy");
    if (engines_.gate.standing_permissions().contains(Permission::host_network) &&
        !(options_.hosts.empty() && options_.publish.empty() && options_.forward.empty())) {
      assessment.not_enforced.emplace_back(
          "--allow-host, --publish and --forward: in this mode every command has host_network");
    }
    for (const std::string& problem : bridges_->problems()) assessment.problems.push_back(problem);
  }

 private:
  Guest::Terms terms_for(const commands::Preparation& command, const cell::Layout& layout,
                         const Logins::Known& known, bool is_unfiltered) const {
    const policy::Permissions& permissions = command.allowance.permissions;
    const permissions::Command& asked = command.command;
    Guest::Terms terms{.cordon_port = options_.cordon_port,
                       .cell = command.cell,
                       .may_sign = asked.git.has_value(),
                       .writer = {.caller = asked.caller,
                                  .line = asked.title,
                                  .is_free = permissions.contains(Permission::remote_write),
                                  .is_of_task = !asked.task_checkout.empty(),
                                  .git_folder = asked.git ? asked.git->common_dir : "",
                                  .appeals = asked.appeals}};
    policy::EgressRules& rules = terms.admission.rules;
    rules = {.has_network = permissions.contains(Permission::network),
             .granted = command.allowance.hosts,
             .operator_hosts = options_.hosts,
             .users_own = layout.mirrors,
             .mirrors = layout.mirrors,
             .is_unfiltered = is_unfiltered};
    auto& registries =
        permissions.contains(Permission::package_registries) ? rules.registries : terms.closed_registries;
    registries = layout.registries;
    registries.insert(registries.end(), layout.mirrors.begin(), layout.mirrors.end());
    for (const proxy::Credential& credential : known.credentials) {
      rules.users_own.insert(rules.users_own.end(), credential.hosts.begin(), credential.hosts.end());
      for (const policy::Destination& host : credential.hosts) std::erase(rules.mirrors, host);
      if (const Preset* preset = find_preset(credential.preset); preset != nullptr && preset->is_registry)
        registries.insert(registries.end(), credential.hosts.begin(), credential.hosts.end());
    }
    // In the machine's own network, other users can connect too.
    terms.is_private = is_unfiltered || (has_way_out(rules) && !always_has_network_);
    terms.admission.certified = hosts_to_certify(rules, known);
    terms.admission.caller = asked.caller;
    return terms;
  }

  static bool has_way_out(const policy::EgressRules& rules) {
    return rules.has_network || rules.is_unfiltered || !rules.registries.empty();
  }

  /// A command without `network` gets a port too, which reaches nothing but learns what it wanted.
  Result<std::unique_ptr<commands::Attachment>> open_port(commands::Preparation& command,
                                                          bool is_unfiltered) {
    std::shared_ptr<CellNetwork> network;
    if (const std::scoped_lock lock(mutex_); !is_unfiltered) network = network_;
    // It fails if the cell has been replaced, so `network` is this one's.
    const auto layout = TRY(engines_.confinement.layout_of(*command.cell));
    const auto known = logins_.known();
    Guest::Terms terms = terms_for(command, *layout, *known, is_unfiltered);
    if (!terms.admission.certified.empty())
      TRY(logins_.add_trust(*layout, terms.admission.certified, command.variables));
    TRY(logins_.add_placeholders(*layout, *known, command.variables));

    const auto guest = std::make_shared<Guest>(writes_, std::move(terms));
    guest->open(engines_.proxy);
    auto attachment = std::make_unique<ProxyPort>(network, guest, *bridges_);
    const uint16_t port = TRY(attachment->open(acceptor_));
    command.variables[proxy::shim::port_variable] = std::to_string(port);
    const bool goes_out = has_way_out(guest->rules());
    if (!is_unfiltered || !known->credentials.empty()) point_at_proxy(command.variables, port, goes_out);
    if (goes_out && !known->problem.empty())
      guest->notices().add({"CREDENTIAL_UNAVAILABLE", "warning",
                            "No credential works: " + known->problem + ".", "Tell the user."});
    if (goes_out && network) {
      TRY(network->direct.add(guest));
      if (const auto resolver = real_path("/etc/resolv.conf"))
        command.launch.guards.push_back({.kind = sandbox::Guard::Kind::replaced,
                                         .path = *resolver,
                                         .text = std::string(resolver_settings)});
    }
    return attachment;
  }

  const Engines engines_;
  const Options options_;
  const std::shared_ptr<Bridges> bridges_;
  const bool always_has_network_;
  const Variables shareable_variables_;
  Logins logins_;
  RemoteWrites writes_;
  proxy::Acceptor acceptor_;

  std::mutex mutex_;
  std::shared_ptr<CellNetwork> network_;
};

}  // namespace

std::unique_ptr<commands::Layer> make_layer(Engines engines, Options options,
                                            std::shared_ptr<Bridges> bridges,
                                            std::vector<proxy::Credential> credentials) {
  return std::make_unique<NetworkLayer>(std::move(engines), std::move(options), std::move(bridges),
                                        std::move(credentials));
}

}  // namespace cordon::network
