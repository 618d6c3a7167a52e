#include "server/runtime.h"

#include "commands/commands.h"
#include "confinement/confinement.h"
#include "guards/measure.h"
#include "limits/measure.h"
#include "network/measure.h"
#include "patch/engine.h"
#include "patch_mail/measure.h"
#include "permissions/gate.h"
#include "quarantine/measure.h"

namespace cordon::server {
namespace {

permissions::GateOptions gate_options(const Setup& setup, const confinement::Confinement& confinement) {
  // In a subfolder git cannot see the rest of the work tree, so `git commit -a` would record it as deleted.
  const auto git = setup.workspace.git();
  const bool in_subfolder = git && git->top != setup.workspace.path();
  auto access = in_subfolder ? permissions::GitAccess::read_only : permissions::GitAccess::write;
  if (setup.settings.git == config::GitAccess::read_only) access = permissions::GitAccess::read_only;
  if (setup.settings.git == config::GitAccess::hidden) access = permissions::GitAccess::hidden;
  return {.mode = setup.settings.mode,
          .allow_network = setup.settings.allow_network,
          .git = access,
          .visible_paths = confinement.visible_paths(),
          .private_folders = setup.settings.sandbox == config::SandboxChoice::full};
}

}  // namespace

Result<std::unique_ptr<Runtime>> Runtime::create(const Setup& setup, std::shared_ptr<audit::Log> audit) {
  guards::PathClasses::Options options{.own_programs = guards::find_own_programs(setup.programs.folder)};
  options.exemptions = TRY(guards::Secrets::compile_exemptions(setup.settings.allow_secrets));
  const auto classes = std::make_shared<guards::PathClasses>(setup.workspace, std::move(options));
  auto confinement = TRY(confinement::Confinement::create(setup.workspace, setup.settings, setup.programs));
  auto runtime = std::make_unique<Runtime>(setup, classes, std::move(confinement));
  runtime->confinement_->add(TRY(guards::make_measure(setup.workspace, setup.settings, *classes)));
  runtime->confinement_->add(
      TRY(quarantine::make_measure(setup.workspace, setup.settings, classes->survey())));
  runtime->confinement_->add(TRY(network::make_measure(setup.workspace, setup.settings)));
  runtime->confinement_->add(TRY(limits::make_measure(setup.workspace, setup.settings)));
  runtime->confinement_->add(patch_mail::make_measure(setup.workspace, *runtime->patches_, std::move(audit)));
  return runtime;
}

Runtime::Runtime(const Setup& setup, std::shared_ptr<guards::PathClasses> classes,
                 std::unique_ptr<confinement::Confinement> confinement)
    : classes_(std::move(classes)),
      patches_(std::make_unique<patch::Engine>(setup.workspace, patch::HistoryLimits(), classes_)),
      confinement_(std::move(confinement)),
      gate_(std::make_unique<permissions::Gate>(setup.workspace, gate_options(setup, *confinement_))),
      commands_(
          std::make_unique<commands::Commands>(*confinement_, setup.workspace.cache_folder() + "/output")),
      engines_{setup.settings, setup.workspace, *confinement_, *confinement_,
               *gate_,         *classes_,       *patches_,     *commands_} {}

Runtime::~Runtime() = default;

}  // namespace cordon::server
