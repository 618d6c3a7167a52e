#include <csignal>

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "commands/diagnostics/diagnostics.h"
#include "commands/running/input_probe.h"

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
  Ending ending{.failed = true, .errors = "bash: line 1: kill: %1: no such job\n"};
  EXPECT_EQ(diagnosed(ending), "");
  ending.other_commands = {"c1-abcd"};
  ASSERT_EQ(diagnosed(ending), "JOB_NOT_FOUND");
  const std::string fix = diagnose(ending)[0].suggested_fix;
  EXPECT_TRUE(fix.contains("kill_command") && fix.contains("c1-abcd"));
}

TEST(Diagnostics, NameGitWriteOnlyWhereItWasMissing) {
  Ending ending{.failed = true,
                .errors = "fatal: Unable to create '/w/.git/index.lock': Read-only file system\n"};
  ASSERT_EQ(diagnosed(ending), "GIT_READ_ONLY");
  EXPECT_EQ(diagnose(ending)[0].evidence, trim(ending.errors));
  ending.permissions = {policy::Permission::git_write};
  EXPECT_EQ(diagnosed(ending), "");
}

TEST(Diagnostics, RecognizeAMissingProgramInBashAndSh) {
  EXPECT_EQ(diagnosed({.errors = "/bin/bash: line 1: frob: command not found\n"}), "EXECUTABLE_NOT_FOUND");
  EXPECT_EQ(diagnosed({.failed = true, .output = "> test\nsh: 1: jest: not found\n"}),
            "EXECUTABLE_NOT_FOUND");
}

TEST(Diagnostics, NameWhatWasDeniedAndWhatToAskFor) {
  Ending ending{.failed = true, .workdir = "app"};
  ending.bounds = {.as_root = true,
                   .workspace = "/w",
                   .is_hidden = [](const std::string& path) { return path.starts_with("/data"); },
                   .is_readable = [](const std::string& /*path*/) { return true; },
                   .path_to_ask_for = [](const std::string& path) { return path; }};
  for (const auto& [errors, expected] : std::vector<std::pair<std::string, std::string>>{
           {"/usr/bin/touch: cannot touch '/usr/x': Read-only file system",
            "PATH_READ_ONLY filesystem_escape /usr/x"},
           {"Error: EROFS: read-only file system, mkdir '/opt/a b'",
            "PATH_READ_ONLY filesystem_escape /opt/a b"},
           {"sh: 1: cannot create out.txt: Read-only file system", "WORKSPACE_READ_ONLY"},
           {"cp: cannot create regular file '../.git/hooks/a': Read-only file system", "GIT_HOOKS_READ_ONLY"},
           {"error: could not lock config file .git/config: Read-only file system",
            "GIT_READ_ONLY git_write"},
           {"bash: line 1: ../.envrc: Read-only file system", "PROTECTED_FILE protected_path"},
           {"mv: cannot move 'a' to '/w/.mcp.json': Device or resource busy",
            "PROTECTED_FILE protected_path"},
           {"PermissionError: [Errno 13] Permission denied: '.env'", "SECRET_FILE secret_files"},
           {"python3: can't open file '/data/a.py': [Errno 2] No such file or directory",
            "PATH_HIDDEN filesystem_escape /data/a.py"},
           {"open /data/a b: no such file or directory", "PATH_HIDDEN filesystem_escape /data/a b"},
           {"curl: (6) Could not resolve host: Example.com", "NETWORK_DENIED network example.com"},
           {"wget: unable to resolve host address ‘example.com’", "NETWORK_DENIED network example.com"},
           {"OSError: [Errno 101] Network is unreachable", "NETWORK_DENIED network"},
           {"sudo: The \"no new privileges\" flag is set, which prevents sudo from running as root.",
            "PRIVILEGES_DENIED"},
           {"Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is it running?",
            "DOCKER_UNAVAILABLE"},
           {"[1:1:FATAL:zygote_host_impl_linux.cc(127)] No usable sandbox! Update your kernel",
            "BROWSER_SANDBOX"},
           {"make: *** [Makefile:2: test] Bad system call (core dumped)", "FOREIGN_ABI"},
           {"cp: preserving permissions for 'b': Operation not permitted", "SETID_MODE_DENIED"},
           {"fatal: a.bin: clean filter 'lfs' failed", "GIT_FILTER_FAILED"}}) {
    ending.errors = errors;
    ending.bounds.confined = true;
    const std::vector<Diagnostic> found = diagnose(ending);
    ASSERT_EQ(found.size(), 1U) << errors << "\n" << diagnosed(ending);
    const std::string_view permission = found[0].permission ? policy::name_of(*found[0].permission) : "";
    EXPECT_EQ(
        trim(fmt::format("{} {} {}{}", found[0].code, permission, found[0].path, join(found[0].hosts, ","))),
        expected);
    ending.bounds.confined = false;
    EXPECT_EQ(diagnosed(ending), "") << errors;
  }
}

TEST(Diagnostics, BlameTheProgramWhereItHadTheNetwork) {
  Ending ending{.errors = "ssh: Could not resolve hostname example.com: Try again\n",
                .permissions = {policy::Permission::network}};
  EXPECT_EQ(diagnosed(ending), "PROXY_NOT_USED");
  ending.permissions.insert(policy::Permission::host_network);
  EXPECT_EQ(diagnosed(ending), "");
}

TEST(Diagnostics, SayNothingWithoutEvidence) {
  for (Ending ending : std::vector<Ending>{
           {.cmd = "make", .failed = true, .errors = "error: user not found\n"},
           {.cmd = "cat old.log", .output = "bash: frob: command not found\n"},
           {.failed = true, .errors = "cat: missing: No such file or directory\n"},
           {.failed = true, .errors = "cat: /no/such: No such file or directory\n"},
           {.failed = true, .errors = "bash: line 1: ./run.sh: Permission denied\n"},
           {.failed = true, .errors = "git@example.com: Permission denied (publickey).\n"},
           {.failed = true,
            .errors = "curl: (7) Failed to connect to localhost port 80: Connection refused\n"},
           {.failed = true, .errors = "chmod: changing permissions of 'a': Operation not permitted\n"},
           {.cmd = "cat old.log", .output = "Could not resolve host: example.com\n"},
           {.signal = SIGSEGV},
           {.cmd = "ps; make", .failed = true},
           {.cmd = "psql", .failed = true},
           {.cmd = "ps"}}) {
    ending.other_commands = {"c1-abcd"};
    EXPECT_EQ(diagnosed(ending), "") << ending.cmd;
  }
}

}  // namespace
}  // namespace cordon::commands
