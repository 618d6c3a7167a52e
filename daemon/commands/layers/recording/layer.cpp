#include "commands/layers/recording/layer.h"

#include <malloc.h>

#include <chrono>
#include <list>
#include <mutex>

#include "base/log.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/timer.h"

namespace cordon::recording {
namespace {

using Clock = std::chrono::steady_clock;

/// A running command gets an entry this often if it has changed something, and sooner after a result.
constexpr std::chrono::seconds tick_interval{30};
constexpr std::chrono::seconds least_interval{1};

commands::Diagnostic not_kept_diagnostic(const std::vector<std::string>& paths) {
  return {.code = "FILE_NOT_KEPT",
          .severity = "warning",
          .evidence = "These changed, and are too large for the history or cannot be read: " +
                      excerpt(join(paths, ", "), 1000),
          .suggested_fix =
              "An undo cannot bring back a version that is too large. The user can raise --history-quota."};
}

/// One command's part in the history.
class Recording final : public commands::ChangeFeed, public std::enable_shared_from_this<Recording> {
 public:
  Recording(const history::History& history, ThreadPool& worker, std::string token)
      : history_(history), worker_(worker), token_(std::move(token)) {}

  /// It may be slow.
  void record(bool has_ended) {
    const std::scoped_lock turn(recording_);
    if (is_over_) return;
    is_over_ = has_ended;
    const Result<bool> may_have_entries = history_.recorder().record(token_, has_ended);
    const auto entries = may_have_entries == false ? std::vector<history::Entry>()
                                                   : history_.entries_of_run(token_, last_entry_);

    const std::scoped_lock lock(mutex_);
    has_ended_ = has_ended;
    is_posted_ = false;
    recorded_ = Clock::now();
    history::Outline fresh;
    for (const history::Entry& entry : entries.value_or(std::vector<history::Entry>())) {
      fresh.add(entry.outline);
      untold_.entries.push_back(last_entry_ = entry.id);
    }
    untold_.outline.add(fresh);
    if (!fresh.not_kept.empty()) diagnostics_.push_back(not_kept_diagnostic(fresh.not_kept));
    if (has_ended && !may_have_entries) {
      diagnostics_.push_back(
          {"HISTORY_INCOMPLETE", "error",
           "What the command changed is not in the history yet: " + may_have_entries.error().message + ".",
           "The earlier versions are safe. It is recorded before the next command runs."});
    }
  }

  /// Has the worker record, unless that was done within `interval`.
  void record_soon(Clock::duration interval) {
    const std::scoped_lock lock(mutex_);
    if (has_ended_ || is_posted_ || Clock::now() - recorded_ < interval) return;
    is_posted_ = worker_.post([self = shared_from_this()] { self->record_quietly(false); });
  }

  void record_quietly(bool has_ended) {
    try {
      record(has_ended);
    } catch (const std::exception& error) {
      log::write(log::Level::error, error.what());
    }
  }

  commands::Changes take() override {
    record_soon(least_interval);
    const std::scoped_lock lock(mutex_);
    return std::exchange(untold_, {});
  }

  bool has_ended() {
    const std::scoped_lock lock(mutex_);
    return has_ended_;
  }

  commands::Diagnostics take_diagnostics() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(diagnostics_, {});
  }

 private:
  const history::History& history_;
  ThreadPool& worker_;
  const std::string token_;

  std::mutex recording_;
  bool is_over_ = false;
  int64_t last_entry_ = 0;

  /// Never held while recording.
  std::mutex mutex_;
  bool has_ended_ = false;
  bool is_posted_ = false;
  Clock::time_point recorded_ = Clock::now();
  commands::Changes untold_;
  commands::Diagnostics diagnostics_;
};

class RecordedCommand final : public commands::Attachment {
 public:
  explicit RecordedCommand(std::shared_ptr<Recording> recording) : recording_(std::move(recording)) {}
  RecordedCommand(const RecordedCommand&) = delete;
  RecordedCommand& operator=(const RecordedCommand&) = delete;
  ~RecordedCommand() override { recording_->record_quietly(true); }

  void check(commands::Remaining remaining) override {
    recording_->record(remaining == commands::Remaining::nothing);
  }
  commands::Diagnostics take_diagnostics() override { return recording_->take_diagnostics(); }

 private:
  std::shared_ptr<Recording> recording_;
};

class RecordingLayer final : public commands::Layer {
 public:
  explicit RecordingLayer(const history::History& history) : history_(history) {}
  RecordingLayer(const RecordingLayer&) = delete;
  RecordingLayer& operator=(const RecordingLayer&) = delete;
  ~RecordingLayer() override { ending_.request_stop(); }

  void warm_up() override {
    worker_.post([&history = history_, stop = ending_.get_token()] {
      try {
        std::ignore = history.recover_if_free();
        history.recorder().warm_up(stop);
        ::malloc_trim(0);
      } catch (const std::exception& error) {
        log::write(log::Level::error, error.what());
      }
    });
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& prepared) override {
    const permissions::Command& command = prepared.command;
    if (!command.is_recorded) return nullptr;
    // Where the kernel keeps a command out of the repository, a change there is the user's own.
    const bool is_kept_out = prepared.cell->tier() == sandbox::Tier::full &&
                             !prepared.allowance.permissions.contains(policy::Permission::git_write) &&
                             history_.workspace().git();
    auto token =
        history_.recorder().begin({.caller = command.caller,
                                   .title = command.title,
                                   .scope = command.task_checkout.empty() ? "." : command.task_checkout,
                                   .writes_git = !is_kept_out});
    if (!token) return refusal(token.error());

    *prepared.before_git_write = [&history = history_, run = *token] {
      if (const Result<> noted = history.recorder().let_write_git(run); !noted)
        log::warning("{}", noted.error().message);
    };
    const auto recording = std::make_shared<Recording>(history_, worker_, std::move(*token));
    prepared.changes = recording;
    {
      const std::scoped_lock lock(mutex_);
      recordings_.remove_if([](const auto& each) { return each->has_ended(); });
      recordings_.push_back(recording);
    }
    timer_.start();
    return std::make_unique<RecordedCommand>(recording);
  }

  void assess(commands::Assessment& assessment) override {
    const Result<size_t> unwatched = history_.recorder().count_unwatched();
    if (!unwatched) return assessment.problems.push_back(refusal(unwatched.error()).error().message);
    assessment.layers.emplace_back("history");
    if (*unwatched > 0) {
      assessment.problems.push_back(fmt::format(
          "{} folders have no inotify watch, so Cordon reads them before and after each command. "
          "That is slower, and loses nothing. "
          "It takes an eighth of fs.inotify.max_user_watches and a few of "
          "fs.inotify.max_user_instances, which you can raise. Network filesystems get no watches.",
          *unwatched));
    }
    if (const auto paths = history_.files_not_kept(); paths && !paths->empty())
      assessment.not_enforced.push_back(
          "The history has no copy of these, which are too large for --history-quota or cannot be read: " +
          excerpt(join(*paths, ", "), 1000));
  }

 private:
  static std::unexpected<Error> refusal(const Error& cause) {
    const bool is_full = cause.code == Code::no_space;
    return std::unexpected(
        Error{cause.code,
              fmt::format(
                  "Nothing was run, because Cordon cannot first store what the command could destroy: {}.{}",
                  cause.message.substr(0, cause.message.find_last_not_of('.') + 1),
                  is_full ? " Ask the user to free some space, such as with `cordon gc`." : ""),
              cause.system_error});
  }

  bool tick() {
    const std::scoped_lock lock(mutex_);
    recordings_.remove_if([](const auto& each) { return each->has_ended(); });
    for (const auto& recording : recordings_) recording->record_soon(tick_interval);
    if (!recordings_.empty()) history_.recorder().beat();
    return !recordings_.empty();
  }

  const history::History& history_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Recording>> recordings_;
  std::stop_source ending_;
  ThreadPool worker_{{}};
  Timer timer_{history::Runs::pulse, [this] { return tick(); }};
};

}  // namespace

std::unique_ptr<commands::Layer> make_layer(const history::History& history) {
  return std::make_unique<RecordingLayer>(history);
}

}  // namespace cordon::recording
