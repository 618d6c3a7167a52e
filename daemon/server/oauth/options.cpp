#include "server/oauth/options.h"

#include "base/crypto.h"
#include "base/text.h"
#include "commands/cell/variables.h"
#include "commands/layers/network/options.h"
#include "protocol/http_approach.h"
#include "server/oauth/urls.h"

namespace cordon::oauth {
namespace {

Result<std::optional<Client>> read_preregistered(const settings::OAuthSettings& oauth) {
  if (oauth.client_id.empty()) {
    if (oauth.client_secret.empty() && oauth.redirect_uris.empty()) return std::nullopt;
    return fail(Code::invalid_argument,
                "CORDON_OAUTH_CLIENT_SECRET and CORDON_OAUTH_REDIRECT_URIS describe a pre-registered client. "
                "Name it in CORDON_OAUTH_CLIENT_ID, or unset them and let clients register themselves.");
  }
  if (oauth.redirect_uris.empty()) {
    return fail(Code::invalid_argument,
                "The OAuth client \"{}\" has no redirect URI. Set CORDON_OAUTH_REDIRECT_URIS.",
                excerpt(oauth.client_id));
  }
  for (const std::string& uri : oauth.redirect_uris) {
    if (const auto redirect = parse_redirect(uri); !redirect) {
      return fail(Code::invalid_argument, "The OAuth redirect URI \"{}\" {}.", excerpt(uri),
                  redirect.error().message);
    }
  }
  return Client{.id = oauth.client_id,
                .name = excerpt(oauth.client_id),
                .redirect_uris = oauth.redirect_uris,
                .secret_hash = oauth.client_secret.empty() ? "" : sha256_hex(oauth.client_secret),
                .source = Client::Source::settings,
                .is_approved = true};
}

/// Strangers can see the consent page, and need not learn the user's name from it.
std::string shown_path(const workspace::Workspace& workspace) {
  const std::string& path = workspace.path();
  const std::string& home = workspace.user().home;
  return visible(path.starts_with(home + "/") ? "~" + path.substr(home.size()) : path);
}

}  // namespace

Result<Options> read_options(const settings::Settings& settings, const workspace::Workspace& workspace) {
  if (!settings.server_url.empty() && !is_private_channel(TRY(protocol::base_url_of(settings.server_url)))) {
    return fail(Code::invalid_argument,
                "OAuth needs an https --server-url, except on the loopback. Else the network could read the "
                "password.");
  }
  network::Options network = TRY(network::read_options(settings));
  Options options{.state_folder = workspace.state_folder(),
                  .workspace = shown_path(workspace),
                  .mode = settings.mode,
                  .is_confined = settings.sandbox != settings::SandboxChoice::off,
                  .allows_network = settings.allow_network,
                  .asks_client = settings.ask_timeout_seconds > 0,
                  .trusts_prompts = settings.trust_http_prompts,
                  .password = settings.oauth.password,
                  .fetch = {std::move(network.hosts), cell::host_variables(), network.cordon_port}};
  options.preregistered = TRY(read_preregistered(settings.oauth));
  options.lifetimes.access_token = settings.oauth.token_ttl.value_or(options.lifetimes.access_token);
  options.lifetimes.refresh_grace = settings.oauth.refresh_grace.value_or(options.lifetimes.refresh_grace);
  return options;
}

}  // namespace cordon::oauth
