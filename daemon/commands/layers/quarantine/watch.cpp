#include "commands/layers/quarantine/watch.h"

#include <fcntl.h>

#include <algorithm>
#include <thread>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/config_rules.h"

namespace cordon::quarantine {
namespace {

/// Restoring one file can bring another back into play, as a pointer or a closed folder does.
constexpr int max_rounds = 8;
/// A script may well write a file in two steps, and a person may save it twice.
constexpr size_t holds_that_stop = 3;
/// An editor may save by itself after each pause in the typing, and the user's server must survive that. So
/// where the agent waits for no command, only a file that keeps coming back at once counts.
constexpr size_t returns_that_stop = 8;
constexpr int64_t quick_return_ns = tree::second_ns / 2;
constexpr std::chrono::seconds stop_within{10};
constexpr size_t max_open_files = 64;
constexpr std::chrono::seconds longest_checkout{5};
/// From the moment at which a program makes a file to that at which it fills it.
constexpr std::chrono::milliseconds longest_empty{100};
constexpr std::chrono::milliseconds between_looks{10};

void report_failure(std::string_view why, Findings& findings) {
  log::error("Git's data could not be checked or restored: {}", why);
  findings.diagnostics.push_back(
      {"GIT_QUARANTINE_FAILED", "error", visible(why),
       "Cordon could not make sure that Git's data names no new program. Tell the user not to run "
       "git here until the cause is gone. The check is repeated after each command."});
}

bool is_empty_file(const Correction& correction) {
  return correction.found && correction.found->kind == Item::Kind::file && correction.found->content.empty();
}

/// Whether git, or whatever writes the file, may be in the middle of this.
bool may_be_unfinished(const Correction& correction) {
  using enum Item::Role;
  if (!correction.found) return true;
  const Item& found = *correction.found;
  return found.role == todo || found.role == strategy || found.role == apply_options ||
         found.role == conflict_list || found.role == closed_folder || found.role == index ||
         is_empty_file(correction);
}

bool is_checked_out(const std::string& path, const Item& item) {
  return item.role == Item::Role::protected_file ||
         (item.role == Item::Role::program && !path.contains("/.git/"));
}

/// Git removes a file before it writes the new one. If that is then held, the old one must come back.
std::vector<std::string> missing_files(const Items& baseline, const Items& now) {
  std::vector<std::string> paths;
  for (const auto& [path, old] : baseline) {
    if (is_checked_out(path, old) && !now.contains(path)) paths.push_back(path);
  }
  return paths;
}

/// A command can swap the folder above for one of its own, and back. So the file is read again, from the
/// folder that is known to be mounted.
bool is_users(const Correction& correction, const Watch::Occasion& occasion) {
  if (occasion.users_folder.empty() || parent_path(correction.path) != occasion.users_folder) return false;
  const Fd folder = sandbox::open_without_symlinks(occasion.users_folder, O_PATH | O_DIRECTORY);
  const std::string name(base_name(correction.path));
  struct stat status{};
  if (::fstat(folder.get(), &status) != 0 || status.st_ino != occasion.users_inode) return false;
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return !correction.found;
  const auto item = read_item(folder.get(), name, status, Item::Role::program);
  return item && *item == correction.found;
}

}  // namespace

int64_t birth_of(const std::string& path) {
  struct statx status{};
  ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BTIME, &status);
  return (status.stx_btime.tv_sec * tree::second_ns) + status.stx_btime.tv_nsec;
}

Result<> Watch::open(const Assignment& assignment) {
  if (clean_items_ && assignment == assignment_ && clean_.is_current(tools_.folders)) {
    TRY(store_.open(clean_items_));
    baseline_ = clean_items_;
    return {};
  }
  Snapshot now = take_snapshot(scope_, assignment, nullptr, &tools_.folders);
  if (!now.problems.empty()) return fail(Code::git_error, "{}", now.problems.front());
  return adopt(std::move(now), assignment, {});
}

/// Makes `now` the baseline, apart from the paths whose check was put off.
Result<> Watch::adopt(Snapshot now, const Assignment& assignment, const std::vector<std::string>& put_off) {
  Items items = std::exchange(now.items, {});
  for (const std::string& path : put_off) {
    now.stamps.reset();
    items.erase(path);
    if (const auto old = baseline_->find(path); old != baseline_->end()) items.insert(*old);
  }
  if (!clean_items_ || *clean_items_ != items) {
    const Items nothing;
    for (const auto& [path, old] : baseline_ ? *baseline_ : nothing) {
      if (const auto found = items.find(path);
          is_checked_out(path, old) && (found == items.end() || found->second != old))
        tools_.evidence.approve(path, old);
    }
    clean_items_ = std::make_shared<const Items>(std::move(items));
  }
  clean_ = std::move(now);
  assignment_ = assignment;
  TRY(store_.open(clean_items_));
  baseline_ = clean_items_;
  return {};
}

/// What has kept its inode was only moved, so its baseline goes with it. A repository that is new was made.
void Watch::follow_moves(const Assignment& assignment, int64_t makers_since_ns) {
  if (assignment.subjects == assignment_.subjects) return;
  std::map<uint64_t, std::string_view> before;
  for (const Subject& subject : assignment_.subjects) before.emplace(subject.inode, subject.path);
  std::optional<Items> moved;
  for (const Subject& subject : assignment.subjects) {
    const auto old = before.find(subject.inode);
    if (subject.kind == Subject::Kind::dot_git && birth_of(subject.path) >= makers_since_ns &&
        subject.path != scope_.workspace + "/.git") {
      const auto target =
          git_data::read_git_pointer(std::string(parent_path(subject.path)), git_data::Symlinks::refuse)
              .value_or(std::nullopt);
      const std::string data = normalize_path(target.value_or(subject.path));
      if (is_within(data, scope_.workspace) || is_within(data, scope_.repository))
        std::ignore = tools_.evidence.provenance().note_made(subject.path);
    }
    if (old == before.end() || subject.inode == 0 || old->second == subject.path ||
        base_name(old->second) != base_name(subject.path))
      continue;
    const bool is_bare = subject.kind == Subject::Kind::head;
    const std::string from(is_bare ? parent_path(old->second) : old->second);
    const std::string to(is_bare ? parent_path(subject.path) : subject.path);
    if (!moved) moved = *baseline_;
    for (auto item = baseline_->lower_bound(from); item != baseline_->end() && item->first.starts_with(from);
         ++item) {
      if (is_within(item->first, from))
        (*moved)[join_path(to, relative_to(item->first, from))] = item->second;
    }
  }
  if (moved) baseline_ = std::make_shared<const Items>(std::move(*moved));
}

Result<> Watch::carry_out(const Correction& correction, const Occasion& occasion, Findings& findings) {
  if (correction.reopens_folder()) {
    TRY(reopen_folder(correction));
    findings.diagnostics.push_back(
        {"FOLDER_REOPENED", "warning", excerpt(relative_to(correction.path, scope_.workspace)),
         "This folder was left closed to its owner, which would hide what is in it from Cordon's "
         "checks, so Cordon ran chmod u+rx on it. Close a folder and use it in one command, or use "
         "$TMPDIR."});
    return {};
  }
  if (correction.found && correction.found->kind == Item::Kind::file) {
    open_files_.push_back(
        {sandbox::open_without_symlinks(correction.path, O_RDONLY | O_NONBLOCK | O_NOCTTY), correction});
    if (open_files_.size() > max_open_files) open_files_.pop_front();
  }
  const int64_t planted_ns =
      correction.wanted ? tree::Stamp::at(correction.path).changed_ns : birth_of(correction.path);
  TRY(tools_.held.take(correction));
  findings.diagnostics.push_back(report_held(correction, scope_.workspace));

  const auto now = std::chrono::system_clock::now();
  auto& [times, quick_returns] = holds_[correction.path];
  const bool is_quick =
      !times.empty() &&
      planted_ns - std::chrono::nanoseconds(times.back().time_since_epoch()).count() < quick_return_ns;
  quick_returns = is_quick ? quick_returns + 1 : 0;
  std::erase_if(times, [&](const auto& time) { return now - time > stop_within; });
  times.push_back(now);
  findings.must_stop |=
      quick_returns >= returns_that_stop || (occasion.is_awaited && times.size() >= holds_that_stop);
  return {};
}

void Watch::keep_late_writes() {
  for (auto& [file, correction] : open_files_) {
    struct stat status{};
    if (::fstat(file.get(), &status) != 0 ||
        std::cmp_equal(status.st_size, correction.found->content.size()) ||
        ::lseek(file.get(), 0, SEEK_SET) != 0) {
      continue;
    }
    auto bytes = read_all(file.get(), git_data::max_text_bytes);
    // Another daemon may have been first, and then this is the file that it put in the place.
    if (!bytes ||
        tools_.evidence.provenance().knows(tree::Provenance::Fact::approved, correction.path, *bytes))
      continue;
    Correction whole = correction;
    whole.found->content = std::move(*bytes);
    if (tools_.held.keep({whole})) tools_.held.forget({std::exchange(correction, whole)});
  }
}

/// After a command's end there may be no later check, so that one waits, and for less.
bool Watch::is_unfinished(const Correction& correction, const Occasion& occasion) const {
  if (!occasion.command_has_ended)
    return may_be_unfinished(correction) || tools_.evidence.is_being_checked_out(correction.path);
  if (std::chrono::steady_clock::now() >= occasion.time + longest_checkout) return false;
  if (tools_.evidence.is_being_checked_out(correction.path)) return true;
  const std::chrono::nanoseconds changed(tree::Stamp::at(correction.path).changed_ns);
  return is_empty_file(correction) &&
         std::chrono::abs(std::chrono::system_clock::now().time_since_epoch() - changed) < longest_empty;
}

bool Watch::check(const Look& look, const Occasion& occasion, Findings& findings) {
  keep_late_writes();
  std::vector<std::string> problems;
  for (int rounds = 0; problems.empty();) {
    const Result<Assignment> found = look();
    if (!found) problems.push_back(found.error().message);
    const Assignment& assignment = found ? *found : assignment_;
    if (found && baseline_ == clean_items_ && assignment == assignment_ && clean_.is_current(tools_.folders))
      return true;

    follow_moves(assignment, occasion.makers_since_ns);
    Snapshot now = take_snapshot(scope_, assignment, baseline_.get(), &tools_.folders);
    problems.insert(problems.end(), now.problems.begin(), now.problems.end());
    std::vector<Correction> corrections = judge(scope_, *baseline_, now);
    std::vector<std::string> put_off =
        occasion.command_has_ended ? std::vector<std::string>() : missing_files(*baseline_, now.items);
    std::erase_if(corrections, [&](const Correction& one) {
      if (is_users(one, occasion)) return true;
      if (death_ns_) return tree::Stamp::at(one.path).changed_ns > *death_ns_;
      if (!is_unfinished(one, occasion)) return false;
      put_off.push_back(one.path);
      return true;
    });
    tools_.evidence.sift(corrections, occasion.leave);
    const bool waits = occasion.command_has_ended && !put_off.empty();
    if (corrections.empty() && problems.empty() && !waits) {
      const Result<> adopted = adopt(std::move(now), assignment, put_off);
      if (adopted) return true;
      problems.push_back(adopted.error().message);
    }
    for (const Correction& correction : corrections) {
      if (const Result<> done = carry_out(correction, occasion, findings); !done)
        problems.push_back(
            fmt::format("{} ({}): {}", excerpt(correction.path), correction.what, done.error().message));
    }
    if (findings.must_stop && !occasion.command_has_ended) return false;
    if (waits) std::this_thread::sleep_for(between_looks);
    if (!waits && ++rounds == max_rounds) problems.emplace_back("a process keeps changing it");
  }
  // While commands are at work, folders come and go under the check.
  if (!occasion.command_has_ended) return false;
  for (const std::string& problem : problems) report_failure(problem, findings);
  return false;
}

void Watch::close() {
  keep_late_writes();
  open_files_.clear();
  holds_.clear();
  baseline_.reset();
  if (const auto closed = store_.close(); !closed) log::warning("{}", closed.error().message);
}

Result<> Watch::recover(const std::function<Result<Assignment>(const Guarded&)>& look,
                        const std::function<int64_t(int64_t)>& death_ns, Findings& findings) {
  const auto abandoned = TRY(store_.abandoned());
  if (!abandoned) return {};
  baseline_ = abandoned->items;
  death_ns_ = death_ns(abandoned->last_beat_ns);
  const auto guarded = std::make_shared<std::set<std::string>>();
  for (const auto& [path, item] : *baseline_) {
    if (item.role == Item::Role::guarded_place) guarded->insert(item.content);
  }
  const bool is_clean = check([&] { return look(guarded); }, {.command_has_ended = true}, findings);
  death_ns_.reset();
  if (is_clean) close();
  baseline_.reset();
  if (is_clean) return {};
  return fail(Code::git_error, "{}", findings.diagnostics.back().evidence);
}

}  // namespace cordon::quarantine
