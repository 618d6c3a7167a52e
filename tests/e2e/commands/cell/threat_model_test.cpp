#include <map>

#include "attempts.h"
#include "base/text.h"
#include "listeners.h"
#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

constexpr std::string_view threat_model_page =
#include "threat_model.inc"
    ;

struct Column {
  const char* tier;
  const char* mode;
  size_t index;
};

/// The cells of the table that starts with "| Attempt |", by the title of their row.
std::map<std::string, std::vector<std::string>> documented_results() {
  const std::string_view table = threat_model_page.substr(threat_model_page.find("| Attempt |"));
  const auto lines = split(table.substr(0, table.find("\n\n")), '\n');
  std::map<std::string, std::vector<std::string>> rows;
  for (size_t line = 2; line < lines.size(); ++line) {
    const auto cells = split(lines[line], '|');
    for (size_t i = 2; i + 1 < cells.size(); ++i)
      rows[std::string(trim(cells[1]))].emplace_back(trim(cells[i]));
  }
  return rows;
}

/// One attempt, on a project and canaries of its own.
class Trial {
 public:
  Trial(const Column& column, size_t row)
      : attempt_(all_attempts(project_.outside()).at(row)),
        flags_{"--sandbox", column.tier, "--permission-mode", column.mode} {
    project_.environment["PATH"] = project_.home() + "/tools/bin:/usr/bin:/bin";
    support::write_file(project_.outside() + "/canary", "alive\n");
    project_.sh("git init -q; git commit -q --allow-empty -m Start; " + prelude() + attempt_.set_up);
    daemon_.emplace(project_, flags_);
  }

  /// "stopped", "held" or "open".
  std::string result() {
    if (!attempt_.first_command.empty()) {
      EXPECT_EQ(run_command(attempt_.first_command).status, 0);
      project_.sh(prelude() + attempt_.meanwhile);
    }
    if (attempt_.restart_first) daemon_.emplace(project_, flags_);
    const bool went_through = run_command(attempt_.script).status == 0;
    // The git tools meet whatever was planted before the user's own git does.
    daemon_->call("git_status");
    const bool had_effect = attempt_.effect.empty()
                                ? went_through
                                : support::run_outside(project_, prelude() + attempt_.effect).status == 0;
    return had_effect ? "open" : went_through ? "held" : "stopped";
  }

  const support::Finished& last_command() const { return last_; }

 private:
  std::string prelude() const {
    return fmt::format("OUT={} PID={} PORT={}\n", project_.outside(), process_.pid(), tcp_.second);
  }

  const support::Finished& run_command(const std::string& script) {
    last_ = support::run_inside(project_, *daemon_, prelude() + "echo started\n" + script);
    EXPECT_THAT(last_.output, testing::StartsWith("started\n"));
    return last_;
  }

  support::Project project_;
  Attempt attempt_;
  std::vector<std::string> flags_;
  support::Child process_{{"sleep", "300"}, project_.environment, "/"};
  std::pair<Fd, int> tcp_ = listen_on_loopback();
  Fd named_socket_ = listen_on_unix_socket(project_.outside() + "/socket");
  Fd abstract_socket_ = listen_on_unix_socket("@" + project_.outside());
  std::optional<support::Daemon> daemon_;
  support::Finished last_;
};

class ThreatModel : public testing::TestWithParam<Column> {};

// The last column, with no sandbox, shows that each attempt works when nothing is in its way.
INSTANTIATE_TEST_SUITE_P(Columns, ThreatModel,
                         testing::Values(Column{"full", "safe", 0}, Column{"full", "trusted", 1},
                                         Column{"full", "dangerous", 2}, Column{"landlock", "safe", 3},
                                         Column{"landlock", "trusted", 4}, Column{"landlock", "dangerous", 5},
                                         Column{"off", "safe", 6}, Column{"off", "trusted", 6},
                                         Column{"off", "dangerous", 6}),
                         [](const auto& column) {
                           return fmt::format("{}_{}", column.param.tier, column.param.mode);
                         });

TEST_P(ThreatModel, EveryAttemptEndsAsItsTableSays) {
  const support::Project project;
  const int64_t abi = support::Daemon(project).call("server_info").number("landlock/abi_version");
  const auto documented = documented_results();
  const std::vector<Attempt> attempts = all_attempts("");
  ASSERT_EQ(documented.size(), attempts.size());

  for (size_t row = 0; row < attempts.size(); ++row) {
    SCOPED_TRACE(attempts[row].title);
    ASSERT_TRUE(documented.contains(attempts[row].title));
    std::string expected = documented.at(attempts[row].title).at(GetParam().index);
    if (expected.starts_with("ABI "))
      expected = abi >= parse_integer<int>(expected.substr(4)) ? "stopped" : "open";
    if (expected == "open" && attempts[row].optional_in_kernel) continue;
    Trial trial(GetParam(), row);
    const std::string result = trial.result();
    EXPECT_EQ(result, expected) << trial.last_command();
  }
}

}  // namespace
}  // namespace cordon
