#include "policy/judge.h"

#include <gtest/gtest.h>

#include "asked.h"
#include "policy/git_calls.h"
#include "policy/hosts.h"

namespace cordon::policy {
namespace {

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += text;
  return all;
}

TEST(Judge, CountsTheEnvAndStdinArguments) {
  const MadeUpMachine machine;
  EXPECT_TRUE(judge({.text = "make", .variables = {"CC=x"}}, machine).needs.empty());
  EXPECT_EQ(judge({.text = "make", .variables = {"LD_PRELOAD=x"}}, machine).needs.at(0).permission,
            Permission::sensitive_env);
  EXPECT_TRUE(judge({.text = "python3 main.py", .input = "5"}, machine).needs.empty());
  EXPECT_EQ(judge({.text = "python3", .input = "print(1)"}, machine).needs.at(0).permission,
            Permission::inline_script);
}

TEST(Judge, NamesTheHostAndTheResolvedPath) {
  const MadeUpMachine machine;
  EXPECT_EQ(judge({.text = "curl https://u:p@Example.COM:8443/x"}, machine).needs.at(0).host, "example.com");
  EXPECT_EQ(judge({.text = "cat ../note", .workdir = "src"}, machine).needs.at(0).path, "/p/other/notes.txt");
  EXPECT_EQ(judge({.text = "mkdir -p ../other/a/b"}, machine).needs.at(0).path, "/p/other");
}

TEST(Judge, LetsGitReachALocalRemoteWithoutNetwork) {
  MadeUpMachine machine;
  machine.remotes = {{"origin", "/tmp/origin.git"}};
  const Verdict verdict = judge({.text = "git push"}, machine);
  ASSERT_EQ(verdict.needs.size(), 1);
  EXPECT_EQ(verdict.needs[0].permission, Permission::git_write);
  EXPECT_FALSE(verdict.git_is_plain) << "the remote's hooks would run with git_write";
}

TEST(GitCalls, AreThoseThatWriteWithPlainOptions) {
  const Verdict verdict =
      judge({.text = "make && git add *.c \"$X\"; git log | git rebase -x make; git stash"}, MadeUpMachine());
  ASSERT_EQ(verdict.git_calls.size(), 2);
  EXPECT_FALSE(verdict.git_is_plain);
  const auto fits = [&](size_t call, const std::vector<std::string>& arguments) {
    return could_expand_to(verdict.git_calls[call], arguments);
  };
  EXPECT_TRUE(fits(0, {"add", "a.c", "b.c", "x"}));
  EXPECT_TRUE(fits(0, {"add"}));
  EXPECT_FALSE(fits(0, {"rm", "a.c"}));
  EXPECT_TRUE(fits(1, {"stash"}));
  EXPECT_FALSE(fits(1, {"stash", "clear"}));
  EXPECT_FALSE(fits(1, {}));
}

TEST(GitCalls, AreNotPlainWithAVariableThatRedirectsGit) {
  const MadeUpMachine machine;
  EXPECT_TRUE(judge({.text = "git add .", .variables = {"A=x"}}, machine).git_is_plain);
  EXPECT_FALSE(judge({.text = "git add .", .variables = {"GIT_INDEX_FILE=x"}}, machine).git_is_plain);
  EXPECT_FALSE(judge({.text = "git status"}, machine).git_is_plain);
}

TEST(Judge, AsksForThePasswordInARemotesUrl) {
  MadeUpMachine machine;
  machine.remotes = {{"origin", "https://example.com/app.git", true}};
  const auto needs_secrets = [&](std::string_view line) {
    return std::ranges::count(judge({.text = line}, machine).needs, Permission::secret_files,
                              &Need::permission) > 0;
  };
  EXPECT_TRUE(needs_secrets("git fetch"));
  EXPECT_FALSE(needs_secrets("git remote -v"));
}

TEST(Judge, AsksAboutWhatIsTooDeepOrTooLong) {
  for (const std::string_view opening :
       {"(", "$(", "\"$(", "${x:-", "$((", "{ ", "if ", "a=(", "f() { ", "<(", "nice ", "eval "}) {
    EXPECT_EQ(asked_for(repeated(opening, 1000)), "shell_expansion") << opening;
  }
  EXPECT_EQ(asked_for(repeated("x ", 100'001)), "shell_expansion");
}

TEST(Judge, BoundsItsWorkOnLinesThatMultiply) {
  EXPECT_EQ(asked_for("echo " + repeated("{a,b}", 200)), "");
  EXPECT_EQ(asked_for("rm -rf " + repeated("{a,b}", 200)), "destructive_command");
  const MadeUpMachine machine;
  judge({.text = "cat" + repeated(" loop", 5000)}, machine);
  EXPECT_LE(machine.questions, 8192);
}

TEST(Judge, ReadsALargeHeredocAsText) {
  EXPECT_EQ(asked_for("cat > big <<'EOF'\n" + repeated("rm -rf $(x) (\n", 150'000) + "EOF"), "");
}

TEST(Hosts, PatternsAreCheckedAndNormalized) {
  EXPECT_EQ(parse_host_pattern("Example.COM."), "example.com");
  EXPECT_EQ(parse_host_pattern("*.example.com"), "*.example.com");
  EXPECT_EQ(parse_host_pattern("[2001:db8::1]"), "2001:db8::1");
  for (const char* bad :
       {"", "*", "*.", "*.1", "a..b", "a b", "a*.com", "https://example.com", "example.com:80"}) {
    EXPECT_FALSE(parse_host_pattern(bad)) << bad;
  }
}

TEST(Hosts, AWildcardCoversOnlyNamesBelowItsDomain) {
  const HostLimit limit = std::vector<std::string>{"*.example.com", "example.org"};
  for (const char* host : {"a.example.com", "a.b.example.com", "*.a.example.com", "example.org"}) {
    EXPECT_TRUE(allows_host(limit, host)) << host;
  }
  for (const char* host : {"example.com", "badexample.com", "a.example.org", "*.com"}) {
    EXPECT_FALSE(allows_host(limit, host)) << host;
  }
  EXPECT_TRUE(allows_host(std::nullopt, "example.com"));
  EXPECT_FALSE(allows_host(std::vector<std::string>(), "example.com"));
}

TEST(Judge, FollowsAVariableThatTheLineSetsOnce) {
  for (const char* line :
       {"PY=.venv/bin/python; $PY -m pytest", R"(export PY="$PWD/.venv/bin/python" && "${PY}" -m pytest)",
        "T='python3 -m pytest'; $T -q", "make -j$(nproc)", R"sh(docker run -v "$(pwd)":/src x)sh"})
    EXPECT_EQ(asked_for(line), "") << line;
  EXPECT_EQ(asked_for("PY=python3; $PY -c pass"), "inline_script");
  EXPECT_EQ(asked_for("GET='curl -s'; $GET example.com"), "network");
  for (const char* line : {"$PY -m pytest", "PY=a; PY=$X; $PY", "PY=python3 $PY", "P=*; $P",
                           "echo $(mktemp -p .)", "echo $(pwd; id)"})
    EXPECT_EQ(asked_for(line), "shell_expansion") << line;
}

TEST(Judge, AVariableIsSensitiveOnlyIfItLoadsCodeFromElsewhere) {
  for (const char* line :
       {"PYTHONPATH=src pytest", "PYTHONPATH=.:src:$PYTHONPATH pytest", R"(export PYTHONPATH="$PWD/src")",
        "cd src && PYTHONPATH=.. pytest", "LD_LIBRARY_PATH=build/lib ./app", "ENV=test make",
        "NODE_OPTIONS='--max-old-space-size=4096 --enable-source-maps' npm test"})
    EXPECT_EQ(asked_for(line), "") << line;
  for (const char* line :
       {"PYTHONPATH=src:/tmp/x pytest", "PYTHONPATH=.. pytest", "PYTHONPATH=$X pytest",
        "LD_PRELOAD=./a.so ls", "ENV=/tmp/rc sh x", "NODE_OPTIONS=--require=/tmp/x node a"})
    EXPECT_EQ(asked_for(line), "sensitive_env") << line;
}

TEST(Judge, APrefixNamesTheKindOfWork) {
  const auto prefix = [](const char* line) {
    return join(prefix_of(judge({.text = line}, MadeUpMachine())), " ");
  };
  EXPECT_EQ(prefix("cd web && timeout 60 npm install left-pad 2>&1 | tail -3"), "npm install");
  EXPECT_EQ(prefix("npm run dev -- --port 1"), "npm run dev");
  EXPECT_EQ(prefix(". .venv/bin/activate; python -m pip install x"), "python -m pip");
  EXPECT_EQ(prefix("make -j4"), "make");
  EXPECT_EQ(prefix("cat .env"), "cat .env");
  EXPECT_EQ(prefix("$X"), "");
}

}  // namespace
}  // namespace cordon::policy
