#include "server/setup.h"

#include "config/load.h"
#include "config/user.h"
#include "server/identity.h"

namespace cordon::server {

Result<Setup> set_up(const config::Values& flags) {
  const workspace::UserFolders caller = TRY(config::find_user_folders());
  config::Settings settings = TRY(config::load_settings(flags, caller));
  log::set_level(settings.log_level);
  confinement::Programs programs = confinement::Programs::open();
  TRY(check_required_digest(settings, programs));

  TRY(config::become_workspace_owner(settings.workspace));
  workspace::UserFolders owner = TRY(config::find_user_folders());
  workspace::Workspace workspace = TRY(workspace::Workspace::open(settings.workspace, std::move(owner)));
  return Setup{std::move(settings), std::move(programs), std::move(workspace)};
}

}  // namespace cordon::server
