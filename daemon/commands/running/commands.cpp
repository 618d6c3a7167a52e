#include "commands/running/commands.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/running/command.h"
#include "commands/running/registry.h"

namespace cordon::commands {
namespace {

constexpr size_t max_listed_cmd_bytes = 500;

sandbox::Streams streams_for(const StartOptions& options, bool has_input) {
  using sandbox::Stream;
  const bool pipes = options.tty == Tty::pipes;
  const bool interactive = options.tty == Tty::interactive;
  const Stream terminal_for_errors = interactive ? Stream::terminal : Stream::second_terminal;
  return {.terminal = interactive ? sandbox::Terminal::interactive : sandbox::Terminal::plain,
          .input = pipes || has_input ? Stream::pipe : Stream::terminal,
          .output = pipes ? Stream::pipe : Stream::terminal,
          .errors = pipes ? Stream::pipe : terminal_for_errors,
          .rows = options.rows,
          .columns = options.columns};
}

std::unexpected<Error> unknown_command(const std::string& id) {
  return fail(
      Code::command_not_found,
      "There is no command `{}`. A finished command is forgotten after an hour, or sooner when room is "
      "needed, and all are when Cordon restarts. server_info lists the live ones.",
      excerpt(id, 80));
}

}  // namespace

class Commands::Engine {
 public:
  Engine(cell::Launcher& launcher, const std::string& spool_folder, const Retention& retention,
         std::shared_ptr<Observer> observer)
      : launcher_(launcher),
        observer_(std::move(observer)),
        retention_(retention),
        space_{spool_folder, retention.stream_bytes, retention.bytes,
               [this] { return threads_->registry.free_disk_space(); },
               [this](Fd file) { threads_->finishers.post([file = std::move(file)] {}); }} {}
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  ~Engine() {
    if (!threads_) return;
    try {
      const auto finished = std::make_shared<std::promise<void>>();
      const std::future<void> waiting = finished->get_future();
      threads_->loop.post(
          [this, finished] { threads_->registry.end_all([finished] { finished->set_value(); }); });
      waiting.wait();
    } catch (const std::exception& error) {
      // Destroying a command kills it too, only without the wait.
      log::write(log::Level::error, error.what());
    }
    threads_->finishers.finish();
    threads_->loop.stop();
    space_.make_room = nullptr;
    space_.close_file = nullptr;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    if (is_closing_.exchange(true) || live_.empty()) return;
    log::info("ending the commands that are still running: {}", live_.size());
    threads_->loop.post([threads = threads_.get()] { threads->registry.stop_all(); });
  }

  void start(permissions::ApprovedCommand command, const StartOptions& options, Caller caller) {
    if (caller.revoked.stop_requested()) {
      return caller.done(fail(Code::permission_denied, "The caller's token is revoked, so nothing was run."));
    }
    const Clock::time_point started = Clock::now();
    Result<std::string> id = admit(caller.name, command.command().cmd, started);
    if (!id) return caller.done(std::unexpected(std::move(id.error())));
    auto process = launcher_.start(command, streams_for(options, !command.command().input.empty()));
    if (!process) {
      remove_live(*id);
      return caller.done(std::unexpected(std::move(process.error())));
    }
    note_launched(*id, process->process().handle());
    if (observer_) observer_->started(*id, command.command());
    threads_->loop.post([this, id = std::move(*id), command = std::move(command), options, started,
                         launched = std::make_shared<cell::StartedCommand>(std::move(*process)),
                         caller = std::move(caller)]() mutable {
      std::unique_ptr<Command> made;
      try {
        made = std::make_unique<Command>(threads_->owner, id, command, options, launched, started);
      } catch (const std::exception& error) {
        return abandon(std::move(id), std::move(launched), std::move(caller), error.what());
      }
      threads_->registry.add(id, std::move(made)).wait_first(std::move(caller));
    });
  }

  /// Runs `task` on the loop's thread with the command, or with null if the caller has no such one. No caller
  /// stands for the user.
  void with_command(const std::optional<std::string>& caller, const std::string& id,
                    std::move_only_function<void(Command*)> task) {
    std::unique_lock lock(mutex_);
    Threads* threads = threads_.get();
    lock.unlock();
    if (threads == nullptr) return task(nullptr);
    threads->loop.post([threads, caller, id, task = std::move(task)]() mutable {
      Command* command = threads->registry.find(id);
      task(command != nullptr && (!caller || command->caller_name() == *caller) ? command : nullptr);
    });
  }

  /// The same, and waits for what `task` gives.
  template <class T>
  Result<T> ask_command(const std::optional<std::string>& caller, const std::string& id,
                        std::function<Result<T>(Command&)> task) {
    std::promise<Result<T>> promise;
    std::future<Result<T>> found = promise.get_future();
    with_command(caller, id, [&id, &task, promise = std::move(promise)](Command* command) mutable {
      promise.set_value(command == nullptr ? unknown_command(id) : task(*command));
    });
    return found.get();
  }

  std::vector<LiveCommand> live(const std::optional<std::string>& caller) const {
    const std::scoped_lock lock(mutex_);
    std::vector<LiveCommand> commands;
    commands.reserve(live_.size());
    for (const Alive& alive : live_) {
      if (caller && alive.caller != *caller) continue;
      const auto elapsed =
          std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - alive.started);
      commands.push_back({alive.id, alive.cmd, elapsed.count(), alive.caller, alive.handle});
    }
    return commands;
  }

  std::vector<std::string> live_ids(const std::string& caller) const {
    std::vector<std::string> ids;
    for (LiveCommand& command : live(caller)) ids.push_back(std::move(command.id));
    return ids;
  }

  size_t live_count() const {
    const std::scoped_lock lock(mutex_);
    return live_.size();
  }

  Result<> check_room(const std::string& caller) const {
    const std::scoped_lock lock(mutex_);
    return check_room_locked(caller);
  }

 private:
  struct Alive {
    std::string id;
    std::string caller;
    std::string cmd;
    Clock::time_point started;
    std::shared_ptr<const sandbox::Handle> handle;
  };

  /// The threads, and what only their tasks touch.
  struct Threads {
    explicit Threads(Engine& engine)
        : owner{loop,
                finishers,
                engine.space_,
                engine.observer_.get(),
                engine.is_closing_,
                [&engine](const std::string& caller) { return engine.live_ids(caller); },
                [&engine](const std::string& id) { engine.remove_live(id); },
                [this](const std::string& id) { registry.retire(id); }},
          registry(loop, engine.retention_) {}

    Loop loop;
    /// One thread is there from the start, so that a command can be finished even if it has used up the
    /// user's processes.
    ThreadPool finishers{{.min_threads = 1, .max_threads = max_live_commands}};
    Owner owner;
    Registry registry;
  };

  /// For a command that has started, but that the loop lacks the descriptors or the memory to follow.
  void abandon(std::string id, std::shared_ptr<cell::StartedCommand> launched, Caller caller,
               std::string why) {
    threads_->finishers.post([this, id = std::move(id), launched = std::move(launched),
                              caller = std::move(caller), why = std::move(why)] {
      log_failure([&] {
        launched->finish(Remaining::background_processes);
        remove_live(id);
        if (observer_) observer_->ended(id, {.status = Status::terminated, .exit = {.signal = SIGKILL}});
        caller.done(fail(Code::internal_error, "Cannot follow the command, so it was killed: {}", why));
      });
    });
  }

  Result<> check_room_locked(const std::string& caller) const {
    const auto own = static_cast<size_t>(std::ranges::count(live_, caller, &Alive::caller));
    const bool over_quota = !caller.empty() && own >= max_live_commands_per_caller;
    if (!over_quota && live_.size() < max_live_commands) return {};
    if (own == 0) {
      return fail(Code::command_limit_reached,
                  "Other callers have {} commands alive, which is the limit. Try again later.", live_.size());
    }
    return fail(
        Code::command_limit_reached,
        "{} commands are alive, which is the limit{}. End one with kill_command; server_info lists them.",
        over_quota ? own : live_.size(), over_quota ? " for one caller" : "");
  }

  /// Takes one of the places for live commands, and gives the new command's id.
  Result<std::string> admit(const std::string& caller, std::string_view cmd, Clock::time_point started) {
    const std::scoped_lock lock(mutex_);
    if (is_closing_) return fail(Code::internal_error, "Cordon is stopping, so nothing was run.");
    TRY(check_room_locked(caller));
    try {
      if (!threads_) threads_ = std::make_unique<Threads>(*this);
    } catch (const std::exception& error) {
      return fail(Code::internal_error, "Cannot start the thread that serves commands: {}", error.what());
    }
    // The count makes it unique. The random part keeps an id from before a restart from naming a new command.
    std::string id = fmt::format("c{}-{}", ++started_commands_, random_hex(2));
    const std::string_view listed = utf8_prefix(cmd, max_listed_cmd_bytes);
    live_.push_back(
        {id, caller, fmt::format("{}{}", listed, listed.size() < cmd.size() ? "..." : ""), started});
    return id;
  }

  void note_launched(const std::string& id, std::shared_ptr<const sandbox::Handle> handle) {
    const std::scoped_lock lock(mutex_);
    std::ranges::find(live_, id, &Alive::id)->handle = std::move(handle);
  }

  void remove_live(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(live_, [&](const Alive& alive) { return alive.id == id; });
  }

  cell::Launcher& launcher_;
  std::shared_ptr<Observer> observer_;
  Retention retention_;
  SpoolSpace space_;
  mutable std::mutex mutex_;
  std::vector<Alive> live_;
  uint64_t started_commands_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::unique_ptr<Threads> threads_;
};

Commands::Commands(cell::Launcher& launcher, const std::string& spool_folder, const Retention& retention,
                   std::shared_ptr<Observer> observer)
    : engine_(std::make_unique<Engine>(launcher, spool_folder, retention, std::move(observer))) {}

Commands::~Commands() = default;

Result<> Commands::check_room(const std::string& caller) const {
  return engine_->check_room(caller);
}

void Commands::start(permissions::ApprovedCommand command, const StartOptions& options, Caller caller) {
  engine_->start(std::move(command), options, std::move(caller));
}

void Commands::write(const std::string& id, Typing typing, Caller caller) {
  const std::string name = caller.name;
  engine_->with_command(
      name, id, [id, typing = std::move(typing), caller = std::move(caller)](Command* command) mutable {
        if (command == nullptr) return caller.done(unknown_command(id));
        command->write(std::move(typing), std::move(caller));
      });
}

void Commands::stop(const std::string& id, const Stop& request, Caller caller) {
  const std::string name = caller.name;
  engine_->with_command(name, id, [id, request, caller = std::move(caller)](Command* command) mutable {
    if (command == nullptr) return caller.done(unknown_command(id));
    command->stop(request, std::move(caller));
  });
}

Result<KeptOutput> Commands::output(const std::string& caller, const std::string& id, StreamIndex stream) {
  return engine_->ask_command<KeptOutput>(caller, id, [stream](Command& command) {
    return KeptOutput{command.transcript().spool(stream), !command.has_ended()};
  });
}

std::vector<LiveCommand> Commands::live(const std::string& caller) const {
  return engine_->live(caller);
}

std::vector<LiveCommand> Commands::all_live() const {
  return engine_->live(std::nullopt);
}

Result<Glimpse> Commands::glimpse(const std::string& id) {
  return engine_->ask_command<Glimpse>(std::nullopt, id, [](Command& command) { return command.glimpse(); });
}

Result<> Commands::stop_for_user(const std::string& id) {
  return engine_->ask_command<void>(std::nullopt, id, [](Command& command) -> Result<> {
    if (command.has_ended()) return fail(Code::command_not_found, "That command has ended already.");
    command.stop_for_user();
    return {};
  });
}

void Commands::close() {
  engine_->close();
}

size_t Commands::live_count() const {
  return engine_->live_count();
}

}  // namespace cordon::commands
