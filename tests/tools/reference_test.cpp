#include <boost/json/serialize.hpp>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "delegate/catalog.h"
#include "support/machine.h"
#include "support/scratch.h"
#include "tools/coding/catalog.h"
#include "tools/ops/catalog.h"

namespace cordon::tools {
namespace {

std::string type_text(const Parameter& parameter) {
  constexpr std::array<std::string_view, 6> names{"string",          "integer",           "boolean",
                                                  "list of strings", "object of strings", "object"};
  const Rules& rules = parameter.rules;
  std::string text(names.at(static_cast<size_t>(parameter.type)));
  if (!rules.choices.empty()) text += fmt::format(": `{}`", fmt::join(rules.choices, "`, `"));
  if (rules.max != Rules().max) return text + fmt::format(", {} to {}", rules.min, rules.max);
  return rules.min != 0 ? text + fmt::format(", from {}", rules.min) : text;
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char c : text)
    cell += std::string_view("|<*").contains(c) ? std::string{'\\', c} : std::string(1, c);
  return cell;
}

std::string reference_page(const Toolset& toolset) {
  std::string page = fmt::format(
      "# The `{}` tools\n\n<!-- Generated from the tool declarations by ./dev docs. -->\n\n"
      "Each description is what a model reads. [Protocol](protocol.md#results) describes what all results "
      "share.\n",
      toolset.name);
  for (const Tool& tool : toolset.tools) {
    page += fmt::format("\n## {}\n\n```text\n{}\n```\n", tool.info.name, tool.info.description);
    if (!tool.parameters.empty()) page += "\n| Argument | Type | Default | Meaning |\n|---|---|---|---|\n";
    for (const Parameter& parameter : tool.parameters) {
      const std::string initial = parameter.default_value.is_null()
                                      ? ""
                                      : "`" + boost::json::serialize(parameter.default_value) + "`";
      page += fmt::format("| `{}` | {} | {} | {} |\n", parameter.name, type_text(parameter),
                          parameter.rules.required ? "required" : initial, table_cell(parameter.description));
    }
  }
  return page;
}

TEST(Reference, MatchesTheDeclarations) {
  for (const auto& [file, toolset] :
       {std::pair("tools.md", &coding_toolset()), std::pair("ops-tools.md", &ops::toolset()),
        std::pair("delegate-tools.md", &delegate::toolset())}) {
    const std::string path = support::source_folder() + "/docs/" + file;
    if (std::getenv("CORDON_REWRITE_DOCS") != nullptr) support::write_file(path, reference_page(*toolset));
    EXPECT_EQ(support::read_file(path), reference_page(*toolset)) << "Run ./dev docs";
  }
}

}  // namespace
}  // namespace cordon::tools
