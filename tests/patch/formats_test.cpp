#include <gmock/gmock.h>

#include "base/encoding.h"
#include "base/text.h"
#include "patch/plan.h"
#include "scratch_workspace.h"
#include "support/encodings.h"

namespace cordon::patch {
namespace {

using testing::HasSubstr;

std::string with_endings(std::string_view text, std::string_view ending) {
  std::string result;
  for (const char byte : text) result += byte == '\n' ? std::string(ending) : std::string(1, byte);
  return result;
}

TEST(Formats, EveryToleratedSpellingGivesTheSameResult) {
  const std::string hunk = " café\n \n-old\n+new\n";
  const std::string plain = envelope("*** Update File: f\n@@\n" + hunk);
  const std::string diff = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n" + hunk;
  std::vector<std::string> spellings{
      envelope("*** Update File: f\n" + hunk),
      envelope("\n*** Update File: f\n\n@@\n café\n\n-old\n+new\n\n\n"),
      envelope("*** Update File: f\n@@ -9,1 +9,7 @@ not in the file\n" + hunk),
      envelope("*** Update File: f\n@@ café @@\n" + hunk + "*** End of File\n"),
      envelope("*** Update File: f\n" + diff),
      "  *** Begin Patch  \n *** Update File:   f \n@@ \n" + hunk + "  *** End Patch ***",
      "    " + with_endings(plain, "\n    "),
      "--- f\n+++ f\n@@ -1,9 +1,2 @@\n" + hunk + "\n",
      "--- a/f\n+++ b/f\n@@ ... @@\n" + hunk,
      "--- a/f\n+++ b/f\n" + hunk,
      "--- f.orig\n+++ f\n@@ -40,3 +40,3 @@\n café\n\n-old\n+new\n",
      "diff -ru x/f y/f\n--- x/f\t2024-01-01 10:00:00\n+++ y/f\t2024-01-02 10:00:00\n@@ -1,3 +1,3 @@\n" +
          hunk + "Only in y: g\n",
      "Subject: Fix\n\n- a point\n---\n f | 2 +-\n\ndiff --git a/f b/f\nindex 1..2 100644\n" + diff +
          "-- \n2.39.5\n\n"};
  for (const std::string& text : {plain, diff}) {
    spellings.insert(spellings.end(),
                     {text, "\n\n" + text + "\n\n", text.substr(0, text.size() - 1),
                      "```diff\n" + text + "```\n- A remark\n", "apply_patch <<'EOF'\n" + text + "EOF\n",
                      with_endings(text, "\r\n"), with_endings(text, "\r")});
    for (const Encoding& encoding : support::self_evident_encodings()) {
      spellings.push_back(encode_text(with_endings(text, "\r\n"), encoding).value());
    }
  }
  ScratchWorkspace scratch;
  for (const std::string& text : spellings) {
    scratch.reset({{"f", "café\n\nold\n"}});
    const Applied applied = scratch.apply(text);
    EXPECT_EQ(scratch.tree(), (Snapshot{{"f", "café\n\nnew\n"}})) << visible(text) << "\n" << render(applied);
  }
}

TEST(Formats, MalformedPatchesNameTheCauseAndChangeNothing) {
  const std::string good = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n";
  const std::vector<std::pair<std::string, std::string>> malformed{
      {" \n", "empty"},
      {"hello\n", "not a patch"},
      {envelope(""), "names no file"},
      {"*** Begin Patch\n*** Delete File: f\n", "cut off"},
      {envelope("*** Delete File: f\n") + "*** Begin Patch\n*** Add File: g\n+x", "cut off"},
      {"*** Delete File: f\n*** End Patch\n", "must come first"},
      {envelope("*** Delete File: f\n") + "*** Add File: g\n", "comes after"},
      {"cd sub && apply_patch <<EOF\n" + envelope("*** Delete File: f\n"), "cannot change folder"},
      {envelope("*** Rename File: f\n"), "Line 2 of the patch"},
      {envelope("*** Add File:\n"), "path is missing"},
      {envelope("*** Add File: g\n+x\nbare\n"), "Line 4 of the patch, \"bare\""},
      {envelope("*** Update File: f\n@@\na\n+b\n"), "starts with a space"},
      {envelope("*** Update File: f\n@@\n a\n"), "no line that starts"},
      {"*** Begin Patch\n*** Add File: g\n+x\n+*** End Patch\n", "the \"+\" makes this a line of the file"},
      {R"(*** Begin Patch\n*** Delete File: f\n*** End Patch)", "escaped twice"},
      {envelope("*** Add File: ~/g\n+x\n"), "not the home folder"},
      {envelope("*** Delete File: f\n-a\n"), "takes no lines"},
      {envelope("*** Update File: f\n-a\n...\n+b\n"), "put \"@@\" here"},
      {envelope(good), "a unified diff goes without"},
      {good + "```\n- item\n", "starts with a space"},
      {"@@ -1 +1 @@\n-a\n+b\n", "names a file"},
      {good + "bare\n+more\n", "\"bare\""},
      {"--- a/f\n+++ b/g\n@@ -1 +1 @@\n-a\n+b\n", "rename from"},
      {good + "diff --git a/x b/x\nBinary files a/x and b/x differ\n", "binary"},
      {good + "diff --git a/x b/x\nnew file mode 120000\n", "symlinks"},
      {good + "diff --git a/x b/x\nindex 1..2 160000\n", "submodules"}};
  ScratchWorkspace scratch(Snapshot{{"f", "a\n"}});
  for (const auto& [text, cause] : malformed) {
    const Applied applied = scratch.apply(text);
    EXPECT_EQ(code_of(applied), "PATCH_FAILED") << text;
    EXPECT_THAT(render(applied), HasSubstr(cause)) << text;
    ASSERT_EQ(scratch.tree(), (Snapshot{{"f", "a\n"}})) << text;
  }
}

TEST(Formats, ABackslashInANewNameIsPointedOut) {
  ScratchWorkspace scratch;
  EXPECT_THAT(render(scratch.apply(envelope("*** Add File: src\\x\n+x\n"))),
              HasSubstr("is part of the name"));
}

TEST(Formats, PathsStartFromTheBaseFolder) {
  ScratchWorkspace scratch(Snapshot{{"sub/only", "a\n"}});
  const auto apply = [&](const std::string& text) {
    return code_of(patch::apply(scratch.history, {.text = text, .base = "sub"}));
  };
  EXPECT_EQ(apply(envelope("*** Add File: ../../out\n+x\n")), "PATH_OUTSIDE_WORKSPACE");
  EXPECT_EQ(apply(envelope("*** Add File: ../.git/config\n+x\n")), "PERMISSION_DENIED");
  const auto advice = [&](const std::string& path) {
    return render(
        patch::apply(scratch.history, {.text = envelope("*** Delete File: " + path + "\n"), .base = "sub"}));
  };
  EXPECT_THAT(advice(scratch.project.path("only")), HasSubstr("closest existing path is \"only\""));
  EXPECT_THAT(advice("sub/only"), HasSubstr("but \"only\" does"));
  EXPECT_EQ(apply("diff --git a/only b/../top\nrename from only\nrename to ../top\n"), "ok");
  EXPECT_EQ(scratch.tree(), (Snapshot{{"sub/", ""}, {"top", "a\n"}}));
}

TEST(Limits, FileCountIsBounded) {
  std::string blocks;
  for (size_t i = 0; i < max_files; ++i) blocks += fmt::format("*** Add File: {}\n+x\n", i);
  ScratchWorkspace scratch = scratch_in_memory();
  EXPECT_THAT(render(scratch.apply(envelope(blocks + "*** Add File: extra\n"))),
              HasSubstr("the limit is 2000"));
  EXPECT_EQ(code_of(scratch.apply(envelope(blocks))), "ok");
  EXPECT_EQ(scratch.tree().size(), max_files);
}

TEST(Limits, FileSizeIsBounded) {
  ScratchWorkspace scratch(Snapshot{{"big", ""}});
  const auto move_at_size = [&](size_t size) {
    scratch.project.sh(fmt::format("truncate -s {} big", size));
    return render(patch::apply(
        scratch.history, {.text = envelope("*** Update File: big\n*** Move to: b\n"), .dry_run = true}));
  };
  EXPECT_THAT(move_at_size(history::max_file_bytes), HasSubstr("R big -> b"));
  EXPECT_THAT(move_at_size(history::max_file_bytes + 1), HasSubstr("limit of 64 MiB"));
}

TEST(Limits, GitsHeadingsCostNoSearchInARepetitiveFile) {
  std::string file;
  std::string diff = "--- a/f\n+++ b/f\n";
  for (int i = 0; i < 5'000; ++i) {
    file += fmt::format("f{}:\n x\n", i);
    diff += fmt::format("@@ -{0} +{0} @@ f{1}:\n- x\n+ y\n", 2 * i + 2, i);
  }
  ScratchWorkspace scratch(Snapshot{{"f", file}});
  EXPECT_THAT(render(scratch.apply(diff)), testing::EndsWith("(+5000 -5000)"));
}

TEST(Limits, ARefusalIsBounded) {
  ScratchWorkspace scratch(Snapshot{{"f", "a\n"}});
  const Applied applied =
      scratch.apply(envelope("*** Update File: f\n" + with_endings(std::string(600, '\n'), "@@\n-b\n")));
  EXPECT_EQ(applied.error().problems.size(), max_problems);
  EXPECT_THAT(render(applied), HasSubstr("was not tried"));
}

TEST(Limits, ALongHunkAmongIdenticalLinesStaysWithinTheSearchLimit) {
  const std::string same = with_endings(std::string(2'000, '\n'), " x\n");
  const std::string file = with_endings(std::string(10'000, '\n'), "x\n");
  ScratchWorkspace scratch(Snapshot{{"f", file + "y\n" + file}});
  EXPECT_EQ(code_of(scratch.apply(envelope("*** Update File: f\n@@\n" + same + "-y\n" + same))), "ok");
  EXPECT_THAT(render(scratch.apply(envelope("*** Update File: f\n@@\n" + same + "-x\n"))),
              HasSubstr("fits 18000 places"));
  EXPECT_THAT(render(scratch.apply(
                  envelope("*** Update File: f\n" + with_endings(std::string(500, '\n'), "@@\n-x\n")))),
              HasSubstr("reached its limit"));
}

}  // namespace
}  // namespace cordon::patch
