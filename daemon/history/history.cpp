#include "history/history.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "base/log.h"
#include "base/path.h"
#include "base/state/reserve.h"
#include "history/archive.h"
#include "history/store/paths.h"
#include "history/store/sweep.h"
#include "workspace/root/own_folders.h"

namespace cordon::history {
namespace {

/// The entries of a shorter command are undone together. A longer one, such as a server, has seen the user's
/// own work go by.
constexpr int64_t long_run_seconds = int64_t{15} * 60;

constexpr auto undo_kind = static_cast<int64_t>(Entry::Kind::undo);

std::string last_undo_file(const Store& store) {
  return store.folder() + "/last-undo";
}

}  // namespace

std::expected<std::vector<std::string>, Refusal> check_claims(const ClaimCheck& check,
                                                              const ChangeSet& changes) {
  if (!check) return {};
  std::vector<std::string> paths;
  for (const Change& change : changes.changes) {
    if (git_folder_of(change.path).empty()) paths.push_back(change.path);
  }
  return check(paths);
}

Result<GuardedTree> History::Writer::files(policy::Permissions permissions, std::string base) const {
  tree::Classes classes = TRY(history_->classes_->for_writing());
  return GuardedTree(history_->workspace_, std::move(classes), std::move(permissions), std::move(base));
}

Result<std::optional<Report>> History::Writer::find_repeat(const Idempotency& asked) const {
  if (asked.key_digest.empty()) return std::nullopt;
  const std::vector<Entry> found =
      TRY(history_->store_->entries("key_digest = ? AND key_digest != ''", {asked.key_digest}));
  if (found.empty()) return std::nullopt;
  const Entry& earlier = found.front();
  if (earlier.request_digest != asked.request_digest) {
    return fail(Code::invalid_argument,
                "That idempotency_key belongs to patch {}, which is a different one. Use a new key.",
                earlier.id);
  }
  Report report = TRY(report_of(earlier, *history_->store_));
  report.warnings.emplace_back(
      "This patch was applied before with the same idempotency_key. This is that result; nothing was written "
      "again.");
  if (earlier.undone_by != 0) {
    report.warnings.push_back(fmt::format(
        "It has since been undone, by entry {}, so the files do not have it. A new key applies it again.",
        earlier.undone_by));
  }
  return report;
}

Result<std::optional<Report>> History::Writer::find_recent(const std::string& request_digest) const {
  const std::vector<Entry> found = TRY(history_->store_->entries(
      "id > (SELECT max(id) FROM entries) - 50 AND request_digest = ? ORDER BY id DESC LIMIT 1",
      {request_digest}));
  if (found.empty()) return std::nullopt;
  return TRY(report_of(found.front(), *history_->store_));
}

Result<Report> History::Writer::commit(Plan plan, bool dry_run, Idempotency idempotency,
                                       std::string caller) const {
  Record record{.summary = {.report = std::move(plan.report), .idempotency = std::move(idempotency)},
                .change_set = std::move(plan.change_set),
                .caller = std::move(caller)};
  if (record.change_set.changes.empty())
    record.summary.report.warnings.emplace_back("Every file is already as the patch would leave it.");
  // What a running command did to these files comes before the patch.
  if (!dry_run) TRY(history_->recorder_->catch_up(*turn_, paths_of(record.change_set)));
  return commit(std::move(record), dry_run, true);
}

Result<Report> History::Writer::commit(Record record, bool dry_run, bool is_patch) const {
  Report& report = record.summary.report;
  report.dry_run = dry_run;
  // An undo is recorded even if it changes nothing, or the next undo would choose the same entry again.
  if (!dry_run && (!record.change_set.changes.empty() || !report.undoes.empty())) {
    if (cancelled_.stop_requested())
      return fail(Code::patch_failed, "The call was cancelled, and nothing was changed.");
    lock_.announce_change();
    Store& store = *history_->store_;
    report.id = std::to_string(TRY(store.next_id()));
    TRY(history_->note_provenance(record.change_set, is_patch));
    std::vector<std::string> warnings = TRY(committer_.commit(record));
    std::ranges::move(warnings, std::back_inserter(report.warnings));
    if (const Result<> swept = sweep_if_due(store); !swept)
      log::warning("cannot prune the history: {}", swept.error().message);
  }
  std::ranges::copy(committer_.recovery_notes(), std::back_inserter(report.warnings));
  return std::move(report);
}

History::History(const workspace::Workspace& workspace, ReadClaims read_claims,
                 std::shared_ptr<tree::PathClasses> classes, RecorderOptions options)
    : workspace_(workspace),
      read_claims_(std::move(read_claims)),
      classes_(std::move(classes)),
      store_(std::make_unique<Store>(workspace.state_folder())),
      // If that fails, the next patch says why.
      recorder_(std::make_unique<Recorder>(workspace, *store_, options, [this] { std::ignore = lock(); })) {
  if (!classes_) classes_ = std::make_shared<tree::PathClasses>(workspace, tree::PathClasses::Options());
}

/// Tells the guards of running commands that these files are no command's, before they see them.
Result<> History::note_provenance(const ChangeSet& changes, bool is_patch) const {
  using Fact = tree::Provenance::Fact;
  const tree::Classes classes = TRY(classes_->for_writing());
  // A patch can move or copy a secret, if it has been allowed to read one.
  const bool knows_no_secret = is_patch && std::ranges::none_of(changes.changes, [&](const Change& change) {
                                 return change.before && classes.is_secret(change.path, change.before->bytes);
                               });
  for (const Change& change : changes.changes) {
    const auto kind = change.after ? classes.class_for_writing(change.path) : std::nullopt;
    const std::string_view name = base_name(change.path);
    const bool is_watched =
        kind && (kind != tree::Class::git_data || name == ".git" || name.starts_with("config") ||
                 base_name(parent_path(change.path)) == "hooks");
    const bool is_own =
        change.after && knows_no_secret && classes.may_be_secret(change.path) && !change.after->stored;
    if (!is_watched && !is_own) continue;
    const std::string path = join_path(workspace_.path(), change.path);
    const std::string bytes =
        change.after->stored ? TRY(store_->contents().read(*change.after->stored)) : change.after->bytes;
    if (is_watched) TRY(classes_->provenance().note(Fact::approved, path, bytes));
    if (is_own) TRY(classes_->provenance().note(Fact::agents_own, path, bytes));
  }
  return {};
}

Disk History::disk() const {
  return Disk(workspace_.root().fd(), outer_git_of(workspace_), &store_->contents());
}

Result<History::Writer> History::lock(const std::stop_token& cancelled) const {
  state::keep_reserve(std::string(parent_path(workspace_.state_folder())));
  auto held = TRY(workspace::PatchLock::exclusive(workspace_, cancelled));
  workspace::label_state_folder(workspace_);
  const auto turn = std::make_shared<Recorder::Turn>(TRY(recorder_->take_turn(cancelled)));
  const auto keep = [this, turn](const Record& record) -> Result<> {
    Result<> kept = archive(record, disk(), workspace_, *store_);
    if (!kept && kept.error().code == Code::no_space &&
        state::spend_reserve(std::string(parent_path(workspace_.state_folder()))))
      kept = archive(record, disk(), workspace_, *store_);
    // Without this, the next look would only take the change for a command's as well.
    if (kept) std::ignore = recorder_->accept(*turn, paths_of(record.change_set));
    return kept;
  };
  Committer committer = TRY(Committer::open(disk(), workspace_.state_folder(), keep));
  for (const std::string& note : committer.recovery_notes()) log::warning("{}", note);
  return Writer(*this, std::move(held), turn, std::move(committer), cancelled);
}

Result<> History::recover() const {
  state::keep_reserve(std::string(parent_path(workspace_.state_folder())));
  // A journal without a store may hold the history of release 1.0.0, whose ids must come first.
  const std::string& folder = workspace_.state_folder();
  if (Journal::may_have_unfinished(folder) || (store_->identity() == 0 && Journal::exists(folder)))
    TRY(lock());
  return {};
}

Result<> History::recover_if_free() const {
  if (Journal::exists(workspace_.state_folder())) {
    const auto free = workspace::PatchLock::exclusive(workspace_, {}, no_wait);
    if (!free && is_busy(free.error())) return {};
  }
  return recover();
}

Result<> History::catch_up() const {
  workspace::adopt_moved_history(workspace_);
  if (store_->identity() == 0 && !Journal::exists(workspace_.state_folder())) return {};
  const Writer writer = TRY(lock());
  TRY(recorder_->catch_up(*writer.turn_));
  return {};
}

Result<std::vector<Entry>> History::newest_where(std::string_view condition, size_t count,
                                                 std::span<const std::string> paths) const {
  const std::string order = fmt::format("ORDER BY id DESC LIMIT {}", count);
  if (paths.empty() || std::ranges::count(paths, ".") > 0)
    return store_->entries(fmt::format("{} {}", condition, order));
  std::map<int64_t, Entry, std::greater<>> by_id;
  for (const std::string& path : paths) {
    for (Entry& entry :
         TRY(store_->entries(fmt::format("{} AND {} {}", condition, changes_path, order), {path})))
      by_id[entry.id] = entry;
  }
  std::vector<Entry> entries;
  for (auto& [id, entry] : by_id) {
    if (entries.size() < count) entries.push_back(std::move(entry));
  }
  return entries;
}

Result<std::vector<Entry>> History::select(const Selection& selection, std::span<const std::string> paths,
                                           const std::vector<Run>* running) const {
  const bool for_undo = running != nullptr;
  std::vector<Entry> entries;
  for (const int64_t id : std::set(selection.ids.begin(), selection.ids.end())) {
    const Entry& entry = entries.emplace_back(TRY(store_->entry(id)));
    if (for_undo && entry.undone_by != 0)
      return fail(Code::patch_conflict, "Entry {} was already undone, by entry {}.", id, entry.undone_by);
  }
  if (!entries.empty()) return entries;
  if (selection.since_id) TRY(store_->entry(*selection.since_id));
  if (selection.since_id || selection.since_time) {
    entries = TRY(store_->entries("id >= ? AND time >= ? ORDER BY id",
                                  {selection.since_id.value_or(0), selection.since_time.value_or(0)}));
    if (entries.empty() && for_undo) return fail(Code::not_found, "There is nothing to undo since then.");
    return entries;
  }

  const std::string standing =
      fmt::format("kind != {} AND undone_by = 0 AND caller != '{}'", undo_kind, unknown_caller);
  entries = TRY(newest_where(for_undo ? standing : "1", 1, paths));
  if (for_undo && !entries.empty() && std::ranges::count(*running, entries.front().run, &Run::token) > 0) {
    // A server's entries hold whatever the user saved meanwhile. What was done beside it is the likelier
    // wish.
    const int64_t started =
        std::ranges::find(*running, entries.front().run, &Run::token)->started_ns / tree::second_ns;
    std::string beside = fmt::format("{} AND time >= {}", standing, started);
    for (const Run& run : *running) beside += fmt::format(" AND run != '{}'", to_hex(from_hex(run.token)));
    if (std::vector<Entry> found = TRY(newest_where(beside, 1, paths)); !found.empty())
      entries = std::move(found);
  }
  if (entries.empty()) {
    return fail(Code::not_found, "There is nothing to {}{} in the workspace {}. --workspace names another.",
                for_undo ? "undo" : "show", paths.empty() ? "" : " for that path",
                visible(workspace_.path()));
  }
  const Entry latest = entries.front();
  if (latest.kind == Entry::Kind::patch || latest.kind == Entry::Kind::undo) return entries;
  std::vector<Entry> whole = TRY(store_->entries(
      "run = ? AND id <= ? AND (undone_by = 0 OR id = ?2) ORDER BY id", {latest.run, latest.id}));
  return latest.time - whole.front().time < long_run_seconds ? whole : entries;
}

std::expected<History::Undone, Refusal> History::undo(const Selection& selection,
                                                      const UndoOptions& options) const {
  const Writer writer = TRY(lock());
  const std::vector<Run> running = TRY(recorder_->catch_up(*writer.turn_));
  const std::vector<Entry> entries = TRY(select(selection, options.paths, &running));
  const tree::Classes classes = TRY(classes_->for_writing());
  const Disk files = disk();
  DraftTree draft(files, store_->contents(), max_kept_bytes(TRY(store_->totals()).quota),
                  running.empty() ? Origin::outside : Origin::unchecked);
  Record record = TRY(plan_undo(workspace_, entries, options, classes, *store_, draft));
  record.caller = options.caller;
  const ClaimCheck claim_check = TRY(writer.claims(options.claim_id));
  std::vector<std::string> warnings = TRY(check_claims(claim_check, record.change_set));
  std::ranges::move(warnings, std::back_inserter(record.summary.report.warnings));

  // The journal refers to the contents that planning has added.
  Batch contents{.is_durable = true};
  if (!options.dry_run) TRY(store_->save(contents));
  Undone undone{TRY(writer.commit(std::move(record), options.dry_run, false)), entries.front()};
  if (!options.dry_run && options.caller == user_caller) {
    // Ids only grow, so each covers the one before.
    const auto file = open_lock_file(last_undo_file(*store_));
    if (file) std::ignore = write_all(file->get(), undone.report.id);
  }
  return undone;
}

Result<std::vector<Entry>> History::latest(size_t count, std::span<const std::string> paths) const {
  return newest_where("1", count, paths);
}

Result<std::vector<Entry>> History::entries_of_run(const std::string& run, int64_t id) const {
  return store_->entries("run = ? AND id > ? ORDER BY id", {run, id});
}

Result<std::vector<Entry>> History::commands_of(const std::string& caller) const {
  return store_->entries("caller = ? AND kind = ? AND undone_by = 0 ORDER BY id",
                         {caller, static_cast<int64_t>(Entry::Kind::command)});
}

Result<std::optional<Entry>> History::find_by_key(std::string_view idempotency_key) const {
  const Writer writer = TRY(lock());
  std::vector<Entry> found =
      TRY(store_->entries("key_digest = ? AND key_digest != ''", {sha256_hex(idempotency_key)}));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

int64_t History::last_users_undo() const {
  return parse_integer<int64_t>(read_file_at(AT_FDCWD, last_undo_file(*store_), kib).value_or(""))
      .value_or(0);
}

Result<std::vector<Entry>> History::users_undos_after(int64_t id) const {
  return store_->entries("id > ? AND kind = ? AND caller = ? ORDER BY id", {id, undo_kind, user_caller});
}

Result<Report> History::report(const Entry& entry) const {
  const Recorder::Turn turn = TRY(recorder_->take_turn());
  return report_of(entry, *store_);
}

Result<std::vector<PathChange>> History::changes(int64_t id) const {
  std::vector<PathChange> changes;
  TRY(store_->for_each_change(id, [&](PathChange change) {
    changes.push_back(std::move(change));
    return Result<>();
  }));
  return changes;
}

/// It is gathered first, since a reader such as a pager must not keep the store locked.
Result<std::string> History::diff(const Selection& selection, const DiffOptions& options) const {
  constexpr size_t max_diff_bytes = 512 * mib;
  const std::vector<Entry> entries = TRY(select(selection, options.paths, nullptr));
  const Recorder::Turn turn = TRY(recorder_->take_turn());
  std::string text;
  TRY(write_diff(entries, options, *store_, [&](std::string_view piece) -> Result<> {
    text += piece;
    if (text.size() <= max_diff_bytes) return {};
    return fail(Code::output_too_large, "The diff is longer than {} MiB. Name some paths.",
                max_diff_bytes / mib);
  }));
  return text;
}

Result<size_t> History::collect(std::optional<uint64_t> quota) const {
  TRY(catch_up());
  if (store_->identity() == 0) return 0;
  const Recorder::Turn turn = TRY(recorder_->take_turn());
  return sweep(*store_, quota.value_or(TRY(store_->totals()).quota));
}

Result<std::vector<std::string>> History::files_not_kept(const std::string& top) const {
  std::vector<std::string> paths;
  TRY(store_->for_each_listing([&](const std::string& folder, const Listing& listing) {
    for (const Known& known : listing.names) {
      if (!known.version.content.is_kept() && is_within(folder, top) && paths.size() < Outline::most_listed)
        paths.push_back(join_path(folder, known.name));
    }
  }));
  return paths;
}

}  // namespace cordon::history
