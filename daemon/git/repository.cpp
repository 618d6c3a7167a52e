#include "git/repository.h"

#include <fcntl.h>

#include <array>

#include "base/path.h"
#include "base/text.h"

namespace cordon::git {
namespace {

constexpr auto fixed_environment = std::to_array<std::string_view>({
    "LC_ALL=C",
    "GIT_OPTIONAL_LOCKS=0",
    // Otherwise git writes to a pipe once for each record.
    "GIT_FLUSH=0",
    // A partial clone fetches what it lacks, through whatever program its configuration names.
    "GIT_NO_LAZY_FETCH=1",
    "GIT_ALLOW_PROTOCOL=none",
});

/// What no option of the subcommands overrides. These also reach the git that runs in a submodule.
constexpr auto fixed_settings = std::to_array<std::string_view>({
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.abbrev=auto",
    "core.quotePath=false",
    "color.ui=never",
    "diff.autoRefreshIndex=true",
    "diff.orderFile=/dev/null",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
});

/// Through the environment, where a key stays apart from its value whatever it holds. With `-c` it does not.
void add_settings(std::vector<std::string>& environment, const std::vector<std::string>& more) {
  size_t count = 0;
  const auto add = [&](std::string_view setting) {
    const size_t equals = setting.rfind('=');
    environment.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, setting.substr(0, equals)));
    environment.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count, setting.substr(equals + 1)));
    ++count;
  };
  for (const std::string_view setting : fixed_settings) add(setting);
  for (const std::string& setting : more) add(setting);
  environment.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
}

/// Git's verdict, without the warnings before it and the advice on its command line after it.
std::string git_complaint(const cell::JobResult& result) {
  if (result.errors.contains("lazy fetching") || result.errors.contains("promisor remote")) {
    return "this partial clone lacks some objects. Run the same git command in exec_command to fetch them.";
  }
  constexpr std::string_view fatal = "fatal: ";
  for (const std::string_view line : split(result.errors, '\n')) {
    if (line.starts_with(fatal)) return excerpt(line.substr(fatal.size()), 500);
  }
  if (result.exit.signal != 0) return fmt::format("signal {} ended it", result.exit.signal);
  return fmt::format("status {}. {}", result.exit.code, excerpt(trim(result.errors), 500));
}

}  // namespace

std::expected<Repository, std::string> Repository::open(const workspace::Workspace& workspace,
                                                        cell::Launcher& launcher, Secrets secrets,
                                                        std::stop_token cancelled) {
  auto layout = workspace.git();
  if (!layout) return std::unexpected(workspace.git_problem());
  if (!sandbox::open_without_symlinks(layout->git_dir + "/HEAD", O_PATH | O_NOFOLLOW)) {
    return std::unexpected(fmt::format("{} is gone or has no HEAD.", visible(layout->git_dir)));
  }
  return Repository(workspace, launcher, std::move(*layout), std::move(secrets), std::move(cancelled));
}

Repository::Repository(const workspace::Workspace& workspace, cell::Launcher& launcher,
                       git_data::GitLayout layout, Secrets secrets, std::stop_token cancelled)
    : workspace_(workspace),
      launcher_(launcher),
      layout_(std::move(layout)),
      secrets_(std::move(secrets)),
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

Result<cell::JobResult> Repository::launch(const Invocation& invocation) const {
  cell::Job job{.program = cell::Job::Program::git,
                .arguments = {"--no-pager"},
                .environment = {fixed_environment.begin(), fixed_environment.end()},
                .max_output = invocation.max_output,
                .cancelled = cancelled_};
  if (folder_ != ".") {
    job.arguments.insert(job.arguments.end(), {"-C", folder_});
    job.environment.insert(job.environment.end(),
                           {"GIT_DIR=" + layout_.git_dir, "GIT_WORK_TREE=" + layout_.top});
  }
  job.arguments.insert(job.arguments.end(), invocation.arguments.begin(), invocation.arguments.end());
  job.arguments.emplace_back("--");
  if (invocation.excluded.empty()) {
    job.environment.emplace_back("GIT_LITERAL_PATHSPECS=1");
    job.arguments.insert(job.arguments.end(), invocation.paths.begin(), invocation.paths.end());
  } else {
    if (invocation.paths.empty()) job.arguments.emplace_back(".");
    for (const std::string& path : invocation.paths) job.arguments.push_back(":(literal)" + path);
    for (const std::string& path : invocation.excluded) job.arguments.push_back(":(literal,exclude)" + path);
  }
  add_settings(job.environment, invocation.settings);
  return launcher_.run(job);
}

Result<Output> Repository::run(const Invocation& invocation) const {
  auto result = TRY(launch(invocation));
  const std::string& subcommand = invocation.arguments.front();
  if (result.timed_out) {
    return fail(Code::git_error, "git {} took too long. Name a narrower path, or use exec_command.",
                subcommand);
  }
  if (!result.truncated && (result.exit.code != 0 || result.exit.signal != 0)) {
    return fail(Code::git_error, "git {} failed: {}", subcommand, git_complaint(result));
  }
  return Output{std::move(result.output), result.truncated};
}

bool Repository::has_no_commit() const {
  // A damaged repository gives 128, and a HEAD whose object is lost still has a name.
  const auto result = launch({.arguments = {"rev-parse", "--quiet", "--verify", "HEAD"}});
  return result && result->exit.code == 1;
}

}  // namespace cordon::git
