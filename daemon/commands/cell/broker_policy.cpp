#include "commands/cell/broker_policy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/launches.h"
#include "permissions/host_surroundings.h"
#include "permissions/terminal_approvals.h"
#include "sandbox/root.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {
namespace {

/// It never waits for a FIFO, and hands out no folder and no device.
Result<Fd> open_plain(const std::string& real, int flags) {
  const Fd folder = sandbox::open_without_symlinks(std::string(parent_path(real)), O_PATH | O_DIRECTORY);
  Fd file = folder ? sandbox::open_beneath(folder.get(), std::string(base_name(real)),
                                           flags | O_NONBLOCK | O_NOCTTY, (flags & O_CREAT) != 0 ? 0600 : 0)
                   : Fd();
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("cannot open {}", real);
  if (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) return file;
  return std::unexpected(system_error(EACCES, "cannot open " + real));
}

}  // namespace

Result<> BrokerPolicy::check_grant(const sandbox::Mount& grant) const {
  const std::string& path = grant.source;
  const bool writable = grant.kind != sandbox::Mount::Kind::read_only;
  const std::string real = TRY(permissions::resolve_grantable_path(workspace, path));
  if (real != path || grant.target != path)
    return fail(Code::permission_denied, "{} is not the path that was granted", excerpt(path));
  TRY(check_grant_spares_own_files(layout, path, writable));

  const bool prompts_grant =
      settings.ask_timeout_seconds > 0 && (settings.stdio || settings.trust_http_prompts);
  if ((prompts_grant && !permissions::is_beyond_prompts(workspace.user(), path)) ||
      permissions::is_approved_in_terminal(workspace, path, writable)) {
    return {};
  }
  return fail(Code::permission_denied,
              "the grant of {} was not approved in a terminal. Ask the user to approve it there or to revoke "
              "it; `cordon permissions list` shows it",
              excerpt(path));
}

Result<Fd> BrokerPolicy::open(const std::string& path, int flags,
                              const std::vector<std::string>& mail_folders) const {
  if (path.starts_with('/') && !path.contains('\0')) {
    if (path == layout.audit_log) {
      // In the state folder the daemon makes its own folders, and might have planted a symlink.
      if (!is_within(path, parent_path(workspace.state_folder())))
        TRY(make_private_folders(std::string(parent_path(path))));
      return open_plain(path, O_RDWR | O_APPEND | O_CREAT);
    }
    if (path == normalize_path(path) && workspace::is_within_any(path, mail_folders))
      return open_plain(path, flags & (O_ACCMODE | O_CREAT | O_EXCL));

    const auto real = real_path(path);
    const auto leads_there = [&](const std::string& name) {
      // A symlink that the daemon or a command can change might lead anywhere.
      std::vector<std::string> changeable = layout.writable;
      changeable.emplace_back(parent_path(workspace.state_folder()));
      const auto traced = workspace::trace_host_path(name, changeable);
      return traced && traced->real == *real;
    };
    if ((flags & O_ACCMODE) == O_RDONLY && real && std::ranges::any_of(named_files, leads_there))
      return open_plain(*real, O_RDONLY);
  }
  return std::unexpected(system_error(EACCES, "cannot open " + excerpt(path)));
}

std::string spool_folder(const workspace::Workspace& workspace) {
  return workspace.cache_folder() + "/output";
}

}  // namespace cordon::cell
