#include <algorithm>
#include <set>
#include <string>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "property.h"
#include "targets.h"
#include "workspace/files/glob.h"
#include "workspace/files/ignore.h"

namespace cordon::fuzz {
namespace {

void check_encodings(std::string_view bytes) {
  if (const auto text = decode_text(bytes)) {
    if (text->encoding.is_utf8() || is_utf8(text->utf8))
      require(encode_text(text->utf8, text->encoding) == bytes, "encoding gives the bytes back");
  } else {
    require_printable(text.error().message);
  }
  for (const char* name : {"utf-16le", "utf-32be", "gbk"}) {
    std::string whole;
    Decoder::open({name})->append(bytes, true, whole);
    Decoder decoder = Decoder::open({name}).value();
    std::string pieced;
    std::string unused;
    for (const std::string_view piece : pieces_of(bytes)) {
      unused += piece;
      unused.erase(0, decoder.append(unused, false, pieced));
    }
    decoder.append(unused, true, pieced);
    require_same(whole, pieced, "text reads the same in pieces");
  }
  const std::string repaired = to_valid_utf8(bytes);
  require(is_utf8(repaired) && is_utf8(bytes) == (repaired == bytes), "only damaged UTF-8 is repaired");
  require(
      is_utf8(utf8_prefix(repaired, bytes.size() / 2)) && is_utf8(utf8_suffix(repaired, bytes.size() / 2)),
      "a cut splits no character");
  require_printable(visible(bytes));
}

/// gitignore(5) without classes and escapes, by following every way in which the pattern could match.
bool matches_by_definition(std::string_view pattern, std::string_view path) {
  std::set<size_t> reached{0};
  for (size_t at = 0; at < pattern.size() && !reached.empty();) {
    const size_t end = std::max(std::min(pattern.find_first_not_of('*', at), pattern.size()), at + 1);
    const bool spans_folders = end - at > 1 && (at == 0 || pattern[at - 1] == '/');
    if (spans_folders && end == pattern.size()) return true;
    const bool any_folders = spans_folders && pattern[end] == '/';
    std::set<size_t> next;
    for (size_t from : reached) {
      if (pattern[at] == '*') {
        next.insert(from);
        for (; from < path.size() && (any_folders || path[from] != '/'); ++from) {
          if (!any_folders || path[from] == '/') next.insert(from + 1);
        }
      } else if (from < path.size() && (pattern[at] == '?' ? path[from] != '/' : path[from] == pattern[at])) {
        next.insert(from + 1);
      }
    }
    reached = std::move(next);
    at = any_folders ? end + 1 : end;
  }
  return reached.contains(path.size());
}

void check_glob(std::string_view pattern, std::string_view path) {
  constexpr size_t limit = 16;
  if (const auto patterns = files::expand_braces(pattern, limit)) {
    require(!patterns->empty() && patterns->size() <= limit, "braces keep to their limit");
    for (const std::string& each : *patterns)
      require(files::expand_braces(each, limit) == std::vector{each}, "no braces are left", each);
  }
  const auto glob = files::Glob::compile(pattern);
  if (!glob) return require_printable(glob.error().message);
  const bool matches = glob->matches(path);
  if (matches && glob->last_byte()) require(path.back() == glob->last_byte(), "a match ends as promised");
  if (pattern.find_first_of("[\\") == std::string_view::npos)
    require(matches == matches_by_definition(pattern, path), "a glob matches by its definition", pattern);
}

void check_ignore_rules(std::string_view text, std::string_view path) {
  using files::IgnoreRules;
  const IgnoreRules::Chain whole = IgnoreRules::parse("\n" + std::string(text), 0, nullptr);
  IgnoreRules::Chain by_line;
  for (const std::string_view line : split(text, '\n'))
    by_line = IgnoreRules::parse("\n" + std::string(line), 0, by_line);
  for (const bool is_folder : {false, true}) {
    require((whole && whole->excludes(path, is_folder)) == (by_line && by_line->excludes(path, is_folder)),
            "the last rule that matches decides");
  }
}

}  // namespace

/// All of the input is a file. Its fields are also a path and the patterns to try on it.
void check_files(std::string_view input) {
  check_encodings(input);
  const std::string path = normalize_path("/" + std::string(take_field(input).substr(0, 64))).substr(1);
  if (path.empty()) return;
  std::string escaped;
  for (const char byte : path) escaped += {'\\', byte};
  require(files::Glob::compile(escaped).value().matches(path), "an escaped path matches itself");
  const std::string_view patterns = input.substr(0, 512);
  for (const std::string_view pattern : split(patterns, '\n')) check_glob(pattern, path);
  check_ignore_rules(patterns, path);
}

}  // namespace cordon::fuzz
