#include "setup/logins/needs.h"

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "commands/cell/registries.h"
#include "commands/layers/network/presets.h"
#include "permissions/host_surroundings.h"
#include "policy/options.h"
#include "sandbox/proxy/credentials.h"

namespace cordon::logins {
namespace {

std::string command_to_add(const cell::Mirror& site, bool is_remote) {
  const network::Preset* preset = network::find_preset(site.preset);
  if (preset != nullptr && policy::listed(preset->hosts, site.place.host))
    return fmt::format("cordon credentials add {}", preset->name);
  const std::string host =
      site.is_plain ? "http://" + site.place.text() : site.place.text(policy::https_port);
  const std::string_view from = is_remote ? " --from git" : site.preset == "npm" ? "" : " --from file:PATH";
  return fmt::format("cordon credentials add NAME{}{} --host {}{}", preset != nullptr ? " --preset " : "",
                     site.preset, policy::shell_quote(host), from);
}

/// A remote over ssh needs none to push, but its forge's API does.
std::optional<cell::Mirror> site_of_remote(const std::string& url) {
  const auto ssh = policy::parse_ssh_remote(url);
  constexpr std::string_view scheme = "https://";
  if (!ssh && !url.starts_with(scheme)) return std::nullopt;
  const auto place = policy::parse_destination(
      ssh ? ssh->server.host : url.substr(scheme.size(), url.find('/', scheme.size()) - scheme.size()),
      policy::https_port);
  if (!place) return std::nullopt;
  for (const std::string_view forge : {"github", "gitlab"}) {
    if (place->host.contains(forge)) return cell::Mirror{.place = *place, .preset = forge};
  }
  return ssh ? std::nullopt : std::optional(cell::Mirror{*place});
}

std::vector<cell::Mirror> mirrors_in_project(const workspace::Workspace& workspace,
                                             const cell::RegistryFile& file) {
  const auto path = workspace.parse_path(file.in_project);
  const auto opened = path ? workspace.open_file(*path) : std::unexpected(path.error());
  if (!opened) return {};
  return cell::mirror_settings(read_all(opened->fd.get(), mib).value_or(""), file.format)
      .value_or(cell::MirrorSettings())
      .mirrors;
}

}  // namespace

NeededLogins find_needed_logins(const workspace::Workspace& workspace) {
  const auto credentials =
      proxy::read_credentials_for(proxy::credentials_file(workspace.user().config), workspace.path())
          .value_or(std::vector<proxy::Credential>());
  cell::Registries registries =
      cell::find_registries(cell::host_variables(), workspace.user(), {workspace.path()});
  NeededLogins needed{.problems = std::move(registries.problems)};
  const auto add = [&](const cell::Mirror& site, std::string reason, bool is_remote = false) {
    NeededLogin login{site.place.text(policy::https_port), std::move(reason)};
    if (std::ranges::count(needed.logins, login.host, &NeededLogin::host) > 0 ||
        (site.is_plain && !policy::is_loopback(site.place.host)))
      return;
    const auto fits = std::ranges::find_if(credentials, [&](const proxy::Credential& one) {
      return std::ranges::count(one.hosts, site.place) > 0;
    });
    if (fits != credentials.end()) login.credential = fits->name;
    if (fits == credentials.end()) login.command = command_to_add(site, is_remote);
    needed.logins.push_back(std::move(login));
  };
  if (const auto git = workspace.git()) {
    for (const policy::Surroundings::Remote& remote : permissions::remotes_of(*git)) {
      if (const auto site = site_of_remote(remote.url)) add(*site, "the remote " + remote.name, true);
    }
  }
  for (const cell::RegistryFile& file : cell::registry_files) {
    if (file.in_project.empty()) continue;
    for (const cell::Mirror& mirror : mirrors_in_project(workspace, file)) {
      if (mirror.has_login || !cell::is_public_registry(mirror.place))
        add(mirror, fmt::format("a registry in {}", file.in_project));
    }
  }
  for (const cell::Mirror& mirror : registries.mirrors) {
    if (mirror.has_login) add(mirror, "a registry in your own settings");
  }
  return needed;
}

}  // namespace cordon::logins
