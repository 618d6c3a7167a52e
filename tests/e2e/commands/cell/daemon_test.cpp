#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <functional>
#include <future>

#include <boost/json/serialize.hpp>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/broker_client.h"
#include "commands/cell/confinement.h"
#include "sandbox/cell.h"
#include "sandbox/channel.h"
#include "server/daemon_paths.h"
#include "server/supervisor.h"
#include "support/processes.h"
#include "support/sandbox_fixture.h"
#include "support/sanitizer.h"

// What is left to a daemon that has been taken over.
namespace cordon {
namespace {

using testing::HasSubstr;

class OwnConfinement : public Sandbox {
 protected:
  void SetUp() override { REQUIRE_OR_SKIP(sandbox::landlock_abi() >= 2, "Landlock ABI 2 is missing"); }

  server::Setup set_up() const {
    const std::string home = project.home();
    const workspace::UserFolders user{home, home + "/.config", home + "/.local/state", home + "/.cache"};
    const std::string helper = support::programs_folder() + "/cordon-sandbox";
    return {settings,
            {support::programs_folder(), Fd(::open(helper.c_str(), O_RDONLY | O_CLOEXEC))},
            workspace::Workspace::open(project.workspace, user).value()};
  }

  /// Whether `attempt` succeeds in a child that has a broker, and may be confined as a daemon is. It runs on
  /// a thread that is older than the confinement.
  bool succeeds(bool confined, const std::function<bool()>& attempt) const {
    const pid_t child = ::fork();
    if (child == 0) {
      const server::Setup setup = set_up();
      const server::DaemonPaths reach = server::plan_daemon_paths(setup);
      const auto confinement =
          cell::Confinement::create(setup.workspace, setup.settings, setup.programs, reach.named_files);
      if (!confinement || !make_private_folders(server::state_root(setup.workspace))) ::_exit(2);
      std::promise<void> go;
      const std::future<void> confined_by_now = go.get_future();
      auto result = std::async(std::launch::async, [&] {
        confined_by_now.wait();
        return attempt();
      });
      if (confined && !(*confinement)->confine_daemon(reach.path_rules)) ::_exit(2);
      go.set_value();
      ::_exit(result.get() ? 0 : 1);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) < 2) << status;
    return status == 0;
  }

  void expect_denied(std::string_view what, const std::function<bool()>& attempt) const {
    EXPECT_FALSE(succeeds(true, attempt)) << what;
    EXPECT_TRUE(succeeds(false, attempt)) << what;
  }

  static bool can_read(const std::string& path) { return read_file_at(AT_FDCWD, path, mib).has_value(); }
  static bool can_write(const std::string& path) {
    return static_cast<bool>(sandbox::open_without_symlinks(path, O_WRONLY));
  }

  void change_grants(std::string_view assignments) const {
    project.sh(fmt::format(R"sh(/usr/bin/python3 - ~/.local/state/cordon/*/permissions.db <<'END'
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as store:
    store.execute("UPDATE requests SET {}")
END)sh",
                           assignments));
  }

  /// Asks for the path, and approves as a daemon could: in the grant store.
  std::string forge_grant(const std::string& path) {
    std::string id = daemon
                         ->call("request_permissions", {{"tool_name", "exec_command"},
                                                        {"permission", "filesystem_escape"},
                                                        {"reason", "test"},
                                                        {"arguments", boost::json::object()},
                                                        {"scope", "session"},
                                                        {"path", path}})
                         .str("request_id");
    change_grants("status = 'granted', writable = 1, in_terminal = 1");
    return id;
  }

  settings::Settings settings;
};

TEST_F(OwnConfinement, KeepsTheWorkspaceAndTheStateAndNoOtherFile) {
  project.sh(
      "mkdir -p ~/.ssh ~/.cache/cordon ~/.config/cordon ~/.local/state/cordon; touch file; cd; "
      "touch .ssh/key .bashrc .cache/cordon/file .config/cordon/config.toml "
      ".local/state/{history,cordon/file}");
  for (const std::string& path : {project.path("file"), project.home() + "/.local/state/cordon/file"})
    EXPECT_TRUE(succeeds(true, [&] { return can_read(path) && can_write(path); })) << path;
  for (const char* name :
       {".ssh/key", ".bashrc", ".cache/cordon/file", ".config/cordon/config.toml", ".local/state/history"}) {
    const std::string path = join_path(project.home(), name);
    expect_denied(path, [&] { return can_read(path) || can_write(path); });
  }
  const std::string key = project.home() + "/.ssh/key";
  expect_denied("list", [&] { return Fd(::open(project.home().c_str(), O_RDONLY | O_CLOEXEC)).get() >= 0; });
  expect_denied("create", [&] { return ::mkdir((project.outside() + "/new").c_str(), 0700) == 0; });
  expect_denied("link", [&] {
    return ::linkat(AT_FDCWD, key.c_str(), AT_FDCWD, project.path("link").c_str(), 0) == 0;
  });
  expect_denied("remove", [&] { return ::unlink(key.c_str()) == 0; });
}

TEST_F(OwnConfinement, TheBrokerOpensANamedFileOnlyForReadingAndFollowsNoPlantedLink) {
  support::write_file(project.outside() + "/key", "key");
  support::write_file(project.outside() + "/other", "other");
  settings.tls_key = project.outside() + "/key";
  EXPECT_TRUE(succeeds(true, [&] { return can_read(settings.tls_key); }));
  expect_denied("write", [&] { return can_write(settings.tls_key); });
  expect_denied("neighbour", [&] { return can_read(project.outside() + "/other"); });

  project.sh("git config --global core.excludesFile $PWD/ignore; ln -s ../outside/other ignore");
  expect_denied("link", [&] { return can_read(project.path("ignore")); });
}

TEST_F(OwnConfinement, ReachesNoOtherProcess) {
  const support::Child other({"/bin/sleep", "300"}, project.environment, project.workspace);
  const pid_t pid = other.pid();
  expect_denied("signal", [&] { return ::kill(pid, 0) == 0 || ::tgkill(pid, pid, 0) == 0; });
  expect_denied("environment", [&] { return can_read(fmt::format("/proc/{}/environ", pid)); });
  expect_denied("trace",
                [] { return ::ptrace(PTRACE_CONT, ::getpid(), nullptr, nullptr) < 0 && errno == ESRCH; });
  expect_denied("memory", [] { return ::process_vm_readv(::getpid(), nullptr, 0, nullptr, 0, 0) == 0; });
  expect_denied("execute", [] { return ::execl("/bin/true", "true", nullptr) == 0; });
  expect_denied("fork", [] {
    const pid_t forked = ::fork();
    if (forked == 0) ::_exit(0);
    return forked > 0;
  });
  expect_denied("unshare", [] { return ::unshare(CLONE_FS) == 0; });
  expect_denied("Unix socket", [] { return ::socket(AF_UNIX, SOCK_STREAM, 0) >= 0; });
  expect_denied("datagram pair",
                [] { return ::socketpair(AF_UNIX, SOCK_DGRAM, 0, std::array<int, 2>().data()) == 0; });
  // On no descriptor, so that nothing is typed anywhere.
  expect_denied("TIOCSTI", [] { return ::ioctl(-1, TIOCSTI, "x") < 0 && errno == EBADF; });
  EXPECT_TRUE(succeeds(true, [] { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) >= 0; }));
  if (sandbox::landlock_abi() < 6) return;
  const Fd handle = open_process(pid);
  expect_denied("pidfd", [&] { return ::syscall(SYS_pidfd_send_signal, handle.get(), 0, nullptr, 0) == 0; });
}

TEST_F(OwnConfinement, TheHelperMountsNoPathOnTheDaemonsWordAlone) {
  project.sh("mkdir -p ~/.ssh ~/notes ~/.config/cordon");
  settings.stdio = true;
  for (const auto tier : {settings::SandboxChoice::full, settings::SandboxChoice::landlock}) {
    settings.sandbox = tier;
    const server::Setup setup = set_up();
    const auto broker = cell::BrokerClient::start({setup.workspace, setup.settings, setup.programs}).value();
    const auto cell = broker->start_cell().value()->cell;
    const auto mounts = [&](const std::string& source, const std::string& target) {
      return cell
          ->launch({.program = "/bin/true",
                    .argv = {"true"},
                    .streams = {.terminal = sandbox::Terminal::plain},
                    .granted = {{sandbox::Mount::Kind::writable, target, source}}})
          .has_value();
    };
    const std::string notes = project.home() + "/notes";
    EXPECT_TRUE(mounts(notes, notes));
    for (const std::string& path :
         {project.home(), project.home() + "/.ssh", project.home() + "/.config/cordon"}) {
      EXPECT_FALSE(mounts(path, path)) << path;
      EXPECT_FALSE(mounts(path, notes)) << path;
    }
  }
}

TEST_F(OwnConfinement, TheHelperHandsOutNoUnixSocket) {
  const server::Setup setup = set_up();
  const auto broker = cell::BrokerClient::start({setup.workspace, setup.settings, setup.programs}).value();
  const auto cell = broker->start_cell().value()->cell;
  EXPECT_TRUE(cell->open_socket({.family = AF_INET}));
  EXPECT_FALSE(cell->open_socket({.family = AF_UNIX}));
}

TEST_F(OwnConfinement, NoCommandStartsInAHostFolderThatCameAsADescriptor) {
  const server::Setup setup = set_up();
  const auto broker = cell::BrokerClient::start({setup.workspace, setup.settings, setup.programs}).value();
  const auto cell = broker->start_cell().value()->cell;
  const Fd folder(::open(project.outside().c_str(), O_PATH | O_CLOEXEC));
  const Fd program(::open("/bin/true", O_PATH | O_CLOEXEC));
  const auto starts = [&](const std::vector<int>& fds, const std::string& workdir) {
    auto channel = sandbox::make_channel().value();
    const int own = channel.first.get();
    const int inits = channel.second.get();
    const sandbox::Execution execution{.program = "/bin/true", .argv = {"true"}, .workdir = workdir};
    EXPECT_TRUE(sandbox::send_packet(own, sandbox::encode(sandbox::Enclosure()), fds));
    EXPECT_TRUE(sandbox::send_packet(own, sandbox::encode(execution)));
    EXPECT_TRUE(sandbox::send_packet(cell->channel(), sandbox::encode(sandbox::Errand::launch), {&inits, 1}));
    channel.second.reset();
    return sandbox::decode<sandbox::Readiness>(sandbox::receive_packet(own).value().bytes)->failure.empty();
  };
  EXPECT_TRUE(starts({program.get()}, "/"));
  for (int number = 3; number < 12; ++number) {
    const std::string workdir = fmt::format("/proc/self/fd/{}", number);
    EXPECT_FALSE(starts({folder.get()}, workdir)) << number;
    EXPECT_FALSE(starts({program.get(), folder.get()}, workdir)) << number;
  }
}

TEST_F(OwnConfinement, TheSocketToTheServiceManagerReceivesNothing) {
  EXPECT_TRUE(succeeds(false, [] {
    const int number = Fd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)).get();
    ::setenv("NOTIFY_SOCKET", "@nobody", 1);
    const auto supervisor = server::Supervisor::from_environment();
    // It has the lowest free number. Binding no name gives it an abstract one.
    sockaddr_un address{.sun_family = AF_UNIX};
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    const Fd sender(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    return ::bind(number, name, sizeof address.sun_family) == 0 && ::getsockname(number, name, &size) == 0 &&
           ::sendto(sender.get(), "x", 1, MSG_NOSIGNAL, name, size) < 0 && errno == EPIPE;
  }));
}

TEST_F(OwnConfinement, TheResolverCanFindALinkLocalNameServersInterface) {
  EXPECT_TRUE(succeeds(true, [] { return ::if_nametoindex("lo") != 0; }));
}

TEST_F(OwnConfinement, WithoutPromptsOnlyATerminalsYesMountsAPath) {
  serve({"--ask-timeout", "0"});
  const std::string id = forge_grant(project.outside());
  const std::string touch = fmt::format("touch {}/made", project.outside());
  EXPECT_THAT(daemon->exec(touch).text(), HasSubstr("not approved in a terminal"));
  ASSERT_EQ(project.cordon({"permissions", "approve", id}).status, 0);
  EXPECT_EQ(daemon->exec("ls " + project.outside()).number("exit_code"), 0);

  // A yes to reading is none to writing.
  change_grants("writable = 1");
  EXPECT_THAT(daemon->exec(touch).text(), HasSubstr("not approved in a terminal"));
  EXPECT_FALSE(support::exists(project.outside() + "/made"));
  ASSERT_EQ(project.cordon({"permissions", "approve", id, "--writable"}).status, 0);
  EXPECT_EQ(daemon->exec(touch).number("exit_code"), 0);
}

TEST_F(OwnConfinement, EveryThreadOfTheLiveDaemonIsConfinedAndTheReportSaysSo) {
  if (support::sanitized_programs() != nullptr) GTEST_SKIP() << "a sanitizer's build has no filter";
  expect_works("true");
  const std::string status = project.sh(fmt::format(
      "grep -hE '^(Seccomp|NoNewPrivs|CapPrm):' /proc/{}/task/*/status | sort -u", daemon->process().pid()));
  EXPECT_THAT(status,
              testing::MatchesRegex("CapPrm:\t0000000000000(000|41b)\nNoNewPrivs:\t1\nSeccomp:\t2\n"));
  if (::geteuid() != 0) {
    EXPECT_EQ(support::proc_file(daemon->process().pid(), "environ"), "");
  }
  const auto layers = [&] {
    return boost::json::serialize(daemon->call("check_exec_environment").at("layers"));
  };
  EXPECT_THAT(layers(), HasSubstr(R"("daemon_landlock","daemon_seccomp")"));
  serve({"--sandbox", "off"});
  EXPECT_THAT(layers(), testing::Not(HasSubstr("daemon_")));
}

TEST_F(OwnConfinement, TheGlobalIgnoreFileMayAppearAndBeReplaced) {
  project.sh("git init -q; touch a.log b.tmp");
  serve();
  const auto listed = [&] { return daemon->call("list_files").text(); };
  EXPECT_THAT(listed(), HasSubstr("a.log"));
  project.sh("mkdir -p ~/.config/git; echo '*.log' > ~/.config/git/ignore");
  EXPECT_THAT(listed(), testing::Not(HasSubstr("a.log")));
  project.sh("sed -i s/log/tmp/ ~/.config/git/ignore");
  EXPECT_THAT(listed(), testing::AllOf(HasSubstr("a.log"), testing::Not(HasSubstr("b.tmp"))));
}

TEST_F(OwnConfinement, ItsOwnStateMayBeDeletedButTheFolderAboveTakesARestart) {
  expect_works("true");
  project.delete_while_in_use("~/.local/state/cordon/*");
  expect_works("true");
  project.delete_while_in_use("~/.local/state/cordon");
  EXPECT_THAT(daemon->exec("true").text(), HasSubstr("restart Cordon"));
  serve();
  expect_works("true");
}

TEST_F(OwnConfinement, WithoutItsBrokerItSaysToRestart) {
  expect_works("true");
  const pid_t broker = support::children_of(daemon->process().pid()).at(0);
  ASSERT_EQ(::kill(support::children_of(broker).at(0), SIGKILL), 0);
  ASSERT_EQ(::kill(broker, SIGKILL), 0);
  EXPECT_TRUE(support::eventually([&] { return daemon->exec("true").text().contains("Restart Cordon"); }));
  EXPECT_TRUE(daemon->call("list_files").ok());
}

TEST_F(Sandbox, AFolderInsideCordonsOwnCannotBeAllowed) {
  for (const char* folder : {".local/state/cordon/other", ".config/cordon/other", ".cache/cordon/other"}) {
    const std::string path = join_path(project.home(), folder);
    support::write_file(path + "/note", "operator");
    for (const char* flag : {"--allow-read", "--allow-write"}) {
      const support::Finished refused = project.cordon({"run", flag, path, "--", "cat", path + "/note"});
      EXPECT_NE(refused.status, 0);
      EXPECT_EQ(refused.output, "");
      EXPECT_THAT(refused.errors, HasSubstr(std::string(parent_path(path))));
    }
  }
}

}  // namespace
}  // namespace cordon
