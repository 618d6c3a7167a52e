// Finds the files that have more hard links than names in the workspace, at a cost that follows what changed.
//
// Folders are watched, and each name that appears is examined. Three things need more than that:
//
// - A folder of dependencies is too large to watch whole. The levels at which packages appear are watched,
// and
//   the rest only while a small budget lasts. A folder without a watch is looked at until it stops changing,
//   and an installer's own record has all of them read again. A note in the state folder says which were
//   checked, so that a later start reads only those upper levels.
// - A new link to a file makes no event in that file's folder. So before a file counts as shared, the
// workspace
//   is searched for its other names. And a few files serve as samples, whose link counts show that their
//   whole tree has been linked elsewhere.
// - A command can move a folder to where nothing is watched. So a shared file that has gone is searched for.
//
// That leaves two links unseen: one that the user makes elsewhere to a single file, until the next start, and
// one that they make by hand deep in a large folder of dependencies, until the next install.
//
// Git's data is left out.

#pragma once

#include <ctime>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "commands/layers/hard_links/private_copy.h"
#include "workspace/root/mount_watch.h"
#include "workspace/tree/rebuildable.h"
#include "workspace/tree/watches.h"

namespace cordon::hard_links {

/// Paths are relative to the workspace. For one thread at a time.
class Finder {
 public:
  struct Shared {
    std::vector<std::string> names;
    int64_t size = 0;
  };

  /// `places` are the paths that commands may write. A name anywhere else counts as outside.
  Finder(const workspace::Workspace& workspace, std::vector<std::string> places, std::string note_path);

  /// Catches up, and says whether shared() or sealed() may have changed. A call that fails loses nothing.
  Result<bool> refresh(const std::stop_token& cancelled);

  /// The files that a command could change and that have a name outside.
  const std::map<FileId, Shared>& shared() const { return shared_; }
  /// Folders that cannot be listed, though a command could reach what they hold.
  const std::set<std::string>& sealed() const { return sealed_; }

  /// Has the next refresh count the links of every shared file again.
  void doubt_shared();
  /// Says that these names of a shared file were replaced, so that it is not searched for.
  void replaced(FileId file, const std::vector<std::string>& names);

  /// Whether some folder is still changing or not in the note, so that a later refresh and update_note() have
  /// work to do.
  bool is_unsettled() const;
  /// Call it after a refresh. It records the shared files, and with `adds_folders` the folders of
  /// dependencies that have stopped changing, which takes a stat for each package.
  void update_note(bool adds_folders);

 private:
  /// A folder that is waiting to be read.
  struct Unread {
    std::string path;
    /// The folder of dependencies that it lies in, if any.
    std::string dependencies;
    /// The note vouches for the packages in it.
    bool is_checked = false;
  };
  struct Watch {
    int number = 0;
    bool is_in_package = false;
  };
  /// A folder without a watch, which is read again unless it has this stamp.
  struct Polled {
    std::optional<tree::Stamp> stamp;
    /// It is dropped once it has stopped changing.
    bool is_in_package = false;
  };

  Result<bool> catch_up(const std::stop_token& cancelled);
  std::optional<std::set<std::string>> paths_to_read();
  void add_suspect(std::string path, std::set<std::string>& paths);
  void forget(const std::string& path);
  Result<> read_paths(const std::set<std::string>& paths, const std::stop_token& cancelled);
  Result<> read_folder(Unread folder, std::deque<Unread>& unread);
  void follow(const Unread& folder, int fd);
  void take_file(const std::string& path, const struct stat& status, const std::string& dependencies);
  Result<Fd> open_or_seal(const std::string& folder);
  Result<> search(const std::set<FileId>& wanted, const std::stop_token& cancelled);
  std::optional<Shared> count_names(FileId file);
  std::string dependencies_around(std::string_view path) const;
  std::string signature_of(const std::string& dependencies) const;
  std::string absolute(std::string_view path) const { return join_path(workspace_.path(), path); }
  void load_note();

  const workspace::Workspace& workspace_;
  const std::vector<std::string> places_;
  const std::string note_path_;
  workspace::MountWatch mounts_;
  tree::Rebuildable rebuildable_;
  tree::Watches watches_{std::nullopt, false};

  /// The workspace's folder and the version of its mounts. Empty until a walk has succeeded.
  std::optional<std::pair<FileId, uint64_t>> walked_;
  std::time_t refresh_began_ = 0;
  std::map<std::string, Watch> watched_;
  size_t watches_in_packages_ = 0;
  std::map<std::string, Polled> polled_;
  std::set<std::string> sealed_;
  /// Each folder of dependencies, and whether part of it has no watch. Only those are worth a note.
  std::map<std::string, bool, std::less<>> dependencies_;
  /// The signatures of those that are known to hold no shared file but the ones in `shared_`.
  std::map<std::string, std::string> checked_;
  /// A file with one link, for the workspace (".") and for the first few folders of dependencies.
  std::map<std::string, std::string> samples_;

  /// Every name that was seen to have a second link, both ways. Those of a doubted file may be out of date.
  std::map<std::string, FileId> files_;
  std::map<FileId, std::set<std::string>> names_;
  std::set<FileId> doubted_;
  std::map<FileId, Shared> shared_;

  /// Whether the walk in progress has read every folder, so that a search would find nothing more.
  bool has_read_all_ = false;
  bool is_note_loaded_ = false;
  bool is_note_stale_ = false;
};

}  // namespace cordon::hard_links
