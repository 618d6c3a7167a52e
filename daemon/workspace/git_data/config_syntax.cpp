#include "workspace/git_data/config_syntax.h"

#include <cctype>
#include <cstdlib>
#include <ranges>
#include <utility>

#include <fmt/core.h>

#include "base/text.h"

namespace cordon::git_data {
namespace {

/// Follows git-config(1), "Syntax".
class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : text_(text) {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  }

  std::optional<GitSettings> parse() {
    GitSettings settings;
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
    // Kept as it is between words, as since Git 2.45. Older versions turn each tab there into a space.
    std::string spaces;
    bool quoted = false;
    for (char c = next(); c != '\n'; c = next()) {
      if (!quoted && is_space(c)) {
        if (!value.empty()) spaces += c;
        continue;
      }
      if (!quoted && (c == '#' || c == ';')) {
        skip_line();
        break;
      }
      value += spaces;
      spaces.clear();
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

std::string quoted_for_config(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

}  // namespace

std::optional<GitSettings> parse_git_config(std::string_view text) {
  return ConfigParser(text).parse();
}

GitKey split_git_key(std::string_view key) {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  if (first == std::string_view::npos) return {.name = key};
  GitKey parts{.section = key.substr(0, first), .name = key.substr(last + 1)};
  if (first != last) parts.subsection = key.substr(first + 1, last - first - 1);
  return parts;
}

std::string git_config_text(const GitSettings& settings) {
  std::string text;
  std::string current;
  for (const GitSetting& setting : settings) {
    const GitKey parts = split_git_key(setting.key);
    const std::string subsection = parts.subsection ? " " + quoted_for_config(*parts.subsection) : "";
    const std::string header = fmt::format("[{}{}]\n", parts.section, subsection);
    if (header != "[]\n" && std::exchange(current, header) != header) text += header;
    text += fmt::format("\t{} = {}\n", parts.name, quoted_for_config(setting.value));
  }
  return text;
}

std::optional<std::string> find_setting(const GitSettings& settings, std::string_view key) {
  for (const GitSetting& setting : std::views::reverse(settings)) {
    if (setting.key == key) return setting.value;
  }
  return std::nullopt;
}

std::optional<bool> find_flag(const GitSettings& settings, std::string_view key) {
  const auto value = find_setting(settings, key);
  if (!value) return std::nullopt;
  const std::string word = to_lower(*value);
  return word == "true" || word == "yes" || word == "on" || std::strtoll(word.c_str(), nullptr, 0) != 0;
}

}  // namespace cordon::git_data
