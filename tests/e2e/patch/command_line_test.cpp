#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/crypto.h"
#include "support/machine.h"
#include "support/project.h"

namespace cordon {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string replacing(std::string_view path, std::string_view from, std::string_view to) {
  return fmt::format("*** Begin Patch\n*** Update File: {}\n-{}\n+{}\n*** End Patch\n", path, from, to);
}

TEST(PatchCommands, PatchReadsAFileOrStdin) {
  const support::Project project;
  project.write("a", "1\n");
  support::write_file(project.outside() + "/fix.diff", "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n");
  EXPECT_THAT(project.cordon({"patch", "--dry-run", "../outside/fix.diff"}).output, HasSubstr("Dry run"));
  EXPECT_THAT(project.cordon({"patch", "../outside/fix.diff"}).output, testing::EndsWith("(+1 -1)\n"));
  const auto piped = project.cordon({"patch", "--json", "--expected-sha256", "a=" + sha256_hex("2\n")},
                                    replacing("a", "2", "3"));
  EXPECT_EQ(boost::json::parse(piped.output).at("patch_id"), "2");
  EXPECT_EQ(project.read("a"), "3\n");

  const auto refused = project.cordon({"patch"}, replacing("a", "9", "10"));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.errors, HasSubstr("PATCH_CONTEXT_NOT_FOUND"));
  const auto as_json = project.cordon({"patch", "--json"}, replacing("a", "9", "10"));
  EXPECT_EQ(as_json.status, 1);
  EXPECT_EQ(boost::json::parse(as_json.output).at_pointer("/error/details/hunk_index"), 0);
  EXPECT_THAT(project.cordon({"patch", "missing.diff"}).errors, HasSubstr("missing.diff"));
  EXPECT_EQ(project.cordon({"patch", "--expected-sha256", "a"}).status, 2);
}

TEST(PatchCommands, HistoryShowsDiffsAndUndoWalksBack) {
  const support::Project project;
  EXPECT_EQ(project.cordon({"history"}).output,
            "Nothing has changed in the workspace " + project.workspace + " yet.\n");
  project.write("a", "1\n");
  project.cordon({"patch"}, replacing("a", "1", "2"));
  project.cordon({"patch"}, replacing("a", "2", "3"));
  EXPECT_THAT(project.cordon({"history", "1"}).output, HasSubstr("@@ -1,1 +1,1 @@\n-1\n+2\n"));
  EXPECT_THAT(project.cordon({"history", "--color", "always"}).output,
              HasSubstr("\x1b[31m-2\x1b[m\n\x1b[32m+3\x1b[m\n"));
  EXPECT_THAT(project.cordon({"history", "--brief", "-n", "1"}).output,
              HasSubstr("  M a\nThere are older entries"));
  EXPECT_EQ(project.cordon({"history", "7"}).status, 1);

  const auto conflict = project.cordon({"undo", "1", "--json"});
  EXPECT_EQ(conflict.status, 1);
  EXPECT_EQ(boost::json::parse(conflict.output).at_pointer("/error/code"), "PATCH_CONFLICT");
  EXPECT_THAT(project.cordon({"undo"}).output, HasSubstr("Undid entry 2"));
  EXPECT_THAT(project.cordon({"undo"}).output, HasSubstr("Undid entry 1"));
  EXPECT_EQ(project.read("a"), "1\n");
  EXPECT_THAT(project.cordon({"undo"}).errors, HasSubstr("nothing to undo"));
  const auto history = boost::json::parse(project.cordon({"history", "--json"}).output);
  EXPECT_EQ(history.at_pointer("/patches/0/undoes"), "1");
  EXPECT_EQ(history.at_pointer("/patches/2/undone_by"), "3");
}

TEST(PatchCommands, FileTextNeverReachesTheTerminalRaw) {
  const support::Project project;
  const std::string hostile =
      "\x1b]0;title\a\xC2\x9B"
      "2J\r!";
  project.write("n" + hostile, "line " + hostile + "\n");
  const std::vector<support::Finished> runs{
      project.cordon({"patch"}, replacing("n" + hostile, "line " + hostile + "?", "x")),
      project.cordon({"patch"}, replacing("n" + hostile, "line " + hostile, hostile)),
      project.cordon({"history"}), project.cordon({"history", "--json"}), project.cordon({"undo"})};
  for (const support::Finished& run : runs) {
    const std::string shown = run.output + run.errors;
    EXPECT_THAT(shown, HasSubstr("title"));
    for (const char* control : {"\x1b", "\a", "\r", "\xC2\x9B"}) EXPECT_THAT(shown, Not(HasSubstr(control)));
  }
}

TEST(PatchCommands, AnUnusableStateFolderIsNamedAndChangesNothing) {
  support::Project project;
  project.write("a", "1\n");
  support::write_file(project.outside() + "/file", "");
  project.environment["XDG_STATE_HOME"] = project.outside() + "/file";
  EXPECT_THAT(project.cordon({"patch"}, replacing("a", "1", "2")).errors,
              HasSubstr("RUNTIME_DIR_UNWRITABLE"));
  EXPECT_EQ(project.read("a"), "1\n");
}

/// Gives the filesystem more room step by step, so that it runs out at each file in turn, until the patch
/// fits.
constexpr std::string_view filling_script = R"(
cordon=$1 limit=$2 step=$3
export XDG_STATE_HOME=$4
mount -t tmpfs -o size=1m,nr_inodes=100 none small
mkdir small/work
seq 3000 | tee small/work/a small/work/b > small/work/c
cp -a small/work before
{ printf '*** Begin Patch\n*** Delete File: c\n*** Update File: a\n-7\n+x\n'
  printf '*** Update File: b\n*** Move to: x/y/b\n-7\n+x\n*** Add File: new\n+n\n*** End Patch\n'; } > patch
if [ $limit = size ]; then room=$(df -B1 --output=used small | tail -1); else room=$(df --output=iused small | tail -1); fi
for try in $(seq 60); do
  mount --options-mode ignore -o remount,$limit=$((room + try * step - step)) small
  "$cordon" patch --workspace small/work patch > /dev/null 2> error && break
  cut -d: -f1 error
  diff -r before small/work
done
cd small/work && find . -type f | sort | xargs
)";

TEST(PatchCommands, AFullFilesystemGivesNoSpaceAndChangesNothing) {
  const support::Project probe;
  const auto mounted =
      support::run({"bash", "-c", "unshare -Urm mount -t tmpfs none ."}, probe.environment, probe.workspace);
  REQUIRE_OR_SKIP(mounted.status == 0, "cannot mount a tmpfs in a user namespace: " + mounted.errors);
  for (const auto& [limit, step] : {std::pair("size", "12288"), std::pair("nr_inodes", "1")}) {
    for (const char* state : {"small/state", "state"}) {
      const support::Project project;
      project.sh("mkdir small");
      const auto run = support::run({"unshare", "-Urm", "bash", "-ec", std::string(filling_script), "-",
                                     support::cordon_program(), limit, step, project.path(state)},
                                    project.environment, project.workspace);
      EXPECT_THAT(run.output, testing::MatchesRegex("(NO_SPACE\n){3,}./a ./new ./x/y/b\n"))
          << limit << " " << state << run.errors;
    }
  }
}

}  // namespace
}  // namespace cordon
