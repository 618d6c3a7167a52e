#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/machine.h"
#include "support/script.h"

namespace cordon {

class Sandbox : public testing::Test {
 protected:
  void serve(const std::vector<std::string>& flags = {}) {
    daemon.reset();
    daemon.emplace(project, flags);
  }

  support::Finished inside(std::string_view script, boost::json::object more = {}) {
    if (!daemon) serve();
    return support::run_inside(project, *daemon, script, std::move(more));
  }

  /// The script fails in the sandbox, and then succeeds outside, so the sandbox is what stopped it.
  void expect_stopped(const std::string& script, const boost::json::object& more = {}) {
    const support::Finished confined = inside("echo started; " + script, more);
    EXPECT_THAT(confined.output, testing::StartsWith("started\n")) << script;
    EXPECT_NE(confined.status, 0) << script << "\n" << confined;
    const support::Finished free = support::run_outside(project, script);
    EXPECT_EQ(free.status, 0) << script << "\n" << free;
  }

  /// Gives its stdout.
  std::string expect_works(const std::string& script, const boost::json::object& more = {}) {
    const support::Finished confined = inside(script, more);
    EXPECT_EQ(confined.status, 0) << script << "\n" << confined;
    return confined.output;
  }

  support::Project project;
  std::optional<support::Daemon> daemon;
};

/// The parameter is the permission mode.
class EveryMode : public Sandbox, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override { serve({"--permission-mode", GetParam()}); }
};

}  // namespace cordon
