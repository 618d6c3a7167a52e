#include "claim_fixture.h"
#include "ops/claims/report.h"

namespace cordon::claim_tests {
namespace {

/// 2021-01-10T12:00:00Z.
constexpr int64_t noon_ms = 1'610'280'000'000;

TEST_F(Claims, TheReportIsTheSameBeforeAndAfterArchiving) {
  start_ms = noon_ms;
  take("one", "hot");
  take("side", "warm");
  shift_ms = 10'000;
  take("two", "hot");
  take("never", "warm");
  shift_ms = 25'000;
  take("two", "hot");
  shift_ms = 40'000;
  engine().release("one", "done").value();
  take("two", "hot", 100);
  shift_ms = claims::day_ms;
  take("late", "hot", 20);
  acquire("today", {{"resources", list({"r"})}});

  const Reply report = ops().call("claim_report");
  EXPECT_EQ(report.number("conflicts"), 3);
  EXPECT_EQ(report.number("waits/count"), 1);
  EXPECT_EQ(report.at("waits/max_seconds"), 30.0);
  EXPECT_EQ(report.number("unresolved_waits"), 1);
  EXPECT_EQ(report.at("holds/median_seconds"), 40.0);
  EXPECT_EQ(report.at("holds/total_seconds"), 20.0 + 40 + 100 + 3600);
  EXPECT_THAT(report.each("contested_paths", "path"), ElementsAre("hot", "warm"));

  const Reply done = ops().call("claim_maintain_journal", {{"hot_days", 1}});
  EXPECT_THAT(done.each("archived", "day"), ElementsAre("2021-01-10", "2021-01-11"));
  EXPECT_EQ(done.number("hot_events"), 2);
  EXPECT_EQ(ops().call("claim_report").result(), report.result());
  EXPECT_EQ(ops().call("claim_maintain_journal").at("archived"), list({}));
  const auto conflicts_since = [&](const char* since) {
    return ops().call("claim_report", {{"since", since}}).number("conflicts");
  };
  EXPECT_EQ(conflicts_since("2021-01-10"), 3);
  EXPECT_EQ(conflicts_since("2021-01-10T14:00:11.5+02:00"), 1);
  EXPECT_EQ(conflicts_since("7d"), 0);
  for (const char* since : {"yesterday", "2021-02-31", "-1d", "7"})
    EXPECT_EQ(ops().call("claim_report", {{"since", since}}).code(), "INVALID_ARGUMENT") << since;

  const std::string file = engine().registry().folder() + "/archive/" + done.str("archived/0/file");
  EXPECT_EQ(project.sh("zgrep -c '\"event\":\"conflict\"' " + file), "3\n");
  project.sh("truncate -s -4 " + file);
  EXPECT_THAT(ops().call("claim_report").str("warnings/0"), HasSubstr("missing or damaged"));
}

TEST_F(Claims, OnlyWholeDaysBeforeTheHotOnesAreArchived) {
  start_ms = noon_ms;
  take("one", "f");
  shift_ms = claims::day_ms * 3 / 2 - 1;
  EXPECT_THAT(claims::archive_old_days(engine().registry(), 1)->archived, IsEmpty());
  shift_ms += 1;
  EXPECT_EQ(claims::archive_old_days(engine().registry(), 1)->archived.size(), 1U);
}

TEST_F(Claims, ADayThatCannotBeArchivedStaysInTheJournal) {
  start_ms = noon_ms;
  take("one", "f");
  const std::string folder = engine().registry().folder() + "/archive";
  project.sh(fmt::format("mkdir -p {}/2021-01-10.1.jsonl.gz", folder));
  EXPECT_FALSE(ops().call("claim_maintain_journal").ok());
  EXPECT_EQ(journal().size(), 1U);
  for (const char* sql : {"DELETE FROM journal", "UPDATE journal SET entry = '{}'"}) {
    const Result<> result =
        engine().registry().database().write([&](state::Transaction& transaction) -> Result<> {
          TRY(transaction.run(sql));
          return {};
        });
    ASSERT_FALSE(result) << sql;
    EXPECT_THAT(result.error().message, HasSubstr("append-only"));
  }
}

}  // namespace
}  // namespace cordon::claim_tests
