#include <fcntl.h>
#include <sys/stat.h>

#include <boost/json/serialize.hpp>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "support/daemon.h"

namespace cordon {
namespace {

namespace json = boost::json;
using support::Reply;
using testing::ElementsAre;
using testing::HasSubstr;
using Paths = std::vector<std::string>;

class FileTools : public testing::Test {
 protected:
  Reply call(std::string_view tool, json::object arguments = {}) {
    return daemon.call(tool, std::move(arguments));
  }

  /// The paths on every page, by following next_action.
  Paths all_pages(Reply reply, std::string_view field) {
    Paths paths;
    for (;; reply = daemon.follow(reply)) {
      for (std::string& path : reply.each(field, "path")) paths.push_back(std::move(path));
      if (!reply.flag("truncated")) return paths;
    }
  }

  support::Project project;
  support::Daemon daemon{project};
};

TEST_F(FileTools, ReadFileIsVerbatimWithItsFactsApart) {
  project.write("a.txt", "one\r\ntwo\r\nthree");
  const Reply whole = call("read_file", {{"path", "a.txt"}});
  EXPECT_EQ(whole.str("content"), "one\r\ntwo\r\nthree");
  EXPECT_EQ(whole.result().at("content").at(0).at("text"), whole.at("content"));
  EXPECT_EQ(whole.str("sha256"), project.sh("sha256sum a.txt").substr(0, 64));
  EXPECT_THAT(whole.text(),
              HasSubstr("lines 1-3 of 3; 15 bytes, utf-8, line ending crlf, sha256 " + whole.str("sha256")));
  EXPECT_FALSE(whole.flag("truncated"));

  const Reply range =
      call("read_file", {{"path", "a.txt"}, {"start_line", 2}, {"end_line", 2}, {"line_numbers", true}});
  EXPECT_EQ(range.str("content"), "2\ttwo\r\n");
  EXPECT_FALSE(range.flag("truncated"));

  const Reply cut = call("read_file", {{"path", "a.txt"}, {"max_lines", 2}});
  EXPECT_EQ(cut.str("truncated_by"), "lines");
  EXPECT_EQ(cut.number("next_start_line"), 3);
  EXPECT_EQ(daemon.follow(cut).str("content"), "three");
  EXPECT_THAT(call("read_file", {{"path", "a.txt"}, {"start_line", 9}}).str("warnings/0"),
              HasSubstr("has 3 lines"));
  EXPECT_EQ(call("read_file", {{"path", "a.txt"}, {"start_line", 3}, {"end_line", 2}}).code(),
            "INVALID_ARGUMENT");

  project.write("empty", "");
  EXPECT_EQ(call("read_file", {{"path", "empty"}}).number("total_lines"), 0);
}

TEST_F(FileTools, BothWaysOfPagingGetPastALongLine) {
  project.write("a", "0123456789abcde\nend\n");
  const Reply first = call("read_file", {{"path", "a"}, {"max_bytes", 10}});
  EXPECT_EQ(first.str("content"), "0123456789");
  EXPECT_EQ(first.str("truncated_by"), "bytes");
  EXPECT_EQ(first.number("next_start_line"), 2);
  EXPECT_EQ(daemon.follow(first).str("content"), "abcde\nend\n");
}

TEST_F(FileTools, ReadFileSaysWhichEncodingItFound) {
  project.sh(
      "printf 'caf\\351\\n' > old; echo café | iconv -f utf-8 -t utf-16le > bare; printf 'ELF\\0' > program");
  const Reply old = call("read_file", {{"path", "old"}});
  EXPECT_EQ(old.str("content"), "caf\uFFFD\n");
  EXPECT_EQ(old.str("encoding"), "utf-8");
  EXPECT_EQ(call("read_file", {{"path", "old"}, {"encoding", "windows-1252"}}).str("content"), "café\n");
  EXPECT_EQ(call("read_file", {{"path", "old"}, {"encoding", "koi8-r"}}).str("content"), "cafИ\n");
  EXPECT_EQ(call("read_file", {{"path", "old"}, {"encoding", "no-such"}}).code(), "UNSUPPORTED_ENCODING");
  EXPECT_THAT(call("read_file", {{"path", "bare"}}).text(), HasSubstr("UTF-16 without a byte order mark"));
  EXPECT_EQ(call("read_file", {{"path", "bare"}, {"encoding", "utf-16le"}}).str("content"), "café\n");
  EXPECT_EQ(call("read_file", {{"path", "program"}}).code(), "BINARY_FILE");
  EXPECT_EQ(call("search_text", {{"path", "program"}, {"query", "ELF"}}).code(), "BINARY_FILE");
}

TEST_F(FileTools, NothingOutsideAndNoGitDataIsReached) {
  project.sh(
      "git init -q; echo canary | tee ../outside/c .git/c inside; ln -s ../outside out; ln -s ../outside/c "
      "link; "
      "ln -s .git data; ln -s inside alias");
  EXPECT_EQ(call("read_file", {{"path", "alias"}}).str("content"), "canary\n");
  EXPECT_THAT(call("search_text", {{"query", "canary"}, {"include_ignored", true}}).each("matches", "path"),
              ElementsAre("inside"));
  EXPECT_THAT(call("list_dir", {{"recursive", true}, {"include_ignored", true}}).each("entries", "path"),
              ElementsAre("alias", "data", "inside", "link", "out"));
  const std::map<std::string, std::string> refusals{{"out", "SYMLINK_ESCAPE"},
                                                    {"../outside", "PATH_OUTSIDE_WORKSPACE"},
                                                    {project.outside(), "ABSOLUTE_PATH_DENIED"},
                                                    {".git", "PERMISSION_DENIED"},
                                                    {"data", "PERMISSION_DENIED"},
                                                    {"missing", "NOT_FOUND"}};
  for (const auto& [path, code] : refusals) {
    EXPECT_EQ(call("read_file", {{"path", path + "/c"}}).code(), code);
    EXPECT_EQ(call("list_dir", {{"path", path}}).code(), code);
    EXPECT_EQ(call("list_files", {{"path", path}}).code(), code);
    EXPECT_EQ(call("search_text", {{"path", path}, {"query", "canary"}}).code(), code);
  }
}

TEST_F(FileTools, ListDirDescribesAndOrdersEntries) {
  project.sh(
      "mkdir -p src/deep out; echo out > .gitignore; echo abc > b; touch src/deep/c; ln -s b link; "
      "touch -hd 2001-01-01 * .gitignore; touch -d '2020-02-03 04:05:06Z' b");
  const Reply plain = call("list_dir");
  EXPECT_THAT(plain.each("entries", "name"), ElementsAre(".gitignore", "b", "link", "src"));
  EXPECT_THAT(plain.each("entries", "type"), ElementsAre("file", "file", "symlink", "directory"));
  EXPECT_TRUE(plain.flag("entries/0/is_hidden"));
  EXPECT_EQ(plain.number("entries/1/size_bytes"), 4);
  EXPECT_EQ(plain.str("entries/2/symlink_target"), "b");
  EXPECT_THAT(plain.text(), HasSubstr("b\t4 bytes\t2020-02-03T04:05:06Z\nlink -> b"));

  const Reply by_type =
      call("list_dir", {{"sort", "type"}, {"include_hidden", false}, {"include_ignored", true}});
  EXPECT_THAT(by_type.each("entries", "name"), ElementsAre("out", "src", "b", "link"));
  EXPECT_TRUE(by_type.flag("entries/0/is_ignored"));
  EXPECT_EQ(call("list_dir", {{"sort", "modified"}}).str("entries/0/name"), "b");
  EXPECT_EQ(call("list_dir", {{"max_depth", 2}}).each("entries", "path").back(), "src/deep");
  EXPECT_EQ(call("list_dir", {{"recursive", true}}).each("entries", "path").back(), "src/deep/c");
  EXPECT_EQ(call("list_dir", {{"path", "b"}}).code(), "NOT_A_DIRECTORY");
}

TEST_F(FileTools, ANameStaysTextInAListing) {
  project.environment["NAME"] = "a long name\"},{\"path\":\"\\\x01\x7f\xE2\x82";
  project.sh(R"(ln -s "$NAME" "$NAME")");
  const std::string repaired = "a long name\"},{\"path\":\"\\\x01\x7f\uFFFD\uFFFD";
  EXPECT_THAT(call("list_files").each("files", "path"), ElementsAre(repaired));
  const Reply folder = call("list_dir");
  for (const char* field : {"path", "name", "symlink_target"})
    EXPECT_THAT(folder.each("entries", field), ElementsAre(repaired));
  EXPECT_THAT(folder.text(), HasSubstr(R"(\x01\x7f\xe2\x82 -> )"));
  EXPECT_TRUE(call("list_files", {{"glob", "none"}}).at("files").as_array().empty());
}

TEST_F(FileTools, PagesJoinUpToTheWholeInEveryOrder) {
  project.sh(
      "mkdir -p a a.b a/b 'x%y'; for d in . a a.b a/b x%y; do for f in $(seq 70) $'\\377'; do echo hit > "
      "$d/$f; done; done");
  for (const char* sort : {"path", "modified"}) {
    const Paths whole = call("list_files", {{"sort", sort}, {"max_results", 999}}).each("files", "path");
    EXPECT_EQ(whole.size(), 355);
    EXPECT_EQ(all_pages(call("list_files", {{"sort", sort}, {"max_results", 71}}), "files"), whole);
  }
  for (const char* sort : {"name", "type", "modified"}) {
    EXPECT_EQ(
        all_pages(call("list_dir", {{"sort", sort}, {"recursive", true}, {"max_entries", 18}}), "entries"),
        call("list_dir", {{"sort", sort}, {"recursive", true}, {"max_entries", 999}})
            .each("entries", "path"));
  }
  const Reply first = call("search_text", {{"query", "hit"}, {"max_results", 71}});
  EXPECT_FALSE(first.flag("total_matches_exact"));
  EXPECT_EQ(all_pages(first, "matches"), call("list_files", {{"max_results", 999}}).each("files", "path"));
  EXPECT_EQ(call("list_files", {{"cursor", "%zz"}}).code(), "INVALID_ARGUMENT");
}

TEST_F(FileTools, ALongListingHasTheSameFilesInBothForms) {
  const std::string names =
      project.sh("seq -f 'a-file-with-a-long-name-%04g' 4500 | xargs touch; LC_ALL=C ls");
  const Reply reply = call("list_files", {{"max_results", 5000}});
  EXPECT_TRUE(reply.text() == names);
  EXPECT_TRUE(join(reply.each("files", "path"), "\n") + '\n' == names);
}

TEST_F(FileTools, GlobsChooseFiles) {
  project.sh("mkdir -p src/gen .github; echo hit | tee a.c src/{b.c,b.h,c.py} src/gen/d.c .github/e.c");
  EXPECT_THAT(call("list_files", {{"glob", "*.{c,h}"}, {"exclude_patterns", "gen"}}).each("files", "path"),
              ElementsAre(".github/e.c", "a.c", "src/b.c", "src/b.h"));
  EXPECT_THAT(
      call("search_text", {{"query", "hit"}, {"include_globs", "src/**/*.c"}, {"exclude_globs", "**/b.*"}})
          .each("matches", "path"),
      ElementsAre("src/gen/d.c"));
}

TEST_F(FileTools, SearchPrintsEachLineOnce) {
  project.write("a", "1\né Hit\nhit\n4\n5\n6\nhit " + std::string(100, 'x') + "\n");
  const Reply reply = call("search_text", {{"query", "hit"}, {"context_lines", 1}, {"max_preview_bytes", 8}});
  EXPECT_EQ(reply.text(), "a-1-1\na:2:3:é Hit\na:3:1:hit\na-4-4\n--\na-6-6\na:7:1:hit xxxx[...]\n");
  EXPECT_EQ(json::serialize(reply.at("matches/0")),
            R"({"path":"a","line":2,"column":3,"preview":"é Hit","before":["1"],"after":["hit"]})");
  EXPECT_TRUE(reply.flag("matches/2/preview_truncated"));
  EXPECT_EQ(reply.number("total_matches"), 3);
  EXPECT_TRUE(reply.flag("total_matches_exact"));
  EXPECT_EQ(call("search_text", {{"query", "Hit"}, {"case_sensitive", true}}).number("total_matches"), 1);
}

TEST_F(FileTools, AnEmptySearchSaysWhereItDidNotLook) {
  project.sh("echo '*.log' > .gitignore; echo hit > a.log");
  EXPECT_THAT(call("search_text", {{"query", "hit"}}).text(), HasSubstr("include_ignored"));
  EXPECT_EQ(call("search_text", {{"query", "hit"}, {"include_ignored", true}}).number("total_matches"), 1);
  EXPECT_EQ(call("search_text", {{"query", "hit"}, {"path", "a.log"}}).number("total_matches"), 1);
}

TEST_F(FileTools, OddFilesGetAClearAnswer) {
  project.sh(
      "mkfifo fifo; ln -s loop loop; truncate -s 1G sparse; echo hit | tee $'bad\\377' $'two\\nlines'");
  EXPECT_EQ(call("read_file", {{"path", "fifo"}}).code(), "NOT_A_FILE");
  EXPECT_THAT(call("read_file", {{"path", "loop"}}).text(), HasSubstr("symlink loop"));
  EXPECT_EQ(call("read_file", {{"path", "sparse"}}).code(), "BINARY_FILE");
  EXPECT_EQ(call("read_file", {{"path", "."}}).code(), "IS_DIRECTORY");
  EXPECT_EQ(call("list_dir").str("entries/1/type"), "other");
  EXPECT_THAT(call("list_files").text(), testing::StartsWith("bad\\xff\nloop\nsparse\ntwo\\nlines\n"));
  const Reply found = call("search_text", {{"query", "hit"}});
  EXPECT_THAT(found.each("matches", "path"), ElementsAre("bad\uFFFD", "two\nlines"));
  EXPECT_THAT(found.str("warnings/0"), HasSubstr("bad\\xff is not UTF-8"));
}

TEST_F(FileTools, PathologicalPatternsGetAClearAnswer) {
  project.write("a", std::string(100'000, 'a') + "!");
  const auto regex = [&](std::string_view query) {
    return call("search_text", {{"query", query}, {"regex", true}});
  };
  EXPECT_EQ(regex("^(a+)+$").number("total_matches"), 0);
  EXPECT_THAT(regex("(a{1000}){1000}").text(), HasSubstr("repetition"));
  EXPECT_THAT(regex("\\pL{900}").text(), HasSubstr("instructions"));
  EXPECT_THAT(regex("a(?=b)").text(), HasSubstr("no lookaround"));
  EXPECT_THAT(regex("f(").text(), HasSubstr("missing ): f(."));
  EXPECT_EQ(regex("").code(), "INVALID_ARGUMENT");
  EXPECT_THAT(regex("a\nb").text(), HasSubstr("line break"));

  std::string braces;
  for (int i = 0; i < 60; ++i) braces += "{a,b}";
  EXPECT_THAT(call("list_files", {{"glob", braces}}).text(), HasSubstr("at most 1024 patterns"));
  EXPECT_THAT(call("list_files", {{"glob", "[a"}}).text(), HasSubstr("not closed"));
}

TEST_F(FileTools, ATreeTooDeepForAPathIsReported) {
  project.write("top", "hit");
  Fd folder(::open(project.workspace.c_str(), O_RDONLY | O_CLOEXEC));
  for (int depth = 0; depth < 420; ++depth) {
    ASSERT_EQ(::mkdirat(folder.get(), "ten-bytes", 0755), 0);
    folder = Fd(::openat(folder.get(), "ten-bytes", O_RDONLY | O_CLOEXEC));
  }
  const Reply found = call("search_text", {{"query", "hit"}});
  EXPECT_THAT(found.each("matches", "path"), ElementsAre("top"));
  EXPECT_THAT(found.str("warnings/0"), HasSubstr("too long"));
  project.sh("rm -r ten-bytes");
}

TEST_F(FileTools, WhatCannotBeReadIsNamed) {
  project.sh("mkdir shut; echo hit | tee open locked shut/a; chmod 0 shut locked");
  const Reply found = call("search_text", {{"query", "hit"}});
  if (::geteuid() == 0) {
    EXPECT_EQ(found.number("total_matches"), 3);
  } else {
    EXPECT_THAT(found.each("matches", "path"), ElementsAre("open"));
    EXPECT_THAT(found.str("warnings/0"), HasSubstr("locked: it cannot be opened: Permission denied"));
    EXPECT_THAT(found.str("warnings/1"), HasSubstr("shut: Permission denied"));
    EXPECT_EQ(call("list_dir", {{"path", "shut"}}).code(), "PERMISSION_DENIED");
  }
  project.sh("chmod 700 shut");
}

}  // namespace
}  // namespace cordon
