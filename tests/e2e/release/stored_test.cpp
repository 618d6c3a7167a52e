// What users have stored must open in every later release. stored-1.tar.gz holds a home folder and a
// workspace exactly as the build of 2518ed9 left them, with version 1 of each format. stored-2.tar.gz is from
// the next release. record_test.cpp says what each did.

#include "base/crypto.h"
#include "sample_place.h"

namespace cordon {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Fd open_sample(int number) {
  const std::string path =
      fmt::format("{}/tests/e2e/release/stored-{}.tar.gz", support::source_folder(), number);
  return Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// Opened before the tests drop to an ordinary user, who may be unable to read the source tree.
const std::array samples{open_sample(1), open_sample(2)};

class WithSample : public AtSamplePlace {
 protected:
  void unpack(size_t number) {
    AtSamplePlace::SetUp();
    if (!project) return;
    const int archive = samples.at(number - 1).get();
    ::lseek(archive, 0, SEEK_SET);
    const support::Finished unpacked =
        support::run({"tar", "--extract", "--gzip", "--no-same-owner", "--same-permissions"},
                     project->environment, top, read_all(archive, mib).value());
    ASSERT_EQ(unpacked.status, 0) << unpacked.errors;
  }

  std::string fact(const std::string& name) const { return support::read_file(fact_file(name)); }
};

class Stored : public WithSample, public testing::WithParamInterface<size_t> {
 protected:
  void SetUp() override { unpack(GetParam()); }
  /// After the first release, the making of a claim's worktree comes before it.
  static std::string patch_id() { return GetParam() == 1 ? "1" : "2"; }
};

class StoredVersion1 : public WithSample {
  void SetUp() override { unpack(1); }
};

class StoredVersion2 : public WithSample {
  void SetUp() override { unpack(2); }
};

INSTANTIATE_TEST_SUITE_P(Samples, Stored, testing::Values(1, 2), testing::PrintToStringParamName());

TEST_P(Stored, PatchesCanBeReadAndTakenBack) {
  EXPECT_THAT(output_of({"history", patch_id()}), AllOf(HasSubstr("-old\n+new\n"), HasSubstr("+added\n")));
  output_of({"undo", patch_id()});
  EXPECT_EQ(project->sh("cat a.txt bin/tool; stat -c %a bin/tool; test ! -e deep"), "old\n#!/bin/sh\n755\n");
}

TEST_P(Stored, APatchThatIsSentAgainUnderItsKeyIsNotAppliedTwice) {
  const support::Reply again = support::Daemon(*project).call(
      "apply_patch", {{"patch",
                       "*** Begin Patch\n*** Update File: a.txt\n-old\n+new\n*** Delete File: bin/tool\n"
                       "*** Add File: deep/er/c.txt\n+added\n*** End Patch\n"},
                      {"idempotency_key", "first"}});
  EXPECT_EQ(again.str("patch_id"), patch_id());
}

TEST_P(Stored, TasksCanBeReadAndTakenBack) {
  EXPECT_THAT(output_of({"tasks", "show", fact("task")}),
              AllOf(HasSubstr("calls: workspace_patch"), HasSubstr("completed. Steps: 2")));
  EXPECT_THAT(output_of({"tasks", "diff", fact("task")}), HasSubstr("+++ b/b.txt"));
  output_of({"tasks", "cancel", fact("task"), "--revert"});
  EXPECT_EQ(project->sh("ls *.txt"), "a.txt\n");
}

TEST_P(Stored, GrantsStillHoldAndRequestsStillWait) {
  support::Daemon daemon(*project);
  EXPECT_EQ(daemon.exec("python3 -c pass").code(), "ok");
  EXPECT_THAT(output_of({"permissions", "list"}), HasSubstr("To try network"));
  output_of({"permissions", "deny", fact("network")});
  output_of({"permissions", "revoke", fact("inline_script")});
  EXPECT_EQ(daemon.exec("python3 -c pass").code(), "PERMISSION_REQUIRED");
}

TEST_P(Stored, TokensStillHoldAndTheAuditLogGoesOn) {
  const std::string earlier = support::read_file(audit_log());
  EXPECT_THAT(earlier, HasSubstr("request_permissions"));
  const HttpDaemon daemon = serve_over_http();
  EXPECT_EQ(daemon.ping(fact("revoked_token")), 401);
  EXPECT_EQ(daemon.call(fact("token"), "read_file", {{"path", "a.txt"}}).code(), "ok");
  EXPECT_THAT(support::read_file(audit_log()),
              AllOf(testing::StartsWith(earlier), HasSubstr("token:laptop")));
}

TEST_P(Stored, OAuthClientsStayLoggedIn) {
  EXPECT_THAT(output_of({"token", "list"}), HasSubstr("oauth:sample-client"));
  const HttpDaemon daemon = serve_over_http();
  EXPECT_EQ(daemon.ping(fact("access_token")), 200);
  const auto renewed = post_to(
      daemon, "/oauth/token",
      "grant_type=refresh_token&client_id=" + fact("client") + "&refresh_token=" + fact("refresh_token"));
  EXPECT_EQ(daemon.ping(std::string(renewed.at("access_token").as_string())), 200);
}

TEST_P(Stored, ClaimsTheirArchivesAndWorktreesAreWhole) {
  EXPECT_THAT(output_of({"claims", "status"}), AllOf(HasSubstr("src/parser.c"), HasSubstr(".worktrees/fix")));
  EXPECT_THAT(project->sh("find ~/.local/state -name '*.gz'"), HasSubstr("archive/"));
  EXPECT_THAT(output_of({"claims", "report"}), HasSubstr("2 acquired"));
  output_of({"claims", "release", "fix"});
  EXPECT_FALSE(support::exists(project->path(".worktrees/fix")));
}

TEST_P(Stored, CheckpointsStillTellWhatChanged) {
  project->write("later.md", "[b](missing)\n");
  const support::Reply checked = support::Daemon(*project, {"--toolset", "ops"})
                                     .call("verify_markdown_links", {{"scope", "changed_since_checkpoint"},
                                                                     {"checkpoint_id", fact("checkpoint")}});
  EXPECT_THAT(checked.text(), AllOf(HasSubstr("later.md"), Not(HasSubstr("notes.md"))));
}

TEST_P(Stored, GuidanceAndInstallationsCanBeTakenBack) {
  EXPECT_THAT(
      output_of({"env", "status"}),
      AllOf(HasSubstr("codex, with its hook"), HasSubstr("Run the linter"), Not(HasSubstr("would change"))));
  for (int revision = 0; revision < 3; ++revision) output_of({"env", "undo"});
  output_of({"uninstall", "codex"});
  EXPECT_EQ(project->sh("cat AGENTS.md; ls -A"),
            "# Ours\n.git\n.worktrees\nAGENTS.md\na.txt\nb.txt\nbin\ndeep\nnotes.md\n");
}

TEST_F(StoredVersion1, AClientThatWasOnlyConnectedIsClosedByInstallingAgain) {
  EXPECT_THAT(output_of({"install", "codex"}), HasSubstr("Turned off in Codex"));
  EXPECT_THAT(project->sh("cat .codex/*"),
              AllOf(HasSubstr("shell_tool = false"), Not(HasSubstr(project->workspace))));
  output_of({"uninstall", "codex"});
  EXPECT_THAT(project->sh("ls -A"), Not(HasSubstr(".codex")));
}

TEST_F(StoredVersion2, CommandsAreInTheLogAndCanBeTakenBack) {
  EXPECT_THAT(output_of({"log"}), HasSubstr("rm draft.txt"));
  output_of({"undo", fact("command")});
  EXPECT_EQ(project->read("draft.txt"), "never committed\n");
}

TEST_F(StoredVersion2, HeldChangesLastingGrantsAndCredentialsAreKept) {
  output_of({"permissions", "approve", fact("held")});
  EXPECT_EQ(project->read(".mcp.json"), "{}\n");
  EXPECT_EQ(support::Daemon(*project).exec("echo $(echo again)").str("stdout"), "again\n");
  EXPECT_THAT(output_of({"credentials", "list"}), HasSubstr("git.acme.example"));
}

struct NewerFormat {
  const char* name;
  /// A script that marks the stored file as version 99. `newer` does that for a SQLite file.
  const char* mark;
  /// Words for cordon. With a `tool`, they start a daemon, and that is called.
  std::vector<std::string> words;
  const char* tool = nullptr;
};

class StoredByANewerRelease : public StoredVersion1, public testing::WithParamInterface<NewerFormat> {};

TEST_P(StoredByANewerRelease, IsRefusedAndLeftAlone) {
  const NewerFormat& format = GetParam();
  const std::string file(trim(project->sh(fmt::format(
      R"(shopt -s globstar; cd; newer() {{ python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute("PRAGMA user_version = 99")' "$1"; realpath "$1"; }}
         edit() {{ sed -i "$1" "$2"; realpath "$2"; }}; {})",
      format.mark))));
  const std::string before = sha256_hex(support::read_file(file));
  std::string said;
  if (format.tool != nullptr) {
    const support::Reply reply = support::Daemon(*project, format.words).call(format.tool);
    EXPECT_FALSE(reply.ok());
    said = reply.text();
  } else {
    const support::Finished ran = project->cordon(format.words);
    EXPECT_NE(ran.status, 0);
    said = ran.errors;
  }
  EXPECT_THAT(said, testing::ContainsRegex("newer|Upgrade"));
  EXPECT_EQ(sha256_hex(support::read_file(file)), before);
}

INSTANTIATE_TEST_SUITE_P(
    Formats, StoredByANewerRelease,
    testing::Values(NewerFormat{"patches", "edit '1s/ 1$/ 99/' .local/**/patches/1-*", {"undo", "1"}},
                    NewerFormat{"grants", "newer .local/**/permissions.db", {"permissions", "list"}},
                    NewerFormat{"tokens", "newer .local/**/tokens.db", {"token", "list"}},
                    NewerFormat{"oauth", "newer .local/**/oauth.db", {"token", "list"}},
                    NewerFormat{"claims", "newer .local/**/claims.db", {"claims", "status"}},
                    NewerFormat{"worktrees", "newer .local/**/worktrees.db", {"claims", "status"}},
                    NewerFormat{"checkpoints",
                                "newer .local/**/checkpoints.db",
                                {"--toolset", "ops"},
                                "capture_repository_state"},
                    NewerFormat{"tasks", "newer .local/**/tasks.db", {"tasks", "list"}},
                    NewerFormat{"audit",
                                R"(edit 's/"audit":1/"audit":99/' audit.jsonl)",
                                {"--stdio", "--audit-log", "/srv/home/audit.jsonl"}},
                    NewerFormat{"environment",
                                R"(edit 's/"version": 1/"version": 99/' .config/**/record.json)",
                                {"env", "status"}}),
    [](const auto& format) { return format.param.name; });

}  // namespace
}  // namespace cordon
