#include "setup/service/units.h"

#include <algorithm>
#include <map>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "base/path.h"
#include "base/text.h"

namespace cordon::service {
namespace {

constexpr std::string_view service_template =
#include "service_template.inc"
    ;
constexpr std::string_view socket_template =
#include "socket_template.inc"
    ;

constexpr int record_format = 1;
/// systemd skips a section whose name starts with X-.
constexpr std::string_view record_start = "\n[X-Cordon]\nInstallation=";

bool is_control(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7F';
}

/// Puts `escape` before each of the `special` characters.
std::string escaped(std::string_view text, std::string_view special, char escape) {
  std::string result;
  for (const char c : text) {
    if (special.contains(c)) result += escape;
    result += c;
  }
  return result;
}

std::string without_specifiers(std::string_view text) {
  return escaped(text, "%", '%');
}

/// One word of a command line that starts with a colon, where $ is not special.
std::string command_word(std::string_view text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("-_./:").contains(c);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "\"";
  for (const char c : without_specifiers(escaped(text, "\"\\", '\\')))
    word += is_control(c) ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c);
  return word + '"';
}

/// CLI11 reads "[::1]" as a list.
std::string_view without_brackets(std::string_view host) {
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

/// systemd takes UTF-8 only, and none of Unicode's noncharacters.
bool is_unit_text(std::string_view text) {
  if (!is_utf8(text)) return false;
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = utf8_sequence_length(text);
    uint32_t point = static_cast<unsigned char>(text[0]) & (0xFFU >> size);
    for (const char c : text.substr(1, size - 1))
      point = (point << 6) | (static_cast<unsigned char>(c) & 0x3FU);
    if ((point >= 0xFDD0 && point <= 0xFDEF) || (point & 0xFFFEU) == 0xFFFE) return false;
  }
  return true;
}

Result<> check_expressible(const Installation& installation) {
  std::vector<std::string> texts{installation.workspace, installation.state_folder,
                                 installation.environment_file, installation.program};
  texts.insert(texts.end(), installation.flags.begin(), installation.flags.end());
  texts.insert(texts.end(), installation.writable.begin(), installation.writable.end());
  for (const std::string& text : texts) {
    if (!is_unit_text(text))
      return fail(Code::invalid_argument, "A systemd unit holds only UTF-8 text, which {} is not.",
                  visible(text));
  }
  if (std::ranges::any_of(installation.program, is_control) ||
      installation.program.find_first_of("\"'\\") != std::string::npos) {
    return fail(
        Code::invalid_argument,
        "systemd runs no program with a quote, a backslash or a control character in its path. Move {}.",
        visible(installation.program));
  }
  if (std::ranges::any_of(installation.environment_file, is_control)) {
    return fail(Code::invalid_argument,
                "systemd cannot read {}, which has a control character. Set XDG_CONFIG_HOME.",
                visible(installation.environment_file));
  }
  return {};
}

/// Gives the template's keys other values, and its opening comment another text.
std::string fill_in(std::string_view unit_template, const std::string& unit,
                    const std::map<std::string_view, std::string>& values) {
  std::string text = fmt::format(
      "# `cordon service install` wrote this file, and rewrites it. For changes of your own, run\n"
      "# systemctl --user edit {}\n\n",
      unit);
  for (const std::string_view line : split(trim(unit_template.substr(unit_template.find("[Unit]"))), '\n')) {
    const auto value = values.find(line.substr(0, line.find('=')));
    text += value == values.end() ? std::string(line) : fmt::format("{}={}", value->first, value->second);
    text += '\n';
  }
  return text;
}

/// The brackets keep a backslash at the end of a path from continuing the line.
std::string description(std::string_view what, const Installation& installation) {
  return fmt::format("{} ({})", what, without_specifiers(excerpt(installation.workspace)));
}

}  // namespace

std::string Installation::service_unit() const {
  return fmt::format("cordon@{}.service", base_name(state_folder));
}

std::string Installation::socket_unit() const {
  return fmt::format("cordon@{}.socket", base_name(state_folder));
}

Result<std::string> service_text(const Installation& installation) {
  TRY(check_expressible(installation));
  std::string command =
      fmt::format("{} serve --workspace {} --host {} --port {}", command_word(":" + installation.program),
                  command_word(installation.workspace), command_word(without_brackets(installation.host)),
                  installation.port);
  for (const std::string& flag : installation.flags) command += ' ' + command_word(flag);
  // systemd expands wildcards in this file name.
  const std::string file = without_specifiers(escaped(installation.environment_file, "\\*?[", '\\'));
  return fill_in(service_template, installation.service_unit(),
                 {{"Description", description("Cordon", installation)},
                  {"ExecStart",
                   fmt::format("{}\nEnvironmentFile={}\nUMask={:04o}", command, file, installation.umask)}});
}

Result<std::string> socket_text(const Installation& installation) {
  TRY(check_expressible(installation));
  const boost::json::object record{{"format", record_format},
                                   {"workspace", installation.workspace},
                                   {"state_folder", installation.state_folder},
                                   {"environment_file", installation.environment_file},
                                   {"program", installation.program},
                                   {"host", installation.host},
                                   {"port", installation.port},
                                   {"url", installation.url},
                                   {"flags", boost::json::value_from(installation.flags)},
                                   {"writable", boost::json::value_from(installation.writable)},
                                   {"umask", installation.umask}};
  const std::string unit =
      fill_in(socket_template, installation.socket_unit(),
              {{"Description", description("Cordon's port", installation)},
               {"ListenStream", fmt::format("{}:{}", installation.host, installation.port)}});
  return fmt::format("{}{}{}\n", unit, record_start, boost::json::serialize(record));
}

Result<std::optional<Installation>> parse_socket_text(std::string_view text) {
  const auto lines = split(text, '\n');
  constexpr std::string_view key = record_start.substr(record_start.rfind('\n') + 1);
  const auto line = std::ranges::find_if(lines, [&](std::string_view each) { return each.starts_with(key); });
  if (line == lines.end()) return std::nullopt;
  try {
    using boost::json::value_to;
    const boost::json::value record = boost::json::parse(line->substr(key.size()));
    if (value_to<int>(record.at("format")) > record_format)
      return fail(Code::internal_error, "a newer Cordon wrote it. Use that one");
    return Installation{.workspace = value_to<std::string>(record.at("workspace")),
                        .state_folder = value_to<std::string>(record.at("state_folder")),
                        .environment_file = value_to<std::string>(record.at("environment_file")),
                        .program = value_to<std::string>(record.at("program")),
                        .host = value_to<std::string>(record.at("host")),
                        .port = value_to<uint16_t>(record.at("port")),
                        .url = value_to<std::string>(record.at("url")),
                        .flags = value_to<std::vector<std::string>>(record.at("flags")),
                        .writable = value_to<std::vector<std::string>>(record.at("writable")),
                        .umask = value_to<mode_t>(record.at("umask"))};
  } catch (const std::exception&) {
    return fail(Code::internal_error,
                "its [X-Cordon] section is damaged. Delete the file, and install again");
  }
}

bool fits_environment_file(std::string_view name, std::string_view value) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_word) && is_unit_text(value);
}

std::string environment_text(const cell::Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables)
    text += fmt::format("{}=\"{}\"\n", name, escaped(value, "\"\\$`", '\\'));
  return text;
}

cell::Variables parse_environment_text(std::string_view text) {
  cell::Variables variables;
  for (size_t at = text.find("=\""); at != std::string_view::npos; at = text.find("=\"")) {
    std::string& value = variables[std::string(trim(text.substr(0, at)))];
    for (at += 2; at < text.size() && text[at] != '"'; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      value += text[at];
    }
    text.remove_prefix(std::min(at + 1, text.size()));
  }
  return variables;
}

}  // namespace cordon::service
