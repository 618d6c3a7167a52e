#include "commands/layers/network/notices.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace cordon::network {
namespace {

constexpr size_t max_blocked_hosts = 16;
constexpr size_t max_other_diagnostics = 8;
/// What request_permissions takes.
constexpr size_t max_requested_hosts = 64;

}  // namespace

void Notices::add_host(const std::string& host, bool is_registry) {
  const std::scoped_lock lock(mutex_);
  are_all_registries_ = are_all_registries_ && is_registry;
  if (hosts_.size() < max_blocked_hosts && hosts_.insert(host).second) has_new_host_ = true;
}

void Notices::add(commands::Diagnostic diagnostic) {
  const std::scoped_lock lock(mutex_);
  if (seen_.size() < max_other_diagnostics && seen_.insert(diagnostic.evidence).second)
    diagnostics_.push_back(std::move(diagnostic));
}

std::vector<commands::Diagnostic> Notices::take() {
  const std::scoped_lock lock(mutex_);
  auto diagnostics = std::exchange(diagnostics_, {});
  if (!std::exchange(has_new_host_, false)) return diagnostics;

  // A grant for one run is used up, so the next one must name its hosts again.
  std::set<std::string> wanted = hosts_;
  for (const std::string& host : granted_.value_or(std::vector<std::string>())) {
    if (wanted.size() < max_requested_hosts) wanted.insert(host);
  }
  const std::vector<std::string> blocked(hosts_.begin(), hosts_.end());
  diagnostics.insert(diagnostics.begin(),
                     {"NETWORK_BLOCKED",
                      "error",
                      fmt::format("A connection to {}{} was blocked.", join(blocked, ", "),
                                  blocked.size() == max_blocked_hosts ? " and perhaps more" : ""),
                      "If the command needs it, ask for the network permission and run the command again.",
                      policy::Permission::network,
                      {wanted.begin(), wanted.end()}});
  if (are_all_registries_) {
    commands::Diagnostic& first = diagnostics.front();
    first.suggested_fix =
        "If the command needs to download packages, ask for package_registries and run it again.";
    first.permission = policy::Permission::package_registries;
    first.hosts.clear();
  }
  return diagnostics;
}

}  // namespace cordon::network
