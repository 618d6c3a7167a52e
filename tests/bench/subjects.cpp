#include "subjects.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <stdexcept>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/io.h"
#include "base/text.h"
#include "support/machine.h"
#include "support/processes.h"

namespace cordon::bench {

void make_real_repository(const support::Project& project) {
  const support::Finished cloned =
      support::run({"sh", "-ec", R"(git config --global safe.directory '*'; git clone -q --no-local "$0" .)",
                    support::source_folder()},
                   project.environment, project.workspace);
  if (cloned.status != 0) throw std::runtime_error("cannot clone the source folder: " + cloned.errors);
  project.write(".env", "KEY=made-up\n");
  project.write(".vscode/settings.json", "{}\n");
  project.sh("printf '.env\\n.vscode\\n' >> .git/info/exclude");
}

size_t write_log_file(const support::Project& project, std::string_view path, size_t bytes) {
  std::string text;
  for (size_t line = 0; text.size() < bytes; ++line)
    text +=
        fmt::format("[{0:7}] Building CXX object src/part{1}/CMakeFiles/file{0}.cpp.o\n", line, line % 97);
  project.write(path, text);
  return text.size();
}

std::string npm_peer(std::string_view script) {
  std::string path = fmt::format("{}/tests/bench/peers/node_modules/{}", support::source_folder(), script);
  if (::access(path.c_str(), R_OK) != 0)
    throw std::runtime_error("cannot read " + path + ". Use ./dev bench");
  return path;
}

std::string spawn_and_wait(std::vector<std::string> words, const support::Project& project,
                           int highest_status, const std::function<void(std::string_view)>& sink) {
  std::vector<std::string> variables;
  variables.reserve(project.environment.size());
  for (const auto& [name, value] : project.environment) variables.push_back(name + "=" + value);
  const auto pointers = [](std::vector<std::string>& strings) {
    std::vector<char*> list(strings.size() + 1, nullptr);
    std::ranges::transform(strings, list.begin(), [](std::string& text) { return text.data(); });
    return list;
  };
  Pipe output = make_pipe().value();
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, output.write.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_addchdir_np(&actions, project.workspace.c_str());
  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, words[0].c_str(), &actions, nullptr, pointers(words).data(),
                                   pointers(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + words[0]);
  output.write.reset();

  std::string text;
  std::array<char, 64 * kib> buffer;
  for (ssize_t count = 0; (count = ::read(output.read.get(), buffer.data(), buffer.size())) > 0;) {
    if (sink) sink(std::string_view(buffer.data(), count));
    if (!sink) text.append(buffer.data(), count);
  }
  int status = 0;
  if (::waitpid(pid, &status, 0) != pid || !WIFEXITED(status) || WEXITSTATUS(status) > highest_status)
    throw std::runtime_error(fmt::format("{} failed: {}", words[0], excerpt(text)));
  return text;
}

std::string call_unparsed(support::Child& server, std::string_view tool,
                          const boost::json::object& arguments) {
  server.write(fmt::format(
      R"({{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{{"name":"{}","arguments":{}}}}})"
      "\n",
      tool, boost::json::serialize(arguments)));
  return server.read_line();
}

support::Reply reply_in(const std::string& response) {
  boost::json::value message = boost::json::parse(response);
  boost::json::value* result = message.as_object().if_contains("result");
  if (result == nullptr || result->as_object()["isError"] == true)
    throw std::runtime_error("a call failed: " + excerpt(response, 1000));
  return support::Reply(std::move(result->as_object()));
}

Side command_in(std::string name, support::Daemon& daemon, const std::string& cmd) {
  return {.name = std::move(name),
          .run =
              [&daemon, cmd] {
                return call_unparsed(daemon.process(), "exec_command",
                                     {{"cmd", cmd}, {"yield_time_ms", 45000}});
              },
          .digest =
              [](const std::string& response) {
                const support::Reply reply = reply_in(response);
                return reply.at("exit_code") == 0 ? reply.str("stdout") : reply.text();
              }};
}

double megabytes_in(pid_t pid, std::string_view file, std::string_view field) {
  const std::string text = support::proc_file(pid, file);
  const size_t at = text.find(fmt::format("\n{}:", field));
  if (at == std::string::npos)
    throw std::runtime_error(fmt::format("cannot read {} of process {}", field, pid));
  return std::stod(text.substr(at + field.size() + 2)) * 1024 / 1e6;
}

void compare_growth(const std::string& work, Side large, Side small, int rounds) {
  const auto medians =
      compare({.work = work, .sides = {std::move(large), std::move(small)}, .rounds = rounds});
  expect_at_most("time for ten times the " + work.substr(0, work.find(':')), medians[0] / medians[1], 15);
}

void print_peaks(support::Daemon& large, support::Daemon& small) {
  fmt::print("  the daemon's peak memory: {:.0f} MB and {:.0f} MB\n",
             megabytes_in(large.process().pid(), "status", "VmHWM"),
             megabytes_in(small.process().pid(), "status", "VmHWM"));
}

}  // namespace cordon::bench
