#include "commands/layers/guards/places.h"

#include <gmock/gmock.h>

#include "support/project.h"

namespace cordon {
namespace {

using testing::Contains;
using testing::Not;

class GuardedPlaces : public testing::Test {
 protected:
  /// The rules that were read before `script` ran are used once after it, as when it runs during an update.
  std::set<std::string> settled_after(const std::string& script, const std::string& later = "",
                                      uint64_t next_command = 2) {
    project.write("app/.vscode/tasks.json", "{}");
    const std::string home = project.home();
    const workspace::Workspace workspace =
        workspace::Workspace::open(project.workspace,
                                   {home, home + "/.config", home + "/.state", home + "/.cache"})
            .value();
    tree::PathClasses source(workspace, {});
    guards::Places places(workspace, false);
    const tree::Classes stale = source.for_writing().value();
    places.update(stale, 1);
    places.settle_up_to(1);
    project.sh(script);
    places.update(stale, 2);
    project.sh(later);
    places.update(source.for_writing().value(), next_command);
    return *places.sight()->guarded;
  }

  const support::Project project;
};

TEST_F(GuardedPlaces, OneWhoseFolderIsRenamedDuringAnUpdateStaysTheUsers) {
  EXPECT_THAT(settled_after("mv app old"), Contains(project.path("old/.vscode")));
}

TEST_F(GuardedPlaces, WhatTakesItsPlaceDoesNot) {
  const std::set<std::string> settled =
      settled_after("mv app old; mkdir -p app/.vscode; touch app/.vscode/tasks.json");
  EXPECT_THAT(settled, Contains(project.path("old/.vscode")));
  EXPECT_THAT(settled, Not(Contains(project.path("app/.vscode"))));
}

TEST_F(GuardedPlaces, NorDoesOneThatALaterCommandCouldHaveChanged) {
  EXPECT_THAT(settled_after("mv app ../away", "mv ../away back", 3),
              Not(Contains(project.path("back/.vscode"))));
}

TEST_F(GuardedPlaces, NorDoesOneThatIsGivenItsInodes) {
  EXPECT_THAT(settled_after("rm -r app", "sleep 0.02; mkdir -p new/.vscode; touch new/.vscode/tasks.json"),
              Not(Contains(project.path("new/.vscode"))));
}

}  // namespace
}  // namespace cordon
