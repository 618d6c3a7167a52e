#include "commands/cell/registries.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/options.h"
#include "workspace/root/host_path.h"

namespace cordon::cell {
namespace {

constexpr size_t none = std::string_view::npos;

bool is_one_of_globs(std::string_view globs, std::string_view name, int flags = 0) {
  return std::ranges::any_of(split(globs, ' '), [&](std::string_view glob) {
    return ::fnmatch(std::string(glob).c_str(), std::string(name).c_str(), flags) == 0;
  });
}

/// Cloudsmith, Gemfury and conda put a token into the path. A name or a GUID has no such run of letters and
/// digits.
bool may_hold_token(std::string_view path) {
  constexpr size_t shortest_token = 16;
  const std::string words = replaced(replaced(path, "-", "/"), "_", "/");
  return path.contains('?') || path.starts_with("/t/") ||
         std::ranges::any_of(split(words, '/'), [](std::string_view word) {
           const bool is_mixed = to_lower(word) != word && to_upper(word) != word;
           return word.size() >= shortest_token && (is_mixed || word.find_first_of("0123456789") != none) &&
                  std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) != 0; });
         });
}

/// Gives `text` without the logins in its URLs, and adds their hosts to `mirrors`.
Result<std::string> without_logins(std::string_view text, std::vector<Mirror>& mirrors) {
  std::string kept;
  for (size_t at = text.find("://"); at != none; at = text.find("://")) {
    const bool is_plain = text.substr(0, at).ends_with("http");
    const bool is_web = is_plain || text.substr(0, at).ends_with("https");
    kept += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    // A password may have any character, and a scope in the path starts with "/@".
    const std::string_view word = text.substr(0, std::min(text.find_first_of(" \t\n"), text.find("://")));
    size_t login = word.rfind('@');
    while (login != none && login > 0 && word[login - 1] == '/') login = word.rfind('@', login - 1);
    text.remove_prefix(login + 1);
    const std::string_view url = text.substr(0, text.find_first_of(" \t\n\"',|<"));
    const size_t path = std::min(url.find_first_of("/?"), url.size());
    if (may_hold_token(url.substr(path)))
      return fail(Code::invalid_argument, "the URL on {} seems to hold a token",
                  excerpt(url.substr(0, path)));
    const auto place =
        policy::parse_destination(url.substr(0, path), is_plain ? policy::http_port : policy::https_port);
    if (is_web && place)
      mirrors.push_back({.place = *place, .is_plain = is_plain, .has_login = login != none});
  }
  kept += text;
  if (kept.contains("${")) return fail(Code::invalid_argument, "a registry is named through a variable");
  return kept;
}

/// For "key = value", "key: value" and "key value".
std::string_view key_in_line(std::string_view line) {
  std::string_view key = line.substr(0, line.find_first_of("= \t"));
  if (key.ends_with(':')) key.remove_suffix(1);
  return key.size() > 1 && key.starts_with('"') ? key.substr(1, key.size() - 2) : key;
}

/// The lines of INI, TOML or YAML that set one of `keys`, below the headings that they had.
Result<std::string> lines_with_keys(std::string_view text, std::string_view keys) {
  struct Heading {
    size_t indent = 0;
    /// Empty once it has been written.
    std::string_view line;
  };
  std::vector<Heading> headings;
  std::string kept;
  bool is_keeping = false;
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, std::min({line.find(" #"), line.find(" ;"), line.find('\r')}));
    const std::string_view bare = trim(line);
    if (bare.empty() || bare.starts_with('#') || bare.starts_with(';')) continue;
    const size_t indent = line.find(bare);
    const std::string_view before_url = bare.substr(0, bare.find("://"));
    const bool goes_on = bare.starts_with("- ") || bare.starts_with(']') ||
                         (indent > 0 && !before_url.contains('=') && !before_url.contains(": ") &&
                          !bare.ends_with(':') && !bare.starts_with('['));
    if (!goes_on) {
      const std::string_view key = key_in_line(bare);
      if (policy::listed(local_source_keys, key))
        return fail(Code::invalid_argument, "it takes packages from a folder, which commands do not see");
      is_keeping = is_one_of_globs(keys, key);
      // An indent of `none` is that of a section, which lasts until the next.
      const bool is_section = bare.starts_with('[');
      std::erase_if(headings, [&](const Heading& one) {
        return is_section || (one.indent != none && one.indent >= indent);
      });
      if (is_section || (!is_keeping && bare.ends_with(':')))
        headings.push_back({is_section ? none : indent, line});
    }
    if (!is_keeping) continue;
    for (Heading& heading : headings) {
      if (!heading.line.empty()) kept += fmt::format("{}\n", std::exchange(heading.line, {}));
    }
    kept += fmt::format("{}\n", line);
  }
  return kept;
}

/// Maven's settings, with nothing but one element.
std::string only_element(std::string text, std::string_view tag) {
  for (size_t at = text.find("<!--"); at != none; at = text.find("<!--", at))
    text.erase(at, std::min(text.find("-->", at), text.size()) + 3 - at);
  const size_t start = text.find(tag);
  const size_t end = text.find(replaced(tag, "<", "</"), start);
  if (end == none) return "";
  return fmt::format("<settings>{}</settings>\n",
                     replaced(text.substr(start, end + tag.size() + 1 - start), "\r", ""));
}

/// The first program of that name on PATH. Empty if there is none.
std::string program_on_path(const Variables& host, std::string_view name) {
  const auto path = host.find("PATH");
  for (const std::string_view folder : split(path == host.end() ? std::string_view() : path->second, ':')) {
    if (folder.starts_with('/') && path_exists(join_path(folder, name))) return join_path(folder, name);
  }
  return "";
}

/// See RegistryFile::places.
std::string expand_place(std::string_view place, const Variables& host, const workspace::UserFolders& user) {
  const size_t slash = std::min(place.find('/'), place.size());
  const std::string_view start = place.substr(0, slash);
  std::string top;
  if (start == "~" || start == "%") top = start == "~" ? user.home : user.config;
  if (start == "^") top = parent_path(parent_path(real_path(program_on_path(host, "node")).value_or("")));
  if (start.starts_with('$') && host.contains(std::string(start.substr(1))))
    top = host.at(std::string(start.substr(1)));
  return start.empty() || top.starts_with('/') ? top + std::string(place.substr(slash)) : "";
}

}  // namespace

Result<MirrorSettings> mirror_settings(std::string_view bytes, const RegistryFile& file) {
  const std::string text = TRY(decode_text(bytes)).utf8;
  const std::string chosen =
      file.keys.starts_with('<') ? only_element(text, file.keys) : TRY(lines_with_keys(text, file.keys));
  MirrorSettings settings;
  settings.text = TRY(without_logins(chosen, settings.mirrors));
  const std::string lower = to_lower(text);
  for (Mirror& mirror : settings.mirrors) {
    mirror.preset = file.preset;
    // npm starts the line of a login with the registry's URL. The other formats only have one or not.
    mirror.has_login =
        mirror.has_login || (file.keys == npm_keys ? ("\n" + lower).contains("\n//" + mirror.place.host)
                                                   : lower.contains("npmauth") || lower.contains("password"));
  }
  return settings;
}

Registries find_registries(const Variables& host, const workspace::UserFolders& user,
                           const std::vector<std::string>& writable) {
  Registries found;
  for (const PublicRegistry& registry : public_registries) {
    if (std::ranges::all_of(split(registry.programs, ' '),
                            [&](std::string_view name) { return program_on_path(host, name).empty(); }))
      continue;
    for (const std::string_view name : split(registry.hosts, ' '))
      found.public_ones.push_back({std::string(name), policy::https_port});
  }
  const auto leave_out = [&](std::string_view what, const Error& error) {
    found.problems.push_back(
        fmt::format("Commands do not get the registries of {}: {}.", what, error.message));
  };
  for (const RegistryFile& file : registry_files) {
    for (const std::string_view place : split(file.places, ' ')) {
      const std::string path = expand_place(place, host, user);
      if (!path_exists(path) || workspace::can_be_changed(path, writable)) continue;
      const auto bytes = read_file_at(AT_FDCWD, path, mib);
      const auto settings = bytes ? mirror_settings(*bytes, file) : std::unexpected(bytes.error());
      if (!settings && !file.copy.empty()) leave_out(path, settings.error());
      if (!settings || settings->text.empty()) break;
      if (!file.copy.empty()) found.copies[std::string(file.copy)] += settings->text;
      found.mirrors.insert(found.mirrors.end(), settings->mirrors.begin(), settings->mirrors.end());
      break;
    }
  }
  for (const auto& [name, value] : host) {
    if (!is_one_of_globs(registry_variables, name, FNM_CASEFOLD)) continue;
    if (const auto clean = without_logins(value, found.mirrors)) {
      found.variables[name] = *clean;
    } else {
      leave_out(name, clean.error());
    }
  }
  return found;
}

bool is_public_registry(const policy::Destination& place) {
  return std::ranges::any_of(public_registries, [&](const PublicRegistry& registry) {
    return policy::listed(registry.hosts, place.host);
  });
}

}  // namespace cordon::cell
