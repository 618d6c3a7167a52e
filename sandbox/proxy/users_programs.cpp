#include "sandbox/proxy/users_programs.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::proxy {
namespace {

/// A person may have to touch a key, or unlock a vault.
constexpr int program_timeout_ms = 60'000;

/// direnv and `npm run` put folders of the workspace first, where a command could plant a `gh` or an `ssh`.
std::vector<std::string> safe_search_path(const Account& account) {
  const auto found = account.variables.find("PATH");
  std::vector<std::string> kept;
  for (const std::string_view entry :
       split(found == account.variables.end() ? "/usr/bin:/bin" : std::string_view(found->second), ':')) {
    if (entry.starts_with('/') && !account.can_be_changed(entry)) kept.emplace_back(entry);
  }
  if (kept.empty()) kept.emplace_back("/usr/bin");
  return kept;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string text_in(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), mib).value_or("");
}

}  // namespace

Child::~Child() {
  if (!process_) return;
  ::kill(-pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

int Child::status() {
  int status = 0;
  retry_interrupted([&] { return ::waitpid(pid_, &status, 0); });
  process_.reset();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool Account::can_be_changed(std::string_view path) const {
  for (; path.size() > 1; path = parent_path(path)) {
    const auto real = real_path(std::string(path));
    if (real &&
        std::ranges::any_of(writable, [&](const std::string& folder) { return is_within(*real, folder); }))
      return true;
  }
  return false;
}

Result<Child> Account::start(const Invocation& invocation, std::array<int, 3> streams) const {
  const std::vector<std::string> folders = safe_search_path(*this);
  std::vector<std::string> argv = invocation.argv;
  std::string program = argv.at(0).starts_with('/') ? argv[0] : "";
  for (const std::string& folder : folders) {
    if (program.empty() && ::access(join_path(folder, argv[0]).c_str(), X_OK) == 0)
      program = join_path(folder, argv[0]);
  }
  if (program.empty()) return fail(Code::not_found, "{} is not on Cordon's PATH", excerpt(argv[0]));

  Variables all = invocation.variables;
  all.insert({{"PATH", join(folders, ":")}, {"PWD", home}});
  all.insert(variables.begin(), variables.end());
  std::vector<std::string> entries;
  for (const auto& [name, value] : all) entries.push_back(name + "=" + value);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = ::posix_spawn_file_actions_addchdir_np(&actions, home.c_str());
  for (int fd = 0; fd < 3 && error == 0; ++fd)
    error = ::posix_spawn_file_actions_adddup2(&actions, streams.at(fd), fd);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  pid_t pid = -1;
  if (error == 0)
    error = ::posix_spawn(&pid, program.c_str(), &actions, &attributes, pointers_to(argv).data(),
                          pointers_to(entries).data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) return std::unexpected(system_error(error, "cannot run " + excerpt(program)));
  Fd process = open_process(pid);
  if (!process) return fail_errno("cannot watch {}", excerpt(program));
  return Child(pid, std::move(process));
}

Result<std::string> Account::run(const Invocation& invocation, std::string_view input) const {
  // Files, since an agent or a daemon that the program starts would keep a pipe open.
  std::array<Fd, 3> files;
  for (Fd& file : files) {
    file.reset(::memfd_create("stream", MFD_CLOEXEC));
    if (!file) return fail_errno("cannot make a file in memory");
  }
  TRY(write_all(files[0].get(), input));
  ::lseek(files[0].get(), 0, SEEK_SET);
  Child child = TRY(start(invocation, {files[0].get(), files[1].get(), files[2].get()}));
  pollfd ended{.fd = child.ended_fd(), .events = POLLIN};
  if (retry_interrupted([&] { return ::poll(&ended, 1, program_timeout_ms); }) != 1)
    return fail(Code::not_found, "it did not end within {} s", program_timeout_ms / 1000);
  const int status = child.status();
  if (status == 0) return text_in(files[1]);
  const std::string errors = text_in(files[2]);
  const std::string_view said = utf8_suffix(trim(errors), 300);
  return fail(Code::not_found, "it exited with status {}{}{}", status, said.empty() ? "" : ": ",
              visible(said));
}

}  // namespace cordon::proxy
