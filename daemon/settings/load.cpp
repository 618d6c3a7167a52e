#include "settings/load.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "settings/rows.h"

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

}  // namespace

Result<Settings> load_settings(const Values& flags, const workspace::UserFolders& user) {
  const Settings early = TRY(apply_all(flags, {}));
  const auto workspace = real_path(early.workspace);
  if (!workspace) {
    const Error cause =
        system_error(workspace.error().system_error, "cannot use the workspace " + early.workspace);
    return fail(Code::invalid_argument, "{}", cause.message);
  }

  std::string file = early.config_file;
  if (const std::string usual = user.config + "/cordon/config.toml"; file.empty() && path_exists(usual)) {
    file = usual;
  }
  Values stored;
  if (!file.empty()) stored = TRY(read_config_file(file, *workspace, user.home));

  Settings settings = TRY(apply_all(flags, stored));
  TRY(load_model_credential(settings));
  settings.workspace = *workspace;
  if (settings.read_only_workspace && settings.git == GitAccess::write) settings.git = GitAccess::read_only;
  settings.config_file = file;
  for (std::string* path :
       {&settings.config_file, &settings.audit_log, &settings.auth_token_file, &settings.oauth.password_file,
        &settings.tls_cert, &settings.tls_key, &settings.detection_registry}) {
    TRY(make_absolute(*path));
  }
  for (auto* paths :
       {&settings.allow_read, &settings.allow_write, &settings.allow_devices, &settings.skill_roots}) {
    for (std::string& path : *paths) TRY(make_absolute(path));
  }
  return settings;
}

}  // namespace cordon::settings
