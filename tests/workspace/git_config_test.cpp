#include "workspace/git_data/git_config.h"

#include <random>

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/project.h"

namespace cordon::workspace {
namespace {

/// In the form of `git config --list --null`, where a name with no value counts as true.
std::string as_listing(const std::vector<git_data::GitSetting>& settings) {
  std::string listing;
  for (const git_data::GitSetting& setting : settings) listing += setting.key + "\n" + setting.value + '\0';
  return listing;
}

void expect_as_git_reads_it(const support::Project& project, const std::string& text) {
  project.write("config", text);
  const auto git = support::run({"git", "config", "--file", "config", "--list", "--null"},
                                project.environment, project.workspace);
  const auto ours = git_data::parse_git_config(text);
  ASSERT_EQ(ours.has_value(), git.status == 0) << visible(text);
  if (!ours) return;
  std::string expected;
  for (const std::string_view entry : split(git.output, '\0')) {
    if (!entry.empty()) expected += std::string(entry) + (entry.contains('\n') ? "" : "\ntrue") + '\0';
  }
  EXPECT_EQ(as_listing(*ours), expected) << visible(text);
}

TEST(GitConfig, AgreesWithGitOnEachRuleOfTheSyntax) {
  const support::Project project;
  for (const std::string& text : std::vector<std::string>{
           "[Core]\n\tBare = false ; why\n# note\nflag\nempty =\n",
           "\xEF\xBB\xBF[a]\r\nb = c \\\r\n d\r\n",
           "[remote \"Or\\\"ig\\in.x\"] url = \" a # b \"c\n[Old.Style]\nk=v",
           "[a]\nb = \\t\\n\\b\\\\\\\"\n",
           "[a]\nb = \\x\n",
           "[a]\nb = \"open\n",
           "[a]\n1b = c\n",
           "[a]\nflag # note\n",
           "[a \"b\" ]\n",
           "[]\n",
           "[a",
           "early = 1\n",
           "[a]\nb = c\\",
           std::string("[a]\nb = c\0d\n[e \"f\0g\"]\nh = i\n", 28),
           std::string("\xFF\xFE[\0a\0]\0", 8),
       }) {
    expect_as_git_reads_it(project, text);
  }
}

TEST(GitConfig, AgreesWithGitOnRandomText) {
  const std::vector<std::string> pieces{"[a]", "[B \"c\"]", "\nk=", "\nK-2 = ", "\n", "\r\n", " ", "v",
                                        "\"",  "\"q r\"",   "\\\n", "\\n",      "#",  ";",    "é", "="};
  const support::Project project;
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text = "[s]\nx=";
    for (int i = 0; i < 7; ++i) text += pieces[random() % pieces.size()];
    expect_as_git_reads_it(project, text);
  }
}

TEST(GitConfig, FollowsTheGlobalIncludesThatGitFollows) {
  const support::Project project;
  const std::string home = project.home();
  project.sh("git init -q; printf '[test]\\nvalue = included\\n' > ~/more");
  for (const std::string& section : std::vector<std::string>{
           "include", "includeIf \"gitdir:work/\"", "includeIf \"gitdir:WORK/\"",
           "includeIf \"gitdir/i:WORK/\"", "includeIf \"gitdir:" + project.workspace + "/\"",
           "includeIf \"gitdir:" + project.workspace + "\"", "includeIf \"gitdir:~/\"",
           "includeIf \"gitdir:/*/.git\"", "includeIf \"gitdir:/**/w?rk/.git\"",
           "includeIf \"gitdir:work/**/.git\"", "includeIf \"gitdir:**/work/**\"",
           "includeIf \"gitdir:ork/\""}) {
    support::write_file(home + "/.gitconfig", "[test]\nvalue = own\n[" + section + "]\npath = more\n");
    const auto settings = git_data::read_global_git_config(home, home + "/.config", project.path(".git"));
    EXPECT_EQ(git_data::find_setting(settings, "test.value").value_or("") + "\n",
              project.sh("git config test.value"))
        << section;
  }
}

TEST(GitConfig, AnIncludeLoopEnds) {
  const support::Project project;
  support::write_file(project.home() + "/.gitconfig", "[include]\npath = .gitconfig\n[a]\nb = c\n");
  EXPECT_EQ(
      git_data::find_setting(git_data::read_global_git_config(project.home(), project.home(), ""), "a.b"),
      "c");
}

}  // namespace
}  // namespace cordon::workspace
