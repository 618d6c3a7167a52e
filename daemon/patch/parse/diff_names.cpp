#include "patch/parse/diff_names.h"

#include "base/text.h"

namespace cordon::patch {
namespace {

std::string_view without_first_folder(std::string_view name) {
  return name.substr(name.find('/') + 1);
}

bool differ_only_in_first_folder(std::string_view a, std::string_view b) {
  return a.contains('/') && b.contains('/') && without_first_folder(a) == without_first_folder(b);
}

std::string without_git_prefix(std::string_view name) {
  return std::string(name.starts_with("a/") || name.starts_with("b/") ? name.substr(2) : name);
}

bool is_backup_of(std::string_view backup, std::string_view name) {
  if (!backup.starts_with(name)) return false;
  const std::string_view suffix = backup.substr(name.size());
  return suffix == "~" || suffix == ".orig" || suffix == ".old" || suffix == ".bak" || suffix == ".new";
}

}  // namespace

std::string unquote_name(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  constexpr std::string_view letters = "abtnvfr";
  text = text.substr(1, text.size() - 2);
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      name += text[i];
    } else if (const auto byte = parse_integer<uint8_t>(text.substr(i + 1, 3), 8)) {
      name += static_cast<char>(*byte);
      i += 3;
    } else {
      const size_t letter = letters.find(text[++i]);
      name += letter == std::string_view::npos ? text[i] : static_cast<char>('\a' + letter);
    }
  }
  return name;
}

DiffSide read_diff_side(std::string_view text) {
  const size_t tab = text.find('\t');
  const std::string_view date = tab == std::string_view::npos ? "" : trim(text.substr(tab));
  return {.name = unquote_name(trim(text.substr(0, tab))),
          .dated = !date.empty(),
          .at_epoch = date.starts_with("1970-01-01 ") || date.starts_with("1969-12-31 ")};
}

std::optional<std::string> common_name(const DiffSide& before, const DiffSide& after) {
  if (before.is_null() && after.is_null()) return std::nullopt;
  if (before.is_null() || after.is_null())
    return without_git_prefix((before.is_null() ? after : before).name);
  if (before.name == after.name) return after.name;
  std::string old_name = without_git_prefix(before.name);
  std::string new_name = without_git_prefix(after.name);
  if (old_name == new_name || is_backup_of(old_name, new_name)) return new_name;
  if (is_backup_of(new_name, old_name)) return old_name;
  if (after.dated && differ_only_in_first_folder(before.name, after.name)) {
    return std::string(without_first_folder(after.name));
  }
  return std::nullopt;
}

std::optional<std::string> git_header_name(std::string_view text) {
  // A name may hold spaces, but both halves have the same length.
  const size_t half = text.size() / 2;
  if (text.size() % 2 == 0 || text[half] != ' ') return std::nullopt;
  const std::string before = unquote_name(text.substr(0, half));
  std::string after = unquote_name(text.substr(half + 1));
  if (before == after) return after;
  if (differ_only_in_first_folder(before, after)) return std::string(without_first_folder(after));
  return std::nullopt;
}

}  // namespace cordon::patch
