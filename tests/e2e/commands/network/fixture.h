#pragma once

#include <list>

#include "support/sandbox_fixture.h"

namespace cordon {

/// Serves a folder, echoes a POST, and notes each request on stderr. As a proxy it answers for everyone.
inline constexpr std::string_view web_server = R"(
import http.server, socketserver, ssl, sys, urllib.parse

class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def log_request(self, *_):
        sys.stderr.write(f"{self.requestline} {self.headers['Proxy-Authorization']}\n")
    def translate_path(self, path):
        return super().translate_path(urllib.parse.urlsplit(path).path)
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
    def do_POST(self):
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

server = socketserver.ThreadingTCPServer((sys.argv[1], int(sys.argv[2])), Handler)
if sys.argv[3:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[3:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_address[1], flush=True)
server.serve_forever()
)";

/// 127.0.0.2 stands for a remote host: it is the machine's loopback, but NO_PROXY does not cover it.
class Network : public Sandbox {
 protected:
  struct Site {
    support::Child& process;
    std::string port;
    std::string url;
  };

  void SetUp() override {
    REQUIRE_OR_SKIP(support::on_path("python3") && support::on_path("curl"), "python3 or curl is missing");
    project.write("server.py", web_server);
    project.write("hello", "hello\n");
    support::write_file(project.outside() + "/hello", "hello\n");
  }

  /// Serves project.outside(). With `tls`, the workspace's cert.pem vouches for it.
  Site start_site(const std::string& address = "127.0.0.2", bool tls = false) {
    std::vector<std::string> argv{"python3", project.path("server.py"), address, "0"};
    if (tls) {
      project.sh(
          "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site "
          "-addext subjectAltName=IP:" +
          address + " -out cert.pem -keyout ~/site.key");
      argv.insert(argv.end(), {project.path("cert.pem"), project.home() + "/site.key"});
    }
    support::Child& process = sites.emplace_back(argv, project.environment, project.outside());
    const std::string port = process.read_line();
    return {process, port, fmt::format("{}://{}:{}", tls ? "https" : "http", address, port)};
  }

  void serve_trusted() { serve({"--permission-mode", "trusted", "--allow-host", "127.0.0.2"}); }

  std::list<support::Child> sites;
};

}  // namespace cordon
