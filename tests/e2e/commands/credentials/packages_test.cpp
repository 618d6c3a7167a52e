#include "forge.h"

namespace cordon {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// One package for each manager, on the forge. Its arguments are the folder's URL and its place.
constexpr std::string_view publish_packages = R"py(
import base64, hashlib, io, json, os, sys, tarfile, zipfile
url = sys.argv[1]
def put(path, data):
    path = os.path.join(sys.argv[2], path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    open(path, "wb").write(data if isinstance(data, bytes) else data.encode())
    return data
def tar(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return out.getvalue()
def zip(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, text in files.items(): archive.writestr(name, text)
    return out.getvalue()

about = {"name": "tiny", "version": "1.0.0"}
packed = put("npm/tiny-1.0.0.tgz", tar({"package/package.json": json.dumps(about), "package/index.js": "module.exports = 42"}))
dist = {"tarball": f"{url}/npm/tiny-1.0.0.tgz", "integrity": "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()}
put("npm/tiny", json.dumps({"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}, "versions": {"1.0.0": {**about, "dist": dist}}}))
put("npm/-/whoami", '{"username": "me"}')
put("simple/tiny/tiny-1.0-py3-none-any.whl", zip({"tiny.py": "answer = 42", "tiny-1.0.dist-info/RECORD": "",
    "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
    "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}))
put("simple/tiny/index.html", '<!DOCTYPE html><a href="tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>')
crate = put("crates/tiny/1.0.0/download", tar({"tiny-1.0.0/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n', "tiny-1.0.0/src/lib.rs": ""}))
put("crates/config.json", json.dumps({"dl": f"{url}/crates", "auth-required": True}))
put("crates/ti/ny/tiny", json.dumps({"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}))
put("go/acme.test/tiny/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
put("go/acme.test/tiny/@v/v1.0.0.zip", zip({"acme.test/tiny@v1.0.0/go.mod": put("go/acme.test/tiny/@v/v1.0.0.mod", "module acme.test/tiny\n")}))
put("api/v3/user", '{"login": "me"}')
)py";

class Packages : public Forge {
 protected:
  void SetUp() override {
    Forge::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    support::write_file(project.home() + "/publish.py", publish_packages);
    project.sh(fmt::format("python3 ~/publish.py {} ../outside", forge->url));
  }

  void add(std::vector<std::string> words) const {
    words.insert(words.begin(), {"credentials", "add", "acme"});
    const support::Finished added = project.cordon(words);
    ASSERT_EQ(added.status, 0) << added;
  }
  void add_for_the_forge(const std::string& preset) const {
    add({"--preset", preset, "--host", forge->url, "--from", "file:~/token"});
  }
  void write_in_home(const std::string& path, std::string_view text) const {
    support::write_file(project.home() + "/" + path, text);
  }

  /// Safe mode, with the one answer that downloads need.
  void allow_registries() {
    serve();
    daemon->call("request_permissions", {{"tool_name", "exec_command"},
                                         {"permission", "package_registries"},
                                         {"reason", "To install"},
                                         {"arguments", boost::json::object()},
                                         {"scope", "session"}});
    approve({"--always"});
  }
};

TEST_F(Packages, NpmInstallsFromTheUsersPrivateRegistry) {
  REQUIRE_OR_SKIP(support::on_path("npm"), "npm is missing");
  // Through any proxy, npm cannot verify a server that it knows only by its address.
  route_every_name_to_the_forge();
  project.sh("python3 ~/publish.py https://npm.forge.test ../outside");
  write_in_home(
      ".npmrc",
      fmt::format("registry=https://npm.forge.test/npm/\n//npm.forge.test/npm/:_authToken={}\n", token));
  add({"--preset", "npm", "--host", "npm.forge.test"});
  project.write("package.json", "{}");
  serve();
  EXPECT_THAT(daemon->exec("npm install tiny --fetch-retries 0").str("diagnostics/0/suggested_fix"),
              HasSubstr("package_registries"));
  allow_registries();
  EXPECT_THAT(expect_works("npm install tiny --no-audit --fetch-retries 0 && npm whoami"),
              AllOf(HasSubstr("added 1 package"), HasSubstr("\nme\n")));
  EXPECT_EQ(project.read("node_modules/tiny/index.js"), "module.exports = 42");
  EXPECT_THAT(expect_works("cat ~/.npmrc $npm_config_globalconfig"),
              AllOf(HasSubstr("registry="), Not(HasSubstr(token))));
}

TEST_F(Packages, PipInstallsFromAnIndexWhoseUrlHasTheLogin) {
  write_in_home(".config/pip/pip.conf",
                fmt::format("[global]\nindex-url = https://me:made-up@{}/simple\n", forge->url.substr(8)));
  add_for_the_forge("pypi");
  allow_registries();
  expect_works(
      "/usr/bin/python3 -m pip install -q --target lib tiny && ! grep made-up ~/.config/pip/pip.conf");
  EXPECT_EQ(project.read("lib/tiny.py"), "answer = 42");
  EXPECT_THAT(forge->requests(), HasSubstr("GET /simple/tiny/ __token__"));
}

TEST_F(Packages, AMirrorOnThisMachineIsTrustedAsTheUserDoesAndIsOnlyRead) {
  project.environment.erase("SSL_CERT_FILE");
  write_in_home(".pip/pip.conf",
                fmt::format("[global]\nindex-url = {}/simple\ncert = ~/authority.pem\n", forge->url));
  write_in_home(".config/pip/pip.conf", "[global]\ntimeout = 5\n");
  serve_trusted();
  EXPECT_EQ(expect_works(fmt::format("curl -fsS {}/public/hello", forge->url)), "hello\n");
  EXPECT_THAT(daemon->exec(fmt::format("curl -fsS {}/simple/", forge->url)).text(),
              HasSubstr("CREDENTIAL_MISSING"));
  EXPECT_NE(inside(fmt::format("curl -fsS -X PUT {}/public/hello", forge->url)).status, 0);
  EXPECT_THAT(forge->requests(), Not(HasSubstr("PUT")));
}

TEST_F(Packages, ASettingsFileThatCommandsCanWriteNamesNoAuthority) {
  write_in_home(".pip/pip.conf",
                fmt::format("[global]\nindex-url = {}/simple\ncert = ~/authority.pem\n", forge->url));
  EXPECT_THAT(support::Daemon(project).exec("env").str("stdout"), HasSubstr("PIP_CERT="));
  support::Daemon widened(project, {"--allow-write", project.home() + "/.pip"});
  EXPECT_THAT(widened.exec("env").str("stdout"), Not(HasSubstr("PIP_CERT=")));
}

TEST_F(Packages, TheRegistriesOpenForDownloadsAndForNothingElse) {
  route_every_name_to_the_forge();
  project.environment["PIP_INDEX_URL"] = "https://mirror.forge.test/public";
  project.write(".npmrc", "registry=https://project.forge.test/\n");
  allow_registries();
  EXPECT_EQ(expect_works("curl -fsS $PIP_INDEX_URL/hello"), "hello\n");
  EXPECT_EQ(expect_works("curl -fsS --noproxy '*' $PIP_INDEX_URL/hello"), "hello\n");
  EXPECT_EQ(
      expect_works("curl -fsS -L https://mirror.forge.test/away?https://storage.forge.test/public/hello"),
      "hello\n");
  forge->requests();
  for (const char* request :
       {"-d data $PIP_INDEX_URL/hello", "-X PUT $PIP_INDEX_URL/hello",
        "https://storage.forge.test/public/hello", "https://project.forge.test/public/hello",
        "https://mirror.forge.test:8443/public/hello"})
    EXPECT_NE(inside(fmt::format("curl -fsS {}", request)).status, 0) << request;
  EXPECT_EQ(forge->requests(), "");
}

TEST_F(Packages, ACopyFollowsTheUsersFileUntilACommandMakesItItsOwn) {
  const auto after_restart = [&](const std::string& script) {
    serve();
    return expect_works(script);
  };
  write_in_home(".npmrc", "registry=https://one.test/\n");
  write_in_home(".yarnrc", "registry \"https://one.test/\"\n");
  write_in_home(".gemrc", ":sources:\n- https://one.test/\n");
  after_restart(fmt::format("echo fund=false >> ~/.npmrc; ln -s {} ~/.m2", project.outside()));
  write_in_home(".npmrc", "registry=https://two.test/\n");
  write_in_home(".yarnrc", "registry \"https://two.test/\"\n");
  write_in_home(".gemrc", "");
  write_in_home(".m2/settings.xml", "<mirrors></mirrors>");
  EXPECT_EQ(after_restart("grep -hv '^#' ~/.npmrc ~/.yarnrc; test ! -e ~/.gemrc"),
            "registry=https://one.test/\nfund=false\nregistry \"https://two.test/\"\n");
  EXPECT_FALSE(support::exists(project.outside() + "/settings.xml"));
}

class PackagesHeavyToolchain : public Packages {};

TEST_F(PackagesHeavyToolchain, Uv) {
  REQUIRE_OR_SKIP(support::on_path("uv"), "uv is missing");
  write_in_home(".config/uv/uv.toml",
                fmt::format("[[index]]\nurl = \"{}/simple\"\ndefault = true\n", forge->url));
  add_for_the_forge("pypi");
  allow_registries();
  expect_works("uv pip install -q --python /usr/bin/python3 --target lib tiny");
  EXPECT_EQ(project.read("lib/tiny.py"), "answer = 42");
}

TEST_F(PackagesHeavyToolchain, Yarn) {
  REQUIRE_OR_SKIP(support::on_path("yarn"), "yarn is missing");
  write_in_home(".yarnrc.yml",
                fmt::format("npmRegistryServer: \"{}/npm\"\nnpmAuthToken: \"{}\"\n", forge->url, token));
  add_for_the_forge("npm");
  project.write("package.json", "{}");
  allow_registries();
  EXPECT_THAT(expect_works("yarn add tiny > /dev/null && yarn --version && yarn node -p 'require(\"tiny\")'"),
              testing::MatchesRegex("[2-9]\\..*\n42\n"));
}

TEST_F(PackagesHeavyToolchain, Cargo) {
  REQUIRE_OR_SKIP(support::run_outside(project, "cargo --version").status == 0, "cargo is missing");
  write_in_home(".cargo/config.toml",
                fmt::format("[registries.acme]\nindex = \"sparse+{}/crates/\"\n", forge->url));
  write_in_home(".cargo/credentials.toml", fmt::format("[registries.acme]\ntoken = \"{}\"\n", token));
  add({"--preset", "cargo", "--host", forge->url});
  project.write(
      "Cargo.toml",
      "[package]\nname = \"app\"\n[dependencies]\ntiny = { version = \"1\", registry = \"acme\" }\n");
  project.write("src/lib.rs", "");
  allow_registries();
  expect_works("cargo fetch");
  EXPECT_THAT(forge->requests(), HasSubstr("GET /crates/tiny/1.0.0/download token"));
}

TEST_F(PackagesHeavyToolchain, Go) {
  REQUIRE_OR_SKIP(support::on_path("go"), "go is missing");
  write_in_home(".config/go/env", "GOPROXY=https://go.forge.test/go\nGONOSUMDB=acme.test\n");
  route_every_name_to_the_forge();
  add({"--host", "go.forge.test", "--from", "file:~/token"});
  allow_registries();
  expect_works("go mod download -modcacherw acme.test/tiny@v1.0.0");
  EXPECT_THAT(forge->requests(), HasSubstr("v1.0.0.zip token"));
}

TEST_F(PackagesHeavyToolchain, Java) {
  REQUIRE_OR_SKIP(support::on_path("javac"), "a JDK is missing");
  project.write("Get.java",
                "class Get { public static void main(String[] url) throws Exception { new "
                "java.net.URL(url[0]).openStream().transferTo(System.out); } }");
  route_every_name_to_the_forge();
  add({"--host", "maven.forge.test", "--from", "file:~/token"});
  serve_trusted();
  EXPECT_EQ(expect_works("java Get.java https://maven.forge.test/hello 2> /dev/null"), "hello\n");
}

TEST_F(PackagesHeavyToolchain, GhReadsFreelyAndAsksBeforeItOpensAPullRequest) {
  REQUIRE_OR_SKIP(support::on_path("gh"), "gh is missing");
  route_every_name_to_the_forge();
  write_in_home(".config/gh/hosts.yml",
                fmt::format("git.forge.test:\n  user: me\n  oauth_token: {}\n", token));
  add({"--preset", "github", "--host", "git.forge.test"});
  serve_trusted();
  EXPECT_EQ(expect_works("gh api --hostname git.forge.test user --jq .login"), "me\n");
  expect_works("gh api --hostname git.forge.test graphql -f query='{ viewer { login } }'");
  const std::string open =
      "gh api --hostname git.forge.test graphql -f query='mutation { createPullRequest(input: {}) { id } }'";
  EXPECT_NE(inside(open).status, 0);
  EXPECT_THAT(project.cordon({"permissions", "list"}).output, HasSubstr("createPullRequest"));
  approve();
  expect_works(open);
}

}  // namespace
}  // namespace cordon
