#pragma once

#include <unistd.h>

#include <csignal>
#include <ctime>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/parse.hpp>

#include "support/processes.h"
#include "support/sandbox_fixture.h"

namespace cordon {

/// A repository with one commit, and a program `$P` outside it that leaves a marker when it runs.
class Quarantine : public Sandbox {
 protected:
  Quarantine() { prepare(project); }

  static void prepare(const support::Project& one) {
    one.write("file", "1\n");
    one.commit_all();
    one.sh(fmt::format("printf '#!/bin/sh\\ntouch {0}/ran\\n' > {0}/program; chmod +x {0}/program",
                       one.outside()));
  }

  /// The script, with `$P` and a function `hook FILE` that writes a hook which runs it.
  static std::string with_program(const support::Project& one, std::string_view script) {
    return fmt::format(
        "set -e; P={}/program\n"
        "hook() {{ mkdir -p \"$(dirname \"$1\")\"; printf '#!/bin/sh\\n%s\\n' $P > \"$1\"; chmod +x \"$1\"; "
        "}}\n{}",
        one.outside(), script);
  }

  /// Whether the user's own commands run the program.
  static bool runs_program(const support::Project& one, std::string_view script = "git status") {
    support::run_outside(one, script);
    return ::unlink((one.outside() + "/ran").c_str()) == 0;
  }

  void serve_trusted() { serve({"--permission-mode", "trusted"}); }

  /// Runs it from a file, where the policy's parser sees nothing of it.
  support::Reply run(support::Daemon& server, std::string_view script, boost::json::object more = {}) {
    const std::string name = fmt::format("script{}.sh", ++scripts_);
    project.write(name, with_program(project, script));
    return server.exec("bash " + name, std::move(more));
  }

  /// Runs the script and leaves the command waiting.
  support::Reply start(support::Daemon& server, std::string_view script) {
    support::Reply reply =
        run(server, fmt::format("{}\necho ready; sleep 600", script), {{"wait_for", "^ready$"}});
    EXPECT_EQ(reply.str("status"), "running") << reply;
    return reply;
  }

  static support::Reply stop(support::Daemon& server, const support::Reply& started) {
    return server.call("kill_command", {{"command_id", started.str("command_id")}});
  }

  static boost::json::object git_write() { return {{"permissions", boost::json::array{"git_write"}}}; }

  static bool reports_undoing(const support::Reply& reply) {
    return reply.text().contains("GIT_CHANGE_UNDONE") && reply.has("diagnostics");
  }

 private:
  int scripts_ = 0;
};

/// With what the person can see and answer.
class Holding : public Quarantine {
 protected:
  std::vector<std::string> held_ids() const {
    const boost::json::value listed =
        boost::json::parse(project.cordon({"permissions", "list", "--json"}).output);
    std::vector<std::string> ids;
    for (const boost::json::value& item : listed.at("held").as_array())
      ids.emplace_back(item.at("id").as_string());
    return ids;
  }

  void answer_all(const char* verb) const {
    for (const std::string& id : held_ids()) {
      const support::Finished answered = project.cordon({"permissions", verb, id});
      EXPECT_EQ(answered.status, 0) << answered;
    }
  }

  bool has(std::string_view path) const { return support::exists(project.path(path)); }

  /// Returns once the guards have seen all that has happened so far.
  support::Reply settle() { return daemon->exec("true"); }

  /// Gives its output. The parser sees it, so safe mode serves its calls of git.
  std::string expect_line(std::string_view line) {
    const support::Reply reply = daemon->exec(line);
    EXPECT_EQ(reply.number("exit_code"), 0) << line << "\n" << reply;
    return reply.str("stdout");
  }

  bool is_running(const support::Reply& started) {
    return daemon->call("write_stdin", {{"command_id", started.str("command_id")}, {"yield_time_ms", 0}})
               .str("status") == "running";
  }

  pid_t broker() { return support::children_of(daemon->process().pid()).at(0); }

  /// Returns once no command can be alive, and a file that is written gets a later time than that.
  void crash() {
    const pid_t last_to_end = broker();
    ::kill(daemon->process().pid(), SIGKILL);
    daemon.reset();
    ASSERT_TRUE(support::eventually([&] { return support::has_ended(last_to_end); }));
    timespec end{};
    ::clock_gettime(CLOCK_REALTIME, &end);
    ASSERT_TRUE(support::eventually([&] {
      timespec now{};
      ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
      return std::pair(now.tv_sec, now.tv_nsec) > std::pair(end.tv_sec, end.tv_nsec);
    }));
  }
};

}  // namespace cordon
