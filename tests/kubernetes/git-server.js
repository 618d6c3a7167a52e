// Serves the repositories in a folder over https, to one login.
// Usage: node git-server.js FOLDER ADDRESS PORT USER:PASSWORD, where FOLDER also has key.pem and cert.pem.
const { execFile } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { createServer } = require("node:https");

const [folder, address, port, login] = process.argv.slice(2);
const identity = { key: readFileSync(`${folder}/key.pem`), cert: readFileSync(`${folder}/cert.pem`) };

createServer(identity, (request, response) => {
  if (request.headers.authorization !== `Basic ${btoa(login)}`) {
    response.writeHead(401, { "WWW-Authenticate": 'Basic realm="git"' }).end();
    return;
  }
  const [path, query = ""] = request.url.split("?");
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: folder,
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: "agent",
    REQUEST_METHOD: request.method,
    PATH_INFO: path,
    QUERY_STRING: query,
    CONTENT_TYPE: request.headers["content-type"] ?? "",
  };
  const backend = execFile("git", ["http-backend"], { env, encoding: "buffer" }, (_error, output) => {
    const end = output.indexOf("\r\n\r\n");
    const headers = Object.fromEntries(`${output.subarray(0, end)}`.split("\r\n").map((line) => line.split(": ")));
    response.writeHead(parseInt(headers.Status ?? "200"), headers).end(output.subarray(end + 4));
  });
  request.pipe(backend.stdin);
}).listen(Number(port), address);
