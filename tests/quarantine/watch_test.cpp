#include "quarantine/watch.h"

#include <gtest/gtest.h>

#include "support/project.h"

namespace cordon::quarantine {
namespace {

TEST(Leaving, ACheckedCommandLeavesAnothersWorkAloneButTheLastOneAlwaysChecks) {
  const support::Project project;
  project.write("file", "");
  project.commit_all();
  Watch watch({Scope::Part::repository, project.workspace, project.path(".git")},
              project.outside() + "/ledger", project.outside() + "/kept",
              [] { return std::vector<std::string>(); });
  Diagnostics found;
  for (int command = 0; command < 3; ++command) ASSERT_TRUE(watch.enter(found));

  project.write(".git/hooks/pre-commit", "");
  watch.leave(found, Watch::Checked::no);
  EXPECT_EQ(found.size(), 1U);

  project.write(".git/hooks/pre-push", "");
  watch.leave(found, Watch::Checked::yes);
  EXPECT_EQ(found.size(), 1U);
  watch.leave(found, Watch::Checked::yes);
  EXPECT_EQ(found.size(), 2U);
}

}  // namespace
}  // namespace cordon::quarantine
