#include "workspace/tree/survey.h"

#include <fcntl.h>

#include <gmock/gmock.h>

#include "base/io.h"
#include "base/text.h"
#include "support/project.h"

namespace cordon::tree {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The parameter is how many watches there are.
class Surveying : public testing::TestWithParam<size_t> {
 protected:
  std::vector<std::string> found() {
    const auto entries = survey.entries().value();
    std::vector<std::string> paths;
    for (const Entry& entry : *entries) paths.push_back(entry.path);
    return paths;
  }

  support::Project project;
  workspace::Workspace workspace =
      workspace::Workspace::open(project.workspace, {project.home(), project.home() + "/.config",
                                                     project.home() + "/.state", project.home() + "/.cache"})
          .value();
  Survey survey{workspace, GetParam()};
};

TEST_P(Surveying, FollowsEveryKindOfChange) {
  project.sh("mkdir -p a/b/.git/x c; touch a/b/.env a/b/.git/x/.env a/plain; ln -s a link");
  EXPECT_THAT(found(), ElementsAre("a/b/.env", "a/b/.git"));
  EXPECT_THAT(survey.git_entries().value(), ElementsAre("a/b/.git"));
  project.sh("mv a c/moved; touch c/moved/b/.envrc");
  EXPECT_THAT(found(), ElementsAre("c/moved/b/.env", "c/moved/b/.envrc", "c/moved/b/.git"));
  project.sh("cd c/moved/b; rm -r .git; mv .envrc other; mkdir -p d/e; touch d/e/id_rsa");
  EXPECT_THAT(found(), ElementsAre("c/moved/b/.env", "c/moved/b/d/e/id_rsa"));
  project.sh("mv c ../outside/c; mkdir c; touch ../outside/c/.env");
  EXPECT_THAT(found(), IsEmpty());
  project.sh("touch c/tasks.json; mv c .vscode");
  EXPECT_THAT(found(), ElementsAre(".vscode/tasks.json"));
}

TEST_P(Surveying, KeepsWatchingFoldersThatSwapNames) {
  project.sh("mkdir -p a/x b/y a.b");
  EXPECT_THAT(found(), IsEmpty());
  project.sh("mv a t; mv b a; mv t b");
  EXPECT_THAT(found(), IsEmpty());
  project.sh("touch a/y/.env b/x/.env a.b/.env");
  EXPECT_THAT(found(), ElementsAre("a.b/.env", "a/y/.env", "b/x/.env"));
}

TEST_P(Surveying, FollowsAWorkspaceThatIsMadeAnew) {
  project.write("old/.env", "");
  EXPECT_THAT(found(), ElementsAre("old/.env"));
  project.sh("here=$PWD; cd ..; mv $here outside/was; mkdir $here; touch $here/.netrc");
  EXPECT_THAT(found(), ElementsAre(".netrc"));
}

TEST_P(Surveying, MissesNothingWhenTheQueueOverflows) {
  const std::string limit = read_file_at(AT_FDCWD, "/proc/sys/fs/inotify/max_queued_events", kib).value();
  const int events = parse_integer<int>(trim(limit)).value();
  if (events > 200'000) GTEST_SKIP() << "the inotify queue is too long to fill";
  project.write("a", "");
  EXPECT_THAT(found(), IsEmpty());
  for (int made = 0; made <= events; made += 4) {
    ASSERT_EQ(::rename(project.path("a").c_str(), project.path("b").c_str()), 0);
    ASSERT_EQ(::rename(project.path("b").c_str(), project.path("a").c_str()), 0);
  }
  project.write("late/.env", "");
  EXPECT_THAT(found(), ElementsAre("late/.env"));
  project.write("late/.netrc", "");
  EXPECT_THAT(found(), ElementsAre("late/.env", "late/.netrc"));
}

INSTANTIATE_TEST_SUITE_P(Watches, Surveying, testing::Values(1000, 2, 0));

}  // namespace
}  // namespace cordon::tree
