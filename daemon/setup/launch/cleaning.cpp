#include "setup/launch/cleaning.h"

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "activity/redact.h"
#include "base/text.h"
#include "commands/cell/variables.h"
#include "policy/options.h"
#include "setup/clients/switches.h"

namespace cordon::launch {
namespace {

namespace json = boost::json;

/// Their values are the names of variables or of choices, or digests, whatever their own names suggest.
constexpr std::string_view naming_settings =
    "env_key env_vars bearer_token_env_var env_http_headers cli_auth_credentials_store "
    "mcp_oauth_credentials_store keybinds keymap trusted_hash";
/// An entry is of no use without these.
constexpr std::string_view defining_settings = "command args url httpUrl";
constexpr std::string_view proxy_variables =
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_EXTRA_CA_CERTS SSL_CERT_FILE";
/// A log hides what these are given, but in a hook that is rarely a secret.
constexpr std::string_view harmless_words = "echo printf << --data --json";

bool has_secret_text(std::string_view text) {
  std::string examined(text);
  for (const std::string_view word : split(harmless_words, ' ')) examined = replaced(examined, word, " ");
  examined = replaced(examined, "*", "");
  return activity::redact(examined).contains("***");
}

/// A list is read as a command line, so that a flag is seen with its value.
bool defines_with_secret(const json::value& value) {
  if (value.is_string()) return has_secret_text(value.get_string());
  if (!value.is_array()) return false;
  std::string line;
  for (const json::value& word : value.get_array())
    line.append(" ").append(word.is_string() ? word.get_string().c_str() : "");
  return has_secret_text(line);
}

/// Gives whether the value must go whole.
bool remove_secrets_in(json::value& value, std::string_view name, const std::string& place,
                       std::vector<std::string>& removed) {
  if (policy::listed(naming_settings, name)) return false;
  if (value.is_string()) return holds_secret(name, value.get_string());
  if (json::array* list = value.if_array()) {
    for (auto* item = list->begin(); item != list->end();) {
      const bool goes = remove_secrets_in(*item, "", place, removed);
      if (goes) removed.push_back("an item of " + place);
      item = goes ? list->erase(item) : item + 1;
    }
  }
  json::object* members = value.if_object();
  if (members == nullptr) return false;
  const auto spoils = [](const json::key_value_pair& member) {
    return policy::listed(defining_settings, member.key()) && defines_with_secret(member.value());
  };
  if (!place.empty() && std::ranges::any_of(*members, spoils)) return true;
  for (auto* member = members->begin(); member != members->end();) {
    const std::string inner = (place.empty() ? "" : place + ".") + std::string(member->key());
    const bool goes = remove_secrets_in(member->value(), member->key(), inner, removed);
    if (goes) removed.push_back(inner);
    member = goes ? members->stable_erase(member) : member + 1;
  }
  return false;
}

/// The object that has the last of the keys, or would. Null if there is none.
json::object* holder_of(Document& settings, const std::vector<std::string>& keys) {
  json::object* holder = &settings;
  for (size_t i = 0; holder != nullptr && i + 1 < keys.size(); ++i) {
    json::value* inner = holder->if_contains(keys[i]);
    holder = inner != nullptr ? inner->if_object() : nullptr;
  }
  return holder;
}

bool is_switched(Document& settings, const setup::Switch& one) {
  const json::object* holder = holder_of(settings, one.keys);
  return holder != nullptr && holder->contains(one.keys.back()) && one.holds(holder->at(one.keys.back()));
}

void remove_switches(Document& settings, std::vector<setup::Switch> switches) {
  std::erase_if(switches, [](const setup::Switch& one) { return one.tool.empty(); });
  const size_t all = switches.size();
  std::erase_if(switches, [&](const setup::Switch& one) { return !is_switched(settings, one); });
  // An installation sets them all. A few of them are the user's own wish.
  if (2 * switches.size() <= all) return;
  for (const setup::Switch& one : switches) {
    json::object& holder = *holder_of(settings, one.keys);
    if (one.kind == setup::Switch::Kind::item) {
      json::array& list = holder.at(one.keys.back()).get_array();
      list.erase(std::remove(list.begin(), list.end(), one.value), list.end());
    } else {
      holder.stable_erase(one.keys.back());
    }
  }
}

/// From a list of hooks, or of groups of them.
void remove_own_hooks(json::value* hooks) {
  if (hooks == nullptr || !hooks->is_array()) return;
  json::array& list = hooks->get_array();
  for (json::value& group : list)
    remove_own_hooks(group.is_object() ? group.get_object().if_contains("hooks") : nullptr);
  const auto is_own = [](const json::value& hook) {
    return json::serialize(hook).contains(setup::hook_words);
  };
  list.erase(std::remove_if(list.begin(), list.end(), is_own), list.end());
}

}  // namespace

bool holds_secret(std::string_view name, std::string_view value) {
  const bool is_reference = value.starts_with('$') || value.starts_with("{env:");
  // Such as MAX_THINKING_TOKENS.
  const bool is_plain = value.empty() || parse_integer<int32_t>(value) || policy::listed("true false", value);
  if (is_plain) return false;
  // Such as OTEL_EXPORTER_OTLP_HEADERS, whose headers can have any name.
  const bool is_named_so = cell::looks_secret(name, value) || name.ends_with("_HEADERS");
  return (!is_reference && !value.contains(" ${") && is_named_so) || has_secret_text(value);
}

std::vector<std::string> remove_secrets(Document& settings) {
  std::vector<std::string> removed;
  json::value whole = std::move(settings);
  remove_secrets_in(whole, "", "", removed);
  settings = std::move(whole.get_object());
  return removed;
}

void remove_proxy_variables(Document& settings) {
  for (const std::string_view name : split(proxy_variables, ' ')) {
    json::object* variables = holder_of(settings, {"env", ""});
    if (variables == nullptr) return;
    variables->stable_erase(name);
    variables->stable_erase(to_lower(name));
  }
}

void remove_installation(Document& settings, const setup::Client& client, bool is_for_user) {
  remove_switches(settings, setup::switches_of(client, is_for_user));
  if (json::object* servers = holder_of(settings, {std::string(client.servers_key), "cordon"}))
    servers->stable_erase("cordon");
  if (json::object* hooks = holder_of(settings, {"hooks", "SessionStart"}))
    remove_own_hooks(hooks->if_contains("SessionStart"));
}

}  // namespace cordon::launch
