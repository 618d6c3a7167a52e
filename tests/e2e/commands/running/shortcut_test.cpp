// A line of literal words starts without bash, and its program gets and gives what it would have with bash.

#include <algorithm>

#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>

#include "base/text.h"
#include "fixture.h"

namespace cordon {
namespace {

class Shortcut : public CommandTest {
 protected:
  /// How a line ended and its sorted output, less what each command has for itself.
  std::vector<std::string> outcome(const std::string& line, const boost::json::object& more) {
    const Reply reply = daemon.exec(line, more);
    const std::string output = reply.str("stdout");
    std::vector<std::string> seen;
    for (const std::string_view each : split(output, '\n')) {
      if (!each.contains("127.0.0.1") && !each.starts_with("CORDON_P") && !each.starts_with("Max processes"))
        seen.emplace_back(each);
    }
    std::ranges::sort(seen);
    seen.push_back(reply.str("stderr"));
    for (const char* field : {"exit_code", "signal"})
      seen.push_back(reply.has(field) ? boost::json::serialize(reply.at(field)) : "");
    return seen;
  }

  /// A comment is enough to bring bash in.
  void expect_as_with_bash(const std::string& line, const boost::json::object& more = {}) {
    EXPECT_EQ(outcome(line, more), outcome(line + " #", more)) << excerpt(line);
  }
};

TEST_F(Shortcut, IsTaken) {
  // Bash passes variables on in the order of its hash table.
  const auto last_variables = testing::EndsWith("\nSHLVL=0\n_=/usr/bin/env\n");
  EXPECT_THAT(daemon.exec("/usr/bin/env").str("stdout"), last_variables);
  EXPECT_THAT(daemon.exec("/usr/bin/env #").str("stdout"), testing::Not(last_variables));
}

TEST_F(Shortcut, GivesTheProgramWhatBashWould) {
  project.sh("mkdir -p real/inner; ln -s real link; echo 'echo sourced' > rc");
  for (const char* line : {"env", "/usr/bin/env", "ls /proc/self/fd", "cat /proc/self/limits", "tty -s",
                           "grep -E '^(Sig[BIC]|Umask|Seccomp|NoNewPrivs|Cap)' /proc/self/status"})
    expect_as_with_bash(line);
  expect_as_with_bash("env", {{"workdir", "link/inner"}, {"tty", true}});
  expect_as_with_bash("env", {{"env", {{"PATH", "/nowhere:/usr//bin/:/bin"}, {"odd.name", "1"}}}});
  expect_as_with_bash("env", {{"env", {{"BASH_ENV", "./rc"}, {"SHLVL", "4"}}}});
}

TEST_F(Shortcut, FindsAndFailsAsBashWould) {
  project.sh(R"(mkdir -p one/tool two three; echo 'echo "$0" ran' | tee two/tool two/plain three/bare
                printf '#!/bin/sh\necho "$0"; kill $$\n' > three/tool; printf '#!/missing\n' > three/orphan
                printf '#!/bin/sh\necho here\n' > tool; chmod +x tool three/*)");
  const std::string path = fmt::format("{0}/one:{0}/two:{0}/three", project.workspace);
  for (const char* line : {"tool", "plain", "bare", "orphan", "missing", "./one", "./two/tool", "three/bare"})
    expect_as_with_bash(line, {{"env", {{"PATH", path}}}});
  expect_as_with_bash("tool", {{"env", {{"PATH", ":" + path}}}});
}

TEST_F(Shortcut, LeavesHugeLinesAndSearchesToBash) {
  std::string path;
  std::string line = "sh -c 'kill $$'";
  for (int i = 0; i < 13'000; ++i) {
    path += "/x:";
    line += " abcdefghi";
  }
  expect_as_with_bash(line);
  for (const std::string& name : {std::string("uname"), std::string(10'000, 'a')})
    expect_as_with_bash(name, {{"env", {{"PATH", path + "/usr/bin"}}}});
}

}  // namespace
}  // namespace cordon
