#pragma once

#include <string>
#include <vector>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "support/machine.h"
#include "support/project.h"

namespace cordon::agent_tests {

using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

/// A workspace and a scratch home folder.
class Agents : public testing::Test {
 protected:
  /// Its stdout and stderr.
  std::string works(const Words& words) const { return ending_in(0, words); }
  std::string fails(const Words& words) const { return ending_in(1, words); }

  std::string ending_in(int status, const Words& words) const {
    const support::Finished ran = project.cordon(words);
    EXPECT_EQ(ran.status, status) << ran.output << ran.errors;
    return ran.output + ran.errors;
  }

  /// Every name and every file's hash in the workspace, the home folder and beside them, but for Cordon's
  /// own.
  std::string everything() const {
    return project.sh(
        "cd ..; find . -name cordon -prune -o -name .config -o -name .local -o -name state -o "
        "-type f -exec sha256sum {} + -o -print | sort");
  }

  /// A JSON or TOML file, as other code than Cordon's reads it.
  boost::json::value parsed(const std::string& path) const {
    std::string text = support::read_file(path);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (path.ends_with(".toml")) {
      text = support::run({"/usr/bin/python3", "-c",
                           "import json, sys, tomllib; print(json.dumps(tomllib.loads(sys.stdin.read())))"},
                          project.environment, project.workspace, text)
                 .output;
    }
    return boost::json::parse(text, {}, {.allow_comments = true, .allow_trailing_commas = true});
  }

  support::Project project;
};

}  // namespace cordon::agent_tests
