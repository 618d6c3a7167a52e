#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_lock.h"
#include "history/commit.h"
#include "history/disk.h"
#include "history/plan.h"

namespace cordon::history {

/// One patch that replaces whole files anywhere, with a journal of its own. No path class and no claim binds
/// it, so it is only for what a person asks on the command line. Paths are absolute, and no symlink is
/// followed.
class Publication final : private Tree {
 public:
  /// Takes the lock in `folder`, and recovers from an interrupted publication. A journal decides what
  /// recovery writes, so the serving daemon must not be able to write `folder`. A dry run does not create it.
  static Result<std::unique_ptr<Publication>> begin(const std::string& folder, bool dry_run);
  Publication(Fd root, bool dry_run)
      : root_(std::move(root)), disk_(root_.get()), builder_(*this), dry_run_(dry_run) {}

  /// As the publication would leave it. Nothing where there is no file.
  Result<std::optional<FileState>> read(const std::string& path);
  /// `mode` is for a new file. One that only its owner may read gets new folders of that kind too.
  Result<> write(const std::string& path, std::string bytes, mode_t mode);
  Result<> remove(const std::string& path);
  /// Has a folder removed if the publication leaves it empty.
  void prune_if_empty(const std::string& folder) { builder_.prune_if_empty(folder.substr(1)); }

  struct Done {
    std::vector<Change> changes;
    std::vector<std::string> warnings;
  };
  /// Changes every file, durably, or none.
  Result<Done> finish();

 private:
  Result<std::string> admit(std::string_view text) const override { return std::string(text.substr(1)); }
  Result<Found> look(const std::string& path) const override;
  Result<std::vector<std::string>> list(const std::string& folder) const override {
    return disk_.list(folder);
  }

  Fd root_;
  Disk disk_;
  PlanBuilder builder_;
  bool dry_run_;
  FileLock lock_;
  std::optional<Committer> committer_;
  std::vector<std::string> private_files_;
};

}  // namespace cordon::history
