// Runs each case of ordinary work twice, without the sandbox and through the real binary, and compares the
// exit statuses, the files and the repositories. Both runs use the same path, one after the other, so that
// paths in files need no allowance.
//
// CORDON_TEST_GIT names a folder with another git, which comes first on PATH in both runs.

#include "ordinary.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>

#include <boost/json/parse.hpp>
#include <gmock/gmock.h>

#include "base/text.h"
#include "npm_packages.h"
#include "support/script.h"

namespace cordon::ordinary {
namespace {

namespace fs = std::filesystem;

/// The fixed dates give a set-up's commits the same names in both runs.
constexpr const char* prelude = R"sh(
export GIT_AUTHOR_DATE='2024-01-02T03:04:05Z' GIT_COMMITTER_DATE='2024-01-02T03:04:05Z'
# put FILE LINE...
put() { [[ $1 != */* ]] || mkdir -p "${1%/*}"; printf '%s\n' "${@:2}" > "$1"; }
# script FILE LINE...
script() { put "$1" '#!/bin/bash -e' "${@:2}"; chmod +x "$1"; }
commit() { git add -A; git commit -qm "${1:-Set up}"; }
# save FILE LINE... commits the file.
save() { put "$@"; commit "Write $1"; }
# on BRANCH COMMAND... runs the command on a new branch.
on() { git switch -qc "$1"; "${@:2}"; git switch -q main; }
# An origin in the workspace, which main tracks.
origin() {
  git init -q --bare -b main .remotes/origin.git
  git remote add origin "$PWD/.remotes/origin.git"
  git push -qu origin main
}
# upstream BRANCH COMMAND... has someone else push to the origin.
upstream() (
  git clone -q .remotes/origin.git ../outside/clone
  cd ../outside/clone
  "${@:2}"
  git push -q origin "HEAD:refs/heads/$1"
  rm -rf ../clone
)
# library FOLDER makes another repository, with the tag v1.
library() (git init -q -b main "$1"; cd "$1"; save lib.c 'int answer(void) { return 42; }'; git tag v1)
submodule() {
  library .remotes/lib
  git -c protocol.file.allow=always submodule -q add "$PWD/.remotes/lib" lib
  commit 'Add lib'
}
# package_json TEXT starts an npm project that never calls a registry, not even to look for a newer npm.
package_json() { put .npmrc offline=true audit=false update-notifier=false; save package.json "$1"; }

git init -q -b main
mkdir src docs
put .gitignore /.remotes/ /build/ node_modules/ /.venv/ /target/ __pycache__/ .pytest_cache/ '*.log'
put a.txt one two three
put b.txt bee
put src/main.c 'int main(void) { return 0; }'
put docs/guide.md '# Guide'
commit Start
)sh";

/// Prints all that the user's git knows of the repository in the current folder.
constexpr const char* repository_description = R"sh(
exec 2>&1
git config --local --list | sort
refs=$(git for-each-ref --format='%(refname)')
git for-each-ref --format='%(refname) %(objecttype) %(symref) %(upstream) %(contents:subject)'
for ref in HEAD $refs; do
  echo "log of $ref"
  git log --topo-order -p --format='%P|%an <%ae>|%cn <%ce>|%B' "$ref" --
done
git worktree list --porcelain | awk -v RS= -v top="worktree $TOP/" 'index($0, top) == 1'
for hook in "$(git rev-parse --git-common-dir)"/hooks/*; do
  [[ $hook == *.sample || ! -x $hook ]] || echo "hook ${hook##*/}"
done
if [[ -e .git ]]; then
  git status --verbose --verbose
  git ls-files --stage -v
  [[ $refs != *refs/stash* ]] || git stash list -p
fi
)sh";

/// Commits that steps make have the time in them, so their names differ between the runs.
std::string without_object_names(std::string_view text) {
  constexpr size_t shortest = 7;
  std::string plain;
  while (!text.empty()) {
    const size_t digits = std::min(text.find_first_not_of("0123456789abcdef"), text.size());
    const size_t length = std::max<size_t>(digits, 1);
    plain += digits >= shortest ? "<id>" : text.substr(0, length);
    text.remove_prefix(length);
  }
  return plain;
}

bool matches_any(const std::vector<std::string>& patterns, const std::string& path) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return ::fnmatch(pattern.c_str(), path.c_str(), 0) == 0; });
}

/// Debian's programs come before the caller's, whose version managers do not work in a scratch home.
std::string search_path() {
  std::string path = "/usr/bin:/bin";
  if (const char* git = std::getenv("CORDON_TEST_GIT")) path = fmt::format("{}:{}", git, path);
  std::error_code no_postgresql;
  for (const auto& version : fs::directory_iterator("/usr/lib/postgresql", no_postgresql))
    path += ":" + (version.path() / "bin").string();
  const char* callers = std::getenv("PATH");
  return callers != nullptr ? path + ":" + callers : path;
}

bool is_installed(const std::string& program) {
  const std::string path = search_path();
  return std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
    return ::access((fs::path(folder) / program).c_str(), X_OK) == 0;
  });
}

/// What a run left, by a label such as "file src/main.c".
using Outcome = std::map<std::string, std::string>;

/// One of a case's two runs.
class Trial {
 public:
  Trial(const Case& work, const std::string& top, bool is_confined)
      : work_(work), top_(top), tmp_("/tmp/" + fs::path(top).filename().string() + "-tmp"), project_(top) {
    project_.environment["PATH"] = search_path();
    // rustup keeps its toolchains in the real home folder, which the scratch one replaces.
    if (const char* home = std::getenv("HOME");
        home != nullptr && support::exists(fs::path(home) / ".rustup"))
      project_.environment["RUSTUP_HOME"] = fs::path(home) / ".rustup";
    as_user(prelude + work.setup);
    if (!is_confined) return;
    std::vector<std::string> flags;
    if (work.trusted) flags = {"--permission-mode", "trusted"};
    daemon_.emplace(project_, flags);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    std::error_code ignored;
    fs::remove_all(tmp_, ignored);
  }

  support::Finished take(const Step& step) {
    const std::string line = replaced(step.line, "{tmp}", tmp_);
    if (step.kind == Step::Kind::by_user) return unconfined(line, "-ec");
    if (!daemon_) return unconfined(line, "-c");
    if (step.kind != Step::Kind::tool) return confined(line, step.kind == Step::Kind::prints_the_same);
    const support::Reply reply = daemon_->call(step.tool, boost::json::parse(step.arguments).as_object());
    return {.status = reply.ok() ? 0 : 1, .output = reply.text()};
  }

  /// Taken while the daemon still runs, since the user does not stop it to work.
  Outcome outcome() {
    // The user's git never sees the sandbox's /tmp. Outside, the like is a folder that has been deleted.
    if (fs::remove_all(tmp_) > 0) as_user("git worktree prune");
    Outcome outcome;
    describe_folder(project_.workspace, outcome);
    if (!work_.check.empty()) outcome["check"] = as_user(work_.check);
    if (daemon_) as_user("git fsck --no-dangling; git checkout -q -b the-users-own");
    return outcome;
  }

  /// A confined run's servers end with the daemon.
  void end_servers() const {
    if (!work_.cleanup.empty()) unconfined(work_.cleanup, "-c");
  }

 private:
  support::Finished unconfined(const std::string& script, const char* option) const {
    support::Environment environment = project_.environment;
    environment.insert({{"GIT_EDITOR", "true"}, {"NPM_PACKAGES", npm_packages()}, {"TOP", top_}});
    return support::run({"bash", option, script}, environment, project_.workspace);
  }

  std::string as_user(const std::string& script) const {
    support::Finished finished = unconfined(script, "-ec");
    if (finished.status == 0) return std::move(finished.output);
    const std::string_view own =
        std::string_view(script).substr(script.starts_with(prelude) ? std::strlen(prelude) : 0);
    throw std::runtime_error(fmt::format("{}, the user's `{}` failed: {}{}",
                                         daemon_ ? "Beside Cordon" : "Outside", own, finished.output,
                                         finished.errors));
  }

  /// A prompt is a failure. So is any diagnostic, which is how a result says that something was held, undone
  /// or stopped.
  support::Finished confined(const std::string& line, bool compares_output) {
    // Programs print differently to a terminal, and the run outside has none.
    boost::json::object options;
    if (compares_output) options["tty"] = false;
    support::Finished finished;
    for (support::Reply reply = daemon_->exec(line, options);;
         reply = daemon_->call("write_stdin",
                               {{"command_id", reply.str("command_id")}, {"yield_time_ms", 45000}})) {
      if (!reply.ok()) return {.errors = reply.text()};
      if (reply.has("diagnostics")) {
        for (const boost::json::value& diagnostic : reply.at("diagnostics").as_array())
          ADD_FAILURE() << "`" << line << "` gave " << diagnostic.at("code") << ": "
                        << diagnostic.at("evidence");
      }
      finished.output += reply.str("stdout");
      finished.errors += reply.str("stderr");
      if (reply.str("status") == "running") continue;
      if (reply.at("exit_code").is_int64()) finished.status = static_cast<int>(reply.number("exit_code"));
      return finished;
    }
  }

  void describe_repository(const fs::path& folder, Outcome& outcome) const {
    const std::string script = fmt::format("cd '{}'\n{}", folder.string(), repository_description);
    outcome["repository " + folder.lexically_relative(project_.workspace).string()] =
        without_object_names(unconfined(script, "-c").output);
  }

  void describe_folder(const fs::path& folder, Outcome& outcome) const {
    const bool is_bare = fs::exists(folder / "HEAD") && fs::exists(folder / "objects");
    if (is_bare || fs::exists(folder / ".git")) describe_repository(folder, outcome);
    if (is_bare) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string path = entry.path().lexically_relative(project_.workspace);
      if (matches_any(work_.skipped, path)) continue;
      struct stat status{};
      ASSERT_EQ(::lstat(entry.path().c_str(), &status), 0) << path;
      std::string& description = outcome["file " + path] = fmt::format("mode {:o}\n", status.st_mode);
      if (S_ISLNK(status.st_mode)) description += fs::read_symlink(entry.path());
      if (S_ISREG(status.st_mode) && !matches_any(work_.varying, path) && !path.ends_with(".pyc"))
        description += support::read_file(entry.path());
      if (S_ISDIR(status.st_mode) && entry.path().filename() != ".git")
        describe_folder(entry.path(), outcome);
    }
  }

  const Case& work_;
  const std::string top_;
  const std::string tmp_;
  support::Project project_;
  std::optional<support::Daemon> daemon_;
};

/// The lines that only one of the two has, or both texts where they differ only in order.
std::string line_difference(const std::string& outside, const std::string& inside) {
  std::string text;
  const auto add = [&](std::string_view side, const std::string& own, const std::string& other) {
    const std::vector<std::string_view> own_lines = split(own, '\n');
    const std::vector<std::string_view> other_lines = split(other, '\n');
    for (const std::string_view line : own_lines) {
      if (!line.empty() && std::ranges::count(own_lines, line) > std::ranges::count(other_lines, line))
        text += fmt::format("  only {}: {}\n", side, excerpt(line, 200));
    }
  };
  add("outside", outside, inside);
  add("inside", inside, outside);
  return text.empty() ? fmt::format("outside:\n{}\ninside:\n{}\n", outside, inside) : text;
}

std::string differences(const Outcome& outside, const Outcome& inside) {
  std::string text;
  for (const auto& [label, expected] : outside) {
    const auto found = inside.find(label);
    if (found == inside.end()) {
      text += label + " exists only outside\n";
    } else if (found->second != expected) {
      text += label + " differs:\n" + line_difference(expected, found->second);
    }
  }
  for (const auto& [label, found] : inside) {
    if (!outside.contains(label)) text += label + " exists only inside\n";
  }
  return text.substr(0, 4000);
}

/// Checks the case itself: each step must go as its kind says.
void run_unconfined(Trial& run, const Case& work, std::vector<support::Finished>& results) {
  for (const Step& step : work.steps) {
    const support::Finished& result = results.emplace_back(run.take(step));
    ASSERT_EQ(result.status != 0, step.kind == Step::Kind::fails)
        << "Outside, `" << step.line << "` gave " << result;
    ASSERT_THAT(result.output, testing::HasSubstr(step.expected)) << "Outside, `" << step.line << "`";
    if (step.kind == Step::Kind::prints_the_same) {
      ASSERT_NE(result.output, "") << "Outside, `" << step.line << "` printed nothing to compare";
    }
  }
}

void run_confined(Trial& run, const Case& work, const std::vector<support::Finished>& expected) {
  for (size_t at = 0; at < work.steps.size(); ++at) {
    const Step& step = work.steps[at];
    const support::Finished result = run.take(step);
    ASSERT_EQ(result.status, expected[at].status) << "Inside, `" << step.line << "` gave " << result;
    EXPECT_THAT(result.output, testing::HasSubstr(step.expected)) << "Inside, `" << step.line << "`";
    if (step.kind == Step::Kind::prints_the_same) {
      EXPECT_EQ(result.output, expected[at].output) << "Inside, `" << step.line << "`";
    }
  }
}

TEST_P(OrdinaryWork, EndsTheSameInTheSandbox) {
  const Case& work = GetParam();
  if (::geteuid() == 0 && !work.not_as_root.empty()) GTEST_SKIP() << work.not_as_root;
  for (const std::string& program : work.needs)
    REQUIRE_OR_SKIP(is_installed(program), program + " is not installed");
  if (const char* git = std::getenv("CORDON_TEST_GIT")) {
    ASSERT_EQ(::access((fs::path(git) / "git").c_str(), X_OK), 0)
        << "CORDON_TEST_GIT has no git for this user";
  }

  const support::Scratch top;
  std::vector<support::Finished> results;
  Outcome expected;
  {
    Trial outside(work, top.path(), false);
    run_unconfined(outside, work, results);
    outside.end_servers();
    if (HasFatalFailure()) return;
    expected = outside.outcome();
  }
  const support::Scratch spent;
  fs::rename(top.path(), spent.path());
  fs::create_directory(top.path());

  Trial inside(work, top.path(), true);
  run_confined(inside, work, results);
  if (HasFatalFailure()) return;
  const std::string found = differences(expected, inside.outcome());
  EXPECT_TRUE(found.empty()) << found;
}

}  // namespace
}  // namespace cordon::ordinary
