#include "history/recorder/recorder.h"

#include <unistd.h>

#include <chrono>

#include "base/crypto.h"
#include "base/log.h"
#include "base/path.h"
#include "base/state/reserve.h"
#include "history/commit/journal.h"
#include "history/recorder/scan.h"
#include "history/store/sweep.h"

namespace cordon::history {

Recorder::Recorder(const workspace::Workspace& workspace, Store& store, RecorderOptions options,
                   std::function<void()> recover)
    : workspace_(workspace),
      store_(store),
      options_(options),
      recover_(std::move(recover)),
      lookout_(workspace, options.max_watches),
      runs_(store.folder()) {}

Result<std::string> Recorder::begin(Run run) {
  constexpr size_t max_title_bytes = 4 * kib;
  run.title.resize(utf8_prefix(run.title, max_title_bytes).size());
  std::string token = run.token = random_hex(8);
  run.started_ns = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();

  std::unique_lock threads(mutex_);
  TRY(look("", false, threads));
  Result<> added = runs_.add(run);
  if (!added && added.error().code == Code::no_space && make_space(0)) added = runs_.add(run);
  TRY(std::move(added));
  quiet_.insert(token);
  return token;
}

Result<bool> Recorder::record(const std::string& token, bool has_ended) {
  std::unique_lock threads(mutex_);
  const Result<> looked = look(token, has_ended, threads);
  const bool was_quiet = has_ended ? quiet_.erase(token) > 0 : !quiet_.insert(token).second;
  if (has_ended && !looked) lingering_.push_back(token);
  TRY(Result<>(looked));
  if (has_ended) runs_.remove(token);
  return !was_quiet;
}

Result<> Recorder::let_write_git(const std::string& token) {
  const std::scoped_lock threads(mutex_);
  return runs_.let_write_git(token);
}

void Recorder::beat() {
  if (const std::unique_lock threads(mutex_, std::try_to_lock); threads) runs_.beat();
}

Result<Dirty> Recorder::take_dirty() {
  if (store_identity_ == 0 || store_identity_ != store_.identity()) lookout_.lose_track();
  return lookout_.take();
}

/// With nothing changed it takes no lock, and a handful of system calls.
Result<> Recorder::look(const std::string& ending, bool has_ended, std::unique_lock<std::mutex>& threads) {
  Dirty dirty = TRY(take_dirty());
  for (const std::string& path : has_ended ? std::exchange(unchecked_, {}) : std::set<std::string>())
    add_dirty(dirty, path);
  if (dirty.empty()) return {};
  quiet_.clear();
  if (Journal::may_have_unfinished(workspace_.state_folder())) {
    // The events that were taken must not be missed by a look that comes in between.
    lookout_.lose_track();
    // Warming up is not worth a wait for another daemon's patch, which would hold up this one's exit.
    if (stop_.stop_possible()) return {};
    threads.unlock();
    recover_();
    threads.lock();
    dirty = TRY(take_dirty());
  }
  auto processes = store_.lock(stop_);
  if (!processes && processes.error().code == Code::no_space && make_space(0)) processes = store_.lock();
  if (!processes) lookout_.lose_track();
  return processes ? scan_all(std::move(dirty), ending, has_ended) : std::unexpected(processes.error());
}

Result<> Recorder::scan_some(const Dirty& dirty, const Attribution& attribution, bool* saw_hard_link) {
  auto scanned = scan(workspace_, store_, lookout_, attribution, dirty, stop_);
  store_.contents().reset();
  if (!scanned) lookout_.lose_track();
  if (!scanned) return std::unexpected(std::move(scanned.error()));
  unchecked_.insert(scanned->unchecked.begin(), scanned->unchecked.end());
  if (saw_hard_link != nullptr) *saw_hard_link = scanned->saw_hard_link;
  return {};
}

/// `dirty` is all that may have changed.
Result<> Recorder::scan_all(Dirty dirty, const std::string& ending, bool has_ended) {
  const auto attempt = [&]() -> Result<> {
    TRY(runs_.open());
    if (options_.quota) TRY(store_.set_quota(*options_.quota));
    const Runs::All all = TRY(runs_.read());
    const Attribution attribution(all.runs, ending, has_ended);
    bool saw_hard_link = false;
    TRY(scan_some(dirty, attribution, &saw_hard_link));
    if (saw_hard_link) {
      lookout_.lose_track();
      dirty = TRY(lookout_.take());
      TRY(scan_some(dirty, attribution));
    }
    for (const std::string& path : all.abandoned) ::unlink(path.c_str());
    return {};
  };
  Result<> result = attempt();
  for (int attempts = 0; !result && result.error().code == Code::no_space && make_space(attempts);
       ++attempts) {
    lookout_.lose_track();
    dirty = TRY(lookout_.take());
    result = attempt();
  }
  store_identity_ = result ? store_.identity() : 0;
  TRY(std::move(result));
  for (const std::string& token : std::exchange(lingering_, {})) runs_.remove(token);
  if (const Result<> swept = sweep_if_due(store_); !swept)
    log::warning("cannot prune the history: {}", swept.error().message);
  store_.contents().reset();
  return {};
}

/// Gives up the reserve, and then half of the entries. False when there is nothing more to try.
bool Recorder::make_space(int attempt) {
  if (attempt == 0) state::spend_reserve(std::string(parent_path(workspace_.state_folder())));
  if (attempt == 1) std::ignore = sweep(store_, store_.totals().value_or(Totals()).used / 2);
  return attempt < 2;
}

Result<Recorder::Turn> Recorder::take_turn(const std::stop_token& cancelled) {
  std::unique_lock threads(mutex_);
  FileLock processes = TRY(store_.lock(cancelled));
  // Another process may have changed the store since this one last had it.
  store_.contents().reset();
  return Turn(std::move(threads), std::move(processes));
}

Result<std::vector<Run>> Recorder::catch_up(const Turn& /*turn*/, const std::optional<Dirty>& paths) {
  Runs::All all = TRY(runs_.read());
  if (all.runs.empty()) return {};
  quiet_.clear();
  if (paths) {
    TRY(scan_some(*paths, Attribution(all.runs, "", false)));
  } else {
    Dirty dirty = TRY(take_dirty());
    TRY(scan_all(std::move(dirty), "", false));
  }
  std::erase_if(all.runs, [](const Run& run) { return run.ended_ns.has_value(); });
  return std::move(all.runs);
}

Result<> Recorder::accept(const Turn& /*turn*/, const Dirty& paths) {
  // There is no baseline before the first command.
  return TRY(store_.has_listing(".")) ? scan_some(paths, Attribution({}, "", false)) : Result<>();
}

void Recorder::warm_up(const std::stop_token& stop) {
  std::unique_lock threads(mutex_);
  stop_ = stop;
  // The first command reports a failure.
  std::ignore = look("", false, threads);
  stop_ = {};
}

Result<size_t> Recorder::count_unwatched() {
  std::unique_lock threads(mutex_);
  TRY(look("", false, threads));
  return lookout_.unwatched();
}

}  // namespace cordon::history
