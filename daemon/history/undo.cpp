#include "history/undo.h"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "base/path.h"
#include "history/commit/diff.h"
#include "history/objects.h"
#include "history/refs.h"
#include "history/show.h"
#include "history/store/paths.h"
#include "workspace/git_data/index.h"

namespace cordon::history {
namespace {

using Place = DraftTree::Place;

constexpr size_t most_conflicts_shown = 10;
constexpr size_t most_warnings = 20;

std::string indented(std::string_view text) {
  std::string lines;
  for (const std::string_view line : split(trim(text), '\n'))
    lines += "\n    " + printable_line(utf8_prefix(line, 200));
  return lines;
}

class Undoer {
 public:
  Undoer(const workspace::Workspace& workspace, const UndoOptions& options, const tree::Classes& classes,
         Store& store, DraftTree& draft)
      : workspace_(workspace),
        options_(options),
        classes_(classes),
        store_(store),
        contents_(store.contents()),
        draft_(draft) {}

  std::expected<Record, Refusal> plan(std::span<const Entry> entries) {
    std::vector<int64_t> ids;
    for (const Entry& entry : std::views::reverse(entries)) {
      ids.insert(ids.begin(), entry.id);
      entry_ = entry.id;
      TRY(store_.for_each_change(entry.id, [this](const PathChange& change) { return take_back(change); }));
      for (auto& [git_dir, changes] : std::exchange(refs_, {})) TRY(settle_refs(git_dir, std::move(changes)));
    }
    if (!has_selected_ && !options_.paths.empty())
      return fail(Code::not_found, "Nothing was undone, since that is not among the changes of {}.",
                  name_entries(fmt::format("{}", fmt::join(ids, ","))));
    TRY(settle_objects(entries.front().id));
    TRY(hold_back_programs());
    if (options_.force) TRY(draft_.make_way());
    if (conflicts_.empty()) TRY(draft_.finish(record_, conflicts_));
    if (!conflicts_.empty()) return std::unexpected(refusal(entries));

    Moves moves;
    for (const auto& [path, source] : TRY(moves_in(entries))) moves[source] = path;
    Report& report = record_.summary.report;
    report.undoes = fmt::format("{}", fmt::join(ids, ","));
    for (const std::string& folder : draft_.occupied)
      warn(fmt::format("The folder {} stays, because it holds other things.", visible(folder)));
    report.files = report_files(record_.versions, moves, contents_);
    return std::move(record_);
  }

 private:
  void warn(std::string warning) {
    std::vector<std::string>& warnings = record_.summary.report.warnings;
    if (warnings.size() <= most_warnings)
      warnings.push_back(warnings.size() < most_warnings ? std::move(warning)
                                                         : "There are more warnings like these.");
  }

  Result<bool> has_content_of(const std::optional<Version>& a, const std::optional<Version>& b) {
    if (!a || !b) return !a && !b;
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) ? contents_.are_equal(a->content, b->content) : false;
  }

  /// A mode that was changed since stays, and so do attributes that the history never recorded.
  static void restore(const PathChange& change, Place& place) {
    std::optional<Version> restored = change.before;
    if (restored && place.wanted && (restored->mode & S_IFMT) == (place.wanted->mode & S_IFMT)) {
      if (change.after && (change.after->mode & S_IFMT) == (restored->mode & S_IFMT) &&
          change.after->mode != place.wanted->mode)
        restored->mode = place.wanted->mode;
      if (restored->extended.empty()) restored->extended = place.wanted->extended;
    }
    place.wanted = std::move(restored);
  }

  Result<> take_back(const PathChange& change) {
    const GitPart part = git_part_of(change.path);
    if (!is_selected(change.path, options_.paths)) {
      record_.is_partial = true;
      return {};
    }
    has_selected_ = true;
    if (part == GitPart::object) {
      objects_.push_back(change);
      return {};
    }
    if (const auto ref =
            is_folder(change.before) || is_folder(change.after) ? std::nullopt : ref_file_of(change.path)) {
      refs_[std::string(ref->git_dir)].push_back(change);
      return {};
    }
    if (change.before && !change.before->content.is_kept()) {
      warn(fmt::format("{} is not brought back, because it was too large to keep.", visible(change.path)));
      return {};
    }
    Place& place = *TRY(draft_.open(change));
    if (place.wanted && !place.wanted->content.is_kept()) {
      if (options_.force && place.wanted->is_file()) {
        place.wanted = change.before;
        warn(fmt::format("What {} held until now is gone for good, because it was too large to keep.",
                         visible(change.path)));
      } else if (change.before) {
        conflicts_.push_back(
            {{Code::patch_conflict, fmt::format("{} is now too large to keep, or no file, so no undo could "
                                                "bring it back. Move it away first.",
                                                excerpt(change.path))},
             change.path});
      } else {
        warn(fmt::format("{} stays as it is, because Cordon could not keep a copy of it.",
                         visible(change.path)));
      }
      return {};
    }
    if (TRY(has_content_of(place.wanted, change.before))) {
      if (place.wanted && change.after && place.wanted->mode == change.after->mode)
        place.wanted->mode = change.before->mode;
      return {};
    }
    if (TRY(has_content_of(place.wanted, change.after)) ||
        (part == GitPart::index && TRY(only_refreshed(change, place)))) {
      restore(change, place);
      return {};
    }
    if (part == GitPart::note || (is_folder(change.before) && is_folder(change.after))) return {};
    return merge(change, place);
  }

  static bool are_loadable(std::initializer_list<const std::optional<Version>*> versions) {
    return std::ranges::all_of(versions, [](const auto* version) {
      return *version && (*version)->is_file() && (*version)->content.is_kept() &&
             (*version)->content.size <= max_loaded_bytes;
    });
  }

  Result<bool> only_refreshed(const PathChange& change, const Place& place) {
    if (!are_loadable({&change.after, &place.wanted})) return false;
    const std::string left = TRY(contents_.read(change.after->content));
    return git_data::stages_the_same(left, TRY(contents_.read(place.wanted->content)));
  }

  Result<> merge(const PathChange& change, Place& place) {
    std::string lines;
    if (are_loadable({&change.before, &change.after, &place.wanted})) {
      const std::string before = TRY(contents_.read(change.before->content));
      const std::string after = TRY(contents_.read(change.after->content));
      const std::string now = TRY(contents_.read(place.wanted->content));
      if (const auto merged = merge_files(after, before, now)) {
        const Origin origin = std::max(place.wanted->origin, change.before->origin);
        restore(change, place);
        place.wanted->content = TRY(contents_.add(*merged));
        place.wanted->origin = origin;
        return {};
      }
      // The refusal of a task's revert goes to a model.
      if (const auto collision =
              classes_.may_be_secret(change.path) ? std::nullopt : find_collision(after, before, now))
        lines = fmt::format("\n  The undo would change:{}\n  But since then:{}", indented(collision->ours),
                            indented(collision->theirs));
    }
    if (options_.force) {
      place.wanted = change.before;
      return {};
    }
    const bool is_git = git_part_of(change.path) != GitPart::none;
    const std::string_view what = !place.wanted   ? "has been deleted"
                                  : !change.after ? "has been created again"
                                  : is_git        ? "has been changed by git"
                                  : !lines.empty()
                                      ? "has been edited in the same lines, or those next to them,"
                                      : "has been edited";
    if (std::ranges::count(conflicts_ | std::views::take(most_conflicts_shown), change.path,
                           &Conflict::path) == 0)
      conflicts_.push_back(
          {{Code::patch_conflict,
            fmt::format("{} {} since entry {}.{}", excerpt(change.path), what, entry_, is_git ? "" : lines)},
           change.path});
    return {};
  }

  /// Where git has not touched the files since, they are put back as they were.
  Result<> settle_refs(const std::string& git_dir, std::vector<PathChange> changes) {
    const std::string packed = join_path(git_dir, packed_refs);
    if (std::ranges::count(changes, packed, &PathChange::path) == 0) changes.push_back({packed});
    bool is_untouched = true;
    for (const PathChange& change : changes)
      is_untouched &= TRY(has_content_of(TRY(draft_.open(change))->wanted, change.after));
    if (!is_untouched) return take_back_refs(git_dir, changes, options_.force, draft_, contents_, conflicts_);
    for (const PathChange& change : changes) restore(change, *TRY(draft_.open(change)));
    return {};
  }

  /// Objects that later commands pruned may be needed again, in any repository.
  Result<> settle_objects(int64_t oldest) {
    const auto restores_git = [](const auto& each) {
      return git_part_of(each.first) != GitPart::none && each.second.wanted &&
             differs(each.second.current, each.second.wanted);
    };
    const auto take_pruned = [this](const PathChange& change) {
      if (!change.after && git_part_of(change.path) == GitPart::object) objects_.push_back(change);
      return Result<>();
    };
    const std::vector<Entry> later = std::ranges::any_of(draft_.places(), restores_git)
                                         ? TRY(store_.entries("id > ?", {oldest}))
                                         : std::vector<Entry>();
    for (const Entry& entry : later) {
      if (std::ranges::any_of(entry.outline.first,
                              [](const ChangedPath& each) { return each.path.ends_with(".git/"); }))
        TRY(store_.for_each_change(entry.id, take_pruned));
    }
    TRY(take_back_objects(objects_, draft_));
    return restore_pruned_objects(workspace_, draft_, store_, conflicts_);
  }

  Result<bool> may_run_a_program(const std::string& path, const Version& version, bool restores_pointer) {
    if (version.origin == Origin::outside || version.is_folder()) return false;
    const GitPart part = git_part_of(path);
    if (part == GitPart::none && classes_.class_for_writing(path) == tree::Class::git_program) return true;
    if (version.origin != Origin::unchecked) return false;
    if (part == GitPart::index && version.is_file()) {
      const std::string index = TRY(contents_.read(version.content));
      return git_data::index_may_leave_work_tree(index, 20) && git_data::index_may_leave_work_tree(index, 32);
    }
    // A `.git` file can make any folder Git's.
    if (part == GitPart::none) {
      const std::string_view name = base_name(path);
      return classes_.is_git_data(path) ||
             (restores_pointer &&
              (name.starts_with("config") || name == "commondir" || base_name(parent_path(path)) == "hooks"));
    }
    return part == GitPart::control || version.is_link();
  }

  /// What a command wrote, and Git would run, comes back only under a name that Git ignores.
  Result<> hold_back_programs() {
    const auto is_new = [](const Place& place) {
      return place.wanted && differs(place.current, place.wanted);
    };
    const bool restores_pointer = std::ranges::any_of(draft_.places(), [&](const auto& each) {
      return base_name(each.first) == ".git" && is_new(each.second) && !is_folder(each.second.wanted);
    });
    std::map<std::string, Version> held;
    for (auto& [path, place] : draft_.places()) {
      if (!is_new(place) || path.ends_with(".quarantined") ||
          !TRY(may_run_a_program(path, *place.wanted, restores_pointer)))
        continue;
      held[path + ".quarantined"] = *std::exchange(place.wanted, place.current);
      warn(
          fmt::format("{0} was written by a command, and Git may run what it says. It is back as "
                      "{0}.quarantined, for you to review and rename.",
                      visible(path)));
    }
    for (auto& [path, version] : held) TRY(draft_.open({path}))->wanted = std::move(version);
    return {};
  }

  Refusal refusal(std::span<const Entry> entries) {
    Refusal refused(Error{Code::patch_conflict, "Nothing was undone."});
    std::string& text = refused.error.message;
    for (const Conflict& conflict : conflicts_ | std::views::take(most_conflicts_shown))
      text += "\n" + conflict.error.message;
    if (conflicts_.size() > most_conflicts_shown)
      text += fmt::format("\nSo have {} more.", conflicts_.size() - most_conflicts_shown);
    text += "\nTo go on, do one of these:";
    const int64_t first = entries.front().id;
    if (store_.next_id().value_or(0) - first > std::ssize(entries))
      text += fmt::format("\n  cordon undo --since {}  takes back the later entries too", first);
    text +=
        "\n  add -- PATH...  to undo only other files\n  add --force  to overwrite the later edits, which "
        "another undo brings back";
    conflicts_.resize(std::min<size_t>(conflicts_.size(), 100), conflicts_.front());
    refused.conflicts = std::move(conflicts_);
    return refused;
  }

  const workspace::Workspace& workspace_;
  const UndoOptions& options_;
  const tree::Classes& classes_;
  Store& store_;
  Contents& contents_;
  DraftTree& draft_;
  /// The one that is being taken back.
  int64_t entry_ = 0;
  bool has_selected_ = false;
  std::vector<PathChange> objects_;
  /// Of one entry, by their Git folder.
  std::map<std::string, std::vector<PathChange>> refs_;
  std::vector<Conflict> conflicts_;
  Record record_;
};

}  // namespace

std::expected<Record, Refusal> plan_undo(const workspace::Workspace& workspace,
                                         std::span<const Entry> entries, const UndoOptions& options,
                                         const tree::Classes& classes, Store& store, DraftTree& draft) {
  return Undoer(workspace, options, classes, store, draft).plan(entries);
}

}  // namespace cordon::history
