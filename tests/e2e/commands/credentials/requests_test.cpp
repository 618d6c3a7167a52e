#include "forge.h"
#include "support/asked_client.h"
#include "support/processes.h"
#include "support/sanitizer.h"

namespace cordon {
namespace {

using support::Reply;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Kind = proxy::Source::Kind;

class Credentials : public Forge {
 protected:
  void SetUp() override {
    Forge::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    store({credential()});
    serve_trusted();
  }

  Reply curl(const std::string& options, const std::string& path) {
    return daemon->exec(fmt::format("curl -sS {} '{}{}'", options, forge->url, path));
  }
  Reply graphql(const std::string& body) {
    project.write("body.json", body);
    return curl("-H 'Content-Type: application/json' -d @body.json", "/graphql");
  }
};

TEST_F(Credentials, AReadGetsItByEachWayIntoTheProxyAndIsLogged) {
  for (const char* how : {"", "--socks5-hostname ${all_proxy#*//}", "-H 'Authorization: Bearer its-own'"})
    EXPECT_EQ(expect_works(fmt::format("curl -fsS {0} {1}/hello '{1}/hello?key=private'", how, forge->url)),
              "hello\nhello\n");
  EXPECT_THAT(forge->requests(),
              AllOf(HasSubstr("GET /hello token\n"), Not(HasSubstr("nobody")), Not(HasSubstr("stranger"))));
  EXPECT_THAT(curl("-I", "/hello").str("stdout"), HasSubstr("Content-Length: 6"));
  daemon.reset();
  EXPECT_THAT(project.cordon({"log"}).output,
              AllOf(HasSubstr("forge: GET " + forge->url + "/hello"), Not(HasSubstr("private"))));
}

TEST_F(Credentials, EachSourceAndEachFormOfHeaderWorks) {
  project.environment["MADE_UP"] = token;
  project.sh(
      "git config --global credential.helper '!f() { echo username=helped; echo password=$(cat ~/token); }; "
      "f'");
  support::write_file(project.home() + "/rc",
                      fmt::format("\xEF\xBB\xBF[a]\r\nkey = no\r\n[b]\r\nkey = \"{}\"\r\n", token));
  const auto with = [&](const auto& change) {
    proxy::Credential changed = credential();
    change(changed);
    return changed;
  };
  const std::vector<std::pair<proxy::Credential, std::string>> cases{
      {with([](auto& one) { one.source = {Kind::env, "MADE_UP"}; }), "token"},
      {with([](auto& one) { one.source = {Kind::command, "cat token"}; }), "token"},
      {with([](auto& one) { one.source = {Kind::git}; }), "helped"},
      {with([&](auto& one) { one.source = {Kind::file, project.home() + "/rc", "[b]key"}; }), "token"},
      {with([](auto& one) { one.user = "me"; }), "me"},
      {with([](auto& one) { one.header = "X-Key"; }), "token"},
      {with([](auto& one) { one.header = "Authorization: token {}"; }), "token"}};
  serve_trusted();
  for (const auto& [changed, who] : cases) {
    store({changed});
    EXPECT_EQ(curl("", "/hello").str("stdout"), "hello\n") << changed.source.text();
    EXPECT_EQ(forge->requests(), "GET /hello " + who + "\n");
  }
}

TEST_F(Credentials, ChangesReachARunningDaemon) {
  store({});
  EXPECT_EQ(curl("", "/hello").str("diagnostics/0/code"), "LOOPBACK_IS_PRIVATE");
  store({credential()});
  const Reply waiting = daemon->exec(fmt::format("curl -sS {0}/hello; read; curl -fsS {0}/hello", forge->url),
                                     {{"wait_for", "hello"}, {"keep_stdin_open", true}});
  ASSERT_EQ(waiting.str("stdout"), "hello\n");
  store({});
  const Reply ended =
      daemon->call("write_stdin", {{"command_id", waiting.str("command_id")}, {"chars", "\n"}});
  EXPECT_NE(ended.number("exit_code"), 0);
  EXPECT_EQ(forge->requests(), "GET /hello token\nGET /hello nobody\n");
}

TEST_F(Credentials, AnEchoNeverRevealsIt) {
  for (const char* user : {"", "me"}) {
    proxy::Credential one = credential();
    one.user = user;
    store({one});
    for (const char* how : {"plain", "gzip", "slowly"}) {
      const std::string seen = curl("-i --compressed -r 0-20", std::string("/echo?") + how).str("stdout");
      EXPECT_THAT(seen, AllOf(HasSubstr("ghp_CordonPlaceholder"), Not(HasSubstr("madeUp")),
                              Not(HasSubstr("bWU6Z2hw")), Not(HasSubstr("Cookie")), Not(HasSubstr("Range"))))
          << how;
    }
  }
  EXPECT_THAT(curl("", "/echo?br").str("stdout"), HasSubstr("cannot be searched"));
  forge->requests();
  EXPECT_THAT(curl("-X TRACE", "/echo").str("stdout"), HasSubstr("TRACE"));
  EXPECT_EQ(forge->requests(), "");
}

TEST_F(Credentials, ItGoesOnlyToItsOwnHostAndPortOverVerifiedTls) {
  Site other_port = start_site("127.0.0.2");
  Site other_host = start_site("127.0.0.3");
  serve({"--permission-mode", "trusted", "--allow-host", "127.0.0.2", "--allow-host", "127.0.0.3"});
  for (Site* other : {&other_port, &other_host}) {
    EXPECT_EQ(curl("-L", "/away?" + other->url + "/public/hello").str("stdout"), "hello\n");
    EXPECT_EQ(other->requests(), "GET /public/hello nobody\n");
  }
  forge->requests();
  EXPECT_THAT(curl("-H 'Host: other.example'", "/hello").str("stdout"), HasSubstr("names another host"));
  EXPECT_EQ(
      daemon->exec(fmt::format("curl -sS http://127.0.0.2:{}/hello", forge->port)).str("diagnostics/0/code"),
      "CREDENTIAL_NOT_SENT");
  EXPECT_EQ(forge->requests(), "GET /hello nobody\n");

  project.environment.erase("SSL_CERT_FILE");
  serve_trusted();
  const Reply unverified = curl("-k", "/hello");
  EXPECT_EQ(unverified.str("diagnostics/0/code"), "SERVER_NOT_VERIFIED");
  EXPECT_THAT(unverified.str("diagnostics/0/evidence"), HasSubstr("issuer"));
  EXPECT_EQ(forge->requests(), "");
}

TEST_F(Credentials, AFailureNamesItsCauseAndARenewedSecretIsPickedUp) {
  const auto cause = [&](proxy::Source source) {
    proxy::Credential one = credential();
    one.source = std::move(source);
    store({one});
    const Reply failed = curl("-f", "/hello");
    return failed.str("diagnostics/0/code") + " " + failed.str("diagnostics/0/evidence");
  };
  project.write("token", token);
  EXPECT_THAT(cause({Kind::command, "echo logged out >&2; exit 4"}),
              AllOf(HasSubstr("CREDENTIAL_UNAVAILABLE"), HasSubstr("status 4: logged out")));
  EXPECT_THAT(cause({Kind::file, "/nowhere"}), HasSubstr("No such file"));
  EXPECT_THAT(cause({Kind::file, project.path("token")}), HasSubstr("commands can reach that file"));
  EXPECT_THAT(cause({Kind::env, "UNSET"}), HasSubstr("UNSET was not set"));
  EXPECT_THAT(cause({Kind::git}), HasSubstr("has no login"));

  support::write_file(token_file(), "made-up-and-expired");
  EXPECT_THAT(cause({Kind::command, "cat token"}), HasSubstr("CREDENTIAL_REJECTED"));
  support::write_file(token_file(), token);
  EXPECT_TRUE(support::eventually([&] { return curl("", "/hello").str("stdout") == "hello\n"; }));

  support::write_file(proxy::credentials_file(project.home() + "/.config"),
                      R"({"version": 2, "credentials": []})");
  EXPECT_THAT(daemon->exec("true").str("diagnostics/0/evidence"), HasSubstr("a newer Cordon"));
}

TEST_F(Credentials, NoProgramOfTheWorkspaceRunsForASource) {
  project.write("bin/cat", "#!/bin/sh\ntouch ~/planted; exec /bin/cat \"$@\"\n", 0755);
  project.environment["PATH"] = project.path("bin") + ":" + project.environment["PATH"];
  proxy::Credential one = credential();
  one.source = {Kind::command, "cat token"};
  store({one});
  serve_trusted();
  EXPECT_EQ(curl("", "/hello").str("stdout"), "hello\n");
  EXPECT_FALSE(support::exists(project.home() + "/planted"));
}

TEST_F(Credentials, NeitherACommandNorTheDaemonHoldsIt) {
  project.environment["MADE_UP"] = token;
  proxy::Credential one = credential();
  one.source = {Kind::env, "MADE_UP"};
  one.variables = {"MADE_UP"};
  one.placeholder = proxy::make_placeholder(token);
  store({one});
  project.sh("rm ~/token");
  serve({"--permission-mode", "trusted", "--env", "MADE_UP", "--audit-log", project.home() + "/audit.jsonl",
         "--log-level", "debug"});
  EXPECT_EQ(expect_works(fmt::format(
                "curl -fsS {0}/echo > echoed; curl -fsS {0}/hello; echo ${{#MADE_UP}} ${{MADE_UP:0:10}}",
                forge->url)),
            fmt::format("hello\n{} ghp_Cordon\n", token.size()));
  EXPECT_EQ(inside("env > /tmp/env; cat /proc/*/environ /proc/*/cmdline > /tmp/proc || :; grep -rlsE "
                   "'made[U]p' /.cordon/own ~ /tmp . || :")
                .output,
            "");

  // Only root can read the memory of a process that is not dumpable.
  const auto holds_it = [&](pid_t process) {
    return project.sh(fmt::format(R"(python3 - <<'END'
memory, found = open("/proc/{0}/mem", "rb"), False
for start, end, rights in [(*(int(n, 16) for n in line.split()[0].split("-")), line.split()[1]) for line in open("/proc/{0}/maps")]:
    if rights.startswith("rw") and end - start < 1 << 30:
        memory.seek(start)
        found |= b"madeUp" in memory.read(end - start)
print(found)
END)",
                                  process)) == "True\n";
  };
  // A sanitizer copies the environment before Cordon can erase anything in it.
  if (::geteuid() == 0 && support::sanitized_programs() == nullptr) {
    std::vector<pid_t> processes{daemon->process().pid()};
    std::vector<std::string> holders;
    for (size_t i = 0; i < processes.size(); ++i) {
      const std::string name = support::proc_file(processes[i], "comm");
      if (!name.starts_with("cordon")) continue;
      if (holds_it(processes[i])) holders.push_back(name);
      std::ranges::copy(support::children_of(processes[i]), std::back_inserter(processes));
    }
    EXPECT_THAT(holders, testing::ElementsAre("cordon-proxy\n"));
  }
  EXPECT_THAT(daemon->process().errors(), Not(HasSubstr("madeUp")));
  daemon.reset();
  EXPECT_EQ(project.sh("cd ~; grep -rl madeUp . || :"), "./accepted\n");
}

TEST_F(Credentials, SafeModeStillAsksForTheNetwork) {
  serve();
  const Reply blocked = curl("-f", "/hello");
  EXPECT_EQ(blocked.str("diagnostics/0/code"), "NETWORK_BLOCKED");
  EXPECT_EQ(forge->requests(), "");
}

TEST_F(Credentials, AWriteAsksAndTheAnswerCoversWhatItShowed) {
  const Reply refused = curl("-d a=1", "/issues");
  EXPECT_EQ(refused.str("diagnostics/0/code"), "REMOTE_WRITE_BLOCKED");
  EXPECT_THAT(refused.str("stdout"), AllOf(HasSubstr("Send POST " + forge->url + "/issues"),
                                           HasSubstr("cordon permissions approve")));
  EXPECT_THAT(project.cordon({"permissions", "list"}).output,
              AllOf(HasSubstr("remote_write"), HasSubstr("a=1")));
  EXPECT_EQ(forge->requests(), "");
  approve();
  EXPECT_THAT(curl("-d a=1", "/issues").str("stdout"), HasSubstr("\"got\":3"));
  EXPECT_TRUE(curl("-d a=1", "/issues").has("diagnostics"));
  approve({"--always"});

  serve_trusted();
  expect_works("head -c 3000000 /dev/zero | curl -fsS -X POST -T - " + forge->url + "/issues | grep 3000000");
  forge->requests();
  for (const char* options :
       {"-X DELETE", "-d a -H 'X-HTTP-Method-Override: DELETE'", "-H 'X-HTTP-Method-Override: DELETE'"})
    EXPECT_TRUE(curl(options, "/issues").has("diagnostics")) << options;
  EXPECT_TRUE(curl("-d a", "/issues/1").has("diagnostics"));
  EXPECT_THAT(curl("--path-as-is -d a", "/issues/../keys").str("stdout"), HasSubstr("no \".\" or"));
  EXPECT_EQ(forge->requests(), "");
}

TEST_F(Credentials, AnAnswerCanNameAPatternAndCannotBeAskedForAhead) {
  curl("-d a", "/issues/1/comments");
  approve({"--session", "--pattern", "/issues/*/comments"});
  EXPECT_FALSE(curl("-d a", "/issues/2/comments").has("diagnostics"));
  const Reply asked = daemon->call("request_permissions", {{"tool_name", "exec_command"},
                                                           {"permission", "remote_write"},
                                                           {"reason", "x"},
                                                           {"scope", "session"},
                                                           {"arguments", boost::json::object()}});
  EXPECT_THAT(asked.text(), HasSubstr("not asked for ahead"));
  EXPECT_TRUE(daemon
                  ->exec("curl -sS -X PUT " + forge->url + "/keys",
                         {{"permissions", boost::json::array{"remote_write"}}})
                  .has("diagnostics"));
}

TEST_F(Credentials, ReadsThatUsePostAreFree) {
  EXPECT_FALSE(
      graphql(R"({"query": "query { viewer(note: \"mutation { a }\") { login } }"})").has("diagnostics"));
  EXPECT_FALSE(
      curl("--json '{\"operation\": \"download\"}'", "/app.git/info/lfs/objects/batch").has("diagnostics"));
  EXPECT_FALSE(curl("--json '{}'", "/-/npm/v1/security/advisories/bulk").has("diagnostics"));
  forge->requests();
  EXPECT_THAT(graphql(R"({"query": "mutation { a: createPullRequest(x: 1) { id } }"})").str("stdout"),
              HasSubstr("/graphql (createPullRequest)"));
  approve({"--always"});
  for (const char* body : {R"({"query": "mutation { createPullRequest: mergePullRequest { id } }"})",
                           R"({"query": "{a}", "Query": "mutation{b}"})", R"([{"query": "{a}"}])",
                           R"({"query": "mutation { ...F } fragment F on Mutation { b }"})"})
    EXPECT_TRUE(graphql(body).has("diagnostics")) << body;
  EXPECT_TRUE(
      curl("--json '{\"operation\": \"upload\"}'", "/app.git/info/lfs/objects/batch").has("diagnostics"));
  EXPECT_TRUE(curl("-d 0000", "/files/git-upload-pack").has("diagnostics"));
  EXPECT_EQ(forge->requests(), "");
  EXPECT_FALSE(graphql(R"({"query": "mutation { createPullRequest(x: 2) { url } }"})").has("diagnostics"));
}

TEST_F(Credentials, RulesNarrowItByMethodAndPath) {
  proxy::Credential one = credential();
  one.only = {{"GET", "/hel*"}, {"POST", "/search"}};
  one.reads = {{"POST", "/search"}};
  store({one});
  curl("", "/hello");
  curl("-d a", "/search");
  curl("-H 'Authorization: Bearer ghp_CordonPlaceholder00'", "/public/hello");
  EXPECT_EQ(curl("-X PUT", "/hello").str("diagnostics/0/code"), "CREDENTIAL_NOT_SENT");
  curl("--path-as-is", "/hello/%2e%2e/echo");
  EXPECT_EQ(forge->requests(),
            "GET /hello token\nPOST /search token\nGET /public/hello nobody\nPUT /hello nobody\n");

  one.workspace = project.outside();
  store({one});
  EXPECT_NE(curl("-f", "/hello").number("exit_code"), 0);
}

TEST_F(Credentials, APromptComesWhileTheCommandWaitsAndItRunsOnlyOnce) {
  for (const bool is_modern : {false, true}) {
    AskedClient client(project, {"--workspace", project.workspace, "--permission-mode", "trusted"},
                       project.workspace, "elicitation");
    if (!is_modern) client.initialize();
    const boost::json::object call{
        {"cmd", fmt::format("echo before | tee -a ran; curl -sS -d a {0}/one; curl -sS -d a {0}/two{1}",
                            forge->url, is_modern)},
        {"yield_time_ms", 45000}};
    const auto answer = [&](const boost::json::value& question, std::string_view path,
                            std::string_view choice) {
      EXPECT_THAT(boost::json::serialize(question),
                  HasSubstr(fmt::format("    Send POST {}{}", forge->url, path)));
      return is_modern ? client.call("exec_command", call, repeating(question, choosing(choice)))
                       : client.answer(question, choosing(choice));
    };
    const Reply ended =
        reply_in(answer(answer(client.call("exec_command", call), "/one", "Allow once"), "/two", "Deny"));
    EXPECT_THAT(ended.str("stdout"),
                AllOf(testing::StartsWith("before\n{\"data\""), HasSubstr("The user denied this")));
    EXPECT_EQ(forge->requests(), "POST /one token\n");
  }
  EXPECT_EQ(project.read("ran"), "before\nbefore\n");
}

TEST_F(Credentials, OneCommandCannotWriteThroughAnothersPort) {
  curl("-d a", "/issues");
  approve({"--always"});
  const std::string port = daemon->exec("sleep 600 >/dev/null 2>&1 & echo -n $https_proxy").str("stdout");
  EXPECT_THAT(curl("-d a -x " + port, "/issues").str("stdout"),
              HasSubstr("only for the processes of the command"));
  EXPECT_EQ(forge->requests(), "");
}

TEST_F(Credentials, TheyWorkInTheMachinesOwnNetworkToo) {
  serve({"--permission-mode", "dangerous"});
  EXPECT_THAT(curl("-d a", "/issues").str("stdout"), HasSubstr("\"got\":1"));
  serve({"--permission-mode", "trusted", "--sandbox", "landlock"});
  EXPECT_EQ(curl("", "/hello").str("stdout"), "hello\n");
  EXPECT_EQ(curl("-d a", "/issues").str("diagnostics/0/code"), "REMOTE_WRITE_BLOCKED");
}

TEST_F(Credentials, ACredentialForTheLoopbackTakesThatPortOver) {
  Site local = start_site("127.0.0.1");
  proxy::Credential one = credential();
  one.hosts = {{"localhost", local.port}};
  for (const bool is_plain : {false, true}) {
    one.is_plain = is_plain;
    store({one});
    EXPECT_EQ(expect_works(
                  fmt::format("curl -fsS {}://localhost:{}/hello", is_plain ? "http" : "https", local.port)),
              "hello\n");
  }
}

TEST_F(Credentials, AProxyThatDiesIsReplaced) {
  EXPECT_EQ(curl("", "/hello").str("stdout"), "hello\n");
  std::vector<pid_t> processes{daemon->process().pid()};
  for (size_t i = 0; support::proc_file(processes.at(i), "comm") != "cordon-proxy\n"; ++i)
    std::ranges::copy(support::children_of(processes[i]), std::back_inserter(processes));
  const pid_t proxy = *std::ranges::find(processes, "cordon-proxy\n",
                                         [](pid_t one) { return support::proc_file(one, "comm"); });
  const std::string status = support::proc_file(proxy, "status");
  EXPECT_THAT(status, HasSubstr("NoNewPrivs:\t1"));
  if (support::sanitized_programs() == nullptr) {
    EXPECT_THAT(status, HasSubstr("Seccomp:\t2"));
  }
  ASSERT_EQ(::kill(proxy, SIGKILL), 0);
  EXPECT_TRUE(support::eventually([&] { return curl("", "/hello").text().contains("hello\n"); }));
}

}  // namespace
}  // namespace cordon
