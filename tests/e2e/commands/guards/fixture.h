#pragma once

#include <boost/json/serialize.hpp>

#include "support/sandbox_fixture.h"

namespace cordon {

/// A repository with one commit, served in safe mode unless a test says otherwise.
class PathClasses : public Sandbox {
 protected:
  static constexpr const char* canary = "TOKEN=canary-7391\n";

  void SetUp() override {
    project.write("src/main.c", "int main;\n");
    project.commit_all();
  }

  support::Reply call(std::string_view tool, boost::json::object arguments = {}) {
    if (!daemon) serve();
    return daemon->call(tool, std::move(arguments));
  }
  support::Reply read(const std::string& path) { return call("read_file", {{"path", path}}); }
  support::Reply patch(const std::string& body) {
    return call("apply_patch", {{"patch", "*** Begin Patch\n" + body + "*** End Patch\n"}});
  }

  /// Asks as a refusal suggests, has the person approve, and repeats the call.
  support::Reply with_grant(const support::Reply& refused) {
    const support::Reply pending = daemon->follow(refused);
    EXPECT_EQ(project.cordon({"permissions", "approve", pending.str("request_id")}).status, 0);
    return call(refused.str("next_action/arguments/tool_name"),
                refused.at("next_action/arguments/arguments").as_object());
  }

  static bool shows_canary(const support::Reply& reply) {
    return boost::json::serialize(reply.result()).contains("canary-7391");
  }
};

}  // namespace cordon
