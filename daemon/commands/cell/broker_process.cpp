#include "commands/cell/broker_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include "base/broker.h"
#include "base/io.h"
#include "base/shortage.h"
#include "commands/cell/probe.h"
#include "commands/cell/running_cell.h"
#include "sandbox/channel.h"

namespace cordon::cell {
namespace {

/// The daemon's streams, sockets and locks must close when the daemon closes them.
Result<> close_all_but(std::array<int, 3> kept) {
  const Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::dup2(null.get(), fd) < 0) return fail_errno("cannot open /dev/null");
  }
  std::ranges::sort(kept);
  unsigned first = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (fd < 0) continue;
    if (std::cmp_less(first, fd)) ::close_range(first, fd - 1, 0);
    first = fd + 1;
  }
  if (::close_range(first, ~0U, 0) != 0) return fail_errno("cannot close descriptors");
  return {};
}

class BrokerLoop {
 public:
  BrokerLoop(const BrokerPolicy& policy, Fd door, std::pair<Fd, Fd> helpers_door)
      : policy_(policy), door_(std::move(door)), helpers_door_(std::move(helpers_door)) {}

  void run() {
    for (;;) {
      std::vector<pollfd> watched{{.fd = door_.get(), .events = POLLIN},
                                  {.fd = helpers_door_.first.get(), .events = POLLIN}};
      for (const auto& running : cells_) watched.push_back({.fd = running->cell->channel()});
      if (retry_interrupted([&] { return ::poll(watched.data(), watched.size(), -1); }) < 0 ||
          (watched[0].revents & POLLHUP) != 0) {
        return;
      }
      // First, so that a new cell gets the slot of the one that it replaces.
      std::erase_if(cells_, [](const auto& running) { return !running->cell->is_alive(); });
      while (::waitpid(-1, nullptr, WNOHANG) > 0) {
      }
      if (watched[0].revents != 0)
        sandbox::answer_door(door_.get(), [&](auto& asked) { return serve(asked); });
      if (watched[1].revents != 0)
        sandbox::answer_door(helpers_door_.first.get(), [&](auto& asked) { return vouch(asked); });
    }
  }

 private:
  Result<sandbox::Packet> serve(const sandbox::Packet& packet) {
    const BrokerRequest request = TRY(sandbox::decode<BrokerRequest>(packet.bytes));
    if (request.kind == BrokerRequest::Kind::start_cell) return start_cell();
    if (request.kind == BrokerRequest::Kind::choose_tier) {
      const ChosenTier chosen = TRY(tier());
      return sandbox::Packet{sandbox::encode(chosen)};
    }
    Fd opened = TRY(open(request, packet.fds.empty() ? -1 : packet.fds[0].get()));
    sandbox::Packet answer;
    answer.fds.push_back(std::move(opened));
    return answer;
  }

  Result<Fd> open(const BrokerRequest& request, int fd) const {
    if (request.kind == BrokerRequest::Kind::open_terminal_peer) return open_terminal_peer(fd);
    if (request.kind == BrokerRequest::Kind::open_unnamed_file)
      return open_unnamed_file(spool_folder(policy_.workspace));
    std::vector<std::string> mail_folders;
    mail_folders.reserve(cells_.size());
    for (const auto& running : cells_) mail_folders.push_back(running->layout.mail_source);
    return policy_.open(request.path, request.flags, mail_folders);
  }

  /// An init asks before it mounts a granted path.
  Result<sandbox::Packet> vouch(const sandbox::Packet& packet) const {
    const sandbox::Mount grant = TRY(sandbox::decode<sandbox::Mount>(packet.bytes));
    TRY(policy_.check_grant(grant));
    return sandbox::Packet();
  }

  Result<std::shared_ptr<const RunningCell>> start(sandbox::Tier tier, RunningCell::Plan plan) const {
    return RunningCell::start({policy_.programs, policy_.workspace.cache_folder(), tier, policy_.open_files,
                               helpers_door_.second.get(), std::move(plan)});
  }

  Result<sandbox::Packet> start_cell() {
    const ChosenTier chosen = TRY(tier());
    const auto running = TRY(start(chosen.tier, [&](const CellLocation& location) {
      const ShortageWatch shortage;
      auto layout = plan_layout(policy_.workspace, policy_.settings, policy_.host, location);
      const Result<> complete = shortage.check();
      return complete ? layout : std::unexpected(complete.error());
    }));
    sandbox::Packet answer{sandbox::encode(StartedCell{running->layout, running->cell->empty_caches()})};
    for (const int fd : {running->cell->channel(), running->cell->helper()}) {
      Fd copy = TRY(duplicate(fd));
      answer.fds.push_back(std::move(copy));
    }
    cells_.push_back(running);
    return answer;
  }

  Result<ChosenTier> tier() {
    if (!tier_) tier_ = TRY(choose_tier());
    return *tier_;
  }

  Result<ChosenTier> choose_tier() const {
    using enum sandbox::Tier;
    if (const auto named = tier_named_by(policy_.settings)) return ChosenTier{*named};

    // The whole set-up is tried, since some hosts refuse only its last steps. It is tried once, and on a view
    // that no command can influence, so that a command cannot talk Cordon into the weaker tier.
    const auto trial = start(full, plan_bare_layout);
    const auto works = trial ? probe(**trial) : std::unexpected(trial.error());
    if (works) return ChosenTier{full};
    const int cause = works.error().system_error;
    if (cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == EAGAIN ||
        works.error().code != Code::sandbox_unavailable || sandbox::landlock_abi() == 0) {
      return std::unexpected(works.error());
    }
    const std::string& message = works.error().message;
    return ChosenTier{landlock,
                      "The full tier does not work here: " +
                          message.substr(0, message.find(" Or start")).substr(message.find(": ") + 2)};
  }

  const BrokerPolicy& policy_;
  const Fd door_;
  /// Apart from the daemon's, so that the daemon cannot meddle with an init's question.
  const std::pair<Fd, Fd> helpers_door_;
  std::optional<ChosenTier> tier_;
  std::vector<std::shared_ptr<const RunningCell>> cells_;
};

Result<> keep(const BrokerPolicy& policy, Fd door) {
  // The signals for the daemon's terminal or service leave it to the daemon to end the commands in order.
  ::setsid();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(number, SIG_IGN);
  ::prctl(PR_SET_NAME, "cordon-broker", 0, 0, 0);
  // It has a copy of the daemon's tokens.
  if (::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return fail_errno("cannot become untraceable");
  TRY(close_all_but({door.get(), policy.programs.sandbox.get(), policy.workspace.root().fd()}));
  auto helpers_door = TRY(sandbox::make_channel());
  BrokerLoop(policy, std::move(door), std::move(helpers_door)).run();
  return {};
}

}  // namespace

std::optional<sandbox::Tier> tier_named_by(const settings::Settings& settings) {
  switch (settings.sandbox) {
    case settings::SandboxChoice::full:
      return sandbox::Tier::full;
    case settings::SandboxChoice::landlock:
      return sandbox::Tier::landlock;
    case settings::SandboxChoice::off:
      return sandbox::Tier::off;
    case settings::SandboxChoice::automatic:
      break;
  }
  return std::nullopt;
}

void run_broker(const BrokerPolicy& policy, Fd door) {
  // Nothing may return into the daemon's code.
  try {
    ::_exit(keep(policy, std::move(door)) ? 0 : 1);
  } catch (...) {
    ::_exit(1);
  }
}

}  // namespace cordon::cell
