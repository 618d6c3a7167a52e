#include "fixture.h"

namespace cordon {
namespace {

using Log = Onlooker;

TEST_F(Log, ShowsWhatWasRunReadChangedAndRefused) {
  EXPECT_THAT(project.cordon({"log"}).output, HasSubstr("No agent has done anything"));
  serve();
  daemon->call("read_file", {{"path", "src/cart.py"}});
  daemon->exec("touch made; exit 3");
  patch_cart();
  daemon->call("read_file", {{"path", ".env"}});
  daemon->call("apply_patch", {{"patch", "*** Begin Patch\n*** Delete File: gone.py\n*** End Patch\n"}});
  daemon->exec("true '\x1b[2J\nsecond line'");

  const support::Reply log = json_of({"log"});
  EXPECT_THAT(log.each("events", "outcome"), ElementsAre("ok", "exited", "ok", "refused", "error", "exited"));
  EXPECT_EQ(log.number("events/1/exit_code"), 3);
  EXPECT_EQ(log.at("events/2/history_ids"), boost::json::array{2});
  EXPECT_EQ(json_of({"log", "-n", "1"}).each("events", "tool").size(), 1U);

  daemon.reset();
  ASSERT_EQ(project.cordon({"undo"}).status, 0);
  EXPECT_THAT(
      cordon_in("src", {"log"}).output,
      AllOf(HasSubstr("read   ok       src/cart.py\n"), HasSubstr("run    exit 3   touch made; exit 3\n"),
            HasSubstr("history 1: A made\n"), HasSubstr("patch  ok       M src/cart.py\n"),
            ContainsRegex("read   refused  .env\n +PERMISSION_REQUIRED secret_files\n"),
            HasSubstr("patch  error    gone.py\n"), HasSubstr("true '\\x1b[2J\\nsecond line'\n"),
            ContainsRegex("undo   ok       M src/cart.py\n +by user")));
}

TEST_F(Log, HoldsNoSecret) {
  serve({"--permission-mode", "trusted", "--env", "SERVICE_TOKEN=canary-of-the-operator"});
  daemon->call("read_file", {{"path", ".env"}});
  daemon->exec("cat .env; true canary-in-env canary-of-the-operator https://me:canary@localhost/?q=canary",
               {{"env", {{"MY_SECRET", "canary-in-env"}, {"PLAIN", "canary"}}}, {"stdin", "canary"}});
  daemon->exec("DB_PASSWORD=canary cat <<END\ncanary\nEND");
  daemon->call("write_stdin",
               {{"command_id", daemon->exec("head -1").str("command_id")}, {"chars", "canary\n"}});
  for (const char* header : {"Add", "Update"})
    daemon->call("apply_patch",
                 {{"patch", fmt::format("*** Begin Patch\n*** {} File: {}\n+canary\n*** End Patch\n", header,
                                        header)}});
  daemon->call("search_text", {{"query", "token=canary"}});
  daemon.reset();

  EXPECT_EQ(json_of({"log"}).each("events", "tool").size(), 8U);
  EXPECT_THAT(project.sh("cat ~/.local/state/cordon/*/activity.jsonl"),
              AllOf(HasSubstr("DB_PASSWORD=***"), Not(HasSubstr("canary")), Not(HasSubstr("made-up-value"))));
  EXPECT_EQ(project.sh("stat -c %a ~/.local/state/cordon/*/activity.jsonl"), "600\n");
}

TEST_F(Log, FollowsEveryDaemonAndEndingsThatNobodyPolls) {
  serve();
  support::Daemon other(project);
  ASSERT_TRUE(daemon->exec("mkfifo go").ok());
  support::Child follower({support::cordon_program(), "log", "--follow", "--json"}, project.environment,
                          project.path("src"));
  const auto next = [&] {
    return support::Reply({{"structuredContent", boost::json::parse(follower.read_line())}});
  };
  while (next().str("outcome") != "exited") {
  }

  daemon->exec("cat go; exit 7", {{"yield_time_ms", 0}});
  EXPECT_EQ(next().str("outcome"), "running");
  project.sh("echo > go");
  EXPECT_EQ(next().number("exit_code"), 7);

  other.exec("sleep 600", {{"yield_time_ms", 0}});
  EXPECT_EQ(next().str("subject"), "sleep 600");
  ::kill(other.process().pid(), SIGKILL);
  EXPECT_EQ(next().str("outcome"), "interrupted");
}

TEST_F(Log, ThatCannotBeWrittenStopsNoCall) {
  serve();
  ASSERT_TRUE(daemon->exec("true").ok());
  project.cordon({"log"});
  project.sh("cd ~/.local/state/cordon/work-*; rm activity.jsonl; mkdir activity.jsonl");
  ASSERT_TRUE(daemon->exec("true").ok());
  EXPECT_TRUE(
      support::eventually([&] { return daemon->process().errors().contains("`cordon log` will lack"); }));
  EXPECT_TRUE(patch_cart().ok());
}

}  // namespace
}  // namespace cordon
