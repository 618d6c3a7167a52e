#include "workspace/git_data/git_config_text.h"

#include <utility>

#include <fmt/core.h>

namespace cordon::git_data {
namespace {

std::string quoted_for_config(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

}  // namespace

GitKey split_git_key(std::string_view key) {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  if (first == std::string_view::npos) return {.name = key};
  GitKey parts{.section = key.substr(0, first), .name = key.substr(last + 1)};
  if (first != last) parts.subsection = key.substr(first + 1, last - first - 1);
  return parts;
}

std::string git_config_text(const std::vector<GitSetting>& settings) {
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

}  // namespace cordon::git_data
