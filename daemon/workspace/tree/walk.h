// The walk that records what is in a tree. TreeState repeats it wherever something changed, and a checkpoint
// runs it once.

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/files/ignore.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/entry.h"
#include "workspace/tree/watches.h"

namespace cordon::tree {

/// How long the kernel usually goes on giving files the same change time.
inline constexpr std::chrono::milliseconds usual_tick{20};

class Rebuildable;

/// What to record. Each user names no more than it needs, and pays for no more.
struct Coverage {
  /// A folder, by its resolved path from the workspace. It has no entry itself.
  std::string top = ".";
  /// Which entries to keep. Null keeps all. A folder is entered whether or not it is kept. A path that is
  /// wanted as a file must be wanted as a symlink too, since an event does not say which it is.
  std::function<bool(std::string_view path, Type type)> wants = nullptr;
  /// Leaves out Git's data and what Git ignores. If Git ignores `top` itself, only Git's data is left out.
  bool skips_ignored = false;
  /// With `skips_ignored`: an ignored file or folder still gets an entry, and nothing below it does.
  bool names_ignored = false;
  /// Lists a folder such as `node_modules`, but enters no folder in it. Needs `wants`.
  bool skips_dependencies = false;
  /// Whether a change to a file's bytes or mode must be noticed. Otherwise only names that come and go are.
  bool follows_writes = true;
  /// How long the kernel may go on giving files the same change time. A file that changed more recently than
  /// this gets a digest. Zero takes none.
  std::chrono::milliseconds tick = usual_tick;
  /// See Watches. Folders without a watch are read again at each call, so this affects only the cost.
  std::optional<size_t> max_watches = std::nullopt;
  Wakeup* wakeup = nullptr;
};

/// The rules that say what Git ignores in a folder. Null where nothing is left out for being ignored.
using FolderRules = std::shared_ptr<const files::IgnoreScope>;

/// Reads some entries with all that lies below them. It follows no symlink and enters no `.git`. Paths are
/// relative to the workspace.
class Walk {
 public:
  /// A folder that the walk tried to enter.
  struct Folder {
    std::string path;
    /// False where it is sealed or has gone. It may have a watch even then.
    bool is_listed = false;
    std::optional<int> watch = std::nullopt;
    /// For one without a watch: it need not be read again while it has this stamp.
    std::optional<Stamp> stamp = std::nullopt;
    FolderRules rules = nullptr;
    /// Whether `rules` come from another repository than those of the folder above.
    bool starts_repository = false;
  };

  /// `watches` may be null. `notes` hears of unreadable folders and ignore files, and must outlive the rules.
  Walk(const workspace::Workspace& workspace, const Coverage& coverage, Watches* watches, files::Notes& notes)
      : workspace_(workspace), coverage_(coverage), watches_(watches), notes_(notes) {}

  /// For `skips_dependencies`.
  void stop_at(Rebuildable& dependencies) { dependencies_ = &dependencies; }
  /// Adds the whole of the coverage to what run() reads.
  void add_top();
  /// Adds one path, which need not exist. `rules` are those of the folder that holds it.
  void add(const std::string& path, const FolderRules& rules);

  /// Gives the entries in no particular order. `entered` is called on this thread. A folder that cannot be
  /// read is recorded as sealed. The walk fails where that is the top, or where descriptors or memory ran
  /// out.
  Result<std::vector<Entry>> run(const std::stop_token& cancelled,
                                 const std::function<void(Folder)>& entered = {});

 private:
  struct Unread {
    std::string path;
    /// Those of the folder above. The top has its own here.
    FolderRules rules;
  };
  /// What one folder, or the calls of add(), brought to light.
  struct Found {
    std::vector<Entry> entries;
    std::vector<Unread> folders;
  };

  Result<> read(const Unread& unread, Folder& folder, Found& found) const;
  Result<> seal(const std::string& path, int failure, Found& found) const;
  void take(int folder, const char* name, std::string path, Type type, const FolderRules& rules,
            Found& found) const;
  bool wants(std::string_view path, Type type) const;

  const workspace::Workspace& workspace_;
  const Coverage& coverage_;
  Watches* watches_;
  files::Notes& notes_;
  Rebuildable* dependencies_ = nullptr;
  Found added_;
};

/// Whether a write just now could still leave this stamp as it is. Stamp::is_settled() asks the same with a
/// wide margin, for callers that lose nothing by doubting a stamp for seconds.
bool is_in_current_tick(const Stamp& stamp, std::chrono::milliseconds tick);

/// For Entry::digest: a hash of the first 4 MiB of a regular file. Nothing where it cannot be read.
std::optional<size_t> digest_of(const workspace::Workspace& workspace, const Entry& file);

}  // namespace cordon::tree
