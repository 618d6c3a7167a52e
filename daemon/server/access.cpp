#include "server/access.h"

#include <algorithm>

#include "base/log.h"
#include "server/oauth/server.h"
#include "server/tokens/named_tokens.h"

namespace cordon::server {

Result<> add_oauth(const Setup& setup, protocol::HttpOptions& http) {
  if (setup.settings.auth_mode != settings::AuthMode::oauth) {
    if (!setup.settings.oauth.password.empty())
      log::warning("an OAuth password is set, but OAuth is off. Add --oauth-mode");
    return {};
  }
  http.authorities.push_back(oauth::make_server(TRY(oauth::read_options(setup.settings, setup.workspace))));
  return {};
}

Result<> add_named_tokens(const Setup& setup, protocol::HttpOptions& http) {
  using settings::AuthMode;
  const AuthMode mode = setup.settings.auth_mode;
  const bool has_others = !http.auth_token.empty() || !http.authorities.empty();
  tokens::Store store(setup.workspace.state_folder());
  if (mode == AuthMode::none) {
    if (has_others) {
      return fail(Code::invalid_argument,
                  "The auth mode is none, yet a token or OAuth is configured. Remove one or the other.");
    }
    if (store.has_been_used()) log::warning("the auth mode is none, so this workspace's tokens are ignored");
    return {};
  }

  const std::vector<tokens::Token> all = TRY(store.list());
  const auto named =
      std::make_shared<tokens::NamedTokens>(setup.workspace.state_folder(), mode != AuthMode::automatic);
  http.authorities.push_back(named);
  if (has_others || !named->is_in_force()) return {};
  if (std::ranges::count(all, tokens::Status::active, &tokens::Token::status) > 0) {
    log::info("clients need one of the tokens in `cordon token list`");
  } else {
    log::warning(
        "clients need a token and none is active, so all are refused. "
        "Make one with `cordon token create NAME`, or serve only yourself with --auth-mode none");
  }
  return {};
}

}  // namespace cordon::server
