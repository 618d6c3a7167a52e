// Running commands for callers who come and go: start, type, wait, stop, and read the output later.

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "commands/cell/launcher.h"
#include "commands/running/types.h"

namespace cordon::commands {

inline constexpr size_t max_live_commands = 128;
/// For a caller with a name, so that no one token can take every place.
inline constexpr size_t max_live_commands_per_caller = 32;
inline constexpr size_t max_kept_stream_bytes = size_t{64} << 20;
inline constexpr size_t max_kept_bytes = size_t{1} << 30;

/// How much is kept of finished commands. Past any of these the oldest are forgotten, first those that were
/// read.
struct Retention {
  std::chrono::milliseconds time = std::chrono::hours(1);
  size_t stream_bytes = max_kept_stream_bytes;
  /// On disk, running commands included.
  size_t bytes = max_kept_bytes;
  size_t commands = 2048;
  size_t memory_bytes = size_t{16} << 20;
  size_t files = 128;
};

struct LiveCommand {
  std::string id;
  std::string cmd;
  int64_t elapsed_ms = 0;
  std::string caller;
  /// Null while it is being launched.
  std::shared_ptr<const sandbox::Handle> handle;
};

struct KeptOutput {
  /// May be read from any thread, for as long as the Commands exists.
  std::shared_ptr<const Spool> spool;
  /// More may come.
  bool open = false;
};

/// The commands of one workspace. Destroying it ends them all and waits until each is finished.
/// Thread-safe. A Caller is answered later, from one of the threads that this starts with the first command.
class Commands {
 public:
  /// Output is spooled to unnamed files in `spool_folder`, which is created on first need. `observer` may be
  /// null.
  Commands(cell::Launcher& launcher, const std::string& spool_folder, const Retention& retention = {},
           std::shared_ptr<Observer> observer = nullptr);
  ~Commands();

  /// `command_limit_reached` if start() would give that now.
  Result<> check_room(const std::string& caller) const;
  /// Blocks only until the shell has started. The call ends at the first of: the shell's exit, a match for
  /// `wait_for`, the command waiting for input, and the yield time.
  void start(permissions::ApprovedCommand command, const StartOptions& options, Caller caller);
  /// Waits in the same way. Waiting for input, and an exit that left background processes, end a poll only
  /// if that or some output is new.
  void write(const std::string& id, Typing typing, Caller caller);
  /// Waits until the whole tree has gone, or both of the request's times have passed.
  void stop(const std::string& id, const Stop& request, Caller caller);

  Result<KeptOutput> output(const std::string& caller, const std::string& id, StreamIndex stream);

  /// The caller's commands with a process left, oldest first. A long command line is cut short.
  std::vector<LiveCommand> live(const std::string& caller) const;
  /// Of all callers.
  size_t live_count() const;

  // These are for the user, who sees the commands of every caller.
  std::vector<LiveCommand> all_live() const;
  Result<Glimpse> glimpse(const std::string& id);
  /// Returns at once. `command_not_found` unless it is alive.
  Result<> stop_for_user(const std::string& id);

  /// Begins to end every command, and starts no more. Returns at once.
  void close();

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace cordon::commands
