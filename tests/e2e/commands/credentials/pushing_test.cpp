#include "forge.h"

namespace cordon {
namespace {

using support::Reply;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// OpenSSH refuses a user that has none, as the tests' ordinary one does.
void give_the_user_a_name(support::Project& project) {
  if (support::run_outside(project, "id -un").status == 0) return;
  project.sh(R"(echo "ada:x:$(id -u):$(id -g)::$HOME:/bin/sh" > ~/passwd; echo "ada:x:$(id -g):" > ~/group)");
  project.environment.insert({{"LD_PRELOAD", "libnss_wrapper.so"},
                              {"NSS_WRAPPER_DISABLE_DEEPBIND", "1"},
                              {"NSS_WRAPPER_PASSWD", project.home() + "/passwd"},
                              {"NSS_WRAPPER_GROUP", project.home() + "/group"}});
}

/// The parameter is the remote's protocol.
class Pushing : public Forge, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Forge::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    if (over_ssh()) {
      REQUIRE_OR_SKIP(support::exists("/usr/sbin/sshd"), "sshd is not installed");
      give_the_user_a_name(project);
      set_up_ssh();
    } else {
      proxy::Credential one = credential();
      one.git_user = "git";
      store({one});
    }
    project.write("a", "a\n");
    project.commit_all();
    project.sh(fmt::format(
        "git branch -m trunk; git clone -q --bare . ../outside/app.git; git remote add origin {}; "
        "git -C ../outside/app.git config receive.advertisePushOptions true",
        url_of("app.git")));
    serve_trusted();
  }

  static bool over_ssh() { return GetParam() == std::string_view("ssh"); }
  std::string url_of(const std::string& name) const {
    return (over_ssh() ? "forge.test:" + project.outside() : forge->url) + "/" + name;
  }

  /// sshd serves each connection on ssh's own pipe, as the user who runs the test.
  void set_up_ssh() const {
    project.sh(
        R"sh(mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -qt ed25519 -N '' -f host; ssh-keygen -qt ed25519 -N '' -f key
      echo "forge.test $(cat host.pub)" > known_hosts
      printf '%s\n' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' 'AcceptEnv GIT_PROTOCOL' \
        'KexAlgorithms curve25519-sha256' "SetEnv HOME=$HOME" > sshd
      sshd="/usr/sbin/sshd -i -f $PWD/sshd"
      # As root it wants /run/sshd, so it gets a /run of its own.
      [ "$(id -u)" != 0 ] || sshd="unshare -m sh -c 'mount -t tmpfs none /run; mkdir -m 755 /run/sshd; exec $sshd'"
      printf '%s\n' "ProxyCommand $sshd" "IdentityFile $PWD/key" "UserKnownHostsFile $PWD/known_hosts" > config
      git config --global core.sshCommand "ssh -F $PWD/config")sh");
  }

  std::string remote_has(const std::string& ref) const {
    return project.sh("git -C ../outside/app.git rev-parse -q --verify " + ref + " || :");
  }
  void commit(const std::string& options = "") const {
    project.sh("echo $RANDOM >> a; git commit -qam More " + options);
  }

  /// Gives what the refusal says that the push would do, and leaves no request behind.
  std::string refusal_of(const std::string& line) {
    project.write("push.sh", line);
    const Reply refused = daemon->exec("bash push.sh");
    EXPECT_NE(refused.number("exit_code"), 0) << line;
    EXPECT_THAT(refused.str("stderr"), HasSubstr("[remote rejected]")) << line;
    EXPECT_EQ(project.cordon({"permissions", "deny"}).status, 0) << line;
    return refused.str("diagnostics/0/evidence");
  }
};

TEST_P(Pushing, AFetchIsFreeAndAPushAsksByRef) {
  expect_works("git fetch -q && git clone -q " + url_of("app.git") + " /tmp/clone && git switch -qc fix/a");
  commit();
  const Reply refused = daemon->exec("git push -u origin fix/a");
  EXPECT_THAT(refused.str("stderr"), AllOf(HasSubstr("remote: Nothing was sent"),
                                           HasSubstr("Push the branch fix/a to "), HasSubstr("app")));
  EXPECT_EQ(remote_has("fix/a"), "");
  approve();
  // Another line, but the very same push.
  expect_works("git push -qu origin fix/a");
  EXPECT_EQ(remote_has("fix/a"), project.sh("git rev-parse HEAD"));
  commit();
  EXPECT_THAT(refusal_of("git push"), HasSubstr("Push the branch fix/a"));
  daemon.reset();
  EXPECT_THAT(project.cordon({"log"}).output, HasSubstr("refs/heads/fix/a"));
}

TEST_P(Pushing, ARememberedAnswerCoversOnlyPlainPushesToItsPattern) {
  commit();
  daemon->exec("git push origin HEAD:refs/heads/fix/a");
  approve({"--always"});
  EXPECT_THAT(project.cordon({"permissions", "list"}).output,
              HasSubstr("branches named fix/*, but never the default"));
  expect_works("git push -q origin HEAD:refs/heads/fix/a HEAD:refs/heads/fix/b");
  project.sh("head -c 3000000 /dev/urandom > large; git add large; git tag v1");
  commit();
  expect_works("git push -q origin HEAD:fix/a");

  EXPECT_THAT(refusal_of("git push origin HEAD:fix/b trunk"),
              AllOf(HasSubstr("Push the DEFAULT branch trunk"), Not(HasSubstr("fix/b"))));
  EXPECT_NE(remote_has("fix/b"), remote_has("fix/a"));
  EXPECT_THAT(refusal_of("git push origin v1"), HasSubstr("Push the tag v1"));
  EXPECT_THAT(refusal_of("git push origin :fix/b"), HasSubstr("DELETE the branch fix/b"));
  EXPECT_THAT(refusal_of("git push -o merge origin HEAD:fix/b"), HasSubstr("the option merge"));
  commit("--amend");
  EXPECT_THAT(refusal_of("git push origin +HEAD:fix/a"), HasSubstr("FORCE-push the branch fix/a"));
  // With a graft, git itself takes it for a plain push.
  project.sh("git replace --graft HEAD origin/fix/a");
  EXPECT_THAT(daemon->exec("git push origin HEAD:fix/a").str("stderr"), HasSubstr("FORCE-push"));
}

TEST_P(Pushing, NoPatternCoversTheDefaultBranchWhateverTheCloneSays) {
  commit();
  daemon->exec("git push origin HEAD:refs/heads/work");
  approve({"--always", "--pattern", "*"});
  expect_works("git push -q origin HEAD:refs/heads/other; git remote set-head origin other");
  EXPECT_THAT(refusal_of("git push origin trunk"), HasSubstr("DEFAULT branch trunk"));
  expect_works("git clone -qb other " + url_of("app.git") +
               " /tmp/clone; git -C /tmp/clone commit -q --allow-empty -m Elsewhere");
  EXPECT_THAT(refusal_of("git -C /tmp/clone push"), HasSubstr("perhaps by FORCE"));
}

TEST_P(Pushing, SafeModeNeedsNoGitWrite) {
  serve();
  commit();
  const std::string push = "git push origin HEAD:refs/heads/work";
  Reply blocked = daemon->exec(push);
  if (blocked.ok())
    blocked =
        daemon->call("request_permissions", blocked.at("diagnostics/0/next_action/arguments").as_object());
  EXPECT_THAT(blocked.text(), AllOf(HasSubstr("network"), Not(HasSubstr("git_write"))));
  approve({"--session"});
  EXPECT_EQ(daemon->exec(push).str("diagnostics/0/code"), "REMOTE_WRITE_BLOCKED");
  approve();
  EXPECT_EQ(daemon->exec(push).number("exit_code"), 0);
  EXPECT_EQ(project.sh("git rev-parse origin/work"), remote_has("work"));
}

TEST_F(Forge, ALoginThatIsMissingIsToldApartFromOneThatFailed) {
  const auto codes = [&] {
    return daemon->exec("git ls-remote " + forge->url + "/app.git").each("diagnostics", "code");
  };
  project.environment["GIT_SSL_CAINFO"] = project.path("authority.pem");
  project.sh("cp ~/authority.pem .");
  serve({"--permission-mode", "trusted", "--allow-host", "127.0.0.2"});
  EXPECT_THAT(codes(), testing::ElementsAre("CREDENTIAL_MISSING"));
  support::write_file(token_file(), "made-up-and-expired");
  store({credential()});
  EXPECT_THAT(codes(), testing::ElementsAre("CREDENTIAL_REJECTED"));
}

INSTANTIATE_TEST_SUITE_P(Over, Pushing, testing::Values("https", "ssh"),
                         [](const auto& row) { return row.param; });

class PushingOverSsh : public Pushing {};

TEST_P(PushingOverSsh, TheKeysStayOutsideAndServeOnlyGitAtTheUsersRemotes) {
  project.sh("git clone -q --bare . ../outside/private.git");
  EXPECT_EQ(expect_works("ls -A ~/.ssh 2>/dev/null || :; echo $SSH_AUTH_SOCK"), "\n");
  EXPECT_THAT(inside("ssh -V").errors, testing::ContainsRegex("OpenSSH|No user exists"));
  for (const char* command :
       {"touch ~/ran", "git-upload-pack 'a'; touch ~/ran; ''", "git-upload-pack '--help'"})
    EXPECT_NE(inside(fmt::format("/.cordon/own/git/bin/cordon-ssh forge.test \"{}\"", command)).status, 0);
  EXPECT_FALSE(support::exists(project.home() + "/ran"));

  expect_works("git remote add private " + url_of("private.git"));
  serve_trusted();
  EXPECT_THAT(daemon->exec("git fetch private").str("stderr"),
              HasSubstr("Read " + url_of("private.git") + " through ssh"));
  approve();
  expect_works("git fetch -q private");

  project.sh(": > ~/.ssh/known_hosts");
  const Reply unknown = daemon->exec("git fetch");
  EXPECT_EQ(unknown.str("diagnostics/0/code"), "SSH_FAILED");
  EXPECT_THAT(unknown.str("diagnostics/0/evidence"), HasSubstr("Host key verification failed"));
}

TEST_P(PushingOverSsh, TheUsersRewritingOfARemoteToSshHolds) {
  project.sh(
      fmt::format("git remote set-url origin https://forge.test/app.git; git config --global "
                  "url.{}.insteadOf https://forge.test/",
                  url_of("")));
  serve_trusted();
  EXPECT_THAT(expect_works("git ls-remote origin"), HasSubstr("refs/heads/trunk"));
}

INSTANTIATE_TEST_SUITE_P(Over, PushingOverSsh, testing::Values("ssh"),
                         [](const auto& row) { return row.param; });

class Signing : public Sandbox {
 protected:
  void SetUp() override {
    project.write("a", "a\n");
    project.commit_all();
  }

  void sign_with_ssh() {
    give_the_user_a_name(project);
    project.sh(R"sh(ssh-keygen -qt ed25519 -N '' -f ~/key; echo "* $(cat ~/key.pub)" > ~/signers
      git config --global gpg.format ssh; git config --global user.signingKey '~/key'; git config --global commit.gpgSign true
      git config --global gpg.ssh.allowedSignersFile ~/signers)sh");
  }
};

TEST_F(Signing, CommitsAndTagsAreSignedWhereTheUserSigns) {
  sign_with_ssh();
  project.sh("git config --global tag.gpgSign true");
  serve();
  EXPECT_EQ(daemon->exec("git commit --allow-empty -m Signed && git tag -m One v1").number("exit_code"), 0);
  project.sh("git verify-commit HEAD; git verify-tag v1");
  // A test suite's own repositories are not the user's business.
  EXPECT_THAT(
      expect_works(
          "git init -q /tmp/r; cd /tmp/r; git commit -q --allow-empty -m Plain; git cat-file commit HEAD"),
      Not(HasSubstr("gpgsig")));

  project.sh("rm ~/key");
  EXPECT_EQ(daemon->exec("git commit --allow-empty -m Signed").str("diagnostics/0/code"), "SIGNING_FAILED");
  EXPECT_EQ(daemon->exec("git -c commit.gpgsign=false commit --allow-empty -m Plain").number("exit_code"), 0);
}

TEST_F(Signing, GpgSignsToo) {
  REQUIRE_OR_SKIP(support::on_path("gpg"), "gpg is not installed");
  project.sh(
      R"(gpg -q --batch --passphrase '' --quick-generate-key "$(git config user.name) <$(git config user.email)>" ed25519 sign
    git config --global commit.gpgSign true)");
  serve();
  EXPECT_EQ(daemon->exec("git commit --allow-empty -m Signed").number("exit_code"), 0);
  EXPECT_EQ(support::run_outside(project, "git verify-commit HEAD").status, 0);
  project.sh("gpgconf --kill all");
}

TEST_F(Signing, NothingElseIsSigned) {
  sign_with_ssh();
  const std::string sign = "/.cordon/own/git/bin/cordon-sign --status-fd=2 -bsau key";
  project.write(".git/hooks/pre-commit", "#!/bin/sh\necho 'I owe you' | " + sign + "\n", 0755);
  serve();
  EXPECT_THAT(daemon->exec("git commit --allow-empty -m A").str("stderr"),
              HasSubstr("only a commit or a tag"));
  EXPECT_THAT(inside("git cat-file commit HEAD | " + sign).errors,
              HasSubstr("only the git that Cordon runs"));
}

}  // namespace
}  // namespace cordon
