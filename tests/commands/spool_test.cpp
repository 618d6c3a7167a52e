#include "commands/terminal/spool.h"

#include <sys/resource.h>

#include <csignal>
#include <memory>

#include <gtest/gtest.h>

#include "base/io.h"
#include "base/text.h"
#include "commands/terminal/reading.h"
#include "support/scratch.h"

namespace cordon::commands {
namespace {

/// Lines of ten bytes, each holding its own offset.
std::string offset_lines(size_t size) {
  std::string lines;
  while (lines.size() < size) lines += fmt::format("{:09}\n", lines.size());
  return lines;
}

/// While it lives, no file grows past `bytes` or is written beyond there, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

class SpoolTest : public testing::Test {
 protected:
  static void append_in_chunks(Spool& to, std::string_view bytes) {
    for (size_t at = 0; at < bytes.size(); at += 7777) to.append(bytes.substr(at, 7777));
  }

  void expect_head_and_tail_of(std::string_view all) const {
    const Extent kept = spool.extent();
    EXPECT_EQ(kept.size, all.size());
    EXPECT_TRUE(spool.read(0, all.size())->bytes == all.substr(0, kept.head_end));
    EXPECT_TRUE(spool.read(kept.head_end, all.size())->bytes == all.substr(kept.tail_start));
  }

  Page grep(std::string_view pattern, uint64_t offset, size_t limit) const {
    return grep_page(spool, offset, limit, Pattern::compile(pattern, "grep").value(), {}).value();
  }

  support::Scratch scratch;
  SpoolSpace space{scratch.path() + "/spool", 400'000, 600'000};
  Spool spool{space};
};

TEST_F(SpoolTest, TouchesTheDiskOnlyForLargeOutputAndLeavesNoName) {
  const std::string all = offset_lines(400'000);
  spool.append(all.substr(0, max_spool_memory));
  EXPECT_FALSE(support::exists(space.folder));
  append_in_chunks(spool, all.substr(max_spool_memory));
  EXPECT_TRUE(spool.on_disk());
  EXPECT_EQ(::rmdir(space.folder.c_str()), 0);
  EXPECT_EQ(spool.extent().gap(), 0U);
  expect_head_and_tail_of(all);
}

TEST_F(SpoolTest, KeepsHeadAndTailPastTheLimitForAStream) {
  const std::string all = offset_lines(1'234'560);
  append_in_chunks(spool, all);
  EXPECT_EQ(spool.extent().head_end, 100'000U);
  EXPECT_EQ(spool.extent().tail_start, all.size() - 300'000);
  EXPECT_EQ(space.used_bytes, 400'000U);
  EXPECT_EQ(spool.problem(), "");
  expect_head_and_tail_of(all);
}

TEST_F(SpoolTest, StaysWithinTheSharedLimit) {
  const std::string all = offset_lines(400'000);
  Spool other(space);
  other.append(all);
  append_in_chunks(spool, all);
  EXPECT_EQ(space.used_bytes, 600'000U);
  EXPECT_EQ(spool.extent().gap(), 200'000U);
  EXPECT_TRUE(spool.problem().contains("in all"));
  expect_head_and_tail_of(all);
}

TEST_F(SpoolTest, AsksForRoomBeforeItDropsAnything) {
  const std::string all = offset_lines(400'000);
  auto finished = std::make_unique<Spool>(space);
  finished->append(all);
  space.make_room = [&] { return std::exchange(finished, nullptr) != nullptr; };
  append_in_chunks(spool, all);
  EXPECT_EQ(finished, nullptr);
  EXPECT_EQ(spool.extent().gap(), 0U);
}

TEST_F(SpoolTest, GoesOnInMemoryWhereNoFileCanBeMade) {
  support::write_file(space.folder, "in the way");
  const std::string all = offset_lines(300'000);
  append_in_chunks(spool, all);
  EXPECT_EQ(spool.extent().gap(), all.size() - max_spool_memory);
  EXPECT_TRUE(warnings_about(spool, "stdout", "", true).at(0).contains(space.folder));
  expect_head_and_tail_of(all);
}

TEST_F(SpoolTest, GoesOnInTheSpaceThatItHasWhenTheDiskFills) {
  const std::string all = offset_lines(390'000);
  {
    const FileSizeLimit full(200'000);
    append_in_chunks(spool, all);
  }
  EXPECT_EQ(spool.extent().gap(), 190'000U);
  EXPECT_TRUE(spool.problem().starts_with("cannot write"));
  expect_head_and_tail_of(all);
}

TEST_F(SpoolTest, GoesOnInMemoryWhenEvenOverwritingFails) {
  const std::string all = offset_lines(500'000);
  spool.append(all.substr(0, 490'000));
  {
    const FileSizeLimit full(1);
    spool.append(all.substr(490'000));
  }
  EXPECT_EQ(spool.extent().tail_start, 490'000U);
  EXPECT_EQ(space.used_bytes, 0U);
  expect_head_and_tail_of(all);
}

TEST_F(SpoolTest, AnExcerptFitsItsBudgetAndAccountsForEveryByte) {
  const std::string all = offset_lines(1'000'000);
  spool.append(all);
  const Excerpt cut = read_excerpt(spool, 50, 8000, false).value();
  const size_t head = cut.omitted_from - 50;
  EXPECT_LE(cut.text.size(), 8000U);
  EXPECT_GT(head, 1000U);
  EXPECT_EQ(cut.text, all.substr(50, head) +
                          fmt::format("\n[... {} bytes omitted ...]\n", cut.omitted_bytes) +
                          all.substr(cut.omitted_from + cut.omitted_bytes));
  EXPECT_EQ(cut.dropped_bytes, 600'000U);
  EXPECT_EQ(read_excerpt(spool, 0, 20, false)->text, "000999980\n000999990\n");
  EXPECT_EQ(read_excerpt(spool, 0, 27, false)->text, "000999980\n000999990\n");
  EXPECT_EQ(read_excerpt(spool, 0, 4, false)->text, "990\n");
  EXPECT_EQ(all[cut.omitted_from - 1], '\n');
  EXPECT_EQ(read_excerpt(spool, 0, 0, false)->omitted_bytes, all.size());
  EXPECT_EQ(read_excerpt(spool, 990'000, 10'000, false)->omitted_bytes, 0U);
  // Nothing shows that the first line after the gap is whole.
  EXPECT_EQ(read_excerpt(spool, 300'000, mib, false)->omitted_bytes, 400'010U);
}

TEST_F(SpoolTest, NoReadingSplitsACharacter) {
  std::string all;
  for (int i = 0; i < 2000; ++i) all += "é日😀";
  spool.append(all + "\xF0\x9F");
  EXPECT_EQ(read_excerpt(spool, 0, mib, true)->text, all);
  EXPECT_EQ(read_excerpt(spool, 0, mib, false)->end, all.size() + 2);
  for (size_t size = 1; size < 12; ++size) {
    EXPECT_TRUE(is_utf8(read_excerpt(spool, 0, size, true)->text));
    EXPECT_TRUE(is_utf8(read_excerpt(spool, 0, 5000 + size, true)->text));
    EXPECT_TRUE(is_utf8(read_page(spool, size, 50, true)->content));
    std::string paged;
    for (Page page{.truncated = true}; page.truncated; paged += page.content) {
      page = read_page(spool, page.next_offset, size, true).value();
      ASSERT_TRUE(is_utf8(page.content));
    }
    EXPECT_TRUE(paged == all);
  }
}

TEST_F(SpoolTest, PagesStopAtTheGapAndThenCrossIt) {
  spool.append(offset_lines(1'000'000));
  const Page before = read_page(spool, 99'990, 100, false).value();
  EXPECT_EQ(before.content, "000099990\n");
  const Page after = read_page(spool, before.next_offset, 10, false).value();
  EXPECT_EQ(after.content, "000700000\n");
  EXPECT_EQ(after.omitted_bytes, 600'000U);
  EXPECT_FALSE(read_page(spool, 1'000'000, 10, false)->truncated);
  EXPECT_EQ(read_page(spool, 1'000'001, 10, false).error().code, Code::invalid_argument);
}

TEST_F(SpoolTest, GrepGivesLinesWithTheirOffsetsPageByPage) {
  spool.append(offset_lines(1'000'000));
  const Page first = grep("^000.55550$", 0, 40);
  EXPECT_EQ(first.content, "55550:000055550\n755550:000755550\n");
  EXPECT_EQ(first.omitted_bytes, 600'000U);
  ASSERT_TRUE(first.truncated);
  const Page second = grep("^000.55550$", first.next_offset, 40);
  EXPECT_EQ(second.content, "855550:000855550\n955550:000955550\n");
  EXPECT_FALSE(second.truncated);
  EXPECT_EQ(grep("^$", 0, 40).content, "");
}

TEST_F(SpoolTest, GrepCutsALongLineAroundItsMatch) {
  spool.append(std::string(50'000, 'a') + "needle" + std::string(50'000, 'b'));
  const std::string line = grep("needle", 0, mib).content;
  EXPECT_TRUE(line.starts_with("49750:...aaa") && line.contains("aneedleb") && line.ends_with("b...\n"))
      << line;
}

}  // namespace
}  // namespace cordon::commands
