#include "permissions/gate.h"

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

class GateTest : public testing::Test {
 protected:
  /// Asks, and approves as the person would.
  Record grant(Request request, const Command& command = {.cmd = "true"}, bool writable = false) {
    request.subject = Subject::of_command(command);
    return store.approve(gate.ask(request, command).value().value().id, writable).value();
  }

  Allowance allowance(const Command& command) { return gate.authorize(command, {}).value().allowance(); }

  Error refusal_of_path(const std::string& path) {
    const auto answer = gate.ask({.permission = Permission::filesystem_escape, .path = path}, std::nullopt);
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
  Permissions expected{Permission::network,         Permission::git_write,     Permission::secret_files,
                       Permission::shell_expansion, Permission::inline_script, Permission::sensitive_env};
  EXPECT_EQ(standing(policy::Mode::trusted), expected);
  expected.insert({Permission::host_network, Permission::protected_path, Permission::destructive_command});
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
  grant({.permission = Permission::git_write, .scope = Scope::session});
  Gate strict(workspace, {.mode = policy::Mode::dangerous, .git = GitAccess::read_only});
  EXPECT_EQ(strict.authorize({.cmd = "git add ."}, {}).error().error.code, Code::permission_denied);
  EXPECT_EQ(strict.ask({.permission = Permission::git_write}, std::nullopt).error().code,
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
  grant({.permission = Permission::network, .scope = Scope::session, .hosts = {{"A.example.com"}}});
  EXPECT_FALSE(gate.authorize({.cmd = "curl example.org"}, {}));
  grant({.permission = Permission::network, .scope = Scope::session, .hosts = {{"example.org"}}});
  EXPECT_THAT(allowance({.cmd = "curl example.org"}).hosts.value(),
              ElementsAre("a.example.com", "example.org"));
  grant({.permission = Permission::network, .scope = Scope::session});
  EXPECT_FALSE(allowance({.cmd = "npm install"}).hosts);
}

TEST_F(GateTest, APathIsResolvedWhenAskedAndReadOnlyUnlessThePersonSaysOtherwise) {
  support::write_file(project.outside() + "/data/a", "a");
  project.sh("ln -s ../outside/data link");
  const Record record =
      grant({.permission = Permission::filesystem_escape, .scope = Scope::session, .path = "link"});
  EXPECT_EQ(allowance({.cmd = "cat link/a"}).paths.at(0).path, project.outside() + "/data");
  EXPECT_FALSE(allowance({.cmd = "cat link/a"}).paths.at(0).writable);
  EXPECT_FALSE(gate.authorize({.cmd = "ls ../outside"}, {}));
  ASSERT_TRUE(store.approve(record.id, true));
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
  EXPECT_FALSE(dangerous.authorize_call(patch, needs));
  const auto pending =
      dangerous.ask({.permission = Permission::protected_path, .subject = patch}, std::nullopt);
  ASSERT_TRUE(store.approve(pending.value().value().id, false));
  EXPECT_FALSE(dangerous.authorize_call(Subject::of_patch("two"), needs));
  EXPECT_TRUE(dangerous.authorize_call(patch, needs));
  EXPECT_FALSE(dangerous.authorize_call(patch, needs));
}

TEST_F(GateTest, TimeCountsFromTheApprovalAndEndsEverything) {
  int64_t now = 1000;
  GrantStore timed(workspace.state_folder(), [&] { return now; });
  const Request request{.scope = Scope::session, .ttl_seconds = 60};
  const std::string id = timed.submit(request)->id;
  now += GrantStore::pending_seconds - 1;
  ASSERT_TRUE(timed.approve(id, false));
  now += 59;
  EXPECT_EQ(timed.grants_for({})->size(), 1);
  now += 1;
  EXPECT_TRUE(timed.grants_for({})->empty());
  EXPECT_EQ(timed.approve(id, false).error().code, Code::not_found);

  ASSERT_TRUE(timed.refuse(timed.submit(request)->id));
  EXPECT_EQ(timed.submit(request)->status, Status::denied);
  now += GrantStore::refusal_seconds;
  EXPECT_EQ(timed.submit(request)->status, Status::pending);
}

TEST_F(GateTest, PendingRequestsAreBounded) {
  const auto submit = [&](int64_t n) {
    return store.submit({.subject = Subject::of_patch(std::to_string(n))});
  };
  for (int64_t n = 0; n < GrantStore::max_pending; ++n) ASSERT_TRUE(submit(n));
  EXPECT_THAT(submit(-1).error().message, HasSubstr("32 requests"));
  ASSERT_TRUE(store.refuse(submit(0)->id));
  EXPECT_TRUE(submit(-1));
}

TEST_F(GateTest, ACorruptStoreStopsOnlyCommandsThatNeedAGrant) {
  support::write_file(workspace.state_folder() + "/permissions.db", std::string(4096, 'x'));
  EXPECT_TRUE(gate.authorize({.cmd = "make"}, {}));
  EXPECT_THAT(gate.authorize({.cmd = "bash"}, {}).error().error.message, HasSubstr("Move that file aside"));
}

}  // namespace
}  // namespace cordon::permissions
