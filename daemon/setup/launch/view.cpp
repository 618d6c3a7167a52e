// The half of plan.h that applies a plan to the sandbox.

#include <algorithm>

#include "base/path.h"
#include "policy/egress.h"
#include "setup/launch/plan.h"
#include "workspace/root/host_path.h"

namespace cordon::launch {
namespace {

using sandbox::Guard;

class ClientLayer final : public commands::Layer {
 public:
  ClientLayer(std::vector<Guard> guards, bool drops_system_git_settings)
      : guards_(std::move(guards)), drops_system_git_settings_(drops_system_git_settings) {}

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    if (drops_system_git_settings_ && !command.command.git)
      command.variables.try_emplace("GIT_CONFIG_GLOBAL", command.variables["GIT_CONFIG_SYSTEM"]);
    std::vector<Guard>& applied = command.launch.guards;
    for (const Guard& guard : guards_) {
      const auto hides_it = [&](const Guard& other) {
        return other.kind == Guard::Kind::hidden && is_within(guard.path, other.path);
      };
      // The git that commits and checks out must see the project's files as they are.
      if (std::ranges::any_of(applied, hides_it) ||
          (command.command.git && guard.kind == Guard::Kind::replaced))
        continue;
      std::erase_if(applied, [&](const Guard& other) { return other.path == guard.path; });
      applied.push_back(guard);
    }
    return nullptr;
  }

  void assess(commands::Assessment& /*assessment*/) override {}

 private:
  const std::vector<Guard> guards_;
  const bool drops_system_git_settings_;
};

}  // namespace

bool Plan::replaces_shared_files() const {
  return std::ranges::any_of(project_files,
                             [](const auto& file) { return !file.first.ends_with(".local.json"); });
}

std::vector<std::string> Plan::hosts() const {
  std::vector<std::string> all;
  all.reserve(credentials.size() + open_endpoints.size());
  for (const proxy::Credential& credential : credentials) all.push_back(credential.hosts.front().host);
  for (const policy::Destination& endpoint : open_endpoints) all.push_back(endpoint.host);
  return all;
}

Result<> widen_settings(const Plan& plan, settings::Settings& settings) {
  settings.allow_read.insert(settings.allow_read.end(), plan.installation.begin(), plan.installation.end());
  settings.environment.exclude.push_back(plan.folder_variable);
  std::vector<std::string>& allowed = settings.allow_hosts;
  const bool is_narrowed = !allowed.empty() && std::ranges::count(allowed, policy::every_public_host) == 0;
  for (const proxy::Credential& credential : plan.credentials) {
    const std::string& host = credential.hosts.front().host;
    if (!is_narrowed || std::ranges::count(allowed, host) > 0) continue;
    if (policy::is_loopback(host)) {
      return fail(
          Code::invalid_argument,
          "--allow-host leaves out the model at {0}. Add --allow-host {0}, which opens each of its ports.",
          host);
    }
    allowed.push_back(host);
  }
  for (const policy::Destination& endpoint : plan.open_endpoints) {
    if (policy::is_loopback(endpoint.host)) {
      settings.forward.push_back(std::to_string(endpoint.port));
      continue;
    }
    if (allowed.empty()) allowed.emplace_back(policy::every_public_host);
    allowed.push_back(endpoint.host);
  }
  return {};
}

std::unique_ptr<commands::Layer> make_layer(const Plan& plan, const std::vector<std::string>& visible_paths) {
  std::vector<Guard> guards;
  guards.reserve(plan.project_files.size());
  for (const auto& [path, text] : plan.project_files)
    guards.push_back({.kind = Guard::Kind::replaced, .path = path, .text = text});
  for (const std::string& path : plan.private_files) {
    if (workspace::is_within_any(path, visible_paths)) guards.push_back({Guard::Kind::hidden, path});
  }
  return std::make_unique<ClientLayer>(std::move(guards), plan.drops_system_git_settings);
}

}  // namespace cordon::launch
