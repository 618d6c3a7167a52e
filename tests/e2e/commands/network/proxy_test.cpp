#include "fixture.h"

namespace cordon {
namespace {

using support::Reply;
using testing::HasSubstr;
using testing::Not;

TEST_F(Network, ACommandThatDoesWithoutItGetsNoError) {
  REQUIRE_OR_SKIP(support::on_path("npm"), "npm is not installed");
  project.write("package.json", R"({"scripts": {"test": "true"}})");
  project.write(".npmrc", "registry=http://registry.invalid\n");
  project.write("call", "curl -fs http://registry.invalid\n");
  serve();
  const Reply tested = daemon->exec("npm test");
  EXPECT_EQ(tested.number("exit_code"), 0);
  EXPECT_FALSE(tested.has("diagnostics")) << tested;
  EXPECT_EQ(daemon->exec("sh call || true").str("diagnostics/0/severity"), "warning");
  EXPECT_EQ(daemon->exec("sh call").str("diagnostics/0/severity"), "error");
}

TEST_F(Network, CurlGetsThroughByEachProtocolAndNotAroundTheProxy) {
  const Site site = start_site();
  const Site secure = start_site("127.0.0.2", true);
  serve_trusted();
  for (const char* how :
       {"", "--proxytunnel", "--socks5 ${all_proxy#*//}", "--socks5-hostname ${all_proxy#*//}"})
    EXPECT_EQ(expect_works(fmt::format("curl -fsS {0} {1}/hello {1}/hello", how, site.url)),
              "hello\nhello\n");
  EXPECT_EQ(expect_works("curl -fsS --cacert cert.pem " + secure.url + "/hello"), "hello\n");
  expect_works("seq 400000 > sent; curl -fsS -X POST -T - " + site.url + "/echo < sent | cmp - sent");
  expect_stopped("curl -fsS --noproxy '*' " + site.url + "/hello");
}

TEST_F(Network, ABlockedHostComesWithTheCallThatAsksForIt) {
  const Site first = start_site();
  const Site second = start_site("127.0.0.3");
  serve({"--allow-host", "127.0.0.2", "--allow-host", "127.0.0.3"});
  const auto approve_and_rerun = [&](const Reply& blocked) {
    const Reply pending =
        daemon->call("request_permissions", blocked.at("diagnostics/0/next_action/arguments").as_object());
    EXPECT_EQ(project.cordon({"permissions", "approve", pending.str("request_id")}).status, 0);
    return daemon->follow(daemon->follow(pending));
  };

  const Reply offline =
      daemon->exec(fmt::format("curl -fsS {}/hello && curl -fsS {}/hello", first.url, second.url));
  EXPECT_EQ(offline.str("diagnostics/0/code"), "NETWORK_BLOCKED");
  EXPECT_EQ(offline.at("diagnostics/0/hosts"), boost::json::array{"127.0.0.2"});
  EXPECT_EQ(first.process.errors(), "");

  const Reply narrow = approve_and_rerun(offline);
  EXPECT_EQ(narrow.str("stdout"), "hello\n");
  EXPECT_THAT(narrow.str("diagnostics/0/evidence"), HasSubstr("127.0.0.3"));
  EXPECT_EQ(second.process.errors(), "");

  EXPECT_EQ(approve_and_rerun(narrow).str("stdout"), "hello\nhello\n");
}

TEST_F(Network, TheMachinesLoopbackIsOutOfReachUnlessNamed) {
  const Site site = start_site("127.0.0.1");
  serve({"--permission-mode", "trusted"});
  for (const char* host : {"127.0.0.1", "localhost", "127.1", "[::ffff:127.0.0.1]"})
    expect_stopped(fmt::format("curl -fsS --noproxy '' 'http://{}:{}/hello'", host, site.port));
  const std::string by_name = "curl -fsS --noproxy '' http://localhost:" + site.port + "/hello";
  EXPECT_THAT(daemon->exec(by_name).text(), HasSubstr("--allow-host"));
  serve({"--permission-mode", "trusted", "--allow-host", "localhost"});
  EXPECT_EQ(expect_works(by_name), "hello\n");
}

TEST_F(Network, TheSandboxsOwnServersNeedNoPermission) {
  serve();
  const Reply started = daemon->exec("python3 server.py 0.0.0.0 8000", {{"wait_for", "8000"}});
  ASSERT_EQ(started.str("status"), "running");
  EXPECT_EQ(expect_works("curl -fsS localhost:8000/hello 127.0.0.5:8000/hello; "
                         "curl -fsS --noproxy '' localhost:8000/hello"),
            "hello\nhello\nhello\n");
}

TEST_F(Network, APortLivesAsLongAsItsCommandsTree) {
  const Site site = start_site();
  serve_trusted();
  const Reply started = daemon->exec("sleep 600 >/dev/null 2>&1 & echo -n $http_proxy");
  const std::string fetch = fmt::format("curl -fsS -x {} {}/hello", started.str("stdout"), site.url);
  EXPECT_EQ(expect_works(fetch), "hello\n");
  ASSERT_TRUE(daemon->call("kill_command", {{"command_id", started.str("command_id")}}).ok());
  constexpr int cannot_connect = 7;
  EXPECT_TRUE(support::eventually([&] { return inside(fetch).status == cannot_connect; }));
}

class GrantedPort : public Network {
 protected:
  /// Starts `script` with a grant of the network, and waits until it prints "ready".
  Reply start_with_grant(const std::string& script) {
    project.write("granted.sh", script);
    const boost::json::object call{{"cmd", "bash granted.sh"}, {"wait_for", "ready"}};
    const Reply pending = daemon->call(
        "request_permissions",
        {{"tool_name", "exec_command"}, {"permission", "network"}, {"reason", "test"}, {"arguments", call}});
    EXPECT_EQ(project.cordon({"permissions", "approve", pending.str("request_id")}).status, 0);
    return daemon->call("exec_command", call);
  }

  void expect_only_its_command_is_served(const Site& site) {
    // The last client has an IPv6 socket, as Java would.
    const Reply granted = start_with_grant(fmt::format(R"sh(echo $http_proxy > proxy
curl -fsS {0}/hello; curl -fsS --socks5 ${{all_proxy#*//}} {0}/hello
(setsid curl -fsS {0}/hello &) | cat
curl -fsS -x "http://[::ffff:127.0.0.1]:${{http_proxy##*:}}" {0}/hello
echo ready; sleep 600)sh",
                                                       site.url));
    ASSERT_EQ(granted.str("stdout"), "hello\nhello\nhello\nhello\nready\n") << granted.text();
    const std::string served = site.process.errors();

    const std::string fetch = fmt::format("proxy=$(cat proxy); url={}/hello; curl -sS ", site.url);
    EXPECT_THAT(inside(fetch + "-x $proxy $url").output, HasSubstr("only for the processes of the command"));
    for (const char* how : {"--proxytunnel -x $proxy", "--socks5 ${proxy#*//}",
                            "--preproxy socks5://${all_proxy#*//} -x $proxy"})
      EXPECT_NE(inside(fetch + how + " -f $url").status, 0) << how;
    EXPECT_EQ(site.process.errors(), served);
  }
};

TEST_F(GrantedPort, ServesOnlyItsOwnCommand) {
  const Site site = start_site();
  serve({"--allow-host", "127.0.0.2"});
  expect_only_its_command_is_served(site);
}

TEST_F(GrantedPort, ServesOnlyItsOwnCommandWhereNetlinkIsRefused) {
  const Site site = start_site();
  project.write("no_diag.c", R"(#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JEQ, NETLINK_SOCK_DIAG, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {6, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 1;
  return execv(words[1], words + 1);
})");
  project.sh("gcc no_diag.c -o no_diag");
  daemon.emplace(project, std::vector<std::string>{"--allow-host", "127.0.0.2"},
                 std::vector<std::string>{project.path("no_diag"), support::cordon_program()});
  expect_only_its_command_is_served(site);
}

TEST_F(Network, CordonsOwnPortIsNeverReached) {
  const Site site = start_site();
  const support::Child other(
      {support::cordon_program(), "--port", "0", "--permission-mode", "trusted", "--allow-host", "127.0.0.1"},
      project.environment, project.workspace);
  ASSERT_TRUE(support::eventually([&] { return other.errors().contains("/mcp"); }));
  const std::string log = other.errors();
  const std::string url = log.substr(log.find("http://"), log.find("/mcp") - log.find("http://"));
  const std::string call = fmt::format(
      R"({{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"exec_command","arguments":)"
      R"({{"yield_time_ms":45000,"cmd":"curl -sS --noproxy \"\" {}/.well-known/mcp.json"}}}}}})",
      url);
  EXPECT_THAT(project.sh(fmt::format("curl -sS -H 'Accept: application/json, text/event-stream' "
                                     "-H 'Content-Type: application/json' -d '{}' {}/mcp",
                                     call, url)),
              HasSubstr("Cordon's own port"));

  project.environment["CORDON_PORT"] = site.port;
  serve_trusted();
  expect_stopped("curl -fsS " + site.url + "/hello");
}

TEST_F(Network, ItChainsToTheDaemonsProxyAndKeepsItsPassword) {
  const Site upstream = start_site("127.0.0.4");
  const Site direct = start_site("127.0.0.3");
  project.environment["all_proxy"] = "http://me:hush@127.0.0.4:" + upstream.port;
  serve({"--permission-mode", "trusted", "--allow-host", "a.site.test", "--allow-host", "127.0.0.3"});
  EXPECT_EQ(expect_works(fmt::format("curl -fsS {0}/hello {1}/hello; curl -fsSp {0}/hello",
                                     "http://a.site.test:81", direct.url)),
            "hello\nhello\nhello\n");
  EXPECT_EQ(upstream.process.errors(),
            "GET http://a.site.test:81/hello HTTP/1.1 Basic bWU6aHVzaA==\n"
            "CONNECT a.site.test:81 HTTP/1.1 Basic bWU6aHVzaA==\nGET /hello HTTP/1.1 None\n");
  EXPECT_EQ(direct.process.errors(), "GET /hello HTTP/1.1 None\n");
  EXPECT_THAT(expect_works("env"), Not(HasSubstr("hush")));
}

TEST_F(Network, HostNetworkHasNoProxyButTheDaemonsOwn) {
  const Site site = start_site("127.0.0.1");
  project.environment["https_proxy"] = site.url;
  project.environment["HTTPS_PROXY"] = "http://me:hush@127.0.0.1:" + site.port;
  serve({"--permission-mode", "dangerous"});
  EXPECT_EQ(expect_works("env | grep -i '_proxy='; curl -fsS " + site.url + "/hello"),
            "https_proxy=" + site.url + "\nhello\n");
}

TEST_F(Network, PublishAndForwardCarryOnePortEach) {
  const Site forwarded = start_site("127.0.0.1");
  const Site other = start_site("127.0.0.1");
  const std::string free_port = start_site("127.0.0.1").port;
  sites.pop_back();
  serve({"--forward", forwarded.port + ":80", "--publish", free_port + ":8000"});
  EXPECT_EQ(expect_works("curl -fsS localhost/hello"), "hello\n");
  expect_stopped("curl -fsS " + other.url + "/hello");

  project.write("inside", "inside\n");
  ASSERT_EQ(daemon->exec("python3 server.py 127.0.0.1 8000", {{"wait_for", "8000"}}).str("status"),
            "running");
  EXPECT_EQ(project.sh("curl -fsS 127.0.0.1:" + free_port + "/inside"), "inside\n");

  serve({"--publish", other.port});
  EXPECT_THAT(daemon->call("check_exec_environment").text(),
              HasSubstr("cannot listen on port " + other.port));
  EXPECT_THAT(project.cordon({"--stdio", "--publish", "http"}).errors, HasSubstr("--publish takes PORT"));
}

}  // namespace
}  // namespace cordon
