#include "setup/launch/logins.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/options.h"
#include "sandbox/proxy/secrets.h"

namespace cordon::launch {
namespace {

namespace json = boost::json;
using Found = std::optional<Key>;

constexpr std::string_view anthropic_paths = "/v1/messages /v1/messages/count_tokens";
constexpr std::string_view openai_paths =
    "/responses /responses/compact /responses/input_tokens /chat/completions /memories/trace_summarize "
    "/alpha/search";
constexpr std::string_view google_paths =
    "*:generateContent *:streamGenerateContent *:countTokens *:embedContent *:batchEmbedContents";

struct Provider {
  std::string_view name;
  std::string_view url;
  std::string_view variable;
  std::string_view header;
  std::string_view model_paths;
};

constexpr auto opencode_providers = std::to_array<Provider>({
    {"anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "X-Api-Key", "/messages"},
    {"openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "", openai_paths},
    {"google", "https://generativelanguage.googleapis.com/v1beta", "GOOGLE_GENERATIVE_AI_API_KEY",
     "X-Goog-Api-Key", google_paths},
    {"openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "", openai_paths},
});

Found key_of(std::string origin, std::string value) {
  if (value.empty()) return std::nullopt;
  return Key{std::move(origin), std::move(value)};
}

Found key_in_variable(const UsersClient& user, std::string_view name) {
  return key_of(std::string(name), user.variable(name));
}

/// `stored` is what the file holds.
Found key_in_file(const std::string& file, const Document& stored, Way keys) {
  if (text_at(stored, keys).empty()) return std::nullopt;
  std::string pointer;
  for (const std::string_view key : keys) pointer.append("/").append(key);
  return Key{.origin = file, .source = proxy::Source{proxy::Source::Kind::file, file, pointer}};
}

Found sent_as(Found key, std::string_view variable, std::string_view header = "") {
  if (key) {
    key->variable = variable;
    key->header = header;
  }
  return key;
}

Found first_key(std::initializer_list<Found> keys) {
  const auto* const first = std::ranges::find_if(keys, [](const Found& key) { return key.has_value(); });
  return first != keys.end() ? *first : std::nullopt;
}

std::string first_text(std::initializer_list<std::string> texts) {
  const auto* const first =
      std::ranges::find_if(texts, [](const std::string& text) { return !text.empty(); });
  return first != texts.end() ? *first : "";
}

Document nested(Way keys, json::value value) {
  for (const auto* key = keys.end(); key != keys.begin();) {
    Document outer;
    outer[*--key] = std::move(value);
    value = std::move(outer);
  }
  return std::move(value.as_object());
}

/// Claude Code lets its settings overrule the environment.
std::string claude_variable(const UsersClient& user, std::string_view name) {
  return first_text({text_at(user.settings.at("settings.json"), {"env", name}), user.variable(name)});
}

Found claude_key_in(const UsersClient& user, std::string_view name, std::string_view header = "") {
  return sent_as(key_of(std::string(name), claude_variable(user, name)), name, header);
}

/// The user may have told Claude Code to use their subscription and not this key.
Found claude_api_key(const UsersClient& user) {
  Found key = claude_key_in(user, "ANTHROPIC_API_KEY", "X-Api-Key");
  const json::value* rejected =
      value_at(user.settings.at(".claude.json"), {"customApiKeyResponses", "rejected"});
  if (!key || rejected == nullptr || !rejected->is_array()) return key;
  const json::value label(claude_key_label(key->value));
  return std::ranges::count(rejected->get_array(), label) > 0 ? std::nullopt : key;
}

Found claude_helper(const UsersClient& user) {
  std::string line = text_at(user.settings.at("settings.json"), {"apiKeyHelper"});
  if (line.empty()) return std::nullopt;
  return Key{"apiKeyHelper", "", proxy::Source{proxy::Source::Kind::command, std::move(line)},
             "ANTHROPIC_API_KEY", "X-Api-Key"};
}

Result<Found> claude_subscription(const UsersClient& user) {
  const std::string file = join_path(user.folder, ".credentials.json");
  const Document stored = TRY(user.read(file, setup::json_format));
  const json::value* expiry = value_at(stored, {"claudeAiOauth", "expiresAt"});
  if (expiry != nullptr && expiry->is_int64() && expiry->get_int64() / 1000 <= unix_seconds_now()) {
    return fail(Code::permission_denied,
                "The login in {} has expired. Start `claude` once to renew it, or put a lasting one from "
                "`claude setup-token` in CLAUDE_CODE_OAUTH_TOKEN.",
                file);
  }
  return sent_as(key_in_file(file, stored, {"claudeAiOauth", "accessToken"}), "CLAUDE_CODE_OAUTH_TOKEN");
}

/// Fills in the key that Codex has for OpenAI, and the address for that kind of key unless there is one.
Result<> add_openai_login(const UsersClient& user, Login& login, Document& provider) {
  const std::string file = join_path(user.folder, "auth.json");
  const Document stored = TRY(user.read(file, setup::json_format));
  login.key = key_in_variable(user, "CODEX_API_KEY");
  if (!login.key && text_at(stored, {"auth_mode"}) != "apikey") {
    login.key = key_in_file(file, stored, {"tokens", "access_token"});
    if (login.key && login.url.empty()) login.url = "https://chatgpt.com/backend-api/codex";
    if (login.key)
      impose(provider, nested({"http_headers", "ChatGPT-Account-ID"},
                              text_at(stored, {"tokens", "account_id"}).c_str()));
  }
  login.key = first_key(
      {login.key, key_in_file(file, stored, {"OPENAI_API_KEY"}), key_in_variable(user, "OPENAI_API_KEY")});
  if (!login.key) {
    return fail(
        Code::not_found,
        "Codex has no key. Set OPENAI_API_KEY, or run `codex login`. A login in a keyring cannot be used.");
  }
  if (login.url.empty()) login.url = "https://api.openai.com/v1";
  return {};
}

/// Gemini CLI also reads variables from these files.
Found gemini_variable(const UsersClient& user, std::string_view name) {
  Found found = key_in_variable(user, name);
  for (const std::string& folder : {user.folder, user.account.home}) {
    const std::string file = join_path(folder, ".env");
    if (found || !user.is_users(file)) continue;
    const std::string text = read_file_at(AT_FDCWD, file, mib).value_or("");
    found = key_of(file, proxy::pick_secret(text, std::string(name)).value_or(""));
  }
  return found;
}

Login opencode_login(const UsersClient& user, const Provider& provider, const Document& settings,
                     const Document& stored) {
  const std::string url = text_at(settings, {"provider", provider.name, "options", "baseURL"});
  std::string key = text_at(settings, {"provider", provider.name, "options", "apiKey"});
  if (key.starts_with("{env:") && key.ends_with('}')) key = user.variable(key.substr(5, key.size() - 6));
  const Found found = first_key({key_of(fmt::format("the apiKey of {}", provider.name), key),
                                 key_of("auth.json", text_at(stored, {provider.name, "key"})),
                                 key_in_variable(user, provider.variable)});
  Login login{url.empty() && found ? std::string(provider.url) : url,
              sent_as(found, provider.variable, provider.header), provider.model_paths};
  if (found)
    login.settings = nested({"provider", provider.name, "options", "apiKey"},
                            fmt::format("{{env:{}}}", provider.variable).c_str());
  return login;
}

}  // namespace

std::string claude_key_label(std::string_view key) {
  constexpr size_t label_bytes = 20;
  return std::string(key.substr(key.size() - std::min(key.size(), label_bytes)));
}

Result<std::vector<Login>> claude_logins(const UsersClient& user) {
  for (const char* name : {"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}) {
    if (const std::string value = claude_variable(user, name);
        value.empty() || policy::listed("0 false", value))
      continue;
    return fail(Code::invalid_argument,
                "{} is set, and the proxy cannot add that cloud's login. Name a gateway in "
                "ANTHROPIC_BASE_URL instead.",
                name);
  }
  Found key =
      first_key({claude_key_in(user, "ANTHROPIC_AUTH_TOKEN"), claude_api_key(user), claude_helper(user),
                 claude_key_in(user, "CLAUDE_CODE_OAUTH_TOKEN"),
                 sent_as(key_of(".claude.json", text_at(user.settings.at(".claude.json"), {"primaryApiKey"})),
                         "ANTHROPIC_API_KEY", "X-Api-Key")});
  if (!key) key = TRY(claude_subscription(user));
  if (!key) {
    return fail(
        Code::not_found,
        "Claude Code has no key. Set ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or CLAUDE_CODE_OAUTH_TOKEN, "
        "or start `claude` once and log in.");
  }
  return std::vector<Login>{
      {first_text({claude_variable(user, "ANTHROPIC_BASE_URL"), "https://api.anthropic.com"}), std::move(key),
       anthropic_paths, "ANTHROPIC_BASE_URL"}};
}

Result<std::vector<Login>> codex_logins(const UsersClient& user) {
  const Document& settings = user.settings.at("config.toml");
  std::string name = first_text({text_at(settings, {"model_provider"}), "openai"});
  const auto setting = [&](std::string_view key) {
    return text_at(settings, {"model_providers", name, key});
  };
  const json::value* wants_openai = value_at(settings, {"model_providers", name, "requires_openai_auth"});
  Login login{.url = setting("base_url"), .model_paths = openai_paths};
  Document provider;
  if (name == "openai") {
    // The built-in provider wants a stored login, and tries WebSockets first, which the proxy does not carry.
    login.url = first_text({text_at(settings, {"openai_base_url"}), user.variable("OPENAI_BASE_URL")});
    TRY(add_openai_login(user, login, provider));
    name = "openai-through-cordon";
    provider["name"] = "OpenAI";
  } else if (const std::string variable = setting("env_key"); !variable.empty()) {
    login.key = sent_as(key_in_variable(user, variable), variable);
    if (!login.key)
      return fail(Code::not_found, "Codex has no key. Set {}, which its provider {} names.", variable, name);
  } else if (wants_openai != nullptr && *wants_openai == true) {
    TRY(add_openai_login(user, login, provider));
  } else {
    login.key = key_of("experimental_bearer_token", setting("experimental_bearer_token"));
  }
  if (login.url.empty())
    return fail(Code::invalid_argument, "Codex's config.toml gives no model_providers.{}.base_url.", name);

  provider["base_url"] = login.url;
  provider["supports_websockets"] = false;
  provider["requires_openai_auth"] = false;
  if (login.key && login.key->variable.empty()) login.key->variable = "OPENAI_API_KEY";
  if (login.key) provider["env_key"] = login.key->variable;
  login.settings = nested({"model_providers", name}, std::move(provider));
  login.settings["model_provider"] = name;
  return std::vector{std::move(login)};
}

Result<std::vector<Login>> gemini_logins(const UsersClient& user) {
  if (user.variable("GOOGLE_GENAI_USE_VERTEXAI") == "true")
    return fail(Code::invalid_argument,
                "GOOGLE_GENAI_USE_VERTEXAI is set, and the proxy cannot add that cloud's login.");
  Found key = first_key({gemini_variable(user, "GEMINI_API_KEY"), gemini_variable(user, "GOOGLE_API_KEY")});
  if (!key) {
    return fail(Code::not_found,
                "Gemini CLI has no key. Set GEMINI_API_KEY, or put it in {}. A Google login cannot be used.",
                join_path(user.folder, ".env"));
  }
  const Found url = gemini_variable(user, "GOOGLE_GEMINI_BASE_URL");
  return std::vector<Login>{{url ? url->value : "https://generativelanguage.googleapis.com",
                             sent_as(std::move(key), "GEMINI_API_KEY", "X-Goog-Api-Key"), google_paths,
                             "GOOGLE_GEMINI_BASE_URL"}};
}

Result<std::vector<Login>> opencode_logins(const UsersClient& user) {
  Document settings = user.settings.at("opencode.json");
  impose(settings, user.settings.at("opencode.jsonc"));
  const std::string data = first_text({user.variable("XDG_DATA_HOME"), user.account.home + "/.local/share"});
  const Document stored = TRY(user.read(data + "/opencode/auth.json", setup::json_format));
  std::vector<Login> logins;
  logins.reserve(opencode_providers.size());
  for (const Provider& provider : opencode_providers)
    logins.push_back(opencode_login(user, provider, settings, stored));
  // Any other is taken to speak as OpenAI does.
  for (const json::key_value_pair& own :
       settings["provider"].is_object() ? settings["provider"].get_object() : Document()) {
    if (std::ranges::count(opencode_providers, std::string_view(own.key()), &Provider::name) > 0) continue;
    const std::string variable = fmt::format("PROVIDER_{}_API_KEY", logins.size());
    logins.push_back(opencode_login(user, {own.key(), "", variable, "", openai_paths}, settings, stored));
  }
  std::erase_if(logins, [](const Login& login) { return login.url.empty(); });
  if (!logins.empty()) return logins;
  return fail(Code::not_found,
              "OpenCode has no key. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY or "
              "OPENROUTER_API_KEY, or store one with `opencode auth login`.");
}

}  // namespace cordon::launch
