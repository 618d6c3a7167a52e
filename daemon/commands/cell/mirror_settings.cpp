#include "commands/cell/mirror_settings.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include <toml++/toml.h>

#include "base/encoding.h"
#include "base/text.h"

namespace cordon::cell {
namespace {

constexpr size_t nowhere = std::string_view::npos;

/// Cloudsmith, Gemfury, MyGet and conda put a token into the path. A name has no such run of letters and
/// digits, and only Azure names a project by a GUID, before "_packaging".
bool may_hold_token(std::string_view path) {
  constexpr size_t shortest_token = 16;
  const auto is_random = [](std::string_view word) {
    const bool is_mixed = to_lower(word) != word && to_upper(word) != word;
    return word.size() >= shortest_token && (is_mixed || word.find_first_of("0123456789") != nowhere) &&
           std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) != 0; });
  };
  const std::string words = replaced(replaced(path, "-", "/"), "_", "/");
  const auto is_guid = [](std::string_view name) {
    return name.size() == 36 && std::ranges::count(name, '-') == 4;
  };
  const bool has_guid = std::ranges::any_of(split(path, '/'), is_guid) && !path.contains("/_packaging/");
  return has_guid || path.contains('?') || path.contains("/t/") || path.contains("/auth/") ||
         std::ranges::any_of(split(words, '/'), is_random);
}

/// For "key = value", "key: value" and "key value".
std::string_view key_in_line(std::string_view line) {
  std::string_view key = line.substr(0, line.find_first_of("= \t"));
  if (key.ends_with(':')) key.remove_suffix(1);
  return key.size() > 1 && key.starts_with('"') ? key.substr(1, key.size() - 2) : key;
}

std::string_view value_in_line(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("= \t\"'", line.find_first_of("= \t")), line.size()));
  return line.substr(0, line.find_first_of("\"'"));
}

/// The lines of INI or YAML that set one of the keys, below the headings that they had.
MirrorSettings from_lines(std::string_view text, const RegistryFile::Format& format) {
  struct Heading {
    /// `nowhere` for a section, which lasts until the next.
    size_t indent = 0;
    /// Empty once it has been written.
    std::string_view line;
  };
  std::vector<Heading> headings;
  MirrorSettings kept;
  bool is_keeping = false;
  size_t key_indent = 0;
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, std::min(line.find(" #"), line.find(" ;")));
    const std::string_view bare = trim(line);
    if (bare.empty() || bare.starts_with('#') || bare.starts_with(';')) continue;
    const size_t indent = line.find(bare);
    const bool is_yaml = format.syntax == RegistrySyntax::yaml;
    const bool goes_on = is_yaml ? bare.starts_with("- ") || (is_keeping && indent > key_indent)
                                 : indent > key_indent && !bare.substr(0, bare.find("://")).contains('=');
    if (!goes_on) {
      key_indent = indent;
      is_keeping = is_one_of_globs(format.keys, key_in_line(bare));
      if (!format.authority_key.empty() && key_in_line(bare) == format.authority_key)
        kept.authority = value_in_line(bare);
      const bool is_section = !is_yaml && bare.starts_with('[');
      std::erase_if(headings, [&](const Heading& one) {
        return is_section || (one.indent != nowhere && one.indent >= indent);
      });
      if (is_section || (is_yaml && !is_keeping && bare.ends_with(':')))
        headings.push_back({is_section ? nowhere : indent, line});
    }
    if (!is_keeping) continue;
    for (Heading& heading : headings) {
      if (!heading.line.empty()) kept.text += fmt::format("{}\n", std::exchange(heading.line, {}));
    }
    kept.text += fmt::format("{}\n", line);
  }
  return kept;
}

/// Gives whether anything is left. The items of a list have the path of the list.
bool keep_only(toml::node& node, const std::string& path, std::string_view keys) {
  if (toml::table* table = node.as_table()) {
    for (auto member = table->begin(); member != table->end();) {
      const std::string inner = (path.empty() ? "" : path + ".") + std::string(member->first.str());
      member = keep_only(member->second, inner, keys) ? std::next(member) : table->erase(member);
    }
    return !table->empty();
  }
  toml::array* list = node.as_array();
  if (list == nullptr) return is_one_of_globs(keys, path);
  for (size_t i = list->size(); i-- > 0;) {
    if (!keep_only((*list)[i], path, keys)) list->erase(list->cbegin() + static_cast<ptrdiff_t>(i));
  }
  return !list->empty();
}

Result<MirrorSettings> from_toml(std::string_view text, const RegistryFile::Format& format) {
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return fail(Code::invalid_argument, "line {} is not valid TOML", error.source().begin.line);
  }
  if (toml::table local = table; keep_only(local, "", local_source_keys))
    return fail(Code::invalid_argument, "it takes packages from a source that is no registry");
  MirrorSettings kept{.authority = table.at_path(format.authority_key).value_or("")};
  if (!keep_only(table, "", format.keys)) return kept;
  std::ostringstream written;
  written << toml::toml_formatter(table, toml::format_flags::none) << "\n";
  kept.text = written.str();
  return kept;
}

/// Maven's settings, with nothing but one element.
MirrorSettings from_xml(std::string text, std::string_view element) {
  for (size_t at = text.find("<!--"); at != nowhere; at = text.find("<!--", at))
    text.erase(at, std::min(text.find("-->", at), text.size()) + 3 - at);
  const size_t start = text.find(fmt::format("<{}>", element));
  const size_t end = text.find(fmt::format("</{}>", element), start);
  if (end == nowhere) return {};
  return {fmt::format("<settings>{}</{}></settings>\n", text.substr(start, end - start), element)};
}

}  // namespace

bool is_one_of_globs(std::string_view globs, std::string_view name, int fnmatch_flags) {
  return std::ranges::any_of(split(globs, ' '), [&](std::string_view glob) {
    return ::fnmatch(std::string(glob).c_str(), std::string(name).c_str(), fnmatch_flags) == 0;
  });
}

Result<MirrorSettings> without_logins(std::string_view text) {
  MirrorSettings kept;
  for (size_t at = text.find("://"); at != nowhere; at = text.find("://")) {
    const bool is_plain = text.substr(0, at).ends_with("http");
    const bool is_web = is_plain || text.substr(0, at).ends_with("https");
    kept.text += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    // A password may have any character, and a scope in the path starts with "/@".
    const std::string_view word = text.substr(0, std::min(text.find_first_of(" \t\n"), text.find("://")));
    size_t login = word.rfind('@');
    while (login != nowhere && login > 0 && word[login - 1] == '/') login = word.rfind('@', login - 1);
    // ssh needs its user, which is no secret.
    if (!is_web && !word.substr(0, login).contains(':')) kept.text += word.substr(0, login + 1);
    text.remove_prefix(login + 1);
    const std::string_view url = text.substr(0, text.find_first_of(" \t\n\"',|<"));
    const size_t path = std::min(url.find_first_of("/?"), url.size());
    if (may_hold_token(url.substr(path)))
      return fail(Code::invalid_argument, "the URL on {} seems to hold a token",
                  excerpt(url.substr(0, path)));
    const auto place =
        policy::parse_destination(url.substr(0, path), is_plain ? policy::http_port : policy::https_port);
    if (is_web && place)
      kept.mirrors.push_back({.place = *place, .is_plain = is_plain, .has_login = login != nowhere});
  }
  kept.text += text;
  if (kept.text.contains("${")) return fail(Code::invalid_argument, "a registry is named through a variable");
  return kept;
}

Result<MirrorSettings> mirror_settings(std::string_view bytes, const RegistryFile::Format& format) {
  const std::string text = replaced(replaced(TRY(decode_text(bytes)).utf8, "\r\n", "\n"), "\r", "\n");
  const MirrorSettings chosen = format.syntax == RegistrySyntax::toml  ? TRY(from_toml(text, format))
                                : format.syntax == RegistrySyntax::xml ? from_xml(text, format.keys)
                                                                       : from_lines(text, format);
  MirrorSettings settings = TRY(without_logins(chosen.text));
  settings.authority = chosen.authority;
  const std::string lower = "\n" + to_lower(text);
  for (Mirror& mirror : settings.mirrors) {
    mirror.preset = format.preset;
    // npm starts the line of a login with the registry's URL. The other formats only have one or not.
    mirror.has_login = mirror.has_login || (format.keys == npm_format.keys
                                                ? lower.contains("\n//" + mirror.place.host)
                                                : lower.contains("npmauth") || lower.contains("password"));
  }
  return settings;
}

}  // namespace cordon::cell
