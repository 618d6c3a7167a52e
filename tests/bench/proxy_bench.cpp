// What the proxy costs, beside a command in the machine's own network that holds the token itself.
#include <cstdlib>

#include <fmt/core.h>

#include "base/text.h"
#include "harness.h"
#include "sandbox/proxy/credentials.h"
#include "subjects.h"
#include "support/forge_server.h"
#include "support/machine.h"
#include "support/processes.h"

namespace cordon::bench {
namespace {

constexpr std::string_view bench_token = "made-up-token-0123456789";

/// Points each package of the lock file at a copy from npm's cache.
constexpr std::string_view fill_registry = R"(
import base64, json, shutil, sys
lock = json.load(open("package-lock.json"))
for package in lock["packages"].values():
    if "integrity" not in package: continue
    digest = base64.b64decode(package["integrity"][7:]).hex()
    package["resolved"] = f"{sys.argv[1]}/{digest}.tgz"
    try: shutil.copy(f"{sys.argv[2]}/_cacache/content-v2/sha512/{digest[:2]}/{digest[2:4]}/{digest[4:]}", f"../outside/{digest}.tgz")
    except FileNotFoundError: assert package.get("optional"), package
json.dump(lock, open("package-lock.json", "w"))
)";

constexpr std::string_view hold_connections = R"(
import http.client, os, resource, ssl, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
context, held = ssl.create_default_context(), []
for _ in range(int(sys.argv[2])):
    held.append(http.client.HTTPSConnection(os.environ["https_proxy"][7:], context=context))
    held[-1].set_tunnel(sys.argv[1][8:])
    held[-1].request("GET", "/public/hello")
    assert held[-1].getresponse().read() == b"hello"
print("held", flush=True)
time.sleep(600)
)";

/// One server, and a daemon for each way to it.
struct Ways {
  Ways() {
    support::write_file(project.home() + "/token", bench_token);
    support::write_file(project.outside() + "/public/hello", "hello");
    project.sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=forge "
        "-addext subjectAltName=DNS:localhost -out forge.pem -keyout ~/forge.key 2>&1");
    project.environment["SSL_CERT_FILE"] = project.environment["GIT_SSL_CAINFO"] = project.path("forge.pem");
    server.emplace(std::vector<std::string>{"python3", "-c", std::string(support::forge_server), "127.0.0.1",
                                            project.home() + "/token", project.path("forge.pem"),
                                            project.home() + "/forge.key"},
                   project.environment, project.outside());
    const auto port = parse_integer<uint16_t>(server->read_line()).value();
    url = fmt::format("https://localhost:{}", port);
    direct.emplace(project, std::vector<std::string>{"--permission-mode", "dangerous", "--history", "off"});
    tunnelled.emplace(project, std::vector<std::string>{"--permission-mode", "trusted", "--history", "off",
                                                        "--allow-host", "localhost"});
    project.environment["XDG_CONFIG_HOME"] = project.home() + "/with-credential";
    support::write_file(
        proxy::credentials_file(project.environment["XDG_CONFIG_HOME"]),
        proxy::credentials_text({{.name = "forge",
                                  .hosts = {{"localhost", port}},
                                  .source = {proxy::Source::Kind::file, project.home() + "/token"}}}));
    injected.emplace(project, std::vector<std::string>{"--permission-mode", "trusted", "--history", "off"});
  }

  /// `cmd` has {} where the token's option goes. It works in /tmp/bench, which is in memory for all three.
  void time(const std::string& work, const std::string& cmd, const std::string& token_option, int rounds) {
    const auto side = [&](std::string name, support::Daemon& daemon, const std::string& option) {
      Side made = command_in(std::move(name), daemon,
                             "cd /tmp/bench; unset no_proxy NO_PROXY; " + replaced(cmd, "{}", option));
      made.prepare = [&daemon] {
        daemon.exec("rm -rf /tmp/bench; mkdir /tmp/bench; cp package*.json /tmp/bench");
      };
      return made;
    };
    const auto medians =
        compare({.work = work,
                 .sides = {side("with a credential", *injected, ""), side("direct", *direct, token_option),
                           side("through a tunnel", *tunnelled, token_option)},
                 .rounds = rounds});
    expect_at_most(work + " with a credential ÷ direct", medians[0] / medians[1], 1.15);
    expect_at_most(work + " through a tunnel ÷ direct", medians[2] / medians[1], 1.15);
  }

  support::Project project;
  std::optional<support::Child> server;
  std::string url;
  std::optional<support::Daemon> direct;
  std::optional<support::Daemon> tunnelled;
  std::optional<support::Daemon> injected;
};

double megabytes_of_proxy(pid_t process) {
  double sum =
      support::proc_file(process, "comm") == "cordon-proxy\n" ? megabytes_in(process, "status", "VmRSS") : 0;
  for (const pid_t child : support::children_of(process)) sum += megabytes_of_proxy(child);
  return sum;
}

void measure_connections(Ways& ways, support::Daemon& daemon, std::string_view how) {
  const pid_t process = daemon.process().pid();
  const double before = megabytes_in(process, "status", "VmRSS");
  const support::Reply held =
      daemon.exec(fmt::format("python3 hold.py {} 1000", ways.url), {{"wait_for", "held"}});
  if (held.str("stdout") != "held\n") throw std::runtime_error(held.text());
  expect_at_most(fmt::format("MB of the proxy, and of the daemon's growth, with 1,000 connections {}", how),
                 megabytes_of_proxy(process) + megabytes_in(process, "status", "VmRSS") - before, 50);
  daemon.call("kill_command", {{"command_id", held.str("command_id")}});
}

const Group proxy_group("proxy", [] {
  Ways ways;
  const support::Project& project = ways.project;
  const support::Finished cache = support::run(
      {"npm", "config", "get", "cache"}, {{"PATH", std::getenv("PATH")}, {"HOME", std::getenv("HOME")}}, "/");
  project.write("fill.py", fill_registry);
  project.write("hold.py", hold_connections);
  project.sh(
      fmt::format("git clone -q --bare --no-local {0} ../outside/cordon.git; cp "
                  "{0}/tests/bench/peers/package*.json .; python3 fill.py {1} {2}",
                  support::source_folder(), ways.url, trim(cache.output)));

  ways.time("git clone", "git {} clone -q " + ways.url + "/cordon.git && git -C cordon rev-parse HEAD",
            fmt::format("-c 'http.extraHeader=Authorization: Bearer {}'", bench_token), 9);
  ways.time("npm ci",
            "npm ci {} --cafile $SSL_CERT_FILE --fetch-retries 0 --cache cache --ignore-scripts --no-audit "
            "--no-fund --silent && ls node_modules",
            fmt::format("--{}/:_authToken={}", ways.url.substr(ways.url.find('/')), bench_token), 9);
  measure_connections(ways, *ways.injected, "that have a credential");
  measure_connections(ways, *ways.tunnelled, "in tunnels");
});

}  // namespace
}  // namespace cordon::bench
