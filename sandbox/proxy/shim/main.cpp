// The `ssh` that commands run, and the program by which their git signs. It passes what git wants to the
// proxy, since the user's keys are outside the sandbox. For any other use of ssh it becomes the real one.
//
// It has no right that its caller lacks, so nothing here is trusted. It uses only the C library.

#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sandbox/proxy/shim_format.h"

namespace cordon::proxy::shim {
namespace {

constexpr int ssh_failure = 255;

bool is(const char* text, const char* other) {
  return std::strcmp(text, other) == 0;
}

bool starts_with(const char* text, const char* start) {
  return std::strncmp(text, start, std::strlen(start)) == 0;
}

bool copy(int from, int to) {
  std::array<char, 65'536> buffer{};
  for (;;) {
    const ssize_t count = ::read(from, buffer.data(), buffer.size());
    if (count <= 0) return count == 0;
    for (ssize_t done = 0, more = 0; done < count; done += more) {
      more = ::write(to, buffer.data() + done, count - done);
      if (more < 0) return false;
    }
  }
}

/// -1 where the command has no proxy.
int connect_to_proxy() {
  const char* port = std::getenv(port_variable);
  const sockaddr_in address{
      .sin_family = AF_INET,
      .sin_port = htons(static_cast<uint16_t>(port == nullptr ? 0 : std::strtoul(port, nullptr, 10))),
      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int proxy = port == nullptr ? -1 : ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return ::connect(proxy, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? proxy : -1;
}

/// Reads the head and no more. 0 if there is none.
int receive_status(int proxy) {
  std::array<char, 1024> head{};
  for (size_t size = 0; size + 1 < head.size() && ::read(proxy, &head.at(size), 1) == 1; ++size) {
    if (std::strstr(head.data(), "\r\n\r\n") != nullptr)
      return static_cast<int>(std::strtol(head.data() + sizeof "HTTP/1.1", nullptr, 10));
  }
  return 0;
}

int give_up(int proxy, int status) {
  if (status == 0) std::fputs("Cordon's proxy does not answer, or this command has no network.\n", stderr);
  copy(proxy, STDERR_FILENO);
  return ssh_failure;
}

/// Runs the next program of that name on PATH.
int become(const char* name, char** argv) {
  struct stat own{};
  ::stat("/proc/self/exe", &own);
  const char* search_path = std::getenv("PATH");
  char* rest = ::strdup(search_path == nullptr ? "/usr/bin" : search_path);
  while (const char* folder = ::strsep(&rest, ":")) {
    char* path = nullptr;
    struct stat status{};
    if (::asprintf(&path, "%s/%s", folder, name) > 0 && ::stat(path, &status) == 0 &&
        status.st_ino != own.st_ino)
      ::execv(path, argv);
  }
  std::fprintf(stderr, "%s: command not found\n", name);
  return 127;
}

struct SshCall {
  const char* login = nullptr;
  const char* port = "";
  const char* command = nullptr;
  /// It names a key or a configuration that the sandbox has, or does something that git never asks for.
  bool is_for_real_ssh = false;
};

SshCall read_ssh_call(int argc, char** argv) {
  SshCall call;
  ::opterr = 0;
  for (int option = 0; (option = ::getopt(argc, argv, "+46qTvxF:i:o:p:")) != -1;) {
    if (option == 'p') call.port = ::optarg;
    const bool names_file =
        (option == 'i' || option == 'F') && !is(::optarg, "/dev/null") && ::access(::optarg, R_OK) == 0;
    call.is_for_real_ssh = call.is_for_real_ssh || option == '?' || names_file ||
                           (option == 'o' && ::strcasestr(::optarg, "proxy") != nullptr);
  }
  if (::optind + 2 != argc) return {.is_for_real_ssh = true};
  call.login = argv[::optind];
  call.command = argv[::optind + 1];
  const bool is_git =
      starts_with(call.command, "git-upload-pack ") || starts_with(call.command, "git-receive-pack ");
  call.is_for_real_ssh = call.is_for_real_ssh || !is_git;
  return call;
}

void* send_input(void* proxy) {
  copy(STDIN_FILENO, *static_cast<int*>(proxy));
  ::shutdown(*static_cast<int*>(proxy), SHUT_WR);
  return nullptr;
}

int run_ssh(int argc, char** argv, bool is_strict) {
  const SshCall call = read_ssh_call(argc, argv);
  static int proxy = call.login == nullptr || (call.is_for_real_ssh && !is_strict) ? -1 : connect_to_proxy();
  if (proxy < 0) return is_strict ? give_up(proxy, 0) : become("ssh", argv);
  const char* protocol = std::getenv("GIT_PROTOCOL");
  for (const char* value : {call.login, call.port, call.command, protocol}) {
    if (value != nullptr && std::strpbrk(value, "\r\n") != nullptr) return ssh_failure;
  }
  ::dprintf(proxy, "POST %s HTTP/1.1\r\n%s: %s\r\n%s: %s\r\n%s: %s\r\n%s: %s\r\n\r\n", ssh_path, login_field,
            call.login, port_field, call.port, command_field, call.command, protocol_field,
            protocol == nullptr ? "" : protocol);
  const int status = receive_status(proxy);
  if (status == run_it_yourself && !is_strict) return become("ssh", argv);
  if (status != 200) return give_up(proxy, status);
  pthread_t sender{};
  return ::pthread_create(&sender, nullptr, send_input, &proxy) == 0 && copy(proxy, STDOUT_FILENO)
             ? 0
             : ssh_failure;
}

/// Git calls `PROGRAM --status-fd=2 -bsau KEY` as a filter, or `PROGRAM -Y sign ... FILE` for FILE.sig.
int run_signer(int argc, char** argv) {
  const bool has_files = argc > 3 && is(argv[1], "-Y") && is(argv[2], "sign");
  if (!has_files && !(argc > 2 && is(argv[2], "-bsau"))) {
    std::fputs("A git that writes cannot check signatures here. Use `git verify-commit`.\n", stderr);
    return 1;
  }
  char* signature_file = nullptr;
  if (::asprintf(&signature_file, "%s.sig", argv[argc - 1]) < 0) return 1;
  const int input = has_files ? ::open(argv[argc - 1], O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
  const int proxy = connect_to_proxy();
  ::dprintf(proxy, "POST %s HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", signing_path);
  std::array<char, 16'384> buffer{};
  for (ssize_t count = 1; count > 0;) {
    count = ::read(input, buffer.data(), buffer.size());
    if (count < 0 || ::dprintf(proxy, "%zx\r\n", count) < 0 || ::write(proxy, buffer.data(), count) != count)
      return give_up(-1, 0);
    ::dprintf(proxy, "\r\n");
  }
  const int status = receive_status(proxy);
  if (status != 200) return give_up(proxy, status);
  if (!has_files) std::fputs("\n[GNUPG:] SIG_CREATED \n", stderr);
  return copy(proxy, has_files ? ::open(signature_file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                               : STDOUT_FILENO)
             ? 0
             : 1;
}

int run(int argc, char** argv) {
  const char* name = ::basename(argv[0]);
  return is(name, signer) ? run_signer(argc, argv) : run_ssh(argc, argv, is(name, strict_ssh));
}

}  // namespace
}  // namespace cordon::proxy::shim

int main(int argc, char** argv) {
  return cordon::proxy::shim::run(argc, argv);
}
