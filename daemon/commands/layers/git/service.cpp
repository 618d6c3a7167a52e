#include "commands/layers/git/service.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/git/door.h"
#include "commands/layers/quarantine/checkouts.h"
#include "permissions/git_service.h"
#include "policy/git_calls.h"
#include "sandbox/proxy/acceptor.h"

namespace cordon::git_layers {
namespace {

using Answer = git_shim::Answer::Kind;

/// Each is a whole sandbox. Further calls wait.
constexpr size_t max_siblings = 16;
/// For git to remove its lock files once its caller has gone.
constexpr int ending_timeout_ms = 1000;

/// Passes the caller's signals on until git has ended. Nothing if it had to be killed.
std::optional<sandbox::Exited> follow(sandbox::Process& git, int client, int stop) {
  std::array<pollfd, 3> watched{{{.fd = git.events_fd(), .events = POLLIN},
                                 {.fd = client, .events = POLLIN},
                                 {.fd = stop, .events = POLLIN}}};
  for (bool is_ending = false;;) {
    if (const auto event = git.next_event()) {
      const auto* exited = std::get_if<sandbox::Exited>(&*event);
      return exited != nullptr ? std::optional(*exited) : std::nullopt;
    }
    if (::poll(watched.data(), is_ending ? 1 : watched.size(), is_ending ? ending_timeout_ms : -1) <= 0)
      return std::nullopt;
    if (is_ending || watched[0].revents != 0) continue;
    char number = 0;
    is_ending = watched[2].revents != 0 || ::read(client, &number, 1) != 1;
    git.signal_all(is_ending ? SIGTERM : number);
  }
}

/// One command's calls of git. Thread-safe.
class Calls {
 public:
  Calls(const workspace::Workspace& workspace, const permissions::Gate& gate, cell::Launcher& launcher,
        const commands::Preparation& command)
      : workspace_(workspace),
        gate_(gate),
        launcher_(launcher),
        caller_{.caller = command.command.caller,
                .title = command.command.title,
                .appeals = command.command.appeals},
        allowance_(command.allowance),
        variables_(command.variables),
        before_git_write_(command.before_git_write),
        makes_repositories_(command.makes_repositories) {
    for (const sandbox::Guard& guard : command.launch.guards) {
      if (guard.kind == sandbox::Guard::Kind::read_only) read_only_.insert(guard.path);
    }
  }

  void attend(int client, int stop) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return is_closed_ || attending_ < max_siblings; });
      if (is_closed_) return;
      ++attending_;
    }
    const std::unique_ptr<Calls, void (*)(Calls*)> leave(this, [](Calls* calls) {
      const std::scoped_lock lock(calls->mutex_);
      --calls->attending_;
      calls->changed_.notify_all();
    });
    if (auto received = receive_call(client, stop)) serve(std::move(*received), client, stop);
  }

  /// Returns once no git of this command runs.
  void close() {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
    changed_.wait(lock, [this] { return attending_ == 0; });
  }

  commands::Diagnostics take_diagnostics() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(diagnostics_, {});
  }

 private:
  bool is_writable(std::string_view path) const {
    if (is_within(path, workspace_.git_or_default().common_dir) && !is_within(path, workspace_.path()))
      return false;
    for (; path.size() > 1; path = parent_path(path)) {
      if (read_only_.contains(path)) return false;
    }
    return true;
  }

  /// Git LFS stores each changed file that it is asked about, even by a git that only reads.
  std::string arguments_for_reading(const permissions::GitCall& call,
                                    const permissions::IsWritable& writable) const {
    using namespace std::string_literals;
    const policy::GitCommand git = permissions::read_git_call(call);
    if (!policy::listed("status diff diff-files diff-index ls-files describe blame annotate hash-object",
                        git.name))
      return "";
    const auto repository = permissions::guarded_repository_at(workspace_, git, call.folder, writable);
    return repository && path_exists(repository->common_dir + "/lfs") ? "-c\0lfs.storage=/tmp/.git-lfs\0"s
                                                                      : "";
  }

  /// Those of the checkout at `folder` that git takes for changed, only because they are held.
  std::vector<std::string> held_files_at(const std::string& folder) const {
    const auto items = quarantine::Held(workspace_).list();
    if (!items || items->empty() || !is_within(folder, workspace_.path())) return {};
    std::vector<std::string> paths = quarantine::Checkouts(workspace_).seeming_changes(*items);
    const std::string top = quarantine::checkout_of(workspace_, folder + "/.").top;
    std::erase_if(
        paths, [&](const std::string& path) { return quarantine::checkout_of(workspace_, path).top != top; });
    return paths;
  }

  commands::Diagnostic held_diagnostic(const std::string& path) const {
    return {"GIT_FILE_HELD", "error", excerpt(relative_to(path, workspace_.path())),
            "Git checked this file out, and Cordon holds that version, so git takes it for changed. Staging "
            "it would take "
            "the checkout back. Name the other files to `git add`, or ask the user to answer `cordon "
            "permissions list`."};
  }

  void serve(ReceivedCall received, int client, int stop) {
    const permissions::IsWritable writable = [this](const std::string& path) { return is_writable(path); };
    const policy::GitCommand called = permissions::read_git_call(received.call);
    if (policy::makes_repository(called)) *makes_repositories_ = true;
    const std::string folder = permissions::folder_of(called, received.call.folder, workspace_);
    const std::vector<std::string> held = held_files_at(folder);
    for (const std::string& path : held) {
      if (!policy::takes_change_to(called, folder, path)) continue;
      report({held_diagnostic(path)});
      return send_answer(
          client, Answer::exited, 1,
          fmt::format("git: nothing was done, since Cordon holds {} for the user to approve.\n",
                      visible(relative_to(path, workspace_.path()))));
    }
    // A plain call gets these anew.
    if (allowance_.served_git == permissions::Allowance::Git::plain_calls) {
      std::erase_if(received.call.env, [&](const auto& variable) {
        const auto given = variables_.find(variable.first);
        return given != variables_.end() && given->second == variable.second;
      });
    }
    const auto approved = gate_.authorize_git(caller_, allowance_, received.call, writable);
    if (!approved)
      return send_answer(client, Answer::run_it_yourself, 0, arguments_for_reading(received.call, writable));

    if (*before_git_write_) (*before_git_write_)();
    send_answer(client, Answer::started);
    using enum sandbox::Stream;
    auto git = launcher_.start(*approved, {.input = passed, .output = passed, .errors = passed});
    received.streams.clear();
    if (!git) return send_answer(client, Answer::exited, 128, fmt::format("git: {}\n", git.error().message));
    const std::optional<sandbox::Exited> exited = follow(git->process(), client, stop);
    const bool has_left_nothing = exited && exited->background_processes == 0;
    const commands::Diagnostics found = has_left_nothing
                                            ? git->check(commands::Remaining::nothing)
                                            : git->finish(commands::Remaining::background_processes);
    report(found);
    if (!held.empty() && approved->allowance().checks_out && exited && exited->code != 0)
      report({held_diagnostic(held.front())});
    // A git that fails does not wait for its transport to end.
    if (exited && !has_left_nothing && (exited->code == 0 || !called.contacts_remote())) {
      report(
          {{"GIT_JOBS_KILLED", "warning", "git or one of its hooks left processes running",
            "Cordon killed them, since only git itself may write .git. If their work is needed, run it as a "
            "command of its own."}});
    }
    if (!exited || exited->signal != 0) {
      send_answer(client, Answer::killed, exited ? exited->signal : SIGKILL);
    } else {
      answer_exit(client, exited->code, called, found);
    }
    report(git->finish(commands::Remaining::nothing));
    const std::scoped_lock lock(mutex_);
    last_git_.emplace(std::move(*git));
  }

  void report(const commands::Diagnostics& found) {
    const std::scoped_lock lock(mutex_);
    for (const commands::Diagnostic& one : found) {
      if (std::ranges::count(diagnostics_, one.evidence, &commands::Diagnostic::evidence) == 0)
        diagnostics_.push_back(one);
    }
  }

  /// `git config` must not succeed for a setting that is not there. A package's install script is excepted,
  /// since it would fail the whole install.
  static void answer_exit(int client, int status, const policy::GitCommand& git,
                          const commands::Diagnostics& found) {
    const auto held = std::ranges::find(found, "GIT_CHANGE_UNDONE", &commands::Diagnostic::code);
    if (git.name != "config" || held == found.end()) return send_answer(client, Answer::exited, status);
    send_answer(
        client, Answer::exited, status != 0 || policy::installs_hooks(git) ? status : 1,
        fmt::format("git: Cordon holds this setting for the user to approve ({}).\n", held->evidence));
  }

  const workspace::Workspace& workspace_;
  const permissions::Gate& gate_;
  cell::Launcher& launcher_;
  const permissions::Command caller_;
  const permissions::Allowance allowance_;
  /// Those that Cordon gave the command.
  const commands::Variables variables_;
  const std::shared_ptr<const std::function<void()>> before_git_write_;
  const std::shared_ptr<std::atomic<bool>> makes_repositories_;
  std::set<std::string, std::less<>> read_only_;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t attending_ = 0;
  bool is_closed_ = false;
  commands::Diagnostics diagnostics_;
  /// It has ended. Destroying it starts the next spare, which would slow the rest of the command.
  std::optional<cell::StartedCommand> last_git_;
};

class Door final : public commands::Attachment {
 public:
  Door(proxy::Acceptor& acceptor, std::shared_ptr<Calls> calls)
      : acceptor_(acceptor), calls_(std::move(calls)) {}
  Door(const Door&) = delete;
  Door& operator=(const Door&) = delete;
  ~Door() override { close(); }

  /// Without a listener, the command's git runs in the command, where it can write nothing.
  void started(sandbox::Process& process) override {
    listener_ = std::move(process.streams().door);
    auto service = acceptor_.serve(listener_.get(),
                                   [calls = calls_](int client, int stop) { calls->attend(client, stop); });
    if (!service) return listener_.reset();
    service_ = std::move(*service);
  }

  void check(commands::Remaining remaining) override {
    if (remaining == commands::Remaining::nothing) close();
  }

  commands::Diagnostics take_diagnostics() override { return calls_->take_diagnostics(); }

 private:
  void close() {
    service_.reset();
    calls_->close();
  }

  proxy::Acceptor& acceptor_;
  std::shared_ptr<Calls> calls_;
  Fd listener_;
  std::unique_ptr<proxy::Acceptor::Service> service_;
};

class ServiceLayer final : public commands::Layer {
 public:
  ServiceLayer(const workspace::Workspace& workspace, const permissions::Gate& gate, cell::Launcher& launcher)
      : workspace_(workspace), gate_(gate), launcher_(launcher) {}

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    if (command.cell->tier() != sandbox::Tier::full || command.command.git || command.allowance.git_only)
      return nullptr;
    command.launch.has_door = true;
    return std::make_unique<Door>(acceptor_, std::make_shared<Calls>(workspace_, gate_, launcher_, command));
  }

  void assess(commands::Assessment& /*assessment*/) override {}

 private:
  const workspace::Workspace& workspace_;
  const permissions::Gate& gate_;
  cell::Launcher& launcher_;
  proxy::Acceptor acceptor_;
};

}  // namespace

std::unique_ptr<commands::Layer> make_service_layer(const workspace::Workspace& workspace,
                                                    const permissions::Gate& gate, cell::Launcher& launcher) {
  return std::make_unique<ServiceLayer>(workspace, gate, launcher);
}

}  // namespace cordon::git_layers
