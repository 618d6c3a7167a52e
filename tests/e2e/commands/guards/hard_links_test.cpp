#include <sys/inotify.h>

#include <array>
#include <filesystem>

#include "fixture.h"
#include "npm_packages.h"

namespace cordon {
namespace {

using testing::HasSubstr;
using testing::Not;

/// `../outside/store` stands for a package manager's store. Its file `f` holds "original".
class HardLinks : public PathClasses {
 protected:
  void SetUp() override {
    project.write(".gitignore", "node_modules\n/build\n/data\n/script.sh\n");
    PathClasses::SetUp();
    support::write_file(stored(), "original\n");
  }

  std::string stored() const { return project.outside() + "/store/f"; }
  void link(const std::string& path) const {
    project.sh(fmt::format("mkdir -p \"$(dirname {0})\"; ln ../outside/store/f {0}", path));
  }
  /// More folders than get a watch, so that none is left for those further down.
  void install_many_packages() const {
    project.sh("mkdir -p node_modules/p{1..520} node_modules/deep/a/b/c; touch node_modules/.modules.yaml");
  }
  void expect_own_copy(const std::string& path) {
    EXPECT_EQ(expect_works(fmt::format("echo more >> {0}; cat {0}", path)), "original\nmore\n");
    EXPECT_EQ(support::read_file(stored()), "original\n");
  }
  void expect_read_only(const std::string& path) {
    EXPECT_THAT(inside("echo more >> " + path).errors, HasSubstr("Read-only file system")) << path;
    EXPECT_EQ(support::read_file(stored()), "original\n");
  }
  /// Cordon then no longer reads the folders of dependencies that have no watch.
  void wait_for_the_note() const {
    ASSERT_TRUE(support::eventually([&] {
      std::error_code none_yet;
      for (const auto& state :
           std::filesystem::directory_iterator(project.home() + "/.local/state/cordon", none_yet)) {
        for (const auto& file : std::filesystem::directory_iterator(state.path() / "hard_links", none_yet)) {
          if (file.path().has_extension()) continue;
          if (support::read_file(file.path()).contains("checked")) return true;
        }
      }
      return false;
    }));
  }
};

TEST_F(HardLinks, AnAppendToADependencyLeavesTheStoreAlone) {
  link("node_modules/a/index.js");
  project.sh("echo more >> node_modules/a/index.js");
  ASSERT_EQ(support::read_file(stored()), "original\nmore\n");
  support::write_file(stored(), "original\n");

  expect_own_copy("node_modules/a/index.js");
  EXPECT_EQ(expect_works("ls -A node_modules/a; rm -rf node_modules"), "index.js\n");
}

TEST_F(HardLinks, TheCopyKeepsItsModeAndTheLinksInside) {
  for (const char* path : {"node_modules/a/f", "node_modules/b/f", "build/f"}) link(path);
  project.sh("chmod 551 build/f");
  EXPECT_EQ(
      expect_works("stat -c '%a %h' build/f; chmod 600 build/f; echo more >> build/f; cat node_modules/b/f"),
      "551 3\noriginal\nmore\n");
  EXPECT_EQ(project.sh("stat -c '%a %h' ../outside/store/f; cat ../outside/store/f"), "551 1\noriginal\n");
}

TEST_F(HardLinks, TheCopyKeepsItsTime) {
  link("build/f");
  project.sh("touch -d @1000000000.5 build/f");
  EXPECT_EQ(expect_works("stat -c '%h %.1Y' build/f"), "1 1000000000.5\n");
}

TEST_F(HardLinks, LinksWithinTheWorkspaceStay) {
  install_many_packages();
  project.write("node_modules/deep/a/b/c/f", "");
  expect_works("ln src/main.c node_modules/p1/main.c; ln node_modules/deep/a/b/c/f src/f");
  EXPECT_EQ(
      expect_works("echo new | tee src/main.c > src/f; cat node_modules/p1/main.c node_modules/deep/a/b/c/f"),
      "new\nnew\n");
}

TEST_F(HardLinks, NoSymlinkIsFollowed) {
  project.sh(
      "ln ../outside/store/f ../outside/store/g; mkdir node_modules; ln -s ../../outside/store "
      "node_modules/a");
  project.sh(
      "ln -s ../../outside/store/f node_modules/f; ln -s ../../outside/store/f node_modules/.cordon-copy");
  link("node_modules/g");
  expect_own_copy("node_modules/g");
  EXPECT_EQ(project.sh("stat -c %h ../outside/store/*; stat -c %F node_modules/f"), "2\n2\nsymbolic link\n");
}

TEST_F(HardLinks, AnInstallBetweenTwoCommandsIsNoticed) {
  expect_works("true");
  for (const char* path : {"node_modules/a/lib/f", "node_modules/a/lib/g",
                           "node_modules/.pnpm/b/node_modules/b/f", "packages/x/node_modules/@scope/c/f"}) {
    link(path);
    expect_own_copy(path);
  }
}

TEST_F(HardLinks, AnInstallThatIsStillRunningIsFollowed) {
  install_many_packages();
  expect_works("true");
  project.sh("mkdir -p node_modules/new/lib");
  expect_works("true");
  link("node_modules/new/lib/f");
  expect_own_copy("node_modules/new/lib/f");
}

TEST_F(HardLinks, ALaterStartReadsPackagesOnlyAfterAnInstall) {
  install_many_packages();
  expect_works("true");
  wait_for_the_note();
  const Fd events(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(::inotify_add_watch(events.get(), project.path("node_modules/deep/a/b").c_str(), IN_OPEN), 0);
  const auto was_read = [&] {
    std::array<char, 4096> buffer;
    return ::read(events.get(), buffer.data(), buffer.size()) > 0;
  };
  serve();
  expect_works("true");
  EXPECT_FALSE(was_read());

  // pnpm can link a package again without any change at the top but its record.
  link("node_modules/deep/a/b/c/f");
  project.sh("touch node_modules/new; mv node_modules/new node_modules/.modules.yaml");
  expect_own_copy("node_modules/deep/a/b/c/f");
  EXPECT_TRUE(was_read());
}

TEST_F(HardLinks, AnInstallWhileNoDaemonRunsIsNoticed) {
  install_many_packages();
  expect_works("true");
  wait_for_the_note();
  daemon.reset();
  project.sh("rm -r node_modules/p7");
  link("node_modules/p7/lib/f");
  expect_own_copy("node_modules/p7/lib/f");
}

TEST_F(HardLinks, ALinkThatTheUserMadeStaysAndIsReadOnly) {
  link("conf/shared.ini");
  serve();
  const support::Reply refused = daemon->exec("echo more >> conf/shared.ini");
  EXPECT_NE(refused.number("exit_code"), 0);
  EXPECT_THAT(refused.each("diagnostics", "code"), testing::Contains("HARD_LINK_READ_ONLY"));
  EXPECT_THAT(daemon->exec("touch conf/other").text(), Not(HasSubstr("HARD_LINK")));
  EXPECT_NE(inside("chmod 600 conf/shared.ini").status, 0);
  project.sh("echo more >> conf/shared.ini");
  EXPECT_EQ(support::read_file(stored()), "original\nmore\n");

  project.sh("rm ../outside/store/f");
  expect_works("echo last >> conf/shared.ini");
}

TEST_F(HardLinks, APatchEndsTheLinkAndTheGuard) {
  link("shared.ini");
  expect_read_only("shared.ini");
  ASSERT_TRUE(patch("*** Update File: shared.ini\n@@\n-original\n+patched\n").ok());
  EXPECT_EQ(expect_works("echo more >> shared.ini; cat shared.ini"), "patched\nmore\n");
  EXPECT_EQ(support::read_file(stored()), "original\n");
}

TEST_F(HardLinks, MovingItsFolderDoesNotFreeALink) {
  link("conf/f");
  install_many_packages();
  expect_works("mkdir -p fake/objects; touch fake/HEAD; mv conf fake/objects");
  expect_read_only("fake/objects/conf/f");
  serve();
  expect_read_only("fake/objects/conf/f");
  expect_works("mv fake/objects/conf node_modules/deep/a/b/c");
  expect_own_copy("node_modules/deep/a/b/c/conf/f");
}

TEST_F(HardLinks, ClosingItsFolderDoesNotFreeALink) {
  link("conf/f");
  expect_works("mkdir -p node_modules/a; mv conf node_modules/a; chmod 0 node_modules/a/conf");
  inside("chmod 700 node_modules/a/conf; echo more >> node_modules/a/conf/f");
  EXPECT_EQ(support::read_file(stored()), "original\n");
}

TEST_F(HardLinks, AProjectThatIsALinkedCopyCanBeEdited) {
  project.sh(
      "mkdir ../outside/store/src; touch ../outside/store/src/{1..300}.c; cp -al ../outside/store/. .");
  expect_own_copy("f");
  expect_works("echo more >> src/300.c");
  EXPECT_EQ(support::read_file(project.outside() + "/store/src/300.c"), "");
}

TEST_F(HardLinks, ALinkedCopyOfTheProjectIsNoticed) {
  project.write("node_modules/a/f", "original\n");
  expect_works("true");
  project.sh("cp -al node_modules ../outside/copy");
  expect_own_copy("node_modules/a/f");
  EXPECT_EQ(support::read_file(project.outside() + "/copy/a/f"), "original\n");
}

TEST_F(HardLinks, ALinkedDataSetIsGuardedByItsFolder) {
  project.sh("touch ../outside/store/{1..300}.csv; mkdir data; cp -al ../outside/store data/set");
  project.write("data/set/.env", canary);
  expect_read_only("data/set/f");
  expect_works("touch data/results");
  expect_stopped("cat data/set/.env");
  EXPECT_EQ(project.sh("stat -c %h data/set/f"), "2\n");
}

TEST_F(HardLinks, LocalClonesKeepSharingTheirObjects) {
  project.sh(
      "git clone -q . ../outside/clone; git clone -q ../outside/clone build/a; git clone -q --bare . "
      "build/b.git");
  const std::string inodes =
      "find .git build -path '*/objects/*' -type f -links +3 -printf '%i %p\\n' | sort";
  const std::string before = project.sh(inodes);
  ASSERT_THAT(before, HasSubstr("build/b.git/objects"));
  EXPECT_EQ(expect_works(inodes), before);
  expect_works("git clone -q . build/c; echo more >> build/c/src/main.c");
}

TEST_F(HardLinks, OnlyWritablePlacesAreTouched) {
  link("node_modules/a/f");
  link("build/f");
  project.sh("ln src/main.c build/main.c");
  serve({"--read-only-workspace", "--allow-write", project.path("build")});
  expect_own_copy("build/f");
  expect_works("echo more >> build/main.c");
  EXPECT_EQ(project.read("src/main.c"), "int main;\n");
  EXPECT_EQ(project.sh("stat -c %h node_modules/a/f"), "2\n");
}

TEST_F(HardLinks, WithoutRoomForTheCopyTheFileIsReadOnly) {
  // A small disk that only the daemon has, with the workspace and the store on it.
  const std::string on_small_disk = R"(mount -t tmpfs -o size=1m none "$0"; cd "$0"
      mkdir -p work/node_modules; head -c 300000 /dev/zero > stored; ln stored work/node_modules/f
      head -c 500000 /dev/zero > work/filler; exec "$@")";
  const std::string disk = project.outside();
  project.workspace = disk + "/work";
  std::filesystem::create_directory(project.workspace);
  REQUIRE_OR_SKIP(support::run({"unshare", "-Urm", "true"}, project.environment, "/").status == 0,
                  "cannot make a user namespace");
  daemon.emplace(project, std::vector<std::string>(),
                 std::vector<std::string>{"unshare", "-Urm", "sh", "-ec", on_small_disk, disk,
                                          support::cordon_program()});

  const support::Reply refused = daemon->exec("echo more >> node_modules/f");
  EXPECT_NE(refused.number("exit_code"), 0) << refused;
  EXPECT_THAT(refused.each("diagnostics", "evidence"), testing::Contains(HasSubstr("No space left")));
  EXPECT_EQ(daemon->exec("stat -c '%h %s' node_modules/*; ls -A node_modules; rm filler").str("stdout"),
            "2 300000\nf\n");
  EXPECT_EQ(daemon->exec("echo more >> node_modules/f; stat -c '%h %s' node_modules/f").str("stdout"),
            "1 300005\n");
}

class HeavyToolchainLinks : public HardLinks {};

TEST_F(HeavyToolchainLinks, PnpmsStoreSurvivesAPatchedPackage) {
  REQUIRE_OR_SKIP(support::on_path("node"), "node is not installed");
  project.write(".npmrc", "offline=true\nupdate-notifier=false\npackage-import-method=hardlink\n");
  project.write("package.json", R"({"dependencies": {"dep": "file:dep.tgz"}})");
  project.write("package/package.json", R"({"name": "dep", "version": "1.0.0"})");
  project.write("package/index.js", "original\n");
  project.sh(fmt::format("tar czf dep.tgz package; cp -r {}/pnpm build", npm_packages()));
  const std::string install = "CI=1 node build/bin/pnpm.cjs install --no-frozen-lockfile";
  for (const char* flags : {"", " --force"}) {
    project.sh(install + flags);
    ASSERT_EQ(project.sh("stat -c %h node_modules/dep/index.js"), "2\n");
    expect_own_copy("node_modules/dep/index.js");
    project.sh("! grep -rx more ~/.local/share/pnpm");
  }
  EXPECT_EQ(expect_works("rm -rf node_modules; " + install + " > /dev/null; cat node_modules/dep/index.js"),
            "original\n");
}

}  // namespace
}  // namespace cordon
