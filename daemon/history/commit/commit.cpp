#include "history/commit/commit.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "history/commit/swap.h"

namespace cordon::history {
namespace {

/// Files written before any is synced. It bounds the open descriptors.
constexpr size_t sync_batch = 128;
/// More than a patch can have. An undo of more files syncs the workspace's filesystem instead.
constexpr size_t max_synced_one_by_one = 4000;

/// The steps of one commit, forwards and backwards.
class Run {
 public:
  Run(const Record& record, const Disk& disk, const Journal& journal)
      : record_(record), change_set_(record.change_set), disk_(disk), journal_(journal) {
    swaps_.reserve(change_set_.changes.size());
    for (size_t i = 0; i < change_set_.changes.size(); ++i) swaps_.emplace_back(disk, change_set_, i);
    removals_ =
        std::ranges::count_if(change_set_.changes, [](const Change& change) { return !change.after; });
  }

  /// From a durable record to the commit mark.
  Result<> advance_to_commit() {
    TRY(stage());
    for (const Swap& swap : swaps_) TRY(swap.check_baseline());
    TRY(enter(Phase::swapping));
    TRY(journal_.sync());
    // Removals make way for folders, and folders for new files.
    TRY(swap_until(removals_));
    for (const auto& [folder, mode] : std::views::reverse(change_set_.replaced_folders)) {
      TRY(disk_.remove_folder(folder));
    }
    for (const std::string& folder : change_set_.new_folders) {
      const auto known = change_set_.folder_modes.find(folder);
      TRY(disk_.make_folder(folder, known == change_set_.folder_modes.end() ? 0777 : known->second | 0700));
    }
    TRY(swap_until(swaps_.size()));
    TRY(sync_folders());
    return enter(Phase::committed);
  }

  /// After the commit mark. The displaced files go only once the mark is durable.
  Result<> clear_up(const Committer::Archive& archive) {
    TRY(journal_.sync());
    TRY(clear_temporaries());
    for (const std::string& folder : std::views::reverse(change_set_.folders_to_prune)) {
      // A folder that cannot be removed, such as a mount point, does no harm by staying.
      const Result<> removed = disk_.remove_folder(folder);
      if (!removed && removed.error().system_error == EIO) return removed;
    }
    TRY(set_modes(&Modes::after));
    TRY(sync_work_folders());
    if (archive) TRY(archive(record_));
    return journal_.discard(Phase::committed);
  }

  Result<> roll_back() {
    if (phase_ == Phase::swapping) {
      TRY(take_back());
      TRY(sync_folders());
      // Staged files are how a rollback knows what is not swapped, so they stay until this mark is durable.
      TRY(enter(Phase::staging));
    }
    TRY(journal_.sync());
    TRY(clear_temporaries());
    TRY(set_modes(&Modes::before));
    TRY(sync_work_folders());
    return journal_.discard(Phase::staging);
  }

  /// For a run that another process left. Any swap may have begun.
  void resume(Phase phase) {
    phase_ = phase;
    begun_ = swaps_.size();
  }

  std::vector<std::string> warnings;
  /// Files that a rollback could not bring back to their old state.
  std::vector<std::string> leftovers;

 private:
  Result<> enter(Phase phase) {
    TRY(journal_.advance(phase_, phase));
    phase_ = phase;
    return {};
  }

  std::set<std::string_view> work_folders() const {
    std::set<std::string_view> folders;
    for (const Change& change : change_set_.changes) folders.insert(change.work_folder);
    return folders;
  }

  /// A folder is opened up before what it holds, and closed after.
  Result<> set_modes(std::optional<mode_t> Modes::* when) const {
    std::vector<std::pair<std::string, Modes>> order(change_set_.modes.begin(), change_set_.modes.end());
    if (when != &Modes::during) std::ranges::reverse(order);
    for (const auto& [path, modes] : order) {
      if (when == &Modes::after && modes.owner) disk_.offer_folder(path, *modes.owner, modes.group);
      const Result<> set = modes.*when ? disk_.set_mode(path, *(modes.*when)) : Result<>();
      // What could not be opened up has nothing to put back.
      if (!set && (when != &Modes::before || set.error().system_error != EPERM)) return set;
    }
    return {};
  }

  bool is_large() const { return swaps_.size() > max_synced_one_by_one; }

  Result<> stage() {
    TRY(set_modes(&Modes::during));
    for (const std::string_view folder : work_folders())
      TRY(make_staging_folder(disk_, staging_folder(change_set_, folder)));
    for (size_t first = removals_; first < swaps_.size(); first += sync_batch) {
      std::vector<Fd> files;
      for (size_t i = first; i < std::min(swaps_.size(), first + sync_batch); ++i) {
        Fd file = TRY(swaps_[i].stage(warnings));
        files.push_back(std::move(file));
      }
      for (size_t i = 0; i < files.size() && !is_large(); ++i)
        TRY(sync_file(files[i], change_set_.changes[first + i].path));
    }
    return is_large() ? disk_.sync_all(".") : Result<>();
  }

  Result<> swap_until(size_t end) {
    while (begun_ < end) {
      bool begun = false;
      Result<> result = swaps_[begun_].perform(begun);
      if (begun) ++begun_;
      if (!result) return result;
    }
    return {};
  }

  Result<> take_back() {
    for (size_t i = begun_; i > removals_; --i) TRY(swaps_[i - 1].take_back(leftovers));
    for (const std::string& folder : std::views::reverse(change_set_.new_folders))
      TRY(disk_.remove_folder(folder));
    for (const auto& [folder, mode] : change_set_.replaced_folders) {
      const Result<> made = disk_.make_folder(folder, mode);
      if (!made && made.error().system_error != ENOTDIR && made.error().system_error != ENOENT) return made;
    }
    for (size_t i = std::min(begun_, removals_); i > 0; --i) TRY(swaps_[i - 1].take_back(leftovers));
    return {};
  }

  Result<> clear_temporaries() const {
    for (const Swap& swap : swaps_) TRY(swap.clear_temporary());
    for (const std::string_view folder : work_folders())
      TRY(remove_staging_folder(disk_, staging_folder(change_set_, folder)));
    return {};
  }

  Result<> sync_each(const std::set<std::string_view>& folders) const {
    if (is_large()) return disk_.sync_all(".");
    for (const std::string_view folder : folders) TRY(disk_.sync_folder(std::string(folder)));
    return {};
  }

  Result<> sync_work_folders() const { return sync_each(work_folders()); }

  /// Every folder that gained or lost a name.
  Result<> sync_folders() const {
    std::set<std::string_view> folders(change_set_.new_folders.begin(), change_set_.new_folders.end());
    for (const auto& [folder, mode] : change_set_.replaced_folders) folders.insert(folder);
    for (const Change& change : change_set_.changes) folders.insert(change.work_folder);
    return sync_each(folders);
  }

  const Record& record_;
  const ChangeSet& change_set_;
  const Disk& disk_;
  const Journal& journal_;
  std::vector<Swap> swaps_;
  size_t removals_ = 0;
  Phase phase_ = Phase::staging;
  /// How many swaps may have taken effect.
  size_t begun_ = 0;
};

std::unexpected<Error> not_applied(Error cause) {
  cause.message = fmt::format("Nothing was changed: {}.", cause.message);
  return std::unexpected(std::move(cause));
}

Result<std::vector<std::string>> commit_record(const Record& record, const Disk& disk, const Journal& journal,
                                               const Committer::Archive& archive) {
  if (const Result<> begun = journal.begin(record); !begun) {
    // Should this fail too, the next recovery discards the record.
    std::ignore = journal.discard(Phase::staging);
    return not_applied(begun.error());
  }
  Run run(record, disk, journal);
  const Result<> committed = run.advance_to_commit();
  if (committed) {
    if (const Result<> cleared = run.clear_up(archive); !cleared) {
      run.warnings.push_back(
          fmt::format("The patch is applied, but clearing up failed and will be tried again: {}.",
                      cleared.error().message));
    }
    return std::move(run.warnings);
  }
  if (const Result<> rolled_back = run.roll_back(); !rolled_back) {
    return fail(
        Code::patch_rollback_failed,
        "The patch failed ({}), and so did rolling it back ({}). The old contents are safe in the journal, "
        "and the next patch or start of Cordon restores them.",
        committed.error().message, rolled_back.error().message);
  }
  if (run.leftovers.empty()) return not_applied(committed.error());
  return fail(Code::patch_rollback_failed, "The patch failed ({}) and was rolled back, except for this. {}",
              committed.error().message, join(run.leftovers, " "));
}

Result<std::vector<std::string>> recover_record(const Disk& disk, const Journal& journal,
                                                const Committer::Archive& archive) {
  const std::optional<Phase> phase = TRY(journal.unfinished());
  if (!phase) return {};
  const Result<Record> record = journal.read(*phase);
  if (!record && *phase == Phase::staging && record.error().system_error == EBADMSG) {
    // The record was still being written, so no file has been touched.
    TRY(journal.discard(Phase::staging));
    return {};
  }
  if (!record) {
    return fail(
        Code::patch_rollback_failed,
        "An interrupted patch cannot be recovered from {}. To go on without it, check the workspace for "
        "half a patch and for folders named .cordon-*, then delete that file.",
        record.error().message);
  }
  Run run(*record, disk, journal);
  run.resume(*phase);
  const bool finish = *phase == Phase::committed;
  if (const Result<> done = finish ? run.clear_up(archive) : run.roll_back(); !done) {
    return fail(Code::patch_rollback_failed, "An interrupted patch cannot be {}: {}. Fix that and try again.",
                finish ? "finished" : "rolled back", done.error().message);
  }
  run.leftovers.insert(run.leftovers.begin(),
                       finish
                           ? fmt::format("Patch {} was interrupted after it applied, and has been finished.",
                                         record->summary.report.id)
                           : "An earlier patch was interrupted, and has been rolled back.");
  return std::move(run.leftovers);
}

}  // namespace

Result<Committer> Committer::open(Disk disk, const std::string& state_folder, Archive archive) {
  Journal journal = TRY(Journal::open(state_folder));
  Committer committer(std::move(disk), std::move(journal), std::move(archive));
  if (committer.archive_) TRY(committer.journal_.hand_over_finished(committer.archive_));
  committer.recovery_notes_ = TRY(recover_record(committer.disk_, committer.journal_, committer.archive_));
  return committer;
}

Result<std::vector<std::string>> Committer::commit(Record& record) const {
  record.summary.time = unix_seconds_now();
  record.change_set.token = random_hex(6);
  return commit_record(record, disk_, journal_, archive_);
}

}  // namespace cordon::history
