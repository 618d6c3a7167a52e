#pragma once

#include <string>
#include <vector>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/text.h"
#include "http_client/client.h"
#include "support/daemon.h"
#include "support/machine.h"
#include "support/project.h"

namespace cordon {

inline constexpr std::string_view http_ping = R"({"jsonrpc":"2.0","id":1,"method":"ping"})";
inline constexpr std::string_view get_card = "GET /.well-known/mcp.json HTTP/1.1\r\nHost: localhost\r\n\r\n";

/// No header for an empty token.
inline http_client::Headers bearer(const std::string& token) {
  return {{"Authorization", token.empty() ? "" : "Bearer " + token}};
}

inline std::string tool_call_text(std::string_view tool, boost::json::object arguments,
                                  boost::json::object meta = {}) {
  const boost::json::object params{
      {"name", tool}, {"arguments", std::move(arguments)}, {"_meta", std::move(meta)}};
  return boost::json::serialize(
      boost::json::object{{"jsonrpc", "2.0"}, {"id", 1}, {"method", "tools/call"}, {"params", params}});
}

/// `cordon token create`, which throws where it fails.
inline std::string make_token(const support::Project& project, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"token", "create"});
  const support::Finished made = project.cordon(arguments);
  if (made.status != 0) throw std::runtime_error(made.errors);
  return std::string(trim(made.output));
}

/// Writes NAME.crt and NAME.key outside the workspace, for 127.0.0.1, and gives their path without the
/// suffix.
inline std::string make_certificate(const support::Project& project, const std::string& name) {
  std::string stem = project.outside() + "/" + name;
  project.sh(fmt::format(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={0} "
      "-addext subjectAltName=IP:127.0.0.1 -keyout {1}.key -out {1}.crt",
      name, stem));
  return stem;
}

/// Posts `body` with curl, which trusts `certificate` alone.
inline support::Finished post_over_tls(const support::Project& project, uint16_t port,
                                       const std::string& certificate, std::string_view body,
                                       std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"curl", "-sS", "--cacert", certificate, "-H", "Content-Type: application/json",
                             "--data-binary", "@-", fmt::format("https://127.0.0.1:{}/mcp", port)});
  return support::run(more, project.environment, project.workspace, body);
}

/// The real binary, serving a project on a free port.
struct HttpDaemon {
  /// `launcher` is a program that then becomes the daemon, such as setsid.
  explicit HttpDaemon(const support::Project& project, std::vector<std::string> flags = {},
                      const char* launcher = nullptr)
      : process(with_program(std::move(flags), launcher), project.environment, project.workspace) {
    support::eventually([&] { return (port = http_client::port_in(process.errors())) != 0; });
  }

  int ping(const std::string& token) const {
    return http_client::Client(port).post(http_ping, bearer(token)).status;
  }

  http_client::Response get(std::string_view path, http_client::Headers headers = {}) const {
    headers.try_emplace("Host", "localhost");
    std::string request = fmt::format("GET {} HTTP/1.1\r\n", path);
    for (const auto& [name, value] : headers) request += fmt::format("{}: {}\r\n", name, value);
    return http_client::Client(port).exchange(request + "\r\n");
  }

  support::Reply call(const std::string& token, std::string_view tool,
                      boost::json::object arguments = {}) const {
    const std::string text = tool_call_text(tool, std::move(arguments));
    return support::Reply(http_client::Client(port).post(text, bearer(token)).at("result").as_object());
  }

  static std::vector<std::string> with_program(std::vector<std::string> flags, const char* launcher) {
    flags.insert(flags.begin(), {support::cordon_program(), "--port", "0"});
    if (launcher != nullptr) flags.insert(flags.begin(), launcher);
    return flags;
  }

  support::Child process;
  uint16_t port = 0;
};

}  // namespace cordon
