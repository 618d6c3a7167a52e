#include "support/script.h"

#include <ostream>
#include <stdexcept>

namespace cordon::support {

Finished run_outside(const Project& project, std::string_view script) {
  return run({"bash", "-ec", std::string(script)}, project.environment, project.workspace);
}

Finished run_inside(const Project& project, Daemon& daemon, std::string_view script,
                    boost::json::object more) {
  project.write("script.sh", "#!/bin/bash -e\n" + std::string(script) + "\n", 0755);
  Finished finished;
  for (Reply reply = daemon.exec("./script.sh", std::move(more));;
       reply =
           daemon.call("write_stdin", {{"command_id", reply.str("command_id")}, {"yield_time_ms", 45000}})) {
    if (!reply.ok()) throw std::runtime_error(reply.text());
    finished.output += reply.str("stdout");
    finished.errors += reply.str("stderr");
    if (reply.str("status") == "running") continue;
    finished.status = reply.at("exit_code").is_int64() ? static_cast<int>(reply.number("exit_code")) : -1;
    return finished;
  }
}

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "status " << finished.status << "\nstdout: " << finished.output
                << "\nstderr: " << finished.errors;
}

}  // namespace cordon::support
