#include "confinement/layout.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "confinement/git_setup.h"
#include "confinement/system_view.h"
#include "confinement/toolchains.h"

namespace cordon::confinement {
namespace {

using Kind = sandbox::Mount::Kind;

Result<HostPath> trace_allowed(std::string_view flag, const std::string& path,
                               const std::vector<std::string>& writable, const std::string& home) {
  auto traced = trace_host_path(path, writable);
  if (!traced) return fail(Code::invalid_argument, "{}: {}.", flag, traced.error().message);
  const std::string& real = traced->real;
  if (is_within(home, real) || is_within(real, "/proc") || real == "/dev" || real == "/tmp") {
    return fail(Code::invalid_argument,
                "{} {}: the sandbox has its own home folder, /tmp, /dev and /proc. Name something narrower.",
                flag, path);
  }
  return traced;
}

/// Adds --allow-write and --allow-read, and gives every host folder that commands can write.
Result<std::vector<std::string>> add_allowed_paths(sandbox::View& entries,
                                                   const workspace::Workspace& workspace,
                                                   const config::Settings& settings) {
  const workspace::UserFolders& user = workspace.user();
  std::vector<std::string> writable{workspace.path(), workspace.cache_folder()};
  if (const auto git = workspace.git()) writable.push_back(git->common_dir);
  // Twice, so that one path is judged against the others whatever their order.
  for (const std::string& path : settings.allow_write) {
    writable.push_back(TRY(trace_allowed("--allow-write", path, writable, user.home)).real);
  }
  for (const std::string& path : settings.allow_write) {
    const HostPath traced = TRY(trace_allowed("--allow-write", path, writable, user.home));
    TRY(workspace::check_clear_of_own_folders(traced.real, user));
    add_host_path(entries, Kind::writable, traced);
  }
  for (const std::string& path : settings.allow_read) {
    const HostPath traced = TRY(trace_allowed("--allow-read", path, writable, user.home));
    add_host_path(entries, Kind::read_only, traced);
  }
  return writable;
}

Result<> check_config_is_out_of_reach(const std::string& file, const std::vector<std::string>& writable) {
  if (file.empty()) return {};
  const auto traced = trace_host_path(file, writable);
  if (traced && !is_within_any(traced->real, writable)) return {};
  return fail(Code::invalid_argument,
              "Commands could change {}, so it cannot configure Cordon. Move it out of the workspace.", file);
}

/// Whether an entry adds anything where it lands.
bool is_needed(const sandbox::Mount& entry, const sandbox::Mount* enclosing, const std::string& workspace) {
  const bool on_own_ground =
      enclosing == nullptr || enclosing->kind == Kind::private_folder || enclosing->kind == Kind::scratch;
  switch (entry.kind) {
    case Kind::system:
    case Kind::read_only:
    case Kind::symlink:
      return on_own_ground;
    case Kind::writable:
      return on_own_ground || enclosing->kind != Kind::writable || entry.target == workspace;
    case Kind::copy_on_write:
      return on_own_ground || !sandbox::is_writable(enclosing->kind);
    case Kind::text:
      // An empty one covers credentials, which is moot where they are not in the view.
      return on_own_ground ? !entry.source.empty() || is_within(entry.target, "/.cordon")
                           : enclosing->kind != Kind::writable;
    default:
      return true;
  }
}

/// Sorts the entries and drops the needless ones. Of two at the same place, the earlier one stays.
sandbox::View arrange(sandbox::View entries, const std::string& workspace) {
  std::ranges::stable_sort(entries, {}, &sandbox::Mount::target);
  sandbox::View view;
  for (sandbox::Mount& entry : entries) {
    if (!view.empty() && view.back().target == entry.target) continue;
    if (is_needed(entry, sandbox::find_enclosing(view, entry.target), workspace))
      view.push_back(std::move(entry));
  }
  return view;
}

void add_toolchains(sandbox::View& entries, const Toolchains& toolchains) {
  for (const std::string& file : toolchains.credentials) entries.push_back({Kind::text, file});
  for (const Cache& cache : toolchains.caches) {
    entries.push_back({Kind::copy_on_write, cache.target, cache.source,
                       sha256_hex(cache.source + '\0' + cache.target).substr(0, 16)});
  }
  for (const HostPath& path : toolchains.installed) add_host_path(entries, Kind::read_only, path);
}

std::vector<std::string> find_own_files_in(const sandbox::View& view, const workspace::UserFolders& user,
                                           const std::string& config_file) {
  std::vector<std::string> shown;
  for (const std::string& own :
       {user.state + "/cordon", user.config + "/cordon", user.cache + "/cordon", config_file}) {
    const std::string real = real_path(own).value_or(own);
    const sandbox::Mount* mount = sandbox::find_enclosing(view, real + "/.");
    if (!own.empty() && mount != nullptr && mount->source == mount->target) shown.push_back(real);
  }
  return shown;
}

std::string find_shell() {
  for (const char* path : {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"}) {
    if (::access(path, X_OK) == 0) return path;
  }
  return "/bin/sh";
}

Variables base_variables(const Variables& host, const config::Settings& settings,
                         const Toolchains& toolchains, const std::string& home, const std::string& shell) {
  Variables variables{{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                      {"LANG", "C.UTF-8"}};
  overlay(variables, inherited_variables(host, settings.environment));
  for (const std::string& name : toolchains.dropped_variables) variables.erase(name);
  overlay(variables, toolchains.variables);
  overlay(variables, git_variables());
  overlay(variables, {{"HOME", home}, {"TMPDIR", "/tmp"}, {"SHELL", shell}, {"CORDON_SANDBOX", "full"}});
  // Root's tar restores owners and setgid bits, and neither is possible here.
  if (::geteuid() == 0) variables["TAR_OPTIONS"] = "--no-same-owner --no-same-permissions";
  return variables;
}

}  // namespace

Result<Layout> plan_layout(const workspace::Workspace& workspace, const config::Settings& settings,
                           const Variables& host) {
  const workspace::UserFolders& user = workspace.user();
  sandbox::View entries{{Kind::writable, workspace.path(), workspace.path()},
                        {Kind::private_folder, user.home, workspace.cache_folder() + "/home"}};
  std::ranges::move(git_entries(workspace), std::back_inserter(entries));
  const std::vector<std::string> writable = TRY(add_allowed_paths(entries, workspace, settings));
  TRY(check_config_is_out_of_reach(settings.config_file, writable));
  std::ranges::move(system_entries(user.home), std::back_inserter(entries));
  const Toolchains toolchains = find_toolchains(host, user, writable);
  add_toolchains(entries, toolchains);

  Layout layout;
  layout.view = arrange(std::move(entries), workspace.path());
  layout.shell = find_shell();
  layout.variables = base_variables(host, settings, toolchains, user.home, layout.shell);
  layout.operator_variables = operator_variables(host, settings.environment);
  layout.hidden = find_own_files_in(layout.view, user, settings.config_file);
  layout.toolchains = toolchains.names;
  return layout;
}

}  // namespace cordon::confinement
