// Gets the contents of files into the store, as cheaply as each allows, and within the quota.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "history/commit/disk.h"
#include "history/store/store.h"
#include "workspace/git_data/index.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::history {

/// A file that is new, or may have changed.
struct Capture {
  std::string path;
  /// As `stat` gave it. Its content is filled in, and the rest is renewed when the file is read.
  Known* known = nullptr;
  std::optional<Known> was;
  /// A command wrote it. It is then left out rather than refused, so that the next command can delete it.
  bool is_commands = false;
  /// It had gone, or was no longer a file, by then.
  bool has_gone = false;
  /// The object that Git's index names for it, where the store has one of the right size.
  std::string blob;
  bool is_done = false;
};

/// A Known without its content.
Known known_from(std::string name, const struct stat& status);

/// One thread may capture while another holds files and asks for room.
class Capturer {
 public:
  Capturer(const workspace::Workspace& workspace, const Disk& disk, Store& store, const Totals& totals);

  /// A file that is too large to keep gets a content that says so. It fails where a small file that Git does
  /// not ignore cannot be kept.
  Result<> capture(std::span<Capture> files);
  /// For one of Git's immutable files. False where it must be captured like any other.
  Result<bool> hold(int folder, const std::string& path, Known& known);
  /// Whether a file that was too large would be kept now.
  bool has_room_for(uint64_t size) const;

 private:
  struct Repository {
    git_data::GitIndex index;
    /// A file that changed before this time, and has the stamp that the index notes, holds exactly that
    /// object. 0 where a filter may stand between the two.
    int64_t trusted_before_ns = 0;
  };

  Result<> find_blobs(std::span<Capture> files);
  const std::string& top_of(const std::string& folder);
  Repository read_repository(const std::string& top) const;
  Result<> read(Capture& file);
  Result<bool> admit(const Capture& file, uint64_t size);

  const workspace::Workspace& workspace_;
  const Disk& disk_;
  Contents& contents_;
  const Totals totals_;
  /// The disk space that copies may take, which leaves some for the user.
  uint64_t room_;
  /// For each folder, the top of its work tree or "".
  std::map<std::string, std::string> tops_;
  std::map<std::string, Repository> repositories_;

  std::mutex mutex_;
  tree::Rebuildable rules_;
  std::atomic<uint64_t> admitted_ = 0;
};

}  // namespace cordon::history
