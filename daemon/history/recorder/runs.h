// Which commands are running in a workspace, in any process, and whose a change is.
//
// Nothing tells who wrote a file. A change belongs to a command that was running and could have made it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/file_lock.h"
#include "history/store/entry.h"

namespace cordon::history {

inline constexpr std::string_view unknown_caller = "unknown";

/// A command, or a cleanup, for as long as it may change files.
struct Run {
  Entry::Kind kind = Entry::Kind::command;
  std::string caller;
  std::string title;
  /// The folder in which it works. That of a task is its checkout.
  std::string scope = ".";
  /// False where the kernel keeps it out of the workspace's own repository.
  bool writes_git = true;

  /// The recorder fills in the rest.
  std::string token;
  int64_t started_ns = 0;
  /// For one that was cut short: by when it had surely ended.
  std::optional<int64_t> ended_ns;
};

void each_field(Is<Run> auto& v, auto& io) {
  io(v.kind, v.caller, v.title, v.scope, v.writes_git, v.token, v.started_ns);
}

/// Each recorder keeps its runs in a file of `running/`, which it holds locked. The runs in a file that
/// nobody holds were cut short, and what they changed has yet to be recorded. For one thread at a time.
class Runs {
 public:
  explicit Runs(const std::string& store_folder) : folder_(store_folder + "/running") {}
  Runs(const Runs&) = delete;
  Runs& operator=(const Runs&) = delete;
  ~Runs();

  /// Makes the file, unless it is there. It needs the store's lock.
  Result<> open();
  Result<> add(Run run);
  Result<> let_write_git(const std::string& token);
  void remove(const std::string& token);
  /// Shows by the file's time that the runs are still alive. It is due every `pulse`.
  void beat() const { std::ignore = write(); }
  static constexpr std::chrono::milliseconds pulse{400};

  struct All {
    std::vector<Run> runs;
    /// Files to delete once a look at the whole tree has been recorded.
    std::vector<std::string> abandoned;
  };
  /// Those of every recorder. It needs the store's lock.
  Result<All> read() const;

 private:
  Result<> write() const;

  std::string folder_;
  std::string path_;
  FileLock file_;
  std::vector<Run> own_;
};

/// The owners of the changes that one look at the tree finds.
class Attribution {
 public:
  /// `ending` is the token of the run whose end or progress is being recorded, if any.
  Attribution(std::vector<Run> runs, std::string ending, bool has_ended)
      : runs_(std::move(runs)), ending_(std::move(ending)), has_ended_(has_ended) {}

  /// The run with the narrowest scope, then the ending one, then the newest. Null for a change from outside.
  const Run* owner_of(std::string_view path) const;
  /// The same, by what is known of the change. `changed_ns` is when the new version was written.
  const Run* owner_of(const PathChange& change, int64_t changed_ns) const;
  Origin origin_of(std::string_view path) const;

 private:
  std::vector<Run> runs_;
  std::string ending_;
  bool has_ended_;
  /// Owns what changed after a run was cut short, which was most likely the user.
  Run aftermath_{.kind = Entry::Kind::cleanup,
                 .caller = std::string(unknown_caller),
                 .title = "Changed after a daemon was killed",
                 .token = random_hex(8)};
};

}  // namespace cordon::history
