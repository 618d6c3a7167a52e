#include <fmt/core.h>

#include "base/text.h"
#include "subjects.h"

namespace cordon::bench {
namespace {

struct GitWork {
  std::string tool;
  boost::json::object arguments;
  /// The same question to git.
  std::vector<std::string> words;
  /// Each gives what the two answers have in common.
  std::function<std::string(const support::Reply&)> from_reply;
  std::function<std::string(const std::string&)> from_output;
};

/// What `part` takes from each line, a line each. It may take nothing.
auto each_line(std::string_view (*part)(std::string_view)) {
  return [part](const std::string& output) {
    std::vector<std::string> parts;
    for (const std::string_view line : split(output, '\n')) {
      if (!line.empty() && !part(line).empty()) parts.emplace_back(part(line));
    }
    return join(parts, "\n");
  };
}

auto each_member(std::string list, std::string member) {
  return [list = std::move(list), member = std::move(member)](const support::Reply& reply) {
    return join(reply.each(list, member), "\n");
  };
}

std::vector<GitWork> git_work() {
  const auto changed_lines = each_line([](std::string_view line) {
    return line.starts_with('+') || line.starts_with('-') ? line : std::string_view();
  });
  const auto changes_in = [=](const std::string& field) {
    return [=](const support::Reply& reply) { return changed_lines(reply.str(field)); };
  };
  return {
      {"git_status",
       {},
       {"status", "--porcelain", "--branch"},
       each_member("entries", "path"),
       each_line([](std::string_view line) { return line.starts_with('#') ? "" : line.substr(3); })},
      {"git_diff",
       {{"include_untracked", false}, {"max_bytes", 1 << 20}},
       {"diff"},
       changes_in("diff"),
       changed_lines},
      {"git_log",
       {},
       {"log", "-20", "--format=%H %h %an %ae %aI %s"},
       each_member("commits", "hash"),
       each_line([](std::string_view line) { return line.substr(0, 40); })},
      {"git_show", {{"max_bytes", 1 << 20}}, {"show"}, changes_in("content"), changed_lines},
      {"git_blame",
       {{"path", "CMakeLists.txt"}},
       {"blame", "--root", "-l", "CMakeLists.txt"},
       each_member("lines", "commit"),
       each_line([](std::string_view line) { return line.substr(0, 40); })},
  };
}

void compare_git_tools() {
  support::Project project;
  make_real_repository(project);
  project.sh(
      "sed -i 's/Cordon/CORDON/' docs/*.md && git commit -qam Shout --author 'A <a@example.com>' && "
      "sed -i 's/const /const  /' base/*.cpp && sleep 2 && git status > /dev/null");
  support::Daemon daemon(project);
  const auto measure = [&](GitWork work, const std::string& title,
                           const std::function<void()>& prepare = {}) {
    work.words.insert(work.words.begin(), {"/usr/bin/git", "--no-optional-locks"});
    const Side ours{
        .name = "cordon",
        .run = [&] { return call_unparsed(daemon.process(), work.tool, work.arguments); },
        .prepare = prepare,
        .digest = [&](const std::string& response) { return work.from_reply(reply_in(response)); }};
    const Side theirs{.name = "git",
                      .run = [&] { return spawn_and_wait(work.words, project); },
                      .prepare = prepare,
                      .digest = work.from_output};
    return compare(
        {.work = title, .sides = {ours, theirs}, .rounds = 100, .pause = std::chrono::milliseconds(20)});
  };
  const std::vector<GitWork> all = git_work();
  for (const GitWork& work : std::span(all).subspan(1)) {
    const auto medians = measure(work, work.tool);
    expect_at_most(work.tool + ", ms over 1.2 × git", medians[0] - 1.2 * medians[1], 2);
  }

  const auto edit = [&] { project.write("base/io.cpp", project.read("base/io.cpp") + "\n"); };
  const auto fresh = measure(all.front(), "git_status after an edit", edit);
  expect_at_most("git_status ÷ git", fresh[0] / fresh[1], 1);

  // Git gets a refreshed copy of the index, as it would write one for itself.
  project.sh(
      "git ls-files -z | xargs -0 touch -ch; sleep 2; cp .git/index .git/refreshed; "
      "GIT_INDEX_FILE=.git/refreshed git status > /dev/null");
  project.environment["GIT_INDEX_FILE"] = ".git/refreshed";
  const auto stale = measure(all.front(), "git_status with a stale index, and git with a fresh one", edit);
  expect_at_most("git_status with a stale index ÷ git", stale[0] / stale[1], 1);
}

const Group git_group("git", compare_git_tools);

}  // namespace
}  // namespace cordon::bench
