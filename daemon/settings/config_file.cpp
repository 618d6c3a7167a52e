#include "settings/config_file.h"

#include <fcntl.h>

#include <algorithm>

#include <toml++/toml.h>

#include "base/io.h"
#include "base/text.h"
#include "settings/rows.h"

namespace cordon::settings {
namespace {

class ConfigReader {
 public:
  ConfigReader(const std::string& file, const std::string& home) : file_(file), home_(home) {}

  Result<Values> read(const toml::table& top, const std::string& workspace) const {
    Values values = TRY(read_table(top, true));
    const toml::node* workspaces = top.get("workspaces");
    if (workspaces == nullptr) return values;
    constexpr std::string_view form = "must be tables such as [workspaces.\"/path/to/project\"]";
    if (!workspaces->is_table()) return problem(*workspaces, "workspaces", form);
    for (const auto& [path, table] : *workspaces->as_table()) {
      if (!table.is_table() || !expand(path.str()).starts_with('/'))
        return problem(table, "workspaces", form);
      Values own = TRY(read_table(*table.as_table(), false));
      if (real_path(expand(path.str())) != workspace) continue;
      for (auto& [name, value] : own) values[name] = std::move(value);
    }
    return values;
  }

 private:
  std::unexpected<Error> problem(const toml::node& node, std::string_view key, std::string_view what) const {
    return fail(Code::invalid_argument, "{}:{}: {} {}.", file_, node.source().begin.line, excerpt(key), what);
  }

  std::string expand(std::string_view path) const {
    return path.starts_with("~/") ? home_ + std::string(path.substr(1)) : std::string(path);
  }

  Result<std::string> read_scalar(const Setting& setting, std::string_view key,
                                  const toml::node& node) const {
    if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
    if (const auto* number = node.as_integer()) return std::to_string(number->get());
    if (!node.is_string()) return problem(node, key, "must be a string, a whole number, true or false");
    if (!setting.takes_path()) return node.as_string()->get();
    // A relative path is refused. It would start at the current folder, which commands can often write.
    std::string path = expand(node.as_string()->get());
    if (!path.starts_with('/')) return problem(node, key, "must be an absolute path, or start with ~/");
    return path;
  }

  Result<Values> read_table(const toml::table& table, bool at_top) const {
    Values values;
    for (const auto& [key, node] : table) {
      if (at_top && key == "workspaces") continue;
      std::string name(key.str());
      std::ranges::replace(name, '_', '-');
      const auto settings = settings_table();
      const auto setting = std::ranges::find(settings, name, &Setting::name);
      if (setting == settings.end()) return problem(node, key.str(), "is not a setting");
      if (name == "workspace" || name == "config")
        return problem(node, key.str(), "cannot be set in this file");
      if (name == model_key_setting)
        return problem(node, key.str(),
                       "cannot be set in this file. Use CORDON_MODEL_API_KEY or a systemd credential");

      std::vector<const toml::node*> items{&node};
      if (node.is_array() && (setting->shape == Shape::list || setting->shape == Shape::path_list)) {
        items.clear();
        for (const toml::node& item : *node.as_array()) items.push_back(&item);
      }
      std::vector<std::string>& texts = values[name];
      for (const toml::node* item : items) texts.push_back(TRY(read_scalar(*setting, key.str(), *item)));
    }
    return values;
  }

  const std::string& file_;
  const std::string& home_;
};

}  // namespace

Result<Values> read_config_file(const std::string& file, const std::string& workspace,
                                const std::string& home) {
  const auto text = read_file_at(AT_FDCWD, file, mib);
  if (!text) return fail(Code::invalid_argument, "{}", text.error().message);
  if (!is_utf8(*text) || text->contains('\0')) {
    return fail(Code::invalid_argument, "{} is not UTF-8, which TOML requires. Save it as UTF-8.", file);
  }
  try {
    return ConfigReader(file, home).read(toml::parse(*text), workspace);
  } catch (const toml::parse_error& error) {
    return fail(Code::invalid_argument, "{}:{}: {}", file, error.source().begin.line, error.description());
  }
}

}  // namespace cordon::settings
