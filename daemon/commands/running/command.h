#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "commands/cell/launcher.h"
#include "commands/running/input.h"
#include "commands/running/input_probe.h"
#include "commands/running/loop.h"
#include "commands/running/transcript.h"
#include "commands/running/types.h"
#include "permissions/approved_command.h"

namespace cordon::commands {

/// What a command has from the engine that owns it.
struct Owner {
  Loop& loop;
  SpoolSpace& space;
  std::function<std::vector<std::string>(const std::string& caller)> live_ids;
  /// None of the command's own processes is left.
  std::function<void(const std::string& id)> on_over;
  /// Its init has gone too and no call waits on it. It may be destroyed once this has returned.
  std::function<void(const std::string& id)> on_gone;
};

/// One command from its start until it is forgotten, and the calls that wait on it. For the loop's thread
/// only. command.cpp follows its processes, and command_calls.cpp decides when a call returns.
class Command {
 public:
  Command(const Owner& owner, std::string id, const permissions::ApprovedCommand& approved,
          const StartOptions& options, cell::Started launched, Clock::time_point started);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  /// The call that started it.
  void wait_first(Caller caller);
  void write(Typing typing, Caller caller);
  void stop(const Stop& request, Caller caller);

  /// Also for shutdown, when the loop has stopped: first kill(), then wait_until_gone(), which answers every
  /// call.
  void kill();
  void wait_until_gone(Clock::time_point deadline);

  const std::string& caller_name() const { return caller_name_; }
  Transcript& transcript() { return transcript_; }
  bool over() const { return over_; }

 private:
  struct Waiter;
  enum class Stopping { no, by_request, by_timeout };

  void on_events();
  void on_exit(const sandbox::Exited& exit);
  void on_activity(const sandbox::Activity& activity);
  void on_output();
  void on_gone();
  void become_over();
  void announce_exit();
  void examine_ending();
  void collect_diagnostics();
  void dismiss_companions();
  void begin_stopping(Stopping reason, int signal, Clock::duration grace);
  void send_signal(int signal);

  void add_waiter(Caller caller, bool stops);
  void send_progress(Waiter& waiter, Clock::duration delay);
  void settle();
  bool is_due(Waiter& waiter);
  bool search(Waiter& waiter);
  bool waits_for_input(const Waiter& waiter) const;
  void answer(Waiter& waiter);
  void add_diagnostics(Report& report);
  Status status(bool for_stop) const;

  const Owner& owner_;
  std::string id_;
  std::string caller_name_;
  /// Until the ending has been examined.
  std::string cmd_;
  std::string request_;
  std::string workdir_;
  policy::Permissions permissions_;
  Bounds bounds_;
  Clock::time_point started_;
  Clock::time_point ended_;

  /// Before the process, so that they outlive it.
  cell::Companions companions_;
  std::optional<sandbox::Process> process_;
  Input input_;
  Transcript transcript_;
  InputProbe probe_;
  std::optional<Watch> events_;
  std::optional<Watch> tree_end_;
  Timer timeout_;
  Timer escalation_;
  Timer drain_;

  /// The shell's end, which callers hear of once it is `announced_`.
  std::optional<sandbox::Exited> exit_;
  bool announced_ = false;
  bool over_ = false;
  int background_ = 0;
  Stopping stopping_ = Stopping::no;
  /// The shell was still running when the stopping began.
  bool cut_short_ = false;
  int signal_sent_ = 0;
  std::optional<Clock::time_point> kill_at_;
  std::vector<Diagnostic> diagnostics_;
  std::vector<Diagnostic> unreported_;

  std::list<Waiter> waiters_;
  /// What the last report said. A poll does not return only to say the same.
  bool exit_reported_ = false;
  bool waiting_reported_ = false;

  /// Lets a revocation from another thread find out whether the command is still there.
  std::shared_ptr<bool> presence_ = std::make_shared<bool>();
  std::optional<std::stop_callback<std::function<void()>>> on_revoked_;
};

struct Command::Waiter {
  Waiter(Loop& loop, Caller given)
      : caller(std::move(given)), deadline(loop), progress(loop), more_search(loop) {}

  Caller caller;
  /// It waits for the whole tree to go.
  bool stops = false;
  /// The command was over before this call could stop it.
  bool too_late = false;
  bool expired = false;
  bool matched = false;
  /// Some output has yet to be searched for the pattern.
  bool searching = false;
  Transcript::Search search;
  Timer deadline;
  Timer progress;
  Timer more_search;
  /// Lets a cancellation from another thread find out whether the call is still there.
  std::shared_ptr<bool> presence = std::make_shared<bool>();
  std::optional<std::stop_callback<std::function<void()>>> on_cancel;
};

}  // namespace cordon::commands
