#include "permissions/host_surroundings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/files/ignore.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::permissions {
namespace {

bool overlap(std::string_view a, std::string_view b) {
  return is_within(a, b) || is_within(b, a);
}

/// Why a path cannot be granted. Empty if it can.
std::string_view objection_to(const std::string& path, const workspace::Workspace& workspace) {
  if (is_within(workspace.user().home, path)) return "it is or holds the home folder";
  if (!workspace::check_clear_of_own_folders(path, workspace.user()))
    return "it overlaps Cordon's own folders";
  // A second way to these would get round what guards .git and the protected files.
  if (overlap(path, workspace.path())) return "it overlaps the workspace";
  if (const auto git = workspace.git(); git && overlap(path, git->common_dir)) {
    return "it overlaps the repository's data";
  }
  for (const std::string_view kernel : {"/proc", "/sys", "/dev"}) {
    if (is_within(path, kernel)) return "it belongs to the kernel";
  }
  // "Read-only" would mislead the person: a read-only mount does not stop a connection.
  struct stat status{};
  if ((is_within(path, "/run") && !is_within(path, "/run/media")) ||
      (::lstat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode))) {
    return "it is a socket or a place for them, and a service there acts outside the sandbox";
  }
  return "";
}

}  // namespace

HostSurroundings::Entry HostSurroundings::inspect(const std::string& path) const {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return {};
  if (!S_ISLNK(status.st_mode))
    return {.kind = S_ISDIR(status.st_mode) ? Entry::Kind::folder : Entry::Kind::file};
  std::array<char, PATH_MAX> target{};
  const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
  if (length <= 0) return {};
  return {Entry::Kind::symlink, std::string(target.data(), length)};
}

std::optional<std::vector<std::string>> HostSurroundings::names_in(const std::string& folder) const {
  const std::string relative(relative_to(folder, workspace_.path()));
  const Fd opened = sandbox::open_beneath(workspace_.root().fd(), relative, O_RDONLY | O_DIRECTORY);
  if (!opened) return errno == ENOENT ? std::optional(std::vector<std::string>()) : std::nullopt;
  auto names = list_names(opened.get());
  if (!names) return std::nullopt;
  return std::move(*names);
}

bool HostSurroundings::is_visible(const std::string& path) const {
  return std::ranges::any_of(visible_paths_, [&](const std::string& root) { return is_within(path, root); });
}

bool HostSurroundings::is_rebuildable(std::string_view path) const {
  return tree::is_within_rebuildable(workspace_, path) ||
         (inspect(join_path(workspace_.path(), path)).kind != Entry::Kind::folder &&
          files::is_ignored_file(workspace_, path));
}

bool HostSurroundings::is_too_large_to_keep(std::string_view path) const {
  struct stat status{};
  return ::lstat(join_path(workspace_.path(), path).c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         static_cast<uint64_t>(status.st_size) > max_kept_bytes_ &&
         !tree::is_within_rebuildable(workspace_, path);
}

std::vector<HostSurroundings::Remote> HostSurroundings::git_remotes() const {
  const auto git = workspace_.git();
  return git ? remotes_of(*git) : std::vector<Remote>();
}

std::vector<policy::Surroundings::Remote> remotes_of(const git_data::GitLayout& git) {
  std::vector<policy::Surroundings::Remote> remotes;
  for (const git_data::GitSetting& setting :
       git_data::read_repository_config(git, git_data::Symlinks::follow).value_or(git_data::GitSettings())) {
    const auto [section, remote, name] = git_data::split_git_key(setting.key);
    if (section != "remote" || !remote || (name != "url" && name != "pushurl")) continue;
    const auto shown =
        git_data::parse_git_config(git_data::without_url_passwords(git_data::git_config_text({setting})));
    const std::string url = shown && shown->size() == 1 ? shown->front().value : "";
    remotes.push_back({std::string(*remote), url, url != setting.value});
  }
  return remotes;
}

Result<std::string> resolve_grantable_path(const workspace::Workspace& workspace,
                                           const std::string& absolute) {
  if (absolute.contains('\0'))
    return fail(Code::invalid_argument, "The path {} has a NUL byte.", excerpt(absolute));
  auto path = real_path(absolute);
  if (!path) {
    return fail(path.error().code, "{}. Name a file or folder that exists.",
                system_error(path.error().system_error, "Cannot ask for " + excerpt(absolute)).message);
  }
  if (const std::string_view objection = objection_to(*path, workspace); !objection.empty()) {
    return fail(Code::permission_denied,
                "{} cannot be granted, because {}. Name a narrower path outside the workspace.",
                excerpt(*path), objection);
  }
  return path;
}

}  // namespace cordon::permissions
