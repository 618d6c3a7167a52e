// Records what commands change. It looks at the tree before each starts, when it ends, and now and then
// between.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "history/recorder/lookout.h"
#include "history/recorder/runs.h"
#include "history/store/store.h"

namespace cordon::history {

struct RecorderOptions {
  /// Nothing leaves the stored one.
  std::optional<uint64_t> quota;
  /// Nothing means the usual budget. A process that looks only once or twice needs none.
  std::optional<size_t> max_watches = 0;
};

/// Thread-safe, and any number of processes may record one workspace.
class Recorder {
 public:
  /// `recover` finishes a commit that another process left half done. It is called with no lock held.
  Recorder(const workspace::Workspace& workspace, Store& store, RecorderOptions options,
           std::function<void()> recover);

  /// Stores all that has changed, which is the run's "before", and gives the run's token.
  Result<std::string> begin(Run run);
  /// Records what has changed. False where nothing can have, so that the run has no new entry. After a
  /// failure at its end, a run stays on record until a later look has succeeded.
  Result<bool> record(const std::string& token, bool has_ended);
  /// From now on, changes to the workspace's repository may be this run's.
  Result<> let_write_git(const std::string& token);

  /// Due every Runs::pulse while this process has a run. It never waits.
  void beat();

  /// The store's lock, for a change that is no command's.
  class Turn {
    friend class Recorder;
    Turn(std::unique_lock<std::mutex> threads, FileLock processes)
        : threads_(std::move(threads)), processes_(std::move(processes)) {}
    std::unique_lock<std::mutex> threads_;
    FileLock processes_;
  };
  Result<Turn> take_turn(const std::stop_token& cancelled = {});
  /// Records what running and interrupted commands have changed so far, in those paths or else anywhere.
  /// Gives those that are still running.
  Result<std::vector<Run>> catch_up(const Turn& turn, const std::optional<Dirty>& paths = std::nullopt);
  /// Takes the paths into the baseline as they are now, and into no entry.
  Result<> accept(const Turn& turn, const Dirty& paths);

  /// Looks now, so that the first command need not wait for the first baseline.
  void warm_up(const std::stop_token& stop);
  /// After a look: how many folders have no watch.
  Result<size_t> count_unwatched();

 private:
  Result<> look(const std::string& ending, bool has_ended, std::unique_lock<std::mutex>& threads);
  Result<Dirty> take_dirty();
  Result<> scan_all(Dirty dirty, const std::string& ending, bool has_ended);
  Result<> scan_some(const Dirty& dirty, const Attribution& attribution, bool* saw_hard_link = nullptr);
  bool make_space(int attempt);

  const workspace::Workspace& workspace_;
  Store& store_;
  const RecorderOptions options_;
  const std::function<void()> recover_;

  std::mutex mutex_;
  /// While warming up.
  std::stop_token stop_;
  Lookout lookout_;
  Runs runs_;
  uint64_t store_identity_ = 0;
  /// To be read again when a command ends, by which time the quarantine has seen them.
  std::set<std::string> unchecked_;
  /// Runs that have ended, and whose last look failed.
  std::vector<std::string> lingering_;
  /// Runs that cannot have got an entry since they began, or since record() last spoke of them.
  std::set<std::string> quiet_;
};

}  // namespace cordon::history
