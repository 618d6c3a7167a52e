#include "setup/clients/inspect.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>

#include <boost/json/parse.hpp>

#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "setup/clients/server_entry.h"
#include "setup/clients/switches.h"

namespace cordon::setup {
namespace {

namespace json = boost::json;

/// Null where the keys lead to nothing.
const json::value* member_at(const json::value& top, std::initializer_list<std::string_view> keys) {
  const json::value* value = &top;
  for (const std::string_view key : keys) {
    if (value != nullptr) value = value->is_object() ? value->get_object().if_contains(key) : nullptr;
  }
  return value;
}

bool has_member(const json::value& top, std::initializer_list<std::string_view> keys,
                const json::value& wanted) {
  const json::value* value = member_at(top, keys);
  return value != nullptr && *value == wanted;
}

/// Lays a stronger file's value over a weaker one's, as the clients do. A key keeps its first position.
void lay_over(json::value& weaker, const json::value& stronger, bool joins_lists) {
  if (weaker.is_object() && stronger.is_object()) {
    for (const json::key_value_pair& member : stronger.get_object())
      lay_over(weaker.get_object()[member.key()], member.value(), joins_lists);
  } else if (joins_lists && weaker.is_array() && stronger.is_array()) {
    json::array& list = weaker.get_array();
    list.insert(list.end(), stronger.get_array().begin(), stronger.get_array().end());
  } else {
    weaker = stronger;
  }
}

/// The OpenCode rule that decides about a tool, which is the last whose pattern matches. Null if none does.
const json::key_value_pair* deciding_rule(const json::value* rules, const std::string& tool) {
  const json::key_value_pair* last = nullptr;
  if (rules == nullptr || !rules->is_object()) return last;
  for (const json::key_value_pair& rule : rules->get_object()) {
    if (::fnmatch(rule.key_c_str(), tool.c_str(), 0) == 0) last = &rule;
  }
  return last;
}

class Inspection {
 public:
  Inspection(const Client& client, const StartingPlace& place, const ReadText& read)
      : client_(client), place_(place), read_(read), state_{&client} {}

  ClientState run() && {
    check_entry();
    if (client_.stays_open.empty()) {
      check_switches();
    } else {
      state_.open.emplace_back(client_.stays_open);
    }
    return std::move(state_);
  }

 private:
  bool is_claude() const { return client_.name == "claude-code"; }

  void note(std::string problem) {
    if (std::ranges::count(state_.problems, problem) == 0) state_.problems.push_back(std::move(problem));
  }

  /// The texts that the client reads in such a place, weakest first, each with its path.
  std::vector<std::pair<std::string, std::string>> layers_of(const ConfigPath& where, bool are_settings) {
    std::vector<Result<std::string>> paths;
    const auto add = [&](const std::string& scope, std::string_view project) {
      ConfigPath plain = where;
      plain.project = project;
      plain.has_jsonc_twin = false;
      paths.push_back(plain.resolve(scope, place_.user));
      plain.has_jsonc_twin = where.has_jsonc_twin;
      if (auto twin = plain.resolve(scope, place_.user); twin && paths.back() && *twin != *paths.back())
        paths.push_back(std::move(twin));
    };
    add("", "");
    if (!place_.workspace.empty()) {
      if (are_settings && is_claude()) add(place_.workspace, ".claude/settings.json");
      add(place_.workspace, where.project);
      if (client_.name == "opencode") add(place_.workspace, ".opencode/opencode.json");
      if (are_settings && is_claude() && !place_.main_checkout.empty())
        add(place_.main_checkout, where.project);
    }
    std::vector<std::pair<std::string, std::string>> layers;
    for (const Result<std::string>& path : paths) {
      Result<std::string> text = path ? read_(*path) : path;
      if (!text) {
        note(text.error().message);
      } else if (!client_.reads_comments && needs_lenient_json(*text)) {
        note(
            fmt::format("{} cannot read {} while it has comments or trailing commas.", client_.title, *path));
      } else {
        layers.emplace_back(*path, std::move(*text));
      }
    }
    return layers;
  }

  /// What the client makes of these keys at the top of its files.
  json::value merged(const ConfigPath& where, const std::vector<std::string>& keys, bool are_settings) {
    json::value top(json::object_kind);
    for (const auto& [path, text] : layers_of(where, are_settings)) {
      for (const std::string& key : keys) {
        const auto found = client_.format->find(text, Keys(&key, 1));
        if (!found) note(fmt::format("{}, {}.", path, found.error().message));
        if (found && *found) lay_over(top.get_object()[key], **found, are_settings && is_claude());
      }
    }
    return top;
  }

  void check_entry() {
    const json::value top = merged(client_.servers, {std::string(client_.servers_key)}, false);
    const json::value* entry = member_at(top, {client_.servers_key, "cordon"});
    if (entry == nullptr) return;
    if (has_member(*entry, {"enabled"}, false))
      return note("Its entry for Cordon has `enabled` set to false.");
    const json::value* command = member_at(*entry, {"command"});
    if (command != nullptr && command->is_array() && !command->get_array().empty()) command = &command->at(0);
    const std::string_view program =
        command != nullptr && command->is_string() ? command->get_string().subview() : "";
    if ((program == "cordon" || program.starts_with('/')) && find_on_path(program).empty()) {
      return note(fmt::format("Its entry starts {}, which cannot be found. Run `cordon install {}`.", program,
                              client_.name));
    }
    const json::value* words = member_at(*entry, {"args"});
    for (size_t i = 1; words != nullptr && words->is_array() && i < words->get_array().size(); ++i) {
      const json::string* folder = words->at(i).if_string();
      if (words->at(i - 1) != "--workspace" || folder == nullptr || !folder->starts_with('/')) continue;
      if (place_.workspace.empty() || real_path(std::string(*folder)) == place_.workspace) continue;
      return note(fmt::format("Its entry serves {}, and not this workspace. Run `cordon install {}`.",
                              std::string_view(*folder), client_.name));
    }
    state_.is_connected = true;
  }

  /// In OpenCode a later pattern, or a rule of one agent, wins over the tool's own rule.
  bool is_overruled(const json::value& settings, const std::string& tool) {
    bool overruled = false;
    const auto check = [&](const json::value* rules, const std::string& where) {
      const json::key_value_pair* rule = deciding_rule(rules, tool);
      if (rule == nullptr || rule->value() == "deny" || rule->value() == false) return;
      overruled = true;
      note(fmt::format(
          "The rule \"{}\" in {} comes after Cordon's, and wins. Remove it, or move it before them.",
          std::string_view(rule->key()), where));
    };
    check(member_at(settings, {"permission"}), "`permission`");
    if (const json::value* agents = member_at(settings, {"agent"});
        agents != nullptr && agents->is_object()) {
      for (const json::key_value_pair& agent : agents->get_object()) {
        for (const char* key : {"permission", "tools"})
          check(member_at(agent.value(), {key}),
                fmt::format("`agent.{}.{}`", std::string_view(agent.key()), key));
      }
    }
    return overruled;
  }

  void check_switches() {
    const std::vector<Switch> switches = switches_of(client_, place_.workspace.empty());
    std::vector<std::string> keys{"agent", "disabledMcpjsonServers"};
    for (const Switch& each : switches) {
      if (keys.back() != each.keys.front()) keys.push_back(each.keys.front());
    }
    const json::value settings = merged(client_.settings, keys, true);
    for (const Switch& each : switches) {
      if (each.tool.empty()) continue;
      const json::value* current = &settings;
      for (const std::string& key : each.keys)
        current = current != nullptr ? member_at(*current, {key}) : nullptr;
      const bool is_off = current != nullptr && each.holds(*current) &&
                          !(client_.name == "opencode" && is_overruled(settings, each.tool));
      (is_off ? state_.off : state_.open).push_back(each.tool);
    }
    const json::value* refused = member_at(settings, {"disabledMcpjsonServers"});
    if (state_.is_connected && refused != nullptr && refused->is_array() &&
        std::ranges::count(refused->get_array(), json::value("cordon")) > 0) {
      state_.is_connected = false;
      note("Its settings list cordon under disabledMcpjsonServers. Take it out there.");
    }
  }

  const Client& client_;
  const StartingPlace& place_;
  const ReadText& read_;
  ClientState state_;
};

Result<std::string> read_text_from_disk(const std::string& path) {
  if (!path_exists(path)) return "";
  Result<Text> text = decode_text(TRY(read_file_at(AT_FDCWD, path, 64 * mib)));
  if (!text) return fail(text.error().code, "{}, {}.", path, text.error().message);
  return std::move(text->utf8);
}

/// Codex and Gemini CLI ignore a project's settings until the user has trusted the project.
bool awaits_trust(const Client& client, const StartingPlace& place) {
  const bool is_codex = client.name == "codex";
  const Result<std::string> own = client.settings.resolve("", place.user);
  if ((!is_codex && client.name != "gemini") || !own ||
      !path_exists(join_path(place.workspace, client.settings.project)))
    return false;
  const std::string text =
      read_text_from_disk(is_codex ? *own : join_path(parent_path(*own), "trustedFolders.json")).value_or("");
  if (is_codex) {
    const auto is_trusted = [&](const std::string& folder) {
      const auto level =
          client.format->find(text, std::vector<std::string>{"projects", folder, "trust_level"});
      return level && *level == json::value("trusted");
    };
    return !is_trusted(place.workspace) && !is_trusted(place.main_checkout);
  }
  json::error_code error;
  const json::value folders = json::parse(text, error, {}, {.allow_comments = true});
  return !folders.is_object() ||
         std::ranges::none_of(folders.get_object(), [&](const json::key_value_pair& rule) {
           if (rule.value() == "TRUST_PARENT") return is_within(place.workspace, parent_path(rule.key()));
           return rule.value() == "TRUST_FOLDER" && is_within(place.workspace, rule.key());
         });
}

}  // namespace

ClientState inspect(const Client& client, const StartingPlace& place, const ReadText& read) {
  return Inspection(client, place, read).run();
}

std::vector<ClientState> inspect_all(const workspace::Workspace& workspace) {
  StartingPlace place{.workspace = workspace.path(), .user = workspace.user()};
  if (const auto git = workspace.git())
    place.main_checkout =
        base_name(git->common_dir) == ".git" ? std::string(parent_path(git->common_dir)) : git->top;
  std::vector<ClientState> states;
  for (const Client& client : all_clients()) {
    ClientState& state = states.emplace_back(inspect(client, place, read_text_from_disk));
    if (state.is_connected && awaits_trust(client, place))
      state.problems.push_back(fmt::format(
          "{} applies this project's settings only once you trust the folder in it.", client.title));
  }
  return states;
}

}  // namespace cordon::setup
