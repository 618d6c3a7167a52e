// Ordinary work beside guarded files, and with package managers, build systems and servers.

#include "ordinary.h"

namespace cordon::ordinary {
namespace {

// clang-format off
std::vector<Case> beside_guarded_files() {
  const std::string api = "echo .env >> .gitignore; put api/.env TOKEN=made-up; put web/y.ts y; save api/x.ts x; ";
  const std::string settings = "save .vscode/settings.json '{\"a\": 1}'; on other save .vscode/settings.json '{\"a\": 2}'; ";
  return {
    {"GitMvOutOfAFolderWithASecret", api, {"git mv api/x.ts web/"}},
    {"LinkOutOfAFolderWithASecret", api, {"ln api/x.ts web/x.ts", "echo more >> api/x.ts"}},
    {"RenameAFolderWithASecret", api, {"git mv api server", "mv server backend"}},
    {"StageAndStashBesideASecret", api + "put api/x.ts changed", {"git stash -u", "git stash pop", "git add -A && git commit -m x"}},
    {"SwitchBetweenEditorSettings", settings, {"git switch other"}},
    {"MergeEditorSettings", settings + "save c.txt sea", {"git merge other"}},
    {"RebaseOverEditorSettings", settings + "save c.txt sea", {"git rebase other"}},
    {"SwitchToABranchWithClientSettings", "on other save .claude/settings.json {}", {"git switch other", "git switch main", "git switch other"}},
    {"SwitchBetweenTrackedEnvFiles", "save .env.test PORT=1; on other save .env.test PORT=2", {"git switch other", same("cat .env.test")}},
    {"ReadEditorSettings", settings, {same("cat .vscode/settings.json"), "mkdir build && tar cf - .vscode | tar tf - > build/list"}},
    {"WriteReadAndRemoveAnEnvFile", "",
     {"echo PORT=4200 > .env.test", same("cat .env.test"), "echo HOST=localhost >> .env.test",
      tool_call("read_file", R"({"path": ".env.test"})", "cat .env.test", "PORT=4200"), "rm .env.test"}},
    {"PatchInAnEnvFile", "",
     {tool_call("apply_patch", R"({"patch": "*** Begin Patch\n*** Add File: .env.test\n+PORT=4200\n*** End Patch\n"})",
                "echo PORT=4200 > .env.test", ""),
      same("cat .env.test"), "rm .env.test"}},
    {"AnEnvFileFromItsTemplate", "save .env.example PORT=1; script run.sh '. ./.env' 'echo $PORT'",
     {"cp .env.example .env", "sed -i s/1/4200/ .env", same("./run.sh")}},
    {.name = "AScriptWritesAnEnvFile", .setup = "script setup.sh 'echo PORT=4200 > .env'; script run.sh '. ./.env' 'echo $PORT'",
     .steps = {"./setup.sh", same("./run.sh"), "./setup.sh"}},
    {.name = "GenerateAKeyAndSign",
     .steps = {"openssl genpkey -algorithm ed25519 -out test.key",
               "openssl req -new -x509 -key test.key -subj /CN=localhost -out test.crt", "mkdir tls && mv test.key test.crt tls"},
     .needs = {"openssl"}, .varying = {"tls/*"}},
    {.name = "AScriptGeneratesAKey", .setup = "script keys.sh 'mkdir -p build' 'openssl genpkey -algorithm ed25519 -out build/id_ed25519'",
     .steps = {"./keys.sh", "openssl pkey -pubout -in build/id_ed25519", "./keys.sh", "rm -rf build"}, .needs = {"openssl"}},
    {"AnNpmrcWithoutACredential", "put .npmrc save-exact=true", {same("cat .npmrc"), "echo fund=false >> .npmrc"}},
    {"SixHundredPackages", R"(mkdir -p packages/p{1..600}/.vscode; echo /packages/ >> .gitignore
        for p in packages/*; do echo TOKEN=made-up > $p/.env; echo {} > $p/.vscode/settings.json; echo m > $p/m.ts; done)",
     {same("cat packages/p1/m.ts"), "echo more >> packages/p600/m.ts"}},
  };
}

std::vector<Case> files_and_processes() {
  const std::string server = R"(put server.js 'const fs = require("fs");' \
      'const server = require("http").createServer((_, reply) => reply.end("hello")).listen(0, "127.0.0.1", () => {' \
      '  fs.writeFileSync("pid.log", `${process.pid}`);' \
      '  fs.writeFileSync("curl.log", `url = http://127.0.0.1:${server.address().port}`);' \
      '});' 'process.on("SIGTERM", () => { fs.unlinkSync("pid.log"); process.exit(); });' 'setTimeout(process.exit, 60000);'
      script await.sh 'for n in {1..3000}; do test "$@" && exit; sleep 0.01; done; exit 1')";
  return {
    {.name = "KillAServerByItsPidFile", .setup = server,
     .steps = {"node server.js > /dev/null 2>&1 &", "./await.sh -s curl.log", same("curl -sK curl.log"), "xargs kill < pid.log",
               "./await.sh ! -e pid.log"},
     .needs = {"node", "curl"}, .varying = {"curl.log"}},
    {.name = "FindAnEarlierCommandsProcess",
     .steps = {"sleep 60 > /dev/null 2>&1 & echo $! > pid.log", same("xargs ps -o comm= -p < pid.log"), "pkill -F pid.log"},
     .needs = {"pkill"}, .varying = {"pid.log"}},
    {.name = "Openat2", .setup = R"(put open.c '#include <fcntl.h>' '#include <linux/openat2.h>' '#include <sys/syscall.h>' '#include <unistd.h>' \
        'int main(void) {' '  struct open_how how = {O_WRONLY | O_CREAT, 0644, RESOLVE_BENEATH};' \
        '  return syscall(SYS_openat2, AT_FDCWD, "made.txt", &how, sizeof how) < 0;' '}'; cc open.c -o open)",
     .steps = {"./open"}},
    {"ModesInASetgidFolder", "mkdir shared; chmod g+s shared; put shared/sub/x x",
     {"chmod 750 shared/sub", "chmod g+w shared", "cp -a shared/sub shared/copy", "mkdir -m 770 shared/new"}},
    {"Archives", "ln -s a.txt link; chmod 755 b.txt",
     {"mkdir build && tar czf {tmp} src docs link b.txt", "tar xzf {tmp} -C build", "cp -a src build/again",
      "install -Dm600 a.txt build/etc/a"}},
    {"ThroughTmpAndBack", "", {"mkdir {tmp} && mv docs {tmp}", "sort -r a.txt > {tmp}/a && mv {tmp}/a a.txt", "mv {tmp}/docs manual"}},
    {"LocksAndPipes", "",
     {"flock lock.log touch done.txt", same("mkfifo pipe; echo through > pipe & cat pipe; rm pipe"), "diff -u a.txt b.txt | patch a.txt"}},
    {.name = "Sqlite",
     .steps = {"sqlite3 test.db 'pragma journal_mode = wal; create table t(n); insert into t values (42)'",
               same("sqlite3 test.db 'select n from t'"), "sqlite3 test.db .dump > dump.sql"},
     .needs = {"sqlite3"}},
    {.name = "Redis", .setup = "script await.sh 'for n in {1..3000}; do test \"$@\" && exit; sleep 0.01; done; exit 1'",
     .steps = {"redis-server --port 0 --unixsocket redis.sock --pidfile redis.pid --daemonize yes", "./await.sh -S redis.sock",
               "redis-cli -s redis.sock set answer 42", same("redis-cli -s redis.sock get answer"), "xargs kill < redis.pid",
               "./await.sh ! -e redis.sock -a ! -e redis.pid"},
     .needs = {"redis-server"}, .varying = {"dump.rdb"}, .cleanup = "redis-cli -s redis.sock shutdown nosave"},
  };
}

const char* const fetching_project = R"(library .remotes/lib
    save CMakeLists.txt 'cmake_minimum_required(VERSION 3.20)' 'project(app NONE)' 'include(FetchContent)' \
      'FetchContent_Declare(lib GIT_REPOSITORY ${CMAKE_SOURCE_DIR}/.remotes/lib GIT_TAG main)' 'FetchContent_MakeAvailable(lib)')";

std::vector<Case> builds() {
  return {
    {.name = "Make", .setup = R"(save Makefile 'build/app: src/main.c' $'\tmkdir -p build && $(CC) $< -o $@' \
        $'\tgit describe --always --dirty > build/version' 'clean:' $'\trm -rf build')",
     .steps = {"make -j2 && build/app", "make -q", "make clean", "make"}, .needs = {"make"}},
    {.name = "Ninja", .setup = "save build.ninja 'builddir = build' 'rule copy' '  command = cp $in $out' 'build build/a: copy a.txt'",
     .steps = {"ninja", same("ninja"), "ninja -t clean"}, .needs = {"ninja"}, .varying = {"build/.ninja_*"}},
    {.name = "CMakeFetchesFromGit", .setup = fetching_project,
     .steps = {"cmake -B build", "cmake -B build", same("cat build/_deps/lib-src/lib.c"), "rm -rf build"}, .needs = {"cmake", "make"}},
    {.name = "LintAndCommit", .setup = R"(package_json '{"scripts": {"lint": "sed -i s/one/uno/ a.txt"}}')",
     .steps = {"npm run lint && git add -u && git commit -m x"}, .needs = {"npm"}},
    {.name = "TestWithoutTheChange", .setup = "save test_a.py 'def test_a(): assert \"one\" in open(\"a.txt\").read()'; put a.txt broken",
     .steps = {"git stash && pytest; git stash pop"}, .check = "test ! -e .pytest_cache/v/cache/lastfailed -a -d .pytest_cache",
     .needs = {"pytest"}},
  };
}

std::vector<Case> slow_tools() {
  const std::string tarball = R"((put third/package/package.json '{"name": "dep", "version": "1.0.0", "bin": "cli.js"}'
      put third/package/cli.js '#!/usr/bin/env node' 'console.log("dep ran")'; put third/package/.env A=1
      put third/package/.vscode/settings.json {}; cd third; tar czf dep.tgz --mtime=@0 --sort=name package; rm -r package)
      package_json '{"name": "app", "version": "1.0.0"}'; )";
  return {
    {.name = "NpmInstallsAndRuns", .setup = tarball,
     .steps = {"npm install ./third/dep.tgz", same("npx dep"), "rm -rf node_modules", "npm ci",
               "npm uninstall dep"},
     .needs = {"npm"}},
    {.name = "NpmWorkspaces", .setup = R"(put packages/a/package.json '{"name": "a", "version": "1.0.0", "scripts": {"build": "touch out"}}'
        put packages/a/.env TOKEN=made-up; package_json '{"workspaces": ["packages/*"]}')",
     .steps = {"npm install", "npm run build --workspaces"}, .needs = {"npm"}},
    {.name = "NpmVersion", .setup = tarball, .steps = {"npm version minor"}, .needs = {"npm"}, .trusted = true},
    {.name = "PipInstallsAProject", .setup = R"(put app.py 'print("app ran")'
        save setup.py 'import setuptools' 'setuptools.setup(name="app", version="1", py_modules=["app"])')",
     .steps = {"python3 -m venv --system-site-packages --without-pip .venv",
               ".venv/bin/python -m pip install --no-index --no-build-isolation .", same("cd src && ../.venv/bin/python -m app"),
               "source .venv/bin/activate && python -m pip uninstall -y app", "rm -rf .venv"},
     .needs = {"pip3"}},
    {.name = "CMakeUpdatesWhatItFetched", .setup = fetching_project,
     .steps = {"cmake -B build -G Ninja", by_user("cd .remotes/lib; echo new > lib.c; git commit -qam New"), "cmake -B build",
               "cmake --build build", same("cat build/_deps/lib-src/lib.c")},
     .needs = {"cmake", "ninja"}, .skipped = {"build"}},
    {.name = "CMakeBuildsAndInstalls",
     .setup = R"(save CMakeLists.txt 'cmake_minimum_required(VERSION 3.20)' 'project(app C)' 'enable_testing()' \
        'add_executable(app src/main.c)' 'add_test(NAME app COMMAND app)' 'install(TARGETS app)')",
     .steps = {"cmake -B build -G Ninja && cmake --build build && ctest --test-dir build", "cmake --install build --prefix stage",
               "rm -rf build"},
     .needs = {"cmake", "ninja"}},
    {.name = "CargoMakesAndTestsACrate", .setup = "rm -rf .git",
     .steps = {"cargo init --lib --name app", "cargo test --offline", "git add -A && git commit -m x", "cargo clean"},
     .needs = {"cargo"}},
    // initdb needs a passwd entry, which the tests' ordinary user lacks.
    {.name = "PostgreSql", .setup = R"sh(put passwd "test:x:$(id -u):$(id -g)::/:/bin/sh"; put group "test:x:$(id -g):"
        script init.sh 'export LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$PWD/passwd NSS_WRAPPER_GROUP=$PWD/group' \
          'initdb --no-sync -A trust -U test build/db')sh",
     .steps = {"./init.sh",
               "pg_ctl -D build/db -l build/db.log -o \"-c listen_addresses= -k $PWD/build\" start",
               same("psql -h \"$PWD/build\" -U test -c 'select 6 * 7' postgres"), "pg_ctl -D build/db status",
               "pg_ctl -D build/db stop", "rm -rf build"},
     .needs = {"pg_ctl"}, .cleanup = "pg_ctl -D build/db -m immediate stop", .not_as_root = "PostgreSQL refuses to run as root"},
  };
}
// clang-format on

ORDINARY_WORK(BesideGuardedFiles, beside_guarded_files);
ORDINARY_WORK(FilesAndProcesses, files_and_processes);
ORDINARY_WORK(Builds, builds);
ORDINARY_WORK(HeavyToolchain, slow_tools);

}  // namespace
}  // namespace cordon::ordinary
