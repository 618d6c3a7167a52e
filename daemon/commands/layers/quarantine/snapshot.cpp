#include "commands/layers/quarantine/snapshot.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <deque>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/config_rules.h"
#include "sandbox/root.h"
#include "workspace/git_data/config.h"
#include "workspace/git_data/index.h"
#include "workspace/tree/entry.h"

namespace cordon::quarantine {
namespace {

using tree::second_ns;
using tree::Stamp;
using Role = Item::Role;

constexpr size_t max_index_bytes = 1024 * mib;

/// What a folder is to git, which decides the names in it that are watched.
enum class Folder {
  git,
  /// Everything in it counts as a program.
  programs,
  modules,
  /// Below `modules`: a submodule's Git folder, or a folder on the way to one.
  module,
  worktrees,
  rebase,
  apply,
  sequencer,
  /// A Git folder, to be searched for symlinks and indexes.
  records,
};

struct WatchedFile {
  Folder in;
  std::string_view name;
  Item::Role role;
};

constexpr auto watched_files = std::to_array<WatchedFile>({
    {Folder::git, "config", Item::Role::config},
    {Folder::git, "config.worktree", Item::Role::config},
    {Folder::git, "commondir", Item::Role::commondir},
    {Folder::git, "MERGE_RR", Item::Role::conflict_list},
    {Folder::apply, "apply-opt", Item::Role::apply_options},
    {Folder::rebase, "git-rebase-todo", Item::Role::todo},
    {Folder::rebase, "strategy", Item::Role::strategy},
    {Folder::sequencer, "opts", Item::Role::config},
});

/// The watched subfolders of a Git folder. `remotes` and `branches` are the old way to give a remote its URL.
constexpr auto watched_folders = std::to_array<std::pair<std::string_view, Folder>>({
    {"hooks", Folder::programs},
    {"remotes", Folder::programs},
    {"branches", Folder::programs},
    {"modules", Folder::modules},
    {"worktrees", Folder::worktrees},
    {"rebase-merge", Folder::rebase},
    {"rebase-apply", Folder::apply},
    {"sequencer", Folder::sequencer},
});

/// Git writes in place to files in these, as in the Git folder itself, and follows a symlink when it does.
constexpr auto record_folders =
    std::to_array<std::string_view>({"logs", "refs", "reftable", "info", "rr-cache", "rebase-apply",
                                     "rebase-merge", "sequencer", "lost-found", "NOTES_MERGE_WORKTREE"});

class Scan {
 public:
  Scan(const Scope& scope, const Items* baseline, FolderWatch* folders)
      : scope_(scope), baseline_(baseline), folders_(folders) {
    ::clock_gettime(CLOCK_REALTIME, &began_);
  }

  Snapshot run(const Assignment& assignment) {
    if (scope_.part == Scope::Part::repository) add(scope_.repository, Folder::git);
    if (scope_.part == Scope::Part::unguarded) {
      found_.skipped = assignment.guarded;
      follow_own_remotes();
    }
    for (const Subject& subject : assignment.subjects) examine_subject(subject);
    for (const std::string& place : assignment.guarded ? *assignment.guarded : std::set<std::string>())
      found_.items.emplace("guarded:" + place, Item{.role = Role::guarded_place, .content = place});
    examine_queue();
    // The search for symlinks and indexes comes last. A symlink at a watched name then keeps the role of that
    // name, and each `commondir`, which decides how an index is read, is known.
    for (const std::string& folder : found_.git_folders) {
      if (folders_ != nullptr) add(folder, Folder::records);
    }
    examine_queue();
    if (found_.problems.empty() && stamps_are_reliable()) found_.stamps = std::move(stamps_);
    return std::move(found_);
  }

 private:
  void examine_queue() {
    for (; !queue_.empty(); queue_.pop_front()) examine_folder(queue_.front().first, queue_.front().second);
  }

  bool covers(const std::string& path) const {
    if (scope_.part == Scope::Part::repository) return is_within(path, scope_.repository);
    return is_within(path, scope_.workspace) && !is_within(path, scope_.repository) &&
           guarded_repository_of(path, found_.skipped).empty();
  }

  void add(const std::string& path, Folder kind) {
    if (covers(path) && seen_.emplace(path, kind).second) queue_.emplace_back(path, kind);
  }

  void note_problem(const std::string& path, const Error& error) {
    // A file that has just vanished is covered by the check after the command that removed it.
    if (error.system_error != ENOENT)
      found_.problems.push_back(fmt::format("{}: {}", excerpt(path), error.message));
  }

  /// Empty if it cannot be opened. A folder that is closed to Cordon is closed to commands too, so that is a
  /// problem only if the baseline has items inside it.
  Fd open(const std::string& path, mode_t access) {
    Fd folder = open_git_folder(path, access);
    if (folder) return folder;
    const int number = errno;
    const auto was_inside = [&](const auto& item) { return is_within(item.first, path); };
    const bool is_newly_closed = baseline_ != nullptr && std::ranges::any_of(*baseline_, was_inside);
    if (number != ENOTDIR && number != ELOOP && (number != EACCES || is_newly_closed))
      note_problem(path, system_error(number, "cannot open it"));
    return folder;
  }

  /// A folder is queued as `kind`, if that is given. Anything else is recorded with `role`. Without a role,
  /// only a symlink is recorded.
  void examine(int folder, const std::string& path, std::optional<Role> role, std::optional<Folder> kind) {
    const std::string name(base_name(path));
    struct stat status{};
    if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno != EACCES) note_problem(path, system_error(errno, "cannot inspect it"));
      stamps_.emplace(path, Stamp{});
      return;
    }
    if (kind && S_ISDIR(status.st_mode)) return add(path, *kind);
    if (!role && !S_ISLNK(status.st_mode)) return;
    stamps_.emplace(path, Stamp::of(status));
    auto item = read_item(folder, name, status, role.value_or(Role::program));
    if (!item) return note_problem(path, item.error());
    if (item->role == Role::pointer) follow_pointer(path, *item);
    const auto [place, is_new] = found_.items.emplace(path, std::move(*item));
    if (is_new && role == Role::config) follow_config(path, place->second);
  }

  void examine_path(const std::string& path, Role role, std::optional<Folder> kind) {
    const std::string above(parent_path(path));
    if (const Fd parent = open(above, 0)) {
      if (scope_.part == Scope::Part::unguarded &&
          type_at(parent.get(), path.c_str() + above.size() + 1) == S_IFREG)
        wake_on(parent, above);
      return examine(parent.get(), path, role, kind);
    }
    stamps_.emplace(path, Stamp::at(path));
  }

  void wake_on(const Fd& folder, const std::string& path) const {
    if (folders_ != nullptr) folders_->wake_on(folder.get(), path);
  }

  void examine_subject(const Subject& subject) {
    const std::string& path = subject.path;
    switch (subject.kind) {
      case Subject::Kind::dot_git:
        return examine_entry(path);
      case Subject::Kind::head:
        return examine_head(path);
      case Subject::Kind::closed_folder:
        return examine_closed_folder(path);
      case Subject::Kind::git_program:
        return examine_path(path, Role::program, Folder::programs);
      case Subject::Kind::protected_file:
        return examine_path(path, Role::protected_file, std::nullopt);
    }
  }

  void examine_head(const std::string& path) {
    const std::string top(parent_path(path));
    if (!covers(top) || !looks_like_repository(top)) return;
    // Git passes over a broken `.git`, and then takes the folder itself for a bare repository if it can.
    if (top == scope_.workspace || tree::type_at(top + "/.git"))
      return examine_path(path, Role::program, std::nullopt);
    add(top, Folder::git);
  }

  void examine_entry(const std::string& path) {
    if (path == scope_.repository || covers(path)) examine_path(path, Role::pointer, Folder::git);
    // The repository's folder is the other scope's, but a pointer could take its place.
    if (path == scope_.repository) stamps_.emplace(path, Stamp::at(path));
  }

  /// Git needs no right to list a folder in order to run in a repository below it.
  void examine_closed_folder(const std::string& path) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != ::geteuid())
      return;
    stamps_.emplace(path, Stamp::of(status));
    found_.items.emplace(path, unreadable_item(status, Role::closed_folder));
  }

  size_t hash_size_in(const std::string& git_folder) const {
    const auto common = found_.items.find(git_folder + "/commondir");
    const std::string folder =
        common == found_.items.end()
            ? git_folder
            : absolute_from(git_folder, git_data::parse_common_pointer(common->second.content));
    // The user may have made it a symlink. One that a command made is undone, and then this runs again.
    return git_data::hash_size_of(read_settings(real_path(folder + "/config").value_or("")));
  }

  void examine_index(int folder, const std::string& parent, const std::string& name) {
    const std::string path = join_path(parent, name);
    struct stat status{};
    if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
      return;
    stamps_.emplace(path, Stamp::of(status));
    const Fd file = sandbox::open_beneath(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && errno != EACCES) return note_problem(path, system_error(errno, "cannot open it"));
    if (file && std::cmp_less_equal(status.st_size, max_index_bytes)) {
      const auto bytes = read_all(file.get(), max_index_bytes);
      if (!bytes) return note_problem(path, bytes.error());
      if (!git_data::index_may_leave_work_tree(*bytes, hash_size_in(parent))) return;
    }
    found_.items.emplace(path, unreadable_item(status, Role::index));
  }

  void examine_link(const std::string& path) {
    if (const Fd parent = open(std::string(parent_path(path)), 0))
      examine(parent.get(), path, std::nullopt, std::nullopt);
  }

  void examine_records(int folder, const std::string& parent) {
    const auto entries = tree::list_entries(folder);
    if (!entries) {
      if (entries.error().system_error != EACCES) note_problem(parent, entries.error());
      return;
    }
    for (const tree::Entry& entry : *entries) {
      const std::string& name = entry.path;
      const auto is_named = [&name](std::string_view known) { return equals_ignoring_case(name, known); };
      if (entry.type == tree::Type::symlink) {
        examine(folder, join_path(parent, name), std::nullopt, std::nullopt);
      } else if (entry.type == tree::Type::folder) {
        if (std::ranges::none_of(record_folders, is_named)) continue;
        const std::string top = join_path(parent, name);
        for (const std::string& link : found_.symlinks[top] = folders_->symlinks_below(top))
          examine_link(link);
      } else if (!name.ends_with(set_aside_suffix) &&
                 (is_named("index") || to_lower(name).starts_with("sharedindex."))) {
        examine_index(folder, parent, name);
      }
    }
  }

  bool looks_like_repository(const std::string& folder) {
    const auto has = [&](const char* name) {
      const std::string path = folder + name;
      return stamps_.emplace(path, Stamp::at(path)).first->second != Stamp{};
    };
    return has("/HEAD") && (has("/objects") || has("/commondir"));
  }

  void examine_folder(const std::string& path, Folder kind) {
    stamps_.emplace(path, Stamp::at(path));
    const Fd folder = open(path, S_IRUSR | S_IXUSR);
    if (!folder) return;
    if (kind == Folder::records) {
      const Fd listing = sandbox::open_beneath(folder.get(), ".", O_RDONLY | O_DIRECTORY);
      if (listing) return examine_records(listing.get(), path);
      if (errno != EACCES) note_problem(path, system_error(errno, "cannot list it"));
      return;
    }
    wake_on(folder, path);
    const auto names = list_names(folder.get());
    if (!names) {
      if (names.error().system_error != EACCES) note_problem(path, names.error());
      return;
    }
    if (kind == Folder::git) found_.git_folders.insert(path);
    if (kind == Folder::module) {
      // A submodule's name may have slashes, so this is its Git folder or only a step on the way.
      const auto has_file = [&](const char* name) {
        const mode_t type = type_at(folder.get(), name);
        return type != 0 && type != S_IFDIR;
      };
      if (has_file("HEAD") || has_file("config")) add(path, Folder::git);
      for (const char* name : {"/HEAD", "/objects", "/refs"})
        stamps_.emplace(path + name, Stamp::at(path + name));
      if (is_surely_repository(folder.get())) return;
    }
    for (const std::string& name : *names) examine_name(folder.get(), path, kind, name);
  }

  void examine_name(int folder, const std::string& parent, Folder kind, const std::string& name) {
    const std::string path = join_path(parent, name);
    if (kind == Folder::programs) {
      const bool is_inert = name.ends_with(".sample") && base_name(parent) == "hooks";
      if (!is_inert && !name.ends_with(set_aside_suffix)) examine(folder, path, Role::program, kind);
    }
    if (kind == Folder::modules || kind == Folder::module)
      examine(folder, path, std::nullopt, Folder::module);
    if (kind == Folder::worktrees) examine(folder, path, std::nullopt, Folder::git);
    // Some filesystems fold letter case.
    for (const WatchedFile& file : watched_files) {
      if (file.in == kind && equals_ignoring_case(name, file.name))
        examine(folder, path, file.role, std::nullopt);
    }
    for (const auto& [known, inner] : watched_folders) {
      if (kind == Folder::git && equals_ignoring_case(name, known))
        examine(folder, path, std::nullopt, inner);
    }
  }

  /// The version of an item from before the command. Only paths named in that version are followed.
  const Item* trusted(const std::string& path, const Item& item) const {
    if (baseline_ == nullptr) return &item;
    const auto old = baseline_->find(path);
    return old == baseline_->end() ? nullptr : &old->second;
  }

  /// Only says where a path leads. Whatever is there is then opened without following symlinks.
  std::string resolve(std::string_view base, std::string_view path) {
    const std::string spelled = path.starts_with('/') ? std::string(path) : join_path(base, path);
    stamps_.emplace(spelled + "/.", Stamp::at(spelled + "/."));
    return real_path(spelled).value_or("");
  }

  void follow_pointer(const std::string& path, Item& pointer) {
    const auto target = pointer_target(pointer);
    if (!target) return;
    pointer.destination = resolve(parent_path(path), *target);
    // Git writes the pointer first, and follows it only once the folder has a HEAD.
    const std::string head = pointer.destination + "/HEAD";
    const bool is_in_git =
        pointer.destination.contains("/.git/") || is_within(pointer.destination, scope_.repository);
    if (is_in_git && stamps_.emplace(head, Stamp::at(head)).first->second == Stamp{})
      pointer.destination.clear();
    const Item* old = trusted(path, pointer);
    if (old != nullptr && !old->destination.empty()) add(old->destination, Folder::git);
  }

  void follow_config(const std::string& path, const Item& config) {
    const std::string_view folder = parent_path(path);
    if (config.kind == Item::Kind::file)
      follow_remotes(base_name(folder) == ".git" ? parent_path(folder) : scope_.workspace,
                     settings_in(config.content));
    const Item* old = trusted(path, config);
    if (old == nullptr) return;
    if (old->kind == Item::Kind::symlink) return follow_reference(absolute_from(folder, old->content));
    const auto named = git_data::program_paths_in(settings_in(old->content), path, scope_.home);
    for (const std::string& file : named.included) follow_reference(normalize_path(file));
    for (const std::string& spelled : named.hooks) {
      const std::string hooks = absolute_from(parent_path(folder), spelled);
      if (is_in_git_data(hooks)) examine_path(hooks, Role::program, Folder::programs);
    }
  }

  /// What lies in the work tree is a protected file, which a person may have let a command change.
  bool is_in_git_data(const std::string& path) const {
    return !path.empty() && covers(path) &&
           (scope_.part == Scope::Part::repository || path.contains("/.git/"));
  }

  void follow_reference(const std::string& path) {
    if (is_in_git_data(path) && !found_.items.contains(path)) examine_path(path, Role::config, std::nullopt);
  }

  static git_data::GitSettings settings_in(std::string_view text) {
    return git_data::parse_git_config(text).value_or(git_data::GitSettings());
  }

  static git_data::GitSettings read_settings(const std::string& path) {
    return git_data::read_config_file(path, git_data::Symlinks::refuse).value_or(git_data::GitSettings());
  }

  /// A push to a repository on this machine runs that repository's hooks.
  void follow_remotes(std::string_view top, const git_data::GitSettings& settings) {
    for (const git_data::GitSetting& setting : settings) {
      const auto remote = local_remote(setting);
      if (!remote) continue;
      for (const char* suffix : {"", ".git"}) {
        const std::string spelled = (remote->starts_with('/') ? "" : std::string(top) + "/") +
                                    std::string(remote->substr(0, remote->find_last_not_of('/') + 1)) +
                                    suffix;
        if (is_within(normalize_path(spelled), scope_.workspace) && looks_like_repository(spelled))
          add(resolve(top, spelled), Folder::git);
      }
    }
  }

  void follow_own_remotes() {
    const std::string path = scope_.repository + "/config";
    stamps_.emplace(path, Stamp::at(path));
    follow_remotes(scope_.workspace, read_settings(path));
  }

  /// A second change within one tick of the filesystem's clock leaves a stamp as it was, and so does a write
  /// through a mapping on tmpfs.
  bool stamps_are_reliable() const {
    struct statfs filesystem{};
    const std::string& top = scope_.part == Scope::Part::repository ? scope_.repository : scope_.workspace;
    if (::statfs(top.c_str(), &filesystem) == 0 && filesystem.f_type == TMPFS_MAGIC) return false;
    return std::ranges::all_of(stamps_, [&](const auto& stamped) {
      const int64_t changed = stamped.second.changed_ns;
      const int64_t tick = changed % second_ns == 0 ? 2 * second_ns : second_ns / 50;
      return changed + tick < tree::nanoseconds_of(began_);
    });
  }

  const Scope& scope_;
  const Items* baseline_;
  FolderWatch* folders_;
  timespec began_{};
  Snapshot found_;
  std::map<std::string, Stamp> stamps_;
  std::deque<std::pair<std::string, Folder>> queue_;
  std::set<std::pair<std::string, Folder>> seen_;
};

}  // namespace

bool Snapshot::is_current(FolderWatch& folders) const {
  return stamps &&
         std::ranges::all_of(*stamps, [](const auto& old) { return Stamp::at(old.first) == old.second; }) &&
         std::ranges::all_of(
             symlinks, [&](const auto& old) { return folders.symlinks_below(old.first) == old.second; });
}

Snapshot take_snapshot(const Scope& scope, const Assignment& assignment, const Items* baseline,
                       FolderWatch* folders) {
  return Scan(scope, baseline, folders).run(assignment);
}

std::string_view guarded_repository_of(std::string_view path, const Guarded& guarded) {
  for (; guarded && path.size() > 1; path = parent_path(path)) {
    const std::string folder(path);
    if (guarded->contains(folder) && tree::type_at(folder + "/HEAD")) return path;
  }
  return "";
}

}  // namespace cordon::quarantine
