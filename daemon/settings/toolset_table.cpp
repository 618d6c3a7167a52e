
#include <array>
#include <cstdlib>

#include <boost/json/parse.hpp>

#include "base/io.h"
#include "base/path.h"
#include "settings/rows.h"

namespace cordon::settings {
namespace {

constexpr auto toolsets = std::to_array<std::string_view>({"coding", "ops", "delegate"});

Result<> set_toolset(Settings& settings, const std::string& value) {
  return set_choice(settings.toolset, value, toolsets);
}

bool is_one_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c < 0x7F; });
}

// Neither message quotes the value, which may hold a secret.
Result<> set_model_key(Settings& settings, const std::string& value) {
  settings.model.api_key = trim(value);
  if (is_one_word(settings.model.api_key)) return {};
  return fail(Code::invalid_argument, "must be printable ASCII characters, with no space");
}

Result<> set_model_base(Settings& settings, const std::string& value) {
  const std::string& url = settings.model.api_base = trim(value);
  const std::string lower = to_lower(url);
  const size_t start =
      lower.starts_with("http://") || lower.starts_with("https://") ? url.find("//") + 2 : url.size();
  const std::string host = url.substr(start, url.find_first_of("/?", start) - start);
  if (host.contains('@'))
    return fail(Code::invalid_argument,
                "must hold no user or password. The key goes in CORDON_MODEL_API_KEY");
  if (!host.empty() && is_one_word(url) && !url.contains('#')) return {};
  return fail(Code::invalid_argument, "must be an http or https URL, such as http://127.0.0.1:8080/v1");
}

Result<> set_model_name(Settings& settings, const std::string& value) {
  settings.model.name = trim(value);
  if (!settings.model.name.empty() && is_utf8(value)) return {};
  return fail(Code::invalid_argument, "must be a model's name");
}

Result<> set_model_extra(Settings& settings, const std::string& value) {
  boost::json::error_code error;
  const boost::json::value fields = boost::json::parse(value, error);
  if (!fields.is_object())
    return fail(Code::invalid_argument, R"(must be a JSON object, such as {{"reasoning_effort":"none"}})");
  for (const char* own : {"model", "messages", "tools", "stream"}) {
    if (fields.get_object().contains(own))
      return fail(Code::invalid_argument, "cannot hold \"{}\", which Cordon sets itself", own);
  }
  settings.model.extra_fields = value;
  return {};
}

template <auto Member, uint32_t Least, uint32_t Most>
Result<> set_model_number(Settings& settings, const std::string& value) {
  const auto number = parse_integer<uint32_t>(trim(value));
  if (!number || *number < Least || *number > Most)
    return fail(Code::invalid_argument, "must be a number from {} to {}, not \"{}\"", Least, Most,
                excerpt(value));
  settings.model.*Member = *number;
  return {};
}

constexpr auto toolset_table = std::to_array<Setting>({
    {"toolset", Scope::server, Shape::single, "NAME",
     "What stdio or /mcp serves: coding (default), ops or delegate. Over HTTP each is also at /mcp/NAME",
     set_toolset, toolsets},
    {"skill-root", Scope::server, Shape::path_list, "DIR",
     "A folder of Agent Skills for the ops toolset, after the workspace's own",
     add_text<&Settings::skill_roots>},
    {"detection-registry", Scope::server, Shape::single, "FILE",
     "YAML rules for detect_technology_skills, in place of the built-in ones",
     set_text<&Settings::detection_registry>},
    {"model-api-base",
     Scope::server,
     Shape::single,
     "URL",
     "The OpenAI-compatible endpoint for the delegate toolset, such as http://127.0.0.1:8080/v1",
     set_model_base,
     {},
     "AGENTBRIDGE_API_BASE"},
    {model_key_setting,
     Scope::none,
     Shape::single,
     "KEY",
     "The key for that endpoint",
     set_model_key,
     {},
     "AGENTBRIDGE_API_KEY"},
    {"model",
     Scope::server,
     Shape::single,
     "NAME",
     "The model to ask there",
     set_model_name,
     {},
     "AGENTBRIDGE_MODEL"},
    {"model-extra", Scope::server, Shape::single, "JSON",
     "An object of further fields for each request to the model, such as reasoning_effort", set_model_extra},
    {"model-context", Scope::server, Shape::single, "TOKENS",
     "How much of the model's context a request may fill (default: 100000)",
     set_model_number<&ModelSettings::context_tokens, 4'000, 10'000'000>},
    {"model-timeout", Scope::server, Shape::single, "SECONDS",
     "How long the endpoint may take over one answer before it is asked again (default: 600)",
     set_model_number<&ModelSettings::timeout_seconds, 1, 86'400>},
});

}  // namespace

std::span<const Setting> toolset_settings_table() {
  return toolset_table;
}

Result<> load_model_credential(Settings& settings) {
  const char* folder = std::getenv("CREDENTIALS_DIRECTORY");
  if (folder == nullptr || *folder != '/' || !settings.model.api_key.empty()) return {};
  const std::string path = join_path(folder, model_key_setting);
  if (!path_exists(path)) return {};
  const auto key = read_secret_file(path);
  const Result<> taken = key ? set_model_key(settings, *key) : std::unexpected(key.error());
  if (taken) return {};
  return fail(Code::invalid_argument, "The credential {} {}.", model_key_setting, taken.error().message);
}

}  // namespace cordon::settings
