#include "git/worktrees/worktrees.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "git/worktrees/files.h"
#include "workspace/root/patch_lock.h"

namespace cordon::worktrees {
namespace {

constexpr auto worktree_migrations = std::to_array<std::string_view>({R"sql(
  CREATE TABLE worktrees (
    path TEXT PRIMARY KEY, purpose TEXT NOT NULL, branch TEXT NOT NULL, start TEXT NOT NULL,
    owns_branch INTEGER NOT NULL, is_ready INTEGER NOT NULL);
)sql"});

/// What in Git's record of a worktree shows work that `git status` does not.
constexpr auto signs_of_work = std::to_array<std::pair<const char*, const char*>>({
    {"locked", "it is locked"},
    {"rebase-merge", "a rebase is under way in it"},
    {"rebase-apply", "a rebase or git am is under way in it"},
    {"MERGE_HEAD", "a merge is under way in it"},
    {"sequencer", "a cherry-pick or a revert is under way in it"},
    {"BISECT_LOG", "a bisection is under way in it"},
    {"modules", "it has submodules, whose commits may exist nowhere else"},
});

/// A form of `name` that is valid both as a folder's name and in a branch's name.
std::string folder_name_for(std::string_view name) {
  std::string plain(name.substr(0, 48));
  std::ranges::replace_if(
      plain, [](unsigned char c) { return c > 0x7F || (std::isalnum(c) == 0 && c != '_'); }, '-');
  plain.erase(0, plain.find_first_not_of('-'));
  if (!plain.empty() && plain == name) return plain;
  return (plain.empty() ? "" : plain + "-") + sha256_hex(name).substr(0, 10);
}

Result<git::Answer> require_success(Result<git::Answer> answer, std::string_view subcommand) {
  if (!answer || answer->succeeded()) return answer;
  return fail(Code::git_error, "git {} failed: {}", subcommand, answer->complaint);
}

Result<git_data::GitLayout> require_repository(const workspace::Workspace& workspace) {
  if (auto git = workspace.git()) return std::move(*git);
  return fail(Code::git_error, "The workspace is no longer in a Git repository.");
}

}  // namespace

Worktrees::Worktrees(const workspace::Workspace& workspace, std::string purpose, git::Run git)
    : workspace_(workspace),
      purpose_(std::move(purpose)),
      git_(git::without_configured_hooks(workspace, std::move(git))),
      state_folder_(workspace.repository_state_folder()),
      database_(state_folder_ + "/worktrees.db", worktree_migrations),
      history_(workspace, nullptr) {}

template <class Work>
auto Worktrees::recorded(std::string_view verb, const std::string& path, Work work) -> decltype(work()) {
  const std::string folder(relative_to(path, workspace_.path()));
  TRY(history_.recover());
  const std::string run = TRY(
      history_.recorder().begin({.kind = history::Entry::Kind::cleanup,
                                 .caller = "cordon",
                                 .title = fmt::format("{} the worktree {} of a {}", verb, folder, purpose_),
                                 .scope = folder}));
  auto result = work();
  if (const Result<bool> kept = history_.recorder().record(run, true); !kept)
    log::warning("{}", kept.error().message);
  return result;
}

std::string Worktrees::path_for(std::string_view name) const {
  return fmt::format("{}/{}/{}", workspace_.path(), worktrees_folder, folder_name_for(name));
}

Result<std::string> Worktrees::find_obstacle() const {
  if (!workspace_.git_problem().empty()) return workspace_.git_problem();
  if (!workspace_.git()) return "The workspace is not in a Git repository. Run `git init` and commit.";
  if (!sandbox::open_beneath(workspace_.root().fd(), worktrees_folder, O_PATH | O_DIRECTORY) &&
      errno != ENOENT)
    return fmt::format("{} is a file or a symlink, where a folder is needed. Move it away.",
                       worktrees_folder);
  // It asks for git_write only to learn whether that can be had.
  const auto head =
      git_({.arguments = {"rev-parse", "--quiet", "--verify", "HEAD"}, .rights = git::Rights::git_write});
  if (!head) {
    const Code code = head.error().code;
    if (code == Code::sandbox_unavailable || code == Code::permission_denied) return head.error().message;
    return std::unexpected(head.error());
  }
  if (head->succeeded()) return "";
  return head->status == 1 ? "The repository has no commit yet. Make one." : "git: " + head->complaint;
}

Result<std::vector<Worktree>> Worktrees::load() {
  std::vector<Worktree> all;
  const auto read = [&](state::Transaction& transaction) -> Result<> {
    const std::vector<state::Row> rows = TRY(transaction.run("SELECT * FROM worktrees ORDER BY path"));
    for (const state::Row& row : rows)
      all.push_back(
          {row.text(0), row.text(1), row.text(2), row.text(3), row.number(4) != 0, row.number(5) != 0});
    return {};
  };
  TRY(database_.read(read));
  return all;
}

Result<std::vector<Worktree>> Worktrees::list() {
  std::vector<Worktree> all = TRY(load());
  std::erase_if(all, [&](const Worktree& worktree) {
    return worktree.purpose != purpose_ || !worktree.is_ready || !is_present(worktree.path);
  });
  return all;
}

Result<std::optional<Worktree>> Worktrees::find(std::string_view path) {
  std::vector<Worktree> all = TRY(load());
  const auto found = std::ranges::find(all, path, &Worktree::path);
  if (found == all.end() || found->purpose != purpose_) return std::nullopt;
  return std::move(*found);
}

Result<> Worktrees::store(const Worktree& worktree) {
  return database_.write([&](state::Transaction& transaction) -> Result<> {
    TRY(transaction.run("INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?, ?, ?, ?)",
                        {worktree.path, worktree.purpose, worktree.branch, worktree.start,
                         int64_t{worktree.owns_branch}, int64_t{worktree.is_ready}}));
    return {};
  });
}

Result<Worktrees::Turn> Worktrees::take_turn() {
  // Each turn before this one may check out a large tree.
  FileLock lock =
      TRY(FileLock::on_file(state_folder_ + "/worktrees.lock", {.timeout = std::chrono::minutes(5)}));
  const std::vector<Worktree> all = TRY(load());
  for (const Worktree& worktree : all) {
    if (parent_path(parent_path(worktree.path)) != workspace_.path()) continue;
    if (const Result<> recovered = recover(worktree); !recovered)
      log::warning("{}", recovered.error().message);
  }
  return Turn(std::move(lock));
}

Result<> Worktrees::check_git_is_writable() const {
  TRY(git_({.arguments = {"version"}, .rights = git::Rights::git_write}));
  return {};
}

Result<> Worktrees::recover(Worktree worktree) {
  if (worktree.is_ready && is_present(worktree.path)) return {};
  const git_data::GitLayout git = TRY(require_repository(workspace_));
  const std::string record = TRY(find_record(git, worktree.path));
  // Git keeps a record locked until the checkout is whole. A whole one stays, since someone may be using it.
  if (!record.empty() && !is_present(record + "/locked") && is_present(worktree.path + "/.git")) {
    worktree.is_ready = true;
    return store(worktree);
  }
  TRY(check_git_is_writable());
  if (worktree.owns_branch || !worktree.is_ready) unlock_branch(git, worktree.branch);
  const Removal removal = TRY(discard(worktree));
  for (const std::string& warning : removal.warnings) log::warning("{}", warning);
  return {};
}

Result<std::string> Worktrees::find_commit(const std::string& revision) const {
  if (revision.starts_with('-') || revision.contains('\0')) return "";
  const git::Answer answer = TRY(git_({{"rev-parse", "--quiet", "--verify", revision + "^{commit}"}}));
  return answer.succeeded() && !answer.output.starts_with('^') ? std::string(trim(answer.output)) : "";
}

Result<Worktree> Worktrees::plan(const WantedWorktree& wanted) const {
  Worktree worktree{.path = path_for(wanted.name), .purpose = purpose_, .branch = wanted.branch};
  const std::string& branch = worktree.branch;
  if (branch.empty()) {
    worktree.branch = fmt::format("cordon/{}", base_name(worktree.path));
  } else if (branch.starts_with('-') || branch.contains('\0') || branch == "HEAD" || branch == "@" ||
             !TRY(git_({{"check-ref-format", "refs/heads/" + branch}})).succeeded()) {
    return fail(Code::invalid_argument, "Git does not allow \"{}\" as a branch's name.", excerpt(branch));
  }
  const std::string tip = TRY(find_commit("refs/heads/" + branch));
  worktree.owns_branch = tip.empty();
  worktree.start = tip;
  if (!tip.empty() && wanted.base.empty()) return worktree;

  const std::string base = wanted.base.empty() ? "HEAD" : wanted.base;
  worktree.start = TRY(find_commit(base));
  if (worktree.start.empty())
    return fail(Code::invalid_argument, "The base \"{}\" is no commit.", excerpt(base));
  if (tip.empty() || tip == worktree.start) return worktree;
  return fail(
      Code::invalid_argument,
      "The branch {} exists, and is not at {}. Leave out `base` to go on with it, or name another branch.",
      excerpt(branch), excerpt(base));
}

Result<MadeWorktree> Worktrees::create(const Turn& /*turn*/, const WantedWorktree& wanted) {
  const git_data::GitLayout git = TRY(require_repository(workspace_));
  const std::string path = path_for(wanted.name);
  const std::string shown(relative_to(path, workspace_.path()));
  if (is_present(path)) {
    const std::optional<Worktree> kept = TRY(find(path));
    const std::string record = TRY(find_record(git, path));
    if (!kept || !kept->is_ready || record.empty()) {
      return fail(Code::invalid_argument,
                  "{} exists, and is no worktree that Cordon made for a {}. Move it away, or use another id.",
                  shown, purpose_);
    }
    MadeWorktree made{.worktree = *kept, .resumed = true};
    if (auto branch = git_data::read_branch(record).value_or(std::nullopt))
      made.worktree.branch = std::move(*branch);
    if (wanted.branch.empty() || wanted.branch == made.worktree.branch) return made;
    return fail(
        Code::invalid_argument,
        "{} was kept from earlier, on the branch {}. Leave out `branch` to go on with it, or use another id.",
        shown, excerpt(made.worktree.branch));
  }

  MadeWorktree made;
  made.worktree = TRY(plan(wanted));
  return recorded("Make", path, [&] { return add(std::move(made), wanted); });
}

Result<MadeWorktree> Worktrees::add(MadeWorktree made, const WantedWorktree& wanted) {
  const git_data::GitLayout git = TRY(require_repository(workspace_));
  Worktree& worktree = made.worktree;
  const std::string& path = worktree.path;
  git::Call add{{"worktree", "add", "--quiet"}, git::Rights::git_write, wanted.cancelled};
  if (worktree.owns_branch) add.arguments.insert(add.arguments.end(), {"-b", worktree.branch});
  add.arguments.insert(add.arguments.end(),
                       {"--", path, worktree.owns_branch ? worktree.start : worktree.branch});
  TRY(exclude_worktrees(git));
  TRY(store(worktree));
  auto added = require_success(git_(add), "worktree add");
  if (!added) {
    if (const auto cleared = discard(worktree); !cleared) log::warning("{}", cleared.error().message);
    return std::unexpected(std::move(added.error()));
  }
  worktree.is_ready = true;
  TRY(store(worktree));
  made.warnings = std::move(added->warnings);
  if (!worktree.owns_branch && wanted.branch.empty())
    made.warnings.push_back(
        fmt::format("The branch {} existed, and is checked out as it was.", worktree.branch));
  return made;
}

Result<std::string> Worktrees::find_unsaved_work(const Worktree& worktree) const {
  const git_data::GitLayout git = TRY(require_repository(workspace_));
  const std::string record = TRY(find_record(git, worktree.path));
  if (record.empty()) return "Git no longer knows it as a worktree";
  for (const auto& [name, meaning] : signs_of_work) {
    if (is_present(join_path(record, name))) return meaning;
  }
  const auto others = TRY(git_data::list_worktrees(git));
  for (const git_data::WorktreeRecord& other : others) {
    if (other.top.starts_with(worktree.path + '/') && is_present(other.top))
      return "it holds another worktree";
  }
  // By Git's record, since a command may have rewritten the worktree's own `.git` file.
  const auto ask = [&](std::vector<std::string> arguments) {
    const std::string subcommand = arguments.front();
    arguments.insert(arguments.begin(), {"-C", worktree.path, "--git-dir=" + record, "--work-tree=."});
    return require_success(git_({std::move(arguments)}), subcommand);
  };
  if (!TRY(ask({"status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"}))
           .output.empty())
    return "it has uncommitted changes";
  // `git status` passes over a file that is marked assume-unchanged (lower case) or skip-worktree.
  const git::Answer tracked = TRY(ask({"ls-files", "-v", "-z"}));
  for (const std::string_view entry : split(tracked.output, '\0')) {
    if (entry.size() > 2 && (entry[0] == 'S' || entry[0] >= 'a') &&
        is_present(join_path(worktree.path, entry.substr(2))))
      return fmt::format("Git was told not to look for changes in {} (see git update-index)",
                         excerpt(entry.substr(2)));
  }
  const git::Answer loose = TRY(ask({"rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--not",
                                     worktree.start, "--branches", "--"}));
  return loose.output.empty() ? "" : "it has commits that are on no branch";
}

Result<Removal> Worktrees::remove(const Turn& /*turn*/, const Worktree& worktree, Unsaved unsaved) {
  Removal removal{.path = worktree.path};
  if (const std::string_view maker = parent_path(parent_path(worktree.path)); maker != workspace_.path()) {
    removal.kept_because = fmt::format("it can be removed only from the workspace {}", visible(maker));
    return removal;
  }
  if (const Result<> allowed = check_git_is_writable(); !allowed) {
    removal.kept_because = fmt::format("Git's data cannot be changed ({})", allowed.error().message);
    return removal;
  }
  return recorded("Remove", worktree.path, [&] { return remove_if_saved(worktree, unsaved); });
}

Result<Removal> Worktrees::remove_if_saved(const Worktree& worktree, Unsaved unsaved) {
  Removal removal{.path = worktree.path};
  if (const auto lost =
          TRY(history_.files_not_kept(std::string(relative_to(worktree.path, workspace_.path()))));
      !lost.empty()) {
    removal.kept_because =
        fmt::format("the history cannot keep {}, so no undo could bring it back", excerpt(join(lost, ", ")));
    return removal;
  }
  if (is_present(worktree.path)) {
    // No patch lands between the look and the removal.
    const auto no_patches = TRY(workspace::PatchLock::shared(workspace_));
    const Result<std::string> work = unsaved == Unsaved::keep ? find_unsaved_work(worktree) : "";
    removal.kept_because = work ? *work : fmt::format("it could not be checked ({})", work.error().message);
    if (!removal.kept_because.empty()) return removal;
    TRY(set_worktree_aside(workspace_, worktree.path));
  }
  return discard(worktree);
}

Result<bool> Worktrees::drop_branch(const Worktree& worktree) const {
  const std::string ref = "refs/heads/" + worktree.branch;
  const std::string tip = TRY(find_commit(ref));
  if (tip.empty()) return false;
  const auto is_held_by = [&](std::vector<std::string> refs) -> Result<bool> {
    refs.insert(refs.begin(), {"rev-list", "--max-count=1", tip, "--not"});
    refs.emplace_back("--");
    return TRY(require_success(git_({std::move(refs)}), "rev-list")).output.empty();
  };
  // A branch that never moved can go while any other ref holds its commit. One with commits counts as merged
  // only when a branch of the user's has them, since Cordon's other branches may be deleted too.
  const bool is_unused = worktree.owns_branch && tip == worktree.start;
  const bool is_saved =
      TRY(is_unused ? is_held_by({"--exclude=" + ref, "--all"})
                    : is_held_by({"--exclude=" + worktree.branch, "--exclude=cordon/*", "--branches"}));
  if (!is_saved) return true;
  if (worktree.owns_branch)
    TRY(require_success(git_({{"branch", "-D", worktree.branch}, git::Rights::git_write}), "branch"));
  return false;
}

Result<Removal> Worktrees::discard(const Worktree& worktree) {
  const git_data::GitLayout git = TRY(require_repository(workspace_));
  TRY(erase_worktree(workspace_, git, worktree.path));
  Removal removal{.path = worktree.path};
  if (const Result<bool> stays = drop_branch(worktree); !stays) {
    removal.warnings.push_back(
        fmt::format("The branch {} stays: {}", excerpt(worktree.branch), stays.error().message));
  } else if (*stays) {
    removal.kept_branch = worktree.branch;
  }
  const auto forget = [&](state::Transaction& transaction) -> Result<> {
    TRY(transaction.run("DELETE FROM worktrees WHERE path = ?", {worktree.path}));
    return {};
  };
  TRY(database_.write(forget));
  return removal;
}

}  // namespace cordon::worktrees
