#include "commands/cell/launcher.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <csignal>

#include "base/io.h"

namespace cordon::cell {
namespace {

/// Reads what is there, keeping up to `limit` bytes in all. Closes `stream` at its end. True if any was
/// dropped.
bool collect(Fd& stream, std::string& kept, size_t limit) {
  std::array<char, 64 * kib> buffer;
  while (stream) {
    const ssize_t count =
        retry_interrupted([&] { return ::read(stream.get(), buffer.data(), buffer.size()); });
    if (count < 0 && errno == EAGAIN) break;
    if (count <= 0) {
      stream.reset();
      break;
    }
    const size_t room = limit - kept.size();
    kept.append(buffer.data(), std::min<size_t>(count, room));
    if (static_cast<size_t>(count) > room) return true;
  }
  return false;
}

void feed(Fd& stream, std::string_view& input) {
  const ssize_t count = stream && !input.empty() ? ::write(stream.get(), input.data(), input.size()) : 0;
  if (count > 0) input.remove_prefix(count);
  if (input.empty() || (count < 0 && errno != EAGAIN && errno != EINTR)) stream.reset();
}

}  // namespace

Result<JobResult> run_to_end(sandbox::Process& process, const Job& job) {
  using std::chrono::steady_clock;
  const Fd cancelled(::eventfd(0, EFD_CLOEXEC));
  if (!cancelled) return fail_errno("cannot create an eventfd");
  const std::stop_callback on_cancel(job.cancelled, [&] { ::eventfd_write(cancelled.get(), 1); });
  const auto deadline = steady_clock::now() + job.timeout;

  sandbox::StreamEnds& streams = process.streams();
  std::string_view input = job.input;
  JobResult result{.exit = {.signal = SIGKILL}};
  for (;;) {
    // Before the output is read, so that all that was written before the exit gets collected.
    const auto event = process.next_event();
    feed(streams.input, input);
    result.truncated = collect(streams.output, result.output, job.max_output);
    collect(streams.errors, result.errors, 64 * kib);
    if (const auto* exited = event ? std::get_if<sandbox::Exited>(&*event) : nullptr) result.exit = *exited;
    if (event || result.truncated) return result;

    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now()).count();
    result.timed_out = left <= 0 || job.cancelled.stop_requested();
    if (result.timed_out) return result;
    std::array<pollfd, 5> watched{{{.fd = streams.input.get(), .events = POLLOUT},
                                   {.fd = streams.output.get(), .events = POLLIN},
                                   {.fd = streams.errors.get(), .events = POLLIN},
                                   {.fd = process.events_fd(), .events = POLLIN},
                                   {.fd = cancelled.get(), .events = POLLIN}}};
    if (::poll(watched.data(), watched.size(), static_cast<int>(left)) < 0 && errno != EINTR) {
      return fail_errno("cannot wait for a program");
    }
  }
}

}  // namespace cordon::cell
