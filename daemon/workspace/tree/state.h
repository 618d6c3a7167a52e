// What is in a tree, kept current, and what has changed in it since some earlier moment.
//
// Events say where to look, and `stat` decides. Each call first reads again the paths that inotify has named
// and the folders that have no watch, and compares what it finds with what it had. So the cost follows what
// changed. Lost events, a new mount or a change to Git's ignore rules mean a walk of everything, which is
// compared in the same way. Nothing runs between calls.

#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/root/mount_watch.h"
#include "workspace/tree/rebuildable.h"
#include "workspace/tree/walk.h"

namespace cordon::tree {

/// How one path differs between two moments. A rename is a removal and an addition. A folder that comes or
/// goes has a change of its own, and so has each entry in it.
struct Change {
  enum class Kind { added, modified, removed };

  /// At least one is set. Their types may differ.
  std::optional<Entry> before;
  std::optional<Entry> after;

  Kind kind() const { return !before ? Kind::added : after ? Kind::modified : Kind::removed; }
  const std::string& path() const { return before ? before->path : after->path; }
};

/// A moment in the life of one TreeState. While it or a copy lives, it holds one Change for each path that
/// differs from that moment, and nothing else.
class Mark {
 private:
  friend class TreeState;
  using Changes = std::map<std::string, Change>;
  explicit Mark(std::shared_ptr<const Changes> changes) : changes_(std::move(changes)) {}

  std::shared_ptr<const Changes> changes_;
};

/// Where a call looks for changes.
enum class Look {
  /// Where events point. That misses two kinds of write, for which the kernel makes no event here: one
  /// through
  /// a mapping, until the file is unmapped and closed, and one through a hard link in another folder.
  events,
  /// At every entry.
  everywhere,
};

/// The entries that a Coverage names. The first call walks the tree, and later ones cost microseconds when
/// nothing has changed. A call that fails loses no change: the next one walks. Thread-safe.
class TreeState {
 public:
  /// `workspace` must outlive it.
  TreeState(const workspace::Workspace& workspace, Coverage coverage);

  struct Snapshot {
    /// Sorted by path. Calls share one list for as long as nothing changes.
    std::shared_ptr<const std::vector<Entry>> entries;
    Mark mark;
    /// Whether some folder or ignore file could not be read, now or earlier.
    bool had_trouble = false;
  };
  Result<Snapshot> snapshot();

  Result<Mark> mark(const std::stop_token& cancelled = {});

  struct Changes {
    /// Sorted by path. What came and went meanwhile is not among them.
    std::vector<Change> list;
    /// The moment that `list` runs up to. Going on from it misses nothing and repeats nothing.
    Mark until;
  };
  Result<Changes> changes_since(const Mark& mark, Look look = Look::events);

 private:
  struct ByPath {
    using is_transparent = void;
    static std::string_view key(const Entry& entry) { return entry.path; }
    static std::string_view key(std::string_view path) { return path; }
    bool operator()(const auto& a, const auto& b) const { return key(a) < key(b); }
  };
  struct Folder {
    std::optional<int> watch;
    FolderRules rules;
  };

  Result<> refresh(Look look, const std::stop_token& cancelled);
  std::optional<std::set<std::string>> paths_to_read();
  void add_event(std::string path, Watches::Event event, std::set<std::string>& paths) const;
  void forget(const std::string& path, std::vector<Entry>& before);
  void remember(Walk::Folder folder);
  void remember_rule_files(const Walk::Folder& folder);
  void replace(std::vector<Entry> before, std::vector<Entry> after);
  void add_to_marks(const Entry* before, const Entry* after);
  Mark current_mark();

  const workspace::Workspace& workspace_;
  const Coverage coverage_;
  const std::string absolute_top_;
  std::mutex mutex_;

  std::set<Entry, ByPath> entries_;
  /// `entries_` as a list, made when it is asked for.
  std::shared_ptr<const std::vector<Entry>> listed_;
  /// Every folder that was listed, whether or not it has an entry.
  std::map<std::string, Folder> folders_;

  Watches watches_;
  Rebuildable dependencies_;
  workspace::MountWatch mounts_;
  uint64_t mounts_version_ = 0;
  /// The top's own. It is empty while the rest cannot be relied on: until a walk has succeeded.
  std::optional<Stamp> top_;
  /// What no watch covers, so that each call must look. One without a stamp is read again in any case.
  std::map<std::string, std::optional<Stamp>> unwatched_;
  /// The same for files that decide what Git ignores, such as its index, by their absolute paths.
  std::map<std::string, std::optional<Stamp>> rule_files_;
  std::chrono::steady_clock::time_point walk_began_;
  /// The folders' rules write here.
  std::unique_ptr<files::Notes> notes_;

  std::vector<std::weak_ptr<Mark::Changes>> marks_;
  /// Shared by all marks that are made before the next change.
  std::shared_ptr<Mark::Changes> newest_mark_;
};

}  // namespace cordon::tree
