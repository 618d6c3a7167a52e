#include <string>

#include <gtest/gtest.h>

#include "workspace/git_data/index.h"

namespace cordon::git_data {
namespace {

constexpr size_t sha1_size = 20;

std::string big_endian(size_t value, size_t size = 4) {
  std::string bytes(size, '\0');
  for (; size > 0; value >>= 8) bytes[--size] = static_cast<char>(value);
  return bytes;
}

std::string entry_start(size_t length) {
  return std::string(40 + sha1_size, '\0') + big_endian(length, 2);
}

std::string padded_entry(const std::string& path, size_t stated_length) {
  const std::string entry = entry_start(stated_length) + path;
  return entry + std::string(8 - entry.size() % 8, '\0');
}

std::string index_file(size_t version, size_t count, const std::string& body) {
  return "DIRC" + big_endian(version) + big_endian(count) + body + std::string(sha1_size, '\0');
}

bool strays(const std::string& bytes) {
  return index_may_leave_work_tree(bytes, sha1_size);
}

TEST(IndexPaths, MustStayInTheWorkTree) {
  for (const std::string path : {"a", ".gitignore", "a/..b/c..", "a.git/b", "sparse/", ""})
    EXPECT_FALSE(strays(index_file(2, 1, padded_entry(path, path.size())))) << path;
  for (const std::string path : {"..", "../a", "a/../../b", "/a", ".git/a", "a/.GiT/b", "a/.git"})
    EXPECT_TRUE(strays(index_file(2, 1, padded_entry(path, path.size())))) << path;
}

TEST(IndexPaths, AreJudgedWholeInVersion4) {
  const auto after_dot_a = [](char dropped) {
    return index_file(
        4, 2, entry_start(2) + '\0' + ".a" + '\0' + entry_start(5 - dropped) + dropped + "./b" + '\0');
  };
  EXPECT_FALSE(strays(after_dot_a(0)));
  EXPECT_TRUE(strays(after_dot_a(1)));
  EXPECT_TRUE(strays(after_dot_a(3)));
}

TEST(IndexPaths, CannotHideWhereOnlyGitLooks) {
  const std::string entry = padded_entry("a", 1);
  const auto table = [&](size_t offset) {
    return index_file(2, 1,
                      entry + "IEOT" + big_endian(12) + big_endian(1) + big_endian(offset) + big_endian(1));
  };
  const auto marker = [&](size_t end) {
    return index_file(2, 1, entry + "EOIE" + big_endian(24) + big_endian(end) + std::string(sha1_size, 'x'));
  };
  EXPECT_FALSE(strays(table(12)));
  EXPECT_TRUE(strays(table(20)));
  EXPECT_FALSE(strays(marker(12 + entry.size())));
  EXPECT_TRUE(strays(marker(20)));
  EXPECT_TRUE(strays(index_file(2, 1, padded_entry("a", 9))));
  EXPECT_TRUE(strays(index_file(2, 0xFFFFFFFF, entry)));
  for (size_t kept = 0; kept < entry.size(); ++kept)
    EXPECT_TRUE(strays(index_file(2, 1, entry.substr(0, kept)))) << kept;
}

TEST(IndexPaths, AreNotReadWhereGitWouldReadOthers) {
  EXPECT_TRUE(GitIndex::parse(index_file(2, 1, padded_entry("abc", 3)), sha1_size, nullptr)->has("abc"));
  // Git goes by the stated length, and would track "a".
  EXPECT_FALSE(GitIndex::parse(index_file(2, 1, padded_entry("abc", 1)), sha1_size, nullptr));
}

}  // namespace
}  // namespace cordon::git_data
