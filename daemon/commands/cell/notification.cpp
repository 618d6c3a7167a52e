#include "commands/cell/notification.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {
namespace {

using Words = std::vector<std::string>;

constexpr std::chrono::seconds between_notifications{10};
constexpr unsigned notifier_time_limit_seconds = 10;

/// The programs that can notify, with their arguments, in order of preference.
std::array<Words, 2> notifying_commands(const std::string& workspace) {
  const std::string summary = "An agent waits for your answer";
  // A notification's body is markup.
  const std::string body =
      fmt::format("Run \"cordon watch\" in {}",
                  replaced(replaced(replaced(visible(workspace), "&", "&amp;"), "<", "&lt;"), ">", "&gt;"));
  constexpr const char* service = "org.freedesktop.Notifications";
  // notify-send reads backslash escapes in the body.
  return {Words{"notify-send", "--app-name=Cordon", "--", summary, replaced(body, "\\", "\\\\")},
          Words{"busctl", "--user", "--", "call", service, "/org/freedesktop/Notifications", service,
                "Notify", "susssasa{sv}i", "Cordon", "0", "", summary, body, "0", "0", "-1"}};
}

/// It will run unconfined, so it must lie where neither a command nor the daemon can write. Empty if there is
/// none.
std::string find_unchangeable_program(const std::string& name, const BrokerPolicy& policy) {
  std::vector<std::string> changeable = policy.layout.writable;
  changeable.emplace_back(parent_path(policy.workspace.state_folder()));
  changeable.emplace_back(parent_path(policy.workspace.cache_folder()));
  changeable.push_back(real_path("/dev/shm").value_or("/dev/shm"));
  const auto search_path = policy.host.find("PATH");
  const std::string folders = search_path != policy.host.end() ? search_path->second : "/usr/bin:/bin";
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = join_path(folder, name);
    if (path.starts_with('/') && ::access(path.c_str(), X_OK) == 0 &&
        !workspace::can_be_changed(path, changeable))
      return path;
  }
  return "";
}

std::vector<char*> null_ended(Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void start_notifier(const std::string& program, Words words, Words environment) {
  const std::vector<char*> argv = null_ended(words);
  const std::vector<char*> envp = null_ended(environment);
  if (::fork() != 0) return;
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  for (const int number : {SIGALRM, SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(number, SIG_DFL);
  // The alarm outlasts the exec, and ends a program whose bus does not answer.
  ::alarm(notifier_time_limit_seconds);
  if (::close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && ::chdir("/") == 0)
    ::execve(program.c_str(), argv.data(), envp.data());
  ::_exit(1);
}

}  // namespace

void Notifier::tell_of_request() {
  const auto now = std::chrono::steady_clock::now();
  if (policy_.settings.no_notifications || (last_ && now - *last_ < between_notifications)) return;
  Words environment;
  // Either one leads to the session's bus.
  for (const char* name : {"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}) {
    if (const auto found = policy_.host.find(name); found != policy_.host.end() && !found->second.empty())
      environment.push_back(fmt::format("{}={}", name, found->second));
  }
  if (environment.empty()) return;
  environment.insert(environment.end(), {"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8"});
  last_ = now;
  for (Words& words : notifying_commands(policy_.workspace.path())) {
    if (const std::string program = find_unchangeable_program(words[0], policy_); !program.empty())
      return start_notifier(program, std::move(words), std::move(environment));
  }
}

}  // namespace cordon::cell
