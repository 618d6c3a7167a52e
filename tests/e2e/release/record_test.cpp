// Has the build of a release write every stored format, and packs the files as they are for stored_test.cpp.
// `./dev record-state` runs it.

#include "../delegate/fixture.h"
#include "sample_place.h"

namespace cordon {
namespace {

class HeavyRecording : public AtSamplePlace {
 protected:
  static std::string given(const char* variable) {
    const char* value = std::getenv(variable);
    if (value == nullptr)
      throw std::runtime_error(fmt::format("{} is not set. Run ./dev record-state", variable));
    return value;
  }

  /// The release's clock runs a century ahead, so that no grant, token or claim in the sample ever expires.
  void set_clock(int days_later) {
    project->environment["LD_PRELOAD"] = "/usr/$LIB/faketime/libfaketimeMT.so.1";
    project->environment["FAKETIME"] = fmt::format("+{}d", 36500 + days_later);
    project->environment["FAKETIME_DISABLE_SHM"] = "1";
    project->environment["FAKETIME_DONT_FAKE_MONOTONIC"] = "1";
    project->environment["NO_FAKE_STAT"] = "1";
  }

  void note(const std::string& name, std::string_view value) const {
    support::write_file(fact_file(name), value);
  }

  static support::Reply succeeded(support::Reply reply) {
    EXPECT_EQ(reply.code(), "ok") << reply;
    return reply;
  }

  void record_claims() {
    output_of({"claims", "acquire", "early", "--agent", "bob", "--task", "Docs", "--file", "notes.md"});
    output_of({"claims", "release", "early"});
    set_clock(40);
    support::Daemon daemon(*project, {"--toolset", "ops"});
    succeeded(daemon.call("claim_maintain_journal"));
    succeeded(daemon.call("claim_acquire", {{"claim_id", "fix"},
                                            {"agent", "ann"},
                                            {"task", "Parser"},
                                            {"files", boost::json::array{"src/parser.c"}},
                                            {"isolate", true}}));
    note("checkpoint", succeeded(daemon.call("capture_repository_state")).str("checkpoint_id"));
  }

  void record_patches_and_grants() {
    support::Daemon daemon(*project, {"--audit-log", audit_log()});
    succeeded(
        daemon.call("apply_patch", {{"patch", scripted::envelope("*** Update File: a.txt\n-old\n+new\n"
                                                                 "*** Delete File: bin/tool\n"
                                                                 "*** Add File: deep/er/c.txt\n+added\n")},
                                    {"idempotency_key", "first"}}));
    succeeded(daemon.exec("git add a.txt"));
    for (const std::string permission : {"inline_script", "network"}) {
      note(permission, daemon
                           .call("request_permissions", {{"tool_name", "exec_command"},
                                                         {"permission", permission},
                                                         {"reason", "To try " + permission},
                                                         {"arguments", {{"cmd", "python3 -c pass"}}},
                                                         {"scope", "session"},
                                                         {"ttl_seconds", 300}})
                           .str("request_id"));
    }
    output_of({"permissions", "approve", support::read_file(fact_file("inline_script"))});
  }

  void record_task() {
    scripted::Endpoint endpoint;
    endpoint.script("Add b.txt", {scripted::adds("b.txt"), scripted::says("Added b.txt.")});
    project->environment["CORDON_MODEL_API_BASE"] = endpoint.url();
    project->environment["CORDON_MODEL"] = "scripted";
    support::Daemon daemon(*project, {"--toolset", "delegate"});
    const std::string id = daemon.call("delegate_task", {{"instruction", "Add b.txt"}}).str("task_id");
    EXPECT_EQ(daemon.call("get_task", {{"task_id", id}, {"wait_ms", 45000}}).str("status"), "completed");
    note("task", id);
  }

  void record_tokens() {
    note("token", make_token(*project, {"laptop"}));
    note("revoked_token", make_token(*project, {"lost"}));
    output_of({"token", "revoke", "lost"});

    const HttpDaemon daemon = serve_over_http();
    const std::string client(
        post_to(
            daemon, "/oauth/register",
            R"({"client_name":"Sample client","redirect_uris":["http://127.0.0.1:1/back"],"token_endpoint_auth_method":"none"})")
            .at("client_id")
            .as_string());
    // The challenge and its verifier are the example of RFC 7636, appendix B.
    const std::string names_client = "client_id=" + client + "&redirect_uri=http://127.0.0.1:1/back";
    const std::string page_url = "/oauth/authorize?" + names_client +
                                 "&response_type=code&code_challenge_method=S256&code_challenge="
                                 "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
    const auto page = http_client::Client(daemon.port)
                          .exchange("GET " + page_url + " HTTP/1.1\r\nHost: cordon.example\r\n\r\n");
    const auto consent = post_to(daemon, page_url,
                                 "decision=allow&password=made-up+password&form_token=" +
                                     between(page.body, R"(name="form_token" value=")", "\""),
                                 "Cookie: " + between(page.headers.at("set-cookie"), "", ";") + "\r\n");
    const auto tokens = post_to(
        daemon, "/oauth/token",
        names_client +
            "&grant_type=authorization_code&code_verifier=dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk&code=" +
            between(consent.headers.at("location"), "code=", "&"));
    note("client", client);
    note("access_token", tokens.at("access_token").as_string());
    note("refresh_token", tokens.at("refresh_token").as_string());
  }

  /// Sample 1 has none of this, since its release could not write it.
  void record_commands_and_credentials() {
    project->write("draft.txt", "never committed\n");
    support::Daemon daemon(*project);
    note("command", succeeded(daemon.exec("rm draft.txt")).str("history_id"));
    succeeded(daemon.exec("echo '{}' > .mcp.json"));
    const support::Reply refused = daemon.exec("echo $(echo always)");
    output_of({"permissions", "approve", "--always", refused.str("request_id")});
    const auto listed = boost::json::parse(output_of({"permissions", "list", "--json"}));
    note("held", listed.at("held").at(0).at("id").as_string());
    daemon.process().close_input();
    EXPECT_EQ(daemon.process().wait(), 0);
    note("secret", "made-up-secret");
    output_of({"credentials", "add", "acme", "--host", "git.acme.example", "--from",
               "file:" + fact_file("secret")});
  }

  void record_environment() {
    support::write_file(project->outside() + "/notes/SKILL.md",
                        "---\nname: notes\ndescription: Write release notes\n---\nBe brief.\n");
    output_of({"install", "codex", "--hooks"});
    output_of({"env", "init"});
    output_of({"env", "remember", "Run the linter"});
    output_of({"env", "add-skill", project->outside() + "/notes"});
  }

 private:
  static std::string between(const std::string& text, std::string_view before, std::string_view after) {
    const size_t start = text.find(before) + before.size();
    return text.substr(start, text.find(after, start) - start);
  }
};

TEST_F(HeavyRecording, WritesEveryStoredFormat) {
  // `cordon install` stores the program's path, which must not be one of the recording machine's own.
  const std::string programs = std::string(top) + "/programs";
  project->sh(fmt::format("mkdir {0}; cp '{1}'/cordon* {0}", programs, given("CORDON_RELEASE_BUILD")));
  support::use_programs_in(programs);
  project->write("AGENTS.md", "# Ours\n");
  project->write("a.txt", "old\n");
  project->write("bin/tool", "#!/bin/sh\n", 0755);
  project->write("notes.md", "[a](gone)\n");
  project->sh("git init -q -b main --template=");
  project->commit_all();

  set_clock(0);
  record_claims();
  record_patches_and_grants();
  record_task();
  record_tokens();
  record_commands_and_credentials();
  record_environment();
  ASSERT_FALSE(HasFailure());
  const support::Finished packed =
      support::run({"tar", "--create", "--gzip", "--sort=name", "--numeric-owner", "--exclude=.cache",
                    "--exclude=./programs", "--file", given("CORDON_RELEASE_SAMPLE"), "."},
                   {{"PATH", "/usr/bin:/bin"}}, top);
  EXPECT_EQ(packed.status, 0) << packed.errors;
}

}  // namespace
}  // namespace cordon
