// The `git` that commands run. `.git` is read-only to them, so it offers each call to the daemon, which may
// run the real git beside the command with `.git` writable. Otherwise it becomes the real git.
//
// It has no right that its caller lacks, so nothing here is trusted. It runs before every git, and so uses
// only the C library.

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sandbox/git_shim_format.h"
#include "sandbox/launch.h"

namespace cordon::git_shim {
namespace {

bool send_all(int door, const char* bytes, size_t size) {
  for (ssize_t count = 0; size > 0; bytes += count, size -= count) {
    count = ::send(door, bytes, size, MSG_NOSIGNAL);
    if (count < 0) return false;
  }
  return true;
}

bool receive_all(int door, void* bytes, size_t size) {
  return size == 0 || ::recv(door, bytes, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

/// -1 where the command has no door, or the call cannot be passed on.
int open_door() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) return -1;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  std::memcpy(address.sun_path, sandbox::door_path.data(), sandbox::door_path.size());
  const int door = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return ::connect(door, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? door : -1;
}

bool send_call(int door, int argc, char** argv, bool wants_other_git) {
  char* bytes = nullptr;
  size_t size = 0;
  FILE* strings = ::open_memstream(&bytes, &size);
  const char* folder = ::getcwd(nullptr, 0);
  if (strings == nullptr || folder == nullptr) return false;
  const auto add = [&](const char* text) { std::fwrite(text, 1, std::strlen(text) + 1, strings); };
  add(folder);
  for (int i = 1; i < argc; ++i) add(argv[i]);
  for (char** variable = environ; *variable != nullptr; ++variable) add(*variable);
  if (std::fclose(strings) != 0) return false;

  Call call{static_cast<uint32_t>(size), static_cast<uint32_t>(argc - 1), ::umask(0),
            wants_other_git ? 1U : 0U};
  ::umask(call.umask);
  constexpr std::array<int, 3> streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof streams)> control{};
  iovec part{&call, sizeof call};
  const msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {.cmsg_len = CMSG_LEN(sizeof streams), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), streams.data(), sizeof streams);
  return ::sendmsg(door, &message, MSG_NOSIGNAL) == sizeof call && send_all(door, bytes, size);
}

/// Gives the bytes that follow the answer.
char* receive_answer(int door, Answer& answer) {
  char* bytes =
      receive_all(door, &answer, sizeof answer) ? static_cast<char*>(std::malloc(answer.size + 1)) : nullptr;
  if (bytes != nullptr && receive_all(door, bytes, answer.size)) return bytes;
  std::fputs("git: Cordon ended the call without an answer.\n", stderr);
  ::_exit(128);
}

void pass_signals_until_answered(int door) {
  sigset_t passed;
  ::sigemptyset(&passed);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH}) {
    if (std::signal(number, SIG_IGN) == SIG_IGN) continue;
    std::signal(number, SIG_DFL);
    ::sigaddset(&passed, number);
  }
  ::sigprocmask(SIG_BLOCK, &passed, nullptr);
  std::array<pollfd, 2> watched{
      {{.fd = door, .events = POLLIN}, {.fd = ::signalfd(-1, &passed, 0), .events = POLLIN}}};
  while ((::poll(watched.data(), watched.size(), -1) > 0 || errno == EINTR) && watched[0].revents == 0) {
    signalfd_siginfo received{};
    if (watched[1].revents == 0 || ::read(watched[1].fd, &received, sizeof received) < 0) continue;
    const auto number = static_cast<char>(received.ssi_signo);
    send_all(door, &number, 1);
  }
}

int end_as(const Answer& answer, const char* message) {
  std::fwrite(message, 1, answer.size, stderr);
  if (answer.kind == Answer::Kind::exited) return answer.value;
  sigset_t one;
  ::sigemptyset(&one);
  ::sigaddset(&one, answer.value);
  std::signal(answer.value, SIG_DFL);
  ::raise(answer.value);
  ::sigprocmask(SIG_UNBLOCK, &one, nullptr);
  return 128 + answer.value;
}

/// `first` is `size` bytes of arguments to put before the caller's.
int become_git(const char* program, int argc, char** argv, char* first, size_t size) {
  auto** all = static_cast<char**>(std::calloc(argc + size + 1, sizeof(char*)));
  if (all == nullptr) return 128;
  char** next = all;
  *next++ = argv[0];
  for (size_t at = 0; at < size; at += std::strlen(first + at) + 1) *next++ = first + at;
  for (int i = 1; i < argc; ++i) *next++ = argv[i];
  ::execv(program, all);
  std::perror(program);
  return 127;
}

int run(int argc, char** argv) {
  const bool wants_other_git =
      std::strcmp(std::bit_cast<const char*>(::getauxval(AT_EXECFN)), second_shim) == 0;
  const char* program = wants_other_git ? other_git : system_git;
  // Under another name, such as git-upload-pack, git takes no subcommand.
  const int door = argc > 1 && std::strcmp(::basename(argv[0]), "git") == 0 ? open_door() : -1;
  if (door < 0 || !send_call(door, argc, argv, wants_other_git))
    return become_git(program, argc, argv, nullptr, 0);

  Answer answer;
  char* bytes = receive_answer(door, answer);
  if (answer.kind == Answer::Kind::run_it_yourself)
    return become_git(program, argc, argv, bytes, answer.size);
  if (answer.kind == Answer::Kind::started) {
    pass_signals_until_answered(door);
    bytes = receive_answer(door, answer);
  }
  return end_as(answer, bytes);
}

}  // namespace
}  // namespace cordon::git_shim

int main(int argc, char** argv) {
  return cordon::git_shim::run(argc, argv);
}
