#include <fcntl.h>
#include <sys/file.h>

#include <gmock/gmock.h>

#include "http_daemon.h"
#include "support/scratch.h"

namespace cordon {
namespace {

using http_client::Client;
using support::Reply;
using testing::HasSubstr;
using testing::Not;

class Tokens : public testing::Test {
 protected:
  boost::json::array listed() const {
    return boost::json::parse(project.cordon({"token", "list", "--all", "--json"}).output)
        .at("tokens")
        .as_array();
  }

  void revoke(const std::string& name) const {
    ASSERT_EQ(project.cordon({"token", "revoke", name}).status, 0);
  }

  /// A command that holds a lock on the file `name` for as long as it lives.
  static boost::json::object holding(const std::string& name) {
    return {{"cmd", fmt::format("flock {} sh -c 'echo held; exec sleep 300'", name)},
            {"wait_for", "held"},
            {"yield_time_ms", 45'000}};
  }

  bool is_held(const std::string& name) const {
    const Fd file(::open(project.path(name).c_str(), O_RDONLY | O_CLOEXEC));
    return file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0;
  }

  support::Project project;
  const std::vector<std::string> trusted{"--permission-mode", "trusted"};
};

TEST_F(Tokens, ATokenIsShownOnceAndItsUseIsListed) {
  const boost::json::value made = boost::json::parse(
      project.cordon({"token", "create", "laptop", "--expires-in", "2d", "--json"}).output);
  const std::string secret(made.at("secret").as_string());
  EXPECT_GT(made.at("token").at("expires_at").as_string(), made.at("token").at("created_at").as_string());
  EXPECT_TRUE(listed().at(0).at("last_used_at").is_null());

  const HttpDaemon daemon(project);
  EXPECT_EQ(daemon.ping(""), 401);
  EXPECT_EQ(daemon.ping(secret + "0"), 401);
  const Reply info = daemon.call(secret, "server_info");
  EXPECT_TRUE(info.flag("auth_enabled"));
  EXPECT_EQ(info.str("caller"), "token:laptop");
  EXPECT_TRUE(support::eventually([&] { return listed().at(0).at("last_used_at").is_string(); }));
  EXPECT_THAT(project.cordon({"token", "list"}).output, HasSubstr("laptop  active"));
  EXPECT_THAT(project.sh("grep -rla laptop ~"), HasSubstr("tokens.db"));
  EXPECT_EQ(project.sh(fmt::format("grep -rla {} ~ || true", secret.substr(7))), "");
}

TEST_F(Tokens, BadArgumentsNameTheCauseAndChangeNothing) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"token", "create", "a b\x1b"}, "cannot name a token"},
      {{"token", "create", ""}, "cannot name a token"},
      {{"token", "create", "default"}, "--auth-token"},
      {{"token", "create", "a", "--expires-in", "30"}, "not a lifetime"},
      {{"token", "create", "a", "--expires-in", "0d"}, "not a lifetime"},
      {{"token", "create", "a", "--expires-in", "9223372036854775807y"}, "not a lifetime"},
      {{"token", "revoke", "a"}, "No active token"},
      {{"--auth-mode", "open"}, "must be one of"},
      {{"--auth-mode", "no-auth"}, "must be one of"},
      {{"--auth-mode", "no_auth"}, "must be one of"},
      {{"--auth-mode", "oauth2"}, "must be one of"},
      {{"--auth-mode", "noauth", "--auth-token", "0123456789abcdef"}, "Remove one or the other"},
      {{"--server-url", "https://cordon.example"}, "cordon token create"}};
  for (const auto& [arguments, cause] : cases) {
    const support::Finished refused = project.cordon(arguments);
    EXPECT_NE(refused.status, 0) << cause;
    EXPECT_THAT(refused.errors, HasSubstr(cause));
  }
  const HttpDaemon daemon(project);
  EXPECT_EQ(daemon.ping(""), 200);

  const std::string first = make_token(project, {"a"});
  EXPECT_THAT(project.cordon({"token", "create", "a"}).errors, HasSubstr("--replace"));
  EXPECT_THAT(project.cordon({"token", "revoke", first}).errors, Not(HasSubstr(first)));
  EXPECT_EQ(daemon.ping(first), 200);
}

TEST_F(Tokens, TheFirstTokenClosesARunningDaemonAndNothingOpensItAgain) {
  const HttpDaemon daemon(project);
  EXPECT_FALSE(daemon.call("", "server_info").flag("auth_enabled"));
  Client kept_alive(daemon.port);
  EXPECT_EQ(kept_alive.post(http_ping).status, 200);

  const std::string token = make_token(project, {"laptop"});
  EXPECT_EQ(kept_alive.post(http_ping).status, 401);
  EXPECT_EQ(Client(daemon.port).exchange(get_card).at("auth/type"), "bearer");
  Client admitted(daemon.port);
  EXPECT_EQ(admitted.post(http_ping, bearer(token)).status, 200);

  revoke("laptop");
  EXPECT_EQ(admitted.post(http_ping, bearer(token)).status, 401);
  EXPECT_EQ(daemon.ping(""), 401);
  const HttpDaemon restarted(project);
  EXPECT_EQ(restarted.ping(""), 401);
  EXPECT_THAT(restarted.process.errors(), HasSubstr("none is active"));
  project.sh("rm ~/.local/state/cordon/*/tokens.db*");
  EXPECT_EQ(daemon.ping(""), 401);
}

TEST_F(Tokens, TheAuthModeDecidesWhenTheyAreNeeded) {
  project.environment["CODING_TOOLS_MCP_AUTH_MODE"] = "Bearer";
  const HttpDaemon closed(project);
  EXPECT_EQ(closed.ping(""), 401);
  EXPECT_EQ(closed.ping(make_token(project, {"a"})), 200);

  project.environment["CORDON_AUTH_MODE"] = "noauth";
  const HttpDaemon open(project);
  EXPECT_EQ(open.ping(""), 200);
  EXPECT_THAT(open.process.errors(), HasSubstr("tokens are ignored"));
  EXPECT_THAT(project.cordon({"token", "create", "b"}).errors, HasSubstr("ignores this token"));
}

TEST_F(Tokens, OneExpiresAndServesNoOtherWorkspace) {
  const std::string brief = make_token(project, {"brief", "--expires-in", "1s"});
  const std::string lasting = make_token(project, {"lasting", "--expires-in", "1h"});
  const std::string foreign = make_token(project, {"lasting", "--workspace", project.outside()});
  const HttpDaemon daemon(project);
  EXPECT_TRUE(support::eventually([&] { return daemon.ping(brief) == 401; }));
  EXPECT_EQ(listed().at(0).at("status"), "expired");
  EXPECT_EQ(daemon.ping(foreign), 401);
  EXPECT_EQ(daemon.ping(lasting), 200);
}

TEST_F(Tokens, AStoreOfANewerVersionAdmitsNobody) {
  const std::string token = make_token(project, {"a"});
  const HttpDaemon daemon(project);
  project.sh(
      R"(python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute("PRAGMA user_version = 99")' \
                ~/.local/state/cordon/*/tokens.db)");
  EXPECT_EQ(daemon.ping(token), 500);
  EXPECT_EQ(daemon.ping(""), 401);
  EXPECT_THAT(project.cordon({"--port", "0"}).errors, HasSubstr("format version 99"));
}

TEST_F(Tokens, ACommandExistsOnlyForTheCallerThatStartedIt) {
  const std::string ada = make_token(project, {"ada"});
  const std::string bob = make_token(project, {"bob"});
  const HttpDaemon daemon(project, trusted);
  const std::string id = daemon.call(ada, "exec_command", holding("lock")).str("command_id");
  const std::vector<std::pair<std::string, boost::json::object>> uses{
      {"write_stdin", {{"command_id", id}, {"yield_time_ms", 0}}},
      {"write_stdin", {{"command_id", id}, {"yield_time_ms", 0}, {"chars", "x"}}},
      {"read_output", {{"output_ref", "command:" + id + ":stdout"}}},
      {"kill_command", {{"command_id", id}}}};
  for (const auto& [tool, arguments] : uses) {
    EXPECT_EQ(daemon.call(bob, tool, arguments).code(), "COMMAND_NOT_FOUND") << tool;
  }
  EXPECT_THAT(daemon.call(bob, "server_info").text(), Not(HasSubstr(id)));
  const boost::json::object blind_kill{{"cmd", "kill %1"}, {"yield_time_ms", 45'000}};
  EXPECT_THAT(daemon.call(bob, "exec_command", blind_kill).text(), Not(HasSubstr(id)));
  EXPECT_TRUE(is_held("lock"));

  EXPECT_THAT(daemon.call(ada, "server_info").text(), HasSubstr(id));
  EXPECT_THAT(daemon.call(ada, "exec_command", blind_kill).text(), HasSubstr(id));
  for (const auto& [tool, arguments] : uses)
    EXPECT_EQ(daemon.call(ada, tool, arguments).code(), "ok") << tool;
}

TEST_F(Tokens, EachCallerHasAQuota) {
  const std::string ada = make_token(project, {"ada"});
  const std::string bob = make_token(project, {"bob"});
  const HttpDaemon daemon(project, trusted);
  ASSERT_EQ(daemon.call(ada, "server_info").number("limits/live_commands"), 32);
  const boost::json::object sleeper{{"cmd", "sleep 300"}, {"yield_time_ms", 0}};
  for (int i = 0; i < 32; ++i) ASSERT_EQ(daemon.call(ada, "exec_command", sleeper).code(), "ok");
  EXPECT_EQ(daemon.call(ada, "exec_command", sleeper).code(), "COMMAND_LIMIT_REACHED");
  EXPECT_EQ(daemon.call(bob, "exec_command", sleeper).code(), "ok");
}

TEST_F(Tokens, RevokingEndsItsCallsAndCommandsAndItsSuccessorInheritsNone) {
  const std::string ada = make_token(project, {"ada"});
  const std::string bob = make_token(project, {"bob"});
  const HttpDaemon daemon(project, trusted);
  const std::string id = daemon.call(ada, "exec_command", holding("adas")).str("command_id");
  daemon.call(bob, "exec_command", holding("bobs"));
  Client waiting(daemon.port);
  boost::json::object endless = holding("waited-for");
  endless.erase("wait_for");
  waiting.send(http_client::post_text(tool_call_text("exec_command", endless), bearer(ada)));
  ASSERT_TRUE(support::eventually([&] { return is_held("adas") && is_held("waited-for"); }));

  const std::string successor = make_token(project, {"ada", "--replace"});
  EXPECT_EQ(daemon.ping(ada), 401);
  EXPECT_EQ(daemon.call(successor, "write_stdin", {{"command_id", id}}).code(), "COMMAND_NOT_FOUND");
  EXPECT_TRUE(waiting.closed_by_server());
  EXPECT_TRUE(support::eventually([&] { return !is_held("adas") && !is_held("waited-for"); }));
  EXPECT_TRUE(is_held("bobs"));
}

TEST_F(Tokens, RevokingEndsTheGrantsThatItWasGiven) {
  const std::string ada = make_token(project, {"ada"});
  const std::string bob = make_token(project, {"bob"});
  const HttpDaemon daemon(project, {});
  const auto code = [&](const std::string& token, const char* cmd) {
    return daemon.call(token, "exec_command", {{"cmd", cmd}}).code();
  };
  EXPECT_EQ(code(ada, "sh -c true"), "PERMISSION_REQUIRED");
  ASSERT_EQ(project.cordon({"permissions", "approve", "--always"}).status, 0);
  EXPECT_EQ(code(bob, "echo $(id)"), "PERMISSION_REQUIRED");
  ASSERT_EQ(project.cordon({"permissions", "approve", "--session"}).status, 0);
  EXPECT_EQ(code(bob, "sh -c 'echo $(id)'"), "ok");
  EXPECT_EQ(code(ada, "echo $(id)"), "PERMISSION_REQUIRED");

  revoke("ada");
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, Not(HasSubstr("token:ada")));
  EXPECT_EQ(code(bob, "sh -c true"), "PERMISSION_REQUIRED");
  EXPECT_EQ(code(bob, "echo $(id)"), "ok");
}

TEST_F(Tokens, NoSecretReachesTheLogOrACommand) {
  const std::string configured = "configured-0123456789abcdef";
  const std::string mistyped = "mistyped-0123456789abcdef";
  const std::string named = make_token(project, {"named"});
  project.environment["CORDON_AUTH_TOKEN"] = configured;
  project.environment["CODING_TOOLS_MCP_AUTH_TOKEN"] = configured;
  const HttpDaemon daemon(project, {"--permission-mode", "dangerous", "--shell-env-inherit", "all",
                                    "--log-level", "debug", "--auth-token", configured});
  const boost::json::object snoop{
      {"cmd", "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n'"},
      {"yield_time_ms", 45'000}};
  std::string seen = daemon.call(named, "exec_command", snoop).text();
  seen += daemon.call(configured, "exec_command", snoop).text();
  seen += daemon.call(configured, "server_info").text();
  seen += Client(daemon.port).post(http_ping, bearer(mistyped)).body;
  seen += Client(daemon.port).post(http_ping, {{"Authorization", named}}).body;
  seen += Client(daemon.port).post("{", bearer(named)).body;
  seen += Client(daemon.port).exchange("GET /mcp?access_token=" + named + " HTTP/1.0\r\n\r\n").body;
  seen += daemon.process.errors();
  for (const char* expected : {"CORDON_SANDBOX=", "calling exec_command", "refused a wrong"}) {
    EXPECT_THAT(seen, HasSubstr(expected));
  }
  for (const std::string& secret : {configured, mistyped, named}) EXPECT_THAT(seen, Not(HasSubstr(secret)));
}

}  // namespace
}  // namespace cordon
