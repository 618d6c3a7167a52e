#include "commands/layers/quarantine/corrections.h"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/config_rules.h"
#include "commands/layers/quarantine/items.h"
#include "policy/path_classes.h"
#include "workspace/root/sandbox_worktrees.h"

namespace cordon::quarantine {
namespace {

std::string_view line_in(const Item& item) {
  return std::string_view(item.content).substr(0, item.content.find_last_not_of("\r\n") + 1);
}

class Judge {
 public:
  Judge(const Scope& scope, const Snapshot& now) : scope_(scope), now_(now) {}

  /// `old` is null for what is new.
  std::optional<Correction> judge(const std::string& path, const Item* old, const Item& item) {
    if ((old != nullptr && *old == item) || item.role == Item::Role::guarded_place) return std::nullopt;
    std::optional<Correction> correction = judge_content(path, old, item);
    if (!correction && item.linked && (old == nullptr || !old->linked))
      correction = Correction{path, "a second hard link", item, item};
    return correction;
  }

  std::optional<Correction> judge_deleted_config(const std::string& path, const Item& old) const {
    if (old.kind != Item::Kind::file || !now_.git_folders.contains(std::string(parent_path(path))))
      return std::nullopt;
    auto repair = repair_config(old.content, "", {scope_.workspace, parent_path(path)});
    if (!repair) return std::nullopt;
    return Correction{path, "its deletion", std::nullopt, old};
  }

 private:
  std::optional<Correction> judge_content(const std::string& path, const Item* old, const Item& item) {
    const bool was_file = old != nullptr && old->kind == Item::Kind::file;
    const std::string_view before = was_file ? std::string_view(old->content) : "";
    const auto revert = [&](std::string what) {
      Correction correction{path, std::move(what), item};
      // If only its destination has changed, restoring the old text would not help, so it is removed.
      const bool only_moved =
          item.role == Item::Role::pointer && old != nullptr && old->content == item.content;
      if (old != nullptr && old->kind != Item::Kind::other && !only_moved) correction.wanted = *old;
      return correction;
    };
    const auto repaired = [&](std::optional<Repair> repair) -> std::optional<Correction> {
      if (!repair) return std::nullopt;
      if (!was_file && (repair->text.empty() || old != nullptr)) return revert(std::move(repair->what));
      Correction correction{path, std::move(repair->what), item, was_file ? *old : item};
      correction.wanted->content = std::move(repair->text);
      return correction;
    };

    if (item.role == Item::Role::pointer) {
      if (is_harmless_pointer(path, old, item)) return std::nullopt;
      return revert("a pointer to a Git folder that Cordon does not check");
    }
    if (item.role == Item::Role::closed_folder) return Correction{path, "a closed folder", item};
    if (item.role == Item::Role::index) {
      return Correction{
          path, "an index that is malformed or leads out of the work tree; `git reset` makes a new one",
          item};
    }
    if (item.kind == Item::Kind::symlink) {
      if (is_cordons_link(path, item.content) || is_gits_trial_link(path, item.content)) return std::nullopt;
      return revert("a symlink");
    }
    if (item.kind == Item::Kind::other) return revert("something that cannot be read as a file");
    if (was_file && before == item.content && old->mode == item.mode) return std::nullopt;
    switch (item.role) {
      case Item::Role::config:
        return repaired(repair_config(before, item.content, {scope_.workspace, parent_path(path)}));
      case Item::Role::todo:
        return repaired(repair_todo(before, item.content));
      case Item::Role::strategy:
        if (is_builtin_strategy(line_in(item))) return std::nullopt;
        return revert("a merge strategy that is a program");
      case Item::Role::apply_options:
        if (are_harmless_apply_options(line_in(item))) return std::nullopt;
        return revert("an option that `git am` does not pass on");
      case Item::Role::conflict_list:
        // The next commit copies each listed file into the repository, through any ".." or symlink.
        if (lists_plain_paths(item.content)) return std::nullopt;
        return revert("a list of files for rerere to copy");
      case Item::Role::commondir:
        if (is_worktree_record(parent_path(path)) && line_in(item) == "../..") return std::nullopt;
        return revert("a redirection of the configuration and the hooks");
      default:
        return revert(old == nullptr ? "a new file" : "a change");
    }
  }

  /// The one to a worktree in the sandbox. Cordon makes it under the name of Git's lock.
  bool is_cordons_link(std::string_view path, std::string_view target) const {
    return (base_name(path) == "gitdir" || base_name(path) == "gitdir.lock") &&
           is_worktree_record(parent_path(path)) &&
           target == join_path(workspace::sandbox_worktrees_path, base_name(parent_path(path)));
  }

  /// `git init` makes one for a moment, and switches `core.symlinks` off if it does not find it again.
  bool is_gits_trial_link(std::string_view path, std::string_view target) const {
    const std::string_view name = base_name(path);
    return target == "testing" && name.starts_with('t') &&
           name.size() == std::string_view("tXXXXXX").size() &&
           now_.git_folders.contains(std::string(parent_path(path)));
  }

  /// Each entry is a hash, a tab, a path and a NUL.
  bool lists_plain_paths(std::string_view list) const {
    return std::ranges::all_of(split(list, '\0'), [&](std::string_view entry) {
      const std::string_view path = entry.substr(entry.find('\t') + 1);
      return entry.empty() ||
             (!path.starts_with('/') && !path.contains("..") && is_plain_path(scope_.workspace, path) &&
              policy::secrecy_of(path) == policy::Secrecy::none);
    });
  }

  bool is_worktree_record(std::string_view folder) const {
    const std::string_view records = parent_path(folder);
    return base_name(records) == "worktrees" && now_.git_folders.contains(std::string(parent_path(records)));
  }

  /// A new pointer must lead to a Git folder that the quarantine checks, and that lies in Git's data, which
  /// file tools never write. One that git would not follow, or that leads nowhere yet, may stay.
  bool is_harmless_pointer(const std::string& path, const Item* old, const Item& pointer) {
    if (pointer.kind == Item::Kind::other) return false;
    const auto spelled = pointer_target(pointer);
    if (!spelled) return true;
    if (old != nullptr && old->kind == pointer.kind && old->content == pointer.content &&
        (pointer.destination.empty() || pointer.destination == old->destination)) {
      return true;
    }
    if (pointer.content.contains('\0')) return false;
    if (pointer.kind != Item::Kind::file || !is_plain_path(parent_path(path), *spelled)) return false;
    const std::string target = absolute_from(parent_path(path), *spelled);
    const std::string other(is_within(target, scope_.repository)
                                ? scope_.repository
                                : guarded_repository_of(target, now_.skipped));
    if (!other.empty()) return pointer.destination.empty() || git_folders_of(other).contains(target);
    return is_within(target, scope_.workspace) &&
           std::ranges::count(path_components(relative_to(target, scope_.workspace)), ".git") > 0 &&
           (pointer.destination.empty() || now_.git_folders.contains(target));
  }

  /// Of a repository that this snapshot leaves out.
  const std::set<std::string>& git_folders_of(const std::string& repository) {
    const auto [known, is_new] = others_.try_emplace(repository);
    const Items nothing;
    if (is_new)
      known->second =
          take_snapshot({Scope::Part::repository, scope_.workspace, repository}, {}, &nothing, nullptr)
              .git_folders;
    return known->second;
  }

  const Scope& scope_;
  const Snapshot& now_;
  std::map<std::string, std::set<std::string>> others_;
};

}  // namespace

std::vector<Correction> judge(const Scope& scope, const Items& baseline, const Snapshot& now) {
  Judge judge(scope, now);
  std::vector<Correction> corrections;
  const auto add = [&](std::optional<Correction> correction) {
    if (correction) corrections.push_back(std::move(*correction));
  };
  for (const auto& [path, item] : now.items) {
    const auto old = baseline.find(path);
    add(judge.judge(path, old == baseline.end() ? nullptr : &old->second, item));
  }
  for (const auto& [path, old] : baseline) {
    if (old.role == Item::Role::config && !now.items.contains(path) && now.problems.empty())
      add(judge.judge_deleted_config(path, old));
  }
  return corrections;
}

Result<> reopen_folder(const Correction& correction) {
  constexpr mode_t needed = S_IRUSR | S_IXUSR;
  if ((correction.found->mode & needed) == needed)
    return fail(Code::git_error, "it lies too deep to be searched for repositories, and must be removed");
  if (!open_git_folder(correction.path, needed)) return fail_errno("cannot open it");
  return {};
}

}  // namespace cordon::quarantine
