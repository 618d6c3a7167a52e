#include "workspace/git_data/git_layout.h"

#include <gtest/gtest.h>

#include "base/path.h"
#include "support/project.h"

namespace cordon::workspace {
namespace {

class Layout : public testing::Test {
 protected:
  Result<std::optional<git_data::GitLayout>> find(std::string_view folder) const {
    return git_data::find_git_layout(normalize_path(project.path(folder)), project.home());
  }

  void expect_as_git_finds_it(const std::string& folder) const {
    const auto layout = find(folder);
    ASSERT_TRUE(layout && *layout) << folder;
    EXPECT_EQ((*layout)->top + "\n" + (*layout)->git_dir + "\n" + (*layout)->common_dir + "\n",
              project.sh("git -C " + folder +
                         " rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir"));
  }

  support::Project project;
};

TEST_F(Layout, AgreesWithGitInFoldersWorktreesAndSubmodules) {
  project.commit_all();
  project.sh(R"(mkdir -p a/b; git worktree add -q ../outside/linked; git clone -q . ../outside/library
                git -c protocol.file.allow=always submodule add -q "$PWD/../outside/library" module
                git -C module worktree add -q ../../outside/of_module)");
  for (const char* folder : {".", "a/b", "../outside/linked", "module", "../outside/of_module"}) {
    expect_as_git_finds_it(folder);
  }
}

TEST_F(Layout, PassesAnEmptyDotGitFolderAsGitDoes) {
  project.commit_all();
  project.sh("mkdir -p a/.git a/b");
  expect_as_git_finds_it("a/b");
}

TEST_F(Layout, ReadsAPointerWithAWindowsLineEnding) {
  project.commit_all();
  project.sh("git worktree add -q ../outside/linked; sed -i 's/$/\\r/' ../outside/linked/.git");
  expect_as_git_finds_it("../outside/linked");
}

TEST_F(Layout, LeavesARepositoryInTheHomeFolderAlone) {
  project.sh("git init -q ~; mkdir ~/project");
  EXPECT_FALSE(find("../home/project").value());
}

TEST_F(Layout, DoesNotFollowAPointerToSomeoneElsesRepository) {
  project.sh(R"(cd ../outside; git init -q other; git -C other commit -q --allow-empty -m Start
                git -C other worktree add -q ../linked)");
  for (const char* plant : {"echo gitdir: ../outside/other/.git > .git", "cp ../outside/linked/.git .git",
                            "ln -s ../outside/other/.git .git", "echo gitdir: nowhere > .git"}) {
    project.sh(std::string("rm -f .git; ") + plant);
    EXPECT_FALSE(find(".")) << plant;
  }
}

TEST_F(Layout, AWorktreesFolderInsideTheWorkspaceNamesNoCommonFolderOutside) {
  project.workspace = project.outside() + "/worktrees";
  project.write("data/gitdir", project.path(".git"));
  project.write(".git", "gitdir: data");
  const auto layout = find(".").value_or(std::nullopt);
  EXPECT_TRUE(!layout || is_within(layout->common_dir, project.workspace)) << layout->common_dir;
}

}  // namespace
}  // namespace cordon::workspace
