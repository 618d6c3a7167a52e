#include <array>
#include <set>

#include <gtest/gtest.h>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "support/project.h"
#include "workspace/git_data/layout.h"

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

TEST_F(Layout, ReadsEachSpellingOfAPointerAsGitDoes) {
  project.sh("git init -q first; mkdir top; mv first/.git top/data; cp -r top/data 'top/data '");
  const std::array allowed{project.workspace};
  for (const std::string& text : std::vector<std::string>{
           "gitdir: data", "gitdir: data\r\n\r\n", "gitdir: data \n", "gitdir: data\t\n", "gitdir:data\n",
           "gitdir:  data\n", "\xEF\xBB\xBFgitdir: data\n", "gitdir: data\nmore\n", "gitdir: \n",
           "gitdir: " + project.path("top/data"), std::string("gitdir: data\0more\n", 18),
           std::string("gitdir: data\n\0", 14), "gitdir: data" + std::string(20'000, '\n'),
           "gitdir: data" + std::string(mib, '\n')}) {
    project.write("top/.git", text);
    const std::string expected = project.sh("git -C top rev-parse --absolute-git-dir 2>/dev/null || true");
    for (const auto& layout : {find("top"), git_data::find_nested_layout(project.path("top"), allowed)})
      EXPECT_EQ(layout && *layout ? (*layout)->git_dir + "\n" : "", expected) << excerpt(text);
  }
}

TEST_F(Layout, ReadsEachSpellingOfTheCommonFolderAsGitDoes) {
  project.commit_all();
  project.sh("git worktree add -q linked");
  const std::string record = project.path(".git/worktrees/linked");
  for (const std::string& text :
       std::vector<std::string>{"../..", "../..\r\n", "../.. \n", " ../..\n", std::string("../..\0more", 10),
                                project.path(".git")}) {
    support::write_file(record + "/commondir", text);
    const auto ours =
        real_path(git_data::read_common_pointer(record, git_data::Symlinks::refuse).value().value());
    EXPECT_EQ(
        ours ? *ours + "\n" : "",
        project.sh("git -C linked rev-parse --path-format=absolute --git-common-dir 2>/dev/null || true"))
        << excerpt(text);
  }
}

TEST_F(Layout, FindsASubmoduleWhoseWorkTreeSettingHasMovedToItsOwnFile) {
  project.commit_all();
  project.sh(R"(git clone -q . ../outside/library
                git -c protocol.file.allow=always submodule add -q "$PWD/../outside/library" module
                git -C module sparse-checkout init)");
  expect_as_git_finds_it("module");
}

TEST_F(Layout, ANestedRepositoryIsFollowedThroughNoSymlinkAndOnlyWhereAllowed) {
  project.commit_all();
  project.sh(R"(git clone -q . ../outside/library; git worktree add -q linked
                git -c protocol.file.allow=always submodule add -q "$PWD/../outside/library" worktrees/module
                mkdir plain away through; echo gitdir: ../../outside/library/.git > away/.git
                ln -s .git link; echo gitdir: ../link > through/.git)");
  const std::array allowed{project.workspace};
  const auto nested = [&](const char* top) {
    return git_data::find_nested_layout(project.path(top), allowed);
  };
  EXPECT_EQ(nested("linked").value()->common_dir, project.path(".git"));
  EXPECT_EQ(nested("worktrees/module").value()->common_dir, project.path(".git/modules/worktrees/module"));
  EXPECT_FALSE(nested("plain").value());
  EXPECT_EQ(nested("away").error().code, Code::path_outside_workspace);
  EXPECT_EQ(nested("through").error().code, Code::symlink_escape);
}

TEST_F(Layout, ListsTheWorktreesThatGitLists) {
  project.commit_all();
  const git_data::GitLayout git = find(".").value().value();
  EXPECT_TRUE(git_data::list_worktrees(git).value().empty());
  project.sh(R"(for name in plain padded bare empty; do git worktree add -q $name; done; cd .git/worktrees
                printf '/a/.git \t\r\n' > padded/gitdir; echo /b/c > bare/gitdir; : > empty/gitdir)");
  std::set<std::string> tops{git.top};
  const auto records = git_data::list_worktrees(git).value();
  for (const git_data::WorktreeRecord& record : records) tops.insert(record.top);
  // The last line of git's output is empty, as is the top of the record that git leaves out.
  const std::string listed = project.sh("git worktree list --porcelain | sed -n 's/^worktree //p'");
  const auto lines = split(listed, '\n');
  EXPECT_EQ(tops, std::set<std::string>(lines.begin(), lines.end()));
}

TEST_F(Layout, TellsAWorktreeRecordThatIsUnreadableFromOneThatIsUnfinished) {
  project.commit_all();
  project.sh("mkdir -p .git/worktrees/a");
  const git_data::GitLayout git = find(".").value().value();
  EXPECT_FALSE(git_data::list_worktrees(git).value().at(0).is_unreadable);
  project.sh("mkfifo .git/worktrees/a/gitdir");
  EXPECT_TRUE(git_data::list_worktrees(git).value().at(0).is_unreadable);
}

TEST_F(Layout, ReadsTheBranchOfHead) {
  project.commit_all();
  project.sh("git switch -qc a/b");
  EXPECT_EQ(git_data::read_branch(project.path(".git")).value(), "a/b");
  project.sh("git switch -q --detach");
  EXPECT_FALSE(git_data::read_branch(project.path(".git")).value());
}

}  // namespace
}  // namespace cordon::workspace
