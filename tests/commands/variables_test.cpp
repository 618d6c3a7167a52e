#include "commands/cell/variables.h"

#include <gmock/gmock.h>

namespace cordon::cell {
namespace {

using testing::ElementsAre;
using testing::Key;

TEST(Variables, SecretsAreToldFromOrdinaryNames) {
  for (const char* name : {"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "OPENAI_API_KEY", "PGPASSWORD",
                           "npm_config__auth", "SENTRY_DSN", "MYSQL_PWD"}) {
    EXPECT_TRUE(looks_secret(name, "x")) << name;
  }
  for (const char* name :
       {"GIT_AUTHOR_NAME", "PATH", "TOKENIZERS_PARALLELISM", "KEYBOARD_LAYOUT", "CFLAGS"}) {
    EXPECT_FALSE(looks_secret(name, "x")) << name;
  }
  EXPECT_TRUE(looks_secret("INDEX", "https://a.example/x https://me:word@b.example/"));
  EXPECT_FALSE(looks_secret("INDEX", "https://a.example/@scope/name"));
}

TEST(Variables, TheRulesNarrowWhatIsInherited) {
  const Variables host{
      {"PATH", "/bin"}, {"LANG", "C"}, {"COLOUR", "green"}, {"SSH_AGENT_PID", "1"}, {"MY_TOKEN", "x"}};
  EXPECT_THAT(inherited_variables(host, {}), ElementsAre(Key("LANG"), Key("PATH")));
  EXPECT_THAT(inherited_variables(host, {.inherit = settings::Inherit::none}), ElementsAre());
  EXPECT_THAT(inherited_variables(host, {.inherit = settings::Inherit::all, .exclude = {"l*"}}),
              ElementsAre(Key("COLOUR"), Key("PATH")));
  EXPECT_THAT(inherited_variables(host, {.inherit = settings::Inherit::all, .include_only = {"C*", "MY_*"}}),
              ElementsAre(Key("COLOUR")));
}

}  // namespace
}  // namespace cordon::cell
