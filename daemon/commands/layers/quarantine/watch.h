// One part of the workspace under watch: a baseline before the first command that can write it, and checks
// until the last has gone.

#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "commands/diagnostic.h"
#include "commands/layers/quarantine/baseline_store.h"
#include "commands/layers/quarantine/evidence.h"
#include "commands/layers/quarantine/held.h"
#include "commands/layers/quarantine/snapshot.h"

namespace cordon::quarantine {

/// When the file was made, in nanoseconds, or 0 where that is not known.
int64_t birth_of(const std::string& path);

/// What a check has done.
struct Findings {
  commands::Diagnostics diagnostics;
  /// Something was planted again and again.
  bool must_stop = false;
};

/// For one thread at a time.
class Watch {
 public:
  /// What the watches of one workspace share.
  struct Tools {
    FolderWatch& folders;
    Evidence& evidence;
    const Held& held;
  };
  /// Gives what there is to watch now.
  using Look = std::function<Result<Assignment>()>;

  struct Occasion {
    /// Otherwise commands are at work, and what git may be in the middle of is left for later.
    bool command_has_ended = false;
    Evidence::Leave leave;
    /// A folder that every command which runs has had read-only from its start, and its inode. It may be
    /// empty.
    std::string users_folder;
    uint64_t users_inode = 0;
    /// A repository that was born since then is taken for a command's.
    int64_t makers_since_ns = std::numeric_limits<int64_t>::max();
    /// The agent waits for some command. Otherwise what appears is likelier to be the user's.
    bool is_awaited = true;
    std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
  };

  Watch(Scope scope, std::string store_folder, Tools tools)
      : scope_(std::move(scope)), store_(std::move(store_folder)), tools_(tools) {}

  bool is_open() const { return baseline_ != nullptr; }
  Result<> open(const Assignment& assignment);
  /// Holds what must not stay, and takes the rest into the baseline. Gives whether all is as it should be
  /// now.
  bool check(const Look& look, const Occasion& occasion, Findings& findings);
  void beat() { store_.beat(); }
  void close();

  /// Finishes the check that a dead daemon left undone. `look` is given the places that its commands had
  /// guarded. `death_ns` tells from the last sign of life when the commands were surely gone.
  Result<> recover(const std::function<Result<Assignment>(const Guarded&)>& look,
                   const std::function<int64_t(int64_t)>& death_ns, Findings& findings);

 private:
  void follow_moves(const Assignment& assignment, int64_t makers_since_ns);
  Result<> adopt(Snapshot now, const Assignment& assignment, const std::vector<std::string>& put_off);
  Result<> carry_out(const Correction& correction, const Occasion& occasion, Findings& findings);
  void keep_late_writes();
  bool is_unfinished(const Correction& correction, const Occasion& occasion) const;

  const Scope scope_;
  BaselineStore store_;
  Tools tools_;

  std::shared_ptr<const Items> baseline_;
  /// In recovery: what has changed since is the user's.
  std::optional<int64_t> death_ns_;

  /// The last snapshot that needed no correction, with its items apart, and what it was taken of.
  Snapshot clean_;
  std::shared_ptr<const Items> clean_items_;
  Assignment assignment_;

  /// Held files that their writer may still have open.
  struct OpenFile {
    Fd file;
    Correction correction;
  };
  std::deque<OpenFile> open_files_;
  struct Holds {
    std::vector<std::chrono::system_clock::time_point> times;
    size_t quick_returns = 0;
  };
  std::map<std::string, Holds> holds_;
};

}  // namespace cordon::quarantine
