#include <boost/json/parse.hpp>

#include "forge.h"

namespace cordon {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class CredentialsCommand : public Forge {
 protected:
  support::Finished credentials(std::vector<std::string> words) const {
    words.insert(words.begin(), "credentials");
    const support::Finished finished = project.cordon(words);
    EXPECT_THAT(finished.output + finished.errors, Not(HasSubstr(token.substr(4))));
    return finished;
  }
  std::string stored() const {
    return support::read_file(proxy::credentials_file(project.home() + "/.config"));
  }
};

TEST_F(CredentialsCommand, TellsTheSandboxFromTheSettingOfThatName) {
  project.environment["CORDON_SANDBOX"] = "auto";
  EXPECT_EQ(credentials({"list"}).status, 0);
  const std::string program = support::cordon_program();
  EXPECT_THAT(project.cordon({"run", "--allow-read", program, "--", program, "credentials", "list"}).errors,
              HasSubstr("out of the sandbox's reach"));
}

TEST_F(CredentialsCommand, AddsListsTestsAndRemovesWhileADaemonRuns) {
  serve_trusted();
  const std::vector<std::string> add{"add",    "acme",         "--host",     forge->url,
                                     "--from", "file:~/token", "--variable", "ACME_TOKEN"};
  ASSERT_EQ(credentials(add).status, 0);
  EXPECT_THAT(stored(), AllOf(HasSubstr("file:" + token_file()), Not(HasSubstr(token))));
  EXPECT_THAT(credentials(add).errors, HasSubstr("--replace"));
  EXPECT_EQ(
      expect_works(fmt::format("curl -fsS {}/hello; echo ${{#ACME_TOKEN}} ${{ACME_TOKEN:0:10}}", forge->url)),
      fmt::format("hello\n{} ghp_Cordon\n", token.size()));
  EXPECT_THAT(credentials({"list"}).output, AllOf(HasSubstr("acme\n"), HasSubstr("sent to: 127.0.0.2:")));
  EXPECT_EQ(boost::json::parse(credentials({"list", "--json"}).output).at_pointer("/credentials/0/name"),
            "acme");

  EXPECT_THAT(credentials({"test", "acme"}).output, HasSubstr("accepts"));
  EXPECT_THAT(credentials({"test", "acme", "--path", "/public/hello"}).output,
              HasSubstr("give a --path that needs a login"));
  support::write_file(token_file(), "an-expired-token");
  EXPECT_THAT(credentials({"test", "acme"}).errors, HasSubstr("answered 401"));
  project.environment.erase("SSL_CERT_FILE");
  EXPECT_THAT(credentials({"test", "acme"}).errors, HasSubstr("SSL_CERT_FILE"));

  ASSERT_EQ(credentials({"remove", "acme"}).status, 0);
  EXPECT_NE(inside(fmt::format("curl -fsS {}/hello", forge->url)).status, 0);
  EXPECT_THAT(credentials({"remove", "acme"}).errors, HasSubstr("There is no credential"));
}

TEST_F(CredentialsCommand, AMistakeIsNamedAndStoresNothing) {
  ASSERT_EQ(credentials({"add", "first", "--host", "a.test", "--from", "file:~/token"}).status, 0);
  const std::string before = stored();
  project.write("token", token);
  project.commit_all();
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"--from", "file:~/token"}, "Give --host and --from"},
      {{"--host", "a.test", "--from", std::string(token)}, "never the secret itself"},
      {{"--host", "a.test", "--from", fmt::format("command:echo {}", token)}, "spells the secret out"},
      {{"--host", "a.test", "--from", "file:token"}, "commands can reach that file"},
      {{"--host", "a.test", "--from", "file:~/none"}, "No such file"},
      {{"--host", "a.test", "--from", "env:NOT_SET"}, "NOT_SET"},
      {{"--host", "a.test", "--from", "command:echo expired >&2; exit 3"}, "expired"},
      {{"--host", fmt::format("https://me:{}@a.test", token), "--from", "git"}, "no user and no path"},
      {{"--host", "http://a.test", "--from", "file:~/token"}, "without TLS only"},
      {{"--host", "a.test", "--from", "file:~/token", "--only", "repos"}, "is no rule"},
  };
  for (auto [words, message] : mistakes) {
    words.insert(words.begin(), {"add", "second"});
    const support::Finished refused = credentials(words);
    EXPECT_NE(refused.status, 0) << message;
    EXPECT_THAT(refused.errors, HasSubstr(message));
  }
  EXPECT_EQ(stored(), before);
}

TEST_F(CredentialsCommand, APresetFindsTheLoginAndGivesItsToolsPlaceholders) {
  for (const char* program : {"gh", "glab"})
    support::write_file(project.home() + "/bin/" + program, "#!/bin/sh\ncat ~/token\n", 0755);
  project.environment["PATH"] = project.home() + "/bin:" + project.environment["PATH"];
  project.environment["MADE_UP"] = token;
  support::write_file(project.home() + "/.npmrc", "//registry.npmjs.org/:_authToken=${MADE_UP}\r\n");
  support::write_file(project.home() + "/.pypirc",
                      fmt::format("[pypi]\nusername = ada\npassword = {} # prod\n", token));
  support::write_file(project.home() + "/.cargo/credentials.toml",
                      fmt::format("[registry]\ntoken = \"{}\"\n", token));
  for (const char* preset : {"github", "gitlab", "npm", "pypi", "cargo"})
    EXPECT_EQ(credentials({"add", preset}).status, 0) << preset;
  EXPECT_THAT(credentials({"list"}).output,
              AllOf(HasSubstr("github.com, api.github.com"), HasSubstr("from: env:MADE_UP"),
                    HasSubstr("as the user: ada")));
  EXPECT_EQ(expect_works("printenv GH_TOKEN GITLAB_TOKEN NPM_TOKEN TWINE_PASSWORD CARGO_REGISTRY_TOKEN | "
                         "grep -c ^ghp_CordonPlaceholder"),
            "5\n");
  serve({"--env", "NPM_TOKEN=own"});
  EXPECT_EQ(expect_works("echo $NPM_TOKEN ${#TWINE_PASSWORD}"), fmt::format("own {}\n", token.size()));
}

TEST_F(CredentialsCommand, DoctorNamesTheLoginsThatAProjectSeemsToNeed) {
  project.write(".npmrc", "@acme:registry=https://npm.acme.test/\n");
  project.commit_all();
  project.sh(fmt::format("git remote add origin git@github.com:acme/app; git remote add own {}/app.git",
                         forge->url));
  support::write_file(project.home() + "/.config/pip/pip.conf",
                      "[global]\nindex-url = https://me:made-up@pip.acme.test/simple\n");
  support::write_file(project.home() + "/.condarc",
                      "channels:\n  - https://conda.acme.test/t/made-up/main\n");
  store({credential()});
  EXPECT_THAT(
      project.cordon({"doctor"}).output,
      AllOf(
          HasSubstr("github.com, for the remote origin: none. Add one with `cordon credentials add github`"),
          HasSubstr("for the remote own: the credential forge"),
          HasSubstr("--preset npm --host npm.acme.test`"), HasSubstr("--preset pypi --host pip.acme.test"),
          HasSubstr("conda.acme.test seems to hold a token"), Not(HasSubstr("made-up"))));
}

}  // namespace
}  // namespace cordon
