// The one place where a sample of stored state is both recorded and opened.

#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <gmock/gmock.h>

#include "../server/http_daemon.h"
#include "base/io.h"

namespace cordon {

/// Stored state names its workspace by absolute path and by hashes of that path. So that a sample can be
/// opened byte for byte, the project always lies in /srv, on a tmpfs that only this process and its children
/// see.
class AtSamplePlace : public testing::Test {
 protected:
  static constexpr const char* top = "/srv";
  /// Tokens are issued for one address, and the port differs from run to run.
  static constexpr const char* server_url = "https://cordon.example";

  void SetUp() override {
    static const bool has_own_mounts = enter_own_namespaces();
    REQUIRE_OR_SKIP(has_own_mounts && ::mount("none", top, "tmpfs", 0, nullptr) == 0,
                    "cannot mount a tmpfs on /srv in a user namespace");
    project.emplace(top);
    project->environment["CORDON_OAUTH_PASSWORD"] = "made-up password";
  }

  std::string output_of(const std::vector<std::string>& words) const {
    const support::Finished ran = project->cordon(words);
    EXPECT_EQ(ran.status, 0) << ran.errors;
    return ran.output;
  }

  std::string audit_log() const { return project->home() + "/audit.jsonl"; }
  /// Where the recording leaves an id or a made-up secret that the tests need.
  std::string fact_file(const std::string& name) const { return project->outside() + "/" + name; }

  HttpDaemon serve_over_http() const {
    return HttpDaemon(*project, {"--oauth-mode", "--server-url", server_url, "--audit-log", audit_log()});
  }

  /// `more` is further header lines.
  static http_client::Response post_to(const HttpDaemon& daemon, std::string_view target,
                                       std::string_view body, std::string_view more = "") {
    return http_client::Client(daemon.port)
        .exchange(fmt::format("POST {} HTTP/1.1\r\nHost: cordon.example\r\nContent-Type: application/{}\r\n"
                              "Content-Length: {}\r\n{}\r\n{}",
                              target, body.starts_with('{') ? "json" : "x-www-form-urlencoded", body.size(),
                              more, body));
  }

  std::optional<support::Project> project;

 private:
  static bool enter_own_namespaces() {
    const std::string user = fmt::format("{0} {0} 1", ::geteuid());
    const std::string group = fmt::format("{0} {0} 1", ::getegid());
    const auto set = [](const char* path, std::string_view text) {
      return write_all(Fd(::open(path, O_WRONLY | O_CLOEXEC)).get(), text).has_value();
    };
    return ::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && set("/proc/self/setgroups", "deny") &&
           set("/proc/self/uid_map", user) && set("/proc/self/gid_map", group);
  }
};

}  // namespace cordon
