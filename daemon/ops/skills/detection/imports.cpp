#include "ops/skills/detection/imports.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/io.h"
#include "base/text.h"

namespace cordon::detection {
namespace {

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
