// Which commands exist, and for how long finished ones are kept.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "commands/running/command.h"
#include "commands/running/commands.h"
#include "commands/running/loop.h"

namespace cordon::commands {

/// Holds commands by id, and forgets finished ones. For the loop's tasks only.
class Registry {
 public:
  Registry(Loop& loop, const Retention& retention) : retention_(retention), expiry_(loop), shutdown_(loop) {}

  Command& add(const std::string& id, std::unique_ptr<Command> command);
  Command* find(const std::string& id);

  /// From now on the command may be forgotten, though not before this has returned.
  void retire(const std::string& id);
  /// Forgets a finished command that has output on disk. False if there is none.
  bool free_disk_space();

  /// Begins to end every command.
  void stop_all();
  /// The same, and calls `done` once all are finished.
  void end_all(std::function<void()> done);

 private:
  struct Finished {
    std::string id;
    Clock::time_point expires;
    size_t memory_bytes = 0;
    size_t files = 0;
  };

  /// The end if there is none.
  std::list<Finished>::iterator least_needed(bool with_files);
  void forget(std::list<Finished>::iterator finished);
  void enforce_retention();
  void report_if_all_finished();

  Retention retention_;
  std::map<std::string, std::unique_ptr<Command>> commands_;
  /// Oldest first, with its sums.
  std::list<Finished> finished_;
  size_t memory_bytes_ = 0;
  size_t files_ = 0;
  Timer expiry_;
  Timer shutdown_;
  std::function<void()> on_all_finished_;
};

}  // namespace cordon::commands
