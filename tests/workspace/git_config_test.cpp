#include <random>

#include <gmock/gmock.h>

#include "base/text.h"
#include "support/project.h"
#include "workspace/git_data/config.h"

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
    const auto settings =
        git_data::read_global_config(
            home, home + "/.config",
            git_data::GitLayout{project.workspace, project.path(".git"), project.path(".git")})
            .settings;
    EXPECT_EQ(git_data::find_setting(settings, "test.value").value_or("") + "\n",
              project.sh("git config test.value"))
        << section;
  }
}

TEST(GitConfig, LosesItsCredentialsAndNothingElse) {
  for (const auto& [text, wanted] : std::initializer_list<std::pair<const char*, const char*>>{
           {"# mine\r\n[remote \"a\"]\r\n\turl = https://me:m@de-up@example.com/a@b\r\n",
            "# mine\r\n[remote \"a\"]\r\n\turl = https://example.com/a@b\r\n"},
           {"[url \"https://ghp_madeup@example.com/\"]\ninsteadOf = a:\n",
            "[url \"https://example.com/\"]\ninsteadOf = a:\n"},
           {"# url = http://me:made/up@example.com\n", "# url = http://example.com\n"},
           {"[http \"https://example.com/\"]\nextraHeader = Authorization: made-up\n;extraheader=old\n",
            "[http \"https://example.com/\"]\nextraHeader =\n;extraheader=\n"},
           {"[a]\nurl = https://me:made\\\n\"up\"@example.com\n", "[a]\n\turl = \"https://example.com\"\n"},
           {"[http]\nextraHeader = a \\\n made-up\n", "[http]\n\textraheader = \"\"\n"},
           {"[http]\nproxy = me:made-up@proxy:80\n", "[http]\n\tproxy = \"proxy:80\"\n"},
           {"[broken\nurl = https://me:made-up@example.com", "[broken\nurl = https://example.com"}}) {
    EXPECT_EQ(git_data::without_url_passwords(text), wanted);
  }
  for (const char* text :
       {"",
        "[a]\nurl = ssh://git@example.com:22/a\nurl = git@example.com:a\nurl = https://me@example.com/a\n",
        "\xEF\xBB\xBF[a] url = https://[::1]:8443/@a ; me@example.com", "[http]\n\textraHeader = \n"}) {
    EXPECT_EQ(git_data::without_url_passwords(text), text);
  }
}

TEST(GitConfig, NamesEveryConfiguredHookWhateverItsCondition) {
  const support::Project project;
  project.sh(
      R"(git init -q; git config hook.own.event post-checkout; git config --global hook.users.event pre-push
                git config includeIf.onbranch:other.path more; git config -f .git/more hook.a.b.event pre-commit)");
  const git_data::GitLayout git{project.workspace, project.path(".git"), project.path(".git")};
  const auto global = git_data::read_global_config(project.home(), project.home() + "/.config", git);
  EXPECT_THAT(git_data::configured_hooks(git, global, project.home()),
              testing::ElementsAre("a.b", "own", "users"));
}

TEST(GitConfig, AnIncludeLoopEnds) {
  const support::Project project;
  support::write_file(project.home() + "/.gitconfig", "[include]\npath = .gitconfig\n[a]\nb = c\n");
  EXPECT_EQ(git_data::find_setting(
                git_data::read_global_config(project.home(), project.home(), std::nullopt).settings, "a.b"),
            "c");
}

TEST(GitConfig, KeepsATabBetweenWordsAsNewerGitDoes) {
  EXPECT_EQ(git_data::parse_git_config("[a]\nb = \tc\t d\t\n")->front().value, "c\t d");
}

TEST(GitConfig, AgreesWithGitOnBooleans) {
  const support::Project project;
  for (const std::string value :
       {"", "= ", "= On", "= off", "= YES", "= no", "= 0", "= 1", "= 2", "= -1", "= 0x10"}) {
    const std::string text = "[a]\nb " + value + "\n";
    project.write("config", text);
    EXPECT_EQ(*git_data::find_flag(*git_data::parse_git_config(text), "a.b") ? "true\n" : "false\n",
              project.sh("git config -f config --type=bool a.b"))
        << value;
  }
}

TEST(GitConfig, ExpandsPathsAsGitDoes) {
  const support::Project project;
  for (const std::string value : {"~", "~/", "~/a", "~root", "~root/a", "~no-such-user/a", "a/~/b", "./~",
                                  "/a/../b", "%(prefix)/a", "%(prefix)//a", "./%(prefix)/a", "%(prefix)"}) {
    const auto git = support::run({"/usr/bin/git", "-c", "a.b=" + value, "config", "--type=path", "a.b"},
                                  project.environment, project.workspace);
    const auto ours = git_data::expand_path(value, project.home());
    EXPECT_EQ(ours ? *ours + "\n" : "", git.output) << value;
  }
}

class RepositoryConfig : public testing::Test {
 protected:
  RepositoryConfig() { project.sh("git init -q"); }

  git_data::ProgramPaths program_paths() const {
    const std::string home = project.home();
    return git_data::find_program_paths(git, git_data::read_global_config(home, home + "/.config", git),
                                        home);
  }

  support::Project project;
  git_data::GitLayout git{project.workspace, project.path(".git"), project.path(".git")};
};

TEST_F(RepositoryConfig, TakesTheWorktreesFileOnlyWhenGitDoes) {
  project.sh("git config a.b shared; git config -f .git/config.worktree a.b own");
  for (const std::string flag : {"false", "true"}) {
    project.sh("git config extensions.worktreeConfig " + flag);
    const auto settings = git_data::read_repository_config(git, git_data::Symlinks::refuse);
    EXPECT_EQ(git_data::find_setting(settings.value(), "a.b").value() + "\n", project.sh("git config a.b"));
  }
}

TEST_F(RepositoryConfig, IsMissingOrFailedButNeverSilentlyEmpty) {
  using enum git_data::Symlinks;
  project.sh("ln -s .git/config link; echo '[' > damaged; mkfifo pipe");
  EXPECT_TRUE(git_data::read_config_file(project.path("none"), refuse).value().empty());
  EXPECT_FALSE(git_data::read_config_file(project.path("link"), follow).value().empty());
  EXPECT_FALSE(git_data::read_config_file(project.path("link"), refuse));
  for (const auto symlinks : {follow, refuse}) {
    EXPECT_FALSE(git_data::read_config_file(project.path("damaged"), symlinks));
    EXPECT_FALSE(git_data::read_config_file(project.path("pipe"), symlinks));
  }
}

TEST_F(RepositoryConfig, FindsTheHooksFolderThatGitUses) {
  for (
      const char* setup : {
          "git config core.hooksPath plain",
          "git config core.hooksPath '~'",
          "git config core.hooksPath '~root/hooks'",
          "git config --add core.hooksPath repeated",
          "git config -f ~/more core.hooksPath from-home; git config include.path '~/more'",
          // The second include starts beside the symlink, not beside its target.
          R"(mkdir a; git config -f a/one include.path two; ln -s ../a/one .git/link
              git config -f .git/two core.hooksPath beside-link; git config --add include.path link)",
          "git config extensions.worktreeConfig true; git config --worktree core.hooksPath own",
          R"(git config --worktree core.hooksPath padded; head -c 2000000 /dev/zero | tr '\0' '#' >> .git/config.worktree)",
      }) {
    project.sh(setup);
    const git_data::ProgramPaths paths = program_paths();
    EXPECT_THAT(paths.hooks, testing::Contains(trim(project.sh("git rev-parse --git-path hooks")))) << setup;
    EXPECT_TRUE(paths.is_complete) << setup;
  }
}

TEST_F(RepositoryConfig, CountsHooksThatAreNotInForceYet) {
  project.sh(R"(git config --add core.hooksPath first; git config --add core.hooksPath ':(optional)second'
                git config -f .git/config.worktree core.hooksPath unused
                mkdir -p ~/.config/git; cd ~/.config/git
                git config -f config includeIf.onbranch:other.path more; git config -f more core.hooksPath later)");
  const git_data::ProgramPaths paths = program_paths();
  EXPECT_THAT(paths.hooks, testing::ElementsAre("first", ":(optional)second", "second", "unused", "later"));
  EXPECT_THAT(paths.included, testing::ElementsAre(project.home() + "/.config/git/more"));
}

TEST_F(RepositoryConfig, SaysWhenTheSearchForHooksFellShort) {
  project.sh("git config include.path more");
  EXPECT_TRUE(program_paths().is_complete);
  for (const char* text : {"[", "[include]\npath = ./more\n", "[core]\nhooksPath = ~no-such-user/a\n"}) {
    project.write(".git/more", text);
    EXPECT_FALSE(program_paths().is_complete) << text;
  }
}

}  // namespace
}  // namespace cordon::workspace
