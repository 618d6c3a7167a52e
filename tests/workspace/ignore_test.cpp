#include "workspace/files/ignore.h"

#include "fixture.h"
#include "workspace/files/project_context.h"
#include "workspace/git_data/index.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::files {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Ignore, ASplitIndexCountsItsDeletions) {
  const Tree tree;
  tree.sh(
      "git init -q; touch $(seq -f %g.o 200); git add .; git config splitIndex.maxPercentChange 100; "
      "git update-index --split-index; git rm -q --cached 7.o 1??.o; echo changed > 3.o; touch new.o; "
      "git add 3.o new.o; echo '*.o' > .gitignore");
  EXPECT_EQ(tree.files().size(), 101);
  EXPECT_EQ(tree.files(), tree.files_by_git());
}

TEST(Ignore, ADamagedIndexIsAnErrorAtEveryLength) {
  const Tree tree;
  const auto no_sibling = [](const std::string&) -> Result<std::string> {
    return fail(Code::not_found, "none");
  };
  for (const int version : {2, 4}) {
    tree.sh(fmt::format("git init -q; touch alpha alpine; git add .; git update-index --index-version {}",
                        version));
    const std::string bytes = tree.read(".git/index");
    EXPECT_TRUE(git_data::GitIndex::parse(bytes, 20, no_sibling)->has("alpine"));
    for (size_t length = 0; length < bytes.size(); ++length) {
      EXPECT_FALSE(git_data::GitIndex::parse(bytes.substr(0, length), 20, no_sibling)) << length;
    }
  }
  tree.sh("echo build > .gitignore; mkdir build");
  EXPECT_TRUE(is_ignored_file(tree.open(), "build/a"));
  tree.sh("printf '\\5' | dd of=.git/index bs=1 seek=7 conv=notrunc");
  EXPECT_FALSE(is_ignored_file(tree.open(), "build/a"));
  EXPECT_THAT(tree.listing().warnings, ElementsAre(HasSubstr("version 5")));
}

TEST(Ignore, TheGlobalFileComesFromTheConfiguration) {
  const Tree tree;
  tree.sh(
      "git init -q; touch a b c D; echo a > ~/mine; echo b > .git/theirs; printf 'c\\nd' > rules; "
      "git config --global core.excludesFile '~/mine'");
  EXPECT_THAT(tree.files(), ElementsAre("D", "b", "c", "rules"));
  for (const char* setting :
       {"excludesFile .git/theirs", "excludesFile rules", "ignoreCase true", "excludesFile ''"}) {
    tree.sh(fmt::format("git config core.{}", setting));
    EXPECT_EQ(tree.files(), tree.files_by_git()) << setting;
  }
}

TEST(Ignore, ARepositoryCannotNameOutsideFilesOrBlockOnFifos) {
  const Tree tree;
  tree.sh("git init -q; touch a; echo a > ../outside/rules; git config core.excludesFile ../outside/rules");
  EXPECT_EQ(tree.files_by_git(), Strings{});
  EXPECT_THAT(tree.files(), ElementsAre("a"));
  EXPECT_THAT(tree.listing().warnings, ElementsAre(HasSubstr("outside the workspace")));

  tree.sh(
      "ln -s ../outside/rules link; git config core.excludesFile link; ln -s link .gitignore; "
      "ln -sf ../../link .git/info/exclude");
  EXPECT_THAT(tree.files(), ElementsAre(".gitignore", "a", "link"));
  EXPECT_THAT(tree.listing().warnings,
              testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("symlink"))));

  tree.sh("rm link .gitignore .git/info/exclude; mkfifo link .gitignore .git/info/exclude");
  EXPECT_THAT(tree.files(), ElementsAre("a"));
  EXPECT_THAT(tree.listing().warnings,
              testing::AllOf(testing::SizeIs(3), testing::Each(HasSubstr("regular file"))));
}

TEST(Ignore, RulesInUtf16AreReported) {
  const Tree tree;
  tree.sh("git init -q; touch a.o; echo '*.o' | iconv -t utf-16 > .gitignore");
  EXPECT_EQ(tree.files(), tree.files_by_git());
  EXPECT_THAT(tree.listing().warnings, ElementsAre(HasSubstr("UTF-16")));
}

TEST(Ignore, NestedRepositoriesAndSubmodulesFollowTheirOwnRules) {
  const Tree tree;
  tree.sh(R"(git init -q ../outside/lib; cd ../outside/lib; echo '*.tmp' > .gitignore; touch kept.tmp
             git add -f .; git commit -qm start; cd - >/dev/null
             git init -q; printf '*.o\nclone\n' > .gitignore
             git -c protocol.file.allow=always submodule -q add ../outside/lib module
             git init -q nested; echo x > nested/.git/info/exclude; git init -q clone; mkdir -p fake/.git
             touch module/{a.o,b.tmp} nested/{a.o,x} clone/a fake/{a.o,b})");
  EXPECT_THAT(tree.files(), ElementsAre(".gitignore", ".gitmodules", "fake/b", "module/.gitignore",
                                        "module/a.o", "module/kept.tmp", "nested/a.o"));
}

TEST(Ignore, ALinkedWorktreeUsesItsOwnIndex) {
  Tree tree;
  tree.sh("touch kept.o");
  tree.commit_all();
  tree.sh(
      "echo '*.o' > .git/info/exclude; git worktree add -q ../linked; cd ../linked; touch new.o other.o; git "
      "add -f new.o");
  tree.workspace = tree.home() + "/../linked";
  EXPECT_THAT(tree.files(), ElementsAre("kept.o", "new.o"));
}

TEST(Ignore, NamingAnIgnoredFolderShowsIt) {
  Tree tree;
  tree.sh(
      "git init -q; printf 'vendor\\ndist\\n' > .gitignore; mkdir -p vendor/lib/dist; touch "
      "vendor/lib/dist/a");
  EXPECT_THAT(tree.files(), ElementsAre(".gitignore"));
  EXPECT_THAT(tree.files("vendor/lib"), ElementsAre("vendor/lib/dist/a"));
  tree.workspace += "/vendor";
  EXPECT_THAT(tree.files(), ElementsAre("lib/dist/a"));
  EXPECT_FALSE(is_ignored_file(tree.open(), "lib/dist/a"));
}

TEST(Rebuildable, TakesANameOrAMarkAndNothingThatGitTracks) {
  const Tree tree;
  tree.sh(
      R"(mkdir -p build/x dist data target env cache fake in-source src/{__pycache__,build} a/node_modules b/node_modules
             touch dist/kept b/node_modules/kept env/pyvenv.cfg in-source/{CMakeCache,CMakeLists}.txt fake/CACHEDIR.TAG
             echo 'Signature: 8a477f597d28d172789f06886806bc55' >cache/CACHEDIR.TAG
             printf '/build\ndist\ndata\nvendor\n' >.gitignore; git init -q vendor/lib; mkdir -p data/coverage project; touch project/{pyvenv.cfg,main.py}; git init -q; git add -f dist b)");
  for (const char* path : {"build", "build/x", "env", "cache", "src/__pycache__", "a/node_modules"})
    EXPECT_TRUE(cordon::tree::is_within_rebuildable(tree.open(), path)) << path;
  for (const char* path : {".", "data", "dist", "target", "src/build", "fake", "in-source", "b/node_modules",
                           "vendor", ".git", "data/coverage", "project"})
    EXPECT_FALSE(cordon::tree::is_within_rebuildable(tree.open(), path)) << path;
}

TEST(ProjectContext, GivesRootFilesOnceAndThenNestedPaths) {
  const Tree tree;
  EXPECT_EQ(read_project_context(tree.open()).text, "");
  tree.sh(
      R"(printf 'Café\r\nrules\r\n' | iconv -f utf-8 -t utf-16 > agents.MD; printf 'Café\nrules' > CLAUDE.md
             mkdir -p a/b junk; touch a/b/AGENTS.md junk/AGENTS.md; printf 'junk\nCLAUDE.md' > .gitignore)");
  const ProjectContext context = read_project_context(tree.open());
  EXPECT_EQ(context.text,
            "Instructions from agents.MD:\n\nCafé\nrules\n\n"
            "Before you work in one of these folders, read its instructions:\n- a/b/AGENTS.md");
  EXPECT_THAT(context.root_files, ElementsAre("agents.MD", "CLAUDE.md"));
}

TEST(ProjectContext, IsBoundedAndStaysInside) {
  const Tree tree;
  tree.write("AGENTS.md", std::string(1'000'000, 'x'));
  tree.sh(
      "echo secret > ../outside/s; ln -s ../outside/s CLAUDE.md; mkdir -p $(seq 2100) 1/deep; touch "
      "1/{,deep/}AGENTS.md");
  const ProjectContext context = read_project_context(tree.open());
  EXPECT_LT(context.text.size(), 34'000);
  EXPECT_FALSE(context.text.contains("secret"));
  EXPECT_THAT(context.nested_files, ElementsAre("1/AGENTS.md"));
  EXPECT_THAT(context.warnings,
              ElementsAre(HasSubstr("is cut"), HasSubstr("symlink"), HasSubstr("Not every folder")));
}

}  // namespace
}  // namespace cordon::files
