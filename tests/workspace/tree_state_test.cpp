#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <map>
#include <set>

#include <gmock/gmock.h>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "support/dice.h"
#include "support/project.h"
#include "workspace/tree/path_classes.h"
#include "workspace/tree/state.h"

namespace cordon::tree {
namespace {

/// As the path classes have it.
Coverage classed_names() {
  const auto wants = [](std::string_view path, Type type) {
    return type == Type::sealed || path.ends_with(".git") ||
           (type != Type::folder &&
            (policy::is_protected_file(path) || policy::secrecy_of(path) != policy::Secrecy::none));
  };
  return {.wants = wants, .skips_dependencies = true, .follows_writes = false};
}

using testing::ElementsAre;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

/// "+path" for what was added, "~path" for what was modified, and "-path" for what was removed.
Lines describe(const std::vector<Change>& changes) {
  Lines lines;
  for (const Change& change : changes)
    lines.push_back("+~-"[static_cast<int>(change.kind())] + change.path());
  return lines;
}

/// The parameter is how many watches there are.
class WithWatches : public testing::TestWithParam<size_t> {
 protected:
  Coverage limited(Coverage coverage) const {
    coverage.max_watches = GetParam();
    return coverage;
  }

  /// Makes more events than inotify keeps, so that the next ones are lost. It leaves no file.
  bool overflow_the_queue() const {
    const std::string limit = read_file_at(AT_FDCWD, "/proc/sys/fs/inotify/max_queued_events", kib).value();
    const int events = parse_integer<int>(trim(limit)).value();
    if (events > 200'000) return false;
    const std::array names{project.path("noise0"), project.path("noise1")};
    project.write("noise0", "");
    int renames = 0;
    for (; 2 * renames <= events; ++renames)
      EXPECT_EQ(::rename(names.at(renames % 2).c_str(), names.at(1 - (renames % 2)).c_str()), 0);
    return ::unlink(names.at(renames % 2).c_str()) == 0;
  }

  support::Project project;
  workspace::Workspace workspace =
      workspace::Workspace::open(project.workspace, {project.home(), project.home() + "/.config",
                                                     project.home() + "/.state", project.home() + "/.cache"})
          .value();
};

class ClassedNames : public WithWatches {
 protected:
  Lines found() {
    const TreeState::Snapshot snapshot = state.snapshot().value();
    Lines paths;
    for (const Entry& entry : *snapshot.entries) paths.push_back(entry.path);
    return paths;
  }

  TreeState state{workspace, limited(classed_names())};
};

TEST_P(ClassedNames, FollowsEveryKindOfChange) {
  project.sh("mkdir -p a/b/.git/x c; touch a/b/.env a/b/.git/x/.env a/plain; ln -s a link");
  EXPECT_THAT(found(), ElementsAre("a/b/.env", "a/b/.git"));
  project.sh("mv a c/moved; touch c/moved/b/.envrc");
  EXPECT_THAT(found(), ElementsAre("c/moved/b/.env", "c/moved/b/.envrc", "c/moved/b/.git"));
  project.sh("cd c/moved/b; rm -r .git; mv .envrc other; mkdir -p d/e; touch d/e/id_rsa");
  EXPECT_THAT(found(), ElementsAre("c/moved/b/.env", "c/moved/b/d/e/id_rsa"));
  project.sh("mv c ../outside/c; mkdir c; touch ../outside/c/.env");
  EXPECT_THAT(found(), IsEmpty());
  project.sh("touch c/tasks.json; mv c .vscode");
  EXPECT_THAT(found(), ElementsAre(".vscode/tasks.json"));
}

TEST_P(ClassedNames, KeepsWatchingFoldersThatSwapNames) {
  project.sh("mkdir -p a/x b/y a.b");
  EXPECT_THAT(found(), IsEmpty());
  project.sh("mv a t; mv b a; mv t b");
  EXPECT_THAT(found(), IsEmpty());
  project.sh("touch a/y/.env b/x/.env a.b/.env");
  EXPECT_THAT(found(), ElementsAre("a.b/.env", "a/y/.env", "b/x/.env"));
}

TEST_P(ClassedNames, FollowsAWorkspaceThatIsMadeAnew) {
  project.write("old/.env", "");
  EXPECT_THAT(found(), ElementsAre("old/.env"));
  project.sh("here=$PWD; cd ..; mv $here outside/was; mkdir $here; touch $here/.netrc");
  EXPECT_THAT(found(), ElementsAre(".netrc"));
}

TEST_P(ClassedNames, MissesNothingWhenTheQueueOverflows) {
  EXPECT_THAT(found(), IsEmpty());
  if (!overflow_the_queue()) GTEST_SKIP() << "the inotify queue is too long to fill";
  project.write("late/.env", "");
  EXPECT_THAT(found(), ElementsAre("late/.env"));
  project.write("late/.netrc", "");
  EXPECT_THAT(found(), ElementsAre("late/.env", "late/.netrc"));
}

class ChangesSince : public WithWatches {
 protected:
  void start(Coverage coverage = {.skips_ignored = true}) {
    seen = state.emplace(workspace, limited(std::move(coverage))).mark().value();
  }

  /// What has changed since the last call.
  Lines news(Look look = Look::events) {
    const TreeState::Changes changes = state->changes_since(*seen, look).value();
    seen = changes.until;
    return describe(changes.list);
  }

  /// A shared mapping of a file's first byte. No descriptor stays open.
  auto map_byte(const std::string& path) const {
    const Fd file(::open(project.path(path).c_str(), O_RDWR | O_CLOEXEC));
    void* byte = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (byte == MAP_FAILED) throw std::runtime_error("cannot map " + path);
    const auto unmap = [](char* mapped) { ::munmap(mapped, 1); };
    return std::unique_ptr<char, decltype(unmap)>(static_cast<char*>(byte));
  }

  std::optional<TreeState> state;
  std::optional<Mark> seen;
};

TEST_P(ChangesSince, GivesTheKindOfEachChange) {
  project.sh("mkdir gone kept; touch gone/a kept/edited kept/mode same turns; ln -s same link");
  start();
  EXPECT_THAT(news(), IsEmpty());
  project.sh(
      "rm -r gone turns; mkdir turns; touch turns/b; echo more >> kept/edited; chmod +x kept/mode; "
      "ln -sf kept link; touch passing; rm passing");
  EXPECT_THAT(news(),
              ElementsAre("-gone", "-gone/a", "~kept/edited", "~kept/mode", "~link", "~turns", "+turns/b"));
  project.sh("touch kept; cat same; : >> same");
  EXPECT_THAT(news(Look::everywhere), IsEmpty());
  project.sh("chmod 700 kept");
  EXPECT_THAT(news(), ElementsAre("~kept"));
}

TEST_P(ChangesSince, FollowsWhatGitIgnores) {
  project.sh("git init -q; mkdir -p out sub; touch out/a sub/b sub/c; echo out > .gitignore");
  start();
  project.sh("touch out/later; echo b > sub/.gitignore");
  EXPECT_THAT(news(), ElementsAre("+sub/.gitignore", "-sub/b"));
  project.sh("git add -f out/a");
  EXPECT_THAT(news(), ElementsAre("+out", "+out/a"));
  project.sh("mkdir -p .git/info; echo c >> .git/info/exclude");
  EXPECT_THAT(news(), ElementsAre("-sub/c"));
  project.sh("git init -q sub");
  EXPECT_THAT(news(), ElementsAre("+sub/c"));
  project.sh("mkdir -p ~/.config/git; echo c > ~/.config/git/ignore");
  EXPECT_THAT(news(), ElementsAre("-sub/c"));
}

TEST_P(ChangesSince, SeesASecondWriteThatLeavesTheStampAsItWas) {
  project.write("data", "0");
  // Only the first write to a mapped page sets the time, so the second is as if it fell in the same tick.
  auto byte = map_byte("data");
  *byte = '1';
  start({.tick = std::chrono::hours(1)});
  *byte = '2';
  EXPECT_THAT(news(Look::everywhere), ElementsAre("~data"));
  *byte = '3';
  byte.reset();
  EXPECT_THAT(news(), ElementsAre("~data"));
  EXPECT_THAT(news(Look::everywhere), IsEmpty());
}

TEST_P(ChangesSince, LookingEverywhereSeesAWriteThroughAHardLink) {
  project.write("test.sh", "false");
  start();
  project.sh("ln test.sh ../outside/link; echo true > ../outside/link; rm ../outside/link");
  EXPECT_THAT(news(Look::everywhere), ElementsAre("~test.sh"));
}

TEST_P(ChangesSince, LosesNothingToACallThatFails) {
  project.sh("mkdir top; touch top/a top/b");
  start({.top = "top"});
  project.sh("mv top away");
  EXPECT_FALSE(state->changes_since(*seen));
  project.sh("rm away/a; touch away/c; mv away top");
  EXPECT_THAT(news(), ElementsAre("-top/a", "+top/c"));
}

TEST_P(ChangesSince, SealsAFolderWhileItCannotBeRead) {
  if (::geteuid() == 0) GTEST_SKIP() << "root can read every folder";
  project.write("folder/a", "");
  start();
  project.sh("chmod 0 folder");
  EXPECT_THAT(news(), ElementsAre("~folder", "-folder/a"));
  EXPECT_EQ(state->snapshot().value().entries->at(0).type, Type::sealed);
  project.sh("chmod 755 folder");
  EXPECT_THAT(news(), ElementsAre("~folder", "+folder/a"));
}

/// Changes a tree at random, and checks tree states against full copies of it.
class TreeModel : public WithWatches {
 protected:
  /// All that is known of each path: mode, and for all but folders, bytes or target, inode and change time.
  using Copy = std::map<std::string, std::string>;

  Copy copy_tree(const std::set<std::string>& skipped_names) const {
    namespace fs = std::filesystem;
    Copy copy;
    for (fs::recursive_directory_iterator each(project.workspace); each != fs::end(each); ++each) {
      if (each->path().filename() == ".git" || skipped_names.contains(each->path().filename())) {
        each.disable_recursion_pending();
        continue;
      }
      const std::string path(relative_to(each->path().native(), project.workspace));
      struct stat status{};
      EXPECT_EQ(::lstat(each->path().c_str(), &status), 0);
      copy[path] = fmt::format("{:o}", status.st_mode);
      if (S_ISDIR(status.st_mode)) continue;
      copy[path] +=
          fmt::format(" {} {} {}", status.st_ino, nanoseconds_of(status.st_ctim),
                      S_ISLNK(status.st_mode) ? fs::read_symlink(*each).native() : project.read(path));
    }
    return copy;
  }

  static Lines differences(const Copy& before, const Copy& after) {
    Copy both = before;
    both.insert(after.begin(), after.end());
    Lines lines;
    for (const auto& [path, facts] : both) {
      if (!before.contains(path)) {
        lines.push_back('+' + path);
      } else if (!after.contains(path)) {
        lines.push_back('-' + path);
      } else if (facts != after.at(path)) {
        lines.push_back('~' + path);
      }
    }
    return lines;
  }

  /// Mostly something that exists, or a name in it. "a.b" and "a0" sort on either side of "a/".
  std::string some_path(support::Dice& dice, const Copy& tree, bool is_new) const {
    std::string path =
        tree.empty() ? "." : std::next(tree.begin(), static_cast<ptrdiff_t>(dice.below(tree.size())))->first;
    if (!is_new && path != "." && path != ".gitignore") return project.path(path);
    if (dice.one_in(4) || !std::filesystem::is_directory(project.path(path))) path = parent_path(path);
    return project.path(join_path(path, dice.pick({"a", "a.b", "a0", "b", "log", "out", ".env"})));
  }

  /// Some of these fail, such as moving a folder into itself, and then change nothing. Symlinks lead nowhere.
  void change_something(support::Dice& dice) {
    const Copy tree = copy_tree({});
    const std::string old_path = some_path(dice, tree, false);
    const std::string new_path = some_path(dice, tree, true);
    const auto write = [&](const std::string& path, int flags) {
      const Fd file(::open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0644));
      if (file) std::ignore = write_all(file.get(), fmt::format("{:06}", ++writes));
    };
    const auto toggle = [&](const std::string& name, std::string_view file) {
      if (ignored.erase(name) == 0) ignored.insert(name);
      project.write(file, ignored.contains(name) ? name : "");
    };
    const auto actions = std::to_array<std::function<void()>>({
        [&] { write(new_path, O_CREAT); },
        [&] { write(new_path, O_CREAT | O_TRUNC); },
        [&] { write(old_path, 0); },
        [&] { write(old_path, O_APPEND); },
        [&] { ::mkdir(new_path.c_str(), 0755); },
        [&] { ::mkdir(new_path.c_str(), 0755), write(new_path + "/b", O_CREAT); },
        [&] { std::ignore = ::symlink(fmt::format("missing{}", ++writes).c_str(), new_path.c_str()); },
        [&] { ::rename(old_path.c_str(), new_path.c_str()); },
        [&] {
          ::renameat2(AT_FDCWD, old_path.c_str(), AT_FDCWD, some_path(dice, tree, false).c_str(),
                      RENAME_EXCHANGE);
        },
        [&] { ::chmod(old_path.c_str(), static_cast<mode_t>(0700 | dice.below(0100))); },
        [&] { std::filesystem::remove_all(dice.one_in(2) ? old_path : new_path); },
    });
    if (dice.one_in(60)) toggle("log", ".gitignore");
    if (dice.one_in(120)) toggle("out", ".git/info/exclude");
    actions.at(dice.below(actions.size()))();
  }

  /// The names that Git ignores, in any folder.
  std::set<std::string> ignored;
  int writes = 0;
};

TEST_P(TreeModel, ChangesSinceAgreesWithFullCopies) {
  constexpr int rounds = 80;
  project.sh("git init -q");
  size_t changes_seen = 0;
  for (const unsigned seed : support::seeds(4)) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    support::Dice dice(seed);
    ignored.clear();
    project.sh("find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -r {} +; rm -f .git/info/exclude");
    TreeState files(workspace, limited({.skips_ignored = true}));
    TreeState names(workspace, limited(classed_names()));
    std::vector<std::pair<Mark, Copy>> moments(3, {files.mark().value(), copy_tree(ignored)});
    for (int round = 0; round < rounds; ++round) {
      if (round == rounds / 2) overflow_the_queue();
      for (size_t count = 1 + dice.below(5); count > 0; --count) change_something(dice);

      const Copy now = copy_tree(ignored);
      const Look look = dice.one_in(10) ? Look::everywhere : Look::events;
      for (auto& [mark, then] : moments) {
        const TreeState::Changes changes = files.changes_since(mark, look).value();
        ASSERT_EQ(describe(changes.list), differences(then, now)) << "round " << round;
        changes_seen += changes.list.size();
        if (dice.one_in(3)) std::tie(mark, then) = std::pair(changes.until, now);
      }

      std::set<std::string> secrets{".git"};
      for (const auto& [path, facts] : copy_tree({})) {
        if (base_name(path) == ".env" && type_at(project.path(path)) != Type::folder) secrets.insert(path);
      }
      const TreeState::Snapshot snapshot = names.snapshot().value();
      ASSERT_TRUE(std::ranges::equal(*snapshot.entries, secrets, {}, &Entry::path)) << "round " << round;
    }
  }
  EXPECT_GT(changes_seen, rounds);
}

INSTANTIATE_TEST_SUITE_P(Watches, ClassedNames, testing::Values(1000, 2, 0));
INSTANTIATE_TEST_SUITE_P(Watches, ChangesSince, testing::Values(1000, 2, 0));
INSTANTIATE_TEST_SUITE_P(Watches, TreeModel, testing::Values(1000, 2, 0));

}  // namespace
}  // namespace cordon::tree
