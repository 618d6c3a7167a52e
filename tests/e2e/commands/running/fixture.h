#pragma once

#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "support/daemon.h"
#include "support/machine.h"
#include "support/project.h"

namespace cordon {

using support::Reply;

/// A daemon in trusted mode, where no test's command line needs a grant.
class CommandTest : public testing::Test {
 protected:
  /// Calls a tool on the command that `started` is about.
  Reply call_on(std::string_view tool, const Reply& started, boost::json::object more = {}) {
    more["command_id"] = started.str("command_id");
    return daemon.call(tool, std::move(more));
  }

  /// write_stdin, waiting as long as a call can unless `more` says otherwise.
  Reply type(const Reply& started, std::string_view chars, boost::json::object more = {}) {
    more["chars"] = chars;
    more.emplace("yield_time_ms", 45'000);
    return call_on("write_stdin", started, std::move(more));
  }

  /// A shell command that waits until open_gate() is called.
  static constexpr std::string_view at_gate = "until [ -e gate ]; do sleep 0.02; done";
  void open_gate() const { project.write("gate", ""); }

  support::Project project;
  support::Daemon daemon{project, {"--permission-mode", "trusted"}};
};

}  // namespace cordon
