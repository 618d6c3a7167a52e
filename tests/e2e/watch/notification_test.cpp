#include "base/path.h"
#include "fixture.h"
#include "support/processes.h"

namespace cordon {
namespace {

/// The bus is made up, and so is the program that would use it.
class Notification : public Onlooker {
 protected:
  void SetUp() override {
    project.workspace += "/a <b> & c";
    Onlooker::SetUp();
    plant(project.outside());
    project.environment["PATH"] = project.outside() + ":" + project.environment["PATH"];
    project.environment["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + project.outside() + "/no-bus";
    project.environment["MY_TOKEN"] = "canary";
  }

  void plant(const std::string& folder) const {
    support::write_file(
        folder + "/notify-send",
        fmt::format("#!/bin/sh\necho \"$0 $* [$DBUS_SESSION_BUS_ADDRESS$MY_TOKEN]\" >> {}/shown\n",
                    project.outside()),
        0755);
  }

  /// Once the broker has no notifier running. It starts one before the call is answered.
  std::string shown() {
    EXPECT_TRUE(support::eventually([&] {
      for (const pid_t broker : support::children_of(daemon->process().pid())) {
        for (const pid_t child : support::children_of(broker)) {
          const std::string status = support::proc_file(child, "stat");
          if ((status.contains("(notify-send)") || status.contains("(cordon-broker)")) &&
              !status.contains(") Z "))
            return false;
        }
      }
      return true;
    }));
    return project.sh("cat " + project.outside() + "/shown 2>/dev/null || true");
  }
};

TEST_F(Notification, TellsOfAWaitingRequestOnceAndInItsOwnWords) {
  plant(project.path("bin"));
  project.environment["PATH"] = project.path("bin") + ":bin:" + project.environment["PATH"];
  serve();
  ASSERT_TRUE(daemon->exec("true").ok());
  EXPECT_EQ(shown(), "");
  for (int twice = 0; twice < 2; ++twice)
    ASSERT_EQ(daemon->exec("echo $(date)").code(), "PERMISSION_REQUIRED");
  EXPECT_EQ(
      shown(),
      fmt::format("{0}/notify-send --app-name=Cordon -- An agent waits for your answer Run \"cordon watch\" "
                  "in {1}/a &lt;b&gt; &amp; c [unix:path={0}/no-bus]\n",
                  project.outside(), parent_path(project.workspace)));

  // The broker lets one through in ten seconds.
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 20; ++i) ASSERT_FALSE(daemon->exec(fmt::format("echo $(echo {})", i)).ok());
  EXPECT_LE(std::ranges::count(shown(), '\n'),
            2 + ((std::chrono::steady_clock::now() - start) / std::chrono::seconds(10)));
}

TEST_F(Notification, NeedsADesktopAndCanBeTurnedOff) {
  serve({"--no-notifications"});
  ASSERT_FALSE(daemon->exec("echo $(date)").ok());
  EXPECT_EQ(shown(), "");
  project.environment.erase("DBUS_SESSION_BUS_ADDRESS");
  serve();
  ASSERT_FALSE(daemon->exec("echo $(date)").ok());
  EXPECT_EQ(shown(), "");
}

}  // namespace
}  // namespace cordon
