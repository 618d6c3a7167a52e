#include "policy/git_commands.h"

#include <algorithm>
#include <array>

namespace cordon::policy {
namespace {

using Effect = GitSubcommand::Effect;

bool lists_branches(const Arguments& arguments) {
  if (arguments.has("-u --set-upstream-to --unset-upstream --edit-description")) return false;
  return arguments.operands.empty() ||
         arguments.has("-l --list --contains --no-contains --merged --no-merged");
}

bool lists_tags(const Arguments& arguments) {
  return arguments.operands.empty() ||
         arguments.has("-l --list -n -v --verify --contains --no-contains --merged --no-merged");
}

bool leaves_repository_config(const Arguments& arguments) {
  if (arguments.has("--global --system -f --file --get --get-all --get-regexp --get-urlmatch -l --list"))
    return true;
  if (arguments.has("--unset --unset-all --remove-section --rename-section -e --edit") ||
      arguments.operand(0) == "edit")
    return false;
  return arguments.operands.size() < 2 || arguments.operand(0) == "get";
}

bool asks_to_show(const Arguments& arguments) {
  return listed("list show status summary get-url log view visualize diff foreach", arguments.operand(0));
}

bool shows_by_default(const Arguments& arguments) {
  return arguments.operands.empty() || asks_to_show(arguments);
}

bool is_dry_run(const Arguments& arguments) {
  return arguments.has("-n --dry-run");
}

constexpr std::string_view history_flags =
    "-p -s -q -w -b -M -R -z -0 -1 -2 -3 -4 -5 -6 -7 -8 -9 --oneline --stat --shortstat --numstat --summary "
    "--name-only --name-status --patch --graph --all --decorate --format --pretty --abbrev-commit --date "
    "--reverse --first-parent --merges --follow --cached --staged --check --quiet --exit-code --color "
    "--unified --diff-filter --word-diff";

constexpr auto git_subcommands = std::to_array<GitSubcommand>({
    {"status", Effect::reads, "",
     "-s -b -u -n -o -v -z --short --branch --porcelain --untracked-files --ignored"},
    {"log show diff", Effect::reads, "-n -S -G --max-count --author --grep --since --until", history_flags},
    {"rev-parse", Effect::reads, "", "-q --short --abbrev-ref --verify --show-toplevel --quiet"},
    {"rev-list", Effect::reads, "-n --max-count", "--count --left-right --all"},
    {"ls-files", Effect::reads, "", "-c -d -m -o -s -u -z --cached --modified --others --exclude-standard"},
    {"describe", Effect::reads, "", "--tags --always --long --abbrev"},
    {"merge-base", Effect::reads, "", "--is-ancestor --all"},
    {"annotate archive blame bundle cat-file check-attr check-ignore check-ref-format cherry count-objects "
     "diff-files diff-index diff-tree fast-export for-each-ref format-patch grep help ls-remote ls-tree "
     "name-rev range-diff "
     "shortlog show-branch show-ref var version",
     Effect::reads},

    {"add stage", Effect::records, "",
     "-A -u -f -n -N -v -p --patch --all --update --force --dry-run --intent-to-add --verbose --renormalize "
     "--chmod",
     is_dry_run},
    {"commit", Effect::records,
     "-m -F -C --message --file --reuse-message --author --date --fixup --squash --trailer",
     "-a -q -n -s -v -o -i --all --amend --quiet --signoff --verbose --only --include --allow-empty "
     "--allow-empty-message --reset-author --cleanup --no-edit --no-verify --no-gpg-sign"},
    {"rm", Effect::records, "", "-r -f -q -n --cached --force --quiet --dry-run --ignore-unmatch",
     is_dry_run},
    {"branch", Effect::records, "-u --set-upstream-to --sort --format --points-at",
     "-a -r -v -l -d -D -m -M -c -C -f -t -q --all --remotes --verbose --list --delete --move --copy --force "
     "--track --quiet --show-current --unset-upstream --contains --merged",
     lists_branches},
    {"tag", Effect::records, "-m -F --message --file --sort --format --points-at",
     "-a -d -f -l --annotate --delete --force --list", lists_tags},
    {"remote", Effect::records, "-t -m", "-v --verbose --push --add --delete --tags", shows_by_default},
    {"config", Effect::records, "-f --file --type --default",
     "-l --local --worktree --get --list --add --unset --unset-all --replace-all --remove-section --bool",
     leaves_repository_config},
    {"init", Effect::records, "-b --initial-branch", "-q --quiet",
     [](const Arguments& arguments) { return !arguments.operands.empty() && arguments.operand(0) != "."; }},
    {"fetch", Effect::records, "--depth --deepen -j",
     "-p -t -q -v -f --all --prune --tags --quiet --verbose --force --unshallow"},
    {"push", Effect::records, "-o --push-option",
     "-u -f -d -q -v -n --set-upstream --force --force-with-lease --delete --tags --follow-tags --all "
     "--quiet --verbose --dry-run --no-verify",
     is_dry_run},
    {"reflog", Effect::records, "-n", history_flags,
     [](const Arguments& arguments) { return !listed("expire delete", arguments.operand(0)); }},

    {"mv", Effect::rewrites, "", "-f -k -n -v --force --dry-run --verbose", is_dry_run},
    {"checkout", Effect::rewrites, "-b -B --orphan",
     "-f -q -t -m --force --quiet --track --merge --detach --ours --theirs --recurse-submodules --guess"},
    {"switch", Effect::rewrites, "-c -C --create --force-create --orphan",
     "-d -f -q -t -m --detach --force --quiet --track --merge --discard-changes --recurse-submodules "
     "--guess"},
    {"restore", Effect::rewrites, "-s --source", "-S -W -q --staged --worktree --quiet --ours --theirs"},
    {"reset", Effect::rewrites, "", "-q -N --soft --mixed --hard --merge --keep --quiet"},
    {"stash", Effect::rewrites, "-m --message",
     "-u -k -q -a -S --include-untracked --keep-index --quiet --all --staged --index --stat", asks_to_show},
    {"merge", Effect::rewrites, "-m -F -X --message --strategy-option",
     "-q --ff --ff-only --squash --commit --abort --continue --quit --quiet --autostash --stat --signoff "
     "--allow-unrelated-histories --no-edit --no-verify"},
    {"rebase", Effect::rewrites, "--onto -X --strategy-option",
     "-q -i -r --apply --merge --interactive --rebase-merges --update-refs --abort --continue --skip --quit "
     "--quiet --autostash --autosquash --root --keep-base --signoff"},
    {"cherry-pick revert", Effect::rewrites, "-m -X --mainline --strategy-option",
     "-n -x -s --commit --signoff --abort --continue --skip --quit --ff --allow-empty --no-edit"},
    {"pull", Effect::rewrites, "-X --depth",
     "-r -q -v -p --rebase --ff --ff-only --autostash --quiet --verbose --prune --tags --no-edit "
     "--recurse-submodules"},
    {"am", Effect::rewrites, "", "-3 -q -s --3way --abort --continue --skip --quit --quiet --signoff"},
    {"apply", Effect::rewrites, "-p", "-3 -R -v --3way --index --cached --check --reverse --verbose --stat",
     [](const Arguments& arguments) {
       return !arguments.has("-3 --3way --index --cached -N") || arguments.has("--check");
     }},
    {"bisect", Effect::rewrites, "", "--first-parent --no-checkout", asks_to_show},

    {"worktree", Effect::rewrites, "-b -B --reason --expire",
     "-d -f -q -v -n --detach --force --quiet --verbose --dry-run --checkout --track --lock --orphan",
     shows_by_default},
    {"submodule", Effect::rewrites, "-b -j --branch --name --depth --jobs",
     "-f -q -N --init --recursive --remote --force --quiet --all --checkout --merge --rebase --fetch",
     shows_by_default},
    {"sparse-checkout", Effect::rewrites, "", "--cone --sparse-index --stdin", shows_by_default},
    {"notes", Effect::records, "-m -F --message --file --ref", "-f --force --allow-empty", shows_by_default},
    {"lfs", Effect::rewrites, "-I -X --include --exclude", "--all --lockable",
     [](const Arguments& arguments) {
       return listed("version env status ls-files pointer", arguments.operand(0)) ||
              arguments.operands.empty();
     }},
    {"gc pack-refs repack commit-graph multi-pack-index", Effect::records, "",
     "-q -a -d --quiet --auto --aggressive --all --reachable"},
    {"maintenance", Effect::records, "--task", "--quiet --auto"},
    {"replace fast-import mktree mktag", Effect::records, "",
     "-d -f -l -z --graft --delete --force --list --quiet"},
    {"read-tree", Effect::rewrites, "", "-m -u --reset --empty"},
    {"update-ref", Effect::records, "-m", "-d --deref"},
    {"update-index", Effect::records, "--index-version",
     "-q --add --remove --refresh --chmod --split-index --assume-unchanged --skip-worktree"},
    {"write-tree commit-tree", Effect::records, "-p -m -F", "--missing-ok"},
    {"symbolic-ref", Effect::records, "-m", "-q -d --quiet --short --delete",
     [](const Arguments& arguments) {
       return arguments.operands.size() < 2 && !arguments.has("-d --delete");
     }},
    {"hash-object", Effect::records, "-t", "-w --stdin",
     [](const Arguments& arguments) { return !arguments.has("-w"); }},
    {"rerere", Effect::rewrites, "", "--rerere-autoupdate", asks_to_show},
    {"prune filter-branch filter-repo mergetool subtree", Effect::rewrites},
});

}  // namespace

GitCommand read_git_command(Fields fields) {
  Arguments global =
      read_arguments(fields, "-C -c --git-dir --work-tree --namespace --config-env", OptionPlace::first);
  GitCommand command{.global_options = std::move(global.options), .name = std::string(global.operand(0))};
  if (global.operands.empty()) return command;
  const auto known = std::ranges::find_if(git_subcommands, [&](const GitSubcommand& subcommand) {
    return listed(subcommand.names, command.name);
  });
  if (known != git_subcommands.end()) command.subcommand = &*known;
  const std::string_view valued = command.subcommand != nullptr ? command.subcommand->valued
                                  : command.name == "clone"
                                      ? "-b --branch -o --origin -c --config --depth -j --filter"
                                      : "-e";
  command.arguments = read_arguments(Fields(global.operands).subspan(1), valued);
  return command;
}

bool GitCommand::writes() const {
  if (subcommand == nullptr || subcommand->effect == Effect::reads || arguments.has("-h --help"))
    return false;
  return subcommand->only_reads == nullptr || !subcommand->only_reads(arguments);
}

bool GitCommand::contacts_remote() const {
  return listed("clone fetch pull push ls-remote", name) && !arguments.has("-h --help");
}

std::vector<std::string> GitCommand::addresses(const std::vector<Surroundings::Remote>& remotes) const {
  std::vector<std::string> found;
  if (name != "clone") {
    for (const Surroundings::Remote& remote : remotes) {
      if (arguments.operands.empty() || remote.name == arguments.operand(0)) found.push_back(remote.url);
    }
  }
  if (found.empty() && !arguments.operands.empty()) found.emplace_back(arguments.operand(0));
  return found;
}

}  // namespace cordon::policy
