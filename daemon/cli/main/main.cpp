#include <fcntl.h>

#include <csignal>
#include <exception>

#include "base/log.h"
#include "cli/command_line.h"

int main(int argc, char** argv) {
  // A file opened later must not land on a standard descriptor that the caller left closed.
  for (int fd = 0; fd <= 2; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) != fd) return 1;
  }
  // These become the errors EPIPE and EFBIG. A parent's ignored SIGCHLD would hide the helper's exit.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return cordon::cli::run_command_line(argc, argv);
  } catch (const std::exception& fault) {
    cordon::log::write(cordon::log::Level::error, fault.what());
    return 1;
  }
}
