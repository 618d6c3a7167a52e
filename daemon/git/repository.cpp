#include "git/repository.h"

#include <fcntl.h>

#include "base/path.h"
#include "base/text.h"

namespace cordon::git {

std::expected<Repository, std::string> Repository::open(const workspace::Workspace& workspace, Run git,
                                                        const tree::Classes& classes,
                                                        std::stop_token cancelled) {
  auto layout = workspace.git();
  if (!layout) return std::unexpected(workspace.git_problem());
  if (!sandbox::open_without_symlinks(layout->git_dir + "/HEAD", O_PATH | O_NOFOLLOW)) {
    return std::unexpected(fmt::format("{} is gone or has no HEAD.", visible(layout->git_dir)));
  }
  return Repository(workspace, std::move(git), std::move(*layout), classes, std::move(cancelled));
}

Repository::Repository(const workspace::Workspace& workspace, Run git, git_data::GitLayout layout,
                       const tree::Classes& classes, std::stop_token cancelled)
    : workspace_(workspace),
      git_(std::move(git)),
      layout_(std::move(layout)),
      classes_(classes),
      cancelled_(std::move(cancelled)) {}

Result<Repository> Repository::in_worktree(const std::string& folder) const {
  Repository other = *this;
  if (folder == ".") return other;
  const std::string top = join_path(workspace_.path(), folder);
  const auto layout = TRY(git_data::find_git_layout(top, std::string(parent_path(top))));
  if (!layout || layout->common_dir != layout_.common_dir)
    return fail(Code::git_error, "{} is not a worktree of this repository.", excerpt(folder));
  other.layout_ = *layout;
  other.folder_ = folder;
  return other;
}

Repository Repository::nested(git_data::GitLayout layout) const {
  Repository other = *this;
  other.folder_ = relative_to(layout.top, workspace_.path());
  other.layout_ = std::move(layout);
  return other;
}

std::string_view Repository::prefix() const {
  return folder_ == "." ? relative_to(workspace_.path(), layout_.top) : ".";
}

Result<std::string> Repository::resolve(std::string_view path) const {
  std::string name = TRY(workspace_.parse_path(path)).str();
  if (name == ".") return name;
  const sandbox::Root& root = workspace_.root();
  if (auto found = root.open_following(name, O_PATH); !found && found.error().code == Code::symlink_escape) {
    return std::unexpected(std::move(found.error()));
  }
  // Git tracks a symlink as a file of its own, so only the folders on the way to it are resolved.
  if (const auto folder = root.open_following(std::string(parent_path(name)), O_PATH)) {
    name = join_path(folder->resolved, base_name(name));
  }
  if (!workspace_.is_git_data(name)) return name;
  return fail(Code::permission_denied, "{} is Git's own data, not a path in the work tree.", excerpt(path));
}

Result<std::vector<std::string>> Repository::select(std::span<const std::string> paths) const {
  std::vector<std::string> names;
  bool everything = paths.empty();
  for (const std::string& path : paths) {
    std::string name = TRY(resolve(path));
    everything = everything || name == ".";
    names.push_back(std::move(name));
  }
  if (!everything) return names;
  // Any path at all, even ".", makes git leave empty commits and most merges out of the history.
  return prefix() == "." ? std::vector<std::string>() : std::vector<std::string>{"."};
}

Result<Answer> Repository::launch(const Invocation& invocation) const {
  Call call{.rights = Rights::read_only,
            .cancelled = cancelled_,
            .settings = invocation.settings,
            .max_output = invocation.max_output};
  if (folder_ != ".") {
    call.arguments.insert(call.arguments.end(), {"-C", folder_});
    call.environment.insert(call.environment.end(),
                            {"GIT_DIR=" + layout_.git_dir, "GIT_COMMON_DIR=" + layout_.common_dir,
                             "GIT_WORK_TREE=" + layout_.top});
  }
  call.arguments.insert(call.arguments.end(), invocation.arguments.begin(), invocation.arguments.end());
  call.arguments.emplace_back("--");
  if (invocation.excluded.empty()) {
    call.environment.emplace_back("GIT_LITERAL_PATHSPECS=1");
    call.arguments.insert(call.arguments.end(), invocation.paths.begin(), invocation.paths.end());
  } else {
    if (invocation.paths.empty()) call.arguments.emplace_back(".");
    for (const std::string& path : invocation.paths) call.arguments.push_back(":(literal)" + path);
    for (const std::string& path : invocation.excluded) call.arguments.push_back(":(literal,exclude)" + path);
  }
  return git_(call);
}

Result<Output> Repository::run(const Invocation& invocation) const {
  auto result = TRY(launch(invocation));
  const std::string& subcommand = invocation.arguments.front();
  if (result.timed_out) {
    return fail(Code::git_error, "git {} took too long. Name a narrower path, or use exec_command.",
                subcommand);
  }
  if (!result.cut && result.status != 0) {
    return fail(Code::git_error, "git {} failed: {}", subcommand, result.complaint);
  }
  return Output{std::move(result.output), result.cut};
}

bool Repository::has_no_commit() const {
  // A damaged repository gives 128, and a HEAD whose object is lost still has a name.
  const auto result = launch({.arguments = {"rev-parse", "--quiet", "--verify", "HEAD"}});
  return result && result->status == 1;
}

}  // namespace cordon::git
