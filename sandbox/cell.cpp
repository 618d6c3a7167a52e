#include "sandbox/cell.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/io.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"

namespace cordon::sandbox {
namespace {

/// Set-up takes milliseconds. This only keeps a hung network filesystem from holding a caller for ever.
constexpr int set_up_timeout_ms = 60'000;

struct Ready {
  Readiness message;
  std::vector<Fd> fds;
};

/// Sends a request with those of `fds` that are not -1. False if the peer has gone. One that fails early
/// explains itself before it closes, so its answer is still worth reading.
Result<bool> send_request(int channel, std::string_view request, std::vector<int> fds) {
  std::erase(fds, -1);
  const auto sent = send_packet(channel, request, fds);
  if (sent || sent.error().system_error == EPIPE) return sent.has_value();
  return std::unexpected(sent.error());
}

Result<Packet> await_packet(int channel) {
  pollfd readable{.fd = channel, .events = POLLIN};
  if (retry_interrupted([&] { return ::poll(&readable, 1, set_up_timeout_ms); }) != 1) {
    return fail(Code::sandbox_unavailable, "the sandbox helper does not answer");
  }
  return receive_packet(channel);
}

Result<Ready> receive_answer(int channel) {
  Packet packet = TRY(await_packet(channel));
  Readiness message = TRY(decode<Readiness>(packet.bytes));
  return Ready{std::move(message), std::move(packet.fds)};
}

/// Sends a request and takes its Readiness, which is a success.
Result<Ready> exchange(int channel, std::string_view request, std::vector<int> fds = {}) {
  TRY(send_request(channel, request, std::move(fds)));
  Ready ready = TRY(receive_answer(channel));
  if (ready.message.failure.empty()) return ready;
  return std::unexpected(
      Error{Code::sandbox_unavailable, std::move(ready.message.failure), ready.message.system_error});
}

/// Gives nothing where the spare certainly ran nothing, so that a fresh init may try.
Result<std::optional<Ready>> try_spare(int channel, std::string_view execution, std::vector<int> fds) {
  if (!TRY(send_request(channel, execution, std::move(fds)))) return std::nullopt;
  Ready ready = TRY(receive_answer(channel));
  if (!ready.message.failure.empty()) return std::nullopt;
  return ready;
}

Result<Process> make_process(Fd channel, Ready ready, const Launch& launch, Tier tier,
                             std::function<void()> afterwards) {
  Fd life;
  Fd mounts;
  StreamEnds ends;
  const Streams& streams = launch.streams;
  const auto has_end = [](Stream stream) { return stream != Stream::terminal && stream != Stream::passed; };
  std::vector<Fd*> expected{&life};
  if (tier == Tier::full) expected.push_back(&mounts);
  if (streams.terminal != Terminal::none) expected.push_back(&ends.terminal);
  if (has_end(streams.input)) expected.push_back(&ends.input);
  if (has_end(streams.output)) expected.push_back(&ends.output);
  if (has_end(streams.errors)) expected.push_back(&ends.errors);
  if (tier == Tier::full && launch.has_door) expected.push_back(&ends.door);
  if (ready.fds.size() != expected.size())
    return fail(Code::sandbox_unavailable, "init sent the wrong descriptors");
  for (size_t i = 0; i < expected.size(); ++i) *expected[i] = std::move(ready.fds[i]);
  return Process(std::make_shared<const Handle>(std::move(channel), std::move(life), std::move(mounts)),
                 std::move(ends), std::move(afterwards));
}

}  // namespace

Result<Fd> spawn_helper(std::string name, int program, int channel) {
  // Above the descriptors that the file actions overwrite.
  const Fd high_program(::fcntl(program, F_DUPFD_CLOEXEC, helper_channel_fd + 1));
  if (!high_program) return fail_errno("cannot start {}", name);
  const std::string path = fmt::format("/proc/self/fd/{}", high_program.get());

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = ::posix_spawn_file_actions_adddup2(&actions, channel, helper_channel_fd);
  for (int fd = 0; fd < helper_channel_fd && error == 0; ++fd) {
    error = ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  const std::array<char*, 2> argv{name.data(), nullptr};
  const std::array<char*, 1> environment{nullptr};
  pid_t pid = -1;
  if (error == 0)
    error = ::posix_spawn(&pid, path.c_str(), &actions, &attributes, argv.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) return std::unexpected(system_error(error, "cannot start " + name));

  Fd handle = open_process(pid);
  if (!handle) return fail_errno("cannot watch {}", name);
  return handle;
}

int landlock_abi() {
  return static_cast<int>(
      std::max(0L, ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION)));
}

Result<std::shared_ptr<Cell>> Cell::start(int helper, const CellPlan& plan, int lock, int broker) {
  TRY(check_view(plan.view));
  auto channel = TRY(make_channel());
  Fd handle = TRY(spawn_helper("cordon-sandbox", helper, channel.second.get()));
  channel.second.reset();
  auto cell = std::make_shared<Cell>(std::move(channel.first), std::move(handle), plan);
  Ready ready = TRY(exchange(cell->channel_.get(), encode(plan), {lock, broker}));
  cell->empty_caches_ = std::move(ready.message.empty_caches);
  return cell;
}

Cell::Cell(Fd channel, Fd helper, const CellPlan& plan, std::vector<std::string> empty_caches)
    : channel_(std::move(channel)),
      helper_(std::move(helper)),
      tier_(plan.tier),
      spares_(plan.view),
      empty_caches_(std::move(empty_caches)) {}

Cell::~Cell() {
  // A confined daemon cannot signal. The broker sees this, and kills the helper for it.
  ::shutdown(channel_.get(), SHUT_RDWR);
  ::syscall(SYS_pidfd_send_signal, helper_.get(), SIGKILL, nullptr, 0);
  // Unmounting an overlay syncs its whole filesystem, which can take seconds. That need not delay an exit.
  constexpr int reap_timeout_ms = 200;
  pollfd ended{.fd = helper_.get(), .events = POLLIN};
  ::poll(&ended, 1, reap_timeout_ms);
  siginfo_t ignored{};
  ::waitid(P_PIDFD, helper_.get(), &ignored, WEXITED | WNOHANG);
}

bool Cell::is_alive() const {
  // A child that the helper has just forked can keep the channel open beyond the helper's death.
  std::array<pollfd, 2> ended{{{.fd = channel_.get()}, {.fd = helper_.get(), .events = POLLIN}}};
  return ::poll(ended.data(), ended.size(), 0) == 0;
}

Result<Fd> Cell::open_channel(Errand errand) const {
  auto channel = TRY(make_channel());
  const int childs_end = channel.second.get();
  TRY(send_packet(channel_.get(), encode(errand), std::span(&childs_end, 1)));
  return std::move(channel.first);
}

Result<Fd> Cell::open_socket(SocketKind kind) const {
  const Fd channel = TRY(open_channel(Errand::open_socket));
  Ready ready = TRY(exchange(channel.get(), encode(kind)));
  if (ready.fds.size() != 1) return fail(Code::sandbox_unavailable, "the sandbox helper sent no socket");
  return std::move(ready.fds[0]);
}

Result<> Cell::guard(const Handle& command, const std::vector<Guard>& guards) const {
  const Fd channel = TRY(open_channel(Errand::guard));
  TRY(exchange(channel.get(), encode(guards), {command.mounts()}));
  return {};
}

Result<std::vector<std::string>> Cell::disowned_folders() const {
  const Fd channel = TRY(open_channel(Errand::list_disowned));
  const Packet packet = TRY(await_packet(channel.get()));
  return decode<std::vector<std::string>>(packet.bytes);
}

Result<> Cell::end() const {
  const Fd channel = TRY(open_channel(Errand::end));
  TRY(receive_answer(channel.get()));
  return {};
}

Result<Fd> Cell::enclose(const std::string& enclosure, int program) const {
  Fd channel = TRY(open_channel(Errand::launch));
  TRY(send_request(channel.get(), enclosure, {program}));
  return channel;
}

void Cell::stock(const std::string& enclosure, size_t wanted) const {
  if (spares_.count(enclosure) >= wanted) return;
  if (auto channel = enclose(enclosure, -1)) spares_.keep(enclosure, std::move(*channel));
}

Result<Process> Cell::launch(const Launch& launch, const LaunchDescriptors& descriptors) const {
  TRY(check_view(launch.granted));
  std::string enclosure = encode(Enclosure{launch.streams, launch.view_access, launch.network, launch.granted,
                                           launch.guards, launch.private_folder, launch.has_door});
  const auto execution = [&](Execution::Init init) {
    return encode(Execution{init, launch.program, launch.argv, launch.environment, launch.workdir,
                            launch.max_processes, launch.niceness, launch.umask, launch.memory,
                            launch.shortcut});
  };
  // A spare must check that its confinement is still current, but it can no longer see the host. So there are
  // none for granted paths, or for the other tiers, whose Landlock rules name the host's files.
  const bool may_use_spares = tier_ == Tier::full && launch.granted.empty() && descriptors.program < 0;
  const auto [input, output, errors] = descriptors.streams;
  const std::vector<int> fds{input, output, errors, descriptors.cgroup};

  Fd channel = may_use_spares ? spares_.take(enclosure) : Fd();
  std::optional<Ready> ready;
  if (channel) ready = TRY(try_spare(channel.get(), execution(Execution::Init::spare), fds));
  if (!ready) {
    channel = TRY(enclose(enclosure, descriptors.program));
    ready = TRY(exchange(channel.get(), execution(Execution::Init::fresh), fds));
  }
  // Making a spare slows a command that runs beside it. With two in stock, that can wait for the command's
  // end.
  std::function<void()> restock;
  if (may_use_spares) {
    stock(enclosure, 1);
    restock = [weak = weak_from_this(), enclosure = std::move(enclosure)] {
      if (const auto cell = weak.lock()) cell->stock(enclosure, 2);
    };
  }
  return make_process(std::move(channel), std::move(*ready), launch, tier_, std::move(restock));
}

}  // namespace cordon::sandbox
