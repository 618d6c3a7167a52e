#include "fixture.h"

// Each client is told where its server is, and nothing about the proxy. The sandbox has no other way there.
namespace cordon {
namespace {

using testing::HasSubstr;

class NetworkClient : public Network {
 protected:
  void prepare_site(const std::string& script) const {
    project.sh(fmt::format("cd '{}'; {}", project.outside(), script));
  }
};

class NetworkHeavyToolchain : public NetworkClient {};

TEST_F(NetworkClient, GitClonesOverTls) {
  const Site site = start_site("127.0.0.2", true);
  prepare_site("git init -q; git add hello; git commit -qm Start; git update-server-info");
  serve_trusted();
  EXPECT_EQ(expect_works("GIT_SSL_CAINFO=$PWD/cert.pem git clone -q " + site.url +
                         "/.git /tmp/c; cat /tmp/c/hello"),
            "hello\n");
}

TEST_F(NetworkClient, NpmInstalls) {
  REQUIRE_OR_SKIP(support::on_path("npm"), "npm is not installed");
  const Site site = start_site();
  support::write_file(project.outside() + "/package/package.json", R"({"name":"answer","version":"1.0.0"})");
  support::write_file(project.outside() + "/answer",
                      R"({"name":"answer","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":)"
                      R"({"name":"answer","version":"1.0.0","dist":{"tarball":")" +
                          site.url + R"(/a.tgz"}}}})");
  prepare_site("echo 'module.exports = 42' > package/index.js; tar czf a.tgz package");
  project.write("package.json", "{}");
  serve_trusted();
  expect_works("npm install --no-audit --no-update-notifier --registry " + site.url + " answer");
  EXPECT_EQ(project.read("node_modules/answer/index.js"), "module.exports = 42\n");
}

TEST_F(NetworkClient, PipInstallsOverTls) {
  REQUIRE_OR_SKIP(support::run_outside(project, "python3 -c 'import pip'").status == 0,
                  "pip is not installed");
  const Site site = start_site("127.0.0.2", true);
  prepare_site(R"(mkdir -p simple/answer answer-1.dist-info; echo 'value = 42' > answer.py
    printf 'Metadata-Version: 2.1\nName: answer\nVersion: 1\n' > answer-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > answer-1.dist-info/WHEEL
    touch answer-1.dist-info/RECORD
    python3 -m zipfile -c simple/answer/answer-1-py3-none-any.whl answer.py answer-1.dist-info)");
  serve_trusted();
  // Not through pyenv's shim, which goes on to rewrite its own read-only folder.
  expect_works(
      "python=$(python3 -c 'import sys; print(sys.executable)'); PIP_CONFIG_FILE=/dev/null "
      "$python -m pip install --disable-pip-version-check --cert cert.pem --target lib --index-url " +
      site.url + "/simple answer");
  EXPECT_EQ(project.read("lib/answer.py"), "value = 42\n");
}

TEST_F(NetworkHeavyToolchain, CargoFetches) {
  REQUIRE_OR_SKIP(support::on_path("cargo"), "cargo is not installed");
  const char* home = std::getenv("HOME");
  const std::string rustup = std::string(home != nullptr ? home : "") + "/.rustup";
  if (support::exists(rustup)) project.environment["RUSTUP_HOME"] = rustup;
  const Site site = start_site();
  support::write_file(project.outside() + "/config.json", R"({"dl":")" + site.url + R"(/{crate}.crate"})");
  prepare_site(R"sh(mkdir -p answer-1.0.0/src an/sw; touch answer-1.0.0/src/lib.rs
    printf '[package]\nname = "answer"\nversion = "1.0.0"\n' > answer-1.0.0/Cargo.toml
    tar czf answer.crate answer-1.0.0
    printf '{"name":"answer","vers":"1.0.0","deps":[],"features":{},"cksum":"%s"}\n' \
      "$(sha256sum < answer.crate | cut -c-64)" > an/sw/answer)sh");
  project.write("src/lib.rs", "");
  project.write("Cargo.toml",
                "[package]\nname = 'p'\nversion = '1.0.0'\n[dependencies]\n"
                "answer = { version = '1', registry = 'site' }\n");
  serve_trusted();
  expect_works("CARGO_REGISTRIES_SITE_INDEX=sparse+" + site.url + "/ cargo fetch");
  EXPECT_THAT(site.process.errors(), HasSubstr("GET /answer.crate"));
}

// The JVM goes direct to all of 127.0.0.0/8 unless its list of exceptions is empty.
TEST_F(NetworkHeavyToolchain, JavaAndMavenFetch) {
  REQUIRE_OR_SKIP(support::on_path("mvn"), "mvn is not installed");
  const Site site = start_site();
  project.write("Get.java",
                "class Get { public static void main(String[] a) throws Exception { "
                "new java.net.URL(a[0]).openStream().transferTo(System.out); } }");
  const std::string parent = "<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>";
  const std::string start = "<project><modelVersion>4.0.0</modelVersion>";
  support::write_file(project.outside() + "/g/parent/1/parent-1.pom",
                      start + parent + "<packaging>pom</packaging></project>");
  project.write("pom.xml", start + "<parent>" + parent + "</parent><artifactId>a</artifactId></project>");
  project.write("settings.xml", "<settings><mirrors><mirror><id>site</id><mirrorOf>*</mirrorOf><url>" +
                                    site.url + "</url></mirror></mirrors></settings>");
  serve_trusted();
  EXPECT_EQ(expect_works("java -Dhttp.nonProxyHosts= Get.java " + site.url + "/hello"), "hello\n");
  EXPECT_THAT(expect_works("MAVEN_OPTS=-Dhttp.nonProxyHosts= mvn -B -s settings.xml validate"),
              HasSubstr("Downloaded from site"));
}

}  // namespace
}  // namespace cordon
