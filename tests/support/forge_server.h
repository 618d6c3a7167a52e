// A forge in Python, behind TLS and a made-up token: Git repositories, files, and an API that echoes.

#pragma once

#include <string_view>

namespace cordon::support {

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

}  // namespace cordon::support
