// The table of settings. Flags, variables, keys of config.toml, help and completion all come from it.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "settings/settings.h"

namespace cordon::settings {

enum class Shape {
  /// On or off. The flag takes no value.
  toggle,
  single,
  /// The flag repeats, and the environment variable is separated by commas.
  list,
  /// The same, separated by colons.
  path_list,
};

/// Which subcommands have a setting's flag.
enum class Scope {
  /// All that work on a workspace.
  workspace,
  /// Those that run commands.
  sandbox,
  server,
  /// No flag: only the environment and config.toml.
  none,
};

/// One setting. For the name "allow-read" the flag is --allow-read, the variable is CORDON_ALLOW_READ and
/// the key in config.toml is allow_read.
struct Setting {
  std::string_view name;
  Scope scope;
  Shape shape;
  std::string_view value_name;
  std::string_view help;
  /// Takes one value. A toggle's is "true" or "false". The error's message goes after the setting's name.
  Result<> (*apply)(Settings& settings, const std::string& value);
  /// The only values that it takes, where they are few. Shells complete them.
  std::span<const std::string_view> choices;
  /// One more variable that sets it, after the usual ones.
  std::string_view alias;

  /// The variables that set it, strongest first.
  std::vector<std::string> variables() const;
  bool takes_path() const { return value_name == "FILE" || value_name == "PATH" || value_name == "DIR"; }
};

/// In the order in which they are applied.
std::span<const Setting> settings_table();

/// The setting for the model's API key. It has no flag and no key in config.toml, so that the key appears in
/// no process list and no shared file. Its systemd credential has the same name.
inline constexpr std::string_view model_key_setting = "model-api-key";

/// Takes the model's key from $CREDENTIALS_DIRECTORY, unless a variable gave one.
Result<> load_model_credential(Settings& settings);

}  // namespace cordon::settings
