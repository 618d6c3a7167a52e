// What users have stored. stored-1.json holds files that version 1 of each format wrote, and never changes.

#include <sqlite3.h>

#include <regex>

#include <gmock/gmock.h>

#include "../server/http_daemon.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class StoredVersion1 : public testing::Test {
 protected:
  StoredVersion1()
      : sample_(boost::json::parse(
            support::read_file(support::source_folder() + "/tests/e2e/release/stored-1.json"))) {
    project.write("notes.md", "[a](gone)\n");
    project.commit_all();
    for (const auto& [name, file] : sample_.at("files").as_object())
      unpack(placed(std::string(name)), file.as_object());
  }

  std::string fact(std::string_view name) const { return std::string(sample_.at(name).as_string()); }

  std::string output_of(const std::vector<std::string>& words) const {
    const support::Finished ran = project.cordon(words);
    EXPECT_EQ(ran.status, 0) << ran.errors;
    return ran.output;
  }

  support::Project project;

 private:
  /// The names of the state folders are part of the format too.
  std::string placed(std::string text) const {
    const std::string state = project.home() + "/.local/state/cordon/";
    for (const auto& [mark, path] :
         {std::pair("@STATE@", state + "work-" + sha256_hex(project.workspace).substr(0, 16)),
          std::pair("@REPOSITORY@", state + "repositories/" + sha256_hex(project.path(".git")).substr(0, 32)),
          std::pair("@WORKSPACE@", project.workspace), std::pair("@HOME@", project.home())}) {
      text = replaced(text, mark, path);
    }
    return text;
  }

  /// As if it had been stored just now, so that nothing has expired. Times are in seconds or milliseconds.
  std::string made_now(const std::string& text) const {
    const int64_t age = unix_seconds_now() - sample_.at("made").as_int64();
    const std::regex time(R"(\b(1\d{9})(\d{3})?\b)");
    std::string shifted;
    auto rest = text.begin();
    for (std::smatch match; std::regex_search(rest, text.end(), match, time); rest = match[0].second)
      shifted += match.prefix().str() + std::to_string(std::stoll(match[1]) + age) + match[2].str();
    return shifted.append(rest, text.end());
  }

  void unpack(const std::string& path, const boost::json::object& file) const {
    if (const auto* text = file.if_contains("text"))
      return support::write_file(path, placed(std::string(text->as_string())), 0600);
    if (const auto* bytes = file.if_contains("base64"))
      return support::write_file(path, from_base64(bytes->as_string()).value(), 0600);
    std::string script;
    for (const boost::json::value& line : file.at("sql").as_array())
      script.append(line.as_string()).append("\n");
    support::write_file(path, "", 0600);
    sqlite3* database = nullptr;
    ::sqlite3_open(path.c_str(), &database);
    EXPECT_EQ(::sqlite3_exec(database, placed(made_now(script)).c_str(), nullptr, nullptr, nullptr),
              SQLITE_OK)
        << path;
    ::sqlite3_close(database);
  }

  boost::json::value sample_;
};

TEST_F(StoredVersion1, PatchesAndTasksCanBeReadAndTakenBack) {
  EXPECT_THAT(output_of({"history", "1"}), HasSubstr("-old\n+new\n"));
  EXPECT_THAT(output_of({"tasks", "show", fact("task")}),
              AllOf(HasSubstr("calls: workspace_patch"), HasSubstr("completed. Steps: 2")));
  EXPECT_THAT(output_of({"tasks", "diff", fact("task")}), HasSubstr("+by the task\n"));
  output_of({"tasks", "cancel", fact("task"), "--revert"});
  output_of({"undo", "1"});
  EXPECT_EQ(project.sh("cat *.txt"), "old\n");
}

TEST_F(StoredVersion1, TokensAndGrantsStillHold) {
  EXPECT_THAT(output_of({"token", "list"}), AllOf(HasSubstr("laptop"), HasSubstr("oauth:sample-client")));
  const std::string log = project.home() + "/audit.jsonl";
  const HttpDaemon daemon(project, {"--audit-log", log});
  EXPECT_EQ(daemon.ping("other"), 401);
  EXPECT_EQ(daemon.call(fact("token"), "exec_command", {{"cmd", "python3 -c pass"}}).code(), "ok");
  EXPECT_THAT(support::read_file(log), AllOf(HasSubstr("request_permissions"), HasSubstr("token:laptop")));
}

TEST_F(StoredVersion1, ClaimsTheirArchivesAndCheckpointsAreWhole) {
  EXPECT_THAT(output_of({"claims", "status"}), AllOf(HasSubstr("src/parser.c"), HasSubstr(".worktrees/fix")));
  EXPECT_THAT(output_of({"claims", "report"}), HasSubstr("2 acquired"));
  support::Daemon daemon(project, {"--toolset", "ops"});
  project.write("later.md", "[b](missing)\n");
  const support::Reply checked =
      daemon.call("verify_markdown_links",
                  {{"scope", "changed_since_checkpoint"}, {"checkpoint_id", fact("checkpoint")}});
  EXPECT_THAT(checked.text(), AllOf(HasSubstr("later.md"), testing::Not(HasSubstr("notes.md"))));
}

TEST_F(StoredVersion1, GuidanceAndInstallationsCanBeTakenBack) {
  EXPECT_THAT(output_of({"env", "status"}),
              AllOf(HasSubstr("codex, with its hook"), HasSubstr("Run the linter"),
                    testing::Not(HasSubstr("would change"))));
  for (int revision = 0; revision < 3; ++revision) output_of({"env", "undo"});
  output_of({"uninstall", "codex"});
  EXPECT_EQ(project.sh("cat AGENTS.md; ls -A"), "# Ours\n.git\nAGENTS.md\na.txt\nb.txt\nnotes.md\n");
}

}  // namespace
}  // namespace cordon
