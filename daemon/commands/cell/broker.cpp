#include "commands/cell/broker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include "base/broker.h"
#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "commands/cell/end_note.h"
#include "commands/cell/notification.h"
#include "commands/cell/running_cell.h"
#include "permissions/host_surroundings.h"
#include "permissions/terminal_approvals.h"
#include "sandbox/channel.h"
#include "sandbox/proxy/messages.h"
#include "sandbox/root.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {
namespace {

/// It never waits for a FIFO, and hands out no folder and no device.
Result<Fd> open_plain(const std::string& real, int flags) {
  const Fd folder = sandbox::open_without_symlinks(std::string(parent_path(real)), O_PATH | O_DIRECTORY);
  Fd file = folder ? sandbox::open_beneath(folder.get(), std::string(base_name(real)),
                                           flags | O_NONBLOCK | O_NOCTTY, (flags & O_CREAT) != 0 ? 0600 : 0)
                   : Fd();
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("cannot open {}", real);
  if (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) return file;
  return std::unexpected(system_error(EACCES, "cannot open " + real));
}

}  // namespace

bool prompts_open_paths(const settings::Settings& settings) {
  return settings.ask_timeout_seconds > 0 && (settings.stdio || settings.trust_http_prompts);
}

Result<> BrokerPolicy::check_grant(const sandbox::Mount& grant) const {
  const std::string& path = grant.source;
  const bool writable = grant.kind != sandbox::Mount::Kind::read_only;
  const std::string real = TRY(permissions::resolve_grantable_path(workspace, path));
  if (real != path || grant.target != path)
    return fail(Code::permission_denied, "{} is not the path that was granted", excerpt(path));
  TRY(check_grant_exposes_no_own_file(layout, path, writable));

  if ((prompts_open_paths(settings) && !permissions::is_beyond_prompts(workspace.user(), path)) ||
      permissions::is_approved_in_terminal(workspace, path, writable)) {
    return {};
  }
  return fail(Code::permission_denied,
              "the grant of {} was not approved in a terminal. Ask the user to approve it there or to revoke "
              "it; `cordon permissions list` shows it",
              excerpt(path));
}

Result<Fd> BrokerPolicy::open(const std::string& path, int flags,
                              const std::vector<std::string>& open_folders) const {
  if (path.starts_with('/') && !path.contains('\0')) {
    if (path == layout.audit_log) {
      // In the state folder the daemon makes its own folders, and might have planted a symlink.
      if (!is_within(path, parent_path(workspace.state_folder())))
        TRY(make_private_folders(std::string(parent_path(path))));
      return open_plain(path, O_RDWR | O_APPEND | O_CREAT);
    }
    if (path == normalize_path(path) && workspace::is_within_any(path, open_folders))
      return open_plain(path, flags & (O_ACCMODE | O_CREAT | O_EXCL));

    const auto real = real_path(path);
    const auto leads_there = [&](const std::string& name) {
      // A symlink that the daemon or a command can change might lead anywhere.
      std::vector<std::string> changeable = layout.writable;
      changeable.emplace_back(parent_path(workspace.state_folder()));
      const auto traced = workspace::trace_host_path(name, changeable);
      return traced && traced->real == *real;
    };
    if ((flags & O_ACCMODE) == O_RDONLY && real && std::ranges::any_of(named_files, leads_there))
      return open_plain(*real, O_RDONLY);
    // These show that a worktree in the workspace is the user's, and what their git has checked out there.
    if ((flags & O_ACCMODE) == O_RDONLY && real &&
        (real->ends_with("/gitdir") || real->ends_with("/index")) &&
        base_name(parent_path(parent_path(*real))) == "worktrees" &&
        is_within(read_file_at(AT_FDCWD, join_path(parent_path(*real), "gitdir"), PATH_MAX).value_or(""),
                  workspace.path())) {
      return open_plain(*real, O_RDONLY);
    }
  }
  return std::unexpected(system_error(EACCES, "cannot open " + excerpt(path)));
}

std::string spool_folder(const workspace::Workspace& workspace) {
  return workspace.cache_folder() + "/output";
}

namespace {

/// The daemon's streams, sockets and locks must close when the daemon closes them.
Result<> close_all_but(std::vector<int> kept) {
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
  BrokerLoop(const BrokerPolicy& policy, Fd channel, std::pair<Fd, Fd> grant_checks)
      : policy_(policy), channel_(std::move(channel)), grant_checks_(std::move(grant_checks)) {}

  void run() {
    // It only interrupts the wait below.
    struct sigaction on_child{};
    on_child.sa_handler = [](int /*signal*/) {};
    on_child.sa_flags = SA_RESTART;
    ::sigaction(SIGCHLD, &on_child, nullptr);
    for (;;) {
      tend_children();
      std::vector<pollfd> watched{{.fd = channel_.get(), .events = POLLIN},
                                  {.fd = grant_checks_.first.get(), .events = POLLIN}};
      for (const auto& running : cells_) watched.push_back({.fd = running->cell->channel()});
      if ((::poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) ||
          (watched[0].revents & POLLHUP) != 0) {
        if (end_note_) note_end();
        return;
      }
      // First, so that a new cell gets the slot of the one that it replaces.
      std::erase_if(cells_, [](const auto& running) { return !running->cell->is_alive(); });
      if (watched[0].revents != 0)
        sandbox::answer_door(channel_.get(), [&](auto& asked) { return serve(asked); });
      if (watched[1].revents != 0)
        sandbox::answer_door(grant_checks_.first.get(), [&](auto& asked) { return check_grant(asked); });
    }
  }

 private:
  /// Reaps those that have ended. A helper that is stopped could start no command, so it is continued.
  static void tend_children() {
    int status = 0;
    for (pid_t child = 0; (child = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (WIFSTOPPED(status)) ::kill(child, SIGCONT);
    }
  }

  void note_end() {
    // A helper that does not answer is killed, and takes its commands along.
    std::erase_if(cells_, [](const auto& running) { return !running->cell->end(); });
    write_end_note(std::move(end_note_));
  }

  Result<sandbox::Packet> serve(const sandbox::Packet& packet) {
    const BrokerRequest request = TRY(sandbox::decode<BrokerRequest>(packet.bytes));
    if (request.kind == BrokerRequest::Kind::start_cell) return start_cell();
    if (request.kind == BrokerRequest::Kind::choose_tier) {
      const ChosenTier chosen = TRY(tier());
      return sandbox::Packet{sandbox::encode(chosen)};
    }
    if (request.kind == BrokerRequest::Kind::tell_of_request) {
      notifier_.tell_of_request();
      return sandbox::Packet();
    }
    const int fd = packet.fds.empty() ? -1 : packet.fds[0].get();
    if (request.kind == BrokerRequest::Kind::keep_end_note) {
      end_note_ = TRY(duplicate(fd));
      return sandbox::Packet();
    }
    Fd opened = TRY(open(request, fd));
    sandbox::Packet answer;
    answer.fds.push_back(std::move(opened));
    return answer;
  }

  Result<Fd> open(const BrokerRequest& request, int fd) const {
    if (request.kind == BrokerRequest::Kind::open_terminal_peer) return open_terminal_peer(fd);
    if (request.kind == BrokerRequest::Kind::start_proxy) return start_proxy();
    if (request.kind == BrokerRequest::Kind::open_unnamed_file)
      return open_unnamed_file(spool_folder(policy_.workspace));
    std::vector<std::string> open_folders;
    for (const auto& running : cells_)
      open_folders.insert(open_folders.end(),
                          {running->layout.patch_source, join_path(running->layout.own_source, proxy_files)});
    return policy_.open(request.path, request.flags, open_folders);
  }

  Result<Fd> start_proxy() const {
    if (!policy_.programs.proxy)
      return fail(Code::sandbox_unavailable, "cordon-proxy is missing from {}. Install Cordon again",
                  policy_.programs.folder);
    const workspace::Workspace& workspace = policy_.workspace;
    proxy::Plan plan{{workspace.user().home, policy_.host, policy_.layout.writable},
                     workspace.path(),
                     proxy::credentials_file(workspace.user().config),
                     policy_.proxy.credentials};
    plan.account.writable.emplace_back(parent_path(workspace.state_folder()));
    auto channel = TRY(sandbox::make_channel());
    TRY(sandbox::spawn_helper("cordon-proxy", policy_.programs.proxy.get(), channel.second.get()));
    channel.second.reset();
    const int withheld = policy_.proxy.withheld.get();
    TRY(sandbox::send_packet(channel.first.get(), sandbox::encode(plan),
                             std::span(&withheld, withheld < 0 ? 0 : 1)));
    return std::move(channel.first);
  }

  /// An init asks before it mounts a granted path.
  Result<sandbox::Packet> check_grant(const sandbox::Packet& packet) const {
    const sandbox::Mount grant = TRY(sandbox::decode<sandbox::Mount>(packet.bytes));
    TRY(policy_.check_grant(grant));
    return sandbox::Packet();
  }

  Result<std::shared_ptr<const RunningCell>> start(sandbox::Tier tier, RunningCell::Plan plan) const {
    return RunningCell::start({policy_.programs, policy_.workspace.cache_folder(), tier, policy_.open_files,
                               grant_checks_.second.get(), std::move(plan)});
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
    const auto works = trial ? (*trial)->probe() : std::unexpected(trial.error());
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
  const Fd channel_;
  /// Where inits ask about granted paths. The daemon has no end of it, so it cannot forge an answer.
  const std::pair<Fd, Fd> grant_checks_;
  Notifier notifier_{policy_};
  std::optional<ChosenTier> tier_;
  Fd end_note_;
  std::vector<std::shared_ptr<const RunningCell>> cells_;
};

Result<> serve_daemon(const BrokerPolicy& policy, Fd channel) {
  // A signal to the daemon's terminal or service must not end the broker: the daemon finishes its commands
  // first.
  ::setsid();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(number, SIG_IGN);
  ::prctl(PR_SET_NAME, "cordon-broker", 0, 0, 0);
  // As a fork, the broker has the daemon's tokens in its memory.
  if (::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return fail_errno("cannot become untraceable");
  TRY(close_all_but({channel.get(), policy.programs.sandbox.get(), policy.programs.proxy.get(),
                     policy.proxy.withheld.get(), policy.workspace.root().fd()}));
  auto grant_checks = TRY(sandbox::make_channel());
  BrokerLoop(policy, std::move(channel), std::move(grant_checks)).run();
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

void run_broker(const BrokerPolicy& policy, Fd channel) {
  // Nothing may return into the daemon's code.
  try {
    ::_exit(serve_daemon(policy, std::move(channel)) ? 0 : 1);
  } catch (...) {
    ::_exit(1);
  }
}

}  // namespace cordon::cell
