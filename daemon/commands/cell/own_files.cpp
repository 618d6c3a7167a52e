#include "commands/cell/own_files.h"

#include <unistd.h>

#include "base/io.h"
#include "base/path.h"
#include "commands/cell/system_view.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {

SettingsFiles settings_files(const settings::Settings& settings) {
  SettingsFiles files{.secret = {settings.config_file, settings.auth_token_file, settings.oauth.password_file,
                                 settings.tls_key}};
  std::erase(files.secret, "");
  files.all = files.secret;
  if (!settings.tls_cert.empty()) files.all.push_back(settings.tls_cert);
  return files;
}

Result<> check_grant_spares(const SettingsFiles& files, const std::string& path, bool writable) {
  for (const std::string& file : writable ? files.all : files.secret) {
    // Resolved each time, since a renewal may point a symlink elsewhere.
    if (writable ? !workspace::can_be_changed(file, {path})
                 : !is_within(real_path(file).value_or(file), path))
      continue;
    return fail(
        Code::permission_denied,
        "The grant of {} would let commands {} {}, which configures Cordon. Ask the user to revoke it, and "
        "request a narrower path.",
        path, writable ? "change" : "read", file);
  }
  return {};
}

std::vector<std::string> find_shown(const sandbox::View& view, const std::vector<std::string>& paths) {
  std::vector<std::string> shown;
  for (const std::string& path : paths) {
    const std::string real = real_path(path).value_or(path);
    const sandbox::Mount* mount = sandbox::find_enclosing(view, real + "/.");
    if (!path.empty() && mount != nullptr && mount->source == mount->target) shown.push_back(real);
  }
  return shown;
}

Result<> check_own_files_are_not_writable(const settings::Settings& settings,
                                          const std::vector<std::string>& writable) {
  const SettingsFiles files = settings_files(settings);
  for (const std::string& file : files.all) {
    if (!workspace::can_be_changed(file, writable)) continue;
    return fail(
        Code::invalid_argument,
        "Commands could change {}, so it cannot configure Cordon. Move it out of the workspace and of "
        "every --allow-write path.",
        file);
  }
  return {};
}

Result<> check_own_secrets_are_not_shown(const settings::Settings& settings, const sandbox::View& view) {
  for (const std::string& real :
       find_shown(view, {settings.auth_token_file, settings.oauth.password_file, settings.tls_key})) {
    // Commands run as this user, so what the daemon cannot read they cannot either.
    if (::access(real.c_str(), R_OK) != 0) continue;
    const sandbox::Mount* mount = sandbox::find_enclosing(view, real + "/.");
    const bool in_etc = mount->kind == sandbox::Mount::Kind::system && is_within(real, "/etc");
    if (in_etc && workspace::is_within_any(real, find_private_system_files())) continue;
    return fail(Code::invalid_argument, "Commands could read {}, since they see {}. {}", real, mount->target,
                in_etc ? "Take away the world's right to read it."
                       : "Move it, to ~/.config/cordon for one, or allow a narrower path.");
  }
  return {};
}

}  // namespace cordon::cell
