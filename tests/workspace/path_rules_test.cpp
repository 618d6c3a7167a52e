#include <gmock/gmock.h>

#include "support/project.h"
#include "workspace/root/workspace.h"

namespace cordon::workspace {
namespace {

class PathRules : public testing::Test {
 protected:
  UserFolders user() const {
    const std::string home = project.home();
    return {home, home + "/.config", home + "/.state", home + "/.cache"};
  }

  /// Where a path leads, or the name of the error.
  std::string reach(std::string_view text) const {
    const auto path = workspace.parse_path(text);
    const auto file = path ? workspace.open_file(*path) : std::unexpected(path.error());
    return file ? file->resolved : std::string(describe(file.error().code).name);
  }

  support::Project project;
  Workspace workspace = Workspace::open(project.workspace, user()).value();
};

TEST_F(PathRules, RefuseWhatLiesOutsideAndGiveTheFormToUseForDotDot) {
  project.write("src/a", "");
  EXPECT_EQ(reach("./src//a"), "src/a");
  EXPECT_EQ(reach(project.path("src/a")), "src/a");
  EXPECT_EQ(reach(project.outside()), "ABSOLUTE_PATH_DENIED");
  EXPECT_EQ(reach("../outside"), "PATH_OUTSIDE_WORKSPACE");
  EXPECT_EQ(reach(std::string_view("src/a\0b", 7)), "INVALID_ARGUMENT");
  EXPECT_EQ(reach(std::string(5000, 'a')), "INVALID_ARGUMENT");
  EXPECT_THAT(workspace.parse_path("../work/src/a").error().message, testing::HasSubstr("Use \"src/a\""));
}

TEST_F(PathRules, FollowSymlinksThatStayInside) {
  project.write("src/a", "");
  project.sh("ln -s src folder; ln -s $PWD/src/a absolute; ln -s ../../work/folder/a src/round_trip");
  for (const char* path : {"folder/a", "absolute", "src/round_trip"}) EXPECT_EQ(reach(path), "src/a") << path;
}

TEST_F(PathRules, RefuseSymlinksThatLeaveWhetherOrNotTheTargetExists) {
  project.sh("touch ../outside/a; ln -s ../outside/a file; ln -s ../outside/none dangling; ln -s .. up");
  for (const char* path : {"file", "dangling", "up", "up/outside/a"})
    EXPECT_EQ(reach(path), "SYMLINK_ESCAPE") << path;
}

TEST_F(PathRules, NameWhatIsNoFile) {
  project.sh("mkfifo fifo; mkdir folder; touch file; ln -s loop loop");
  EXPECT_EQ(reach("fifo"), "NOT_A_FILE");
  EXPECT_EQ(reach("folder"), "IS_DIRECTORY");
  EXPECT_EQ(reach("file/a"), "NOT_A_DIRECTORY");
  EXPECT_EQ(reach("loop"), "NOT_FOUND");
}

TEST_F(PathRules, KeepGitDataOutEvenThroughASymlink) {
  project.sh("mkdir -p .git a/.GIT; touch .git/config a/.GIT/config .gitignore; ln -s .git/config link");
  EXPECT_EQ(reach(".gitignore"), ".gitignore");
  for (const char* path : {".git/config", "a/.GIT/config", "link"})
    EXPECT_EQ(reach(path), "PERMISSION_DENIED") << path;
}

TEST_F(PathRules, RefuseAWorkspaceThatHoldsHomeOrCordonsOwnFolders) {
  project.sh("mkdir -p ~/.state/cordon/inner; ln -s ~ link");
  for (const std::string& path : {project.home(), project.path(".."), project.path("link"), user().state,
                                  user().state + "/cordon/inner"}) {
    EXPECT_FALSE(Workspace::open(path, user())) << path;
  }
}

TEST_F(PathRules, ARepositoryMadeLaterCountsOnlyAsAPlainFolder) {
  project.sh("git init -q --separate-git-dir ../outside/data");
  EXPECT_FALSE(workspace.git());
  project.sh("rm .git; git init -q");
  EXPECT_EQ(workspace.git().value().git_dir, project.path(".git"));
}

}  // namespace
}  // namespace cordon::workspace
