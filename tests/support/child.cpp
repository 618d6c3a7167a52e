#include "support/child.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "base/io.h"
#include "support/scratch.h"

namespace cordon::support {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

Child::Child(const std::vector<std::string>& argv, const Environment& environment, const std::string& folder)
    : errors_(::memfd_create("stderr", MFD_CLOEXEC)) {
  Pipe input = make_pipe().value();
  Pipe output = make_pipe().value();
  ::fcntl(errors_.get(), F_SETFL, O_APPEND);
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(name + "=" + value);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input.read.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, output.write.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  sigset_t every_signal;
  ::sigfillset(&every_signal);
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigdefault(&attributes, &every_signal);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  const int error = ::posix_spawnp(&pid_, argv.at(0).c_str(), &actions, &attributes, pointers_to(argv).data(),
                                   pointers_to(variables).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::runtime_error(system_error(error, "cannot start " + argv[0]).message);
  input_ = std::move(input.write);
  output_ = std::move(output.read);
}

Child::~Child() {
  if (status_ >= 0) return;
  close_input();
  output_.reset();
  ::kill(pid_, SIGTERM);
  wait();
}

void Child::write(std::string_view bytes) {
  if (!write_all(input_.get(), bytes))
    throw std::runtime_error("the child closed its stdin. stderr: " + errors());
}

bool Child::read_more() {
  pollfd readable{.fd = output_.get(), .events = POLLIN};
  const auto timeout = static_cast<int>(std::chrono::milliseconds(patience).count());
  if (retry_interrupted([&] { return ::poll(&readable, 1, timeout); }) != 1) {
    throw std::runtime_error("the child wrote nothing for too long. stderr: " + errors());
  }
  std::array<char, 64 * kib> buffer;
  const ssize_t count = ::read(output_.get(), buffer.data(), buffer.size());
  if (count > 0) unread_.append(buffer.data(), count);
  return count > 0;
}

std::string Child::read_line() {
  size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    const size_t searched = unread_.size();
    if (!read_more()) throw std::runtime_error("the child closed its stdout. stderr: " + errors());
    end = unread_.find('\n', searched);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

std::string Child::read_to_end() {
  while (read_more()) {
  }
  return std::exchange(unread_, {});
}

std::string Child::errors() const {
  return read_file(fmt::format("/proc/self/fd/{}", errors_.get()));
}

int Child::wait() {
  if (status_ >= 0) return status_;
  int status = 0;
  if (!eventually([&] { return ::waitpid(pid_, &status, WNOHANG) == pid_; })) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, &status, 0);
  }
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_;
}

Finished run(const std::vector<std::string>& argv, const Environment& environment, const std::string& folder,
             std::string_view input) {
  Child child(argv, environment, folder);
  std::jthread feeder([&] {
    try {
      child.write(input);
    } catch (const std::runtime_error&) {
      // A program need not read all of its input.
      input = {};
    }
    child.close_input();
  });
  Finished finished{.output = child.read_to_end()};
  finished.status = child.wait();
  finished.errors = child.errors();
  return finished;
}

}  // namespace cordon::support
