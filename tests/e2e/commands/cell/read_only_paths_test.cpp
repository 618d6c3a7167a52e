#include <sys/socket.h>
#include <sys/un.h>

#include "base/io.h"
#include "listeners.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

TEST_F(Sandbox, ASocketInAReadOnlyPathIsOutOfReachButItsOwnSocketsWork) {
  const std::string toolchain = project.home() + "/.cargo/bin";
  const std::string allowed = project.outside() + "/read";
  support::write_file(toolchain + "/tool", "text\n");
  support::write_file(allowed + "/tool", "text\n");
  project.sh(fmt::format("ln -s read {}/link", project.outside()));
  project.environment["PATH"] = toolchain + ":" + project.environment["PATH"];
  serve({"--allow-read", allowed});
  EXPECT_EQ(expect_works(fmt::format("cat {}/tool {}/tool", toolchain, allowed)), "text\ntext\n");

  for (const std::string& folder : {toolchain, allowed}) {
    const Fd listener = listen_on_unix_socket(folder + "/socket");
    expect_stopped(connect_to_unix_socket(folder + "/socket"));
  }
  const Fd through_link = listen_on_unix_socket(project.outside() + "/link/second");
  expect_stopped(connect_to_unix_socket(allowed + "/second"));

  const Fd datagrams(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  (allowed + "/log").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(::bind(datagrams.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  expect_stopped(fmt::format(
      R"(/usr/bin/python3 -c 'from socket import *; socket(AF_UNIX, SOCK_DGRAM).sendto(b"x", "{}/log")')",
      allowed));

  const Fd in_workspace = listen_on_unix_socket(project.path("users"));
  expect_works(connect_to_unix_socket("users"));
  expect_works(R"(for folder in ~ /tmp .; do /usr/bin/python3 -c 'from socket import *; import sys
server = socket(AF_UNIX); server.bind(sys.argv[1]); server.listen(); socket(AF_UNIX).connect(sys.argv[1])' $folder/own
done)");
}

/// Cordon runs as root in a mount namespace of the test's own, where a scratch folder covers /opt.
class RootsOpt : public Sandbox {
 protected:
  void SetUp() override {
    if (::geteuid() != 0 || !path_exists("/opt") ||
        support::run_outside(project, "unshare -m true").status != 0)
      GTEST_SKIP() << "it takes the machine's root";
    in_opt(
        "mkdir -p app/keys; for f in open closed keys/one keys/two; do echo $f > app/$f; done; "
        "chmod 755 . app; chmod 644 app/open; chmod 600 app/closed; chmod 700 app/keys");
  }

  void in_opt(std::string_view script) { project.sh(fmt::format("cd {}; {}", project.outside(), script)); }

  /// In a user namespace of its own, as in a container, root cannot make an ID-mapped mount.
  void serve_covered(bool in_container, const std::vector<std::string>& flags = {}) {
    daemon.reset();
    daemon.emplace(project, flags,
                   std::vector<std::string>{"unshare", in_container ? "-Urm" : "-m", "sh", "-c",
                                            R"(mount --bind "$0" /opt && exec "$@")", project.outside(),
                                            support::cordon_program()});
  }

  std::string readable() {
    return expect_works("cd /opt/app; cat open closed keys/one keys/two new || true");
  }
};

TEST_F(RootsOpt, ShowsOnlyWhatTheWorldCanRead) {
  for (const bool in_container : {false, true}) {
    serve_covered(in_container, {"--sandbox", "off"});
    EXPECT_EQ(readable(), "open\nclosed\nkeys/one\nkeys/two\n");
    serve_covered(in_container);
    EXPECT_EQ(readable(), "open\n");
    expect_works("cp -a /opt/app/open /usr/bin/env .");
    serve_covered(in_container, {"--allow-read", "/opt/app/keys/one", "--allow-read", "/opt/app/closed"});
    EXPECT_EQ(readable(), "open\nclosed\nkeys/one\n");
  }
}

TEST_F(RootsOpt, HidesANewPrivateFileAtOnce) {
  serve_covered(false);
  if (expect_works("stat -c %u /opt") == "0\n") GTEST_SKIP() << "this filesystem has no ID-mapped mounts";
  in_opt("umask 077; echo new > app/new");
  EXPECT_EQ(readable(), "open\n");
  in_opt("chmod o+r app/new");
  EXPECT_EQ(readable(), "open\nnew\n");
}

TEST_F(RootsOpt, ForgetsASavedPrivateFileThatHasBeenOpenedUp) {
  serve_covered(true);
  EXPECT_EQ(readable(), "open\n");
  in_opt("chmod o+r app/closed");
  serve_covered(true);
  EXPECT_EQ(readable(), "open\nclosed\n");
}

}  // namespace
}  // namespace cordon
