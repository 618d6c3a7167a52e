// The daemon's side of one running command: its streams, its events, and ending it.

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::sandbox {

/// The command's first process has ended. Others may live on.
struct Exited {
  /// Its exit status, unless a signal ended it.
  int32_t code = 0;
  /// The signal that ended it, or 0.
  int32_t signal = 0;
  /// How many other processes were alive at that moment.
  int32_t background_processes = 0;
};

enum class InputWait : uint8_t {
  /// Nothing waits on stdin, or input is still unread, or some thread of the command is busy.
  none,
  /// Everything sleeps, and a process has stdin in a poll, select or epoll that has a timeout.
  polling,
  /// Everything sleeps, and a process reads stdin or polls it with no timeout.
  blocked,
};

/// The answer to Process::request_activity().
struct Activity {
  InputWait input_wait = InputWait::none;
  /// The command's live processes, not counting init.
  int32_t processes = 0;
};

/// The limit for which init has ended a command.
enum class Overrun : uint8_t {
  none,
  time,
  own_memory,
  /// These two are shared, and it had the most of all commands.
  total_memory,
  machine_memory,
};

/// Init has closed its end: the tree is ending. Process::ended_fd() tells when the last process has gone.
struct Closed {};

using Event = std::variant<Exited, Activity, Closed>;

/// The daemon's ends of a command's streams. All are non-blocking.
struct StreamEnds {
  /// The controlling terminal's master side. Empty for Terminal::none. It carries every stream that was set
  /// to Stream::terminal, and whatever the command writes to /dev/tty. Reading gives EIO once the tree has
  /// gone. Closing it hangs the terminal up.
  Fd terminal;
  /// Each of these is empty where that stream is on the controlling terminal, or was passed.
  Fd input;
  Fd output;
  Fd errors;
  /// Listens for the command, if it has a door.
  Fd door;
};

/// What any thread may do to a command. It may outlive the Process.
class Handle {
 public:
  /// In the full tier `life` is the command's lifeline (helper/reaper.h). In the others it is a pidfd of
  /// init, and `mounts` is empty.
  Handle(Fd control, Fd life, Fd mounts);

  /// Kills every process of the tree. In the full tier nothing in the tree can prevent it.
  void kill() const;
  /// By kill(), rather than by something outside.
  bool was_killed() const { return was_killed_; }
  /// Known once Process::next_event() has given Closed.
  Overrun overrun() const { return overrun_; }
  /// Whether a process of the command holds the other end of `accepted`, an IPv4 connection in the cell's
  /// network. It waits for init, and gives false if `stop` becomes readable first.
  bool is_peer_of(int accepted, int stop) const;
  /// The TCP ports on which its processes listen, in order. It waits for init, and gives none after a second.
  std::vector<uint16_t> listening_ports() const;
  /// The command's mount namespace, or -1 outside the full tier.
  int mounts() const { return mounts_.get(); }

 private:
  friend class Process;
  void end_tree() const;

  Fd control_;
  Fd life_;
  Fd mounts_;
  mutable std::atomic<bool> was_killed_ = false;
  mutable std::atomic<Overrun> overrun_ = Overrun::none;
};

/// A confined command: its whole process tree, under an init of its own. Destroying this kills the tree.
class Process {
 public:
  /// `afterwards` may be empty. It runs when this is destroyed, and must be quick.
  Process(std::shared_ptr<const Handle> handle, StreamEnds ends, std::function<void()> afterwards);
  Process(Process&&) noexcept = default;
  Process& operator=(Process&&) = delete;
  ~Process();

  /// The caller may move the descriptors out.
  StreamEnds& streams() { return streams_; }

  /// Readable when next_event() has something.
  int events_fd() const { return handle_->control_.get(); }
  /// Never blocks. A tree that was killed gives Closed with no Exited before it.
  std::optional<Event> next_event();

  /// Readable once every process of the tree has gone.
  int ended_fd() const { return handle_->life_.get(); }

  /// Asks init for one Activity event. It takes account of all input written before this call, and output
  /// written before the answer can be read at once.
  void request_activity();
  /// Sends a signal to every process of the tree, including those in other sessions.
  void signal_all(int signal);
  /// Has init kill the tree after this time, whatever has become of the daemon.
  void end_after(std::chrono::milliseconds time);
  void kill() { handle_->kill(); }

  const std::shared_ptr<const Handle>& handle() const { return handle_; }

 private:
  std::shared_ptr<const Handle> handle_;
  StreamEnds streams_;
  std::function<void()> afterwards_;
};

}  // namespace cordon::sandbox
