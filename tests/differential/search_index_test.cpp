#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <thread>

#include "../workspace/places.h"
#include "base/unicode.h"
#include "support/machine.h"
#include "workspace/trigrams/index.h"
#include "workspace/trigrams/signature.h"

namespace cordon::files {
namespace {

class SearchIndex : public testing::Test {
 protected:
  static workspace::Workspace open_repository(const Tree& made) {
    made.sh("git init -q");
    return made.open();
  }

  /// Only a file whose stamp has settled is indexed. A search may have started a build of its own.
  void build() {
    std::this_thread::sleep_for(tree::usual_tick + std::chrono::milliseconds(10));
    ASSERT_TRUE(support::eventually([&] { return index.build().has_value(); }));
  }

  /// "path:line" for each match on every page, and then the warnings.
  Strings find(const Query& query, bool with_index, std::string_view start = ".") {
    SearchRequest request = request_for(workspace, query, 50);
    request.path = workspace.parse_path(start).value();
    const tree::Classes classes = path_classes.for_reading().value();
    opened = 0;
    request.check_other_files = [&](const std::string& path, int file) {
      ++opened;
      return classes.check_read(path, file);
    };
    if (with_index) {
      request.shortcuts = [&](const Matcher& matcher) {
        return index.shortcuts(request, matcher, classes.possible_secrets());
      };
    }
    Strings found;
    for (;;) {
      const auto page = search(workspace, request, {}).value();
      for (const SearchItem& item : page.items)
        found.push_back(fmt::format("{}:{}", item.path, item.match.line));
      if (!page.next) {
        for (const std::string& warning : page.warnings) found.push_back("! " + warning);
        return found;
      }
      request.page.after = *page.next;
    }
  }

  Strings find_by_ripgrep(const Query& query) const {
    const auto finished = support::run({"rg", "--hidden", "--glob=!.git", "--null", "--line-number",
                                        query.regex ? "--no-fixed-strings" : "-F",
                                        query.case_sensitive ? "-s" : "-i", "-e", query.text, "."},
                                       project.environment, project.workspace);
    EXPECT_EQ(finished.errors, "");
    Strings found;
    for (const std::string_view line : split(finished.output, '\n')) {
      const size_t end = line.find('\0');
      if (end == std::string_view::npos) continue;
      found.push_back(fmt::format("{}:{}", line.substr(2, end - 2), split(line.substr(end + 1), ':')[0]));
    }
    return found;
  }

  Strings segments() const {
    Strings paths;
    std::error_code missing;
    for (const auto& file :
         std::filesystem::directory_iterator(workspace.state_folder() + "/search", missing))
      paths.push_back(file.path());
    std::ranges::sort(paths);
    return paths;
  }

  const Tree project;
  const workspace::Workspace workspace = open_repository(project);
  tree::PathClasses path_classes{workspace, {}};
  trigrams::Index index{workspace, path_classes, {.least_cost = 1}};
  std::atomic<size_t> opened = 0;
};

const Strings indexed_words{"alpha",      "Beta",  "GAMMA", "delta_9", "kiosk",  "\u212Aio\u017Fk",
                            "Straße",     "ΣΟΦΟΣ", "σοφος", "Привет",  "日本語", "x7",
                            "0xdeadbeef", "fn(",   "omega", "zeta42"};

std::string random_lines(Dice& dice) {
  std::string text;
  for (size_t lines = 1 + dice.below(3); lines > 0; --lines)
    text += dice.pick(indexed_words) + dice.pick({" ", "", "_"}) + dice.pick(indexed_words) + "\n";
  return text;
}

void edit_at_random(const Tree& project, Dice& dice) {
  static const Strings folders{"a", "a/b", "a.b", "c d", ".e", "é"};
  static const Strings edits{
      R"(cp $new "$f")",
      R"(sed 's/$/\r/' $new > "$f")",
      R"((printf '\357\273\277'; cat $new) > "$f")",
      R"(iconv -f utf-8 -t utf-16 $new > "$d/wide")",
      R"(printf '\0\1\2\3\4' > "$d/binary")",
      R"(touch "$f"; cat $new >> "$f")",
      // The same inode, size and modification time.
      R"(touch "$f"; touch -r "$f" $new; tr a-y b-z < "$f" > $new.2; cat $new.2 1<> "$f"; touch -r $new "$f")",
      R"(touch "$f"; ln -f "$f" ../outside/link)",
      R"(cat $new >> ../outside/link)",
      R"(touch "$f"; mv "$f" "$d/moved")",
      R"(rm -rf other; mv "$d" other)",
      R"(rm -f "$f")",
      R"(ln -sfn ../other "$d/link")",
      R"(echo "${f##*/}" > "$d/.gitignore")",
      R"(echo "/$d/" > .git/info/exclude)",
  };
  support::write_file(project.outside() + "/new", random_lines(dice));
  const std::string& folder = dice.pick(folders);
  const size_t name = dice.below(6);
  project.sh(fmt::format(R"(new=../outside/new d='{0}' f='{0}/{1}'; mkdir -p "$d"; {2})", folder, name,
                         dice.pick(edits)));
}

Query random_indexed_query(Dice& dice) {
  static const Strings parts{"alpha",    "(beta|omega)",     "gam+a",   "[ _]?",     ".*",     "KIOSK",
                             "σοφος",    "ПРИВЕТ",           "本語",    "(x7|zeta)", "straße", "bmqib",
                             "[a-f]{8}", "[a-z]{4}[0-9]{2}", "(fn\\(|)"};
  Query query{.regex = dice.one_in(2), .case_sensitive = dice.one_in(3)};
  query.text = query.regex ? dice.some(parts, 3) : dice.some(indexed_words, 2);
  return query;
}

TEST_F(SearchIndex, AgreesWithRipgrepAndWithAPlainSearchWhileTheTreeChanges) {
  REQUIRE_OR_SKIP(support::on_path("rg"), "ripgrep is not installed");
  size_t opened_with = 0;
  size_t opened_without = 0;
  for (const unsigned seed : support::seeds(2)) {
    Dice dice(seed);
    for (int file = 0; file < 30; ++file)
      project.write(fmt::format("{}/{}", dice.pick({"a", "a/b", "a.b", "z"}), file % 6), random_lines(dice));
    for (int step = 0; step < 40; ++step) {
      if (step % 8 == 0) build();
      edit_at_random(project, dice);
      const Query query = random_indexed_query(dice);
      SCOPED_TRACE(fmt::format("seed {}, step {}: {}", seed, step, query.text));
      Strings ours = find(query, true);
      opened_with += opened;
      ASSERT_EQ(ours, find(query, false));
      opened_without += opened;
      ASSERT_EQ(find(query, true, "z"), find(query, false, "z"));
      std::erase_if(ours, [](const std::string& line) { return line.starts_with('!'); });
      ASSERT_THAT(ours, testing::UnorderedElementsAreArray(find_by_ripgrep(query)));
    }
  }
  EXPECT_LT(opened_with, opened_without * 2 / 3);
}

TEST_F(SearchIndex, SeesAWriteThroughAMappingThatWasAlreadyDirty) {
  if (!project.sh("stat -f -c %T .").starts_with("ext"))
    return SUCCEED() << "the filesystem may not track dirty pages";
  project.write("mapped", "aaaaaa\n");
  const Fd file(::open(project.path("mapped").c_str(), O_RDWR | O_CLOEXEC));
  auto* bytes = static_cast<char*>(::mmap(nullptr, 7, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
  std::ranges::copy(std::string_view("before"), bytes);
  build();
  EXPECT_EQ(find({"needle"}, true), Strings{});
  EXPECT_EQ(opened, 0);
  std::ranges::copy(std::string_view("needle"), bytes);
  EXPECT_EQ(find({"needle"}, true), Strings{"mapped:1"});
  ::munmap(bytes, 7);
}

TEST_F(SearchIndex, DamageAnywhereCostsOnlyTime) {
  for (int file = 0; file < 9; ++file)
    project.write(std::to_string(file), file == 4 ? "a needle\n" : "hay\n");
  // Cut short, with its rows wiped, with a record changed, of another version, and gone.
  for (const char* damage :
       {"truncate -s 500 $s", "n=$(stat -c %s $s); truncate -s 384 $s; truncate -s $n $s",
        "printf x | dd of=$s bs=1 seek=60 conv=notrunc status=none",
        "printf '\\7' | dd of=$s bs=1 seek=8 conv=notrunc status=none", "rm -r ${s%/*}"}) {
    SCOPED_TRACE(damage);
    build();
    ASSERT_EQ(find({"needle"}, true), Strings{"4:1"});
    ASSERT_EQ(opened, 1);
    // Under a new name, so that it is loaded again.
    project.sh(
        fmt::format("s={0}.segment; cp {0} $s.new; rm {0}; mv $s.new $s; {1}", segments().at(0), damage));
    ASSERT_EQ(find({"needle"}, true), Strings{"4:1"});
  }
}

TEST_F(SearchIndex, TellsNothingOfASecretFile) {
  project.write(".env", "TOKEN=hunter2\n");
  build();
  EXPECT_EQ(segments(), Strings{});

  // Its stamp stays the same when it becomes secret.
  project.write("keys/id_work", "hunter2\n");
  build();
  ASSERT_EQ(find({"hunter2"}, true).at(0), "keys/id_work:1");
  project.sh("mv keys .ssh");
  const Strings right_guess = find({"hunter2"}, true);
  EXPECT_THAT(right_guess, testing::Contains(testing::StartsWith("! Skipped .ssh/id_work: it is a secret")));
  EXPECT_EQ(find({"hunter3"}, true), right_guess);
}

TEST_F(SearchIndex, OddFilesGetTheSameMatchesAndWarnings) {
  project.write("stray", "caf\xE9 noir\n");
  project.write("long", std::string((128 * kib) - 3, 'x') + "needle" + std::string(kib, 'y') + "\n");
  project.write("late", "needle\n" + std::string(200 * kib, '\n') + std::string(8 * kib, '\0'));
  project.write("decomposed", "cafe\u0301\n");
  project.write("empty", "");
  project.sh("mkfifo fifo");
  build();
  for (const Query& query : {Query{"needle"}, {"café"}, {"thé"}, {R"(caf\x{FFFD})", true}, {"absent", true}})
    EXPECT_EQ(find(query, true), find(query, false)) << query.text;
}

TEST_F(SearchIndex, RepeatedBuildsDoNotPileUp) {
  for (int round = 0; round < 5; ++round) {
    project.write("a", fmt::format("round {}\n", round));
    build();
    EXPECT_EQ(segments().size(), 1);
  }
}

TEST(SearchSignature, HoldsEveryLetterCaseThatTheRegexEngineKnows) {
  std::string letters;
  for (const auto& [first, last] : {std::pair<char32_t, char32_t>{0xA0, 0x590},
                                    {0x10A0, 0x1100},
                                    {0x13A0, 0x1400},
                                    {0x1C80, 0x2190},
                                    {0xA640, 0xA800}}) {
    for (char32_t point = first; point < last; ++point) {
      append_code_point(point, letters += "__");
      letters += '\n';
    }
  }
  for (const std::string_view line : split(trim(letters), '\n')) {
    const Matcher matcher = Matcher::compile({std::string(line)}).value();
    matcher.each_match(letters, true, [&](std::string_view found, size_t /*start*/) {
      const std::vector<uint32_t> has = trigrams::hashes_of(found);
      const auto is_held = [&](const std::string& text) {
        return std::ranges::all_of(trigrams::hashes_of(text),
                                   [&](uint32_t hash) { return std::ranges::count(has, hash) > 0; });
      };
      for (const Strings& texts : matcher.required_texts())
        EXPECT_TRUE(std::ranges::any_of(texts, is_held)) << line << " finds " << found;
      return true;
    });
  }
}

}  // namespace
}  // namespace cordon::files
