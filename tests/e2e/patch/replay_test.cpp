// Replays real commits through apply_patch, whole and damaged as models damage them, and counts how many
// apply, are refused, or give a wrong file. `./dev replay` runs it on any repositories.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"
#include "support/dice.h"
#include "support/machine.h"

namespace cordon {
namespace {

namespace json = boost::json;

struct RealHunk {
  size_t old_start = 0;
  size_t new_start = 0;
  std::string heading;
  /// Each with its " ", "-" or "+".
  std::vector<std::string> lines;

  size_t count_without(char kind) const {
    return std::ranges::count_if(lines, [&](const std::string& line) { return line[0] != kind; });
  }
};

struct RealFile {
  std::string path;
  std::string before;
  std::string after;
  /// Git's lines before the "---".
  std::string header;
  std::vector<RealHunk> hunks;
};
using RealCommit = std::vector<RealFile>;

RealFile parse_real_diff(std::string path, std::string_view diff) {
  RealFile file{std::move(path)};
  for (const std::string_view line : split(diff.substr(0, diff.size() - 1), '\n')) {
    if (line.starts_with("@@ ")) {
      const auto words = split(line, ' ');
      const auto start = [](std::string_view range) {
        return parse_integer<size_t>(split(range.substr(1), ',')[0]).value();
      };
      file.hunks.push_back(
          {start(words[1]), start(words[2]), std::string(trim(line.substr(line.find("@@", 2) + 2)))});
    } else if (!file.hunks.empty()) {
      file.hunks.back().lines.emplace_back(line);
    } else if (line.starts_with("diff ") || line.starts_with("index ")) {
      file.header.append(line).push_back('\n');
    }
  }
  return file;
}

/// The files that a commit modifies, as far as every form of patch can express them.
RealCommit read_real_commit(const support::Project& project, const std::string& git,
                            std::string_view commit) {
  constexpr size_t most_files = 6;
  constexpr size_t largest = 400'000;
  RealCommit files;
  const std::string names =
      project.sh(fmt::format("{} diff-tree -r --name-only --no-commit-id --diff-filter=M {}", git, commit));
  for (const std::string_view path : split(trim(names), '\n')) {
    if (files.size() == most_files || path.empty() || path.starts_with('.') || path.contains("/.") ||
        path.find_first_of("'\" ") != std::string_view::npos) {
      continue;
    }
    const std::string diff = project.sh(fmt::format("{0} diff {1}^ {1} -- '{2}'", git, commit, path));
    RealFile file = parse_real_diff(std::string(path), diff);
    file.before = project.sh(fmt::format("{} show '{}^:{}'", git, commit, path));
    file.after = project.sh(fmt::format("{} show '{}:{}'", git, commit, path));
    const auto is_plain = [](const std::string& text) {
      return text.size() < largest && text.ends_with('\n') && is_utf8(text) && !text.contains('\r') &&
             !text.contains("PRIVATE KEY");
    };
    if (!file.hunks.empty() && is_plain(file.before) && is_plain(file.after))
      files.push_back(std::move(file));
  }
  return files;
}

enum class Form { git, unified, envelope, anchored, edits };
constexpr std::array form_names{"git diff", "plain diff", "envelope", "envelope with anchors", "edits"};

enum class Damage { none, dedented, spaces, flat, trimmed, miscounted, twice, cut, cut_at_line };
constexpr std::array damage_names{"none",
                                  "shared indentation lost",
                                  "spaces for tabs",
                                  "all indentation lost",
                                  "context trimmed",
                                  "miscounted",
                                  "sent twice",
                                  "cut off",
                                  "cut off after a line"};

size_t margin_length(const std::string& line) {
  return std::min(line.find_first_not_of(" \t", 1), line.size()) - 1;
}

std::string side_text(const RealHunk& hunk, char left_out) {
  std::string text;
  for (const std::string& line : hunk.lines) text += line[0] == left_out ? "" : line.substr(1) + "\n";
  return text;
}

void damage_hunk(RealHunk& hunk, Damage damage) {
  const RealHunk whole = hunk;
  std::vector<std::string>& lines = hunk.lines;
  std::optional<std::string> shared;
  for (const std::string& line : lines) {
    const std::string margin = line.substr(1, margin_length(line));
    if (margin.size() + 1 == line.size()) continue;
    if (!shared) shared = margin;
    shared->erase(std::ranges::mismatch(*shared, margin).in1, shared->end());
  }
  for (std::string& line : lines) {
    const size_t length = margin_length(line);
    if (length + 1 == line.size()) continue;
    if (damage == Damage::dedented) line.erase(1, shared->size());
    if (damage == Damage::flat) line.erase(1, length);
    if (damage == Damage::spaces) line.replace(1, length, replaced(line.substr(1, length), "\t", "    "));
  }
  // Where only new lines have changed, it is a sound hunk that asks for something else.
  if (side_text(hunk, '+') == side_text(whole, '+')) hunk = whole;
  if (damage != Damage::trimmed) return;
  for (; lines[0][0] == ' ' && lines[1][0] == ' '; ++hunk.old_start, ++hunk.new_start)
    lines.erase(lines.begin());
  while (lines.back()[0] == ' ' && lines[lines.size() - 2][0] == ' ') lines.pop_back();
}

/// A cut takes at least a hunk's last line. One between two hunks leaves a whole diff of fewer changes.
json::object arguments_for(RealCommit commit, Form form, Damage damage, support::Dice& dice) {
  const bool is_diff = form == Form::git || form == Form::unified;
  std::string text = is_diff ? "" : "*** Begin Patch\n";
  json::array edits;
  std::vector<std::pair<size_t, size_t>> bodies;
  for (RealFile& file : commit) {
    if (form == Form::git) text += file.header;
    text += is_diff ? fmt::format("--- a/{0}\n+++ b/{0}\n", file.path)
                    : fmt::format("*** Update File: {}\n", file.path);
    for (RealHunk& hunk : file.hunks) {
      damage_hunk(hunk, damage);
      const auto count = [&](char kind) {
        return hunk.count_without(kind) + (damage == Damage::miscounted ? dice.below(5) - 2 : 0);
      };
      if (is_diff) {
        const size_t old_count = std::min<size_t>(count('+'), 9999);
        text += fmt::format("@@ -{},{} +{},{} @@ {}\n", hunk.old_start, old_count, hunk.new_start,
                            std::min<size_t>(count('-'), 9999), hunk.heading);
      } else {
        text += form == Form::anchored ? "@@ " + hunk.heading + "\n" : "@@\n";
      }
      const size_t start = text.size();
      text += join(hunk.lines, "\n") + "\n";
      bodies.emplace_back(start, text.size() - hunk.lines.back().size() - 1);
      edits.push_back(json::object{
          {"path", file.path}, {"old_text", side_text(hunk, '+')}, {"new_text", side_text(hunk, '-')}});
    }
  }
  if (!is_diff) text += "*** End Patch\n";
  if (damage == Damage::cut || damage == Damage::cut_at_line) {
    const auto [start, last_line] = bodies[dice.below(bodies.size())];
    const size_t end = start + dice.below(last_line - start + 1);
    text.resize(damage == Damage::cut ? utf8_prefix(text, end).size() : text.find('\n', end - 1) + 1);
  }
  return form == Form::edits ? json::object{{"edits", std::move(edits)}} : json::object{{"patch", text}};
}

struct Tally {
  size_t applied = 0;
  size_t refused = 0;
  size_t wrong = 0;
};

class Replay : public testing::Test {
 protected:
  void replay(const std::string& repository, std::string_view newest, size_t most_commits) {
    const std::string git = fmt::format("git -c safe.directory='*' -C '{}'", repository);
    support::write_file(project.home() + "/.gitconfig", "[safe]\n\tdirectory = *\n");
    const std::string listed = project.sh(
        fmt::format("{} rev-list --no-merges --min-parents=1 -n {} {}", git, most_commits, newest));
    for (const std::string_view name : split(trim(listed), '\n')) {
      const RealCommit commit = name.empty() ? RealCommit() : read_real_commit(project, git, name);
      if (commit.empty()) continue;
      ++commits;
      for (size_t damage = 0; damage < damage_names.size(); ++damage) {
        for (size_t form = 0; form < form_names.size(); ++form)
          attempt(commit, static_cast<Form>(form), static_cast<Damage>(damage),
                  fmt::format("{} {}", repository, name));
      }
    }
  }

  void print_tallies() const {
    fmt::print("{} commits\n{:<24} {:<22} applied refused wrong\n", commits, "damage", "form");
    for (const auto& [key, tally] : tallies) {
      fmt::print("{:<24} {:<22} {:7} {:7} {:5}\n", damage_names.at(static_cast<size_t>(key.first)),
                 form_names.at(static_cast<size_t>(key.second)), tally.applied, tally.refused, tally.wrong);
    }
  }

  support::Project project;
  support::Daemon daemon{project};
  support::Dice dice{16};
  size_t commits = 0;
  std::map<std::pair<Damage, Form>, Tally> tallies;

 private:
  std::string differences_from(const RealCommit& commit) const {
    std::string text;
    for (const RealFile& file : commit) {
      support::write_file(project.outside() + "/meant", file.after);
      text += project.sh(fmt::format("diff -U2 ../outside/meant '{}' | head -n 24 || true", file.path));
    }
    return text;
  }

  void attempt(const RealCommit& commit, Form form, Damage damage, const std::string& label) {
    json::object arguments = arguments_for(commit, form, damage, dice);
    if (damage != Damage::none && damage != Damage::twice &&
        arguments == arguments_for(commit, form, Damage::none, dice))
      return;
    for (const RealFile& file : commit) project.write(file.path, file.before);
    const auto all_are = [&](std::string RealFile::* side) {
      return std::ranges::all_of(commit,
                                 [&](const RealFile& file) { return project.read(file.path) == file.*side; });
    };
    support::Reply reply = daemon.call("apply_patch", arguments);
    const bool was_applied = damage == Damage::twice && reply.ok();
    if (damage == Damage::twice && !was_applied) return;
    if (was_applied) reply = daemon.call("apply_patch", arguments);

    const bool is_right = all_are(reply.ok() || was_applied ? &RealFile::after : &RealFile::before);
    Tally& tally = tallies[{damage, form}];
    ++(!is_right ? tally.wrong : reply.ok() ? tally.applied : tally.refused);
    const std::string about =
        fmt::format("{}, as {}, damage: {}\n", label, form_names.at(static_cast<size_t>(form)),
                    damage_names.at(static_cast<size_t>(damage)));
    EXPECT_TRUE(is_right) << about << differences_from(commit);
    if (damage == Damage::none && (form == Form::git || form == Form::unified)) {
      EXPECT_TRUE(reply.ok()) << about << reply.text();
    }
  }
};

TEST_F(Replay, NoDamageToThisRepositorysCommitsGivesAWrongFile) {
  if (!support::exists(support::source_folder() + "/.git"))
    GTEST_SKIP() << "the source tree is not a Git checkout";
  // Fixed commits, so that a new one does not change what is tested.
  replay(support::source_folder(), "2518ed9", 8);
  EXPECT_GT(commits, 0U);
}

using HeavyReplay = Replay;

TEST_F(HeavyReplay, NoDamageToTheNamedRepositoriesCommitsGivesAWrongFile) {
  const char* named = std::getenv("CORDON_REPLAY");
  ASSERT_NE(named, nullptr) << "run this through ./dev replay";
  for (const std::string_view repository : split(trim(named), '\n'))
    replay(std::filesystem::absolute(repository), "HEAD", 100);
  print_tallies();
  EXPECT_GT(commits, 0U);
}

}  // namespace
}  // namespace cordon
