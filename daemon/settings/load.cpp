#include "settings/load.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "settings/rows.h"
#include "settings/user.h"

namespace cordon::settings {
namespace {

/// A setting's values and where they came from.
struct Found {
  std::string origin;
  std::vector<std::string> values;
  /// Lower is stronger: flag, CORDON_, CODING_TOOLS_MCP_, an alias, file.
  int rank = 0;
};

constexpr int file_rank = 4;

std::vector<std::string> split_variable(const Setting& setting, std::string_view text) {
  if (setting.shape != Shape::list && setting.shape != Shape::path_list) return {std::string(text)};
  std::vector<std::string> items;
  for (const std::string_view item : split(text, setting.shape == Shape::list ? ',' : ':')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

std::optional<Found> find_values(const Setting& setting, const Values& flags, const Values& file) {
  if (const auto flag = flags.find(setting.name); flag != flags.end()) {
    return Found{fmt::format("--{}", setting.name), flag->second};
  }
  std::string key(setting.name);
  std::ranges::replace(key, '-', '_');
  int rank = 1;
  for (const std::string& variable : setting.variables()) {
    const char* text = std::getenv(variable.c_str());
    if (text != nullptr && *text != '\0') return Found{variable, split_variable(setting, text), rank};
    ++rank;
  }
  if (const auto entry = file.find(setting.name); entry != file.end()) {
    return Found{key + " in the configuration file", entry->second, file_rank};
  }
  return std::nullopt;
}

Result<std::string> canonical_toggle(const std::string& value) {
  const std::string word = to_lower(trim(value));
  if (word == "1" || word == "true" || word == "yes" || word == "on") return "true";
  if (word == "0" || word == "false" || word == "no" || word == "off") return "false";
  return fail(Code::invalid_argument, "must be true or false, not \"{}\"", excerpt(value));
}

Result<> apply_value(Settings& settings, const Setting& setting, const std::string& value) {
  // An unset shell variable must not come to mean the current folder.
  if (setting.takes_path() && value.empty()) return fail(Code::invalid_argument, "must not be empty");
  if (setting.shape != Shape::toggle) return setting.apply(settings, value);
  const std::string toggle = TRY(canonical_toggle(value));
  return setting.apply(settings, toggle);
}

/// Weaker sources go first, so that a flag also wins over another setting that writes the same field.
Result<Settings> apply_all(const Values& flags, const Values& file) {
  std::vector<std::pair<const Setting*, Found>> all;
  for (const Setting& setting : settings_table()) {
    if (auto found = find_values(setting, flags, file)) all.emplace_back(&setting, std::move(*found));
  }
  std::ranges::sort(all, [](const auto& a, const auto& b) {
    return std::tie(b.second.rank, a.first) < std::tie(a.second.rank, b.first);
  });

  Settings settings;
  for (const auto& [setting, found] : all) {
    for (const std::string& value : found.values) {
      const auto applied = apply_value(settings, *setting, value);
      if (!applied) return fail(Code::invalid_argument, "{} {}.", found.origin, applied.error().message);
    }
  }
  return settings;
}

/// An empty path, which is a setting that was not given, stays empty.
Result<> make_absolute(std::string& path) {
  if (!path.empty() && !path.starts_with('/')) path = join_path(TRY(real_path(".")), path);
  return {};
}

/// Variables that Cordon sets for commands, or that only clients and subcommands read.
constexpr auto other_variables = std::to_array<std::string_view>(
    {"CORDON_CLAIM_ID", "CORDON_PATCH_KEY", "CORDON_PATCH_MAIL", "CORDON_PROXY_PORT", "CORDON_TOKEN"});

/// A misspelt variable would otherwise leave a protection off without a word. Values may be secret.
std::vector<std::string> find_idle_variables(const Values& flags) {
  std::vector<std::string> warnings;
  for (char** entry = ::environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("CORDON_") && !text.starts_with("CODING_TOOLS_MCP_")) continue;
    const std::string_view name = text.substr(0, text.find('='));
    if (text.size() <= name.size() + 1 || std::ranges::count(other_variables, name) > 0) continue;
    const auto setting = std::ranges::find_if(settings_table(), [&](const Setting& each) {
      return std::ranges::count(each.variables(), name) > 0;
    });
    if (setting == settings_table().end()) {
      warnings.push_back(fmt::format("{} has no effect, since Cordon has no such setting", excerpt(name)));
    } else if (const Found used = *find_values(*setting, flags, {});
               used.values != split_variable(*setting, text.substr(name.size() + 1))) {
      warnings.push_back(fmt::format("{} has no effect, since {} overrides it", name, used.origin));
    }
  }
  return warnings;
}

Result<> resolve_write_paths(Settings& settings) {
  for (std::string& path : settings.write_paths) {
    const std::string whole =
        normalize_path(path.starts_with('/') ? path : join_path(settings.workspace, path));
    if (!is_within(whole, settings.workspace) || whole == settings.workspace) {
      return fail(Code::invalid_argument,
                  "write-path must name something inside the workspace, not \"{}\". For a path outside, use "
                  "--allow-write.",
                  excerpt(path));
    }
    path = relative_to(whole, settings.workspace);
    if (settings.read_only_workspace) settings.allow_write.push_back(whole);
  }
  if (settings.read_only_workspace || settings.write_paths.empty()) return {};
  settings.warnings.emplace_back(
      "write-path has no effect, since the whole workspace is writable. Add --workspace-mutation "
      "structured-only");
  settings.write_paths.clear();
  return {};
}

/// Empty where none is named and the usual one does not exist.
std::string choose_config_file(const Settings& early, const workspace::UserFolders& user) {
  const std::string usual = user.config + "/cordon/config.toml";
  return early.config_file.empty() && path_exists(usual) ? usual : early.config_file;
}

}  // namespace

log::Format find_log_format(const Values& flags) {
  Settings settings;
  const auto apply_one = [&](std::string_view name, const Values& file) {
    const Setting& setting = *std::ranges::find(settings_table(), name, &Setting::name);
    const Found found = find_values(setting, flags, file).value_or(Found());
    for (const std::string& value : found.values) std::ignore = apply_value(settings, setting, value);
  };
  apply_one("workspace", {});
  apply_one("config", {});
  Values stored;
  if (const auto user = find_user_folders()) {
    const std::string workspace = real_path(settings.workspace).value_or(settings.workspace);
    stored = read_config_file(choose_config_file(settings, *user), workspace, user->home).value_or(Values());
  }
  apply_one("log-format", stored);
  return settings.log_format;
}

Result<Settings> load_settings(const Values& flags, const workspace::UserFolders& user) {
  const Settings early = TRY(apply_all(flags, {}));
  const auto workspace = real_path(early.workspace);
  if (!workspace) {
    const Error cause =
        system_error(workspace.error().system_error, "cannot use the workspace " + early.workspace);
    return fail(Code::invalid_argument, "{}", cause.message);
  }

  const std::string file = choose_config_file(early, user);
  Values stored;
  if (!file.empty()) stored = TRY(read_config_file(file, *workspace, user.home));

  Settings settings = TRY(apply_all(flags, stored));
  TRY(load_model_credential(settings));
  settings.workspace = *workspace;
  if (settings.read_only_workspace && settings.git == GitAccess::write) settings.git = GitAccess::read_only;
  settings.config_file = file;
  std::ranges::move(find_idle_variables(flags), std::back_inserter(settings.warnings));
  TRY(resolve_write_paths(settings));
  for (std::string* path :
       {&settings.config_file, &settings.audit_log, &settings.auth_token_file, &settings.metrics_token_file,
        &settings.oauth.password_file, &settings.tls_cert, &settings.tls_key, &settings.detection_registry}) {
    TRY(make_absolute(*path));
  }
  for (auto* paths :
       {&settings.allow_read, &settings.allow_write, &settings.allow_devices, &settings.skill_roots}) {
    for (std::string& path : *paths) TRY(make_absolute(path));
  }
  return settings;
}

}  // namespace cordon::settings
