#include "workspace/root/workspace.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/patch_lock.h"

namespace cordon::workspace {
namespace {

/// Readable for a person, and unique by the digest of the whole path.
std::string workspace_id(const std::string& path) {
  std::string name(base_name(path).substr(0, 32));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return name + "-" + sha256_hex(path).substr(0, 16);
}

/// Resolves as much of `path` as exists.
std::string resolve_existing_part(const std::string& path) {
  if (auto real = real_path(path)) return std::move(*real);
  if (path == "/" || path == ".") return path;
  return join_path(resolve_existing_part(std::string(parent_path(path))), base_name(path));
}

}  // namespace

Result<> check_clear_of_own_folders(const std::string& writable, const UserFolders& user) {
  for (const std::string* base : {&user.state, &user.config, &user.cache}) {
    const std::string own = *base + "/cordon";
    for (const std::string& spelling : {own, resolve_existing_part(own)}) {
      if (!is_within(spelling, writable) && !is_within(writable, spelling)) continue;
      return fail(Code::invalid_argument,
                  "{} overlaps {}, which commands must not be able to write. Choose another folder, or move "
                  "Cordon's with XDG_STATE_HOME, XDG_CONFIG_HOME and XDG_CACHE_HOME.",
                  writable, own);
    }
  }
  return {};
}

Result<Workspace> Workspace::open(const std::string& path, UserFolders user) {
  const auto real = real_path(path);
  if (!real)
    return std::unexpected(system_error(real.error().system_error, "cannot use the workspace " + path));
  for (std::string* folder : {&user.home, &user.config, &user.state, &user.cache}) {
    *folder = resolve_existing_part(*folder);
  }
  if (is_within(user.home, *real)) {
    return fail(Code::invalid_argument,
                "{} cannot be the workspace, because it is or holds your home folder. Name one project's "
                "folder with --workspace.",
                *real);
  }
  TRY(check_clear_of_own_folders(*real, user));
  auto root = TRY(sandbox::Root::open(*real));
  Workspace workspace(std::move(root), std::move(user));
  // A client knows the folder by the name that it was started in, which may pass through a symlink.
  const char* current = std::getenv("PWD");
  for (const std::string_view name :
       {std::string_view(path), std::string_view(current != nullptr ? current : "")}) {
    if (name.starts_with('/') && real_path(std::string(name)) == *real)
      workspace.spellings_.push_back(normalize_path(name));
  }
  return workspace;
}

Workspace::Workspace(sandbox::Root root, UserFolders user) : root_(std::move(root)), user_(std::move(user)) {
  spellings_.push_back(path());
  const std::string id = workspace_id(path());
  state_folder_ = join_path(resolve_existing_part(user_.state + "/cordon"), id);
  cache_folder_ = join_path(resolve_existing_part(user_.cache + "/cordon"), id);
  if (auto layout = git_data::find_git_layout(path(), user_.home)) {
    git_ = std::move(*layout);
  } else {
    git_problem_ = std::move(layout.error().message);
  }
  global_git_config_ = git_data::read_global_config(user_.home, user_.config, git_);
}

Result<Workspace> Workspace::open_worktree(const Path& folder) const {
  // Not by its real path: a command may have put a symlink there.
  auto root = TRY(sandbox::Root::open(join_path(path(), folder.str())));
  Workspace inner(std::move(root), user_);
  inner.global_git_config_ = global_git_config_;
  return inner;
}

std::optional<git_data::GitLayout> Workspace::git() const {
  if (git_) return git_;
  struct stat status{};
  if (::fstatat(root_.fd(), ".git", &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISDIR(status.st_mode))
    return std::nullopt;
  return git_or_default();
}

git_data::GitLayout Workspace::git_or_default() const {
  return git_ ? *git_ : git_data::GitLayout{path(), path() + "/.git", path() + "/.git"};
}

std::string Workspace::repository_state_folder() const {
  const std::string id = sha256_hex(git_or_default().common_dir).substr(0, 32);
  return join_path(parent_path(state_folder_), "repositories/" + id);
}

std::optional<std::string_view> Workspace::strip_own_path(std::string_view absolute) const {
  for (const std::string& own : spellings_) {
    if (is_within(absolute, own)) return relative_to(absolute, own);
  }
  return std::nullopt;
}

/// Compilers print such paths as build/../src/a.c. After a symlink, ".." does not undo the name before it.
bool Workspace::climbs_only_real_folders(std::string_view absolute) const {
  std::string reached = "/";
  for (const std::string_view name : path_components(absolute)) {
    if (name == "..") {
      const auto inside = strip_own_path(reached);
      if (!inside || *inside == "." ||
          !sandbox::open_beneath(root_.fd(), std::string(*inside), O_PATH | O_DIRECTORY))
        return false;
    }
    reached = normalize_path(join_path(reached, name));
  }
  return true;
}

Result<Path> Workspace::parse_path(std::string_view text) const {
  if (text.contains('\0')) return fail(Code::invalid_argument, "The path {} has a NUL byte.", excerpt(text));
  if (text.size() >= PATH_MAX) {
    return fail(Code::invalid_argument, "The path {} is longer than {} bytes.", excerpt(text), PATH_MAX - 1);
  }
  if (text.starts_with("~/") || text.starts_with("file://")) {
    return fail(Code::invalid_argument, "{} is no path of the workspace. Use one relative to {}.",
                excerpt(text), visible(path()));
  }
  const bool absolute = text.starts_with('/');
  // A diff's "a/" and "b/" take the first slash of an absolute path with them.
  if (std::ranges::count(path(), '/') > 1 && text.starts_with(path().substr(1) + '/') &&
      !path_exists(path() + path()))
    return parse_path(fmt::format("/{}", text));
  if (!absolute && std::ranges::count(path_components(text), "..") == 0) return Path(normalize_path(text));

  const Code code = absolute ? Code::absolute_path_denied : Code::path_outside_workspace;
  const std::string meant = normalize_path(absolute ? std::string(text) : join_path(path(), text));
  if (const auto inside = strip_own_path(meant)) {
    if (absolute && climbs_only_real_folders(text)) return Path(std::string(*inside));
    return fail(code, "A path with \"..\" may lead elsewhere than it reads. Use \"{}\" instead of \"{}\".",
                visible(*inside), excerpt(text));
  }
  return fail(code, "{} is outside the workspace. Use a path relative to {}.", excerpt(text),
              visible(path()));
}

bool Workspace::is_git_data(std::string_view resolved) const {
  // Any letter case, since some filesystems fold it.
  const auto is_dot_git = [](std::string_view name) { return equals_ignoring_case(name, ".git"); };
  if (std::ranges::any_of(path_components(resolved), is_dot_git)) return true;
  return git_ && is_within(git_->common_dir, path()) &&
         is_within(resolved, relative_to(git_->common_dir, path()));
}

Result<Opened> Workspace::open_file_or_folder(const Path& path) const {
  // O_PATH opens nothing yet, so a FIFO or a device is turned away untouched.
  auto found = TRY(root_.open_following(path.str(), O_PATH));
  const std::string shown = excerpt(path.str());
  if (is_git_data(found.resolved)) {
    return fail(Code::permission_denied,
                "{} is Git's own data, which file tools do not touch. Use the git tools.", shown);
  }
  Opened opened{.resolved = std::move(found.resolved)};
  if (::fstat(found.fd.get(), &opened.status) != 0) return fail_errno("cannot inspect {}", shown);
  if (!S_ISREG(opened.status.st_mode) && !S_ISDIR(opened.status.st_mode)) {
    return fail(Code::not_a_file, "{} is a FIFO, a socket or a device, not a regular file.", shown);
  }
  const std::string same_file = fmt::format("/proc/self/fd/{}", found.fd.get());
  opened.fd = Fd(::open(same_file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!opened.fd) return fail_errno("cannot open {}", shown);
  return opened;
}

Result<Opened> Workspace::open_file(const Path& path) const {
  auto opened = TRY(open_file_or_folder(path));
  if (S_ISDIR(opened.status.st_mode)) {
    return fail(Code::is_directory, "{} is a folder. Use list_dir to see what it holds.",
                excerpt(path.str()));
  }
  return opened;
}

Result<Opened> Workspace::open_folder(const Path& path) const {
  auto opened = TRY(open_file_or_folder(path));
  if (!S_ISDIR(opened.status.st_mode)) {
    return fail(Code::not_a_directory, "{} is a file, not a folder.", excerpt(path.str()));
  }
  return opened;
}

Result<> follow_replacement(const Workspace& workspace) {
  const std::string& path = workspace.path();
  struct stat held{};
  struct stat found{};
  if (::fstat(workspace.root().fd(), &held) != 0) return fail_errno("cannot inspect the workspace");
  if (::lstat(path.c_str(), &found) == 0 && found.st_dev == held.st_dev && found.st_ino == held.st_ino)
    return {};

  // So that no patch has its files in two folders. Where there is no lock to be had, no patch runs either.
  const auto lock = PatchLock::exclusive(workspace);
  if (!lock && is_busy(lock.error())) return std::unexpected(lock.error());
  const Fd folder = sandbox::open_without_symlinks(path, O_RDONLY | O_DIRECTORY);
  if (!folder && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) {
    return fail(
        Code::not_found,
        "The workspace {} is gone. Ask the user to put a folder back there (a symlink does not count), "
        "or to start Cordon on another.",
        visible(path));
  }
  if (!folder || ::fstat(folder.get(), &found) != 0)
    return fail_errno("cannot open the workspace {}", visible(path));
  if (found.st_uid != held.st_uid) {
    return fail(Code::permission_denied,
                "The workspace {} was replaced by another user's folder. Ask the user to restart Cordon.",
                visible(path));
  }
  // In place, because other threads are using the number.
  if (::dup3(folder.get(), workspace.root().fd(), O_CLOEXEC) < 0)
    return fail_errno("cannot open the workspace {}", visible(path));
  return {};
}

std::string resolve_ignore_file(const Workspace& workspace, std::string_view top, std::string_view setting) {
  const std::string path = git_data::expand_path(setting, workspace.user().home).value_or("");
  return path.empty() ? "" : normalize_path(git_data::path_from(top, path));
}

std::string global_ignore_file(const Workspace& workspace, std::string_view top) {
  const auto setting = git_data::find_setting(workspace.global_git_config().settings, "core.excludesfile");
  return resolve_ignore_file(workspace, top, setting.value_or(workspace.user().config + "/git/ignore"));
}

std::string global_ignore_file(const Workspace& workspace) {
  return global_ignore_file(workspace, workspace.git_or_default().top);
}

}  // namespace cordon::workspace
