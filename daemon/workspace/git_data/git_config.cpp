#include "workspace/git_data/git_config.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <cctype>
#include <cstdlib>
#include <ranges>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::git_data {
namespace {

/// Follows git-config(1), "Syntax".
class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : text_(text) {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  }

  std::optional<std::vector<GitSetting>> parse() {
    std::vector<GitSetting> settings;
    while (!text_.empty()) {
      const char c = next();
      if (is_space(c)) continue;
      if (c == '#' || c == ';') {
        skip_line();
      } else if (c == '[') {
        if (!read_section()) return std::nullopt;
      } else if (auto setting = read_setting(c)) {
        settings.push_back(std::move(*setting));
      } else {
        return std::nullopt;
      }
    }
    return settings;
  }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
  static bool is_name_char(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-'; }

  /// CRLF and the end of the text both read as a newline.
  char next() {
    if (text_.starts_with("\r\n")) text_.remove_prefix(1);
    if (text_.empty()) return '\n';
    const char c = text_.front();
    text_.remove_prefix(1);
    return c;
  }

  void skip_line() {
    while (next() != '\n') {
    }
  }

  bool read_section() {
    std::string name;
    char c = next();
    for (; is_name_char(c) || c == '.'; c = next()) name += c;
    section_ = to_lower(name);
    if (c == ']') return !name.empty();
    if (!is_space(c)) return false;
    while (is_space(c) && c != '\n') c = next();
    if (c != '"') return false;
    section_ += '.';
    while ((c = next()) != '"') {
      if (c == '\\') c = next();
      if (c == '\n') return false;
      section_ += c;
    }
    return next() == ']';
  }

  std::optional<GitSetting> read_setting(char c) {
    if (std::isalpha(static_cast<unsigned char>(c)) == 0) return std::nullopt;
    std::string name;
    for (; is_name_char(c); c = next()) name += c;
    while (c == ' ' || c == '\t') c = next();
    std::optional<std::string> value;
    if (c == '\n') value = "true";
    if (c == '=') value = read_value();
    if (!value) return std::nullopt;
    const std::string key = (section_.empty() ? "" : section_ + ".") + to_lower(name);
    // Git holds both as C strings, so a NUL ends them.
    return GitSetting{key.substr(0, key.find('\0')), value->substr(0, value->find('\0'))};
  }

  std::optional<std::string> read_value() {
    std::string value;
    size_t spaces = 0;
    bool quoted = false;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && is_space(c)) {
        spaces += value.empty() ? 0 : 1;
        continue;
      }
      if (!quoted && (c == '#' || c == ';')) {
        skip_line();
        break;
      }
      value.append(std::exchange(spaces, 0), ' ');
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (c = next(); c != '\n') {
        const size_t escape = std::string_view("ntb\\\"").find(c);
        if (escape == std::string_view::npos) return std::nullopt;
        value += "\n\t\b\\\""[escape];
      }
    }
    if (quoted) return std::nullopt;
    return value;
  }

  std::string_view text_;
  std::string section_;
};

using Names = std::span<const std::string_view>;

/// Matches name by name, so "*" stays within one. "**" is any number of names, and at the end at least one.
bool names_match(Names pattern, Names path, int flags) {
  if (pattern.empty() || path.empty()) return pattern.empty() && path.empty();
  if (pattern.front() == "**") {
    return pattern.size() == 1 || names_match(pattern.subspan(1), path, flags) ||
           names_match(pattern, path.subspan(1), flags);
  }
  return ::fnmatch(std::string(pattern.front()).c_str(), std::string(path.front()).c_str(), flags) == 0 &&
         names_match(pattern.subspan(1), path.subspan(1), flags);
}

struct IncludeReader {
  const std::string& home;
  const std::string& git_dir;
  std::vector<GitSetting> settings;

  std::string expand(const std::string& path, const std::string& file) const {
    if (path.starts_with("~/")) return home + path.substr(1);
    return path.starts_with('/') ? path : join_path(parent_path(file), path);
  }

  bool is_active_include(std::string_view key, const std::string& file) const {
    if (key == "include.path") return true;
    if (!key.ends_with(".path") || git_dir.empty()) return false;
    const bool any_case = key.starts_with("includeif.gitdir/i:");
    if (!any_case && !key.starts_with("includeif.gitdir:")) return false;
    key.remove_suffix(std::string_view(".path").size());
    std::string pattern(key.substr(key.find(':') + 1));
    if (pattern.starts_with("./")) pattern = expand(pattern.substr(2), file);
    if (pattern.starts_with("~/")) pattern = expand(pattern, file);
    if (!pattern.starts_with('/')) pattern = "**/" + pattern;
    if (pattern.ends_with('/')) pattern += "**";
    return names_match(path_components(pattern), path_components(git_dir), any_case ? FNM_CASEFOLD : 0);
  }

  void read(const std::string& file, int depth) {
    constexpr int max_include_depth = 10;
    const auto text = read_file_at(AT_FDCWD, file, mib);
    if (!text || depth > max_include_depth) return;
    for (GitSetting& setting : parse_git_config(*text).value_or(std::vector<GitSetting>())) {
      if (is_active_include(setting.key, file)) {
        read(expand(setting.value, file), depth + 1);
      } else {
        settings.push_back(std::move(setting));
      }
    }
  }
};

}  // namespace

std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text) {
  return ConfigParser(text).parse();
}

std::optional<std::string> find_setting(const std::vector<GitSetting>& settings, std::string_view key) {
  for (const GitSetting& setting : std::views::reverse(settings)) {
    if (setting.key == key) return setting.value;
  }
  return std::nullopt;
}

std::vector<GitSetting> read_global_git_config(const std::string& home, const std::string& config_home,
                                               const std::string& git_dir) {
  IncludeReader reader{home, git_dir};
  if (const char* only = std::getenv("GIT_CONFIG_GLOBAL")) {
    reader.read(only, 0);
  } else {
    reader.read(config_home + "/git/config", 0);
    reader.read(home + "/.gitconfig", 0);
  }
  return std::move(reader.settings);
}

}  // namespace cordon::git_data
