#include <fcntl.h>
#include <sys/stat.h>

#include <gmock/gmock.h>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "support/scratch.h"

namespace cordon {
namespace {

TEST(PathText, NormalizesByTextAlone) {
  EXPECT_EQ(normalize_path(""), ".");
  EXPECT_EQ(normalize_path("./a//b/./c/../"), "a/b");
  EXPECT_EQ(normalize_path("a/../../../b"), "../../b");
  EXPECT_EQ(normalize_path("/../a/.."), "/");
  EXPECT_EQ(normalize_path("..a/..."), "..a/...");
}

TEST(Text, APercentSignThatStartsNoEscapeStandsForItself) {
  EXPECT_EQ(percent_decode("a%20b%C3%a9+%2541"), "a b\xc3\xa9+%41");
  EXPECT_EQ(percent_decode("50% %zz %-1 %4"), "50% %zz %-1 %4");
}

TEST(PathText, IsWithinComparesWholeNames) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_TRUE(is_within("..a", "."));
  EXPECT_FALSE(is_within("/ab", "/a"));
  EXPECT_FALSE(is_within("../a", "."));
  EXPECT_FALSE(is_within("/a", "."));
}

TEST(PathText, SplitsAndJoins) {
  for (const char* path : {"a", "a/b", "/a", "/a/b"}) {
    EXPECT_EQ(join_path(parent_path(path), base_name(path)), path);
    EXPECT_EQ(relative_to(path, parent_path(path)), base_name(path));
    EXPECT_EQ(relative_to(path, path), ".");
  }
}

TEST(Utf8, RefusesOverlongFormsSurrogatesAndCutSequences) {
  EXPECT_TRUE(is_utf8("plain, é, €, 😀 and \xF4\x8F\xBF\xBF"));
  for (const char* bad :
       {"\x80", "\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"}) {
    EXPECT_FALSE(is_utf8(std::string("12345678") + bad)) << visible(bad);
    EXPECT_TRUE(is_utf8(to_valid_utf8(bad)));
  }
  EXPECT_EQ(to_valid_utf8("caf\xE9!"), "caf\uFFFD!");
}

TEST(Utf8, FindsABadByteAtEveryPlace) {
  for (size_t at = 0; at < 80; ++at) {
    const auto with = [&](const char* bytes) { return std::string(80, 'x').replace(at, 1, bytes); };
    EXPECT_TRUE(is_utf8(with("é")));
    EXPECT_EQ(to_valid_utf8(with("\x80")), with("\uFFFD"));
  }
}

TEST(Utf8, CutsOnlyBetweenCharacters) {
  const std::string_view text = "aé€😀z";
  for (size_t limit = 0; limit <= text.size(); ++limit) {
    for (const std::string_view part : {utf8_prefix(text, limit), utf8_suffix(text, limit)}) {
      EXPECT_TRUE(is_utf8(part));
      EXPECT_LE(part.size(), limit);
      EXPECT_GE(part.size() + 3, limit);
    }
  }
}

TEST(Text, ReplacedDoesNotSearchWhatItPutIn) {
  EXPECT_EQ(replaced("a-a", "a", "aa"), "aa-aa");
  EXPECT_EQ(replaced("aabb", "ab", ""), "ab");
}

TEST(Text, VisibleLeavesNothingThatATerminalObeys) {
  EXPECT_EQ(visible("é\n\x1b[0m\xFF\u009b\u200b"), R"(é\n\x1b[0m\xff\u{9b}\u{200b})");
  EXPECT_EQ(excerpt("aé€", 4), "aé...");
}

TEST(Text, IntegersMustBeWholeAndFit) {
  EXPECT_EQ(parse_integer<int>("-12"), -12);
  for (const char* bad : {"", " 1", "1x", "-1", "256"}) EXPECT_FALSE(parse_integer<uint8_t>(bad)) << bad;
}

TEST(Crypto, Sha256MatchesThePublishedValue) {
  EXPECT_EQ(sha256_hex("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_TRUE(secrets_equal("token", "token"));
  EXPECT_FALSE(secrets_equal("token", "token2"));
}

TEST(Crypto, Base64HasOneSpelling) {
  EXPECT_EQ(to_base64("ab"), "YWI=");
  for (const char* bytes : {"", "a", "ab", "abc", "\xFF\xFE"})
    EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  for (const char* bad : {"YWI", "YWJ=", " YWI=", "Y=I=", "====", "="}) EXPECT_FALSE(from_base64(bad)) << bad;
}

TEST(Clock, FormatsAnyTimestamp) {
  EXPECT_EQ(format_time(951782400), "2000-02-29T00:00:00Z");
  EXPECT_EQ(format_time(-1), "1969-12-31T23:59:59Z");
  EXPECT_EQ(format_time(INT64_MAX), "9999-12-31T23:59:59Z");
  EXPECT_EQ(format_time(INT64_MIN), "0000-01-01T00:00:00Z");
}

TEST(Io, ReadsAFileUpToItsLimitAndNeverWaitsOnAFifo) {
  const support::Scratch scratch;
  const std::string file = scratch.path() + "/file";
  const std::string fifo = scratch.path() + "/fifo";
  support::write_file(file, "1234");
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  EXPECT_EQ(read_file_at(AT_FDCWD, file, 4).value(), "1234");
  EXPECT_EQ(read_file_at(AT_FDCWD, file, 3).error().code, Code::output_too_large);
  EXPECT_EQ(read_file_at(AT_FDCWD, fifo, 4).error().code, Code::not_a_file);
  EXPECT_EQ(read_file_at(AT_FDCWD, file + "2", 4).error().code, Code::not_found);
}

TEST(Io, MakesFoldersThatOnlyTheOwnerCanEnter) {
  const support::Scratch scratch;
  ASSERT_TRUE(make_private_folders(scratch.path() + "/a/b"));
  const Fd parent(::open((scratch.path() + "/a").c_str(), O_RDONLY));
  struct stat status{};
  ASSERT_EQ(::fstat(parent.get(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0700U);
  EXPECT_THAT(list_names(parent.get()).value(), testing::ElementsAre("b"));
}

TEST(Io, AFileInTheWayIsNoFolder) {
  const support::Scratch scratch;
  support::write_file(scratch.path() + "/file", "");
  const auto made = make_private_folders(scratch.path() + "/file");
  ASSERT_FALSE(made);
  EXPECT_EQ(made.error().code, Code::not_a_directory);
}

}  // namespace
}  // namespace cordon
