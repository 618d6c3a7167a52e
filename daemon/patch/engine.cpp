#include "patch/engine.h"

#include <sys/stat.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "history/transaction.h"
#include "patch/claim_check.h"
#include "patch/history.h"
#include "patch/path_rules.h"
#include "patch/plan.h"
#include "workspace/root/patch_lock.h"

namespace cordon::patch {
namespace {

/// The lock, and a journal with no unfinished patch in it.
struct Turn {
  workspace::PatchLock lock;
  history::Journal journal;
  history::Disk disk;
  /// What recovery did.
  std::vector<std::string> notes;
};

Result<Turn> take_turn(const workspace::Workspace& workspace) {
  auto lock = TRY(workspace::PatchLock::exclusive(workspace));
  history::Journal journal = TRY(history::Journal::open(workspace.state_folder()));
  const history::Disk disk(workspace.root().fd());
  std::vector<std::string> notes = TRY(history::recover_record(disk, journal));
  for (const std::string& note : notes) log::warning("{}", note);
  return Turn{std::move(lock), std::move(journal), disk, std::move(notes)};
}

std::string request_digest(const Request& request) {
  Sha256 digest;
  const auto add = [&](std::string_view field) {
    digest.update(fmt::format("{}:", field.size()));
    digest.update(field);
  };
  add(request.text);
  add(request.base);
  for (const auto& [path, sha256] : request.expected_sha256) {
    add(path);
    add(sha256);
  }
  return digest.finish();
}

/// The report of the patch that already used this key, if there is one.
Result<std::optional<history::Report>> find_repeat(const history::Journal& journal,
                                                   const history::Summary& asked) {
  if (asked.key_digest.empty()) return std::nullopt;
  const std::vector<history::Archived> history = TRY(journal.history());
  const auto earlier = std::ranges::find(history, asked.key_digest, &history::Archived::key_digest);
  if (earlier == history.end()) return std::nullopt;
  history::Summary summary = TRY(journal.summary(*earlier));
  if (summary.request_digest != asked.request_digest) {
    return fail(Code::invalid_argument,
                "That idempotency_key belongs to patch {}, which is a different one. Use a new key.",
                earlier->id);
  }
  const auto note_undo = [&](const HistoryEntry& entry) {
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
  TRY(walk_history(journal, note_undo));
  return std::move(summary.report);
}

history::Applied carry_out(history::Plan plan, history::Summary summary, bool dry_run, const Turn& turn,
                           const history::HistoryLimits& limits) {
  const auto add_warnings = [](history::Report& report, const std::vector<std::string>& more) {
    report.warnings.insert(report.warnings.end(), more.begin(), more.end());
  };
  plan.report.dry_run = dry_run;
  if (plan.transaction.changes.empty())
    plan.report.warnings.emplace_back("Every file is already as the patch would leave it.");
  // An undo is recorded even so, or the next one would choose the same patch again.
  if (dry_run || (plan.transaction.changes.empty() && plan.report.undoes.empty())) {
    add_warnings(plan.report, turn.notes);
    return std::move(plan.report);
  }
  const std::vector<history::Archived> history = TRY(turn.journal.history());
  history::Record record{std::move(summary), std::move(plan.transaction)};
  record.summary.report = std::move(plan.report);
  record.summary.report.id = std::to_string(history.empty() ? 1 : history.back().id + 1);
  record.summary.time = unix_seconds_now();
  record.transaction.token = random_hex(6);

  const std::vector<std::string> warnings = TRY(history::commit_record(record, turn.disk, turn.journal));
  add_warnings(record.summary.report, warnings);
  add_warnings(record.summary.report, turn.notes);
  if (const Result<> pruned = turn.journal.prune(limits, record.summary.time); !pruned) {
    log::warning("{}", pruned.error().message);
  }
  return std::move(record.summary.report);
}

/// Comes before planning, whose errors quote the files.
std::optional<history::Refusal> refuse_for_permissions(const Patch& patch, const Request& request,
                                                       const GuardedTree& tree) {
  std::vector<policy::Need> missing;
  std::vector<std::string> parts;
  const auto check = [&](const std::string& text) {
    for (policy::Need& need : tree.lacks(text)) {
      if (std::ranges::count(missing, need.permission, &policy::Need::permission) > 0) continue;
      parts.push_back(fmt::format("{} ({})", policy::name_of(need.permission), need.reason));
      missing.push_back(std::move(need));
    }
  };
  for (const FileEdit& edit : patch.edits) {
    check(edit.path);
    if (!edit.destination.empty()) check(edit.destination);
  }
  for (const auto& [path, sha256] : request.expected_sha256) check(path);
  if (missing.empty()) return std::nullopt;
  history::Refusal refusal(Error{Code::permission_required,
                                 fmt::format("Nothing was changed. This needs {}.", join(parts, " and "))});
  refusal.missing = std::move(missing);
  return refusal;
}

history::Planned plan_guarded_undo(const history::Record& done, const workspace::Workspace& workspace,
                                   tree::PathClasses& source, const ClaimCheck& claim_check) {
  const tree::Classes classes = TRY(source.for_writing());
  const GuardedTree tree(workspace, classes,
                         {policy::Permission::secret_files, policy::Permission::protected_path}, ".");
  std::vector<std::string> warnings;
  TRY(claim_check.admit(done.transaction, warnings));
  history::Plan plan = TRY(plan_undo(done.transaction, done.summary.report, tree));
  std::ranges::move(warnings, std::back_inserter(plan.report.warnings));
  plan.report.undoes = done.summary.report.id;
  return plan;
}

}  // namespace

Engine::Engine(const workspace::Workspace& workspace, history::HistoryLimits limits,
               std::shared_ptr<tree::PathClasses> classes)
    : workspace_(workspace),
      limits_(limits),
      classes_(std::move(classes)),
      claims_(std::make_shared<claims::Registry>(workspace)) {
  if (!classes_) classes_ = std::make_shared<tree::PathClasses>(workspace, tree::PathClasses::Options());
}

Result<> Engine::recover() {
  if (history::Journal::may_have_unfinished(workspace_.state_folder())) TRY(take_turn(workspace_));
  return {};
}

history::Applied Engine::apply(const Request& request) {
  const Patch patch = TRY(parse_patch(request.text));
  const std::string base = TRY(workspace_.parse_path(request.base)).str();
  history::Summary summary;
  if (!request.idempotency_key.empty() && !request.dry_run) {
    summary.key_digest = sha256_hex(request.idempotency_key);
    summary.request_digest = request_digest(request);
  }
  const Turn turn = TRY(take_turn(workspace_));
  if (std::optional<history::Report> earlier = TRY(find_repeat(turn.journal, summary)))
    return std::move(*earlier);
  const tree::Classes classes = TRY(classes_->for_writing());
  const GuardedTree tree(workspace_, classes, request.permissions, base);
  const ClaimCheck claim_check(workspace_, TRY(claims_->read()), request.claim_id);
  TRY(claim_check.admit(patch, tree));
  if (auto refusal = refuse_for_permissions(patch, request, tree))
    return std::unexpected(std::move(*refusal));
  history::Plan plan = TRY(plan_patch(patch, request.expected_sha256, tree));
  TRY(claim_check.admit(plan.transaction, plan.report.warnings));
  for (const history::Change& change : plan.transaction.changes) {
    if (request.check) TRY(request.check(change));
  }
  // The command that sent the patch is standing in `base`.
  std::erase_if(plan.transaction.spare_folders,
                [&](const std::string& folder) { return is_within(base, folder); });
  return carry_out(std::move(plan), std::move(summary), request.dry_run, turn, limits_);
}

history::Applied Engine::undo(std::string_view id, bool dry_run, std::string_view claim_id) {
  const Turn turn = TRY(take_turn(workspace_));
  if (TRY(turn.journal.history()).empty()) {
    return fail(Code::not_found, "There is no patch to undo in the workspace {}. --workspace names another.",
                visible(workspace_.path()));
  }
  const history::Record done = TRY(find_record_to_undo(turn.journal, id));
  const ClaimCheck claim_check(workspace_, TRY(claims_->read()), claim_id);
  history::Plan plan = TRY(plan_guarded_undo(done, workspace_, *classes_, claim_check));
  return carry_out(std::move(plan), {}, dry_run, turn, limits_);
}

history::Applied Engine::undo_together(std::span<const std::string> ids, std::string_view claim_id) {
  const Turn turn = TRY(take_turn(workspace_));
  std::set<std::string> undone;
  const auto note_undone = [&](const HistoryEntry& entry) {
    if (!entry.undone_by.empty()) undone.insert(entry.report.id);
    return !ids.empty() && entry.report.id != ids.front();
  };
  TRY(walk_history(turn.journal, note_undone));
  // An undo takes the changes back in the order given, each on top of the one before.
  history::Record all;
  std::vector<std::string> standing;
  for (const std::string& id : std::views::reverse(ids)) {
    if (undone.contains(id)) continue;
    history::Transaction one = TRY(find_record(turn.journal, id)).transaction;
    std::ranges::move(one.changes, std::back_inserter(all.transaction.changes));
    std::ranges::move(one.new_folders, std::back_inserter(all.transaction.new_folders));
    all.transaction.folder_modes.merge(one.folder_modes);
    all.transaction.replaced_folders.merge(one.replaced_folders);
    standing.insert(standing.begin(), id);
  }
  if (standing.empty()) return history::Report();
  all.summary.report.id = join(standing, ",");
  const ClaimCheck claim_check(workspace_, TRY(claims_->read()), claim_id);
  history::Plan plan = TRY(plan_guarded_undo(all, workspace_, *classes_, claim_check));
  return carry_out(std::move(plan), {}, false, turn, limits_);
}

Result<std::string> Engine::find_by_key(std::string_view idempotency_key) {
  const Turn turn = TRY(take_turn(workspace_));
  const std::vector<history::Archived> history = TRY(turn.journal.history());
  const auto found = std::ranges::find(history, sha256_hex(idempotency_key), &history::Archived::key_digest);
  return found == history.end() ? "" : std::to_string(found->id);
}

Result<NetChanges> Engine::net_changes(std::span<const std::string> ids) {
  if (ids.empty()) return {};
  const Turn turn = TRY(take_turn(workspace_));
  NetChanges net;
  std::map<std::string, history::Change> by_path;
  for (const std::string& id : ids) {
    history::Record record = TRY(find_record(turn.journal, id));
    for (const history::FileReport& file : record.summary.report.files) {
      if (file.old_path.empty()) continue;
      const auto earlier = net.moved_from.extract(file.old_path);
      net.moved_from[file.path] = earlier ? earlier.mapped() : file.old_path;
    }
    for (history::Change& change : record.transaction.changes) {
      const auto [known, is_first] = by_path.try_emplace(change.path);
      if (!is_first) change.before = std::move(known->second.before);
      known->second = std::move(change);
    }
  }
  const auto content = [](const std::optional<history::FileState>& file) {
    return file ? std::optional(std::pair(std::string_view(file->bytes), file->attributes.mode & S_IXUSR))
                : std::nullopt;
  };
  for (auto& [path, change] : by_path) {
    if (content(change.before) != content(change.after)) net.changes.push_back(std::move(change));
  }
  return net;
}

Result<std::vector<HistoryEntry>> Engine::history(size_t count) {
  const Turn turn = TRY(take_turn(workspace_));
  std::vector<HistoryEntry> entries;
  const auto collect = [&](HistoryEntry entry) {
    if (entries.size() < count) entries.push_back(std::move(entry));
    return entries.size() < count;
  };
  TRY(walk_history(turn.journal, collect));
  return entries;
}

Result<std::string> Engine::diff(std::string_view id) {
  const auto read = [&]() -> Result<history::Record> {
    const Turn turn = TRY(take_turn(workspace_));
    return find_record(turn.journal, id);
  };
  const history::Record record = TRY(read());
  return record_diff(record);
}

}  // namespace cordon::patch
