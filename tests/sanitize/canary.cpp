// Linked into every program of `./dev sanitize`. While the file CORDON_PLANTED_FAULT names a process and a
// fault, that process commits the fault when it sends a message. run.sh requires each to reach the log.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <string_view>
#include <thread>

namespace {

/// "PROCESS: FAULT". It is read at the start, while the file is within reach.
std::array<char, 64> planted{};

[[gnu::constructor(102)]] void read_planted_fault() {
  const int fd = ::open(CORDON_PLANTED_FAULT, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  if (::read(fd, planted.data(), planted.size() - 1) < 0) planted = {};
  ::close(fd);
}

/// The daemon and init count only once they are confined.
std::string_view this_process() {
  std::array<char, 16> buffer{};
  ::prctl(PR_GET_NAME, buffer.data());
  const std::string_view name = buffer.data();
  if (name == "cordon-broker") return "broker";
  if (name == "cordon-sandbox") return ::prctl(PR_GET_DUMPABLE) == 0 ? "init" : "helper";
  return ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ? "daemon" : "unconfined";
}

void commit(std::string_view fault) {
  int* volatile number = new int(INT_MAX);
  if (fault == "signed integer overflow") *number += 1;
  if (fault == "heap-buffer-overflow") number[1] = 0;
  if (fault == "data race") {
    std::atomic<bool> written = false;
    const std::jthread other([&] {
      *number = 1;
      written.store(true, std::memory_order_relaxed);
    });
    while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
    *number = 2;
  }
  // More than one, since a stale copy of the last pointer may hide it.
  for (int i = 0; fault == "memory leak" && i < 8; ++i) number = new int;
  delete number;
}

}  // namespace

extern "C" ssize_t __real_sendmsg(int socket, const msghdr* message, int flags);

extern "C" ssize_t __wrap_sendmsg(int socket, const msghdr* message, int flags) {
  const std::string_view order = planted.data();
  if (const size_t colon = order.find(": "); !order.empty() && order.substr(0, colon) == this_process())
    commit(order.substr(colon + 2));
  return __real_sendmsg(socket, message, flags);
}
