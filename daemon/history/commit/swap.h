// One file's part in a commit. The new file is staged under a temporary name and then exchanged with the old
// one, which keeps the temporary name until the commit is durable.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "history/commit/change.h"
#include "history/commit/disk.h"

namespace cordon::history {

/// Where the temporary files of `work_folder` go: `.cordon-TOKEN/.git` in it. Git never looks into an entry
/// named `.git`, and the folder above is empty to it, so no git that runs meanwhile can add or list them.
/// Editors and file watchers pass over that name too.
std::string staging_folder(const ChangeSet& change_set, std::string_view work_folder);

Result<> make_staging_folder(const Disk& disk, const std::string& folder);
Result<> remove_staging_folder(const Disk& disk, const std::string& folder);

class Swap {
 public:
  Swap(const Disk& disk, const ChangeSet& change_set, size_t index);

  /// Empty for a removal. The caller syncs the file.
  Result<Fd> stage(std::vector<std::string>& warnings) const;
  /// `patch_conflict` if the file is not as it was when the change was planned.
  Result<> check_baseline() const;
  /// Sets `begun` once there may be something to take back.
  Result<> perform(bool& begun) const;

  /// Takes the swap back, judging by the files alone how far it or an earlier attempt came. It overwrites and
  /// drops nothing that someone else wrote; where that leaves the file short of its old state, it adds a
  /// note.
  Result<> take_back(std::vector<std::string>& notes) const;
  Result<> clear_temporary() const { return disk_.remove_file(temporary_); }

 private:
  /// What is at a path, and which of the two states it is.
  struct Seen {
    Found::Kind kind = Found::Kind::missing;
    bool is_old = false;
    bool is_new = false;
    /// It also has the old attributes.
    bool is_untouched = false;

    bool is_missing() const { return kind == Found::Kind::missing; }
  };

  Result<> exchange(bool& begun) const;
  Result<> finish_interrupted_exchange() const;
  Result<> restore_from_journal() const;
  Result<> rescue(const std::string& temporary, std::vector<std::string>& notes) const;
  Result<Seen> inspect(const std::string& path) const;
  Result<bool> is_folder(std::string_view path) const;
  std::unexpected<Error> conflict() const;

  const Disk& disk_;
  const Change& change_;
  std::string staging_;
  std::string temporary_;
};

}  // namespace cordon::history
