#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/log.h"
#include "base/thread_pool.h"
#include "commands/cell/launcher.h"
#include "commands/running/input.h"
#include "commands/running/input_probe.h"
#include "commands/running/loop.h"
#include "commands/running/transcript.h"
#include "commands/running/types.h"
#include "permissions/approved_command.h"

namespace cordon::commands {

/// For work on a finisher, where nothing may throw.
template <class Work>
void log_failure(Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    log::error("while finishing a command: {}", error.what());
  }
}

inline constexpr auto shutdown_grace = std::chrono::seconds(1);
/// How long a call then waits for its command's end. The transports wait two seconds for its answer.
inline constexpr auto shutdown_patience = shutdown_grace + std::chrono::milliseconds(500);

/// What a command has from the engine that owns it.
struct Owner {
  Loop& loop;
  /// For all that may be slow when a command ends. It has a thread for each command that needs one.
  ThreadPool& finishers;
  SpoolSpace& space;
  /// May be null.
  Observer* observer;
  /// The daemon is stopping, and each command has had `stop_for_shutdown` or is about to.
  const std::atomic<bool>& is_closing;
  std::function<std::vector<std::string>(const std::string& caller)> live_ids;
  /// None of the command's own processes is left, and its last check is done.
  std::function<void(const std::string& id)> on_ended;
  /// It holds nothing more and no call waits on it. It may be destroyed once this has returned.
  std::function<void(const std::string& id)> on_released;
};

/// One command from its start until it is forgotten, and the calls that wait on it. For the loop's tasks
/// only. command.cpp follows its processes, and command_calls.cpp decides when a call returns.
///
/// The loop serves every terminal, so it only notices that a command has ended. A finisher thread then runs
/// the checks, and only after those does a result say that the command has ended.
class Command {
 public:
  Command(const Owner& owner, std::string id, const permissions::ApprovedCommand& approved,
          const StartOptions& options, std::shared_ptr<cell::StartedCommand> launched,
          Clock::time_point started);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  /// The call that started it.
  void wait_first(Caller caller);
  void write(Typing typing, Caller caller);
  void stop(const Stop& request, Caller caller);

  void kill();
  /// Ends it as kill_command does, and tells its caller that the user did.
  void stop_for_user();
  /// Gives it a moment to tidy up, as git does with its locks. Its calls wait for that, and tell its end.
  void stop_for_shutdown();
  /// For shutdown: finishes the command now, though the kernel has yet to end its processes.
  void stop_waiting_for_processes();

  const std::string& caller_name() const { return caller_name_; }
  Transcript& transcript() { return transcript_; }
  Glimpse glimpse();
  /// Its end, or some of its output, has been in no result.
  bool is_unread() const { return !exit_reported_ || transcript_.has_news(); }
  bool has_ended() const { return stage_ >= Stage::ended; }

 private:
  struct Waiter;
  enum class Stopping { no, by_request, by_timeout };
  /// In the order in which a command passes through them.
  enum class Stage {
    /// Some process is alive, though the shell may have exited.
    running,
    /// No process is left, and the last check is due or under way.
    finishing,
    /// The last check is done, and results say so.
    ended,
    /// Init has gone too, and the layers have released what the command held.
    released,
  };
  /// What a finisher's step has to report.
  struct Findings {
    Diagnostics of_layers;
    Diagnostics advice;
  };

  void on_events();
  void on_exit(const sandbox::Exited& exit);
  void on_activity(const sandbox::Activity& activity);
  void on_output();
  void on_init_gone();
  void on_no_process_left();
  bool is_running() const { return stage_ == Stage::running; }
  bool is_being_checked() const { return stage_ == Stage::finishing || (is_running() && on_finisher_); }
  void advance();
  void run_on_finisher(std::move_only_function<Findings()> step,
                       std::move_only_function<void(Findings)> then);
  void start_check(Remaining remaining);
  void start_release();
  bool start_early_advice();
  bool start_port_search();
  void collect_changes();
  void tell_observer();
  Diagnostics advise(const sandbox::Exited& exit, const Spool& output, const Spool& errors) const;
  void begin_stopping(Stopping reason, int signal, Clock::duration grace);
  void send_signal(int signal);

  void add_waiter(Caller caller, bool stops);
  void expire_after(Waiter& waiter, Clock::duration delay);
  void send_progress(Waiter& waiter, Clock::duration delay);
  void settle();
  bool is_abandoned(const Waiter& waiter) const;
  bool is_due(Waiter& waiter);
  bool search(Waiter& waiter);
  bool waits_for_input(const Waiter& waiter) const;
  void answer(Waiter& waiter);
  void add_diagnostics(Report& report);
  Status status(bool for_stop) const;

  const Owner& owner_;
  std::string id_;
  std::string caller_name_;
  /// Only its start is kept once the command is released.
  std::string cmd_;
  std::any request_;
  std::string workdir_;
  policy::Permissions permissions_;
  std::shared_ptr<permissions::Appeals> appeals_;
  Bounds bounds_;
  Clock::time_point started_;
  Clock::time_point ended_;

  /// Null once its release has begun.
  std::shared_ptr<cell::StartedCommand> launched_;
  std::shared_ptr<ChangeFeed> changes_;
  Changes unreported_changes_;
  /// Filled in as the command runs.
  Summary summary_;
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
  Stage stage_ = Stage::running;
  bool init_gone_ = false;
  /// The shell has left processes running, and its exit is to be checked and announced without them.
  bool exit_check_due_ = false;
  /// A step is under way. It has the attachments to itself, and keeps this object alive.
  bool on_finisher_ = false;
  int background_ = 0;
  Stopping stopping_ = Stopping::no;
  /// The shell was still running when the stopping began.
  bool cut_short_ = false;
  bool knows_of_shutdown_ = false;
  /// It has been typed to, so it may be an interactive shell.
  bool is_dialogue_ = false;
  int signal_sent_ = 0;
  std::optional<Clock::time_point> kill_at_;
  Diagnostics advice_;
  /// For the advice and the ports that are found while it runs. Calls wait for those steps.
  bool is_advising_ = false;
  uint64_t advised_size_ = 0;
  std::set<std::string> advised_codes_;
  Diagnostics unreported_;
  std::vector<uint16_t> ports_;
  std::vector<Listening> unreported_ports_;
  std::optional<Clock::time_point> ports_searched_;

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
  /// The command had no process left when this call came.
  bool too_late = false;
  bool expired = false;
  bool matched = false;
  bool has_searched_ports = false;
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
