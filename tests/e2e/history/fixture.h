#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"

namespace cordon::history_tests {

using support::Reply;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A project whose daemon starts at the first call. It asks for no permission unless a test sets other flags.
class Recorded : public testing::Test {
 protected:
  support::Daemon& daemon() { return daemon_ ? *daemon_ : daemon_.emplace(project, flags); }
  void restart() { daemon_.reset(); }

  Reply exec(std::string_view cmd, boost::json::object more = {}) {
    Reply reply = daemon().exec(cmd, std::move(more));
    EXPECT_TRUE(reply.ok()) << reply;
    return reply;
  }

  /// A subcommand that must succeed.
  std::string cordon(const std::vector<std::string>& arguments) const {
    const support::Finished finished = project.cordon(arguments);
    EXPECT_EQ(finished.status, 0) << join(arguments, " ") << "\n" << finished.errors;
    return finished.output;
  }

  std::string refusal_of(const std::vector<std::string>& arguments) const {
    const std::string before = tree();
    const support::Finished finished = project.cordon(arguments);
    EXPECT_NE(finished.status, 0) << finished.output;
    EXPECT_EQ(tree(), before);
    return finished.errors;
  }

  boost::json::array entries() const {
    return boost::json::parse(cordon({"history", "--json", "--brief", "-n", "1000"}))
        .at("patches")
        .as_array();
  }

  /// Every name, type, mode, target and content outside `.git`.
  std::string tree() const {
    return project.sh(
        "find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\\n' | LC_ALL=C sort; "
        "find . -name .git -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0r sha1sum");
  }

  /// It throws unless the repository is sound.
  std::string repository() const {
    return project.sh(
        "git fsck --full --no-dangling >&2; git for-each-ref; git symbolic-ref HEAD; git stash list; git "
        "ls-files -s");
  }

  std::string store() const {
    return std::string(trim(project.sh("echo ~/.local/state/cordon/work-*/history")));
  }

  support::Project project;
  std::vector<std::string> flags{"--permission-mode", "dangerous"};

 private:
  std::optional<support::Daemon> daemon_;
};

}  // namespace cordon::history_tests
