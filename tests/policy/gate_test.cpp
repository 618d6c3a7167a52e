#include "permissions/gate.h"

#include <array>
#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "support/project.h"

namespace cordon::permissions {
namespace {

using policy::Permission;
using policy::Permissions;
using testing::ElementsAre;
using testing::HasSubstr;

const Decision no{Decision::Answer::no};
const Decision always{Decision::Answer::always};

class GateTest : public testing::Test {
 protected:
  /// Asks, and approves as the person would.
  Record grant(const Right& right, const Command& command = {.cmd = "true"}, Scope scope = Scope::once) {
    const Request request{.rights = {right}, .scope = scope, .subject = Subject::of_command(command)};
    return store.answer(gate.ask(request, command).value().value().id, {}, {}).value();
  }
  Record grant_to_all(const Right& right) { return grant(right, {.cmd = "true"}, Scope::session); }

  /// Answers the request that the refusal of the line leads to.
  Record answer(const std::string& line, const Decision& decision, const Permissions& requested = {}) {
    const Missing missing = gate.authorize({.cmd = line}, requested).error().missing.value();
    return store.answer(gate.ask_for(missing, "").value().id, decision, {}).value();
  }
  bool runs(const std::string& line, const Permissions& requested = {}) {
    return gate.authorize({.cmd = line}, requested).has_value();
  }

  Allowance allowance(const Command& command) { return gate.authorize(command, {}).value().allowance(); }

  Error refusal_of_path(const std::string& path) {
    const auto answer =
        gate.ask({.rights = {{.permission = Permission::filesystem_escape, .path = path}}}, std::nullopt);
    return answer ? Error{} : answer.error();
  }

  support::Project project;
  workspace::Workspace workspace =
      workspace::Workspace::open(project.workspace, {project.home(), project.home() + "/.config",
                                                     project.home() + "/.state", project.home() + "/.cache"})
          .value();
  Gate gate{workspace, {.visible_paths = {workspace.path()}}};
  GrantStore store{workspace.state_folder()};
};

TEST_F(GateTest, EachModeGivesItsPermissions) {
  const auto standing = [&](policy::Mode mode) {
    return Gate(workspace, {.mode = mode}).standing_permissions();
  };
  EXPECT_EQ(standing(policy::Mode::safe), Permissions());
  Permissions expected{Permission::network,           Permission::git_write,     Permission::secret_files,
                       Permission::shell_expansion,   Permission::inline_script, Permission::sensitive_env,
                       Permission::package_registries};
  EXPECT_EQ(standing(policy::Mode::trusted), expected);
  expected.insert({Permission::host_network, Permission::protected_path, Permission::destructive_command,
                   Permission::remote_write});
  EXPECT_EQ(standing(policy::Mode::dangerous), expected);
  EXPECT_EQ(Gate(workspace, {.allow_network = true}).standing_permissions(),
            Permissions{Permission::network});
}

TEST_F(GateTest, OrdinaryCommandsCreateNoState) {
  EXPECT_EQ(allowance({.cmd = "make"}).permissions, Permissions());
  EXPECT_FALSE(gate.authorize({.cmd = "bash"}, {}));
  EXPECT_FALSE(support::exists(workspace.state_folder()));
}

TEST_F(GateTest, ACommandHoldsGitWriteOnlyIfItsCallNamesIt) {
  EXPECT_EQ(allowance({.cmd = "git add ."}).served_git, Allowance::Git::plain_calls);
  EXPECT_EQ(allowance({.cmd = "git add ."}).permissions, Permissions());
  Gate trusted(workspace, {.mode = policy::Mode::trusted});
  const Allowance served = trusted.authorize({.cmd = "git add ."}, {})->allowance();
  EXPECT_EQ(served.served_git, Allowance::Git::any_call);
  EXPECT_FALSE(served.permissions.contains(Permission::git_write));
  EXPECT_TRUE(trusted.authorize({.cmd = "./tool"}, {Permission::git_write})
                  ->allowance()
                  .permissions.contains(Permission::git_write));
  EXPECT_TRUE(
      trusted.authorize({.cmd = "jj new"}, {})->allowance().permissions.contains(Permission::git_write));
}

TEST_F(GateTest, ReadOnlyGitBeatsTheModeAndGrants) {
  grant_to_all({.permission = Permission::git_write});
  Gate strict(workspace, {.mode = policy::Mode::dangerous, .git = GitAccess::read_only});
  EXPECT_EQ(strict.authorize({.cmd = "git add ."}, {}).error().error.code, Code::permission_denied);
  EXPECT_EQ(strict.ask({.rights = {{.permission = Permission::git_write}}}, std::nullopt).error().code,
            Code::permission_denied);
  EXPECT_FALSE(
      strict.authorize({.cmd = "make"}, {})->allowance().permissions.contains(Permission::git_write));
  EXPECT_FALSE(strict.authorize_operator({.cmd = "git add ."}, {Permission::git_write})
                   .allowance()
                   .permissions.contains(Permission::git_write));
}

TEST_F(GateTest, AOnceGrantCoversExactlyItsCommandOneTime) {
  const Command command{.cmd = "npm install", .env = {{"A", "1"}}, .input = "y"};
  grant({.permission = Permission::network}, command);
  for (const Command& other :
       {Command{"npm install ", ".", command.env, "y"}, Command{command.cmd, "src", command.env, "y"},
        Command{command.cmd, ".", {{"A", "2"}}, "y"}, Command{command.cmd, ".", command.env, ""}}) {
    EXPECT_EQ(allowance(other).permissions, Permissions());
  }
  EXPECT_EQ(allowance(command).permissions, Permissions{Permission::network});
  EXPECT_EQ(allowance(command).permissions, Permissions());
}

TEST_F(GateTest, ARefusedCommandUsesUpNothing) {
  const Command command{.cmd = "bash -c 'rm -r src'"};
  grant({.permission = Permission::inline_script}, command);
  EXPECT_EQ(gate.authorize(command, {}).error().missing->needs.at(0).permission,
            Permission::destructive_command);
  grant({.permission = Permission::destructive_command}, command);
  EXPECT_TRUE(gate.authorize(command, {}));
  EXPECT_EQ(gate.authorize(command, {}).error().missing->needs.size(), 2);
}

TEST_F(GateTest, OnlyOneOfManyGatesGetsAOnceGrant) {
  grant({.permission = Permission::inline_script}, {.cmd = "bash"});
  std::atomic<int> admitted = 0;
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { admitted += Gate(workspace, {}).authorize({.cmd = "bash"}, {}) ? 1 : 0; });
    }
  }
  EXPECT_EQ(admitted, 1);
}

TEST_F(GateTest, HostsOfGrantsAddUp) {
  grant_to_all({.permission = Permission::network, .hosts = {{"A.example.com"}}});
  EXPECT_FALSE(gate.authorize({.cmd = "curl example.org"}, {}));
  grant_to_all({.permission = Permission::network, .hosts = {{"example.org"}}});
  EXPECT_THAT(allowance({.cmd = "curl example.org"}).hosts.value(),
              ElementsAre("a.example.com", "example.org"));
  grant_to_all({.permission = Permission::network});
  EXPECT_FALSE(allowance({.cmd = "npm install"}).hosts);
}

TEST_F(GateTest, APathIsResolvedWhenAskedAndReadOnlyUnlessThePersonSaysOtherwise) {
  support::write_file(project.outside() + "/data/a", "a");
  project.sh("ln -s ../outside/data link");
  const Record record = grant_to_all({.permission = Permission::filesystem_escape, .path = "link"});
  EXPECT_EQ(allowance({.cmd = "cat link/a"}).paths.at(0).path, project.outside() + "/data");
  EXPECT_FALSE(allowance({.cmd = "cat link/a"}).paths.at(0).writable);
  EXPECT_FALSE(gate.authorize({.cmd = "ls ../outside"}, {}));
  ASSERT_TRUE(store.answer(record.id, {.writable = true}, {}));
  EXPECT_TRUE(allowance({.cmd = "make"}).paths.at(0).writable);

  project.sh("mv ../outside/data ../outside/moved && ln -s moved ../outside/data");
  EXPECT_TRUE(allowance({.cmd = "make"}).paths.empty());
}

TEST_F(GateTest, SomePathsCannotBeAskedFor) {
  project.sh("mkdir -p ~/.config/cordon ~/data src");
  EXPECT_THAT(refusal_of_path("/").message, HasSubstr("home folder"));
  EXPECT_THAT(refusal_of_path("~").message, HasSubstr("home folder"));
  EXPECT_THAT(refusal_of_path("~/.config").message, HasSubstr("Cordon's own"));
  EXPECT_THAT(refusal_of_path("src").message, HasSubstr("overlaps the workspace"));
  EXPECT_THAT(refusal_of_path("/proc").message, HasSubstr("kernel"));
  EXPECT_EQ(refusal_of_path("../outside/missing").code, Code::not_found);
  EXPECT_EQ(refusal_of_path("~/data").message, "");
}

TEST_F(GateTest, APatchGetsItsOwnGrantAndNothingFromTheMode) {
  Gate dangerous(workspace, {.mode = policy::Mode::dangerous});
  const Subject patch = Subject::of_patch("one");
  const std::vector<policy::Need> needs{{Permission::protected_path, "it writes .envrc"}};
  EXPECT_FALSE(dangerous.authorize_call(patch, "", needs));
  const auto pending =
      dangerous.ask({.rights = {{.permission = Permission::protected_path}}, .subject = patch}, std::nullopt);
  ASSERT_TRUE(store.answer(pending.value().value().id, {}, {}));
  EXPECT_FALSE(dangerous.authorize_call(Subject::of_patch("two"), "", needs));
  EXPECT_TRUE(dangerous.authorize_call(patch, "", needs));
  EXPECT_FALSE(dangerous.authorize_call(patch, "", needs));
}

TEST_F(GateTest, TimeCountsFromTheApprovalAndEndsEverything) {
  int64_t now = 1000;
  GrantStore timed(workspace.state_folder(), [&] { return now; });
  const Request request{.rights = {{}}, .scope = Scope::session, .ttl_seconds = 60};
  const std::string id = timed.submit(request)->id;
  now += GrantStore::pending_seconds - 1;
  ASSERT_TRUE(timed.answer(id, {}, {}));
  now += 59;
  EXPECT_EQ(timed.grants_for({}, "")->size(), 1);
  now += 1;
  EXPECT_TRUE(timed.grants_for({}, "")->empty());
  EXPECT_EQ(timed.answer(id, {}, {}).error().code, Code::not_found);

  ASSERT_TRUE(timed.answer(timed.submit(request)->id, no, {}));
  EXPECT_EQ(timed.submit(request)->status, Status::denied);
  now += GrantStore::refusal_seconds;
  EXPECT_EQ(timed.submit(request)->status, Status::pending);
}

TEST_F(GateTest, PendingRequestsAreBounded) {
  const auto submit = [&](int64_t n) {
    return store.submit(
        {.rights = {{}}, .subject = Subject::of_patch(std::to_string(n)), .reason = "To test"});
  };
  for (int64_t n = 0; n < GrantStore::max_pending; ++n) ASSERT_TRUE(submit(n));
  EXPECT_THAT(submit(-1).error().message, HasSubstr("32 requests"));
  ASSERT_TRUE(store.answer(submit(0)->id, no, {}));
  EXPECT_TRUE(submit(-1));
}

TEST_F(GateTest, RequestsThatOnlyRefusalsMadeGiveWay) {
  for (int64_t n = 0; n <= GrantStore::max_pending; ++n)
    ASSERT_TRUE(
        gate.ask_for(gate.authorize({.cmd = fmt::format("bash #{}", n)}, {}).error().missing.value(), ""));
  const std::vector<Record> waiting = store.list().value();
  EXPECT_EQ(waiting.size(), GrantStore::max_pending);
  EXPECT_EQ(waiting.front().request.subject.parts.front().value, "bash #1");
}

TEST_F(GateTest, AlwaysIsNarrowedToTheHostsThatTheCallNames) {
  answer("curl https://example.com/a; wget example.org", always);
  EXPECT_TRUE(runs("curl example.org/other"));
  EXPECT_FALSE(runs("curl example.net"));
  EXPECT_THAT(allowance({.cmd = "npm install"}).hosts.value(), ElementsAre("example.com", "example.org"));
}

TEST_F(GateTest, AlwaysIsNarrowedToTheCommandThatNeedsIt) {
  project.sh("mkdir src data");
  answer("cd src && npm install a | tail", always, {Permission::network});
  EXPECT_EQ(allowance({.cmd = "npm install b && npm test"}).permissions, Permissions{Permission::network});
  for (const char* other : {"npm test", "echo npm install", "npm installer"})
    EXPECT_EQ(allowance({.cmd = other}).permissions, Permissions()) << other;

  answer("make; git reset --hard", always);
  EXPECT_TRUE(runs("git reset --hard && make"));
  EXPECT_FALSE(runs("git reset --hard; rm -r src"));
  answer("rm -r data", {.answer = Decision::Answer::always, .prefix = policy::Words{"rm"}});
  EXPECT_TRUE(runs("git reset --hard; rm -r src"));

  answer("git add . && git rebase -x make", always);
  EXPECT_TRUE(runs("git add a; git rebase -x make"));
  EXPECT_EQ(allowance({.cmd = "git add . && ./script"}).served_git, Allowance::Git::plain_calls);
}

TEST_F(GateTest, AlwaysForOneTargetCoversNoOther) {
  project.sh("mkdir -p src docs web/docs");
  answer("rm -rf docs", always);
  answer(R"(rm -rf "$X")", always);
  EXPECT_TRUE(runs("make && rm -rf docs"));
  for (const char* line : {"rm -rf docs src", "cd web && rm -rf docs", "rm -rf web"})
    EXPECT_FALSE(runs(line)) << line;

  answer("cat .env", always, {Permission::secret_files});
  EXPECT_TRUE(runs("cat .env", {Permission::secret_files}));
  for (const char* line : {"cat .env .env.prod", "cat .env; head .env.prod"})
    EXPECT_FALSE(runs(line, {Permission::secret_files})) << line;
}

TEST_F(GateTest, AlwaysForAFileGivesNoCommandAndNoOtherFileAnything) {
  const auto reads = [&](const std::string& file) {
    return gate.authorize_call({"read_file", {{"path", file}}}, "",
                               {{.permission = Permission::secret_files, .file = file}});
  };
  ASSERT_TRUE(store.answer(gate.ask_for(reads(".env").error().missing.value(), "").value().id, always, {}));
  EXPECT_TRUE(reads(".env"));
  EXPECT_FALSE(reads("api/.env"));
  EXPECT_EQ(allowance({.cmd = "cat .env"}).permissions, Permissions());

  answer("npm run dev", always, {Permission::secret_files});
  EXPECT_FALSE(reads("api/.env"));
}

TEST_F(GateTest, AnAnswerThatIsOnlyAboutARuleLeavesCommandsAsTheyWere) {
  answer("python3 -c pass", always);
  EXPECT_TRUE(runs("node -e 1"));
  EXPECT_FALSE(allowance({.cmd = "make"}).has_grant);
}

TEST_F(GateTest, APathThatAPromptOpenedIsPassedOverWherePromptsOpenNone) {
  support::write_file(project.outside() + "/data/a", "a");
  answer("cat ../outside/data/a", always);
  EXPECT_EQ(allowance({.cmd = "make"}).paths.size(), 1);
  EXPECT_FALSE(runs("echo b > ../outside/data/a"));
  EXPECT_TRUE(Gate(workspace, {.prompts_open_paths = false})
                  .authorize({.cmd = "make"}, {})
                  ->allowance()
                  .paths.empty());
}

TEST_F(GateTest, HostsAndPathsOfVersion1KeepTheirLimits) {
  static constexpr std::array<std::string_view, 1> first{
      "CREATE TABLE requests (id, status, expires_at, writable, permission, scope, ttl_seconds, hosts, path, "
      "digest, tool, reason, subject);"
      "INSERT INTO requests VALUES ('a', 'granted', 9999999999, 0, 'network', 'session', 60, "
      "'5:a.org5:b.org', '', '', '', '', ''),"
      "('b', 'granted', 9999999999, 1, 'filesystem_escape', 'session', 60, '', '/srv/café', '', '', '', '')"};
  ASSERT_TRUE(state::Database(workspace.state_folder() + "/permissions.db", first).change("SELECT 1", {}));
  const std::vector<Record> grants = store.grants_for({}, "").value();
  ASSERT_EQ(grants.size(), 2);
  EXPECT_THAT(grants[0].request.rights.at(0).hosts.value(), ElementsAre("a.org", "b.org"));
  EXPECT_EQ(grants[1].request.rights.at(0).path, "/srv/café");
  EXPECT_TRUE(grants[1].writable);
}

TEST_F(GateTest, ACorruptStoreStopsOnlyCommandsThatNeedAGrant) {
  support::write_file(workspace.state_folder() + "/permissions.db", std::string(4096, 'x'));
  EXPECT_TRUE(gate.authorize({.cmd = "make"}, {}));
  EXPECT_THAT(gate.authorize({.cmd = "bash"}, {}).error().error.message, HasSubstr("Move that file aside"));
}

}  // namespace
}  // namespace cordon::permissions
