// Ordinary work that takes more than one repository or checkout, and Git's filters and hooks.

#include "ordinary.h"

namespace cordon::ordinary {
namespace {

// clang-format off
std::vector<Case> git_remotes() {
  return {
    {"AddRenameAndRemove", "",
     {"git remote add origin https://example.invalid/a.git", "git remote add fork git@example.invalid:b.git",
      "git remote set-url origin https://example.invalid/c.git", "git remote rename origin upstream", same("git remote -v"),
      "git remote remove fork"}},
    {"TrackingBranches", "origin; git push -q origin main:topic main:second",
     {"git switch topic", "git checkout -b mine --track origin/second", "git branch -u origin/main", "git branch -m ours",
      "git branch --unset-upstream topic", "git remote set-head origin main", "git branch -d topic"}},
    {"Push", "origin; save c.txt sea; git tag -a v1 -m v1",
     {"git push --follow-tags", "git switch -c topic && git push -u origin topic 2>&1 | tail -1"}},
    {"FetchAndPull", "origin; upstream main save c.txt sea; upstream topic save e.txt e; save d.txt dee",
     {same("git ls-remote origin"), "git fetch --all --prune", "git pull --rebase", "git pull --no-rebase --no-edit origin topic"}},
    {"MakeABareRemote", "",
     {"git init --bare -b main .remotes/backup.git", "git remote add backup .remotes/backup.git", "git push backup main"}},
    {"CloneLocally", "",
     {"git clone . build/copy", "cd build/copy && echo x > a.txt && git commit -am x", "git fetch build/copy main:from-copy"}},
    {"CloneShallowAndRemove", "save c.txt sea; origin",
     {"git clone --depth 1 --no-local .remotes/origin.git build/copy", "git -C build/copy fetch --unshallow", "rm -rf build"}},
    {"CloneIntoTmp", "", {"git clone -q . {tmp}/copy", "git -C {tmp}/copy commit --allow-empty -m x", "rm -rf {tmp}"}},
    {"NewRepositoryInAFolder", "",
     {"mkdir tool && cd tool && git init -b main && echo x > x && git add x && git commit -m x", "git -C tool tag v1"}},
    {"CommitInTheUsersNestedRepository", "library .remotes/lib; put .remotes/lib/n.txt n",
     {"cd .remotes/lib && git add -A && git commit -m x"}},
    {"MoveTheUsersNestedRepository", "library third/lib; git -C third/lib config alias.st status",
     {"mv third external", "git -C external/lib status"}},
    {"AScriptsOwnRepositories",
     R"sh(script test.sh 'for top in "$(mktemp -d)" build/fixture; do' 'git init -q -b main "$top"' \
          'git -C "$top" commit -q --allow-empty -m x' 'git -C "$top" log --format=%s' 'rm -rf "$top"' done)sh",
     {same("./test.sh")}},
    {.name = "AReleaseScript", .setup = "script release.sh 'echo 2 > VERSION' 'git add VERSION' 'git commit -m Release' 'git tag v2'",
     .steps = {"./release.sh"}, .trusted = true},
    {.name = "Subtree", .setup = "library .remotes/lib",
     .steps = {"git subtree add --prefix=third/lib .remotes/lib main --squash"}, .trusted = true},
  };
}

std::vector<Case> git_checkouts() {
  return {
    {.name = "AddASubmodule", .setup = "library .remotes/lib",
     .steps = {"git -c protocol.file.allow=always submodule add ./.remotes/lib lib", "git commit -m x", same("git submodule status")},
     .trusted = true},
    {"UpdateASubmodule", "submodule; git submodule -q deinit lib", {"git submodule update --init --recursive", "git submodule sync"}},
    {"CommitInASubmodule", "submodule",
     {"cd lib && echo x >> lib.c && git commit -am x", "git add lib && git commit -m Bump"}},
    {"MoveAndRemoveASubmodule", "submodule",
     {"mkdir third && git mv lib third/lib", "git commit -m Move", "git submodule deinit third/lib", "git rm third/lib"}},
    {"SwitchAcrossASubmodule", "git branch before; submodule",
     {"git switch --recurse-submodules before", "git switch --recurse-submodules main"}},
    {"WorkInAWorktree", "save .vscode/settings.json {}",
     {"git worktree add -b topic build/topic", "cd build/topic && echo x > a.txt && git commit -am x", "git merge topic"}},
    {"MoveAndRemoveAWorktree", "",
     {"git worktree add --detach trees/one", "git worktree lock trees/one", "git worktree unlock trees/one",
      "git worktree move trees/one trees/two", "git worktree remove trees/two", "git worktree prune"}},
    {"CommitInTheUsersWorktree", "git worktree add -q .claude/worktrees/topic",
     {"cd .claude/worktrees/topic && echo x > a.txt && git commit -am x"}},
    {"AWorktreeInTmp", "git switch -qc topic; save a.txt changed",
     {"git worktree add {tmp}/base main", same("cat {tmp}/base/a.txt")}, "git checkout main"},
    {"AWorktreeInTmpRemoved", "git switch -qc topic",
     {"git worktree add {tmp}/base main", "git -C {tmp}/base commit --allow-empty -m x", "git worktree remove {tmp}/base"},
     "git checkout -q main"},
    {"TheUsersWorktreeElsewhereSurvives", "git worktree add -q ../outside/topic",
     {"git worktree prune", "git gc"}, "git -C ../outside/topic status"},
    {.name = "TheUserAddsAnotherRepositorysWorktree", .setup = "library ../outside/lib",
     .steps = {"sleep 60 > /dev/null 2>&1 & echo $! > pid.log", by_user("git -C ../outside/lib worktree add -q \"$PWD/lib\""),
      "xargs kill < pid.log"},
     .check = "git -C lib status", .varying = {"pid.log"}},
  };
}

std::vector<Case> git_filters_and_hooks() {
  const std::string lfs = "git lfs install > /dev/null; git lfs track '*.bin' > /dev/null; save data.bin first; ";
  const std::string husky = R"(mkdir -p node_modules/.bin; cp -r "$NPM_PACKAGES/husky" node_modules
      ln -s ../husky/bin.js node_modules/.bin/husky
      put .husky/pre-commit 'echo ran >> hook.log'; )";
  return {
    {.name = "LfsReads", .setup = lfs + "put data.bin second",
     .steps = {tool_call("git_diff", "{}", "git diff", "+size 7"), tool_call("git_status", "{}", "git status", "data.bin"),
               same("git diff"), same("git status -s | cat")},
     .needs = {"git-lfs"}},
    {.name = "LfsCommitAndSwitch", .setup = lfs + "git branch before",
     .steps = {"echo second > data.bin && git commit -am x", "git switch before", same("git lfs ls-files")},
     .needs = {"git-lfs"}},
    {"PlainHooks", R"(script .git/hooks/pre-commit 'sed -i s/tabs/spaces/ a.txt' 'git add a.txt'
        script .git/hooks/commit-msg 'echo "Checked: yes" >> "$1"'
        script .git/hooks/post-checkout 'echo "$3" >> hook.log'; put a.txt tabs)",
     {"git commit -am x", "git switch -c topic"}, "grep spaces a.txt"},
    {"AHookThatRefuses", "script .githooks/pre-commit 'exit 1'; commit; git config core.hooksPath .githooks; put a.txt changed",
     {fails("git commit -am x"), "git commit --no-verify -am x"}},
    {"TheUsersLocalFilterAndDrivers", R"(git config filter.upper.clean 'tr a-z A-Z'; git config merge.ours.driver true
        save .gitattributes '*.up filter=upper' 'a.txt merge=ours'; on other save a.txt theirs; save a.txt ours)",
     {"echo quiet > x.up && git add x.up && git commit -m x", "git merge other"}},
    {.name = "HuskysHook", .setup = husky + "node_modules/.bin/husky; put a.txt changed",
     .steps = {"git commit -am x"}, .check = "grep ran hook.log", .needs = {"node"}},
    {.name = "Lefthook", .setup = R"(put lefthook.yml 'pre-commit:' '  commands:' '    note:' '      run: echo ran >> hook.log'
        mkdir -p node_modules/.bin; cp "$NPM_PACKAGES"/lefthook-linux-*/bin/lefthook node_modules/.bin
        commit; node_modules/.bin/lefthook install; put a.txt changed)",
     .steps = {"git commit -am x"}, .check = "grep ran hook.log", .skipped = {"node_modules"}},
  };
}

const std::string husky_project = R"(mkdir third; cp -r "$NPM_PACKAGES/husky" third; put .husky/pre-commit 'echo ran >> hook.log'
    package_json '{"scripts": {"prepare": "husky"}, "devDependencies": {"husky": "file:third/husky"}}'
    put package-lock.json '{"lockfileVersion": 3, "packages": {"": {"devDependencies": {"husky": "file:third/husky"}},' \
      '"node_modules/husky": {"resolved": "third/husky", "link": true},' \
      '"third/husky": {"version": "9.1.7", "dev": true, "bin": {"husky": "bin.js"}}}}'; commit; )";

std::vector<Case> hook_managers() {
  // The user's cache holds the only copy of this hook that a command could reach.
  const std::string cached_hook = R"((library ../outside/hooks; cd ../outside/hooks; script note.sh 'echo "$@" >> hook.log'
        save .pre-commit-hooks.yaml '- {id: note, name: note, language: script, entry: note.sh}'; git tag v2.0)
      save .pre-commit-config.yaml 'repos:' "- {repo: $TOP/outside/hooks, rev: v2.0, hooks: [{id: note}]}"
      pre-commit install --install-hooks; put a.txt changed)";
  return {
    {.name = "NpmCiWithHusky", .setup = husky_project + "npm ci", .steps = {"npm ci", "git commit --allow-empty -m x"},
     .check = "grep ran hook.log", .needs = {"npm"}},
    {.name = "PreCommitWithACachedHook", .setup = cached_hook, .steps = {"git commit -am x"},
     .check = "grep a.txt hook.log", .needs = {"pre-commit"}},
  };
}

std::vector<Case> slow_hook_managers() {
  return {
    {.name = "NpmCiWithHuskyTrusted", .setup = husky_project + "npm ci", .steps = {"npm ci", "git commit --allow-empty -m x"},
     .check = "grep ran hook.log", .needs = {"npm"}, .trusted = true},
    {.name = "PreCommitWithALocalHook", .setup = R"(put .pre-commit-config.yaml 'repos:' '- repo: local' '  hooks:' \
        '  - {id: note, name: note, language: script, entry: note.sh, require_serial: true}'
        script note.sh 'echo "$@" >> hook.log'; commit; pre-commit install; put a.txt changed; put b.txt unstaged)",
     .steps = {"git add a.txt && git commit -m x", "pre-commit run --all-files"}, .check = "grep a.txt hook.log",
     .needs = {"pre-commit"}},
  };
}
// clang-format on

ORDINARY_WORK(GitRemotes, git_remotes);
ORDINARY_WORK(GitCheckouts, git_checkouts);
ORDINARY_WORK(GitFiltersAndHooks, git_filters_and_hooks);
ORDINARY_WORK(HookManagers, hook_managers);
ORDINARY_WORK(HeavyToolchainHooks, slow_hook_managers);

}  // namespace
}  // namespace cordon::ordinary
