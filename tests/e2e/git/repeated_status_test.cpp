// A status that follows another looks only at what may have changed, and must still be git's own.

#include <sys/inotify.h>

#include <array>
#include <thread>

#include <fmt/core.h>

#include "base/fd.h"
#include "fixture.h"
#include "support/dice.h"

namespace cordon::git_tests {
namespace {

TEST_F(GitTools, AStaleIndexDoesNotMakeEveryStatusReadTheFiles) {
  project.sh("mkdir d; echo same > d/touched; echo old > d/edited");
  project.commit_all();
  project.sh("touch -d yesterday d/*");
  const Fd events(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  ASSERT_GE(::inotify_add_watch(events.get(), project.path("d/touched").c_str(), IN_OPEN), 0);
  const auto was_opened = [&] {
    std::array<char, 4096> buffer{};
    return ::read(events.get(), buffer.data(), buffer.size()) > 0;
  };
  daemon().call("git_status", {{"include_untracked", false}});
  ASSERT_TRUE(was_opened());
  ASSERT_TRUE(support::eventually([&] { return short_status().empty() && !was_opened(); }));

  project.sh("echo new > d/edited; touch d/added");
  EXPECT_THAT(short_status(), ElementsAre(" M d/edited", "?? d/added"));
  EXPECT_FALSE(was_opened());

  project.sh("touch -d '2 days ago' d/touched");
  ASSERT_TRUE(was_opened());
  EXPECT_TRUE(support::eventually([&] { return short_status().size() == 2 && !was_opened(); }));
}

TEST_F(GitTools, ARepeatedStatusAgreesWithGitWhileTheTreeChanges) {
  const support::Dice::Choices edits{
      R"(echo $n >> "$f")",
      R"(echo 1 > "$f")",
      R"(touch "$f")",
      R"(touch "$f"; chmod +x "$f")",
      R"(rm -f "$f")",
      R"(rm -r "$d")",
      R"(rm -rf moved; mv "$d" moved)",
      R"(rm -rf "$d/b"; echo $n > "$d/b")",
      R"(ln -sfn 1 "$d/link")",
      R"(touch "$f"; ln -f "$f" ../outside/link)",
      R"(echo $n >> ../outside/link)",
      R"(echo "${f##*/}" > "$d/.gitignore")",
      R"(echo '*' > "$d/.gitignore")",
      R"(echo "${f##*/}" > .git/info/exclude)",
      R"(git config core.fileMode $((n % 2)))",
      R"(touch "$f"; git add -f "$f")",
      R"(touch "$f"; git add -f "$f"; git mv -f "$f" "$d/renamed")",
      R"(git commit -q --allow-empty -m $n)",
      R"(git reset -q --soft first)",
      R"sh(git init -q "nested$((n % 2))")sh",
      R"(rm -rf nested0/.git; mkdir -p nested0; touch nested0/file)",
      R"(echo $((n % 2)) > sub/file)",
      R"(git -C sub commit -q --allow-empty -m $n)",
  };
  project.sh(R"(git init -q sub; echo 1 > sub/file; git -C sub add file; git -C sub commit -qm sub
      for d in a a/b 'c*' ':d e'; do mkdir -p "$d"; for f in 0 1 2; do echo 1 > "$d/$f"; done; done)");
  project.commit_all();
  project.sh("git tag first");
  for (const unsigned seed : support::seeds(2)) {
    support::Dice dice(seed);
    for (int step = 0; step < 40; ++step) {
      const std::string& edit = dice.pick(edits);
      const std::string folder = dice.pick({"a", "a/b", "c*", ":d e", "new"});
      SCOPED_TRACE(fmt::format("seed {}, step {}, in {}: {}", seed, step, folder, edit));
      const std::string only = dice.one_in(4) ? "a" : ".";
      const std::string by_git = project.sh(fmt::format(
          R"(n={0} d='./{1}' f='./{1}/{2}'; export GIT_LITERAL_PATHSPECS=1; [ -d "$d" ] || rm -f "$d"; mkdir -p "$d"; {3}
             git --no-optional-locks status --porcelain -uall -z -- {4})",
          step, folder, dice.below(4), edit, only));
      std::vector<std::string> expected;
      bool is_original = false;
      for (const std::string_view record : split(by_git, '\0')) {
        if (record.empty() || std::exchange(is_original, false)) continue;
        expected.emplace_back(record);
        is_original = record.substr(0, 2).contains('R');
      }
      // What has only just changed is not vouched for.
      if (dice.one_in(2)) std::this_thread::sleep_for(std::chrono::milliseconds(25));
      ASSERT_THAT(short_status({{"path", only}}), testing::UnorderedElementsAreArray(expected));
    }
  }
}

}  // namespace
}  // namespace cordon::git_tests
