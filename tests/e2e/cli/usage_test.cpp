// Command lines that would not do what they say.

#include <gmock/gmock.h>

#include "support/project.h"

namespace cordon {
namespace {

TEST(Usage, AFlagThatWouldHaveNoEffectIsRefused) {
  const support::Project project;
  project.write("other.toml", "");
  for (const auto& [words, cause] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"--read-only-workspace", "install", "codex"},
            "--read-only-workspace is not a flag of `cordon install`"},
           {{"--port", "1", "token", "list"}, "--port is not a flag of `cordon token list`"},
           {{"install", "codex", "--config", "other.toml"}, "entry takes no --config"},
           {{"run", "--permission", "filesystem_escape", "--", "touch", "ran"}, "--allow-read"},
           {{"env"}, "`cordon env --help`"}}) {
    const support::Finished refused = project.cordon(words);
    EXPECT_EQ(refused.status, 2) << refused;
    EXPECT_THAT(refused.errors, testing::HasSubstr(cause));
  }
  EXPECT_EQ(project.sh("ls -A"), "other.toml\n");
}

TEST(Usage, ASubcommandsOwnFlagMayComeBeforeIt) {
  const support::Project project;
  EXPECT_THAT(project.cordon({"--workspace", project.outside(), "history"}).output,
              testing::HasSubstr(project.outside()));
  EXPECT_THAT(project.cordon({"--sandbox", "landlock", "doctor"}).output,
              testing::StartsWith("Commands run confined, in the landlock tier.\n"));
}

}  // namespace
}  // namespace cordon
