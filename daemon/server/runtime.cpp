#include "server/runtime.h"

#include <algorithm>
#include <tuple>

#include "audit/log.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/broker.h"
#include "commands/cell/confinement.h"
#include "commands/layers/git/service.h"
#include "commands/layers/git/staging.h"
#include "commands/layers/guards/layer.h"
#include "commands/layers/hard_links/layer.h"
#include "commands/layers/limits/layer.h"
#include "commands/layers/limits/scope.h"
#include "commands/layers/network/layer.h"
#include "commands/layers/recording/layer.h"
#include "commands/running/commands.h"
#include "delegate/engine.h"
#include "git/status_memory.h"
#include "history/commit/disk.h"
#include "history/history.h"
#include "ops/claims/binding.h"
#include "patch/shell/layer.h"
#include "permissions/gate.h"
#include "server/daemon_paths.h"
#include "settings/path_class_options.h"
#include "tools/coding/kept_texts.h"
#include "tools/ops/catalog.h"
#include "workspace/trigrams/index.h"

namespace cordon::server {
namespace {

permissions::GateOptions gate_options(const Setup& setup, cell::Confinement& confinement) {
  // In a subfolder git cannot see the rest of the work tree, so `git commit -a` would record it as deleted.
  const auto git = setup.workspace.git();
  const bool in_subfolder = git && git->top != setup.workspace.path();
  auto access = in_subfolder ? permissions::GitAccess::read_only : permissions::GitAccess::write;
  if (setup.settings.git == settings::GitAccess::read_only) access = permissions::GitAccess::read_only;
  if (setup.settings.git == settings::GitAccess::hidden) access = permissions::GitAccess::hidden;
  return {.mode = setup.settings.mode,
          .allow_network = setup.settings.allow_network,
          .git = access,
          .visible_paths = confinement.visible_paths(),
          .has_private_folders = [&confinement] { return confinement.tier() == sandbox::Tier::full; },
          .max_kept_bytes =
              history::max_kept_bytes(setup.settings.history_quota.value_or(history::default_quota)),
          .is_over_http = !setup.settings.stdio,
          .prompts_open_paths = cell::prompts_open_paths(setup.settings)};
}

/// No symlink is followed, since an earlier command may have left one that leads out of the workspace.
Result<> make_write_paths(const Setup& setup) {
  const history::Disk disk(setup.workspace.root().fd());
  for (const std::string& path : setup.settings.write_paths) {
    std::string folder = ".";
    for (const std::string_view name : path_components(path)) {
      folder = join_path(folder, name);
      if (const Result<> made = disk.make_folder(folder, 0777); !made)
        return fail(Code::invalid_argument, "write-path {}: {}.", excerpt(path), made.error().message);
    }
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<Runtime>> Runtime::create(const Setup& setup, Options options) {
  TRY(make_write_paths(setup));
  if (options.confined) limits::enter_own_scope();
  tree::PathClasses::Options rules = TRY(settings::path_class_options(setup.settings));
  rules.own_programs = tree::find_own_programs(setup.programs.folder);
  DaemonPaths paths = options.confined ? plan_daemon_paths(setup) : DaemonPaths();
  auto confinement =
      TRY(cell::Confinement::create(setup.workspace, setup.settings, setup.programs, paths.named_files,
                                    {options.credentials, std::move(setup.withheld)}));
  // Only now is the log's place known to be out of commands' reach.
  if (options.audit) TRY(options.audit->open());
  network::Options network_options = TRY(network::read_options(setup.settings));
  const auto proxy = std::make_shared<network::ProxyClient>(*confinement, setup.workspace.state_folder());
  const auto bridges = std::make_shared<network::Bridges>(network_options, setup.workspace.path(), proxy);
  auto limits = TRY(limits::make_layer(setup.settings));

  // After all that can refuse the settings, and before any engine starts a thread or reads the workspace.
  if (options.confined) {
    // Where this fails, so will whatever keeps state, and that says why.
    std::ignore = make_private_folders(state_root(setup.workspace));
    limits->add_path_rules(paths.path_rules);
    std::ranges::move(options.path_rules, std::back_inserter(paths.path_rules));
    TRY(confinement->confine_daemon(paths.path_rules));
  }

  const auto classes = std::make_shared<tree::PathClasses>(setup.workspace, std::move(rules));
  auto runtime = std::make_unique<Runtime>(setup, classes, std::move(confinement), bridges, options);
  cell::Confinement& confined = *runtime->confinement_;
  confined.add(git_layers::make_staging_layer(setup.workspace, confined));
  confined.add(guards::make_layer(setup.workspace, setup.settings, *classes, confined));
  confined.add(hard_links::make_layer(setup.workspace, setup.settings));
  confined.add(network::make_layer({setup.workspace, setup.settings, confined, *runtime->gate_, proxy},
                                   std::move(network_options), bridges, std::move(options.credentials)));
  // After the network, so that it can tell the variables that Cordon set from those of the line.
  confined.add(git_layers::make_service_layer(setup.workspace, *runtime->gate_, confined));
  confined.add(std::move(limits));
  confined.add(patch::make_layer(*runtime->history_, std::move(options.audit)));
  if (setup.settings.records_commands) confined.add(recording::make_layer(*runtime->history_));
  confined.recover();
  return runtime;
}

Runtime::Runtime(const Setup& setup, std::shared_ptr<tree::PathClasses> classes,
                 std::unique_ptr<cell::Confinement> confinement, std::shared_ptr<network::Bridges> bridges,
                 const Options& options)
    : classes_(std::move(classes)),
      history_(std::make_unique<history::History>(
          setup.workspace, claims::reader_for(setup.workspace), classes_,
          history::RecorderOptions{setup.settings.history_quota.value_or(history::default_quota),
                                   std::nullopt})),
      bridges_(std::move(bridges)),
      confinement_(std::move(confinement)),
      gate_(std::make_unique<permissions::Gate>(setup.workspace, gate_options(setup, *confinement_))),
      commands_(std::make_unique<commands::Commands>(*confinement_, cell::spool_folder(setup.workspace),
                                                     commands::Retention(), options.observer)),
      kept_texts_(std::make_unique<tools::KeptTexts>(cell::spool_folder(setup.workspace))),
      ops_(std::make_unique<tools::OpsEngines>(setup.workspace, git::confined(*gate_, *confinement_))),
      tasks_(std::make_unique<delegate::Engine>(setup.workspace, *history_,
                                                git::confined(*gate_, *confinement_), options.audit)),
      search_index_(std::make_unique<trigrams::Index>(
          setup.workspace, *classes_,
          trigrams::Index::Options{.has_commands = [this] { return commands_->live_count() > 0; }})),
      status_memory_(std::make_unique<git::StatusMemory>()),
      engines_{setup.settings, setup.workspace,     *confinement_,       *confinement_, *gate_,
               *classes_,      *history_,           *commands_,          *kept_texts_,  *ops_,
               *tasks_,        search_index_.get(), status_memory_.get()} {}

Runtime::~Runtime() {
  // Its threads use `engines_`.
  tasks_.reset();
}

}  // namespace cordon::server
