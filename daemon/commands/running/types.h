#pragma once

#include <any>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "commands/diagnostics/diagnostics.h"
#include "commands/layer.h"
#include "commands/terminal/pattern.h"
#include "commands/terminal/reading.h"

// What callers ask of a command, and what they get back.
namespace cordon::commands {

/// How much input may wait for a command that does not read. One write to an empty queue may be larger.
inline constexpr size_t max_queued_input_bytes = size_t{4} << 20;

enum class Tty {
  /// Terminals with no echo, a second one for stderr. Output is cleaned.
  plain,
  /// One terminal, as a terminal emulator sets it up. Output is cleaned.
  interactive,
  /// Pipes. Output is untouched.
  pipes,
};

/// Also the index into an array with one element for each.
enum StreamIndex : size_t { standard_output, standard_error };

inline std::string_view stream_name(StreamIndex stream) {
  return stream == standard_output ? "stdout" : "stderr";
}

struct StartOptions {
  Tty tty = Tty::plain;
  uint16_t rows = 0;
  uint16_t columns = 0;
  /// For the whole tree, background processes included.
  std::chrono::milliseconds timeout{};
  /// The command's own `input` is not followed by the end of input.
  bool keeps_input_open = false;
  /// The caller's own record of what it asked for. It comes back in each report that names a permission.
  std::any request;
  Bounds bounds;
};

struct Typing {
  std::string chars;
  bool close = false;
};

struct Stop {
  int signal = 0;
  /// How long the signal gets before SIGKILL follows, and how long the call waits after that.
  std::chrono::milliseconds grace{};
  std::chrono::milliseconds kill_wait{};
};

/// `killed` is the answer to a Stop only, and `terminating` to a Stop or at shutdown.
enum class Status { running, exited, timeout, terminated, killed, terminating };

/// A TCP port on which a command listens.
struct Listening {
  uint16_t port = 0;
  /// How the user can reach it, in words for the agent to pass on.
  std::string tell_user;
};

struct Report {
  std::string id;
  Status status = Status::running;
  /// The shell's. Nothing while it runs, or if a signal ended it.
  std::optional<int> exit_code;
  int signal = 0;
  /// The last signal that was sent for a Stop.
  int signal_sent = 0;
  bool timed_out = false;
  bool waiting_for_input = false;
  /// The daemon is stopping, so no poll can follow.
  bool is_last = false;
  /// Whether the call's pattern was found, if it had one.
  std::optional<bool> matched;
  int background_processes = 0;
  int64_t elapsed_ms = 0;
  /// What no earlier report has covered.
  std::array<Excerpt, 2> output;
  std::optional<std::string> screen;
  Changes changes;
  /// The ports that no earlier report has named.
  std::vector<Listening> listening;

  /// The command waits for the answer to this request. The report has then used nothing up.
  std::string awaited_request;

  /// The layers' diagnostics that no earlier report has covered, then the advice on the ending.
  std::vector<Diagnostic> diagnostics;
  /// StartOptions::request, if one of them names a permission.
  std::any request;
  std::vector<std::string> warnings;
};

/// How a command went, once its last process has gone.
struct Summary {
  /// `exited`, `timeout` or `terminated`.
  Status status = Status::exited;
  sandbox::Exited exit;
  int64_t elapsed_ms = 0;
  /// From its start.
  Changes changes;
  std::set<std::string> diagnostic_codes;
};

/// Hears of every command, whether or not a call waits on it. Its functions must not block.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void started(const std::string& id, const permissions::Command& command) = 0;
  virtual void ended(const std::string& id, const Summary& summary) = 0;
};

/// What a person who looks on sees of a command. Looking changes nothing that its caller gets.
struct Glimpse {
  /// The start of the command line.
  std::string cmd;
  /// The end of each stream. For a full-screen program, the first is its screen.
  std::array<std::string, 2> output;
};

/// One call that waits on a command. Its functions must not block: no command is served while one runs.
struct Caller {
  /// Who calls. A command belongs to whoever started it, and does not exist for anyone else.
  std::string name;
  /// Kills the command that this call starts.
  std::stop_token revoked;
  /// The longest wait.
  std::chrono::milliseconds yield{};
  std::optional<Pattern> wait_for;
  /// For stdout and stderr together.
  size_t max_output_bytes = 0;
  bool wants_screen = false;
  /// It can put a request to the person, so one that the command waits for ends the wait.
  bool can_prompt = false;
  /// Ends the wait. The command lives on, and its output stays for the next call.
  std::stop_token cancelled;
  /// May be empty.
  std::function<void(std::string_view message)> progress;
  /// Called exactly once.
  std::function<void(Result<Report>)> done;
};

}  // namespace cordon::commands
