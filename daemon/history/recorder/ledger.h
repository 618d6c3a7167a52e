// Gathers what a scan finds, and stores it: the new listings, and an entry for each run that owns a change.
#pragma once

#include <deque>
#include <future>
#include <map>
#include <string>
#include <vector>

#include "history/recorder/capture.h"
#include "history/recorder/runs.h"

namespace cordon::history {

/// Adds a change to an entry's outline. `counts` is false for a folder in which something else changed.
void add_to_outline(const PathChange& change, bool counts, Outline& outline);

/// The commit of the workspace's HEAD, or "".
std::string head_of(const workspace::Workspace& workspace);

/// It stores in batches, so that memory does not grow with the tree. Each batch leaves the baseline and the
/// entries in agreement, since a folder comes after all that is in it.
class Ledger {
 public:
  Ledger(const workspace::Workspace& workspace, Store& store, Capturer& capturer,
         const Attribution& attribution, bool is_first)
      : workspace_(workspace),
        store_(store),
        capturer_(capturer),
        attribution_(attribution),
        is_first_(is_first) {}

  /// A file of a listing that has yet to be read.
  struct Unread {
    size_t index = 0;
    std::optional<Known> was;
    /// It only comes into view, so it goes into the baseline and into no entry.
    bool is_silent = false;
  };

  /// For a change that needs no file to be read. It gives `now` its origin.
  void add(const std::string& path, const Known* was, Known* now, bool is_silent, bool counts = true);
  /// After every add() for that folder. Nothing stands for one that has gone.
  Result<> add_folder(std::string folder, std::optional<Listing> listing, std::vector<Unread> unread = {});
  Result<> flush();

  /// Git's control files that were taken up before the quarantine had seen them.
  std::vector<std::string> unchecked;

 private:
  struct Folder {
    std::string path;
    std::optional<Listing> listing;
    std::vector<Unread> unread;
  };
  struct Open {
    Entry entry;
    std::vector<PathChange> changes;
  };

  Result<bool> is_noise(const Capture& file) const;
  bool is_other_worktrees(const std::string& path);
  Result<> add_packed_refs(std::vector<PathChange>& changes);

  const workspace::Workspace& workspace_;
  Store& store_;
  Capturer& capturer_;
  const Attribution& attribution_;
  /// The first baseline has no entries, so each batch can be stored while the next is being read.
  const bool is_first_;
  std::deque<Folder> folders_;
  /// Names in `folders_`.
  size_t weight_ = 0;
  /// By the run's token.
  std::map<std::string, Open> entries_;
  Batch batch_;
  /// The files of Git's that belong to worktrees outside the workspace. Read on first use.
  std::optional<std::vector<std::string>> other_worktrees_;
  std::future<Result<>> storing_;
};

}  // namespace cordon::history
