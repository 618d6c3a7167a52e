#include "ops/skills/detection/source_text.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/io.h"
#include "base/text.h"

namespace cordon::detection {
namespace {

struct CommentMarks {
  Comments style;
  std::string_view open;
  std::string_view close;
};

constexpr auto comment_marks = std::to_array<CommentMarks>({
    {Comments::slashes, "//", "\n"},
    {Comments::slashes, "/*", "*/"},
    {Comments::hash, "#", "\n"},
    {Comments::hash, R"(""")", R"(""")"},
    {Comments::hash, "'''", "'''"},
    {Comments::xml, "<!--", "-->"},
});

/// 0 where `rest` starts with no comment.
size_t comment_length(std::string_view rest, Comments style) {
  for (const CommentMarks& marks : comment_marks) {
    if (marks.style != style || !rest.starts_with(marks.open)) continue;
    const size_t close = rest.find(marks.close, marks.open.size());
    return close == std::string_view::npos ? rest.size() : close + marks.close.size();
  }
  return 0;
}

/// A quote that is not closed, such as a lifetime's in Rust, ends with its line.
size_t quoted_length(std::string_view rest) {
  size_t end = 1;
  while (end < rest.size() && rest[end] != rest[0] && rest[end] != '\n') end += rest[end] == '\\' ? 2 : 1;
  return end + 1;
}

constexpr size_t import_window_bytes = 64 * kib;

std::vector<Mention> python_imports(std::string_view text) {
  static const RE2 statement(R"((?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b|import[ \t]+([\w., \t]+)))");
  std::vector<Mention> found;
  for (const Mention& list : find_mentions(without_comments(text, Comments::hash), statement)) {
    for (const std::string_view item : split(list.name, ',')) {
      const std::string_view name = trim(item).substr(0, trim(item).find_first_of(" \t"));
      if (!name.empty()) found.push_back({std::string(name), list.line});
    }
  }
  return found;
}

std::vector<Mention> go_imports(std::string_view text) {
  static const RE2 statement(R"((?m)^import[ \t]*(\([^)]*\)|[^\n]*))");
  static const RE2 quoted(R"re("([^"\n]+)")re");
  return find_within(without_comments(text, Comments::slashes), statement, quoted);
}

std::vector<Mention> script_imports(std::string_view text) {
  static const RE2 statement(
      R"((?:\bfrom\s*|\bimport\s*\(?\s*|\brequire(?:\s*\(\s*|[ \t]+))["']([^"'\s]+)["'])");
  return find_mentions(without_comments(text, Comments::slashes), statement);
}

/// C's `#include`, Rust's `use`, Java's `import`, C#'s `using` and their relatives.
std::vector<Mention> other_imports(std::string_view text) {
  static const RE2 statement(
      R"((?m)^[ \t]*(?:#[ \t]*(?:include|import)[ \t]*[<"]([^>"\n]+)|)"
      R"((?:pub(?:\(\w+\))?[ \t]+|global[ \t]+)?(?:use|using|import|extern[ \t]+crate)[ \t]+)"
      R"((?:static[ \t]+|::)?(\w+(?:(?:\.|::|\\)\w+)*)))");
  return find_mentions(without_comments(text, Comments::slashes), statement);
}

struct Language {
  std::string_view extensions;
  std::vector<Mention> (*imports)(std::string_view text);
};

constexpr auto languages = std::to_array<Language>({
    {"py pyi", python_imports},
    {"go", go_imports},
    {"js jsx mjs cjs ts tsx mts cts vue svelte astro rb", script_imports},
});

}  // namespace

std::string without_comments(std::string_view text, Comments style) {
  const std::string_view starts = style == Comments::xml ? "<" : style == Comments::hash ? "#\"'" : "/\"'";
  std::string kept(text);
  for (size_t at = text.find_first_of(starts); at < text.size(); at = text.find_first_of(starts, at)) {
    const std::string_view rest = text.substr(at);
    const size_t end = at + comment_length(rest, style);
    if (end == at) at += rest[0] == '"' || rest[0] == '\'' ? quoted_length(rest) : 1;
    for (; at < end; ++at) {
      if (kept[at] != '\n') kept[at] = ' ';
    }
  }
  return kept;
}

std::vector<Mention> find_mentions(std::string_view text, const RE2& pattern) {
  std::vector<Mention> found;
  std::vector<re2::StringPiece> groups(pattern.NumberOfCapturingGroups() + 1);
  size_t line = 1;
  const char* counted = text.data();
  size_t at = 0;
  while (at < text.size() && pattern.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(),
                                           static_cast<int>(groups.size()))) {
    at = std::max<size_t>(groups[0].end() - text.data(), at + 1);
    const auto group =
        std::find_if(groups.begin() + 1, groups.end(), [](auto each) { return !each.empty(); });
    if (group == groups.end()) continue;
    line += std::count(counted, group->data(), '\n');
    counted = group->data();
    found.push_back({std::string(group->data(), group->size()), line});
  }
  return found;
}

std::vector<Mention> find_within(std::string_view text, const RE2& section, const RE2& item) {
  std::vector<Mention> found;
  for (const Mention& part : find_mentions(text, section)) {
    for (Mention& mention : find_mentions(part.name, item))
      found.push_back({std::move(mention.name), part.line + mention.line - 1});
  }
  return found;
}

std::vector<Mention> find_imports(std::string_view path, std::string_view text) {
  const std::string extension = to_lower(path.substr(path.rfind('.') + 1));
  const std::string_view start = utf8_prefix(text, import_window_bytes);
  for (const Language& language : languages) {
    if (std::ranges::count(split(language.extensions, ' '), extension) > 0) return language.imports(start);
  }
  return other_imports(start);
}

bool is_part_of_module(std::string_view imported, std::string_view module) {
  return imported.starts_with(module) &&
         (imported.size() == module.size() || std::string_view("./:\\").contains(imported[module.size()]));
}

}  // namespace cordon::detection
