// The git tools run no filter program, and must still show what the user's own git shows.
#include "fixture.h"
#include "support/machine.h"

namespace cordon::git_tests {
namespace {

TEST_F(GitTools, AFileUnderGitLfsIsModifiedOnlyIfItsBytesAre) {
  REQUIRE_OR_SKIP(support::on_path("git-lfs"), "git-lfs is not installed");
  project.sh(
      "git init -q; git lfs install --skip-repo; git lfs track '*.bin'; for f in same changed 'odd name'; do "
      "seq 30000 >\"$f.bin\"; done; touch empty.bin");
  project.commit_all();
  project.sh("sed -i s/29999/99992/ changed.bin; touch -d tomorrow *.bin");
  EXPECT_THAT(short_status(), ElementsAre(" M changed.bin"));
  EXPECT_EQ(call("git_diff").str("diff"), project.sh("git diff"));
}

TEST_F(GitTools, EditsInEveryKindOfSubmoduleAreSeen) {
  project.sh(R"sh(git init -q ../outside/lib; (cd ../outside/lib; echo a >a; git add a; git commit -qm a)
      git init -q; git -c protocol.file.allow=always submodule -q add "$PWD/../outside/lib" listed
      git -c protocol.file.allow=always submodule -q add "$PWD/../outside/lib" including
      git -C including config include.path missing; git clone -q ../outside/lib unlisted)sh");
  project.commit_all();
  EXPECT_THAT(short_status(), IsEmpty());
  project.sh("for each in listed including unlisted; do echo b >>$each/a; done");
  EXPECT_THAT(short_status(), ElementsAre(" M including", " M listed", " M unlisted"));
}

}  // namespace
}  // namespace cordon::git_tests
