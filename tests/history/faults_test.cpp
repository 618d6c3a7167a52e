// The commit under an error, a kill or an outside write at each of its steps. The changes are made with
// patches.

#include <sys/wait.h>
#include <sys/xattr.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "../patch/scratch_workspace.h"
#include "base/log.h"
#include "base/path.h"
#include "history/commit/journal.h"
#include "steps.h"
#include "support/machine.h"

namespace cordon::patch {
namespace {

/// The parameter says whether the filesystem has RENAME_EXCHANGE and RENAME_NOREPLACE.
class Faults : public testing::TestWithParam<bool> {
 protected:
  enum Fault { death = 0, io_error = EIO, no_space = ENOSPC };

  const Snapshot old_tree{{"edit", "1\n"}, {"gone/", ""}, {"gone/file", "2\n"}, {"run*", "3\n"}};
  const Snapshot new_tree{{"edit", "one\n"}, {"gone", "4\n"}, {"new/", ""}, {"new/run*", "3\n"}};
  const std::string mixed = envelope(
      "*** Update File: edit\n-1\n+one\n*** Delete File: gone/file\n*** Add File: gone\n+4\n"
      "*** Update File: run\n*** Move to: new/run\n");

  // Each recovery is logged, and there are thousands.
  void SetUp() override { log::set_level(log::Level::error); }
  void TearDown() override { log::set_level(log::Level::info); }

  void start_over() {
    scratch.reset(old_tree);
    ::setxattr(scratch.project.path("edit").c_str(), "user.note", "x", 1, 0);
    // The path classes read what has changed since their last call. Left to the patch, that would renumber
    // its steps.
    EXPECT_TRUE(scratch.classes->for_writing());
    EXPECT_TRUE(scratch.history.lock());
  }

  /// Runs `body`, asking `decide` about each step by its number. Gives the steps that it reached.
  std::vector<Step> run(const std::function<void()>& body, const std::function<int(size_t)>& decide) const {
    std::vector<Step> steps;
    with_steps(
        [&](const Step& step) {
          if (step.flags != 0 && !GetParam()) return EINVAL;
          steps.push_back({.call = step.call, .alters = step.alters});
          return decide(steps.size() - 1);
        },
        body);
    return steps;
  }

  std::vector<Step> steps_of(const std::function<void()>& body) const {
    return run(body, [](size_t) { return 0; });
  }

  /// Nothing more takes effect from step `at` on, which leaves on disk what death would, without a process.
  void cut_off(size_t at, const std::function<void()>& body) const {
    run(body, [&](size_t step) { return step >= at ? EIO : 0; });
  }

  void inject(Fault fault, size_t at, const std::function<void()>& body) const {
    if (fault != death) {
      run(body, [&](size_t step) { return step == at ? fault : 0; });
      return;
    }
    const pid_t child = ::fork();
    if (child == 0) {
      run(body, [&](size_t step) { return step == at ? ::raise(SIGKILL) : 0; });
      ::_exit(0);
    }
    int status = 0;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_TRUE(WIFSIGNALED(status));
  }

  /// After a recovery the tree is all old or all new, and the history agrees.
  Snapshot settled() {
    steps_of(recover);
    EXPECT_TRUE(recovered) << recovered.error().message;
    EXPECT_FALSE(history::Journal::may_have_unfinished(scratch.workspace.state_folder()));
    Snapshot tree = scratch.tree();
    EXPECT_EQ(tree, scratch.history.latest(2).value().empty() ? old_tree : new_tree);
    return tree;
  }

  std::vector<Step> patch_steps() {
    // The first call also makes the state folder.
    EXPECT_TRUE(scratch.history.lock());
    start_over();
    return steps_of(apply);
  }

  ScratchWorkspace scratch = scratch_in_memory();
  Applied applied;
  Result<> recovered;
  const std::function<void()> apply = [this] { applied = scratch.apply(mixed); };
  const std::function<void()> recover = [this] { recovered = scratch.history.recover(); };
};

TEST_P(Faults, AnErrorAtAnyStepLeavesAllOldOrAllNew) {
  const std::vector<Step> steps = patch_steps();
  std::map<std::string, int> outcomes;
  for (size_t at = 0; at < steps.size() && !HasFailure(); ++at) {
    for (const Fault fault : {io_error, no_space}) {
      SCOPED_TRACE(fmt::format("errno {} at step {}, {}", static_cast<int>(fault), at, steps[at].call));
      start_over();
      inject(fault, at, apply);
      ++outcomes[code_of(applied)];
      // Only a patch that says so may leave anything for recovery.
      if (!applied || applied->warnings.empty()) {
        EXPECT_EQ(scratch.tree(), applied ? new_tree : old_tree) << render(applied);
      }
      if (!applied && fault == no_space) {
        EXPECT_EQ(code_of(applied), "NO_SPACE") << render(applied);
      }
      EXPECT_EQ(settled(), applied ? new_tree : old_tree);
    }
  }
  EXPECT_GT(outcomes["NO_SPACE"], 50);
  EXPECT_GT(outcomes["ok"], 10);
}

TEST_P(Faults, DeathAtAnyStepLeavesAllOldOrAllNew) {
  const std::vector<Step> steps = patch_steps();
  std::set<Snapshot> interrupted;
  std::set<Snapshot> ends;
  for (size_t at = 0; at < steps.size() && !HasFailure(); ++at) {
    SCOPED_TRACE(fmt::format("step {}, {}", at, steps[at].call));
    start_over();
    inject(death, at, apply);
    interrupted.insert(scratch.tree());
    ends.insert(settled());
  }
  EXPECT_GT(interrupted.size(), 20U);
  EXPECT_EQ(ends.size(), 2U);
}

TEST_P(Faults, AFaultAtAnyStepOfAnyRecoveryIsSurvived) {
  const std::vector<Step> steps = patch_steps();
  size_t trials = 0;
  // What a death leaves on disk depends only on the altering steps before it.
  for (size_t died = 0; died < steps.size(); ++died) {
    if (!steps[died].alters) continue;
    start_over();
    cut_off(died, apply);
    const std::vector<Step> recovery = steps_of(recover);
    const Snapshot expected = scratch.tree();
    for (size_t at = 0; at < recovery.size() && !HasFailure(); ++at) {
      for (const Fault fault : {io_error, no_space, death}) {
        if (!recovery[at].alters && (fault != io_error || !GetParam())) continue;
        SCOPED_TRACE(fmt::format("death at {}, then fault {} at {}, {}", died, static_cast<int>(fault), at,
                                 recovery[at].call));
        start_over();
        cut_off(died, apply);
        inject(fault, at, recover);
        EXPECT_EQ(settled(), expected);
        ++trials;
      }
    }
  }
  EXPECT_GT(trials, 300U);
}

TEST_P(Faults, RecoveryRestoresFromTheJournalWhenTheTemporaryFilesAreGone) {
  const std::vector<Step> steps = patch_steps();
  for (size_t died = 0; died < steps.size() && !HasFailure(); ++died) {
    // Half-way through three renames, only the temporary files tell a missing file from a deleted one.
    if (!steps[died].alters || (!GetParam() && steps[died].call == "renameat2")) continue;
    SCOPED_TRACE(died);
    start_over();
    cut_off(died, apply);
    for (const auto& [path, bytes] : scratch.tree()) {
      if (path.starts_with(".cordon-"))
        ::unlink(scratch.project.path(path.substr(0, path.find('*'))).c_str());
    }
    settled();
  }
}

TEST_P(Faults, RecoveryKeepsWhatWasWrittenSince) {
  const std::vector<Step> steps = patch_steps();
  for (size_t died = 0; died < steps.size() && !HasFailure(); ++died) {
    if (!steps[died].alters) continue;
    SCOPED_TRACE(died);
    start_over();
    cut_off(died, apply);
    for (const char* path : {"edit", "run", "new/run"}) scratch.project.write(path, "mine\n");
    steps_of(recover);
    EXPECT_TRUE(recovered);
    for (const char* path : {"edit", "run", "new/run"}) EXPECT_EQ(scratch.project.read(path), "mine\n");
    for (const auto& [path, bytes] : scratch.tree()) EXPECT_FALSE(path.contains(".cordon-")) << path;
  }
}

TEST_P(Faults, AnOutsideWriteAtAnyStepIsNeverLost) {
  const std::vector<Step> steps = patch_steps();
  std::map<std::string, int> outcomes;
  for (size_t at = 0; at < steps.size() && !HasFailure(); ++at) {
    for (const std::string path : {"edit", "run", "new/run"}) {
      SCOPED_TRACE(fmt::format("{} at step {}, {}", path, at, steps[at].call));
      start_over();
      const auto write = [&](size_t step) {
        if (step != at) return 0;
        // In place, and as an editor does it, by turns.
        scratch.project.write(at % 2 == 0 ? path : path + "~", "1\nmine\n");
        if (at % 2 != 0)
          ::rename(scratch.project.path(path + "~").c_str(), scratch.project.path(path).c_str());
        return 0;
      };
      run(apply, write);
      ++outcomes[code_of(applied)];
      const Snapshot tree = scratch.tree();
      const auto is_mine = [](const auto& file) { return file.second.ends_with("mine\n"); };
      // Without RENAME_NOREPLACE, a file made between the check and the rename is replaced.
      if (!GetParam() && steps[at].call == "renameat2") continue;
      EXPECT_EQ(std::ranges::count_if(tree, is_mine), 1) << testing::PrintToString(tree);
      if (!applied) {
        EXPECT_TRUE(scratch.project.read(path).ends_with("mine\n"));
        EXPECT_EQ(scratch.project.read("gone/file"), "2\n");
      }
      for (const auto& [name, bytes] : tree) EXPECT_FALSE(base_name(name).starts_with(".cordon-")) << name;
    }
  }
  EXPECT_GT(outcomes["PATCH_CONFLICT"], 50);
  EXPECT_GT(outcomes["ok"], 10);
}

TEST_P(Faults, AFolderSwappedForASymlinkAtAnyStepLeadsNowhere) {
  const Snapshot files{{"d/edit", "1\n"}, {"d/gone", "2\n"}};
  const std::string text =
      envelope("*** Update File: d/edit\n-1\n+one\n*** Delete File: d/gone\n*** Add File: d/e/new\n+3\n");
  const std::string outside = scratch.project.outside();
  for (const auto& [path, bytes] : files) support::write_file(outside + path.substr(1), bytes);
  const Snapshot canaries = snapshot_of(outside);
  bool swapped = true;
  size_t at = 0;
  for (; swapped && !HasFailure(); ++at) {
    scratch.reset(files);
    swapped = false;
    const auto swap = [&](size_t step) {
      if (step != at) return 0;
      const std::string folder = scratch.project.path("d");
      swapped = ::rename(folder.c_str(), (folder + ".moved").c_str()) == 0 &&
                ::symlink(outside.c_str(), folder.c_str()) == 0;
      return 0;
    };
    run([&] { applied = scratch.apply(text); }, swap);
    EXPECT_EQ(code_of(scratch.apply(envelope("*** Add File: next\n"))), "ok") << at;
    EXPECT_EQ(snapshot_of(outside), canaries) << at;
  }
  EXPECT_GT(at, 50U);
}

INSTANTIATE_TEST_SUITE_P(Renames, Faults, testing::Bool(),
                         [](const auto& each) { return each.param ? "Atomic" : "Plain"; });

TEST(Durability, EachStageIsSyncedBeforeTheNextBegins) {
  ScratchWorkspace scratch(Snapshot{{"a", "1\n"}});
  ASSERT_TRUE(scratch.history.lock());
  std::string order;
  const auto note = [&](const Step& step) {
    if (step.call == "fsync" || step.call == "write" || step.call == "unlinkat")
      order += fmt::format("{} ", step.call);
    if (step.call == "renameat2") order += fmt::format("->{} ", step.name.substr(0, step.name.find('-')));
    return 0;
  };
  with_steps(note, [&] { EXPECT_TRUE(scratch.apply(envelope("*** Update File: a\n-1\n+2\n"))); });
  EXPECT_EQ(order,
            "write fsync fsync write fsync ->swapping fsync ->a fsync ->committed fsync unlinkat unlinkat "
            "unlinkat fsync unlinkat ");
}

TEST(Durability, TwoHundredKillsOfTheRealProgramLeaveAllOldOrAllNew) {
  Snapshot old_tree{{"d/", ""}};
  std::string blocks;
  for (int i = 0; i < 5; ++i) {
    for (const char* name : {"edit", "gone", "move"}) old_tree[fmt::format("d/{}{}", name, i)] = "old\n";
    blocks += fmt::format(
        "*** Update File: d/edit{0}\n-old\n+new\n*** Delete File: d/gone{0}\n"
        "*** Update File: d/move{0}\n*** Move to: e/{0}\n*** Add File: f/{0}/new\n+new\n",
        i);
  }
  ScratchWorkspace scratch = scratch_in_memory();
  scratch.reset(old_tree);
  const std::string file = scratch.project.outside() + "/patch";
  support::write_file(file, envelope(blocks));
  ASSERT_EQ(scratch.project.cordon({"patch", file}).status, 0);
  const Snapshot new_tree = scratch.tree();

  // The delay adapts, so that kills fall all over the patch whatever the machine's speed.
  std::mt19937 random(1);
  double span_us = 2000;
  int half_done = 0;
  for (int kill = 0; kill < 200; ++kill) {
    scratch.reset(old_tree);
    support::Child child({support::cordon_program(), "patch", file}, scratch.project.environment,
                         scratch.project.workspace);
    const auto deadline = std::chrono::steady_clock::now() + support::patience;
    // The store is made last, so with it there the patch has been missed.
    while (std::filesystem::is_empty(scratch.journal()) &&
           !support::exists(scratch.workspace.state_folder() + "/history/history.db") &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    std::this_thread::sleep_for(
        std::chrono::duration<double, std::micro>(std::uniform_real_distribution(0.0, span_us)(random)));
    ::kill(child.pid(), SIGKILL);
    child.wait();
    const Snapshot left = scratch.tree();
    half_done += left != old_tree && left != new_tree ? 1 : 0;
    span_us *= left == new_tree ? 0.8 : 1.05;
    ASSERT_TRUE(scratch.history.recover());
    ASSERT_EQ(scratch.tree(), scratch.history.latest(1).value().empty() ? old_tree : new_tree) << kill;
  }
  EXPECT_GT(half_done, 10);
  RecordProperty("half_done", half_done);
}

}  // namespace
}  // namespace cordon::patch
