#include <fcntl.h>

#include <future>

#include <gtest/gtest.h>

#include "commands/cell/confinement.h"
#include "commands/running/commands.h"
#include "permissions/gate.h"
#include "support/machine.h"
#include "support/project.h"

namespace cordon::commands {
namespace {

using namespace std::chrono_literals;

/// The engine on the real sandbox, with limits small enough to reach.
class Forgetting : public testing::Test {
 protected:
  void keep(const Retention& retention) { engine_.emplace(*confinement_, project_.outside(), retention); }

  /// Gives the command's id once it has exited, or at once if it is left `running`.
  std::string start(const std::string& cmd, bool running = false) {
    const auto promise = std::make_shared<std::promise<Result<Report>>>();
    auto report = promise->get_future();
    engine_->start(gate_.authorize_operator({.cmd = cmd}, {}),
                   {.tty = Tty::pipes, .rows = 24, .columns = 80, .timeout = 10min},
                   {.yield = running ? 0s : support::patience,
                    .done = [promise](Result<Report> given) { promise->set_value(std::move(given)); }});
    return report.get().value().id;
  }

  bool is_kept(const std::string& id) { return engine_->output("", id, standard_output).has_value(); }
  bool gets_forgotten(const std::string& id) {
    return support::eventually([&] { return !is_kept(id); });
  }

 private:
  support::Project project_;
  std::string home_ = project_.home();
  workspace::Workspace workspace_ =
      workspace::Workspace::open(project_.workspace,
                                 {home_, home_ + "/config", home_ + "/state", home_ + "/cache"})
          .value();
  settings::Settings settings_;
  cell::Programs programs_{
      support::programs_folder(),
      Fd(::open((support::programs_folder() + "/cordon-sandbox").c_str(), O_RDONLY | O_CLOEXEC))};
  std::unique_ptr<cell::Confinement> confinement_ =
      cell::Confinement::create(workspace_, settings_, programs_).value();
  permissions::Gate gate_{workspace_, {}};
  std::optional<Commands> engine_;
};

TEST_F(Forgetting, AFinishedCommandExpiresAndARunningOneDoesNot) {
  keep({.time = 50ms});
  const std::string running = start("sleep 600", true);
  EXPECT_TRUE(gets_forgotten(start("echo done")));
  EXPECT_TRUE(is_kept(running));
}

TEST_F(Forgetting, TheOldestGoesAtTheLimitOnCommandsMemoryOrFiles) {
  const std::vector<std::pair<Retention, std::string>> cases{
      {{.commands = 1}, "true"},
      {{.memory_bytes = 75'000}, "head -c 38000 /dev/zero"},
      {{.files = 1}, "head -c 100000 /dev/zero"}};
  for (const auto& [retention, cmd] : cases) {
    keep(retention);
    const std::string older = start(cmd);
    EXPECT_TRUE(is_kept(older)) << cmd;
    const std::string newer = start("sleep 0.2; " + cmd);
    EXPECT_TRUE(gets_forgotten(older)) << cmd;
    EXPECT_TRUE(is_kept(newer)) << cmd;
  }
}

TEST_F(Forgetting, CommandsThatWereReadGoBeforeOneThatWasNot) {
  keep({.files = 10});
  const std::string unread = start("sleep 0.1; head -c 100000 /dev/zero", true);
  const std::string read = start("sleep 0.3; head -c 100000 /dev/zero");
  for (int i = 0; i < 12; ++i) start("head -c 100000 /dev/zero");
  EXPECT_TRUE(gets_forgotten(read));
  EXPECT_TRUE(is_kept(unread));
}

TEST_F(Forgetting, NewOutputDisplacesOnlyFinishedCommandsThatHoldDiskSpace) {
  keep({.bytes = 500'000});
  const std::string small = start("echo small");
  const std::string large = start("head -c 400000 /dev/zero");
  EXPECT_TRUE(support::eventually([&] {
    start("head -c 400000 /dev/zero");
    return !is_kept(large);
  }));
  EXPECT_TRUE(is_kept(small));
}

}  // namespace
}  // namespace cordon::commands
