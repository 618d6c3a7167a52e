
#include <algorithm>
#include <array>

#include "base/text.h"
#include "settings/rows.h"

namespace cordon::settings {
namespace {

Result<> set_oauth_mode(Settings& settings, const std::string& value) {
  if (value == "true") settings.auth_mode = AuthMode::oauth;
  return {};
}

/// The message never quotes the value.
template <auto Member, size_t Least>
Result<> set_oauth_text(Settings& settings, const std::string& value) {
  const std::string_view text = trim(value);
  if (visible(text) != text)
    return fail(Code::invalid_argument,
                "must give one line of UTF-8, with no control or invisible character");
  const size_t characters =
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
  if (characters < Least) return fail(Code::invalid_argument, "must give {} or more characters", Least);
  settings.oauth.*Member = text;
  return {};
}

Result<> set_oauth_password(Settings& settings, const std::string& value) {
  for (size_t at = 0; at < value.size(); ++at) {
    // Refuses a combining accent. A keyboard types the composed letter, so such a password could never match.
    if (const std::string_view pair = std::string_view(value).substr(at, 2);
        pair >= "\u0300" && pair <= "\u036F") {
      return fail(Code::invalid_argument,
                  "has an accent stored apart from its letter (Unicode NFD). Type the password anew");
    }
  }
  return set_oauth_text<&OAuthSettings::password, 8>(settings, value);
}

Result<> set_oauth_password_from_file(Settings& settings, const std::string& path) {
  settings.oauth.password_file = path;
  return set_oauth_password(settings, TRY(read_secret_file(path)));
}

Result<> add_redirect_uri(Settings& settings, const std::string& value) {
  settings.oauth.redirect_uris.push_back(value);
  return {};
}

template <auto Member, int64_t Least, int64_t Most>
Result<> set_oauth_seconds(Settings& settings, const std::string& value) {
  const auto seconds = parse_integer<int64_t>(trim(value));
  if (!seconds || *seconds < Least || *seconds > Most)
    return fail(Code::invalid_argument, "must be {} to {} seconds, not \"{}\"", Least, Most, excerpt(value));
  settings.oauth.*Member = seconds;
  return {};
}

constexpr auto oauth_table = std::to_array<Setting>({
    {"oauth-mode", Scope::server, Shape::toggle, "",
     "Let clients in by OAuth 2.1, beside bearer tokens. With no password set, one is made and shown",
     set_oauth_mode},
    {"oauth-password", Scope::none, Shape::single, "TEXT", "What the consent page asks for",
     set_oauth_password},
    {"oauth-password-file", Scope::server, Shape::single, "FILE",
     "Read the consent page's password from a file, instead of CORDON_OAUTH_PASSWORD",
     set_oauth_password_from_file},
    {"oauth-client-id", Scope::none, Shape::single, "ID", "A pre-registered OAuth client",
     set_oauth_text<&OAuthSettings::client_id, 1>},
    {"oauth-client-secret", Scope::none, Shape::single, "TEXT", "Its secret",
     set_oauth_text<&OAuthSettings::client_secret, 16>},
    {"oauth-redirect-uris", Scope::none, Shape::list, "URI", "Its redirect URIs", add_redirect_uri},
    {"oauth-token-ttl", Scope::server, Shape::single, "SECONDS",
     "How long an OAuth access token lasts (default: 3600)",
     set_oauth_seconds<&OAuthSettings::token_ttl, 1, 30 * 24 * 3600>},
    {"oauth-refresh-grace", Scope::server, Shape::single, "SECONDS",
     "How long a replaced refresh token still works (default: 3600). With 0, using one revokes its grant",
     set_oauth_seconds<&OAuthSettings::refresh_grace, 0, 30 * 24 * 3600>},
});

}  // namespace

std::span<const Setting> oauth_settings_table() {
  return oauth_table;
}

}  // namespace cordon::settings
