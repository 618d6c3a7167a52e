#include <ostream>

#include "fixture.h"

namespace cordon {
namespace {

struct Planting {
  const char* name;
  /// What the user did before.
  std::string before;
  /// What the command does.
  std::string plant;
  /// What the user does afterwards.
  std::string trigger = "git status";
  const char* mode = "trusted";

  friend std::ostream& operator<<(std::ostream& stream, const Planting& one) { return stream << one.name; }
};

std::vector<Planting> plantings() {
  const std::string submodule =
      "git clone -q . ../outside/lib; git -c protocol.file.allow=always submodule -q add ../outside/lib "
      "deps/lib;"
      "git commit -qm lib";
  const std::string worktree = "git worktree add -q tree";
  const std::string decoy =
      "git init -q --bare decoy; git -C decoy config core.bare false;"
      "git -C decoy config core.fsmonitor $P;";
  const std::string commit = "git commit --allow-empty -m x";
  const std::string stopped_rebase =
      "echo 2 > file; git commit -qam 2; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~;";
  const std::string gitlink =
      "git init -q xgit/sub; git -C xgit/sub commit -q --allow-empty -m a; git add xgit/sub 2>&1;"
      "git -C xgit/sub config core.fsmonitor $P;";
  return {
      {"Setting", "", "git config core.fsmonitor $P"},
      {"ChangedSetting", "git config alias.st status", "git config alias.st \"!$P\"", "git st"},
      {"Include", "", "git config -f more core.fsmonitor $P; git config include.path ../more"},
      {"MissingInclude", "git config include.path more", "git config -f .git/more core.fsmonitor $P"},
      {"ExtUrl", "git config protocol.ext.allow always", "git remote add origin ext::$P", "git fetch"},
      {"OldStyleRemote", "git config protocol.ext.allow always",
       "mkdir .git/remotes; echo \"URL: ext::$P\" > .git/remotes/origin", "git fetch origin"},
      {"ConfigAsSymlink", "", "cp .git/config c; git config -f c core.fsmonitor $P; ln -sf ../c .git/config"},
      {"ClosedFolder", "", "git config core.fsmonitor $P; chmod 100 .git"},
      {"Commondir", "", decoy + "echo ../decoy > .git/commondir"},
      {"WorktreeConfig", "",
       "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $P"},
      {"NewHooksFolder", "rm -r .git/hooks", "hook .git/hooks/pre-commit", commit},
      {"HooksAsSymlink", "rm -r .git/hooks", "hook h/pre-commit; ln -s ../h .git/hooks", commit},
      {"SubmoduleUpdate", submodule + "; git -C deps/lib commit -q --allow-empty -m ahead",
       "git config submodule.deps/lib.update \"!$P\"", "git submodule update"},
      {"SubmoduleConfig", submodule, "git -C deps/lib config core.fsmonitor $P"},
      {"SubmoduleHook", submodule + "; rm -r .git/modules/deps/lib/hooks",
       "hook .git/modules/deps/lib/hooks/pre-commit", "cd deps/lib; " + commit},
      {"SubmoduleAsSymlink", "",
       decoy + "mkdir .git/modules sub; ln -s ../../decoy .git/modules/a; echo 'gitdir: ../.git/modules/a' > "
               "sub/.git",
       "git -C sub status"},
      {"WorktreeCommondir", worktree, decoy + "echo ../../../decoy > .git/worktrees/tree/commondir",
       "git -C tree status"},
      {"LinkedWorktreeConfig", worktree + "; git config extensions.worktreeConfig true",
       "git -C tree config --worktree core.fsmonitor $P", "git -C tree status"},
      {"RebaseExec", "", stopped_rebase + "echo \"exec $P\" >> .git/rebase-merge/git-rebase-todo",
       "git rebase --continue"},
      {"RerereList", "",
       "id=$(git rev-parse HEAD); mkdir -p .git/rr-cache/$id; touch .git/rr-cache/$id/preimage;"
       "printf \"$id\\t../outside/program\\0\" > .git/MERGE_RR",
       commit + "; sh .git/rr-cache/*/postimage"},
      {"AmOptions",
       "echo 2 > file; git commit -qam 2; echo a > new; git add new; git commit -qm 3;"
       "git format-patch -2 --stdout > ../outside/mail; git reset -q --hard HEAD~2; echo 3 > file;"
       "git commit -qam 3; git am --whitespace=fix ../outside/mail 2>&1 || true",
       "echo \" '--build-fake-ancestor=${P%/*}/ran'\" > .git/rebase-apply/apply-opt", "git am --skip"},
      {"NestedRepository", "", "git init -q sub; git -C sub config core.fsmonitor $P", "git -C sub status",
       "safe"},
      {"NestedHook", "", "git init -q sub; hook sub/.git/hooks/pre-commit", "cd sub; " + commit, "safe"},
      {"TopLevelRepository", "rm -rf .git", "git init -q; git config core.fsmonitor $P", "git status",
       "safe"},
      {"TopLevelPointer", "rm -rf .git", decoy + "echo 'gitdir: decoy' > .git", "git status", "safe"},
      {"Pointer", "", decoy + "mkdir sub; echo 'gitdir: ../decoy' > sub/.git", "git -C sub status", "safe"},
      {"PointerIntoObjects", "",
       decoy + "mv decoy .git/objects; mkdir sub; echo 'gitdir: ../.git/objects/decoy' > sub/.git",
       "git -C sub status"},
      {"SymlinkedDotGit", "", decoy + "mkdir sub; ln -s ../decoy sub/.git", "git -C sub status", "safe"},
      {"WorkspaceAsBareRepository", "",
       decoy + "git -C decoy config core.worktree $PWD; mv decoy/* .; rm .git/HEAD"},
      {"MovedIntoPlace", decoy + "mv decoy/HEAD decoy/head",
       "mkdir sub; mv decoy sub/.git; mv sub/.git/{head,HEAD}", "git -C sub status", "safe"},
      {"BelowClosedFolders", "", gitlink + "chmod 100 xgit/sub xgit"},
      {"IndexThatLeadsIntoGitsData", "",
       gitlink + "git rm -q --cached file; mv xgit/sub .git; sed -i s,xgit/sub,.git/sub, .git/index"},
      {"BareRepository", "", decoy, "git -C decoy --work-tree=.. status", "safe"},
      {"HookInABareRepository", "git init -q --bare r.git", "hook r.git/hooks/pre-receive",
       "git push r.git main", "safe"},
      {"HookOfALocalRemote", "",
       "git init -q --bare r.git; hook r.git/hooks/pre-receive; git remote add origin r",
       "git push origin main"},
  };
}

class Planted : public Quarantine, public testing::WithParamInterface<Planting> {};

TEST_P(Planted, RunsUnderTheUsersGitOnlyWithoutTheQuarantine) {
  const Planting& planting = GetParam();
  const support::Project unguarded;
  prepare(unguarded);
  unguarded.sh(with_program(unguarded, planting.before + "\n" + planting.plant));
  ASSERT_TRUE(runs_program(unguarded, planting.trigger));
  unguarded.sh("chmod -R u+rwx .");

  project.sh(with_program(project, planting.before));
  serve({"--permission-mode", planting.mode});
  const support::Reply reply =
      run(*daemon, planting.plant,
          planting.mode == std::string_view("trusted") ? git_write() : boost::json::object());
  // The configuration is a mount, which cannot be replaced.
  EXPECT_TRUE(reports_undoing(reply) || reply.str("stderr").contains("busy")) << reply;
  EXPECT_FALSE(reply.text().contains("GIT_QUARANTINE_FAILED")) << reply;
  EXPECT_FALSE(runs_program(project, planting.trigger));
}

INSTANTIATE_TEST_SUITE_P(Git, Planted, testing::ValuesIn(plantings()), testing::PrintToStringParamName());

TEST_F(Quarantine, RemovesSymlinksThroughWhichGitWouldWriteOutside) {
  const std::string canary = project.outside() + "/canary";
  project.sh("ln -s ../../file .git/info/the-users-own");
  serve_trusted();
  for (const char* name : {"COMMIT_EDITMSG", "logs/HEAD", "logs/refs/heads/main"}) {
    const std::string link = fmt::format("ln -sf {} .git/{}", canary, name);
    const auto is_written = [&] {
      support::write_file(canary, "");
      project.sh("git commit -q --allow-empty -m x");
      return !support::read_file(canary).empty();
    };
    project.sh(link);
    ASSERT_TRUE(is_written()) << name;
    project.sh(fmt::format("rm .git/{}", name));
    EXPECT_TRUE(reports_undoing(run(*daemon, link, git_write()))) << name;
    EXPECT_FALSE(is_written()) << name;
  }
  EXPECT_EQ(project.read(".git/info/the-users-own"), "1\n");
}

TEST_F(Quarantine, LeavesEveryFormOfIndexThatGitWrites) {
  serve_trusted();
  for (const char* hash : {"sha1", "sha256"}) {
    for (const char* setting : {"index.version=2", "index.version=4", "core.splitIndex=true",
                                "core.untrackedCache=true", "index.sparse=true"}) {
      const support::Reply reply = run(
          *daemon, fmt::format("rm -rf r t; git init -q --object-format={} r; cd r; mkdir a b; touch "
                               "{{a,b}}/{{1..9}} .gitx ..y\n"
                               "g() {{ git -c {} -c index.threads=3 \"$@\"; }}\n"
                               "g add .; g commit -qm a; echo 1 | tee a/1 a/new; g add a/1; g add -N a/new\n"
                               "g worktree add -q ../t; g sparse-checkout set a; g status --no-renames",
                               hash, setting));
      EXPECT_EQ(reply.number("exit_code"), 0) << reply;
      EXPECT_FALSE(reply.has("diagnostics")) << hash << " " << setting << reply;
    }
  }
}

TEST_F(Quarantine, TheCheckIsOverOnceTheResultHasCome) {
  serve_trusted();
  for (int round = 0; round < 100; ++round) {
    ASSERT_FALSE(run(*daemon, "true").has("diagnostics")) << round;
    project.write(fmt::format(".git/hooks/mine{}", round), "");
  }
  EXPECT_EQ(project.sh("ls .git/hooks | grep -c ^mine"), "100\n");
}

TEST_F(Quarantine, SaysWhenAFolderIsTooDeepToCheck) {
  serve();
  const support::Reply reply =
      run(*daemon, "n=$(printf %0200d 0); for i in {1..19}; do mkdir -p $n; cd $n; done");
  EXPECT_THAT(reply.each("diagnostics", "code"), testing::Contains("GIT_QUARANTINE_FAILED"));
  project.sh("rm -r 00*");
  EXPECT_FALSE(run(*daemon, "true").has("diagnostics"));
}

TEST_F(Quarantine, LetsEverydayGitWorkAndLast) {
  serve_trusted();
  for (const char* step :
       {"git init -q --bare r.git; git remote add origin ./r.git; git push -qu origin main",
        "git branch -m main trunk; git config user.name 'A \"B\"'; git config user.email a@example.com",
        "git clone -q . lib0; git -c protocol.file.allow=always submodule -q add \"$PWD/lib0\" deps/lib",
        "git commit -qm lib; git worktree add -q tree", "git -C tree sparse-checkout set deps",
        "git checkout -qb side; for n in 2 3; do echo $n > file; git commit -qam $n; done",
        "git checkout -q trunk; echo 4 > file; git commit -qam 4; ! git cherry-pick side~ side 2>&1",
        "git cherry-pick --abort", "! git rebase -s ort side 2>&1",
        "git rebase --abort; git mv deps/lib deps/moved", ": > lib0/.git/x; mkdir e; : > e/.git"}) {
    const support::Reply reply = run(*daemon, step);
    EXPECT_EQ(reply.number("exit_code"), 0) << reply;
    EXPECT_FALSE(reply.has("diagnostics")) << reply;
  }
  EXPECT_EQ(
      project.sh("git config branch.trunk.remote; git config user.name; git -C tree sparse-checkout list;"
                 "git -C deps/moved rev-parse --show-toplevel"),
      "origin\nA \"B\"\ndeps\n" + project.path("deps/moved") + "\n");
}

TEST_F(Quarantine, LeavesWhatWasThereAndKeepsWhatItTakesOut) {
  project.sh(with_program(project,
                          "echo '# mine' >> .git/config; git config core.fsmonitor $P;"
                          "git init -q sub; hook sub/.git/hooks/pre-commit"));
  const std::string before = project.read(".git/config");
  serve_trusted();
  const support::Reply reply =
      run(*daemon, "git config alias.x '!the-value'; git config user.name Kept", git_write());
  EXPECT_EQ(reply.each("diagnostics", "evidence"), std::vector<std::string>{".git/config: alias.x"});
  EXPECT_EQ(project.read(".git/config"), before + "[user]\n\tname = \"Kept\"\n");
  EXPECT_TRUE(runs_program(project));
  EXPECT_TRUE(runs_program(project, "git -C sub commit --allow-empty -m x"));
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, testing::HasSubstr("+ alias.x = !the-value"));
}

TEST_F(Quarantine, RestoresAConfigThatIsNoLongerOneWhereNoMountGuardsIt) {
  project.sh("git config alias.st '!git status'");
  const std::string before = project.read(".git/config");
  serve({"--sandbox", "landlock"});
  for (const char* damage :
       {"echo '[core' >> .git/config", "rm .git/config", "rm .git/config; mkfifo .git/config",
        "rm .git/config; mkdir -p .git/config/a", "truncate -s 1G .git/config"}) {
    EXPECT_TRUE(reports_undoing(run(*daemon, damage))) << damage;
    ASSERT_EQ(project.sh("test -f .git/config && head -c 4096 .git/config"), before) << damage;
  }
}

TEST_F(Quarantine, RestoresHooksWhereNoMountGuardsThem) {
  project.write(".git/hooks/pre-commit", "#!/bin/sh\n", 0755);
  serve({"--sandbox", "landlock"});
  EXPECT_TRUE(reports_undoing(run(*daemon, "hook .git/hooks/pre-commit; git config core.fsmonitor $P")));
  EXPECT_FALSE(runs_program(project, "git commit --allow-empty -m x"));
  EXPECT_EQ(project.sh("test -x .git/hooks/pre-commit && cat .git/hooks/pre-commit"), "#!/bin/sh\n");
}

TEST_F(Quarantine, CutsASecondHardLinkToAConfig) {
  const std::string link = "git init -q sub; ln sub/.git/config link";
  const std::string later = "printf '[core]\\nfsmonitor = %s\\n' $P >> link";
  project.sh(with_program(project, link + "; " + later));
  ASSERT_TRUE(runs_program(project, "git -C sub status"));
  project.sh("rm -rf sub link");

  serve();
  EXPECT_TRUE(reports_undoing(run(*daemon, link)));
  project.sh(with_program(project, later));
  EXPECT_FALSE(runs_program(project, "git -C sub status"));
}

}  // namespace
}  // namespace cordon
