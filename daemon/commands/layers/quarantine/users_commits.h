// Tells whether the user's own commits hold some bytes at a path, so that a checkout may write them there.
//
// The user's commits are those that a ref leads to, or led to, unless a command gave the ref that value. So
// what a command has made or fetched counts only once the user has fetched it too, or committed on top of it.

#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "commands/cell/launcher.h"
#include "commands/layers/quarantine/folder_watch.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/entry.h"

namespace cordon::quarantine {

/// For the workspace's own repository, and one thread at a time.
class UsersCommits {
 public:
  UsersCommits(const workspace::Workspace& workspace, cell::Launcher& launcher, FolderWatch& folders)
      : workspace_(workspace), launcher_(launcher), folders_(folders) {}

  /// For the commands that can write refs.
  void before_writers();
  Result<> after_writer();
  void after_last_writer() { has_writers_ = false; }

  /// A path from the top of a checkout, and the raw name of a blob or of a submodule's commit.
  using Entry = std::pair<std::string, std::string>;
  /// Those that some commit holds. What cannot be found out within moments is left out.
  std::set<Entry> hold(std::set<Entry> sought);

 private:
  /// Object names in hex, by ref.
  using Refs = std::map<std::string, std::string>;
  /// By ref: its old value and its new one, either of which may be empty.
  using Moves = std::map<std::string, std::pair<std::string, std::string>>;

  Moves read_refs();
  void read_loose(const std::string& path, Refs& found) const;
  void read_ledger();
  std::string fetch_head() const;
  std::string name_of_last_fetch() const;
  void read_users_fetch();
  std::string git(std::vector<std::string> arguments, std::string_view input) const;

  const workspace::Workspace& workspace_;
  cell::Launcher& launcher_;
  FolderWatch& folders_;
  bool has_writers_ = false;

  Refs loose_;
  Refs packed_;
  std::optional<tree::Stamp> packed_stamp_;
  /// From the ledger: the values that commands gave to refs, and the user's values that they replaced.
  std::set<std::string> commands_;
  std::set<std::string> replaced_;
  size_t ledger_read_ = 0;
  /// What the last fetch found, if no command made that.
  std::set<std::string> fetched_;
  std::string last_fetch_;
};

}  // namespace cordon::quarantine
