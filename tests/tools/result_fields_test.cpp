// result_fields.txt only grows: a field that is gone from a result is a broken promise to the clients.

#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "delegate/catalog.h"
#include "support/machine.h"
#include "support/scratch.h"
#include "tools/coding/catalog.h"
#include "tools/coding/patch_tools.h"
#include "tools/ops/catalog.h"

namespace cordon::tools {
namespace {

std::set<std::string> declared_fields() {
  std::set<std::string> lines;
  for (const std::string& name : common_field_names()) lines.insert("* " + name);
  for (const std::string& name : field_names(fields_of(nullptr, patch_refusal_fields)))
    lines.insert("apply_patch error.details." + name);
  const auto add = [&](const std::vector<Tool>& tools) {
    for (const Tool& tool : tools) {
      for (const std::string& name : tool.result_fields())
        lines.insert(fmt::format("{} {}", tool.info.name, name));
    }
  };
  for (const Toolset* toolset : {&coding_toolset(), &ops_toolset(), &delegate::toolset()}) {
    add(toolset->tools);
    if (toolset->resources) add(toolset->resources->handlers);
  }
  return lines;
}

TEST(ResultFields, AreAllThatWereReleasedAndNoneUnlisted) {
  const std::string path = support::source_folder() + "/tests/tools/result_fields.txt";
  const std::string stored = support::read_file(path);
  std::set<std::string> listed;
  for (const std::string_view line : split(trim(stored), '\n')) listed.emplace(line);
  const std::set<std::string> declared = declared_fields();
  if (std::getenv("CORDON_REWRITE_DOCS") != nullptr) {
    listed.insert(declared.begin(), declared.end());
    support::write_file(path, join(std::vector(listed.begin(), listed.end()), "\n") + "\n");
  }
  for (const std::string& line : listed)
    EXPECT_TRUE(declared.contains(line)) << "This was released, and is gone: " << line;
  for (const std::string& line : declared)
    EXPECT_TRUE(listed.contains(line)) << "Run ./dev docs to list: " << line;
}

}  // namespace
}  // namespace cordon::tools
