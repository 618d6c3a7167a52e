#include <sys/syscall.h>

#include <filesystem>
#include <set>

#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "port.h"
#include "support/daemon.h"
#include "support/killing.h"
#include "support/machine.h"

// A script stands in for systemctl here. tests/guest/service has the same steps under a real manager.
namespace cordon {
namespace {

using support::read_file;
using support::Reply;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr const char* shipped_service =
#include "service_template.inc"
    ;
constexpr const char* shipped_socket =
#include "socket_template.inc"
    ;

/// It records its calls, and fails for the verb in the file `fail`.
constexpr const char* systemctl_script = R"sh(#!/bin/sh
here=${0%/*} units=$HOME/.config/systemd/user
shift
echo "$*" >>"$here/calls"
if [ "$1" = "$(cat "$here/fail" 2>/dev/null)" ]; then echo "refused to $1" >&2; exit 1; fi
case $1 in
  show) printf 'FragmentPath=%s\nActiveState=active\nMainPID=42\nUnitFileState=enabled\n' "$units/$3" ;;
  enable) mkdir -p "$units/sockets.target.wants" && ln -sf "$units/$2" "$units/sockets.target.wants/" ;;
esac
)sh";

class ServiceInstall : public testing::Test {
 protected:
  void SetUp() override {
    support::write_file(bin + "/systemctl", systemctl_script, 0755);
    support::write_file(bin + "/journalctl", "#!/bin/sh\necho 'the logged cause'\n", 0755);
    project.environment["PATH"] = bin + ":" + project.environment["PATH"];
  }

  support::Finished run(const std::string& verb, Words flags = {}) const {
    flags.insert(flags.begin(), {"service", verb});
    return project.cordon(flags);
  }

  Reply service(const std::string& verb, Words flags = {}) const {
    flags.emplace_back("--json");
    return Reply({{"structuredContent", boost::json::parse(run(verb, flags).output)}});
  }

  void expect_refused(const Words& flags, const std::string& cause) const {
    const std::string before = home_files();
    const support::Finished finished = run("install", flags);
    EXPECT_NE(finished.status, 0);
    EXPECT_THAT(finished.errors, HasSubstr(cause));
    EXPECT_EQ(home_files(), before);
  }

  /// Every name in the home folder, and the digests of the units and their environment.
  std::string home_files() const {
    return project.sh(
        "cd; find . | sort; find . -type f '(' -name 'cordon@*' -o -name '*.env' ')' -exec sha256sum {} "
        "+ | sort");
  }

  std::string unit_path(const Reply& installed, const std::string& kind) const {
    return fmt::format("{}/.config/systemd/user/{}", project.home(), installed.str(kind + "_unit"));
  }

  std::string calls() const { return project.sh(fmt::format("cat '{0}/calls'; : >'{0}/calls'", bin)); }
  void make_fail(const std::string& verb) const { support::write_file(bin + "/fail", verb); }

  /// systemd's own account of the units, which must give it no complaint.
  std::string verify(const Words& files) const {
    support::Environment environment = project.environment;
    environment["XDG_RUNTIME_DIR"] = project.outside();
    Words argv{"systemd-analyze", "--user", "--man=no", "verify"};
    argv.insert(argv.end(), files.begin(), files.end());
    const support::Finished finished = support::run(argv, environment, project.outside());
    EXPECT_EQ(finished.status, 0) << finished.errors;
    EXPECT_THAT(finished.errors, Not(HasSubstr("cordon@")));
    environment["SYSTEMD_LOG_LEVEL"] = "debug";
    return support::run(argv, environment, project.outside()).output;
  }

  support::Project project;
  std::string bin = project.outside() + "/bin";
};

TEST_F(ServiceInstall, TheShippedUnitsPassVerification) {
  REQUIRE_OR_SKIP(support::on_path("systemd-analyze"), "needs systemd");
  // An installation has `cordon` where systemd looks.
  std::string unit = shipped_service;
  unit.replace(unit.find("=:cordon "), 9, fmt::format("=\":{}\" ", support::cordon_program()));
  support::write_file(project.outside() + "/cordon@.service", unit);
  support::write_file(project.outside() + "/cordon@.socket", shipped_socket);
  EXPECT_THAT(verify({"./cordon@srv-app.service", "./cordon@srv-app.socket"}),
              HasSubstr(" serve --workspace /srv/app\n"));
}

TEST_F(ServiceInstall, SystemdReadsAnOddPathBackAsItWas) {
  REQUIRE_OR_SKIP(support::on_path("systemd-analyze"), "needs systemd");
  const std::string parent = project.workspace;
  project.workspace += "/.a b%h 'é' \"$HOME\"\nUser=x\\";
  project.write("file", "");
  const Reply installed = service("install", {"--allow-read", "data", "--read-only-workspace"});
  ASSERT_TRUE(installed.ok()) << installed;
  const std::string account = verify({unit_path(installed, "service"), unit_path(installed, "socket")});
  const std::string quoted = parent + R"(/.a b%h 'é' \"\$HOME\"\nUser=x\\)";
  EXPECT_THAT(account, HasSubstr(fmt::format(
                           R"( serve --workspace "{0}" --host 127.0.0.1 --port {1} --read-only-workspace )"
                           R"(--allow-read "{0}/data" --auth-mode bearer)",
                           quoted, installed.number("port"))));
  EXPECT_THAT(account, HasSubstr(fmt::format("ListenStream: 127.0.0.1:{}\n", installed.number("port"))));
  EXPECT_EQ(service("status").str("services/0/workspace"), project.workspace);
}

TEST_F(ServiceInstall, SecretsStayOutOfTheUnits) {
  project.environment.insert({{"NPM_TOKEN", "hush-1"},
                              {"https_proxy", "http://a:hush-2@proxy"},
                              {"AWS_SECRET", "unasked"},
                              {"CARGO_HOME", "/opt/cargo"},
                              {"CORDON_PERMISSION_MODE", "trusted"}});
  const Reply installed = service("install", {"--env", "NPM_TOKEN", "--env", "DATABASE=hush-3"});
  const std::string token = installed.str("token");
  EXPECT_EQ(installed.str("client/mcpServers/cordon/headers/Authorization"), "Bearer " + token);
  EXPECT_EQ(project.sh(fmt::format("grep -rlF -e '{}' -e unasked ~ '{}' || true", token, bin)), "");
  EXPECT_EQ(project.sh("grep -rl hush ~ | xargs stat -c %a"), "600\n");
  const std::string variables = project.sh("cat ~/.config/cordon/services/*.env");
  for (const char* part : {"hush-1", "hush-2", "hush-3", "CARGO_HOME=\"/opt/cargo\"", "MODE=\"trusted\""})
    EXPECT_THAT(variables, HasSubstr(part));
  EXPECT_THAT(variables, HasSubstr("\nPATH=\"" + project.environment["PATH"] + "\"\n"));
}

TEST_F(ServiceInstall, AFlagStillWinsOverAVariable) {
  project.environment["CORDON_OAUTH_MODE"] = "1";
  const Reply installed = service("install", {"--auth-mode", "bearer", "--oauth-token-ttl", "60"});
  EXPECT_THAT(read_file(unit_path(installed, "service")),
              HasSubstr(" --auth-mode bearer --oauth-token-ttl 60\n"));
}

TEST_F(ServiceInstall, BehindAProxyItSaysWhereItListens) {
  expect_refused({"--server-url", "https://ada:hush@cordon.example"}, "--server-url must be");
  const std::string output =
      run("install", {"--server-url", "https://Cordon.example:443/", "--oauth-mode"}).output;
  const std::string address =
      fmt::format("listens  127.0.0.1:{}\n", service("status").number("services/0/port"));
  EXPECT_THAT(output, testing::AllOf(HasSubstr("url      https://cordon.example/mcp\n"), HasSubstr(address),
                                     HasSubstr("OAuth needs only the URL")));
  EXPECT_THAT(run("status").output, HasSubstr(address));
}

TEST_F(ServiceInstall, ALibraryPathIntoTheWorkspaceReachesOnlyCommands) {
  const auto variables_with = [&](const std::string& library_path) {
    project.environment["LD_LIBRARY_PATH"] = library_path;
    EXPECT_TRUE(service("install").ok());
    return project.sh("cat ~/.config/cordon/services/*.env");
  };
  EXPECT_THAT(variables_with("/opt/lib"), HasSubstr("\nLD_LIBRARY_PATH="));
  const std::string variables = variables_with("/opt/lib:" + project.path("build"));
  EXPECT_THAT(variables, Not(HasSubstr("LD_LIBRARY_PATH=")));
  EXPECT_THAT(variables, testing::ContainsRegex("CORDON_SHELL_ENV_SET=[^\n]*LD_LIBRARY_PATH[^\n]*/build"));

  // Through a link to the workspace, to a folder that a command could make or a link that it could change.
  project.sh(fmt::format("ln -s {} {}/link; ln -s /usr venv", project.workspace, project.outside()));
  for (const char* below : {"/link/build/lib", "/link/venv/lib"})
    EXPECT_THAT(variables_with(project.outside() + below), Not(HasSubstr("LD_LIBRARY_PATH="))) << below;
}

TEST_F(ServiceInstall, InstallingAgainSaysWhatChangedAndKeepsPortAndToken) {
  const Reply first = service("install");
  const std::string before = home_files();
  calls();
  const support::Finished same = run("install");
  EXPECT_THAT(same.output, testing::StartsWith("Nothing changed"));
  EXPECT_THAT(calls(), Not(HasSubstr("restart")));
  EXPECT_EQ(home_files(), before);

  project.environment["PATH"] += ":/opt/new";
  const Reply changed = service("install", {"--allow-network"});
  EXPECT_THAT(changed.str("changes/0"), HasSubstr("flags: --allow-network"));
  EXPECT_EQ(changed.str("changes/1"), "variables: PATH");
  EXPECT_EQ(changed.str("url"), first.str("url"));
  EXPECT_TRUE(changed.at("token").is_null());
  EXPECT_THAT(calls(), HasSubstr("restart " + first.str("service_unit")));
  EXPECT_NE(service("install", {"--new-token"}).str("token"), first.str("token"));
}

TEST_F(ServiceInstall, APortThatIsTakenIsPassedOverOrRefused) {
  const auto usual = static_cast<uint16_t>(service("install").number("port"));
  service("uninstall");
  const ReservedPort taken(usual);
  taken.listen();
  expect_refused({"--port", taken.text()}, "choose another --port");
  const int64_t other = service("install").number("port");
  EXPECT_NE(other, usual);

  // This service does not listen, and the port is still its own.
  project.write("second/file", "");
  expect_refused({"--workspace", "second", "--port", std::to_string(other)},
                 "The service of " + project.workspace);
}

TEST_F(ServiceInstall, UninstallRemovesWhatInstallMadeEvenWhenTheWorkspaceHasGone) {
  project.write("app/file", "");
  const Reply kept = service("install");
  const Reply installed = service("install", {"--workspace", "app"});
  EXPECT_THAT(project.cordon({"token", "list", "--workspace", "app"}).output, HasSubstr("service"));
  std::filesystem::remove_all(project.path("app"));
  EXPECT_THAT(service("status", {"--all"}).str("services/1/problems/0"), HasSubstr("/app is gone"));

  const Reply removed = service("uninstall", {"--workspace", "app"});
  EXPECT_EQ(removed.at("removed").as_array().size(), 4U);
  EXPECT_TRUE(removed.flag("token_revoked"));
  EXPECT_THAT(calls(), HasSubstr("stop " + installed.str("socket_unit")));
  EXPECT_THAT(home_files(), Not(HasSubstr("cordon@app")));
  project.write("app/file", "");
  EXPECT_THAT(project.cordon({"token", "list", "--all", "--workspace", "app"}).output, HasSubstr("revoked"));
  EXPECT_EQ(run("uninstall", {"--workspace", "app"}).status, 0);
  EXPECT_EQ(run("status", {"--workspace", "app"}).status, 1);
  EXPECT_EQ(run("status").status, 0);
  EXPECT_TRUE(service("status").flag("services/0/has_token"));
}

TEST_F(ServiceInstall, AFailureLeavesThingsAsTheyWere) {
  for (const char* verb : {"daemon-reload", "enable"}) {
    make_fail(verb);
    expect_refused({}, fmt::format("refused to {}", verb));
  }
  make_fail("start");
  expect_refused({}, "the logged cause");
  make_fail("restart");
  ASSERT_TRUE(service("install").ok());
  expect_refused({"--allow-network", "--env", "A=b", "--new-token"}, "keeps its earlier settings");
}

TEST_F(ServiceInstall, AFileThatCannotBeRemovedLeavesTheOthersInstalled) {
  ASSERT_TRUE(service("install").ok());
  project.sh("cd ~/.config/cordon/services; name=$(ls); rm $name; mkdir $name");
  const std::string before = home_files();
  EXPECT_NE(run("uninstall").status, 0);
  EXPECT_EQ(home_files(), before);
}

TEST_F(ServiceInstall, AKillAtAnyStepLeavesAllFilesOldOrAllNew) {
  const auto versions = [&] {
    return project.sh(
        "cd ~/.config; for file in $(find . -type f); do grep -c -m1 -e 'allow-network' -e 'hush' "
        "$file || true; done | tr -d '\\n'");
  };
  const Words changing{"service", "install", "--allow-network", "--env", "A=hush"};
  const std::set<uint64_t> steps{SYS_fsync, SYS_renameat2, SYS_unlinkat};
  std::set<std::string> outcomes;
  ASSERT_TRUE(service("install").ok());
  for (int step = 1; !HasFailure() && support::killed_at(project, changing, steps, step); ++step) {
    // It has nothing to remove, and only recovers.
    EXPECT_EQ(run("uninstall", {"--workspace", project.outside()}).status, 0) << step;
    outcomes.insert(versions());
    ASSERT_TRUE(service("install").ok()) << step;
  }
  EXPECT_THAT(outcomes, testing::ElementsAre("000", "111"));
}

TEST_F(ServiceInstall, ModesAreExactWhateverTheUmaskAndTheOldFiles) {
  const std::string modes = "cd ~/.config; stat -c %a . systemd/user systemd/user/cordon@* cordon/services/*";
  project.sh(fmt::format("umask 027; '{}' service install", support::cordon_program()));
  EXPECT_EQ(project.sh(modes), "700\n700\n644\n644\n600\n");
  project.sh("chmod 644 ~/.config/cordon/services/*");
  ASSERT_TRUE(service("install", {"--env", "A=hush"}).ok());
  EXPECT_EQ(project.sh(modes), "700\n700\n644\n644\n600\n");
}

TEST_F(ServiceInstall, LinkedFoldersAreFollowedAndALinkedFileIsNotWrittenThrough) {
  project.sh(
      "cd; mkdir -p dotfiles/config dotfiles/systemd; ln -s dotfiles/config .config;"
      "ln -s ../systemd .config/systemd");
  ASSERT_TRUE(service("install").ok());
  project.sh(
      "cd ~/.config/cordon/services; name=$(ls); mv $name ~/dotfiles/kept; ln -s ~/dotfiles/kept $name");
  const std::string links = "cd; find . -type l -printf '%p %l\\n' | sort; cat dotfiles/kept";
  const std::string before = project.sh(links);
  EXPECT_THAT(run("install").output, testing::StartsWith("Nothing changed"));
  make_fail("restart");
  expect_refused({"--env", "A=hush"}, "keeps its earlier settings");
  EXPECT_EQ(project.sh(links), before);

  make_fail("");
  ASSERT_TRUE(service("install", {"--env", "A=hush"}).ok());
  EXPECT_THAT(project.sh("grep -rl hush ~"), testing::MatchesRegex("[^\n]*/services/[^\n]*env\n"));
  EXPECT_EQ(service("uninstall").at("removed").as_array().size(), 4U);
  EXPECT_EQ(project.sh("cd ~/dotfiles; find . ! -type d | sort"), "./config/systemd\n./kept\n");
}

TEST_F(ServiceInstall, WithoutAManagerNothingIsMadeAndUninstallStillWorks) {
  REQUIRE_OR_SKIP(support::on_path("systemctl"), "needs systemd");
  const support::Environment with_manager = project.environment;
  const support::Environment without{
      {"HOME", project.home()}, {"PATH", "/usr/bin:/bin"}, {"XDG_RUNTIME_DIR", project.outside()}};
  project.environment = without;
  expect_refused({}, "No systemd user manager");

  project.environment = with_manager;
  ASSERT_TRUE(service("install").ok());
  project.environment = without;
  EXPECT_EQ(service("status").str("services/0/state"), "unknown");
  EXPECT_THAT(service("uninstall").str("warnings/0"), HasSubstr("systemctl --user stop"));
  EXPECT_THAT(home_files(), Not(HasSubstr("cordon@")));
}

TEST_F(ServiceInstall, WhatCannotMakeASafeServiceIsRefused) {
  expect_refused({"--stdio"}, "speaks HTTP");
  expect_refused({"--auth-token", "a-token-on-the-command-line"}, "--auth-token-file");
  expect_refused({"--auth-mode", "none"}, "always asks for a token");
  expect_refused({"--allow-write", support::programs_folder()}, "would run it outside the sandbox");
  expect_refused({"--workspace", support::programs_folder()}, "would run it outside the sandbox");
  expect_refused({"--allow-write", project.home() + "/.config/systemd"}, "could change the service");
  expect_refused({"--allow-read", "/opt/caf\xE9"}, "only UTF-8");
  project.environment["XDG_CONFIG_HOME"] = project.home() + "/elsewhere";
  expect_refused({}, "does not read");
}

TEST_F(ServiceInstall, AUnitFolderThatWouldBeMadeInTheWorkspaceIsRefused) {
  project.sh(fmt::format("mkdir -p systemd ~/.config; ln -s {} ~/.config/", project.path("systemd")));
  expect_refused({}, "could change the service");
}

TEST_F(ServiceInstall, ASystemctlInTheWorkspaceIsNotRun) {
  project.write(".venv/bin/systemctl", "#!/bin/sh\ntouch ran\n", 0755);
  project.environment["PATH"] = project.path(".venv/bin:") + project.environment["PATH"];
  for (const char* verb : {"install", "status", "uninstall"}) EXPECT_EQ(run(verb).status, 0) << verb;
  EXPECT_FALSE(support::exists(project.path("ran")));
}

TEST_F(ServiceInstall, UnitsAndTokensOfOthersAreLeftAlone) {
  const std::string socket = unit_path(service("install"), "socket");
  std::string text = read_file(socket);
  service("uninstall");
  project.cordon({"token", "create", "service"});
  expect_refused({}, "--new-token");

  support::write_file(socket, text.replace(text.find("\"format\":1"), 10, "\"format\":2"));
  expect_refused({}, "a newer Cordon");
  EXPECT_THAT(run("uninstall").errors, HasSubstr("a newer Cordon"));
  support::write_file(socket, "[Socket]\nListenStream=1234\n");
  expect_refused({}, "did not write");
}

}  // namespace
}  // namespace cordon
