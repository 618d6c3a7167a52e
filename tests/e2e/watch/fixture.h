#pragma once

#include <sys/wait.h>

#include <csignal>

#include <boost/json/parse.hpp>

#include "base/text.h"
#include "support/sandbox_fixture.h"

namespace cordon {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Serves the current folder on the port that it is given, or on a free one, and prints that port.
inline constexpr std::string_view small_server = R"(
import http.server, socketserver, sys
server = socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), http.server.SimpleHTTPRequestHandler)
print(server.server_address[1], flush=True)
server.serve_forever()
)";

/// Keeps a daemon of the test's own stopped for as long as it lives.
class Stopped {
 public:
  explicit Stopped(support::Daemon& daemon) : pid_(daemon.process().pid()) {
    ::kill(pid_, SIGSTOP);
    siginfo_t ignored{};
    ::waitid(P_PID, pid_, &ignored, WSTOPPED);
  }
  Stopped(const Stopped&) = delete;
  Stopped& operator=(const Stopped&) = delete;
  ~Stopped() { ::kill(pid_, SIGCONT); }

 private:
  pid_t pid_;
};

/// An agent at work, and a person at a terminal.
class Onlooker : public Sandbox {
 protected:
  void SetUp() override {
    REQUIRE_OR_SKIP(support::on_path("python3") && support::on_path("curl"), "python3 or curl is missing");
    project.write("server.py", small_server);
    project.write("src/cart.py", "total = 1\n");
    project.write(".env", "API_KEY=made-up-value\n");
  }

  /// Runs a subcommand in a folder of the workspace.
  support::Finished cordon_in(const std::string& folder, std::vector<std::string> words) const {
    words.insert(words.begin(), support::cordon_program());
    return support::run(words, project.environment, project.path(folder));
  }

  /// What a subcommand prints with --json, in a subfolder.
  support::Reply json_of(std::vector<std::string> words) const {
    words.emplace_back("--json");
    return support::Reply(
        {{"structuredContent", boost::json::parse(cordon_in("src", std::move(words)).output)}});
  }

  support::Reply patch_cart() {
    return daemon->call(
        "apply_patch",
        {{"patch",
          "*** Begin Patch\n*** Update File: src/cart.py\n@@\n-total = 1\n+total = 2\n*** End Patch\n"}});
  }

  static support::Reply start_server(support::Daemon& in, const std::string& port = "3000") {
    return in.exec("python3 server.py " + port, {{"wait_for", "^\\d+\\n"}});
  }

  std::string free_port() const {
    return support::Child({"python3", "server.py", "0"}, project.environment, project.workspace).read_line();
  }

  /// The start of a shell line that runs as a user who owns nothing here. Only root can.
  static constexpr const char* as_stranger = "setpriv --reuid 61234 --regid 61234 --clear-groups ";
};

}  // namespace cordon
