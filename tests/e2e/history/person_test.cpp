// `cordon history`, `diff` and `undo`.
#include <sys/syscall.h>

#include "fixture.h"
#include "support/killing.h"
#include "support/machine.h"

namespace cordon::history_tests {
namespace {

class Person : public Recorded {
 protected:
  Person() {
    project.sh("seq 9 >a; mkdir d; echo b >d/b");
    start = tree();
    exec("sed -i s/1/one/ a");
    daemon().call("apply_patch", {{"path", "d/b"}, {"old_text", "b"}, {"new_text", "B"}});
    exec("sed -i s/9/nine/ a; echo c >d/c # \x1b[2J");
  }

  std::string start;
};

TEST_F(Person, TheHistoryListsBothKindsAndFollowsAPath) {
  const std::string all = cordon({"history"});
  EXPECT_THAT(all, testing::ContainsRegex("^command 3 .* by agent  1 added, 1 modified  \\(\\+2 -1\\)\n  \\$ "
                                          "sed -i s/9.*patch 2 .*\\+B\n.*command 1 "));
  EXPECT_THAT(all, Not(HasSubstr("\x1b")));
  EXPECT_THAT(cordon({"history", "--", "a"}),
              testing::AllOf(HasSubstr("command 3"), HasSubstr("command 1"), Not(HasSubstr("patch 2")),
                             Not(HasSubstr("+c"))));
  EXPECT_THAT(project.sh("cd d; " + support::cordon_program() + " history --workspace .. b"),
              testing::StartsWith("patch 2"));
}

TEST_F(Person, ADiffOfOneEntryOrSeveralApplies) {
  EXPECT_THAT(cordon({"diff"}), testing::AllOf(HasSubstr("+nine"), Not(HasSubstr("+one"))));
  EXPECT_THAT(cordon({"diff", "2"}), HasSubstr("-b\n+B\n"));
  EXPECT_EQ(cordon({"diff", "--since", "1"}), cordon({"diff", "--since", "10 minutes ago"}));
  EXPECT_EQ(cordon({"diff", "--since", "2999-01-01T00:00:00Z"}), "");
  EXPECT_THAT(refusal_of({"diff", "--since", "soon"}), HasSubstr("such as 10m"));
  support::write_file(project.outside() + "/all", cordon({"diff", "--since", "1"}));
  project.sh("git apply -R ../outside/all");
  EXPECT_EQ(tree(), start);
}

TEST_F(Person, ADiffIsColouredAndPagedOnATerminal) {
  project.environment["TERM"] = "xterm";
  project.environment["PAGER"] = "cat >../outside/paged";
  project.sh(fmt::format("script -qec '{} diff' /dev/null", support::cordon_program()));
  EXPECT_THAT(support::read_file(project.outside() + "/paged"), HasSubstr("\x1b[32m+nine"));
}

TEST_F(Person, AnUndoKeepsLaterEditsAndCanBeLimitedOrTried) {
  project.sh("sed -i s/5/five/ a");
  const std::string edited = tree();
  EXPECT_THAT(cordon({"undo", "--dry-run", "--since", "1"}), HasSubstr("3 files"));
  EXPECT_EQ(tree(), edited);
  cordon({"undo", "3", "--", "d"});
  EXPECT_EQ(project.sh("ls d; tail -n 1 a"), "b\nnine\n");
  cordon({"undo", "1"});
  EXPECT_EQ(project.sh("xargs <a"), "1 2 3 4 five 6 7 8 nine\n");
  EXPECT_THAT(refusal_of({"undo", "2", "--", "a"}), HasSubstr("not among the changes of entry 2"));
  cordon({"undo", "--since", "1"});
  project.sh("sed -i s/five/5/ a");
  EXPECT_EQ(tree(), start);
  EXPECT_THAT(refusal_of({"undo"}), HasSubstr("nothing to undo"));
}

TEST_F(Person, AConflictChangesNothingShowsTheLinesAndSaysHowToGoOn) {
  project.sh("sed -i s/nine/NINE/ a");
  const std::string edited = tree();
  EXPECT_THAT(refusal_of({"undo"}), testing::AllOf(HasSubstr("a has been edited"), HasSubstr("+NINE"),
                                                   HasSubstr("+9"), HasSubstr("--force")));
  cordon({"undo", "--force"});
  EXPECT_EQ(project.sh("tail -n 1 a"), "9\n");
  cordon({"undo", "4"});
  EXPECT_EQ(tree(), edited);
}

TEST_F(Person, AnUndoFollowsNoSymlinkOutOfTheWorkspace) {
  exec("rm d/b");
  project.sh("rm -r d; ln -s ../outside d");
  EXPECT_THAT(refusal_of({"undo"}), HasSubstr("no longer a folder"));
  EXPECT_EQ(project.sh("ls ../outside"), "");
}

TEST_F(Person, AnUndoThatIsKilledAtAnyStepIsWholeOrNotAtAll) {
  const std::string before = tree();
  exec("rm -r d; echo file >d; mkdir -m 555 new; echo >a; chmod 600 a; ln -s a link");
  const std::string after = tree();
  int rolled_back = 0;
  int step = 1;
  for (; support::killed_at(project, {"undo", "4"},
                            {SYS_renameat2, SYS_mkdirat, SYS_unlinkat, SYS_fsync, SYS_fdatasync}, step) &&
         step < 200;
       ++step) {
    const boost::json::value latest = entries().at(0);
    const bool is_undone = latest.as_object().contains("undoes") && latest.at("undoes") == "4";
    ASSERT_EQ(tree(), is_undone ? before : after) << step;
    if (is_undone) cordon({"undo", std::string(latest.at("patch_id").as_string())});
    rolled_back += is_undone ? 0 : 1;
  }
  EXPECT_EQ(tree(), before);
  EXPECT_GT(rolled_back, 10);
  EXPECT_GT(step, rolled_back + 2);
}

}  // namespace
}  // namespace cordon::history_tests
