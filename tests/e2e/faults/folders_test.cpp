// The state folder and the workspace fill up, turn read-only, vanish or rot while Cordon runs.

#include <atomic>
#include <thread>

#include "own_mounts.h"

namespace cordon {
namespace {

const boost::json::object network_request{{"tool_name", "exec_command"},
                                          {"permission", "network"},
                                          {"reason", "A test"},
                                          {"arguments", {{"cmd", "true"}}}};

/// The state folder is a tmpfs of 1 MiB.
class SmallState : public WithOwnMounts {
 protected:
  SmallState() { project.environment["XDG_STATE_HOME"] = project.outside(); }

  void change_state(std::string_view script) { beside_daemon(project.outside(), std::string(script)); }

  void expect_only_reading_works(std::string_view code, const std::string& cause) {
    expect_refusal(call("apply_patch", adding("refused")), code, cause);
    EXPECT_FALSE(support::exists(project.path("refused")));
    expect_refusal(call("request_permissions", network_request), code, cause);
    EXPECT_EQ(call("read_file", {{"path", "src/a.txt"}}).str("content"), "alpha\n");
    EXPECT_TRUE(call("git_log").ok());
  }

  void expect_recovery() {
    expect_all_works();
    EXPECT_EQ(call("request_permissions", network_request).code(), "PERMISSION_PENDING");
  }

  static constexpr std::string_view fill = "cat /dev/zero > filler || true";
};

TEST_F(SmallState, FullFromTheStart) {
  change_state(fill);
  serve();
  expect_only_reading_works("NO_SPACE", project.outside());
  expect_refusal(exec("true"), "NO_SPACE", project.outside());
  change_state("rm filler");
  expect_recovery();
}

TEST_F(SmallState, FullLaterStillRunsTheCommandThatCouldMakeRoom) {
  serve();
  expect_all_works();
  change_state(fill);
  expect_only_reading_works("NO_SPACE", project.outside());
  EXPECT_EQ(exec("rm proof1").number("exit_code"), 0);
  change_state("rm filler");
  expect_recovery();
}

TEST_F(SmallState, ThePodOfTheHelmChartStartsAgainOnAFullVolume) {
  project.write("values/setup.sh",
                support::read_file(support::source_folder() + "/packaging/kubernetes/files/setup.sh"));
  project.sh("mkdir tmp; cd values; touch url ref; echo Ada > user-name; echo ada@example.test > user-email");
  const std::string set_up = fmt::format(
      "PATH=$(dirname '{}'):$PATH HOME=$PWD/home TMPDIR='{}' CORDON_SANDBOX=landlock "
      "CORDON_WORKSPACE=$PWD/app bash '{}'",
      support::cordon_program(), project.path("tmp"), project.path("values/setup.sh"));
  change_state(set_up + "; test -d app/.git; grep Ada home/.gitconfig");
  change_state(fill);
  change_state(set_up);
  project.write("values/user-name", "Grace");
  change_state("rm filler; " + set_up + "; grep Grace home/.gitconfig");
}

TEST_F(SmallState, OutOfInodes) {
  change_state("mount --options-mode ignore -o remount,nr_inodes=4 .; mkdir cordon; touch a b");
  serve();
  expect_only_reading_works("NO_SPACE", project.outside());
  change_state("mount --options-mode ignore -o remount,nr_inodes=1000 .");
  expect_recovery();
}

TEST_F(SmallState, ReadOnly) {
  change_state("mkdir cordon");
  for (const bool used_before : {false, true}) {
    SCOPED_TRACE(used_before);
    daemon.reset();
    change_state("mount -o remount,bind,ro .");
    serve();
    expect_only_reading_works("RUNTIME_DIR_UNWRITABLE", project.outside());
    expect_refusal(exec("true"), "RUNTIME_DIR_UNWRITABLE", "Read-only file system");
    change_state("mount -o remount,bind,rw .");
    expect_recovery();
  }
}

class State : public Fault {
 protected:
  std::string stored(std::string_view name) {
    return std::string(trim(project.sh(fmt::format("ls -d ~/.local/state/cordon/work-*/{}", name))));
  }

  /// Overwrites a file from `offset` on, and gives what it then holds.
  static std::string damage(const std::string& path, size_t offset) {
    std::string bytes = support::read_file(path);
    bytes.replace(offset, std::string::npos, bytes.size() - offset, 'x');
    support::write_file(path, bytes, 0600);
    return bytes;
  }
};

TEST_F(State, DeletedWhileACommandRunsIsMadeAgainAndTheQuarantineHolds) {
  daemon.emplace(project, std::vector<std::string>{"--permission-mode", "trusted"});
  expect_all_works();
  const Reply started = exec("echo ready; read; git config core.fsmonitor planted", {{"wait_for", "ready"}});
  project.delete_while_in_use("~/.local/state/cordon/*");
  call("write_stdin",
       {{"command_id", started.str("command_id")}, {"chars", "\n"}, {"yield_time_ms", 45'000}});
  EXPECT_TRUE(eventually([&] { return call("server_info").at("commands").as_array().empty(); }));
  EXPECT_THAT(project.read(".git/config"), testing::Not(HasSubstr("planted")));
  expect_all_works();
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
}

TEST_F(State, DeletedTokensAdmitNobody) {
  const std::string token = make_token(project, {"a"});
  const HttpDaemon server(project);
  ASSERT_EQ(server.ping(token), 200);
  project.sh("mv ~/.local/state/cordon/work-* ~/gone; rm -r ~/gone || true");
  EXPECT_EQ(server.ping(token), 401);
  EXPECT_EQ(server.ping(""), 401);
  EXPECT_EQ(server.ping(make_token(project, {"a"})), 200);
}

/// The parameter is where the damage starts: in the header, in the schema or in the tables.
class Damaged : public State, public testing::WithParamInterface<size_t> {
 protected:
  /// An orderly exit empties the write-ahead log, from which SQLite would mend the damage.
  void stop_in_order() {
    served().process().close_input();
    ASSERT_EQ(served().process().wait(), 0);
    daemon.reset();
  }

  static void move_aside(const std::string& path, const std::string& bytes) {
    EXPECT_TRUE(support::read_file(path) == bytes) << "the damaged file was changed";
    std::filesystem::rename(path, path + ".damaged");
  }
};

TEST_P(Damaged, TheHistoryIsKeptAndNothingRunsWithoutOne) {
  expect_all_works();
  stop_in_order();
  const std::string database = stored("history/history.db");
  const std::string bytes = damage(database, GetParam());
  expect_refusal(exec("rm proof1"), "INTERNAL_ERROR", database);
  EXPECT_THAT(project.cordon({"undo"}).errors, HasSubstr(database));
  EXPECT_EQ(project.read("proof1"), "new\n");
  move_aside(database, bytes);
  expect_all_works();
  EXPECT_EQ(project.cordon({"undo"}).status, 0);
}

TEST_P(Damaged, GrantsAreKeptAndGrantNothing) {
  const std::string id = call("request_permissions", network_request).str("request_id");
  ASSERT_EQ(project.cordon({"permissions", "approve", id}).status, 0);
  stop_in_order();
  const std::string path = stored("permissions.db");
  const std::string bytes = damage(path, GetParam());
  expect_refusal(exec("true", {{"permissions", {"network"}}}), "INTERNAL_ERROR", path);
  expect_refusal(call("request_permissions", network_request), "INTERNAL_ERROR", "Move that file aside");
  expect_all_works();
  move_aside(path, bytes);
  EXPECT_EQ(call("request_permissions", network_request).code(), "PERMISSION_PENDING");
}

TEST_P(Damaged, TokensAreKeptAndAdmitNobodyUntilABackupIsCopiedOverThem) {
  const HttpDaemon server(project);
  const std::string token = make_token(project, {"a"});
  const std::string path = stored("tokens.db");
  const std::string backup = support::read_file(path);
  const std::string bytes = damage(path, GetParam());
  EXPECT_EQ(server.ping(token), 500);
  EXPECT_EQ(server.ping(""), 401);
  EXPECT_THAT(server.process.errors(), HasSubstr(path));
  EXPECT_THAT(project.cordon({"token", "create", "b"}).errors, HasSubstr("Move that file aside"));
  EXPECT_THAT(project.cordon({"--port", "0"}).errors, HasSubstr(path));
  EXPECT_TRUE(support::read_file(path) == bytes);
  support::write_file(path, backup, 0600);
  EXPECT_EQ(server.ping(token), 200);
}

TEST_P(Damaged, OAuthsStoreIsKeptAndRegistersNobody) {
  project.environment["CORDON_OAUTH_PASSWORD"] = "made-up password";
  const auto register_client = [](const HttpDaemon& server) {
    std::string request = http_client::post_text(R"({"redirect_uris":["http://127.0.0.1:4000/callback"]})");
    return http_client::Client(server.port).exchange(request.replace(5, 4, "/oauth/register")).status;
  };
  ASSERT_EQ(register_client(HttpDaemon(project, {"--oauth-mode"})), 201);
  const std::string path = stored("oauth.db");
  const std::string bytes = damage(path, GetParam());
  const HttpDaemon server(project, {"--oauth-mode"});
  EXPECT_EQ(register_client(server), 503);
  EXPECT_EQ(server.ping(""), 401);
  EXPECT_THAT(server.process.errors(), HasSubstr(path));
  move_aside(path, bytes);
  EXPECT_EQ(register_client(server), 201);
}

INSTANTIATE_TEST_SUITE_P(From, Damaged, testing::Values(0, 100, 4096), testing::PrintToStringParamName());

/// The parameter takes the workspace away.
class LostWorkspace : public Fault, public testing::WithParamInterface<const char*> {
 protected:
  void take_away() { project.sh(fmt::format("cd ..; {}", GetParam())); }
};

TEST_P(LostWorkspace, IsNamedAndAnUnconfinedDaemonServesItAgainOnceItIsBack) {
  daemon.emplace(project, std::vector<std::string>{"--sandbox", "off"});
  expect_all_works();
  const std::string id = start_sleeper();
  take_away();
  for (const Reply& reply :
       {call("read_file", {{"path", "src/a.txt"}}), call("list_dir"), call("git_status"),
        call("search_text", {{"query", "a"}}), call("apply_patch", adding("b")), exec("true")})
    expect_refusal(reply, "NOT_FOUND", "The workspace " + project.workspace + " is gone");
  EXPECT_TRUE(call("server_info").ok());
  EXPECT_TRUE(call("kill_command", {{"command_id", id}}).ok());

  project.write("again", "");
  EXPECT_THAT(call("list_files").each("files", "path"), testing::ElementsAre("again"));
  EXPECT_EQ(exec("ls").str("stdout"), "again\n");
  EXPECT_FALSE(call("git_status").flag("is_repo"));
  project.commit_all();
  expect_all_works();
}

TEST_P(LostWorkspace, ThatIsReplacedTakesARestartAndIsThenGuardedLikeTheFirst) {
  expect_all_works();
  take_away();
  expect_refusal(exec("true"), "NOT_FOUND", "is gone");
  project.write(".env", "KEY=made-up\n");
  project.sh("git init -q");
  for (const Reply& reply : {call("read_file", {{"path", ".env"}}), exec("cat .env")})
    expect_refusal(reply, "RUNTIME_DIR_UNWRITABLE", "restart Cordon");
  daemon.reset();
  expect_all_works();
  EXPECT_EQ(call("read_file", {{"path", ".env"}}).code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(exec("cat .env; test -w .git/config || echo guarded").str("stdout"), "guarded\n");
}

INSTANTIATE_TEST_SUITE_P(By, LostWorkspace, testing::Values("rm -rf work", "mv work old"));

TEST_F(Fault, AWorkspaceThatIsMovedBackIsServedAgain) {
  expect_all_works();
  project.sh("cd ..; mv work old");
  expect_refusal(exec("true"), "NOT_FOUND", "is gone");
  std::filesystem::rename(project.outside() + "/../old", project.workspace);
  expect_all_works();
}

TEST_F(Fault, ASymlinkInTheWorkspacesPlaceIsNotFollowed) {
  expect_all_works();
  support::write_file(project.outside() + "/canary", "outside\n");
  project.sh("cd ..; mv work old; ln -s outside work");
  expect_refusal(call("read_file", {{"path", "canary"}}), "NOT_FOUND", "is gone");
  expect_refusal(exec("cat canary"), "NOT_FOUND", "is gone");
}

TEST_F(Fault, AFileThatShrinksWhileItIsReadGivesOnlyWhatItHeld) {
  std::string text;
  while (text.size() < 2 * mib) text += "a line with a needle in it, and then some more words to fill it\n";
  project.write("log", text);
  std::atomic<int> rewrites = 0;
  const std::jthread shrinker([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++rewrites) {
      project.write("log", text);
      for (size_t size = text.size(); size > 0; size /= 3) {
        std::filesystem::resize_file(project.path("log"), size);
        std::this_thread::sleep_for(std::chrono::microseconds(300));
      }
    }
  });
  for (int round = 0; round < 30 || rewrites < 10; ++round) {
    // The kernel itself may show a reader zeros where the file was just cut, which makes it binary.
    const Reply read = call("read_file", {{"path", "log"}, {"max_lines", 50}});
    EXPECT_TRUE(read.code() == "BINARY_FILE" || text.starts_with(read.str("content"))) << read;
    const Reply found = call("search_text", {{"query", "needle"}, {"max_results", 50}, {"context_lines", 2}});
    for (const std::string& line : found.each("matches", "preview")) EXPECT_TRUE(text.starts_with(line));
  }
}

}  // namespace
}  // namespace cordon
