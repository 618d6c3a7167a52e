#include "commands/cell/toolchains.h"

#include <gmock/gmock.h>

#include "base/path.h"
#include "support/project.h"

namespace cordon::cell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class FindToolchains : public testing::Test {
 protected:
  /// Runs `set_up` in the home folder, and takes `path` as below it.
  void find(const std::string& set_up, const std::string& path, Variables host = {}) {
    const std::string home = project.home();
    project.sh("cd; program() { mkdir -p $(dirname $1); touch $1; chmod +x $1; }; " + set_up);
    host["PATH"] = join_path(home, path);
    found = find_toolchains(host, {home, home + "/.config", home + "/.local/state", home + "/.cache"},
                            {project.workspace});
  }

  std::set<std::string> installed() const {
    std::set<std::string> paths;
    for (const workspace::HostPath& path : found.installed)
      paths.emplace(relative_to(path.real, project.home()));
    return paths;
  }

  support::Project project;
  Toolchains found;
};

TEST_F(FindToolchains, AVersionManagerComesWholeAndOnlyWhenPathUsesIt) {
  find("program .pyenv/shims/python3; mkdir .rustup", ".pyenv/shims");
  EXPECT_THAT(installed(), ElementsAre(".pyenv", ".pyenv/shims"));
  EXPECT_EQ(found.caches.at(0).target, project.home() + "/.pyenv/shims");
  EXPECT_EQ(found.variables.at("PYENV_ROOT"), project.home() + "/.pyenv");
}

TEST_F(FindToolchains, AMovedCacheAppearsAtItsUsualPlace) {
  find("program bin/cargo; mkdir -p ../outside/registry", "bin", {{"CARGO_HOME", project.outside()}});
  ASSERT_EQ(found.caches.size(), 1U);
  EXPECT_EQ(found.caches[0].source, project.outside() + "/registry");
  EXPECT_EQ(found.caches[0].target, project.home() + "/.cargo/registry");
  EXPECT_TRUE(found.dropped_variables.contains("CARGO_HOME"));
}

TEST_F(FindToolchains, AMovedHookCacheAppearsAtItsRealPlaceTooWithoutItsPatches) {
  find("program bin/git; touch ../outside/{db.db,patch1-2}", "bin", {{"PRE_COMMIT_HOME", project.outside()}});
  const std::string usual = project.home() + "/.cache/pre-commit";
  ASSERT_EQ(found.caches.size(), 2U);
  EXPECT_EQ(found.caches[0].target, usual);
  EXPECT_EQ(found.caches[1].target, project.outside());
  EXPECT_THAT(found.credentials, ElementsAre(usual + "/patch1-2", project.outside() + "/patch1-2"));
}

TEST_F(FindToolchains, AnInstallationComesWithoutItsCredentials) {
  find("program forge/bin/python; mkdir forge/conda-meta; touch forge/.condarc", "forge/bin");
  EXPECT_THAT(installed(), ElementsAre("forge", "forge/bin"));
  EXPECT_THAT(found.credentials, ElementsAre(project.home() + "/forge/.condarc"));
}

TEST_F(FindToolchains, ALinkedProgramComesWithoutItsNeighbours) {
  find("program dotfiles/tool; touch dotfiles/notes; mkdir bin; ln -s ../dotfiles/tool ../dotfiles/notes bin",
       "bin");
  EXPECT_THAT(installed(), ElementsAre("bin", "dotfiles/tool"));
}

TEST_F(FindToolchains, TheHomeFolderNeverCounts) {
  find("true", ".");
  EXPECT_THAT(installed(), IsEmpty());
  find("program bin/node; mkdir -p lib/node_modules", "bin");
  EXPECT_THAT(installed(), ElementsAre("bin"));
}

TEST_F(FindToolchains, NothingCountsThatLeadsThroughTheWorkspace) {
  find("program private/tool; ln -s ~/private ../work/link; ln -s ../work/link bin", "bin");
  EXPECT_THAT(installed(), IsEmpty());
}

}  // namespace
}  // namespace cordon::cell
