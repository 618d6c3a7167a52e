// A workspace's history: making a change under its lock, listing what was changed, and undoing it.
#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "history/commit/commit.h"
#include "history/commit/guarded_tree.h"
#include "history/commit/refusal.h"
#include "history/recorder/recorder.h"
#include "history/show.h"
#include "history/undo.h"
#include "workspace/root/patch_lock.h"

namespace cordon::history {

/// The caller of what a person asks for in a terminal.
inline constexpr std::string_view user_caller = "user";

/// Runs a check, which may be empty, on the files that a change set changes. Gives its warnings.
std::expected<std::vector<std::string>, Refusal> check_claims(const ClaimCheck& check,
                                                              const ChangeSet& changes);

/// Some entries. With no member set it is the latest: for an undo, the latest that is neither an undo nor
/// undone. That includes the earlier entries of the same command, unless it ran for long. A command that is
/// still running comes after what was done beside it.
struct Selection {
  std::vector<int64_t> ids;
  /// This one and all later ones.
  std::optional<int64_t> since_id;
  std::optional<int64_t> since_time;
};

/// Safe across threads and processes.
class History {
 public:
  /// Touches no file. Without `classes` it keeps its own, which exempt no secret.
  History(const workspace::Workspace& workspace, ReadClaims read_claims,
          std::shared_ptr<tree::PathClasses> classes = nullptr, RecorderOptions options = {});

  History(const History&) = delete;
  History& operator=(const History&) = delete;

  const workspace::Workspace& workspace() const { return workspace_; }
  tree::PathClasses& classes() const { return *classes_; }
  Recorder& recorder() const { return *recorder_; }

  /// Holds the workspace's patch lock and the store's, so that no other change comes between a plan and its
  /// commit.
  class Writer {
   public:
    /// The files to plan against, with paths from the folder `base`.
    Result<GuardedTree> files(policy::Permissions permissions, std::string base) const;
    Result<ClaimCheck> claims(std::string_view claim_id) const { return history_->read_claims_(claim_id); }

    /// The report of the entry that already has this key, if any. Fails if that was another request.
    Result<std::optional<Report>> find_repeat(const Idempotency& asked) const;
    /// The report of the latest entry that this very request made, if that is among the last few.
    Result<std::optional<Report>> find_recent(const std::string& request_digest) const;

    /// Changes every file, durably, or none. A plan that changes nothing gets no entry.
    Result<Report> commit(Plan plan, bool dry_run, Idempotency idempotency = {},
                          std::string caller = "") const;

   private:
    friend class History;
    Writer(const History& history, workspace::PatchLock lock, std::shared_ptr<Recorder::Turn> turn,
           Committer committer, std::stop_token cancelled)
        : history_(&history),
          lock_(std::move(lock)),
          turn_(std::move(turn)),
          committer_(std::move(committer)),
          cancelled_(std::move(cancelled)) {}

    Result<Report> commit(Record record, bool dry_run, bool is_patch) const;

    const History* history_;
    workspace::PatchLock lock_;
    /// The committer uses it too.
    std::shared_ptr<Recorder::Turn> turn_;
    Committer committer_;
    std::stop_token cancelled_;
  };

  /// Waits for the locks, and then finishes or rolls back a commit that was interrupted. Once `cancelled`
  /// is set, the wait ends and the writer begins no commit.
  Result<Writer> lock(const std::stop_token& cancelled = {}) const;
  /// Only the recovery, and freeing the reserve on a full disk. Usually it takes no lock.
  Result<> recover() const;
  /// The same, unless someone holds the patch lock. Every call that needs the workspace recovers too.
  Result<> recover_if_free() const;

  struct Undone {
    Report report;
    /// The oldest entry that it took back.
    Entry oldest;
  };
  /// Takes entries back, as one new entry. It may touch secret and protected files, but claims apply.
  std::expected<Undone, Refusal> undo(const Selection& selection, const UndoOptions& options = {}) const;

  /// Records what running and interrupted commands have changed so far. What a person is shown starts with
  /// this.
  Result<> catch_up() const;
  /// Newest first. With `paths`, only those that changed one of them.
  Result<std::vector<Entry>> latest(size_t count, std::span<const std::string> paths = {}) const;
  Result<Entry> entry(int64_t id) const { return store_->entry(id); }
  /// Those of one command that come after `id`, oldest first.
  Result<std::vector<Entry>> entries_of_run(const std::string& run, int64_t id) const;
  /// The entries of a caller's commands that have not been undone, oldest first.
  Result<std::vector<Entry>> commands_of(const std::string& caller) const;
  /// The patch that was committed with this key, if any.
  Result<std::optional<Entry>> find_by_key(std::string_view idempotency_key) const;
  /// The id of the last undo that a person made, or 0. It reads one small file.
  int64_t last_users_undo() const;
  /// Those after `id`, oldest first.
  Result<std::vector<Entry>> users_undos_after(int64_t id) const;

  Result<Report> report(const Entry& entry) const;
  Result<std::vector<PathChange>> changes(int64_t id) const;
  /// It holds file text as it is.
  Result<std::string> diff(const Selection& selection, const DiffOptions& options = {}) const;

  /// It takes no lock, and creates nothing.
  Result<Totals> totals() const { return store_->totals(); }
  /// Prunes now, to the stored quota or to another. Gives how many entries it dropped.
  Result<size_t> collect(std::optional<uint64_t> quota) const;
  /// The first few files below `top` of which the baseline has no copy.
  Result<std::vector<std::string>> files_not_kept(const std::string& top = ".") const;

 private:
  Disk disk() const;
  Result<> note_provenance(const ChangeSet& changes, bool is_patch) const;
  /// `running` is given for an undo, and only then.
  Result<std::vector<Entry>> select(const Selection& selection, std::span<const std::string> paths,
                                    const std::vector<Run>* running) const;
  Result<std::vector<Entry>> newest_where(std::string_view condition, size_t count,
                                          std::span<const std::string> paths) const;

  const workspace::Workspace& workspace_;
  ReadClaims read_claims_;
  std::shared_ptr<tree::PathClasses> classes_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace cordon::history
