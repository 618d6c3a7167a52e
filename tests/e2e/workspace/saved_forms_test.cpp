// Each kind of file that Cordon reads, in the forms in which people save it. A form gives the clean file's
// result, or a message that names the cause.
#include <functional>
#include <map>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/daemon.h"

namespace cordon {
namespace {

using support::Reply;
using testing::HasSubstr;

/// Each filter turns UTF-8 with LF into the form.
const std::map<std::string, std::string> saved_forms{
    {"clean", "cat"},
    {"crlf", R"(sed 's/$/\r/')"},
    {"mixed line ends", R"(sed '1s/$/\r/')"},
    {"cr", R"(tr '\n' '\r')"},
    {"no last newline", "head -c -1"},
    {"spaces after the end", "cat; echo '   '"},
    {"bom", R"(printf '\xef\xbb\xbf'; sed 's/$/\r/')"},
    {"utf-16le", R"(printf '\xff\xfe'; sed 's/$/\r/' | iconv -f utf-8 -t utf-16le)"},
    {"utf-16be", R"(printf '\xfe\xff'; iconv -f utf-8 -t utf-16be)"},
    {"utf-16 unmarked", "iconv -f utf-8 -t utf-16le"},
    {"utf-16 appended", R"(cat; printf 'x\0\r\0\n\0')"},
    {"utf-32", "iconv -f utf-8 -t utf-32"},
    {"windows-1252", "iconv -f utf-8 -t cp1252"},
};

/// By form, what the message must say. The other forms must work.
using Causes = std::map<std::string, std::string>;

const Causes not_text{{"utf-16 unmarked", "UTF-16"}, {"utf-16 appended", "NUL"}};

Causes with_causes(Causes causes, const Causes& more) {
  causes.insert(more.begin(), more.end());
  return causes;
}

Causes for_wide_forms(const std::string& cause) {
  Causes causes;
  for (const auto& [form, filter] : saved_forms) {
    if (form.starts_with("utf-")) causes[form] = cause;
  }
  return causes;
}

constexpr const char* clean_source = "# Café\nprice = 1  # in €\nreturn price\n";
constexpr const char* patched_source = "# Café\nprice = 2  # in €\nreturn price\n";

std::string envelope_for(std::string_view name) {
  return fmt::format(
      "*** Begin Patch\n*** Update File: {}\n # Café\n-price = 1  # in €\n+price = 2  # in €\n*** End "
      "Patch\n",
      name);
}

class SavedForms : public testing::Test {
 protected:
  void save(const std::string& path, const std::string& text, const std::string& form) const {
    support::write_file(project.outside() + "/clean", text);
    project.sh(fmt::format("({}) <'{}/clean' >'{}'", saved_forms.at(form), project.outside(), path));
  }

  /// Saves `text` at `path` in each form, and holds what `observe` then gives against `expected` or the
  /// cause.
  void check(const std::string& path, const std::string& text, const std::string& expected,
             const Causes& causes, const std::function<std::string(const std::string& form)>& observe) const {
    for (const auto& [form, filter] : saved_forms) {
      save(path, text, form);
      const auto cause = causes.find(form);
      if (cause == causes.end()) {
        EXPECT_EQ(observe(form), expected) << form;
      } else {
        EXPECT_THAT(observe(form), HasSubstr(cause->second)) << form;
      }
    }
  }

  support::Project project;
};

TEST_F(SavedForms, ASourceFileIsReadSearchedAndPatchedAndKeepsItsForm) {
  support::Daemon daemon(project);
  // As in Git, a lone CR ends no line, and the result shows it.
  const Causes causes = with_causes(not_text, {{"cr", "\r"}, {"windows-1252", "`encoding`"}});
  check("a.py", clean_source, "price = 1  # in €", causes, [&](const std::string&) {
    const Reply read = daemon.call("read_file", {{"path", "a.py"}});
    if (!read.ok() || read.has("warnings/0")) return read.text();
    EXPECT_THAT(read.str("content"), testing::StartsWith("# Café"));
    return daemon.call("search_text", {{"query", "in €"}}).str("matches/0/preview");
  });
  check("a.py", clean_source, "patched", with_causes(not_text, {{"windows-1252", "`encoding`"}}),
        [&](const std::string& form) -> std::string {
          const Reply patched = daemon.call("apply_patch", {{"patch", envelope_for("a.py")}});
          if (!patched.ok()) return patched.text();
          save("expected", patched_source, form);
          return project.read("a.py") == project.read("expected") ? "patched" : project.read("a.py");
        });
}

TEST_F(SavedForms, AnOddNameWorksInEveryTool) {
  const std::vector<std::string> names{"a b (2).py",   "cafe\u0301 才.py",   "-rf.py",     "it's \"so\".py",
                                       "a[1]*?.py",    "back\\slash.py",     "#%20$x;.py", ":colon.py",
                                       "tab\there.py", std::string(255, 'x')};
  for (const std::string& name : names) project.write(name, clean_source);
  project.commit_all();
  support::Daemon daemon(project);
  EXPECT_THAT(daemon.call("list_files").each("files", "path"), testing::UnorderedElementsAreArray(names));
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    EXPECT_EQ(daemon.call("read_file", {{"path", name}}).str("content"), clean_source);
    EXPECT_EQ(daemon.call("search_text", {{"path", name}, {"query", "€"}}).str("matches/0/path"), name);
    EXPECT_TRUE(daemon.call("apply_patch", {{"patch", envelope_for(name)}}).ok());
    EXPECT_THAT(daemon.call("git_diff", {{"path", name}}).str("diff"), HasSubstr("+price = 2"));
  }
}

TEST_F(SavedForms, IgnoreRulesApplyOrAWarningSaysWhyNot) {
  for (const char* name : {"a.log", "café.txt", "kept"}) project.write(name, "");
  support::Daemon daemon(project);
  const auto listed = [&](const std::string&) {
    const Reply reply = daemon.call("list_files");
    return reply.has("warnings/0") ? reply.str("warnings/0")
                                   : testing::PrintToString(reply.each("files", "path"));
  };
  const Causes causes = with_causes(for_wide_forms("UTF-16"), {{"cr", "CR alone"}});
  const std::string kept = R"({ ".gitignore", "kept" })";
  check(".gitignore", "*.log\ncafé.txt\n", kept, with_causes(causes, {{"windows-1252", "not UTF-8"}}),
        listed);
  check(".gitignore", "# Café\n*.log\n*.txt\n", kept, causes, listed);
}

TEST_F(SavedForms, InstructionsAreQuoted) {
  check("AGENTS.md", "# Rules\nCafé names stay.\n",
        "Instructions from AGENTS.md:\n\n# Rules\nCafé names stay.",
        with_causes(not_text, {{"windows-1252", "not UTF-8"}}), [&](const std::string&) {
          support::Daemon daemon(project);
          const boost::json::value response = daemon.receive(daemon.send("initialize"));
          const std::string text(response.at_pointer("/result/instructions").as_string());
          const size_t start = text.find("Instructions from");
          return start == std::string::npos ? text : text.substr(start);
        });
}

TEST_F(SavedForms, APatchFileApplies) {
  const std::string unified =
      "--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n # Café\n-price = 1  # in €\n+price = 2  # in €\n"
      "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+text\n";
  const std::string file = project.outside() + "/change.patch";
  for (const std::string& patch : {envelope_for("a.py"), unified}) {
    // Whatever follows the end of a patch is a remark.
    const Causes causes{{"utf-16 unmarked", "UTF-16"}, {"windows-1252", "not UTF-8"}};
    check(file, patch, patched_source, causes, [&](const std::string&) {
      project.sh("rm -f new");
      project.write("a.py", clean_source);
      const support::Finished finished = project.cordon({"patch", file});
      return finished.status == 0 ? project.read("a.py") : finished.errors;
    });
  }
}

TEST_F(SavedForms, TheConfigurationIsRead) {
  const std::string file = project.outside() + "/config.toml";
  const Causes causes =
      with_causes(for_wide_forms("not UTF-8"), {{"windows-1252", "not UTF-8"}, {"cr", "'\\r'"}});
  check(file, "# Café\nenv = ['PLACE=café']\n", "café\n", causes, [&](const std::string&) {
    const support::Finished finished = project.cordon({"run", "--config", file, "--", "printenv", "PLACE"});
    return finished.output + finished.errors;
  });
}

TEST_F(SavedForms, ASecretFileIsRead) {
  const std::string file = project.outside() + "/secret";
  const auto complaint = [&](std::vector<std::string> flags) {
    flags.emplace_back("--stdio");
    const support::Finished finished = project.cordon(flags);
    return finished.status == 0 ? "" : finished.errors;
  };
  // A token from a file must equal the flag's, where both are given.
  check(file, "a-token-of-some-length\n", "", for_wide_forms("UTF-16"), [&](const std::string&) {
    return complaint({"--auth-token", "a-token-of-some-length", "--auth-token-file", file});
  });
  // One character less would be too short.
  const std::vector<std::string> password{"--oauth-password-file", file};
  check(file, "café 123\n", "", with_causes(for_wide_forms("UTF-16"), {{"windows-1252", "not UTF-8"}}),
        [&](const std::string&) { return complaint(password); });
  support::write_file(file, "café 12\n");
  EXPECT_THAT(complaint(password), HasSubstr("8 or more characters"));
  support::write_file(file, "cafe\u0301 123\n");
  EXPECT_THAT(complaint(password), HasSubstr("NFD"));
}

}  // namespace
}  // namespace cordon
