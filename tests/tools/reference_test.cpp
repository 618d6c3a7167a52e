#include <ranges>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "delegate/catalog.h"
#include "support/machine.h"
#include "support/scratch.h"
#include "tools/coding/catalog.h"
#include "tools/ops/catalog.h"

namespace cordon::tools {
namespace {

std::string type_text(const Parameter& parameter) {
  constexpr std::array<std::string_view, 7> names{
      "string", "integer", "boolean", "list of strings", "object of strings", "object", "list of objects"};
  const Rules& rules = parameter.rules;
  std::string text(names.at(static_cast<size_t>(parameter.type)));
  if (rules.members != nullptr)
    text += fmt::format(" with `{}`",
                        fmt::join(*rules.members | std::views::transform(&Parameter::name), "`, `"));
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

std::string toolset_section(const Toolset& toolset) {
  std::string section = fmt::format("\n## The `{}` toolset\n", toolset.name);
  for (const Tool& tool : toolset.tools) {
    section += fmt::format("\n### {}\n\n```text\n{}\n```\n", tool.info.name, tool.info.description);
    if (!tool.parameters.empty()) section += "\n| Argument | Type | Default | Meaning |\n|---|---|---|---|\n";
    for (const Parameter& parameter : tool.parameters) {
      const std::string initial = parameter.default_value.is_null()
                                      ? ""
                                      : "`" + boost::json::serialize(parameter.default_value) + "`";
      section +=
          fmt::format("| `{}` | {} | {} | {} |\n", parameter.name, type_text(parameter),
                      parameter.rules.required ? "required" : initial, table_cell(parameter.description));
    }
  }
  return section;
}

std::string error_section() {
  std::string section =
      "\n## Error codes\n\nAn error is retryable if the same call may succeed later with the same "
      "arguments.\n\n"
      "| Code | Category | Retryable |\n|---|---|---|\n";
  for (int code = 0; code <= static_cast<int>(Code::workspace_busy); ++code) {
    const CodeInfo& info = describe(static_cast<Code>(code));
    section += fmt::format("| `{}` | `{}` | {} |\n", info.name, info.category, info.retryable ? "yes" : "no");
  }
  return section;
}

std::string reference_page() {
  std::string page =
      "# Tool reference\n\n<!-- Generated from the tool declarations by ./dev docs. -->\n\n"
      "This page lists the [`coding`](#the-coding-toolset), [`ops`](#the-ops-toolset) and\n"
      "[`delegate`](#the-delegate-toolset) toolsets, and the [error codes](#error-codes). Each description "
      "is "
      "what a model\nreads. [Protocol](protocol.md#toolsets-and-results) describes what all results share.\n";
  for (const Toolset* toolset : {&coding_toolset(), &ops_toolset(), &delegate::toolset()})
    page += toolset_section(*toolset);
  return page + error_section();
}

TEST(Reference, MatchesTheDeclarations) {
  const std::string path = support::source_folder() + "/docs/tools.md";
  if (std::getenv("CORDON_REWRITE_DOCS") != nullptr) support::write_file(path, reference_page());
  EXPECT_EQ(support::read_file(path), reference_page()) << "Run ./dev docs";
}

}  // namespace
}  // namespace cordon::tools
