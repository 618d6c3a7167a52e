#include "tmux.h"

namespace cordon {
namespace {

class Screen : public InTmux {
 protected:
  void SetUp() override {
    InTmux::SetUp();
    if (IsSkipped() || HasFailure()) return;
    serve();
    ASSERT_TRUE(daemon->call("read_file", {{"path", "src/cart.py"}}).ok());
    start_watch();
    ASSERT_TRUE(shows("read   ok       src/cart.py"));
  }
};

TEST_F(Screen, AnswersRequests) {
  const auto read_secret = [&] { return daemon->call("read_file", {{"path", ".env"}}); };
  ASSERT_FALSE(read_secret().ok());
  ASSERT_TRUE(shows(
      "1 waiting.*waits  for you  Read .env.*may hold secrets.*y once  t this session  a always  n no"));
  press({"y"});
  ASSERT_TRUE(shows("is granted"));
  EXPECT_TRUE(read_secret().ok());

  ASSERT_FALSE(daemon->exec("echo $(date)").ok());
  ASSERT_TRUE(shows("cmd +echo .*a always"));
  press({"a"});
  ASSERT_TRUE(shows("1 granted"));
  EXPECT_TRUE(support::eventually(
      [&] { return json_of({"status"}).each("grants", "scope") == std::vector<std::string>{"always"}; }));

  ASSERT_FALSE(read_secret().ok());
  ASSERT_TRUE(shows("path +.env.*n no"));
  press({"n", "Use the défaultx", "BSpace", "Enter"});
  ASSERT_TRUE(shows("is denied"));
  EXPECT_THAT(read_secret().text(), AllOf(HasSubstr("Use the défault"), Not(HasSubstr("défaultx"))));
}

TEST_F(Screen, PutsBackAHeldChange) {
  project.write("plant.sh", "echo 'export A=1' > .envrc\n");
  daemon->exec("sh plant.sh");
  ASSERT_TRUE(shows("Put back .*envrc.*export A=1.*y put back  n discard"));
  press({"y"});
  ASSERT_TRUE(shows("Put it back[.]"));
  EXPECT_EQ(project.read(".envrc"), "export A=1\n");
}

TEST_F(Screen, FollowsLiveOutputAndKills) {
  project.sh("mkfifo go");
  const std::string id =
      daemon->exec("seq 100; echo oops >&2; cat go; sleep 600", {{"wait_for", "oops"}}).str("command_id");
  ASSERT_TRUE(shows("1 running.*\n[$] seq 100.*\n100\nstderr\noops\n"));
  project.sh("echo later > go");
  ASSERT_TRUE(shows("\n100\nlater\n"));
  press({"PPage", "PPage"});
  ASSERT_TRUE(shows("more lines: PgDn.*\n75\n"));

  press({"x"});
  ASSERT_TRUE(shows("Kill seq 100"));
  press({"n"});
  ASSERT_TRUE(shows("x kill"));
  EXPECT_EQ(json_of({"status"}).each("daemons/0/commands", "command_id").size(), 1U);
  press({"x", "y"});
  ASSERT_TRUE(shows("run    killed"));
  // Looking used up none of the agent's output.
  const support::Reply end = daemon->call("write_stdin", {{"command_id", id}});
  EXPECT_EQ(end.str("stdout"), "later\n");
  EXPECT_EQ(end.str("diagnostics/0/code"), "STOPPED_BY_USER");
}

TEST_F(Screen, ShowsTheDiffOfAnyEntryAndUndoesIt) {
  ASSERT_TRUE(patch_cart().ok());
  ASSERT_TRUE(daemon->exec("echo new | tee notes").ok());
  ASSERT_TRUE(shows("A notes.*\nnew\n.*d diff"));
  press({"d"});
  ASSERT_TRUE(shows("\n[+]new\n"));
  press({"Up"});
  ASSERT_TRUE(shows("\n-total = 1\n[+]total = 2\n"));

  project.write("src/cart.py", "total = 3\n");
  press({"u", "y"});
  ASSERT_TRUE(shows("--force"));
  project.write("src/cart.py", "total = 2\n");
  press({"u"});
  ASSERT_TRUE(shows("Undo M src/cart.py[?]"));
  press({"y"});
  ASSERT_TRUE(shows("M src/cart.py +undone.*undo   ok.*Undid entry 1"));
  EXPECT_EQ(project.read("src/cart.py"), "total = 1\n");
  EXPECT_EQ(project.read("notes"), "new\n");
}

TEST_F(Screen, TextFromTheAgentStaysText) {
  const std::string title = tmux({"display", "-p", "#{pane_title}"});
  const std::string hostile =
      "\x1b[2J\x1b[H\x1b]2;owned\x07\r\xc2\x9b"
      "2J\u202e";
  std::string wide;
  for (int i = 0; i < 60; ++i) wide += "漢";
  project.write("text", hostile + "\xff\n" + wide + "end\n");
  daemon->exec("cat text; cp text 'a" + hostile + "' # " + wide, {{"tty", false}});
  const std::string escaped = R"(\\x1b\[2J\\x1b\[H\\x1b]2;owned\\x07\\r\\u\{9b\}2J\\u\{202e\})";
  for (const char* start : {"\n", "\n[+]"}) {
    ASSERT_TRUE(shows(start + escaped + ".*\n> (漢)+end\n"));
    const std::string seen = screen();
    const std::vector<std::string_view> rows = split(seen, '\n');
    EXPECT_THAT(rows.at(0), testing::StartsWith(" work  "));
    EXPECT_THAT(std::string(rows.at(2)),
                ContainsRegex("^>[0-9:]+ run    exit 0   cat text.*[.][.][.] diff$"));
    EXPECT_THAT(rows.at(23), testing::EndsWith("q quit"));
    press({"d"});
  }
  EXPECT_EQ(tmux({"display", "-p", "#{pane_title}"}), title);
}

TEST_F(Screen, SurvivesAStoppedDaemonAndAResizeAndGivesTheTerminalBack) {
  {
    const Stopped pause(*daemon);
    ASSERT_TRUE(shows("does not answer"));
    tmux({"resize-window", "-x", "30", "-y", "5"});
    ASSERT_TRUE(shows("too small"));
    tmux({"resize-window", "-x", "120", "-y", "40"});
    ASSERT_TRUE(shows(" {70}q quit\n$"));
  }
  press({"q"});
  EXPECT_TRUE(shows("before\n+ended with 0\n"));
  EXPECT_THAT(project.cordon({"watch"}).errors, HasSubstr("needs a terminal"));
}

}  // namespace
}  // namespace cordon
