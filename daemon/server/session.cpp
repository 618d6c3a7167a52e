#include "server/session.h"

#include <malloc.h>

#include <array>
#include <functional>

#include "audit/log.h"
#include "base/log.h"
#include "commands/cell/confinement.h"
#include "delegate/catalog.h"
#include "history/history.h"
#include "tools/coding/catalog.h"
#include "tools/ops/catalog.h"
#include "workspace/root/own_folders.h"

namespace cordon::server {
namespace {

/// In the order of settings::Toolset.
constexpr std::array all_toolsets{tools::coding_toolset, tools::ops_toolset, delegate::toolset};

}  // namespace

const tools::Toolset& toolset_for(settings::Toolset choice) {
  return all_toolsets.at(static_cast<size_t>(choice))();
}

Result<std::unique_ptr<Session>> Session::start(Setup setup, std::vector<sandbox::PathRule> path_rules) {
  // Otherwise the C library learns from one large buffer, such as Git's index, to keep all of that size for
  // good.
  constexpr int largest_kept_bytes = 8 << 20;
  ::mallopt(M_MMAP_THRESHOLD, largest_kept_bytes);
  ::mallopt(M_TRIM_THRESHOLD, 2 * largest_kept_bytes);
  std::unique_ptr<Session> session(new Session(std::move(setup)));
  const std::string& audit_path = session->setup_.settings.audit_log;
  const auto audit = audit_path.empty() ? nullptr : std::make_shared<audit::Log>(audit_path);
  control::Listener& listener = session->listener_.emplace(session->setup_.workspace.state_folder());
  const auto witness = std::make_shared<Witness>(session->setup_, listener.name());
  session->witness_ = witness;
  session->runtime_ = TRY(Runtime::create(
      session->setup_,
      {.confined = true, .path_rules = std::move(path_rules), .audit = audit, .observer = witness}));
  tools::Engines& engines = session->runtime_->engines();
  session->control_ = std::make_unique<ControlService>(*session->runtime_, *witness,
                                                       toolset_for(engines.settings.toolset).name);
  const Result<> listening =
      listener.start(std::bind_front(&ControlService::answer, session->control_.get()));
  if (!listening) log::warning("`cordon status` will not find this daemon: {}", listening.error().message);
  if (!engines.workspace.git_problem().empty()) log::warning("{}", engines.workspace.git_problem());
  if (const auto recovered = engines.history.recover_if_free(); !recovered)
    log::warning("{}", recovered.error().message);

  Workers& workers = session->workers_.emplace();
  const auto serve = [&](const tools::Toolset& toolset) -> ToolService& {
    auto& service = session->services_[std::string(toolset.name)];
    if (!service) service = std::make_unique<ToolService>(engines, toolset, workers, audit, witness);
    return *service;
  };
  for (const auto toolset : all_toolsets) {
    if (!engines.settings.stdio) serve(toolset());
  }
  // The first answer need not wait for the sandbox, and the first command seldom has to.
  serve(toolset_for(engines.settings.toolset)).run_after_greeting([&engines, &workers] {
    workers.start_all();
    workspace::label_state_folder(engines.workspace);
    if (engines.settings.toolset == settings::Toolset::coding) engines.confinement.warm_up();
    const auto ready = engines.confinement.prepare();
    if (!ready) log::warning("commands will be refused. {}", ready.error().message);
  });
  return session;
}

std::map<std::string, protocol::Service*> Session::services() const {
  std::map<std::string, protocol::Service*> all;
  for (const auto& [name, service] : services_) all[name] = service.get();
  return all;
}

}  // namespace cordon::server
