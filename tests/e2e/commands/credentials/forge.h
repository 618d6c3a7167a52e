// A forge on the loopback, behind TLS and a made-up token: Git repositories, files, and an API that echoes.

#pragma once

#include <list>

#include "sandbox/proxy/credentials.h"
#include "support/sandbox_fixture.h"

namespace cordon {

/// It takes the token as Bearer, as Basic's password or in X-Key, and notes each request on stderr with who
/// sent it. As a proxy, it takes every CONNECT for itself, so that it can stand for any name.
inline constexpr std::string_view forge_server = R"py(
import base64, gzip, http.server, os, socketserver, ssl, subprocess, sys, urllib.parse

address, token_file, certificate, key = sys.argv[1:]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(certificate, key)

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    def log_message(self, *_): pass
    def setup(self):
        if self.request.recv(1, 2) == b"\x16":
            self.request = context.wrap_socket(self.request, server_side=True)
        super().setup()
    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.setup()
        self.close_connection = False
    def answer(self, status, body=b"", **fields):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **fields}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD": self.wfile.write(body)
    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline(), 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)
    def serve(self):
        body, url = self.body(), urllib.parse.urlsplit(self.path)
        path, sent = urllib.parse.unquote(url.path), self.headers.get("Authorization") or self.headers.get("X-Key") or ""
        login = base64.b64decode(sent[6:]).decode() if sent.startswith("Basic ") else "token:" + sent.split(" ")[-1]
        is_known = login.split(":", 1)[1] == open(token_file).read().strip()
        print(self.command, path, login.split(":")[0] if is_known else "stranger" if sent else "nobody", file=sys.stderr, flush=True)
        if path == "/away": return self.answer(302, Location=url.query)
        if not is_known and not path.startswith("/public/"): return self.answer(401, WWW_Authenticate='Basic realm="forge"')
        if path == "/echo": return self.echo(url.query, f"{self.headers}{login} {urllib.parse.quote(sent)}\n".encode(), sent)
        if ".git/" in path and "/lfs/" not in path: return self.git(path, url.query, body)
        if self.command not in ("GET", "HEAD"): return self.answer(200, b'{"data":{},"got":%d}' % len(body), Content_Type="application/json")
        file = "." + path + ("index.html" if path.endswith("/") else "")
        if not os.path.isfile(file): return self.answer(404)
        self.answer(200, open(file, "rb").read(), Content_Type="text/html" if file.endswith(".html") else "application/json")
    def echo(self, how, text, sent):
        if how in ("gzip", "br"): return self.answer(200, gzip.compress(text), Content_Encoding=how)
        if how != "slowly": return self.answer(200, text, X_Seen=sent, Set_Cookie="session=1")
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for byte in text: self.wfile.write(b"1\r\n%c\r\n" % byte)
        self.wfile.write(b"0\r\n\r\n")
    def git(self, path, query, body):
        variables = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": os.getcwd(), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
                     "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "me", "CONTENT_LENGTH": str(len(body)),
                     "CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                     "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", "")}
        head, _, rest = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.answer(int(fields.get("Status", "200")[:3]), rest, Content_Type=fields.get("Content-Type", "text/plain"))
    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_TRACE = serve

class Server(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 1024
    def handle_error(self, *_): pass

server = Server((address, 0), Handler)
print(server.server_address[1], flush=True)
server.serve_forever()
)py";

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
    support::write_file(project.home() + "/forge.py", forge_server);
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
