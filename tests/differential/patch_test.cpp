#include <gtest/gtest.h>

#include "../patch/scratch_workspace.h"
#include "base/text.h"
#include "support/dice.h"

namespace cordon::patch {
namespace {

/// A tree, an edited one, and the first with lines added to it, as if someone had worked on it meanwhile.
struct Versions {
  Snapshot before;
  Snapshot after;
  Snapshot drifted;
};

Versions random_versions(support::Dice& dice, bool lines_repeat) {
  const support::Dice::Choices odd_lines{"",     "}",    "x", " x",  "-- a", "++ b",
                                         "@@ y", "\\ z", "é", "```", "-- "};
  Versions versions;
  for (const std::string name : {"a", "b c", "d/é", "d/\"q\"", "e/f/tab\t", "b/a b/c"}) {
    if (dice.one_in(2) && !versions.before.empty()) continue;
    const std::string ending = dice.one_in(5) ? "\r\n" : "\n";
    std::string before;
    std::string after;
    std::string drifted;
    for (size_t left = dice.below(40); left > 0; --left) {
      const bool is_odd = lines_repeat && !dice.one_in(3);
      const std::string line = (is_odd ? dice.pick(odd_lines) : fmt::format("{} {}", name, left)) + ending;
      const size_t side = dice.below(24);
      if (dice.one_in(50)) drifted += "meanwhile" + ending;
      if (side != 0) before += line;
      if (side != 0) drifted += line;
      if (side != 1) after += line;
    }
    const std::string old_end = dice.pick({"", "", "", "end"});
    const std::string old_mode = dice.pick({"", "", "", "*"});
    const std::string new_name = dice.one_in(6) ? "moved/" + name : name;
    if (!dice.one_in(8)) {
      versions.before[name + old_mode] = before + old_end;
      versions.drifted[name + old_mode] = drifted + old_end;
    }
    if (!dice.one_in(8))
      versions.after[new_name + (dice.one_in(6) ? "*" : "")] = after + (dice.one_in(5) ? "last" : old_end);
  }
  return versions;
}

/// Leaves the workspace's files as they are after.
std::string diff_by_git(const ScratchWorkspace& scratch, const Versions& versions, support::Dice& dice) {
  const std::string git = "git --git-dir=../outside/git --work-tree=. ";
  scratch.reset(versions.before);
  const std::string tree(trim(scratch.project.sh(git + "add -A; " + git + "write-tree")));
  scratch.reset(versions.after);
  const std::string context = dice.pick({"-U1", "-U2", "-U3", "-W"});
  const std::string renames = dice.pick({"-M", "-C", "--no-renames"});
  return scratch.project.sh(
      fmt::format("{0}add -A; {0}diff --cached {1} {2} {3}", git, context, renames, tree));
}

TEST(AgainstGit, ADiffGivesTheTreeThatGitApplyGives) {
  ScratchWorkspace scratch = scratch_in_memory();
  scratch.project.sh("git init -q --bare --template= ../outside/git");
  for (const unsigned seed : support::seeds(40)) {
    support::Dice dice(seed);
    const bool lines_repeat = dice.one_in(2);
    const bool has_drifted = dice.one_in(2);
    const Versions versions = random_versions(dice, lines_repeat);
    const std::string diff = diff_by_git(scratch, versions, dice);
    if (diff.empty()) continue;

    scratch.reset(has_drifted ? versions.drifted : versions.before);
    const auto git = support::run({"git", "apply", "--whitespace=nowarn"}, scratch.project.environment,
                                  scratch.project.workspace, diff);
    const Snapshot theirs = scratch.tree();
    scratch.reset(has_drifted ? versions.drifted : versions.before);
    const Applied applied = scratch.apply(diff);
    SCOPED_TRACE(fmt::format("seed {}\n{}\n{}", seed, diff, render(applied)));
    // Git also wants a hunk that lacks context on one side to be at the file's edge. Cordon does not.
    if (git.status != 0) {
      EXPECT_TRUE(has_drifted) << git.errors;
      continue;
    }
    // Among equal places Git takes the nearest, and Cordon asks for more context.
    if (has_drifted && code_of(applied) == "PATCH_CONTEXT_AMBIGUOUS") continue;
    EXPECT_EQ(scratch.tree(), theirs);
  }
}

}  // namespace
}  // namespace cordon::patch
