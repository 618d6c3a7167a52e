#include "support/sandbox_fixture.h"

// Each runs in safe mode with no configuration. HeavyToolchain needs large packages, so only
// `./dev toolchains` runs it.
namespace cordon {
namespace {

using testing::HasSubstr;

class Toolchain : public Sandbox {};

class HeavyToolchain : public Sandbox {
 protected:
  /// rustup keeps its toolchains in the real home folder, which the scratch one replaces.
  void SetUp() override {
    const char* home = std::getenv("HOME");
    const std::string rustup = std::string(home != nullptr ? home : "") + "/.rustup";
    if (support::exists(rustup)) project.environment["RUSTUP_HOME"] = rustup;
  }
};

#define REQUIRE_PROGRAM(name) REQUIRE_OR_SKIP(support::on_path(name), name " is not installed")

TEST_F(Toolchain, CMakeBuildsAndCTestRuns) {
  project.write("main.c", "int main(void) { return 0; }\n");
  project.write("CMakeLists.txt",
                "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
                "add_executable(p main.c)\nadd_test(NAME p COMMAND p)\n");
  EXPECT_THAT(expect_works("cmake -B build; cmake --build build -j2; ctest --test-dir build"),
              HasSubstr("100% tests passed"));
}

TEST_F(Toolchain, AddressSanitizerFindsAnOverflowAndALeak) {
  project.write("bad.c",
                "#include <stdlib.h>\nint main(int argc, char** argv) {\n"
                "  char* p = malloc(4); if (argc > 1) return p[4]; p = 0; return 0; }\n");
  expect_works("gcc -g -fsanitize=address bad.c -o bad");
  EXPECT_THAT(inside("./bad overflow").errors, HasSubstr("heap-buffer-overflow"));
  EXPECT_THAT(inside("./bad").errors, HasSubstr("detected memory leaks"));
}

TEST_F(Toolchain, GdbStopsAtABreakpointAcrossCalls) {
  REQUIRE_PROGRAM("gdb");
  project.write("p.c", "int twice(int n) { return 2 * n; }\nint main(void) { return twice(21) != 42; }\n");
  expect_works("gcc -g p.c -o p");
  const support::Reply started = daemon->exec("gdb -q ./p", {{"tty", true}});
  ASSERT_TRUE(started.flag("waiting_for_input")) << started;
  const auto type = [&](std::string_view line) {
    return daemon->call(
        "write_stdin",
        {{"command_id", started.str("command_id")}, {"chars", line}, {"yield_time_ms", 45000}});
  };
  EXPECT_THAT(type("break twice\n").str("stdout"), HasSubstr("Breakpoint 1 at"));
  EXPECT_THAT(type("run\n").str("stdout"), HasSubstr("twice (n=21)"));
  EXPECT_THAT(type("print n + 1\n").str("stdout"), HasSubstr("= 22"));
  EXPECT_THAT(type("continue\n").str("stdout"), HasSubstr("exited normally"));
  EXPECT_EQ(type("quit\n").number("exit_code"), 0);
}

TEST_F(Toolchain, PythonIsTheOneOnPathAndHasProcessesLoopsAndTerminals) {
  REQUIRE_PROGRAM("python3");
  project.write("check.py", R"(
import asyncio, multiprocessing, os, pty

async def echo_once():
    async def serve(reader, writer):
        writer.write(await reader.readline())
        writer.close()
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
    writer.write(b"ping\n")
    return (await reader.readline()).decode().strip()

if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(pool.map(abs, [-1, -2]))
    print(asyncio.run(echo_once()))
    pid, terminal = pty.fork()
    if pid == 0:
        os.execlp("tty", "tty")
    print(os.read(terminal, 100).decode()[:9])
)");
  const std::string which = "python3 -c 'import sys; print(sys.executable, sys.version)'";
  EXPECT_EQ(expect_works(which), project.sh(which));
  EXPECT_EQ(expect_works("python3 -m venv --without-pip .venv; .venv/bin/python check.py"),
            "[1, 2]\nping\n/dev/pts/\n");
}

TEST_F(Toolchain, NpmRunsTheTests) {
  REQUIRE_PROGRAM("npm");
  project.write("package.json", R"({"scripts": {"test": "node --test"}})");
  project.write("sum.test.js",
                "require('node:test')('adds up', () => require('node:assert').equal(1 + 1, 2));\n");
  serve();
  const support::Reply reply = daemon->exec("npm test");
  EXPECT_EQ(reply.number("exit_code"), 0) << reply;
  EXPECT_THAT(reply.str("stdout"), HasSubstr("adds up"));
}

TEST_F(Toolchain, EverydayShellHabitsWork) {
  EXPECT_THAT(expect_works("ps ax"), HasSubstr("ps ax"));
  EXPECT_EQ(expect_works("cat <(echo a); mkdir -p x/y z; mv x/y z; t=$(mktemp); mv $t z; mkfifo f; echo b > "
                         "f & cat f; whoami > /dev/null"),
            "a\nb\n");
  EXPECT_EQ(expect_works("nproc"), project.sh("nproc"));
  for (const boost::json::value& tty : {boost::json::value(), boost::json::value(false)}) {
    const support::Finished streams =
        inside("echo out > /dev/stdout; echo err > /dev/stderr", {{"tty", tty}});
    EXPECT_EQ(streams.output + streams.errors, "out\nerr\n");
  }
}

TEST_F(Toolchain, SshAcceptsItsConfiguration) {
  REQUIRE_PROGRAM("ssh");
  EXPECT_THAT(expect_works("ssh -G -T name.invalid"), HasSubstr("hostname name.invalid"));
}

TEST_F(HeavyToolchain, CargoBuildsAndTests) {
  REQUIRE_PROGRAM("cargo");
  EXPECT_THAT(expect_works("cargo new -q --lib --vcs none adder; cd adder; cargo test --offline"),
              HasSubstr("1 passed"));
}

TEST_F(HeavyToolchain, JavacCompilesAndMavenValidates) {
  REQUIRE_PROGRAM("mvn");
  project.write("Hello.java",
                "class Hello { public static void main(String[] a) { "
                "System.out.println(System.getProperty(\"user.home\")); } }");
  project.write("pom.xml",
                "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</"
                "artifactId><version>1</version></project>");
  EXPECT_EQ(expect_works("javac Hello.java; java Hello"), project.home() + "\n");
  EXPECT_THAT(expect_works("mvn -B --offline validate"), HasSubstr("BUILD SUCCESS"));
}

TEST_F(HeavyToolchain, ChromiumRendersAPage) {
  REQUIRE_PROGRAM("chromium");
  project.write("page.html", "<body><script>document.body.append(6 * 7)</script>");
  EXPECT_THAT(expect_works("chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
                           "--dump-dom page.html"),
              HasSubstr("</script>42"));
}

}  // namespace
}  // namespace cordon
