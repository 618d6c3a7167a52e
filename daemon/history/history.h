// A workspace's history: making a change under its lock, listing what was changed, and undoing it.

#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "history/commit.h"
#include "history/guarded_tree.h"
#include "history/plan.h"
#include "history/refusal.h"
#include "workspace/root/patch_lock.h"
#include "workspace/root/workspace.h"

namespace cordon::history {

/// A change set that was committed.
struct Entry {
  Report report;
  int64_t time = 0;
  /// The id of the entry that took this one back, if any.
  std::string undone_by;
};

/// Runs a check, which may be empty, on the files that a change set changes. Gives its warnings.
std::expected<std::vector<std::string>, Refusal> check_claims(const ClaimCheck& check,
                                                              const ChangeSet& changes);

/// Safe across threads and processes.
class History {
 public:
  /// Touches no file. Without `classes` it keeps its own, which exempt no secret.
  History(const workspace::Workspace& workspace, ReadClaims read_claims,
          std::shared_ptr<tree::PathClasses> classes = nullptr, Retention retention = {});

  const workspace::Workspace& workspace() const { return workspace_; }

  /// Holds the workspace's patch lock, so that no other change comes between a plan and its commit.
  class Writer {
   public:
    /// The files to plan against, with paths from the folder `base`.
    Result<GuardedTree> files(policy::Permissions permissions, std::string base) const;
    Result<ClaimCheck> claims(std::string_view claim_id) const { return history_->read_claims_(claim_id); }
    /// The report of the entry that already has this key, if any. Fails if that was another request.
    Result<std::optional<Report>> find_repeat(const Idempotency& asked) const;
    /// The report of the latest entry that this very request made, if that is among the last few.
    Result<std::optional<Report>> find_recent(const std::string& request_digest) const;

    /// Changes every file, durably, or none. A plan that changes nothing gets no entry, unless it is an undo.
    Result<Report> commit(Plan plan, bool dry_run, Idempotency idempotency = {}) const;

   private:
    friend class History;
    Writer(const History& history, workspace::PatchLock lock, Committer committer)
        : history_(&history), lock_(std::move(lock)), committer_(std::move(committer)) {}

    const Journal& journal() const { return committer_.journal(); }
    std::expected<Report, Refusal> undo(const Record& done, bool dry_run, std::string_view claim_id) const;

    const History* history_;
    workspace::PatchLock lock_;
    Committer committer_;
  };

  /// Waits for the lock, and then finishes or rolls back a commit that was interrupted. Every call below
  /// starts with this.
  Result<Writer> lock() const;
  /// Only the recovery. With nothing to recover it looks for three file names and takes no lock.
  Result<> recover() const;

  /// Takes back an entry, as a new entry. An empty `id` means the latest that is neither an undo nor undone.
  /// Only a person asks for this, so it may touch secret and protected files. Claims still apply.
  std::expected<Report, Refusal> undo(std::string_view id, bool dry_run = false,
                                      std::string_view claim_id = "") const;
  /// Takes back several, given oldest first, as one new entry. Those that are undone already are skipped.
  std::expected<Report, Refusal> undo_together(std::span<const std::string> ids,
                                               std::string_view claim_id = "") const;

  /// The latest `count` entries, newest first. One that cannot be read has no files, and a warning.
  Result<std::vector<Entry>> latest(size_t count) const;
  /// The id of the entry that was committed with this key. Empty if there is none.
  Result<std::string> find_by_key(std::string_view idempotency_key) const;
  /// `ids` are given oldest first.
  Result<NetChanges> net_changes(std::span<const std::string> ids) const;
  /// What an entry changed, as a unified diff. It holds file text as it is.
  Result<std::string> diff(std::string_view id) const;

 private:
  const workspace::Workspace& workspace_;
  ReadClaims read_claims_;
  std::shared_ptr<tree::PathClasses> classes_;
  Retention retention_;
};

}  // namespace cordon::history
