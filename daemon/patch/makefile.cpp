#include "patch/makefile.h"

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"

namespace cordon::patch {
namespace {

/// From the GNU make manual, "Quick Reference", with the conditionals of Automake.
constexpr auto make_conditionals =
    std::to_array<std::string_view>({"ifeq", "ifneq", "ifdef", "ifndef", "else", "endif", "if"});
constexpr auto make_directives = std::to_array<std::string_view>(
    {"define", "endef", "undefine", "include", "-include", "sinclude", "override", "export", "unexport",
     "private", "vpath", "$(error", "$(warning", "$(info", "$(eval", "$(call", "$(foreach", "$(if",
     "$(shell"});

bool is_makefile(std::string_view path) {
  const std::string name = to_lower(base_name(path));
  const std::string_view stem = std::string_view(name).substr(0, name.find('.'));
  const bool is_other_language = name.ends_with(".pl") || name.ends_with(".toml") || name.ends_with(".md") ||
                                 name.ends_with(".js") || name.ends_with(".py") || name.ends_with(".cpp") ||
                                 name.ends_with(".h");
  return ((stem == "makefile" || stem == "gnumakefile") && !is_other_language) || name.ends_with(".mk") ||
         name.ends_with(".mak") || name.ends_with(".make") || path.ends_with("debian/rules");
}

enum class MakeLine { neutral, rule, statement, unknown };

/// What make would take a line for that does not start with a tab.
MakeLine kind_of_line(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  const bool is_shell = text.contains("; then") || text.starts_with("if [");
  if (text.empty() || text.starts_with('#')) return MakeLine::neutral;
  if (!is_shell && std::ranges::count(make_conditionals, word.substr(0, word.find('('))) > 0)
    return MakeLine::neutral;
  if (std::ranges::count(make_directives, word) > 0) return MakeLine::statement;
  const size_t sign = text.find_first_of("=:");
  if (sign == std::string_view::npos) return MakeLine::unknown;
  const bool assigns =
      text[sign] == '=' || text.substr(sign).starts_with(":=") || text.substr(sign).starts_with("::=");
  if (!assigns) return MakeLine::rule;
  const std::string_view name = trim(text.substr(0, text.find_last_not_of("+?!", sign - 1) + 1));
  return name.contains(' ') ? MakeLine::unknown : MakeLine::statement;
}

/// For a line that is indented with spaces and follows a rule. Make's own statements are indented inside
/// conditionals, so there it takes more to be a command.
bool is_recipe(std::string_view text, bool in_conditional) {
  const MakeLine kind = kind_of_line(text);
  const std::string_view word = text.substr(0, text.find(' '));
  if (kind == MakeLine::neutral) return false;
  if (text.starts_with('@') || text.contains("; ") || text.contains(" && "))
    return kind != MakeLine::statement || !text.contains(" = ");
  if (kind == MakeLine::statement) {
    // Such as `CGO_ENABLED=0 go build`.
    const size_t sign = word.find('=');
    return !in_conditional && word != text && sign < word.size() - 1 &&
           !std::string_view(":+?!").contains(word[sign - 1]);
  }
  if (in_conditional && text.starts_with("$(") && (word == text || kind == MakeLine::rule)) return false;
  // Such as `docker run image:tag`.
  return kind == MakeLine::unknown || text.substr(0, text.find(':')).contains(' ');
}

}  // namespace

void restore_recipe_tabs(std::string_view path, Rewritten& edited) {
  if (!is_makefile(path) || edited.bytes.contains(".RECIPEPREFIX")) return;
  const history::Lines lines(edited.bytes);
  std::string mended;
  size_t count = 0;
  bool in_rule = false;
  bool in_define = false;
  bool in_conditional = false;
  auto range = edited.ranges.begin();
  for (size_t line = 0; line < lines.size(); ++line) {
    while (range != edited.ranges.end() && range->new_end() <= line) ++range;
    std::string_view bytes = lines.bytes(line, line + 1);
    const std::string_view text = trim(bytes);
    const bool continues = line > 0 && lines[line - 1].ends_with('\\');
    in_define = text.starts_with("define ") || (in_define && !text.starts_with("endef"));
    if (in_rule && !continues && !in_define && bytes.starts_with(' ') && is_recipe(text, in_conditional)) {
      if (range != edited.ranges.end() && range->new_start <= line) {
        bytes.remove_prefix(bytes.find_first_not_of(" \t"));
        mended += '\t';
        ++count;
      }
    } else if (!continues && !bytes.starts_with('\t') && kind_of_line(text) != MakeLine::neutral) {
      in_rule = !in_define && kind_of_line(text) == MakeLine::rule;
    }
    if (!bytes.starts_with('\t') && kind_of_line(text) == MakeLine::neutral &&
        (text.starts_with("if") || text.starts_with("endif")))
      in_conditional = text.starts_with("if");
    if (!bytes.starts_with(' ') && kind_of_line(text) == MakeLine::rule) in_conditional = false;
    mended += bytes;
  }
  if (count == 0) return;
  edited.bytes = std::move(mended);
  edited.warnings.push_back(
      fmt::format("In {}, {} of a recipe got the tab that make needs, in place of spaces.", visible(path),
                  count == 1 ? "a line" : fmt::format("{} lines", count)));
}

}  // namespace cordon::patch
