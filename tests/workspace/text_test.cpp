#include "base/encoding.h"
#include "fixture.h"
#include "workspace/files/glob.h"
#include "workspace/files/path_filter.h"
#include "workspace/files/scan.h"

namespace cordon::files {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

TEST(Scan, FindsAnUnprintableByteAtEveryPlace) {
  for (size_t size = 0; size < 50; ++size) {
    EXPECT_TRUE(is_printable_ascii(std::string(size, size % 2 == 0 ? ' ' : '~')));
    for (size_t at = 0; at < size; ++at) {
      for (const char* odd : {"\x1F", "\x7F", "\x80", "\xFF"})
        EXPECT_FALSE(is_printable_ascii(std::string(size, 'x').replace(at, 1, odd))) << size << " " << at;
    }
  }
}

TEST(Encoding, DecodesEachFormAndGivesBackTheSameBytes) {
  struct Case {
    std::string bytes;
    std::string_view name;
    std::string_view text;
  };
  for (const Case& form : std::vector<Case>{
           {"", "utf-8", ""},
           {"é\r\n", "utf-8", "é\r\n"},
           {"\xEF\xBB\xBFé", "utf-8-sig", "é"},
           {"\xFF\xFE\xE9\0\x3D\xD8\x00\xDE"s, "utf-16le", "é😀"},
           {"\xFE\xFF\0\xE9\xD8\x3D\xDE\x00"s, "utf-16be", "é😀"},
           {"\xFF\xFE\0\0\xE9\0\0\0"s, "utf-32le", "é"},
           {"\xE9 \x80", "utf-8", "\xE9 \x80"},
       }) {
    const Text text = decode_text(form.bytes).value();
    EXPECT_EQ(text.encoding.label(), form.name);
    EXPECT_EQ(text.utf8, form.text);
    EXPECT_EQ(encode_text(text.utf8, text.encoding).value(), form.bytes);
  }
}

TEST(Encoding, TakesAnyNameThatIconvKnows) {
  for (const auto& [name, bytes, text] :
       std::vector<std::array<std::string, 3>>{{"Windows-1252", "\x80", "€"},
                                               {"latin-1", "\xE9", "é"},
                                               {"GBK", "\xD6\xD0", "中"},
                                               {"shift_jis", "\x93\xFA", "日"},
                                               {"utf-16", "a\0"s, "a"},
                                               {"utf_8", "é", "é"}}) {
    EXPECT_EQ(decode_text(bytes, find_encoding(name).value()).value().utf8, text) << name;
  }
  EXPECT_EQ(decode_text("\xEF\xBB\xBFé", Encoding{"gbk"}).value().utf8, "é");
  for (const char* name : {"klingon", "ascii//IGNORE", "ascii//TRANSLIT", "-"})
    EXPECT_EQ(find_encoding(name).error().code, Code::unsupported_encoding) << name;
}

TEST(Encoding, NamesWhatItCannotHandle) {
  EXPECT_THAT(encode_text("a\nb→", {"windows-1252"}).error().message,
              HasSubstr("\"→\" (U+2192), which line 2"));
  EXPECT_EQ(decode_text("text\0"s).error().code, Code::binary_file);
  EXPECT_THAT(decode_text("a\0b\0c\0"s).error().message, HasSubstr("set `encoding` to utf-16le"));
  EXPECT_EQ(first_non_utf8_line(decode_text("\xFF\xFE\n\0\x3D\xD8z\0"s).value().utf8), 2U);
  EXPECT_EQ(to_valid_utf8(decode_text("\xFF\xFEz\0z"s).value().utf8), "z\uFFFD");
}

TEST(Encoding, AnOddNulDoesNotMakeSourceBinary) {
  EXPECT_FALSE(is_binary("const separator = \"\0\";\nexport {};\n"s));
  for (const std::string& bytes : {"\0\1\2\n"s, "a\0\0\0b\n"s, "\xFF\xD8\x10 a\0\n"s})
    EXPECT_TRUE(is_binary(bytes));
}

TEST(Glob, ManyStarsAreNotExponential) {
  std::string stars;
  std::string folders;
  std::string deep;
  for (int i = 0; i < 100; ++i) {
    stars += "*a";
    folders += "**/a/";
    deep += "a/a/";
  }
  EXPECT_FALSE(Glob::compile(stars + "b")->matches(std::string(255, 'a')));
  EXPECT_TRUE(Glob::compile(stars + "b")->matches(std::string(254, 'a') + "b"));
  EXPECT_FALSE(Glob::compile(folders + "b")->matches(deep + "c"));
  EXPECT_TRUE(Glob::compile(folders + "b")->matches(deep + "b"));
}

TEST(PathFilter, ChoosesByNameOrByPath) {
  struct Case {
    std::string glob;
    std::string_view path;
    bool admitted;
  };
  for (const Case& rule : std::vector<Case>{
           {"*.c", "src/lib/a.c", true},
           {"*.c", "src/lib/a.cc", false},
           {"src/*.c", "src/lib/a.c", false},
           {"src/**/*.c", "src/a.c", true},
           {"lib/*.c", "src/lib/a.c", true},
           {"./*.c", "src/lib/a.c", false},
           {"*.{c,h{,pp}}", "src/a.hpp", true},
           {"*.{c,h{,pp}}", "src/a.hp", false},
           {"{lib,x}/**", "src/lib/b/c", true},
           {"lib/", "src/x/lib/a.c", true},
           {"{{name}}", "src/{{name}}", true},
           {"[{]a,b}", "src/{a,b}", true},
           {"\\[id\\].js", "src/[id].js", true},
           {"!*.c", "src/a.c", false},
           {"!*.c", "src/a.h", true},
           {"**/*", "src/.hidden", true},
       }) {
    EXPECT_EQ(PathFilter::compile({.include = {rule.glob}}, "src")->admits(rule.path, false), rule.admitted)
        << rule.glob << " on " << rule.path;
  }
}

TEST(Scan, AgreesWithPlainLoopsAtEveryLengthAndPlace) {
  Dice dice(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string text =
        dice.some({"a", "A", "z", "Z", "[", "{", "\n", "é"}, round % 100 == 0 ? 9000 : 120);
    const std::string needle = dice.some({"a", "z", "[", "{"}, 4);
    const size_t from = dice.below(text.size() + 1);
    ASSERT_EQ(Needle(needle).find(text, from), to_lower(text).find(needle, from)) << needle << " in " << text;
    ASSERT_EQ(count_newlines(text), std::ranges::count(text, '\n'));
    ASSERT_EQ(count_characters(text), text.size() - std::ranges::count(text, '\xA9'));
    ASSERT_EQ(find_byte_kinds(text).non_ascii, text.contains("é"));
    std::string marked = text;
    marked.insert(from, 1, round % 2 == 0 ? '\0' : '\r');
    ASSERT_EQ(find_byte_kinds(marked).nul, round % 2 == 0);
    ASSERT_EQ(find_byte_kinds(marked).carriage_return, round % 2 != 0);
  }
  EXPECT_EQ(count_newlines(std::string(70'000, '\n')), 70'000);
}

}  // namespace
}  // namespace cordon::files
