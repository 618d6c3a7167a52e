#include "history/commit/swap.h"

#include "base/path.h"
#include "base/text.h"

namespace cordon::history {
namespace {

// Further temporary names: for an exchange made of three renames, and for a file written from the journal.
constexpr std::string_view aside_suffix = "-aside";
constexpr std::string_view restored_suffix = "-restored";

std::string suffixed(const std::string& path, std::string_view suffix) {
  return path + std::string(suffix);
}

}  // namespace

std::string staging_folder(const ChangeSet& change_set, std::string_view work_folder) {
  return join_path(work_folder, fmt::format(".cordon-{}/.git", change_set.token));
}

Result<> make_staging_folder(const Disk& disk, const std::string& folder) {
  TRY(disk.make_folder(std::string(parent_path(folder)), 0700));
  return disk.make_folder(folder, 0700);
}

Result<> remove_staging_folder(const Disk& disk, const std::string& folder) {
  TRY(disk.remove_folder(folder));
  return disk.remove_folder(std::string(parent_path(folder)));
}

Swap::Swap(const Disk& disk, const ChangeSet& change_set, size_t index)
    : disk_(disk),
      change_(change_set.changes[index]),
      staging_(staging_folder(change_set, change_.work_folder)),
      temporary_(join_path(change_set.has_staging_folders ? staging_ : change_.work_folder,
                           fmt::format(".cordon-{}-{}", change_set.token, index))) {}

/// Files are told apart by their bytes, and by their mode only where that is all that changes.
Result<Swap::Seen> Swap::inspect(const std::string& path) const {
  Fd file;
  const Found found = TRY(disk_.look(path, file));
  Seen seen{found.kind};
  seen.is_old = change_.before && TRY(disk_.holds(found, file, *change_.before));
  seen.is_new = change_.after && TRY(disk_.holds(found, file, *change_.after));
  seen.is_untouched = seen.is_old && found.file.attributes == change_.before->attributes;
  if (seen.is_old && seen.is_new) {
    const auto has_mode_of = [&](const FileState& state) {
      return (found.file.attributes.mode & 0777) == (state.attributes.mode & 0777);
    };
    seen.is_old = has_mode_of(*change_.before);
    seen.is_new = has_mode_of(*change_.after);
  }
  return seen;
}

Result<bool> Swap::is_folder(std::string_view path) const {
  return TRY(inspect(std::string(path))).kind == Found::Kind::folder;
}

std::unexpected<Error> Swap::conflict() const {
  return fail(Code::patch_conflict, "{} changed while the patch was being applied; read it again",
              excerpt(change_.path));
}

Result<Fd> Swap::stage(std::vector<std::string>& warnings) const {
  if (!change_.after) return Fd();
  std::vector<std::string> lost;
  Result<Fd> file = disk_.create(temporary_, *change_.after, lost);
  if (!file && change_.after->stored && file.error().system_error == 0)
    file.error().message =
        fmt::format("cannot bring back {}: {}", excerpt(change_.path), file.error().message);
  if (!lost.empty())
    warnings.push_back(fmt::format("{} did not keep its {}.", visible(change_.path), join(lost, ", ")));
  return file;
}

Result<> Swap::check_baseline() const {
  if (!change_.before) return {};
  if (!TRY(inspect(change_.path)).is_untouched) return conflict();
  return {};
}

Result<> Swap::perform(bool& begun) const {
  Result<> renamed = !change_.before  ? disk_.move(temporary_, change_.path)
                     : !change_.after ? disk_.move(change_.path, temporary_)
                                      : exchange(begun);
  if (!renamed) {
    const int number = renamed.error().system_error;
    return number == EEXIST || number == ENOENT || number == ENOTDIR || number == ELOOP ? conflict()
                                                                                        : renamed;
  }
  begun = true;
  if (!change_.before) return {};
  // Whatever was written up to the instant of the rename is in the displaced file.
  if (!TRY(inspect(temporary_)).is_untouched) return conflict();
  return {};
}

Result<> Swap::exchange(bool& begun) const {
  if (TRY(disk_.exchange(temporary_, change_.path))) return {};
  const std::string aside = suffixed(temporary_, aside_suffix);
  TRY(disk_.move(change_.path, aside));
  begun = true;
  TRY(disk_.move(temporary_, change_.path));
  return disk_.move(aside, temporary_);
}

Result<> Swap::finish_interrupted_exchange() const {
  const std::string aside = suffixed(temporary_, aside_suffix);
  if (!TRY(disk_.exists(aside))) return {};
  if (!TRY(disk_.exists(temporary_))) return disk_.move(aside, temporary_);
  if (!TRY(disk_.exists(change_.path))) return disk_.move(aside, change_.path);
  return {};
}

/// Writes the old file anew where the displaced one is gone, as after `git clean`. It gets the temporary name
/// only once it is complete.
Result<> Swap::restore_from_journal() const {
  const std::string restored = suffixed(temporary_, restored_suffix);
  std::vector<std::string> lost;
  TRY(make_staging_folder(disk_, staging_));
  const Fd file = TRY(disk_.create(restored, *change_.before, lost));
  TRY(sync_file(file, change_.path));
  return disk_.move(restored, temporary_);
}

/// Frees a temporary name, unless it holds the staged file. If it holds something that another program wrote,
/// that goes back to its path or is saved beside it.
Result<> Swap::rescue(const std::string& temporary, std::vector<std::string>& notes) const {
  const Seen held = TRY(inspect(temporary));
  if (held.is_missing() || (temporary == temporary_ && held.is_new)) return {};
  if (held.is_old || held.is_new) return disk_.remove_file(temporary);
  if (disk_.move(temporary, change_.path)) return {};
  const std::string name =
      fmt::format("{}.saved{}", utf8_prefix(base_name(change_.path), 200), base_name(temporary));
  const std::string saved = join_path(change_.work_folder, name);
  TRY(disk_.move(temporary, saved));
  notes.push_back(fmt::format("Another version of {} was written meanwhile, and is kept as {}.",
                              visible(change_.path), visible(saved)));
  return {};
}

Result<> Swap::take_back(std::vector<std::string>& notes) const {
  if (!TRY(is_folder(change_.work_folder))) {
    notes.push_back(fmt::format("The folder of {} was moved or replaced meanwhile, and is left as it is.",
                                visible(change_.path)));
    return {};
  }
  TRY(disk_.remove_file(suffixed(temporary_, restored_suffix)));
  TRY(finish_interrupted_exchange());
  const Seen held = TRY(inspect(temporary_));
  const bool swapped = !held.is_new && (change_.before || held.is_missing());
  if (swapped) {
    const Seen current = TRY(inspect(change_.path));
    const bool as_patched = change_.after ? current.is_new : current.is_missing();
    if (as_patched && change_.before && TRY(is_folder(parent_path(change_.path)))) {
      if (held.is_missing()) TRY(restore_from_journal());
      bool begun = false;
      TRY(change_.after ? exchange(begun) : disk_.move(temporary_, change_.path));
    } else if (as_patched && !change_.before) {
      TRY(make_staging_folder(disk_, staging_));
      TRY(disk_.move(change_.path, temporary_));
    } else if (change_.before ? !current.is_old : current.kind == Found::Kind::file) {
      notes.push_back(fmt::format("{} was changed by something else meanwhile, and is left as it is.",
                                  visible(change_.path)));
    }
  }
  TRY(rescue(suffixed(temporary_, aside_suffix), notes));
  return rescue(temporary_, notes);
}

}  // namespace cordon::history
