// What programs rely on. interface.txt only grows: a line that is gone from the product is a broken promise.

#include <set>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "settings/table.h"
#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {
namespace {

using Lines = std::set<std::string>;

void add_tool(const std::string& toolset, const boost::json::value& tool, Lines& lines) {
  const std::string name = fmt::format("tool {} {}", toolset, tool.at("name").as_string().c_str());
  const boost::json::object& schema = tool.at("inputSchema").as_object();
  const boost::json::value* required = schema.if_contains("required");
  lines.insert(
      fmt::format("{} requires {}", name, required != nullptr ? boost::json::serialize(*required) : "[]"));
  if (!schema.contains("properties")) return;
  for (const auto& [argument, rules] : schema.at("properties").as_object()) {
    boost::json::object rest = rules.as_object();
    if (const boost::json::value* choices = rest.if_contains("enum")) {
      for (const boost::json::value& choice : choices->as_array())
        lines.insert(
            fmt::format("{} {} takes {}", name, std::string_view(argument), boost::json::serialize(choice)));
    }
    for (const char* key : {"description", "enum"}) rest.erase(key);
    lines.insert(fmt::format("{} {} {}", name, std::string_view(argument), boost::json::serialize(rest)));
  }
}

/// From --help, which must also have an example.
void add_command(const support::Project& project, std::vector<std::string> words, Lines& lines) {
  const std::string name = "command " + join(words, " ");
  lines.emplace(trim(name));
  words.emplace_back("--help");
  const std::string help = project.cordon(words).output;
  EXPECT_THAT(help, testing::ContainsRegex("Examples?:\n  ")) << name;
  std::string_view heading;
  for (const std::string_view line : split(help, '\n')) {
    if (!line.starts_with(' ')) heading = line;
    if (!line.starts_with("  ") || line.starts_with("   ")) continue;
    const std::string_view first = split(trim(line), ' ').front();
    if (heading == "Subcommands:") {
      words.back() = first;
      add_command(project, words, lines);
    } else if (heading == "Options:" && first != "-h,--help") {
      for (const std::string_view flag : split(first, ','))
        lines.insert(fmt::format("{} {}", trim(name), flag));
    }
  }
}

Lines interface_now() {
  const support::Project project;
  Lines lines;
  for (const std::string toolset : {"coding", "ops", "delegate"}) {
    support::Daemon daemon(project, {"--toolset", toolset});
    const boost::json::object answer = daemon.receive(daemon.send("tools/list"));
    for (const boost::json::value& tool : answer.at("result").at("tools").as_array())
      add_tool(toolset, tool, lines);
  }
  add_command(project, {}, lines);
  for (const settings::Setting& setting : settings::settings_table()) {
    lines.insert(fmt::format("setting {}", setting.name));
    for (const std::string_view choice : setting.choices)
      lines.insert(fmt::format("setting {} takes {}", setting.name, choice));
  }
  for (int code = 0; code <= static_cast<int>(Code::workspace_busy); ++code)
    lines.insert(fmt::format("error {}", describe(static_cast<Code>(code)).name));
  return lines;
}

TEST(Interface, HasAllThatWasReleasedAndNothingUnlisted) {
  const std::string path = support::source_folder() + "/tests/e2e/release/interface.txt";
  const std::string stored = support::read_file(path);
  Lines listed;
  for (const std::string_view line : split(stored, '\n')) listed.emplace(line);
  listed.erase("");
  const Lines now = interface_now();
  if (std::getenv("CORDON_REWRITE_DOCS") != nullptr) {
    listed.insert(now.begin(), now.end());
    support::write_file(path, join(std::vector(listed.begin(), listed.end()), "\n") + "\n");
  }
  for (const std::string& line : listed)
    EXPECT_TRUE(now.contains(line)) << "This was released, and is gone: " << line;
  for (const std::string& line : now)
    EXPECT_TRUE(listed.contains(line)) << "Run ./dev docs to list: " << line;
}

}  // namespace
}  // namespace cordon
