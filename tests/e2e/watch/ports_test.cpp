#include "fixture.h"

namespace cordon {
namespace {

class Ports : public Onlooker {
 protected:
  support::Finished fetch(const std::string& port, const std::string& prefix = "") const {
    return support::run_outside(project, fmt::format("{}curl -fsS 127.0.0.1:{}/src/cart.py", prefix, port));
  }
};

TEST_F(Ports, AResultSaysOnceThatACommandListens) {
  serve();
  const support::Reply started = start_server(*daemon);
  const std::string line =
      "To open it in your browser, run: cordon publish 3000 --workspace " + project.workspace;
  EXPECT_EQ(started.number("listening/0/port"), 3000);
  EXPECT_EQ(started.str("listening/0/tell_user"), line);
  EXPECT_THAT(started.text(), HasSubstr(line));
  EXPECT_FALSE(daemon->call("write_stdin", {{"command_id", started.str("command_id")}, {"yield_time_ms", 0}})
                   .has("listening"));
  EXPECT_FALSE(daemon->exec("sleep 600", {{"yield_time_ms", 0}}).has("listening"));

  const support::Reply in_background =
      daemon->exec("mkfifo /tmp/up; python3 server.py 8765 > /tmp/up & head -1 /tmp/up");
  EXPECT_THAT(in_background.str("listening/0/tell_user"), HasSubstr("cordon publish 8766:8765 "));
}

TEST_F(Ports, PublishOpensARunningServerUntilItIsStopped) {
  const std::string port = free_port();
  serve();
  support::Daemon idle(project);
  ASSERT_EQ(start_server(*daemon).str("status"), "running");
  ASSERT_TRUE(idle.exec("true").ok());
  EXPECT_NE(fetch(port).status, 0);

  for (int twice = 0; twice < 2; ++twice) {
    const support::Reply published = json_of({"publish", port + ":3000"});
    EXPECT_EQ(published.str("url"), "http://127.0.0.1:" + port);
    EXPECT_EQ(published.at("daemons"), boost::json::array{daemon->process().pid()});
  }
  EXPECT_EQ(fetch(port).output, "total = 1\n");
  EXPECT_THAT(project.cordon({"status"}).output,
              HasSubstr("published  port 3000 at http://127.0.0.1:" + port));

  EXPECT_THAT(cordon_in("src", {"publish", "--stop", port}).output, HasSubstr("no longer published"));
  EXPECT_NE(fetch(port).status, 0);
  EXPECT_EQ(json_of({"publish", "--stop", port}).code(), "NOT_FOUND");
}

TEST_F(Ports, APublishedPortAdmitsOnlyItsUser) {
  const std::string by_flag = free_port();
  serve({"--publish", by_flag + ":3000"});
  EXPECT_EQ(start_server(*daemon).str("listening/0/tell_user"),
            "It is published at http://127.0.0.1:" + by_flag);
  start_server(*daemon, "3001");
  support::Child unguarded({"python3", "server.py", "0"}, project.environment, project.workspace);
  const std::string open_to_all = unguarded.read_line();
  const std::string by_subcommand = free_port();
  ASSERT_TRUE(json_of({"publish", by_subcommand + ":3001"}).ok());

  for (const std::string& port : {by_flag, by_subcommand}) {
    EXPECT_EQ(fetch(port).status, 0);
    if (::geteuid() != 0) continue;
    EXPECT_EQ(fetch(open_to_all, as_stranger).status, 0);
    EXPECT_NE(fetch(port, as_stranger).status, 0);
  }
}

TEST_F(Ports, ForwardReachesEveryDaemonUntilItIsStopped) {
  support::Child database({"python3", "server.py", "0"}, project.environment, project.workspace);
  const std::string port = database.read_line();
  const std::string query = "curl -fsS localhost:5432/src/cart.py";
  serve();
  support::Daemon other(project);
  for (support::Daemon* each : {&*daemon, &other}) EXPECT_NE(each->exec(query).number("exit_code"), 0);
  EXPECT_THAT(cordon_in("src", {"forward", port + ":5432"}).output, HasSubstr("at localhost:5432"));
  for (support::Daemon* each : {&*daemon, &other}) EXPECT_EQ(each->exec(query).str("stdout"), "total = 1\n");

  EXPECT_TRUE(json_of({"forward", "--stop", port, "--daemon", std::to_string(other.process().pid())}).ok());
  EXPECT_NE(other.exec(query).number("exit_code"), 0);
  EXPECT_EQ(daemon->exec(query).number("exit_code"), 0);
  EXPECT_THAT(project.cordon({"publish", port, "--daemon", std::to_string(daemon->process().pid())}).errors,
              HasSubstr("cordon forward --stop " + port + ":5432"));
}

TEST_F(Ports, WhatCannotBeOpenedSaysWhy) {
  support::Child taken({"python3", "server.py", "0"}, project.environment, project.workspace);
  const std::string port = taken.read_line();
  const auto complaint = [&](const std::vector<std::string>& words) {
    const support::Finished finished = project.cordon(words);
    EXPECT_NE(finished.status, 0) << finished;
    return finished.errors;
  };
  EXPECT_THAT(complaint({"publish", port}), HasSubstr("No daemon serves"));
  serve();
  start_server(*daemon);
  for (const char* wrong : {"0", "65536", "http", "1:2:3", ""})
    EXPECT_THAT(complaint({"forward", wrong}), HasSubstr("takes PORT or HOST_PORT:SANDBOX_PORT"));
  EXPECT_THAT(complaint({"publish", port + ":3000"}),
              HasSubstr("Choose another, as in `cordon publish OTHER:3000`"));
  EXPECT_THAT(complaint({"forward", port + ":3000"}), HasSubstr("cannot listen on port 3000"));
  EXPECT_THAT(complaint({"publish", port, "--daemon", "1"}), HasSubstr("There is no daemon 1"));

  serve({"--port", port});
  ASSERT_TRUE(daemon->exec("true").ok());
  EXPECT_THAT(complaint({"forward", port}), HasSubstr("is Cordon's own"));
  serve({"--sandbox", "landlock", "--permission-mode", "trusted"});
  EXPECT_THAT(start_server(*daemon, "0").str("listening/0/tell_user"), HasSubstr("on your machine"));
  EXPECT_THAT(complaint({"publish", port}), HasSubstr("There is nothing to publish"));
}

}  // namespace
}  // namespace cordon
