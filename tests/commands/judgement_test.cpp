#include <gtest/gtest.h>

#include "base/text.h"
#include "commands/diagnostics.h"
#include "commands/input_wait.h"

namespace cordon::commands {
namespace {

using namespace std::chrono_literals;
using sandbox::InputWait;

std::string diagnosed(const Ending& ending) {
  std::vector<std::string> codes;
  for (const Diagnostic& found : diagnose(ending)) codes.push_back(found.code);
  return join(codes, " ");
}

TEST(Prompt, IsToldFromOtherUnfinishedLines) {
  for (const char* prompt :
       {">>> ", "...     ", "> ", "(gdb) ", "In [1]: ", "Password:", "Go on? [y/N] ", "❯ "}) {
    EXPECT_TRUE(looks_like_prompt(prompt)) << prompt;
  }
  for (const char* other : {"", "  ", "Loading... ", "....", "50%", "[1/20]", "compiling ", ">>> 1 + 1"}) {
    EXPECT_FALSE(looks_like_prompt(other)) << other;
  }
}

TEST(InputWait, WeakerEvidenceNeedsAPromptOrSilence) {
  constexpr auto line = Signs::Typed::line;
  EXPECT_EQ(silence_needed({.wait = InputWait::none, .at_prompt = true}), std::nullopt);
  EXPECT_EQ(silence_needed({.wait = InputWait::blocked, .at_prompt = true, .expects_output = true}), 0ms);
  EXPECT_EQ(silence_needed({.wait = InputWait::blocked, .plain_stream = true, .typed = line}), 0ms);
  EXPECT_GT(silence_needed({.wait = InputWait::blocked, .typed = line}), 1s);
  EXPECT_GT(silence_needed({.wait = InputWait::polling, .at_prompt = true}), 0ms);
  EXPECT_EQ(silence_needed({.wait = InputWait::polling, .plain_stream = true, .typed = line}), std::nullopt);
}

TEST(Diagnostics, NameKillCommandOnlyWhileAnotherCommandLives) {
  for (Ending ending : std::vector<Ending>{
           {.cmd = "kill 7; true", .errors = "bash: line 1: kill: (7) - No such process\n"},
           {.cmd = "kill %1", .failed = true, .errors = "bash: line 1: kill: %1: no such job\n"},
           {.cmd = "cd x && pkill -f server", .failed = true},
           {.cmd = "ps aux | grep node",
            .output = "me  3  0.0  0.0  332  15 pts/0  S+  09:00   0:00 grep node\n"}}) {
    EXPECT_EQ(diagnosed(ending), "") << ending.cmd;
    ending.other_commands = {"c1-abcd"};
    ASSERT_EQ(diagnosed(ending), "PROCESS_NOT_VISIBLE") << ending.cmd;
    const std::string fix = diagnose(ending)[0].suggested_fix;
    EXPECT_TRUE(fix.contains("kill_command") && fix.contains("c1-abcd"));
  }
}

TEST(Diagnostics, NameGitWriteOnlyWhereItWasMissing) {
  Ending ending{.failed = true,
                .errors = "fatal: Unable to create '/w/.git/index.lock': Read-only file system\n"};
  ASSERT_EQ(diagnosed(ending), "GIT_READ_ONLY");
  EXPECT_EQ(diagnose(ending)[0].evidence, trim(ending.errors));
  ending.had_git_write = true;
  EXPECT_EQ(diagnosed(ending), "");
}

TEST(Diagnostics, RecognizeAMissingProgramInBashAndSh) {
  EXPECT_EQ(diagnosed({.errors = "/bin/bash: line 1: frob: command not found\n"}), "EXECUTABLE_NOT_FOUND");
  EXPECT_EQ(diagnosed({.failed = true, .output = "> test\nsh: 1: jest: not found\n"}),
            "EXECUTABLE_NOT_FOUND");
}

TEST(Diagnostics, SayNothingWithoutEvidence) {
  for (Ending ending : std::vector<Ending>{
           {.cmd = "make", .failed = true, .errors = "error: user not found\n"},
           {.cmd = "cat old.log", .output = "bash: frob: command not found\n"},
           {.cmd = "touch /usr/x", .failed = true, .errors = "touch: '/usr/x': Read-only file system\n"},
           {.cmd = "ps; make", .failed = true},
           {.cmd = "psql", .failed = true},
           {.cmd = "ps"}}) {
    ending.other_commands = {"c1-abcd"};
    EXPECT_EQ(diagnosed(ending), "") << ending.cmd;
  }
}

}  // namespace
}  // namespace cordon::commands
