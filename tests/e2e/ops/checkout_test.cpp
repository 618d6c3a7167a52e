#include "tools/ops/checkout.h"

#include <gmock/gmock.h>

#include "support/project.h"

namespace cordon::tools {
namespace {

class NamedCheckout : public testing::Test {
 protected:
  NamedCheckout() {
    project.write("src/a.txt", "a\n");
    project.commit_all();
    project.sh("git worktree add -q .worktrees/inner && git worktree add -q " + outer +
               " && git init -q other");
  }

  workspace::Workspace open(const std::string& path) const {
    const std::string home = project.home();
    return workspace::Workspace::open(path, {home, home + "/.config", home + "/.state", home + "/.cache"})
        .value();
  }

  support::Project project;
  std::string outer = project.outside() + "/outer";
};

TEST_F(NamedCheckout, IsTheWorkspaceOrOneOfItsWorktreesInAnySpelling) {
  const workspace::Workspace workspace = open(project.workspace);
  project.sh("ln -s \"$PWD\" " + project.outside() + "/link");
  EXPECT_EQ(find_checkout_folder(workspace, {})->str(), ".");
  for (const std::string& spelling : {std::string("."), project.workspace + "/", project.outside() + "/link"})
    EXPECT_EQ(find_checkout(workspace, {.repository = spelling}), project.workspace) << spelling;
  EXPECT_EQ(find_checkout_folder(workspace, {.project_root = "./.worktrees/inner/"})->str(),
            ".worktrees/inner");
  EXPECT_EQ(find_checkout(workspace, {.repository_root = outer}), outer);
  EXPECT_EQ(find_checkout(open(outer), {.repository = project.workspace}), project.workspace);
}

TEST_F(NamedCheckout, IsNothingElse) {
  const workspace::Workspace workspace = open(project.workspace);
  for (const std::string& other :
       {std::string("src"), std::string("other"), std::string(".."), project.outside()})
    EXPECT_EQ(find_checkout(workspace, {.repository = other}).error().code, Code::path_outside_workspace)
        << other;
  EXPECT_THAT(find_checkout_folder(workspace, {.repository = outer}).error().message,
              testing::HasSubstr("lies outside the workspace"));
  EXPECT_EQ(find_checkout(workspace, {.repository = ".", .project_root = outer}).error().code,
            Code::invalid_argument);
}

}  // namespace
}  // namespace cordon::tools
