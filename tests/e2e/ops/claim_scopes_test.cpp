#include <array>

#include <boost/json/serialize.hpp>

#include "claim_fixture.h"
#include "support/dice.h"

namespace cordon::claim_tests {
namespace {

TEST_F(Claims, ScopesConflictOnlyWhereTheyOverlap) {
  project.sh("ln -s src link; ln -s src/a.txt alias; mkdir src2");
  ASSERT_EQ(outcome("held", {{"files", list({"src/a.txt", "new/file"})},
                             {"trees", list({"docs/"})},
                             {"resources", list({"port:3000"})},
                             {"work_item_id", "T-1"}}),
            acquired);
  const auto outcome_of = [&](const char* key, const boost::json::value& value) {
    const std::string result = outcome("other", {{key, value}});
    release("other");
    return result;
  };
  for (const char* file :
       {"src/a.txt", "./src//a.txt", "link/a.txt", "alias", "docs/c.txt", "docs/x/y", "new"})
    EXPECT_EQ(outcome_of("files", list({file})), conflict) << file;
  for (const char* tree : {"src", "link", ".", "docs", "docs/deep", "new"})
    EXPECT_EQ(outcome_of("trees", list({tree})), conflict) << tree;
  EXPECT_EQ(outcome_of("all_files", true), conflict);
  EXPECT_EQ(outcome_of("resources", list({" port:3000"})), conflict);
  EXPECT_EQ(outcome_of("work_item_id", "T-1"), conflict);

  for (const char* file : {"src/b.txt", "src/a.txt.bak", "docs2", "new/other", "port:3000", "[id].tsx"})
    EXPECT_EQ(outcome_of("files", list({file})), acquired) << file;
  EXPECT_EQ(outcome_of("trees", list({"src2"})), acquired);
  EXPECT_EQ(outcome_of("resources", list({"T-1", "docs"})), acquired);
}

/// Names such as "a-" and "a.b" sort between "a" and "a/a", where a search by prefix can go wrong.
TEST(ClaimScopes, OverlapExactlyWhereOnePathHoldsAnother) {
  const auto holds = [](const std::string& outer, const std::string& inner) {
    return (inner + "/").starts_with(outer + "/");
  };
  for (const unsigned seed : support::seeds(2000)) {
    support::Dice dice(seed);
    std::array<claims::Scope, 2> scopes;
    std::array<std::vector<std::string>, 2> paths;
    for (size_t count = 0; count < 6; ++count) {
      const std::string path = dice.some({"/a", "/a-", "/a.b", "/a0", "/b", "/é"}, 3).substr(1);
      paths.at(count % 2).push_back(path);
      (dice.one_in(2) ? scopes.at(count % 2).files : scopes.at(count % 2).trees).insert(path);
    }
    claims::Names expected;
    for (const std::string& mine : paths[0]) {
      bool meets = false;
      for (const std::string& theirs : paths[1]) {
        if (!holds(mine, theirs) && !holds(theirs, mine)) continue;
        expected.insert(holds(mine, theirs) ? theirs : mine);
        meets = true;
      }
      ASSERT_EQ(scopes[1].meets(mine), meets) << seed;
    }
    claims::Scope both = overlap(scopes[0], scopes[1]);
    both.files.merge(both.trees);
    ASSERT_EQ(both.files, expected) << seed;
  }
}

TEST_F(Claims, AConflictNamesTheHolderAndClaimsNothing) {
  acquire("one", {{"trees", list({"src"})}});
  const Reply refused = acquire("two", {{"files", list({"docs/c.txt", "src/a.txt"})}});
  EXPECT_TRUE(refused.ok());
  EXPECT_EQ(refused.str("holder/agent"), "agent-one");
  EXPECT_EQ(refused.at("overlap/files"), list({"src/a.txt"}));
  EXPECT_THAT(refused.text(), HasSubstr("file src/a.txt: held by claim one of agent agent-one"));
  EXPECT_EQ(outcome("two", {{"files", list({"docs/c.txt"})}}), acquired);
  EXPECT_EQ(outcome("two", {{"resources", list({"r"})}}), "CLAIM_ID_EXISTS");

  const auto extend = [&](boost::json::array files) {
    return ops().call("claim_extend", {{"claim_id", "two"}, {"files", std::move(files)}});
  };
  EXPECT_EQ(extend(list({"x", "src/b.txt"})).str("outcome"), conflict);
  EXPECT_EQ(extend(list({"y", "docs/c.txt"})).at("claim/scope/files"), list({"docs/c.txt", "y"}));
  EXPECT_EQ(ops().call("claim_reset").at("ended"), list({"one", "two"}));
  EXPECT_EQ(extend(list({"y"})).str("outcome"), "CLAIM_NOT_FOUND");
}

TEST_F(Claims, AFullRegistryComesInPagesWithItsTrueCount) {
  ASSERT_EQ(take("c1000", "c1000.txt"), claims::Outcome::shared_checkout_acquired);
  engine()
      .registry()
      .database()
      .change(R"(
    WITH RECURSIVE numbers (n) AS (SELECT 1001 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1999)
    INSERT INTO claims SELECT 'c' || n, replace(claim, 'c1000', 'c' || n) FROM numbers, claims)",
              {})
      .value();
  std::vector<std::string> ids;
  for (Reply page = ops().call("claim_status");; page = ops().follow(page)) {
    EXPECT_EQ(page.number("total_claims"), 1000);
    EXPECT_LE(boost::json::serialize(page.result().at("structuredContent")).size(), 32'000U);
    std::ranges::copy(page.each("claims", "claim_id"), std::back_inserter(ids));
    if (!page.flag("truncated")) break;
  }
  ASSERT_EQ(ids.size(), 1000U);
  for (size_t i = 0; i < ids.size(); ++i) ASSERT_EQ(ids[i], fmt::format("c{}", 1000 + i));
}

TEST_F(Claims, BadScopesAndNamesSayWhy) {
  project.sh("ln -s ../outside out");
  const std::vector<std::pair<std::string, std::string>> files{{"src", "belongs in `trees`"},
                                                               {"src/*.txt", "no globs"},
                                                               {"src\\a.txt", "separates"},
                                                               {"../x", "outside"},
                                                               {"out/x", "leaves the workspace"},
                                                               {".git/index", "Git's own"},
                                                               {".worktrees/bad/src/a.txt", "no worktree"},
                                                               {"", "empty"},
                                                               {project.outside() + "/x", "outside"}};
  for (const auto& [file, why] : files) {
    const Reply reply = acquire("bad", {{"files", list({file})}});
    EXPECT_EQ(reply.str("outcome"), "INVALID_SCOPE") << file;
    EXPECT_THAT(reply.text(), HasSubstr(why));
  }
  EXPECT_EQ(outcome("bad", {{"trees", list({"src/a.txt"})}}), "INVALID_SCOPE");
  EXPECT_EQ(outcome("bad", {{"trees", list({".worktrees"})}}), "INVALID_SCOPE");
  EXPECT_EQ(outcome("bad", {}), "INVALID_SCOPE");
  EXPECT_EQ(acquire("a\nb", {{"all_files", true}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(acquire("b", {{"all_files", true}, {"branch", "b"}}).code(), "INVALID_ARGUMENT");
  EXPECT_EQ(acquire("b", {{"all_files", true}, {"repository", project.outside()}}).code(),
            "PATH_OUTSIDE_WORKSPACE");
  EXPECT_EQ(
      acquire("b", {{"all_files", true}, {"expected_duration_seconds", 9}, {"hard_stop_seconds", 8}}).code(),
      "INVALID_ARGUMENT");
}

TEST_F(Claims, AChildTakesOverAPartOfItsParent) {
  acquire("parent", {{"trees", list({"src"})}, {"root_task_id", "epic"}});
  const boost::json::object part{{"files", list({"src/a.txt"})}, {"parent_claim_id", "parent"}};
  EXPECT_EQ(acquire("child", part).str("claim/root_task_id"), "epic");
  EXPECT_EQ(acquire("sibling", part).str("holder/claim_id"), "child");
  EXPECT_EQ(patch(replacing("src/a.txt", "old", "x"), "parent").str("error/details/claim_id"), "child");
  EXPECT_EQ(patch(replacing("src/b.txt", "old", "x"), "child").str("error/details/claim_id"), "parent");
  EXPECT_TRUE(patch(replacing("src/a.txt", "old", "x"), "child").ok());

  release("parent");
  EXPECT_EQ(outcome("orphan", part), "INVALID_SCOPE");
  EXPECT_EQ(outcome("parent", {{"trees", list({"src"})}}), conflict);
}

TEST_F(Claims, EveryCheckoutAndSubfolderSeesTheSameClaims) {
  project.sh("git worktree add -q ../outside/linked");
  const std::string main = project.workspace;
  move_to(main + "/src");
  EXPECT_EQ(acquire("sub", {{"all_files", true}}).at("claim/scope/trees"), list({"src"}));
  move_to(project.outside() + "/linked");
  EXPECT_EQ(outcome("linked", {{"files", list({"src/a.txt"})}, {"repository", main}}), conflict);
  EXPECT_EQ(patch(replacing("src/a.txt", "old", "x")).code(), "PATH_CLAIMED");
  EXPECT_TRUE(patch(replacing("docs/c.txt", "old", "x")).ok());
}

TEST_F(Claims, WorkOutsideARepositoryAndOutlastGitInit) {
  project.sh("rm -rf .git");
  EXPECT_EQ(outcome("plain", {{"trees", list({"src"})}}), acquired);
  EXPECT_EQ(patch(adding("src/n")).code(), "PATH_CLAIMED");
  project.commit_all();
  EXPECT_THAT(project.cordon({"claims", "status"}).output, HasSubstr("claim plain"));
}

TEST_F(Claims, ReadingCreatesNothing) {
  for (const char* verb : {"status", "report", "reset", "maintain-journal"})
    EXPECT_EQ(project.cordon({"claims", verb}).status, 0) << verb;
  EXPECT_EQ(project.cordon({"claims", "release", "none"}).status, 1);
  EXPECT_FALSE(support::exists(project.home() + "/.local"));
  EXPECT_FALSE(support::exists(project.home() + "/.cache"));
  EXPECT_EQ(ops().call("claim_status").at("claims"), list({}));
  EXPECT_TRUE(patch(adding("n")).ok());
  EXPECT_FALSE(support::exists(engine().registry().folder()));
  acquire("one", {{"all_files", true}});
  EXPECT_TRUE(support::exists(engine().registry().folder()));
}

TEST_F(Claims, OnePastItsHardStopBlocksNobody) {
  shift_ms = -7200'000;
  take("over", "src/a.txt", 7000);
  take("silent", "src/b.txt", 86'400);
  const Reply status = ops().call("claim_status");
  EXPECT_THAT(status.each("claims", "claim_id"), ElementsAre("silent"));
  EXPECT_TRUE(status.flag("claims/0/stale"));
  EXPECT_EQ(patch(replacing("src/b.txt", "old", "x")).code(), "PATH_CLAIMED");
  EXPECT_TRUE(patch(replacing("src/a.txt", "old", "x")).ok());
  EXPECT_THAT(patch(replacing("src/a.txt", "x", "y"), "over").text(), HasSubstr("over passed its hard stop"));
  EXPECT_EQ(ops().call("claim_report").number("events/expired"), 1);

  EXPECT_THAT(ops().call("claim_heartbeat", {{"claim_id", "over"}}).text(),
              HasSubstr("passed its hard stop at"));
  EXPECT_EQ(outcome("next", {{"files", list({"src/a.txt"})}}), acquired);
  EXPECT_EQ(ops().call("claim_report").number("events/expired"), 1);
  EXPECT_FALSE(ops().call("claim_heartbeat", {{"claim_id", "silent"}}).flag("claim/stale"));
}

TEST_F(Claims, OnlyANewDeadlineMovesTheHardStop) {
  start_ms = claims::system_now_ms();
  take("one", "f", 100);
  shift_ms = 99'999;
  EXPECT_EQ(engine().heartbeat("one")->claim->hard_stop_ms, *start_ms + 100'000);
  EXPECT_EQ(engine().extend_deadline("one", 5000, "Slow tests")->outcome, claims::Outcome::deadline_extended);
  shift_ms += 4'999'999;
  EXPECT_EQ(take("two", "f"), claims::Outcome::conflict);
  const auto ask = [&](int seconds) {
    return ops().call("claim_extend_deadline",
                      {{"claim_id", "one"}, {"hard_stop_seconds", seconds}, {"reason", "r"}});
  };
  EXPECT_EQ(ask(1).code(), "INVALID_ARGUMENT");
  shift_ms += 1;
  EXPECT_EQ(take("two", "f"), claims::Outcome::shared_checkout_acquired);
  EXPECT_EQ(ask(9000).str("outcome"), "CLAIM_NOT_FOUND");
  EXPECT_EQ(journal().at(2).at("reason"), "Slow tests");
}

TEST_F(Claims, TheCommandLineGivesAStatusForEachOutcome) {
  const auto run = [&](const std::string& id, std::vector<std::string> more) {
    more.insert(more.begin(), {"claims", "acquire", id, "--agent", "ann", "--task", "Go \x1b[2J"});
    return project.cordon(more);
  };
  EXPECT_EQ(run("one", {"--file", "[a,b]", "--file", "caf\xE9", "--hard-stop-seconds", "900"}).status, 0);
  const support::Finished refused = run("two", {"--file", "caf\xE9"});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.output, HasSubstr(R"(file caf\xe9: held by claim one of agent ann ("Go \x1b[2J")"));
  EXPECT_THAT(run("two", {"--all-files", "--json"}).output, HasSubstr(R"("files":["[a,b]",)"));
  EXPECT_EQ(run("one", {"--resource", "r"}).status, 3);
  EXPECT_EQ(run("two", {}).status, 2);
  EXPECT_EQ(run("two", {"--resource", "r", "--hard-stop-seconds", "0"}).status, 2);
  EXPECT_EQ(run("two", {"--resource", "r", "--isolate", "--git", "read-only"}).status, 4);
  EXPECT_EQ(project.cordon({"claims", "extend", "--claim-id", "one", "--tree", "src"}).status, 0);
  EXPECT_EQ(
      project.cordon({"claims", "extend-deadline", "one", "--hard-stop-seconds", "9000", "--reason", "r"})
          .status,
      0);
  EXPECT_EQ(project.cordon({"claims", "release", "one", "--disposition", "blocked"}).status, 0);
  EXPECT_EQ(journal().back().at("disposition"), "blocked");
  project.sh("rm -rf .git; git init -q");
  EXPECT_THAT(run("two", {"--resource", "r", "--isolate"}).output, HasSubstr("no commit yet"));
  project.sh("rm -rf .git");
  EXPECT_EQ(run("two", {"--resource", "r", "--isolate"}).status, 4);
  for (const std::string verb : {"acquire", "extend", "extend-deadline", "heartbeat", "release", "status",
                                 "reset", "maintain-journal", "report"})
    EXPECT_THAT(project.cordon({"claims", verb, "--help"}).output,
                HasSubstr("Example:\n  cordon claims " + verb));
}

}  // namespace
}  // namespace cordon::claim_tests
