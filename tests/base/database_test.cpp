#include "base/state/database.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace cordon::state {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr auto steps = std::to_array<std::string_view>(
    {"CREATE TABLE notes (text TEXT)", "ALTER TABLE notes ADD COLUMN size INTEGER DEFAULT 7"});
constexpr auto first_step = std::span(steps).first<1>();

Result<> add_note(Database& database, std::string_view text) {
  return database.write([&](Transaction& transaction) -> Result<> {
    TRY(transaction.run("INSERT INTO notes (text) VALUES (?)", {text}));
    return {};
  });
}

std::vector<std::string> column(Database& database, std::string_view sql = "SELECT text FROM notes") {
  std::vector<std::string> values;
  const Result<> read = database.read([&](Transaction& transaction) -> Result<> {
    const std::vector<Row> rows = TRY(transaction.run(sql));
    for (const Row& row : rows) values.push_back(row.text(0));
    return {};
  });
  EXPECT_TRUE(read) << read.error().message;
  return values;
}

class DatabaseTest : public testing::Test {
 protected:
  support::Scratch scratch;
  std::string path = scratch.path() + "/state/notes.db";
  Database database{path, first_step};
};

TEST_F(DatabaseTest, ReadingCreatesNothing) {
  EXPECT_TRUE(column(database).empty());
  EXPECT_FALSE(support::exists(scratch.path() + "/state"));
}

TEST_F(DatabaseTest, KeepsAnyBytesInWalMode) {
  const std::string odd("a\0\xff'; --", 7);
  ASSERT_TRUE(add_note(database, odd));
  ASSERT_TRUE(add_note(database, {}));
  EXPECT_THAT(column(database, "SELECT text FROM notes WHERE text IS NOT NULL"), ElementsAre(odd, ""));
  EXPECT_THAT(column(database, "PRAGMA journal_mode"), ElementsAre("wal"));
}

TEST_F(DatabaseTest, AFailedWriteLeavesNothing) {
  const Result<> written = database.write([](Transaction& transaction) -> Result<> {
    TRY(transaction.run("INSERT INTO notes VALUES ('lost')"));
    return fail(Code::not_found, "changed my mind");
  });
  EXPECT_EQ(written.error().message, "changed my mind");
  ASSERT_TRUE(add_note(database, "kept"));
  EXPECT_THAT(column(database), ElementsAre("kept"));
}

TEST_F(DatabaseTest, MigratesAnOlderFileAndRefusesANewerOne) {
  ASSERT_TRUE(add_note(database, "old"));
  Database newer(path, steps);
  EXPECT_THAT(column(newer, "SELECT text || size FROM notes"), ElementsAre("old7"));

  EXPECT_THAT(add_note(database, "x").error().message, HasSubstr("format version 2"));
  Database reopened(path, first_step);
  EXPECT_THAT(add_note(reopened, "x").error().message, HasSubstr("Upgrade Cordon"));
}

TEST_F(DatabaseTest, StartsAfreshWhenTheFileIsDeleted) {
  ASSERT_TRUE(add_note(database, "before"));
  ASSERT_EQ(::unlink(path.c_str()), 0);
  Database other(path, first_step);
  ASSERT_TRUE(add_note(other, "after"));
  EXPECT_THAT(column(database), ElementsAre("after"));
}

TEST_F(DatabaseTest, SaysWhenItsFolderCannotBeMade) {
  support::write_file(scratch.path() + "/state", "a file");
  EXPECT_EQ(add_note(database, "x").error().code, Code::runtime_dir_unwritable);
}

TEST_F(DatabaseTest, ProcessesThatStartTogetherLoseNoWrite) {
  std::array<pid_t, 6> children{};
  for (pid_t& child : children) {
    child = ::fork();
    ASSERT_GE(child, 0);
    if (child != 0) continue;
    bool ok = true;
    for (int i = 0; i < 10; ++i) ok &= add_note(database, "x").has_value();
    ::_exit(ok ? 0 : 1);
  }
  for (const pid_t child : children) {
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(column(database).size(), 60);
}

}  // namespace
}  // namespace cordon::state
