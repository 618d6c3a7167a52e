#include "commands/layers/quarantine/corrections.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/config_rules.h"
#include "commands/layers/quarantine/items.h"
#include "sandbox/root.h"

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
    if (old != nullptr && *old == item) return std::nullopt;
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
    if (item.kind == Item::Kind::symlink) return revert("a symlink");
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
        if (item.content.empty()) return std::nullopt;
        return revert("a list of files for rerere to copy");
      case Item::Role::commondir:
        if (is_worktree_record(parent_path(path)) && line_in(item) == "../..") return std::nullopt;
        return revert("a redirection of the configuration and the hooks");
      default:
        return revert(old == nullptr ? "a new file" : "a change");
    }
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
    if (is_within(target, scope_.repository))
      return pointer.destination.empty() || own_folders().contains(target);
    return is_within(target, scope_.workspace) &&
           std::ranges::count(path_components(relative_to(target, scope_.workspace)), ".git") > 0 &&
           (pointer.destination.empty() || now_.git_folders.contains(target));
  }

  const std::set<std::string>& own_folders() {
    if (!own_folders_) {
      const Items nothing;
      own_folders_ =
          take_snapshot({Scope::Part::repository, scope_.workspace, scope_.repository}, {}, &nothing)
              .git_folders;
    }
    return *own_folders_;
  }

  const Scope& scope_;
  const Snapshot& now_;
  std::optional<std::set<std::string>> own_folders_;
};

/// A symlink is kept as a file that holds its target. Nothing that is kept can be run.
Result<std::string> keep_copy(const Correction& correction, const Item& found,
                              const std::string& keep_folder) {
  if (found.kind == Item::Kind::other) return fail(Code::not_a_file, "it cannot be copied");
  TRY(make_private_folders(keep_folder));
  const Fd folder(::open(keep_folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string name = fmt::format("{}-{}-{}", format_time(unix_seconds_now()), random_hex(4),
                                       base_name(correction.path).substr(0, 64));
  TRY(replace_file(folder.get(), name, found.content, S_IRUSR | S_IWUSR));
  return join_path(keep_folder, name);
}

Result<std::string> reopen(const std::string& path, const Item& closed) {
  constexpr mode_t needed = S_IRUSR | S_IXUSR;
  if ((closed.mode & needed) == needed)
    return fail(Code::git_error, "it lies too deep to be searched for repositories, and must be removed");
  if (!open_git_folder(path, needed)) return fail_errno("cannot open it");
  return "";
}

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

Result<std::string> undo(const Correction& correction, const std::string& keep_folder) {
  if (correction.reopens_folder()) return reopen(correction.path, *correction.found);
  const std::string parent(parent_path(correction.path));
  const std::string name(base_name(correction.path));
  const Fd folder = open_git_folder(parent, S_IRWXU);
  if (!folder) return fail_errno("cannot open its folder");

  Result<std::string> kept = correction.found ? keep_copy(correction, *correction.found, keep_folder) : "";
  if (!kept) {
    const std::string aside = inert_name(name);
    if (::renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) != 0)
      return fail_errno("cannot rename it");
    kept = join_path(parent, aside);
  }
  const Result<> restored =
      correction.wanted ? write_item(folder.get(), name, *correction.wanted) : Result<>();
  // Where the old file cannot be put back, as on a full disk, none is safer than the new one.
  if ((!correction.wanted || !restored) && ::unlinkat(folder.get(), name.c_str(), 0) != 0 && errno != ENOENT)
    return fail_errno("cannot remove it");
  if (!restored)
    return fail(restored.error().code, "{}; it was moved to {}", restored.error().message, *kept);
  return kept;
}

}  // namespace cordon::quarantine
