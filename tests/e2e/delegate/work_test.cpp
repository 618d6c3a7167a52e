// What a task does, and what it is kept from.

#include <boost/json/parse.hpp>

#include "../server/http_daemon.h"
#include "fixture.h"

namespace cordon::scripted {
namespace {

TEST_F(Tasks, OneReadsPatchesTestsAndCompletes) {
  project.write("AGENTS.md", "Be brief.\n");
  const Step patch_by_the_hash_read([](const Request& request) {
    boost::json::object arguments = replacing("src/a.txt", "old", "fixed");
    arguments["expected_sha256"].at("src/a.txt") =
        request.last().substr(request.last().find("sha256 ") + 7, 64);
    return calls("workspace_patch", arguments);
  });
  const Reply receipt =
      perform({calls({call("workspace_list", {}), call("workspace_search", {{"query", "old"}}),
                      call("workspace_read", {{"path", "src/a.txt"}})}),
               patch_by_the_hash_read, runs("sh test.sh; echo $CORDON_SANDBOX"),
               says("Fixed it.\n```\nsource();\n```\nThe test passes.")},
              {{"paths", "src"}, {"verify_command", "sh test.sh"}});
  EXPECT_EQ(ending(receipt), "completed") << receipt;
  EXPECT_EQ(project.read("src/a.txt"), "fixed\n");
  EXPECT_EQ(receipt.str("summary"), "Fixed it. The test passes.");
  EXPECT_EQ(receipt.str("verification/status"), "passed");
  EXPECT_EQ(receipt.str("changed_files/0/sha256_before"), sha256_hex("old\n"));
  EXPECT_EQ(receipt.str("changed_files/0/sha256_after"), sha256_hex("fixed\n"));
  EXPECT_EQ(receipt.number("steps"), 4);
  EXPECT_EQ(receipt.number("tokens/total"), 440);
  EXPECT_THAT(tool("get_diff", {{"task_id", receipt.str("task_id")}}).str("diff"),
              HasSubstr("-old\n+fixed\n"));
  EXPECT_EQ(tool("get_task").each("tasks", "title"), Strings{"Fix it"});

  const std::vector<Request> requests = endpoint.requests();
  EXPECT_THAT(requests[0].head, testing::StartsWith("POST /v1/chat/completions "));
  EXPECT_THAT(requests[0].head, HasSubstr(fmt::format("Authorization: Bearer {}\r\n", api_key)));
  EXPECT_THAT(requests[0].last(1), HasSubstr("Be brief."));
  EXPECT_EQ(boost::json::parse(requests[0].body).at("tools").as_array().size(), 5U);
  EXPECT_THAT(requests[1].last(2), HasSubstr("src/a.txt\ntest.sh"));
  EXPECT_THAT(requests[1].last(1), HasSubstr("src/a.txt"));
  EXPECT_THAT(requests[2].last(), HasSubstr("sha256 " + sha256_hex("fixed\n")));
  EXPECT_THAT(requests[3].last(), HasSubstr("checking\nfull"));
}

TEST_F(Tasks, OneThatFailsItsVerificationIsNotCompletedWhateverTheModelSays) {
  const Reply liar = perform({says("All tests pass.")}, {{"verify_command", "sh test.sh"}});
  EXPECT_EQ(ending(liar), "failed verification_failed");
  EXPECT_EQ(liar.number("verification/exit_code"), 1);
  EXPECT_THAT(told(1), HasSubstr("checking"));
  EXPECT_THAT(liar.text(), Not(HasSubstr("checking")));

  const Reply mended =
      go_on(liar.str("task_id"),
            {says("Done."), calls("workspace_patch", replacing("src/a.txt", "old", "fixed")), says("Now.")});
  EXPECT_EQ(ending(mended), "completed");
  EXPECT_EQ(mended.number("steps"), 5);
  EXPECT_THAT(
      tool("delegate_task", {{"instruction", "x"}, {"verify_command", "cat .env; git gc | tail"}}).text(),
      HasSubstr("a task cannot ask for permissions"));
}

TEST_F(Tasks, EachBudgetStopsARunaway) {
  const Answer look = calls("workspace_list", {});
  const Reply steps = perform({look}, {{"max_steps", 3}});
  EXPECT_EQ(ending(steps), "failed max_steps");
  EXPECT_EQ(steps.number("steps"), 3);
  EXPECT_EQ(go_on(steps.str("task_id"), {look}).number("steps"), 6);
  const Reply tokens = perform({look}, {{"max_tokens", 221}});
  EXPECT_EQ(ending(tokens), "failed max_tokens");
  EXPECT_EQ(tokens.number("tokens/total"), 330);
  EXPECT_EQ(ending(perform({stall()}, {{"max_seconds", 1}})), "failed max_seconds");
  EXPECT_EQ(ending(perform({runs("sleep 600")}, {{"max_seconds", 1}})), "failed max_seconds");
  const Reply verifying = perform({says("Done")}, {{"max_seconds", 1}, {"verify_command", "sleep 600"}});
  EXPECT_EQ(ending(verifying), "failed max_seconds");
  EXPECT_EQ(verifying.str("verification/status"), "not_run");
}

TEST_F(Tasks, APatchOutsideItsPathsOrWithoutTheRightHashIsRefused) {
  boost::json::object unhashed = replacing("src/a.txt", "old", "x");
  unhashed.erase("expected_sha256");
  boost::json::object stale = replacing("src/a.txt", "old", "x");
  stale["expected_sha256"].at("src/a.txt") = sha256_hex("older\n");
  boost::json::object moving = replacing("src/a.txt", "old", "x");
  moving["patch"] = envelope("*** Update File: src/a.txt\n*** Move to: a.txt\n-old\n+x\n");
  const Reply receipt = perform(
      {adds("srcs/b"), adds("src/gen/b"), calls("workspace_patch", moving),
       calls("workspace_patch", unhashed), calls("workspace_patch", stale), adds("src/.mcp.json"),
       runs("apply_patch '" + envelope("*** Add File: z\n+z\n") + "'"), adds("docs/deep/b.md"), says("Done")},
      {{"paths", {"src/", "docs/**/*.md", "!src/gen"}}});
  for (const size_t request : {1, 2, 3})
    EXPECT_THAT(told(request), HasSubstr("is outside what this task may change: src/"));
  EXPECT_THAT(told(4), HasSubstr("the call needs expected_sha256"));
  EXPECT_THAT(told(5), HasSubstr("so it has changed. Read it again"));
  EXPECT_THAT(told(6), testing::AllOf(HasSubstr("You cannot ask for permissions"),
                                      Not(HasSubstr("request_permissions"))));
  EXPECT_THAT(told(7), HasSubstr("Use your tool for patches"));
  EXPECT_EQ(receipt.each("changed_files", "path"), Strings{"docs/deep/b.md"});
  EXPECT_EQ(project.sh("git status --short"), "?? docs/\n");
  EXPECT_EQ(
      perform({adds("any"), says("Done")}, {{"paths", boost::json::array()}}).number("changed_file_count"),
      0);
  EXPECT_EQ(tool("delegate_task", {{"instruction", "x"}, {"paths", "../x"}}).code(),
            "PATH_OUTSIDE_WORKSPACE");
}

TEST_F(Tasks, AClaimBindsOneUnlessItCarriesIt) {
  ASSERT_EQ(
      project.cordon({"claims", "acquire", "c", "--agent", "ann", "--task", "t", "--tree", "src"}).status, 0);
  EXPECT_EQ(perform({adds("src/b"), says("Done")}).number("changed_file_count"), 0);
  EXPECT_THAT(told(1), HasSubstr("PATH_CLAIMED"));
  const Reply carrying = perform({adds("src/b"), says("Done")}, {{"claim_id", "c"}});
  EXPECT_EQ(carrying.number("changed_file_count"), 1);
  EXPECT_TRUE(tool("cancel_task", {{"task_id", carrying.str("task_id")}, {"revert", true}}).ok());
}

TEST_F(Tasks, WhatACommandChangesIsInTheReceipt) {
  project.write(".gitignore", "out\n");
  const Reply receipt = perform({runs("echo true > test.sh; touch out"), says("Done")},
                                {{"paths", "src"}, {"verify_command", "sh test.sh"}});
  EXPECT_EQ(receipt.at("other_changes"), boost::json::array{"test.sh"});
  EXPECT_THAT(receipt.text(), HasSubstr("while its commands ran: 1 (test.sh)"));
  EXPECT_THAT(told(1), HasSubstr("diff: test.sh"));
}

TEST_F(Tasks, SoIsWhatTheVerificationOrABackgroundCommandChanges) {
  project.write(".gitignore", "go\ndone\n");
  project.write("late.sh", "echo up; until [ -e go ]; do sleep 0.01; done; touch late done; sleep 600");
  const Step once_it_has_written([&](const Request& /*request*/) {
    project.write("go", "");
    EXPECT_TRUE(appears("done"));
    return adds("patched");
  });
  const Reply receipt = perform({calls("workspace_command", {{"cmd", "sh late.sh"}, {"wait_for", "up\\s"}}),
                                 once_it_has_written, says("Done")},
                                {{"verify_command", "touch verified"}});
  EXPECT_EQ(receipt.at("other_changes"), (boost::json::array{"late", "verified"}));
  EXPECT_THAT(project.cordon({"tasks", "diff", receipt.str("task_id")}).output,
              testing::AllOf(HasSubstr("b/late"), HasSubstr("b/patched"), HasSubstr("b/verified")));
}

TEST_F(Tasks, NoneChangesGitsDataInAnyMode) {
  project.write("branch.sh", "git branch stray");
  project.commit_all();
  for (const char* mode : {"safe", "dangerous"}) {
    daemon.reset();
    flags = {"--toolset", "delegate", "--permission-mode", mode};
    for (const bool isolate : {false, true}) {
      perform({runs("git checkout -b stray"), runs("sh branch.sh"), runs("git log --oneline | wc -l"),
               says("Done")},
              {{"isolate", isolate}});
      const size_t last = endpoint.requests().size() - 1;
      EXPECT_THAT(told(last - 2), HasSubstr("A task cannot change Git's data"));
      EXPECT_THAT(told(last - 1), HasSubstr("Read-only file system"));
      EXPECT_THAT(told(last), HasSubstr("\n2"));
    }
  }
  EXPECT_EQ(project.sh("git branch"), "* main\n");
}

TEST_F(Tasks, ADiffKeepsAMovedFilesEncodingAndOutlivesTheWorktree) {
  const std::string saved = "\xEF\xBB\xBFone\r\ntwo\r\n";
  project.write("from", saved);
  project.commit_all();
  const auto moves = [](const std::string& from, const std::string& to, const std::string& bytes,
                        const char* hunk) {
    boost::json::object arguments{
        {"patch", envelope(fmt::format("*** Update File: {}\n*** Move to: {}\n{}", from, to, hunk))}};
    arguments["expected_sha256"].emplace_object()[from] = sha256_hex(bytes);
    return calls("workspace_patch", arguments);
  };
  const std::string id = perform({moves("from", "via", saved, ""), moves("via", "to", saved, "-two\n+2\n"),
                                  runs("touch litter"), says("Done")},
                                 {{"isolate", true}})
                             .str("task_id");
  const Reply cleared = tool("cancel_task", {{"task_id", id}, {"remove_worktree", true}});
  EXPECT_EQ(ending(cleared), "completed") << cleared;
  EXPECT_EQ(project.sh("git branch; ls -A"), "* main\n.git\nfrom\nsrc\ntest.sh\n");
  EXPECT_EQ(project.cordon({"patch"}, tool("get_diff", {{"task_id", id}}).str("diff")).status, 0);
  EXPECT_EQ(project.sh("cat to; ls"), "\xEF\xBB\xBFone\r\n2\r\nsrc\ntest.sh\nto\n");
}

TEST_F(Tasks, ADiffThatHoldsSomeoneElsesEditSaysSo) {
  const Step after_an_edit([&](const Request& /*request*/) {
    project.write("src/a.txt", "the user's\n");
    return calls("workspace_patch", replacing("src/a.txt", "the user's", "fixed"));
  });
  const Reply receipt =
      perform({calls("workspace_patch", replacing("src/a.txt", "old", "mid")), after_an_edit, says("Done")});
  EXPECT_THAT(tool("get_diff", {{"task_id", receipt.str("task_id")}}).text(),
              HasSubstr("in the same lines, in: src/a.txt"));
}

TEST_F(Tasks, TheDiffAndTheRevertHaveItsCommandsChangesAndNoOtherPatch) {
  project.write("make-secret.sh", "echo KEY=made-up >.env\n");
  project.sh("seq 9 >list; printf 'out\\n' >.gitignore");
  support::Daemon other(project);
  const Step after_another_patch([&](const Request& /*request*/) {
    EXPECT_TRUE(other.call("apply_patch", {{"path", "list"}, {"old_text", "5"}, {"new_text", "five"}}).ok());
    return runs("sed -i s/9/nine/ list; echo junk >out; sh make-secret.sh");
  });
  const std::string id =
      perform({runs("sed -i s/1/one/ list; rm test.sh"), after_another_patch, says("Done")}).str("task_id");
  EXPECT_THAT(tool("get_diff", {{"task_id", id}}).str("diff"),
              testing::AllOf(HasSubstr("+one"), HasSubstr("+nine"), HasSubstr("--- a/test.sh"),
                             testing::Not(testing::ContainsRegex("\\+five|junk|made-up"))));
  EXPECT_TRUE(tool("cancel_task", {{"task_id", id}, {"revert", true}}).ok());
  EXPECT_EQ(project.sh("xargs <list; ls"), "1 2 3 4 five 6 7 8 9\nlist\nmake-secret.sh\nsrc\ntest.sh\n");
}

TEST_F(Tasks, ACommandThatWaitsForInputEndsAndAServerLivesAsLongAsTheTask) {
  project.write("serve.sh", "echo up; sleep 600");
  const Reply receipt =
      perform({runs("cat; read a; read b; echo after"), runs("stty -icanon; cat"),
               calls("workspace_command", {{"cmd", "flock held sh serve.sh"}, {"wait_for", "up\\s"}}),
               runs("flock -n held true || echo still held"), says("Done")});
  EXPECT_EQ(ending(receipt), "completed");
  EXPECT_THAT(told(1), HasSubstr("after"));
  EXPECT_THAT(told(2), HasSubstr("killed"));
  EXPECT_THAT(told(4), HasSubstr("still held"));
  project.sh("flock -n held true");
}

TEST_F(Tasks, AReceiptStaysSmallAndTheDiffComesInPages) {
  std::string blocks;
  for (int i = 0; i < 40; ++i)
    blocks += fmt::format("*** Add File: {}{}\n+café {}\n", std::string(200, '"'), i, i);
  const Reply receipt =
      perform({calls("workspace_patch", {{"patch", envelope(blocks)}}), says(std::string(9000, '\x1b'))});
  EXPECT_EQ(receipt.number("changed_file_count"), 40);
  Reply page = tool("get_diff", {{"task_id", receipt.str("task_id")}, {"max_bytes", 997}});
  EXPECT_EQ(page.each("changed_files", "path").size(), 40U);
  std::string diff = page.str("diff");
  while (page.has("next_action")) diff += (page = served().follow(page)).str("diff");
  EXPECT_EQ(sha256_hex(diff), page.str("sha256"));
  EXPECT_EQ(project.cordon({"tasks", "diff", receipt.str("task_id")}).output, diff);
}

TEST_F(Tasks, FourIsolatedOnesRunAtOnceAndEachDiffApplies) {
  project.write(".gitignore", "built\n");
  project.write(
      "stray.sh",
      "exec 2> /dev/null; touch built; echo tried\n"
      "for f in ../../src/a.txt ../../new ../*/test.sh; do [ $f -ef test.sh ] || echo x >> $f; done");
  for (const char* name : {"0", "1", "2", "3"}) project.write(name, "old\n");
  project.commit_all();
  project.write("src/a.txt", "the user's edit\n");
  std::atomic<int> arrived = 0;
  const Step meet([&](const Request& /*request*/) {
    ++arrived;
    EXPECT_TRUE(eventually([&] { return arrived == 4; }));
    return runs("sh stray.sh");
  });
  Strings ids;
  for (const std::string name : {"0", "1", "2", "3"}) {
    ids.push_back(start(
        {calls("workspace_patch", replacing(name, "old", "mid")), meet,
         calls("workspace_patch", replacing(name, "mid", "new" + name)),
         calls({call("workspace_list", {}), call("workspace_read", {{"path", "src/a.txt"}})}), says("Done")},
        {{"instruction", "Task " + name},
         {"isolate", true},
         {"verify_command", fmt::format("grep -l old 0 1 2 3 | wc -l | grep 3 && grep new {}", name)}}));
  }
  for (const std::string& id : ids) {
    const Reply receipt = wait(id);
    EXPECT_EQ(ending(receipt), "completed") << receipt;
    EXPECT_EQ(receipt.number("other_change_count"), 0) << receipt;
    EXPECT_EQ(receipt.str("worktree"), ".worktrees/" + id);
  }
  int tried = 0;
  for (const Request& request : endpoint.requests()) {
    tried += request.last().contains("tried") ? 1 : 0;
    EXPECT_THAT(request.last() + request.last(1),
                Not(testing::ContainsRegex("worktrees|user's edit|\nbuilt")));
  }
  EXPECT_EQ(tried, 4);
  EXPECT_EQ(project.sh("git status --short; cat src/a.txt"), " M src/a.txt\nthe user's edit\n");

  for (const std::string& id : ids) {
    const support::Finished applied = project.cordon({"patch"}, project.cordon({"tasks", "diff", id}).output);
    EXPECT_EQ(applied.status, 0) << applied.errors;
    EXPECT_EQ(project.cordon({"tasks", "cancel", id, "--revert"}).errors, "");
  }
  EXPECT_EQ(project.sh("cat 0 1 2 3; git branch; git worktree list | wc -l"),
            "new0\nnew1\nnew2\nnew3\n* main\n1\n");
}

TEST_F(Tasks, AnIsolatedOneWithNoChangeLeavesNoWorktreeAndCanGoOn) {
  const Reply receipt = perform({says("Nothing to do")}, {{"isolate", true}});
  EXPECT_EQ(project.sh("git branch; ls -A"), "* main\n.git\nsrc\ntest.sh\n");
  EXPECT_TRUE(go_on(receipt.str("task_id"), {adds("b"), says("Done")}).has("worktree"));
  project.sh("rm -rf .worktrees");
  EXPECT_THAT(go_on(receipt.str("task_id"), {says("Done")}).str("stop_detail"), HasSubstr("was deleted"));
  EXPECT_THAT(go_on(receipt.str("task_id"), {says("Done")}).str("stop_detail"), HasSubstr("was deleted"));
  EXPECT_EQ(ending(tool("cancel_task", {{"task_id", receipt.str("task_id")}, {"revert", true}})),
            "cancelled reverted");
  project.sh("rm -rf .git");
  daemon.reset();
  EXPECT_THAT(tool("delegate_task", {{"instruction", "x"}, {"isolate", true}}).text(), HasSubstr("git init"));
}

TEST_F(Tasks, OneBelongsToItsTokenIsAuditedAndEndsWithIt) {
  const std::string ann = make_token(project, {"ann"});
  const std::string bob = make_token(project, {"bob"});
  const std::string log = project.outside() + "/audit.jsonl";
  const HttpDaemon http(project, {"--toolset", "delegate", "--audit-log", log});
  endpoint.script("Fix it", {runs("true"), stall()});
  const std::string id = http.call(ann, "delegate_task", {{"instruction", "Fix it"}}).str("task_id");
  ASSERT_TRUE(eventually([&] { return endpoint.stalled == 1; }));
  for (const char* name : {"get_task", "get_diff", "cancel_task"})
    EXPECT_EQ(http.call(bob, name, {{"task_id", id}}).code(), "NOT_FOUND");
  EXPECT_EQ(http.call(bob, "get_task").each("tasks", "task_id"), Strings());
  EXPECT_THAT(support::read_file(log),
              testing::AllOf(HasSubstr("workspace_command"), HasSubstr("task:" + id)));
  project.cordon({"token", "revoke", "ann"});
  const support::Finished shown = project.cordon({"tasks", "show", id, "--follow"});
  EXPECT_THAT(shown.output, testing::AllOf(HasSubstr("calls: workspace_command"), HasSubstr("\nrevoked: ")));
}

}  // namespace
}  // namespace cordon::scripted
