#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "support/daemon.h"

namespace cordon::git_tests {

using support::Reply;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A project whose daemon starts at the first call, so that a test can lay out its repository first.
class GitTools : public testing::Test {
 protected:
  support::Daemon& daemon() { return daemon_ ? *daemon_ : daemon_.emplace(project); }
  Reply call(std::string_view tool, boost::json::object arguments = {}) {
    return daemon().call(tool, std::move(arguments));
  }

  /// A call's result and those of all its next actions.
  std::vector<Reply> pages(std::string_view tool, boost::json::object arguments) {
    std::vector<Reply> replies{call(tool, std::move(arguments))};
    while (replies.back().flag("truncated") && replies.size() < 100)
      replies.push_back(daemon().follow(replies.back()));
    return replies;
  }

  /// The status as `git status --short` has it, without quotes.
  std::vector<std::string> short_status(boost::json::object arguments = {}) {
    const Reply reply = call("git_status", std::move(arguments));
    std::vector<std::string> lines = reply.each("entries", "path");
    const auto index = reply.each("entries", "index_status");
    const auto worktree = reply.each("entries", "worktree_status");
    for (size_t i = 0; i < lines.size(); ++i) lines[i] = index[i] + worktree[i] + " " + lines[i];
    return lines;
  }

  /// Applies a diff to a fresh clone, which must then equal the workspace.
  void expect_diff_makes_the_workspace(const std::string& diff) {
    support::write_file(project.outside() + "/patch", diff);
    EXPECT_NO_THROW(project.sh(R"sh(git clone -q . ../outside/clone; git -C ../outside/clone apply ../patch
        diff -r --no-dereference -x .git . ../outside/clone >&2
        modes() { find . -name .git -prune -o -type f -perm -u+x -print | sort; }
        test "$(modes)" = "$(cd ../outside/clone; modes)")sh"))
        << diff;
  }

  support::Project project;

 private:
  std::optional<support::Daemon> daemon_;
};

}  // namespace cordon::git_tests
