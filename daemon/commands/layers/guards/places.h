// The places in the workspace that are mounted read-only, and since which command.
//
// This is where authorship comes from. A place is *settled* once every running command has had a guard on it
// from its start. No command can then change or replace it, so whatever happens there is the user's doing. A
// place that is newer than some running command is left to the quarantine, since that command may hold it
// open. The exception is a file that the user's answer has just put back, which no command can have opened
// before.

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "commands/layers/quarantine/quarantine.h"
#include "workspace/tree/path_classes.h"

namespace cordon::guards {

struct Place {
  tree::Class kind = tree::Class::protected_file;
  tree::Type type = tree::Type::file;
  uint64_t inode = 0;
  /// That of the folder which holds it. A command can rename that, and make another of the same name.
  uint64_t parent = 0;
  /// Tells it from a later file that is given the same inode.
  int64_t birth_ns = 0;
  /// The number of the first command that was started with it, or 0 for a file that was put back.
  uint64_t since = 0;
  /// An editor may move a file away, and only then write the new one.
  std::optional<std::chrono::steady_clock::time_point> missing_since;
};

/// Paths are absolute. For one thread at a time.
class Places {
 public:
  /// `hides_git` is for `--git hidden`, under which even a build's repositories are guarded.
  Places(const workspace::Workspace& workspace, bool hides_git)
      : workspace_(workspace), hides_git_(hides_git) {}

  /// What is new gets `next_command` as its `since`.
  void update(const tree::Classes& classes, uint64_t next_command);
  void settle_up_to(uint64_t command);

  const std::map<std::string, Place>& all() const { return places_; }
  /// For the quarantine, as of the last update.
  std::shared_ptr<const quarantine::Sight> sight();

 private:
  std::string place_of(const std::string& path, tree::Class kind) const;
  void add_subjects(const tree::Classes& classes);
  std::map<std::string, Place> find(const tree::Classes& classes) const;
  void add_files_put_back(const tree::Classes& classes, std::map<std::string, Place>& found) const;
  void note_departures(const std::map<std::string, Place>& found);
  bool is_settled(const Place& place) const { return place.since <= settled_; }

  bool is_mounted(const tree::Rule& rule) const {
    return rule.guarding == tree::Guarding::mounted || (hides_git_ && rule.kind == tree::Class::git_data);
  }

  const workspace::Workspace& workspace_;
  const bool hides_git_;
  std::map<std::string, Place> places_;
  /// Settled places whose folder has left its path. If that happens during an update, only the next one finds
  /// them again.
  std::vector<Place> departed_;
  uint64_t next_command_ = 0;
  uint64_t settled_ = 0;
  std::vector<quarantine::Subject> subjects_;
  std::shared_ptr<const quarantine::Sight> sight_;
  bool is_sight_current_ = false;
};

}  // namespace cordon::guards
