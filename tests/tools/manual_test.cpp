// Keeps the manual short enough to read, and its links whole.

#include <cstddef>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "support/daemon.h"
#include "support/machine.h"
#include "support/project.h"
#include "support/scratch.h"

namespace cordon::tools {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> manual_pages() {
  std::vector<fs::path> pages;
  for (const auto& entry : fs::recursive_directory_iterator(support::source_folder() + "/docs")) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  return pages;
}

/// Counts as `wc -w` does.
std::ptrdiff_t count_words(const fs::path& file) {
  std::istringstream text(support::read_file(file));
  return std::distance(std::istream_iterator<std::string>(text), {});
}

TEST(Manual, HasAtMost17Pages) {
  EXPECT_LE(manual_pages().size(), 17U) << "Fit the new topic into an existing page";
}

TEST(Manual, HasAtMost24000HandWrittenWords) {
  const fs::path top = support::source_folder();
  std::ptrdiff_t words = count_words(top / "README.md");
  for (const fs::path& page : manual_pages()) {
    if (page != top / "docs/tools.md") words += count_words(page);
  }
  EXPECT_LE(words, 24'000) << "Leave something out, or move what only a maintainer needs beside the code";
}

/// The copy holds only what a package installs, so a link to a source file fails too.
TEST(Manual, EveryLinkLeadsSomewhereInAnInstalledCopy) {
  const support::Project installed;
  const std::vector<std::string> top_pages{"README.md", "CHANGELOG.md", "SECURITY.md"};
  const fs::path top = support::source_folder();
  for (const std::string& page : top_pages) fs::copy(top / page, installed.path(page));
  fs::copy(top / "docs", installed.path("docs"), fs::copy_options::recursive);

  const support::Reply report =
      support::Daemon(installed, {"--toolset", "ops"}).call("verify_markdown_links");
  EXPECT_TRUE(report.flag("valid")) << report.text();
  EXPECT_EQ(report.number("checked_files"), std::ssize(manual_pages()) + std::ssize(top_pages));
}

}  // namespace
}  // namespace cordon::tools
