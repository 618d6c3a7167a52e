#include "commands/layers/quarantine/watch.h"

#include <algorithm>

#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/corrections.h"

namespace cordon::quarantine {
namespace {

/// Restoring one file can bring another back into play, as a pointer or a closed folder does.
constexpr int max_rounds = 8;

void report_failure(std::string_view why, Diagnostics& diagnostics) {
  log::error("Git's data could not be checked or restored: {}", why);
  diagnostics.push_back(
      {"GIT_QUARANTINE_FAILED", "error", visible(why),
       "Cordon could not make sure that Git's data names no new program. Tell the user not to run "
       "git here until the cause is gone. The check is repeated after each command."});
}

void report_undone(std::string_view file, const Correction& correction, const std::string& kept,
                   Diagnostics& diagnostics) {
  if (correction.reopens_folder()) {
    diagnostics.push_back(
        {"FOLDER_REOPENED", "warning", excerpt(file),
         "This folder was left closed to its owner, which would hide what is in it from Cordon's "
         "checks, so Cordon ran chmod u+rx on it. Close a folder and use it in one command, or use "
         "$TMPDIR."});
    return;
  }
  const std::string evidence = fmt::format("{}: {}", excerpt(file), correction.what);
  const std::string where =
      kept.empty() ? "" : fmt::format(" What was taken out is kept at {}.", visible(kept));
  log::warning("Undid a change to Git's data ({}).{}", evidence, where);
  diagnostics.push_back(
      {"GIT_CHANGE_UNDONE", "warning", evidence,
       fmt::format(
           "This changed while a command was running, and could make the user's own git run a program, so "
           "Cordon undid it.{} No permission allows it: if it is wanted, the user makes the change while no "
           "command runs. For one git call, use `git -c NAME=VALUE`.",
           where)});
}

}  // namespace

Watch::Watch(Scope scope, std::string store_folder, std::string keep_folder, ListEntries list_entries)
    : scope_(std::move(scope)),
      store_(std::move(store_folder)),
      keep_folder_(std::move(keep_folder)),
      list_entries_(std::move(list_entries)) {}

void Watch::recover(Diagnostics& diagnostics) {
  const std::scoped_lock turn(mutex_);
  if (!store_.exists()) return;
  const auto lock = store_.lock();
  const Result<> finished = lock ? finish_abandoned(diagnostics) : std::unexpected(lock.error());
  // enter() meets the same failure, and refuses the command with it.
  if (!finished) log::error("{}", finished.error().message);
}

Result<> Watch::finish_abandoned(Diagnostics& diagnostics) {
  if (!store_.is_open()) return {};
  baseline_ = TRY(store_.baseline());
  // The check after another daemon's last command covers a dead daemon's too.
  if (!store_.is_held_by_others() && correct(diagnostics)) return store_.close();
  return {};
}

bool Watch::join_others() {
  size_t count = commands_;
  while (count > 0 && !commands_.compare_exchange_weak(count, count + 1)) {
  }
  return count > 0;
}

Result<> Watch::enter(Diagnostics& diagnostics) {
  // A command that is being checked is still counted, so its baseline is open and serves this one too.
  if (join_others()) return {};
  const std::scoped_lock turn(mutex_);
  if (commands_ == 0) {
    const FileLock lock = TRY(store_.lock());
    TRY(finish_abandoned(diagnostics));
    if (!store_.is_open()) TRY(take_baseline());
    TRY(store_.hold());
  }
  ++commands_;
  return {};
}

Result<> Watch::take_baseline() {
  std::vector<std::string> entries = TRY(list_entries_());
  if (entries != quiet_entries_ || !quiet_.is_current()) {
    Snapshot fresh = take_snapshot(scope_, entries, nullptr);
    if (!fresh.problems.empty()) return fail(Code::git_error, "{}", fresh.problems.front());
    if (!quiet_items_ || *quiet_items_ != fresh.items)
      quiet_items_ = std::make_shared<const Items>(std::exchange(fresh.items, {}));
    quiet_ = std::move(fresh);
    quiet_entries_ = std::move(entries);
  }
  baseline_ = quiet_items_;
  return store_.open(baseline_);
}

bool Watch::is_surely_unchanged() {
  return baseline_ == quiet_items_ && quiet_.is_current() && list_entries_() == quiet_entries_;
}

bool Watch::correct(Diagnostics& diagnostics) {
  if (is_surely_unchanged()) return true;
  std::vector<std::string> problems;
  for (int round = 1; problems.empty(); ++round) {
    const auto entries = list_entries_();
    const Snapshot now = take_snapshot(scope_, entries.value_or(quiet_entries_), baseline_.get());
    problems = now.problems;
    if (!entries) problems.push_back(entries.error().message);
    const std::vector<Correction> corrections = judge(scope_, *baseline_, now);
    if (corrections.empty()) break;
    for (const Correction& correction : corrections) {
      const std::string_view path = correction.path;
      const std::string_view file =
          is_within(path, scope_.workspace) ? relative_to(path, scope_.workspace) : path;
      if (const auto kept = undo(correction, keep_folder_)) {
        report_undone(file, correction, *kept, diagnostics);
      } else {
        problems.push_back(fmt::format("{} ({}): {}", excerpt(file), correction.what, kept.error().message));
      }
    }
    if (round == max_rounds) problems.emplace_back("a process keeps changing it");
  }
  for (const std::string& problem : problems) report_failure(problem, diagnostics);
  return problems.empty();
}

void Watch::check(const Report& report) {
  const std::scoped_lock turn(mutex_);
  if (is_surely_unchanged()) return;
  // The lock only keeps two daemons from undoing the same thing. Undoing matters more.
  const auto lock = store_.lock();
  Diagnostics found;
  correct(found);
  report(found);
}

void Watch::leave(const Report& report) {
  const std::scoped_lock turn(mutex_);
  const auto lock = store_.lock();
  Diagnostics found;
  const bool is_clean = correct(found);
  report(found);
  if (--commands_ > 0) return;
  store_.release();
  if (!lock || !is_clean || store_.is_held_by_others()) return;
  if (const auto closed = store_.close(); !closed) log::warning("{}", closed.error().message);
}

}  // namespace cordon::quarantine
