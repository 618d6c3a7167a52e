#include "setup/service/manager.h"

#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/host_path.h"

namespace cordon::service {
namespace {

/// An activated virtual environment puts a folder of the workspace first on PATH.
Result<std::string> find_trusted_program(const std::string& name, const std::vector<std::string>& writable) {
  const char* variable = std::getenv("PATH");
  const std::string search_path = fmt::format("{}:/usr/bin:/bin", variable != nullptr ? variable : "");
  for (const std::string_view folder : split(search_path, ':')) {
    if (!folder.starts_with('/')) continue;
    const auto traced = workspace::trace_host_path(join_path(folder, name), writable);
    if (traced && !traced->is_folder && !workspace::is_within_any(traced->real, writable) &&
        ::access(traced->real.c_str(), X_OK) == 0) {
      return traced->real;
    }
  }
  return fail(Code::not_found, "{} is not installed", name);
}

Result<int> run_to_end(const std::string& program, std::vector<std::string>& words, int output, int errors) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (error == 0) error = ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (error == 0) error = ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  pid_t child = -1;
  if (error == 0) error = ::posix_spawn(&child, program.c_str(), &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return std::unexpected(system_error(error, "cannot run " + program));
  int status = 0;
  if (retry_interrupted([&] { return ::waitpid(child, &status, 0); }) < 0)
    return fail_errno("cannot wait for {}", program);
  return status;
}

std::string text_written_to(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return std::string(trim(read_all(file.get(), mib).value_or("")));
}

}  // namespace

Result<Manager> Manager::connect(std::vector<std::string> writable) {
  Manager manager(std::move(writable));
  const auto answered = manager.run({"show", "--property=Version"});
  if (answered) return manager;
  return fail(
      Code::not_found,
      "No systemd user manager answers here: {}\n"
      "Log in as this user directly, since su and sudo start none. In a container, or without systemd, run "
      "`cordon serve` instead.",
      answered.error().message);
}

Result<std::string> Manager::output_of(const std::string& program, std::vector<std::string> words) const {
  const std::string path = TRY(find_trusted_program(program, writable_));
  const Fd output(::memfd_create("output", MFD_CLOEXEC));
  const Fd errors(::memfd_create("errors", MFD_CLOEXEC));
  if (!output || !errors) return fail_errno("cannot run {}", program);
  words.insert(words.begin(), {program, "--user"});
  if (TRY(run_to_end(path, words, output.get(), errors.get())) == 0) return text_written_to(output);
  return fail(Code::internal_error, "`{}` failed: {}", join(words, " "), text_written_to(errors));
}

Result<> Manager::run(std::vector<std::string> words) const {
  TRY(output_of("systemctl", std::move(words)));
  return {};
}

Result<std::map<std::string, std::string>> Manager::properties(const std::string& unit,
                                                               const std::string& names) const {
  const std::string text = TRY(output_of("systemctl", {"show", "--property=" + names, unit}));
  std::map<std::string, std::string> values;
  for (const std::string_view line : split(text, '\n')) {
    if (const size_t equals = line.find('='); equals != std::string_view::npos)
      values.emplace(line.substr(0, equals), line.substr(equals + 1));
  }
  return values;
}

std::string Manager::log_since(const std::vector<std::string>& units, time_t start) const {
  std::vector<std::string> words{"--quiet", "--output=cat", "--lines=10", "--priority=err",
                                 fmt::format("--since=@{}", start)};
  for (const std::string& unit : units) words.push_back("--unit=" + unit);
  return output_of("journalctl", std::move(words)).value_or("");
}

bool lingers() {
  const passwd* entry = ::getpwuid(::geteuid());
  return entry != nullptr && path_exists(join_path("/var/lib/systemd/linger", entry->pw_name));
}

}  // namespace cordon::service
