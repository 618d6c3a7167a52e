// Each folder of cases/ has `input/` and `patch`. With `expected/` the patch must give that tree, and undoing
// it the input. Without, it must change nothing. Each line of `says` must be in what the tool tells the
// model. `encoding` holds that argument, if any.

#include <fcntl.h>

#include <algorithm>

#include <gmock/gmock.h>

#include "base/io.h"
#include "base/text.h"
#include "scratch_workspace.h"
#include "support/machine.h"

namespace cordon::patch {
namespace {

std::string cases_folder() {
  return support::source_folder() + "/tests/patch/cases";
}

std::vector<std::string> case_names() {
  const Fd folder(::open(cases_folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::vector<std::string> names = list_names(folder.get()).value();
  std::erase(names, ".gitattributes");
  std::ranges::sort(names);
  return names;
}

using Case = testing::TestWithParam<std::string>;

TEST_P(Case, GivesTheExpectedTree) {
  const std::string folder = cases_folder() + "/" + GetParam();
  const Snapshot input = snapshot_of(folder + "/input");
  const bool applies = support::exists(folder + "/expected");
  ScratchWorkspace scratch(input);
  const std::string text = support::read_file(folder + "/patch");
  const std::string encoding =
      support::exists(folder + "/encoding") ? support::read_file(folder + "/encoding") : "";
  const Applied applied = apply(scratch.history, {.text = text, .encoding = encoding});
  ASSERT_EQ(applied.has_value(), applies) << render(applied);
  EXPECT_EQ(scratch.tree(), applies ? snapshot_of(folder + "/expected") : input);
  if (!applies || support::exists(folder + "/says")) {
    const std::string says = support::read_file(folder + "/says");
    for (const std::string_view line : split(trim(says), '\n'))
      EXPECT_THAT(render(applied), testing::HasSubstr(line));
  } else {
    EXPECT_THAT(applied->warnings, testing::IsEmpty());
  }
  if (!applies) return;
  EXPECT_EQ(code_of(scratch.undo()), "ok");
  EXPECT_EQ(scratch.tree(), input);
}

INSTANTIATE_TEST_SUITE_P(Folder, Case, testing::ValuesIn(case_names()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace cordon::patch
