#include "server/setup.h"

#include "server/identity.h"
#include "settings/load.h"
#include "settings/user.h"

namespace cordon::server {

Result<Setup> set_up(const settings::Values& flags) {
  const workspace::UserFolders caller = TRY(settings::find_user_folders());
  settings::Settings settings = TRY(settings::load_settings(flags, caller));
  log::set_level(settings.log_level);
  cell::Programs programs = cell::Programs::open();
  TRY(check_required_digest(settings, programs));

  TRY(settings::become_workspace_owner(settings.workspace));
  workspace::UserFolders owner = TRY(settings::find_user_folders());
  workspace::Workspace workspace = TRY(workspace::Workspace::open(settings.workspace, std::move(owner)));
  return Setup{std::move(settings), std::move(programs), std::move(workspace)};
}

}  // namespace cordon::server
