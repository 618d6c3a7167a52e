#include <algorithm>

#include "asked.h"

namespace cordon::policy {
namespace {

bool is_destructive(const CommandLine& line) {
  MadeUpMachine machine;
  machine.has_private_folders = true;
  return std::ranges::count(judge(line, machine).needs, Permission::destructive_command, &Need::permission) >
         0;
}

TEST(Deleting, WhatOnlyTheSandboxHasNeedsNoPermission) {
  for (const char* line :
       {"rm -rf /tmp/kept", "make; rm -rf /tmp/out/*", "cd /tmp && rm -rf out", "rm -rf ~/.cache/x",
        R"(rm -rf "$HOME/a" ${HOME}/{b,c})", "find /tmp/out -delete"}) {
    EXPECT_FALSE(is_destructive({.text = line})) << line;
  }
  for (const char* line : {"rm -rf /tmp/../p/ws", "rm -rf /tmp/$X", "rm -rf /tmp/*/src", "chmod -R 0 /tmp/.*",
                           "rm -rf /tmpx", "rm -rf ~other/x", "rm -rf $HOMER/x", "rm -rf ${HOME}x",
                           "HOME=.; rm -rf ~/src", "rm -rf /tmp/x src"}) {
    EXPECT_TRUE(is_destructive({.text = line})) << line;
  }
  EXPECT_TRUE(is_destructive({.text = "rm -rf ~/src", .variable_names = {"HOME"}}));
}

TEST(Deleting, WhatIsMissingNeedsNoPermissionUnlessTheLineCanMakeIt) {
  for (const char* line :
       {"rm -rf gone", "rm -rf gone && mkdir gone && make", "cd src && rm -rf gone; rm -r other"}) {
    EXPECT_FALSE(is_destructive({.text = line})) << line;
  }
  for (const char* line :
       {"mv src gone && rm -rf gone", "for i in 1 2; do rm -rf gone; mv src gone; done",
        "rm -rf gone & mv src gone", "trap 'rm -rf gone' EXIT; mv src gone", "./ls; rm -rf gone",
        "rm -rf gone/../src", "rm -rf /srv/gone", "rsync --delete src/ host:copy"}) {
    EXPECT_TRUE(is_destructive({.text = line})) << line;
  }
}

}  // namespace
}  // namespace cordon::policy
