// Random commands, patches, edits from outside and undos, with kills and lost events, against full copies of
// the tree. A command here is the recorder's begin and end around changes that the test makes itself.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>

#include "../patch/scratch_workspace.h"
#include "base/log.h"
#include "base/path.h"
#include "steps.h"
#include "support/dice.h"

namespace cordon::patch {
namespace {

namespace fs = std::filesystem;

/// Each path's type, mode and content.
using FullCopy = std::map<std::string, std::string>;

class HistoryModel {
 public:
  explicit HistoryModel(unsigned seed) : dice_(seed) { restart(); }

  void step() {
    const size_t choice = dice_.below(20);
    if (choice < 7) return command();
    if (choice < 9) return patch();
    if (choice < 12) return edit_from_outside();
    if (choice < 16) return undo();
    if (choice < 17) return restart();
    if (choice < 18) return lose_events();
    if (choice < 19) return killed_command();
    EXPECT_TRUE(history_->collect(std::nullopt));
  }

  /// However things stand, a forced undo can itself be undone.
  void undo_everything() {
    if (last_id() == 0) return;
    const FullCopy now = copy();
    const auto undone = history_->undo({.since_id = 1}, {.force = true});
    ASSERT_TRUE(undone) << undone.error().error.message;
    ASSERT_TRUE(history_->undo({{last_id()}}));
    EXPECT_EQ(copy(), now);
  }

  size_t undos = 0;
  size_t kills = 0;

 private:
  FullCopy copy() const {
    FullCopy all;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(scratch_.project.workspace)) {
      const std::string content = entry.is_symlink()     ? "-> " + fs::read_symlink(entry).native()
                                  : entry.is_directory() ? "/"
                                                         : ": " + support::read_file(entry.path());
      all[std::string(relative_to(entry.path().native(), scratch_.project.workspace))] =
          fmt::format("{:o} {}", static_cast<int>(entry.symlink_status().permissions()), content);
    }
    return all;
  }

  std::string some_path() {
    std::string path = dice_.pick({"a", "b", "c.d", "-e"});
    while (dice_.one_in(2) && path.size() < 8) path += "/" + dice_.pick({"a", "b", "c.d"});
    return path;
  }

  /// What cannot be done, such as writing below a file, is left undone.
  void change_something() {
    const std::string path = scratch_.project.path(some_path());
    const std::string other = scratch_.project.path(some_path());
    const std::string text = fmt::format("{:04}\n", dice_.below(30));
    std::error_code ignored;
    switch (dice_.below(9)) {
      case 0:
        return void(fs::remove_all(path, ignored));
      case 1:
        return fs::rename(path, other, ignored);
      case 2:
        return fs::create_symlink(dice_.pick({"/nowhere/x", "/nowhere/y"}), path, ignored);
      case 3:
        return fs::permissions(path, static_cast<fs::perms>(dice_.one_in(2) ? 0700 : 0755), ignored);
      case 4:
        return void(fs::create_directories(path, ignored));
      default:
        fs::create_directories(parent_path(path), ignored);
        const Fd file(::open(
            path.c_str(),
            O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | (dice_.one_in(3) ? O_APPEND : O_TRUNC), 0644));
        EXPECT_TRUE(!file || write_all(file.get(), text));
    }
  }

  void change_some_things() {
    for (size_t count = dice_.below(6); count > 0; --count) change_something();
  }

  std::unique_ptr<history::History> open() {
    const std::array<std::optional<size_t>, 3> budgets{0, 2, std::nullopt};
    return std::make_unique<history::History>(
        scratch_.workspace, [](std::string_view) { return history::ClaimCheck(); }, scratch_.classes,
        history::RecorderOptions{.max_watches = budgets.at(dice_.below(budgets.size()))});
  }

  /// Two of them take turns, as two daemons would.
  void restart() { other_ = std::exchange(history_, dice_.one_in(2) && other_ ? std::move(other_) : open()); }

  int64_t last_id() const {
    const std::vector<history::Entry> latest = history_->latest(1).value();
    return latest.empty() ? 0 : latest.front().id;
  }

  /// Runs `work`, which must add an entry if and only if it changes the tree.
  void track(const std::function<void()>& work) {
    const int64_t first = last_id() + 1;
    const FullCopy before = copy();
    work();
    ASSERT_EQ(last_id() >= first, copy() != before);
    if (last_id() >= first) states_before_[first] = before;
  }

  void command() {
    track([&] {
      const std::string token = history_->recorder().begin({}).value();
      change_some_things();
      ASSERT_TRUE(history_->recorder().record(token, true));
    });
  }

  /// Gives whether the child was killed before `work` had ended. No connection to the database crosses the
  /// fork.
  bool in_dying_child(const std::function<void(history::History&)>& work, size_t most_steps) {
    history_.reset();
    other_.reset();
    size_t left = dice_.below(most_steps);
    const pid_t child = ::fork();
    if (child == 0) {
      // Its watches are the parent's too, whose events the child must not take.
      [[maybe_unused]] const auto parents = std::exchange(scratch_.classes, nullptr);
      const auto own = open();
      with_steps([&](const Step& /*step*/) { return left-- == 0 ? ::raise(SIGKILL) : 0; },
                 [&] { work(*own); });
      ::_exit(0);
    }
    int status = 0;
    EXPECT_EQ(::waitpid(child, &status, 0), child);
    EXPECT_TRUE(status == 0 || WTERMSIG(status) == SIGKILL) << status;
    history_ = open();
    EXPECT_TRUE(history_->catch_up());
    kills += status == 0 ? 0 : 1;
    return status != 0;
  }

  void killed_command() {
    track([&] {
      const auto run = [&](history::History& own) {
        const std::string token = own.recorder().begin({}).value();
        change_some_things();
        std::ignore = own.recorder().record(token, true);
      };
      in_dying_child(run, 150);
    });
  }

  void patch() {
    const std::string path = some_path();
    const std::string block = dice_.one_in(3) ? fmt::format("*** Delete File: {}\n", path)
                              : dice_.one_in(2)
                                  ? fmt::format("*** Add File: {}\n+new\n", path)
                                  : fmt::format("*** Update File: {}\n+{}\n", path, dice_.below(1000));
    track([&] { std::ignore = apply(*history_, {.text = envelope(block)}); });
  }

  /// An undo to before it would keep it, so the copies from before no longer say what is due.
  void edit_from_outside() {
    const FullCopy before = copy();
    change_some_things();
    if (copy() != before) states_before_.clear();
  }

  void lose_events() {
    track([&] {
      const std::string token = history_->recorder().begin({}).value();
      const int queue = std::stoi(support::read_file("/proc/sys/fs/inotify/max_queued_events"));
      const std::array names{scratch_.project.path("noise"), scratch_.project.path("noise2")};
      support::write_file(names[0], "");
      for (int i = 0; i < std::min(queue, 100'000) / 2 + 2; ++i)
        fs::rename(names.at(i % 2), names.at(1 - i % 2));
      for (const std::string& name : names) fs::remove(name);
      change_some_things();
      ASSERT_TRUE(history_->recorder().record(token, true));
    });
  }

  void undo() {
    if (states_before_.empty()) return;
    const auto [id, wanted] =
        *std::next(states_before_.begin(), static_cast<ptrdiff_t>(dice_.below(states_before_.size())));
    const history::Selection selection{.since_id = id};
    const int64_t next = last_id() + 1;
    const FullCopy before = copy();
    if (dice_.one_in(3)) {
      const bool was_killed =
          in_dying_child([&](history::History& own) { std::ignore = own.undo(selection); }, 400);
      if (was_killed && last_id() < next) {
        EXPECT_EQ(copy(), before);
        return;
      }
    } else {
      const auto undone = history_->undo(selection);
      ASSERT_TRUE(undone) << undone.error().error.message;
    }
    ASSERT_EQ(copy(), wanted) << "since " << id;
    states_before_[next] = before;
    ++undos;
  }

  support::Dice dice_;
  ScratchWorkspace scratch_ = scratch_in_memory();
  std::unique_ptr<history::History> history_;
  std::unique_ptr<history::History> other_;
  /// By the id of the entry that followed.
  std::map<int64_t, FullCopy> states_before_;
};

TEST(Model, EveryUndoGivesTheTreeThatACopyRemembers) {
  log::set_level(log::Level::error);
  size_t undos = 0;
  size_t kills = 0;
  for (const unsigned seed : support::seeds(25)) {
    HistoryModel model(seed);
    for (int step = 0; step < 60 && !HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      model.step();
    }
    SCOPED_TRACE(fmt::format("seed {}", seed));
    if (!HasFailure()) model.undo_everything();
    undos += model.undos;
    kills += model.kills;
  }
  log::set_level(log::Level::info);
  EXPECT_GT(undos, 0U);
  EXPECT_GT(kills, 0U);
  fmt::print("{} undos, {} kills\n", undos, kills);
}

}  // namespace
}  // namespace cordon::patch
