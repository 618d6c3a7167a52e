#pragma once

#include "fixture.h"

namespace cordon {

/// `cordon watch` at 80 by 24, in a tmux server of the test's own.
class InTmux : public Onlooker {
 protected:
  void SetUp() override {
    REQUIRE_OR_SKIP(support::on_path("tmux"), "tmux is missing");
    Onlooker::SetUp();
    project.environment["SHELL"] = "/bin/sh";
  }

  void start_watch() const {
    tmux({"new-session", "-d", "-x", "80", "-y", "24", "-c", project.path("src"),
          fmt::format("echo before; {} watch; echo ended with $?; exec cat", support::cordon_program())});
  }

  void TearDown() override {
    if (daemon) tmux({"kill-server"});
  }

  std::string tmux(std::vector<std::string> words) const {
    words.insert(words.begin(), {"tmux", "-u", "-f", "/dev/null", "-S", project.outside() + "/tmux"});
    return support::run(words, project.environment, project.outside()).output;
  }

  void press(std::vector<std::string> keys) const {
    keys.insert(keys.begin(), "send-keys");
    tmux(std::move(keys));
  }

  std::string screen() const { return tmux({"capture-pane", "-p"}); }

  testing::AssertionResult shows(const std::string& pattern) const {
    const testing::Matcher<std::string> matcher = ContainsRegex(pattern);
    if (support::eventually([&] { return matcher.Matches(screen()); })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "no " << pattern << " in\n" << screen();
  }
};

}  // namespace cordon
