// Watches what no mount can guard, and holds each change that could make a program run outside the sandbox.

#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_lock.h"
#include "commands/cell/confinement.h"
#include "commands/layers/quarantine/watch.h"

namespace cordon::quarantine {

/// Each part is watched only while a command runs that can write it. What was read-only to all of them was
/// changed by the user, and is never touched.
enum class Part : uint8_t {
  /// All that some running command has no guard on: new names, and build output.
  unguarded,
  /// These two are for a command with `git_write`: the workspace's repository, and the user's nested ones.
  repository,
  nested,
  /// Protected files and hooks in the work tree, for a git that checks files out.
  checked_out,
};
inline constexpr std::array all_parts{Part::unguarded, Part::repository, Part::nested, Part::checked_out};

/// All that there is to watch.
struct Sight {
  std::vector<Subject> subjects;
  /// The places that every running command has guarded, or has lifted the guard of under another part's
  /// watch.
  Guarded guarded;
};

/// For one thread at a time.
class Quarantine {
 public:
  using Look = std::function<Result<std::shared_ptr<const Sight>>()>;

  /// The arguments must outlive it.
  Quarantine(const workspace::Workspace& workspace, cell::Confinement& confinement, tree::Wakeup& wakeup);

  /// Finishes the checks that dead daemons left undone.
  Result<> recover(const Look& look, Findings& findings);

  bool is_open(Part part) const;
  /// Before the first command that can write it. If this fails, the command must not start.
  Result<> open(Part part, const Sight& sight);
  /// Gives whether all is as it should be now.
  bool check(Part part, const Look& look, const Watch::Occasion& occasion, Findings& findings);
  /// After a check that succeeded, with no such command left.
  void close(Part part);

  /// Shows that this daemon still watches. It is due every `pulse`.
  void beat();
  static constexpr std::chrono::milliseconds pulse{250};

  FolderWatch& folders() { return folders_; }

 private:
  using Watches = std::array<std::optional<Watch>, all_parts.size()>;

  void make_watches(Watches& watches, const std::string& folder);
  Result<> take_folder();

  const workspace::Workspace& workspace_;
  const cell::Confinement& confinement_;
  FolderWatch folders_;
  UsersCommits commits_;
  Evidence evidence_;
  Held held_;
  /// Each daemon keeps its baselines in the first folder that no other has locked.
  FileLock own_folder_;
  Watches watches_;
};

}  // namespace cordon::quarantine
