#include "delegate/registry.h"

#include <fcntl.h>

#include <chrono>
#include <map>
#include <thread>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "history/commit/diff.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::delegate {
namespace {

std::string hash_of(const std::optional<history::Version>& file) {
  if (!file || file->is_folder()) return "";
  return file->is_link() ? sha256_hex(file->content.id) : to_hex(file->content.id);
}

std::string lease_file(const std::string& state_folder) {
  return state_folder + "/tasks.lock";
}

off_t byte_of(std::string_view task_id) {
  return parse_integer<off_t>(sha256_hex(task_id).substr(0, 15), 16).value_or(0);
}

}  // namespace

Result<std::optional<Lease>> Lease::try_take(const std::string& state_folder, std::string_view task_id) {
  auto lock = FileLock::on_file(lease_file(state_folder), {.byte = byte_of(task_id), .timeout = no_wait});
  if (!lock && is_busy(lock.error())) return std::nullopt;
  return Lease(TRY(std::move(lock)));
}

Result<bool> Lease::is_taken(const std::string& state_folder, std::string_view task_id) {
  const std::string path = lease_file(state_folder);
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return false;
  if (!file) return fail_errno("cannot read {}", visible(path));
  return is_byte_locked(file.get(), byte_of(task_id), path);
}

Registry::Registry(const workspace::Workspace& workspace, history::History& history, git::Run git)
    : workspace_(workspace),
      history_(history),
      store_(workspace.state_folder()),
      worktrees_(workspace, "task", std::move(git)) {}

Result<std::optional<Lease>> Registry::try_lease(const std::string& id) const {
  return Lease::try_take(workspace_.state_folder(), id);
}

Result<Task> Registry::with_true_status(Task task) {
  // A run takes its lease before it stores a live status, and keeps it until it has stored its ending. So the
  // run has died if its lease was free between two readings that both show it live.
  while (is_live(task.state.status) && !TRY(Lease::is_taken(workspace_.state_folder(), task.id))) {
    const int64_t run = task.run;
    task = TRY(store_.find(task.id, std::nullopt));
    if (task.run == run && is_live(task.state.status)) task.state = interruption();
  }
  return task;
}

Result<Task> Registry::find(const std::string& id, const Store::Owner& owner) {
  return with_true_status(TRY(store_.find(id, owner)));
}

Result<std::vector<Task>> Registry::latest(const Store::Owner& owner, int64_t count) {
  std::vector<Task> tasks = TRY(store_.latest(owner, count));
  for (Task& task : tasks) task = TRY(with_true_status(task));
  return tasks;
}

Result<std::vector<PatchNote>> Registry::applied_patches(const Task& task) {
  std::vector<PatchNote> notes = TRY(store_.patches(task.id));
  for (PatchNote& note : notes) {
    if (!note.patch_id.empty()) continue;
    const std::optional<history::Entry> entry = TRY(history_.find_by_key(note.key));
    if (!entry) continue;
    note.patch_id = std::to_string(entry->id);
    const std::vector<history::PathChange> changes = TRY(history_.changes(entry->id));
    for (const history::PathChange& change : changes) {
      if (hash_of(change.before) == hash_of(change.after)) continue;
      note.files.push_back({std::string(relative_to(change.path, task.checkout)), hash_of(change.before),
                            hash_of(change.after)});
    }
  }
  std::erase_if(notes, [](const PatchNote& note) { return note.patch_id.empty(); });
  return notes;
}

Result<std::vector<PatchNote>> Registry::settle_patches(const Lease& /*lease*/, const Task& task) {
  const std::vector<PatchNote> noted = TRY(store_.patches(task.id));
  std::vector<PatchNote> applied = TRY(applied_patches(task));
  for (const PatchNote& note : noted) {
    if (!note.patch_id.empty()) continue;
    const auto settled = std::ranges::find(applied, note.key, &PatchNote::key);
    TRY(settled == applied.end() ? store_.forget_patch(note.key) : store_.note_patch(task.id, *settled));
  }
  return applied;
}

Result<TaskReport> Registry::report(Task task) {
  std::map<std::string, ChangedFile> by_path;
  const std::vector<PatchNote> notes = TRY(applied_patches(task));
  if (!is_live(task.state.status)) note_unwatched_end(task);
  TaskReport report{std::move(task)};
  for (const PatchNote& note : notes) {
    for (const ChangedFile& file : note.files) {
      by_path.try_emplace(file.path, file).first->second.sha256_after = file.sha256_after;
    }
  }
  for (auto& [path, file] : by_path) {
    if (file.sha256_before != file.sha256_after) report.files.push_back(std::move(file));
  }
  return report;
}

Result<std::vector<int64_t>> Registry::entries_of(const Task& task, const std::vector<PatchNote>& notes,
                                                  bool only_standing) {
  TRY(history_.catch_up());
  std::vector<int64_t> ids;
  for (const PatchNote& note : notes) {
    const Result<history::Entry> entry = history_.entry(parse_integer<int64_t>(note.patch_id).value_or(0));
    if (!entry && entry.error().code == Code::not_found)
      return fail(Code::not_found,
                  "The history no longer has the patches of {}. It keeps 30 days, within its quota.",
                  task.id);
    if (!entry) return std::unexpected(entry.error());
    if (!only_standing || entry->undone_by == 0) ids.push_back(entry->id);
  }
  const std::vector<history::Entry> commands = TRY(history_.commands_of(caller_name(task)));
  std::ranges::transform(commands, std::back_inserter(ids), &history::Entry::id);
  return ids;
}

Result<Registry::Diff> Registry::diff(const Task& task) {
  const std::vector<PatchNote> notes = TRY(applied_patches(task));
  const std::vector<int64_t> ids = TRY(entries_of(task, notes, false));
  Diff diff;
  if (ids.empty()) return diff;
  std::set<std::string> patched;
  for (const PatchNote& note : notes) {
    for (const ChangedFile& file : note.files) patched.insert(join_path(task.checkout, file.path));
  }
  const tree::Classes classes = TRY(history_.classes().for_reading());
  tree::Rebuildable rules(workspace_, tree::Rebuildable::Which::all);
  // A patch has passed the guards. A command may have written a secret, or a file that is nobody's business.
  const auto hides = [&](const std::string& path) {
    if (!patched.contains(path) &&
        (classes.may_be_secret(path) || classes.is_git_data(path) || rules.ignores_file(path)))
      return true;
    diff.paths.emplace(relative_to(path, task.checkout));
    return false;
  };
  const auto note_mixed = [&](const std::string& path) {
    diff.mixed.emplace(relative_to(path, task.checkout));
  };
  const history::DiffOptions options{.base = task.checkout, .hides = hides, .on_mixed = note_mixed};
  diff.text = TRY(history_.diff({ids}, options));
  return diff;
}

Result<Lease> Registry::wait_for_lease(const std::string& id) {
  constexpr std::chrono::seconds timeout{30};
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (std::chrono::steady_clock::now() < deadline) {
    if (std::optional<Lease> lease = TRY(try_lease(id))) return std::move(*lease);
    TRY(store_.ask_to_cancel(id));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return fail(Code::internal_error,
              "The daemon that runs {} has not stopped it in {} s. It will when it wakes.", id,
              timeout.count());
}

Result<std::string> Registry::remove_worktree(const Lease& /*lease*/, Task& task,
                                              worktrees::Unsaved unsaved) {
  const std::string path = join_path(workspace_.path(), task.checkout);
  if (!task.options.isolate || !TRY(worktrees_.find(path))) {
    task.has_worktree = false;
    return "";
  }
  const auto turn = TRY(worktrees_.take_turn());
  const std::optional<worktrees::Worktree> worktree = TRY(worktrees_.find(path));
  const worktrees::Removal removal =
      worktree ? TRY(worktrees_.remove(turn, *worktree, unsaved)) : worktrees::Removal();
  task.has_worktree = !removal.kept_because.empty();
  if (task.has_worktree)
    return fmt::format("The worktree {} stays, because {}.", task.checkout, removal.kept_because);
  return removal.kept_branch.empty()
             ? ""
             : fmt::format("The branch {} stays, because it has commits.", removal.kept_branch);
}

Result<> Registry::revert_patches(const Lease& lease, Task& task, Cancelled& result) {
  const std::vector<PatchNote> notes = TRY(settle_patches(lease, task));
  // A worktree that was deleted by hand has taken the changes with it.
  const bool is_gone =
      ::access(join_path(workspace_.path(), task.checkout).c_str(), F_OK) != 0 && errno == ENOENT;
  const std::vector<int64_t> ids = is_gone ? std::vector<int64_t>() : TRY(entries_of(task, notes, true));
  if (!ids.empty()) {
    const auto undone =
        history_.undo({.ids = ids}, {.claim_id = task.options.claim_id, .caller = caller_name(task)});
    if (!undone)
      return fail(undone.error().error.code, "{} has stopped, but its changes stand. {}", task.id,
                  undone.error().error.message);
    std::ranges::copy(undone->report.warnings, std::back_inserter(result.warnings));
    for (const history::FileReport& file : undone->report.files) {
      if (is_within(file.path, task.checkout))
        task.other_changes.erase(std::string(relative_to(file.path, task.checkout)));
    }
  }
  if (!notes.empty() || !ids.empty()) {
    task.is_reverted = true;
    forget_verification(task);
    task.state = {Status::cancelled, "reverted", "Its changes were taken back."};
    TRY(store_.save(task));
  }
  for (const PatchNote& note : notes) TRY(store_.forget_patch(note.key));
  if (!task.other_changes.empty() && ids.size() <= notes.size())
    result.warnings.emplace_back(
        "The history does not hold what its commands changed, so that stays. See other_changes.");
  return {};
}

Result<Registry::Cancelled> Registry::cancel(const std::string& id, const Store::Owner& owner,
                                             Cleanup cleanup) {
  TRY(store_.find(id, owner));
  const Lease lease = TRY(wait_for_lease(id));
  Task task = TRY(store_.find(id, owner));
  note_unwatched_end(task);
  if (is_live(task.state.status) || task.state.status == Status::interrupted) {
    task.state = cancellation();
    TRY(store_.save(task));
  }
  Cancelled result;
  if (cleanup.revert) TRY(revert_patches(lease, task, result));
  if (cleanup.revert || cleanup.remove_worktree) {
    using enum worktrees::Unsaved;
    const Result<std::string> kept = remove_worktree(lease, task, cleanup.remove_worktree ? discard : keep);
    if (kept != "") result.warnings.push_back(kept ? *kept : "Its worktree stays: " + kept.error().message);
    TRY(store_.save(task));
  }
  result.report = TRY(report(std::move(task)));
  return result;
}

}  // namespace cordon::delegate
