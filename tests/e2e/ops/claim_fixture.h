#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/json/value.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ops/claims/archive.h"
#include "ops/claims/engine.h"
#include "support/daemon.h"
#include "support/machine.h"
#include "support/script.h"

namespace cordon::claim_tests {

using support::Reply;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline constexpr const char* acquired = "SHARED_CHECKOUT_ACQUIRED";
inline constexpr const char* isolated = "ISOLATED_CHECKOUT_ACQUIRED";
inline constexpr const char* conflict = "CLAIM_SCOPE_CONFLICT_WAIT_REQUIRED";

inline boost::json::array list(std::initializer_list<std::string_view> names) {
  return boost::json::array(names.begin(), names.end());  // NOLINT(modernize-return-braced-init-list)
}

inline std::string adding(std::string_view path, std::string_view line = "new") {
  return fmt::format("*** Begin Patch\n*** Add File: {}\n+{}\n*** End Patch\n", path, line);
}

inline std::string replacing(std::string_view path, std::string_view from, std::string_view to) {
  return fmt::format("*** Begin Patch\n*** Update File: {}\n@@\n-{}\n+{}\n*** End Patch\n", path, from, to);
}

/// A repository with src/a.txt, src/b.txt and docs/c.txt. Each daemon starts at its first call.
class Claims : public testing::Test {
 protected:
  Claims() {
    for (const char* path : {"src/a.txt", "src/b.txt", "docs/c.txt"}) project.write(path, "old\n");
    project.commit_all();
  }

  support::Daemon& ops() {
    return ops_ ? *ops_ : ops_.emplace(project, std::vector<std::string>{"--toolset", "ops"});
  }
  support::Daemon& coding() { return coding_ ? *coding_ : coding_.emplace(project); }
  /// Later calls go to new daemons.
  void move_to(const std::string& folder) {
    ops_.reset();
    coding_.reset();
    project.workspace = folder;
  }

  Reply acquire(const std::string& id, boost::json::object more) {
    more.insert({{"claim_id", id}, {"agent", "agent-" + id}, {"task", "Task " + id}});
    return ops().call("claim_acquire", std::move(more));
  }
  std::string outcome(const std::string& id, boost::json::object more) {
    return acquire(id, std::move(more)).str("outcome");
  }
  Reply release(const std::string& id) { return ops().call("claim_release", {{"claim_id", id}}); }
  Reply patch(const std::string& text, const std::string& claim_id = "") {
    return coding().call("apply_patch", {{"patch", text}, {"claim_id", claim_id}});
  }

  const workspace::Workspace& open_workspace() {
    if (workspace_) return *workspace_;
    const std::string home = project.home();
    return workspace_.emplace(
        workspace::Workspace::open(project.workspace,
                                   {home, home + "/.config", home + "/.local/state", home + "/.cache"})
            .value());
  }
  /// The engine itself, on the same registry, with a clock that is `shift_ms` ahead.
  claims::Engine& engine() {
    if (engine_) return *engine_;
    return engine_.emplace(open_workspace(), nullptr,
                           [this] { return start_ms.value_or(claims::system_now_ms()) + shift_ms; });
  }
  claims::Outcome take(const std::string& id, const std::string& file, int64_t hard_stop_seconds = 3600) {
    return engine()
        .acquire({.claim_id = id,
                  .agent = "a",
                  .task = "t",
                  .scope = {.files = {file}},
                  .hard_stop_seconds = hard_stop_seconds})
        .value()
        .outcome;
  }
  std::vector<boost::json::value> journal() {
    std::vector<boost::json::value> events;
    const auto read = [&](state::Transaction& transaction) -> Result<> {
      EXPECT_EQ(transaction.run("PRAGMA integrity_check").value().at(0).text(0), "ok");
      const auto add = [&](std::string_view text) { events.push_back(claims::parse_stored(text)); };
      EXPECT_THAT(claims::walk_journal(engine().registry(), transaction, 0, add).value(), IsEmpty());
      return {};
    };
    engine().registry().database().read(read).value();
    return events;
  }

  support::Project project;
  /// Stops that clock.
  std::optional<int64_t> start_ms;
  int64_t shift_ms = 0;

 private:
  std::optional<support::Daemon> ops_;
  std::optional<support::Daemon> coding_;
  std::optional<workspace::Workspace> workspace_;
  std::optional<claims::Engine> engine_;
};

}  // namespace cordon::claim_tests
