// Ordinary work with Git in one repository.

#include "ordinary.h"

namespace cordon::ordinary {
namespace {

// clang-format off
std::vector<Case> git_commits() {
  return {
    {"IsTheGitOnPath", "", {same("git --version"), same("git --version | cat")}},
    {"AddAndCommit", "put new.txt new; put a.txt changed", {"git add -A", "git commit -m 'Add a file'"}},
    {"CommitAmendAndFixup", "save c.txt sea; put a.txt changed",
     {"git commit -am First", "git commit --amend -m Second --author='Other <other@example.com>'",
      "echo more >> c.txt && git commit -a --fixup HEAD~1", "git commit --allow-empty -s -m Empty --trailer 'Refs: 7'"}},
    {"CommitMessageFromStdin", "put a.txt changed",
     {"git commit -a -F - <<'END'\nSubject\n\nA body.\nEND", "printf 'Piped\\n' | git commit --allow-empty -F -"}},
    {"CommitMessageFromTmp", "put a.txt changed", {"echo Subject > {tmp}", "git commit -aF {tmp}"}},
    {"CommitInAPipeline", "put a.txt changed; git add a.txt",
     {"git commit -m x | tail -1", "git commit --allow-empty -m y 2>&1 | grep -v hint | head -3"}},
    {"CommitWithRedirections", "put a.txt changed", {"git commit -qam x > commit.log 2>&1", "git tag v1 < /dev/null"}},
    {"EditAndCommitInOneLine", "", {"sed -i s/one/uno/ a.txt && git add a.txt && git commit -m x && cat a.txt"}},
    {"InLoopsAndConditions", "put x.md x; put y.md y",
     {"for f in x.md y.md; do git add \"$f\" && git commit -m \"Add $f\"; done",
      "echo z > a.txt; if ! git diff --quiet; then git commit -am Changed; fi",
      "printf 'p\\nq\\n' | while read -r name; do git branch \"$name\"; done"}},
    {"WithGlobsAndBraces", "put src/x.c x; put src/y.c y; put src/z.h z; put docs/n.md n",
     {"git add src/*.c", "git add '*.md' ':!a.txt'", "git mv src/{x,w}.c", "git commit -m x"}},
    {"ThroughWrappers", "put x.md x; put y.md y; put z.c z",
     {"git ls-files -oz '*.md' | xargs -0 git add", "find . -name z.c -exec git add {} +", "timeout 60 git commit -m x",
      "time git tag v1", "env LC_ALL=C git branch side", "command git tag v2"}},
    {"ByItsFullPath", "put a.txt changed", {"/usr/bin/git commit -am x"}},
    {"FromASubfolder", "put src/x.c x; put docs/y.md y; put a.txt changed",
     {"cd src && git add x.c && git commit -m x", "(cd docs; git add . ../a.txt); git commit -m y"}},
    {"WithDashC", "put src/x.c x", {"git -C src add x.c", "git --no-pager -C src commit -m x"}},
    {"WithAnIdentityForOneCommit", "",
     {"git -c user.name=Bot -c user.email=bot@example.com commit --allow-empty -m x",
      "GIT_AUTHOR_NAME=Guest GIT_COMMITTER_DATE=2024-02-03T04:05:06Z git commit --allow-empty -m y"}},
    {"MoveRemoveAndModes", "",
     {"git mv a.txt docs/", "git mv src lib", "git rm -q b.txt", "git rm --cached docs/guide.md",
      "chmod +x lib/main.c; ln -s lib/main.c link; git add lib link", "git commit -m x"}},
    {"Unstage", "put a.txt changed; put b.txt changed; put n.txt new; git add -A; git commit -qm Second",
     {"git reset --soft HEAD~1", "git restore --staged a.txt", "git reset -q b.txt n.txt", "git add -N n.txt"}},
    {"StageSomeHunks", "save long.txt {1..30}; sed -i 's/^2$/two/; s/^28$/late/' long.txt",
     {"printf 'y\\nn\\n' | git add -p long.txt", "git commit -m x"}},
    {"IndexFlags", "put a.txt changed",
     {"git update-index --assume-unchanged a.txt", "git update-index --skip-worktree b.txt",
      "git update-index --chmod=+x src/main.c", "git update-index --index-version 4", "git update-index --split-index"}},
    {"LineEndings", "printf 'a\\r\\n' > dos.txt; commit",
     {"echo '* text=auto' > .gitattributes", "git add --renormalize .", "git commit -m x", same("git ls-files --eol")}},
    {"OddNames", "put 'with space/é ü.txt' x; put ./-dash y", {"git add -- 'with space' -dash", "git commit -m 'Naïve'"}},
    {"FirstCommitOfAProject", "rm -rf .git", {"git init -b main", "git add -A && git commit -m Start"}},
    {"InitAndCommitInOneLine", "rm -rf .git", {"git init -q -b main && git add . && git commit -qm Start"}},
  };
}

std::vector<Case> git_branches() {
  const std::string diverged = "on other save c.txt sea; save d.txt dee";
  const std::string conflicting = "on other save a.txt theirs; save a.txt ours";
  return {
    {"CreateRenameAndDelete", "",
     {"git switch -c topic", "git checkout -b second", "git branch -m second renamed", "git branch -c renamed copy",
      "git switch main", "git branch -d topic"}},
    {"DetachAndOrphan", diverged, {"git checkout --detach other", "git switch -", "git switch --orphan pages",
                                   "echo hello > index.html", "git add index.html && git commit -m Pages"}},
    {"Tags", "", {"git tag v1", "git tag -a v2 -m Release", "git tag -d v1", same("git describe")}},
    {"Merge", diverged, {"git merge other"}},
    {"MergeSquashed", diverged, {"git merge --squash other && git commit -m Squashed"}},
    {"MergeWithAConflict", conflicting,
     {fails("git merge other"), "git merge --abort", fails("git merge -X patience other"),
      "echo both > a.txt && git add a.txt && git commit --no-edit"}},
    {"RememberedResolution", conflicting + "; git config rerere.enabled true",
     {fails("git merge other"), "echo both > a.txt; git rerere", "git merge --abort", fails("git merge other"),
      same("cat a.txt"), "git commit -am Merged"}},
    {"Rebase", diverged, {"git rebase other"}},
    {"RebaseWithAConflict", conflicting,
     {fails("git rebase other"), "echo both > a.txt", "git add a.txt", "GIT_EDITOR=true git rebase --continue"}},
    {"RebaseAbortedAndSkipped", conflicting,
     {fails("git rebase other"), "git rebase --abort", fails("git rebase --apply other"), "git rebase --skip"}},
    {"RebaseAutosquash", "save c.txt sea; save d.txt dee; put c.txt fixed; git commit -qa --fixup HEAD~1; put b.txt dirty",
     {"git rebase -i --autosquash --autostash HEAD~3"}},
    {"RebaseOnto", diverged + "; save e.txt e", {"git rebase --onto other HEAD~1"}},
    {"CherryPickAndRevert", diverged, {"git cherry-pick -x other", "git revert --no-edit HEAD~1"}},
    {"CherryPickWithAConflict", "git switch -qc other; save a.txt theirs; save c.txt sea; git switch -q main; save a.txt ours",
     {fails("git cherry-pick main..other"), "echo both > a.txt; git add -u; git cherry-pick --continue"}},
    {"Stash", "put a.txt changed; put new.txt new",
     {"git stash push -u -m Work", same("git stash show -p"), "git stash apply", "git stash push a.txt", "git stash pop",
      "git stash", "git stash branch resumed"}},
    {"FileFromAnotherBranch", diverged, {"git show other:c.txt > c.txt && git add c.txt"}},
    {"Bisect", "for n in 1 2 3 4; do save n.txt $n; done",
     {"git bisect start HEAD HEAD~4", "git bisect bad", "git bisect good", same("git rev-parse refs/bisect/bad"), "git bisect reset"}},
    {.name = "BisectWithAScript", .setup = "script check.sh '(($(<n.txt) < 3))'; for n in 1 2 3 4; do save n.txt $n; done",
     .steps = {"git bisect start HEAD HEAD~3", "git bisect run ./check.sh", same("git rev-parse refs/bisect/bad"), "git bisect reset"},
     .trusted = true},
    {.name = "PatchesByMail", .setup = diverged,
     .steps = {"git format-patch -1 other -o build", "git am build/*.patch", "git diff HEAD~1 | git apply -R --index"},
     .varying = {"build/*.patch"}},
  };
}

std::vector<Case> git_rarities() {
  return {
    {"Reading", "save a.txt one 2 three; git tag v1; put b.txt dirty",
     {same("git status -sb; git diff; git log --stat --graph; git show v1; git blame a.txt; git grep -n one"),
      same("git shortlog -s HEAD; git reflog; git describe --tags --dirty; git branch -avv; git config user.email"),
      same("git rev-parse --show-toplevel --git-dir; git ls-tree -r HEAD; git cat-file -p HEAD; git check-ignore x.log"),
      same("git fsck; git count-objects; git merge-base HEAD v1; git range-diff HEAD~1..HEAD HEAD~1..v1")}},
    {"Notes", "", {"git notes add -m Reviewed", "git notes append -m Twice", "git notes --ref=ci add -m Passed", same("git notes show")}},
    {"Housekeeping", "save c.txt sea; git tag v1",
     {"git gc", "git repack -adq", "git pack-refs --all", "git commit-graph write --reachable", "git multi-pack-index write",
      "git maintenance run --task=loose-objects", same("git count-objects")}},
    {"SparseCheckout", "",
     {"git sparse-checkout set src", same("ls"), "git sparse-checkout add docs", "git sparse-checkout disable",
      "git sparse-checkout set --sparse-index docs"}},
    {"Plumbing", "save c.txt sea",
     {same("echo blob | git hash-object -w --stdin"), "git read-tree HEAD~1", same("git write-tree"),
      "git commit-tree -m x 'HEAD^{tree}' | xargs git update-ref refs/heads/made", "git symbolic-ref refs/heads/alias refs/heads/main"}},
    {"ReplaceAndImport", "save c.txt sea; save d.txt dee",
     {"git fast-export main | sed s,heads/main,heads/copy, | git fast-import --quiet", "git replace --graft HEAD HEAD~2"}},
    {"ArchiveAndBundle", "",
     {"git archive -o out.tar HEAD", "git bundle create all.bundle --all", "git bundle verify all.bundle",
      "git fetch all.bundle main:from-bundle"}},
    {"Preferences", "",
     {"git config user.email me@example.com", "git config pull.rebase true", "git config --local core.autocrlf input",
      "git config --unset pull.rebase", "git commit --allow-empty -m x"}},
    {"TheUsersLocalAlias", "git config alias.ci commit; git config alias.st 'status -s'; put a.txt changed",
     {same("git st"), "git ci -am x"}},
    {"TheUsersGlobalIgnoreFile", "put ~/.config/git/ignore '*.swp'; put a.swp x; put n.txt n", {"git add -A && git commit -m x"}},
    {"IdentityByFolder", "put ~/work.inc '[user]' 'email = work@example.com'; git config --global \"includeIf.gitdir:$PWD/.path\" ~/work.inc",
     {"git commit --allow-empty -m x"}, "git log -1 --format=%ae | grep work@"},
    {"IdentityByRemote", R"(put ~/work.inc '[user]' 'email = work@example.com'
        git config --global 'includeIf.hasconfig:remote.*.url:https://work.invalid/**.path' ~/work.inc
        git remote add origin https://work.invalid/team/app.git)",
     {"git commit --allow-empty -m x"}, "git log -1 --format=%ae | grep work@"},
    {"IdentityByBranch", "put ~/work.inc '[user]' 'email = work@example.com'; git config --global 'includeIf.onbranch:work/**.path' ~/work.inc",
     {"git commit --allow-empty -m x", "git switch -c work/topic", "git commit --allow-empty -m y"},
     "git log -1 --format=%ae | grep work@"},
    {"TheUserWorksBetweenCommands", "",
     {"git switch -c topic", by_user("git config alias.st status; git config core.editor vi; git commit --allow-empty -m Mine"),
      "git commit --allow-empty -m x"}},
    {.name = "TheUserWorksBesideAServer",
     .steps = {"sleep 60 > /dev/null 2>&1 & echo $! > pid.log", by_user("git config alias.st status; git config core.editor vi"),
      "xargs kill < pid.log"},
     .varying = {"pid.log"}, .trusted = true},
  };
}
// clang-format on

ORDINARY_WORK(GitCommits, git_commits);
ORDINARY_WORK(GitBranches, git_branches);
ORDINARY_WORK(GitRarities, git_rarities);

}  // namespace
}  // namespace cordon::ordinary
