// A forge on the loopback, behind TLS and a made-up token: Git repositories, files, and an API that echoes.

#pragma once

#include <list>

#include "sandbox/proxy/credentials.h"
#include "support/forge_server.h"
#include "support/sandbox_fixture.h"

namespace cordon {

/// 127.0.0.2 stands for a remote host: it is the machine's loopback, but NO_PROXY does not cover it.
class Forge : public Sandbox {
 protected:
  static constexpr std::string_view token = "ghp_madeUp+token/0123456789abcdefghijklmn";

  struct Site {
    support::Child& process;
    uint16_t port = 0;
    std::string url;

    /// Since the last call.
    std::string requests() {
      const std::string all = process.errors();
      return all.substr(std::exchange(told, all.size()));
    }
    size_t told = 0;
  };

  void SetUp() override {
    REQUIRE_OR_SKIP(support::on_path("python3") && support::on_path("curl"), "python3 or curl is missing");
    support::write_file(project.home() + "/forge.py", support::forge_server);
    support::write_file(project.home() + "/accepted", token);
    support::write_file(token_file(), fmt::format("{}\n", token));
    support::write_file(project.outside() + "/hello", "hello\n");
    support::write_file(project.outside() + "/public/hello", "hello\n");
    project.sh(R"(cd ~; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
      $new -subj /CN=authority -out authority.pem -keyout authority.key
      $new -subj /CN=forge -CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE -out forge.pem -keyout forge.key \
        -addext "subjectAltName=IP:127.0.0.2,IP:127.0.0.3,DNS:localhost,DNS:*.forge.test")");
    project.environment["SSL_CERT_FILE"] = project.home() + "/authority.pem";
    forge.emplace(start_site("127.0.0.2"));
  }

  /// Serves project.outside().
  Site start_site(const std::string& address) {
    const std::string home = project.home();
    support::Child& process = servers.emplace_back(
        std::vector<std::string>{"python3", home + "/forge.py", address, home + "/accepted",
                                 home + "/forge.pem", home + "/forge.key"},
        project.environment, project.outside());
    const std::string port = process.read_line();
    return {process, static_cast<uint16_t>(std::stoi(port)), fmt::format("https://{}:{}", address, port)};
  }

  /// Names below forge.test then lead to the forge, and are never looked up outside.
  void route_every_name_to_the_forge() {
    project.environment["all_proxy"] = fmt::format("http://127.0.0.2:{}", forge->port);
  }

  std::string token_file() const { return project.home() + "/token"; }

  proxy::Credential credential() const {
    return {.name = "forge",
            .hosts = {{"127.0.0.2", forge->port}},
            .source = {proxy::Source::Kind::file, token_file()}};
  }

  void store(const std::vector<proxy::Credential>& credentials) const {
    support::write_file(proxy::credentials_file(project.home() + "/.config"),
                        proxy::credentials_text(credentials));
  }

  void serve_trusted() { serve({"--permission-mode", "trusted"}); }

  /// Answers the one request that waits.
  void approve(std::vector<std::string> how = {}) const {
    how.insert(how.begin(), {"permissions", "approve"});
    const support::Finished answered = project.cordon(how);
    ASSERT_EQ(answered.status, 0) << answered;
  }

  std::list<support::Child> servers;
  std::optional<Site> forge;
};

}  // namespace cordon
