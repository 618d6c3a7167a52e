#include "history/history.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <ranges>
#include <set>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "history/diff.h"

namespace cordon::history {
namespace {

/// Visits the entries from the newest back, until `visit` gives false.
Result<> walk_history(const Journal& journal, const std::function<bool(Entry)>& visit) {
  const std::vector<Archived> archived = TRY(journal.archived());
  std::map<std::string, std::string> undone_by;
  for (const Archived& each : std::views::reverse(archived)) {
    Entry entry{.report = {.id = std::to_string(each.id)}, .time = each.time};
    if (Result<Summary> summary = journal.summary(each)) {
      entry.report = std::move(summary->report);
    } else {
      entry.report.warnings.push_back(fmt::format("Cannot read {}.", summary.error().message));
    }
    if (const auto undo = undone_by.find(entry.report.id); undo != undone_by.end())
      entry.undone_by = undo->second;
    // An undo that was itself undone no longer counts.
    if (entry.undone_by.empty() && !entry.report.undoes.empty()) {
      for (const std::string_view id : split(entry.report.undoes, ','))
        undone_by.emplace(id, entry.report.id);
    }
    if (!visit(std::move(entry))) break;
  }
  return {};
}

Result<Record> find_record(const Journal& journal, std::string_view id) {
  const std::vector<Archived> archived = TRY(journal.archived());
  const auto found = std::ranges::find(archived, parse_integer<uint64_t>(id).value_or(0), &Archived::id);
  if (found == archived.end()) {
    return fail(Code::not_found, "The history has no patch \"{}\". `cordon history` lists them.",
                excerpt(id));
  }
  return journal.read(*found);
}

/// The record that `cordon undo` means by `id`, unless that has been undone.
Result<Record> find_record_to_undo(const Journal& journal, std::string_view id) {
  std::optional<Entry> chosen;
  const auto consider = [&](Entry entry) {
    if (id.empty() ? entry.report.undoes.empty() && entry.undone_by.empty() : entry.report.id == id)
      chosen = std::move(entry);
    return !chosen;
  };
  TRY(walk_history(journal, consider));
  if (!chosen && id.empty()) return fail(Code::not_found, "There is no patch to undo.");
  if (chosen && !chosen->undone_by.empty()) {
    return fail(Code::patch_conflict, "Patch {} was already undone, by patch {}.", id, chosen->undone_by);
  }
  return find_record(journal, chosen ? chosen->report.id : id);
}

std::string record_diff(const Record& record) {
  std::map<std::string_view, const Change*> changes;
  for (const Change& change : record.change_set.changes) changes[change.path] = &change;
  std::string text;
  for (const FileReport& file : record.summary.report.files) {
    const std::string& old_path = file.old_path.empty() ? file.path : file.old_path;
    text += file_diff(old_path, changes.at(old_path)->before, file.path, changes.at(file.path)->after);
  }
  return text;
}

}  // namespace

std::expected<std::vector<std::string>, Refusal> check_claims(const ClaimCheck& check,
                                                              const ChangeSet& changes) {
  if (!check) return {};
  std::vector<std::string> paths;
  std::ranges::transform(changes.changes, std::back_inserter(paths), &Change::path);
  return check(paths);
}

Result<GuardedTree> History::Writer::files(policy::Permissions permissions, std::string base) const {
  tree::Classes classes = TRY(history_->classes_->for_writing());
  return GuardedTree(history_->workspace_, std::move(classes), std::move(permissions), std::move(base));
}

Result<std::optional<Report>> History::Writer::find_repeat(const Idempotency& asked) const {
  if (asked.key_digest.empty()) return std::nullopt;
  const std::vector<Archived> archived = TRY(journal().archived());
  const auto earlier = std::ranges::find(archived, asked.key_digest, &Archived::key_digest);
  if (earlier == archived.end()) return std::nullopt;
  Summary summary = TRY(journal().summary(*earlier));
  if (summary.idempotency.request_digest != asked.request_digest) {
    return fail(Code::invalid_argument,
                "That idempotency_key belongs to patch {}, which is a different one. Use a new key.",
                earlier->id);
  }
  const auto note_undo = [&](const Entry& entry) {
    if (entry.report.id != summary.report.id) return true;
    if (!entry.undone_by.empty()) {
      summary.report.warnings.push_back(fmt::format(
          "It has since been undone, by patch {}, so the files do not have it. A new key applies it again.",
          entry.undone_by));
    }
    return false;
  };
  summary.report.warnings.emplace_back(
      "This patch was applied before with the same idempotency_key. This is that result; nothing was written "
      "again.");
  TRY(walk_history(journal(), note_undo));
  return std::move(summary.report);
}

Result<std::optional<Report>> History::Writer::find_recent(const std::string& request_digest) const {
  constexpr size_t most_searched = 8;
  const std::vector<Archived> archived = TRY(journal().archived());
  for (const Archived& entry : archived | std::views::reverse | std::views::take(most_searched)) {
    auto summary = journal().summary(entry);
    if (summary && summary->idempotency.request_digest == request_digest) return std::move(summary->report);
  }
  return std::nullopt;
}

Result<Report> History::Writer::commit(Plan plan, bool dry_run, Idempotency idempotency) const {
  Record record{.summary = {.report = std::move(plan.report), .idempotency = std::move(idempotency)},
                .change_set = std::move(plan.change_set)};
  Report& report = record.summary.report;
  report.dry_run = dry_run;
  const bool changes_nothing = record.change_set.changes.empty();
  if (changes_nothing) report.warnings.emplace_back("Every file is already as the patch would leave it.");
  // An undo is recorded even if it changes nothing, or the next undo would choose the same entry again.
  if (!dry_run && (!changes_nothing || !report.undoes.empty())) {
    std::vector<std::string> warnings = TRY(committer_.commit(record, history_->retention_));
    std::ranges::move(warnings, std::back_inserter(report.warnings));
  }
  std::ranges::copy(committer_.recovery_notes(), std::back_inserter(report.warnings));
  return std::move(report);
}

std::expected<Report, Refusal> History::Writer::undo(const Record& done, bool dry_run,
                                                     std::string_view claim_id) const {
  const ClaimCheck claim_check = TRY(claims(claim_id));
  const GuardedTree tree =
      TRY(files({policy::Permission::secret_files, policy::Permission::protected_path}, "."));
  std::vector<std::string> warnings = TRY(check_claims(claim_check, done.change_set));
  Plan plan = TRY(plan_undo(done.change_set, done.summary.report, tree));
  std::ranges::move(warnings, std::back_inserter(plan.report.warnings));
  plan.report.undoes = done.summary.report.id;
  return TRY(commit(std::move(plan), dry_run));
}

History::History(const workspace::Workspace& workspace, ReadClaims read_claims,
                 std::shared_ptr<tree::PathClasses> classes, Retention retention)
    : workspace_(workspace),
      read_claims_(std::move(read_claims)),
      classes_(std::move(classes)),
      retention_(retention) {
  if (!classes_) classes_ = std::make_shared<tree::PathClasses>(workspace, tree::PathClasses::Options());
}

Result<History::Writer> History::lock() const {
  auto held = TRY(workspace::PatchLock::exclusive(workspace_));
  Committer committer = TRY(Committer::open(workspace_.root().fd(), workspace_.state_folder()));
  for (const std::string& note : committer.recovery_notes()) log::warning("{}", note);
  return Writer(*this, std::move(held), std::move(committer));
}

Result<> History::recover() const {
  if (Journal::may_have_unfinished(workspace_.state_folder())) TRY(lock());
  return {};
}

std::expected<Report, Refusal> History::undo(std::string_view id, bool dry_run,
                                             std::string_view claim_id) const {
  const Writer writer = TRY(lock());
  if (TRY(writer.journal().archived()).empty()) {
    return fail(Code::not_found, "There is no patch to undo in the workspace {}. --workspace names another.",
                visible(workspace_.path()));
  }
  const Record done = TRY(find_record_to_undo(writer.journal(), id));
  return writer.undo(done, dry_run, claim_id);
}

std::expected<Report, Refusal> History::undo_together(std::span<const std::string> ids,
                                                      std::string_view claim_id) const {
  const Writer writer = TRY(lock());
  std::set<std::string> undone;
  const auto note_undone = [&](const Entry& entry) {
    if (!entry.undone_by.empty()) undone.insert(entry.report.id);
    return !ids.empty() && entry.report.id != ids.front();
  };
  TRY(walk_history(writer.journal(), note_undone));
  // An undo takes the changes back in the order given, each on top of the one before.
  Record all;
  std::vector<std::string> to_undo;
  for (const std::string& id : std::views::reverse(ids)) {
    if (undone.contains(id)) continue;
    ChangeSet one = TRY(find_record(writer.journal(), id)).change_set;
    std::ranges::move(one.changes, std::back_inserter(all.change_set.changes));
    std::ranges::move(one.new_folders, std::back_inserter(all.change_set.new_folders));
    all.change_set.folder_modes.merge(one.folder_modes);
    all.change_set.replaced_folders.merge(one.replaced_folders);
    to_undo.insert(to_undo.begin(), id);
  }
  if (to_undo.empty()) return Report();
  all.summary.report.id = join(to_undo, ",");
  return writer.undo(all, false, claim_id);
}

Result<std::string> History::find_by_key(std::string_view idempotency_key) const {
  const Writer writer = TRY(lock());
  const std::vector<Archived> archived = TRY(writer.journal().archived());
  const auto found = std::ranges::find(archived, sha256_hex(idempotency_key), &Archived::key_digest);
  return found == archived.end() ? "" : std::to_string(found->id);
}

Result<NetChanges> History::net_changes(std::span<const std::string> ids) const {
  if (ids.empty()) return {};
  const Writer writer = TRY(lock());
  NetChanges net;
  std::map<std::string, Change> by_path;
  for (const std::string& id : ids) {
    Record record = TRY(find_record(writer.journal(), id));
    for (const FileReport& file : record.summary.report.files) {
      if (file.old_path.empty()) continue;
      const auto earlier = net.moved_from.extract(file.old_path);
      net.moved_from[file.path] = earlier ? earlier.mapped() : file.old_path;
    }
    for (Change& change : record.change_set.changes) {
      const auto [known, is_first] = by_path.try_emplace(change.path);
      if (!is_first) change.before = std::move(known->second.before);
      known->second = std::move(change);
    }
  }
  const auto content = [](const std::optional<FileState>& file) {
    return file ? std::optional(std::pair(std::string_view(file->bytes), file->attributes.mode & S_IXUSR))
                : std::nullopt;
  };
  for (auto& [path, change] : by_path) {
    if (content(change.before) != content(change.after)) net.changes.push_back(std::move(change));
  }
  return net;
}

Result<std::vector<Entry>> History::latest(size_t count) const {
  const Writer writer = TRY(lock());
  std::vector<Entry> entries;
  const auto collect = [&](Entry entry) {
    if (entries.size() < count) entries.push_back(std::move(entry));
    return entries.size() < count;
  };
  TRY(walk_history(writer.journal(), collect));
  return entries;
}

Result<std::string> History::diff(std::string_view id) const {
  const auto read = [&]() -> Result<Record> {
    const Writer writer = TRY(lock());
    return find_record(writer.journal(), id);
  };
  const Record record = TRY(read());
  return record_diff(record);
}

}  // namespace cordon::history
