// Changing whole files anywhere on the machine, all of them or none, through the history's journalled commit.
//
// No path class and no claim applies here, so this is only for what a person asks on the command line. The
// journal serves recovery alone, and is deleted after each commit, since the files may hold secrets.

#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/file_lock.h"
#include "history/commit/commit.h"
#include "history/commit/disk.h"
#include "history/commit/plan.h"

namespace cordon::setup {

struct Committed {
  /// With absolute paths.
  std::vector<history::Change> changes;
  std::vector<std::string> warnings;
};

/// Paths are absolute. Nothing reaches the disk before commit().
class FileTransaction final : private history::Tree {
 public:
  /// Recovers from a commit that was interrupted. The journal goes in `folder`, and decides what recovery
  /// writes, so the serving daemon must not be able to write there. `lock` keeps others from that journal.
  /// Only a dry run may come without one, and then recovers nothing.
  static Result<std::unique_ptr<FileTransaction>> begin(std::string folder, FileLock lock, bool dry_run);
  FileTransaction(Fd root, std::string folder, FileLock lock, bool dry_run);

  // For files that the user edits too, which keep their mode and owner. A path must be free of symlinks: the
  // caller decides which to follow, with resolve_links() or resolve_links_in().

  /// The file as the commit would leave it. Nothing where there is none.
  Result<std::optional<history::FileState>> read(const std::string& path);
  /// `mode` is for a new file. If others may not read it, neither may they enter the folders made for it.
  Result<> write(const std::string& path, std::string bytes, mode_t mode);
  Result<> remove(const std::string& path);
  /// Has a folder removed if the commit leaves it empty.
  void prune_if_empty(const std::string& folder) { builder_.prune_if_empty(folder.substr(1)); }

  // For files that are wholly Cordon's. Symlinks among the folders are followed, but one in the file's own
  // place is removed, and its target is left alone. The journal cannot hold a symlink, so a failure puts it
  // back but a crash does not. Each gives whether anything changes.

  /// The file gets exactly `mode`, and the folders made for it are private.
  Result<bool> replace_own(const std::string& path, std::string bytes, mode_t mode);
  Result<bool> remove_own(const std::string& path);

  /// Hears of each file before it is written.
  using Announce = std::function<void(const std::string& path, std::string_view bytes)>;
  /// Changes every file, durably, or none. Call it once.
  Result<Committed> commit(const Announce& announce = {});
  /// Undoes a commit that succeeded, as a second commit. Otherwise does nothing.
  Result<> take_back();

 private:
  Result<std::string> admit(std::string_view text) const override;
  Result<history::Found> look(const std::string& path) const override;
  Error symlink_error(const std::string& path) const override;
  Result<std::vector<std::string>> list(const std::string& folder) const override {
    return disk_.list(folder);
  }

  Result<history::PlanBuilder::File*> open_file(const std::string& path);
  Result<history::PlanBuilder::File*> open_own(const std::string& path);
  Result<std::vector<std::string>> write_through_journal(history::Record& record) const;
  void erase_journal(const history::Journal& journal) const;
  Result<> remove_links() const;
  void restore_links() const;

  Fd root_;
  history::Disk disk_;
  history::PlanBuilder builder_;
  std::string folder_;
  FileLock lock_;
  bool dry_run_;
  /// Those of `folder_` and the folders above it that did not exist at first, innermost first.
  std::vector<std::string> missing_folders_;
  std::vector<std::string> recovery_notes_;
  /// The folders made for these are private.
  std::vector<std::string> private_files_;
  /// The symlinks that stand where Cordon's own files belong, with their targets.
  std::map<std::string, std::string> links_;
  std::optional<history::Record> committed_;
};

/// Where a path leads, whether or not anything is there.
Result<std::string> resolve_links(const std::string& path);

/// The same for a path in a workspace, where an agent may have put any symlink. One that leads out of it,
/// into Git's data, or to a secret or protected file is `symlink_escape`.
Result<std::string> resolve_links_in(const std::string& workspace, std::string_view relative);

}  // namespace cordon::setup
