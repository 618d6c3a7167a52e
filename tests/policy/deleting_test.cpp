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
  EXPECT_TRUE(is_destructive({.text = "rm -rf ~/src", .variables = {"HOME=x"}}));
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

TEST(Deleting, CachesNeedNoPermissionWhereverTheyLie) {
  for (const char* line :
       {"find . -name __pycache__ -type d -exec rm -rf {} +",
        "find . -type d -name __pycache__ -prune -exec rm -r {} \\;", "find . -name '*.pyc' -delete",
        "find . \\( -name '*.pyc' -o -name __pycache__ \\) -delete",
        "find . -path ./.venv -prune -o -name __pycache__ -print0 | xargs -0 rm -rf",
        "find src -name __pycache__ -not -path './.venv/*' | xargs -I{} rm -rf {}",
        "pytest; rm -rf __pycache__ */__pycache__/ .pytest_cache"}) {
    EXPECT_FALSE(is_destructive({.text = line})) << line;
  }
  for (const char* line :
       {"find . -delete -name '*.pyc'", "find . ! -name '*.pyc' -delete",
        "find . \\( -name '*.py' -o -name '*.pyc' \\) -delete", "find . -name '*.pyc' -o -delete",
        "find . -name __pycache__ -exec rm -rf {}/.. \\;",
        "find . -name __pycache__ | sed s,/_.*,, | xargs rm -rf",
        "find . -name __pycache__; xargs rm -rf < list", "rm -rf __pycache__ src"}) {
    EXPECT_TRUE(is_destructive({.text = line})) << line;
  }
}

TEST(Deleting, WhatTheLineItselfMadeNeedsNoPermission) {
  for (const char* line :
       {R"(d=$(mktemp -d) && cp -r src "$d" && make -C $d && rm -rf "$d")",
        R"sh(T="$(mktemp -d -t x.XXX)"; trap 'rm -rf "${T}"' EXIT; make)sh", R"(rm -rf "$TMPDIR/out")",
        "mkdir -p new/deep && make && rm -rf new", "OUT=/tmp/out; make; rm -rf $OUT/*"}) {
    EXPECT_EQ(asked_for(line, true), "") << line;
  }
  for (const char* line :
       {R"(d=$(mktemp -d); d=src; rm -rf "$d")", R"(d=$(mktemp -d); read d; rm -rf "$d")",
        R"(d=$(mktemp -d); for d in *; do rm -rf "$d"; done)", R"(d=$(mktemp -d); rm -rf "$d/..")",
        R"(d=/tmp/x rm -rf "$d"/)", R"(TMPDIR=.; rm -rf "$TMPDIR/src")", "d=src; rm -rf $d",
        "mkdir new; mv src new; rm -rf new", "mkdir -p src; rm -rf src", R"(d='/tmp/a src'; rm -rf $d)"}) {
    EXPECT_TRUE(is_destructive({.text = line})) << line;
  }
}

TEST(Deleting, TheNeedSaysWhatWouldGo) {
  const auto effect = [](const char* line) {
    return judge({.text = line}, MadeUpMachine()).needs.at(0).effect;
  };
  EXPECT_EQ(effect("rm -rf src"), "delete all of src");
  EXPECT_EQ(effect(R"(rm -rf "$X")"), "delete all of a path that is worked out as it runs");
  EXPECT_EQ(effect("git reset --hard"), "discard uncommitted changes");
}

}  // namespace
}  // namespace cordon::policy
