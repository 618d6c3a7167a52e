// `cordon permissions watch` and `cordon explain`.
#include <fcntl.h>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "base/io.h"
#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

TEST(Watch, TakesOnlyWhatIsTypedAfterItsPrompt) {
  const support::Project project;
  const Fd keyboard(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_TRUE(keyboard && ::unlockpt(keyboard.get()) == 0);
  const Fd terminal(::open(::ptsname(keyboard.get()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  project.write("screen", "");
  support::Child watch({"/bin/sh", "-c", R"(exec "$0" permissions watch <"$1" >screen)",
                        support::cordon_program(), ::ptsname(keyboard.get())},
                       project.environment, project.workspace);
  const auto type = [&](std::string_view keys) { ASSERT_TRUE(write_all(keyboard.get(), keys)); };
  const auto shows = [&](const std::string& text) {
    return support::eventually([&] { return project.read("screen").contains(text); });
  };
  support::Daemon daemon(project);
  ASSERT_TRUE(shows("Waiting"));

  type("y\ny");
  const support::Reply first = daemon.follow(daemon.exec("echo $(echo 1) #\x1b"));
  ASSERT_TRUE(shows("(" + first.str("request_id") + ")?"));
  EXPECT_THAT(project.read("screen"), HasSubstr("echo $(echo 1) #\\x1b\n"));
  const support::Reply second = daemon.follow(daemon.exec("echo $(echo 2)"));
  type("\nn\ny\n");
  ASSERT_TRUE(shows("(" + second.str("request_id") + ")?"));
  EXPECT_EQ(daemon.follow(first).str("status"), "denied");
  EXPECT_THAT(project.read("screen"), testing::Not(HasSubstr("is granted")));
  type("s\n");

  const support::Reply third = daemon.follow(daemon.exec("echo $(echo 3)"));
  ASSERT_TRUE(shows("(" + third.str("request_id") + ")?"));
  type("y\n\x04");
  EXPECT_EQ(watch.wait(), 0);
  EXPECT_EQ(daemon.follow(second).str("status"), "pending");
  EXPECT_EQ(daemon.follow(third).str("status"), "granted");
}

TEST(Watch, RefusesAPipe) {
  const support::Finished finished = support::Project().cordon({"permissions", "watch"}, "y\n");
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.errors, HasSubstr("needs a terminal"));
}

TEST(Explain, GivesTheVerdictAndWhereEachPermissionComesFrom) {
  const support::Project project;
  project.write("src/a", "");
  project.commit_all();
  const auto explain = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"explain", "--json"});
    const json::value result = json::parse(project.cordon(words).output);
    std::string summary(result.at("verdict").as_string());
    for (const json::value& need : result.at("needs").as_array())
      summary.append(" ").append(need.at("source").as_string());
    return summary;
  };
  EXPECT_EQ(explain({"make"}), "runs");
  EXPECT_EQ(explain({"git add ."}), "runs git_line");
  EXPECT_EQ(explain({"--git", "read-only", "git add ."}), "refused impossible");
  EXPECT_EQ(explain({"--permission-mode", "trusted", "sh -c 'rm -r src'"}), "asks mode missing");
  EXPECT_THAT(project.cordon({"explain", "rm -r src"}).output,
              HasSubstr("Asks first in safe mode.\n  destructive_command: needs a grant\n"));

  support::Daemon daemon(project);
  project.cordon({"permissions", "approve", daemon.follow(daemon.exec("rm -r src")).str("request_id")});
  EXPECT_EQ(explain({"rm -r src"}), "runs grant");
  EXPECT_EQ(daemon.exec("rm -r src").number("exit_code"), 0);
}

TEST(Explain, OnlyTheSandboxsOwnFoldersAreDeletedUnasked) {
  const support::Project project;
  const auto asks = [&](std::vector<std::string> words) {
    words.insert(words.begin(), "explain");
    return project.cordon(words).output.contains("destructive_command");
  };
  const std::string shared = project.home() + "/shared";
  support::write_file(shared + "/a", "");
  EXPECT_FALSE(asks({"rm -rf /tmp/scratch ~/shared"}));
  EXPECT_TRUE(asks({"--sandbox", "landlock", "rm -rf /tmp/scratch"}));
  EXPECT_TRUE(asks({"--allow-write", shared, "rm -rf ~/shared"}));
  EXPECT_TRUE(asks({"rm -rf " + project.workspace}));

  support::Daemon daemon(project);
  const support::Reply pending = daemon.call("request_permissions", {{"tool_name", "exec_command"},
                                                                     {"permission", "filesystem_escape"},
                                                                     {"reason", "To test"},
                                                                     {"arguments", json::object()},
                                                                     {"scope", "session"},
                                                                     {"path", shared}});
  project.cordon({"permissions", "approve", "--writable", pending.str("request_id")});
  EXPECT_TRUE(asks({"rm -rf ~/shared/a"}));
}

}  // namespace
}  // namespace cordon
