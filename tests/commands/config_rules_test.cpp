#include "commands/layers/quarantine/config_rules.h"

#include <gtest/gtest.h>

namespace cordon::quarantine {
namespace {

constexpr ConfigPlace top{"/no-such-folder/w", "/no-such-folder/w/.git"};
constexpr ConfigPlace submodule{"/no-such-folder/w", "/no-such-folder/w/.git/modules/lib"};

TEST(HarmlessSettings, IncludeOrdinaryRemotes) {
  for (const char* url : {"https://example.com/a.git", "git@example.com:a/b.git", "ssh://git@[::1]:22/a",
                          "../a::b", "/srv/a.git", "file:///srv/a", "origin", "."}) {
    EXPECT_TRUE(is_harmless({"remote.a.b.url", url}, top)) << url;
  }
}

TEST(HarmlessSettings, LeaveOutRemotesThatNameAProgram) {
  for (const char* key : {"remote.a.url", "remote.a.pushurl", "branch.a.remote", "branch.a.pushremote",
                          "remote.pushdefault", "submodule.a.url"}) {
    for (const char* url : {"ext::sh -c x", "hg::https://example.com", "odd://x", "-oProxyCommand=x:y",
                            "ssh://-oProxyCommand=x/y", "a@-oProxyCommand=x:y", "https://a\nb"}) {
      EXPECT_FALSE(is_harmless({key, url}, top)) << key << " " << url;
    }
  }
}

TEST(HarmlessSettings, LeaveOutEveryUnknownKey) {
  for (const char* key :
       {"core.pager", "core.hookspath", "alias.st", "include.path", "includeif.onbranch:a.path",
        "remote.a.uploadpack", "remote.a.vcs", "branch.a.mergeoptions", "url.a.insteadof",
        "diff.user.command", "user.a.name", "pull.twohead", "protocol.ext.allow", "name"}) {
    EXPECT_FALSE(is_harmless({key, "x"}, top)) << key;
  }
  EXPECT_TRUE(is_harmless({"submodule.a.update", "rebase"}, top));
  EXPECT_FALSE(is_harmless({"submodule.a.update", "!x"}, top));
}

TEST(HarmlessSettings, IncludeWhatOrdinaryToolsSet) {
  for (const git_data::GitSetting& setting :
       git_data::GitSettings{{"extensions.refstorage", "reftable"},
                             {"extensions.refstorage", "files"},
                             {"core.bare", "false"},
                             {"core.commentchar", ";"},
                             {"filter.lfs.process", "git-lfs filter-process"},
                             {"maintenance.strategy", "incremental"},
                             {"remote.origin.gh-resolved", "base"},
                             {"blame.ignorerevsfile", ".git-blame-ignore-revs"},
                             {"alias.st", "status -sb"},
                             {"pull.twohead", "ort"}}) {
    EXPECT_TRUE(is_harmless(setting, top)) << setting.key;
  }
  EXPECT_TRUE(is_harmless({"core.bare", "true"}, {top.workspace, "/no-such-folder/w/remote.git"}));
}

TEST(HarmlessSettings, LeaveOutValuesThatRedirectGitOrRunAProgram) {
  for (const git_data::GitSetting& setting :
       git_data::GitSettings{{"extensions.refstorage", "files:///tmp/refs"},
                             {"extensions.refstorage", "reftable://a"},
                             {"extensions.submodulepathconfig", "true"},
                             {"submodule.a.gitdir", "a"},
                             {"core.bare", "true"},
                             {"core.bare", "1"},
                             {"core.commentchar", "exec a"},
                             {"core.fsmonitor", "./a"},
                             {"user.signingkey", "a"},
                             {"hook.a.command", "a"},
                             {"hook.a.event", "pre-commit"},
                             {"hook.pre-commit.enabled", "false"},
                             {"filter.lfs.process", "git-lfs filter-process; a"},
                             {"filter.other.process", "git-lfs filter-process"},
                             {"lfs.customtransfer.a.path", "a"},
                             {"gc.recentobjectshook", "a"},
                             {"rebase.instructionformat", "%s%nexec a"},
                             {"commit.template", "~/a"},
                             {"alias.st", ""},
                             {"alias.st", "!status"},
                             {"alias.st", "-c core.pager=a status"},
                             {"alias.st", "log --output=a"},
                             {"alias.st", "rebase -x a"},
                             {"alias.st.command", "!a"}}) {
    EXPECT_FALSE(is_harmless(setting, top)) << setting.key << " " << setting.value;
  }
}

TEST(HarmlessSettings, KeepAWorkTreeInsideTheWorkspace) {
  EXPECT_TRUE(is_harmless({"core.worktree", "../../../lib"}, submodule));
  for (const char* value : {"../../../..", "/etc", "../../hooks", "../../../link/../lib"})
    EXPECT_FALSE(is_harmless({"core.worktree", value}, submodule)) << value;
  EXPECT_FALSE(is_harmless({"core.worktree", "../lib"}, top));
}

TEST(ConfigRepair, KeepsCommentsAndHarmlessAdditions) {
  const std::string before = "\xEF\xBB\xBF# mine\r\n[core]\r\n\tpager = less";
  const auto repair =
      repair_config(before, before + "\n[alias]\nx = !y\n[user]\nname = \"A \\\"B\\\"\"\n", top);
  ASSERT_TRUE(repair);
  EXPECT_EQ(repair->what, "alias.x");
  EXPECT_EQ(repair->text, before + "\n[user]\n\tname = \"A \\\"B\\\"\"\n");
  EXPECT_FALSE(repair_config(before, repair->text, top));
}

TEST(ConfigRepair, RestoresWhatWasChangedDeletedOrReordered) {
  const std::string before = "[core]\npager = a\npager = b\n";
  for (const char* now : {"[core]\npager = c\n", "", "[core]\npager = b\npager = a\n", "[core"})
    EXPECT_EQ(repair_config(before, now, top).value_or(Repair()).text, before) << now;
}

TEST(ConfigRepair, RestoresAnEmptiedFileThoughEachSettingIsHarmless) {
  const std::string before = "[core]\nrepositoryformatversion = 0\n[user]\nname = A\n";
  EXPECT_EQ(repair_config(before, "", top).value_or(Repair()).text, before);
  EXPECT_FALSE(repair_config("[user]\nname = A\n", "", top));
}

TEST(ConfigRepair, LetsARemoteGoWithAllItsSettings) {
  const std::string before = "[remote \"a\"]\nurl = hg::x\nproxy = y\n[user]\nname = A\n";
  EXPECT_FALSE(repair_config(before, "[user]\nname = B\n", top));
  EXPECT_EQ(repair_config(before, "[user]\nname = B\n[core]\npager = x\n", top).value_or(Repair()).text,
            "[user]\n\tname = \"B\"\n");
}

TEST(ConfigRepair, PutsBackAFileThatCannotBeWrittenAnew) {
  const std::string before = std::string("[user]\nname = A\n[a \"") + '\0' + "\"]\nc = d\n";
  EXPECT_EQ(repair_config(before, "", top).value_or(Repair()).text, before);
}

TEST(TodoRepair, StopsOnlyAtNewExecLines) {
  const std::string before = "pick 1 a\nexec make\npick 2 b\n";
  EXPECT_FALSE(repair_todo(before, "exec make\npick 2 exec\n# exec x\n"));
  EXPECT_EQ(repair_todo(before, "exec make\n\t x y\r\nexec\tz\npick 2 b\n").value_or(Repair()).text,
            "exec make\nbreak\nbreak\npick 2 b\n");
}

TEST(ApplyOptions, OnlyThoseOfGitAmAreHarmless) {
  for (const char* line : {"", " '--whitespace=fix' '-p1'", " '--directory=a b'"})
    EXPECT_TRUE(are_harmless_apply_options(line)) << line;
  for (const char* line : {" '--build-fake-ancestor=x'", " '-p1' '--b=x'", " --b=x"})
    EXPECT_FALSE(are_harmless_apply_options(line)) << line;
}

}  // namespace
}  // namespace cordon::quarantine
