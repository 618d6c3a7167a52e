#include <algorithm>
#include <array>
#include <random>

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/text.h"
#include "scratch_workspace.h"
#include "support/encodings.h"
#include "support/machine.h"

namespace cordon::patch {
namespace {

/// Makes a random tree, an edited one, and the patch between them. Lines repeat a lot, and some look like
/// patch syntax, so that a careless parser or matcher goes wrong.
class Scenario {
 public:
  Scenario(unsigned seed, bool unified) : random_(seed), unified_(unified) {
    for (size_t i = 0, count = 1 + pick(3); i < count; ++i)
      add_file(fmt::format("{}{}", pick(2) == 0 ? "f" : "some name ", i));
    if (!unified) text = envelope(text);
  }

  Snapshot before;
  Snapshot after;
  std::string text;

 private:
  struct Line {
    char kind;
    std::string text;
  };

  size_t pick(size_t count) { return random_() % count; }

  std::string random_line() {
    constexpr auto common =
        std::to_array<std::string_view>({"", "}", "  }", "x", "x ", "\tx", "return;", "café", "“q”", "\"q\"",
                                         "-- a", "++ b", "@@ y", "*** End Patch", "\\ z"});
    return pick(3) == 0 ? fmt::format("line {}", pick(40)) : std::string(common.at(pick(common.size())));
  }

  void add_file(const std::string& path) {
    enum { added, deleted, moved };
    const size_t action = pick(7);
    std::vector<Line> lines;
    for (size_t i = 0, count = 1 + pick(30); i < count; ++i) {
      lines.push_back({action == added     ? '+'
                       : action == deleted ? '-'
                       : pick(6) > 0       ? ' '
                                           : "+-"[pick(2)],
                       random_line()});
    }
    const std::string target = action == moved ? path + ".moved" : path;
    const bool edits = action != added && action != deleted;
    if (edits) {
      // Something changes, something stays, and the last line is not one that a missing newline would hide.
      lines.insert(lines.begin() + static_cast<ptrdiff_t>(pick(lines.size())), {'+', "new"});
      lines.push_back({' ', "é end"});
    }
    const auto encoding = support::self_evident_encodings().at(edits ? pick(5) : 0);
    const std::string ending = edits && pick(3) == 0 ? "\r\n" : "\n";
    // One line with no ending could not show which ending the file has.
    const bool terminated =
        !edits || pick(4) > 0 || lines.size() - std::ranges::count(lines, '+', &Line::kind) == 1;
    const auto side = [&](char left_out) {
      std::string bytes;
      for (const Line& line : lines) bytes += line.kind == left_out ? "" : line.text + ending;
      return encode_text(bytes.substr(0, bytes.size() - (terminated ? 0 : ending.size())), encoding).value();
    };
    if (action != added) before[path] = side('+');
    if (action != deleted) after[target] = side('-');

    if (unified_) {
      text += fmt::format("diff --git a/{} b/{}\n", path, target);
      if (action == moved) text += fmt::format("rename from {}\nrename to {}\n", path, target);
      text += fmt::format("--- {}\n+++ {}\n", action == added ? "/dev/null" : "a/" + path,
                          action == deleted ? "/dev/null" : "b/" + target);
    } else {
      text += fmt::format("*** {} File: {}\n", edits ? "Update" : action == added ? "Add" : "Delete", path);
      if (action == moved) text += fmt::format("*** Move to: {}\n", target);
    }
    if (unified_ || action != deleted) write_hunks(lines, edits);
  }

  void write_hunks(const std::vector<Line>& lines, bool edits) {
    std::vector<std::string> old;
    for (size_t i = 0; i < lines.size();) {
      if (lines[i].kind == ' ') {
        old.push_back(lines[i++].text);
        continue;
      }
      size_t first = i;
      for (size_t left = pick(4); left > 0 && first > 0 && lines[first - 1].kind == ' '; --left) --first;
      const size_t start = old.size() - (i - first);
      for (; i < lines.size() && lines[i].kind != ' '; ++i) {
        if (lines[i].kind == '-') old.push_back(lines[i].text);
      }
      size_t end = i;
      for (size_t left = pick(3) + (unified_ ? 0 : 1);
           left > 0 && end < lines.size() && lines[end].kind == ' '; --left)
        ++end;
      const std::span hunk(lines.data() + first, end - first);
      if (edits || unified_) text += unified_ ? numbered_header(hunk, start) : anchor(hunk, old, start);
      for (const Line& line : hunk) text += line.kind + line.text + "\n";
    }
  }

  static std::string numbered_header(std::span<const Line> hunk, size_t start) {
    const auto without = [&](char kind) { return hunk.size() - std::ranges::count(hunk, kind, &Line::kind); };
    return fmt::format("@@ -{},{} +1,{} @@\n", start + (without('+') > 0 ? 1 : 0), without('+'),
                       without('-'));
  }

  /// An anchor means the first match after it, so one is true only if the hunk's first line is not in
  /// between.
  std::string anchor(std::span<const Line> hunk, const std::vector<std::string>& old, size_t start) {
    if (start == 0 || pick(2) == 0) return "@@\n";
    const size_t line = start - 1 - pick(std::min<size_t>(start, 5));
    const std::string& head =
        std::ranges::find_if(hunk, [](const Line& each) { return each.kind != '+'; })->text;
    const bool is_true = std::ranges::count(std::span(old).subspan(line, start - line), head) == 0;
    return is_true && !old[line].ends_with(' ') ? "@@ " + old[line] + "\n" : "@@\n";
  }

  std::mt19937 random_;
  bool unified_;
};

TEST(Property, APatchGivesExactlyTheEditedTreeOrARefusalAndUndoRestoresTheBytes) {
  const char* more = std::getenv("CORDON_TEST_SEEDS");
  const unsigned seeds = parse_integer<unsigned>(more != nullptr ? more : "").value_or(400);
  ScratchWorkspace scratch = scratch_in_memory();
  unsigned envelopes_applied = 0;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    for (const bool unified : {false, true}) {
      const Scenario scenario(seed, unified);
      scratch.reset(scenario.before);
      const Applied applied = scratch.apply(scenario.text);
      SCOPED_TRACE(fmt::format("seed {}\n{}\n{}", seed, scenario.text, render(applied)));
      EXPECT_EQ(scratch.tree(), applied ? scenario.after : scenario.before);
      // Exact line numbers leave nothing to doubt, except whether lines that stand twice are meant to.
      const auto is_fair = [&](const Problem& problem) {
        return problem.already_applied || (!unified && problem.error.code == Code::patch_context_ambiguous);
      };
      EXPECT_TRUE(applied || (!applied.error().problems.empty() &&
                              std::ranges::all_of(applied.error().problems, is_fair)));
      if (!applied) continue;
      envelopes_applied += unified ? 0 : 1;
      const std::string shown = scratch.history.diff({}).value();
      EXPECT_EQ(code_of(scratch.undo()), "ok");
      EXPECT_EQ(scratch.tree(), scenario.before);
      EXPECT_EQ(code_of(scratch.apply(shown)), "ok") << shown;
      EXPECT_EQ(scratch.tree(), scenario.after) << shown;
    }
  }
  EXPECT_GT(envelopes_applied, seeds / 3);
}

TEST(Property, GitsDiffOfAnyBytesGivesThoseBytes) {
  using namespace std::string_view_literals;
  constexpr std::array pieces{"a\n"sv,   "b\n"sv,  "a\n"sv, "\n"sv, "-- \n"sv,        "1\n"sv,    "é\n"sv,
                              "a\r\n"sv, "\r\n"sv, "c"sv,   "\r"sv, "\xEF\xBB\xBF"sv, "\xE9\n"sv, "\0\n"sv};
  std::mt19937 random(7);
  Snapshot before;
  Snapshot after;
  for (int file = 0; file < 300; ++file) {
    const std::string path = fmt::format("f{}", file);
    const size_t variety = 3 + random() % (pieces.size() - 2);
    for (size_t left = random() % 25; left > 0; --left) {
      const std::string_view piece = pieces.at(random() % variety);
      const size_t side = random() % 10;
      if (side != 0) before[path] += piece;
      if (side != 1) after[path] += piece;
    }
  }
  ScratchWorkspace source(before);
  source.project.commit_all();
  source.project.sh("rm f*");
  for (const auto& [path, bytes] : after) source.project.write(path, bytes);
  source.project.sh("git add -A");
  for (const int context : {1, 3}) {
    ScratchWorkspace scratch(before);
    const Applied applied =
        scratch.apply(source.project.sh(fmt::format("git diff --cached --text -U{}", context)));
    ASSERT_TRUE(applied) << render(applied);
    for (const auto& [path, bytes] : scratch.tree()) EXPECT_EQ(bytes, after[path]) << visible(before[path]);
    EXPECT_EQ(scratch.tree().size(), after.size());
  }
}

TEST(Replay, ThisRepositorysHistoryGivesEveryCommitByteForByte) {
  ScratchWorkspace scratch;
  const std::string git = fmt::format("git -C '{}' ", support::source_folder());
  if (!support::exists(support::source_folder() + "/.git"))
    GTEST_SKIP() << "the source tree is not a Git checkout";
  support::write_file(scratch.project.home() + "/.gitconfig", "[safe]\n\tdirectory = *\n");
  const char* more = std::getenv("CORDON_TEST_COMMITS");
  const std::string listed = scratch.project.sh(git + "rev-list --first-parent --reverse HEAD -n " +
                                                (more != nullptr ? more : "30"));

  // Git hashes each result itself, with an index of its own.
  const std::string judge = "git --git-dir=../outside/judge --work-tree=. ";
  scratch.project.sh(
      "git init -q --bare ../outside/judge; mkdir -p ../outside/judge/info; echo '* -text' > "
      "../outside/judge/info/attributes");
  const std::vector<std::string_view> commits = split(trim(listed), '\n');
  if (commits.size() < 2) GTEST_SKIP() << "the checkout has no history";
  // The oldest is unpacked, since the whole tree has more files than one patch may name.
  std::string_view previous = commits[0];
  scratch.project.sh(fmt::format("{}archive {} | tar -x", git, previous));
  for (const std::string_view commit : commits) {
    const std::string diff =
        scratch.project.sh(fmt::format("{}diff-tree -p -M --text {} {}", git, previous, commit));
    previous = commit;
    if (diff.empty()) continue;
    const Applied applied = scratch.apply(diff);
    ASSERT_TRUE(applied) << commit << ": " << render(applied);
    ASSERT_EQ(scratch.project.sh(judge + "add -Af; " + judge + "write-tree"),
              scratch.project.sh(fmt::format("{}rev-parse {}^{{tree}}", git, commit)))
        << commit;
  }
}

}  // namespace
}  // namespace cordon::patch
