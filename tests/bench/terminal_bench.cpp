#include <pty.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "base/io.h"
#include "subjects.h"

namespace cordon::bench {
namespace {

/// A shell command on a terminal, with nothing between it and us.
class OnTerminal {
 public:
  OnTerminal(const support::Project& project, const std::string& cmd, bool raw) {
    termios modes{};
    ::cfmakeraw(&modes);
    int master = -1;
    pid_ = ::forkpty(&master, nullptr, raw ? &modes : nullptr, nullptr);
    if (pid_ < 0) throw std::runtime_error("cannot open a terminal");
    if (pid_ == 0) {
      const std::string home = "HOME=" + project.home();
      const std::array<const char*, 3> variables{home.c_str(), "TERM=xterm-256color", nullptr};
      if (::chdir(project.workspace.c_str()) == 0)
        ::execle("/bin/bash", "bash", "-c", cmd.c_str(), nullptr, variables.data());
      ::_exit(127);
    }
    master_ = Fd(master);
  }
  OnTerminal(const OnTerminal&) = delete;
  OnTerminal& operator=(const OnTerminal&) = delete;
  ~OnTerminal() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }

  /// Empty at the end.
  std::string_view read() {
    return {buffer_.data(),
            static_cast<size_t>(std::max(0L, ::read(master_.get(), buffer_.data(), buffer_.size())))};
  }

  std::string type_and_await_prompt(std::string_view line) {
    write_all(master_.get(), line).value();
    std::string text;
    while (!text.ends_with(">>> ")) {
      const std::string_view more = read();
      if (more.empty()) throw std::runtime_error("the REPL ended: " + text);
      text += more;
    }
    std::erase(text, '\r');
    return text;
  }

 private:
  pid_t pid_ = -1;
  Fd master_;
  std::array<char, 64 * kib> buffer_{};
};

void compare_repl_turns() {
  const support::Project project;
  support::Daemon daemon(project);
  const std::string python = "/usr/bin/python3 -q";
  const std::string line = "sum(range(1000))\n";
  const std::string id = daemon.exec(python, {{"tty", true}}).str("command_id");
  OnTerminal bare(project, python, false);
  bare.type_and_await_prompt("");

  const auto last_lines = [](const std::string& text) { return text.substr(text.find('\n')); };
  const Side ours{
      .name = "cordon",
      .run =
          [&] {
            return call_unparsed(daemon.process(), "write_stdin", {{"command_id", id}, {"chars", line}});
          },
      .digest = [&](const std::string& response) { return last_lines(reply_in(response).str("stdout")); }};
  const Side theirs{.name = "a bare terminal",
                    .run = [&] { return bare.type_and_await_prompt(line); },
                    .digest = last_lines};
  const auto medians = compare({.work = "a turn of Python's REPL",
                                .sides = {ours, theirs},
                                .rounds = 200,
                                .pause = std::chrono::milliseconds(5)});
  expect_at_most("REPL turn, ms over its own time", medians[0] - medians[1], 10);
}

/// Its answer is by how many bytes the output's length differs from `bytes`.
Side output_of(std::string name, support::Daemon& daemon, boost::json::object arguments, size_t bytes) {
  arguments["yield_time_ms"] = 45000;
  return {.name = std::move(name),
          .run = [&daemon, arguments] { return call_unparsed(daemon.process(), "exec_command", arguments); },
          .digest =
              [&daemon, bytes](const std::string& response) {
                const std::string stream =
                    fmt::format("command:{}:stdout", reply_in(response).str("command_id"));
                const auto page = daemon.call("read_output", {{"output_ref", stream}, {"limit", 1}});
                return std::to_string(page.number("total_stream_bytes") - static_cast<int64_t>(bytes));
              }};
}

void compare_output() {
  const support::Project project;
  const size_t bytes = write_log_file(project, "large.log", 200'000'000);
  const size_t fewer_bytes = write_log_file(project, "small.log", 20'000'000);
  project.sh("sync -f .");
  support::Daemon daemon(project);
  const std::string cmd = "cat large.log";

  const Side ours = output_of("cordon", daemon, {{"cmd", cmd}}, bytes);
  const Side terminal{"reading a raw terminal", [&] {
                        OnTerminal bare(project, cmd, true);
                        size_t total = 0;
                        while (const size_t count = bare.read().size()) total += count;
                        return std::to_string(total - bytes);
                      }};
  const auto on_terminal = compare({.work = "200 MB of output", .sides = {ours, terminal}, .rounds = 7});
  expect_at_most("output, time ÷ a raw terminal", on_terminal[0] / on_terminal[1], 1 / 0.7);

  const Side pipe{"reading a pipe", [&] {
                    size_t total = 0;
                    spawn_and_wait({"/bin/bash", "-c", cmd}, project, 0,
                                   [&](std::string_view more) { total += more.size(); });
                    return std::to_string(total - bytes);
                  }};
  const auto on_pipe =
      compare({.work = "200 MB of output with tty: false",
               .sides = {output_of("cordon", daemon, {{"cmd", cmd}, {"tty", false}}, bytes), pipe},
               .rounds = 11});
  expect_at_most("output with tty: false, time ÷ a pipe", on_pipe[0] / on_pipe[1], 1 / 0.7);

  support::Daemon other(project);
  compare_growth("output: 200 and 20 MB", ours,
                 output_of("a tenth", other, {{"cmd", "cat small.log"}}, fewer_bytes), 3);
  print_peaks(daemon, other);
}

void compare_neighbours() {
  const support::Project project;
  support::Daemon daemon(project);
  std::string flood;
  std::string flood_id;
  const auto beside = [&](std::string name, const std::string& cmd) {
    Side side = command_in(std::move(name), daemon, "/bin/true");
    side.prepare = [&, cmd] {
      if (std::exchange(flood, cmd) == cmd) return;
      if (!flood_id.empty()) daemon.call("kill_command", {{"command_id", flood_id}});
      const support::Reply started =
          daemon.exec(cmd, {{"tty", true}, {"rows", 200}, {"cols", 500}, {"yield_time_ms", 100}});
      if (started.str("status") != "running") throw std::runtime_error(started.text());
      flood_id = started.str("command_id");
    };
    return side;
  };
  const auto medians = compare({.work = "exec_command /bin/true beside a flood on a terminal of 200 by 500",
                                .sides = {beside("clearing the screen", R"(yes $'\e[H\e[2J' | tr -d '\n')"),
                                          beside("plain yes", "yes")},
                                .rounds = 300,
                                .burst = 50});
  expect_at_most("command beside a screen flood ÷ beside yes", medians[0] / medians[1], 1);
}

const Group flood_group("flood", compare_neighbours);
const Group repl_group("repl", compare_repl_turns);
const Group output_group("output", compare_output);

}  // namespace
}  // namespace cordon::bench
