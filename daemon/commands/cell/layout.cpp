#include "commands/cell/layout.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/git_setup.h"
#include "commands/cell/registries.h"
#include "commands/cell/shim_bytes.h"
#include "commands/cell/system_view.h"
#include "commands/cell/toolchains.h"
#include "sandbox/git_shim_format.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/proxy/shim_format.h"
#include "workspace/root/host_path.h"
#include "workspace/root/sandbox_worktrees.h"

namespace cordon::cell {
namespace {

SettingsFiles settings_files(const settings::Settings& settings) {
  SettingsFiles files{.secret = {settings.config_file, settings.auth_token_file, settings.metrics_token_file,
                                 settings.oauth.password_file, settings.tls_key}};
  std::erase(files.secret, "");
  files.all = files.secret;
  if (!settings.tls_cert.empty()) files.all.push_back(settings.tls_cert);
  return files;
}

/// Those of `paths` that the view shows, with their symlinks resolved.
std::vector<std::string> find_shown(const sandbox::View& view, const std::vector<std::string>& paths) {
  std::vector<std::string> shown;
  for (const std::string& path : paths) {
    const std::string real = real_path(path).value_or(path);
    const sandbox::Mount* mount = sandbox::find_enclosing(view, real + "/.");
    if (!path.empty() && mount != nullptr && mount->source == mount->target) shown.push_back(real);
  }
  return shown;
}

/// Refuses a configuration, token, certificate or key file that lies in, or is reached through, `writable`.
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

/// Refuses a token or key file that commands could read.
Result<> check_own_secrets_are_not_shown(const settings::Settings& settings, const sandbox::View& view) {
  for (const std::string& real : find_shown(view, {settings.auth_token_file, settings.metrics_token_file,
                                                   settings.oauth.password_file, settings.tls_key})) {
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

using Kind = sandbox::Mount::Kind;

constexpr const char* apply_patch_script =
#include "apply_patch.inc"
    ;

/// Adds the operator's --allow-write, --allow-read and --allow-device.
class AllowedPaths {
 public:
  AllowedPaths(const workspace::Workspace& workspace, sandbox::View& entries,
               std::vector<std::string>& missing)
      : user_(workspace.user()),
        entries_(entries),
        missing_(missing),
        writable_{workspace.path(), workspace.cache_folder()} {
    if (const auto git = workspace.git()) writable_.push_back(git->common_dir);
  }

  /// Gives every host folder that commands can change, by themselves or by a patch.
  Result<std::vector<std::string>> add(const settings::Settings& settings) && {
    // First, so that each path is judged against the others whatever their order.
    for (const std::string& path : settings.allow_write) {
      if (const auto traced = workspace::trace_host_path(path, writable_)) writable_.push_back(traced->real);
    }
    for (const std::string& path : settings.allow_write) TRY(add_one("--allow-write", Kind::writable, path));
    for (const std::string& path : settings.allow_read) TRY(add_one("--allow-read", Kind::read_only, path));
    for (const std::string& path : settings.allow_devices) TRY(add_one("--allow-device", Kind::device, path));
    return std::move(writable_);
  }

 private:
  Result<> add_one(std::string_view flag, Kind kind, const std::string& path) {
    const auto traced = workspace::trace_host_path(path, writable_);
    if (!traced && traced.error().system_error == ENOENT) {
      missing_.push_back(path);
      return {};
    }
    if (!traced) return fail(Code::invalid_argument, "{}: {}.", flag, traced.error().message);
    const std::string& real = traced->real;
    if (is_within(user_.home, real) || is_within(real, "/proc") || is_within(real, "/dev/pts") ||
        real == "/dev" || real == "/tmp") {
      return fail(
          Code::invalid_argument,
          "{} {}: the sandbox has its own home folder, /tmp, /dev and /proc. Name something narrower.", flag,
          path);
    }
    if ((kind == Kind::device) != (is_within(real, "/dev") && !is_within(real, "/dev/shm"))) {
      return fail(Code::invalid_argument,
                  "{} {}: --allow-device is for the paths in /dev, and only for those.", flag, path);
    }
    if (kind == Kind::writable) TRY(workspace::check_clear_of_own_folders(real, user_));
    // A folder of Cordon's inside an allowed path is hidden by a guard. An allowed path inside one of
    // Cordon's folders cannot be made safe that way, so it is refused.
    for (const std::string& base : {user_.state, user_.config, user_.cache}) {
      const std::string own = real_path(base + "/cordon").value_or(base + "/cordon");
      if (!is_within(real, own)) continue;
      return fail(
          Code::invalid_argument,
          "{} {}: commands must not see Cordon's own folder {}. Copy what they need to another place.", flag,
          path, own);
    }
    add_host_path(entries_, kind, *traced);
    return {};
  }

  const workspace::UserFolders& user_;
  sandbox::View& entries_;
  std::vector<std::string>& missing_;
  std::vector<std::string> writable_;
};

/// Gives the real path that the audit log has, or will have once it and its folders are made.
Result<std::string> place_audit_log(const std::string& file, std::vector<std::string> writable) {
  if (file.empty()) return file;
  // The landlock tier shares it with commands.
  writable.push_back(real_path("/dev/shm").value_or("/dev/shm"));
  std::string_view existing = file;
  auto traced = workspace::trace_host_path(file, writable);
  while (!traced && traced.error().system_error == ENOENT && base_name(existing) != "..") {
    existing = parent_path(existing);
    traced = workspace::trace_host_path(std::string(existing), writable);
  }
  if (!traced)
    return fail(Code::invalid_argument, "Cannot use the audit log {}: {}.", file, traced.error().message);
  if (!workspace::is_within_any(traced->real, writable))
    return normalize_path(traced->real + "/" + file.substr(existing.size()));
  return fail(
      Code::invalid_argument,
      "Commands could change {}, so it cannot be the audit log. Name a file outside the workspace and "
      "every --allow-write path, such as ~/.local/state/cordon/audit.jsonl.",
      file);
}

/// Whether an entry adds anything where it lands.
bool is_needed(const sandbox::Mount& entry, const sandbox::Mount* enclosing, const std::string& workspace) {
  const bool in_private_folder =
      enclosing == nullptr || enclosing->kind == Kind::private_folder || enclosing->kind == Kind::scratch;
  if (entry.target == workspace) return true;
  switch (entry.kind) {
    case Kind::system:
    case Kind::symlink:
      return in_private_folder;
    case Kind::read_only:
      // Root has only the world's rights in the system's folders, and its own in a path that it allows there.
      return in_private_folder || enclosing->kind == Kind::writable ||
             (enclosing->kind == Kind::system && ::geteuid() == 0);
    case Kind::writable:
      return in_private_folder || enclosing->kind != Kind::writable;
    case Kind::copy_on_write:
      return in_private_folder || !sandbox::is_writable(enclosing->kind);
    case Kind::text:
      // An empty text covers a file of credentials, so it is needed only where that file would be shown.
      return in_private_folder ? !entry.source.empty() : enclosing->kind != Kind::writable;
    default:
      return true;
  }
}

/// Sorts the entries and drops the needless ones. Of two at the same place, the earlier one stays.
sandbox::View arrange(const sandbox::View& entries, const std::string& workspace) {
  std::map<std::string, sandbox::Mount> by_target;
  for (const sandbox::Mount& entry : entries) by_target.try_emplace(entry.target, entry);
  sandbox::View view;
  for (auto& [target, entry] : by_target) {
    if (is_needed(entry, sandbox::find_enclosing(view, target), workspace)) view.push_back(std::move(entry));
  }
  return view;
}

/// Without mounts everything stays at its real place, and what only a mount can provide is left out.
sandbox::View without_mounts(sandbox::View entries) {
  std::erase_if(entries, [](const sandbox::Mount& entry) {
    return entry.kind == Kind::scratch || entry.kind == Kind::terminals || entry.kind == Kind::symlink ||
           entry.kind == Kind::text;
  });
  for (sandbox::Mount& entry : entries) {
    entry.target = entry.source;
    if (entry.kind == Kind::copy_on_write) entry.kind = Kind::read_only;
  }
  if (const auto resolver = real_path("/etc/resolv.conf"))
    entries.push_back({Kind::system, *resolver, *resolver});
  // POSIX semaphores live here, and Python's multiprocessing needs them.
  if (const auto shared = real_path("/dev/shm")) entries.push_back({Kind::writable, *shared, *shared});
  return entries;
}

void add_toolchains(sandbox::View& entries, const Toolchains& toolchains, const CellLocation& location) {
  for (const std::string& file : toolchains.credentials) entries.push_back({Kind::text, file});
  for (const Cache& cache : toolchains.caches) {
    const std::string layer = sha256_hex(cache.source + '\0' + cache.target).substr(0, 16);
    entries.push_back({Kind::copy_on_write, cache.target, cache.source, join_path(location.folder, layer)});
  }
  for (const workspace::HostPath& path : toolchains.installed)
    add_host_path(entries, is_system_path(path.real) ? Kind::system : Kind::read_only, path);
}

void add_registries(Layout& layout, Registries registries, const settings::EnvironmentRules& rules) {
  layout.registries = std::move(registries.public_ones);
  layout.mirror_authorities = std::move(registries.authorities);
  for (const Mirror& mirror : registries.mirrors) {
    if (!is_public_registry(mirror.place)) layout.mirrors.push_back(mirror.place);
  }
  for (const RegistryFile& file : registry_files) {
    const std::string path(file.copy);
    if (!path.empty()) layout.home_copies.push_back({path, registries.copies[path]});
  }
  for (const auto& [name, value] : registries.variables) {
    if (may_be_inherited(name, rules)) layout.variables[name] = value;
  }
}

std::string find_shell() {
  for (const char* path : {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}) {
    if (::access(path, X_OK) == 0) return path;
  }
  return "/bin/sh";
}

/// The home, temporary and own folders, and the variables that name them.
void add_sandbox_folders(Layout& layout, sandbox::View& entries, const workspace::Workspace& workspace,
                         const CellLocation& location) {
  const bool has_mounts = location.tier == sandbox::Tier::full;
  const std::string home = workspace.cache_folder() + "/home";
  const std::string temporary = location.run_folder + "/tmp";
  layout.home_source = home;
  layout.own_source = location.run_folder + "/own";
  layout.own_folder = has_mounts ? "/.cordon/own" : layout.own_source;
  layout.patch_source = location.run_folder + "/mail";
  const std::string patch_folder = has_mounts ? "/.cordon/mail" : layout.patch_source;
  entries.push_back({Kind::private_folder, workspace.user().home, home});
  entries.push_back({Kind::read_only, layout.own_folder, layout.own_source});
  entries.push_back({Kind::private_folder, patch_folder, layout.patch_source});
  if (!has_mounts) entries.push_back({Kind::private_folder, temporary, temporary});

  layout.own_files = git_files(workspace, layout.own_folder, layout.own_source, entries);
  layout.own_files.push_back({join_path(proxy_files, ".keep")});
  if (location.tier != sandbox::Tier::off && path_exists("/usr/bin/ssh"))
    layout.own_files.push_back({"bin/ssh", join_path("../git/bin", proxy::shim::strict_ssh), true});
  layout.own_files.push_back({"bin/apply_patch", apply_patch_script});
  layout.own_files.push_back({"bin/applypatch", "apply_patch", true});
  layout.variables["PATH"] = layout.own_folder + "/bin:" + layout.variables["PATH"];
  layout.variables["CORDON_PATCH_MAIL"] = patch_folder;
  layout.variables["HOME"] = location.tier == sandbox::Tier::landlock ? home : workspace.user().home;
  layout.variables["TMPDIR"] = location.tier == sandbox::Tier::landlock ? temporary : "/tmp";
  if (location.tier != sandbox::Tier::off) overlay(layout.variables, git_variables(layout.own_folder));
}

/// A folder in the workspace's state. The daemon can write there, so no symlink below Cordon's own is
/// resolved.
std::string in_state(const workspace::Workspace& workspace, const std::string& folder) {
  const std::string own(parent_path(workspace.state_folder()));
  return join_path(real_path(own).value_or(own), relative_to(folder, own));
}

/// The shim lies over the system's git, so that a path which a build has stored works outside the sandbox
/// too.
void add_system_git(Layout& layout, sandbox::View& entries, const workspace::Workspace& workspace) {
  layout.system_git = find_system_git().value_or("");
  if (layout.system_git.empty()) return;
  if (layout.tier == sandbox::Tier::full) {
    entries.push_back({Kind::system, git_shim::system_git, layout.system_git});
    entries.push_back(
        {Kind::text, std::exchange(layout.system_git, git_shim::system_git), std::string(git_shim_bytes())});
    if (const std::string records = in_state(workspace, workspace::sandbox_worktrees_folder(workspace));
        path_exists(records))
      entries.push_back({Kind::read_only, std::string(workspace::sandbox_worktrees_path), records});
  }
  layout.own_files.push_back({"git/bin/git", layout.system_git, true});
}

/// Needs the finished view.
void add_other_git(Layout& layout) {
  if (layout.tier != sandbox::Tier::full) return;
  const std::string search_path = unwritable_search_path(layout);
  for (const std::string_view folder : split(search_path, ':')) {
    const std::string path = join_path(folder, "git");
    const auto real = real_path(path);
    if (!real || ::access(path.c_str(), X_OK) != 0 || sandbox::find_enclosing(layout.view, *real) == nullptr)
      continue;
    if (*real == find_system_git()) return;
    layout.other_git = path;
    layout.own_files.push_back(
        {std::string(relative_to(git_shim::other_git, layout.own_folder)), path, true});
    layout.own_files.push_back(
        {std::string(relative_to(git_shim::second_shim, layout.own_folder)), std::string(git_shim_bytes())});
    return;
  }
}

Layout start_layout(const CellLocation& location) {
  Layout layout{.tier = location.tier, .shell = find_shell()};
  layout.variables = {
      {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
      {"LANG", "C.UTF-8"},
      {"CORDON_SANDBOX", std::string(name_of(location.tier))},
      // A check for updates would be blocked and reported, and no command can update these anyway.
      {"npm_config_update_notifier", "false"},
      {"NO_UPDATE_NOTIFIER", "1"},
      {"PIP_DISABLE_PIP_VERSION_CHECK", "1"}};
  // Root's tar restores owners and setuid programs, and neither is possible here.
  if (::geteuid() == 0 && location.tier != sandbox::Tier::off)
    layout.variables["TAR_OPTIONS"] = "--no-same-owner --no-same-permissions";
  return layout;
}

}  // namespace

void hide_new_private_files(const Layout& layout, sandbox::Launch& launch) {
  for (const Cache& cache : layout.mixed_caches) {
    for (std::string& path : private_files_in(cache).value_or(std::vector{cache.target})) {
      if (path == cache.target || std::ranges::count(layout.view, path, &sandbox::Mount::target) == 0)
        launch.guards.push_back({sandbox::Guard::Kind::hidden, std::move(path)});
    }
  }
}

std::string unwritable_search_path(const Layout& layout) {
  std::vector<std::string> kept;
  for (const std::string_view entry : split(layout.variables.at("PATH"), ':')) {
    const auto traced = workspace::trace_host_path(std::string(entry), {});
    const auto is_fixed = [&](const std::string& path) {
      const sandbox::Mount* mount = sandbox::find_enclosing(layout.view, path + "/.");
      return mount == nullptr || !sandbox::is_writable(mount->kind);
    };
    if (entry.starts_with('/') && traced && is_fixed(traced->real) &&
        std::ranges::all_of(traced->links, is_fixed, &workspace::HostLink::path)) {
      kept.emplace_back(entry);
    }
  }
  kept.emplace_back("/usr/bin");
  return join(kept, ":");
}

Result<Layout> plan_layout(const workspace::Workspace& workspace, const settings::Settings& settings,
                           const Variables& host, const CellLocation& location) {
  const workspace::UserFolders& user = workspace.user();
  Layout layout = start_layout(location);
  overlay(layout.variables, inherited_variables(host, settings.environment));
  layout.variables["SHELL"] = layout.shell;
  layout.operator_variables = operator_variables(host, settings.environment);

  sandbox::View entries{
      {settings.read_only_workspace ? Kind::read_only : Kind::writable, workspace.path(), workspace.path()}};
  add_sandbox_folders(layout, entries, workspace, location);
  add_system_git(layout, entries, workspace);
  layout.private_folders = in_state(workspace, workspace.state_folder() + "/running");
  std::ranges::move(git_entries(workspace, settings.git), std::back_inserter(entries));
  const std::vector<std::string> writable =
      TRY(AllowedPaths(workspace, entries, layout.missing).add(settings));
  TRY(check_own_files_are_not_writable(settings, writable));
  layout.writable = writable;
  layout.settings_files = settings_files(settings);
  layout.audit_log = TRY(place_audit_log(settings.audit_log, writable));
  std::ranges::move(system_entries(user.home), std::back_inserter(entries));

  const Toolchains toolchains = find_toolchains(host, user, writable);
  add_toolchains(entries, toolchains, location);
  for (const std::string& name : toolchains.dropped_variables) layout.variables.erase(name);
  overlay(layout.variables, toolchains.variables);
  layout.toolchains = toolchains.names;
  add_registries(layout, find_registries(host, user, writable), settings.environment);
  std::ranges::copy_if(toolchains.caches, std::back_inserter(layout.mixed_caches),
                       [](const Cache& cache) { return !cache.private_files.empty(); });

  std::vector<std::string> private_paths{user.state + "/cordon", user.config + "/cordon",
                                         user.cache + "/cordon", settings.config_file, layout.audit_log};
  for (const proxy::Credential& credential : proxy::read_credentials(proxy::credentials_file(user.config))
                                                 .value_or(std::vector<proxy::Credential>())) {
    if (credential.source.kind == proxy::Source::Kind::file) private_paths.push_back(credential.source.value);
  }
  if (location.tier != sandbox::Tier::full) {
    entries = without_mounts(std::move(entries));
    std::ranges::copy(toolchains.credentials, std::back_inserter(private_paths));
  }
  layout.view = arrange(entries, workspace.path());
  if (location.tier != sandbox::Tier::off) TRY(check_own_secrets_are_not_shown(settings, layout.view));
  add_other_git(layout);
  layout.hidden = find_shown(layout.view, private_paths);
  return layout;
}

Result<> check_grant_exposes_no_own_file(const Layout& layout, const std::string& path, bool writable) {
  if (!layout.audit_log.empty() && is_within(layout.audit_log, path)) {
    return fail(Code::permission_denied,
                "The grant of {} would let commands {} the audit log. Ask the user to revoke it, and "
                "request a narrower path.",
                path, writable ? "change" : "read");
  }
  const SettingsFiles& files = layout.settings_files;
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

Layout plan_bare_layout(const CellLocation& location) {
  Layout layout = start_layout(location);
  const sandbox::View entries = system_entries("/");
  layout.view = arrange(location.tier == sandbox::Tier::full ? entries : without_mounts(entries), "");
  return layout;
}

}  // namespace cordon::cell
