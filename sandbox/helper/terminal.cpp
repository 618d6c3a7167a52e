#include "terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>

#include "base/io.h"

namespace cordon::sandbox {
namespace {

struct Ends {
  Fd daemon;
  Fd command;
};

Result<Ends> open_terminal(Terminal kind, const Streams& streams) {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Ends ends{.daemon = Fd(::open("/dev/ptmx", flags))};
  if (!ends.daemon && errno == ENOSPC) {
    return fail(Code::sandbox_unavailable,
                "no pseudo-terminal is left, of the sandbox's own or of the machine's (kernel.pty.max). End "
                "a command that holds some with kill_command");
  }
  if (!ends.daemon || ::unlockpt(ends.daemon.get()) != 0) return fail_errno("cannot open a pseudo-terminal");
  ends.command = Fd(::ioctl(ends.daemon.get(), TIOCGPTPEER, flags));

  const int locked = 1;
  termios modes{};
  if (!ends.command || ::ioctl(ends.daemon.get(), TIOCSPTLCK, &locked) != 0 ||
      ::tcgetattr(ends.command.get(), &modes) != 0) {
    return fail_errno("cannot open a pseudo-terminal");
  }
  modes.c_iflag |= IUTF8;
  // A stray Ctrl-S would freeze the output, with nobody there to see why.
  modes.c_iflag &= ~IXON;
  if (kind != Terminal::interactive) {
    modes.c_lflag &= ~ECHO;
    modes.c_oflag &= ~OPOST;
  }
  const winsize size{.ws_row = streams.rows, .ws_col = streams.columns};
  if (::tcsetattr(ends.command.get(), TCSANOW, &modes) != 0 ||
      ::ioctl(ends.command.get(), TIOCSWINSZ, &size) != 0) {
    return fail_errno("cannot set up a pseudo-terminal");
  }
  return ends;
}

Result<Ends> open_own_stream(Stream stream, bool is_input, const Streams& streams) {
  if (stream == Stream::second_terminal) return open_terminal(Terminal::plain, streams);
  Pipe pipe = TRY(make_pipe());
  if (is_input) return Ends{std::move(pipe.write), std::move(pipe.read)};
  return Ends{std::move(pipe.read), std::move(pipe.write)};
}

}  // namespace

Result<OpenStreams> open_streams(const Streams& streams) {
  OpenStreams opened;
  if (streams.terminal != Terminal::none) {
    Ends ends = TRY(open_terminal(streams.terminal, streams));
    opened.terminal = std::move(ends.command);
    opened.masters.push_back(ends.daemon.get());
    opened.daemon_ends.push_back(std::move(ends.daemon));
  }

  const std::array kinds{streams.input, streams.output, streams.errors};
  for (size_t fd = 0; fd < kinds.size(); ++fd) {
    if (kinds.at(fd) == Stream::passed) continue;
    if (kinds.at(fd) == Stream::terminal) {
      opened.standard.at(fd) = TRY(duplicate(opened.terminal.get()));
      continue;
    }
    Ends ends = TRY(open_own_stream(kinds.at(fd), fd == STDIN_FILENO, streams));
    opened.standard.at(fd) = std::move(ends.command);
    if (kinds.at(fd) == Stream::second_terminal) opened.masters.push_back(ends.daemon.get());
    opened.daemon_ends.push_back(std::move(ends.daemon));
  }
  for (const Fd& end : opened.daemon_ends) TRY(set_nonblocking(end.get()));
  return opened;
}

Result<> start_session(const OpenStreams& streams) {
  if (::setsid() < 0) return fail_errno("cannot start a session");
  if (streams.terminal && ::ioctl(streams.terminal.get(), TIOCSCTTY, 0) != 0)
    return fail_errno("cannot take the terminal");
  return {};
}

Result<> unlock_terminals(const OpenStreams& streams) {
  for (const int master : streams.masters) {
    if (::unlockpt(master) != 0) return fail_errno("cannot unlock a pseudo-terminal");
  }
  return {};
}

}  // namespace cordon::sandbox
